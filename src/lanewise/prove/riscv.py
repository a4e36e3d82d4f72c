"""RISC-V code for the prover: the simulator's hart, running on terms."""

from __future__ import annotations

from typing import Any

import numpy as np

from lanewise.interpret.arguments import lane_count
from lanewise.interpret.arrays import from_array, to_array
from lanewise.ir.code import Function
from lanewise.prove.memory import NeedsNumbers
from lanewise.prove.terms import INPUT, Term, Valuation, variables
from lanewise.prove.world import World
from lanewise.semantics.bits import TRUE, Bits, constant
from lanewise.simulate.elf import Symbol
from lanewise.simulate.riscv import hart
from lanewise.simulate.riscv.calls import check_vlen, subtarget_of
from lanewise.simulate.riscv.objects import Linker, ObjectFile
from lanewise.simulate.riscv.state import State
from lanewise.simulate.riscv.world import Fault, Undetermined
from lanewise.targets.riscv.subtarget import BITS_PER_VSCALE, Subtarget
from lanewise.targets.target import Options

STACK_BYTES = 1 << 20
MOST_STEPS = 50_000
LONGEST_TABLE = 1 << 16


class SharedHost:
    """What the IR names is where the IR has it. The rest of the object, such as constant pools, is private."""

    def __init__(self, file: ObjectFile, world: World) -> None:
        self.file = file
        self.world = world

    def known_address(self, symbol: Symbol) -> int | None:
        module = self.world.module
        name = symbol.name if module.symbol(symbol.name) else symbol.name.removeprefix(".L")
        if symbol.address is not None and module.symbol(name) is None:
            return None
        variable = module.variables.get(name)
        if variable is not None and variable.is_defined and not variable.references and symbol.address is not None:
            held = self.file.image.data[symbol.address : symbol.address + variable.size]
            is_same = held.rstrip(b"\0") == variable.data.rstrip(b"\0")
            self.world.require(constant(1, is_same), f"@{name} holds its initializer")
        return self.world.symbol(name)

    def place(self, data: bytes, is_constant: bool) -> int:
        if is_constant:
            return self.world.place(data)
        address = self.world.stack(len(data))
        self.patch(address, data)
        return address

    def patch(self, address: int, data: bytes) -> None:
        self.world.memory.store(
            constant(self.file.xlen, address), constant(8 * len(data), int.from_bytes(data, "little"))
        )


class TermState(State):
    """Code computes a length in many ways, but mostly from one argument that the IR bounds. Trying each of its values
    turns `lane < length` into `k < argument`, the very term that the IR's side has."""

    world: World

    def lanes_below(self, length: Bits, count: int) -> list[Bits]:
        argument = self._bounded_input(length)
        if argument is not None:
            values, lengths = self._tabulate(argument, length)
            if len(values) and (lengths[1:] >= lengths[:-1]).all():
                lanes = np.arange(min(count, int(lengths[-1])), dtype=lengths.dtype)
                bits, firsts = self.world.problem.terms.bits(argument), np.searchsorted(lengths, lanes, "right")
                return [bits.ugt(int(values[first]) - 1) if first else TRUE for first in firsts]
        return super().lanes_below(length, count)

    def _bounded_input(self, number: Bits) -> Term | None:
        """The one input that a number depends on, if a fact says that it is small."""
        problem = self.world.problem
        t, bounds = problem.terms, problem.prover.samples.most
        leaves = variables([t.of(number)], INPUT)
        if len(leaves) != 1 or t.of(number).kinds != INPUT or bounds.get(leaves[0], LONGEST_TABLE) >= LONGEST_TABLE:
            return None
        return leaves[0] if t.of(t.bits(leaves[0]).ule(bounds[leaves[0]])) in problem.facts else None

    def _tabulate(self, argument: Term, number: Bits) -> tuple[Any, Any]:
        """Each value that the argument can have on this path, and the number for each."""
        problem = self.world.problem
        facts = [fact for fact in problem.certain_facts(self.world.path) if fact.kinds == INPUT]
        own = problem.terms.every([fact for fact in facts if variables([fact], INPUT) == [argument]])
        values, each = np.arange(problem.prover.samples.most[argument] + 1), Valuation()
        each.values[argument] = from_array(values, argument.width)
        is_possible = to_array(each[own])
        return values[is_possible], to_array(each[problem.terms.of(number)])[is_possible]


class RiscvMachine:
    def __init__(self, image: bytes, vlen: int) -> None:
        self.file = file = ObjectFile(image)
        self.functions = file.functions
        self.options = Options(f"riscv{file.xlen}", "", file.features, file.abi)
        self.vlen = max(vlen, Subtarget(file.xlen, "", file.features, file.abi).min_vlen)
        self.vscale = self.vlen // BITS_PER_VSCALE
        self.assumptions = [
            f"VLEN is {self.vlen}, vsetvli grants as many lanes as fit, and an unordered sum goes from first to last",
            "the rounding mode is to nearest, and floating-point exception flags do not matter",
        ]

    def run(self, function: Function, world: World) -> list[list[Bits]]:
        subtarget = subtarget_of(self.file, function)
        check_vlen(self.vlen, subtarget)
        state, linker = TermState(world, subtarget, self.vlen), Linker(self.file, SharedHost(self.file, world))
        try:
            return hart.call(state, linker, function.name, function.signature, world.arguments, STACK_BYTES, MOST_STEPS)
        except Undetermined as obstacle:
            raise NeedsNumbers(obstacle.construct) from None
        except hart.StepLimit:
            raise NeedsNumbers("a long loop") from None
        except Fault as fault:
            world.require(constant(1, 0), f"it gets past the fault {fault.message}")
            parts = function.signature.result.parts
            return [[world.arbitrary(part.type.bits) for _ in range(lane_count(part, self.vscale))] for part in parts]


def open_machine(image: bytes, vlen: int) -> RiscvMachine:
    return RiscvMachine(image, vlen)
