"""The functions of libm and compiler-rt that are generic opcodes by another name."""

from __future__ import annotations

from collections.abc import Callable

from lanewise.ir import opcodes as op
from lanewise.ir.opcodes import Opcode
from lanewise.ir.types import BF16, S16, S32, S64, Type, scalar
from lanewise.semantics.bits import Bits, constant
from lanewise.semantics.lanes import Step, meaning_of, results_of
from lanewise.support.errors import Unsupported

_SAME_NAME = "sqrt abs ceil floor rint nearbyint copysign ldexp pow exp exp2 exp10 log log2 log10 sin cos tan asin acos"
_LIBM = {name: op.GENERIC["G_F" + name.upper()] for name in f"{_SAME_NAME} atan atan2 sinh cosh tanh".split()}
_LIBM |= {
    "fabs": _LIBM.pop("abs"), "fmod": op.FREM, "fma": op.FMA, "fmin": op.FMINNUM, "fmax": op.FMAXNUM,
    "trunc": op.INTRINSIC_TRUNC, "round": op.INTRINSIC_ROUND, "roundeven": op.INTRINSIC_ROUNDEVEN,
}  # fmt: skip
_FLOATS = {"hf": S16, "bf": BF16, "sf": S32, "df": S64, "tf": scalar(128)}
_INTEGERS = {"si": S32, "di": S64, "ti": scalar(128)}
_INTEGER_HELPERS = {"div": op.SDIV, "udiv": op.UDIV, "mod": op.SREM, "umod": op.UREM, "mul": op.MUL}
_FLOAT_HELPERS = {"add": op.FADD, "sub": op.FSUB, "mul": op.FMUL, "div": op.FDIV}


def _table() -> dict[str, tuple[Opcode, Type, Type]]:
    table = {
        name + end: (opcode, type, type) for name, opcode in _LIBM.items() for end, type in (("", S64), ("f", S32))
    }
    for i, integer in _INTEGERS.items():
        table |= {f"__{name}{i}3": (opcode, integer, integer) for name, opcode in _INTEGER_HELPERS.items()}
    for f, real in _FLOATS.items():
        table |= {f"__{name}{f}3": (opcode, real, real) for name, opcode in _FLOAT_HELPERS.items()}
        for g, other in _FLOATS.items():
            table[f"__{'trunc' if other.bits < real.bits else 'extend'}{f}{g}2"] = (op.FPEXT, other, real)
        for i, integer in _INTEGERS.items():
            table |= {f"__fix{f}{i}": (op.FPTOSI, integer, real), f"__fixuns{f}{i}": (op.FPTOUI, integer, real)}
            table |= {f"__float{i}{f}": (op.SITOFP, real, integer), f"__floatun{i}{f}": (op.UITOFP, real, integer)}
    return table


LIBRARY = _table()  # the opcode, the result's type and the first argument's


def arity(name: str) -> int:
    return len(LIBRARY[name][0].shape.partition(":")[2])


def call_library(name: str, arguments: list[Bits], choose: Callable[[int], Bits] | None = None) -> Bits:
    """Arguments may be whole registers, and more than are needed."""
    if name not in LIBRARY:
        raise Unsupported(f"a call to '{name}'")
    opcode, result, source = LIBRARY[name]
    widths = [source.bits, 32] if opcode is op.FLDEXP else [source.bits] * arity(name)
    meaning, step = meaning_of(opcode), Step([result], source, 0, 0, choose or (lambda width: constant(width, 0)))
    assert meaning is not None
    return results_of(meaning, step, [bits.trunc(width) for bits, width in zip(arguments, widths, strict=False)])[0]
