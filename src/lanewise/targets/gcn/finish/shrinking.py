"""After allocation: forms that are shorter in bytes, where the registers that they need happen to be the ones given."""

from __future__ import annotations

from lanewise.ir.code import Function, Inst, Value, immediate
from lanewise.support.hints import Final
from lanewise.support.integers import fits_signed, signed
from lanewise.targets.gcn.isa.operands import is_inline, is_vgpr
from lanewise.targets.gcn.isa.rows import Row, row
from lanewise.targets.gcn.subtarget import Subtarget

ACCUMULATING: Final = {"v_mad_f32": "v_mac_f32", "v_mad_f16": "v_mac_f16"}
WITH_SHORT_CONSTANT: Final = {"s_mov_b32": "s_movk_i32", "s_add_i32": "s_addk_i32", "s_mul_i32": "s_mulk_i32"}


def shrink(function: Function, subtarget: Subtarget) -> None:
    for inst in function.insts():
        machine = inst.op
        if inst.info is None and isinstance(machine, Row):
            if machine.name in ACCUMULATING:
                if is_vgpr(inst.args[1]) and _is_result(inst, inst.args[2]):
                    inst.op = row(ACCUMULATING[machine.name])
            elif machine.name in WITH_SHORT_CONSTANT:
                _shorten_constant(inst, machine, subtarget.generation)


def _is_result(inst: Inst, value: Value) -> bool:
    return value.register == inst.defs[0].register and is_vgpr(value) == is_vgpr(inst.defs[0])


def _shorten_constant(inst: Inst, machine: Row, generation: int) -> None:
    number, others = inst.args[-1].constant, inst.args[:-1]
    if number is None or inst.args[-1].register >= 0 or is_inline(number, machine.args[-1], generation):
        return
    if fits_signed(signed(number, 32), 16) and (not others or _is_result(inst, others[0])):
        inst.op = row(WITH_SHORT_CONSTANT[machine.name])
        inst.args = [immediate(signed(number, 32)), *others]
