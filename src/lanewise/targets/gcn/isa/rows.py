"""A line of the instruction table as an opcode. Lines are parsed when first asked for."""

from __future__ import annotations

from lanewise.ir import opcodes as op
from lanewise.ir.code import Inst
from lanewise.ir.opcodes import Opcode
from lanewise.support.hints import Final
from lanewise.targets.gcn.isa import families
from lanewise.targets.gcn.isa.operands import Operand
from lanewise.targets.gcn.isa.table import OLD_NAMES, TABLE

GENERATIONS: Final = (6, 7, 8, 9)

_TRAITS: Final = {
    "commutes": op.COMMUTES,
    "move": op.REMATERIALIZE,
    "effects": op.EFFECTS,
    "lanes": op.CONVERGENT,
    "branch": op.TERMINATOR,
    "jump": op.TERMINATOR,
    "load": op.READS,
    "store": op.WRITES,
    "atomic": op.READS | op.WRITES,
}
_MIRRORED: Final = {
    "sub": "subrev", "subb": "subbrev", "lt": "gt", "le": "ge", "nlt": "ngt", "nle": "nge",
    "subrev": "sub", "subbrev": "subb", "gt": "lt", "ge": "le", "ngt": "nlt", "nge": "nle",
}  # fmt: skip
_FIRST_VOP2: Final = 256  # VOP3 numbers the compares from 0, then the VOP2 and the VOP1 instructions
_VOP2_COUNT: Final = 64
_VOP1_COUNT: Final = 128


class Row(Opcode):
    def __init__(self, line: str) -> None:
        head, operands, codes, notes, meaning = line.split("|")
        name, format = head.split()
        super().__init__(name, "", op.MACHINE, meaning.strip())
        results, sources = operands.split("=")
        self.defs = [Operand(text) for text in results.split()]
        self.args = [Operand(text) for text in sources.split()]
        self.codes = [-1 if code == "-" else int(code) for code in codes.split()]
        self.notes = notes.split()
        self.latency = int(self.notes[0])
        for note in self.notes:
            self.traits |= _TRAITS.get(note, 0)

        self.is_valu = format in ("valu", "vop3p")
        self.is_salu = format.startswith("sop")
        self.is_vmem = format in ("mubuf", "flat", "global", "scratch")
        self.format = format  # the shortest, on the newest generation that has the instruction
        if format == "valu":
            self.format = self.short_format(max([number for number in GENERATIONS if self.exists(number)]))

        words = meaning.replace(")", " ").replace(";", " ").split()
        self.reads_scc = "scc" in words
        self.reads_vcc = "vcc" in words
        self.writes_scc = "scc:" in words
        self.writes_exec = "exec:" in words
        if self.writes_exec or not (self.defs or self.traits & op.KEPT):
            self.traits |= op.EFFECTS
        if "exec" in words:
            self.traits |= op.CONVERGENT

    def exists(self, generation: int) -> bool:
        return self.codes[generation - 6] >= 0

    def mnemonic(self, generation: int) -> str:
        if generation < 9 and self.name in OLD_NAMES:
            return OLD_NAMES[self.name][generation == 8]
        return self.name

    def short_format(self, generation: int) -> str:
        """For a VALU instruction: vop1, vop2 or vopc if it has a 32-bit form, else vop3 or vop3p."""
        if self.format == "vop3p":
            return self.format
        code = self.codes[generation - 6]
        if code < _FIRST_VOP2 + _VOP2_COUNT:
            return "vopc" if code < _FIRST_VOP2 else "vop2"
        return "vop1" if 0 <= code - _first_vop1(generation) < _VOP1_COUNT else "vop3"

    def code(self, format: str, generation: int) -> int:
        first = _FIRST_VOP2 if format == "vop2" else _first_vop1(generation) if format == "vop1" else 0
        return self.codes[generation - 6] - first

    def has_short_form(self, generation: int) -> bool:
        """Whether it is a VALU instruction that can be encoded in 32 bits."""
        return self.is_valu and not self.short_format(generation).startswith("vop3")

    def has_long_form(self, generation: int) -> bool:
        """Whether a VALU instruction can be encoded as VOP3."""
        return "short" not in self.notes or self.short_format(generation) == "vop3"

    def reads_m0(self, generation: int) -> bool:
        """Before gfx9, m0 holds the limit of LDS addresses."""
        return "m0" in self.notes or (self.format == "ds" and generation < 9 and "lanes" not in self.notes)

    def keeps_other_half(self, generation: int) -> bool:
        """Whether a 16-bit result leaves the rest of its register alone. Otherwise the high half becomes zero."""
        return generation >= 9 and "keeps" in self.notes

    def commuted(self) -> Row | None:
        """The instruction that gives the same results with the first two operands exchanged."""
        if self.traits & op.COMMUTES:
            return self
        words = self.name.split("_")
        mirrored = "_".join([_MIRRORED.get(word, word) for word in words])
        other = find_row(mirrored) if mirrored != self.name and self.format != "sopk" else None
        return other if other is not None and len(other.args) >= 2 and other.format == self.format else None


def _first_vop1(generation: int) -> int:
    return 320 if generation >= 8 else 384


_rows: Final[dict[str, Row | None]] = {}


def find_row(name: str) -> Row | None:
    if name in _rows:
        return _rows[name]
    line = _line_in(TABLE, name) or _line_in(families.lines_like(name), name)
    return _rows.setdefault(name, Row(line) if line else None)


def _line_in(table: str, name: str) -> str:
    start = table.find(f"\n{name} ")
    return table[start + 1 : table.index("\n", start + 1)] if start >= 0 else ""


def row(name: str) -> Row:
    """The instruction with this mnemonic on gfx9, or on the last generation that had it."""
    found = _rows.get(name) or find_row(name)
    assert found is not None, f"no instruction {name}"
    return found


def row_of(inst: Inst) -> Row:
    opcode = inst.op
    assert isinstance(opcode, Row), f"{opcode.name} is not a machine instruction"
    return opcode


def all_rows() -> list[Row]:
    lines = (TABLE + families.all_lines()).splitlines()
    return [row(line.split()[0]) for line in lines if line and line[0] != "#"]
