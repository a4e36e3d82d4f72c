"""The steps that a function with vectors takes, in order. The back end's pass list calls them."""

from __future__ import annotations

from lanewise.combine.combiner import combine
from lanewise.combine.generic_rules import GENERIC
from lanewise.ir.code import Function
from lanewise.targets.riscv.subtarget import Subtarget
from lanewise.targets.riscv.vector.combine_rules import AFTER, BEFORE
from lanewise.targets.riscv.vector.copies import expand_copies, use_whole_registers
from lanewise.targets.riscv.vector.form import constrain, form_of
from lanewise.targets.riscv.vector.idioms import drop_inner_limits, find_idioms
from lanewise.targets.riscv.vector.lengths import shorten_lengths
from lanewise.targets.riscv.vector.merges import fold_merges
from lanewise.targets.riscv.vector.needs import Needs
from lanewise.targets.riscv.vector.order import order_block
from lanewise.targets.riscv.vector.rounding import set_rounding_modes
from lanewise.targets.riscv.vector.segments import fuse_permuted_accesses
from lanewise.targets.riscv.vector.sums import carry_totals_in_vectors, form_reductions
from lanewise.targets.riscv.vector.vsetvli import insert_vsetvli


def combine_vectors(function: Function, subtarget: Subtarget) -> None:
    drop_inner_limits(function)
    combine(function, [BEFORE, GENERIC], subtarget)


def before_legalizer(function: Function, subtarget: Subtarget) -> None:
    fuse_permuted_accesses(function, subtarget)
    form_reductions(function, subtarget)
    find_idioms(function, subtarget)


def after_legalizer(function: Function, subtarget: Subtarget) -> None:
    carry_totals_in_vectors(function)
    combine(function, [AFTER], subtarget)


def after_selection(function: Function, subtarget: Subtarget) -> None:
    shorten_lengths(function)
    needs = Needs(subtarget)
    for block in function.blocks:
        fold_merges(block)
        for inst in block.insts():
            form = form_of(inst)
            if form is not None and not use_whole_registers(inst, form, subtarget):
                constrain(inst, form)
        order_block(block, needs)


def after_allocation(function: Function) -> None:
    expand_copies(function)
    insert_vsetvli(function)
    set_rounding_modes(function)
