"""Many jobs, on this process, on this machine's cores or on a Dask cluster. The last two are one `Executor`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import replace

from lanewise.prove.jobs import Job, Verification
from lanewise.prove.verdicts import Verdict
from lanewise.support.errors import Error, UsageError

SHARES_FOR_A_CLUSTER = 8
CONNECTION_SECONDS = 10

Failure = tuple[type[Error], dict[str, object]]  # an Error, in a form that survives pickling


class Batch:
    """A file that cannot be read or compiled adds to `errors`, and the others go on."""

    def __init__(self, jobs: list[Job], cores: int = 1, scheduler: str | None = None) -> None:
        self.jobs = jobs
        self.cores = cores
        self.scheduler = scheduler
        self.errors: list[Error] = []

    def verdicts(self, progress: Callable[[float], None] = lambda fraction: None) -> Iterator[Verdict]:
        """In the order of the files, and of the functions in each."""
        with ExitStack() as stack:
            executor = self._executor(stack)
            shares = -(-(SHARES_FOR_A_CLUSTER if self.scheduler else self.cores) // len(self.jobs))
            pending = [self._start(executor, job, shares) for job in self.jobs]
            for number, results in enumerate(pending):
                progress(number / len(pending))
                try:
                    yield from results()
                except UsageError:
                    raise
                except Error as error:
                    self.errors.append(error)

    def function_names(self) -> list[str]:
        """Of all that could be checked."""
        return [name for job in self.jobs for name in Verification(replace(job, functions=())).names]

    def _executor(self, stack: ExitStack) -> Executor | None:
        if self.scheduler is not None:
            return _cluster(self.scheduler, stack)
        if self.cores == 1:
            return None
        pool = ProcessPoolExecutor(self.cores)
        stack.callback(pool.shutdown, cancel_futures=True)
        return pool

    def _start(self, executor: Executor | None, job: Job, shares: int) -> Callable[[], Iterable[Verdict]]:
        if executor is None:
            return lambda: Verification(job).verdicts()
        futures = [executor.submit(_work, replace(job, share=(number, shares))) for number in range(shares)]

        def gather() -> Iterable[Verdict]:
            try:
                outcomes = [future.result() for future in futures]
            except Exception as cause:
                raise job.before.locate(Error(f"the process that checked this file was lost: {cause}")) from None
            parts = [_unpacked(outcome) for outcome in outcomes]
            return [parts[number % shares][number // shares] for number in range(sum(map(len, parts)))]

        return gather


def _work(job: Job) -> list[Verdict] | Failure:
    try:
        return list(Verification(job).verdicts())
    except Error as error:
        return type(error), vars(error)


def _unpacked(outcome: list[Verdict] | Failure) -> list[Verdict]:
    if isinstance(outcome, list):
        return outcome
    error = outcome[0]("")
    vars(error).update(outcome[1])
    raise error


def _cluster(address: str, stack: ExitStack) -> Executor:
    try:
        from distributed import Client
    except ImportError:
        raise UsageError("--scheduler takes Dask: run `pip install 'lanewise[dask]'`") from None
    try:
        client = stack.enter_context(Client(address, timeout=CONNECTION_SECONDS))
    except (OSError, ValueError) as cause:
        raise Error(f"cannot reach the scheduler at {address}: {cause}") from None
    executor: Executor = client.get_executor(pure=False)
    return executor
