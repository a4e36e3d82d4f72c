"""How many registers of each bank are live at each instruction of selected code."""

from __future__ import annotations

from lanewise.ir import opcodes as op
from lanewise.ir.code import Block, Function, Value
from lanewise.ir.edit import incoming


def _is_virtual(value: Value) -> bool:
    return value.regclass is not None and value.register < 0 and not value.is_undefined()


def pressure(function: Function) -> dict[str, list[int]]:
    """Only banks that are not yet allocated appear."""
    insts = function.insts()
    banks = [value.regclass.bank.name for inst in insts for value in inst.defs if value.regclass and _is_virtual(value)]
    live_in: dict[Block, set[Value]] = {block: set() for block in function.blocks}
    counts: dict[str, list[int]] = {}
    changed = bool(banks)
    while changed:
        changed, counts = False, {bank: [] for bank in banks}
        for block in reversed(function.blocks):
            live = _walk_back(block, live_in, counts)
            changed = changed or live != live_in[block]
            live_in[block] = live
    return {bank: series[::-1] for bank, series in counts.items()}


def _walk_back(block: Block, live_in: dict[Block, set[Value]], counts: dict[str, list[int]]) -> set[Value]:
    live: set[Value] = set()
    totals = dict.fromkeys(counts, 0)

    def mark(value: Value, is_live: bool) -> None:
        if value.regclass and _is_virtual(value) and is_live != (value in live):
            (live.add if is_live else live.remove)(value)
            totals[value.regclass.bank.name] += value.regclass.size if is_live else -value.regclass.size

    for successor in block.successors():
        for value in [*live_in[successor], *(incoming(phi, block) for phi in successor.phis() if block in phi.blocks)]:
            mark(value, True)
    for inst in reversed(block.insts()):
        for bank, total in totals.items():
            counts[bank].append(total)
        for value in inst.defs:
            mark(value, False)
        for value in inst.args if inst.op is not op.PHI else ():
            mark(value, True)
    return live
