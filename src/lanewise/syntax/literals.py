"""The numbers that LLVM IR and MIR share: literals, of which a bad one raises ValueError, and identities."""

from __future__ import annotations

from lanewise.ir import opcodes as op
from lanewise.ir.flags import NINF, NNAN
from lanewise.ir.opcodes import Opcode
from lanewise.support.floats import float_bits
from lanewise.support.hints import Final
from lanewise.support.integers import ones

# The widths of the exponent and the fraction, and how a literal in the format's own bits begins.
FLOAT_FORMATS: Final = {
    "half": (5, 10, "0xH"),
    "bfloat": (8, 7, "0xR"),
    "float": (8, 23, "f0x"),
    "double": (11, 52, "f0x"),
    "fp128": (15, 112, "0xL"),
}


def integer_literal(token: str) -> int:
    if token in ("true", "false"):
        return int(token == "true")
    if token.startswith(("u0x", "s0x")):
        number = int(token[3:], 16)
        return number - (1 << number.bit_length()) if token[0] == "s" and number else number
    return int(token)


def float_literal(token: str, format: str) -> int:
    """The bits. Unless it has the format's prefix, a literal is a double that the format can hold."""
    exponent_bits, fraction_bits, prefix = FLOAT_FORMATS[format]
    if token.startswith(prefix):
        bits = int(token[3:], 16)
        if format == "fp128":  # the low half is written first
            bits = bits >> 64 | (bits & ones(64)) << 64
        return bits & ones(1 + exponent_bits + fraction_bits)
    if token.startswith("0x"):
        return _from_double(int(token, 16) & ones(64), exponent_bits, fraction_bits)
    if "." not in token:
        raise ValueError(token)
    return _from_double(float_bits(float(token), 64), exponent_bits, fraction_bits)


def _from_double(bits: int, exponent_bits: int, fraction_bits: int) -> int:
    sign = bits >> 63 << exponent_bits + fraction_bits
    exponent, fraction = bits >> 52 & 0x7FF, bits & ones(52)
    if fraction_bits == 52 or not bits & ones(63):
        return sign | bits & ones(63)
    dropped = 52
    if exponent == 0x7FF:
        exponent = ones(exponent_bits)
    else:
        exponent += ones(exponent_bits - 1) - 1023
        if exponent >= ones(exponent_bits):
            raise ValueError("too large")
        if exponent <= 0:
            exponent, fraction, dropped = 0, fraction | 1 << 52, 53 - exponent
    fraction <<= fraction_bits
    if fraction & ones(dropped):
        raise ValueError("inexact")
    return sign | exponent << fraction_bits | fraction >> dropped


def infinity(format: str) -> int:
    exponent_bits, fraction_bits, _ = FLOAT_FORMATS[format]
    return ones(exponent_bits) << fraction_bits


def identity(opcode: Opcode, bits: int, format: str, flags: int) -> int:
    """Where a reduction starts. For a float, it keeps the promises of the flags."""
    sign = 1 << bits - 1
    if not format:
        return {op.MUL: 1, op.AND: -1, op.UMIN: -1, op.SMAX: sign, op.SMIN: sign - 1}.get(opcode, 0)
    top = infinity(format)
    if opcode is op.FADD or opcode is op.FMUL:
        return float_literal("-0.0" if opcode is op.FADD else "1.0", format)
    if opcode in (op.FMINNUM, op.FMAXNUM) and not flags & NNAN:
        return top | top >> 1
    return (top - 1 if flags & NINF else top) | (sign if opcode in (op.FMAXNUM, op.FMAXIMUM) else 0)
