"""How long `lanewise verify` takes for each file and target: on the examples, or on the files of the folders named.

The exit status is 1 if a function is refuted or a run takes longer than the limit.
"""

import json
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

EXAMPLES = Path(__file__).parents[1] / "examples"
LIMIT = 30  # seconds


def targets(path):
    is_riscv = any(word in path.read_text() for word in ("riscv", "@llvm.vp."))
    return ["rv64gcv_zvfh", "rv64gcv_zvfhmin"] if is_riscv else ["tahiti", "fiji", "gfx900"]


def verify(path, target):
    words = [Path(sys.executable).with_name("lanewise"), "verify", "--json", path, "--target", target]
    start = time.perf_counter()
    done = subprocess.run(words, stdout=subprocess.PIPE, text=True, check=False)
    seconds = time.perf_counter() - start
    counts = Counter(row["verdict"] for row in json.loads(done.stdout or "[]"))
    verdicts = ", ".join(f"{count} {verdict}" for verdict, count in counts.items())
    print(f"| {path.name} | {target} | {verdicts} | {seconds:.1f} s |", flush=True)
    return done.returncode == 0 and seconds < LIMIT


def main():
    folders = map(Path, sys.argv[1:] or [EXAMPLES])
    files = [file for folder in folders for file in sorted(folder.iterdir()) if file.suffix in (".ll", ".mir")]
    print("| File | Target | Verdicts | Time |\n| --- | --- | --- | --- |")
    passed = [verify(file, target) for file in files for target in targets(file)]
    return bool(passed) and all(passed)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
