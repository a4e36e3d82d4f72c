"""A timeline is one register's claims: ascending, and no two overlap."""

from __future__ import annotations

from lanewise.regalloc.pieces import Claim

Timeline = list[Claim]


def _first_ending_after(timeline: Timeline, position: int) -> int:
    low, high = 0, len(timeline)
    if not high or timeline[-1].end <= position:
        return high
    while low < high:
        middle = (low + high) >> 1
        if timeline[middle].end <= position:
            low = middle + 1
        else:
            high = middle
    return low


def has_room(timeline: Timeline, claims: Timeline) -> bool:
    """Claims of one piece may overlap each other."""
    if len(claims) > len(timeline):
        timeline, claims = claims, timeline
    for claim in claims:
        index = _first_ending_after(timeline, claim.start)
        while index < len(timeline) and timeline[index].start < claim.end:
            if timeline[index].piece is not claim.piece:
                return False
            index += 1
    return True


def add_claims(timeline: Timeline, claims: Timeline) -> None:
    for claim in claims:
        first = last = _first_ending_after(timeline, claim.start)
        while last < len(timeline) and timeline[last].start < claim.end:
            last += 1
        if first == len(timeline):
            timeline.append(claim)
        elif first == last:
            timeline.insert(first, claim)
        else:
            start, end = min(claim.start, timeline[first].start), max(claim.end, timeline[last - 1].end)
            timeline[first] = Claim(start, end, claim.piece)
            if last > first + 1:
                del timeline[first + 1 : last]
