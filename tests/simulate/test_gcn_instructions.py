"""What instructions do, where compiled code does not show it: lanes, atomics, modifiers, and cohorts that part."""

import numpy as np
import pytest
from gcn_assembly import run, v2_after
from gcn_tools import GPUS, linked, llc_object

LANES = range(64)


@pytest.mark.parametrize(
    ("control", "source"),
    [
        ("quad_perm:[3,3,0,1]", lambda n: n & 60 | (3, 3, 0, 1)[n & 3]),
        ("row_shl:3", lambda n: n + 3 if n % 16 < 13 else 99),
        ("row_shr:1", lambda n: n - 1 if n % 16 else 99),
        ("row_shr:1 bound_ctrl:1", lambda n: n - 1 if n % 16 else 0),
        ("row_ror:2 row_mask:5", lambda n: 99 if n & 16 else n & 48 | (n - 2) % 16),
        ("wave_shr:1", lambda n: n - 1 if n else 99),
        ("wave_rol:1", lambda n: (n + 1) % 64),
        ("row_mirror bank_mask:1", lambda n: n ^ 15 if n % 16 < 4 else 99),
        ("row_bcast:15", lambda n: (n & 48) - 1 if n > 15 else 99),
        ("row_bcast:31", lambda n: 31 if n > 31 else 99),
    ],
)
def test_dpp(control, source):
    assert v2_after(f"v_mov_b32 v2, 99; v_mov_b32 v2, v0 {control}") == list(map(source, LANES))


WAIT = "s_waitcnt lgkmcnt(0) vmcnt(0)"
INDEXED = "v_mov_b32 v4, 5; v_mov_b32 v5, v0; s_set_gpr_idx_on 1, gpr_idx(SRC0); v_mov_b32 v2, v4; s_set_gpr_idx_off"
SCRATCH = "s_mov_b32 flat_scratch_lo, s0; s_movk_i32 s8, 256; buffer_store_dword v0, off, s[0:3], s8 offset:4"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (f"ds_bpermute_b32 v2, v1, v0 offset:8; {WAIT}", lambda n: (n + 2) % 64),
        (f"ds_permute_b32 v2, v1, v0 offset:8; {WAIT}", lambda n: (n - 2) % 64),
        (f"ds_swizzle_b32 v2, v0 offset:swizzle(SWAP, 4); {WAIT}", lambda n: n ^ 4),
        ("s_lshl_b64 exec, -1, 37; v_readfirstlane_b32 s8, v0; s_mov_b64 exec, -1; v_mov_b32 v2, s8", lambda n: 37),
        ("v_mov_b32 v2, 0; v_readlane_b32 s8, v1, 5; v_writelane_b32 v2, s8, 9", lambda n: 20 * (n == 9)),
        ("v_mbcnt_lo_u32_b32 v2, 5, 0; v_mbcnt_hi_u32_b32 v2, -1, v2", lambda n: (n > 0) + (n > 2) + max(n - 32, 0)),
        (INDEXED, lambda n: n),
        ("v_mad_mix_f32 v2, -2.0, 4.0, 1.0 op_sel_hi:[1,0,1]", lambda n: 0xC0E00000),  # -7.0
        ("v_mov_b32 v2, 0; v_mov_b32 v3, v0; v_swap_b32 v2, v3", lambda n: n),
        (
            "v_mov_b32 v2, -1; v_add_u32 v2, v0, v0 dst_sel:BYTE_1 dst_unused:UNUSED_PRESERVE",
            lambda n: 0xFFFF00FF | n << 9,
        ),
        ("v_mov_b32 v2, v1 dst_sel:BYTE_2 dst_unused:UNUSED_SEXT", lambda n: n << 18 | 0xFF000000 * (n > 31)),
        ("v_mov_b32 v2, -1; v_mad_u16 v2, v0, 2, 1", lambda n: 0xFFFF0001 + 2 * n),
        ("v_mov_b32 v2, -1; v_mad_u16 v2, v0, 2, 1 op_sel:[0,0,0,1]", lambda n: 0x1FFFF + (n << 17)),
        ("v_mov_b32 v2, -1; v_add_u16 v2, 1, v0", lambda n: n + 1),
        ("v_sub_u32 v2, v0, 9 clamp", lambda n: max(n - 9, 0)),
        ("v_pk_add_u16 v2, v0, 3 op_sel:[1,0] op_sel_hi:[0,0]", lambda n: n + 3 << 16 | 3),
        ("v_add_f32 v2, v0, 0", lambda n: n),
        ("s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 2), 0; v_add_f32 v2, v0, 0", lambda n: 0),
        ("v_mad_f32 v2, v0, 1.0, 0", lambda n: 0),
        ("s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 2), 1; v_add_f32 v2, 1.0, v0", lambda n: 0x3F800000 + (n > 0)),
        ("v_cvt_f32_u32 v2, v0; v_sub_f32 v2, v2, 2.0 clamp", lambda n: 0x3F800000 * (n > 2)),
        ("v_or_b32 v2, 0xfc80, v0; v_cvt_f32_f16 v2, v2", lambda n: 0xFFD00000 | n << 13),
        (f"{SCRATCH}; s_mov_b32 s8, 8; scratch_load_dword v2, off, s8; {WAIT}", lambda n: n),
    ],
)
def test_instruction(body, expected):
    assert v2_after(body) == list(map(expected, LANES))


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("add", lambda old, x: old + x),
        ("xor", lambda old, x: old ^ x),
        ("umax", max),
        ("swap", lambda old, x: x),
        ("inc", lambda old, x: 0 if old >= x else old + 1),
    ],
)
def test_atomics_take_turns(name, change):
    body = f"v_and_b32 v3, 12, v0; global_atomic_{name} v2, v3, v0, s[4:5] glc; {WAIT}"
    data = run(f"{body}; global_store_dword v1, v2, s[4:5] offset:16", items=200, data=np.full(204, 7, np.uint32))
    cells, seen = [7] * 4, []
    for item in range(200):
        seen.append(cells[item >> 2 & 3])
        cells[item >> 2 & 3] = change(seen[-1], item)
    assert data.tolist() == cells + seen


def test_wavefronts_part_and_meet_again():
    body = """v_readfirstlane_b32 s8, v0; s_lshr_b32 s8, s8, 6; s_add_u32 s8, s8, s6; v_mov_b32 v2, v0
        L: v_add_u32 v2, s8, v2; s_sub_u32 s8, s8, 1; s_cbranch_scc0 L
        s_barrier; v_lshl_add_u32 v1, s6, 10, v1; global_store_dword v1, v2, s[4:5]"""
    data = run(body, items=256, groups=30, data=np.zeros((30, 256), np.uint32))
    turns = np.arange(30)[:, None] + np.arange(256) // 64
    assert (data == np.arange(256) + turns * (turns + 1) // 2).all()


def test_a_wavefront_may_wait_for_a_later_one():
    body = f"""v_mov_b32 v3, 0; v_cmp_lt_u32 vcc, 63, v0; s_cbranch_vccnz S
        L: global_load_dword v2, v3, s[4:5] glc; {WAIT}; v_cmp_eq_u32 vcc, 0, v2; s_cbranch_vccnz L
        S: global_atomic_add v3, v0, s[4:5]"""
    assert run(body, items=128)[0] == sum(range(128))


@pytest.mark.parametrize("gpu", GPUS)
@pytest.mark.parametrize(("type", "dtype"), [("float", np.float32), ("double", np.float64)])
def test_llcs_division_is_exact_for_all_sizes_of_number(type, dtype, gpu, tmp_path):
    text = f"""define amdgpu_kernel void @k(ptr addrspace(1) %data) {{
      %item = call i32 @llvm.amdgcn.workitem.id.x()
      %p = getelementptr [2 x {type}], ptr addrspace(1) %data, i32 %item
      %q = getelementptr {type}, ptr addrspace(1) %p, i32 1
      %a = load {type}, ptr addrspace(1) %p
      %b = load {type}, ptr addrspace(1) %q
      %r = fdiv {type} %a, %b
      store {type} %r, ptr addrspace(1) %p
      ret void
    }}"""
    limits, random = np.finfo(dtype), np.random.default_rng(1)
    corners = [0, 1, 3, np.inf, np.nan, limits.max, limits.max / 3, limits.tiny, limits.smallest_subnormal * 3]
    data = np.frombuffer(random.bytes(2048 * limits.bits // 8), dtype).reshape(-1, 2).copy()
    data[:81] = [(a, b) for a in corners for b in corners]
    with np.errstate(all="ignore"):
        data[81:300, 0] = data[81:300, 1] * limits.tiny * random.random(219).astype(dtype)
        expected = data[:, 0] / data[:, 1]
    linked(llc_object(text, gpu, tmp_path / "k.o")).launch("k", (1, 1, 1), (1024, 1, 1), [data])
    np.testing.assert_array_equal(data[:, 0], expected)
