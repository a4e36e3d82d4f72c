"""Each input on the page of llc's faults is refuted as llc compiles it, and not as lanewise does."""

import re
from pathlib import Path

import oracles
import pytest

import lanewise

PAGE = (Path(__file__).parents[2] / "docs" / "llc-faults.md").read_text()
FAULTS = re.findall(r"```(mir|llvm)\n([#;] (.*)\n[\s\S]*?)```", PAGE)


@pytest.mark.parametrize(("syntax", "text", "options"), FAULTS, ids=range(len(FAULTS)))
def test_llc_is_refuted_and_lanewise_is_not(syntax, text, options, tmp_path):
    source, result = tmp_path / ("fault.mir" if syntax == "mir" else "fault.ll"), tmp_path / "result"
    source.write_text(text)
    oracles.run("llc-22", *options.split(), source, "-o", result, *["-filetype=obj"] * (syntax == "llvm"))
    assert lanewise.verify(source, result)[0].verdict == "refuted"
    cpu = re.search(r"-mcpu=(\w+)", options)
    ours = lanewise.verify(source, target=cpu[1] if cpu else "rv64gcv_zvfhmin_zvfbfmin", timeout=0.2)[0]
    assert ours.verdict in ("proved", "tested"), str(ours)
