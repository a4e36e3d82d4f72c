"""Orders each block before allocation: few VGPRs live, and loads early and together, so that one wait serves many.

Where the given order needs many registers, a value is instead computed just before its first use. Then each load draws
later ones up to itself, with their address arithmetic, as far as a budget of registers allows.
"""

from __future__ import annotations

from lanewise.ir import opcodes as op
from lanewise.ir.code import Block, Function, Inst, Value
from lanewise.support.hints import Final
from lanewise.targets.gcn import pseudos
from lanewise.targets.gcn.isa.modifiers import modifiers_of
from lanewise.targets.gcn.isa.operands import SGPR, VGPR
from lanewise.targets.gcn.isa.rows import Row
from lanewise.targets.gcn.machine import machine_of

FREE_VGPRS: Final = 24  # as many as these cost no occupancy
FREE_SGPRS: Final = 64
WINDOW: Final = 200  # how far ahead to look for loads, in units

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
    if opcode.format == "mubuf" and inst.args[-2].register == 0:
        return SCRATCH
    return LDS if opcode.format == "ds" else DEVICE


def _uses_m0(inst: Inst) -> bool:
    opcode = inst.op
    return (bool(inst.defs) and inst.defs[0].register >= 0) or (isinstance(opcode, Row) and opcode.reads_m0(9))


def schedule(function: Function) -> None:
    for block in function.blocks:
        if len(function.blocks) > 1:
            _hoist_edge_constants(block)
        insts = block.insts()
        loads = len([inst for inst in insts if inst.op.traits & op.READS])
        if loads > 1 or len(insts) > FREE_VGPRS:
            _schedule_block(block, insts, loads > 1, machine_of(function).subtarget.xnack)


def _hoist_edge_constants(block: Block) -> None:
    """Set a phi's constants before the branch, so that their edge needs no block, and no exec of its own."""
    successors = block.successors()
    for edge in successors if len(successors) > 1 else []:
        inst, moves = edge.first, []
        while inst is not None and inst.op.traits & op.REMATERIALIZE and inst.args[0].constant is not None:
            moves.append(inst)
            inst = inst.next
        if inst is not None and inst.op is op.BR:
            for move in moves:
                move.erase()
                block.insert(move, block.first_terminator())
            if moves:
                return  # the other edge may set the same phis


def _schedule_block(block: Block, insts: list[Inst], has_loads: bool, keeps_addresses: bool) -> None:
    units = _units(insts)
    order, pressure = units, _pressure(units, VGPR.name)
    if max(pressure) > FREE_VGPRS or max(_pressure(units, SGPR.name)) > FREE_SGPRS:
        lazy = _on_demand(units)
        lower = _pressure(lazy, VGPR.name)
        if max(lower) < max(pressure) or max(lower) <= FREE_VGPRS:
            order, pressure = lazy, lower
    if has_loads:
        order = _batch_loads(order, pressure, keeps_addresses)
    if order != units:
        _relink(block, [inst for unit in order for inst in unit.insts])


def _units(insts: list[Inst]) -> list[Unit]:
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


def _size(value: Value, bank: str) -> int:
    regclass = value.regclass
    return regclass.size if regclass is not None and regclass.bank.name == bank and value.register < 0 else 0


def _pressure(units: list[Unit], bank: str) -> list[int]:
    """How many registers are live after each unit. Values that only pass through the block are not counted."""
    unread: dict[Value, int] = {}
    live = incoming = 0
    pressure = []
    for unit in units:
        for inst in unit.insts:
            for value in inst.args if inst.op is not op.PHI else []:
                size = _size(value, bank)
                if size:
                    if value not in unread:
                        incoming += size
                    left = unread[value] = unread.get(value, value.uses) - 1
                    live -= 0 if left else size
            for value in inst.defs:
                if value.uses:
                    unread[value] = value.uses
                    live += _size(value, bank)
        pressure.append(live)
    return [count + incoming for count in pressure]


def _on_demand(units: list[Unit]) -> list[Unit]:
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
                    _place(other, order)
            idle = []
        for need in unit.needs:
            _place(need, order)
        for kind in [kind for kind in loads if kind & unit.writes]:
            for load in loads.pop(kind):
                _place(load, order)
        _place(unit, order)
    for unit in order:
        unit.is_placed = False
    return order


def _place(root: Unit, order: list[Unit]) -> None:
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


def _batch_loads(units: list[Unit], pressure: list[int], keeps_addresses: bool) -> list[Unit]:
    budget = max(FREE_VGPRS, max(pressure) + -max(pressure) % 4) - 2
    order: list[Unit] = []
    for index, unit in enumerate(units):
        if unit.is_placed:
            continue
        if not unit.is_load:
            _place(unit, order)
            continue
        batch = _gather_batch(units, index, pressure, budget)
        for load in batch:
            for need in load.needs:
                _place(need, order)
        for load in batch:
            _place(load, order)
        if len(batch) > 1:
            order.append(_keep_apart([load.insts[0] for load in batch], keeps_addresses))
    return order


def _keep_apart(loads: list[Inst], keeps_addresses: bool) -> Unit:
    """A load would have to wait if it reused another's unread result, or with XNACK another's address."""
    values = [value for load in loads for value in (load.defs + load.args if keeps_addresses else load.defs)]
    return Unit([Inst(pseudos.KEEP_ALIVE, [], [value for value in values if value.inst is not None])])


def _gather_batch(units: list[Unit], start: int, pressure: list[int], budget: int) -> list[Unit]:
    """The load at `start`, and the later ones that can join it."""
    batch = [units[start]]
    units[start].batch = start
    passed = peak = scalars = 0  # what the units left behind write, and the most registers live among them
    if units[start].writes == EVERYTHING:
        return batch
    for index in range(start + 1, min(start + WINDOW, len(units))):
        unit = units[index]
        if unit.is_placed:
            continue
        peak = max(peak, pressure[index - 1])
        is_free = not [need for need in unit.needs if need.batch == start]
        if unit.is_load or unit.reads or unit.writes:
            unit.batch = start
        if not is_free:
            unit.batch = start
        elif unit.is_load and not unit.writes & ~ORDER and not unit.hindrances() & passed:
            result = unit.insts[-1].defs[0] if unit.insts[-1].defs else unit.insts[0].args[0]
            size = _size(result, VGPR.name)
            scalars += _size(result, SGPR.name)
            if peak + size <= budget and scalars <= FREE_SGPRS // 2:
                batch.append(unit)
                peak += size
                for earlier in range(start, index):
                    pressure[earlier] += size
                continue
        passed |= unit.writes
        if passed == EVERYTHING or peak >= budget:
            break
    return batch


def _relink(block: Block, insts: list[Inst]) -> None:
    previous: Inst | None = None
    for inst in insts:
        if inst.block is None:
            block.insert(inst)
    for inst in insts:
        inst.prev, inst.next = previous, None
        if previous is not None:
            previous.next = inst
        previous = inst
    block.first, block.last = insts[0], previous
