"""An object file before it is written: sections, symbols and relocations. Numbers are ELF's."""

from __future__ import annotations

from lanewise.ir.code import Symbol
from lanewise.support.hints import Final

PROGBITS: Final = 1
NOTE: Final = 7
NOBITS: Final = 8
INIT_ARRAY: Final = 14
FINI_ARRAY: Final = 15

WRITE: Final = 1
ALLOC: Final = 2
EXECUTE: Final = 4
THREAD_LOCAL: Final = 0x400

LOCAL: Final = 0
GLOBAL: Final = 1
WEAK: Final = 2

NO_TYPE: Final = 0
OBJECT: Final = 1
FUNCTION: Final = 2
TLS_OBJECT: Final = 6

VISIBILITIES: Final = {"default": 0, "hidden": 2, "protected": 3}
_WEAK_LINKAGES: Final = ("weak", "weak_odr", "linkonce", "linkonce_odr", "common", "extern_weak")


class Relocation:
    def __init__(self, offset: int, kind: int, symbol: str, addend: int = 0) -> None:
        self.offset = offset
        self.kind = kind
        self.symbol = symbol
        self.addend = addend


class Section:
    def __init__(self, name: str, kind: int = PROGBITS, flags: int = ALLOC, align: int = 1) -> None:
        self.name = name
        self.kind = kind
        self.flags = flags
        self.align = align
        self.data = bytearray()
        self.reserved = 0  # the size of a NOBITS section, which has no data
        self.relocations: list[Relocation] = []

    def size(self) -> int:
        return self.reserved + len(self.data)

    def align_to(self, align: int, filler: bytes = b"\0") -> int:
        """Pad to a multiple of `align` bytes, and return the new size."""
        self.align = max(self.align, align)
        missing = -self.size() % align
        if self.kind == NOBITS:
            self.reserved += missing
        else:
            self.data += bytes(missing % len(filler)) + filler * (missing // len(filler))
        return self.size()


class ObjectSymbol:
    """It is undefined while it has no section."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.section: Section | None = None
        self.offset = 0
        self.size = 0
        self.kind = NO_TYPE
        self.binding = GLOBAL
        self.other = 0  # the visibility, and the target's flags


class ObjectFile:
    def __init__(self, machine: int, bits: int, flags: int = 0, os_abi: int = 0, abi_version: int = 0) -> None:
        self.machine = machine
        self.bits = bits
        self.flags = flags
        self.os_abi = os_abi
        self.abi_version = abi_version
        self.sections: dict[str, Section] = {}
        self.symbols: dict[str, ObjectSymbol] = {}

    def section(self, name: str, kind: int = PROGBITS, flags: int = ALLOC, align: int = 1) -> Section:
        """The section of that name, made if it is new."""
        if name not in self.sections:
            self.sections[name] = Section(name, kind, flags, align)
        return self.sections[name]

    def text(self, name: str = "") -> Section:
        return self.section(name or ".text", PROGBITS, ALLOC | EXECUTE)

    def symbol(self, name: str) -> ObjectSymbol:
        """The symbol of that name, made undefined if it is new."""
        if name not in self.symbols:
            self.symbols[name] = ObjectSymbol(name)
        return self.symbols[name]

    def label(self, name: str, section: Section, offset: int) -> ObjectSymbol:
        """A local name for a place."""
        made = self.symbol(name)
        made.section, made.offset, made.binding = section, offset, LOCAL
        return made

    def define(
        self, source: Symbol, kind: int, section: Section, offset: int, size: int, suffix: str = ""
    ) -> ObjectSymbol:
        """Place a function or variable, with its linkage and visibility."""
        made = self.label(symbol_name(source) + suffix, section, offset)
        made.kind, made.size = kind, size
        made.binding, made.other = binding_of(source), VISIBILITIES[source.visibility]
        return made

    def add_note(self, owner: str, kind: int, description: bytes) -> None:
        section = self.section(".note", NOTE, ALLOC, 4)
        for number in (len(owner) + 1, len(description), kind):
            section.data += number.to_bytes(4, "little")
        for part in (owner.encode() + b"\0", description):
            section.data += part
            section.align_to(4)


def symbol_name(symbol: Symbol) -> str:
    """What a function or variable is called in assembly and in objects."""
    if symbol.name.startswith("\1"):
        return symbol.name[1:]
    return ".L" + symbol.name if symbol.linkage == "private" else symbol.name


def binding_of(symbol: Symbol) -> int:
    return LOCAL if symbol.is_local() else WEAK if symbol.linkage in _WEAK_LINKAGES else GLOBAL
