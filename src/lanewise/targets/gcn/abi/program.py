"""What depends on the whole module: the order of compilation, and where LDS variables lie."""

from __future__ import annotations

from lanewise.ir import opcodes as op
from lanewise.ir.code import Function, Symbol
from lanewise.ir.module import Alias, Module, Variable
from lanewise.mc.objects import WEAK, binding_of
from lanewise.mc.variables import aliased, is_written
from lanewise.support.errors import Error
from lanewise.support.integers import align_up
from lanewise.targets.gcn.machine import is_kernel, machine_of
from lanewise.targets.gcn.subtarget import LOCAL


class Program:
    def __init__(self, module: Module, functions: list[Function]) -> None:
        self.module = module
        self.functions = functions
        self.mentions: dict[Symbol, list[Symbol]] = {}
        self.labelled: set[Function] = set()  # those that need their local label
        if module.variables or len(module.functions) > 1:
            for function in functions:
                names = [str(inst.info) for inst in function.insts() if inst.op is op.GLOBAL_VALUE]
                self.mentions[function] = self._symbols(names)
            for variable in module.variables.values():
                self.mentions[variable] = self._symbols([reference.symbol for reference in variable.references])

    def _symbols(self, names: list[str]) -> list[Symbol]:
        found = [self.resolve(name) for name in dict.fromkeys(names)]
        return [symbol for symbol in found if symbol is not None]

    def resolve(self, name: str) -> Symbol | None:
        symbol = self.module.symbol(name)
        return aliased(self.module, symbol)[0] if isinstance(symbol, Alias) else symbol

    def is_final(self, symbol: Symbol | None) -> bool:
        """Whether this module's definition is the one that runs, whatever it is linked with."""
        if symbol is None or not is_written(self.module, symbol):
            return False
        return binding_of(symbol) != WEAK or symbol.linkage.endswith("_odr")

    def callees_first(self) -> list[Function]:
        return [symbol for symbol in self._reached(list(self.functions)) if isinstance(symbol, Function)]

    def _reached(self, roots: list[Symbol]) -> list[Symbol]:
        """In postorder."""
        order, seen = [], set[Symbol]()
        pending = [(symbol, False) for symbol in reversed(roots)]
        while pending:
            symbol, is_finished = pending.pop()
            if is_finished:
                order.append(symbol)
            elif symbol not in seen and (symbol in self.mentions or not self.mentions):
                seen.add(symbol)
                pending.append((symbol, True))
                pending += [(other, False) for other in self.mentions.get(symbol, [])]
        return order

    def lay_out_lds(self) -> None:
        """A variable that a callable function names has one address in the whole module. A kernel's own come after."""
        if not _locals(list(self.module.variables.values())):
            return
        kernels = [function for function in self.functions if is_kernel(function) and function.error is None]
        callables = [function for function in self.functions if not is_kernel(function)]
        shared = _locals([symbol for function in callables for symbol in self.mentions[function]])
        common: dict[str, int] = {}
        _place(shared, common, 0)
        dynamic_start = 0
        sharing_dynamic = []
        for kernel in kernels:
            machine = machine_of(kernel)
            variables = _locals(self._reached([kernel])) + (shared if _calls_pointers(kernel) else [])
            end = max([0] + [common[other.name] + other.size for other in variables if other.name in common])
            machine.local_offsets = common.copy()
            machine.local_bytes = _place(variables, machine.local_offsets, end)
            machine.local_bytes = _place_dynamic(variables, machine.local_offsets, machine.local_bytes)
            if [variable for variable in variables if _is_dynamic(variable) and variable in shared]:
                sharing_dynamic.append((machine, variables))
                dynamic_start = max(dynamic_start, machine.local_bytes)
        every = _locals(list(self.module.variables.values()))
        dynamic_start = _place_dynamic(every, common, dynamic_start)
        for machine, variables in sharing_dynamic:
            machine.local_bytes = _place_dynamic(variables, machine.local_offsets, dynamic_start)
        for function in callables:
            if function.error is None:
                machine_of(function).local_offsets = common
        for kernel in kernels:
            machine = machine_of(kernel)
            if machine.local_bytes > machine.subtarget.local_bytes:
                limit = machine.subtarget.local_bytes
                kernel.error = Error(f"it needs {machine.local_bytes} bytes of LDS, and the GPU has {limit}")


def _locals(symbols: list[Symbol]) -> list[Variable]:
    return [
        symbol for symbol in dict.fromkeys(symbols) if isinstance(symbol, Variable) and symbol.address_space == LOCAL
    ]


def _is_dynamic(variable: Variable) -> bool:
    """It stands for the LDS that a launch adds."""
    return not variable.size and not variable.is_defined


def _calls_pointers(kernel: Function) -> bool:
    return bool(
        [inst for inst in kernel.insts() if inst.op is op.CALL and not inst.args[0].defined_by(op.GLOBAL_VALUE)]
    )


def _alignment(variable: Variable) -> int:
    return max(variable.align, 1)


def _place(variables: list[Variable], offsets: dict[str, int], end: int) -> int:
    for variable in sorted(variables, key=_alignment, reverse=True):
        if variable.name not in offsets and not _is_dynamic(variable):
            offsets[variable.name] = align_up(end, _alignment(variable))
            end = offsets[variable.name] + variable.size
    return end


def _place_dynamic(variables: list[Variable], offsets: dict[str, int], end: int) -> int:
    dynamic = [variable for variable in variables if _is_dynamic(variable)]
    end = align_up(end, max([1] + [_alignment(variable) for variable in dynamic]))
    for variable in dynamic:
        offsets[variable.name] = end
    return end
