"""The GCN back end's passes, in order."""

from __future__ import annotations

from lanewise.ir.code import Function
from lanewise.ir.module import Dialect
from lanewise.targets.gcn.opcodes import OPCODES
from lanewise.targets.gcn.subtarget import CPUS, DATA_LAYOUT, FEATURES, subtarget_for
from lanewise.targets.target import Options, Pass, Target

__all__ = ["CPUS", "FEATURES", "make_target"]


class Gcn(Target):
    def passes(self, function: Function) -> list[Pass]:
        return [Pass("legalizer", self.legalize)]

    def legalize(self, function: Function) -> None:
        from lanewise.legalize.legalizer import legalize
        from lanewise.targets.gcn.legality import table_for

        options = self.options
        legalize(function, table_for(subtarget_for(options.triple, options.cpu, options.features, function.attributes)))


def make_target(options: Options) -> Target:
    subtarget_for(options.triple, options.cpu, options.features)
    return Gcn(options, Dialect(DATA_LAYOUT, OPCODES))
