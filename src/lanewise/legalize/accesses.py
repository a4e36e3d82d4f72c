"""Loads and stores: change the type that one moves, or cut it into pieces."""

from __future__ import annotations

from lanewise.ir import opcodes as op
from lanewise.ir.code import Inst, Value
from lanewise.ir.memory import Memory
from lanewise.ir.opcodes import Opcode
from lanewise.ir.types import Type, scalar
from lanewise.legalize.legalizer import Legalizer
from lanewise.legalize.parts import lanes_of
from lanewise.support.hints import Final
from lanewise.support.integers import align_up, is_power_of_two, log2

ACCESSES: Final = frozenset((*op.LOAD_EXTENSIONS, op.STORE))


def moved_type(inst: Inst) -> Type:
    return (inst.defs or inst.args)[0].type


def _load(b: Legalizer, opcode: Opcode, type: Type, address: Value, memory: Memory) -> Value:
    return b.value(opcode if memory.type.size < type.size else op.LOAD, type, [address], info=memory)


def retype_access(b: Legalizer, inst: Inst, type: Type) -> list[Value] | None:
    """Move another type of the same size, or one with other widths that still holds what is in memory."""
    old, memory, address = moved_type(inst), inst.memory(), inst.args[-1]
    if type.size == old.size:
        if memory.type.size != old.size:
            return None
        memory = memory.part(type)
    if inst.op is op.STORE:
        b.store(_converted(b, inst.args[0], type, op.ANYEXT), address, memory)
        return []
    return [_converted(b, _load(b, inst.op, type, address, memory), old, op.LOAD_EXTENSIONS[inst.op])]


def _converted(b: Legalizer, value: Value, type: Type, extension: Opcode) -> Value:
    if type.size != value.type.size:
        return b.resize(value, type.bits, extension)
    return b.value(op.BITCAST, type, [value]) if type.is_vector and value.type.is_vector else b.cast(value, type)


def _without_extension(b: Legalizer, inst: Inst) -> list[Value] | None:
    type, stored = moved_type(inst), inst.memory().type
    return retype_access(b, inst, type.with_bits(stored.size // type.lanes))


def narrow_access(b: Legalizer, inst: Inst, part: Type) -> list[Value] | None:
    size = inst.memory().type.size
    if size <= part.bits:
        return retype_access(b, inst, part)
    if size % 8:
        return _whole_bytes(b, inst)
    return cut_access(b, inst, [min(part.bits, size - first) for first in range(0, size, part.bits)])


def lower_access(b: Legalizer, inst: Inst) -> list[Value] | None:
    """Towards accesses of whole bytes, whose size is a power of two and no more than their alignment."""
    type, memory = moved_type(inst), inst.memory()
    size = memory.type.size
    if type.is_scalable:
        return None
    if type.is_vector or type.is_pointer:
        return _without_extension(b, inst) if size < type.size else retype_access(b, inst, scalar(size))
    if size % 8:
        return _whole_bytes(b, inst)
    if is_power_of_two(size) and size <= 8 * memory.align:
        return _without_extension(b, inst) if size < type.size and inst.op is not op.LOAD else None
    sizes = []
    while size:
        sizes.append(min(1 << log2(size), 8 * memory.align))
        size -= sizes[-1]
    return cut_access(b, inst, sizes)


def _whole_bytes(b: Legalizer, inst: Inst) -> list[Value]:
    """The bits that fill the last byte are stored as zeros."""
    type, bits = moved_type(inst), inst.memory().type.size
    memory = inst.memory().part(scalar(align_up(bits, 8)))
    if inst.op is op.STORE:
        b.store(b.resize(b.resize(inst.args[0], bits), memory.type.bits, op.ZEXT), inst.args[1], memory)
        return []
    loaded = b.resize(b.load(memory.type, inst.args[0], memory), bits)
    return [b.resize(loaded, type.bits, op.LOAD_EXTENSIONS[inst.op])]


def cut_access(b: Legalizer, inst: Inst, sizes: list[int]) -> list[Value] | None:
    """One access for each size, in bits. A small piece is loaded zero-extended, so that packing needs no masks."""
    type, memory, address = moved_type(inst), inst.memory(), inst.args[-1]
    if memory.ordering:
        return None
    if type.is_vector and memory.type.size < type.size:
        return _without_extension(b, inst)
    first, pieces = 0, []
    for size in sizes:
        piece = _piece_type(type, size)
        place, part = b.offset(address, first // 8), memory.part(piece, first // 8)
        if inst.op is op.STORE:
            b.store(b.value(op.EXTRACT, piece, [inst.args[0]], first), place, part)
        elif piece.is_vector or piece.is_pointer or size >= 32:
            pieces.append(b.load(piece, place, part))
        else:
            opcode = inst.op if first + size == memory.type.size and inst.op is not op.LOAD else op.ZEXTLOAD
            pieces.append(b.resize(_load(b, opcode, scalar(32), place, part), size))
        first += size
    if inst.op is op.STORE:
        return []
    if first == type.size:
        return [_assembled(b, type, pieces)]
    return [b.resize(_assembled(b, scalar(first), pieces), type.bits, op.LOAD_EXTENSIONS[inst.op])]


def _piece_type(whole: Type, size: int) -> Type:
    if not whole.is_vector or size % whole.bits or size < 32:
        return scalar(size)
    return whole.element if size == whole.bits else whole.with_lanes(size // whole.bits)


def _assembled(b: Legalizer, type: Type, pieces: list[Value]) -> Value:
    part = pieces[0].type
    if all(piece.type is part for piece in pieces):
        return b.join(type, pieces) if part.element is type.element else b.cast(b.join(scalar(type.size), pieces), type)
    whole, first = b.undef(type), 0
    for piece in pieces:
        whole = b.value(op.INSERT, type, [whole, piece], first)
        first += piece.type.size
    return whole


def access_each_lane(b: Legalizer, inst: Inst) -> list[Value] | None:
    type, memory, address = moved_type(inst), inst.memory(), inst.args[-1]
    if memory.type.size < type.size:
        return _without_extension(b, inst)
    if memory.ordering or type.bits % 8:
        return None
    distances = range(0, type.size // 8, type.bits // 8)
    if inst.op is not op.STORE:
        lanes = [b.load(type.element, b.offset(address, at), memory.part(type.element, at)) for at in distances]
        return [b.join(type, lanes)]
    for lane, value in enumerate(lanes_of(b, inst.args[0])):
        b.store(value, b.offset(address, distances[lane]), memory.part(type.element, distances[lane]))
    return []
