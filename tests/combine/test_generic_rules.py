"""What the generic rules leave of small functions. The rules themselves are proved where all rules are."""

from itertools import product

import numpy as np
import pytest
from refinement import parsed

from lanewise.analysis.verifier import verify
from lanewise.combine.combiner import combine
from lanewise.combine.generic_rules import GENERIC
from lanewise.interpret.calls import call


def combined(text):
    module = parsed(text)
    combine(module.functions["f"], [GENERIC])
    verify(module.functions["f"])
    return module


def opcodes(module):
    names = [inst.op.name.removeprefix("G_").lower() for inst in module.functions["f"].insts()]
    return [name for name in names if name not in ("arguments", "constant", "return")]


@pytest.mark.parametrize("name", ["udiv", "sdiv", "urem", "srem"])
def test_division_of_every_byte_by_every_constant_needs_no_division(name):
    dividends = np.arange(-128, 128).astype(np.int8)
    for divisor in range(-128, 128) if name.endswith("div") else range(-128, 128, 7):
        if divisor in (0, -1):
            continue
        module = combined(
            f"define amdgpu_kernel void @f(ptr %p) {{\n %x = load <256 x i8>, ptr %p\n"
            f" %y = {name} <256 x i8> %x, splat (i8 {divisor})\n store <256 x i8> %y, ptr %p\n ret void\n}}"
        )
        assert not {"udiv", "sdiv", "urem", "srem"} & set(opcodes(module))
        if divisor % 19 == 5 or abs(divisor) < 9:
            wide = dividends.astype(int) if name[0] == "s" else dividends.view(np.uint8).astype(int)
            by = divisor if name[0] == "s" else divisor % 256
            wanted = np.fmod(wide, by) if name.endswith("rem") else np.trunc(wide / by).astype(int)
            got = dividends.copy()
            call(module, "f", [got])
            assert (got == wanted.astype(np.int8)).all(), divisor


@pytest.mark.parametrize(("name", "bits"), list(product(["udiv", "sdiv", "urem", "srem"], [32, 64])))
def test_wide_division_by_constants_agrees_at_the_edges(name, bits):
    top = 1 << bits - 1
    for divisor in (3, 7, 10, 14, 641, 1000003, top - 1, -7):
        text = f"define i{bits} @f(i{bits} %x) {{\n %y = {name} i{bits} %x, {divisor}\n ret i{bits} %y\n}}"
        before, after = parsed(text), combined(text)
        for x in (0, 1, -1, -top, top - 1, divisor, divisor - 1, -divisor, top // divisor * divisor - 1):
            assert call(after, "f", [x]) == call(before, "f", [x]), (divisor, x)


@pytest.mark.parametrize(
    ("signature", "body", "left"),
    [
        ("i32 @f(i32 %x)", "%a = sub i32 %x, 3; %r = add i32 %a, 3; ret i32 %r", []),
        ("i32 @f(i32 %x)", "%a = shl i32 %x, 24; %r = ashr i32 %a, 24; ret i32 %r", ["sext_inreg"]),
        ("i8 @f(i8 %x, i8 %y)", "%c = icmp ugt i8 %x, %y; %r = select i1 %c, i8 %y, i8 %x; ret i8 %r", ["umin"]),
        ("half @f(half %x)", "%a = fsub half -0.0, %x; %r = fneg half %a; ret half %r", []),
        ("half @f(half %x)", "%r = fsub half 0.0, %x; ret half %r", ["fsub"]),
        ("float @f(float %x)", "%r = fdiv float %x, 4.0; ret float %r", ["fmul"]),
        ("float @f(float %x)", "%r = fdiv float %x, 3.0; ret float %r", ["fdiv"]),
        ("i1 @f(i1 %c, i1 %x)", "%r = select i1 %c, i1 %x, i1 false; ret i1 %r", ["freeze", "and"]),
        (
            "ptr @f(ptr %p, i64 %i)",
            "%j = add i64 %i, 1; %q = getelementptr i32, ptr %p, i64 %j; %r = getelementptr i8, ptr %q, i64 -4; ret ptr %r",
            ["shl", "ptr_add"],
        ),
    ],
)
def test_what_is_left(signature, body, left):
    assert opcodes(combined(f"define {signature} {{\n{body.replace(';', chr(10))}\n}}")) == left
