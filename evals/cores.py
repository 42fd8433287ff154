"""Workers on this machine's cores.

Each starts as a thread, which costs nothing and shares the tables. But on small pools numpy's calls are so short
that threads mostly wait for the interpreter's lock, so once there proves to be much work they move to processes.
"""

from __future__ import annotations

import os
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from multiprocessing.connection import Connection

from threadpoolctl import threadpool_limits

from acqforge.evals.splits import Case
from acqforge.evals.worker import Outcome, Pools, Share, Worker
from acqforge.tasks.errors import InputError

THREAD_SECONDS = 2.0  # of work, after which a process, which takes about one to start, is likely to pay
SMALL_POOL, SMALL_DATA = 10_000, 5_000_000  # points; numbers in all the tables that a process would get a copy of


class Cores:
    def __init__(self, workers: int | None) -> None:
        if workers is not None and workers < 1:
            raise InputError(f"The number of workers must be 1 or more, not {workers}.")
        available = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        self.cores = workers or available or 1
        self._threads = ThreadPoolExecutor(self.cores, "replay")
        self._local = threading.local()
        self._all: list[_Core] = []
        self._pools = Pools()

    def submit(self, share: Share, cases: Sequence[Case]) -> Future[Outcome]:
        return self._threads.submit(self._run, share, cases)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for core in self._all:
            core.abandon()
        self._threads.shutdown()
        for core in self._all:
            core.close()

    def _run(self, share: Share, cases: Sequence[Case]) -> Outcome:
        if not hasattr(self._local, "core"):
            self._local.core = _Core(self._pools)
            self._all.append(self._local.core)
        # One thread can stay: it has the lock to itself.
        return self._local.core.run(share, cases, may_move=self._local.core is not self._all[0])


class _Core:
    """A worker in this thread, and in time another in a process of its own."""

    def __init__(self, pools: Pools) -> None:
        self._worker, self._seconds = Worker(pools), 0.0
        self._process: _Process | None = None

    def run(self, share: Share, cases: Sequence[Case], may_move: bool) -> Outcome:
        if may_move and self._seconds >= THREAD_SECONDS and _small(cases):
            self._process = self._process or _Process()
            return self._process.run(share, cases)
        began = time.monotonic()
        outcome = self._worker.run(share, cases)
        self._seconds += time.monotonic() - began
        return outcome

    def abandon(self) -> None:
        """From another thread: end the present share soon."""
        self._worker.abandoned = True
        if self._process:
            self._process.child.kill()  # its sandbox ends with it

    def close(self) -> None:
        self._worker.close()
        if self._process:
            self._process.close()


def _small(cases: Sequence[Case]) -> bool:
    surrogates = {case.surrogate for case in cases}
    tasks = {source.task for surrogate in surrogates for source in surrogate.sources} | {case.task for case in cases}
    largest = max(len(case.task.values) for case in cases)
    return largest <= SMALL_POOL and sum(task.points.size for task in tasks) <= SMALL_DATA


class _Process:
    """Not of `multiprocessing`, which would run the user's script again, or fork a process that holds a model."""

    def __init__(self) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            self.child = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=theirs.fileno(),
                env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
                start_new_session=True,  # out of reach of the terminal's Ctrl-C
            )
        self._connection = Connection(ours.detach())
        self._sent: dict[tuple[Case, ...], int] = {}

    def run(self, share: Share, cases: Sequence[Case]) -> Outcome:
        new = (key := tuple(cases)) not in self._sent
        try:
            self._connection.send((share, self._sent.setdefault(key, len(self._sent)), key if new else None))
            outcome, error = self._connection.recv()
        except (EOFError, OSError):
            raise ConnectionError("A worker's process was killed. If memory ran out, use fewer workers.") from None
        if error:
            raise error
        return outcome

    def close(self) -> None:
        self._connection.close()
        self.child.kill()
        self.child.wait()


def _serve() -> None:
    """The life of a worker's process: it ends when its owner hangs up."""
    connection, kept = Connection(0), dict[int, Sequence[Case]]()
    with threadpool_limits(1), closing(Worker(Pools())) as worker, suppress(EOFError, ConnectionError):
        while True:
            share, number, cases = connection.recv()
            try:
                connection.send((worker.run(share, kept.setdefault(number, cases)), None))
            except Exception as error:
                connection.send((None, error))


if __name__ == "__main__":
    _serve()
