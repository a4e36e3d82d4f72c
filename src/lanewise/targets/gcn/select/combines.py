"""The combiner's two runs."""

from __future__ import annotations

from lanewise.combine.combiner import combine
from lanewise.combine.generic_rules import GENERIC
from lanewise.ir.code import Function
from lanewise.targets.gcn.select.combine_rules import AFTER, BEFORE
from lanewise.targets.gcn.subtarget import Subtarget


def combine_before(function: Function, subtarget: Subtarget) -> None:
    combine(function, [BEFORE, GENERIC], subtarget)


def combine_after(function: Function, subtarget: Subtarget) -> None:
    combine(function, [AFTER], subtarget)
