"""The words of `meanings` for floats, in the manner of `integer_words`."""

from __future__ import annotations

from lanewise.ir.flags import FLOAT_PREDICATES
from lanewise.semantics import floats
from lanewise.semantics.formats import BFLOAT, DOWN, NEAREST_AWAY, NEAREST_EVEN, SINGLE, TO_ODD, TOWARD_ZERO, UP, ieee
from lanewise.semantics.integer_words import Word
from lanewise.support.hints import Final


def _fcmp(predicate: int) -> Word:
    return lambda a, b: floats.compare(predicate, a, b)


def _rounding(mode: int) -> Word:
    return lambda a: floats.round_to_integral(a, mode)


def _approximation(function: str) -> Word:
    return lambda *operands: floats.approximate(function, list(operands))


_APPROXIMATE: Final = "rcp rsq exp2 log2 sin cos sin_turns cos_turns"  # the last two take whole turns, not radians

FLOAT_WORDS: Final[dict[str, Word]] = {
    **{f"fcmp.{name}": _fcmp(predicate) for name, predicate in FLOAT_PREDICATES.items()},
    **{name: _approximation(name) for name in _APPROXIMATE.split()},
    "approximate_sqrt": _approximation("sqrt"),
    "fadd": floats.add,
    "fsub": floats.sub,
    "fmul": floats.mul,
    "fdiv": floats.div,
    "frem": floats.rem,
    "fsqrt": floats.sqrt,
    "fma": floats.fma,
    "fma.down": lambda a, b, c: floats.fma(a, b, c, DOWN),
    "fma.up": lambda a, b, c: floats.fma(a, b, c, UP),
    "fmad": lambda a, b, c: floats.add(floats.mul(a, b), c),
    "fneg": floats.neg,
    "fabs": floats.absolute,
    "fcopysign": floats.copysign,
    "fcanonicalize": floats.canonical,
    "flush": floats.flush,
    "flush_single": lambda a: floats.flush(a) if a.width == 32 else a,
    "fminimumnum": lambda a, b: floats.extreme_number(a, b, False),
    "fmaximumnum": lambda a, b: floats.extreme_number(a, b, True),
    "fminnum_ieee": lambda a, b: floats.extreme_ieee(a, b, False),
    "fmaxnum_ieee": lambda a, b: floats.extreme_ieee(a, b, True),
    "fminimum": lambda a, b: floats.extreme(a, b, False),
    "fmaximum": lambda a, b: floats.extreme(a, b, True),
    "frint": _rounding(NEAREST_EVEN),
    "ftrunc": _rounding(TOWARD_ZERO),
    "ffloor": _rounding(DOWN),
    "fceil": _rounding(UP),
    "fround": _rounding(NEAREST_AWAY),
    "fldexp": floats.ldexp,
    "frexp_mant": lambda a: floats.frexp(a)[0],
    "frexp_exp": lambda a: floats.frexp(a)[1],
    "is_nan": floats.is_nan,
    "is_signaling": floats.is_signaling,
    "is_infinite": floats.is_infinite,
    "is_zero": floats.is_zero,
    "is_fpclass": floats.is_class,
    "fconvert": lambda width, a: floats.convert(a, ieee(width)),
    "fconvert.rtz": lambda width, a: floats.convert(a, ieee(width), TOWARD_ZERO),
    "fconvert.odd": lambda width, a: floats.convert(a, ieee(width), TO_ODD),
    "from_bfloat": lambda a: floats.convert(a, SINGLE, format=BFLOAT),
    "to_bfloat": lambda a: floats.convert(a, BFLOAT),
    "sitofp": lambda width, a: floats.from_int(a, ieee(width), True),
    "uitofp": lambda width, a: floats.from_int(a, ieee(width), False),
    "fptosi_sat": lambda width, a: floats.to_int(a, width, True),
    "fptoui_sat": lambda width, a: floats.to_int(a, width, False),
}
