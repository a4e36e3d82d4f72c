"""Let a vector instruction write a byte or a half of its result's register, in place of a move that would follow."""

from __future__ import annotations

from lanewise.ir.code import Function, Inst, Value
from lanewise.targets.gcn.isa.modifiers import BYTE_0, DWORD, PAD, SEXT, WORD_0, WORD_1, modifiers_of
from lanewise.targets.gcn.isa.operands import is_vgpr
from lanewise.targets.gcn.isa.rows import Row, row
from lanewise.targets.gcn.select.sources import has_sdwa, sdwa_moves, select_of


class Placement:
    """An instruction that puts the low bits of `value` in the part `select`. `old` is what the rest keeps, if any."""

    def __init__(self, value: Value, select: int, unused: int, old: Value | None = None) -> None:
        self.value = value
        self.select = select
        self.unused = unused
        self.old = old


def fold_results(function: Function, generation: int) -> None:
    for inst in function.insts():
        placement = _placement(inst)
        if placement is not None and placement.select != DWORD:
            _fold(inst, placement, generation)


def _placement(inst: Inst) -> Placement | None:
    name, args = inst.op.name, inst.args
    if name == "v_mov_b32":
        modifiers = modifiers_of(inst)
        if modifiers.sdwa and modifiers.src0_sel == (WORD_0 if modifiers.dst_sel >= WORD_0 else BYTE_0):
            return Placement(args[0], modifiers.dst_sel, modifiers.dst_unused, args[1] if len(args) > 1 else None)
    elif inst.info is not None:
        return None
    elif name == "v_and_b32" and args[1].constant in (0xFF, 0xFFFF):
        return Placement(args[0], BYTE_0 if args[1].constant == 0xFF else WORD_0, PAD)
    elif name == "v_lshlrev_b32" and args[0].constant is not None:
        return Placement(args[1], select_of(args[0].constant, 32 - args[0].constant), PAD)
    elif name == "v_bfe_i32" and args[1].constant == 0 and args[2].constant is not None:
        return Placement(args[0], select_of(0, args[2].constant), SEXT)
    return None


def _fold(move: Inst, placement: Placement, generation: int) -> None:
    """The maker takes the move's place, since the old value may be made between the two."""
    value, maker = placement.value, placement.value.inst
    if maker is None or value.uses > 1 or maker.block is not move.block or not is_vgpr(value):
        return
    machine, modifiers = maker.op, modifiers_of(maker).copy()
    has_carry_in_use = len(maker.defs) > 1 and maker.defs[1].uses > 0
    if not isinstance(machine, Row) or modifiers.dst_sel != DWORD or modifiers.dpp_ctrl >= 0 or has_carry_in_use:
        return
    args = maker.args.copy()
    if machine.name == "v_mad_mixlo_f16" and placement.select == WORD_1 and placement.old is not None:
        machine, args[3] = row("v_mad_mixhi_f16"), placement.old
    elif has_sdwa(machine, generation) and (modifiers.sdwa or not sdwa_moves(machine, args, generation)):
        modifiers.sdwa, modifiers.dst_sel, modifiers.dst_unused = True, placement.select, placement.unused
        if placement.old is not None:
            args.append(placement.old)
    else:
        return
    maker.erase()
    maker.op, maker.args, maker.info = machine, args, modifiers
    assert move.block is not None
    move.block.insert(maker, move)
    move.replace_with([value])
