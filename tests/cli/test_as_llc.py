"""lanewise-llc in llc's place: under lit and FileCheck, and read by scripts that expect llc's layout."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from commands import ROOT, command, program
from oracles import run, tool

# What LLVM's scripts for updating CHECK lines go by: the label with its comment, the first block, and the end marker.
LANDMARKS = re.compile(r"^(?:\w+: +[;#] @\w+|[;#] %bb\.0:|\.Lfunc_end\d+:)", re.M)


def test_the_lit_suite_passes(tmp_path):
    tools = Path(tool("FileCheck-22")).resolve().parent
    path = os.pathsep.join([str(Path(program("lanewise-llc")).parent), str(tools), os.environ["PATH"]])
    suite = shutil.copytree(ROOT / "tests/lit", tmp_path / "lit")
    with (suite / "lit.cfg.py").open("a") as config:
        config.write("import os\nconfig.environment.update(os.environ)\n")
    words = [sys.executable, "-c", "from lit.main import main; main()", "-v", "-j1", suite]
    done = subprocess.run(words, capture_output=True, text=True, env=os.environ | {"PATH": path}, check=False)
    assert done.returncode == 0 and "Passed: 3" in done.stdout, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("modifiers.ll", ["-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx900"]),
        ("lengths.ll", ["-mtriple=riscv64", "-mattr=+v"]),
    ],
)
def test_functions_begin_and_end_as_in_llcs_assembly(name, flags):
    words = [*flags, ROOT / "tests/lit" / name, "-o", "-"]
    ours, theirs = command("lanewise-llc", *words).stdout, run("llc-22", *words)
    assert LANDMARKS.findall(ours) == LANDMARKS.findall(theirs) != []
