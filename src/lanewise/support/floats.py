"""The bits of float constants. Most compiles need none, and so never load `struct`."""

from __future__ import annotations

from lanewise.support.hints import Final

_CODES: Final = {16: "<e", 32: "<f", 64: "<d"}


def float_bits(value: float, bits: int, is_bfloat: bool = False) -> int:
    """The encoding of a value that the format can hold, and that is no denormal of a double if the format is wider."""
    if is_bfloat:
        return float_bits(value, 32) >> 16
    if bits == 128:
        sign, double = divmod(float_bits(value, 64), 1 << 63)
        rebias = 0 if not double else 0x7800 if double >> 52 == 0x7FF else 0x3C00
        return sign << 127 | (double << 60) + (rebias << 112)
    from struct import pack

    return int.from_bytes(pack(_CODES[bits], value), "little")


def float_value(encoding: int, bits: int, is_bfloat: bool = False) -> float:
    if is_bfloat:
        return float_value(encoding << 16, 32)
    from struct import unpack

    return float(unpack(_CODES[bits], encoding.to_bytes(bits // 8, "little"))[0])
