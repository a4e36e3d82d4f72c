"""Generic MIR for every opcode at many types. A function reads registers, does one operation, and shows it."""

import re
from itertools import product

SCALARS = "s1 s7 s8 s16 s24 s32 s33 s48 s64 s65 s96 s128"
VECTORS = "v2s8 v3s8 v4s8 v2s16 v3s16 v4s16 v5s16 v2s32 v3s32 v2s64"
INTEGERS = f"{SCALARS} {VECTORS}"
FLOATS = "s16 s32 s64 v2s16 v3s16 v4s16 v2s32 v2s64"
DATA = f"{INTEGERS} v2s1 v8s1 v6s8 v8s8 v16s8 v6s16 v8s16 v4s32 v5s32 v8s32 v16s32 v3s64 s256 p1 p3 v2p1 v2p3 v2s128"
POINTER_BITS = {0: 64, 1: 64, 2: 32, 3: 32, 4: 64, 5: 32, 6: 32}
TUPLES = [*range(1, 13), 16, 32]


def parts(type):
    """The number of lanes (0 for a scalar), the element, and its width."""
    lanes, element = re.fullmatch(r"(?:v(\d+))?([sp]\d+)", type).groups()
    return int(lanes or 0), element, POINTER_BITS[int(element[1:])] if element[0] == "p" else int(element[1:])


def spelt(type):
    lanes, element, _ = parts(type)
    return f"<{lanes} x {element}>" if lanes else element


def size(type):
    lanes, _, bits = parts(type)
    return max(lanes, 1) * bits


def like(type, element):
    return f"v{parts(type)[0]}{element}" if parts(type)[0] else element


class Body:
    def __init__(self):
        self.lines, self.registers, self.count = [], 0, 0

    def add(self, types, text):
        names = [f"%{self.count + at}" for at in range(len(types))]
        self.count += len(types)
        results = ", ".join(f"{name}:_({spelt(type)})" for name, type in zip(names, types, strict=True))
        self.lines.append(f"{results} = {text}" if types else text)
        return names

    def read(self, type):
        """A value of any type. What does not fill registers is truncated from what does."""
        lanes, _, bits = parts(type)
        words = next(count for count in TUPLES if 32 * count >= size(type))
        if 32 * words > size(type) or (lanes and bits < 16):
            wide = like(type, f"s{-(-bits // 32) * 32}") if lanes and bits % 32 else f"s{32 * words}"
            return self.add([type], f"G_TRUNC {self.read(wide)}")[0]
        self.registers += words
        return self.add([type], "COPY $" + "_".join(f"vgpr{self.registers - words + at}" for at in range(words)))[0]

    def show(self, name, type):
        lanes, _, bits = parts(type)
        if size(type) % 32 or (lanes and bits < 16):
            name = self.add([like(type, f"s{-(-bits // 32) * 32}")], f"G_ANYEXT {name}")[0]
        self.lines.append(f"S_NOP 0, implicit {name}")


def function(name, results, text):
    """In `text`, {s32} stands for an arbitrary value of that type, and {s32=5} for a constant."""
    body = Body()

    def operand(found):
        type, _, number = found[1].partition("=")
        return body.add([type], f"G_CONSTANT i{size(type)} {number}")[0] if number else body.read(type)

    for value, type in zip(body.add(results, re.sub(r"\{(.*?)\}", operand, text)), results, strict=True):
        body.show(value, type)
    lines = "".join(f"    {line}\n" for line in body.lines)
    return f"---\nname: {re.sub(r'[^0-9a-zA-Z]+', '_', name).strip('_').lower()}\nbody: |\n  bb.0:\n{lines}...\n"


def _each(opcodes, types, results, operands):
    """T is the type, B its booleans, and W its lanes as words."""
    for opcode, type in product(opcodes.split(), types.split()):
        names = {"T": type, "B": like(type, "s1"), "W": like(type, "s32")}
        text = re.sub(r"\b[TBW]\b", lambda found, names=names: names[found[0]], f"{results}|{operands}")
        yield opcode, text.split("|")[0].split(), text.split("|")[1]


def _integer_cases():
    binary = "ADD SUB MUL AND OR XOR SMIN UMAX SMAX UMIN UMULH SMULH UADDSAT USUBSAT SADDSAT SSUBSAT ABDS ABDU"
    yield from _each(binary, INTEGERS, "T", "{T}, {T}")
    yield from _each("UDIV SDIV UREM SREM", "s7 s16 s24 s32 s33 s64 s128 v2s16 v2s32", "T", "{T}, {T}")
    yield from _each("UDIVREM SDIVREM", "s8 s32", "T T", "{T}, {T}")
    yield from _each("UADDO USUBO SADDO SSUBO UMULO SMULO", INTEGERS, "T B", "{T}, {T}")
    yield from _each("UADDE USUBE SADDE SSUBE", "s8 s32 s48 s64 v2s32", "T B", "{T}, {T}, {B}")
    yield from _each("SHL LSHR ASHR SSHLSAT USHLSAT ROTL ROTR", INTEGERS, "T", "{T}, {T}")
    yield from _each("SHL LSHR ASHR ROTL", f"{INTEGERS} s256", "T", "{T}, {W}")
    yield from _each("FSHL FSHR", INTEGERS, "T", "{T}, {T}, {T}")
    for amount in (5, 32, 47, 64):
        yield from _each("SHL LSHR ASHR", "s65 s96 s128", "T", f"{{T}}, {{s32={amount}}}")
        yield from _each("FSHL FSHR", "s8 s16 s32 s64", "T", f"{{T}}, {{T}}, {{s32={amount}}}")
        yield from _each("SEXT_INREG", "s65 s128 v2s128", "T", f"{{T}}, {amount}")
    yield from _each("SEXT_INREG", INTEGERS.removeprefix("s1 "), "T", "{T}, 3")
    yield from _each("ABS BITREVERSE CTLZ CTTZ CTPOP CTLZ_ZERO_UNDEF CTTZ_ZERO_UNDEF", INTEGERS, "T", "{T}")
    yield from _each("BSWAP", "s16 s32 s48 s64 s96 s128 v2s16 v3s16 v2s64", "T", "{T}")
    yield from _each("UBFX SBFX", "s8 s16 s32 s64", "T", "{T}, {T}, {T}")
    yield from _each("SCMP UCMP", "s8 s64 v2s16", "W", "{T}, {T}")
    for predicate in ("eq", "ne", "slt", "uge", "sle"):
        yield from _each("ICMP", f"{INTEGERS} p1 p3 v2p1", "B", f"intpred({predicate}), {{T}}, {{T}}")
    for narrow, wide in product(SCALARS.split(), repeat=2):
        for lanes in ("", "v2", "v3") if {narrow, wide} <= {"s1", "s8", "s16", "s32", "s64"} else ("",):
            if size(narrow) < size(wide):
                yield from _each("ZEXT SEXT", lanes + wide, "T", f"{{{lanes}{narrow}}}")
                yield from _each("TRUNC", lanes + narrow, "T", f"{{{lanes}{wide}}}")


def _float_cases():
    yield from _each("FADD FSUB FMUL FDIV FREM FPOW FCOPYSIGN", FLOATS, "T", "{T}, {T}")
    yield from _each("FMINNUM FMAXNUM FMINNUM_IEEE FMINIMUM FMAXIMUM FMINIMUMNUM FMAXIMUMNUM", FLOATS, "T", "{T}, {T}")
    yield from _each("FMA FMAD", FLOATS, "T", "{T}, {T}, {T}")
    rounding = "FCEIL FFLOOR FRINT FNEARBYINT INTRINSIC_TRUNC INTRINSIC_ROUND INTRINSIC_ROUNDEVEN"
    yield from _each(f"FNEG FABS FCANONICALIZE FSQRT {rounding}", FLOATS, "T", "{T}")
    yield from _each("FEXP FEXP2 FEXP10 FLOG FLOG2 FLOG10 FSIN FCOS", "s16 s32 v2s16 v2s32", "T", "{T}")
    yield from _each("FLDEXP", FLOATS, "T", "{T}, {W}")
    yield from _each("FLDEXP", "s16 s32 s64", "T", "{T}, {T}")
    yield from _each("FFREXP", FLOATS, "T W", "{T}")
    yield from _each("FPOWI", "s16 s32", "T", "{T}, {s32}")
    yield from _each("FPOWI", "s32", "T", "{T}, {s32=-5}")
    yield from _each("FCMP", FLOATS, "B", "floatpred(ult), {T}, {T}")
    for mask in (3, 96, 504, 519, 677, 1022):
        yield from _each("IS_FPCLASS", "s16 s64 v2s16", "B", f"{{T}}, {mask}")
    for one, other in product(("s16", "s32", "s64"), repeat=2):
        yield from _each("FCOPYSIGN", one, "T", f"{{T}}, {{{other}}}")
        if one != other:
            yield from _each("FPEXT" if size(one) > size(other) else "FPTRUNC", one, "T", f"{{{other}}}")
    for real, integer in product(("s16", "s32", "s64"), ("s1", "s8", "s16", "s32", "s33", "s64", "s128")):
        for lanes in ("", "v2") if integer in ("s16", "s64") else ("",):
            yield from _each("FPTOSI FPTOUI FPTOSI_SAT FPTOUI_SAT", lanes + integer, "T", f"{{{lanes}{real}}}")
            yield from _each("SITOFP UITOFP", lanes + real, "T", f"{{{lanes}{integer}}}")
    yield from _each("INTRINSIC_LRINT LROUND", "s32 s64", "T", "{s32}")


def _data_cases():
    yield from _each("SELECT", DATA, "T", "{s1}, {T}, {T}")
    yield from _each("SELECT", VECTORS, "T", "{B}, {T}, {T}")
    yield from _each("FREEZE", DATA, "T", "{T}")
    yield from _each("IMPLICIT_DEF", DATA, "T", "")
    types = DATA.split()
    for one, other in product(types, repeat=2):
        if one != other and size(one) == size(other) and "p" not in one + other:
            yield "BITCAST", [one], f"{{{other}}}"
    for type in types:
        lanes, element, bits = parts(type)
        if lanes:
            yield "BUILD_VECTOR", [type], ", ".join([f"{{{element}}}"] * lanes)
            yield "UNMERGE_VALUES", [element] * lanes, f"{{{type}}}"
            picks = ", ".join(str((3 * at + 1) % (2 * lanes)) if at != 2 else "undef" for at in range(lanes))
            yield "SHUFFLE_VECTOR", [type], f"{{{type}}}, {{{type}}}, shufflemask({picks})"
            if size(type) <= 256:
                yield "CONCAT_VECTORS", [f"v{2 * lanes}{element}"], f"{{{type}}}, {{{type}}}"
            for index in ("{s32}", "{s32=1}", "{s64}"):
                yield "EXTRACT_VECTOR_ELT", [element], f"{{{type}}}, {index}"
                yield "INSERT_VECTOR_ELT", [type], f"{{{type}}}, {{{element}}}, {index}"
        elif element[0] == "s" and bits <= 96:
            for count in (2, 3):
                yield "MERGE_VALUES", [f"s{count * bits}"], ", ".join([f"{{{type}}}"] * count)
                yield "UNMERGE_VALUES", [type] * count, f"{{s{count * bits}}}"
    for whole, part, offset in product(("s24", "s64", "s128", "v4s16", "v3s32"), ("s8", "s16", "s32"), (0, 1, 16, 32)):
        if size(part) + offset <= size(whole):
            yield "EXTRACT", [part], f"{{{whole}}}, {offset}"
            yield "INSERT", [whole], f"{{{whole}}}, {{{part}}}, {offset}"
    yield from _each("BUILD_VECTOR_TRUNC", "v2s16", "T", "{s32}, {s32}")
    yield from _each("PTR_ADD PTRMASK", "p1 p3 v2p1", "T", "{T}, {W}")
    yield from _each("PTRTOINT", "s16 s32 s64 s128", "T", "{p1}")
    yield from _each("INTTOPTR", "p1 p3", "T", "{s48}")
    for one, other in ((0, 1), (0, 3), (0, 5), (4, 6)):
        yield "ADDRSPACE_CAST", [f"p{one}"], f"{{p{other}}}"
        yield "ADDRSPACE_CAST", [f"p{other}"], f"{{p{one}}}"


def _memory_cases():
    for space, align in product((0, 1, 3, 4, 5), (1, 2, 4, 16)):
        place = f"align {align}, addrspace {space})"
        for type in DATA.split():
            if size(type) <= 64 * align + 64:
                yield "LOAD", [type], f"{{p{space}}} :: (load ({spelt(type)}), {place}"
                if space != 4:
                    yield "STORE", [], f"{{{type}}}, {{p{space}}} :: (store ({spelt(type)}), {place}"
        for type, stored in map(str.split, ("s16 s8", "s32 s1", "s32 s16", "s32 s24", "s64 s32", "s64 s48")):
            yield from _each("LOAD ZEXTLOAD SEXTLOAD", type, "T", f"{{p{space}}} :: (load ({stored}), {place}")
            if space != 4:
                yield "STORE", [], f"{{{type}}}, {{p{space}}} :: (store ({stored}), {place}"
    for space, type in product((0, 1, 3, 5), ("s8", "s32", "s64")):
        access = f":: (load store seq_cst ({type}), addrspace {space})"
        for update in ("XCHG", "UMAX", "NAND", "UINC_WRAP", "UDEC_WRAP", "USUB_COND", *["FADD"] * (type != "s8")):
            yield f"ATOMICRMW_{update}", [type], f"{{p{space}}}, {{{type}}} {access}"
        yield "ATOMIC_CMPXCHG_WITH_SUCCESS", [type, "s1"], f"{{p{space}}}, {{{type}}}, {{{type}}} {access}"
    for count, align in ((1, 1), (7, 2), (39, 4), (70, 1)):
        target, source = (f"({kind} (s8), align {align}, addrspace 1)" for kind in ("store", "load"))
        yield from _each("MEMCPY MEMMOVE", "p1", "", f"{{T}}, {{T}}, {{s64={count}}}, 0 :: {target}, {source}")
        yield "MEMSET", [], f"{{p1}}, {{s8}}, {{s64={count}}}, 0 :: {target}"


FAMILIES = {"integers": _integer_cases, "floats": _float_cases, "data": _data_cases, "memory": _memory_cases}


def functions(family):
    """The text of each function of a family."""
    found = {}
    for opcode, results, operands in FAMILIES[family]():
        name = " ".join([opcode, *dict.fromkeys(results), str(len(results)), operands[:90]])
        found[name] = function(name, results, f"G_{opcode} {operands}")
    return list(found.values())
