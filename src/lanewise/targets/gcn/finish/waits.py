"""Inserts s_waitcnt, as late as possible, and then once for all that the next few instructions need.

Each counter has a queue of outstanding operations, and each entry is the mask of the registers that it ties up. Waiting
for an entry means allowing only the later ones to remain. Where paths meet, queues are aligned at their newest ends.
"""

from __future__ import annotations

from lanewise.ir import opcodes as op
from lanewise.ir.code import Block, Function, Inst, Value, immediate
from lanewise.support.hints import Final
from lanewise.targets.gcn.finish.layout import linear_successors
from lanewise.targets.gcn.isa.hazards import counters, stored_data
from lanewise.targets.gcn.isa.modifiers import modifiers_of, most_waited, pack_waitcnt, unpack_waitcnt
from lanewise.targets.gcn.isa.operands import FIRST_VGPR, VGPR
from lanewise.targets.gcn.isa.rows import Row, row, row_of
from lanewise.targets.gcn.machine import machine_of

VM: Final = 0
EXP: Final = 1
LGKM: Final = 2

# Two bits beyond the registers stand for memory whose order matters.
VOLATILE: Final = 1 << FIRST_VGPR + VGPR.count
SCALAR_LOADED: Final = VOLATILE << 1  # a vector store could overtake a scalar load

ANY_NUMBER: Final = 1 << 30  # as a count: nothing is known to have finished
LOOK_AHEAD: Final = 48  # instructions
_DRAINING: Final = ("s_barrier", "s_setpc_b64")


class Outstanding:
    def __init__(self) -> None:
        self.queues: list[list[int]] = [[], [], []]  # the newest entry is last
        self.unordered = 0  # a bit for each counter whose operations may finish in any order
        self.busy = 0  # all entries together

    def absorb(self, other: Outstanding) -> bool:
        """Returns whether anything changed."""
        changed = bool(other.unordered & ~self.unordered)
        self.unordered |= other.unordered
        self.busy |= other.busy
        for counter in (VM, EXP, LGKM):
            mine, theirs = self.queues[counter], other.queues[counter]
            merged = [0] * (len(theirs) - len(mine)) + mine
            for age in range(1, len(theirs) + 1):
                merged[-age] |= theirs[-age]
            changed |= merged != mine
            self.queues[counter] = merged
        return changed

    def allowed(self, counter: int, registers: int, most: int) -> int:
        """The count at which the registers are free."""
        queue = self.queues[counter]
        for age in range(len(queue)):
            if queue[-1 - age] & registers:
                return 0 if self.unordered >> counter & 1 else age
        return most

    def retire(self, counts: list[int]) -> None:
        self.busy = 0
        for counter, queue in enumerate(self.queues):
            if not counts[counter]:
                queue.clear()
                self.unordered &= ~(1 << counter)
            elif not self.unordered >> counter & 1:
                del queue[: -counts[counter]]
            for entry in queue:
                self.busy |= entry


def insert_waits(function: Function) -> None:
    Waits(function).run()


class Waits:
    def __init__(self, function: Function) -> None:
        self.function = function
        self.generation = machine_of(function).subtarget.generation
        self.most = list(most_waited(self.generation))
        self.wanted: dict[Inst, list[int]] = {}  # the counts to wait for before an instruction
        self.requests: dict[Inst, None] = {}  # the s_waitcnt that were there before

    def run(self) -> None:
        blocks = self.function.blocks
        if len(blocks) == 1:
            self._walk(blocks[0], Outstanding())
        else:
            self._solve()
        for inst, counts in self.wanted.items():
            _wait_before(inst, counts)
        for inst in self.requests:
            inst.erase()
        if not machine_of(self.function).is_kernel:  # callers wait for nothing
            wait = Inst(row("s_waitcnt"), [], [immediate(0)])
            wait.line = self.function.line
            blocks[0].insert(wait, blocks[0].first)

    def _solve(self) -> None:
        successors = linear_successors(self.function)
        entries = {block: Outstanding() for block in self.function.blocks}
        stale = set(self.function.blocks)
        while stale:
            for block in self.function.blocks:
                if block in stale:
                    stale.remove(block)
                    state = Outstanding()
                    state.absorb(entries[block])
                    self._walk(block, state)
                    stale.update([other for other in successors[block] if entries[other].absorb(state)])

    def _walk(self, block: Block, state: Outstanding) -> None:
        requested: list[int] | None = None
        inst = block.first
        while inst is not None:
            opcode = row_of(inst)
            if opcode.name == "s_waitcnt":
                asked = unpack_waitcnt(inst.args[0].constant or 0, self.generation)
                requested = [min(asked[counter], (requested or self.most)[counter]) for counter in (VM, EXP, LGKM)]
                self.requests[inst] = None
            elif opcode.name in _DRAINING:
                requested = [0, 0, 0]
            if opcode.name != "s_waitcnt" or inst.next is None:
                self._satisfy(inst, opcode, state, requested)
                self._issue(inst, opcode, state)
                requested = None
            inst = inst.next

    def _satisfy(self, inst: Inst, opcode: Row, state: Outstanding, requested: list[int] | None) -> None:
        counts = self.most
        if requested is not None:
            counts = [
                requested[counter] if requested[counter] < len(state.queues[counter]) else self.most[counter]
                for counter in (VM, EXP, LGKM)
            ]
        if state.busy:
            counts = self._tighten(counts, inst, opcode, state)
        if counts == self.most:
            self.wanted.pop(inst, None)
            return
        ahead: Inst | None = inst
        for _ in range(LOOK_AHEAD):
            if ahead is None or ahead.op.traits & op.READS:  # nothing should hold up a load
                break
            ahead = ahead.next
            if ahead is not None and ahead.op.name in _DRAINING:
                counts = [0 if queue else self.most[counter] for counter, queue in enumerate(state.queues)]
            elif ahead is not None:
                counts = self._tighten(counts, ahead, row_of(ahead), state)
        self.wanted[inst] = counts
        state.retire([count if count < most else ANY_NUMBER for count, most in zip(counts, self.most, strict=True)])

    def _tighten(self, counts: list[int], inst: Inst, opcode: Row, state: Outstanding) -> list[int]:
        read, written = _mask(inst.args), _mask(inst.defs)
        if opcode.is_vmem:
            read |= (SCALAR_LOADED if opcode.traits & op.WRITES else 0) | _volatility(inst)
        if not (read | written) & state.busy:
            return counts
        is_in_line = opcode.is_vmem and opcode.format != "flat" and not state.unordered >> VM & 1
        needs = (read if is_in_line else read | written, written, read | written)
        return [
            min(counts[counter], state.allowed(counter, needs[counter], counts[counter])) for counter in (VM, EXP, LGKM)
        ]

    def _issue(self, inst: Inst, opcode: Row, state: Outstanding) -> None:
        if opcode.is_valu:
            return
        if opcode.name == "s_swappc_b64":
            state.retire([0, 0, 0])
        raised = counters(inst, self.generation)
        if opcode.format in ("smem", "flat"):
            state.unordered |= raised
        for counter in (VM, EXP, LGKM):
            if raised >> counter & 1:
                entry = _mask([stored_data(inst)]) if counter == EXP else _mask(inst.defs) | _memory_bits(inst, opcode)
                queue = state.queues[counter]
                queue.append(entry)
                state.busy |= entry
                if len(queue) > self.most[counter]:  # the counter cannot tell older ones apart
                    oldest = queue.pop(0)
                    queue[0] |= oldest


def _mask(values: list[Value]) -> int:
    mask = 0
    for value in values:
        regclass = value.regclass
        if regclass is not None and value.register >= 0:
            mask |= (1 << regclass.size) - 1 << value.register + (FIRST_VGPR if regclass.bank is VGPR else 0)
    return mask


def _volatility(inst: Inst) -> int:
    memory = modifiers_of(inst).memory
    return VOLATILE if memory is not None and memory.volatile else 0


def _memory_bits(inst: Inst, opcode: Row) -> int:
    if opcode.is_vmem:
        return _volatility(inst)
    memory = modifiers_of(inst).memory
    return SCALAR_LOADED if opcode.format == "smem" and memory is not None and memory.unclobbered else 0


def _wait_before(inst: Inst, counts: list[int]) -> None:
    assert inst.block is not None
    wait = Inst(row("s_waitcnt"), [], [immediate(pack_waitcnt(counts[VM], counts[EXP], counts[LGKM]))])
    wait.line = inst.line
    inst.block.insert(wait, inst)
