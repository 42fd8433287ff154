"""What one core does with its share of the replays, on this machine or on another."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

from acqforge.evals.chooser import Runner
from acqforge.evals.kernel import Matern, TabulatedMatern
from acqforge.evals.replay import replay
from acqforge.evals.splits import Case
from acqforge.evals.surrogate import PoolModel
from acqforge.sandbox.failure import CandidateError
from acqforge.sandbox.process import Sandbox
from acqforge.sandbox.signature import Signature, check
from acqforge.tasks.task import Array, Indices, Task

POOL_BYTES = 500_000_000  # of source predictions, kept between jobs
TABLE_BYTES, TABULATED_POINTS = 200_000_000, 2_500  # of kernels' tables; the largest pool that gets one

Outcome = list[Indices] | CandidateError  # the points tried, or why the function failed


@dataclass(frozen=True)
class Share:
    """Part of a job, without its data: batches of replays on one pool, each a case's number and a seed."""

    code: str
    batches: Sequence[Sequence[tuple[int, int]]]
    trials: int
    stop_early: bool


class Pools:
    """Cases with the same sources and points share a pool. Past a budget, pools are made anew each time."""

    def __init__(self) -> None:
        self._kept: dict[object, PoolModel] = {}
        self._tables: dict[object, Matern] = {}

    def of(self, case: Case) -> PoolModel:
        key = (case.surrogate, case.task.keys.tobytes())
        if pool := self._kept.get(key):
            return pool
        pool = case.surrogate.over(case.task.points, partial(self._kernel, case.task))
        if sum(kept.bytes for kept in list(self._kept.values())) < POOL_BYTES:
            pool = self._kept.setdefault(key, pool)
        return pool

    def _kernel(self, task: Task, lengthscales: Array) -> Matern:
        """Tasks that leave each other out have sources of their own, but mostly the same points and settings."""
        key, size = (task.keys.tobytes(), lengthscales.tobytes()), len(task.points)
        if key not in self._tables:
            held = sum(len(table.variances) ** 2 for table in list(self._tables.values()))
            if size > TABULATED_POINTS or 8 * (held + size**2) > TABLE_BYTES:
                return Matern(task.points, lengthscales)
            self._tables[key] = TabulatedMatern(task.points, lengthscales)
        return self._tables[key]


class Worker:
    """Has a sandbox, and keeps a function's process for as long as its shares follow one another."""

    def __init__(self, pools: Pools) -> None:
        self.abandoned = False  # set by another thread, to end a long share after its present batch
        self._pools = pools
        self._sandbox = Sandbox()
        self._process = ExitStack()
        self._loaded: dict[str, tuple[Runner, Signature]] = {}

    def run(self, share: Share, cases: Sequence[Case]) -> Outcome:
        """The points tried in each batch, or the first failure."""
        try:
            runner, signature = self._load(share.code)
            return [
                replay(
                    [(cases[number].task, seed) for number, seed in batch],
                    self._pools.of(cases[batch[0][0]]),
                    runner,
                    signature,
                    share.trials,
                    share.stop_early,
                )
                for batch in share.batches
                if not self.abandoned
            ]
        except CandidateError as error:
            self._unload()
            return error.with_traceback(None)  # its frames hold the replays' arrays

    def close(self) -> None:
        self._unload()
        self._sandbox.close()

    def _load(self, code: str) -> tuple[Runner, Signature]:
        if code not in self._loaded:
            self._unload()
            signature = check(code)
            self._loaded[code] = self._process.enter_context(self._sandbox.load(code)), signature
        return self._loaded[code]

    def _unload(self) -> None:
        self._loaded.clear()
        self._process.close()
