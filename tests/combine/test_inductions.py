"""Strength reduction steps pointers, and tests one in place of the count only where that is safe."""

import pytest
from refinement import assert_refines

from lanewise.combine.control import simplify_control_flow, split_conditions
from lanewise.combine.inductions import step_pointers
from lanewise.ir import opcodes as op
from lanewise.ir.edit import remove_dead_code

LOOP = """
define i64 @f(ptr %p, i64 %k) {{
entry:
  %stride = and i64 %k, 3
  br label %loop
loop:
  %i = phi i64 [1, %entry], [%next, %latch]
  %behind = phi i64 [0, %entry], [%i, %latch]
  %index = {index}
  %at = getelementptr {type}, ptr %p, i64 %index
  %old = load {type}, ptr %at
  %odd = trunc {type} %old to i1
  br i1 {leaves}, label %exit, label %latch
latch:
  store {type} 7, ptr %at
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, 6
  br i1 %done, label %exit, label %loop
exit:
  ret i64 {result}
}}
"""


def reduced(index="add i64 %i, 2", type="i32", leaves="false", result="0"):
    def run(function):
        simplify_control_flow(function)
        assert step_pointers(function)
        remove_dead_code(function)

    text = LOOP.format(index=index, type=type, leaves=leaves, result=result)
    function = assert_refines(text, run, "rv64gcv", seconds=0).functions["f"]
    return sorted(inst.defs[0].type.text for inst in function.insts() if inst.op is op.PHI)


@pytest.mark.parametrize("index", ["add i64 %i, 2", "sub i64 9, %i", "shl i64 %behind, 1", "add i64 %i, %stride"])
def test_the_pointer_replaces_the_count(index):
    assert reduced(index) == ["p0"]


def test_the_count_stays_where_a_pointer_cannot_stand_for_it():
    assert reduced(result="%i") == ["p0", "s64"]
    assert reduced("mul i64 %i, %stride") == ["p0", "s64"]  # the stride may be zero
    assert reduced(leaves="%odd") == ["p0", "s64"]  # a huge bound would wrap
    assert reduced(leaves="%odd", type="i8") == ["p0"]


@pytest.mark.parametrize("logic", ["and", "or"])
def test_compound_conditions_become_branches(logic):
    text = f"""
    define i32 @f(i32 %a, i32 %b) {{
    entry:
      %p = icmp slt i32 %a, 0
      %q = icmp ult i32 %a, %b
      %r = icmp sgt i32 %b, 9
      %pq = or i1 %p, %q
      %all = {logic} i1 %pq, %r
      br i1 %all, label %join, label %other
    other:
      %from = phi i32 [%b, %entry]
      br label %join
    join:
      %result = phi i32 [%a, %entry], [%from, %other]
      ret i32 %result
    }}"""
    function = assert_refines(text, split_conditions, "rv64gcv", proved=True, seconds=20).functions["f"]
    assert [inst.op for inst in function.insts()].count(op.BRCOND) == 3
