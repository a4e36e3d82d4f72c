"""Write a page that shows functions pass by pass."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace

from lanewise.cli.compile import TARGET_HELP
from lanewise.cli.process import write_output
from lanewise.driver.choice import options_named
from lanewise.driver.compilation import Compilation
from lanewise.driver.inputs import read_input
from lanewise.explain.page import Section, render, source_lines
from lanewise.explain.recording import function_text, record
from lanewise.support.errors import Error
from lanewise.support.source import read_source


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", help=".ll, .bc, .c or .cl; - for standard input")
    parser.add_argument("--target", action="append", help=TARGET_HELP + "; repeat it to compare targets")
    parser.add_argument("--function", action="append", metavar="NAME", help="only this one; may be repeated")
    parser.add_argument("--beside", metavar="FILE.s", help="show this assembly too, such as llc's")
    parser.add_argument("-o", "--output", default="-", help="(default: standard output)")


def run(arguments: Namespace) -> int:
    targets = arguments.target or [None]
    source = read_input(arguments.file, options_named(targets[0]))
    compilations = [Compilation(source, options_named(target)) for target in targets]
    module = compilations[0].module
    functions = {name: module.definition(name) for name in arguments.function or []}
    functions = functions or {function.name: function for function in module.definitions()}
    wanted = list(functions)
    if not wanted:
        raise source.locate(Error("it defines no function"))
    recorded = [
        record(compilation, target or compilation.options.triple, wanted)
        for compilation, target in zip(compilations, targets, strict=True)
    ]
    beside = read_source(arguments.beside).text if arguments.beside else ""
    sections = [
        Section(
            name, source_lines(source, functions[name]), [one[name] for one in recorded], function_text(beside, name)
        )
        for name in wanted
    ]
    page = render(os.path.basename(source.path), sections, os.path.basename(arguments.beside or ""))
    write_output(arguments.output, page.encode(errors="replace"))
    return 0
