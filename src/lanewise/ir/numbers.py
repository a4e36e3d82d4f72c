"""The layout of a type's lanes when they are read as floats, and the numbers that reductions start from."""

from __future__ import annotations

from lanewise.ir import opcodes as op
from lanewise.ir.flags import NINF, NNAN
from lanewise.ir.opcodes import Opcode
from lanewise.ir.types import Type
from lanewise.support.hints import Final
from lanewise.support.integers import ones

FORMATS: Final = {16: "half", 32: "float", 64: "double", 128: "fp128"}  # as in `Part.format`
_FRACTION_BITS: Final = {16: 10, 32: 23, 64: 52, 128: 112}


def fraction_bits(type: Type) -> int:
    return 7 if type.is_bfloat else _FRACTION_BITS[type.bits]


def exponent_bias(type: Type) -> int:
    return ones(type.bits - fraction_bits(type) - 2)


def infinity(type: Type) -> int:
    return ones(type.bits - 1) - ones(fraction_bits(type))


def identity(opcode: Opcode, type: Type, flags: int) -> int:
    """The bits that change no other operand. For a float, they keep the promises of the flags."""
    sign = 1 << type.bits - 1
    if not opcode.traits & op.FLOATING:
        everything = ones(type.bits)
        return {op.MUL: 1, op.AND: everything, op.UMIN: everything, op.SMAX: sign, op.SMIN: sign - 1}.get(opcode, 0)
    if opcode is op.FADD:
        return sign
    if opcode is op.FMUL:
        return exponent_bias(type) << fraction_bits(type)
    top = infinity(type)
    if opcode in (op.FMINNUM, op.FMAXNUM) and not flags & NNAN:
        return top | top >> 1  # a quiet NaN
    return (top - 1 if flags & NINF else top) | (sign if opcode in (op.FMAXNUM, op.FMAXIMUM) else 0)
