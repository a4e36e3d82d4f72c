"""Every primitive as a function of three operands, and operands to try, for the tests that compare the domains."""

from lanewise.semantics import floats
from lanewise.semantics.bits import concat
from lanewise.semantics.formats import BFLOAT, DOUBLE, HALF, SINGLE
from lanewise.semantics.integer_words import INTEGER_WORDS

BINARY = "add sub mul udiv urem sdiv srem and or xor shl lshr ashr umin umax smin smax eq ult slt umulh smulh"

INTEGER_OPERATIONS = {
    **{name: lambda a, b, c, word=INTEGER_WORDS[name]: word(a, b) for name in BINARY.split()},
    **{name: lambda a, b, c, word=INTEGER_WORDS[name]: word(a) for name in ("ctpop", "ctlz", "cttz", "not", "neg")},
    "select": lambda a, b, c: a.bit(0).select(b, c),
    "extract": lambda a, b, c: a.high((a.width + 1) // 2),
    "zext": lambda a, b, c: a.zext(a.width + 9),
    "sext": lambda a, b, c: a.sext(2 * a.width + 1),
    "concat": lambda a, b, c: concat([a, b.bit(0), c]),
}

FLOAT_OPERATIONS = {
    "add": lambda f, a, b, c: floats.add(a, b, format=f),
    "add upwards": lambda f, a, b, c: floats.add(a, b, 3, f),
    "mul": lambda f, a, b, c: floats.mul(a, b, format=f),
    "div": lambda f, a, b, c: floats.div(a, b, format=f),
    "rem": lambda f, a, b, c: floats.rem(a, b, f),
    "sqrt": lambda f, a, b, c: floats.sqrt(a, format=f),
    "fma": lambda f, a, b, c: floats.fma(a, b, c, format=f),
    "cancelling fma": lambda f, a, b, c: floats.fma(a, b, floats.neg(floats.mul(a, b, format=f)), format=f),
    "ldexp": lambda f, a, b, c: floats.ldexp(a, b.trunc(f.exponent_bits + 1), f),
    "rsq": lambda f, a, b, c: floats.approximate("rsq", [a], f),
    **{name: lambda f, a, b, c, name=name: floats.approximate(name, [a], f) for name in ("rcp", "sqrt")},
    "any_nan": lambda f, a, b, c: floats.any_nan(a, b, f),
    **{f"round {m}": lambda f, a, b, c, m=m: floats.round_to_integral(a, m, f) for m in range(5)},
    **{f"compare {p}": lambda f, a, b, c, p=p: floats.compare(p, a, b, f) for p in (1, 5, 8)},
    **{f"to {t}": lambda f, a, b, c, t=t: floats.convert(a, t, format=f) for t in (HALF, BFLOAT, SINGLE, DOUBLE)},
    **{f"from int {s}": lambda f, a, b, c, s=s: floats.from_int(concat([a, b]).high(min(64, 2 * a.width - 1)), f, s)
       for s in (False, True)},
    **{f"to int {w} {s}": lambda f, a, b, c, w=w, s=s: floats.to_int(a, w, s, format=f)
       for w in (1, 9, 32, 64) for s in (False, True)},
}  # fmt: skip


def integer_operands(random, width, count):
    corners = [0, 1, 2, -1, -2, width, width - 1, 1 << width - 1, (1 << width - 1) - 1]
    draw = lambda: random.choice([random.choice(corners), random.getrandbits(width)]) % (1 << width)  # noqa: E731
    return [[draw() for _ in range(count)] for _ in range(3)]


def float_operands(random, format, count):
    unit = 1 << format.fraction_bits
    corners = [0, 1, unit - 1, unit, format.one, format.one - unit, format.one + unit // 2, format.infinity - 1]
    corners += [format.infinity, format.infinity + 1, format.nan]

    def draw():
        moderate = format.one + random.randrange(-12 * unit, 12 * unit)
        magnitude = random.choice([random.choice(corners), random.getrandbits(format.width - 1), moderate, moderate])
        return magnitude | random.choice([0, format.sign_mask])

    return [[draw() for _ in range(count)] for _ in range(3)]
