"""What an IR value is while a function runs: a list of lanes, one for a scalar."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from lanewise.semantics.bits import FALSE, TRUE, Bits, any_of, concat, constant


class Lane(NamedTuple):
    bits: Bits
    poison: Bits = FALSE

    def poisoned_if(self, condition: Bits) -> Lane:
        return self if condition.equals(0) else Lane(self.bits, self.poison | condition)


Lanes = list[Lane]


def poison(width: int) -> Lane:
    return Lane(constant(width, 0), TRUE)


def select(condition: Bits, if_set: Lane, if_clear: Lane) -> Lane:
    return Lane(condition.select(if_set.bits, if_clear.bits), condition.select(if_set.poison, if_clear.poison))


def pick(index: Bits, lanes: Sequence[Lane], otherwise: Lane) -> Lane:
    """`lanes[index]`, or `otherwise` past the end."""
    if index.is_constant():
        return lanes[index.number()] if index.number() < len(lanes) else otherwise
    for number, lane in enumerate(lanes[: 1 << min(index.width, 32)]):
        otherwise = select(index.eq(number), lane, otherwise)
    return otherwise


def slices(lanes: Sequence[Lane], low: int, width: int) -> Lanes:
    """The parts of the lanes that hold `width` bits from bit `low` on."""
    found, start = [], 0
    for lane in lanes:
        first, end = max(low - start, 0), min(low + width - start, lane.bits.width)
        if first < end:
            found.append(Lane(lane.bits.extract(first, end - first), lane.poison))
        start += lane.bits.width
    return found


def joined(parts: Sequence[Lane]) -> Lane:
    return Lane(concat([part.bits for part in parts]), any_of([part.poison for part in parts]))


def regroup(lanes: Sequence[Lane], width: int) -> Lanes:
    """The same bits in lanes of another width. A lane is poison if any of its bits were."""
    made: Lanes = []
    parts: Lanes = []
    room = width
    for lane in lanes:
        low = 0
        while low < lane.bits.width:
            taken = min(room, lane.bits.width - low)
            parts.append(Lane(lane.bits.extract(low, taken), lane.poison))
            low, room = low + taken, room - taken
            if not room:
                made.append(joined(parts))
                parts, room = [], width
    return made
