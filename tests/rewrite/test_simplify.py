"""The simplifier on its own: what it leaves of a function, and that this means the same."""

import pytest
from refinement import assert_refines, parsed

from lanewise.ir.edit import remove_dead_code
from lanewise.rewrite.simplify import Simplifier

CASES = {
    "%r = add i32 0, %x": "",
    "%a = mul i32 6, 7 | %r = add i32 %x, %a": "ADD",
    "%a = add i32 %x, %y | %b = add i32 %x, %y | %r = sub i32 %a, %b": "",
    "%a = lshr i32 %x, 24 | %r = and i32 %a, 255": "LSHR",
    "%a = shl i32 %x, 3 | %r = shl i32 %a, 4": "SHL",
    "%a = and i32 %x, 15 | %c = icmp slt i32 %a, 16 | %r = select i1 %c, i32 %x, i32 %y": "",
    "%a = and i32 %x, 15 | %c = icmp slt i32 %a, 15 | %r = select i1 %c, i32 %x, i32 %y": "AND ICMP SELECT",
    "%a = sext i32 %x to i64 | %r = trunc i64 %a to i32": "",
    "%a = ashr i32 %x, 16 | %b = trunc i32 %a to i16 | %r = sext i16 %b to i32": "ASHR",
    "%a = ashr i32 %x, 15 | %b = trunc i32 %a to i16 | %r = sext i16 %b to i32": "ASHR TRUNC SEXT",
    "%a = zext i32 %x to i64 | %v = bitcast i64 %a to <2 x i32> | %r = extractelement <2 x i32> %v, i32 1": "",
    "%u = insertelement <2 x i32> poison, i32 %x, i32 1 | %v = insertelement <2 x i32> %u, i32 %y, i32 0"
    " | %w = bitcast <2 x i32> %v to i64 | %r = trunc i64 %w to i32": "",
    "%r = bitcast <4 x i8> <i8 1, i8 2, i8 3, i8 4> to i32": "",
}


def simplify(function):
    builder = Simplifier(function)
    for inst in function.insts():
        builder.advance(inst)
        found = builder.simplify(inst)
        if found is not None:
            inst.replace_with(found)
    remove_dead_code(function)


@pytest.mark.parametrize("body", CASES)
def test_what_is_left(body):
    text = "\n".join(["define i32 @f(i32 %x, i32 %y) {", *body.split("|"), "ret i32 %r }"])
    function = assert_refines(text, simplify, strict=True, proved=True).functions["f"]
    names = [inst.op.name.removeprefix("G_") for inst in function.insts()]
    assert " ".join(name for name in names if name not in ("ARGUMENTS", "CONSTANT", "RETURN")) == CASES[body]


def test_instructions_that_differ_in_their_second_result_stay_apart():
    function = parsed("""define i32 @f(float %x, ptr %p) {
        %a = call { float, i16 } @llvm.frexp.f32.i16(float %x)
        %b = call { float, i32 } @llvm.frexp.f32.i32(float %x)
        store { float, i16 } %a, ptr %p
        %r = extractvalue { float, i32 } %b, 1
        ret i32 %r }""").functions["f"]
    simplify(function)
    assert function.blocks[0].last.args[0].type.bits == 32
