"""Select a whole function: hand each instruction to its selector, and join the blocks with phis."""

from __future__ import annotations

from lanewise.ir import opcodes as op
from lanewise.ir.code import Block, Function, Inst, Value
from lanewise.ir.edit import remove_dead_code, split_critical_edges
from lanewise.ir.flags import NNEG
from lanewise.ir.opcodes import Opcode
from lanewise.support.hints import Callable, Final
from lanewise.support.integers import signed
from lanewise.targets.riscv.machine import machine_of, virtual
from lanewise.targets.riscv.registers import FPR, GPR, ZERO, vector_class, x
from lanewise.targets.riscv.select import calls, compares, memory
from lanewise.targets.riscv.select.core import Selector
from lanewise.targets.riscv.select.patterns import select_by_rule, try_rules

_CYCLE: Final = 0xC00
_TIME: Final = 0xC01
_EXTENSION_READERS: Final = (op.ICMP, op.SEXT, op.RETURN, op.CALL, op.PHI)

Constants = dict[tuple[Block, int], Value]  # made at the end of a block, for the phis of its successors


def select_function(function: Function) -> None:
    if machine_of(function).has_vectors:
        from lanewise.targets.riscv.vector.select import VectorSelector

        selector: Selector = VectorSelector(function)
    else:
        selector = Selector(function)
    phis: list[Join] = []
    for block in function.blocks:
        _select_block(selector, block, phis)
    constants: Constants = {}
    for phi in phis:
        phi.connect(selector, constants)
    function.constants = {}
    remove_dead_code(function)
    if len(function.blocks) > 1:
        from lanewise.combine.loops import sink_to_exits

        split_critical_edges(function)
        sink_to_exits(function)


def _select_block(selector: Selector, block: Block, phis: list[Join]) -> None:
    inst = block.first
    block.first = block.last = None
    selector.move_to(block)
    while inst is not None:
        opcode = inst.op
        selector.line = inst.line
        if opcode is op.PHI:
            phis.append(Join(selector, inst))
        elif opcode is op.CONSTANT or opcode is op.IMPLICIT_DEF or opcode is op.FRAME_INDEX:
            pass  # made where it is needed
        elif opcode in _FOR_ANY_TYPE:
            _FOR_ANY_TYPE[opcode](selector, inst)
        elif opcode is op.VECTOR_LENGTH or has_vector(inst):
            selector.select_vector(inst)
        else:
            _SCALAR.get(opcode, select_by_rule)(selector, inst)
        inst = inst.next


def has_vector(inst: Inst) -> bool:
    for value in inst.defs:
        if value.type.is_vector:
            return True
    for value in inst.args:
        if value.type.is_vector:
            return True
    return False


class Join:
    """The machine phis of one G_PHI. They get their operands when every block has been selected."""

    def __init__(self, selector: Selector, generic: Inst) -> None:
        self.generic = generic
        result = generic.defs[0]
        type = result.type
        regclass = GPR
        if type.is_vector:
            self.form, regclass = "vector", vector_class(type, selector.subtarget)
        elif compares.wants_float_register(selector, result, generic.args):
            self.form, regclass = "float", FPR
        elif type.bits > selector.xlen:
            self.form = "pair"
        else:
            self.form = _wanted_extension(result) if type.bits < selector.xlen else "any"
        registers = [virtual(regclass, type) for _ in range(2 if self.form == "pair" else 1)]
        self.phis = [selector.insert(Inst(op.PHI, [register], [])) for register in registers]
        if self.form == "pair":
            selector.pairs[result] = registers
        else:
            selector.define(result, registers[0])
        if self.form in ("sext", "zext"):
            selector.widths.promise(registers[0], type.bits, self.form == "sext")

    def connect(self, selector: Selector, constants: Constants) -> None:
        incoming = []
        for index, block in enumerate(self.generic.blocks):
            selector.move_to(block, block.first_terminator())
            incoming.append(self._operands(selector, self.generic.args[index], constants))
        for half, phi in enumerate(self.phis):
            phi.set_args([operands[half] for operands in incoming])
            phi.blocks = self.generic.blocks.copy()

    def _operands(self, selector: Selector, value: Value, constants: Constants) -> list[Value]:
        form = self.form
        if form == "vector":
            return [selector.vr(value)]
        if form == "float":
            return [selector.undefined(FPR, value) if value.is_undefined() else selector.fpr(value)]
        if form == "pair":
            return [selector.allocatable(half) for half in selector.pair(value)]
        if value.constant is not None:
            key = (selector.block, value.constant if form == "zext" else signed(value.constant, value.type.bits))
            return [constants.get(key) or constants.setdefault(key, selector.fresh_number(key[1]))]
        if form == "any":
            return [selector.own(value)]
        return [selector.allocatable(selector.sext(value) if form == "sext" else selector.zext(value))]


def _wanted_extension(value: Value) -> str:
    """How to extend what flows into a phi, so that its users need not. Most instructions on 32 bits extend the sign."""
    readers = [user.op for user in value.users()]
    if value.type.bits == 1 or readers == [op.ZEXT]:
        return "zext"
    if value.type.bits == 32:
        return "sext" if [opcode for opcode in readers if opcode in _EXTENSION_READERS] else "any"
    return "sext" if memory.is_read_signed(value) else "any"


def _same_bits(selector: Selector, inst: Inst) -> None:
    result, source = inst.defs[0], inst.args[0]
    if result.type.bits == source.type.bits and selector.is_in_float(source):
        selector.define(result, selector.fpr(source))
    elif result.type.bits > selector.xlen:
        selector.pairs[result] = selector.pair(source)
    else:
        selector.define(result, selector.gpr(source))


def _extend(selector: Selector, inst: Inst) -> None:
    source = inst.args[0]
    by_sign = inst.op is op.SEXT or (inst.flags & NNEG and not selector.is_zero_extended(source))
    selector.define(inst.defs[0], selector.sext(source) if by_sign else selector.zext(source))


def _extend_in_register(selector: Selector, inst: Inst) -> None:
    register = selector.gpr(inst.args[0])
    selector.define(inst.defs[0], selector.extend_sign(register, inst.imm) if inst.op is op.SEXT_INREG else register)


def _merge(selector: Selector, inst: Inst) -> None:
    selector.pairs[inst.defs[0]] = [selector.gpr(half) for half in inst.args]


def _unmerge(selector: Selector, inst: Inst) -> None:
    for index, half in enumerate(selector.pair(inst.args[0])):
        selector.define(inst.defs[index], half)


def _vscale(selector: Selector, inst: Inst) -> None:
    selector.define(inst.defs[0], selector.vscale_times(signed(inst.imm, max(inst.defs[0].type.bits, 8))))


def _select(selector: Selector, inst: Inst) -> None:
    if not try_rules(selector, inst):
        compares.select_choice(selector, inst)


def _trap(selector: Selector, inst: Inst) -> None:
    selector.put("unimp" if inst.op is op.TRAP else "ebreak", [], [])


def _counter(selector: Selector, inst: Inst) -> None:
    number = _CYCLE if inst.op is op.READCYCLECOUNTER else _TIME
    selector.define(inst.defs[0], selector.run("csrrs", [number, x(ZERO)]))


def _unreachable(selector: Selector, inst: Inst) -> None:
    selector.branch(op.UNREACHABLE, [], [])


Handler = Callable[[Selector, Inst], None]

_FOR_ANY_TYPE: Final[dict[Opcode, Handler]] = {
    op.ARGUMENTS: calls.select_entry, op.CALL: calls.select_call, op.RETURN: calls.select_return,
}  # fmt: skip
_SCALAR: Final[dict[Opcode, Handler]] = {
    op.COPY: _same_bits, op.BITCAST: _same_bits, op.FREEZE: _same_bits, op.TRUNC: _same_bits, op.ANYEXT: _same_bits,
    op.PTRTOINT: _same_bits, op.INTTOPTR: _same_bits, op.ADDRSPACE_CAST: _same_bits,
    op.SEXT: _extend, op.ZEXT: _extend,
    op.SEXT_INREG: _extend_in_register, op.ASSERT_SEXT: _extend_in_register, op.ASSERT_ZEXT: _extend_in_register,
    op.MERGE_VALUES: _merge, op.UNMERGE_VALUES: _unmerge, op.VSCALE: _vscale,
    op.ICMP: compares.select_icmp, op.SELECT: _select, op.BR: compares.select_branch, op.BRCOND: compares.select_branch,
    op.GLOBAL_VALUE: memory.select_global,
    op.LOAD: memory.select_load, op.SEXTLOAD: memory.select_load, op.ZEXTLOAD: memory.select_load,
    op.STORE: memory.select_store, op.FENCE: memory.select_fence, op.ATOMICRMW: memory.select_atomic_update,
    op.ATOMIC_CMPXCHG: memory.select_compare_and_swap, op.DYN_STACKALLOC: memory.select_stack_change,
    op.STACKSAVE: memory.select_stack_change, op.STACKRESTORE: memory.select_stack_change,
    op.TRAP: _trap, op.DEBUGTRAP: _trap, op.UNREACHABLE: _unreachable,
    op.READCYCLECOUNTER: _counter, op.READSTEADYCOUNTER: _counter,
}  # fmt: skip
