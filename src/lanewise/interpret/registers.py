"""What MIR holds besides generic opcodes: physical registers, and machine instructions that only look at values."""

from __future__ import annotations

from lanewise.interpret.environment import Environment
from lanewise.interpret.operation import Handler, Operation
from lanewise.interpret.values import Lane, Lanes, regroup
from lanewise.ir import opcodes as op
from lanewise.ir.opcodes import Opcode
from lanewise.semantics.bits import Bits, concat
from lanewise.support.errors import Unsupported

UNIT = 32
_PAIRS = ("vcc", "exec")
_HARMLESS = ("S_NOP", "S_ENDPGM", "S_SETPC_B64", "SI_RETURN", "S_SETREG_IMM32_B32", "PseudoRET")


def units(name: str) -> list[str]:
    """`vgpr0_vgpr1` is `$vgpr0` and `$vgpr1`."""
    name = name.removeprefix("$")
    if name in _PAIRS:
        return [f"${name}_lo", f"${name}_hi"]
    parts = name.split("_")
    return ["$" + part for part in parts] if all(part[-1:].isdigit() for part in parts) else ["$" + name]


def contents(environment: Environment, name: str) -> Bits:
    written = environment.registers
    return concat([written[unit] if unit in written else environment.input(unit, UNIT) for unit in units(name)])


def _read(o: Operation) -> list[Lanes]:
    name, size = str(o.inst.info), o.count * o.width
    held = contents(o.environment, name)
    if held.width < size:
        held = concat([held, o.environment.input(f"{name} above bit {held.width}", size - held.width)])
    return [regroup([Lane(held.trunc(size))], o.width)]


def _write(o: Operation, value: Lanes) -> list[Lanes]:
    name, environment = str(o.inst.info), o.environment
    old, new = contents(environment, name), concat([environment.settled(lane) for lane in value])
    new = concat([new, environment.choose(old.width - new.width)]) if new.width < old.width else new.trunc(old.width)
    environment.registers.update(zip(units(name), o.guard.select(new, old).split(UNIT), strict=True))
    environment.written["$" + name.removeprefix("$")] = None
    return []


def _observe(o: Operation, *operands: Lanes) -> list[Lanes]:
    name = str(o.inst.info).split()[0]
    if o.inst.defs or not name.startswith(_HARMLESS):
        raise Unsupported(f"the machine instruction {name}", o.inst.line)
    for operand in operands:
        label = f"operand {len(o.environment.observed)} ({name})"
        o.environment.observed[label] = [Lane(o.guard.select(o.environment.settled(lane), 0)) for lane in operand]
    return []


REGISTER_HANDLERS: dict[Opcode, Handler] = {op.READ_REGISTER: _read, op.WRITE_REGISTER: _write, op.OPAQUE: _observe}
