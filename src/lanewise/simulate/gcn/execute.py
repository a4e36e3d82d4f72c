"""One instruction's effect, on a concrete or a symbolic machine."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

from lanewise.simulate.gcn import lanes, scalar, transfers, vector
from lanewise.simulate.gcn.steps import Step
from lanewise.simulate.gcn.waves import Waves
from lanewise.targets.gcn.isa.rows import Row

Handler = Callable[[Waves, Step], None]

_BY_NAME: dict[str, Handler] = {
    "s_endpgm": scalar.end,
    "s_barrier": scalar.barrier,
    "s_trap": scalar.trap,
    "s_sethalt": scalar.trap,
    **{f"s_movrel{side}_b{bits}": scalar.move_relative for side in "sd" for bits in (32, 64)},
    "v_swap_b32": vector.swap,
    "v_readfirstlane_b32": lanes.read_first,
    "v_readlane_b32": lanes.read,
    "v_writelane_b32": lanes.write,
    "ds_swizzle_b32": lanes.swizzle,
    "ds_permute_b32": lanes.permute,
    "ds_bpermute_b32": lanes.permute,
}
_BY_NOTE: dict[str, Handler] = {
    "branch": scalar.branch,
    "load": transfers.load,
    "store": transfers.store,
    "atomic": transfers.atomic,
}


@cache
def _handler(row: Row) -> Handler | None:
    if row.name in _BY_NAME or not row.meaning:
        return _BY_NAME.get(row.name)
    noted = [_BY_NOTE[note] for note in row.notes if note in _BY_NOTE]
    return noted[0] if noted else vector.compute if row.is_valu else scalar.compute


def execute(waves: Waves, step: Step) -> None:
    waves.pc = step.end
    handler = _handler(step.row)
    if handler is not None:
        handler(waves, step)
