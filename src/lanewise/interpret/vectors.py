"""The meanings of the opcodes that make, regroup and predicate whole values."""

from __future__ import annotations

from collections.abc import Callable

from lanewise.interpret.operation import Handler, Operation
from lanewise.interpret.values import Lane, Lanes, pick, poison, regroup, select, slices
from lanewise.ir import opcodes as op
from lanewise.ir.flags import POISON, REASSOC
from lanewise.ir.opcodes import Opcode
from lanewise.ir.types import Type
from lanewise.semantics.bits import Bits, any_of, constant
from lanewise.semantics.float_lanes import FLOAT_MEANINGS
from lanewise.semantics.lanes import meaning_of


def _single(meaning: Callable[..., Lanes]) -> Handler:
    return lambda o, *operands: [meaning(o, *operands)]


def _undefined(o: Operation) -> Lanes:
    if o.inst.flags & POISON:
        return [poison(o.width)] * o.count
    return [Lane(o.environment.choose(o.width)) for _ in range(o.count)]


def _regrouped(o: Operation, *operands: Lanes) -> list[Lanes]:
    lanes = regroup([lane for operand in operands for lane in operand], o.width)
    return [lanes[first : first + o.count] for first in range(0, len(lanes), o.count)]


def _truncated(o: Operation, *operands: Lanes) -> Lanes:
    return [Lane(lane.bits.trunc(o.width), lane.poison) for (lane,) in operands]


def _insert(o: Operation, whole: Lanes, part: Lanes) -> Lanes:
    end = o.inst.imm + len(part) * part[0].bits.width
    return regroup(slices(whole, 0, o.inst.imm) + part + slices(whole, end, o.count * o.width), o.width)


def _insert_lane(o: Operation, vector: Lanes, element: Lanes, index: Lanes) -> Lanes:
    number = index[0].bits.zext(max(index[0].bits.width, 32))
    outside = index[0].poison | number.uge(len(vector))
    return [select(number.eq(place), element[0], lane).poisoned_if(outside) for place, lane in enumerate(vector)]


def _extract_part(o: Operation, vector: Lanes) -> Lanes:
    first = o.inst.imm * o.count // o.inst.defs[0].type.lanes
    return (vector + [poison(o.width)] * o.count)[first : first + o.count]


def _insert_part(o: Operation, vector: Lanes, part: Lanes) -> Lanes:
    first = o.inst.imm * len(part) // o.inst.args[1].type.lanes
    return (vector[:first] + part + vector[first + len(part) :])[: o.count]


def _shuffle(o: Operation, first: Lanes, second: Lanes) -> Lanes:
    assert isinstance(o.inst.info, tuple)
    lanes = [*first, *second, poison(o.width)]
    return [lanes[number] for number in o.inst.info]


def places(mask: Lanes) -> list[Bits]:
    """For each lane, how many lanes before it are set."""
    counts = [constant(len(mask).bit_length(), 0)]
    for lane in mask[:-1]:
        counts.append(counts[-1] + lane.bits.zext(counts[0].width))
    return counts


def _compress(o: Operation, vector: Lanes, mask: Lanes, rest: Lanes) -> Lanes:
    result = rest.copy()
    for number, place in enumerate(places(mask)):
        for to in [place.number()] if place.is_constant() else range(number + 1):
            result[to] = select(mask[number].bits & place.eq(to), vector[number], result[to])
    spoilt = any_of([lane.poison for lane in mask])
    return [lane.poisoned_if(spoilt) for lane in result]


def _deinterleave(o: Operation, vector: Lanes) -> list[Lanes]:
    return [vector[first :: len(o.inst.defs)] for first in range(len(o.inst.defs))]


def _limit(o: Operation, vector: Lanes, mask: Lanes, length: Lanes) -> Lanes:
    return [lane.poisoned_if(on.poison | ~on.bits) for lane, on in zip(vector, o.active(mask, length), strict=True)]


def _merge(o: Operation, chosen: Lanes, others: Lanes, mask: Lanes, length: Lanes) -> Lanes:
    rows = zip(o.active(mask, length), chosen, others, strict=True)
    return [select(on.bits, lane, other).poisoned_if(on.poison) for on, lane, other in rows]


def _effective(o: Operation, length: Lanes) -> Bits:
    o.below(length, o.count)
    return length[0].bits.like(o.count) if length[0].bits.equals(op.WHOLE) else length[0].bits


def _reverse(o: Operation, vector: Lanes, length: Lanes) -> Lanes:
    count = _effective(o, length)
    lanes = [pick(count - (place + 1), vector, vector[0]) for place in range(o.count)]
    return [lane.poisoned_if(count.ule(place)) for place, lane in enumerate(lanes)]


def _splice(o: Operation, first: Lanes, second: Lanes, first_length: Lanes, length: Lanes) -> Lanes:
    count, offset = _effective(o, first_length), o.inst.imm
    start = count + offset if offset < 0 else count.like(offset)
    outside = count.ult(-offset) if offset < 0 else count.ule(offset)
    result = []
    for place, inside in enumerate(o.below(length, o.count)):
        index = start + place
        lane = select(index.ult(count), pick(index, first, first[0]), pick(index - count, second, second[0]))
        result.append(lane.poisoned_if(outside | ~inside))
    return result


def _reduce(o: Operation, start: Lanes, vector: Lanes, mask: Lanes, length: Lanes) -> Lanes:
    opcode, type, total = o.inst.info, o.inst.defs[0].type, start[0]
    assert isinstance(opcode, Opcode)
    meaning = meaning_of(opcode)
    assert meaning is not None
    o.environment.may_reassociate |= bool(o.inst.flags & REASSOC) and opcode in (op.FADD, op.FMUL)
    if opcode.traits & op.FLOATING:  # the start is an operand, even if no lane is active
        total = o.on_lane(op.FCANONICALIZE, FLOAT_MEANINGS[op.FCANONICALIZE], [type], type, start)[0]
    for lane, on in zip(vector, o.active(mask, length), strict=True):
        total = select(on.bits, o.on_lane(opcode, meaning, [type], type, [total, lane])[0], total)
        total = total.poisoned_if(on.poison)
    return [total]


def _first(o: Operation, bits: Lanes, mask: Lanes, length: Lanes) -> Lanes:
    found = Lane(length[0].bits.umin(len(bits)).resize(o.width))
    for place, on in reversed(list(enumerate(o.active(mask, length)))):
        found = select(on.bits & bits[place].bits, Lane(constant(o.width, place)), found)
        found = found.poisoned_if(on.poison | on.bits & bits[place].poison)
    return [found]


def _lane_mask(o: Operation, base: Lanes, count: Lanes) -> Lanes:
    first, end = (lane.bits.zext(lane.bits.width + 32) for lane in (base[0], count[0]))
    return [Lane((first + place).ult(end), base[0].poison | count[0].poison) for place in range(o.count)]


def _vector_length(o: Operation, count: Lanes) -> Lanes:
    """As many lanes as fit. LLVM allows fewer when less than two vectors are left, but no machine here takes fewer."""
    assert isinstance(o.inst.info, Type)
    left = count[0].bits.zext(max(count[0].bits.width, 32))
    return [Lane(left.umin(o.environment.lanes(o.inst.info)).resize(o.width), count[0].poison)]


_ONE_RESULT: dict[Opcode, Callable[..., Lanes]] = {
    op.CONSTANT: lambda o: [Lane(constant(o.width, o.inst.imm))] * o.count,
    op.IMPLICIT_DEF: _undefined,
    op.VSCALE: lambda o: [Lane(constant(o.width, o.environment.vscale * o.inst.imm))],
    op.STEP_VECTOR: lambda o: [Lane(constant(o.width, number)) for number in range(o.count)],
    op.FREEZE: lambda o, value: [Lane(o.environment.settled(lane)) for lane in value],
    op.BUILD_VECTOR_TRUNC: _truncated,
    op.SPLAT_VECTOR: lambda o, scalar: _truncated(o, scalar) * o.count,
    op.EXTRACT: lambda o, whole: regroup(slices(whole, o.inst.imm, o.count * o.width), o.width),
    op.INSERT: _insert,
    op.EXTRACT_VECTOR_ELT: lambda o, vector, at: [pick(at[0].bits, vector, poison(o.width)).poisoned_if(at[0].poison)],
    op.INSERT_VECTOR_ELT: _insert_lane,
    op.EXTRACT_SUBVECTOR: _extract_part,
    op.INSERT_SUBVECTOR: _insert_part,
    op.SHUFFLE_VECTOR: _shuffle,
    op.VECTOR_COMPRESS: _compress,
    op.INTERLEAVE: lambda o, *vectors: [lane for row in zip(*vectors, strict=True) for lane in row],
    op.VP_LIMIT: _limit,
    op.VP_MERGE: _merge,
    op.VP_REVERSE: _reverse,
    op.VP_SPLICE: _splice,
    op.VP_REDUCE: _reduce,
    op.VP_FIRST: _first,
    op.ACTIVE_LANE_MASK: _lane_mask,
    op.VECTOR_LENGTH: _vector_length,
}
_REGROUPING = (op.COPY, op.BITCAST, op.MERGE_VALUES, op.UNMERGE_VALUES, op.BUILD_VECTOR, op.CONCAT_VECTORS)

VECTOR_HANDLERS: dict[Opcode, Handler] = {opcode: _single(meaning) for opcode, meaning in _ONE_RESULT.items()}
VECTOR_HANDLERS |= dict.fromkeys(_REGROUPING, _regrouped)
VECTOR_HANDLERS[op.DEINTERLEAVE] = _deinterleave
