"""How fast the GCN simulator runs: a saxpy of a million elements, and a tiled 256 x 256 matrix multiply.

The exit status is 1 if a result is wrong or a run takes longer than its limit. The multiply needs clang.
"""

import sys
import time
from pathlib import Path

import numpy as np

import lanewise

EXAMPLES = Path(__file__).parents[1] / "examples"
RANDOM = np.random.default_rng(0)


def saxpy():
    program = lanewise.compile(EXAMPLES / "saxpy.ll", target="gfx900")
    x, y = RANDOM.random((2, 1 << 20), np.float32)
    expected = 2 * x + y
    return lambda: program.launch("saxpy", (len(x) // 64, 1, 1), (64, 1, 1), [2.0, x, y]), y, expected


def matmul():
    program = lanewise.compile(EXAMPLES / "kernels" / "matmul.cl", target="gfx900")
    a, b, c = RANDOM.random((3, 256, 256), np.float32)
    return lambda: program.launch("matmul", (16, 16, 1), (16, 16, 1), [a, b, c, 256]), c, a @ b


def main():
    passed = True
    for prepare, limit in ((saxpy, 1.0), (matmul, 5.0)):
        launch, result, expected = prepare()
        start = time.process_time()
        launch()
        seconds = time.process_time() - start
        is_right = np.allclose(result, expected, rtol=1e-4)
        print(f"{prepare.__name__:8}{seconds:6.2f} s of CPU, limit {limit:.0f} s{'' if is_right else ', WRONG'}")
        passed &= is_right and seconds < limit
    return passed


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
