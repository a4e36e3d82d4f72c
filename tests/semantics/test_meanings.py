"""The notation of meanings, constant folding, and the roundings that the host's floats cannot check."""

import math
from fractions import Fraction
from random import Random

import pytest
from operations import float_operands

from lanewise.ir import flags
from lanewise.ir import opcodes as op
from lanewise.ir.code import immediate
from lanewise.ir.types import S1, S8, S32
from lanewise.semantics import floats, formats
from lanewise.semantics.bits import constant
from lanewise.semantics.folding import fold
from lanewise.semantics.formats import HALF, SINGLE
from lanewise.semantics.meanings import Vocabulary, evaluate, evaluate_all
from lanewise.support.floats import float_value


@pytest.mark.parametrize(
    ("text", "width", "number"),
    [
        ("(add a (shl b 2))", 8, 0xFC),
        ("(sub 1 b)", 8, 0xFE),
        ("(select (slt a 0) 1 2)", 32, 1),
        ("(sext:wide a)", 16, 0xFFF0),
        ("(trunc:b (zext:result a))", 8, 0xF0),
        ("(let t (concat b a) (extract:4:8 t))", 8, 0x00),
        ("(xor a sign_mask)", 8, 0x70),
        ("(fadd 1.5:16 0x1p-1)", 16, 0x4000),
        ("(saddsat a -128)", 8, 0x80),
        ("(sbfx a 4 2)", 8, 0xFF),
    ],
)
def test_notation(text, width, number):
    result = evaluate(text, [constant(8, 0xF0), constant(8, 3)])
    assert (result.width, result.number()) == (width, number)


def test_a_target_adds_words():
    vocabulary = Vocabulary({"twice": lambda a: a + a}, {"biased": lambda state, a: a + state})
    results = evaluate_all("(results (twice x) (biased x))", {"x": constant(8, 5)}, 8, vocabulary, 100)
    assert [bits.number() for bits in results] == [10, 105]


@pytest.mark.parametrize(
    ("opcode", "types", "numbers", "promises", "wanted"),
    [
        (op.SADDO, [S8, S1], [127, 1], 0, [128, 1]),
        (op.SDIV, [S8], [0xF9, 2], 0, [0xFD]),
        (op.SDIV, [S8], [0x80, 0xFF], 0, None),
        (op.ADD, [S8], [127, 1], flags.NSW, None),
        (op.SHL, [S8], [1, 8], 0, None),
        (op.FADD, [S32], [0x3F800000, 0x3F800000], 0, [0x40000000]),
        (op.FADD, [S32], [1, 1], 0, None),  # the function may flush denormals
        (op.FSIN, [S32], [0], 0, None),
    ],
)
def test_folding(opcode, types, numbers, promises, wanted):
    assert fold(opcode, types, [immediate(number, types[0]) for number in numbers], 0, None, promises) == wanted


def test_each_rounding_mode_picks_the_right_neighbour():
    for bits in float_operands(Random(0), SINGLE, 1500)[0]:
        exact = float_value(bits, 32)
        if not math.isfinite(exact) or abs(exact) > 65504:
            continue
        modes = (formats.DOWN, formats.UP, formats.TOWARD_ZERO, formats.NEAREST_AWAY, formats.TO_ODD)
        down, up, inward, away, odd = (floats.convert(constant(32, bits), HALF, mode).number() for mode in modes)
        low, high = float_value(down, 16), float_value(up, 16)
        assert low <= exact <= high and abs(down - up) == (low != exact)
        assert inward == min(down, up)
        lean = (Fraction(exact) - Fraction(low)) - (Fraction(high) - Fraction(exact))
        assert away == (max(down, up) if not lean else up if lean > 0 else down)
        assert odd in (down, up) and (odd & 1 or down == up)


def test_frexp_agrees_with_the_host():
    for bits in float_operands(Random(1), SINGLE, 300)[0]:
        fraction, exponent = floats.frexp(constant(32, bits))
        if math.isfinite(value := float_value(bits, 32)):
            assert (float_value(fraction.number(), 32), exponent.number()) == (
                math.frexp(value)[0],
                math.frexp(value)[1] % 2**32,
            )
