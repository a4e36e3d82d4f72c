"""Damaged input gives well-formed IR that prints, or a located error, and never anything else."""

import random
import re

import pytest
from syntax_samples import LANGUAGE, MIR, read

from lanewise.analysis.verifier import verify
from lanewise.support.errors import Error
from lanewise.syntax.printer import print_module

ODD_WORDS = [
    "",
    "0",
    "-1",
    "99999999999999999999999",
    '"',
    "\0",
    "²",
    "void",
    "label",
    "x86_fp80",
    "\n",
    "(",
    "}",
    "%",
    "!",
]


def mutated(text, rng):
    words = re.findall(r"[\w.%@$!#-]+|\s+|.", text)
    for _ in range(rng.choice([1, 1, 2, 4])):
        at = rng.randrange(len(words))
        alike = [word for word in words if word[:1] == words[at][:1]]
        choice = rng.random()
        if choice < 0.05:
            del words[at + 1 :]
        elif choice < 0.15:
            del words[at + 1 : at + rng.randrange(2, 20)]
        else:
            words[at] = rng.choice(alike if choice < 0.55 else words if choice < 0.75 else ODD_WORDS)
    return "".join(words)


def check(text):
    try:
        module = read(text)
    except Error as error:
        assert error.line > 0 and error.column > 0, error
        return
    for function in module.functions.values():
        if function.blocks:
            verify(function)
    print_module(module)


@pytest.mark.parametrize("text", [LANGUAGE, MIR], ids=["llvm", "mir"])
def test_mutations(text):
    rng = random.Random(1)
    for _ in range(500):
        check(mutated(text, rng))
