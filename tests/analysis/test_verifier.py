"""The verifier notices what a pass may break. What text may break is tested with the MIR parser."""

import pytest
from syntax_samples import LANGUAGE, read

from lanewise.analysis.verifier import verify
from lanewise.ir import opcodes as op
from lanewise.ir.code import Block
from lanewise.support.errors import Error


def first(function, opcode):
    return next(inst for inst in function.insts() if inst.op is opcode)


def bypass_use_counts(function):
    add = first(function, op.ADD)
    add.args[0] = add.args[1]


def move_out_of_the_loop(function):
    add = first(function, op.ADD)
    add.erase()
    function.blocks[0].insert(add, function.blocks[0].last)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (bypass_use_counts, "uses"),
        (move_out_of_the_loop, "does not dominate"),
        (lambda function: first(function, op.SUB).erase(), "no definition"),
        (lambda function: first(function, op.RETURN).erase(), "no terminator"),
        (lambda function: first(function, op.PHI).blocks.reverse(), "does not dominate"),
        (lambda function: first(function, op.BR).blocks.append(Block()), "does not list"),
        (lambda function: setattr(first(function, op.ADD), "prev", None), "links"),
    ],
)
def test_damage_is_found(damage, message):
    function = read(LANGUAGE).functions["out_of_order"]
    verify(function)
    damage(function)
    with pytest.raises(Error, match=message):
        verify(function)
