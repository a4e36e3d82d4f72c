"""Compute narrow integers in a wider type: extend the operands as the operation needs, and truncate the results."""

from __future__ import annotations

from lanewise.analysis.known_bits import sign_bits
from lanewise.ir import opcodes as op
from lanewise.ir.code import Inst, Value
from lanewise.ir.flags import EXACT, NO_TRAP, SIGNED
from lanewise.ir.opcodes import Opcode
from lanewise.legalize.legalizer import Legalizer
from lanewise.legalize.table import indexed_types, type_indices
from lanewise.support.hints import Final
from lanewise.support.integers import ones

_ANY: Final = (
    op.ADD, op.SUB, op.MUL, op.AND, op.OR, op.XOR, op.SHL, op.SELECT, op.FREEZE, op.SEXT_INREG, op.UBFX, op.SBFX,
    op.VP_LIMIT, op.VP_MERGE, op.VP_REVERSE, op.VP_SPLICE, op.VECTOR_COMPRESS,
)  # fmt: skip
_SIGNED: Final = (op.SDIV, op.SREM, op.SDIVREM, op.SMIN, op.SMAX, op.ABS, op.ABDS, op.ASHR, op.ASSERT_SEXT)
_UNSIGNED: Final = (
    op.UDIV, op.UREM, op.UDIVREM, op.UMIN, op.UMAX, op.ABDU, op.LSHR, op.USUBSAT, op.ASSERT_ZEXT, op.BRCOND, op.SWITCH,
)  # fmt: skip
# How operands of type index 0 are extended. Other operations on that type need a rule.
FIRST_TYPE: Final = {
    **dict.fromkeys(_ANY, op.ANYEXT),
    **dict.fromkeys(_SIGNED, op.SEXT),
    **dict.fromkeys(_UNSIGNED, op.ZEXT),
}
# Operands of any other type are unsigned, but for these.
SIGNED_OTHERS: Final = frozenset(
    (op.SITOFP, op.PTR_ADD, op.FLDEXP, op.FPOWI, op.SCMP, op.SEXT, op.VP_STRIDED_LOAD, op.VP_STRIDED_STORE)
)
# Types 0 and 1 have the same lanes, and widen together.
MOVES_LANES: Final = frozenset(
    (
        op.BUILD_VECTOR, op.SPLAT_VECTOR, op.CONCAT_VECTORS, op.EXTRACT_VECTOR_ELT, op.INSERT_VECTOR_ELT,
        op.EXTRACT_SUBVECTOR, op.INSERT_SUBVECTOR, op.SHUFFLE_VECTOR, op.INTERLEAVE, op.DEINTERLEAVE,
    )
)  # fmt: skip
SATURATING_CONVERSIONS: Final = frozenset((op.FPTOSI_SAT, op.FPTOUI_SAT))


def widen(b: Legalizer, inst: Inst, index: int, bits: int) -> list[Value] | None:
    opcode = inst.op
    if opcode is op.CONSTANT or opcode is op.IMPLICIT_DEF:
        return None
    results, operands = type_indices(inst)
    changed = (0, 1) if opcode in MOVES_LANES and index < 2 else (index,)
    extension = _extension(inst, index, bits) if index in operands or len(changed) > 1 else op.ANYEXT
    if extension is None or (opcode in SATURATING_CONVERSIONS and not index):
        return _widen_by_rule(b, inst, index, bits)
    args = [
        b.resize(value, bits, extension) if operands[at] in changed else value for at, value in enumerate(inst.args)
    ]
    types = [value.type.with_bits(bits) if results[at] in changed else value.type for at, value in enumerate(inst.defs)]
    if inst.blocks:
        b.branch(opcode, args, inst.blocks, inst.info)
        return []
    keeps_flags = opcode.traits & op.FLOATING or (opcode is op.ICMP and not index)
    wide = b.again(inst, types, args, inst.flags if keeps_flags else inst.flags & (EXACT | NO_TRAP))
    return [b.resize(value, inst.defs[at].type.bits) for at, value in enumerate(wide)]


def _extension(inst: Inst, index: int, bits: int) -> Opcode | None:
    opcode = inst.op
    if opcode in MOVES_LANES and index < 2:
        return op.ANYEXT
    if not index:
        return FIRST_TYPE.get(opcode)
    if opcode is op.ICMP:
        return op.SEXT if inst.imm & SIGNED or _are_sign_extended(inst.args, bits) else op.ZEXT
    if opcode in op.COUNTS and opcode is not op.CTPOP:
        return None
    return op.SEXT if opcode in SIGNED_OTHERS else op.ANYEXT if opcode is op.TRUNC else op.ZEXT


def _are_sign_extended(values: list[Value], bits: int) -> bool:
    """Then that extension costs nothing, and it keeps the unsigned order too."""
    for value in values:
        if value.constant is None:
            cut = value.defined_by(op.TRUNC)
            if cut is None or cut.args[0].type.bits != bits or sign_bits(cut.args[0]) <= bits - value.type.bits:
                return False
    return True


def _widen_by_rule(b: Legalizer, inst: Inst, index: int, bits: int) -> list[Value] | None:
    from lanewise.legalize.widening_rules import WIDENINGS, Widths

    narrow = indexed_types(inst)[index]
    wide, n = narrow.with_bits(bits), narrow.bits
    found = WIDENINGS.find(inst, Widths(n, bits, b.is_legal(inst.op, wide, wide)))
    if found is None:
        return None
    rule, match = found
    match.values["w"] = Value(wide)
    match.numbers.update(n=n, last=n - 1, gap=bits - n, top=1 << n, stop=1 << bits - n - 1)
    match.numbers.update(max=ones(n), smax=ones(n - 1), smin=~ones(n - 1))
    results = match.build_all(rule.result(), b)
    return [b.resize(value, inst.defs[at].type.bits, op.ZEXT) for at, value in enumerate(results)]
