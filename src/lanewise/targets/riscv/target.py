"""The RISC-V back end: its passes in order, and its outputs."""

from __future__ import annotations

from lanewise.combine.combiner import combine
from lanewise.combine.control import lower_switches, simplify_control_flow, split_conditions
from lanewise.combine.generic_rules import GENERIC
from lanewise.combine.loops import hoist_invariants
from lanewise.combine.strides import find_strides
from lanewise.ir import opcodes as op
from lanewise.ir.code import Function
from lanewise.ir.module import Dialect, Module
from lanewise.legalize.legalizer import legalize
from lanewise.legalize.table import Table
from lanewise.mc.variables import is_written
from lanewise.support.errors import UsageError
from lanewise.support.hints import Final
from lanewise.targets.riscv import allocation
from lanewise.targets.riscv.abi.calls import lower_calls
from lanewise.targets.riscv.expansion import expand_pseudos
from lanewise.targets.riscv.layout import lay_out
from lanewise.targets.riscv.legality_rules import CALL_SHEET, SCALAR_SHEET
from lanewise.targets.riscv.machine import Machine, machine_of
from lanewise.targets.riscv.select.function import has_vector, select_function
from lanewise.targets.riscv.subtarget import CPUS, FEATURES, Subtarget, read_isa_string
from lanewise.targets.riscv.vector import passes as vector
from lanewise.targets.riscv.vector.legality_rules import VECTOR_SHEET
from lanewise.targets.target import Options, Pass, Target

__all__ = ["CPUS", "FEATURES", "make_target"]

_LAYOUTS: Final = {32: "e-m:e-p:32:32-i64:64-n32-S128", 64: "e-m:e-p:64:64-i64:64-i128:128-n32:64-S128"}
_subtargets: Final[dict[tuple[int, str, str, str, tuple[int, int]], Subtarget]] = {}
_tables: Final[dict[Subtarget, Table]] = {}


def make_target(options: Options) -> Target:
    return RiscV(options, 32 if options.triple.startswith("riscv32") else 64)


class RiscV(Target):
    def __init__(self, options: Options, xlen: int) -> None:
        super().__init__(options, Dialect(_LAYOUTS[xlen], {}))
        self.xlen = xlen
        self.cpu = options.cpu
        self.features = options.features
        self.abi = options.abi
        if self.cpu.startswith(("rv32", "rv64")):
            named_xlen, features = read_isa_string(self.cpu)
            if named_xlen != xlen:
                raise UsageError(f"'{self.cpu}' does not suit the triple {options.triple}")
            self.cpu, self.features = "", f"{features},{self.features}"
        Subtarget(xlen, self.cpu, self.features)  # refuse wrong options before reading the input

    def prepare(self, module: Module) -> list[Function]:
        functions = super().prepare(module)
        flagged = module.flags.get("target-abi", "")
        if self.abi and flagged and self.abi != flagged:
            raise UsageError(f"the ABI '{self.abi}' is not the module's, '{flagged}'")
        self.abi = self.abi or flagged or Subtarget(self.xlen, self.cpu, self.features).abi
        model = self.options.relocation_model
        is_pic = model == "pic" or (not model and "PIC Level" in module.flags)
        for function in functions:
            function.machine = Machine(self.subtarget_of(function), module, is_pic)
        return functions

    def subtarget_of(self, function: Function) -> Subtarget:
        """As in llc, a function's own processor wins, and -mattr adds to its features."""
        attributes = function.attributes
        cpu = attributes.get("target-cpu") or self.cpu
        if cpu not in CPUS and "target-features" in attributes:
            cpu = ""  # clang spells out what a processor has
        features = f"{attributes.get('target-features', '')},{self.features}"
        bounds = [int(word) for word in attributes.get("vscale_range", "0").split(",")]
        key = (self.xlen, cpu, features, self.abi, (bounds[0], bounds[-1]))
        found = _subtargets.get(key)
        return found if found is not None else _subtargets.setdefault(key, Subtarget(*key))

    def passes(self, function: Function) -> list[Pass]:
        machine_of(function).check = self.options.check
        return _PASSES

    def _finish(self, module: Module) -> tuple[list[Function], Subtarget]:
        """The functions to write, and a subtarget that has the extensions of all. Their constants join the module."""
        functions = [function for function in module.functions.values() if is_written(module, function)]
        features = dict(Subtarget(self.xlen, self.cpu, self.features).features)
        for function in functions:
            machine = machine_of(function)
            features.update(machine.subtarget.features)
            module.variables.update({variable.name: variable for variable in machine.pool.values()})
        features.update({"d": None} if self.abi.endswith("d") else {"f": None} if self.abi.endswith("f") else {})
        return functions, Subtarget(self.xlen, "", ",".join(features), self.abi)

    def assembly(self, module: Module) -> str:
        from lanewise.targets.riscv.assembly import write_assembly

        functions, whole = self._finish(module)
        return write_assembly(module, functions, whole.isa_string())

    def relocatable(self, module: Module) -> bytes:
        from lanewise.targets.riscv.object_code import write_object

        functions, whole = self._finish(module)
        return write_object(module, functions, whole)

    def statistics(self, function: Function) -> dict[str, int]:
        machine = machine_of(function)
        figures = {"instructions": len(function.insts()), "stack_bytes": machine.frame_bytes}
        return figures | {f"{bank}_registers": machine.used.get(bank, 0).bit_count() for bank in "xfv"}


def _combine(function: Function) -> None:
    machine = machine_of(function)
    machine.has_vectors = _has_vectors(function)
    if machine.has_vectors:
        vector.combine_vectors(function, machine.subtarget)
    else:
        combine(function, [GENERIC], machine.subtarget)
    if len(function.blocks) > 1:
        simplify_control_flow(function)
        lower_switches(function)
    if machine.has_vectors and find_strides(function):
        combine(function, [GENERIC], machine.subtarget)
    if len(function.blocks) > 1:
        _improve_loops(function)
        split_conditions(function)
    if machine.has_vectors:
        vector.before_legalizer(function, machine.subtarget)


def _improve_loops(function: Function) -> None:
    from lanewise.combine.inductions import step_pointers

    hoist_invariants(function)
    if step_pointers(function):
        combine(function, [GENERIC], machine_of(function).subtarget)
        hoist_invariants(function)


def _has_vectors(function: Function) -> bool:
    for inst in function.insts():
        if inst.op is op.VECTOR_LENGTH or has_vector(inst):
            return True
    return False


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
    machine = machine_of(function)
    if machine.has_vectors:
        vector.after_allocation(function)


_PASSES: Final = [
    Pass("combine", _combine),
    Pass("calls", lower_calls),
    Pass("legalizer", _legalize),
    Pass("select", _select),
    Pass("allocate-vectors", allocation.allocate_vectors),
    Pass("vsetvli", _insert_vsetvli),
    Pass("allocate-scalars", allocation.allocate_scalars),
    Pass("frame", expand_pseudos),
    Pass("layout", lay_out),
]
