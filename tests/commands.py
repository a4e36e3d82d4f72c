"""Run the installed commands as a user would."""

import subprocess
from pathlib import Path
from shutil import which
from sysconfig import get_path

ROOT = Path(__file__).parent.parent
EXAMPLES = ROOT / "examples"


def program(name):
    return which(name, path=get_path("scripts")) or which(name)


def command(name, *arguments, **options):
    words = [program(name), *map(str, arguments)]
    done = subprocess.run(words, capture_output=True, text=True, timeout=120, check=False, **options)
    assert "Traceback" not in done.stderr, done.stderr
    return done
