"""What must hold for any input at all: a result or an error that says where, and no other exception.

The tests call these on seeded mutations. To search with coverage, `pip install atheris` and run

    python tests/hostile_inputs.py text|object CORPUS_FOLDER -max_total_time=300
"""

import random
import re
import sys

TARGETS = ["gfx900", "tahiti", "rv64gcv_zvfh", "rv32gcv"]
ODD_WORDS = ["", "0", "-1", "9" * 23, '"', "\0", "²", "void", "label", "x86_fp80", "\n", "(", "}", "%", "!"]
ODD_WORDS += [str(number) for number in (1 << 31, 1 << 32, 1 << 62, (1 << 64) - 1, -1 << 63)]


def mutated(text, rng):
    """Most changes put a word in the place of one like it, so that many mutants still parse."""
    words = re.findall(r"[\w.%@$!#-]+|\s+|.", text) or [""]
    for _ in range(rng.choice([1, 1, 2, 4])):
        at = rng.randrange(len(words))
        alike = [word for word in words if word[:1] == words[at][:1]]
        choice = rng.random()
        if choice < 0.03:
            del words[at + 1 :]
        elif choice < 0.1:
            del words[at + 1 : at + rng.randrange(2, 20)]
        else:
            words[at] = rng.choice(alike if choice < 0.6 else words if choice < 0.8 else ODD_WORDS)
    return "".join(words)


def check_text(text, target):
    from lanewise.analysis.verifier import verify
    from lanewise.driver.choice import options_named
    from lanewise.driver.compilation import Compilation
    from lanewise.support.errors import Error, UsageError
    from lanewise.support.source import Source
    from lanewise.syntax.reading import is_mir

    source = Source(text)
    try:
        compilation = Compilation(source, options_named(target))
    except Error as error:
        assert isinstance(error, UsageError) or (error.line > 0 and error.column > 0), error
        return
    for function in compilation.module.functions.values():
        if function.blocks:
            verify(function)
    try:
        compilation.run(["legalizer"] if is_mir(source) else None)
        for kind in ["mir"] if is_mir(source) else ["asm", "obj"]:
            compilation.output(kind)
    except Error:
        return
    assert not [str(error) for error in compilation.errors if "a fault in lanewise" in error.message]


def check_object(data):
    """Load it, and run each kernel or function a little way."""
    import numpy as np

    from lanewise.ir.code import Function
    from lanewise.ir.signature import Parameter, Part, Signature, void_signature
    from lanewise.ir.types import pointer
    from lanewise.simulate.gcn.code_object import load
    from lanewise.simulate.riscv.calls import call
    from lanewise.support.errors import Error

    buffer = np.zeros(64, np.uint32)
    try:
        if data[18:19] == b"\xf3":
            address = Parameter("p", [Part(pointer(0, 32 * max(data[4] & 2, 1)))], 8, 8, {})
            call(data, Function("f", Signature([address], void_signature().result)), [buffer], 128, 200)
        else:
            load(data).launch("f", (1, 1, 1), (4, 1, 1), [buffer], max_steps=200)
    except Error:
        return


def _search(kind):
    import atheris

    with atheris.instrument_imports(include=["lanewise"]):
        import lanewise.simulate.gcn.code_object
        import lanewise.simulate.riscv.calls
        import lanewise.syntax.llvm.module
        import lanewise.syntax.mir.documents
        import lanewise.targets.gcn.target
        import lanewise.targets.riscv.target  # noqa: F401

    def on_text(data):
        check_text(data.decode(errors="surrogateescape"), TARGETS[len(data) % len(TARGETS)])

    def mutate_text(data, most, seed):
        if seed % 4 == 0:
            return atheris.Mutate(data, most)
        text = mutated(data.decode(errors="surrogateescape"), random.Random(seed))
        return text.encode(errors="surrogateescape")[:most]

    if kind == "text":
        atheris.Setup(sys.argv, on_text, custom_mutator=mutate_text)
    else:
        atheris.Setup(sys.argv, check_object)
    atheris.Fuzz()


if __name__ == "__main__":
    _search(sys.argv.pop(1))
