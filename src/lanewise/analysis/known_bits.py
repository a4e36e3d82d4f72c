"""What is known of a value's bits, in every lane that is not poison. Each query looks a few instructions back."""

from __future__ import annotations

from lanewise.ir import opcodes as op
from lanewise.ir.code import Inst, Value
from lanewise.ir.flags import NNAN
from lanewise.support.floats import float_value
from lanewise.support.hints import Final
from lanewise.support.integers import ones, signed, trailing_zeros

DEPTH: Final = 6
WIDEST_JOIN: Final = 16  # more operands than this are not worth a look

Known = tuple[int, int]  # the bits known to be clear, and those known to be set

# Each lane of the result is a lane of one of the operands.
CHOICES: Final = frozenset(
    (op.COPY, op.SMIN, op.SMAX, op.PHI, op.BUILD_VECTOR, op.CONCAT_VECTORS, op.SPLAT_VECTOR, op.SHUFFLE_VECTOR)
)
FROM_FIRST: Final = frozenset((op.VP_LIMIT, op.EXTRACT_VECTOR_ELT, op.EXTRACT_SUBVECTOR, op.VP_REVERSE))
CONVERSIONS: Final = op.RESIZES | {op.PTRTOINT, op.INTTOPTR}
LOGIC: Final = frozenset((op.AND, op.OR, op.XOR))
ARITHMETIC: Final = frozenset((op.ADD, op.MUL, op.UMULH, op.UDIV, op.UREM, op.UMIN, op.UMAX, op.USUBSAT))
KEEP_NAN_OUT: Final = frozenset(
    (op.FNEG, op.FABS, op.FCOPYSIGN, op.FPEXT, op.FPTRUNC, op.FCANONICALIZE, op.FFLOOR, op.FCEIL, op.FRINT, op.VP_LIMIT)
)


def known_zeros(value: Value) -> int:
    return known(value, DEPTH)[0]


def known_ones(value: Value) -> int:
    return known(value, DEPTH)[1]


def active_bits(value: Value) -> int:
    """How many low bits hold the value, read as unsigned."""
    return (known_zeros(value) ^ ones(value.type.bits)).bit_length()


def is_non_negative(value: Value) -> bool:
    return active_bits(value) < value.type.bits


def known(value: Value, depth: int) -> Known:
    bits, constant, inst = value.type.bits, value.constant, value.inst
    if constant is not None:
        return ~constant & ones(bits), constant & ones(bits)
    if inst is None or depth <= 0:
        return 0, 0
    opcode = inst.op
    if opcode in LOGIC:
        return _logic(inst, depth - 1)
    if opcode in op.SHIFTS:
        return _shift(inst, bits, depth - 1)
    if opcode in CONVERSIONS:
        return _resize(inst, bits, depth - 1)
    if opcode in ARITHMETIC:
        return _arithmetic(inst, bits, depth - 1), 0
    sources = _sources(inst, value)
    if not sources:
        return _other(inst, value, depth - 1)
    zeros = set_bits = ones(bits)
    for source in sources:
        if zeros | set_bits:
            more = known(source, _next_depth(inst, depth))
            zeros, set_bits = zeros & more[0], set_bits & more[1]
    return zeros, set_bits


def _next_depth(inst: Inst, depth: int) -> int:
    return min(depth - 1, 2) if inst.op is op.PHI or len(inst.args) > 3 else depth - 1


def _sources(inst: Inst, value: Value) -> list[Value]:
    """The operands whose lanes the result picks from, if that is all that it does."""
    opcode, args = inst.op, inst.args
    if opcode in CHOICES:
        return args if len(args) <= WIDEST_JOIN else []
    if opcode is op.SELECT:
        return args[1:]
    if opcode is op.VP_MERGE or opcode is op.INSERT_VECTOR_ELT:
        return args[:2]
    if opcode in FROM_FIRST or (opcode is op.UNMERGE_VALUES and args[0].type.bits == value.type.bits):
        return args[:1]
    return []


def _logic(inst: Inst, depth: int) -> Known:
    left, right = known(inst.args[0], depth), known(inst.args[1], depth)
    if inst.op is op.AND:
        return left[0] | right[0], left[1] & right[1]
    if inst.op is op.OR:
        return left[0] & right[0], left[1] | right[1]
    return left[0] & right[0] | left[1] & right[1], left[0] & right[1] | left[1] & right[0]


def _shift(inst: Inst, bits: int, depth: int) -> Known:
    zeros, set_bits = known(inst.args[0], depth)
    amount, everything = inst.args[1].constant, ones(bits)
    if amount is None:
        # A scalar may be a lane that is about to be packed. Were it poison, its mask must still protect the others.
        if not inst.defs[0].type.is_vector and known(inst.args[1], depth)[0] ^ ones(inst.args[1].type.bits) >= bits:
            return 0, 0
        if inst.op is op.SHL:
            return ones(_low_zeros(zeros)), 0
        return _above((zeros ^ everything).bit_length(), bits), 0
    if amount >= bits:
        return 0, 0
    if inst.op is op.SHL:
        return (zeros << amount | ones(amount)) & everything, set_bits << amount & everything
    if inst.op is op.LSHR:
        return zeros >> amount | _above(bits - amount, bits), set_bits >> amount
    return signed(zeros, bits) >> amount & everything, signed(set_bits, bits) >> amount & everything


def _resize(inst: Inst, bits: int, depth: int) -> Known:
    zeros, set_bits = known(inst.args[0], depth)
    source = inst.args[0].type.bits
    if inst.op is op.SEXT:
        zeros, set_bits = signed(zeros, source), signed(set_bits, source)
    elif inst.op is not op.ANYEXT:
        zeros |= _above(source, bits)
    return zeros & ones(bits), set_bits & ones(bits)


def _arithmetic(inst: Inst, bits: int, depth: int) -> int:
    """The known zeros, from the operands' greatest values and their alignments."""
    opcode = inst.op
    left, right = known(inst.args[0], depth)[0], known(inst.args[1], depth)[0]
    most_left, most_right = left ^ ones(bits), right ^ ones(bits)
    low, most = 0, most_left
    if opcode is op.ADD:
        if not most_left & most_right:
            return left & right
        low, most = min(_low_zeros(left), _low_zeros(right)), most_left + most_right
    elif opcode is op.MUL:
        low, most = min(_low_zeros(left) + _low_zeros(right), bits), most_left * most_right
    elif opcode is op.UMULH:
        most = most_left * most_right >> bits
    elif opcode is op.UDIV:
        most = most_left // (inst.args[1].constant or 1)
    elif opcode is op.UREM:
        most = min(most_left, max(most_right - 1, 0))
    elif opcode is op.UMIN:
        most = min(most_left, most_right)
    elif opcode is op.UMAX:
        return left & right
    return ones(low) | _above(most.bit_length(), bits)


def _other(inst: Inst, value: Value, depth: int) -> Known:
    opcode, args, bits = inst.op, inst.args, value.type.bits
    if opcode is op.ASSERT_ZEXT:
        zeros, set_bits = known(args[0], depth)
        return zeros | _above(inst.imm, bits), set_bits & ones(inst.imm)
    if opcode is op.SEXT_INREG or opcode is op.ASSERT_SEXT:
        zeros, set_bits = known(args[0], depth)
        return signed(zeros, inst.imm) & ones(bits), signed(set_bits, inst.imm) & ones(bits)
    if opcode is op.ZEXTLOAD and not value.type.is_vector:
        return _above(inst.memory().type.size, bits), 0
    if opcode in op.COUNTS:
        may_be_poison = opcode is op.CTLZ_ZERO_UNDEF or opcode is op.CTTZ_ZERO_UNDEF
        if may_be_poison and not value.type.is_vector and not known(args[0], depth)[1]:
            return 0, 0  # for the same reason as a shift that may be too long
        return _above(args[0].type.bits.bit_length(), bits), 0
    if opcode is op.UBFX and args[2].constant is not None:
        return _above(args[2].constant, bits), 0
    if opcode is op.FABS:
        return 1 << bits - 1, 0
    if opcode is op.VSCALE and inst.imm > 0:
        return ones(min(trailing_zeros(inst.imm), bits)), 0
    return _regrouped(inst, value, depth)


def _regrouped(inst: Inst, value: Value, depth: int) -> Known:
    args, bits = inst.args, value.type.bits
    if value.type.is_vector or not args:
        return 0, 0
    if inst.op is op.UNMERGE_VALUES and not args[0].type.is_vector:
        zeros, set_bits = known(args[0], depth)
        shift = inst.defs.index(value) * bits
        return zeros >> shift & ones(bits), set_bits >> shift & ones(bits)
    zeros = set_bits = 0
    if inst.op is op.MERGE_VALUES and len(args) <= 4:
        for index, part in enumerate(args):
            more = known(part, depth)
            zeros |= more[0] << index * part.type.bits
            set_bits |= more[1] << index * part.type.bits
    return zeros, set_bits


def _above(low: int, bits: int) -> int:
    """A mask of the bits from `low` up."""
    return ones(bits) >> low << low if low < bits else 0


def _low_zeros(zeros: int) -> int:
    return trailing_zeros(zeros + 1)


def sign_bits(value: Value, depth: int = DEPTH) -> int:
    """How many of the top bits are known to be equal: at least 1."""
    bits = value.type.bits
    zeros, set_bits = known(value, depth)
    leading = bits - min((zeros ^ ones(bits)).bit_length(), (set_bits ^ ones(bits)).bit_length())
    inst = value.inst
    if inst is None or depth <= 0 or leading == bits:
        return max(leading, 1)
    return min(max(leading, _copies_of_sign(inst, value, depth), 1), bits)


def _copies_of_sign(inst: Inst, value: Value, depth: int) -> int:
    opcode, args, bits = inst.op, inst.args, value.type.bits
    if opcode is op.SEXT or opcode is op.TRUNC:
        return sign_bits(args[0], depth - 1) + bits - args[0].type.bits
    if opcode is op.SEXT_INREG or opcode is op.ASSERT_SEXT:
        return max(bits - inst.imm + 1, sign_bits(args[0], depth - 1))
    if opcode is op.SEXTLOAD and not value.type.is_vector:
        return bits - inst.memory().type.size + 1
    if opcode is op.ASHR:
        return sign_bits(args[0], depth - 1) + (args[1].constant or 0)
    if opcode is op.SHL and args[1].constant is not None:
        return sign_bits(args[0], depth - 1) - args[1].constant
    if opcode is op.SBFX and args[2].constant:
        return bits - args[2].constant + 1
    if opcode is op.MUL:
        return sign_bits(args[0], depth - 1) + sign_bits(args[1], depth - 1) - bits - 1
    carries = opcode is op.ADD or opcode is op.SUB
    sources = args if carries or opcode in LOGIC else _sources(inst, value)
    least = bits if sources else 1
    for source in sources:
        if least > 1:
            least = min(least, sign_bits(source, _next_depth(inst, depth)))
    return least - int(carries)


def never_nan(value: Value, depth: int = DEPTH) -> bool:
    type, inst = value.type, value.inst
    if value.constant is not None:
        if type.bits not in (16, 32, 64):
            return False
        number = float_value(value.constant, type.bits, type.is_bfloat)
        return number == number
    if inst is None or depth <= 0:
        return False
    if inst.flags & NNAN or inst.op is op.SITOFP or inst.op is op.UITOFP:
        return True
    if inst.op is op.SMIN or inst.op is op.SMAX:
        return False
    if inst.op is op.FMINIMUMNUM or inst.op is op.FMAXIMUMNUM:
        return never_nan(inst.args[0], depth - 1) or never_nan(inst.args[1], depth - 1)
    if inst.op in (op.FMINNUM, op.FMAXNUM, op.FMINIMUM, op.FMAXIMUM):
        sources = inst.args
    else:
        sources = inst.args[:1] if inst.op in KEEP_NAN_OUT else _sources(inst, value)
    for source in sources:
        if not never_nan(source, _next_depth(inst, depth)):
            return False
    return bool(sources)
