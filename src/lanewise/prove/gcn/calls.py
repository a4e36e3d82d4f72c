"""Call a function that is not a kernel on Python and NumPy values: the prover's caller, given one input."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from lanewise.interpret.arguments import flatten, result_of, to_lanes
from lanewise.interpret.calls import Run
from lanewise.interpret.interpreter import run_function
from lanewise.ir.code import Function
from lanewise.ir.module import Module
from lanewise.prove.gcn.machine import GcnMachine
from lanewise.prove.problem import Problem, Settings
from lanewise.prove.samples import Point
from lanewise.prove.terms import ARBITRARY, CHOICE
from lanewise.prove.world import AlwaysUndefined, World
from lanewise.semantics.bits import Bits, constant
from lanewise.support.errors import Error


class _Given(Point):
    """Arguments are asked for in order. Memory is that of the run, and all else is zero."""

    def __init__(self, lanes: list[int], run: Run) -> None:
        super().__init__({}, {})
        self.lanes = iter(lanes)
        self.run = run
        self.symbols: dict[str, int] = {}

    def number(self, name: str, width: int) -> Bits:
        return constant(width, next(self.lanes) if name.startswith("%") else 0)

    def byte(self, space: int, address: Bits) -> Bits:
        for name, start in self.symbols.items():
            variable = self.run.module.variables.get(name)
            if variable is not None and 0 <= address.number() - start < variable.size:
                return self.run.flat.load(address - start + self.run.symbol(name), 1)
        flat = self.run.flat.data
        return constant(8, int(flat[address.number()]) if address.number() < len(flat) else 0)


def call(image: bytes, module: Module, function: Function, args: Sequence[Any]) -> Any:
    """As the only work-item of its wavefront. An array that is passed for a pointer is changed."""
    run = Run(module, 1, None)
    pairs = flatten(function.signature, run.resolved(function, args))
    given = _Given([lane for part, value in pairs for lane in to_lanes(part, value)], run)
    problem = Problem(module, function, Settings(), given)
    given.symbols = problem.symbols
    with suppress(AlwaysUndefined):  # this tells which variables and implicit inputs the code needs
        run_function(function, problem.arguments, World(problem, module, CHOICE))
    world = World(problem, module, ARBITRARY)
    results = GcnMachine(image).run_work_item(function, world, True)

    def number(bits: Bits) -> int:
        return given[problem.terms.of(bits)].number()

    for rule, holds in world.required.items():
        if not number(holds):
            raise Error(f"the code of '{function.name}' breaks the rule that {rule}")
    for stores in (stores for stores in world.memory.runs if stores.base.region is None):
        for offset, (is_written, byte) in stores.bytes.items():
            address = constant(64, number(problem.layout.address(stores.base, offset)))
            run.flat.store(address, constant(8, number(byte)), constant(1, number(is_written)))
    run.copy_back()
    return result_of(function.signature, [list(map(number, lanes)) for lanes in results])
