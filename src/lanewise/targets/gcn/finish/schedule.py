"""Orders each block before allocation: few VGPRs live, and loads early and together, so that one wait serves many.

Where the given order needs many registers, a value is instead computed just before its first use. Then each load draws
later ones up to itself, with their address arithmetic, as far as a budget of registers allows.
"""

from __future__ import annotations

from lanewise.ir import opcodes as op
from lanewise.ir.code import Block, Function, Inst, Value
from lanewise.support.hints import Final
from lanewise.support.integers import align_up
from lanewise.targets.gcn import pseudos
from lanewise.targets.gcn.finish.pressure import Pressure, size_in
from lanewise.targets.gcn.isa.modifiers import modifiers_of
from lanewise.targets.gcn.isa.operands import SGPR, VGPR
from lanewise.targets.gcn.isa.rows import Row
from lanewise.targets.gcn.machine import machine_of
from lanewise.targets.gcn.registers import MOST_WAVES, most_vgprs

FREE_VGPRS: Final = 24  # as many as these cost no occupancy
FREE_SGPRS: Final = 64
SLACK: Final = 2  # VGPRs that the allocator may need beyond those live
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
    blocks = function.blocks
    for block in blocks if len(blocks) > 1 else []:
        _hoist_edge_constants(block)
    positions = [position for position, block in enumerate(blocks) if _may_gain(block)]
    if not positions:
        return
    vectors, scalars = Pressure(function, VGPR), Pressure(function, SGPR)
    orders = [_frugal_order(blocks[position], position, vectors, scalars) for position in positions]
    needed = max([max(pressure) for _, pressure in orders] + vectors.live_out) + SLACK
    machine = machine_of(function)
    waves = min(VGPR.count // align_up(needed, 4), MOST_WAVES)
    budget = min(VGPR.count // max(waves, 1) & ~3, most_vgprs(machine.group_size)) - SLACK
    for position, (order, pressure) in zip(positions, orders, strict=True):
        _relink(blocks[position], _Batches(order, pressure, budget, machine.subtarget.xnack).order())


def _may_gain(block: Block) -> bool:
    insts = block.insts()
    return len(insts) > FREE_VGPRS or len([inst for inst in insts if inst.op.traits & op.READS]) > 1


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


def _frugal_order(block: Block, position: int, vectors: Pressure, scalars: Pressure) -> tuple[list[Unit], list[int]]:
    """The better of two orders, and the VGPRs live after each of its units."""
    units = _units(block.insts())
    runs = [unit.insts for unit in units]
    given = vectors.after_each(runs, position)
    if max(given) + SLACK <= FREE_VGPRS and max(scalars.after_each(runs, position)) <= FREE_SGPRS:
        return units, given
    lazy = _on_demand(units)
    lower = vectors.after_each([unit.insts for unit in lazy], position)
    return (lazy, lower) if max(lower) < max(given) or max(lower) + SLACK <= FREE_VGPRS else (units, given)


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


class _Batches:
    def __init__(self, units: list[Unit], pressure: list[int], budget: int, keeps_addresses: bool) -> None:
        self.units = units
        self.pressure = pressure
        self.budget = budget
        self.keeps_addresses = keeps_addresses

    def order(self) -> list[Inst]:
        order: list[Unit] = []
        for index, unit in enumerate(self.units):
            if unit.is_placed:
                continue
            if not unit.is_load or unit.writes == EVERYTHING:
                unit.is_placed = True
                order.append(unit)
                continue
            batch = self._gather(index)
            for other in [need for load in batch for need in load.needs] + batch:
                _place(other, order)
            if len(batch) > 1:
                order.append(self._keep_apart([load.insts[0] for load in batch]))
        return [inst for unit in order for inst in unit.insts]

    def _keep_apart(self, loads: list[Inst]) -> Unit:
        """A load would have to wait if it reused another's unread result, or with XNACK another's address."""
        values = [value for load in loads for value in (load.defs + load.args if self.keeps_addresses else load.defs)]
        return Unit([Inst(pseudos.KEEP_ALIVE, [], [value for value in values if value.inst is not None])])

    def _gather(self, start: int) -> list[Unit]:
        """The load at `start`, and the later ones that can join it."""
        units, pressure = self.units, self.pressure
        batch = [units[start]]
        units[start].batch = start
        addresses = dict.fromkeys(units[start].insts[0].args)
        crowd = pressure[start] + sum([size_in(value, VGPR) for value in addresses])  # live at the end of the batch
        passed = peak = scalars = 0  # what the units left behind write, and the most VGPRs live among them
        for index in range(start + 1, min(start + WINDOW, len(units))):
            unit = units[index]
            if unit.is_placed:
                continue
            peak = max(peak, pressure[index - 1])
            is_held = bool([need for need in unit.needs if need.batch == start])
            if is_held or unit.is_load or unit.reads or unit.writes:
                unit.batch = start
            if unit.is_load and not (is_held or unit.writes & ~ORDER or unit.hindrances() & passed):
                load = unit.insts[0]
                size = sum([size_in(value, VGPR) for value in load.defs])
                crowd += size + sum([size_in(value, VGPR) for value in load.args if value not in addresses])
                scalars += sum([size_in(value, SGPR) for value in load.defs])
                peak += size
                if max(peak, crowd) > self.budget or scalars > FREE_SGPRS // 2:
                    break
                batch.append(unit)
                addresses.update(dict.fromkeys(load.args))
                for earlier in range(start, index):
                    pressure[earlier] += size
                continue
            passed |= unit.writes
            if passed == EVERYTHING:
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
