"""The vector instructions, by the head of their meanings."""

from __future__ import annotations

import re
from collections.abc import Callable

import numpy as np

from lanewise.interpret.arrays import dtype_of, from_array, to_array
from lanewise.ir.code import Inst
from lanewise.semantics.bits import FALSE, TRUE, Bits, constant, pick
from lanewise.semantics.meanings import evaluate
from lanewise.simulate.riscv import accesses
from lanewise.simulate.riscv.operation import Operation, aligned, read_meaning
from lanewise.simulate.riscv.state import State, VectorType
from lanewise.simulate.riscv.vocabulary import VOCABULARY, boxed, concrete
from lanewise.simulate.riscv.world import Fault

LANES_WORTH_AN_ARRAY = 12
# The float instructions whose SEW-wide side holds integers, and those that zvfhmin or zvfbfmin is enough for.
_INTEGERS_AT_SEW = re.compile(r"vfwcvt\.f\.x|vfncvt\.(rtz\.)?x")
_CHANGES_FORMAT = re.compile(r"vf[wn]cvt(bf16)?\.f\.f")


def execute(state: State, inst: Inst) -> None:
    meaning = read_meaning(inst.op.meaning)
    if meaning.head == "set_length":
        _set_length(state, inst)
    elif meaning.words[:1] == ["whole"]:
        accesses.whole_registers(state, inst, int(meaning.words[2]))
    else:
        operation = Operation(state, inst)
        if operation.row.extension == "zve32f":
            _check_float_width(operation)
        state.mode = state.frm
        _HEADS[meaning.head](operation)


def _check_float_width(o: Operation) -> None:
    width = 2 * o.sew if _INTEGERS_AT_SEW.match(o.row.name) else o.sew
    needed = {16: "zvfhmin" if _CHANGES_FORMAT.match(o.row.name) else "zvfh", 32: "zve32f", 64: "zve64d"}.get(width)
    if needed is None or not o.state.subtarget.has(needed):
        raise Fault(f"vtype is illegal for it: floats of {width} bits {f'need {needed}' if needed else 'do not exist'}")


def _set_length(state: State, inst: Inst) -> None:
    """Where the specification leaves a choice, `vl` is as large as it may be."""
    source, setting = inst.args
    bits = setting.constant if setting.constant is not None else concrete(state.x[setting.register], "a vtype")
    old, new = state.vtype, VectorType(bits, state.vlen)
    keeps_length = source.register == 0 and inst.defs[0].register == 0
    if bits >> 8 or 8 * new.sew > state.subtarget.elen * min(new.eighths, 8):
        state.vtype, state.vl, state.below = None, state.word(0), []
    elif keeps_length:
        if old is None or old.most_lanes != new.most_lanes:
            raise Fault("vtype becomes illegal: vl is kept while VLMAX changes")
        state.vtype = new
    else:
        wanted = state.x[source.register] if source.register > 0 else state.word(-1)
        state.vtype = new
        state.set_length(wanted if source.constant is None else state.word(source.constant))
    state.set_x(inst.defs[0].register, state.vl)


def _each_lane(o: Operation, columns: dict[str, list[Bits]], width: int) -> list[Bits]:
    text = o.meaning.words[-1]
    if o.count >= LANES_WORTH_AN_ARRAY and o.state.vxrm.is_constant() and _are_constant(columns):
        scope = {name: _as_array(lanes) for name, lanes in columns.items()}
        results = np.broadcast_to(to_array(evaluate(text, scope, width, VOCABULARY, o.state)), o.count)
        return [Bits(width, int(number)) for number in results.tolist()]
    return [
        evaluate(text, {name: lanes[index] for name, lanes in columns.items()}, width, VOCABULARY, o.state)
        for index in range(o.count)
    ]


def _are_constant(columns: dict[str, list[Bits]]) -> bool:
    return all(lane.is_constant() for lanes in columns.values() for lane in lanes)


def _as_array(lanes: list[Bits]) -> Bits:
    return from_array(np.array([lane.data for lane in lanes], dtype_of(lanes[0].width)), lanes[0].width)


def _lanewise(o: Operation, width: int, first_width: int, second_width: int) -> None:
    columns = {"ab"[index]: o.lanes(index, (first_width, second_width)[index]) for index in range(len(o.inst.args))}
    destination = o.destination(width)
    if "d" in o.meaning.names:
        columns["d"] = o.old(destination)
    if "m" in o.meaning.names:
        columns["m"] = o.state.v.read(0, 1, o.count)
    if "i" in o.meaning.names:
        columns["i"] = [constant(width, index) for index in range(o.count)]
    o.write(destination, _each_lane(o, columns, width))


def _reduce(o: Operation, width: int) -> None:
    """An unordered sum is taken in order, which is one of the ways that a machine may do it."""
    if width > o.state.subtarget.elen:
        raise Fault(f"vtype is illegal for it: it would need a lane of {width} bits")
    total = o.state.v.read(o.inst.args[1].register, width, 1)[0]
    for lane, on in zip(o.vector(0, o.sew), o.active(), strict=True):
        if not on.equals(0):
            total = on.select(evaluate(o.meaning.words[-1], [lane, total], width, VOCABULARY, o.state), total)
    o.write_first_lane(total)


def _gather(o: Operation) -> None:
    source, zero = o.vector(0, o.sew, o.vtype.most_lanes), constant(o.sew, 0)
    if o.is_vector(1):
        values = [pick(index, source, zero) for index in o.vector(1, 16 if o.meaning.words else o.sew)]
    else:
        values = [pick(o.scalar(1, o.state.xlen), source, zero)] * o.count
    o.write(o.destination(o.sew, is_apart=True), values)


def _slid_down(lanes: list[Bits], distance: Bits) -> list[Bits]:
    """Zeros come in. One step for each bit of the distance keeps the terms few if it is unknown."""
    zero, steps = constant(lanes[0].width, 0), len(lanes).bit_length()
    for bit in range(steps):
        moved, is_set = (lanes + [zero] * (1 << bit))[1 << bit :], distance.bit(bit)
        lanes = [is_set.select(new, lane) for new, lane in zip(moved, lanes, strict=True)]
    is_far = distance.uge(1 << steps)
    return [is_far.select(zero, lane) for lane in lanes]


def _slide_down(o: Operation) -> None:
    values = _slid_down(o.vector(0, o.sew, o.vtype.most_lanes), o.scalar(1, o.state.xlen))
    o.write(o.destination(o.sew), values[: o.count])


def _slide_up(o: Operation) -> None:
    source, distance = o.vector(0, o.sew), o.scalar(1, o.state.xlen)
    destination = o.destination(o.sew, is_apart=True)
    if o.count:
        old = o.old(destination)
        lanes = o.merged(destination, _slid_down(source[::-1], distance)[::-1])
        skipped = [distance.ugt(index) & below for index, below in enumerate(o.below)]
        o.put(destination, [skip.select(kept, lane) for skip, kept, lane in zip(skipped, old, lanes, strict=True)])


def _slide_one_up(o: Operation) -> None:
    values = [o.scalar(1, o.sew), *o.vector(0, o.sew)]
    o.write(o.destination(o.sew, is_apart=True), values[: o.count])


def _slide_one_down(o: Operation) -> None:
    source, last = o.vector(0, o.sew), o.scalar(1, o.sew)
    values = [below.select(lane, last) for lane, below in zip(source[1:], o.below[1:], strict=True)]
    o.write(o.destination(o.sew), [*values, last][: o.count])


def _set_bits(o: Operation, index: int) -> list[Bits]:
    return [bit & on for bit, on in zip(o.vector(index, 1), o.active(), strict=True)]


def _running_counts(bits: list[Bits], width: int) -> list[Bits]:
    """How many are set before each, and last how many in all."""
    counts = [constant(width, 0)]
    for bit in bits:
        counts.append(counts[-1] + bit.zext(width))
    return counts


def _compress(o: Operation) -> None:
    source, chosen = o.vector(0, o.sew), _set_bits(o, 1)
    destination, values = o.destination(o.sew, is_apart=True), source
    for lane, bit in zip(source[::-1], chosen[::-1], strict=True):
        if not bit.equals(0):
            moved = [lane, *values[:-1]]
            values = moved if bit.equals(1) else [bit.select(new, old) for new, old in zip(moved, values, strict=True)]
    total = _running_counts(chosen, o.count.bit_length() + 1)[-1]
    o.below = [total.ugt(index) for index in range(o.count)]
    o.write(destination, values)


def _find_first(o: Operation) -> None:
    found = o.state.word(-1)
    for index, bit in reversed(list(enumerate(_set_bits(o, 0)))):
        found = bit.select(index, found)
    o.state.set_x(o.inst.defs[0].register, found)


def _around_first(o: Operation, is_before: Bits, is_at: Bits) -> None:
    """The flags say whether the lanes before the first set one, and that one, are set."""
    values, none_yet = [], TRUE
    for bit in _set_bits(o, 0):
        values.append(none_yet & bit.select(is_at, is_before))
        none_yet = none_yet & ~bit
    o.write(o.destination(1, is_apart=True), values)


def _iota(o: Operation) -> None:
    values = _running_counts(_set_bits(o, 0), o.sew)[:-1]
    o.write(o.destination(o.sew, is_apart=True), values)


def _first_lane(o: Operation) -> None:
    lane, register = o.state.v.read(o.inst.args[0].register, o.sew, 1)[0], o.inst.defs[0].register
    if o.row.format.startswith("fd"):
        o.state.f[register] = boxed(lane)
    else:
        o.state.set_x(register, lane.resize(o.state.xlen, True))


def _move_whole(o: Operation) -> None:
    count, file = int(o.meaning.words[0]), o.state.v
    target, source = (aligned(value.register, count) for value in (o.inst.defs[0], o.inst.args[0]))
    for index in range(count):
        file.registers[target + index] = file.pieces(source + index, file.vlen, file.vlen).copy()


def _is_wide(o: Operation) -> bool:
    return o.row.name.rpartition(".")[2].startswith("w")


_HEADS: dict[str, Callable[[Operation], None]] = {
    "lanes": lambda o: _lanewise(o, o.sew, o.sew, o.sew),
    "widening": lambda o: _lanewise(o, 2 * o.sew, o.sew << _is_wide(o), o.sew),
    "narrowing": lambda o: _lanewise(o, o.sew, 2 * o.sew, o.sew),
    "extending": lambda o: _lanewise(o, o.sew, max(o.sew // int(o.meaning.words[0]), 2), 0),
    "compare": lambda o: _lanewise(o, 1, o.sew, o.sew),
    "masks": lambda o: _lanewise(o, 1, 1, 1),
    "reduce": lambda o: _reduce(o, o.sew),
    "widening_reduce": lambda o: _reduce(o, 2 * o.sew),
    "gather": _gather,
    "slide_up": _slide_up,
    "slide_down": _slide_down,
    "slide1_up": _slide_one_up,
    "slide1_down": _slide_one_down,
    "compress": _compress,
    "count": lambda o: o.state.set_x(o.inst.defs[0].register, _running_counts(_set_bits(o, 0), o.state.xlen)[-1]),
    "find_first": _find_first,
    "set_before_first": lambda o: _around_first(o, TRUE, FALSE),
    "set_only_first": lambda o: _around_first(o, FALSE, TRUE),
    "set_including_first": lambda o: _around_first(o, TRUE, TRUE),
    "iota": _iota,
    "first_lane": _first_lane,
    "set_first_lane": lambda o: o.write_first_lane(o.scalar(0, o.sew)),
    "move_whole": _move_whole,
    "vload": accesses.load,
    "vstore": accesses.store,
}
