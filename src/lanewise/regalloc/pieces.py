"""A function as the allocator sees it: steps that read and define pieces, each one register wide."""

from __future__ import annotations

from lanewise.analysis.graph import Graph, reverse_postorder
from lanewise.ir import opcodes as op
from lanewise.ir.code import Block, Inst, Value
from lanewise.ir.memory import StackSlot
from lanewise.ir.registers import Bank, Constraints, RegisterClass
from lanewise.support.hints import Final

UNCONSTRAINED: Final = Constraints()


class Claim:
    """A piece needs a register from position `start` up to `end`."""

    def __init__(self, start: int, end: int, piece: Piece) -> None:
        self.start = start
        self.end = end
        self.piece = piece


class Piece:
    def __init__(self, definition: Definition, index: int) -> None:
        self.definition = definition
        self.index = index
        self.uses: list[int] = []  # positions, ascending
        self.claims: list[Claim] = []  # where it is live, ascending
        self.live_until = -1  # scratch for liveness
        self.last_step: Step | None = None  # set when the walk reaches a step after which it is dead
        self.register = -1  # its home as the walk goes; -1 if in memory
        self.is_spilled = False

    def uses_before(self, position: int) -> int:
        """As `bisect_left`, whose import would cost more than most allocations."""
        low, high = 0, len(self.uses)
        while low < high:
            middle = (low + high) >> 1
            if self.uses[middle] < position:
                low = middle + 1
            else:
                high = middle
        return low


class Definition:
    """A result of a real instruction or of a phi."""

    def __init__(self, step: Step, index: int, regclass: RegisterClass) -> None:
        self.step = step
        self.index = index
        self.regclass = regclass
        self.pieces = [Piece(self, number) for number in range(regclass.size)]
        self.fixed = step.constraints.fixed_defs.get(index, -1)
        self.group = -1  # in the plan
        self.offset = 0  # within the group
        self.planned = -1
        self.register = -1  # where it is made
        self.slot: StackSlot | None = None


class Operand:
    """A piece is None where the value is undefined."""

    def __init__(self, index: int, regclass: RegisterClass, pieces: list[Piece | None], fixed: int) -> None:
        self.index = index
        self.regclass = regclass
        self.pieces = pieces
        self.fixed = fixed
        self.register = -1


class Step:
    """An instruction reads at `position` and writes at the next one."""

    def __init__(self, inst: Inst, region: Region, position: int) -> None:
        self.inst = inst
        self.region = region
        self.position = position
        self.constraints = inst.constraints or UNCONSTRAINED
        self.clobbered = 0
        self.operands: list[Operand] = []
        self.definitions: list[Definition] = []
        self.dying: list[Piece] = []  # operands' pieces that are dead afterwards


class Region:
    """A block. A phi's operands are in the order of `predecessors`, and are read at the last position of each."""

    def __init__(self, block: Block, depth: int) -> None:
        self.block = block
        self.depth = depth
        self.start = 0
        self.end = 0
        self.phis: list[Step] = []
        self.steps: list[Step] = []
        self.predecessors: list[Region] = []
        self.successors: list[Region] = []
        self.loop_start = 0  # the positions of the innermost loop; equal if there is none
        self.loop_end = 0
        self.live_in: dict[Piece, None] = {}
        self.live_out: dict[Piece, None] = {}

    def is_loop_header(self) -> bool:
        return self.loop_end > self.loop_start == self.start


def class_in(bank: Bank, value: Value) -> RegisterClass | None:
    """The value's class, if it is for this bank's allocation to place."""
    regclass = value.regclass
    return regclass if regclass is not None and regclass.bank is bank and value.register < 0 else None


def is_renaming(inst: Inst, bank: Bank) -> bool:
    opcode = inst.op
    if not opcode.traits & op.ARTIFACT:
        return False
    if opcode not in (op.COPY, op.MERGE_VALUES, op.UNMERGE_VALUES, op.IMPLICIT_DEF):
        return False
    for value in inst.defs + inst.args:
        if class_in(bank, value) is None:
            return False
    return True


class Program:
    """Reading a function into this form erases its renamings: their results are just lists of pieces."""

    def __init__(self, graph: Graph, bank: Bank) -> None:
        self.bank = bank
        self.regions: list[Region] = []
        self.definitions: list[Definition] = []
        self.pieces_of: dict[Value, list[Piece | None]] = {}
        self.has_loops = len(graph.order) > 1 and bool(graph.loops())
        position = 0
        for block in _loops_contiguous(graph) if self.has_loops else graph.order:
            region = Region(block, graph.depth(block) if self.has_loops else 0)
            self.regions.append(region)
            position = self._read_block(region, position)
        if len(self.regions) > 1:
            self._connect(graph)

    def _read_block(self, region: Region, position: int) -> int:
        region.start = position
        inst = region.block.first
        while inst is not None:
            following = inst.next
            if is_renaming(inst, self.bank):
                self._rename(inst)
            elif self._concerns(inst):
                if inst.op is op.PHI:
                    region.phis.append(self._step(inst, region, region.start - 1))
                else:
                    position += 2
                    region.steps.append(self._step(inst, region, position))
            inst = following
        region.end = position + 4  # past the last step's write, and the read of the successors' phis
        return region.end

    def _concerns(self, inst: Inst) -> bool:
        for value in inst.defs:
            if class_in(self.bank, value) is not None:
                return True
        for value in inst.args:
            if class_in(self.bank, value) is not None:
                return True
        return inst.constraints is not None and self.bank in inst.constraints.clobbers

    def _rename(self, inst: Inst) -> None:
        pieces: list[Piece | None] = []
        for value in inst.args:
            pieces += self.pieces_of[value]
        taken = 0
        for value in inst.defs:
            assert value.regclass is not None
            size = value.regclass.size
            self.pieces_of[value] = pieces[taken : taken + size] if inst.args else [None] * size
            taken += size
        assert taken == len(pieces) or not inst.args, f"{inst.op.name} changes the number of registers"
        inst.erase()

    def _step(self, inst: Inst, region: Region, position: int) -> Step:
        step = Step(inst, region, position)
        if step.constraints.clobbers:
            step.clobbered = step.constraints.clobbers.get(self.bank, 0)
        if inst.op is not op.PHI:
            for index in range(len(inst.args)):
                self._read(step, index, position)
        for index, value in enumerate(inst.defs):
            regclass = class_in(self.bank, value)
            if regclass is not None:
                definition = Definition(step, index, regclass)
                step.definitions.append(definition)
                self.definitions.append(definition)
                self.pieces_of[value] = list(definition.pieces)
        return step

    def _read(self, step: Step, index: int, position: int) -> None:
        value = step.inst.args[index]
        regclass = class_in(self.bank, value)
        if regclass is not None:
            pieces = self.pieces_of.get(value)
            assert pieces is not None, f"operand {index} of {step.inst.op.name} is read before its definition"
            step.operands.append(Operand(index, regclass, pieces, step.constraints.fixed_args.get(index, -1)))
            for piece in pieces:
                if piece is not None:
                    piece.uses.append(position)

    def _connect(self, graph: Graph) -> None:
        region_of = {region.block: region for region in self.regions}
        spans: dict[Block, int] = {}
        for region in self.regions:
            region.predecessors = [region_of[block] for block in graph.predecessors[region.block]]
            region.successors = [region_of[block] for block in graph.successors[region.block]]
            for phi in region.phis:
                places = {block: index for index, block in enumerate(phi.inst.blocks)}
                for predecessor in region.predecessors:
                    self._read(phi, places[predecessor.block], predecessor.end - 1)
                assert len(phi.operands) == len(region.predecessors), "a phi's operand is not in its bank"
            loop = graph.loops().get(region.block)
            if loop is not None:
                if loop.header not in spans:
                    spans[loop.header] = max([region_of[block].end for block in loop.blocks])
                region.loop_start, region.loop_end = region_of[loop.header].start, spans[loop.header]
        for definition in self.definitions:
            for piece in definition.pieces:
                piece.uses.sort()


def _loops_contiguous(graph: Graph) -> list[Block]:
    deepest_first = {block: sorted(graph.successors[block], key=graph.depth, reverse=True) for block in graph.order}
    return reverse_postorder(graph.order[0], deepest_first)
