"""Work in a child process, so that a solver that hangs, crashes or runs out of memory costs one answer."""

from __future__ import annotations

import os
import resource
import signal
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from multiprocessing.connection import Connection, Pipe
from typing import NoReturn, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_EXTRA_BYTES = 4 << 30
PATIENCE = 10  # times the limit on processor time, before a child that gets none is given up


def each_isolated(work: Callable[[Item], Result], items: Sequence[Item], seconds: float) -> Iterator[Result | None]:
    """`work(item)` for each item, or None where that ended the process or took more than `seconds` of its time."""
    done = 0
    while done < len(items):
        reader, writer = Pipe(duplex=False)
        child = os.fork()
        if not child:
            reader.close()
            _serve(work, items[done:], seconds, writer)
        writer.close()
        try:
            while done < len(items):
                result: Result | None = _receive(reader, PATIENCE * seconds)
                done += 1
                yield result
                if result is None:
                    break
        finally:
            reader.close()
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)


def _receive(reader: Connection, seconds: float) -> Result | None:
    try:
        return reader.recv() if reader.poll(seconds) else None
    except EOFError:
        return None


def _serve(work: Callable[[Item], Result], items: Sequence[Item], seconds: float, writer: Connection) -> NoReturn:
    try:
        _limit_memory()
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
        for item in items:
            signal.setitimer(signal.ITIMER_PROF, seconds)
            writer.send(work(item))
    except Exception:
        if os.environ.get("LANEWISE_TRACEBACK"):
            traceback.print_exc()
            sys.stderr.flush()
    finally:
        os._exit(0)


def _limit_memory() -> None:
    try:
        with open("/proc/self/statm") as file:
            used = int(file.read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + MOST_EXTRA_BYTES, resource.getrlimit(resource.RLIMIT_AS)[1]))
    except (OSError, ValueError):
        pass  # no /proc, or a lower limit holds already
