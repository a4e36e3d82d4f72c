"""The vector half of the legality table.

Every type is legal that fits in eight registers and has lanes of at most ELEN bits. A longer one is split, and a fixed
one with wider lanes is taken apart into scalars.
"""

from __future__ import annotations

from lanewise.ir import opcodes as op
from lanewise.ir.code import Inst, Value
from lanewise.ir.types import Type
from lanewise.legalize.legalizer import Legalizer
from lanewise.legalize.table import Author, Lines, Query, Sheet, Test
from lanewise.support.hints import Any, Callable
from lanewise.targets.riscv.subtarget import Subtarget
from lanewise.targets.riscv.vector import opcodes as rv
from lanewise.targets.riscv.vector.shapes import has_arithmetic, has_odd_lanes, is_too_long, most_lanes

VECTOR_SHEET = Sheet(lambda query: query.has_vector or query.opcode is op.VECTOR_LENGTH)


def lazily(module: str, name: str) -> Any:
    """Something of a sibling module, which is imported only when a line that needs it is written."""
    return getattr(__import__(f"{__package__}.{module}", fromlist=[name]), name)


def lowering(module: str, name: str) -> Callable[[Legalizer, Inst], list[Value] | None]:
    """The same, only when the line is first taken."""

    def run(b: Legalizer, inst: Inst) -> list[Value] | None:
        found: list[Value] | None = lazily(module, name)(b, inst)
        return found

    run.__name__ = name
    return run


def by_rule(b: Legalizer, inst: Inst) -> list[Value] | None:
    found: list[Value] | None = lazily("lowering_rules", "LOWERINGS").rewrite(inst, b, b.context)
    return found


def vectors(query: Query) -> list[Type]:
    return [type for type in query.types if type.is_vector]


def is_mask(index: int = 0) -> Test:
    return lambda query: query.types[index].bits == 1


def is_odd(index: int = 0) -> Test:
    return lambda query: has_odd_lanes(query.types[index])


def is_packed(index: int = 0) -> Test:
    return lambda query: query.types[index].bits == 1 or has_odd_lanes(query.types[index])


def is_long(subtarget: Subtarget, index: int = 0) -> Test:
    return lambda query: is_too_long(query.types[index], subtarget)


def is_wide(subtarget: Subtarget) -> Test:
    return lambda query: any(type.bits > subtarget.elen for type in vectors(query))


def is_fixed(query: Query) -> bool:
    return not any(type.is_scalable for type in query.types)


def lacks_arithmetic(subtarget: Subtarget, index: int = 0) -> Test:
    return lambda query: not has_arithmetic(query.types[index], subtarget)


def converts(type: Type, subtarget: Subtarget) -> bool:
    if type.bits == 16:
        return subtarget.has("zvfbfmin" if type.is_bfloat else "zvfhmin")
    return has_arithmetic(type, subtarget)


def to_scalars(lines: Lines, when: Test) -> Lines:
    return lines.scalarize(when=lambda query: when(query) and is_fixed(query)).unsupported(when)


def fitted(lines: Lines, subtarget: Subtarget) -> Lines:
    """The first lines of every lane-wise operation."""
    to_scalars(lines, is_wide(subtarget))
    return lines.fewer_lanes(0, lambda query: min(most_lanes(type, subtarget) for type in vectors(query)))


def on_elements(lines: Lines, subtarget: Subtarget, index: int = 0) -> Lines:
    """Integers, which come out as whole elements."""
    return fitted(lines, subtarget).custom(by_rule, is_mask(index)).widen_to_power_of_two(index, 8, is_packed(index))


def on_floats(lines: Lines, subtarget: Subtarget, index: int = 0, promote: str = "promote") -> Lines:
    """Floats, which come out in a format with arithmetic. A vector is split first, so that its singles fit."""
    to_scalars(lines, lambda query: not converts(query.types[index], subtarget))
    lacking = lacks_arithmetic(subtarget, index)
    lines.fewer_lanes(0, lambda query: most_lanes(query.type.with_bits(32), subtarget), lacking)
    return fitted(lines, subtarget).custom(lowering("floats", promote), lacking)


# Lane by lane.
@VECTOR_SHEET.of(op.CONSTANT, op.IMPLICIT_DEF, op.COPY)
def _(lines: Lines, subtarget: Subtarget) -> None:
    lines.legal()


@VECTOR_SHEET.of(
    op.AND, op.OR, op.XOR, op.FREEZE, op.PHI, op.PTR_ADD, op.PTRMASK, op.ADDRSPACE_CAST, op.PTRTOINT, op.INTTOPTR
)
def _(lines: Lines, subtarget: Subtarget) -> None:
    fitted(lines, subtarget).widen_to_power_of_two(0, 8, is_odd())
    lines.legal(lambda query: all(type.bits == query.type.bits for type in query.types))


@VECTOR_SHEET.of(*[opcode for opcode in rv.OPCODES.values() if opcode.traits & op.LANEWISE])
def _(lines: Lines, subtarget: Subtarget) -> None:
    fitted(lines, subtarget).legal()


@VECTOR_SHEET.of(
    op.ADD, op.SUB, op.MUL, op.SMULH, op.UMULH, op.SDIV, op.UDIV, op.SREM, op.UREM, op.SMIN, op.SMAX, op.UMIN, op.UMAX,
    op.SADDSAT, op.UADDSAT, op.SSUBSAT, op.USUBSAT,
)  # fmt: skip
def _(lines: Lines, subtarget: Subtarget) -> None:
    lacks_high_half = not subtarget.has("v")
    on_elements(lines, subtarget)
    lines.lower(
        lambda query: lacks_high_half and query.opcode in (op.SMULH, op.UMULH) and query.type.bits == 64
    ).legal()


@VECTOR_SHEET.of(op.SHL, op.LSHR, op.ASHR)
def _(lines: Lines, subtarget: Subtarget) -> None:
    on_elements(lines, subtarget).custom(
        lowering("integers", "match_amount"), lambda q: q.types[1] is not q.type
    ).legal()


@VECTOR_SHEET.of(op.ABS, op.ABDS, op.ABDU, op.SADDO, op.SSUBO)
def _(lines: Lines, subtarget: Subtarget) -> None:
    on_elements(lines, subtarget).custom(by_rule)


@VECTOR_SHEET.of(op.CTLZ, op.CTTZ, op.CTLZ_ZERO_UNDEF, op.CTTZ_ZERO_UNDEF)
def _(lines: Lines, subtarget: Subtarget) -> None:
    def has_room(query: Query) -> bool:
        return query.type.bits == 8 and not is_too_long(query.type.with_bits(32), subtarget)

    fitted(lines, subtarget).custom(lowering("integers", "count_in_wider_lanes"), is_packed(1)).custom(by_rule)
    lines.custom(lowering("integers", "count_in_wider_lanes"), subtarget.has("zve32f") and has_room)


@VECTOR_SHEET.of(op.FSHL, op.FSHR, op.ROTL, op.ROTR)
def _(lines: Lines, subtarget: Subtarget) -> None:
    fitted(lines, subtarget).custom(by_rule)


@VECTOR_SHEET.of(op.BSWAP)
def _(lines: Lines, subtarget: Subtarget) -> None:
    on_elements(lines, subtarget).custom(lowering("integers", "swap_bytes"))


@VECTOR_SHEET.of(
    op.CTPOP, op.BITREVERSE, op.SSHLSAT, op.USHLSAT, op.UADDO, op.USUBO, op.SMULO,
    op.UMULO, op.SEXT_INREG, op.ASSERT_SEXT, op.ASSERT_ZEXT, op.SCMP, op.UCMP, op.SDIVREM, op.UDIVREM,
)  # fmt: skip
def _(lines: Lines, subtarget: Subtarget) -> None:
    fitted(lines, subtarget).widen_to_power_of_two(0, 8, lambda q: q.opcode is op.BITREVERSE and is_packed()(q))
    lines.custom(lowering("integers", "count_in_wider_lanes"), lambda q: q.opcode is op.CTPOP and is_packed()(q))


@VECTOR_SHEET.of(op.ICMP)
def _(lines: Lines, subtarget: Subtarget) -> None:
    on_elements(lines, subtarget, 1).legal()


@VECTOR_SHEET.of(op.SELECT)
def _(lines: Lines, subtarget: Subtarget) -> None:
    fitted(lines, subtarget).custom(lowering("elements", "select_by_scalar"), lambda q: not q.types[1].is_vector)
    lines.custom(by_rule, is_mask()).widen_to_power_of_two(0, 8, is_odd()).legal()


@VECTOR_SHEET.of(op.TRUNC, op.ANYEXT, op.SEXT, op.ZEXT)
def _(lines: Lines, subtarget: Subtarget) -> None:
    fitted(lines, subtarget).custom(by_rule, lambda query: is_mask(0)(query) or is_mask(1)(query))
    lines.custom(lowering("integers", "extend_odd"), lambda q: q.opcode in (op.SEXT, op.ZEXT) and is_odd(1)(q)).legal()


@VECTOR_SHEET.of(
    op.FADD, op.FSUB, op.FMUL, op.FDIV, op.FSQRT, op.FMINNUM, op.FMAXNUM, op.FMINIMUMNUM, op.FMAXIMUMNUM,
    op.FCANONICALIZE,
)  # fmt: skip
def _(lines: Lines, subtarget: Subtarget) -> None:
    on_floats(lines, subtarget).legal()


@VECTOR_SHEET.of(
    op.FMINIMUM, op.FMAXIMUM, op.FFLOOR, op.FCEIL, op.FRINT, op.FNEARBYINT, op.INTRINSIC_TRUNC,
    op.INTRINSIC_ROUND, op.INTRINSIC_ROUNDEVEN,
)  # fmt: skip
def _(lines: Lines, subtarget: Subtarget) -> None:
    on_floats(lines, subtarget).custom(by_rule)


@VECTOR_SHEET.of(op.FMA, op.FMULADD)
def _(lines: Lines, subtarget: Subtarget) -> None:
    lines.lower(lambda query: query.opcode is op.FMULADD and query.type.is_bfloat)
    on_floats(lines, subtarget, promote="fuse").custom(by_rule).legal()


@VECTOR_SHEET.of(op.FNEG, op.FABS, op.FCOPYSIGN)
def _(lines: Lines, subtarget: Subtarget) -> None:
    """Without arithmetic they become bit operations after the legalizer, once multiply-adds have had their pick."""
    fitted(lines, subtarget).custom(by_rule, lambda query: query.types[-1] is not query.type).legal()


@VECTOR_SHEET.of(op.FCMP)
def _(lines: Lines, subtarget: Subtarget) -> None:
    compares = lazily("select_lanes", "FLOAT_COMPARES")
    on_floats(lines, subtarget, 1).check(lambda inst: inst.imm in compares).custom(by_rule)


@VECTOR_SHEET.of(op.IS_FPCLASS)
def _(lines: Lines, subtarget: Subtarget) -> None:
    fitted(lines, subtarget).lower(lacks_arithmetic(subtarget, 1)).custom(lowering("floats", "classify"))


@VECTOR_SHEET.of(op.FPEXT, op.FPTRUNC)
def _(lines: Lines, subtarget: Subtarget) -> None:
    to_scalars(lines, lambda query: not all(converts(type, subtarget) for type in query.types))
    fitted(lines, subtarget).custom(by_rule, lambda query: query.types[1].bits > 2 * query.type.bits).legal()


@VECTOR_SHEET.of(op.FPTOSI, op.FPTOUI, op.FPTOSI_SAT, op.FPTOUI_SAT, op.INTRINSIC_LRINT, op.LROUND)
def _(lines: Lines, subtarget: Subtarget) -> None:
    def is_saturating(query: Query) -> bool:
        return query.opcode in (op.FPTOSI_SAT, op.FPTOUI_SAT)

    on_floats(lines, subtarget, 1).custom(by_rule, lambda query: is_mask()(query) and not is_saturating(query))
    lines.custom(lowering("floats", "to_integer")).custom(by_rule, is_saturating).legal()


@VECTOR_SHEET.of(op.SITOFP, op.UITOFP)
def _(lines: Lines, subtarget: Subtarget) -> None:
    to_scalars(lines, lambda query: not converts(query.type, subtarget))
    fitted(lines, subtarget).custom(by_rule, lambda query: is_mask(1)(query) or query.type.is_bfloat)
    lines.custom(lowering("floats", "from_integer")).legal()


@VECTOR_SHEET.of(
    op.FREM, op.FLDEXP, op.FFREXP, op.FPOW, op.FPOWI, op.FEXP, op.FEXP2, op.FEXP10, op.FLOG, op.FLOG2, op.FLOG10,
    op.FSIN, op.FCOS, op.FTAN, op.FASIN, op.FACOS, op.FATAN, op.FATAN2, op.FSINH, op.FCOSH, op.FTANH,
)  # fmt: skip
def _(lines: Lines, subtarget: Subtarget) -> None:
    lines.scalarize(when=is_fixed).custom(lowering("elements", "lane_after_lane"))


# Predication.
@VECTOR_SHEET.of(op.VP_LIMIT)
def _(lines: Lines, subtarget: Subtarget) -> None:
    lines.custom(lowering("predication", "trivial_limit"))
    lines.custom(lowering("predication", "split_predicated"), is_long(subtarget)).legal()


@VECTOR_SHEET.of(op.VP_MERGE)
def _(lines: Lines, subtarget: Subtarget) -> None:
    lines.custom(lowering("predication", "trivial_merge"))
    lines.custom(lowering("predication", "merge_by_select"), lambda q: is_mask()(q) or is_wide(subtarget)(q))
    lines.custom(lowering("predication", "split_predicated"), is_long(subtarget)).legal()


@VECTOR_SHEET.of(op.ACTIVE_LANE_MASK)
def _(lines: Lines, subtarget: Subtarget) -> None:
    lines.custom(lowering("predication", "active_lane_mask"))


@VECTOR_SHEET.of(op.VECTOR_LENGTH)
def _(lines: Lines, subtarget: Subtarget) -> None:
    lines.custom(lowering("predication", "vector_length")).legal()


@VECTOR_SHEET.of(op.VP_REDUCE)
def _(lines: Lines, subtarget: Subtarget) -> None:
    lines.custom(lowering("reductions", "reduce"))


@VECTOR_SHEET.of(op.VP_FIRST)
def _(lines: Lines, subtarget: Subtarget) -> None:
    lines.custom(lowering("reductions", "first_set"))


# Moving lanes. What joins the parts of a long or wide vector stays, for its users to look through.
def is_virtual(subtarget: Subtarget) -> Test:
    return lambda query: is_too_long(query.type, subtarget) or (query.type.is_vector and is_wide(subtarget)(query))


def moving(lines: Lines, subtarget: Subtarget) -> Lines:
    return lines.unsupported(is_wide(subtarget)).custom(lowering("pieces", "in_wider_lanes"), is_packed())


@VECTOR_SHEET.of(op.SPLAT_VECTOR)
def _(lines: Lines, subtarget: Subtarget) -> None:
    fitted(lines, subtarget).custom(lowering("elements", "splat_bit"), is_mask())
    lines.custom(lowering("pieces", "in_wider_lanes"), is_odd()).legal()


@VECTOR_SHEET.of(op.STEP_VECTOR)
def _(lines: Lines, subtarget: Subtarget) -> None:
    lines.unsupported(is_wide(subtarget)).custom(lowering("predication", "long_step_vector"), is_long(subtarget))
    lines.legal(lambda query: query.type.bits > 1)


@VECTOR_SHEET.of(op.BUILD_VECTOR)
def _(lines: Lines, subtarget: Subtarget) -> None:
    lines.legal(is_wide(subtarget)).fewer_lanes(0, lambda query: most_lanes(query.type, subtarget))
    lines.custom(lowering("elements", "build_vector")).legal()


@VECTOR_SHEET.of(op.EXTRACT_VECTOR_ELT, op.INSERT_VECTOR_ELT)
def _(lines: Lines, subtarget: Subtarget) -> None:
    lines.custom(lowering("elements", "element_of_wide"), is_wide(subtarget)).unsupported(is_wide(subtarget))
    lines.custom(lowering("elements", "extract_element"), lambda query: query.opcode is op.EXTRACT_VECTOR_ELT)
    lines.custom(lowering("elements", "insert_element"))


@VECTOR_SHEET.of(op.BITCAST)
def _(lines: Lines, subtarget: Subtarget) -> None:
    lines.custom(lowering("subvectors", "bitcast")).unsupported()


@VECTOR_SHEET.of(op.CONCAT_VECTORS)
def _(lines: Lines, subtarget: Subtarget) -> None:
    lines.legal(is_virtual(subtarget)).custom(lowering("subvectors", "concatenate"))


@VECTOR_SHEET.of(op.UNMERGE_VALUES)
def _(lines: Lines, subtarget: Subtarget) -> None:
    lines.legal(is_virtual(subtarget)).custom(lowering("subvectors", "unmerge"))


@VECTOR_SHEET.of(op.EXTRACT_SUBVECTOR, op.INSERT_SUBVECTOR)
def _(lines: Lines, subtarget: Subtarget) -> None:
    def is_mixed_and_long(query: Query) -> bool:
        return query.type.is_scalable != query.types[1].is_scalable and any(
            is_too_long(t, subtarget) for t in query.types
        )

    lines.custom(lowering("subvectors", "mix_long"), is_mixed_and_long).legal(is_virtual(subtarget))
    lines.custom(lowering("subvectors", "extract"), lambda query: query.opcode is op.EXTRACT_SUBVECTOR)
    lines.custom(lowering("subvectors", "insert"))


@VECTOR_SHEET.of(op.SHUFFLE_VECTOR)
def _(lines: Lines, subtarget: Subtarget) -> None:
    lines.custom(lowering("pieces", "in_wider_lanes"), lambda q: is_packed()(q) and not is_wide(subtarget)(q))
    lines.custom(lowering("shuffles", "shuffle"))


def permutation(name: str) -> Author:
    return lambda lines, subtarget: moving(lines, subtarget).custom(lowering("permutations", name))


VECTOR_SHEET.of(op.VP_REVERSE)(permutation("reverse"))
VECTOR_SHEET.of(op.VP_SPLICE)(permutation("splice"))
VECTOR_SHEET.of(op.INTERLEAVE)(permutation("interleave"))
VECTOR_SHEET.of(op.DEINTERLEAVE)(permutation("deinterleave"))


@VECTOR_SHEET.of(op.VECTOR_COMPRESS)
def _(lines: Lines, subtarget: Subtarget) -> None:
    moving(lines, subtarget).custom(lowering("permutations", "compress_long"), is_long(subtarget)).legal()


# Memory.
@VECTOR_SHEET.of(op.LOAD, op.STORE)
def _(lines: Lines, subtarget: Subtarget) -> None:
    def has_spare_bits(query: Query) -> bool:
        return query.opcode is op.STORE and is_fixed(query) and query.type.lanes % 8 != 0

    lines.custom(lowering("accesses", "as_integer"), lambda query: is_odd()(query) and is_fixed(query))
    to_scalars(lines, is_wide(subtarget)).unsupported(is_odd())
    lines.custom(lowering("accesses", "unify"), lambda query: query.type.bits > 1)
    lines.custom(lowering("accesses", "split_mask_access"), is_long(subtarget))
    lines.custom(lowering("accesses", "store_padded_mask"), has_spare_bits).legal()


@VECTOR_SHEET.of(op.VP_LOAD, op.VP_STORE, op.VP_STRIDED_LOAD, op.VP_STRIDED_STORE, op.VP_GATHER, op.VP_SCATTER)
def _(lines: Lines, subtarget: Subtarget) -> None:
    lines.unsupported(is_wide(subtarget)).unsupported(is_packed()).custom(lowering("accesses", "unify"))


@VECTOR_SHEET.of(op.EXPAND_LOAD, op.COMPRESS_STORE)
def _(lines: Lines, subtarget: Subtarget) -> None:
    lines.unsupported(is_wide(subtarget)).unsupported(is_packed()).custom(lowering("accesses", "packed"))


@VECTOR_SHEET.of(rv.LOAD, rv.STORE)
def _(lines: Lines, subtarget: Subtarget) -> None:
    lines.custom(lowering("accesses", "fit")).legal()
