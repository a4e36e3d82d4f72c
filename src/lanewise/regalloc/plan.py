"""Give each group registers that it could keep for life. A group that finds none is left to the walk."""

from __future__ import annotations

from lanewise.regalloc.groups import Coalescer, Group
from lanewise.regalloc.liveness import pieces_shared_with_result
from lanewise.regalloc.pieces import Claim, Definition, Piece, Program, Step
from lanewise.regalloc.timeline import Timeline, add_claims, has_room
from lanewise.support.integers import ones


class Plan:
    """Sets each definition's `planned` register, or leaves it -1."""

    def __init__(self, program: Program, available: int) -> None:
        self.program = program
        self.available = available
        self.timelines: list[Timeline | None] = []  # by register
        self.clobbers: dict[int, Timeline] = {}  # for each mask, when those registers are destroyed
        self.guesses: dict[int, int] = {}  # for a group without a plan, where the walk last put it
        groups = [group for group in Coalescer(program).groups if _has_real_member(group)]
        # In order of their starts, ranges pack best. If they do not all fit, those that matter most go first.
        groups.sort(key=_by_start)
        if not self._place_all(groups, stop_at_failure=True):
            groups.sort(key=_by_density, reverse=True)
            self._place_all(groups, stop_at_failure=False)

    def _place_all(self, groups: list[Group], stop_at_failure: bool) -> bool:
        self.timelines = [None] * self.program.bank.count
        self.clobbers = {}
        for region in self.program.regions:
            for step in region.steps:
                if step.inst.constraints is not None:
                    self._claim_fixed(step)
        unplaced = [group for group in groups if not self._grant_wish(group)]
        for group in unplaced:
            if not self._place_anywhere(group) and stop_at_failure:
                return False
        return True

    def _claim_fixed(self, step: Step) -> None:
        clobbered, position = step.clobbered, step.position
        for operand in step.operands:
            if operand.fixed >= 0:
                shareable = pieces_shared_with_result(step, operand)
                for index, piece in enumerate(operand.pieces):
                    if piece is not None:
                        claim = Claim(position, position + (1 if index < shareable else 2), piece)
                        add_claims(self._timeline(operand.fixed + index), [claim])
        for definition in step.definitions:
            if definition.fixed >= 0:
                clobbered &= ~(ones(definition.regclass.size) << definition.fixed)
                for piece in definition.pieces:
                    claim = Claim(position + 1, position + 2, piece)
                    add_claims(self._timeline(definition.fixed + piece.index), [claim])
        if clobbered:
            nobody = Definition(step, -1, self.program.bank.group(1)).pieces[0]
            self.clobbers.setdefault(clobbered, []).append(Claim(position + 1, position + 2, nobody))

    def _timeline(self, register: int) -> Timeline:
        found = self.timelines[register]
        if found is None:
            found = self.timelines[register] = []
        return found

    def _grant_wish(self, group: Group) -> bool:
        if group.wishes:
            starts = self._possible_starts(group)
            for wish in group.likeliest_wishes():
                if self._try(group, wish, starts):
                    return True
        return False

    def _place_anywhere(self, group: Group) -> bool:
        starts = self._possible_starts(group)
        if starts:
            for start in group.regclass.starts:
                if self._try(group, start - group.class_offset, starts):
                    return True
        for member in group.members:
            member.planned = -1
        return False

    def _possible_starts(self, group: Group) -> int:
        starts = group.start_mask
        for index, claims in enumerate(group.rows):
            usable = self.available
            for mask, moments in self.clobbers.items():
                if not has_room(moments, claims):
                    usable &= ~mask
            starts &= usable >> index
        return starts

    def _try(self, group: Group, first: int, starts: int) -> bool:
        if first < 0 or not starts >> first & 1:
            return False
        for index, claims in enumerate(group.rows):
            timeline = self.timelines[first + index]
            if timeline is not None and not has_room(timeline, claims):
                return False
        for index, claims in enumerate(group.rows):
            add_claims(self._timeline(first + index), claims)
        for member in group.members:
            member.planned = first + member.offset
        return True

    def preferred(self, definition: Definition) -> int:
        """The planned register, or else the one that keeps it with its group; negative if there is none."""
        if definition.planned >= 0 or definition.group not in self.guesses:
            return definition.planned
        return self.guesses[definition.group] + definition.offset

    def note_choice(self, definition: Definition) -> None:
        if definition.planned < 0:
            self.guesses[definition.group] = definition.register - definition.offset

    def disturbs(self, piece: Piece, register: int, position: int) -> bool:
        """Whether the plan has other uses for the register between now and the end of the piece's present claim."""
        for claim in piece.claims:
            if claim.end > position:
                rest = [Claim(max(claim.start, position), claim.end, piece)]
                for mask, moments in self.clobbers.items():
                    if mask >> register & 1 and not has_room(moments, rest):
                        return True
                return not has_room(self._timeline(register), rest)
        return False


def _has_real_member(group: Group) -> bool:
    return len(group.members) > 1 or (len(group.members) == 1 and group.members[0].index >= 0)


def _by_start(group: Group) -> int:
    return group.start


def _by_density(group: Group) -> float:
    length = sum([claim.end - claim.start for claims in group.rows for claim in claims])
    return group.weight * len(group.rows) / (length + 1)
