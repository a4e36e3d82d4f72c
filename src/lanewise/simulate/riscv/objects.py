"""A relocatable RISC-V object, linked on demand: an instruction is relocated when it is fetched, and a section of data
is given memory when something first names it."""

from __future__ import annotations

import io
import re
from dataclasses import dataclass, field
from typing import Any, Protocol

from elftools.elf.elffile import ELFFile

from lanewise.ir.code import Inst, immediate
from lanewise.simulate.riscv.world import Fault
from lanewise.support.errors import Error, Unsupported
from lanewise.support.integers import align_up, signed
from lanewise.support.limits import MAX_GLOBAL_BYTES
from lanewise.targets.riscv.isa.decoder import decode
from lanewise.targets.riscv.subtarget import FEATURES

CODE_START = 0x7000_0000  # code cannot be read as data, so it needs no memory
_ALLOCATED, _EXECUTABLE = 2, 4
_UNDEFINED, _COMMON = "SHN_UNDEF", "SHN_COMMON"
_EVERY_FEATURE = "+m,+a,+c,+v,+zfh,+zvfh,+zfbfmin,+zvfbfmin"

# Relocations, by their numbers in the psABI.
_DISTANCES = {16, 17, 44, 45}  # of branches and jumps
_CALLS = {18, 19}
_GOT_HIGH, _RELATIVE_HIGH, _ABSOLUTE_HIGH = 20, 23, 26
_RELATIVE_LOW, _ABSOLUTE_LOW = {24, 25}, {27, 28}
_HINTS = {43, 51}  # for a linker that relaxes
# The size of a datum, and the factors of the symbol's address and of its own.
_DATA = {1: (4, 1, 0), 2: (8, 1, 0), 57: (4, 1, -1), 59: (4, 1, -1)}
_DATA |= {first + log: (1 << log, sign, 0) for first, sign in ((33, 1), (37, -1)) for log in range(4)}


@dataclass(eq=False)
class Symbol:
    name: str
    section: Section | None
    value: int
    size: int
    kind: str  # as pyelftools spells it: "STT_FUNC", ...


@dataclass(eq=False)
class Relocation:
    offset: int
    kind: int
    symbol: Symbol
    addend: int


@dataclass(eq=False)
class Section:
    data: bytes
    size: int
    align: int
    code_address: int = 0  # 0 for data
    relocations: list[Relocation] = field(default_factory=list)


class ObjectFile:
    """Never changed by a run, but for the cache of decoded instructions."""

    def __init__(self, image: bytes) -> None:
        self.code = b""
        self.symbols: list[Symbol] = []
        self.fixups: dict[int, Relocation] = {}  # by the address of the instruction
        self.features = _EVERY_FEATURE
        self._decoded: dict[int, tuple[Inst | None, int]] = {}
        try:
            self._read(ELFFile(io.BytesIO(image)))
        except Error:
            raise
        except Exception as cause:  # pyelftools reports damage in many ways
            raise Error("the object file is damaged") from cause
        self.functions = {
            symbol.name: symbol.section.code_address + symbol.value
            for symbol in self.symbols
            if symbol.section is not None and symbol.section.code_address and symbol.kind == "STT_FUNC"
        }

    def _read(self, elf: Any) -> None:
        if elf["e_machine"] != "EM_RISCV" or elf["e_type"] != "ET_REL":
            raise Error("this is not a relocatable RISC-V object")
        self.xlen: int = elf.elfclass
        self.abi = ("lp64" if self.xlen == 64 else "ilp32") + ("", "f", "d", "q")[elf["e_flags"] >> 1 & 3]
        headers = list(elf.iter_sections())
        sections = {index: self._section(one) for index, one in enumerate(headers) if one["sh_flags"] & _ALLOCATED}
        for header in headers:
            if header["sh_type"] == "SHT_SYMTAB":
                self.symbols = [_symbol(entry, sections) for entry in header.iter_symbols()]
            elif header.name == ".riscv.attributes":
                self.features = _features(header.data()) or self.features
        for header in headers:
            if header["sh_type"] == "SHT_RELA" and header["sh_info"] in sections:
                self._relocations(sections[header["sh_info"]], header)

    def _section(self, header: Any) -> Section:
        is_empty = header["sh_type"] == "SHT_NOBITS"
        if header["sh_size"] > MAX_GLOBAL_BYTES and not is_empty:
            raise Error(f"a section is larger than the limit of {MAX_GLOBAL_BYTES >> 20} MiB")
        section = Section(b"" if is_empty else header.data(), header["sh_size"], max(header["sh_addralign"], 1))
        if header["sh_flags"] & _EXECUTABLE:
            self.code = self.code.ljust(align_up(len(self.code), 16), b"\0")
            section.code_address = CODE_START + len(self.code)
            self.code += section.data
        return section

    def _relocations(self, section: Section, header: Any) -> None:
        for entry in header.iter_relocations():
            found = Relocation(
                entry["r_offset"], entry["r_info_type"], self.symbols[entry["r_info_sym"]], entry["r_addend"]
            )
            if found.kind in _HINTS:
                continue
            section.relocations.append(found)
            if section.code_address:
                self.fixups[section.code_address + found.offset] = found

    def decode(self, address: int) -> tuple[Inst | None, int]:
        if address not in self._decoded:
            is_inside = CODE_START <= address < CODE_START + len(self.code)
            self._decoded[address] = decode(self.code, address - CODE_START, self.xlen) if is_inside else (None, 0)
        return self._decoded[address]

    def place_of(self, address: int) -> str:
        before = [(start, name) for name, start in self.functions.items() if start <= address]
        return f"{max(before)[1]}+{address - max(before)[0]:#x}" if before else f"{address:#x}"


def _symbol(entry: Any, sections: dict[int, Section]) -> Symbol:
    where, kind, size = entry["st_shndx"], entry["st_info"]["type"], entry["st_size"]
    if where == _COMMON:
        return Symbol(entry.name, Section(b"", size, entry["st_value"]), 0, size, kind)
    return Symbol(entry.name, None if where == _UNDEFINED else sections.get(where), entry["st_value"], size, kind)


def _features(attributes: bytes) -> str:
    found = re.search(rb"rv(?:32|64)([a-z0-9_]+)", attributes)
    names = [re.sub(r"\d+p\d+$", "", word) for word in found[1].decode().split("_")] if found else []
    return ",".join("+" + name for name in names if name in FEATURES)


class Host(Protocol):
    """Who gives out addresses. They must be below 2 GiB."""

    def known_address(self, symbol: Symbol) -> int | None:
        """Where a symbol is that lives outside the object, as every undefined one does."""

    def reserve(self, size: int, align: int) -> int: ...

    def fill(self, address: int, data: bytes) -> None: ...


class Linker:
    """The addresses of one run."""

    def __init__(self, file: ObjectFile, host: Host) -> None:
        self.file = file
        self.host = host
        self.placed: dict[Section, int] = {}
        self.table: dict[Symbol, int] = {}  # the address of each entry of the global offset table
        self.routines: dict[int, str] = {}  # the names behind the addresses that the host gave
        self._fetched: dict[int, tuple[Inst, int]] = {}

    def address(self, symbol: Symbol) -> int:
        if symbol.kind == "STT_TLS":
            raise Unsupported("a thread-local variable in the simulator")
        known, section = self.host.known_address(symbol), symbol.section
        if known is not None:
            self.routines[known] = symbol.name
            return known
        if section is None:
            raise Unsupported(f"the symbol '{symbol.name}', which the object does not define")
        if not section.code_address and section not in self.placed:
            self.placed[section] = self.host.reserve(section.size, section.align)
            self.host.fill(self.placed[section], self._relocated(section))
        return (section.code_address or self.placed[section]) + symbol.value

    def _relocated(self, section: Section) -> bytes:
        data = bytearray(section.data)
        for one in section.relocations:
            if one.kind not in _DATA or one.offset + _DATA[one.kind][0] > len(data):
                raise Unsupported(f"relocation {one.kind} in data")
            size, sign, own = _DATA[one.kind]
            span = slice(one.offset, one.offset + size)
            change = sign * (self.address(one.symbol) + one.addend) + own * (self.placed[section] + one.offset)
            data[span] = ((int.from_bytes(data[span], "little") + change) % (1 << 8 * size)).to_bytes(size, "little")
        return bytes(data)

    def fetch(self, address: int) -> tuple[Inst, int]:
        found = self._fetched.get(address)
        if found is None:
            inst, size = self.file.decode(address)
            if inst is None:
                raise Fault("an illegal instruction" if size else f"a jump to {address:#x}, where there is no code")
            number = self._fixed_operand(address)
            if number is not None:
                inst = Inst(inst.op, inst.defs, [*inst.args[:-1], immediate(number)], inst.imm)
            found = self._fetched[address] = (inst, size)
        return found

    def _fixed_operand(self, address: int) -> int | None:
        """What a relocation makes of the instruction's last operand."""
        own, previous = self.file.fixups.get(address), self.file.fixups.get(address - 4)
        if own is None:
            is_second = previous is not None and previous.kind in _CALLS
            return signed(self._value(address - 4), 12) if is_second else None
        if own.kind in _RELATIVE_LOW:
            return signed(self._value(self.address(own.symbol)), 12)
        value = self._value(address)
        if own.kind in _DISTANCES:
            return value
        return signed(value, 12) if own.kind in _ABSOLUTE_LOW else value + 0x800 >> 12 & 0xFFFFF

    def _value(self, address: int) -> int:
        one = self.file.fixups.get(address)
        if one is None:
            raise Error("the object file is damaged: a relocation lacks its other half")
        if one.kind == _GOT_HIGH:
            return self._table_entry(one.symbol) - address
        if one.kind == _ABSOLUTE_HIGH or one.kind in _ABSOLUTE_LOW:
            return self.address(one.symbol) + one.addend
        if one.kind == _RELATIVE_HIGH or one.kind in _CALLS or one.kind in _DISTANCES:
            return self.address(one.symbol) + one.addend - address
        raise Unsupported(f"relocation {one.kind} in code")

    def _table_entry(self, symbol: Symbol) -> int:
        if symbol not in self.table:
            size = self.file.xlen // 8
            self.table[symbol] = self.host.reserve(size, size)
            self.host.fill(self.table[symbol], self.address(symbol).to_bytes(size, "little"))
        return self.table[symbol]
