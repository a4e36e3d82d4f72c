"""What the scheduler may reorder: a block as units, each with the units and the kinds of memory that it depends on."""

from __future__ import annotations

from lanewise.ir import opcodes as op
from lanewise.ir.code import Inst, Value
from lanewise.support.hints import Final
from lanewise.targets.gcn.isa.modifiers import modifiers_of
from lanewise.targets.gcn.isa.operands import M0
from lanewise.targets.gcn.isa.rows import Row
from lanewise.targets.gcn.registers import is_scratch_access

# Kinds of memory. A unit reads and writes sets of them.
DEVICE: Final = 1
LDS: Final = 2
SCRATCH: Final = 4
ORDER: Final = 8  # all that must stay in order writes this
EVERYTHING: Final = 15


class Unit:
    """One instruction, or a run of them that passes a value in SCC."""

    def __init__(self, insts: list[Inst]) -> None:
        self.insts = insts
        self.needs: list[Unit] = []
        self.reads = 0
        self.writes = 0
        self.is_load = False
        self.is_unclobbered = False
        self.is_placed = False
        self.batch = -1  # the batch of loads that it is in, or waits for
        for inst in insts:
            self._describe(inst)

    def hindrances(self) -> int:
        """The writes that it must not overtake."""
        return self.writes | (0 if self.is_unclobbered else self.reads)

    def _describe(self, inst: Inst) -> None:
        opcode = inst.op
        if opcode.traits & (op.READS | op.WRITES) and isinstance(opcode, Row) and not opcode.traits & op.EFFECTS:
            memory = modifiers_of(inst).memory
            kind = _memory_kind(inst, opcode)
            self.is_load = bool(inst.defs)
            if memory is None or memory.ordering:
                self.writes = EVERYTHING
            elif opcode.traits & op.WRITES:
                self.writes |= kind | ORDER
            elif memory.volatile:
                self.writes |= ORDER
            if memory is not None and not memory.invariant:
                self.reads |= kind
                self.is_unclobbered = memory.unclobbered and len(self.insts) == 1
        elif opcode.traits & (op.KEPT | op.READS) or _uses_m0(inst):
            self.writes = EVERYTHING


def _memory_kind(inst: Inst, opcode: Row) -> int:
    if opcode.format == "flat":
        return DEVICE | LDS | SCRATCH
    if is_scratch_access(inst):
        return SCRATCH
    return LDS if opcode.format == "ds" else DEVICE


def _uses_m0(inst: Inst) -> bool:
    """Nothing may come between a write of m0 and its reader: a later pass sets m0 in front of LDS accesses."""
    opcode = inst.op
    if opcode.name == "v_writelane_b32" and inst.args[1].register == M0:
        return True
    return (bool(inst.defs) and inst.defs[0].register >= 0) or (isinstance(opcode, Row) and opcode.reads_m0(9))


def units_of(insts: list[Inst]) -> list[Unit]:
    runs: list[list[Inst]] = []
    is_scc_live = False
    for inst in reversed(insts):
        if not is_scc_live:
            runs.append([])
        runs[-1].append(inst)
        opcode = inst.op
        if isinstance(opcode, Row):
            is_scc_live = opcode.reads_scc or (is_scc_live and not opcode.writes_scc)
    units = [Unit(run[::-1]) for run in reversed(runs)]
    makers: dict[Value, Unit] = {}
    for unit in units:
        for inst in unit.insts:
            if inst.op is op.PHI:
                unit.writes = EVERYTHING
                continue
            for value in inst.args:
                maker = makers.get(value)
                if maker is not None and maker is not unit:
                    unit.needs.append(maker)
            for value in inst.defs:
                makers[value] = unit
    return units


def on_demand(units: list[Unit]) -> list[Unit]:
    """What writes stays in order. A load waits until something needs it, or is about to overwrite its memory."""
    order: list[Unit] = []
    idle: list[Unit] = []
    loads: dict[int, list[Unit]] = {}
    for unit in units:
        if not unit.writes:
            idle.append(unit)
            if unit.reads:
                loads.setdefault(unit.reads, []).append(unit)
            continue
        if unit.writes == EVERYTHING:  # it may end the block, or change a mode
            wanted = {need for other in idle for need in other.needs}
            for other in idle:
                if other not in wanted:
                    place(other, order)
            idle = []
        for need in unit.needs:
            place(need, order)
        for kind in [kind for kind in loads if kind & unit.writes]:
            for load in loads.pop(kind):
                place(load, order)
        place(unit, order)
    for unit in order:
        unit.is_placed = False
    return order


def place(root: Unit, order: list[Unit]) -> None:
    """Append the unit, after whatever it needs that is not placed yet."""
    pending = [root]
    while pending:
        unit = pending[-1]
        missing = [need for need in unit.needs if not need.is_placed]
        if missing and not unit.is_placed:
            pending += missing[::-1]
            continue
        pending.pop()
        if not unit.is_placed:
            unit.is_placed = True
            order.append(unit)
