"""The `libcall` action: operations that libm, libc or the compiler's run-time library does."""

from __future__ import annotations

from lanewise.ir import opcodes as op
from lanewise.ir.code import Inst, Value
from lanewise.ir.flags import EQ, GREATER, LESS, NE, SGE, SGT, SLE, SLT, UNORDERED, inverted
from lanewise.ir.memory import Memory, StackSlot
from lanewise.ir.numbers import FORMATS
from lanewise.ir.signature import Parameter, Part, void_signature
from lanewise.ir.types import S1, S32, Type, pointer
from lanewise.legalize.legalizer import Legalizer
from lanewise.support.hints import Final

# In a name, {r} and {a} are the run-time library's letters for the result and the first operand, and {m} is libm's
# suffix. After the name comes the kind of the result and of each operand: float or integer.
ROUTINES: Final = {
    op.MUL: "__mul{r}3 iii", op.SDIV: "__div{r}3 iii", op.UDIV: "__udiv{r}3 iii", op.SREM: "__mod{r}3 iii",
    op.UREM: "__umod{r}3 iii",
    op.FADD: "__add{r}3 fff", op.FSUB: "__sub{r}3 fff", op.FMUL: "__mul{r}3 fff", op.FDIV: "__div{r}3 fff",
    op.FPOWI: "__powi{r}2 ffi", op.FPEXT: "__extend{a}{r}2 ff", op.FPTRUNC: "__trunc{a}{r}2 ff",
    op.FPTOSI: "__fix{a}{r} if", op.FPTOUI: "__fixuns{a}{r} if", op.SITOFP: "__float{a}{r} fi",
    op.UITOFP: "__floatun{a}{r} fi",
    op.FREM: "fmod{m} fff", op.FMA: "fma{m} ffff", op.FSQRT: "sqrt{m} ff", op.FLDEXP: "ldexp{m} ffi",
    op.FFREXP: "frexp{m} ffi", op.FMINNUM: "fmin{m} fff", op.FMAXNUM: "fmax{m} fff", op.FCEIL: "ceil{m} ff",
    op.FFLOOR: "floor{m} ff", op.FRINT: "rint{m} ff", op.FNEARBYINT: "nearbyint{m} ff",
    op.INTRINSIC_TRUNC: "trunc{m} ff", op.INTRINSIC_ROUND: "round{m} ff", op.INTRINSIC_ROUNDEVEN: "roundeven{m} ff",
    op.FMINIMUMNUM: "fminimum_num{m} fff", op.FMAXIMUMNUM: "fmaximum_num{m} fff",
    op.INTRINSIC_LRINT: "llrint{m} if", op.LROUND: "llround{m} if",
    op.FPOW: "pow{m} fff", op.FATAN2: "atan2{m} fff", op.FEXP: "exp{m} ff", op.FEXP2: "exp2{m} ff",
    op.FEXP10: "exp10{m} ff", op.FLOG: "log{m} ff", op.FLOG2: "log2{m} ff", op.FLOG10: "log10{m} ff",
    op.FSIN: "sin{m} ff", op.FCOS: "cos{m} ff", op.FTAN: "tan{m} ff", op.FASIN: "asin{m} ff", op.FACOS: "acos{m} ff",
    op.FATAN: "atan{m} ff", op.FSINH: "sinh{m} ff", op.FCOSH: "cosh{m} ff", op.FTANH: "tanh{m} ff",
}  # fmt: skip
# For a float predicate, the routine and how its result compares with zero where the predicate holds.
COMPARISONS: Final = {
    EQ: ("eq", EQ), LESS: ("lt", SLT), LESS | EQ: ("le", SLE), GREATER: ("gt", SGT), GREATER | EQ: ("ge", SGE),
    UNORDERED: ("unord", NE),
}  # fmt: skip
BLOCK_ROUTINES: Final = {op.MEMCPY: "memcpy", op.MEMMOVE: "memmove", op.MEMSET: "memset"}
LETTERS: Final = {16: "h", 32: "s", 64: "d", 128: "t"}
LIBM_SUFFIXES: Final = {32: "f", 64: "", 128: "l"}


def libcall(b: Legalizer, inst: Inst) -> list[Value] | None:
    args = inst.args
    if inst.op in BLOCK_ROUTINES:
        middle = b.resize(args[1], 32, op.ZEXT) if inst.op is op.MEMSET else args[1]
        call(b, BLOCK_ROUTINES[inst.op], "-iii", S32, [args[0], middle, b.resize(args[2], args[0].type.bits, op.ZEXT)])
        return []
    if inst.op is op.FCMP:
        return _compare(b, inst) if args[0].type.bits in LIBM_SUFFIXES and not args[0].type.is_vector else None
    if inst.op not in ROUTINES:
        return None
    name, kinds = ROUTINES[inst.op].split()
    type, first = inst.defs[0].type, args[0].type
    if type.is_vector or not _is_served(type, kinds[0]) or not _is_served(first, kinds[1]):
        return None
    if "{m}" in name and first.bits not in LIBM_SUFFIXES:
        return None
    name = name.format(r=_letters(type, kinds[0]), a=_letters(first, kinds[1]), m=LIBM_SUFFIXES.get(first.bits))
    if inst.op is op.FFREXP:
        return _frexp(b, inst, name)
    if kinds == "ffi":
        args = [args[0], _as_int(b, args[1], inst.op is op.FPOWI)]
    if name.startswith("ll"):
        return [b.resize(call(b, name, kinds, type.with_bits(64), args)[0], type.bits, op.SEXT)]
    return call(b, name, kinds, type, args)


def _compare(b: Legalizer, inst: Inst) -> list[Value]:
    """Each routine decides one predicate. The others are their negations, or two of them together."""
    predicate, left, right = inst.imm, inst.args[0], inst.args[1]
    if predicate in COMPARISONS:
        stem, test = COMPARISONS[predicate]
        return [b.icmp(test, call(b, f"__{stem}{_letters(left.type, 'f')}2", "iff", S32, [left, right])[0], 0)]
    if predicate == NE:
        return [b.binary(op.OR, b.fcmp(LESS, left, right), b.fcmp(GREATER, left, right))]
    return [b.binary(op.XOR, b.fcmp(inverted(predicate, True), left, right), 1) if predicate else b.constant(S1, 0)]


def _is_served(type: Type, kind: str) -> bool:
    return type.bits in LETTERS and (kind == "f" or type.bits >= 32)


def _letters(type: Type, kind: str) -> str:
    return "bf" if type.is_bfloat else LETTERS[type.bits] + kind


def _as_int(b: Legalizer, exponent: Value, keeps_parity: bool) -> Value:
    """Beyond an int's range only the sign matters, and for a power whether it is odd."""
    if exponent.type.bits > 32:
        clamped = b.binary(op.SMAX, b.binary(op.SMIN, exponent, (1 << 31) - 1), -1 << 31)
        odd = b.binary(op.AND, exponent, 1)
        exponent = b.binary(op.OR, b.binary(op.AND, clamped, -2), odd) if keeps_parity else clamped
    return b.resize(exponent, 32, op.SEXT)


def _frexp(b: Legalizer, inst: Inst, name: str) -> list[Value]:
    slot = StackSlot(4, 4)
    b.function.slots.append(slot)
    address = b.value(op.FRAME_INDEX, _address_type(b), [], info=slot)
    fraction = call(b, name, "ffi", inst.defs[0].type, [inst.args[0], address])[0]
    return [fraction, b.resize(b.load(S32, address, Memory(S32, 4)), inst.defs[1].type.bits, op.SEXT)]


def _address_type(b: Legalizer) -> Type:
    return pointer(0, b.context.xlen)


def call(b: Legalizer, name: str, kinds: str, result: Type, args: list[Value]) -> list[Value]:
    """`kinds` as in ROUTINES, with `-` for no result. The table's context gives an address's width as `xlen`."""
    args = [b.bits_of(value) if value.type.is_bfloat else value for value in args]
    types = [] if kinds[0] == "-" else [result.with_bits(result.bits)]
    signature = void_signature()
    signature.parameters = [_parameter(value.type, kinds[at + 1]) for at, value in enumerate(args)]
    if types:
        signature.result = _parameter(types[0], kinds[0])
    callee = b.value(op.GLOBAL_VALUE, _address_type(b), [], info=name)
    return [b.cast(value, result) for value in b.emit(op.CALL, types, [callee, *args], info=signature)]


def _parameter(type: Type, kind: str) -> Parameter:
    attributes = {"signext": 1} if kind == "i" and type is S32 else {}
    part = Part(type, FORMATS[type.bits] if kind == "f" else "")
    return Parameter("", [part], type.bits // 8, type.bits // 8, attributes)
