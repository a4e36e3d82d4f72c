"""The Python API."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import lanewise

EXAMPLES = Path(__file__).parents[2] / "examples"

SAXPY = (EXAMPLES / "saxpy.ll").read_text()
MINIMUM = (EXAMPLES / "minimum.ll").read_text()


def test_a_saved_code_object_loads_and_runs(tmp_path):
    (tmp_path / "saxpy.hsaco").write_bytes(lanewise.compile(SAXPY, target="tonga").object)
    x, y = np.arange(70, dtype=np.float32), np.ones(70, np.float32)
    lanewise.load(tmp_path / "saxpy.hsaco").launch("saxpy", (1, 1, 1), (64, 1, 1), [np.float32(3).tobytes(), x, y])
    assert (y[:64] == 3 * x[:64] + 1).all() and (y[64:] == 1).all()


def test_a_program_knows_the_types_of_its_arguments():
    x, y = np.ones(1, np.float32), np.zeros(1, np.float32)
    lanewise.compile(SAXPY, target="fiji").launch("saxpy", args=[2, x, y])
    assert y[0] == 2


def test_anything_whose_text_is_ir_compiles():
    class Module:
        def __str__(self):
            return 'target triple = "riscv32"\ndefine i32 @"twice é"(i32 %".1") {\n%"r" = add i32 %".1", %".1"\nret i32 %"r"\n}'

    assert lanewise.compile(Module()).call("twice é", -4) == -8


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: lanewise.compile("saxpy.ll", target="fiji"), "pass pathlib.Path"),
        (lambda: lanewise.compile("define void @f() {\n  bogus\n}", target="fiji"), "<input>:2:3: error"),
        (lambda: lanewise.compile(SAXPY, target="rv64gcv"), "saxpy"),
        (lambda: lanewise.compile(SAXPY, target="fiji").call("saxpy"), "use `launch`"),
        (lambda: lanewise.compile(SAXPY, target="fiji").launch("saxpy", groups=1.5), "positive integers"),
        (lambda: lanewise.compile(MINIMUM, target="rv64gcv_zvfh").call("minimun"), "did you mean 'minimum'"),
        (lambda: lanewise.compile(MINIMUM, target="rv64gcv_zvfh").call("minimum", 1, 2, 3, vlen=100), "(?i)vlen"),
        (lambda: lanewise.load(EXAMPLES / "saxpy.ll"), "saxpy.ll: error"),
        (lambda: lanewise.load(EXAMPLES / "absent"), "cannot read"),
    ],
)
def test_every_mistake_is_a_lanewise_error(attempt, message):
    with pytest.raises(lanewise.Error, match=message):
        attempt()


def compile_both(_):
    return lanewise.compile(SAXPY, target="gfx900").object + lanewise.compile(MINIMUM, target="rv32gcv_zvfhmin").object


def test_threads_that_compile_at_once_from_a_cold_start_agree():
    assert subprocess.run([sys.executable, __file__], capture_output=True, check=False).stdout == compile_both(0)


if __name__ == "__main__":
    sys.setswitchinterval(1e-5)
    with ThreadPoolExecutor(6) as pool:
        (only,) = set(pool.map(compile_both, range(12)))
    sys.stdout.buffer.write(only)
