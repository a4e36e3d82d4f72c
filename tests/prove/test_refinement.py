"""Pairs of functions, and the verdict that each must get."""

import pytest
from refinement import parsed, verdicts

POINTERS = "ptr addrspace(1) %p, ptr addrspace(1) %q"
P, Q = "ptr addrspace(1) %p", "ptr addrspace(1) %q"
LOCAL = "ptr addrspace(5)"
EITHER = f"%e = select i1 %c, {P}, {Q}"
VP = "<4 x i32> %v, <4 x i1> %m, i32 %n"
MASKED_ADD = "%r = call <4 x i32> @llvm.vp.add.v4i32(<4 x i32> %v, <4 x i32> %v, <4 x i1> %m, i32 %n)"
PLAIN_ADD = "%r = add <4 x i32> %v, %v"
LOOP = """br label %l; l:; %i = phi i32 [0, %0], [%j, %l]; %s = phi i32 [0, %0], [%r, %l]
%r = add i32 %s, STEP; %j = add i32 %i, 1; %c = icmp ult i32 %i, %x; br i1 %c, label %l, label %e; e:"""

CASES = {
    "dropping a promise": ("i32", "i32 %x", "%r = add nsw i32 %x, 1", "%r = add i32 %x, 1", "proved"),
    "adding a promise": ("i32", "i32 %x", "%r = add i32 %x, 1", "%r = add nsw i32 %x, 1", "refuted"),
    "using a promise": ("i1", "i32 %x", "%y = add nsw i32 %x, 1; %r = icmp sgt i32 %y, %x", "%r = or i1 1, 1", "proved"),
    "a needle": ("i32", "i32 %x", "%r = or i32 %x, 0", "%c = icmp eq i32 %x, 987654; %r = select i1 %c, i32 0, i32 %x", "refuted"),
    "removing a trap": ("i32", "i32 %x", "%r = udiv i32 %x, %x", "%r = or i32 1, 1", "proved"),
    "adding a trap": ("i32", "i32 %x", "%r = or i32 1, 1", "%r = udiv i32 %x, %x", "refuted"),
    "choosing for undef": ("i32", "i32 %x", "%r = add i32 %x, undef", "%r = mul i32 %x, 7", "proved"),
    "undef is not everything": ("i32", "i32 %x", "%r = and i32 undef, 1", "%r = or i32 2, 2", "refuted"),
    "undef for a value": ("i32", "i32 %x", "%r = or i32 %x, 0", "%r = freeze i32 undef", "refuted"),
    "frozen bits agree": (
        "<2 x i8>", "", "%f = freeze i8 undef; %a = insertelement <2 x i8> poison, i8 %f, i32 0; %r = insertelement <2 x i8> %a, i8 %f, i32 1",
        "%r = or <2 x i8> <i8 1, i8 2>, zeroinitializer", "refuted"),
    "any NaN will do": ("float", "float %x, float %y", "%m = fmul float %x, %y; %r = fneg float %m", "%n = fneg float %x; %r = fmul float %n, %y", "proved"),
    "fneg keeps a NaN": ("float", "float %x", "%r = fneg float %x", "%r = fsub float -0.0, %x", "refuted"),
    "the sign of zero": ("float", "float %x", "%r = fadd float %x, 0.0", "%r = bitcast float %x to float", "refuted"),
    "nsz": ("half", "half %x", "%r = fadd nsz half %x, 0.0", "%r = bitcast half %x to half", "proved"),
    "nsz on a select": (
        "float", "i1 %c", "%r = select nsz i1 %c, float 0.0, float -0.0", "%r = bitcast i32 0 to float", "proved"),
    "contracting": (
        "float", "float %x, float %y", "%m = fmul contract float %x, %y; %r = fadd contract float %m, %x",
        "%r = call float @llvm.fma.f32(float %x, float %y, float %x)", "proved"),
    "fusing without leave": (
        "float", "float %x, float %y", "%m = fmul float %x, %y; %r = fadd float %m, %x",
        "%r = call float @llvm.fma.f32(float %x, float %y, float %x)", "refuted"),
    "an approximation": ("float", "float %x", "%r = fdiv afn float %x, 3.0", "%r = fmul float %x, 0x3FD5555560000000", "tested"),
    "a bad approximation": ("float", "float %x", "%r = fdiv afn float %x, 3.0", "%r = fmul float %x, 0.3125", "refuted"),
    "inactive lanes": ("<4 x i32>", VP, MASKED_ADD, PLAIN_ADD, "proved"),
    "active lanes": ("<4 x i32>", VP, PLAIN_ADD, MASKED_ADD, "refuted"),
    "splitting a store": (
        "void", f"{P}, i16 %x", f"store i16 %x, {P}",
        f"%h = lshr i16 %x, 8; %a = trunc i16 %x to i8; %b = trunc i16 %h to i8; %q = getelementptr i8, {P}, i64 1; store i8 %b, {Q}; store i8 %a, {P}", "proved"),
    "widening a store": ("void", P, f"store i8 0, {P}, align 2", f"store i16 0, {P}", "refuted"),
    "losing a store": ("void", P, f"store i8 0, {P}", "", "refuted"),
    "claiming alignment": ("i32", P, f"%r = load i32, {P}, align 1", f"%r = load i32, {P}, align 4", "refuted"),
    "swapping stores": ("void", POINTERS, f"store i8 1, {P}; store i8 2, {Q}", f"store i8 2, {Q}; store i8 1, {P}", "refuted"),
    "noalias": ("void", POINTERS.replace("%p", "noalias %p"), f"store i8 1, {P}; store i8 2, {Q}", f"store i8 2, {Q}; store i8 1, {P}", "proved"),
    "noalias, but perhaps the other": (
        "void", POINTERS.replace("%p", "noalias %p") + ", i1 %c", f"{EITHER}; store i8 1, ptr addrspace(1) %e; store i8 2, {Q}",
        f"{EITHER}; store i8 2, {Q}; store i8 1, ptr addrspace(1) %e", "refuted"),
    "one of two allocas": (
        "i8", "i1 %c", f"%a = alloca i8, addrspace(5); %b = alloca i8, addrspace(5); store i8 1, {LOCAL} %a; "
        f"store i8 2, {LOCAL} %b; %e = select i1 %c, {LOCAL} %a, {LOCAL} %b; %r = load i8, {LOCAL} %e",
        "%r = select i1 %c, i8 1, i8 3", "refuted"),
    "a load past a store": ("i8", POINTERS, f"store i8 1, {P}; %r = load i8, {Q}", f"%r = load i8, {Q}; store i8 1, {P}", "refuted"),
    "an alloca is private": (
        "i32", "i32 %x", "%s = alloca i32, addrspace(5); store i32 %x, ptr addrspace(5) %s; %r = load i32, ptr addrspace(5) %s", "%r = or i32 %x, 0", "proved"),
    "branches": (
        "i32", "i32 %x", "%c = icmp slt i32 %x, 0; br i1 %c, label %a, label %b; a:; %n = sub i32 0, %x; br label %b; b:; %r = phi i32 [%n, %a], [%x, %0]",
        "%r = call i32 @llvm.abs.i32(i32 %x, i1 0)", "proved"),
    "a loop": ("i32", "i32 %x", LOOP.replace("STEP", "3"), "%y = mul i32 %x, 3; %r = add i32 %y, 3", "tested"),
    "a wrong loop": ("i32", "i32 %x", LOOP.replace("STEP", "3"), LOOP.replace("STEP", "%i"), "refuted"),
    "an unknown call": ("i32", "i32 %x", "%r = call i32 @other()", "%r = call i32 @other()", "unsupported"),
}  # fmt: skip


def verdict(result, parameters, before, after, strict=False):
    end = "ret void" if result == "void" else f"ret {result} %r"
    texts = [f"declare i32 @other()\ndefine {result} @f({parameters}) {{\n{body};{end}\n}}" for body in (before, after)]
    return verdicts(*(parsed(text.replace(";", "\n")) for text in texts), 10, strict)[0]


@pytest.mark.parametrize("name", CASES)
def test_verdict(name):
    *pair, wanted = CASES[name]
    found = verdict(*pair)
    assert found.verdict == wanted, str(found)


def test_poison_spreads_only_in_a_strict_check():
    pair = "i1", "i1 %c, i1 %x", "%r = select i1 %c, i1 %x, i1 false", "%r = and i1 %c, %x"
    assert [verdict(*pair, strict).verdict for strict in (False, True)] == ["proved", "refuted"]


def test_a_counterexample_names_inputs_place_and_values():
    example = verdict(*CASES["a needle"][:4]).counterexample
    assert (example.inputs, example.place) == ({"%x": "0x000f1206"}, "the result")
    assert (example.before, example.after) == ("0x000f1206", "0x00000000")
