"""Our code and llc's call each other, in both directions, with seeded random signatures."""

import random
import re

import oracles
import pytest
from riscv_programs import PROGRAMS, clang_object, compiled, execute, link_freestanding, our_object

SCALARS = [
    "i1", "i1 zeroext", "i8 signext", "i8 zeroext", "i16", "i24 signext", "i32", "i32 signext", "i32 zeroext", "i40",
    "i64", "i64", "i65", "i128", "i192", "ptr", "half", "bfloat", "float", "float", "double", "double", "double",
    "fp128", "{ float, i32 }", "{ double, i64, i8 }", "[2 x i64]",
]  # fmt: skip
VECTORS = [
    "<1 x i32>", "<2 x double>", "<3 x i16>", "<4 x half>", "<4 x i7>", "<7 x i64>", "<16 x i64>", "<32 x float>",
    "<32 x i64>", "<4 x ptr>", "<2 x i128>", "<3 x i1>", "<16 x i1>", "<256 x i1>",
    "<vscale x 1 x i8>", "<vscale x 4 x float>", "<vscale x 8 x i64>", "<vscale x 16 x i32>", "<vscale x 16 x double>",
    "<vscale x 2 x i1>", "<vscale x 64 x i1>",
]  # fmt: skip
# llc disagrees with itself about these once the registers run out, so they only come first.
EARLY = ["<17 x i64>", "{ <4 x i32>, <8 x i32> }"]
PROMOTED = ["i32", "i64", "double", "ptr"]
SLOT = 512  # bytes, enough for any of the types at VLEN 256


def plain(type):
    return re.sub(r" (sign|zero)ext", "", type)


def in_memory(type):
    """Integers are stored at a power of two, so that no bit of memory is left undefined."""
    return re.sub(r"\bi(\d+)\b", lambda bits: f"i{max(8, 1 << (int(bits[1]) - 1).bit_length())}", plain(type))


def at(buffer, slot):
    return f"ptr getelementptr (i8, ptr @{buffer}, i32 {slot * SLOT}), align 16"


def load(name, type, slot):
    if in_memory(type) == plain(type):
        return f"{name} = load {plain(type)}, {at('source', slot)}\n"
    wide = in_memory(type)
    return f"{name}.w = load {wide}, {at('source', slot)}\n{name} = trunc {wide} {name}.w to {plain(type)}\n"


def store(name, type, slot):
    """Widened as the attribute promises, so that a missing extension shows."""
    wide = "i64" if plain(type) != type else in_memory(type)
    if wide == plain(type):
        return f"store {wide} {name}, {at('sink', slot)}\n"
    extend = "sext" if "signext" in type else "zext"
    return f"{name}.x = {extend} {plain(type)} {name} to {wide}\nstore {wide} {name}.x, {at('sink', slot)}\n"


def one_pair(rng, number, types):
    """The callee, which stores its arguments and returns what it loads, and its caller."""
    has_registers = VECTORS[-1] in types
    named = [rng.choice(types) for _ in range(rng.choice([1, 3, 10, 18, 26]))]
    named[0] = rng.choice(EARLY) if has_registers and rng.random() < 0.3 else named[0]
    extra = rng.choices(PROMOTED, k=6) if rng.random() < 0.2 else []
    convention = "" if extra else rng.choice(["", "", "fastcc", "riscv_vector_cc" * has_registers])
    result = rng.choice(types)
    returned = " ".join(reversed(result.split())) if plain(result) != result else result
    parameters = ", ".join(f"{type} %a{index}" for index, type in enumerate(named))
    head = f"{convention} {returned} @f{number}({parameters}{', ...' * bool(extra)})"
    body = "".join(store(f"%a{index}", type, index) for index, type in enumerate(named))
    if extra:
        body += "%list = alloca ptr\ncall void @llvm.va_start(ptr %list)\n"
        for index, type in enumerate(extra, len(named)):
            body += f"%a{index} = va_arg ptr %list, {type}\n" + store(f"%a{index}", type, index)
    callee = f"define {head} {{\n{body}{load('%r', result, 33)}ret {plain(result)} %r\n}}\n"
    passed = named + extra
    loads = "".join(load(f"%a{index}", type, index) for index, type in enumerate(passed))
    arguments = ", ".join(f"{type} %a{index}" for index, type in enumerate(passed))
    shape = f"({', '.join(map(plain, named))}, ...)" * bool(extra)
    call = f"%r = call {convention} {returned} {shape} @f{number}({arguments})\n"
    return (
        callee,
        f"declare {head}\ndefine void @call{number}() {{\n{loads}{call}{store('%r', result, 33)}ret void\n}}\n",
    )


def modules(seed, types, count):
    rng = random.Random(seed)
    pairs = [one_pair(rng, number, types) for number in range(count)]
    buffers = "@source = external global i8\n@sink = external global i8\n"
    table = ", ".join(f"ptr @call{number}" for number in range(count))
    callers = f"@calls = constant [{count + 1} x ptr] [{table}, ptr null]\n"
    return buffers + "".join(pair[0] for pair in pairs), buffers + callers + "".join(pair[1] for pair in pairs)


def compare_with_llc(folder, isa, features, abi, halves):
    flags = [f"-mtriple=riscv{isa[2:4]}", f"-mattr=+m,+d,{features}", f"-target-abi={abi}", "-O1", "-filetype=obj"]
    theirs, ours = [], []
    for index, text in enumerate(halves):
        theirs.append(folder / f"theirs{index}.o")
        oracles.run("llc-22", *flags, "-o", theirs[-1], input=text)
        ours.append(our_object(text, folder / f"ours{index}.o", isa, features=features, abi=abi))
    main = clang_object(isa, PROGRAMS / "run_calls.c", folder / "main.o", "-ffreestanding", f"-mabi={abi}")
    shown = [
        execute(link_freestanding(isa, [main, *objects], folder / "program", f"-mabi={abi}"), 256).splitlines()
        for objects in (theirs, [ours[0], theirs[1]], [theirs[0], ours[1]])
    ]
    heads = re.findall("define (.*) {", halves[0])
    assert len(set(shown[0])) == len(heads)
    for head, expected, to_ours, from_ours in zip(heads, *shown, strict=True):
        assert (to_ours, from_ours) == (expected, expected), head


@pytest.mark.parametrize(
    ("isa", "features", "abi"),
    [("rv64g", "+zfh", "lp64d"), ("rv32g", "", "ilp32d"), ("rv64g", "", "lp64"), ("rv32g", "+zfh", "ilp32f")],
)
def test_scalars(tmp_path, isa, features, abi):
    compare_with_llc(tmp_path, isa, features, abi, modules(abi, SCALARS, 20))


@pytest.mark.parametrize(("isa", "abi"), [("rv64g", "lp64d"), ("rv32g", "ilp32d")])
def test_vectors(tmp_path, isa, abi):
    compare_with_llc(tmp_path, isa, "+v,+zvfh,+zfh", abi, modules(abi, VECTORS + SCALARS[::3], 14))


@pytest.mark.parametrize(("isa", "abi"), [("rv32g", "ilp32d"), ("rv32g", "ilp32")])
def test_vectors_without_a_vector_unit(tmp_path, isa, abi):
    """They travel lane by lane, and the float registers can run out in the middle of one."""
    types = ["<2 x double>", "<4 x double>", "<4 x float>", "<2 x i64>", "<2 x i16>", "<2 x bfloat>", "double", "i32"]
    compare_with_llc(tmp_path, isa, "", abi, modules(abi, types, 8))


def test_fastcc_floats_go_from_their_registers_to_the_stack():
    parameters = ["double"] * 20 + ["half", "float", "i32", "double"]
    text = f"define fastcc i32 @f({', '.join(parameters)}) {{ store volatile double %23, ptr null ret i32 %22 }}"
    code = compiled(text, "rv64g").output("asm").decode()
    assert ", 8(sp)" in code and "mv" not in code
