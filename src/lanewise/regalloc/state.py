"""What each register holds at one point of the walk."""

from __future__ import annotations

from lanewise.regalloc.moves import can_rematerialize
from lanewise.regalloc.pieces import Operand, Piece, Region
from lanewise.support.hints import Final

FAR: Final = 1 << 24  # a use after the end of the loop, or on no later path

Homes = dict[Piece, int]


class RegisterFile:
    """A live piece has one home, or is in memory. Other registers may still hold copies, and are free all the same."""

    def __init__(self, available: int) -> None:
        self.available = available
        self.contents: dict[int, Piece] = {}
        self.occupied = 0  # a mask of the homes

    def settle(self, piece: Piece, register: int) -> None:
        self.contents[register] = piece
        self.occupied |= 1 << register
        piece.register = register

    def release(self, piece: Piece) -> None:
        if piece.register >= 0:
            self.occupied &= ~(1 << piece.register)
            piece.register = -1

    def forget(self, mask: int) -> None:
        """These registers are overwritten. None is a home."""
        self.contents = {register: piece for register, piece in self.contents.items() if not mask >> register & 1}

    def resident(self, register: int) -> Piece | None:
        piece = self.contents.get(register)
        return piece if piece is not None and piece.register == register else None

    def homes(self) -> Homes:
        return {piece: register for register, piece in self.contents.items() if piece.register == register}

    def clear(self) -> None:
        for piece in self.contents.values():
            piece.register = -1
        self.contents = {}
        self.occupied = 0

    def holds(self, operand: Operand, start: int) -> bool:
        for index, piece in enumerate(operand.pieces):
            if piece is None:
                if not self.available >> start + index & 1:
                    return False
            elif self.contents.get(start + index) is not piece:
                return False
        return True


def distance_to_use(piece: Piece, region: Region, position: int) -> int:
    """The piece whose next use is farthest is the best to evict. In a loop, the next use may be in the next round."""
    uses = piece.uses
    index = piece.uses_before(position)
    following = uses[index] if index < len(uses) else FAR
    distance = following - position
    if following >= region.loop_end > region.loop_start:
        first = piece.uses_before(region.loop_start)
        if first < index and piece.definition.step.position < region.loop_start - 1:
            distance = region.loop_end - position + uses[first] - region.loop_start
        else:
            distance += FAR
    if can_rematerialize(piece.definition):
        return distance * 4
    return distance * 2 if piece.is_spilled else distance


def is_used_in_loop(piece: Piece, header: Region) -> bool:
    index = piece.uses_before(header.loop_start)
    return index < len(piece.uses) and piece.uses[index] < header.loop_end
