"""The domain of NumPy arrays, which broadcast against each other.

One bit is a bool, up to 64 bits the smallest unsigned type that holds them, and more a Python int in an object array.
Bits above the width are zero. What has no fast path here is computed element by element by `exact`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from lanewise.interpret.float_arrays import apply_float
from lanewise.semantics import exact
from lanewise.semantics.bits import Bits, Domain

Array = Any
_UNSIGNED = [np.dtype(bool)] * 2 + [np.dtype(f"u{size}") for size in [1] * 7 + [2] * 8 + [4] * 16 + [8] * 32]
_SIGNED = {size: np.dtype(f"i{size}") for size in (1, 2, 4, 8)}
_OBJECT = np.dtype(object)


def dtype_of(width: int) -> np.dtype[Any]:
    return _UNSIGNED[width] if width <= 64 else _OBJECT


def _lift(width: int, number: int) -> Array:
    return np.array(number, dtype_of(width))


def _wrap(data: Array, width: int) -> Array:
    """Any integers, modulo `2 ** width`, in that width's form."""
    data = np.asarray(data, _OBJECT) if isinstance(data, int) else data
    if width == 1:
        return data if data.dtype == bool else np.not_equal(data & 1, 0)
    if width > 64 or data.dtype == _OBJECT:
        return np.asarray(data.astype(_OBJECT) & (1 << width) - 1, _OBJECT).astype(dtype_of(width), copy=False)
    data = data.astype(_UNSIGNED[width], copy=False)
    return data if width == 8 * data.itemsize else data & (1 << width) - 1


def _signed(data: Array, width: int) -> Array:
    if width > 64:
        return np.asarray(data - (data >> width - 1 << width), _OBJECT)
    data = data.astype(np.uint8) if width == 1 else data
    spare = 8 * data.itemsize - width
    return (data << spare).view(_SIGNED[data.itemsize]) >> spare if spare else data.view(_SIGNED[data.itemsize])


def _concat(width: int, widths: tuple[int, ...], parts: list[Array]) -> Array:
    dtype, low = dtype_of(width), widths[0]
    result = parts[0].astype(np.uint8 if low == 1 else parts[0].dtype, copy=False).astype(dtype)
    for part, size in zip(parts[1:], widths[1:], strict=True):
        result = result | part.astype(np.uint8 if size == 1 else part.dtype, copy=False).astype(dtype) << low
        low += size
    return np.asarray(result, dtype)


def _ctpop(a: Array) -> Array:
    a = a.astype(np.uint64)
    a = a - (a >> 1 & 0x5555555555555555)
    a = (a & 0x3333333333333333) + (a >> 2 & 0x3333333333333333)
    return np.multiply(a + (a >> 4) & 0x0F0F0F0F0F0F0F0F, np.uint64(0x0101010101010101)) >> 56


def _ctlz(width: int, a: Array) -> Array:
    for step in range((width - 1).bit_length()):
        a = a | a >> (1 << step)
    return width - _ctpop(a)


def _sdiv(width: int, a: Array, b: Array) -> Array:
    x, y = _signed(a, width), _signed(b, width)
    quotient = _udiv(width, _wrap(np.abs(x), width), _wrap(np.abs(y), width))
    return np.where((x < 0) != (y < 0), np.negative(quotient), quotient)


def _udiv(width: int, a: Array, b: Array) -> Array:
    return np.where(b == 0, _lift(width, (1 << width) - 1), a // np.maximum(b, 1))


# For 2 to 64 bits. NumPy's shifts leave zeros or signs when the amount is too large.
_NATIVE: dict[str, Callable[..., Array]] = {
    "add": lambda width, a, b: np.add(a, b),
    "sub": lambda width, a, b: np.subtract(a, b),
    "mul": lambda width, a, b: np.multiply(a, b),
    "shl": lambda width, a, b: np.left_shift(a, b),
    "lshr": lambda width, a, b: np.right_shift(a, b),
    "ashr": lambda width, a, b: _signed(a, width) >> np.minimum(b, width - 1).view(_SIGNED[b.itemsize]),
    "umin": lambda width, a, b: np.minimum(a, b),
    "umax": lambda width, a, b: np.maximum(a, b),
    "smin": lambda width, a, b: np.minimum(_signed(a, width), _signed(b, width)),
    "smax": lambda width, a, b: np.maximum(_signed(a, width), _signed(b, width)),
    "udiv": _udiv,
    "urem": lambda width, a, b: np.where(b == 0, a, a % np.maximum(b, 1)),
    "sdiv": _sdiv,
    "srem": lambda width, a, b: np.subtract(a, np.multiply(_sdiv(width, a, b), b)),
    "ctpop": lambda width, a: _ctpop(a),
    "ctlz": _ctlz,
    "cttz": lambda width, a: _ctpop(_wrap(~a & np.subtract(a, 1), width)),
}
_BITWISE = {"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor}


def _integer(name: str, width: int, parameter: Any, operands: list[Array]) -> Array | None:
    a = operands[0]
    if name == "select":
        return np.where(*operands)
    if name == "extract":
        return _wrap(a >> parameter if parameter else a, width)
    if name == "zext":
        return _concat(width, (1 if a.dtype == bool else 0,), [a])
    if name == "concat":
        return _concat(width, parameter, operands)
    if name == "sext":
        return _wrap(_signed(a, parameter), width)
    if name in ("eq", "ult"):
        return np.equal(*operands) if name == "eq" else np.less(*operands)
    if name == "slt":
        return np.less(_signed(a, parameter), _signed(operands[1], parameter))
    if name in _BITWISE:
        return np.asarray(_BITWISE[name](*operands), a.dtype)
    if 1 < width <= 64 or (width > 64 and name in ("add", "sub", "mul")):
        return _wrap(_NATIVE[name](width, *operands), width)
    return None


def _apply(name: str, width: int, parameter: Any, operands: list[Array]) -> Array:
    def slowly(chosen: list[Array]) -> Array:
        each = np.frompyfunc(lambda *row: exact.apply(name, width, parameter, list(map(int, row))), len(chosen), 1)
        with np.errstate(all="ignore"):
            return _wrap(each(*chosen), width)

    if name[0] == "f":
        result = apply_float(name, width, parameter, operands, slowly)
        if result is not None and result.dtype.kind == "i":
            result = _wrap(result, width)
    else:
        result = _integer(name, width, parameter, operands)
    return slowly(operands) if result is None else result


ARRAYS = Domain("arrays", _apply, _lift)


def from_array(array: Array, width: int) -> Bits:
    """Integers are wrapped to the width. Floats, of that width, give their bits."""
    array = np.asarray(array)
    return Bits(width, _wrap(array if array.dtype.kind in "biuO" else array.view(dtype_of(width)), width), ARRAYS)


def to_array(bits: Bits) -> Array:
    return bits.data if bits.domain is ARRAYS else _lift(bits.width, bits.number())
