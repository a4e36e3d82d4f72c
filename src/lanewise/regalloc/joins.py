"""Where pieces live at the top of a block with several predecessors, or with phis."""

from __future__ import annotations

from lanewise.ir import opcodes as op
from lanewise.ir.code import Block, Function, Inst, Value
from lanewise.ir.memory import StackSlot
from lanewise.ir.registers import Bank, RegisterClass
from lanewise.regalloc.pieces import Definition, Piece, Region, class_in
from lanewise.regalloc.plan import Plan
from lanewise.regalloc.state import Homes, is_used_in_loop
from lanewise.support.integers import ones


def entry_homes(region: Region, arriving: list[Homes], plan: Plan) -> Homes:
    """`arriving` has the homes at the end of each predecessor walked so far. Also seats the phis."""
    choices = {piece: _choices(piece, region, arriving, plan) for piece in region.live_in}
    wanted = 0
    for registers in choices.values():
        wanted |= 1 << registers[0] if registers else 0
    phis = [phi.definitions[0] for phi in region.phis]
    taken = _seat_phis(phis, wanted, plan)
    homes = {piece: phi.register + piece.index for phi in phis for piece in phi.pieces if piece.uses}
    for rank in (0, 1):  # everyone's first choice comes before anyone's second
        for piece, registers in choices.items():
            if piece not in homes and rank < len(registers) and not taken >> registers[rank] & 1:
                homes[piece] = registers[rank]
                taken |= 1 << registers[rank]
    return homes


def _choices(piece: Piece, region: Region, arriving: list[Homes], plan: Plan) -> list[int]:
    """The registers that it might have, best first. None, if it is better off in memory."""
    current = [homes.get(piece, -1) for homes in arriving]
    start = piece.definition.planned
    planned = [start + piece.index] if start >= 0 else []
    present = [max(current)] if max(current) >= 0 else []
    if region.is_loop_header():
        if is_used_in_loop(piece, region):
            return planned + present
        return planned if present else []
    if min(current) == max(current):
        return present + planned if present else []
    return planned + present if min(current) >= 0 or planned else []


def _seat_phis(phis: list[Definition], wanted: int, plan: Plan) -> int:
    taken = 0
    for phi in phis:
        phi.register = phi.planned
        taken |= ones(phi.regclass.size) << phi.planned if phi.planned >= 0 else 0
    for phi in phis:
        if phi.register < 0:
            starts = [plan.preferred(phi), *phi.regclass.starts]
            phi.register = first_free(phi.regclass, starts, plan.available & ~taken & ~wanted)
            if phi.register < 0:
                phi.register = first_free(phi.regclass, starts, plan.available & ~taken)
            if phi.register < 0:
                return _pack_phis(phis, plan)
            plan.note_choice(phi)
            taken |= ones(phi.regclass.size) << phi.register
    return taken


def _pack_phis(phis: list[Definition], plan: Plan) -> int:
    taken = 0
    for phi, start in zip(phis, _packed([phi.regclass for phi in phis], plan.available), strict=True):
        phi.register = start
        taken |= ones(phi.regclass.size) << start
    return taken


def _packed(classes: list[RegisterClass], free: int) -> list[int]:
    """A start for each class, largest first; -1 where there is no room."""
    starts = [-1] * len(classes)
    for _, index in sorted([(-regclass.size, index) for index, regclass in enumerate(classes)]):
        regclass = classes[index]
        start = starts[index] = first_free(regclass, regclass.starts, free)
        if start >= 0:
            free &= ~(ones(regclass.size) << start)
    return starts


def first_free(regclass: RegisterClass, starts: list[int], free: int) -> int:
    window = ones(regclass.size)
    for start in starts:
        if start >= 0 and regclass.start_mask >> start & 1 and free >> start & window == window:
            return start
    return -1


def demote_excess_phis(function: Function, block: Block, bank: Bank, available: int) -> None:
    """Phis that cannot all have registers at once go through memory: stored in each predecessor, loaded here."""
    phis = [(phi, regclass) for phi in block.phis() if (regclass := class_in(bank, phi.defs[0])) is not None]
    for (phi, regclass), start in zip(phis, _packed([pair[1] for pair in phis], available), strict=True):
        if start < 0:
            _demote(function, block, phi, regclass)


def _demote(function: Function, block: Block, phi: Inst, regclass: RegisterClass) -> None:
    bank = regclass.bank
    slot = StackSlot(regclass.size, 1, bank=bank.name)
    function.slots.append(slot)
    size = max([size for size in bank.copy_sizes if regclass.size % size == 0])
    part = RegisterClass(bank, size, range(0, bank.count - size + 1, size))
    offsets = range(0, regclass.size, size)

    def parts() -> list[Value]:
        made = [Value(phi.defs[0].type) for _ in offsets]
        for value in made:
            value.regclass = part
        return made

    for value, predecessor in zip(phi.args, phi.blocks, strict=True):
        end = predecessor.first_terminator()
        stored = predecessor.insert(Inst(op.UNMERGE_VALUES, parts(), [value]), end).defs
        for offset, piece in zip(offsets, stored, strict=True):
            predecessor.insert(Inst(op.SPILL, [], [piece], offset, slot), end)
    phi.erase()
    top, loaded = block.after_phis(), parts()
    for offset, piece in zip(offsets, loaded, strict=True):
        block.insert(Inst(op.RELOAD, [piece], [], offset, slot), top)
    block.insert(Inst(op.MERGE_VALUES, phi.defs, loaded), top)
