"""The MIR parser and the printer, against each other and against llc."""

import pytest
from oracles import run
from syntax_samples import LANGUAGE, MIR, code_of, read

from lanewise.analysis.verifier import verify
from lanewise.ir import opcodes as op
from lanewise.support.errors import Error
from lanewise.syntax.printer import print_function, print_module

LLC = ["llc-22", "-mtriple=amdgcn-mesa-mesa3d", "-mcpu=gfx900", "-x", "mir", "-global-isel-abort=0", "-o", "-"]
# llc has no name for what a reduction becomes, so the legalizer must have removed it.
WITHOUT_REDUCTION = MIR.replace("G_VECREDUCE_UMAX %1", "G_EXTRACT %1, 32")


def function_with(*lines):
    return read("---\nname: f\nbody: |\n  bb.0:\n" + "".join(f"    {line}\n" for line in lines)).functions["f"]


def test_blocks_get_one_terminator_each():
    function = read(MIR).functions["loop"]
    verify(function)
    first, loop, last = function.blocks
    assert [block.last.op for block in function.blocks] == [op.BR, op.BRCOND, op.RETURN]
    assert (first.last.blocks, loop.last.blocks) == ([loop], [loop, last])


def test_fields_and_embedded_attributes():
    function = read(MIR).functions["loop"]
    assert function.signature.convention == "amdgpu_ps"
    assert function.attributes["some"] == "thing"
    assert function.attributes["mode.ieee"] == "false"
    assert function.attributes["denormal-fp-math-f32"] == "preserve-sign,preserve-sign"


@pytest.mark.parametrize(
    ("operand", "type", "align"),
    [
        ("load 2, align 1, addrspace 1", "s16", 1),
        ("load (s32) from %ir.p + 6, basealign 8, !tbaa !0", "s32", 2),
        ("load (s24)", "s24", 4),
    ],
)
def test_memory_operands(operand, type, align):
    function = function_with("%0:_(p1) = G_IMPLICIT_DEF", f"%1:_(s32) = G_LOAD %0 :: ({operand})")
    memory = function.blocks[0].last.prev.memory()
    assert (memory.type.text, memory.align) == (type, align)


def test_llc_reads_what_we_print_and_we_read_what_it_prints():
    printed = print_module(read(WITHOUT_REDUCTION))
    again = read(run(*LLC, "-run-pass=none", input=printed))
    assert "failedISel:      true\nname: unknown" in printed
    assert again.functions["unknown"].error is not None
    for name in ("loop", "straight"):
        assert sorted(map(opcode_of, code_of(again.functions[name]))) == sorted(
            map(opcode_of, code_of(read(printed).functions[name]))
        )
    assert again.functions["loop"].attributes["mode.ieee"] == "false"


def opcode_of(line):
    return " ".join(word for word in line.split() if not word.startswith("%"))


def test_machine_branches_from_llc_survive():
    text = """---
name: f
body: |
  bb.0:
    %0:_(s32) = COPY $vgpr0
    %1:_(s1) = G_ICMP intpred(ne), %0, %0
    %2:_(s1), %3:_(s64) = G_INTRINSIC_W_SIDE_EFFECTS intrinsic(@llvm.amdgcn.if), %1
    G_BRCOND %2, %bb.1
    G_BR %bb.2
  bb.1:
    S_NOP 0
  bb.2:
"""
    module = read(run(*LLC, "-run-pass=legalizer", input=text))
    entry, body, end = module.functions["f"].blocks
    assert (entry.last.op, entry.last.blocks) == (op.OPAQUE_BRANCH, [end, body])
    assert "SI_IF" in run(*LLC, "-run-pass=none", input=print_module(module))


def test_generic_code_prints_and_parses_back():
    for function in read(LANGUAGE).functions.values():
        if function.blocks:
            once = read(print_function(function)).functions[function.name]
            verify(once)
            assert once.attributes == function.attributes
            assert print_function(once).partition("body:")[0] == print_function(function).partition("body:")[0]
            assert sorted(map(opcode_of, code_of(once))) == sorted(map(opcode_of, code_of(function)))


def test_a_branch_to_the_first_block_gets_an_entry():
    function = function_with("%0:_(s1) = G_CONSTANT i1 true", "G_BRCOND %0, %bb.0")
    verify(function)
    assert len(function.blocks) == 3


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("%1:_(s32) = G_ADD %0, %9", "%9 is not defined"),
        ("%1:_(s32) = G_ADD %0, %0(s64)", "%0 is s32, not s64"),
        ("%1:_(q32) = G_ADD %0, %0", "'q32' is not a type"),
        ("%1:_(s99999) = G_ZEXT %0", "limit of"),
        ("%1:_(s32) = G_CONSTANT i32 seven", "cannot read"),
        ("G_BR %bb.7", "is not defined"),
    ],
)
def test_wrong_text_is_located(line, message):
    with pytest.raises(Error, match=message) as caught:
        function_with("%0:_(s32) = COPY $vgpr0", line)
    assert caught.value.line == 6


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("%1:_(s64) = G_ADD %0, %0", "do not fit its shape"),
        ("%1:_(s32) = G_ADD %0, %2\n    %2:_(s32) = G_ADD %0, %1", "does not dominate"),
        ("%1:_(s33) = G_FSQRT %2:_(s33)\n    %2:_(s33) = G_IMPLICIT_DEF", "no float of 33 bits"),
        ("%1:_(s16) = G_ZEXT %0", "cannot have the types"),
        ("%1:_(<2 x s64>) = G_ZEXT %0", "differ in their lanes"),
        ("%1:_(s96) = G_MERGE_VALUES %0, %0", "cannot have the types"),
        ("%1:_(s16) = G_EXTRACT %0, 17", "cannot have the types"),
        ("%1:_(s32) = G_LOAD %0", "needs a Memory"),
        ("%1:_(s32) = G_PHI %0, %bb.0", "top of its block"),
    ],
)
def test_ill_formed_code_costs_one_function(line, message):
    error = function_with("%0:_(s32) = COPY $vgpr0", line).error
    assert message in error.message
    assert error.line == 6
