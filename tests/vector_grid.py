"""Every vector operation at every kind of type, and a check of its RISC-V code in the simulator against the interpreter.

A case is a function whose parameters are whichever of PARAMETERS its body mentions, and whose result is `%r`.
"""

import random
import re

import numpy as np
from riscv_programs import compiled

from lanewise.interpret.arguments import to_lanes
from lanewise.interpret.calls import Run
from lanewise.simulate.riscv.calls import call
from lanewise.support.errors import Error
from lanewise.support.floats import float_bits
from lanewise.support.source import Source
from lanewise.syntax.reading import parse

FLOATS = {"half": 16, "bfloat": 16, "float": 32, "double": 64}
INTEGERS = ["i8", "i16", "i32", "i64"]
ANY_INTEGERS = [*INTEGERS, *INTEGERS, "i1", "i7", "i24"]
ELEMENTS = [*INTEGERS, *FLOATS]
ANYTHING = [*ELEMENTS, "i1", "i1", "i7"]
FIXED = ["1", "2", "3", "4", "7", "8", "16", "17", "32", "40", "64", "130"]
SCALABLE = [f"vscale x {lanes}" for lanes in (1, 2, 3, 4, 8, 10, 16, 32, 64, 128)]
BUFFER_BYTES = 1 << 14

# `V` is the vector type and `E` its element; `W` has the same lanes of another element `F`, and `M` is their mask.
PARAMETERS = {
    "a": "V", "b": "V", "c": "V", "small": "V", "w": "W", "tame": "W", "offsets": "W", "m": "M", "s": "E", "t": "E", "flag": "i1",
    "n": "i32 zeroext", "length": "i32", "lane": "i64", "stride": "i64", "p": "ptr",
}  # fmt: skip
SPLAT = "%s1 = insertelement V poison, E %s, i32 0; %ss = shufflevector V %s1, V poison, I zeroinitializer; "


def _each(words, *bodies):
    return [body.replace("OP", word) for word in words.split() for body in bodies]


def _binary(words):
    return _each(
        words,
        "%r = OP V %a, %b",
        SPLAT + "%r = OP V %a, %ss",
        SPLAT + "%r = OP V %ss, %a",
        "%x = OP V %a, %b; %r = select M %m, V %x, V %a",
        "%x = OP V %a, %b; %r = call V @llvm.vp.merge(M %m, V %x, V %c, i32 %n)",
    )


def _calls(words, operands):
    return _each(words, f"%r = call V @llvm.OP({operands})")


def _reductions(words):
    return _each(
        words,
        "%r:E = call E @llvm.vector.reduce.OP(V %a)",
        "%r:E = call E @llvm.vp.reduce.OP(E %s, V %a, M %m, i32 %n)",
    )


INTEGER_BODIES = [
    *_binary("add sub mul and or xor"),
    *_each(
        "udiv sdiv urem srem", "%r = call V @llvm.vp.OP(V %a, V %b, M %m, i32 %length)", "%r = OP V %a, splat (E K)"
    ),
    *_each("shl lshr ashr", "%r = OP V %a, %small", "%r = OP V %a, splat (E K)"),
    *_calls("smin smax umin umax sadd.sat uadd.sat ssub.sat usub.sat", "V %a, V %b"),
    *_calls("sshl.sat ushl.sat", "V %a, V %small"),
    *_calls("ctpop bitreverse", "V %a"),
    *_calls("ctlz cttz abs", "V %a, i1 false"),
    *_calls("ctlz cttz", "V %a, i1 true"),
    *_calls("fshl fshr", "V %a, V %b, V %c"),
    *_calls("fshl fshr", "V %a, V %a, V %c"),
    *_each(
        "sadd uadd ssub usub smul umul",
        "%x = call {V, M} @llvm.OP.with.overflow(V %a, V %b); %r:M = extractvalue {V, M} %x, 1",
    ),
    *_each(
        "eq ne ult ule ugt uge slt sle sgt sge",
        "%r:M = icmp OP V %a, %b",
        "%r:M = icmp OP V %a, splat (E K)",
        SPLAT + "%r:M = icmp OP V %a, %ss",
    ),
    "%x = mul V %a, %b; %r = add V %x, %c",
    "%x = mul V %a, %b; %y = sub V %c, %x; %r = call V @llvm.vp.merge(M %m, V %y, V %a, i32 %n)",
    *_reductions("add mul and or xor smin smax umin umax"),
]
FLOAT_BODIES = [
    *_binary("fadd fsub fmul fdiv"),
    "%r = fneg V %a",
    *_calls("fabs sqrt floor ceil trunc round roundeven rint nearbyint", "V %a"),
    *_calls("minimum maximum minimumnum maximumnum copysign", "V %a, V %b"),
    "%r = call V @llvm.fma(V %a, V %b, V %c)",
    SPLAT + "%x = fneg V %c; %y = call V @llvm.fma(V %ss, V %small, V %x); %r = select M %m, V %y, V %small",
    *_each("oeq one olt ole ogt oge ord uno ueq une ult ule ugt uge", "%r:M = fcmp OP V %a, %b"),
    *_each("3 96 519 264", "%r:M = call M @llvm.is.fpclass(V %a, i32 OP)"),
    *_reductions("fminimum fmaximum"),
    *_each("fadd fmul", "%r:E = call E @llvm.vp.reduce.OP(E %s, V %a, M %m, i32 %n)"),
]
MOVING_BODIES = [
    "%r = select M %m, V %a, V %b",
    "%r = select i1 %flag, V %a, V %b",
    "%r = call V @llvm.vp.merge(M %m, V %a, V %b, i32 %n)",
    SPLAT + "%r = call V @llvm.vp.merge(M %m, V %ss, V %b, i32 %n)",
    "%r:E = extractelement V %a, i64 %lane",
    "%r:E = extractelement V %a, i64 LANE",
    "%r = insertelement V %a, E %s, i64 %lane",
    "%r = insertelement V %a, E %s, i64 LANE",
    "%r = call V @llvm.vector.reverse(V %a)",
    "%r = call V @llvm.experimental.vp.reverse(V %a, M %m, i32 %n)",
    *_each("0 -1", "%r = call V @llvm.vector.splice(V %a, V %b, i32 OP)"),
    "%r = call V @llvm.experimental.vector.compress(V %a, M %m, V %b)",
    "%r:V2 = call V2 @llvm.vector.interleave2(V %a, V %b)",
    "%r:V3 = call V3 @llvm.vector.interleave3(V %a, V %b, V %c)",
    "%x = call V4 @llvm.vector.interleave4(V %a, V %b, V %c, V %a); %y = call {V2, V2} @llvm.vector.deinterleave2(V4 %x)"
    "; %r:V2 = extractvalue {V2, V2} %y, 1",
    "%x = call V3 @llvm.vector.insert(V3 zeroinitializer, V %a, i64 LANES); %y = call {V, V, V} "
    "@llvm.vector.deinterleave3(V3 %x); %r = extractvalue {V, V, V} %y, 2",
    "%x = call V2 @llvm.vector.interleave2(V %a, V %b); %r = call V @llvm.vector.extract(V2 %x, i64 LANES)",
    "%r:<1 x E> = call <1 x E> @llvm.vector.extract(V %a, i64 LANE)",
    "%x = insertelement <1 x E> poison, E %s, i32 0; %r = call V @llvm.vector.insert(V %a, <1 x E> %x, i64 LANE)",
    "br i1 %flag, label %one, label %join; one:; %x = select M %m, V %a, V %b; br label %join; join:"
    "; %r = phi V [%x, %one], [%b, %entry]",
]
MEMORY_BODIES = [
    *_each(
        "1 8",
        "%r = load V, ptr %p, align OP",
        "store V %a, ptr %p, align OP",
        "%r = call V @llvm.masked.load(ptr align OP %p, M %m, V %a)",
        "call void @llvm.vp.store(V %a, ptr align OP %p, M %m, i32 %n)",
    ),
    "%r = call V @llvm.experimental.vp.strided.load(ptr %p, i64 %stride, M %m, i32 %n)",
    "call void @llvm.experimental.vp.strided.store(V %a, ptr %p, i64 %stride, M %m, i32 %n)",
    "%r = call V @llvm.masked.expandload(ptr align 8 %p, M %m, V %a)",
    "call void @llvm.masked.compressstore(V %a, ptr align 8 %p, M %m)",
]
INDEXED_BODIES = _each(
    "zext sext",
    "%x = OP W %offsets to L; %y = getelementptr E, ptr %p, L %x; %r = call V @llvm.vp.gather(P %y, M %m, i32 %n)",
    "%x = OP W %offsets to L; %y = getelementptr E, ptr %p, L %x; call void @llvm.masked.scatter(V %a, P align 1 %y, M %m)",
)
MASK_BODIES = [
    "%r = load V, ptr %p",
    "%r = call V @llvm.get.active.lane.mask(i64 %lane, i64 %stride)",
    "%r:i32 = call i32 @llvm.experimental.cttz.elts(V %a, i1 false)",
    "%r:i32 = call i32 @llvm.vp.cttz.elts(V %a, i1 false, M %m, i32 %n)",
]
# Bodies, the elements `E`, and those `F`. Only pairs of widths that the conversion allows are drawn.
FAMILIES = {
    "integers": (INTEGER_BODIES, ANY_INTEGERS, None),
    "bytes": (_calls("bswap", "V %a"), INTEGERS[1:], None),
    "floats": (FLOAT_BODIES, list(FLOATS), None),
    "moves": (MOVING_BODIES, ANYTHING, None),
    "memory": (MEMORY_BODIES, ELEMENTS, None),
    "indexed": (INDEXED_BODIES, ELEMENTS, INTEGERS[:3]),
    "masks": (MASK_BODIES, ["i1"], None),
    "resizes": (["%r = RESIZE W %w to V"], ANY_INTEGERS, ANY_INTEGERS),
    "float resizes": (["%r = RESIZE W %w to V"], list(FLOATS), list(FLOATS)),
    "to floats": (_each("sitofp uitofp", "%r = OP W %w to V"), list(FLOATS), ANY_INTEGERS),
    "to integers": (
        _each("fptosi fptoui", "%r = OP W %w to V", "%r = call V @llvm.OP.sat(W %w)"), ANY_INTEGERS, list(FLOATS)
    ),
    "roundings": (_calls("lrint lround", "W %tame"), INTEGERS[2:], list(FLOATS)),
}  # fmt: skip


def bits_of(element):
    return FLOATS.get(element) or int(element[1:])


def function(name, body, shape, element, other="i8"):
    """`body` has semicolons for line ends, and says `%r:TYPE` if the result is no `V`."""
    result = re.search(r"%r(?::(<.*?>|\w+))? =", body)
    returned = "void" if result is None else result[1] or "V"
    parameters = ", ".join(f"{type} %{each}" for each, type in PARAMETERS.items() if re.search(rf"%{each}\b", body))
    lines = re.sub(r"%r:(<.*?>|\w+) =", "%r =", body).replace("; ", "\n  ")
    text = (
        f"define {returned} @{name}({parameters}) {{\nentry:\n  {lines}\n  ret {returned} {'%r' * bool(result)}\n}}\n"
    )
    prefix, _, lanes = shape.rpartition(" ")
    elements = {"V": element, "W": other, "M": "i1", "I": "i32", "L": "i64", "P": "ptr"}
    words = {letter: f"<{shape} x {each}>" for letter, each in elements.items()} | {"E": element, "LANES": lanes}
    words |= {f"V{times}": f"<{prefix} {int(lanes) * times} x {element}>" for times in (2, 3, 4)}
    return re.sub(r"\b[A-Z][A-Z0-9]*\b", lambda word: words.get(word[0], word[0]), text)


def draw(rng, family, name, most_lanes=130):
    bodies, elements, others = FAMILIES[family]
    while True:
        body, element, other = rng.choice(bodies), rng.choice(elements), rng.choice(others or ["i8"])
        shape = rng.choice(rng.choice([FIXED, SCALABLE]))
        lanes, change = int(shape.split()[-1]), bits_of(element) - bits_of(other)
        is_passed = "vscale" not in shape or lanes < 8 or not {"i7", "i24"} & {element, other}  # not through memory
        if lanes <= most_lanes and is_passed and (change or "RESIZE" not in body):
            break
    names = ("fptrunc", "fpext") if element in FLOATS else ("trunc", rng.choice(["sext", "zext"]))
    constant = rng.choice([1, 3, 5, 7, 15, 16, 17, 60, -1, -16]) if element != "i1" else 1
    body = body.replace("RESIZE", names[change > 0]).replace(" K)", f" {constant})")
    return function(name, re.sub(r"\bLANE\b", str(rng.randrange(lanes)), body), shape, element, other)


def draw_shuffle(rng, name):
    """Masks with the regularities that lowerings look for, some of them spoiled."""
    element, size = rng.choice(ANYTHING), int(rng.choice(FIXED))
    count = rng.choice([size, size, size, 2 * size, max(size // 2, 1), int(rng.choice(FIXED))])
    factor, offset, cut = rng.choice([2, 2, 3, 4, 8]), rng.choice([0, 1, rng.randrange(2 * size)]), rng.randrange(count)
    pattern = rng.choice([
        lambda at: rng.randrange(size), lambda at: rng.randrange(2 * size), lambda at: at + offset,
        lambda at: at - offset, lambda at: offset, lambda at: factor * at + offset % factor, lambda at: count - 1 - at,
        lambda at: at // 2 + at % 2 * size, lambda at: at + size * rng.randrange(2), lambda at: at // factor,
        lambda at: at // factor if at % factor == offset % factor else -1, lambda at: at + size * (at >= cut),
        lambda at: at if at < cut else size + at - cut, lambda at: at // factor * factor + (at + 1) % factor,
        lambda at: at + at // 3, lambda at: at - 1 if at else size,
    ])  # fmt: skip
    lanes = [-1 if rng.random() < 0.05 else pattern(at) for at in range(count)]
    mask = ", ".join(f"i32 {lane if 0 <= lane < 2 * size else 'poison'}" for lane in lanes)
    prefix, second = rng.choice([("", "%b"), ("", "%b"), (SPLAT, "%ss"), ("", "zeroinitializer")])
    body = f"{prefix}%r:<{count} x E> = shufflevector V %a, V {second}, <{count} x i32> <{mask}>"
    return function(name, body, str(size), element)


def draw_build(rng, name):
    element, size = rng.choice([*INTEGERS, "i1", "i7"]), int(rng.choice(FIXED[:-2]))
    start, stride = rng.randint(-20, 20), rng.choice([1, -1, 2, 3, -4])
    pattern = rng.choice([
        lambda at: start + stride * at, lambda at: at >> 1, lambda at: rng.randint(-60, 60), lambda at: f"%e{at}",
        lambda at: rng.choice(["%s", "%t"]), lambda at: rng.choice(["%s", *range(9)]), lambda at: rng.choice([f"%e{at}", 0]),
    ])  # fmt: skip
    lines, last = [], "poison"
    for at in range(size):
        lane = pattern(at)
        if lane == f"%e{at}":
            lines.append(f"{lane} = add E %s, {at % 2 if element == 'i1' else at}")
        if rng.random() > 0.1:
            lane = lane & 1 if element == "i1" and isinstance(lane, int) else lane
            lines.append(f"%v{at} = insertelement V {last}, E {lane}, i32 {at}")
            last = f"%v{at}"
    return function(name, "; ".join([*lines, f"%r = bitcast V {last} to V"]), str(size), element)


def draw_regrouping(rng, name):
    """A subvector taken out or put in, or a bitcast."""
    element, prefix = rng.choice(ANYTHING[:-1]), rng.choice(["", "vscale x "])
    lanes, count = rng.choice([1, 2, 3, 4, 8, 16, 32]), rng.choice([1, 2, 3, 4, 6, 8])
    part, first = f"<{rng.choice([prefix, prefix, ''])}{lanes} x E>", lanes * rng.randrange(count)
    size, bits = lanes * count * bits_of(element), rng.choice([1, 8, 16, 32, 64])
    other = f"<{prefix}{size // bits} x i{bits}>" if size % bits == 0 else "V"
    other = f"i{size}" if not prefix and size <= 256 and rng.random() < 0.5 else other
    body = rng.choice([
        f"%r:{part} = call {part} @llvm.vector.extract(V %a, i64 {first})",
        f"%x = call {part} @llvm.vector.extract(V %b, i64 0); %r = call V @llvm.vector.insert(V %a, {part} %x, i64 {first})",
        f"%r:{other} = bitcast V %a to {other}",
        f"%x = bitcast V %a to {other}; %y = freeze {other} %x; %r = bitcast {other} %y to V",
    ])  # fmt: skip
    return function(name, body, f"{prefix}{lanes * count}", element)


def _float_lane(rng, format, is_small):
    bits, is_bfloat = FLOATS[format], format == "bfloat"
    if is_small:
        return float_bits(rng.choice([1, -1, 2.5, -0.5, 1.5]), bits, is_bfloat)
    infinity = float_bits(float("inf"), bits, is_bfloat)
    ordinary = [float_bits(number, bits, is_bfloat) for number in (rng.randint(0, 12) / 2, rng.uniform(0, 300))]
    magnitude = rng.choice(
        [*ordinary, *ordinary, rng.randrange(infinity), rng.choice([0, 1, infinity, infinity | infinity >> 1])]
    )
    return magnitude | rng.getrandbits(1) << bits - 1


def _lane(rng, name, part, lanes):
    bits = part.type.bits
    if part.format:
        return _float_lane(rng, part.format, name in ("small", "tame"))
    if name in ("n", "length"):
        return rng.choice([0, lanes, rng.randint(0, lanes), rng.randint(0, lanes)])
    below = {"small": bits, "lane": lanes, "offsets": 100}.get(name)
    if name == "stride":
        return 8 * rng.randint(1, 3)
    edge = rng.choice([0, 1, -1, 1 << bits - 1, (1 << bits - 1) - 1])
    choices = [edge, rng.randint(-9, 9), rng.getrandbits(bits), rng.getrandbits(rng.randint(1, bits))]
    return rng.randrange(below) if below else rng.choice(choices) % (1 << bits)


def _arguments(rng, function, vscale):
    counts = [
        part.type.lanes * (vscale if part.type.is_scalable else 1)
        for parameter in [*function.signature.parameters, function.signature.result]
        for part in parameter.parts
        if part.type.is_vector
    ]
    arguments = []
    for parameter in function.signature.parameters:
        (part,) = parameter.parts
        count = part.type.lanes * (vscale if part.type.is_scalable else 1)
        lanes = [_lane(rng, parameter.name, part, counts[0] if counts else 1) for _ in range(count)]
        number = sum(lane << at * part.type.bits for at, lane in enumerate(lanes))
        is_buffer = part.type.is_pointer
        data = rng.randbytes(BUFFER_BYTES) if is_buffer else number.to_bytes(-(-count * part.type.bits // 8), "little")
        arguments.append(np.frombuffer(data, np.uint8) if is_buffer else data)
    return arguments


def _same(part, one, other):
    if one == other or not part.format:
        return one == other
    bits = part.type.bits
    infinity = float_bits(float("inf"), bits, part.format == "bfloat")
    return min(one % (1 << bits - 1), other % (1 << bits - 1)) > infinity


def _copied(arguments):
    return [each.copy() if isinstance(each, np.ndarray) else each for each in arguments]


def differences(text, isa, vlen=128, seed=0, trials=2):
    """Run each function both ways. Returns what differs, and how many lanes and buffers were compared."""
    compilation = compiled(text, isa)
    code, module = compilation.output("obj"), parse(Source(text), compilation.target.dialect)
    found, compared = [], 0
    for function in [each for each in module.functions.values() if each.blocks]:
        rng = random.Random(f"{seed} {function.name}")
        for _ in range(trials):
            arguments = _arguments(rng, function, vlen // 64)
            theirs, ours, run = _copied(arguments), _copied(arguments), Run(module, vlen // 64, None)
            try:
                expected = run.run(function, run.resolved(function, theirs))
            except Error as error:
                assert "undefined behaviour" in str(error), error
                continue
            run.copy_back()
            result = call(code, function, ours, vlen)
            for part, lanes in zip(function.signature.result.parts, expected, strict=True):
                for at, number in enumerate(to_lanes(part, result, vlen // 64)):
                    if lanes[at].poison.equals(0):
                        compared += 1
                        if not _same(part, number, lanes[at].bits.number()):
                            found.append(f"{function.name}: lane {at} is {number:#x}, not {lanes[at].bits.number():#x}")
            buffers = [pair for pair in zip(theirs, ours, strict=True) if isinstance(pair[0], np.ndarray)]
            compared += len(buffers)
            found += [f"{function.name}: memory differs" for pair in buffers if not np.array_equal(*pair)]
    return found, compared
