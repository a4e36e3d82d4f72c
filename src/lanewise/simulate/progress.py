"""A progress bar that appears only on a terminal, and only once a run has turned out to be long."""

from __future__ import annotations

import sys
import time
from typing import Any

PATIENCE = 1.0  # seconds


class Progress:
    def __init__(self, title: str, total: int) -> None:
        self.title = title
        self.total = total
        self.start = time.monotonic()
        self.bar: Any = None

    def __enter__(self) -> Progress:
        return self

    def __exit__(self, *_: object) -> None:
        if self.bar is not None:
            self.bar.stop()

    def show(self, done: int) -> None:
        if self.bar is None:
            if time.monotonic() - self.start < PATIENCE or not (sys.stderr and sys.stderr.isatty()):
                return
            from rich import console, markup, progress

            self.bar = progress.Progress(console=console.Console(stderr=True), transient=True)
            self.bar.add_task(markup.escape(self.title), total=self.total)
            self.bar.start()
        self.bar.update(self.bar.task_ids[0], completed=done)
