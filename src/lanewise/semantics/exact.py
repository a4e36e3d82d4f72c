"""The primitives on Python ints. This is their definition: tests hold the other domains to it."""

from __future__ import annotations

from lanewise.support.hints import Any
from lanewise.support.integers import signed, trailing_zeros


def lift(width: int, number: int) -> Any:
    return number


def apply(name: str, width: int, parameter: Any, operands: list[Any]) -> Any:
    if name == "extract":  # parameter: the first bit
        return operands[0] >> parameter & (1 << width) - 1
    if name == "concat":  # parameter: the operands' widths
        result = 0
        for index in range(len(operands) - 1, -1, -1):
            result = result << parameter[index] | operands[index]
        return result
    if name[0] == "f":
        from lanewise.semantics.softfloat import apply_float

        return apply_float(name, width, parameter, operands)
    if len(operands) == 1:
        return _unary(name, width, parameter, operands[0])
    if name == "select":
        return operands[1] if operands[0] else operands[2]
    if name == "slt":  # parameter: the operands' width
        return int(signed(operands[0], parameter) < signed(operands[1], parameter))
    if name in ("ashr", "sdiv", "srem", "smin", "smax"):
        return _signed(name, signed(operands[0], width), signed(operands[1], width), width) & (1 << width) - 1
    return _unsigned(name, operands[0], operands[1], width) & (1 << width) - 1


def _unary(name: str, width: int, parameter: Any, a: int) -> int:
    if name == "zext":
        return a
    if name == "sext":  # parameter: the operand's width
        return signed(a, parameter) & (1 << width) - 1
    if name == "ctpop":
        return a.bit_count()
    if name == "ctlz":
        return width - a.bit_length()
    assert name == "cttz", name
    return trailing_zeros(a) if a else width


def _unsigned(name: str, a: int, b: int, width: int) -> int:
    if name in ("add", "sub"):
        return a + b if name == "add" else a - b
    if name in ("and", "or", "xor"):
        return a & b if name == "and" else a | b if name == "or" else a ^ b
    if name in ("eq", "ult"):
        return int(a == b if name == "eq" else a < b)
    if name in ("shl", "lshr"):
        return a << min(b, width) if name == "shl" else a >> min(b, width)
    if name == "mul":
        return a * b
    if name in ("umin", "umax"):
        return min(a, b) if name == "umin" else max(a, b)
    if name == "udiv":
        return a // b if b else -1
    assert name == "urem", name
    return a % b if b else a


def _signed(name: str, a: int, b: int, width: int) -> int:
    if name == "ashr":
        return a >> (width if b < 0 else min(b, width))
    if name in ("smin", "smax"):
        return min(a, b) if name == "smin" else max(a, b)
    quotient = abs(a) // abs(b) if b else -1
    if (a < 0) != (b < 0):
        quotient = -quotient
    return quotient if name == "sdiv" else a - quotient * b
