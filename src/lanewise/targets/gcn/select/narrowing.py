"""Let a load fetch and extend just the byte or the half that its one user takes from it."""

from __future__ import annotations

from lanewise.ir import opcodes as op
from lanewise.ir.code import Inst, Value
from lanewise.ir.types import scalar
from lanewise.support.hints import Final
from lanewise.targets.gcn.isa.modifiers import modifiers_of
from lanewise.targets.gcn.isa.rows import Row, row
from lanewise.targets.gcn.lower.accesses import load_name
from lanewise.targets.gcn.lower.addresses import SHORT_OFFSETS
from lanewise.targets.gcn.lower.words import Words

FAMILIES: Final = {"ds": "ds", "mubuf": "buffer", "flat": "flat", "global": "global"}
EXTRACTIONS: Final = frozenset((op.AND, op.LSHR, op.ASHR, op.SBFX))


def narrow_load(b: Words, inst: Inst) -> Value | None:
    """The result of a load, changed to fetch just the byte or the half that the instruction takes from it."""
    value, start, width, is_signed = inst.args[0], inst.args[1].constant, 0, inst.op is op.ASHR or inst.op is op.SBFX
    if start is None:
        return None
    if inst.op is op.AND:
        width, start, shift = start.bit_length() * (start in (0xFF, 0xFFFF)), 0, value.defined_by(op.LSHR)
        if shift is not None and value.uses == 1 and shift.args[1].constant is not None:
            value, start = shift.args[0], shift.args[1].constant
    else:
        width = (inst.args[2].constant or 0) if inst.op is op.SBFX else 32 - start
    promise = value.defined_by(op.ASSERT_ZEXT)
    if promise is not None and value.uses == 1:
        value = promise.args[0]
    load = value.inst
    if load is None or value.uses > 1 or width not in (8, 16) or start % width or load.op.traits & op.KEPT:
        return None
    machine, modifiers = load.op, modifiers_of(load).copy()
    memory = modifiers.memory
    if memory is None or not isinstance(machine, Row) or machine.format not in FAMILIES:
        return None
    has_offset = (
        machine.format != "flat" or b.generation >= 9
    ) and modifiers.offset % SHORT_OFFSETS < SHORT_OFFSETS - 4
    if (
        start + width > memory.type.size
        or (start and not has_offset)
        or not (memory.is_plain() or width == memory.type.size)
    ):
        return None
    modifiers.offset += start // 8
    modifiers.memory = memory.part(scalar(width), start // 8)
    load.op, load.info = row(load_name(FAMILIES[machine.format], width // 8, is_signed)), modifiers
    return value
