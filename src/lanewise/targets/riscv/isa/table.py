"""Find a row by its mnemonic. The table comes in pages, and neither a page nor a row is made before it is needed."""

from __future__ import annotations

from lanewise.support.hints import Final
from lanewise.targets.riscv.isa.row import Row
from lanewise.targets.riscv.isa.scalar_rows import atomic_lines, float_lines, integer_lines
from lanewise.targets.riscv.isa.vector_rows import access_lines, arithmetic_lines

_SCALAR_PAGES: Final = ["integer", "float", "atomic"]
_VECTOR_PAGES: Final = ["arithmetic", "access", "segment"]
_pages: Final[dict[str, dict[str, str]]] = {}
_rows: Final[dict[str, Row]] = {}


def _make_page(name: str) -> dict[str, str]:
    if name in _SCALAR_PAGES:
        return integer_lines() if name == "integer" else float_lines() if name == "float" else atomic_lines()
    return (
        arithmetic_lines() if name == "arithmetic" else access_lines(range(1, 2) if name == "access" else range(2, 9))
    )


def _page(name: str) -> dict[str, str]:
    found = _pages.get(name)
    return found if found is not None else _pages.setdefault(name, _make_page(name))


def find_row(mnemonic: str) -> Row | None:
    found = _rows.get(mnemonic)
    if found is not None:
        return found
    for name in _VECTOR_PAGES if mnemonic.startswith("v") else _SCALAR_PAGES:
        line = _page(name).get(mnemonic)
        if line is not None:
            return _rows.setdefault(mnemonic, Row(mnemonic, line))
    return None


def row(mnemonic: str) -> Row:
    found = find_row(mnemonic)
    assert found is not None, mnemonic
    return found


def all_rows() -> list[Row]:
    return [row(mnemonic) for name in _SCALAR_PAGES + _VECTOR_PAGES for mnemonic in _page(name)]
