"""Run random programs compiled and interpreted, and print each one on which the two differ, shrunk."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from concurrent.futures import ProcessPoolExecutor

from lanewise.cli.values import parse_count
from lanewise.fuzz.trials import Trial
from lanewise.support.errors import UsageError

BATCH = 256  # seeds handed to the workers at a time


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--target", required=True, help="a GPU such as gfx900, or an ISA string such as rv64gcv_zvfh")
    parser.add_argument("--seed", type=int, default=0, help="of the first program; each next one's is one more")
    parser.add_argument("--count", type=int, default=100, help="how many programs (default: 100)")
    parser.add_argument("--compiler", default="", metavar="LLC", help="test this command, such as llc-22, instead")
    parser.add_argument("--jobs", type=parse_count, default=1, metavar="N", help="use this many cores")


def run(arguments: Namespace) -> int:
    if arguments.seed < 0 or arguments.count < 1:
        raise UsageError("the seed is at least 0, and the count at least 1")
    trial, end = Trial(arguments.target, arguments.compiler), arguments.seed + arguments.count
    failures = 0
    with ProcessPoolExecutor(arguments.jobs) as pool:
        for first in range(arguments.seed, end, BATCH):
            for finding in (pool.map if arguments.jobs > 1 else map)(trial, range(first, min(first + BATCH, end))):
                if finding is not None:
                    failures += 1
                    print(finding, flush=True)
    print(f"; {arguments.count} programs, {failures} failed")
    return int(failures > 0)
