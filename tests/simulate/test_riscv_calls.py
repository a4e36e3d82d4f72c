"""Whole functions in the RISC-V simulator: objects from clang and llc, the calling convention, and each fault."""

import numpy as np
import pytest
from oracles import run
from riscv_programs import assemble

from lanewise.interpret.calls import call as interpret
from lanewise.ir.module import Dialect
from lanewise.simulate.riscv.calls import call
from lanewise.support.errors import Error, UsageError
from lanewise.support.source import Source
from lanewise.syntax.reading import parse

FEATURES = "-mattr=+m,+a,+c,+v,+zfh,+zvfh"


def module_of(text, xlen=64):
    return parse(Source(text), Dialect(f"p:{xlen}:{xlen}-i64:64", {}))


PROGRAM = """
void *memcpy(void *, const void *, __SIZE_TYPE__);
float sinf(float);
static const short squares[] = {0, 1, 4, 9, 16};
int counter = 40, zeroed[3];
static int twice(int x) { return 2 * x; }
static int negate(int x) { return -x; }
int (*steps[])(int) = {twice, negate};
int globals(int i) { zeroed[i] += counter++; return steps[i & 1](zeroed[i] + squares[i]) + counter; }
int table(int i, int x) { switch (i) { case 0: return x + 1; case 1: return x * 7; case 2: return x / 3;
  case 3: return x >> 2; case 4: return x ^ 9; case 5: return x % 5; } return 0; }
long long wide(int a, int b, int c, int d, int e, int f, int g, long long h, long long i, signed char j) { return h / i + j; }
double library(float x, char *to, const char *from, int n) { memcpy(to, from, n); return sinf(x) + 0.1; }
void saxpy(int n, float a, const float *x, float *restrict y) { for (int i = 0; i < n; i++) y[i] += a * x[i]; }
"""


@pytest.fixture(scope="module", params=[(64, "-fPIC"), (32, "-fno-pic")], ids=["rv64-pic", "rv32"])
def program(request, tmp_path_factory):
    xlen, model = request.param
    path = tmp_path_factory.mktemp("simulate") / "program.o"
    flags = [f"--target=riscv{xlen}-linux-gnu", f"-march=rv{xlen}gcv", model, "-O2", "-xc", "-"]
    run("clang-22", *flags, "-c", "-o", path, input=PROGRAM)
    module = module_of(run("clang-22", *flags, "-S", "-emit-llvm", "-o", "-", input=PROGRAM), xlen)
    return lambda name, *args, **more: call(path.read_bytes(), module.functions[name], args, **more)


def test_relocations(program):
    assert [program("globals", 1), program("globals", 2)] == [0, 129]
    assert [program("table", case, 17) for case in range(7)] == [18, 119, 5, 4, 24, 2, 0]


def test_arguments_on_the_stack_and_built_in_functions(program):
    assert program("wide", *range(7), 7 << 40, -(1 << 33), -3) == -899
    target = np.zeros(4, np.uint8)
    assert program("library", 0.5, target, np.uint8([1, 2, 3]), 3) == pytest.approx(np.sin(0.5) + 0.1)
    assert target.tolist() == [1, 2, 3, 0]


@pytest.mark.parametrize("vlen", [128, 1024])
def test_vector_loop(program, vlen):
    x, y = np.arange(101, dtype=np.float32), np.ones(101, np.float32)
    program("saxpy", 101, 2.0, x, y, vlen=vlen)
    assert y.tolist() == (2 * x + 1).tolist()
    with pytest.raises(Error, match=r"at saxpy\+0x\w+ `v.*`: a load .* is outside every object"):
        program("saxpy", 102, 2.0, x, y, vlen=vlen)


@pytest.mark.parametrize("xlen", [32, 64])
@pytest.mark.parametrize("type", ["<3 x i16>", "<80 x i1>", "<32 x i64>", "<vscale x 16 x i64>", "i256", "<4 x i7>"])
def test_calling_convention_is_llcs(type, xlen, tmp_path):
    text = "define T @f(T %a, T %b, T %c) {\n %x = xor T %a, %b\n %y = and T %x, %c\n ret T %y\n}".replace("T", type)
    run("llc-22", f"-mtriple=riscv{xlen}", FEATURES, "-filetype=obj", "-o", tmp_path / "f.o", input=text)
    module, rng = module_of(text, xlen), np.random.default_rng(0)
    args = [rng.bytes(512) for _ in range(3)]
    result = call((tmp_path / "f.o").read_bytes(), module.functions["f"], args, 256)
    assert np.array_equal(result, interpret(module, "f", args, 4))


@pytest.fixture
def assembled(tmp_path):
    def run_code(code, *args, **more):
        text = f'.attribute arch, "rv64gcv_zvfhmin"\n.type f, @function\nf: {code}\nret\n.size f, . - f\n'
        assemble(text, tmp_path / "f.o", "lp64d")
        function = module_of(f"declare i64 @f({', '.join(['ptr'] * len(args))})").functions["f"]
        return call((tmp_path / "f.o").read_bytes(), function, args, **more)

    return run_code


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("vmv1r.v v8, v9", "vtype is illegal, or has not been set"),
        ("vsetivli x0, 1, e64, mf2, ta, ma; vadd.vv v8, v8, v8", "vtype is illegal"),
        ("vsetivli x0, 1, e8, m1, ta, ma; vsetvli x0, x0, e16, m1, ta, ma", "VLMAX changes"),
        ("vsetivli x0, 1, e16, m1, ta, ma; vfadd.vv v8, v8, v8", "need zvfh"),
        ("vsetivli x0, 1, e8, m8, ta, ma; vwadd.vv v16, v8, v8", "LMUL 16"),
        ("vsetivli x0, 1, e8, m2, ta, ma; vadd.vv v9, v8, v8", "v9 cannot begin a group"),
        ("vsetivli x0, 1, e8, m1, ta, ma; .word 0xc6852457", "reserved overlap .* v8"),  # vwadd.vv v8, v8, v10
        ("vsetivli x0, 1, e8, m1, ta, ma; .word 0x3a80b457", "reserved overlap .* v8"),  # vslideup.vi v8, v8, 1
        ("vsetivli x0, 1, e8, m1, ta, ma; .word 0x00840057", "reserved overlap .* mask"),  # vadd.vv v0, v8, v8, v0.t
        ("sd a0, 0(zero)", "a store of 8 bytes at 0x0 is outside every object"),
        ("mv s1, s2", "s1 is preserved"),
        ("fsrmi 1", "the rounding mode is preserved"),
        (".word 0xffffffff", "an illegal instruction"),
        ("jr zero", "where there is no code"),
        ("tail missing", "a call to 'missing'"),
        ("j f", "limit of 100 steps"),
    ],
)
def test_faults(assembled, code, message):
    with pytest.raises(Error, match=message):
        assembled(code, max_steps=100)


def test_inactive_lanes_and_later_lanes_of_a_first_fault_load_do_not_trap(assembled):
    data = np.uint8([1, 2, 3])
    assert assembled("vsetivli x0, 8, e8, m1, ta, ma; vle8ff.v v8, (a0); csrr a0, vl", data) == 3
    masked = "vsetivli x0, 8, e8, m1, ta, ma; vmv.v.i v0, 5; vle8.v v8, (a0), v0.t; vsetivli x0, 1, e32, m1, ta, ma"
    assert assembled(masked + "; vmv.x.s a0, v8; slli a0, a0, 32; srli a0, a0, 32", data) == 0xFF03FF01


def test_vlen_is_checked(assembled):
    assert assembled("csrr a0, vlenb", vlen=512) == 64
    with pytest.raises(UsageError, match="power of two from 128"):
        assembled("nop", vlen=64)
