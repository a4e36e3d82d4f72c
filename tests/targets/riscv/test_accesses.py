"""Permutations that a load or store can do, and sums spelt lane by lane: the right instruction, and the right result."""

import pytest
from riscv_programs import mnemonics
from vector_grid import differences


def lanes(numbers):
    return f"<{len(numbers)} x i32> <" + ", ".join(f"i32 {'poison' if n < 0 else n}" for n in numbers) + ">"


def shuffled_load(count, *picks):
    type, part = f"<{count} x i16>", f"<{len(picks[0])} x i16>"
    body = [f"%v = load {type}, ptr %p", f"%s0 = add {part} zeroinitializer, zeroinitializer"]
    for index, pick in enumerate(picks):
        body += [f"%f{index} = shufflevector {type} %v, {type} poison, {lanes(pick)}"]
        body += [f"%s{index + 1} = sub {part} %f{index}, %s{index}"]
    return f"define {part} @f(ptr %p) {{ {' '.join(body)} ret {part} %s{len(picks)} }}"


def shuffled_store(numbers):
    shuffle = f"%v = shufflevector <8 x i8> %a, <8 x i8> %b, {lanes(numbers)}"
    return f"define void @f(ptr %p, <8 x i8> %a, <8 x i8> %b) {{ {shuffle} store <{len(numbers)} x i8> %v, ptr %p ret void }}"


def predicated(body):
    """N is a field's type, W that of three interleaved, and %n a length of up to two."""
    text = f"define N @f(ptr %p, N %a, N %b, M %m, M %k, i32 %any) {{ %n = urem i32 %any, 3 {body} }}"
    for letter, type in {"N": "2 x i32", "W": "6 x i32", "M": "2 x i1", "B": "6 x i1"}.items():
        text = text.replace(letter, f"<vscale x {type}>")
    return text


def three_fields(length, masks, field):
    return predicated(
        f"%l = {length} %mask = call B @llvm.vector.interleave3({masks})"
        " %v = call W @llvm.vp.load(ptr align 4 %p, B %mask, i32 %l)"
        f" %d = call {{N, N, N}} @llvm.vector.deinterleave3(W %v) %r = extractvalue {{N, N, N}} %d, {field} ret N %r"
    )


def three_stored(masks):
    return predicated(
        f"%l = mul nuw i32 %n, 3 %mask = call B @llvm.vector.interleave3({masks})"
        " %v = call W @llvm.vector.interleave3(N %a, N %b, N %a)"
        " call void @llvm.vp.store(W %v, ptr align 4 %p, B %mask, i32 %l) ret N %a"
    )


def summed(name, picked, type="i32", rest="%x"):
    steps = [f"%s0 = bitcast {type} {rest} to {type}"]
    for index, lane in enumerate(picked):
        steps += [f"%e{index} = extractelement <8 x {type}> %v, i32 {lane}"]
        steps += [f"%s{index + 1} = {name} {type} %s{index}, %e{index}"]
    return f"define {type} @f(<8 x {type}> %v, {type} %x) {{ {' '.join(steps)} ret {type} %s{len(picked)} }}"


def gathered(offsets):
    listed = ", ".join(f"i64 {offset}" for offset in offsets)
    return (
        f"define <4 x i32> @f(ptr %p) {{ %q = getelementptr i32, ptr %p, <4 x i64> <{listed}>"
        " %v = call <4 x i32> @llvm.masked.gather(<4 x ptr> align 4 %q, <4 x i1> splat (i1 true), <4 x i32> poison)"
        " ret <4 x i32> %v }"
    )


EVERY = "M splat (i1 true)"
REVERSED = "call N @llvm.experimental.vp.reverse"
CASES = [
    (shuffled_load(12, [0, 3, 6, 9], [2, 5, 8, 11]), "vlseg3e16"),
    (shuffled_load(11, [0, 3, 6, 9], [1, 4, 7, 10]), "vlsseg2e16"),  # a third field would reach past the end
    (shuffled_load(16, [1, 8, 15, -1]), "vlse16"),
    (shuffled_load(8, [0, 2, 4, 6], [1, 3, 7, 5]), "vle16"),
    (shuffled_store([0, 4, 8, 1, 5, 9, 2, 6, 10, 3, 7, 11]), "vsseg3e8"),
    (shuffled_store([0, 8, 1, 9, 2, 10, 4, 11]), "vse8"),
    (three_fields("mul nuw i32 %n, 3", "M %m, M %m, M %m", 1), "vlseg3e32"),
    (three_fields("mul nuw i32 %n, 3", "M %m, M %k, M %m", 1), "vlse32"),
    (three_fields("add i32 %n, 2", f"{EVERY}, {EVERY}, {EVERY}", 0), "vle32"),
    (three_stored("M %m, M %m, M %m"), "vsseg3e32"),
    (three_stored("M zeroinitializer, M %m, M %m"), "vssseg2e32"),
    (three_stored("M %m, M zeroinitializer, M %m"), "vse32"),
    (
        predicated(
            f"%v = call N @llvm.vp.load(ptr align 4 %p, {EVERY}, i32 %n) %r = {REVERSED}(N %v, {EVERY}, i32 %n) ret N %r"
        ),
        "vlse32",
    ),
    (
        predicated(
            f"%r = {REVERSED}(N %a, {EVERY}, i32 %n) call void @llvm.vp.store(N %r, ptr align 4 %p, {EVERY}, i32 %n) ret N %a"
        ),
        "vsse32",
    ),
    (summed("add", [2, 0, 1, 4, 3]), "vredsum"),
    (summed("xor", [1, 3, 3, 7, 4], "i8"), "vredxor"),
    (summed("and", [0, 1, 2], "i64", "-1"), "vredand"),
    (summed("fadd", [0, 1, 2], "float"), "fadd.s"),
    (gathered([9, 6, 3, 0]), "vlse32"),
    (gathered([0, 3, 6, 10]), "vluxei"),
]


@pytest.mark.parametrize(("text", "mnemonic"), CASES, ids=[mnemonic for _, mnemonic in CASES])
def test_instruction_and_result(text, mnemonic):
    assert any(name.startswith(mnemonic) for name in mnemonics(text, "rv64gcv"))
    found, compared = differences(text, "rv64gcv", 256, trials=6)
    assert compared and not found
