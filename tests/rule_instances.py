"""Small functions that a rule's pattern matches, made from the pattern itself with random types, constants and flags."""

from lanewise.analysis.verifier import verify
from lanewise.ir import flags
from lanewise.ir import opcodes as op
from lanewise.ir.builder import Builder
from lanewise.ir.code import Block, Function, Inst, Value
from lanewise.ir.signature import Parameter, Part, Signature
from lanewise.ir.types import BF16, S1, S16, S32, S64, pointer, scalar, vector
from lanewise.rewrite import terms
from lanewise.support.errors import Error
from lanewise.support.floats import float_bits

FLOAT_WIDTHS = (16, 32, 64)
WIDER = (op.TRUNC, op.FPTRUNC)
NARROWER = (op.ZEXT, op.SEXT, op.ANYEXT, op.FPEXT)
TESTS = (op.ICMP, op.FCMP, op.IS_FPCLASS)
TO_INTEGER = (*TESTS, op.FPTOSI, op.FPTOUI, op.FPTOSI_SAT, op.FPTOUI_SAT, op.INTRINSIC_LRINT, op.LROUND)
RESULTS = {"64_U32": S64, "64_I32": S64, "pkrtz": vector(2, S16)}  # of intrinsics, by a part of their name
WRAPPING = (op.ADD, op.SUB, op.MUL, op.SHL)
REALS = (0.0, -0.0, 1.0, -1.0, 2.0, 0.5, 4.0, 3.0, 10.0, float("inf"), float("-inf"), float("nan"))


class Misfit(Exception):
    """The random choices do not make valid IR."""


class Instance:
    """`root` is the instruction that the pattern matches. The function returns its results."""

    def __init__(self, pattern, random, type, is_plain):
        self.random, self.base = random, type
        self.is_plain = is_plain  # no flags, and operands about which nothing is known
        self.usual_kind = random.randrange(12)  # conditions often ask the same of all operands
        self.function = Function("f", Signature([], _parameter("", [])))
        self.function.blocks.append(Block())
        self.builder = Builder(self.function)
        self.entry = self.builder.insert(Inst(op.ARGUMENTS, [], []))
        self.named, self.numbers, self.predicate = {}, [], None
        self.root = self.build(pattern, None).inst
        self.builder.insert(Inst(op.RETURN, [], self.root.defs.copy()))
        parameters = [_parameter(f"x{number}", [value]) for number, value in enumerate(self.entry.defs)]
        self.function.signature = Signature(parameters, _parameter("", self.root.defs))

    def make_uniform(self, branches):
        """Pass the arguments in scalar registers. A branch on the result keeps it in one too."""
        b, signature, result = self.builder, self.function.signature, self.root.defs[0]
        if branches and not result.type.is_vector:
            self.function.blocks[0].last.erase()
            if result.type is not S1:
                result = b.icmp(flags.ULT, result, self.argument(result.type))
                signature.parameters.append(_parameter("bound", self.entry.defs[-1:]))
            ends = [Block(), Block()]
            self.function.blocks += ends
            b.branch(op.BRCOND, [result], ends)
            for number, end in enumerate(ends):
                end.insert(Inst(op.RETURN, [], [b.constant(S32, 5 + 30 * number)]))
            signature.result = _parameter("", ends[0].last.args)
        for parameter in signature.parameters:
            parameter.attributes = {"inreg": 1}

    def is_valid(self):
        try:
            verify(self.function)
        except Error:
            return False
        return True

    def stated(self, term, like):
        """The type that a term's suffix gives it, if any."""
        if term.bits:
            return like.with_bits(term.bits)
        if term.type in self.named:
            return self.named[term.type].type
        if term.type == "bf16":
            return like.with_element(BF16)
        if term.type[:1] in ("s", "v") and "s" in term.type and term.type[-1].isdigit():
            lanes, _, bits = term.type.removeprefix("v").partition("s")
            return vector(int(lanes), scalar(int(bits))) if lanes else scalar(int(bits))
        return self.named[term.name].type if term.kind == terms.VARIABLE and term.name in self.named else None

    def build(self, term, type):
        if term.kind == terms.OPERATION:
            return self.operation(term, type)
        if term.kind == terms.LITERAL:
            if term.is_float and type.bits not in FLOAT_WIDTHS:
                raise Misfit
            return self.builder.constant(type, term.literal(type))
        if term.kind == terms.UNDEFINED:
            return self.builder.poison(type) if term.name == "poison" else self.builder.undef(type)
        if term.name not in self.named:
            self.named[term.name] = self.constant(type) if term.kind == terms.NUMBER else self.operand(type)
        return self.named[term.name]

    def constant(self, type):
        bits, draw = type.bits, self.random
        power, last = 1 << draw.randrange(bits), draw.choice(self.numbers or [1])
        choices = [0, 1, 2, 3, 7, 8, 16, 24, 32, -1, bits - 1, power, power - 1, -power, ~power, power + 1, 255, 65535]
        choices += [draw.randrange(bits), 1 << bits - 1, (1 << bits - 1) - 1, draw.randrange(-2100, 4200), -128, 127]
        choices += [
            draw.getrandbits(bits),
            last,
            last,
            ~last,
            -last,
            bits - last,
            (1 << last % bits) - 1,
            -1 << last % bits,
        ]
        half = max(bits // 2, 1)
        choices += [half, half, (1 << half - 1) - 1, -1 << half - 1]
        if bits in FLOAT_WIDTHS:
            choices += [float_bits(draw.choice(REALS), bits, type.is_bfloat) for _ in range(5)]
        self.numbers.append(draw.choice(choices))
        return self.builder.constant(type, self.numbers[-1])

    def argument(self, type):
        value = Value(type)
        value.inst = self.entry
        self.entry.defs.append(value)
        return value

    def operand(self, type):
        """Often something of which a condition can know a thing or two."""
        b, draw = self.builder, self.random
        kind = (
            0
            if self.is_plain or type.is_pointer or type.is_bfloat
            else draw.choice([self.usual_kind, draw.randrange(12)])
        )
        narrow = draw.choice([1, 5, 8, 16, 24, type.bits // 2, type.bits // 2, type.bits // 2])
        if kind in (1, 2, 3) and 0 < narrow < type.bits:
            return b.resize(self.argument(type.with_bits(narrow)), type.bits, op.SEXT if kind == 1 else op.ZEXT)
        if kind == 4:
            return self.constant(type)
        if kind == 5 and type.is_vector:
            return b.value(op.SPLAT_VECTOR, type, [self.argument(type.element)])
        if kind == 6 and type.bits > 1:
            return b.binary(op.SHL, self.argument(type), type.bits // 2)
        if kind == 7 and type.bits in FLOAT_WIDTHS:
            return b.value(op.SITOFP, type, [self.argument(type.with_bits(8))])
        if kind == 8 and type.bits in (32, 64):
            return b.value(op.FPEXT, type, [self.argument(type.with_bits(type.bits // 2))])
        return self.argument(type)

    def free_type(self, opcode, position, result):
        """For an operand whose type the result's does not fix."""
        draw, like = self.random, result.with_bits(self.base.bits) if result.is_vector else self.base.element
        if (opcode is op.SELECT and not position) or (opcode.shape == "01:001" and position == 2):
            return result.with_element(S1)
        if opcode.name not in op.GENERIC and opcode.name.startswith(("llvm.", "G_")):
            return S1 if "fmas" in opcode.name else S32
        if opcode is op.VP_LIMIT:
            return S32 if position == 2 else result.with_element(S1)
        if opcode.name.startswith(("vw", "vfw")):
            return result.with_bits(max(result.bits // 2, 1))
        if opcode in NARROWER:
            return result.with_bits(max(draw.choice([result.bits // 2] * 3 + [1, 8, 16, result.bits // 4]), 1))
        if opcode in WIDER:
            return result.with_bits(draw.choice([result.bits * 2] * 2 + [32, 64]))
        if opcode in (op.SPLAT_VECTOR, op.BUILD_VECTOR) or (opcode, position) == (op.INSERT_VECTOR_ELT, 1):
            return result.element
        if opcode in (op.EXTRACT_VECTOR_ELT, op.INSERT_VECTOR_ELT):
            return S32 if position else vector(4, result.element)
        if opcode is op.PTRTOINT:
            return result.with_element(pointer(0, 64))
        if opcode is op.BITCAST:
            return draw.choice(
                [scalar(result.size), vector(2, scalar(max(result.size // 2, 1))), result.with_element(BF16)]
            )
        if opcode in TO_INTEGER and self.base.is_bfloat:
            return result.with_element(BF16)
        other = result.with_bits(draw.choice([1, 8, 16, 32, 32, 64, 64]))
        return draw.choice([like if opcode in TESTS else result.with_bits(result.bits)] * 2 + [other])

    def operation(self, term, expected):
        opcode = term.opcode
        results, _, indices = (opcode.shape or "0:1*").replace("*", "").partition(":")
        places = [indices[min(position, len(indices) - 1)] for position in range(len(term.operands))]
        usual = self.base.with_element(S1) if _is_test(opcode) else self.base
        if opcode in (op.PTR_ADD, op.INTTOPTR, op.PTRMASK):
            usual = usual.with_element(pointer(0, 64))
        usual = next((type for word, type in RESULTS.items() if word in opcode.name), usual)
        types = {}
        if expected is not None and results:
            types[results[term.result]] = expected
        for place, operand in zip(["0", *places], [term, *term.operands], strict=True):
            stated = self.stated(operand, expected or usual)
            if stated is not None and (operand is not term or expected is None):
                types.setdefault(place, stated)
        result = types.setdefault("0", usual)
        for position, place in enumerate(places):
            types.setdefault(place, self.free_type(opcode, position, result))
        args = [self.build(operand, types[place]) for operand, place in zip(term.operands, places, strict=True)]
        made = [types.get(index) or result.with_element(S32 if opcode is op.FFREXP else S1) for index in results]
        if (
            not made
            or (not args and result is not S32)
            or not _suits(opcode, made[0], args[0].type if args else made[0])
        ):
            raise Misfit
        return self.builder.emit(opcode, made, args, self.immediate(term, result), None, self.flags(term))[term.result]

    def immediate(self, term, result):
        if term.imm is not None:
            if term.imm.kind != terms.NUMBER:
                return term.imm.integer
            most = 1024 if term.opcode is op.IS_FPCLASS else max(result.bits, 2)
            return self.random.choice(
                [self.random.randrange(1, most), min(most - 1, self.random.choice([3, 8, 16, 32]))]
            )
        if term.opcode in (op.ICMP, op.FCMP) and term.predicate < 0:
            known = flags.INT_PREDICATES if term.opcode is op.ICMP else flags.FLOAT_PREDICATES
            if self.predicate not in known.values():
                self.predicate = self.random.choice(list(known.values()))
            return self.predicate
        if term.opcode in (op.FDIV, op.FSQRT) and not self.is_plain:
            return self.random.choice([0, 0, 2, 5, 6])
        return max(term.predicate, 0)

    def flags(self, term):
        extra = [0]
        if term.opcode.traits & op.FLOATING or (term.opcode is op.SELECT and term.operands[0].opcode is op.FCMP):
            extra = [
                0,
                0,
                flags.NNAN,
                flags.NSZ,
                flags.CONTRACT,
                flags.NNAN | flags.NSZ,
                flags.FAST_MATH & ~flags.REASSOC,
                flags.AFN,
                flags.ARCP,
            ]
        elif term.opcode in WRAPPING:
            extra = [0, 0, flags.NSW, flags.NUW]
        elif term.opcode in (op.LSHR, op.ASHR, op.UDIV, op.SDIV):
            extra = [0, 0, flags.EXACT]
        return term.flags | (0 if self.is_plain else self.random.choice(extra))


def _is_test(opcode):
    return opcode in TESTS or opcode.name.endswith(".class")


def _suits(opcode, result, source):
    """What the verifier lets pass, but has no meaning."""
    is_float = opcode.traits & op.FLOATING
    sides = [
        (result, is_float and not _is_test(opcode) and opcode not in TO_INTEGER),
        (source, is_float and opcode not in (op.SITOFP, op.UITOFP)),
    ]
    fits = all(type.bits in FLOAT_WIDTHS if real else not type.is_bfloat for type, real in sides)
    fits = fits and (result.bits == 1 or not _is_test(opcode))
    if opcode.name.startswith(("llvm.", "G_AMDGPU")) and not is_float:
        return result is S32 or (result is S64 and ("MAD" in opcode.name or ".mul." in opcode.name))
    return (fits or opcode is op.BITCAST) and (opcode is not op.BSWAP or result.bits % 16 == 0)


def _parameter(name, values):
    size = sum(-(-value.type.size // 8) for value in values)
    return Parameter(name, [Part(value.type) for value in values], size, 4, {})
