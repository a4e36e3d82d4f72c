"""Select the intrinsics that are no plain arithmetic: those between work-items, waits and clocks."""

from __future__ import annotations

from lanewise.ir import opcodes as op
from lanewise.ir.code import Inst, Value, immediate
from lanewise.ir.flags import INT_PREDICATES, KEEP
from lanewise.ir.types import S1
from lanewise.support.errors import Unsupported
from lanewise.support.hints import Callable, Final
from lanewise.targets.gcn import opcodes as gcn
from lanewise.targets.gcn.emitter import machine_inst, varies, word_count
from lanewise.targets.gcn.isa.modifiers import Modifiers
from lanewise.targets.gcn.isa.operands import M0
from lanewise.targets.gcn.isa.rows import row
from lanewise.targets.gcn.lower.arithmetic import compare_integers, compare_row
from lanewise.targets.gcn.lower.lowering import Lowering
from lanewise.targets.gcn.lower.regrouping import bits_of, define_bits
from lanewise.targets.gcn.registers import exec_mask, sgpr
from lanewise.targets.gcn.vocabulary import needs_literal

FIRST_INTEGER_PREDICATE: Final = 32  # LLVM's number for `eq`; the others follow in the order of INT_PREDICATES
# Those that are one instruction with the same operands.
DIRECT: Final = {
    gcn.DS_BPERMUTE: "ds_bpermute_b32", gcn.DS_PERMUTE: "ds_permute_b32", gcn.S_BARRIER: "s_barrier",
    gcn.S_SLEEP: "s_sleep", gcn.S_WAITCNT: "s_waitcnt", gcn.S_MEMTIME: "s_memtime", op.READCYCLECOUNTER: "s_memtime",
    gcn.S_MEMREALTIME: "s_memrealtime", op.READSTEADYCOUNTER: "s_memrealtime", **gcn.PLAIN,
}  # fmt: skip


def _number(inst: Inst, index: int) -> int:
    number = inst.args[index].constant
    if number is None:
        raise Unsupported(f"{inst.op.name} with a variable as argument {index + 1}", inst.line)
    return number


def _direct(b: Lowering, inst: Inst) -> None:
    name = DIRECT[inst.op]
    if inst.op is op.READSTEADYCOUNTER and not row(name).exists(b.generation):
        b.define(inst, [b.word(0), b.word(0)])  # as LLVM defines it where there is no such counter
    else:
        b.define_all(inst, b.machine(name, [b.first(value) for value in inst.args]))


def _wave_barrier(b: Lowering, inst: Inst) -> None:
    """The work-items of a wavefront run together anyway; accesses must only stay on their side."""
    b.machine("s_nop", [immediate(0)])


def _read_lane(b: Lowering, inst: Inst) -> None:
    name = "v_readlane_b32" if inst.op is gcn.READLANE else "v_readfirstlane_b32"
    lane = [b.first(value) for value in inst.args[1:]]
    words = [b.machine(name, [word, *lane])[0] if varies(word) else word for word in bits_of(b, inst.args[0])]
    define_bits(b, inst.defs[0], words)


def _write_lane(b: Lowering, inst: Inst) -> None:
    lane, old = b.first(inst.args[1]), bits_of(b, inst.args[2])
    words = []
    for index, word in enumerate(bits_of(b, inst.args[0])):
        chosen = lane
        if lane.constant is None or needs_literal(lane):  # a second scalar operand has to be m0
            chosen = sgpr(M0)
            b.insert(Inst(row("s_mov_b32"), [sgpr(M0)], [lane]))
        words.append(b.machine("v_writelane_b32", [word, chosen, old[index]])[0])
    define_bits(b, inst.defs[0], words)


def _ballot(b: Lowering, inst: Inst) -> None:
    """llvm.amdgcn.icmp and fcmp are ballots of a compare."""
    first = inst.args[0]
    if inst.op is gcn.BALLOT:
        condition = b.first(first)
    elif inst.op is gcn.FCMP:
        condition = b.shared(
            compare_row(_number(inst, 2), first.type.bits, True), [b.whole(first), b.whole(inst.args[1])]
        )[0]
    else:
        predicates = list(INT_PREDICATES.values())
        predicate = predicates[(_number(inst, 2) - FIRST_INTEGER_PREDICATE) % len(predicates)]
        condition = compare_integers(b, predicate, first, inst.args[1])
    assert condition.type is S1
    words = b.parts(b.machine("s_and_b64", [condition, exec_mask()])[0])
    b.define(inst, words[: word_count(inst.defs[0].type)])


def _swizzle(b: Lowering, inst: Inst) -> None:
    b.define(inst, b.machine("ds_swizzle_b32", [b.first(inst.args[0])], Modifiers(offset=_number(inst, 1) & 0xFFFF)))


def _move_across(b: Lowering, inst: Inst) -> None:
    if b.generation < 8:
        raise Unsupported(f"{inst.op.name} on {b.subtarget.cpu}", inst.line)
    modifiers, old = Modifiers(), b.words(inst.args[0])
    source = len(inst.args) - 5
    modifiers.dpp_ctrl, modifiers.bound_ctrl = _number(inst, source + 1), bool(_number(inst, source + 4))
    modifiers.row_mask, modifiers.bank_mask = _number(inst, source + 2) & 15, _number(inst, source + 3) & 15
    words: list[Value] = []
    for index, word in enumerate(b.words(inst.args[source])):
        move = machine_inst(row("v_mov_b32"), [word, old[index]], modifiers)
        move.flags |= KEEP  # it depends on which work-items run it, so it must stay where it is
        words += b.insert(move).defs
    b.define(inst, words)


INTRINSICS: Final[dict[op.Opcode, Callable[[Lowering, Inst], None]]] = {
    **dict.fromkeys(DIRECT, _direct),
    gcn.WAVE_BARRIER: _wave_barrier,
    gcn.READFIRSTLANE: _read_lane, gcn.READLANE: _read_lane, gcn.WRITELANE: _write_lane,
    gcn.BALLOT: _ballot, gcn.ICMP: _ballot, gcn.FCMP: _ballot,
    gcn.DS_SWIZZLE: _swizzle, gcn.MOV_DPP: _move_across, gcn.UPDATE_DPP: _move_across,
}  # fmt: skip
