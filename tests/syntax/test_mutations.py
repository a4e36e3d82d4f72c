"""Damaged input, from the parser or loader to the output."""

import random

import pytest
from hostile_inputs import TARGETS, check_object, check_text, mutated
from syntax_samples import LANGUAGE, MIR

import lanewise

SMALL = """@g = addrspace(1) global [2 x i32] [i32 1, i32 2]
define CONVENTION void @f(ptr addrspace(1) %p) {
  %v = load <2 x i32>, ptr addrspace(1) @g
  store <2 x i32> %v, ptr addrspace(1) %p
  ret void
}"""


@pytest.mark.parametrize("text", [LANGUAGE, MIR], ids=["llvm", "mir"])
def test_mutated_text(text):
    rng = random.Random(1)
    for turn in range(200):
        check_text(mutated(text, rng), TARGETS[turn % (2 if text is MIR else len(TARGETS))])


@pytest.mark.parametrize(("target", "convention"), [("gfx900", "amdgpu_kernel"), ("rv64gcv", "")])
def test_mutated_objects(target, convention):
    sound, rng = lanewise.compile(SMALL.replace("CONVENTION", convention), target=target).object, random.Random(1)
    places = [place for place, byte in enumerate(sound) if byte]
    for _ in range(150):
        damaged = bytearray(sound)
        damaged[min(rng.choice(places) + rng.randrange(3), len(sound) - 1)] = rng.randrange(256)
        check_object(bytes(damaged))
