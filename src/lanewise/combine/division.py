"""Division by a constant as a multiplication, after Granlund and Montgomery. Each function binds a rule's numbers."""

from __future__ import annotations

from lanewise.analysis.known_bits import active_bits
from lanewise.ir import opcodes as op
from lanewise.rewrite.matching import Match
from lanewise.support.integers import is_power_of_two, log2, trailing_zeros


def reciprocal(divisor: int, dividend_bits: int, width: int) -> tuple[int, int]:
    """The least `shift`, and a `factor`, with x * factor >> width + shift == x // divisor for x <= 2 ** dividend_bits.

    (At the bound itself this holds for the negative dividend that a signed division needs.)
    """
    shift = 0
    while True:
        power = 1 << width + shift
        factor = power // divisor + 1
        if (factor * divisor - power) << dividend_bits <= power:
            return factor, shift
        shift += 1


def unsigned_factor_fits(m: Match) -> bool:
    """An even divisor can be made to fit by shifting the dividend first."""
    divisor, width = m.number("c"), m.type.bits
    for before in (0, trailing_zeros(divisor)) if divisor > 2 and not is_power_of_two(divisor) else ():
        factor, after = reciprocal(divisor >> before, max(active_bits(m["x"]) - before, 0), width)
        if not factor >> width:
            return m.bind("before", before) and m.bind("factor", factor) and m.bind("after", after)
    return False


def unsigned_factor_overflows(m: Match) -> bool:
    if m.number("c") < 3:
        return False
    factor, after = reciprocal(m.number("c"), m.type.bits, m.type.bits)
    return factor >> m.type.bits == 1 and m.bind("factor", factor) and m.bind("after", after - 1)


def signed_factor(m: Match, overflows: bool) -> bool:
    divisor, width = m.signed("c"), m.type.bits
    if divisor < 3:
        return False
    factor, after = reciprocal(divisor, width - 1, width)
    return bool(factor >> width - 1) == overflows and m.bind("factor", factor) and m.bind("after", after)


def exact_inverse(m: Match) -> bool:
    divisor = m.signed("c") if m.root.op is op.SDIV else m.number("c")
    if not divisor:
        return False
    before = trailing_zeros(divisor)
    return m.bind("before", before) and m.bind("factor", pow(divisor >> before, -1, 1 << m.type.bits))


def power_of_two(m: Match) -> bool:
    return is_power_of_two(m.number("c")) and m.bind("log", log2(m.number("c")))
