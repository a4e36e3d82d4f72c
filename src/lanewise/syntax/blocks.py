"""The order of blocks that both parsers promise."""

from __future__ import annotations

from lanewise.analysis.graph import Graph
from lanewise.ir.code import Function


def keep_reachable(function: Function, graph: Graph) -> None:
    """List the reachable blocks, each after its dominators: as written, if that order will do."""
    dominators = graph.dominators()
    listed = {function.blocks[0]: None}
    is_ordered = True
    for block in function.blocks:
        if block in graph.index:
            is_ordered = is_ordered and dominators[block] in listed
            listed[block] = None
        else:
            for inst in block.insts():
                inst.erase()
    function.blocks = list(listed) if is_ordered else graph.order.copy()
