"""Scalar selection: the corpus refines its IR, and common shapes get their short code."""

from pathlib import Path

import pytest
from refinement import assert_compiles_right
from riscv_programs import mnemonics

CORPUS = Path(__file__).parents[2] / "corpus/riscv/scalar.ll"


@pytest.mark.parametrize("isa", ["rv64gc", "rv32gc"])
def test_corpus(isa):
    assert len(assert_compiles_right(CORPUS.read_text(), isa, seconds=0)) == CORPUS.read_text().count("define ")


@pytest.mark.parametrize("extend", ["zext", "sext"])
@pytest.mark.parametrize("type", ["i1", "i8", "i32"])
def test_a_phi_that_promises_an_extension_keeps_it(extend, type):
    text = f"""
    define i64 @f({type} %a, i1 %c, ptr %p) {{
    entry:
      br i1 %c, label %other, label %join
    other:
      store i8 0, ptr %p
      br label %join
    join:
      %r = phi {type} [-1, %entry], [%a, %other]
      %wide = {extend} {type} %r to i64
      ret i64 %wide
    }}"""
    assert_compiles_right(text, "rv64gc", seconds=20, proved=True)


@pytest.mark.parametrize(
    ("isa", "function", "expected"),
    [
        ("rv64g", "signext i32 @f(i32 %a, i32 %b) { %c = add i32 %a, %b ret i32 %c }", "addw ret"),
        ("rv64g", "i1 @f(i32 signext %a) { %c = icmp sle i32 %a, 7 ret i1 %c }", "slti ret"),
        ("rv64g", "i64 @f(ptr %p) { %a = load i32, ptr %p %b = zext i32 %a to i64 ret i64 %b }", "lwu ret"),
        (
            "rv64g",
            "float @f(ptr %p) { %q = getelementptr i8, ptr %p, i64 8 %a = load float, ptr %q ret float %a }",
            "flw ret",
        ),
        (
            "rv64gv",
            "void @f(ptr %p) { store atomic <2 x i32> zeroinitializer, ptr %p release, align 8 ret void }",
            "fence sd ret",
        ),
        ("rv64g", 'void @f() "frame-pointer"="non-leaf" { ret void }', "ret"),
        (
            "rv64g",
            'void @f() "frame-pointer"="non-leaf" { call void @f() ret void }',
            "addi sd sd addi call addi ld ld addi ret",
        ),
        ("rv64g", "i64 @f(i64 %a) { %b = tail call i64 @f(i64 %a) ret i64 %b }", "tail"),
        (
            "rv32g",
            "i64 @f(i32 %a, i32 %b) { %x = sext i32 %a to i64 %y = sext i32 %b to i64 %z = mul i64 %x, %y ret i64 %z }",
            "mul mulh mv ret",
        ),
        ("rv32g", "void @f(ptr %p, ptr %q) { %a = load i64, ptr %p store i64 %a, ptr %q ret void }", "lw lw sw sw ret"),
    ],
)
def test_short_code(isa, function, expected):
    assert sorted(mnemonics("define " + function, isa)) == sorted(expected.split())
