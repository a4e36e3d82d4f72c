"""Register classes, the registers that the calling convention names, and what registers cost in occupancy."""

from __future__ import annotations

from lanewise.ir.code import Inst, Value, physical
from lanewise.ir.registers import RegisterClass
from lanewise.ir.types import S1, S32, scalar
from lanewise.support.hints import Final
from lanewise.support.integers import align_up, ones
from lanewise.targets.gcn.isa.operands import EXEC, SGPR, SGPR_COUNT, VCC, VGPR
from lanewise.targets.gcn.subtarget import WAVE_SIZE, Subtarget

SGPRS_WITH_INIT_BUG: Final = 96  # some gfx8 chips must be given exactly so many
MOST_EXTRA_SGPRS: Final = 6  # see `extra_sgprs`
FUNCTION_VGPRS: Final = 64  # so that a work-group of any size can call any function
LARGEST_OFFSET: Final = 4095  # of a buffer instruction
MOST_WAVES: Final = 10  # on one of a compute unit's four SIMDs

RETURN_ADDRESS: Final = 30
STACK_POINTER: Final = 32  # it counts the bytes of a whole wavefront
STACK_ALIGNMENT: Final = 16

VCC_BITS: Final = 3 << VCC
RESOURCE_BITS: Final = 0xF  # s[0:3] describes private memory


def _stripes(first: int, end: int) -> int:
    """Eight registers out of every sixteen."""
    return sum([0xFF << start for start in range(first, end, 16)]) & ones(end)


CALLEE_SAVED_SGPRS: Final = _stripes(32, SGPR_COUNT) | 3 << RETURN_ADDRESS
CALLEE_SAVED_VGPRS: Final = _stripes(40, VGPR.count)

_sgpr_classes: Final[dict[int, RegisterClass]] = {}


def sgprs(size: int) -> RegisterClass:
    """Pairs are aligned to two, and anything longer to four."""
    found = _sgpr_classes.get(size)
    if found is None:
        starts = list(range(0, SGPR_COUNT - size + 1, size if size <= 2 else 4))
        found = _sgpr_classes.setdefault(size, RegisterClass(SGPR, size, _callee_saved_last(starts, size)))
    return found


def _callee_saved_last(starts: list[int], size: int) -> list[int]:
    """Up to s79, that is: more SGPRs than that cost occupancy."""
    free = [start for start in starts if start < 64 and not ones(size) << start & CALLEE_SAVED_SGPRS]
    return free + [start for start in starts if start not in free]


def vgprs(size: int) -> RegisterClass:
    return VGPR.group(size)


LANE_MASK: Final = RegisterClass(SGPR, 2, [VCC, *sgprs(2).starts])  # vcc makes for short encodings


def sgpr(number: int, size: int = 1) -> Value:
    return physical(sgprs(size), number, scalar(32 * size))


def vgpr(number: int) -> Value:
    return physical(vgprs(1), number, S32)


def exec_mask() -> Value:
    return physical(LANE_MASK, EXEC, S1)


def scratch_resource() -> Value:
    return sgpr(0, 4)


def is_scratch_access(inst: Inst) -> bool:
    """Whether a buffer instruction has `scratch_resource`: until allocation, any other resource is virtual."""
    return inst.op.name.startswith("buffer_") and bool(inst.args) and inst.args[-2].register == 0


def extra_sgprs(subtarget: Subtarget, uses_flat_scratch: bool) -> int:
    """vcc, the replay mask and flat_scratch lie behind a wavefront's numbered SGPRs, in that order."""
    if uses_flat_scratch or not subtarget.has_flat:  # for gfx6, the assembler cannot be told otherwise
        return MOST_EXTRA_SGPRS if subtarget.generation >= 8 else 4
    return 4 if subtarget.xnack else 2


def occupancy(subtarget: Subtarget, sgpr_count: int, vgpr_count: int, local_bytes: int, group_size: int) -> int:
    """How many wavefronts one SIMD can hold. `sgpr_count` includes the extra ones."""
    by_sgprs = 800 // max(sgpr_count, 1) if subtarget.generation >= 8 else 512 // align_up(max(sgpr_count, 1), 8)
    waves = min(MOST_WAVES, by_sgprs, VGPR.count // align_up(max(vgpr_count, 1), 4))
    if local_bytes:
        groups = subtarget.local_bytes // local_bytes
        waves = min(waves, max(-(-groups * -(-group_size // WAVE_SIZE) // 4), 1))
    return waves


def most_sgprs(subtarget: Subtarget) -> int:
    """Numbered ones. Before gfx8, and on chips with the bug, the extra ones count against the same limit."""
    if subtarget.has_sgpr_init_bug:
        return SGPRS_WITH_INIT_BUG - MOST_EXTRA_SGPRS
    return SGPR_COUNT if subtarget.generation >= 8 else 100


def most_vgprs(group_size: int) -> int:
    """All wavefronts of a work-group must fit on one compute unit at once."""
    return vgprs_for(-(-group_size // (4 * WAVE_SIZE)))


def vgprs_for(waves: int) -> int:
    """The most that each of so many wavefronts on one SIMD can have. They come in fours."""
    return VGPR.count // max(waves, 1) & ~3
