"""Where each piece is live."""

from __future__ import annotations

from lanewise.regalloc.pieces import Claim, Operand, Piece, Program, Region, Step


def compute_liveness(program: Program) -> None:
    """Fill in the regions' live sets, the pieces' claims and the steps' dying pieces."""
    if len(program.regions) > 1:
        for region in program.regions:
            _find_live_sets(region)
    for region in reversed(program.regions):
        _claim(region)
    for definition in program.definitions:
        for piece in definition.pieces:
            piece.claims.reverse()


def _find_live_sets(region: Region) -> None:
    for step in region.steps:
        for operand in step.operands:
            for piece in operand.pieces:
                if piece is not None:
                    _live_into(region, piece)
    for phi in region.phis:
        for operand, predecessor in zip(phi.operands, region.predecessors, strict=True):
            for piece in operand.pieces:
                if piece is not None:
                    predecessor.live_out[piece] = None
                    _live_into(predecessor, piece)


def _live_into(region: Region, piece: Piece) -> None:
    home = piece.definition.step.region
    pending = [region]
    while pending:
        region = pending.pop()
        if region is not home and piece not in region.live_in:
            assert region.predecessors, f"the result of {piece.definition.step.inst.op.name} does not dominate a use"
            region.live_in[piece] = None
            for predecessor in region.predecessors:
                predecessor.live_out[piece] = None
                pending.append(predecessor)


def _claim(region: Region) -> None:
    for piece in region.live_out:
        piece.live_until = region.end
    for step in reversed(region.phis + region.steps):
        for definition in step.definitions:
            for piece in definition.pieces:
                _close(piece, step.position + 1)
        if step.position > region.start:
            for operand in step.operands:
                _open(step, operand)
    for piece in region.live_in:
        _close(piece, region.start)


def _open(step: Step, operand: Operand) -> None:
    shareable = pieces_shared_with_result(step, operand)
    for index, piece in enumerate(operand.pieces):
        if piece is not None:
            if piece.live_until < 0:
                step.dying.append(piece)
            piece.live_until = max(piece.live_until, step.position + (1 if index < shareable else 2))


def pieces_shared_with_result(step: Step, operand: Operand) -> int:
    """How many of the operand's first registers the first result may reuse."""
    constraints = step.constraints
    if step.definitions and step.definitions[0].index == 0:
        if operand.index in constraints.apart:
            return 0
        if operand.index in constraints.same_start:
            return step.definitions[0].regclass.size
    return operand.regclass.size


def _close(piece: Piece, start: int) -> None:
    end = max(piece.live_until, start + 1)
    if piece.claims and piece.claims[-1].start == end:
        piece.claims[-1].start = start
    else:
        piece.claims.append(Claim(start, end, piece))
    piece.live_until = -1
