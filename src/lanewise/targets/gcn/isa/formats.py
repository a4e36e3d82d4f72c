"""Where each field of each format lies. The encoder and the decoder both work from these lines."""

from __future__ import annotations

from lanewise.ir import opcodes as op
from lanewise.support.hints import Final
from lanewise.targets.gcn.isa.rows import Row

# name, generations, bytes | the bits that identify it | the results' fields = the operands' fields | other fields
#
# A field lists its bits, lowest first: `3:5` is a range, `~3` is stored inverted, and `_` is a bit that must be zero.
# An operand's field whose name begins with `v` holds a VGPR's number, unless the row wants an SGPR there. Other fields
# are named after Modifiers' attributes. Where two formats match, the earlier one wins.
_SDWA_SOURCES: Final = "src0_sel=48:50 src1_sel=56:58 sext=51,59 neg=52,60 abs=53,61"
_SDWA: Final = f"dst_sel=40:42 dst_unused=43:44 clamp=45 {_SDWA_SOURCES}"
_DPP: Final = "dpp_ctrl=40:48 bound_ctrl=51 neg=52,54 abs=53,55 bank_mask=56:59 row_mask=60:63"
_VOP3_SOURCES: Final = "a=32:40 b=41:49 c=50:58 | neg=61:63"
_DS: Final = "vd=56:63 = vaddr=32:39 va=40:47 vb=48:55 | offset=0:15"
_MUBUF: Final = (
    "vd=40:47 = vdata=40:47 vaddr=32:39 rsrc=_,_,48:52 soffset=56:63 | op=18:24 offset=0:11 offen=12 idxen=13 glc=14"
)
_FLAT: Final = "vd=56:63 = vaddr=32:39 vdata=40:47"
_FORMATS: Final = f"""\
sop1      6789 4 | 23:31=381         | d=16:22 = a=0:7                       | op=8:15
sopc      6789 4 | 23:31=382         | = a=0:7 b=8:15                        | op=16:22 k=8:15
sopp      6789 4 | 23:31=383         | =                                     | op=16:22 k=0:15
sopk      6789 4 | 28:31=11          | d=16:22 = a=16:22                     | op=23:27 k=0:15
sop2      6789 4 | 30:31=2           | d=16:22 = a=0:7 b=8:15                | op=23:29
smem      67   4 | 27:31=24          | d=15:21 = base=_,9:14                 | op=22:26 imm=8 offset=0:7
smem      89   8 | 26:31=48          | d=6:12 = base=_,0:5 | op=18:25 imm=17 glc=16 soe=14 offset=32:52 soffset=57:63
vop1_sdwa 8    8 | 25:31=63 0:8=249  | vd=17:24 = va=32:39                   | op=9:16 {_SDWA}
vopc_sdwa 8    8 | 25:31=62 0:8=249  | = va=32:39 vb=9:16                    | op=17:24 clamp=45 {_SDWA_SOURCES}
vop1_sdwa 9    8 | 25:31=63 0:8=249  | vd=17:24 = a=32:39,~55                | op=9:16 omod=46:47 {_SDWA}
vopc_sdwa 9    8 | 25:31=62 0:8=249  | d=40:46 = a=32:39,~55 b=9:16,~63      | op=17:24 sd=47 {_SDWA_SOURCES}
vop1_dpp  89   8 | 25:31=63 0:8=250  | vd=17:24 = va=32:39                   | op=9:16 {_DPP}
vop1      6789 4 | 25:31=63          | vd=17:24 = a=0:8                      | op=9:16
vopc      6789 4 | 25:31=62          | = a=0:8 vb=9:16                       | op=17:24
vop2_sdwa 8    8 | 31=0 0:8=249      | vd=17:24 = va=32:39 vb=9:16           | op=25:30 {_SDWA}
vop2_sdwa 9    8 | 31=0 0:8=249      | vd=17:24 = a=32:39,~55 b=9:16,~63     | op=25:30 omod=46:47 {_SDWA}
vop2_dpp  89   8 | 31=0 0:8=250      | vd=17:24 = va=32:39 vb=9:16           | op=25:30 {_DPP}
vop2      6789 4 | 31=0              | vd=17:24 = a=0:8 vb=9:16              | op=25:30
vop3p     9    8 | 23:31=423 | vd=0:7 = {_VOP3_SOURCES} op=16:22 clamp=15 neg_hi=8:10 op_sel=11:13 op_sel_hi=59:60,14
vop3      67   8 | 26:31=52  | vd=0:7 = {_VOP3_SOURCES} op=17:25 omod=59:60 clamp=11 abs=8:10
vop3      8    8 | 26:31=52  | vd=0:7 = {_VOP3_SOURCES} op=16:25 omod=59:60 clamp=15 abs=8:10
vop3      9    8 | 26:31=52  | vd=0:7 = {_VOP3_SOURCES} op=16:25 omod=59:60 clamp=15 abs=8:10 op_sel=11:14
vop3b     67   8 | 26:31=52  | vd=0:7 carry=8:14 = {_VOP3_SOURCES} op=17:25 omod=59:60
vop3b     89   8 | 26:31=52  | vd=0:7 carry=8:14 = {_VOP3_SOURCES} op=16:25 omod=59:60 clamp=15
ds        67   8 | 26:31=54 17=0      | {_DS} op=18:25
ds        89   8 | 26:31=54 16=0      | {_DS} op=17:24
mubuf     67   8 | 26:31=56 16=0 55=0 | {_MUBUF} slc=54 addr64=15
mubuf     89   8 | 26:31=56 16=0 55=0 | {_MUBUF} slc=17
flat      78   8 | 26:31=55           | {_FLAT}             | op=18:24 glc=16 slc=17
flat      9    8 | 26:31=55 13:15=0   | {_FLAT}             | op=18:24 glc=16 slc=17 offset=0:11
scratch   9    8 | 26:31=55 13:15=2   | {_FLAT} saddr=48:54 | op=18:24 glc=16 slc=17 offset=0:12
global    9    8 | 26:31=55 13:15=4   | {_FLAT} saddr=48:54 | op=18:24 glc=16 slc=17 offset=0:12
"""
NO_SADDR: Final = 127


class Field:
    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self.pieces: list[tuple[int, int, int]] = []  # first bit in the value, first bit in the instruction, mask
        self.inverted = 0
        self.allowed = 0  # the bits that a value may have
        self.width = 0
        for piece in text.split(","):
            if piece == "_":
                self.width += 1
                continue
            first, _, last = piece.removeprefix("~").partition(":")
            count = int(last or first) - int(first) + 1
            self.pieces.append((self.width, int(first), (1 << count) - 1))
            self.allowed |= (1 << count) - 1 << self.width
            if piece[0] == "~":
                self.inverted |= 1 << self.width
            self.width += count

    def put(self, value: int) -> int:
        assert not value & ~self.allowed, f"{value} does not fit in {self.name}"
        value ^= self.inverted
        word = 0
        for low, position, mask in self.pieces:
            word |= (value >> low & mask) << position
        return word

    def get(self, word: int) -> int:
        value = 0
        for low, position, mask in self.pieces:
            value |= (word >> position & mask) << low
        return value ^ self.inverted


def _fields(text: str) -> list[Field]:
    return [Field(item[: item.index("=")], item[item.index("=") + 1 :]) for item in text.split()]


class Format:
    def __init__(self, line: str) -> None:
        head, identity, operands, others = line.split("|")
        self.name = head.split()[0]
        self.base = self.name.partition("_")[0]  # without _sdwa or _dpp
        self.size = int(head.split()[2])
        self.bits = 0
        self.mask = 0
        for item in identity.split():
            field = Field("", item.partition("=")[0])
            self.bits |= field.put(int(item.partition("=")[2]))
            self.mask |= field.put(field.allowed)
        results, _, sources = operands.partition(" = ")
        self.defs = _fields(results)
        self.args = _fields(sources)
        self.fields = {field.name: field for field in _fields(others)}

    def arg_fields(self, row: Row) -> list[Field | None]:
        """Where each operand goes. None is for a literal, a tied operand, an implied vcc and SMEM's offset."""
        free = [field for field in self.args if field.name != "vdata" or row.traits & op.WRITES]
        found: list[Field | None] = []
        for operand in row.args:
            if operand.kind == "k":
                found.append(self.fields["k"])
            else:
                found.append(free.pop(0) if free and operand.kind != "l" and not operand.is_tied else None)
        return found


_formats: Final[dict[tuple[str, int], Format]] = {}


def _lines(generation: int) -> list[str]:
    return [line for line in _FORMATS.splitlines() if str(generation) in line[10:15]]


def format_named(name: str, generation: int) -> Format:
    found = _formats.get((name, generation))
    if found is None:
        lines = [line for line in _lines(generation) if line.startswith(name + " ")]
        assert lines, f"gfx{generation} has no {name}"
        found = _formats[name, generation] = Format(lines[0])
    return found


def all_formats(generation: int) -> list[Format]:
    return [format_named(line.split()[0], generation) for line in _lines(generation)]
