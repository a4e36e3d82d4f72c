"""The way from parsed IR to machine instructions. What only branches and loops need is imported when one is met."""

from __future__ import annotations

from lanewise.combine.combiner import combine
from lanewise.combine.generic_rules import GENERIC
from lanewise.combine.strides import find_strides
from lanewise.ir import opcodes as op
from lanewise.ir.code import Function
from lanewise.legalize.legalizer import legalize
from lanewise.legalize.table import Table
from lanewise.support.hints import Final
from lanewise.targets.riscv.abi.calls import lower_calls
from lanewise.targets.riscv.allocation import allocate_scalars, allocate_vectors
from lanewise.targets.riscv.expansion import expand_pseudos
from lanewise.targets.riscv.legality_rules import CALL_SHEET, SCALAR_SHEET
from lanewise.targets.riscv.machine import machine_of
from lanewise.targets.riscv.select.function import has_vector, select_function
from lanewise.targets.riscv.subtarget import Subtarget
from lanewise.targets.riscv.vector import passes as vector
from lanewise.targets.riscv.vector.legality_rules import VECTOR_SHEET
from lanewise.targets.target import Pass

_tables: Final[dict[Subtarget, Table]] = {}


def _combine(function: Function) -> None:
    machine = machine_of(function)
    machine.has_vectors = _has_vectors(function)
    if machine.has_vectors:
        vector.combine_vectors(function, machine.subtarget)
        if find_strides(function):
            combine(function, [GENERIC], machine.subtarget)
    else:
        combine(function, [GENERIC], machine.subtarget)
    if len(function.blocks) > 1:
        _improve_control_flow(function)
    if machine.has_vectors:
        vector.before_legalizer(function, machine.subtarget)


def _has_vectors(function: Function) -> bool:
    for inst in function.insts():
        if inst.op is op.VECTOR_LENGTH or has_vector(inst):
            return True
    return False


def _improve_control_flow(function: Function) -> None:
    from lanewise.combine.control import lower_switches, simplify_control_flow, split_conditions
    from lanewise.combine.inductions import step_pointers
    from lanewise.combine.loops import hoist_invariants

    simplify_control_flow(function)
    lower_switches(function)
    hoist_invariants(function)
    if step_pointers(function):
        combine(function, [GENERIC], machine_of(function).subtarget)
        hoist_invariants(function)
    split_conditions(function)


def _legalize(function: Function) -> None:
    subtarget = machine_of(function).subtarget
    table = _tables.get(subtarget)
    legalize(function, table or _tables.setdefault(subtarget, Table(subtarget, CALL_SHEET, VECTOR_SHEET, SCALAR_SHEET)))


def _select(function: Function) -> None:
    machine = machine_of(function)
    if machine.has_vectors:
        vector.after_legalizer(function, machine.subtarget)
    select_function(function)
    if machine.has_vectors:
        vector.after_selection(function, machine.subtarget)


def _insert_vsetvli(function: Function) -> None:
    if machine_of(function).has_vectors:
        vector.after_allocation(function)


def _lay_out(function: Function) -> None:
    if len(function.blocks) > 1:
        from lanewise.targets.riscv.layout import lay_out

        lay_out(function)


PASSES: Final = [
    Pass("combine", _combine),
    Pass("calls", lower_calls),
    Pass("legalizer", _legalize),
    Pass("select", _select),
    Pass("allocate-vectors", allocate_vectors),
    Pass("vsetvli", _insert_vsetvli),
    Pass("allocate-scalars", allocate_scalars),
    Pass("frame", expand_pseudos),
    Pass("layout", _lay_out),
]
