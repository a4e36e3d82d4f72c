"""Lay recorded histories out as one HTML page that needs no other file."""

from __future__ import annotations

from dataclasses import dataclass, field

from jinja2 import Environment, PackageLoader
from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name

from lanewise.explain.recording import History
from lanewise.ir.code import Function
from lanewise.support.source import Source

Lines = tuple[tuple[int, str], ...]  # with their numbers


@dataclass
class Section:
    """One function. Targets share a source, unless clang made each its own."""

    name: str
    beside: str  # another compiler's assembly
    sources: dict[Lines, list[History]] = field(default_factory=dict)


def source_lines(source: Source, function: Function) -> Lines:
    """The function's numbered lines, less those that are only comments."""
    found = []
    for number, line in enumerate(source.text.split("\n")[function.line - 1 :], function.line):
        if line.strip() and not line.lstrip().startswith(";"):
            found.append((number, line))
        if line.strip() in ("}", "..."):
            break
    return tuple(found)


def _coloured(text: str, language: str) -> Markup:
    return Markup(highlight(text, get_lexer_by_name(language, stripnl=False), HtmlFormatter(nowrap=True)).rstrip("\n"))


def _steps(series: list[int]) -> str:
    """The points of a staircase, one unit wide for each instruction and drawn downwards from zero."""
    inner = " ".join(f"{x},{-count} {x + 1},{-count}" for x, count in enumerate(series))
    return f"0,0 {inner} {len(series)},0"


def render(title: str, sections: list[Section], beside_name: str) -> str:
    environment = Environment(loader=PackageLoader(__package__, "."), autoescape=True, trim_blocks=True)
    environment.filters |= {"coloured": _coloured, "steps": _steps}
    colours = Markup(HtmlFormatter(style="friendly").get_style_defs(".code"))
    template = environment.get_template("page.html")
    return template.render(title=title, sections=sections, beside_name=beside_name, colours=colours)
