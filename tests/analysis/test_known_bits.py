"""Whatever is claimed of a random expression holds for every pair of inputs."""

from random import Random

import numpy as np

from lanewise.analysis.known_bits import known_ones, known_zeros, sign_bits
from lanewise.driver.choice import options_named
from lanewise.driver.compilation import Compilation
from lanewise.interpret.calls import launch
from lanewise.ir import opcodes as op
from lanewise.support.source import Source

FORMS = [
    *(f"{name} i8 {{0}}, {{1}}" for name in ("and", "or", "xor", "add", "sub", "mul")),
    *(f"{name} i8 {{0}}, {{number}}" for name in ("and", "and", "or", "udiv", "urem")),
    *(f"{name} i8 {{0}}, {{amount}}" for name in ("shl", "lshr", "ashr")),
    *(f"call i8 @llvm.{name}.i8(i8 {{0}}, i8 {{1}})" for name in ("umin", "umax", "smin", "smax", "usub.sat")),
    *(f"{name} i3 %narrow to i8" for name in ("zext", "sext")),
    "select i1 %odd, i8 {0}, i8 {1}",
    "call i8 @llvm.ctpop.i8(i8 {0})",
]


def test_claims_hold_on_every_input():
    claimed = 0
    for seed in range(150):
        random, names, body = Random(seed), ["%x", "%y"], ""
        for n in range(random.randint(1, 5)):
            operands = names[-1], random.choice(names)
            form = random.choice(FORMS).format(*operands, number=random.randint(1, 127), amount=random.randrange(8))
            body += f"%v{n} = {form}\n"
            names.append(f"%v{n}")
        text = f"""define amdgpu_kernel void @f(ptr %out) {{
            %group = call i32 @llvm.amdgcn.workgroup.id.x()
            %item = call i32 @llvm.amdgcn.workitem.id.x()
            %x = trunc i32 %group to i8
            %y = trunc i32 %item to i8
            %narrow = trunc i32 %item to i3
            %odd = trunc i32 %group to i1
            {body}%at = getelementptr [256 x i8], ptr %out, i32 %group, i32 %item
            store i8 {names[-1]}, ptr %at
            ret void
        }}"""
        module = Compilation(Source(text), options_named("gfx900")).module
        value = next(inst for inst in module.functions["f"].insts() if inst.op is op.STORE).args[0]
        results = np.zeros(1 << 16, np.uint8)
        launch(module, "f", [256], [256], [results])
        assert not (results & known_zeros(value)).any(), body
        assert not (~results & known_ones(value)).any(), body
        assert np.isin(results.view(np.int8) >> 8 - sign_bits(value), (0, -1)).all(), body
        claimed += bool(known_zeros(value))
    assert claimed > 50
