"""From two functions to a verdict: prove on terms, replay any counterexample on numbers, and test what has no proof."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import count
from time import process_time

from lanewise.interpret.interpreter import flushed_widths, run_function
from lanewise.interpret.values import Lane, Lanes
from lanewise.ir.code import Function
from lanewise.ir.module import Module
from lanewise.prove.machine import Machine
from lanewise.prove.memory import NeedsNumbers
from lanewise.prove.obligations import obligations
from lanewise.prove.problem import Problem, Settings
from lanewise.prove.refinement import Refinement
from lanewise.prove.reports import describe
from lanewise.prove.samples import Point, Trial, is_implicit
from lanewise.prove.terms import APPROXIMATION, ARBITRARY, CHOICE
from lanewise.prove.verdicts import PROVED, REFUTED, TESTED, UNSUPPORTED, Counterexample, Verdict
from lanewise.prove.world import AlwaysUndefined, World
from lanewise.support.errors import Error, Unsupported

MOST_PATHS = 64
MOST_REPLAYS = 3
TRIALS = 12  # inputs that a function with loops is tested on
PATIENCE = 2.0  # seconds to look for one such input, however short the time limit
SKEW = 0x5000  # moves private objects, within their margins and keeping their alignment
DEEPEST_TERM = 20_000


def compare_functions(
    module: Module, before: Function, after_module: Module, after: Function, settings: Settings
) -> Verdict:
    """Whether `after` refines `before`."""
    types = [
        [part.type for parameter in one.signature.parameters for part in parameter.parts] for one in (before, after)
    ]
    if types[0] != types[1]:
        return Verdict(before.name, UNSUPPORTED, "two functions whose arguments differ")
    assumptions = [] if settings.strict else ["poison in the second function is a fixed, arbitrary value"]
    if any(value.type.is_scalable for inst in before.insts() for value in inst.defs):
        assumptions.append(f"vscale is {settings.vscale}")
    if flushed_widths(after):
        assumptions.append("the second function flushes denormals wherever its mode allows")

    def run(world: World) -> list[Lanes]:
        world.module = after_module
        return run_function(after, world.problem.arguments, world)

    return _Comparison(module, before, run, settings, assumptions).verdict()


def compare_with_code(module: Module, function: Function, machine: Machine, settings: Settings) -> Verdict:
    """Whether the machine's code for the function refines it."""

    def run(world: World) -> list[Lanes]:
        return [[Lane(bits) for bits in lanes] for lanes in machine.run(function, world)]

    return _Comparison(module, function, run, replace(settings, vscale=machine.vscale), machine.assumptions).verdict()


class _Comparison:
    def __init__(
        self,
        module: Module,
        before: Function,
        run_after: Callable[[World], list[Lanes]],
        settings: Settings,
        assumptions: Sequence[str],
    ) -> None:
        self.module = module
        self.before = before
        self.run_after = run_after
        self.settings = settings
        self.assumptions = dict.fromkeys(assumptions)
        self.doubt = ""  # why there is no proof
        self.may_reassociate = False

    def verdict(self) -> Verdict:
        name = self.before.name
        sys.setrecursionlimit(max(sys.getrecursionlimit(), DEEPEST_TERM))
        try:
            try:
                example = self._prove()
            except NeedsNumbers as obstacle:
                self.doubt = f"it has {obstacle.construct}"
                example = self._test()
        except AlwaysUndefined as cause:
            return Verdict(name, PROVED, f"any code will do, as on every input it has {cause}")
        except Error as error:
            return Verdict(name, UNSUPPORTED, error.construct if isinstance(error, Unsupported) else error.message)
        if example is not None and self.may_reassociate:
            return Verdict(name, UNSUPPORTED, "floats that may be added in any order, and are added in another")
        if example is not None:
            return Verdict(name, REFUTED, counterexample=example)
        return Verdict(name, TESTED if self.doubt else PROVED, self.doubt, list(self.assumptions))

    def _paths(self, problem: Problem) -> Iterator[Refinement]:
        """The question to ask for each path through the second function."""
        before = World(problem, self.module, CHOICE)
        wanted = run_function(self.before, problem.arguments, before)
        self.may_reassociate |= before.may_reassociate
        written = ((run.base, offset) for run in before.memory.runs for offset in run.bytes)
        if not problem.layout.constant_reads.isdisjoint(written):
            raise AlwaysUndefined("a write to constant memory")
        trails: list[tuple[bool, ...]] = [()]
        for number in count():
            if not trails or problem.terms.false in problem.facts:
                return
            if number == MOST_PATHS:
                raise NeedsNumbers(f"more than {MOST_PATHS} paths")
            after = World(problem, self.module, ARBITRARY, trails.pop())
            asked = obligations(before, wanted, after, self.run_after(after))
            trails += after.forks
            if before.is_approximate or any((one.wanted.kinds | one.found.kinds) & APPROXIMATION for one in asked):
                self.doubt = "it uses an approximate operation"
                problem.prover.may_solve = problem.point is not None
            self._note_assumptions(problem, after)
            yield Refinement(problem.prover, problem.facts + after.path, asked)

    def _note_assumptions(self, problem: Problem, after: World) -> None:
        if any(term.op == "fnan" for term in problem.terms.nodes.values()):
            self.assumptions["arithmetic in the second function makes no NaN but the default one"] = None
        if problem.bases or after.memory.runs:
            self.assumptions["no other thread writes the memory that it uses, and no read faults"] = None
        if problem.stack:
            self.assumptions["a local variable is reached only through its own address plus an offset"] = None
        if problem.layout.unwritten or problem.layout.unaliased:
            self.assumptions["constant memory and noalias arguments overlap nothing that is written"] = None

    def _prove(self) -> Counterexample | None:
        problem, replays = Problem(self.module, self.before, self.settings, None), 0
        for refinement in self._paths(problem):
            for point in refinement.doubts():
                if point is None:
                    self.doubt = self.doubt or "no proof was found in time"
                    continue
                self.doubt = self.doubt or "no proof covers every choice that the first function leaves open"
                replays += 1
                example = self._replay(point)[0] if replays <= MOST_REPLAYS else None
                if example is not None:
                    return self._plainer(point) or example
        return None

    def _plainer(self, point: Point) -> Counterexample | None:
        """The same input for the first work-item, if that is a counterexample too."""
        explicit = {name: number for name, number in point.named.items() if not (number and is_implicit(name))}
        return self._replay(Point(explicit, point.memory.copy(), point.pool))[0] if explicit != point.named else None

    def _replay(self, point: Point) -> tuple[Counterexample | None, bool]:
        """Run both functions on one input. Also says whether the first one's behaviour is defined there."""
        problem = Problem(self.module, self.before, self.settings, point)
        example, is_defined = self._run_both(problem)
        if example is not None and (problem.stack or problem.symbols):
            again = self._run_both(Problem(self.module, self.before, replace(self.settings, skew=SKEW), point))[0]
            if again is None or again.before != example.before:
                raise Unsupported("a result that depends on where a local variable or a constant lies")
        return example, is_defined

    def _run_both(self, problem: Problem) -> tuple[Counterexample | None, bool]:
        try:
            for refinement in self._paths(problem):
                for doubt in refinement.doubts():
                    difference = doubt and refinement.difference(doubt)
                    if difference:
                        return describe(problem, self.before, *difference), True
        except AlwaysUndefined:
            return None, False
        return None, problem.terms.false not in problem.facts

    def _test(self) -> Counterexample | None:
        passed, start = 0, process_time()
        for seed in range(4 * TRIALS):
            if passed == TRIALS or process_time() - start > max(self.settings.seconds, 0 if passed else PATIENCE):
                break
            try:
                example, is_defined = self._replay(Trial(self.before, seed))
            except NeedsNumbers:
                continue
            if example is not None:
                return example
            passed += is_defined
        if not passed:
            raise Unsupported("a loop that is too long, or undefined, on every input tried")
        return None
