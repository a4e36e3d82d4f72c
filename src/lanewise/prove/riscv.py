"""RISC-V code for the prover: the simulator's hart, running on terms."""

from __future__ import annotations

from typing import Any

import numpy as np

from lanewise.interpret.arguments import lane_count
from lanewise.interpret.arrays import from_array, to_array
from lanewise.ir.code import Function
from lanewise.prove.memory import NeedsNumbers
from lanewise.prove.terms import INPUT, Valuation, variables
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
        plain = super().lanes_below
        table = _tabulate(self.world, length)
        if table is None:
            return plain(length, count)
        argument, values, lengths = table
        if not (lengths[1:] >= lengths[:-1]).all():
            return plain(length, count)
        firsts = np.searchsorted(lengths, np.arange(min(count, int(lengths[-1])), dtype=lengths.dtype), "right")
        return [argument.ugt(int(values[first]) - 1) if first else TRUE for first in firsts]


def _tabulate(world: World, number: Bits) -> tuple[Bits, Any, Any] | None:
    """The one input that a number depends on, each value that it can have on this path, and the number for each."""
    problem = world.problem
    term = problem.terms.of(number)
    leaves = variables([term], -1)
    if (
        len(leaves) != 1
        or term.kinds != INPUT
        or problem.prover.samples.most.get(leaves[0], LONGEST_TABLE) >= LONGEST_TABLE
    ):
        return None
    leaf = leaves[0]
    most = problem.prover.samples.most[leaf]
    facts = [
        fact for fact in problem.certain_facts(world.path) if fact.kinds == INPUT and variables([fact], -1) == leaves
    ]
    if problem.terms.of(problem.terms.bits(leaf).ule(most)) not in facts:
        return None
    values, each = np.arange(most + 1), Valuation()
    each.values[leaf] = from_array(values, leaf.width)
    is_possible = to_array(each[problem.terms.every(facts)])
    if not is_possible.any():
        return None
    return problem.terms.bits(leaf), values[is_possible], to_array(each[term])[is_possible]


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
