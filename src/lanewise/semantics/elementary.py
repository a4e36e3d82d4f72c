"""The functions that hardware and libraries only approximate, on arrays of doubles. No compile imports this."""

from __future__ import annotations

import numpy as np

from lanewise.support.hints import Any, Callable, Final


def _sine_of_turns(x: Any) -> Any:
    turn = np.fmod(x, 1.0)
    nearest = np.rint(2 * turn)
    return np.where(x == 0, x, np.sin(2 * np.pi * (turn - nearest / 2)) * (1 - 2 * (nearest % 2)) + 0.0)


FUNCTIONS: Final[dict[str, Callable[..., Any]]] = {
    "rcp": lambda x: 1 / x,
    "rsq": lambda x: 1 / np.sqrt(x),
    "sqrt": np.sqrt,
    "div": np.divide,
    "exp": np.exp,
    "exp2": np.exp2,
    "exp10": lambda x: np.power(10.0, x),
    "log": np.log,
    "log2": np.log2,
    "log10": np.log10,
    "pow": np.power,
    "sin": np.sin,
    "cos": np.cos,
    "tan": np.tan,
    "sin_turns": _sine_of_turns,
    "cos_turns": lambda x: _sine_of_turns(np.fmod(x, 1.0) + 0.25),
    "asin": np.arcsin,
    "acos": np.arccos,
    "atan": np.arctan,
    "atan2": np.arctan2,
    "sinh": np.sinh,
    "cosh": np.cosh,
    "tanh": np.tanh,
}
