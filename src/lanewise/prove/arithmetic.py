"""Terms as formulas over unbounded integers, for z3. Wide products and quotients are easy here and hopeless as bits.

Each slice of a term is a variable of its own, so a product of slices expands to the same monomials on both sides.
What is not arithmetic is left open, which only makes a formula harder to prove.
"""

from __future__ import annotations

from itertools import accumulate, pairwise
from typing import Any

import z3

from lanewise.prove.terms import Term, upper_bound, walk
from lanewise.support.integers import signed

Formula = Any


class _Translation:
    def __init__(self, terms: list[Term]) -> None:
        self.context = z3.Context()
        self.facts: list[Formula] = []
        self.values: dict[Term, Formula] = {}
        self.cuts: dict[Term, set[int]] = {}
        self.parts: dict[Term, dict[int, Formula]] = {}
        for term in terms:
            if term.op == "extract":
                self.cuts.setdefault(term.args[0], set()).update((term.parameter, term.parameter + term.width))
        for term in terms:
            self.values[term] = self._cut(term, self._translate(term, [self.values[arg] for arg in term.args]))

    def _number(self, number: int) -> Formula:
        return z3.IntVal(number, self.context)

    def _unknown(self, width: int) -> Formula:
        variable = z3.FreshInt(ctx=self.context)
        self.facts += [variable >= 0, variable < 1 << width]
        return variable

    def _cut(self, term: Term, value: Formula | None) -> Formula:
        if term not in self.cuts:
            return self._unknown(term.width) if value is None else value
        bounds = pairwise(sorted({0, term.width, *self.cuts[term]}))
        self.parts[term] = {low: self._unknown(end - low) for low, end in bounds}
        whole = z3.Sum([part * (1 << low) for low, part in self.parts[term].items()])
        if value is not None:
            self.facts.append(whole == value)
        return whole

    def _wrapped(self, value: Formula, width: int, least: int, most: int) -> Formula:
        if least >= 0 and most >> width == 0:
            return value
        rest, turns = self._unknown(width), z3.FreshInt(ctx=self.context)
        self.facts += [value == rest + turns * (1 << width), turns >= least >> width, turns <= most >> width]
        return rest

    def _signed(self, term: Term) -> Formula:
        value, half = self.values[term], 1 << term.width - 1
        return z3.If(value >= half, value - 2 * half, value)

    def _truth(self, condition: Formula) -> Formula:
        return z3.If(condition, self._number(1), self._number(0))

    def _translate(self, term: Term, args: list[Formula]) -> Formula | None:
        op, width = term.op, term.width
        if op == "const":
            return self._number(term.parameter)
        if op == "extract":
            start = term.parameter
            return z3.Sum(
                [
                    part * (1 << low - start)
                    for low, part in self.parts[term.args[0]].items()
                    if 0 <= low - start < width
                ]
            )
        if op == "concat":
            return z3.Sum(
                [arg * (1 << low) for arg, low in zip(args, accumulate(term.parameter, initial=0), strict=False)]
            )
        if op == "sum":
            factors, offset = [signed(factor, width) for factor in term.parameter[0]], term.parameter[1]
            ends = [factor * upper_bound(arg) for arg, factor in zip(term.args, factors, strict=True)]
            total = z3.Sum([arg * factor for arg, factor in zip(args, factors, strict=True)]) + offset
            return self._wrapped(
                total, width, offset + sum(min(e, 0) for e in ends), offset + sum(max(e, 0) for e in ends)
            )
        if op == "mul":
            return self._wrapped(args[0] * args[1], width, 0, upper_bound(term.args[0]) * upper_bound(term.args[1]))
        if op in ("udiv", "urem", "sdiv", "srem"):
            return self._division(term)
        return self._logic(term, args)

    def _division(self, term: Term) -> Formula:
        if term.op[0] == "u" and term.args[1].op == "const" and term.args[1].parameter:
            a, b = (self.values[arg] for arg in term.args)
            return a / b if term.op == "udiv" else a % b
        a, b = (self._signed(arg) if term.op[0] == "s" else self.values[arg] for arg in term.args)
        size = z3.If(b == 0, -1, z3.Abs(a) / z3.Abs(b))
        quotient, limit = z3.If((a < 0) != (b < 0), -size, size), 1 << term.width
        result = quotient if term.op.endswith("div") else a - quotient * b
        return z3.If(result < 0, result + limit, result)

    def _logic(self, term: Term, args: list[Formula]) -> Formula | None:
        op, full = term.op, (1 << term.width) - 1
        if op in ("not", "fill"):
            return full - args[0] if op == "not" else args[0] * full
        if op == "select":
            return z3.If(args[0] == 1, args[1], args[2])
        if op in ("eq", "ult"):
            return self._truth(args[0] == args[1] if op == "eq" else args[0] < args[1])
        if op == "slt":
            return self._truth(self._signed(term.args[0]) < self._signed(term.args[1]))
        if op in ("umin", "umax"):
            return z3.If(args[0] < args[1], *(args if op == "umin" else args[::-1]))
        if op in ("and", "or", "xor") and term.width == 1:
            return self._truth({"and": z3.And, "or": z3.Or, "xor": z3.Xor}[op](args[0] == 1, args[1] == 1))
        return None


def holds_on_integers(goal: Term, seconds: float) -> bool:
    """True if it is proved."""
    translation = _Translation(walk([goal]))
    solver = z3.Solver(ctx=translation.context)
    solver.set("timeout", max(int(seconds * 1000), 1))
    solver.add(*(z3.simplify(fact, som=True) for fact in [*translation.facts, translation.values[goal] == 0]))
    return bool(solver.check() == z3.unsat)
