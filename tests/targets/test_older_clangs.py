"""IR that Debian's older clangs write, with debug information."""

import numpy as np
import oracles
import pytest
from gcn_tools import TRIPLE, compiled
from refinement import parsed
from riscv_programs import EXAMPLES, clang_object, execute, link_hosted, our_object

import lanewise
from lanewise.interpret.calls import launch

VERSIONS = [14, 15, 16, 19]

# As AMD's device libraries do, it finds the global offset where its compiler's code object version puts it.
KERNEL = """
kernel void k(global float *out, global uint *counts) {
  constant ulong *implicit = (constant ulong *)__builtin_amdgcn_implicitarg_ptr();
  ulong i = __builtin_amdgcn_workitem_id_x() + implicit[__clang_major__ < 18 ? 0 : 5];
  local float sums[8];
  sums[i] = __builtin_amdgcn_ldexpf(1.5f, i);
  __builtin_amdgcn_ds_faddf(sums + i, 1.0f, 0, 0, false);
  __builtin_amdgcn_ds_fmaxf(sums + i, 5.0f, 0, 0, false);
  __builtin_amdgcn_ds_fminf(sums + i, 99.0f, 0, 0, false);
  out[i] = ((volatile local float *)sums)[i];
  __builtin_amdgcn_atomic_inc32(counts, 4, __ATOMIC_SEQ_CST, "agent");
  __builtin_amdgcn_atomic_dec32(counts + 1, 9, __ATOMIC_SEQ_CST, "agent");
  if (i % 2) counts[2] = __builtin_amdgcn_read_exec_lo();
}
"""


def ir_from(version, *arguments, input=None):
    return oracles.run(f"clang-{version}", "-w", "-g", "-O2", "-S", "-emit-llvm", *arguments, "-o", "-", input=input)


@pytest.mark.parametrize("version", VERSIONS)
def test_a_riscv_program(version, tmp_path):
    source = EXAMPLES / "heat.c"
    flags = ["--target=riscv64-linux-gnu", "-march=rv64gcv", "-mllvm", "-riscv-v-vector-bits-min=128"]
    ours = our_object(ir_from(version, *flags, source), tmp_path / "ours.o", through_assembly=True)
    theirs = clang_object("rv64gc", source, tmp_path / "theirs.o")
    assert b"__muldi3" not in ours.read_bytes()
    assert execute(link_hosted([ours], tmp_path / "ours")) == execute(link_hosted([theirs], tmp_path / "theirs")) != ""


@pytest.mark.parametrize("version", VERSIONS)
def test_a_gcn_kernel(version):
    ir = ir_from(version, f"--target={TRIPLE}", "-mcpu=gfx900", "-nogpulib", "-xcl", "-", input=KERNEL)
    program = compiled(ir, "gfx900")
    module = parsed(ir)
    for run in (program.launch, lambda name, groups, size, args: launch(module, name, [groups], [size], args)):
        out, counts = np.zeros(8, np.float32), np.zeros(3, np.uint32)
        run("k", 1, 8, [out, counts])
        assert (out.tolist(), counts.tolist()) == ([5, 5, 7, 13, 25, 49, 97, 99], [3, 2, 0xAA])


def test_only_exec_can_be_read_by_name():
    text = """define i32 @f() { %r = call i32 @llvm.read_register.i32(metadata !0)  ret i32 %r }
    !0 = !{!"m0"}"""
    with pytest.raises(lanewise.Error, match=r"unsupported: llvm\.read_register of 'm0'"):
        lanewise.compile(text, target="gfx900")
