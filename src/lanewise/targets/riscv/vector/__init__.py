"""Vector code, in four steps: `recognize`, `legalize`, `select` and `finish`."""

from lanewise.targets.riscv.vector import finish, lanes, legalize, opcodes, recognize, select, shapes  # noqa: F401
