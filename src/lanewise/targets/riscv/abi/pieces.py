"""Cut a value into the pieces that the calling convention passes, and put it together again."""

from __future__ import annotations

from lanewise.ir import opcodes as op
from lanewise.ir.builder import Builder
from lanewise.ir.code import Value
from lanewise.ir.types import Type, scalar
from lanewise.support.integers import next_power_of_two
from lanewise.targets.riscv.abi.convention import Piece


def extend(builder: Builder, value: Value, bits: int, extension: str) -> Value:
    opcode = op.SEXT if extension == "signext" else op.ZEXT if extension else op.ANYEXT
    return builder.resize(value, bits, opcode)


def cut(builder: Builder, value: Value, pieces: list[Piece]) -> list[Value]:
    type, part = value.type, pieces[0].type
    if type is part:
        return [value]
    if part.is_vector:
        value = builder.resize(value, part.bits)
        whole = _padded(part, len(pieces))
        if whole is not value.type:
            value = builder.value(op.INSERT_SUBVECTOR, whole, [builder.undef(whole), value])
        return builder.split(value, part)[: len(pieces)]
    lanes = builder.split(value, type.element)
    if type.element is part:
        return lanes
    bits = part.bits * len(pieces) // type.lanes
    return [word for lane in lanes for word in builder.split(extend(builder, lane, bits, pieces[0].extension), part)]


def assemble(builder: Builder, type: Type, values: list[Value]) -> Value:
    part = values[0].type
    if type is part:
        return values[0]
    if part.is_vector:
        whole = _padded(part, len(values))
        value = builder.join(whole, values + [builder.undef(part)] * (whole.lanes // part.lanes - len(values)))
        if whole.lanes != type.lanes:
            value = builder.value(op.EXTRACT_SUBVECTOR, part.with_lanes(type.lanes), [value])
        return builder.resize(value, type.bits)
    if type.element is not part:
        count = len(values) // type.lanes
        wide = [builder.join(scalar(part.bits * count), values[at : at + count]) for at in range(0, len(values), count)]
        values = [builder.resize(lane, type.bits) for lane in wide]
    return builder.join(type, values)


def _padded(part: Type, count: int) -> Type:
    return part.with_lanes(part.lanes * (next_power_of_two(count) if part.is_scalable else count))
