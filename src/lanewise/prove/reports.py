"""A counterexample in words and numbers that a person can act on."""

from __future__ import annotations

from itertools import groupby

from lanewise.ir.code import Function
from lanewise.prove.problem import Problem
from lanewise.prove.verdicts import Counterexample
from lanewise.semantics.bits import concat
from lanewise.support.errors import Unsupported
from lanewise.support.floats import float_value
from lanewise.support.integers import ones, trailing_zeros

LONGEST_BUFFER = 1024
SHOWN_BYTES = 8  # of a stretch of memory that differs


def _hex(number: int, width: int, format: str = "") -> str:
    text = f"0x{number:0{-(-width // 4)}x}"
    return f"{text} ({float_value(number, width, format == 'bfloat')!r})" if format and width <= 64 else text


def _memory(read: dict[tuple[int, int], int]) -> dict[str, str]:
    shown = {}
    for _, group in groupby(enumerate(sorted(read)), lambda pair: (pair[1][0], pair[1][1] - pair[0])):
        keys = [key for _, key in group]
        space, address = keys[0]
        shown[f"{address:#x}" + (f" in address space {space}" if space else "")] = bytes(
            map(read.__getitem__, keys)
        ).hex(" ")
    return shown


def describe(problem: Problem, function: Function, place: str, width: int, wanted: int, found: int) -> Counterexample:
    assert problem.point is not None
    others = problem.inputs.copy()
    inputs: dict[str, str | list[str]] = {}
    parts = [part for parameter in function.signature.parameters for part in parameter.parts]
    for part, names in zip(parts, problem.names, strict=True):
        lanes = [_hex(others.pop(name).number(), part.type.bits, part.format) for name in names]
        inputs[names[0].removesuffix("[0]")] = lanes if part.type.is_vector else lanes[0]
    inputs |= {name: _hex(bits.number(), bits.width) for name, bits in others.items() if bits or name[0] == "$"}
    low = trailing_zeros(wanted ^ found)
    for size in (32, 64):
        region = problem.layout.region_at(wanted >> low // size * size & ones(size))
        if region is not None and region.is_private:
            raise Unsupported("a result that is the address of a local variable or a constant")
    if place.startswith("memory at ") and width > 8 * SHOWN_BYTES:
        skipped, (address, *rest) = low // 8 // SHOWN_BYTES * SHOWN_BYTES, place.split()[2:]
        place, width = (
            " ".join([f"memory at {int(address, 16) + skipped:#x}", *rest]),
            min(width - 8 * skipped, 8 * SHOWN_BYTES),
        )
        wanted, found = (number >> 8 * skipped & ones(width) for number in (wanted, found))
    results = function.signature.result.parts
    format = results[0].format if place.endswith("the result") else ""
    values = [str(bool(n)).lower() if place.startswith("whether") else _hex(n, width, format) for n in (wanted, found)]
    return Counterexample(inputs, _memory(problem.point.memory), place, values[0], values[1], _words(problem, function))


def _words(problem: Problem, function: Function) -> list[str] | None:
    """The arguments for `lanewise run`. A pointer becomes the bytes from its address on, as far as any were touched."""
    assert problem.point is not None
    if any(len(parameter.parts) != 1 for parameter in function.signature.parameters) or not problem.names:
        return None
    words, memory = [], problem.point.memory
    for parameter, lanes in zip(function.signature.parameters, problem.arguments, strict=True):
        bits, type = concat([lane.bits for lane in lanes]).number(), parameter.parts[0].type
        if not type.is_pointer or type.is_vector:
            words.append(f"bits:{bits:#x}")
            continue
        read = {address - bits: byte for (_, address), byte in memory.items() if 0 <= address - bits < LONGEST_BUFFER}
        data = [read.get(offset, 0) for offset in range(max(read, default=-1) + 1)]
        words.append(f"u8:{data}".replace(" ", "") if any(data) else f"u8[{LONGEST_BUFFER}]")
    return words
