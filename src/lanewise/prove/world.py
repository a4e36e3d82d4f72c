"""The surroundings of one of the two functions in a verification: IR in the interpreter, or a machine's code."""

from __future__ import annotations

from functools import cache

import numpy as np

from lanewise.interpret.environment import Environment
from lanewise.interpret.library import call_library
from lanewise.ir.module import Module
from lanewise.ir.types import Type
from lanewise.prove.memory import FIRST_ADDRESS, OWN_SPACES, PRIVATE_SPACE, Base, NeedsNumbers, TermMemory
from lanewise.prove.problem import Problem
from lanewise.prove.terms import ARBITRARY, CHOICE, Term
from lanewise.semantics.bits import FALSE, TRUE, Bits, constant
from lanewise.support.errors import Unsupported

NARROW_CONSTANT_SPACE = 6
MOST_TURNS = 2000  # of all loops together, on one input
MOST_PROVED_TURNS = 300  # on all inputs at once
MOST_OPEN_TURNS = 8  # of those, that depend on the inputs
BY_CHANCE = 0.02  # the share of random addresses that may fall among the prover's own objects
MOST_DECISIONS = 12  # on one path through machine code


class AlwaysUndefined(Exception):
    """The first function's behaviour is undefined, whatever the variables that are left."""


class World(Environment):
    """`kind` is CHOICE for the first function and ARBITRARY for the second. `trail` steers its first branches."""

    memory: TermMemory

    def __init__(self, problem: Problem, module: Module, kind: int, trail: tuple[bool, ...] = ()) -> None:
        super().__init__(module, TermMemory(problem.layout, self._locate), problem.settings.vscale)
        self.problem = problem
        self.kind = kind
        self.settles_poison = kind == ARBITRARY and not problem.settings.strict
        self.is_loose = kind == CHOICE
        self.arguments = [[lane.bits for lane in lanes] for lanes in problem.arguments]
        self.required: dict[str, Bits] = {}
        self.own_spaces: set[int] = set()  # address spaces that the code has to itself
        self.path: list[Term] = []  # what holds because of the branches taken
        self.forks: list[tuple[bool, ...]] = []  # the trails of the paths that branch off this one
        self._trail = trail
        self._taken: list[bool] = []
        self._choices = 0
        self._allocas = 0
        self._turns: list[Term] = []
        self._equivalents: dict[tuple[Base, Term], tuple[Base, int]] = {}

    # For machines.

    def arbitrary(self, width: int) -> Bits:
        """What a register holds that nothing has set, or a lane that an instruction may spoil."""
        return self.choose(width)

    def assume(self, condition: Bits) -> None:
        """Something that the caller or the hardware guarantees of the inputs."""
        self.problem.assume(condition, self.path if self._taken else self.problem.facts)

    def require(self, condition: Bits, what: str) -> None:
        self.required[what] = self.required[what] & condition if what in self.required else condition

    def decide(self, condition: Bits) -> bool:
        """Which way to branch. If both are possible, the machine is run again for the other."""
        t, prover = self.problem.terms, self.problem.prover
        term = t.of(condition) if condition.is_constant() else prover.assuming(t.of(condition), self.path)
        if term.op == "const":
            return bool(term.parameter)
        if len(self._taken) >= MOST_DECISIONS:
            raise NeedsNumbers("a loop, or many branches")
        if len(self._taken) < len(self._trail):
            way = self._trail[len(self._taken)]
        else:
            facts = self.problem.certain_facts(self.path)
            way = prover.check(t.negated(term), facts, True) is not True
            if way and prover.check(term, facts, True) is not True:
                self.forks.append((*self._taken, False))
        self._taken.append(way)
        self.problem.assume(t.bits(term if way else t.negated(term)), self.path)
        return way

    def stack(self, size: int) -> int:
        """The lowest address of memory that is the function's own."""
        return self.problem.layout.add(size, True)

    def place(self, data: bytes) -> int:
        """The address of constant data."""
        return self.problem.layout.add(len(data), True, bytes(data))

    def library(self, name: str, arguments: list[Bits]) -> Bits:
        return call_library(name, arguments)

    # For the interpreter.

    def choose(self, width: int) -> Bits:
        self._choices += 1
        return self.problem.variable(self.kind, f"{'?' if self.kind == CHOICE else '!'}{self._choices}:{width}", width)

    def input(self, name: str, width: int) -> Bits:
        return self.problem.input(name, width)

    def symbol(self, name: str) -> int:
        return self.problem.symbol(name)

    def function_at(self, address: Bits) -> str:
        for name, start in self.problem.symbols.items():
            if address.equals(start):
                return name
        raise Unsupported("a call through a pointer")

    def allocate(self, size: int, align: int, type: Type) -> Bits:
        """The second function's allocas have the addresses of the first's, where they are alike."""
        self._allocas += 1
        stack, key = self.problem.stack, (self._allocas, size)
        if key not in stack:
            choose = cache(lambda address: self.choose(8)) if self.kind == CHOICE else None
            stack[key] = self.problem.layout.add(size, True, None, choose)
        return constant(type.bits, stack[key])

    def undefined(self, condition: Bits, what: str, line: int) -> None:
        if self.kind == CHOICE:
            if condition.equals(1):
                raise AlwaysUndefined(what)
            self.problem.assume(~condition, self.problem.facts)
        else:
            self.require(~condition, f"it is free of {what}")

    def repeat(self, guard: Bits) -> None:
        self._turns.append(self.problem.terms.of(guard))
        most = MOST_PROVED_TURNS if self.problem.point is None else MOST_TURNS
        if len(self._turns) > most or (not guard.is_constant() and len(set(self._turns)) > MOST_OPEN_TURNS):
            raise NeedsNumbers("a loop")

    # Addresses.

    def _locate(self, address: Bits, size: int, space: int, guard: Bits) -> tuple[Base, int]:
        problem = self.problem
        if space == NARROW_CONSTANT_SPACE and address.width == 32:
            address = address.zext(64)
        base, offset = problem.layout.split(address, space if space in OWN_SPACES else 0)
        if base not in problem.bases:
            self._refuse_hidden_locals(base, offset)
        if problem.point is not None and not (base.region and base.region.is_private) and not guard.equals(0):
            problem.touched.append(range(offset, offset + size))
        if self.kind == CHOICE:
            problem.bases[base] = None
            self.undefined(guard & self._is_astray(base, address, size), "an access outside its object", 0)
        elif base.term is not None and base not in problem.bases:
            key = (base, problem.terms.of(guard))
            if key not in self._equivalents:
                self._equivalents[key] = self._equivalent(*key)
            base, distance = self._equivalents[key]
            offset = offset + distance & (1 << base.width) - 1
        return base, offset

    def _is_astray(self, base: Base, address: Bits, size: int) -> Bits:
        """Only variables have bounds. A kernel has no other private memory, so no counterexample may use any."""
        region, function = base.region, self.problem.function
        if region is not None and region.is_bounded:
            return (address - region.start).ugt(region.size - size) if size <= region.size else TRUE
        is_stray = region is None and base.space == PRIVATE_SPACE and base.term is None
        if not is_stray or self.problem.point is None or not function.signature.is_kernel():
            return FALSE
        if not function.slots:
            raise Unsupported("a kernel that uses private memory, and has no variable there")
        return TRUE

    def _refuse_hidden_locals(self, base: Base, offset: int) -> None:
        """Private memory is told by an address's constant part, which a choice between two pointers lacks."""
        layout = self.problem.layout
        has_locals = any(region.is_private for region in layout.regions)
        if has_locals and base.term is not None and base.region is None and base.space in (0, PRIVATE_SPACE):
            addresses = self.problem.prover.samples.array(base.term).astype(np.uint64) + np.uint64(offset)
            if np.mean((addresses >= FIRST_ADDRESS) & (addresses < layout.end)) > BY_CHANCE:
                raise NeedsNumbers("a pointer that may or may not be to a local variable")

    def _equivalent(self, base: Base, guard: Term) -> tuple[Base, int]:
        """A base of the first function that is provably a constant distance away. Then equal loads are equal terms."""
        assert base.term is not None
        t, prover = self.problem.terms, self.problem.prover
        facts = self.problem.certain_facts([*self.path, guard])
        simpler, distance = self.problem.layout.split(t.bits(prover.assuming(base.term, facts)), base.space)
        if simpler in self.problem.bases or base.term.kinds & CHOICE:
            return simpler, distance
        counted = prover.samples.array(t.every(facts))
        for known in self.problem.bases if counted.any() else ():
            if known.term is not None and known[:2] == base[:2] and not known.term.kinds & CHOICE:
                gaps = np.subtract(prover.samples.array(base.term), prover.samples.array(known.term))[counted]
                if (gaps == gaps[0]).all():
                    there = t.of(t.bits(known.term) + int(gaps[0]))
                    if prover.check(t.equal(base.term, there), facts, True) is True:
                        return known if known.region else known._replace(region=base.region), int(gaps[0])
        return base, 0
