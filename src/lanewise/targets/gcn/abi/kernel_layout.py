"""Where a kernel's arguments lie in the segment that its launch fills."""

from __future__ import annotations

from lanewise.ir.code import Function
from lanewise.ir.signature import Parameter
from lanewise.support.hints import Final
from lanewise.support.integers import align_up
from lanewise.targets.gcn.machine import machine_of

_GRID_BYTES: Final = 36  # without an operating system, nine dwords that describe the grid come first


def first_offset(function: Function) -> int:
    return 0 if machine_of(function).subtarget.system else _GRID_BYTES


def size_of(parameter: Parameter) -> int:
    return parameter.attributes.get("byref", parameter.size)


def alignment_of(parameter: Parameter) -> int:
    return parameter.attributes["align"] if "byref" in parameter.attributes else parameter.align


def argument_offsets(function: Function) -> list[int]:
    """Each explicit argument's, and last their end."""
    first, end, offsets = first_offset(function), 0, []
    for parameter in function.signature.parameters:
        start = align_up(end, max(alignment_of(parameter), 1))
        offsets.append(first + start)
        end = start + size_of(parameter)
    return [*offsets, first + end]


def implicit_size(function: Function) -> int:
    return 56 if machine_of(function).version == 4 else 256


def implicit_offset(function: Function) -> int:
    return align_up(argument_offsets(function)[-1], 8 if machine_of(function).subtarget.system == "amdhsa" else 4)
