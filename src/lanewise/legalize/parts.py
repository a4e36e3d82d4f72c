"""Take vectors apart and put them together, by artifacts."""

from __future__ import annotations

from lanewise.ir import opcodes as op
from lanewise.ir.builder import Builder
from lanewise.ir.code import Value
from lanewise.ir.types import Type


def lanes_of(b: Builder, value: Value) -> list[Value]:
    """A scalar is its own only lane."""
    return b.split(value, value.type.element)


def split_lanes(b: Builder, value: Value, shape: Type) -> list[Value]:
    """Parts with as many lanes as `shape`, and a shorter last one if need be."""
    type, lanes = value.type, shape.lanes
    if not type.lanes % lanes:
        return b.split(value, shape.with_element(type.element))
    return [
        b.value(op.EXTRACT_SUBVECTOR, type.with_lanes(min(lanes, type.lanes - first)), [value], first)
        for first in range(0, type.lanes, lanes)
    ]


def joined_lanes(b: Builder, type: Type, parts: list[Value]) -> Value:
    if parts[0].type is parts[-1].type:
        return b.join(type, parts)
    whole = b.undef(type)
    for index, part in enumerate(parts):
        whole = b.value(op.INSERT_SUBVECTOR, type, [whole, part], index * parts[0].type.lanes)
    return whole


def padded(b: Builder, value: Value, lanes: int) -> Value:
    type = value.type.with_lanes(lanes)
    if value.constant is not None:
        return b.constant(type, value.constant)
    return b.value(op.INSERT_SUBVECTOR, type, [b.undef(type), value])
