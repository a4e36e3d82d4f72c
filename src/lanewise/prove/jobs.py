"""One file's verification as a unit of work that can be sent to another process or machine."""

from __future__ import annotations

import gc
import os
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace

from lanewise.driver.choice import likely_triple, make_target, options_named
from lanewise.driver.compilation import Compilation
from lanewise.ir.code import Function
from lanewise.ir.module import Module
from lanewise.prove.comparison import compare_functions, compare_with_code
from lanewise.prove.isolation import each_isolated
from lanewise.prove.machine import ELF_MAGIC, Launcher, Machine, open_machine
from lanewise.prove.problem import Settings
from lanewise.prove.verdicts import UNSUPPORTED, Verdict
from lanewise.support.errors import Error, Unsupported
from lanewise.support.limits import MAX_FILE_BYTES
from lanewise.support.source import Source
from lanewise.syntax.reading import is_mir, parse, sniff_triple
from lanewise.targets.target import Options

GRACE = 10  # seconds for building terms, besides twice the solver's time


@dataclass(frozen=True)
class Job:
    """With no `after`, the source is compiled for `target` first. `share` is (n, m): the nth of every m functions."""

    before: Source
    after: bytes | None = None
    after_path: str = "<second input>"
    target: str | None = None
    vlen: int = 128
    seconds: float = Settings.seconds
    functions: tuple[str, ...] = ()  # all, if none
    share: tuple[int, int] = (0, 1)


class Verification:
    """A job, with its files read."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.failures: dict[str, Error] = {}  # of compiling
        self.machine: Machine | None = None
        options = options_named(job.target)
        after = job.after if job.after is not None else self._compile(options)
        if after.startswith(ELF_MAGIC):
            try:
                self.machine = open_machine(after, job.vlen)
            except Error as error:
                error.path = error.path or job.after_path
                raise
            self.module = self.after = _parse(job.before, self.machine.options)
            present = self.machine.functions
        else:
            second = Source(after.decode(errors="surrogateescape"), job.after_path)
            options.triple = options.triple or sniff_triple(second) or likely_triple(job.before)
            self.module, self.after = _parse(job.before, options), _parse(second, options)
            present = _defined(self.after)
        names = [name for name in _defined(self.module) if name in present or name in self.failures]
        chosen = [name for name in names if name in job.functions or not job.functions]
        self.names = chosen[job.share[0] :: job.share[1]]

    def _compile(self, options: Options) -> bytes:
        compilation, is_generic = Compilation(self.job.before, options), is_mir(self.job.before)
        compilation.run(["legalizer"] if is_generic else None)
        self.failures = {error.function: error for error in compilation.errors}
        return compilation.output("mir" if is_generic else "obj")

    def verdicts(self) -> Iterator[Verdict]:
        answers = each_isolated(self._verdict, self.names, 2 * self.job.seconds + GRACE)
        for name, verdict in zip(self.names, answers, strict=True):
            verdict = verdict or self._without_solver(name)
            yield replace(verdict, file=self.job.before.path)

    def _without_solver(self, name: str) -> Verdict:
        (verdict,) = each_isolated(lambda name: self._verdict(name, 0), [name], GRACE)
        return verdict or Verdict(name, UNSUPPORTED, "a function that takes too much time or memory to check")

    def _verdict(self, name: str, seconds: float | None = None) -> Verdict:
        function, settings = self.module.functions[name], Settings(self.job.seconds if seconds is None else seconds)
        failure = self.failures.get(name) or function.error or self.after.functions[name].error
        if failure is not None:
            return Verdict(
                name, UNSUPPORTED, failure.construct if isinstance(failure, Unsupported) else failure.message
            )
        gc.freeze()  # this is a child process, and what it was born with stays
        gc.set_threshold(200_000)
        try:
            if self.machine is not None:
                verdict = compare_with_code(self.module, function, self.machine, settings)
                if verdict.verdict == UNSUPPORTED and isinstance(self.machine, Launcher):
                    verdict = self.machine.test_launches(self.module, function) or verdict
            else:
                settings = replace(settings, vscale=max(self.job.vlen // 64, 1))
                verdict = compare_functions(self.module, function, self.after, self.after.functions[name], settings)
        except Exception as fault:
            if os.environ.get("LANEWISE_TRACEBACK") or isinstance(fault, MemoryError):
                raise
            return Verdict(name, UNSUPPORTED, f"a fault in lanewise, please report it: {fault!r}")
        self._add_command(verdict, function)
        return verdict

    def _add_command(self, verdict: Verdict, function: Function) -> None:
        example = verdict.counterexample
        if example is not None and example.arguments is not None:
            words = ["lanewise", "run", self.job.before.path, function.name]
            if self.job.target and self.machine is not None:
                words += ["--target", self.job.target]
            if self.machine is not None and self.machine.options.triple.startswith("riscv"):
                words += ["--vlen", str(self.job.vlen)]
            example.command = shlex.join([*words, "--", *example.arguments])


def _parse(source: Source, options: Options) -> Module:
    return parse(source, make_target(options).dialect)


def _defined(module: Module) -> list[str]:
    return [name for name, function in module.functions.items() if function.blocks or function.error]


def read_after(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise Error(f"the file is larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
    except (OSError, Error) as cause:
        error = cause if isinstance(cause, Error) else Error(f"cannot read the file: {cause.strerror}")
        error.path = path
        raise error from None
    return data
