"""Expansions that a solver cannot prove: run them in a simulator, on the inputs that are hardest for them."""

import numpy as np
import pytest
from refinement import assert_compiles_right

import lanewise
from lanewise.support.integers import next_power_of_two, signed

COUNT = 4096
GPUS = ["tahiti", "gfx900"]


def run(gpu, type, operation, *columns, result=None, attributes=""):
    """`operation` on %a, %b and %c, for each row of the columns."""
    result_type, out = result or (type, np.zeros_like(columns[0]))
    loads = "".join(
        f"%p{name} = getelementptr {type}, ptr addrspace(1) %{name}s, i32 %i\n"
        f"%{name} = load {type}, ptr addrspace(1) %p{name}\n"
        for name in "abc"[: len(columns)]
    )
    parameters = "".join(f", ptr addrspace(1) %{name}s" for name in "abc"[: len(columns)])
    text = f"""define amdgpu_kernel void @f(ptr addrspace(1) %out{parameters}) {attributes} {{
        %item = call i32 @llvm.amdgcn.workitem.id.x()
        %group = call i32 @llvm.amdgcn.workgroup.id.x()
        %first = shl i32 %group, 6
        %i = add i32 %first, %item
        {loads}
        %r = {operation.replace("T", type)}
        %p = getelementptr {result_type}, ptr addrspace(1) %out, i32 %i
        store {result_type} %r, ptr addrspace(1) %p
        ret void
    }}"""
    lanewise.compile(text, gpu).launch("f", len(out) // 64, 64, [out, *columns])
    return out


def of_every_size(random, bits, count=COUNT):
    return [
        max(int.from_bytes(random.bytes(16), "little") >> 128 - int(size), 1)
        for size in random.integers(1, bits + 1, count)
    ]


def as_words(numbers, bits):
    return np.array([list(number.to_bytes(next_power_of_two(bits) // 8, "little")) for number in numbers], np.uint8)


def divided(name, x, y, bits):
    if name[0] == "s":
        x, y = signed(x, bits), signed(y, bits)
    quotient = abs(x) // abs(y) * (1 if (x < 0) == (y < 0) else -1)
    return (quotient if "div" in name else x - quotient * y) % (1 << bits)


@pytest.mark.parametrize("gpu", GPUS)
@pytest.mark.parametrize("bits", [16, 24, 32, 64, 128])
def test_division_next_to_every_multiple(gpu, bits):
    random, count = np.random.default_rng(bits), 64 if bits == 128 else COUNT
    divisors = of_every_size(random, bits, count)
    multiples = [
        number // divisor * divisor
        for number, divisor in zip(of_every_size(random, bits, count), divisors, strict=True)
    ]
    dividends = [(multiple - at % 2) % (1 << bits) for at, multiple in enumerate(multiples)]
    for name in ("udiv", "urem", "sdiv", "srem") if bits <= 32 else ("udiv", "urem"):
        found = run(gpu, f"i{bits}", f"{name} T %a, %b", as_words(dividends, bits), as_words(divisors, bits))
        wanted = [divided(name, *pair, bits) for pair in zip(dividends, divisors, strict=True)]
        assert (found == as_words(wanted, bits)).all()


def test_a_very_wide_product_is_made_in_a_loop():
    bits, random = 33 * 32, np.random.default_rng(0)
    program = lanewise.compile(
        f"""define void @f(ptr %p, ptr %q) {{
            %a = load i{bits}, ptr %p
            %b = load i{bits}, ptr %q
            %r = mul i{bits} %a, %b
            store i{bits} %r, ptr %p
            ret void
        }}""",
        "rv32gc",
    )
    a, b = random.integers(0, 256, (2, bits // 8), np.uint8)
    wanted = int.from_bytes(a, "little") * int.from_bytes(b, "little") % (1 << bits)
    program.call("f", a, b)
    assert int.from_bytes(a, "little") == wanted
    assert program.stats["f"]["instructions"] < 2000


@pytest.mark.parametrize("target", ["rv32gc", "rv64gc", "gfx900"])
@pytest.mark.parametrize("top", ["ashr i64 %y, 63", "ashr i64 %x, 63", "add i64 0, -1", "add i64 0, 0"])
def test_a_wide_shift_of_a_value_whose_top_is_all_signs(target, top):
    text = f"""define i128 @f(i64 %x, i64 %y) {{
        %top = {top}
        %low = zext i64 %x to i128
        %wide = zext i64 %top to i128
        %high = shl i128 %wide, 64
        %whole = or i128 %high, %low
        %r = ashr i128 %whole, 5
        ret i128 %r
    }}"""
    assert_compiles_right(text, target, proved=True)


def test_a_huge_exponent_keeps_its_parity():
    text = """define float @f(float %x, i64 %n) {
        %r = call float @llvm.powi.f32.i64(float %x, i64 %n)
        ret float %r
    }
    define float @__powisf2(float %x, i32 signext %n) {
        %odd = trunc i32 %n to i1
        %r = select i1 %odd, float %x, float 1.0
        ret float %r
    }"""
    program = lanewise.compile(text, "rv64gc")
    assert [program.call("f", -1.0, n) for n in (1 << 40, (1 << 40) + 1, -(1 << 40) - 1, 3)] == [1, -1, -1, -1]


def floats(type, seed, count=COUNT):
    """Any bits at all, with the special values among them."""
    random = np.random.default_rng(seed)
    values = np.frombuffer(random.bytes(count * np.dtype(type).itemsize), type).copy()
    limits = np.finfo(type)
    special = np.array([0, -0.0, np.inf, -np.inf, np.nan, 1, limits.max, limits.tiny, limits.smallest_subnormal], type)
    values[: count // 8] = random.choice(special, count // 8)
    return values


def assert_same(found, wanted):
    unsigned = f"u{found.itemsize}"
    assert ((found.view(unsigned) == wanted.view(unsigned)) | (np.isnan(found) & np.isnan(wanted))).all()


FORMATS = [("half", np.float16), ("float", np.float32), ("double", np.float64)]


@pytest.mark.parametrize("gpu", GPUS)
@pytest.mark.parametrize(("name", "type"), FORMATS)
def test_quotients_and_roots_are_correctly_rounded(gpu, name, type):
    a, b = floats(type, 1, 1024), floats(type, 2, 1024)
    with np.errstate(all="ignore"):
        assert_same(run(gpu, name, "fdiv T %a, %b", a, b), a / b)
        assert_same(run(gpu, name, "call T @llvm.sqrt(T %a)", a), np.sqrt(a))


def test_division_without_denormals_is_correctly_rounded():
    def flushed(values):
        return np.where(np.abs(values) < np.finfo(np.float32).tiny, np.copysign(np.float32(0), values), values)

    a, b = floats(np.float32, 1, 1024), floats(np.float32, 2, 1024)
    found = run("fiji", "float", "fdiv T %a, %b", a, b, attributes='"denormal-fp-math-f32"="preserve-sign"')
    with np.errstate(all="ignore"):
        assert_same(found, flushed(flushed(a) / flushed(b)))


@pytest.mark.parametrize("gpu", GPUS)
@pytest.mark.parametrize(("name", "type"), FORMATS[:2])
def test_remainders_are_exact(gpu, name, type):
    a, b = floats(type, 3, 256), floats(type, 4, 256)
    with np.errstate(all="ignore"):
        assert_same(run(gpu, name, "frem T %a, %b", a, b), np.fmod(a, b))


def test_a_half_fma_is_rounded_once():
    """The product lies halfway between two halves, and the addend is too small for a single to keep."""
    a = np.full(64, 1.5 * 32, np.float16)
    b = (32 + (2 * np.arange(64) + 1) / 32).astype(np.float16)
    c = np.resize(np.array([2.0**-24, 2.0**-24, -(2.0**-24)], np.float16), 64)
    wanted = (a.astype(np.float64) * b + c).astype(np.float16)
    assert (wanted != (a.astype(np.float32) * b + c).astype(np.float16)).any()
    assert_same(run("tahiti", "half", "call T @llvm.fma(T %a, T %b, T %c)", a, b, c), wanted)


def test_a_double_is_rounded_to_a_half_once():
    halves = floats(np.float16, 5)
    with np.errstate(all="ignore"):
        ties = (halves.astype(np.float64) + np.nextafter(halves, np.float16(np.inf))) / 2
        near = ties * np.resize([1, 1 + 2.0**-40, 1 - 2.0**-40], COUNT)
        found = run("gfx900", "double", "fptrunc T %a to half", near, result=("half", np.zeros(COUNT, np.float16)))
        assert_same(found, near.astype(np.float16))


@pytest.mark.parametrize(
    ("name", "reference", "ulps"),
    [("exp", np.exp, 2), ("log", np.log, 2), ("log10", np.log10, 2), ("exp2", np.exp2, 1)],
)
def test_elementary_functions_are_near(name, reference, ulps):
    a = np.concatenate([floats(np.float32, 6, 256), np.linspace(-110, 95, 256, dtype=np.float32)])
    found = run("gfx900", "float", f"call T @llvm.{name}(T %a)", a)
    with np.errstate(all="ignore"):
        wanted = reference(a.astype(np.float64)).astype(np.float32)
    assert (np.isnan(found) == np.isnan(wanted)).all()
    distance = np.abs(found.view(np.int32).astype(np.int64) - wanted.view(np.int32))
    assert distance[~np.isnan(wanted)].max() <= ulps


def test_a_negative_base_has_integral_powers():
    a, b = np.resize(np.float32([-2, -2, -2, -0.0, -np.inf]), 64), np.resize(np.float32([3, 2, 0.5, -1, 0.5]), 64)
    with np.errstate(all="ignore"):
        assert_same(run("gfx900", "float", "call T @llvm.pow(T %a, T %b)", a, b), a**b)


@pytest.mark.parametrize("size", ["5", "304", "67", "%n"])
@pytest.mark.parametrize("shift", [-3, 8])
def test_memory_moves_over_itself(size, shift):
    text = f"""define amdgpu_kernel void @f(ptr addrspace(1) %p, i32 %n) {{
        %from = getelementptr i8, ptr addrspace(1) %p, i32 16
        %to = getelementptr i8, ptr addrspace(1) %from, i32 {shift}
        call void @llvm.memmove(ptr addrspace(1) %to, ptr addrspace(1) %from, i32 {size}, i1 false)
        ret void
    }}"""
    data, count = np.random.default_rng(0).integers(0, 256, 1100, np.uint8), 77 if size == "%n" else int(size)
    wanted = data.copy()
    wanted[16 + shift :][:count] = data[16:][:count]
    lanewise.compile(text, "fiji").launch("f", 1, 1, [data, np.int32(count)])
    assert (data == wanted).all()


@pytest.mark.parametrize(("type", "update", "dtype"), [("i8", "add", np.uint8), ("float", "fadd", np.float32)])
def test_a_retry_loop_loses_no_update(type, update, dtype):
    text = f"""define amdgpu_kernel void @f(ptr addrspace(1) %p) {{
        %i = call i32 @llvm.amdgcn.workitem.id.x()
        %which = urem i32 %i, 5
        %at = getelementptr {type}, ptr addrspace(1) %p, i32 %which
        %old = atomicrmw {update} ptr addrspace(1) %at, {type} {dtype(2)} monotonic
        ret void
    }}"""
    counts = np.zeros(8, dtype)
    lanewise.compile(text, "gfx900").launch("f", 1, 20, [counts])
    assert counts.tolist() == [8, 8, 8, 8, 8, 0, 0, 0]
