"""Tests a kernel whose work-items talk to each other: whole launches, in the interpreter and in the simulator.

The interpreter runs each twice, settling poison and uninitialized memory in opposite ways. Only the bytes on which
those two runs agree count.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from lanewise.interpret import wavefronts
from lanewise.interpret.arguments import is_pointer, to_bytes
from lanewise.interpret.calls import Run, launch_in
from lanewise.interpret.local import Local
from lanewise.ir import opcodes as op
from lanewise.ir.code import Function, Inst
from lanewise.ir.flags import FAST_MATH
from lanewise.ir.module import Module
from lanewise.ir.signature import Parameter
from lanewise.ir.types import Type
from lanewise.prove.verdicts import REFUTED, TESTED, Counterexample, Verdict
from lanewise.semantics.bits import Bits, constant
from lanewise.simulate.gcn.code_object import CodeObject
from lanewise.simulate.gcn.faults import Fault
from lanewise.support.errors import Error
from lanewise.targets.gcn.spaces import LOCAL

_BUFFER_BYTES = 1 << 16
_LOCAL_BYTES = 4096
_MOST_TURNS = 2000
_STYLES = ("u4", "f4", "u4", "f8", "u1", "f2")  # what the buffers of each trial hold: small numbers of this type
_FAULTS_OF_THE_SOURCE = ("LDS race", "not all wavefronts", "the step limit")


class _Reference(Run):
    def __init__(self, module: Module, filler: int) -> None:
        super().__init__(module, 1, _MOST_TURNS)
        self.filler = filler

    def choose(self, width: int) -> Bits:
        return constant(width, self.filler)

    def _spoil_last(self) -> None:
        self.flat.data[self.flat.starts[-1] : self.flat.ends[-1]] = self.filler & 255

    def symbol(self, name: str) -> int:
        is_new, variable = name not in self.addresses, self.module.variables.get(name)
        address = super().symbol(name)
        if is_new and variable is not None and variable.address_space == LOCAL:
            self._spoil_last()
        return address

    def allocate(self, size: int, align: int, type: Type) -> Bits:
        address = super().allocate(size, align, type)
        self._spoil_last()
        return address

    def address_of(self, value: Any) -> Any:
        address = super().address_of(value)
        if isinstance(value, Local):
            self._spoil_last()
        return address


def _argument(parameter: Parameter, random: np.random.Generator, style: str) -> Any:
    if "byref" in parameter.attributes:
        return bytes(parameter.attributes["byref"])
    if not is_pointer(parameter):
        numbers = [int(random.choice((1, 2, 16, 32))) if part.type.bits > 5 else 1 for part in parameter.parts]
        return to_bytes(parameter, numbers[0] if len(numbers) == 1 else numbers)
    if parameter.parts[0].type.address_space == LOCAL:
        return Local(_LOCAL_BYTES)
    return random.integers(0, 12, _BUFFER_BYTES // int(style[1])).astype(style).view(np.uint8)


def _nearly_equal(one: Any, other: Any) -> Any:
    """For each byte, whether it is part of floats of some size that are both NaN or differ by rounding."""
    found = np.zeros(len(one), bool)
    with np.errstate(all="ignore"):
        for size, tolerance in ((2, 4e-3), (4, 1e-4), (8, 1e-10)):
            close = np.isclose(one.view(f"f{size}"), other.view(f"f{size}"), tolerance, 0, equal_nan=True)
            found |= np.repeat(close, size)
    return found


def _has_one_result(inst: Inst) -> bool:
    """Otherwise two runs of the interpreter do not show all that is allowed."""
    if inst.op is op.PTRTOINT or (inst.op is op.STORE and inst.args[0].type.is_pointer):
        return False
    if inst.op.traits & op.READS and inst.op.traits & op.WRITES:
        return inst.op in (op.FENCE, op.CALL, op.MEMCPY, op.MEMMOVE) or not any(value.uses for value in inst.defs)
    return inst.op is not op.FMULADD and not inst.flags & FAST_MATH


def _reachable(module: Module, kernel: Function) -> list[Inst]:
    functions = [kernel]
    for function in functions:
        named = [module.functions.get(str(inst.info)) for inst in function.insts() if inst.op is op.GLOBAL_VALUE]
        functions += [one for one in dict.fromkeys(named) if one is not None and one not in functions]
    return [inst for function in functions for inst in function.insts()]


class Launches:
    def __init__(self, image: bytes, module: Module, kernel: Function) -> None:
        self.image = image
        self.module = module
        self.kernel = kernel
        insts = _reachable(module, kernel)
        self.has_floats = any(inst.op.traits & op.FLOATING for inst in insts)
        self.is_exact = all(map(_has_one_result, insts))
        required = kernel.attributes.get("reqd_work_group_size")
        most = kernel.attributes.get("amdgpu-flat-work-group-size", "").rpartition(",")[2].strip()
        # Work-items that never wait for each other would race.
        counts = (128, 16, 1) if any(inst.op.name in wavefronts.HANDLERS for inst in insts) else (1,)
        self.sizes = [list(map(int, required.split(",")))] if required else [[min(n, int(most or n))] for n in counts]
        self.size = self.sizes[0]

    def verdict(self) -> Verdict | None:
        """From the largest group in which the kernel is defined. None if it is defined in none."""
        for size in self.sizes:
            self.size = size
            verdict = self._trials()
            if verdict is not None:
                return verdict if verdict.verdict == TESTED or self.is_exact else None
        return None

    def _trials(self) -> Verdict | None:
        passed = 0
        for seed, style in enumerate(_STYLES):
            random = np.random.default_rng(seed)
            args = [_argument(parameter, random, style) for parameter in self.kernel.signature.parameters]
            try:
                difference = self._difference(args)
            except Error:
                continue
            if difference is not None:
                return self._refuted(args, *difference)
            passed += 1
        reason = f"it was launched {passed} times, in a work-group of {' x '.join(map(str, self.size))}"
        return Verdict(self.kernel.name, TESTED, reason) if passed else None

    def _difference(self, args: list[Any]) -> tuple[str, str, str] | None:
        """A place, what it should hold, and what it holds."""
        first, second, found = ([one.copy() if isinstance(one, np.ndarray) else one for one in args] for _ in range(3))
        for filler, own in ((0, first), (-1, second)):
            reference = _Reference(self.module, filler)
            launch_in(reference, self.kernel, [1], self.size, own)
            self.is_exact &= not reference.is_approximate
        try:
            CodeObject(self.image).launch(self.kernel.name, 1, self.size, found, 100 * _MOST_TURNS)
        except Fault as fault:
            if fault.cause.startswith(_FAULTS_OF_THE_SOURCE):
                raise
            return "the launch", "free of faults", f"stopped ({fault.message})"
        for number, (wanted, other, ours) in enumerate(zip(first, second, found, strict=True)):
            if isinstance(wanted, np.ndarray):
                wrong = np.repeat((wanted.view("u4") == other.view("u4")), 4) & (wanted != ours)
                wrong &= ~_nearly_equal(wanted, ours) if self.has_floats else True
                if wrong.any():
                    at = int(wrong.argmax()) // 4
                    return f"word {at} of argument {number}", hex(wanted.view("u4")[at]), hex(ours.view("u4")[at])
        return None

    def _refuted(self, args: list[Any], place: str, wanted: str, found: str) -> Verdict:
        inputs: dict[str, str | list[str]] = {"the work-group's size": str(self.size)}
        for number, one in enumerate(args):
            text = f"bytes {one[:32].tobytes().hex()}..." if isinstance(one, np.ndarray) else repr(one)
            inputs[f"argument {number}"] = hex(int.from_bytes(one, "little")) if isinstance(one, bytes) else text
        return Verdict(self.kernel.name, REFUTED, counterexample=Counterexample(inputs, {}, place, wanted, found))
