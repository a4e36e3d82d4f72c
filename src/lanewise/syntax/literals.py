"""The literals that LLVM IR and MIR share. A bad literal raises ValueError."""

from __future__ import annotations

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
