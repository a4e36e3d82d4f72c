"""What a wavefront has started and not yet waited for: memory operations, and results that need wait states."""

from __future__ import annotations

from typing import NamedTuple

from lanewise.ir.code import physical
from lanewise.simulate.gcn.faults import LaneFault
from lanewise.simulate.gcn.steps import Step
from lanewise.targets.gcn.isa import hazards
from lanewise.targets.gcn.isa.modifiers import unpack_waitcnt
from lanewise.targets.gcn.isa.operands import FIRST_VGPR, SGPR, VGPR
from lanewise.targets.gcn.isa.printer import register_name
from lanewise.targets.gcn.spaces import LOCAL

_MOST_PENDING = 64  # no counter goes higher, so the card has finished anything older
_MOST_EXPORTS = 7


class Pending(NamedTuple):
    """Operations that are not known to have finished, oldest first, by the counter that waits for them."""

    vector: tuple[Step, ...] = ()  # vmcnt
    data: tuple[Step, ...] = ()  # expcnt: stores that have yet to read their data
    local: tuple[Step, ...] = ()  # lgkmcnt
    unordered: frozenset[Step] = frozenset()  # lgkmcnt too, but they finish in any order: only zero proves anything


def _name(code: int, generation: int) -> str:
    bank, number = (VGPR, code - FIRST_VGPR) if code >= FIRST_VGPR else (SGPR, code)
    return register_name(physical(bank.group(1), number), generation)


def _stored(step: Step) -> frozenset[int]:
    return frozenset(hazards.register_codes([hazards.stored_data(step.inst)]))


def _latest(queue: tuple[Step, ...], count: int) -> tuple[Step, ...]:
    return queue[max(len(queue) - count, 0) :]


class Timing:
    """It is the same for all wavefronts of a cohort, as they have run the same instructions of late."""

    def __init__(self) -> None:
        self.pending = Pending()
        self.busy: frozenset[int] = frozenset()  # the registers that `pending` concerns
        self.recent: tuple[Step, ...] = ()  # the last few instructions, from the oldest that began a hazard

    def key(self) -> object:
        """Cohorts can be joined if this is equal. Stores before the oldest load no longer matter."""
        vector = self.pending.vector
        first = next((index for index, step in enumerate(vector) if step.writes), len(vector))
        return vector[first:], self.pending[1:], self.recent

    def check(self, step: Step) -> None:
        if not (self.busy.isdisjoint(step.reads) and self.busy.isdisjoint(step.writes)):
            self._check_counters(step)
        if step.hazard_reads:
            self._check_wait_states(step)
        if step.row.name == "s_barrier":
            for earlier in (*self.pending.local, *self.pending.unordered):
                if earlier.is_store:
                    raise LaneFault("s_waitcnt lgkmcnt is missing: {} may not have finished", other=earlier.address)

    def _check_counters(self, step: Step) -> None:
        """Loads that finish in order may write the same register."""
        pending, format = self.pending, step.row.format
        for counter, queue, is_in_order in (
            ("vmcnt", pending.vector, step.row.is_vmem),
            ("lgkmcnt", pending.local, format == "ds"),
            ("lgkmcnt", sorted(pending.unordered, key=lambda one: one.address), False),
        ):
            for earlier in queue:
                self._check_apart(step, "read", step.reads & earlier.writes, counter, earlier)
                if not is_in_order:
                    self._check_apart(step, "written", step.writes & earlier.writes, counter, earlier)
        for earlier in pending.data:
            self._check_apart(step, "written", step.writes & _stored(earlier), "expcnt", earlier)

    def _check_apart(self, step: Step, verb: str, common: frozenset[int], counter: str, earlier: Step) -> None:
        if common:
            name = _name(min(common), step.generation)
            raise LaneFault(f"{name} is {verb} before s_waitcnt {counter} has waited for {{}}", other=earlier.address)

    def _check_wait_states(self, step: Step) -> None:
        passed = 0
        for earlier in reversed(self.recent):
            for key, needed in step.hazard_reads:
                if passed < needed and key in earlier.hazard_writes:
                    cause = f"a wait state is missing: {needed} must follow {{}}, and {passed} do"
                    raise LaneFault(cause, other=earlier.address)
            passed += earlier.wait_states

    def record(self, step: Step, spaces: list[int]) -> None:
        """`spaces` are those that the step has accessed, which decide what a FLAT instruction counts as."""
        self.recent = (*self.recent[1 - hazards.MOST_WAIT_STATES :], step)
        while self.recent and not self.recent[0].hazard_writes:
            self.recent = self.recent[1:]
        if step.counters:
            self._set(self._issued(step, spaces))
        elif step.row.name == "s_waitcnt":
            vm, exp, lgkm = unpack_waitcnt(step.inst.args[0].constant or 0, step.generation)
            vector, data, local, unordered = self.pending
            vector = _latest(vector, vm)
            data = _latest(data, min(exp, sum(earlier.is_store for earlier in vector)))
            self._set(Pending(vector, data, _latest(local, lgkm), unordered if lgkm else frozenset()))

    def _issued(self, step: Step, spaces: list[int]) -> Pending:
        vector, data, local, unordered = self.pending
        if step.row.format == "ds":
            local = _latest((*local, step), _MOST_PENDING)
        elif not step.row.is_vmem or LOCAL in spaces:
            unordered |= {step}
        if step.row.is_vmem and spaces != [LOCAL]:
            vector = _latest((*vector, step), _MOST_PENDING)
        if step.counters & hazards.EXP_COUNT:
            data = _latest((*data, step), _MOST_EXPORTS)
        return Pending(vector, data, local, unordered)

    def _set(self, pending: Pending) -> None:
        self.pending = pending
        loads = [step.writes for step in (*pending.vector, *pending.local, *pending.unordered)]
        self.busy = frozenset().union(*loads, *map(_stored, pending.data))
