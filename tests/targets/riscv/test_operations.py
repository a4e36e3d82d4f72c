"""Each scalar operation, at each width and format, gives what llc's code gives on corner values."""

import re

import oracles
import pytest
from riscv_programs import PROGRAMS, clang_object, execute, link_freestanding, link_hosted, our_object

INTEGERS = {"i1": 1, "i7": 7, "i16": 16, "i24": 24, "i32": 32, "i40": 40, "i64": 64, "i65": 65, "i128": 128}
FLOATS = {"half": (5, 10), "bfloat": (8, 7), "float": (8, 23), "double": (11, 52), "fp128": (15, 112)}

# T is the type, and W its width. Steps end in `;`, the last gives the result, and its type follows `->` if not T.
SAFE_AMOUNT = "%n = urem T %b, W; "
SAFE_DIVISOR = "%h = lshr T %b, 2; %n = add T %h, 1; "
ON_INTEGERS = [
    *[f"{name} T %a, {other}" for name in ("add", "sub", "mul", "and", "xor") for other in ("%b", "-1")],
    *[f"{SAFE_AMOUNT}{name} T %a, %n" for name in ("shl", "lshr", "ashr")],
    *[f"{name} T %a, 3" for name in ("shl", "lshr", "ashr", "mul", "sdiv", "urem")],
    *[f"{SAFE_DIVISOR}{name} T %a, %n" for name in ("sdiv", "udiv", "srem", "urem")],
    *[f"icmp {name} T %a, {other} -> i1" for name in ("eq", "ult", "uge", "sgt", "sle") for other in ("%b", "-1", "1")],
    *[f"%c = icmp {name} T %a, {other}; select i1 %c, T %b, T 1" for name in ("ugt", "slt") for other in ("%b", "1")],
    *[f"call T @llvm.{name}(T %a, T %b)" for name in ("smin", "umax", "sadd.sat", "usub.sat")],
    *[f"call T @llvm.{name}(T %a, i1 false)" for name in ("abs", "ctlz", "cttz")],
    *[f"call T @llvm.{name}(T %a)" for name in ("ctpop", "bitreverse")],
    "call T @llvm.fshl(T %a, T %b, T %b)",
    *[
        f"%o = call {{T, i1}} @llvm.{name}.with.overflow(T %a, T %b); extractvalue {{T, i1}} %o, 1 -> i1"
        for name in ("sadd", "usub", "smul", "umul")
    ],
    *[f"{name} T %a to {to} -> {to}" for name in ("sitofp", "uitofp") for to in ("float", "double")],
]
ROUNDINGS = ("floor", "ceil", "trunc", "round", "roundeven", "rint", "nearbyint")
PREDICATES = ("oeq", "ogt", "ole", "one", "ord", "ult", "uge", "une", "ueq", "uno")
ON_FLOATS = [
    *[f"{name} T %a, %b" for name in ("fadd", "fsub", "fmul", "fdiv", "frem")],
    "fneg T %a",
    *[f"call T @llvm.{name}(T %a)" for name in ("fabs", "sqrt", *ROUNDINGS)],
    *[f"call T @llvm.{name}(T %a, T %b)" for name in ("copysign", "minimum", "maximum", "maximumnum")],
    *[f"fcmp {name} T %a, %b -> i1" for name in PREDICATES],
    "%c = fcmp olt T %a, %b; select i1 %c, T %b, T %a",
    *[f"call i1 @llvm.is.fpclass(T %a, i32 {mask}) -> i1" for mask in (3, 264, 612)],
    *[f"call {to} @llvm.fpto{sign}i.sat(T %a) -> {to}" for sign in "su" for to in ("i8", "i16", "i32", "i64")],
    *[f"%n = bitcast T %b to iW; %m = trunc iW %n to i8; {sign}itofp i8 %m to T" for sign in "su"],
    *[f"convert T %a to {to} -> {to}" for to in ("half", "float", "double", "fp128")],
]


def width(type):
    return INTEGERS.get(type) or (1 + sum(FLOATS[type]) if type in FLOATS else int(type[1:]))


def corners(type):
    bits = width(type)
    top = 1 << bits - 1
    if type in INTEGERS:
        dirt = 0x9E3779B97F4A7C15F39CC0605CEDC835
        near = [0, 1, 2, 5, -1, -2, -77, top, top - 1, top + 1, top >> 1, 2047, 1 << 31, (1 << 64) - 1, dirt, dirt >> 9]
        return [(number % (2 * top) | dirt << bits) % (1 << 128) for number in near]
    exponent, fraction = FLOATS[type]
    unit, one, infinity = 1 << fraction, (1 << exponent - 1) - 1 << fraction, (1 << exponent) - 1 << fraction
    positive = [0, 1, one - unit, one + unit // 2, one + unit + unit // 4, one + 8 * unit + 3, infinity - 1]
    return [*positive, *[number | top for number in positive], infinity, infinity + unit // 2]


def function(name, type, text):
    """Operands are cut from whole words, so that registers hold rubbish above them. Every NaN is stored as zero."""
    steps, _, result = text.partition(" -> ")
    result, bits = result or type, width(type)
    steps = re.sub(r"\bT\b", type, steps).replace("W", str(bits))
    *before, last = steps.replace("convert", "fpext" if width(result) > bits else "fptrunc").split("; ")
    lines = []
    for operand in "ab":
        if type in FLOATS or bits == 128:
            lines.append(f"%{operand} = load {type}, ptr %p{operand}")
        else:
            lines += [
                f"%w{operand} = load volatile i128, ptr %p{operand}",
                f"%{operand} = trunc i128 %w{operand} to {type}",
            ]
    lines += [*before, f"%r = {last}"]
    if result in FLOATS:
        lines += [f"%nan = fcmp uno {result} %r, %r", f"%bits = bitcast {result} %r to i{width(result)}"]
        lines += [
            f"%s = select i1 %nan, i{width(result)} 0, i{width(result)} %bits",
            f"store i{width(result)} %s, ptr %out",
        ]
    else:
        lines += [f"%s = {'sext' if result != 'i128' else 'bitcast'} {result} %r to i128", "store i128 %s, ptr %out"]
    return f"define void @{name}(ptr %out, ptr %pa, ptr %pb) {{\n" + "\n".join(lines) + "\nret void\n}\n"


def is_defined(type, text):
    if "convert" in text:
        return width(text.split()[-1]) != width(type)
    return type != "i1" or not re.search(r"shl|shr|div|rem|, 3", text)


def module(cases):
    text = "".join(function(f"f{index}", *case) for index, case in enumerate(cases))
    for type in dict.fromkeys(type for type, _ in cases):
        text += f"@{type}.corners = constant [16 x i128] [{', '.join(f'i128 {n}' for n in corners(type))}], align 16\n"
    rows = [
        f"{{ptr, ptr, ptr}} {{ptr @name, ptr @f{index}, ptr @{case[0]}.corners}}" for index, case in enumerate(cases)
    ]
    table = ", ".join([*rows, "{ptr, ptr, ptr} zeroinitializer"])
    return (
        text
        + f'@name = constant [2 x i8] c"f\\00"\n@operations = constant [{len(rows) + 1} x {{ptr, ptr, ptr}}] [{table}]\n'
    )


def compare_with_llc(folder, isa, features, types, skipped="^$"):
    cases = [(type, text) for type in types for text in (ON_FLOATS if type in FLOATS else ON_INTEGERS)]
    cases = [case for case in cases if is_defined(*case) and not re.search(skipped, " ".join(case))]
    text, abi = module(cases), "lp64d" if "64" in isa else "ilp32d"
    flags = [f"-mtriple=riscv{isa[2:4]}", f"-mattr=+m,+d,{features}", f"-target-abi={abi}", "-O1", "-filetype=obj"]
    oracles.run("llc-22", *flags, "-o", folder / "theirs.o", input=text)
    ours = our_object(text, folder / "ours.o", isa, features=features)
    main = clang_object(isa, PROGRAMS / "run_operations.c", folder / "main.o", "-ffreestanding")
    shown = []
    for code in (folder / "theirs.o", ours):
        if "64" in isa:
            runtime = clang_object(isa, PROGRAMS / "runtime.c", folder / "runtime.o", "-DHOSTED")
            program = link_hosted([main, runtime, code], folder / "program")
        else:
            program = link_freestanding(isa, [main, code], folder / "program")
        shown.append(execute(program).splitlines())
    assert [case for case, theirs, mine in zip(cases, *shown, strict=True) if theirs != mine] == []


def test_integers_on_rv64(tmp_path):
    compare_with_llc(tmp_path, "rv64gc", "", INTEGERS)


@pytest.mark.parametrize(("features", "types"), [("+zfh", ["half", "float", "double", "fp128"]), ("+zfhmin", ["half"])])
def test_floats_on_rv64(tmp_path, features, types):
    compare_with_llc(
        tmp_path, "rv64gc", features, types, skipped="half convert.*fp128|fp128 convert.*half|fp128.*(imum|sat)"
    )


def test_rv32(tmp_path):
    """Less what needs a run-time library."""
    wide = (
        r"i(40|64|65|128) .*itofp|i(65|128) .*(div|rem)|i64 @llvm.fpto|frem|nearbyint|fp128|double.*("
        + "|".join(ROUNDINGS)
        + r")\("
    )
    compare_with_llc(tmp_path, "rv32gc", "+zfh", ["i7", "i32", "i40", "i64", "i128", "half", "float", "double"], wide)
