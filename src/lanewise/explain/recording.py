"""Compile a module, and keep what each pass did to each function."""

from __future__ import annotations

from dataclasses import dataclass, field

from lanewise.driver.compilation import Compilation
from lanewise.explain.pressure import pressure
from lanewise.ir.code import Function, Inst
from lanewise.support.trace import Decision, Listening
from lanewise.syntax.printer import Printer


@dataclass
class Row:
    text: str
    line: int = 0  # in the source; 0 for a block's label
    is_new: bool = False


@dataclass
class Reason:
    rule: str
    subject: str
    line: int
    place: str


@dataclass
class Stage:
    name: str
    rows: list[Row]
    reasons: list[Reason]
    is_changed: bool


@dataclass
class History:
    """One function on one target."""

    target: str
    stages: list[Stage] = field(default_factory=list)
    pressure: dict[str, list[int]] = field(default_factory=dict)  # by bank, just before it is allocated
    statistics: dict[str, int] = field(default_factory=dict)
    error: str = ""


class Recorder:
    def __init__(self, target: str, wanted: list[str]) -> None:
        self.histories = {name: History(target) for name in wanted}
        self.reasons: list[Reason] = []
        self.known: dict[Inst, object] = {}  # each instruction of the last stage, with its opcode then

    def hear(self, decision: Decision) -> None:
        inst = decision.subject
        if isinstance(inst, Inst):
            self.reasons.append(Reason(decision.rule, inst.summary(), inst.line, decision.place))

    def observe(self, step: str, function: Function) -> None:
        reasons, self.reasons = self.reasons, []
        history = self.histories.get(function.name)
        if history is None:
            return
        printer, rows = Printer(function), []
        for number, block in enumerate(function.blocks):
            rows.append(Row(f"bb.{number}:"))
            for inst in block.insts():
                is_new = bool(history.stages) and self.known.get(inst) is not inst.op
                rows.append(Row("  " + printer.instruction(inst), inst.line, is_new))
        self.known = {inst: inst.op for inst in function.insts()}
        is_changed = not history.stages or [row.text for row in rows] != [row.text for row in history.stages[-1].rows]
        history.stages.append(Stage(step, rows, reasons, is_changed))
        history.pressure |= pressure(function)


def record(compilation: Compilation, target: str, wanted: list[str]) -> dict[str, History]:
    recorder = Recorder(target, wanted)
    compilation.observer = recorder.observe
    with Listening(recorder.hear):
        compilation.run()
    assembly = compilation.output("asm").decode(errors="replace")
    for name, history in recorder.histories.items():
        function = compilation.module.functions[name]
        if function.error is None:
            history.statistics = compilation.target.statistics(function)
            history.stages.append(_assembly_stage(function_text(assembly, name), function))
        else:
            history.error = str(function.error)
    return recorder.histories


def _assembly_stage(text: str, function: Function) -> Stage:
    """The n-th indented line is the n-th instruction, unless some instruction is printed as several."""
    rows = [Row(line) for line in text.splitlines()]
    instructions, insts = [row for row in rows if row.text.startswith("\t")], function.insts()
    for row, inst in zip(instructions, insts, strict=True) if len(instructions) == len(insts) else ():
        row.line = inst.line
    return Stage("assembly", rows, [], is_changed=True)


def function_text(assembly: str, name: str) -> str:
    """The lines from a function's label to its end marker, in our assembly or llc's, less the directives."""
    found: list[str] = []
    for line in assembly.splitlines():
        if found and line.startswith(".Lfunc_end"):
            break
        if (found and not (line.startswith("\t") and line.lstrip().startswith("."))) or line.startswith((f"{name}:", f'"{name}":')):
            found.append(line)
    return "\n".join(found)
