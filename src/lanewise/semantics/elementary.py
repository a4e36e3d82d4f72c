"""The functions that hardware and libraries only approximate, on Python floats, with IEEE 754's special cases."""

from __future__ import annotations

import math

from lanewise.support.hints import Callable, Final


def _reciprocal(x: float) -> float:
    return 1 / x if x else math.copysign(math.inf, x)


def _power(x: float, y: float) -> float:
    if x == 0 and y < 0:
        return math.copysign(math.inf, x) if y % 2 == 1 else math.inf
    try:
        return math.pow(x, y)
    except OverflowError:
        return -math.inf if x < 0 and y % 2 == 1 else math.inf


def _sine_of_turns(x: float) -> float:
    turn = math.fmod(x, 1.0)
    nearest = round(2 * turn)
    size = math.sin(2 * math.pi * (turn - nearest / 2))
    return math.copysign(0.0, x) if not size else -size if nearest % 2 else size


_FUNCTIONS: Final[dict[str, Callable[..., float]]] = {
    **{name: getattr(math, name) for name in ("sqrt", "exp", "exp2", "log", "log2", "log10", "sin", "cos", "tan")},
    **{name: getattr(math, name) for name in ("asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh")},
    "rcp": _reciprocal,
    "rsq": lambda x: _reciprocal(math.sqrt(x)),
    "exp10": lambda x: _power(10.0, x),
    "pow": _power,
    "sin_turns": _sine_of_turns,
    "cos_turns": lambda x: _sine_of_turns(math.fmod(x, 1.0) + 0.25) + 0.0,
}


def approximate(function: str, operands: list[float]) -> float:
    if function.startswith("log") and operands[0] == 0:
        return -math.inf
    try:
        return _FUNCTIONS[function](*operands)
    except ValueError:
        return math.nan
    except OverflowError:
        return math.copysign(math.inf, operands[0]) if function == "sinh" else math.inf
