"""Which types each generic opcode takes: its shape, and a rule in a table for what a shape cannot say."""

from __future__ import annotations

from lanewise.ir import opcodes as op
from lanewise.ir.code import Inst, Value
from lanewise.ir.memory import Memory, StackSlot
from lanewise.ir.opcodes import Opcode
from lanewise.ir.signature import Signature
from lanewise.ir.types import Type
from lanewise.support.hints import Callable, Final


def type_fault(inst: Inst) -> str:
    """What is wrong with the instruction's types, `imm` or `info`; empty if nothing is."""
    opcode = inst.op
    if not opcode.shape:
        return "it needs a signature" if opcode is op.CALL and not isinstance(inst.info, Signature) else ""
    types = _shape_types(inst)
    if types is None:
        return f"the types {_listed(inst)} do not fit its shape, {opcode.shape}"
    if opcode.traits & op.LANEWISE and not _lanes_agree(opcode, types):
        return f"the types {_listed(inst)} differ in their lanes"
    if opcode.traits & op.FLOATING and len(types) == 1 and types[0].bits not in (16, 32, 64, 128):
        return f"there is no float of {types[0].bits} bits"
    if not isinstance(inst.info, _INFO_CLASSES.get(opcode, object)):
        return f"it needs a {_INFO_CLASSES[opcode].__name__}"
    rule = _RULES.get(opcode)
    return "" if rule is None or rule(inst, types) else f"it cannot have the types {_listed(inst)} with these operands"


def _listed(inst: Inst) -> str:
    results, operands = [", ".join([value.type.text for value in values]) for values in (inst.defs, inst.args)]
    return f"({results}) = ({operands})"


def _shape_types(inst: Inst) -> list[Type] | None:
    """The type for each index of the shape, or None if the instruction does not fit it."""
    results, _, operands = inst.op.shape.partition(":")
    bound: dict[str, Type] = {}
    if not _bind(results, inst.defs, bound) or not _bind(operands, inst.args, bound):
        return None
    return list(bound.values())


def _bind(indices: str, values: list[Value], bound: dict[str, Type]) -> bool:
    if indices.endswith("*"):
        indices = indices[:-1] + indices[-2] * (len(values) - len(indices) + 1)
    if len(indices) != len(values):
        return False
    for position, value in enumerate(values):
        if bound.setdefault(indices[position], value.type) is not value.type:
            return False
    return True


def _lanes_agree(opcode: Opcode, types: list[Type]) -> bool:
    first = types[0]
    for type in types:
        differs = type.lanes != first.lanes or type.is_scalable != first.is_scalable
        if differs and (type.is_vector or opcode not in (op.SELECT, op.FPOWI)):
            return False
    return True


def _widens(inst: Inst, types: list[Type]) -> bool:
    return types[0].bits > types[1].bits


def _narrows(inst: Inst, types: list[Type]) -> bool:
    return types[0].bits < types[1].bits


def _keeps_size(inst: Inst, types: list[Type]) -> bool:
    return types[0].size == types[1].size and types[0].is_scalable == types[1].is_scalable


def _joins(inst: Inst, types: list[Type]) -> bool:
    return types[0].size == types[1].size * len(inst.args)


def _splits(inst: Inst, types: list[Type]) -> bool:
    return types[1].size == types[0].size * len(inst.defs)


def _lists_lanes(inst: Inst, types: list[Type]) -> bool:
    fits = types[1] is types[0].element if inst.op is op.BUILD_VECTOR else types[1].bits > types[0].bits
    return fits and types[0].is_vector and not types[0].is_scalable and types[0].lanes == len(inst.args)


def _takes_lane(inst: Inst, types: list[Type]) -> bool:
    whole, lane = (types[1], types[0]) if inst.op is op.EXTRACT_VECTOR_ELT else (types[0], types[1])
    return whole.is_vector and lane is whole.element and not types[-1].is_vector


def _takes_bits(inst: Inst, types: list[Type]) -> bool:
    whole, part = (types[1], types[0]) if inst.op is op.EXTRACT else (types[0], types[1])
    return 0 <= inst.imm <= whole.size - part.size


def _takes_lanes(inst: Inst, types: list[Type]) -> bool:
    whole, part = (types[1], types[0]) if inst.op is op.EXTRACT_SUBVECTOR else (types[0], types[1])
    fits = part.is_scalable != whole.is_scalable or inst.imm + part.lanes <= whole.lanes
    return whole.element is part.element and inst.imm >= 0 and fits


def _shuffles(inst: Inst, types: list[Type]) -> bool:
    lanes = inst.info
    assert isinstance(lanes, tuple)
    if types[0].element is not types[1].element or len(lanes) != types[0].lanes:
        return False
    return bool(-1 <= min(lanes) <= max(lanes) < 2 * types[1].lanes)


def _keeps_bits(inst: Inst, types: list[Type]) -> bool:
    return 0 < inst.imm <= types[0].bits


def _accesses(inst: Inst, types: list[Type]) -> bool:
    return types[1].is_pointer and (inst.memory().type.size + 7) // 8 <= (types[0].size + 7) // 8


def _offsets(inst: Inst, types: list[Type]) -> bool:
    return types[0].is_pointer and not types[1].is_pointer


def _from_pointer(inst: Inst, types: list[Type]) -> bool:
    return types[1].is_pointer and types[0].is_pointer == (inst.op is op.ADDRSPACE_CAST)


def _is_masked(inst: Inst, types: list[Type]) -> bool:
    """The last two operands are a mask and a length."""
    mask, length = inst.args[-2].type, inst.args[-1].type
    vector = inst.args[-3].type if inst.op is op.VP_REDUCE or inst.op is op.VP_FIRST else types[0]
    return mask.bits == 1 and mask.lanes == vector.lanes and not length.is_vector


def _has_cases(inst: Inst, types: list[Type]) -> bool:
    cases = inst.info
    return isinstance(cases, (tuple, list)) and len(cases) + 1 == len(inst.blocks)


_ACCESSES: Final = [*op.LOAD_EXTENSIONS, op.STORE, op.ATOMICRMW, op.ATOMIC_CMPXCHG]
_OTHER_ACCESSES: Final = [op.ATOMIC_CMPXCHG_WITH_SUCCESS, op.FENCE, op.EXPAND_LOAD, op.COMPRESS_STORE]
_INFO_CLASSES: Final[dict[Opcode, type]] = {
    **dict.fromkeys([*_ACCESSES, *op.MASKED_ACCESSES, *op.TRANSFERS, *_OTHER_ACCESSES], Memory),
    op.GLOBAL_VALUE: str,
    op.READ_REGISTER: str,
    op.WRITE_REGISTER: str,
    op.FRAME_INDEX: StackSlot,
    op.SHUFFLE_VECTOR: tuple,
    op.VP_REDUCE: Opcode,
    op.VECTOR_LENGTH: Type,
}
_RULES: Final[dict[Opcode, Callable[[Inst, list[Type]], bool]]] = {
    **dict.fromkeys([op.ANYEXT, op.SEXT, op.ZEXT, op.FPEXT], _widens),
    **dict.fromkeys([op.TRUNC, op.FPTRUNC], _narrows),
    op.BITCAST: _keeps_size,
    **dict.fromkeys([op.MERGE_VALUES, op.CONCAT_VECTORS, op.INTERLEAVE], _joins),
    **dict.fromkeys([op.UNMERGE_VALUES, op.DEINTERLEAVE], _splits),
    **dict.fromkeys([op.BUILD_VECTOR, op.BUILD_VECTOR_TRUNC], _lists_lanes),
    **dict.fromkeys([op.EXTRACT_VECTOR_ELT, op.INSERT_VECTOR_ELT], _takes_lane),
    **dict.fromkeys([op.EXTRACT, op.INSERT], _takes_bits),
    **dict.fromkeys([op.EXTRACT_SUBVECTOR, op.INSERT_SUBVECTOR], _takes_lanes),
    op.SHUFFLE_VECTOR: _shuffles,
    **dict.fromkeys([op.SEXT_INREG, op.ASSERT_SEXT, op.ASSERT_ZEXT], _keeps_bits),
    **dict.fromkeys(_ACCESSES, _accesses),
    **dict.fromkeys([op.PTR_ADD, op.PTRMASK, op.INTTOPTR], _offsets),
    **dict.fromkeys([op.PTRTOINT, op.ADDRSPACE_CAST], _from_pointer),
    **dict.fromkeys([op.VP_LIMIT, op.VP_MERGE, op.VP_REDUCE, op.VP_FIRST, *op.MASKED_ACCESSES], _is_masked),
    op.SWITCH: _has_cases,
}
