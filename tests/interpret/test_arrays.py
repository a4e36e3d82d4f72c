"""Arrays agree with Python ints on every primitive. As the host's floats do the work, this checks `softfloat` too."""

import random

import numpy as np
import pytest
from operations import FLOAT_OPERATIONS, INTEGER_OPERATIONS, float_operands, integer_operands

from lanewise.interpret.arrays import dtype_of, from_array, to_array
from lanewise.semantics.bits import constant
from lanewise.semantics.formats import BFLOAT, DOUBLE, HALF, SINGLE


def assert_agree(name, operation, width, columns):
    arrays = [from_array(np.array(column, dtype=object), width) for column in columns]
    for operands, rows in [
        (arrays, zip(*columns, strict=True)),
        (
            [arrays[0], constant(width, columns[1][0]), arrays[2]],
            ((a, columns[1][0], c) for a, _, c in zip(*columns, strict=True)),
        ),
    ]:
        result = operation(*operands)
        assert to_array(result).dtype == dtype_of(result.width), name
        for row, got in zip(rows, np.broadcast_to(to_array(result), len(columns[0])), strict=True):
            assert operation(*(constant(width, n) for n in row)).number() == int(got), (name, list(map(hex, row)))


@pytest.mark.parametrize("width", [1, 2, 7, 8, 16, 24, 32, 33, 64, 65, 128])
def test_integers(width):
    for name, operation in INTEGER_OPERATIONS.items():
        assert_agree(name, operation, width, integer_operands(random.Random(width), width, 40))


@pytest.mark.parametrize("format", [HALF, BFLOAT, SINGLE, DOUBLE], ids=repr)
def test_floats(format):
    for name, operation in FLOAT_OPERATIONS.items():
        columns = float_operands(random.Random(name), format, 150)
        assert_agree(name, lambda *operands, run=operation: run(format, *operands), format.width, columns)
