"""Terms: the domain in which proofs are made. Equal terms are one object, and `normal` rewrites each as it is made.

Besides the primitives there are `const`, `var`, `not`, `byte` (of the initial memory, at an address), `fill` (copies
of one bit) and `sum` (its parameter holds a factor for each operand, and a constant).
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from itertools import accumulate
from operator import mul
from typing import Any

from lanewise.semantics.bits import Bits, primitive

# What a term holds, as bits of `Term.kinds`. The first three are the kinds of variable.
INPUT = 1  # both functions see it
ARBITRARY = 2  # the second function must be right whatever it is
CHOICE = 4  # the first function may take whichever value suits
MEMORY = 8
APPROXIMATION = 16


class Term:
    __slots__ = ("args", "kinds", "number", "op", "parameter", "width")

    def __init__(self, op: str, width: int, args: tuple[Term, ...], parameter: Any, number: int) -> None:
        self.op = op
        self.width = width
        self.args = args
        self.parameter = parameter  # a constant's value; a variable's kind and name
        self.number = number  # in order of making, so greater than its operands'
        self.kinds: int = parameter[0] if op == "var" else {"byte": MEMORY, "fapproximate": APPROXIMATION}.get(op, 0)
        for arg in args:
            self.kinds |= arg.kinds

    def __repr__(self) -> str:
        return self.text(5)

    def text(self, depth: int) -> str:
        if not self.args:
            return f"{self.parameter:#x}" if self.op == "const" else str(self.parameter[1])
        head = f"{self.op}:{self.width}" + (f"@{self.parameter}" if self.op in ("extract", "sum") else "")
        return f"({head} {' '.join(arg.text(depth - 1) for arg in self.args) if depth else '...'})"

    def equals(self, number: int) -> bool:
        return self.op == "const" and bool(self.parameter == number & (1 << self.width) - 1)


def walk(roots: Iterable[Term], is_leaf: Callable[[Term], bool] = lambda term: False) -> list[Term]:
    """Each term below the roots once, after its operands."""
    seen: dict[Term, None] = dict.fromkeys(roots)
    pending = list(seen)
    while pending:
        term = pending.pop()
        if not is_leaf(term):
            for arg in term.args:
                if arg not in seen:
                    seen[arg] = None
                    pending.append(arg)
    return sorted(seen, key=lambda term: term.number)


def variables(roots: Iterable[Term], kinds: int) -> list[Term]:
    found = walk(roots, lambda term: not term.kinds & kinds)
    return [term for term in found if term.op == "var" and term.kinds & kinds]


def conjuncts(term: Term, holds: bool = True) -> list[tuple[Term, bool]]:
    """Conditions and their values, which together say just that the term has the value `holds`."""
    found: dict[tuple[Term, bool], bool] = {}
    pending = [(term, holds)]
    while pending:
        term, holds = item = pending.pop()
        if item not in found:
            found[item] = term.op not in ("not", "and" if holds else "or")
            if not found[item]:
                pending += [(arg, holds != (term.op == "not")) for arg in reversed(term.args)]
    return [item for item, is_whole in found.items() if is_whole]


def upper_bound(term: Term) -> int:
    """As far as its top two levels tell."""
    full = (1 << term.width) - 1
    if term.op == "concat":
        lows = accumulate(term.parameter, initial=0)
        return sum((arg.parameter if arg.op == "const" else (1 << arg.width) - 1) << next(lows) for arg in term.args)
    if term.op == "sum":
        factors, offset = term.parameter
        return int(min(offset + sum(map(mul, factors, map(upper_bound, term.args))), full))
    return int(term.parameter) if term.op == "const" else full


def compute(term: Term, operands: list[Bits]) -> Bits:
    """The value of an inner term in the domain of its operands' values."""
    if term.op == "not":
        return ~operands[0]
    if term.op == "fill":
        return operands[0].sext(term.width)
    if term.op == "sum":
        factors, offset = term.parameter
        parts = [
            operand if factor == 1 else operand * factor for operand, factor in zip(operands, factors, strict=True)
        ]
        total = sum(parts[1:], parts[0])
        return total + offset if offset else total
    return primitive(term.op, term.width, operands, term.parameter)


class Valuation:
    """The values of terms in a concrete domain, given those of variables and of memory."""

    def __init__(self) -> None:
        self.values: dict[Term, Bits] = {}

    def variable(self, term: Term) -> Bits:
        raise NotImplementedError

    def byte(self, space: int, address: Bits) -> Bits:
        raise NotImplementedError

    def __getitem__(self, root: Term) -> Bits:
        values = self.values
        for term in walk([root], values.__contains__):
            if term in values:
                continue
            if not term.args:
                values[term] = Bits(term.width, term.parameter) if term.op == "const" else self.variable(term)
            elif term.op == "byte":
                values[term] = self.byte(term.parameter, values[term.args[0]])
            else:
                values[term] = compute(term, [values[arg] for arg in term.args])
        return values[root]


Substitution = Mapping[Term, Term]
