"""The one way to make instructions. Subclasses override `emit` to fold, share or legalize what is asked for."""

from __future__ import annotations

from lanewise.ir import opcodes as op
from lanewise.ir.code import Block, Function, Inst, Value
from lanewise.ir.flags import FLOAT, POISON
from lanewise.ir.memory import Memory
from lanewise.ir.opcodes import Opcode
from lanewise.ir.signature import void_signature
from lanewise.ir.types import S1, S32, Type, scalar
from lanewise.support.hints import Final
from lanewise.support.integers import ones

UNDEF_KEY: Final = -1
POISON_KEY: Final = -2


class Builder:
    def __init__(self, function: Function) -> None:
        self.function = function
        self.block = function.blocks[0]
        self.before: Inst | None = None
        self.line = function.line

    def move_before(self, inst: Inst) -> None:
        """What is built from now on goes in front of the instruction, and stems from its source line."""
        assert inst.block is not None
        self.block = inst.block
        self.before = inst
        self.line = inst.line

    def move_to(self, block: Block, before: Inst | None = None) -> None:
        self.block = block
        self.before = before

    def insert(self, inst: Inst) -> Inst:
        """Add exactly this instruction."""
        inst.line = self.line
        return self.block.insert(inst, self.before)

    def emit(
        self, opcode: Opcode, types: list[Type], args: list[Value], imm: int = 0, info: object = None, flags: int = 0
    ) -> list[Value]:
        """The results of an operation. The builder keeps `args`, and the caller must not change the list returned."""
        return self.insert(Inst(opcode, [Value(type) for type in types], args, imm, info, flags)).defs

    def value(
        self, opcode: Opcode, type: Type, args: list[Value], imm: int = 0, info: object = None, flags: int = 0
    ) -> Value:
        return self.emit(opcode, [type], args, imm, info, flags)[0]

    def unary(self, opcode: Opcode, operand: Value, flags: int = 0) -> Value:
        return self.value(opcode, operand.type, [operand], flags=flags)

    def binary(self, opcode: Opcode, left: Value, right: Value | int, flags: int = 0) -> Value:
        return self.value(opcode, left.type, [left, self.operand(right, left.type)], flags=flags)

    def operand(self, given: Value | int, type: Type) -> Value:
        return self.constant(type, given) if isinstance(given, int) else given

    def icmp(self, predicate: int, left: Value, right: Value | int) -> Value:
        return self.value(op.ICMP, left.type.with_element(S1), [left, self.operand(right, left.type)], predicate)

    def fcmp(self, predicate: int, left: Value, right: Value, flags: int = 0) -> Value:
        return self.value(op.FCMP, left.type.with_element(S1), [left, right], predicate, flags=flags)

    def select(self, condition: Value, if_set: Value, if_clear: Value | int) -> Value:
        return self.value(op.SELECT, if_set.type, [condition, if_set, self.operand(if_clear, if_set.type)])

    def resize(self, value: Value, bits: int, extension: Opcode = op.ANYEXT) -> Value:
        """Truncate or extend each lane."""
        if bits == value.type.bits:
            return value
        return self.value(op.TRUNC if bits < value.type.bits else extension, value.type.with_bits(bits), [value])

    def cast(self, value: Value, type: Type) -> Value:
        """The same bits as another type of the same size, be either made of pointers."""
        if value.type is type:
            return value
        if value.type.is_pointer:
            return self.cast(self.value(op.PTRTOINT, value.type.with_bits(value.type.bits), [value]), type)
        if type.is_pointer:
            return self.value(op.INTTOPTR, type, [self.cast(value, type.with_bits(type.bits))])
        return self.value(op.BITCAST, type, [value])

    def bits_of(self, value: Value) -> Value:
        """Pointers or bfloats as integers of their width."""
        return self.cast(value, value.type.with_bits(value.type.bits))

    def split(self, value: Value, part: Type) -> list[Value]:
        if part is value.type:
            return [value]
        return self.emit(op.UNMERGE_VALUES, [part] * (value.type.size // part.size), [value])

    def join(self, type: Type, parts: list[Value]) -> Value:
        """The inverse of `split`."""
        if parts[0].type is type:
            return parts[0]
        if not type.is_vector:
            return self.value(op.MERGE_VALUES, type, parts.copy())
        return self.value(op.CONCAT_VECTORS if parts[0].type.is_vector else op.BUILD_VECTOR, type, parts.copy())

    def offset(self, address: Value, distance: int) -> Value:
        if not distance:
            return address
        return self.binary(op.PTR_ADD, address, self.constant(scalar(address.type.bits), distance))

    def load(self, type: Type, address: Value, memory: Memory) -> Value:
        return self.value(op.LOAD, type, [address], info=memory)

    def store(self, value: Value, address: Value, memory: Memory) -> None:
        self.emit(op.STORE, [], [value, address], info=memory)

    def branch(self, opcode: Opcode, args: list[Value], targets: list[Block], info: object = None) -> Inst:
        inst = self.insert(Inst(opcode, [], args, info=info))
        inst.blocks = targets
        return inst

    def phi(self, block: Block, type: Type, args: list[Value], predecessors: list[Block]) -> Inst:
        inst = Inst(op.PHI, [Value(type)], args)
        inst.blocks = predecessors
        inst.line = self.line
        return block.insert(inst, block.first)

    def constant(self, type: Type, number: int, is_float: bool = False) -> Value:
        """`number`, wrapped to the lane's width, in every lane."""
        return self._shared(type, number & ones(type.bits), FLOAT if is_float else 0)

    def undef(self, type: Type) -> Value:
        return self._shared(type, UNDEF_KEY, 0)

    def poison(self, type: Type) -> Value:
        return self._shared(type, POISON_KEY, POISON)

    def undefined_as(self, type: Type, is_poison: bool) -> Value:
        return self.poison(type) if is_poison else self.undef(type)

    def all_active(self, type: Type) -> list[Value]:
        """The mask and the length under which every lane of `type` is active."""
        return [self.constant(type.with_element(S1), 1), self.constant(S32, op.WHOLE)]

    def _shared(self, type: Type, key: int, flags: int) -> Value:
        """Constants stand once, at the top of the function, where they dominate every use. Selectors sink them."""
        known = self.function.constants.get(type)
        if known is None:
            known = self.function.constants[type] = {}
        value = known.get(key)
        if value is not None and value.inst is not None and value.inst.block is not None:
            return value
        value = known[key] = Value(type)
        inst = Inst(op.IMPLICIT_DEF if key < 0 else op.CONSTANT, [value], [], max(key, 0), None, flags)
        if key >= 0:
            value.constant = key
        inst.line = self.line
        entry = self.function.blocks[0]
        first = entry.first
        entry.insert(inst, first.next if first is not None and first.op is op.ARGUMENTS else first)
        return value


def scratch_builder() -> Builder:
    """Somewhere to build what stands outside any function."""
    function = Function("", void_signature())
    function.blocks.append(Block())
    return Builder(function)
