"""What both commands do alike: write a file whole, report errors, and end."""

from __future__ import annotations

import os
import sys

from lanewise.support.errors import Error, UsageError
from lanewise.support.hints import Callable, Final

INTERRUPTED: Final = 130
PIPE_CLOSED: Final = 141


def report(error: Error) -> None:
    print(error, file=sys.stderr)


def write_output(path: str, data: bytes) -> None:
    """`-` is standard output. A file appears whole or not at all; a device or pipe is written in place."""
    if path == "-":
        sys.stdout.buffer.write(data)
        return
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            _write(path, data)
        else:
            _replace(os.path.realpath(path), data)
    except BrokenPipeError:
        raise
    except OSError as cause:
        error = Error(f"cannot write the file: {cause.strerror}")
        error.path = path
        raise error from None


def _write(path: str, data: bytes) -> None:
    with open(path, "wb") as file:
        file.write(data)


def _replace(path: str, data: bytes) -> None:
    draft = os.path.join(os.path.dirname(path), f".lanewise-{os.getpid()}")
    try:
        _write(draft, data)
        os.replace(draft, path)
    finally:
        if os.path.exists(draft):
            os.unlink(draft)


def exit_status(command: Callable[[list[str]], int], arguments: list[str]) -> int:
    """Run a command: 0 if done, 1 if the input is wrong, 2 if the call is."""
    try:
        status = command(arguments)
        sys.stdout.flush()
    except Error as error:
        report(error)
        return 2 if isinstance(error, UsageError) else 1
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or the interpreter's last flush would complain
        return PIPE_CLOSED
    except OSError as cause:
        report(Error(str(cause)))
        return 1
    return status
