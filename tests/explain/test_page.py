"""The page, in a real browser."""

import json
import os
import re
from html import unescape

from commands import EXAMPLES, command
from oracles import run, tool

# Acts as a reader would, and leaves what it saw in the title.
READER = """<script>
const seen = {}, [source, first, second] = all("section:not([hidden]) article");
const shown = within => all(".stage:not([hidden])", within).map(stage => stage.innerText).join();
all("div[data-line]", source).find(row => row.innerText.includes("llvm.fma"))
  .dispatchEvent(new MouseEvent("mouseover", {bubbles: true}));
seen.lit = [first, second].map(column => all(".stage:not([hidden]) div.lit", column).map(row => row.innerText).join());
all("button", first).find(button => button.innerText == "legalizer").click();
seen.legalized = shown(first);
seen.plots = all("svg", second).map(plot => plot.querySelector("polygon").getBBox().height);
seen.reasons = all("tr", second).length;
document.title = JSON.stringify(seen);
</script>"""


def test_pointing_at_a_line_lights_up_its_instructions(tmp_path):
    page = command("lanewise", "explain", EXAMPLES / "saxpy.ll", "--target", "tahiti", "--target", "gfx900").stdout
    assert not re.search(r"src=|href=|url\(", page)
    (tmp_path / "page.html").write_text(page + READER)
    flags = "--headless --disable-gpu --no-first-run --disable-background-networking --disable-component-update"
    flags += " --disable-quic --disable-sync" + " --no-sandbox" * (os.geteuid() == 0)
    dom = run(
        "chromium", *flags.split(), f"--user-data-dir={tmp_path}", "--dump-dom", (tmp_path / "page.html").as_uri()
    )
    seen = json.loads(unescape(re.search("<title>(.*)</title>", dom)[1]))
    assert all("v_fma_f32" in text and "store" not in text for text in seen["lit"])
    assert "G_STORE" in seen["legalized"]
    assert len(seen["plots"]) == 2 and min(seen["plots"]) > 0
    assert seen["reasons"] > 0


def test_names_cannot_inject_markup():
    text = 'define i32 @"<img src=x>"(i32 %"</div><b>") {\n  ret i32 %"</div><b>" ; <script>alert(1)</script>\n}\n'
    page = command("lanewise", "explain", "-", "--target", "rv64gc", input=text).stdout
    assert "&lt;img src=x&gt;" in page
    assert "<img" not in page and "<b>" not in page and "<script>alert" not in page


def test_each_target_gets_its_own_ir_from_c(tmp_path):
    tool("clang-22")
    (tmp_path / "f.c").write_text("int g(int); int f(int x) { return g(x) + 1; }")
    page = command("lanewise", "explain", tmp_path / "f.c", "--target", "rv64gc", "--target", "gfx900").stdout
    assert page.count("<h2>Source</h2>") == 2
    for source, call, after in ((1, "call", "addiw"), (2, "s_swappc_b64", "v_add_u32")):
        lines = [int(re.search(rf'"{source}:(\d+)" class="">\t{name}', page)[1]) for name in (call, after)]
        assert lines[1] == lines[0] + 1


def test_mir_is_shown_up_to_the_legalizer():
    page = command("lanewise", "explain", EXAMPLES / "smin.mir", "--target", "tahiti").stdout
    assert re.findall(r"<button.*>(.*)</button>", page) == ["irtranslator", "legalizer"]
