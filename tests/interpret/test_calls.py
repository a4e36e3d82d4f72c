"""The interpreter on whole functions and kernels, against NumPy and against LLVM's own constant folder."""

import re
from random import Random

import numpy as np
import oracles
import pytest
from operations import float_operands, integer_operands
from refinement import parsed

import lanewise
from lanewise import Error
from lanewise.interpret.calls import call, launch
from lanewise.interpret.interpreter import HANDLERS
from lanewise.ir import opcodes as op
from lanewise.semantics.formats import SINGLE
from lanewise.semantics.lanes import meaning_of

INTEGER = "smin umax sadd.sat uadd.sat ssub.sat usub.sat fshl fshr bswap bitreverse ctpop"
FLOAT = "fma floor ceil trunc round roundeven minimum maximum minimumnum copysign"


def test_every_lanewise_opcode_has_a_meaning():
    opcodes = [opcode for opcode in op.GENERIC.values() if opcode.traits & op.LANEWISE]
    assert [opcode for opcode in opcodes if not (meaning_of(opcode) or opcode in HANDLERS)] == []


def folded_cases():
    for type, names, rows in (
        ("i32", INTEGER, integer_operands(Random(0), 32, 12)),
        ("float", FLOAT, float_operands(Random(0), SINGLE, 12)),
    ):
        for name in names.split():
            count = 3 if name.startswith(("fsh", "fma")) else 2 if re.search("min|max|sat|copy", name) else 1
            for row in zip(*rows[:count], strict=True):
                operands = ", ".join(f"{type} bitcast (i32 {number} to {type})" for number in row)
                yield f"%r = call {type} @llvm.{name}({operands})\n%b = bitcast {type} %r to i32\nret i32 %b"


def test_intrinsics_give_what_llvm_folds_them_to():
    text = "".join(f"define i32 @f{number}() {{\n{body}\n}}\n" for number, body in enumerate(folded_cases()))
    module, folded = parsed(text), oracles.run("opt-22", "-S", "-passes=instsimplify", input=text)
    results = re.findall(r"@(f\d+)\(\) \{\n  ret i32 (-?\d+)", folded)
    assert len(results) > 200
    for name, number in results:
        pair = np.array([call(module, name, []), int(number)], np.int32)
        assert pair[0] == pair[1] or np.isnan(pair.view(np.float32)).all(), name


def test_calls_globals_and_libm():
    module = parsed("""
        @table = constant [3 x double] [double 4.0, double 9.0, double 16.0]
        declare double @sqrt(double)
        define double @total(i64 %n) {
          %none = icmp eq i64 %n, 0
          br i1 %none, label %zero, label %more
        zero:
          ret double 0.0
        more:
          %m = sub i64 %n, 1
          %p = getelementptr double, ptr @table, i64 %m
          %x = load double, ptr %p
          %root = call double @sqrt(double %x)
          %rest = call double @total(i64 %m)
          %sum = fadd double %root, %rest
          ret double %sum
        }""", "rv64gc")  # fmt: skip
    assert call(module, "total", [3]) == 9.0
    with pytest.raises(Error, match="outside every object"):
        call(module, "total", [4])


def test_a_scalable_masked_store_touches_only_active_lanes():
    module = parsed("""
        define void @f(ptr %p, <vscale x 2 x i1> %m, i32 %n) {
          %v = call <vscale x 2 x i16> @llvm.stepvector()
          call void @llvm.vp.store(<vscale x 2 x i16> %v, ptr %p, <vscale x 2 x i1> %m, i32 %n)
          ret void
        }""", "rv64gcv")  # fmt: skip
    data = np.full(5, -1, np.int16)
    call(module, "f", [data, [1, 0, 1, 1, 1, 1, 1, 1], 5], vscale=4)
    assert data.tolist() == [0, -1, 2, 3, 4]
    with pytest.raises(Error, match="undefined behaviour: a vector length"):
        call(module, "f", [data, 0, 9], vscale=4)


def test_work_items_loop_apart_and_meet_at_a_barrier():
    module = parsed("""
        @shared = addrspace(3) global [8 x i32] undef
        define amdgpu_kernel void @k(ptr addrspace(1) %out) {
        entry:
          %i = call i32 @llvm.amdgcn.workitem.id.x()
          br label %loop
        loop:
          %j = phi i32 [0, %entry], [%next, %loop]
          %s = phi i32 [0, %entry], [%sum, %loop]
          %sum = add i32 %s, %j
          %next = add i32 %j, 1
          %last = icmp eq i32 %j, %i
          br i1 %last, label %done, label %loop
        done:
          %mine = getelementptr i32, ptr addrspace(3) @shared, i32 %i
          store i32 %sum, ptr addrspace(3) %mine
          call void @llvm.amdgcn.s.barrier()
          %mirror = sub i32 7, %i
          %theirs = getelementptr i32, ptr addrspace(3) @shared, i32 %mirror
          %x = load i32, ptr addrspace(3) %theirs
          %place = getelementptr i32, ptr addrspace(1) %out, i32 %i
          %old = atomicrmw add ptr addrspace(1) %place, i32 %x monotonic
          ret void
        }""")
    out = np.zeros(8, np.int32)
    launch(module, "k", [3], [8], [out])
    assert out.tolist() == (3 * np.cumsum(np.arange(8))[::-1]).tolist()
    with pytest.raises(Error, match="step limit"):
        launch(module, "k", [1], [8], [out], max_steps=3)


@pytest.mark.parametrize("predicate", ["oeq", "olt", "ole", "ogt", "oge", "uno", "une"])
def test_soft_float_compares_are_built_in(predicate):
    text = f"define i1 @f(double %a, double %b) {{\n%r = fcmp {predicate} double %a, %b\nret i1 %r\n}}"
    program, pairs = lanewise.compile(text, "rv32imc"), [(1.0, 2.0), (2.0, 1.0), (0.0, -0.0), (np.nan, 1.0)]
    assert "df2" in program.assembly
    assert [program.call("f", *pair) for pair in pairs] == [call(parsed(text), "f", pair) for pair in pairs]


def test_each_work_item_makes_an_atomic_update_that_is_the_same_for_all():
    module = parsed("""
        define amdgpu_kernel void @k(ptr addrspace(1) %count, ptr addrspace(1) %out) {
          %ticket = atomicrmw add ptr addrspace(1) %count, i32 1 monotonic
          %place = getelementptr i32, ptr addrspace(1) %out, i32 %ticket
          store i32 %ticket, ptr addrspace(1) %place
          ret void
        }""")
    count, out = np.zeros(1, np.int32), np.zeros(24, np.int32)
    launch(module, "k", [3], [8], [count, out])
    assert (count[0], out.tolist()) == (24, list(range(24)))


def test_a_work_item_keeps_its_values_while_others_go_round_the_loop_by_a_shorter_way():
    module = parsed("""
        define amdgpu_kernel void @k(ptr addrspace(1) %out) {
        entry:
          %item = call i32 @llvm.amdgcn.workitem.id.x()
          br label %head
        head:
          %i = phi i32 [%item, %entry], [%next, %head], [%next, %tail]
          %turns = phi i32 [0, %entry], [%counted, %head], [%counted, %tail]
          %visits = phi i32 [0, %entry], [%visits, %head], [%more, %tail]
          %next = add i32 %i, 1
          %counted = add i32 %turns, 1
          %is_odd = trunc i32 %next to i1
          br i1 %is_odd, label %head, label %tail
        tail:
          %more = add i32 %visits, 1
          %again = icmp ult i32 %more, 3
          br i1 %again, label %head, label %done
        done:
          %place = getelementptr i32, ptr addrspace(1) %out, i32 %item
          store i32 %turns, ptr addrspace(1) %place
          ret void
        }""")
    out = np.zeros(4, np.int32)
    launch(module, "k", [1], [4], [out])
    assert out.tolist() == [5, 4, 5, 4]
