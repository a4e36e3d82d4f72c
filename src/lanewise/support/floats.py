"""The bits of float constants."""

from __future__ import annotations

from struct import pack, unpack

from lanewise.support.hints import Final

_CODES: Final = {16: "<e", 32: "<f", 64: "<d"}


def float_bits(value: float, bits: int, is_bfloat: bool = False) -> int:
    """The encoding of a value that the format can hold."""
    if is_bfloat:
        return float_bits(value, 32) >> 16
    return int.from_bytes(pack(_CODES[bits], value), "little")


def float_value(encoding: int, bits: int, is_bfloat: bool = False) -> float:
    if is_bfloat:
        return float_value(encoding << 16, 32)
    return float(unpack(_CODES[bits], encoding.to_bytes(bits // 8, "little"))[0])
