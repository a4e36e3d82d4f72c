"""The size of a launch, as the interpreter and the GCN simulator both take it."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from lanewise.support.errors import UsageError
from lanewise.support.limits import MAX_WORK_ITEMS

LARGEST_GROUP = 1024


def launch_extents(groups: Sequence[int] | int, group_size: Sequence[int] | int) -> tuple[list[int], list[int]]:
    """Each as its x, y and z."""
    counts, size = _three("groups", groups), _three("group_size", group_size)
    if math.prod(size) > LARGEST_GROUP:
        raise UsageError(f"a group has up to {LARGEST_GROUP} work-items, not {math.prod(size)}")
    if math.prod(counts + size) > MAX_WORK_ITEMS:
        raise UsageError(f"the launch is larger than the limit of {MAX_WORK_ITEMS} work-items")
    return counts, size


def _three(what: str, given: Any) -> list[int]:
    try:
        sizes = [operator.index(size) for size in (given if np.iterable(given) else [given])]
    except TypeError:
        sizes = []
    if not 1 <= len(sizes) <= 3 or min(sizes) < 1:
        raise UsageError(f"{what} must be one to three positive integers, not {given!r}")
    return [*sizes, 1, 1][:3]
