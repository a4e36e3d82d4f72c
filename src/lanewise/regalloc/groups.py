"""Coalescing: gather definitions that want to sit at fixed distances from each other, so that no copy is needed."""

from __future__ import annotations

from lanewise.ir import opcodes as op
from lanewise.ir.registers import RegisterClass
from lanewise.regalloc.pieces import Claim, Definition, Operand, Piece, Program, Step
from lanewise.regalloc.timeline import Timeline, add_claims, has_room
from lanewise.support.hints import Final

# Overlapping tuples could chain into a group as wide as the bank. Past this, a copy is the lesser cost.
WIDEST_CHAIN: Final = 8
MOST_WISHES: Final = 8
LOOP_WEIGHT_BITS: Final = 3  # a use in a loop counts eight times
DEEPEST_LOOP: Final = 6


class Group:
    """Registers in a row, yet to be placed, with a timeline for each."""

    def __init__(self, regclass: RegisterClass, rows: list[Timeline], start: int) -> None:
        self.rows = rows
        self.members: list[Definition] = []
        self.start = start
        self.start_mask = regclass.start_mask
        self.regclass = regclass  # the narrowest class seen, whose order of preference holds
        self.class_offset = 0
        self.wishes: list[int] = []  # first registers at which a member would meet a fixed constraint
        self.weight = 0  # how often members are used, more so in loops

    def likeliest_wishes(self) -> list[int]:
        wishes = self.wishes
        if len(wishes) <= 2:
            return wishes
        counts: dict[int, int] = {}
        for wish in wishes:
            counts[wish] = counts.get(wish, 0) + 1
        return sorted(counts, key=counts.__getitem__, reverse=True)[:MOST_WISHES]

    def shift(self, distance: int) -> None:
        """Add empty rows in front."""
        self.rows = [[] for _ in range(distance)] + self.rows
        self.start_mask >>= distance
        self.class_offset += distance
        self.wishes = [wish - distance for wish in self.wishes]
        for member in self.members:
            member.offset += distance


class Coalescer:
    def __init__(self, program: Program) -> None:
        self.groups: list[Group] = []
        wanting: list[Step] = []
        for definition in program.definitions:
            group = Group(definition.regclass, [p.claims.copy() for p in definition.pieces], definition.step.position)
            group.members.append(definition)
            if definition.fixed >= 0:
                group.wishes.append(definition.fixed)
                group.start_mask |= 1 << definition.fixed
            definition.group = len(self.groups)
            self.groups.append(group)
        for region in program.regions:
            wanting += region.phis
            for step in region.steps:
                if self._note_operands(step):
                    wanting.append(step)
        # Backwards, so that what a return wishes is known to each tie that leads up to it.
        wanting.reverse()
        if program.has_loops:
            wanting.sort(key=_depth, reverse=True)
        for step in wanting:
            self._coalesce(step)

    def _note_operands(self, step: Step) -> bool:
        """Record weights and wishes. True if the step has more to ask."""
        wants = bool(step.constraints.tied)
        for operand in step.operands:
            wants = wants or not _is_one_definition(operand)
            previous = -1
            for index, piece in enumerate(operand.pieces):
                if piece is not None and piece.definition.group != previous:
                    previous = piece.definition.group
                    group = self.groups[previous]
                    group.weight += 1 << LOOP_WEIGHT_BITS * min(step.region.depth, DEEPEST_LOOP)
                    if operand.fixed >= 0:
                        group.wishes.append(operand.fixed + index - piece.index)
        return wants

    def _coalesce(self, step: Step) -> None:
        if step.inst.op is op.PHI:
            for operand in reversed(step.operands):  # back edges come last
                self._attach(step.definitions[0], operand)
            return
        tied = self._best_tie(step)
        for operand in step.operands:
            if operand is tied:
                result = step.definitions[0]
                _reserve(self.groups[result.group].rows, result.offset, operand, step)
                self._attach(result, operand)
            elif operand.fixed < 0 and not _is_one_definition(operand):
                self._gather(step, operand)

    def _best_tie(self, step: Step) -> Operand | None:
        """Best is one that dies here, and then one that is in the result's group, and then one that shares its wish."""
        best, best_score = None, -1
        for operand in tie_candidates(step):
            piece, result = operand.pieces[0], step.definitions[0]
            score = 0
            if piece is not None and piece in step.dying:
                theirs = self.groups[piece.definition.group].wishes
                ours = self.groups[result.group].wishes
                distance = piece.definition.offset + piece.index - result.offset
                score = 2 if not theirs else 3 if theirs[0] + distance in ours else 1
                score += 3 * int(piece.definition.group == result.group)
            if score > best_score:
                best, best_score = operand, score
        return best

    def _attach(self, definition: Definition, operand: Operand) -> None:
        for index, piece in enumerate(operand.pieces):
            if piece is not None:
                self._join(definition.group, definition.offset + index, piece)

    def _gather(self, step: Step, operand: Operand) -> None:
        """Keep a place for a tuple, and try to have each of its pieces made there. Those that die here go first."""
        window = Group(operand.regclass, [[] for _ in operand.pieces], step.position)
        _reserve(window.rows, 0, operand, step)
        anchor = Definition(step, -1, operand.regclass)
        anchor.group = len(self.groups)
        window.members.append(anchor)
        self.groups.append(window)
        for dies_here in (True, False):
            for index, piece in enumerate(operand.pieces):
                if piece is not None and (piece.uses[-1] == step.position) == dies_here:
                    self._join(anchor.group, anchor.offset + index, piece)

    def _join(self, number: int, row: int, piece: Piece) -> None:
        """If there is room, make one group in which the piece lies at that row of group `number`."""
        other = piece.definition.group
        distance = row - piece.definition.offset - piece.index
        if other == number:
            return
        if len(self.groups[other].members) > len(self.groups[number].members):
            number, other, distance = other, number, -distance
        large, small = self.groups[number], self.groups[other]
        if _can_join(large, small, distance):
            if distance < 0:
                large.shift(-distance)
            _absorb(large, number, small, max(distance, 0))


def _can_join(large: Group, small: Group, distance: int) -> bool:
    width = max(len(large.rows), distance + len(small.rows)) - min(distance, 0)
    if width > max(len(large.rows), len(small.rows), WIDEST_CHAIN):
        return False
    if not (large.start_mask << max(distance, 0)) & (small.start_mask << max(-distance, 0)):
        return False
    for index, claims in enumerate(small.rows):
        if 0 <= index + distance < len(large.rows) and not has_room(large.rows[index + distance], claims):
            return False
    return True


def _absorb(large: Group, number: int, small: Group, distance: int) -> None:
    while len(large.rows) < distance + len(small.rows):
        large.rows.append([])
    for index, claims in enumerate(small.rows):
        add_claims(large.rows[index + distance], claims)
    for member in small.members:
        member.group = number
        member.offset += distance
    large.members += small.members
    small.members = []
    wishes = [wish - distance for wish in small.wishes]
    large.wishes = (wishes + large.wishes if small.start < large.start else large.wishes + wishes)[:MOST_WISHES]
    large.start = min(large.start, small.start)
    large.start_mask &= small.start_mask >> distance
    large.weight += small.weight
    if len(small.regclass.starts) < len(large.regclass.starts):
        large.regclass, large.class_offset = small.regclass, small.class_offset + distance


def _reserve(rows: list[Timeline], first: int, operand: Operand, step: Step) -> None:
    """The operand will be read from these rows, whether it is made there or copied there."""
    for index, piece in enumerate(operand.pieces):
        if piece is not None:
            claims = [Claim(step.position, step.position + 1, piece)]
            if has_room(rows[first + index], claims):
                add_claims(rows[first + index], claims)


def _is_one_definition(operand: Operand) -> bool:
    """Whether it is in place wherever its definition is."""
    first = operand.pieces[0]
    if first is None or first.definition.regclass is not operand.regclass:
        return False
    for index, piece in enumerate(operand.pieces):
        if piece is not first.definition.pieces[index]:
            return False
    return True


def tie_candidates(step: Step) -> list[Operand]:
    tied = step.constraints.tied
    if not tied or not step.definitions or step.definitions[0].index != 0:
        return []
    return [operand for index in tied for operand in step.operands if operand.index == index]


def _depth(step: Step) -> int:
    return step.region.depth
