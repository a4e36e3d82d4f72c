"""What the hardware does not wait for by itself. The compiler pads and waits by these facts; the simulator checks them.

A hazard is a key that one instruction writes and a later one reads, with at least so many wait states in between.
"""

from __future__ import annotations

from lanewise.ir import opcodes as op
from lanewise.ir.code import Inst, Value
from lanewise.support.hints import Final
from lanewise.targets.gcn.isa.modifiers import modifiers_of
from lanewise.targets.gcn.isa.operands import EXEC, FIRST_VGPR, M0, VCC, is_sgpr, is_vgpr
from lanewise.targets.gcn.isa.rows import Row, row_of

# A key is the code of a register that the VALU wrote, or one of these plus a code.
SALU_WROTE: Final = 512
STORE_READS: Final = 1024
SETREG_WROTE: Final = 1536
MOST_WAIT_STATES: Final = 5

# Bits of `counters`.
VM_COUNT: Final = 1
EXP_COUNT: Final = 2
LGKM_COUNT: Final = 4


def counters(inst: Inst, generation: int) -> int:
    """Which counters the instruction raises. SMEM and FLAT finish in any order; the others in the order of issue."""
    row = row_of(inst)
    if row.format in ("smem", "ds") or row.name == "s_sendmsg":
        return LGKM_COUNT
    if not row.is_vmem or not row.args:
        return 0
    if row.format == "flat":
        return VM_COUNT | LGKM_COUNT
    # gfx6 reads a store's data late: its VGPRs must stay as they are until expcnt says so.
    return VM_COUNT | EXP_COUNT if generation == 6 and row.traits & op.WRITES else VM_COUNT


def wait_states(inst: Inst) -> int:
    """How many the instruction puts between its neighbours."""
    return ((inst.args[0].constant or 0) & 15) + 1 if inst.op.name == "s_nop" else 1


def register_codes(values: list[Value]) -> list[int]:
    """Every register in the values. VGPRs count from FIRST_VGPR."""
    codes: list[int] = []
    for value in values:
        regclass = value.regclass
        if regclass is not None and value.register >= 0:
            first = value.register + (FIRST_VGPR if is_vgpr(value) else 0)
            codes += range(first, first + regclass.size)
    return codes


def stored_data(inst: Inst) -> Value:
    return inst.args[0 if row_of(inst).format == "mubuf" else 1]


def hazard_writes(inst: Inst, generation: int) -> list[int]:
    row = row_of(inst)
    if row.is_valu:
        return register_codes(inst.defs[: len(row.defs)]) + ([EXEC, EXEC + 1] if row.writes_exec else [])
    if row.name.startswith("s_setreg"):
        return [SETREG_WROTE + _hardware_register(inst)]
    if row.is_salu:
        return [SALU_WROTE + code for code in register_codes(inst.defs) if code == M0 or generation == 6]
    if row.is_vmem and row.traits & op.WRITES and generation >= 7:
        data = register_codes([stored_data(inst)])
        if len(data) > 2 and not (row.format == "mubuf" and is_sgpr(inst.args[3])):
            return [STORE_READS + code for code in data]
    return []


def hazard_reads(inst: Inst, generation: int) -> list[tuple[int, int]]:
    """Keys, and the wait states that must have passed since each was written."""
    row = row_of(inst)
    if row.is_valu:
        return _valu_reads(inst, row, generation)
    if row.is_vmem and generation >= 8:
        return [(code, 5) for code in register_codes([value for value in inst.args if is_sgpr(value)])]
    if row.format == "smem" and generation == 6:
        codes = register_codes(inst.args)
        if row.name.startswith("s_buffer"):
            codes += [SALU_WROTE + code for code in codes]
        return [(code, 4) for code in codes]
    if row.name.startswith(("s_getreg", "s_setreg")):
        return [(SETREG_WROTE + _hardware_register(inst), 2 if generation >= 8 or row.defs else 1)]
    if (generation >= 9 and row.name.startswith("s_movrel")) or (generation >= 8 and row.name == "s_sendmsg"):
        return [(SALU_WROTE + M0, 1)]
    return []


def _valu_reads(inst: Inst, row: Row, generation: int) -> list[tuple[int, int]]:
    found: list[tuple[int, int]] = []
    if generation >= 7 and inst.defs and is_vgpr(inst.defs[0]):
        found += [(STORE_READS + code, 1) for code in register_codes(inst.defs[:1])]
    if row.reads_vcc:
        found += [(VCC, 4), (VCC + 1, 4)]
    elif row.name in ("v_readlane_b32", "v_writelane_b32"):
        found += [(code, 4) for code in register_codes(inst.args[1:2])]
    elif modifiers_of(inst).dpp_ctrl >= 0:
        found += [(code, 2) for code in register_codes([value for value in inst.args if is_vgpr(value)])]
        found += [(EXEC, 5), (EXEC + 1, 5)]
    return found


def _hardware_register(inst: Inst) -> int:
    return (inst.args[0].constant or 0) & 63
