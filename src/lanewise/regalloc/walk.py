"""Go through the function once, following the plan where it holds, and moving or evicting where it does not."""

from __future__ import annotations

from lanewise.ir import opcodes as op
from lanewise.ir.code import Function, physical
from lanewise.regalloc.groups import tie_candidates
from lanewise.regalloc.moves import MoveWriter
from lanewise.regalloc.pieces import Definition, Piece, Program, Region, Step
from lanewise.regalloc.plan import Plan
from lanewise.regalloc.seating import Seating, may_overlap, start_in_place
from lanewise.regalloc.state import Homes, RegisterFile
from lanewise.support.errors import Unsupported
from lanewise.support.integers import ones


class Walk:
    def __init__(self, function: Function, program: Program, plan: Plan) -> None:
        self.program = program
        self.plan = plan
        self.file = RegisterFile(plan.available)
        self.writer = MoveWriter(function, program.bank, plan.available)
        self.entries: dict[Region, Homes] = {}  # of joins
        self.exits: dict[Region, Homes] = {}
        self.used = 0

    def run(self) -> int:
        """Returns the mask of registers touched."""
        previous = None
        for region in self.program.regions:
            self._enter(region, previous)
            for step in region.steps:
                self._step(step)
            if region.successors:
                self.exits[region] = self.file.homes()
            previous = region
        self.file.clear()
        for region, homes in self.entries.items():
            for index in range(len(region.predecessors)):
                self._resolve_edge(region, index, homes)
        if self.writer.reloads:
            self.writer.write_spills()
        for region in self.entries:
            for phi in region.phis:
                phi.inst.erase()
        return self.used | self.writer.written

    def _enter(self, region: Region, previous: Region | None) -> None:
        if len(region.predecessors) > 1 or region.phis:
            from lanewise.regalloc.joins import entry_homes

            arriving = [self.exits[other] for other in region.predecessors if other in self.exits]
            homes = self.entries[region] = entry_homes(region, arriving, self.plan)
        elif not region.predecessors:
            return
        elif region.predecessors[0] is previous:  # copies stay valid
            for piece in self.exits[region.predecessors[0]]:
                if piece not in region.live_in:
                    self.file.release(piece)
            return
        else:
            homes = {piece: at for piece, at in self.exits[region.predecessors[0]].items() if piece in region.live_in}
        self.file.clear()
        for piece, register in homes.items():
            self.file.settle(piece, register)
        self.used |= self.file.occupied

    def _resolve_edge(self, region: Region, index: int, homes: Homes) -> None:
        predecessor = region.predecessors[index]
        sources: dict[Piece, Piece | None] = {}
        for phi in region.phis:
            sources.update(zip(phi.definitions[0].pieces, phi.operands[index].pieces, strict=True))
        moves = {}
        for piece, register in homes.items():
            source = sources.get(piece, piece)
            if source is not None:
                source.register = self.exits[predecessor].get(source, -1)
                moves[register] = source
        if any(source.register != register for register, source in moves.items()):
            assert len(predecessor.successors) == 1, "a critical edge was not split"
            self.writer.write(moves, 0, predecessor.block, predecessor.block.first_terminator())

    def _step(self, step: Step) -> None:
        file = self.file
        piece: Piece | None
        for piece in step.dying:
            piece.last_step = step
        if not self._is_as_planned(step):
            self._rearrange(step)
        for piece in step.dying:
            file.release(piece)
        if step.clobbered:
            file.forget(step.clobbered)
        inst = step.inst
        for operand in step.operands:
            for piece in operand.pieces:
                if piece is None:  # read, though never written
                    self.used |= ones(operand.regclass.size) << operand.register
            inst.args[operand.index] = physical(operand.regclass, operand.register, inst.args[operand.index].type)
        strays = False
        for definition in step.definitions:
            self._define(definition)
            strays = strays or (definition.fixed >= 0 and definition.planned not in (-1, definition.fixed))
        if strays and not inst.op.traits & op.TERMINATOR:
            self._send_to_plan(step)

    def _define(self, definition: Definition) -> None:
        inst, start = definition.step.inst, definition.register
        result = physical(definition.regclass, start, inst.defs[definition.index].type)
        result.inst = inst
        inst.defs = inst.defs.copy()
        inst.defs[definition.index] = result
        self.used |= ones(definition.regclass.size) << start
        self.plan.note_choice(definition)
        for piece in definition.pieces:
            if piece.uses:
                self.file.settle(piece, start + piece.index)
            else:
                self.file.contents[start + piece.index] = piece

    def _is_as_planned(self, step: Step) -> bool:
        """The common case: every operand is in place and each result's planned registers are free. Seats them."""
        for operand in step.operands:
            operand.register = start_in_place(operand, self.file)
            if operand.register < 0:
                return False
        busy = self.file.occupied
        for piece in step.dying:
            if piece.register >= 0:
                busy &= ~(1 << piece.register)
        if busy & step.clobbered:
            return False
        for definition in step.definitions:
            start = definition.register = definition.fixed if definition.fixed >= 0 else definition.planned
            if start < 0 or busy >> start & ones(definition.regclass.size) or not may_overlap(step, definition, start):
                return False
            busy |= ones(definition.regclass.size) << start
        tied = tie_candidates(step)
        return not tied or step.definitions[0].register in [operand.register for operand in tied]

    def _rearrange(self, step: Step) -> None:
        file = self.file
        seating = Seating(step, file, self.plan, is_packed=False)
        if not seating.succeeds():
            seating = Seating(step, file, self.plan, is_packed=True)
            if not seating.succeeds():
                raise Unsupported(f"{step.inst.op.name} with more operands than there are registers", step.inst.line)
        destroyed = seating.written | step.clobbered
        moves = {at: piece for at, piece in seating.read.items() if file.contents.get(at) is not piece}
        displaced = [
            piece
            for piece, register in file.homes().items()
            if register in moves or (destroyed >> register & 1 and piece.last_step is not step)
        ]
        homes: Homes = {}
        for register, piece in seating.read.items():
            if not destroyed >> register & 1 and (piece.register < 0 or piece in displaced):
                homes.setdefault(piece, register)
        homeless = [piece for piece in displaced if piece not in homes and piece.last_step is not step]
        free = file.available & ~(file.occupied | seating.read_mask | destroyed)
        for piece in homeless:
            if piece not in homes:
                free = self._find_homes(piece, homes, free, step)
        for piece, register in homes.items():
            if register >= 0 and file.contents.get(register) is not piece:
                moves[register] = piece
        self._move(moves, dict.fromkeys(displaced, -1) | homes, seating.read_mask, step, is_before=True)

    def _find_homes(self, piece: Piece, homes: Homes, free: int, step: Step) -> int:
        """Move it with its neighbours of the same definition, or send it to memory. Returns what is still free."""
        definition = piece.definition
        family = [
            other
            for other in definition.pieces
            if other.register >= 0 and other.register - other.index == piece.register - piece.index
            if other not in homes and other.last_step is not step
        ]
        pattern = sum([1 << other.index for other in family])
        starts = [start for start in definition.regclass.starts if free >> start & pattern == pattern]
        if not starts:
            # If one instruction reloads them all, that beats gathering a group whose parts have drifted apart.
            is_one_move = len(family) in self.program.bank.copy_sizes
            homes.update(dict.fromkeys(family if is_one_move else [piece], -1))
            return free
        quiet = (start for start in starts if not self.plan.disturbs(piece, start + piece.index, step.position))
        start = definition.planned if definition.planned in starts else next(quiet, starts[0])
        for other in family:
            homes[other] = start + other.index
        return free & ~(pattern << start)

    def _send_to_plan(self, step: Step) -> None:
        """A result that is made in a fixed register moves at once to the one that it can keep."""
        homes = {
            piece: definition.planned + piece.index
            for definition in step.definitions
            for piece in definition.pieces
            if piece.uses and definition.planned not in (-1, definition.register)
        }
        blocked = True
        while blocked:
            staying = self.file.occupied & ~sum([1 << piece.register for piece in homes])
            movable = {piece: register for piece, register in homes.items() if not staying >> register & 1}
            blocked, homes = len(movable) < len(homes), movable
        self._move({register: piece for piece, register in homes.items()}, homes, 0, step, is_before=False)

    def _move(self, moves: dict[int, Piece], homes: Homes, needed: int, step: Step, is_before: bool) -> None:
        """Write the moves and give pieces their new homes; -1 is memory. Copies in `needed` registers survive."""
        file = self.file
        for register in homes.values():
            needed |= 1 << register if register >= 0 else 0
        if moves:
            before = step.inst if is_before else step.inst.next
            temporaries = self.writer.write(moves, file.occupied | needed, step.region.block, before)
            if temporaries:
                file.forget(temporaries)
        for piece in homes:
            file.release(piece)
        file.contents.update(moves)
        for piece, register in homes.items():
            if register >= 0:
                file.settle(piece, register)
