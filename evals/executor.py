"""Running many replays of many functions, each in the sandbox, on all the cores at hand."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import groupby, product
from typing import Protocol, Self

import numpy as np
from threadpoolctl import ThreadpoolController

from acqforge.evals.cores import Cores
from acqforge.evals.splits import Case
from acqforge.evals.worker import Outcome, Share
from acqforge.sandbox.failure import CandidateError
from acqforge.sandbox.signature import TRANSFER_INPUTS, check

BATCH_POINTS = 20_000  # replays × points that advance together: more would outgrow the processor's cache
SHARES = 4  # for each core, so that none is left idle for long


@dataclass(frozen=True)
class Job:
    """Replay one function on each case under each seed."""

    code: str
    cases: Sequence[Case]
    seeds: Sequence[int]
    trials: int
    stop_early: bool = True


class Backend(Protocol):
    """Where workers run."""

    @property
    def cores(self) -> int: ...

    def submit(self, share: Share, cases: Sequence[Case]) -> Future[Outcome]:
        """The future of `Worker.run`."""

    def close(self) -> None: ...


class Executor:
    """Its results depend neither on the number of workers nor on where they run."""

    def __init__(self, workers: int | None = None, ray: str | None = None) -> None:
        """On `workers` of this machine's cores, by default all; or on the Ray cluster at the address `ray`."""
        self._backend: Backend
        if ray:
            from acqforge.evals.cluster import Cluster

            self._backend = Cluster(ray)
        else:
            self._backend = Cores(workers)
        self._blas = ThreadpoolController().select(user_api="blas")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._backend.close()

    @contextmanager
    def run(self, jobs: Sequence[Job]) -> Iterator[Iterator[Outcome]]:
        """The outcome of each job, in order: for each case the points tried, seeds × (starts + trials).

        Leaving the block cancels what has not started.
        """
        cores = self._backend.cores  # on a cluster, this is a request
        shares = math.ceil(SHARES * cores / max(len(jobs), 1))
        with self._blas.limit(limits=1):
            submitted = [self._submit(job, shares) for job in jobs]
            try:
                yield map(_gather, jobs, submitted)
            finally:
                for future in (future for futures in submitted for future in futures):
                    future.cancel()

    def _submit(self, job: Job, shares: int) -> list[Future[Outcome]]:
        for case in job.cases:
            case.surrogate.fit()
        parts = _parts(_batches(job), shares)
        futures = [self._backend.submit(Share(job.code, part, job.trials, job.stop_early), job.cases) for part in parts]
        for number, future in enumerate(futures):
            future.add_done_callback(partial(_cancel_if_failed, futures[number + 1 :]))
        return futures


def _batches(job: Job) -> list[Sequence[tuple[int, int]]]:
    """The replays that advance together, each a case's number and a seed: those that the function sees one pool in."""
    try:
        sees_sources = bool(check(job.code).inputs & TRANSFER_INPUTS)
    except CandidateError:  # the worker will report it
        sees_sources = True

    def pool(number: int) -> object:
        task, surrogate = job.cases[number].task, job.cases[number].surrogate
        return task.keys.tobytes(), surrogate if sees_sources else surrogate.plain_key

    batches = []
    for _, numbers in groupby(range(len(job.cases)), pool):
        replays = list(product(numbers, job.seeds))
        batches += _parts(replays, math.ceil(len(replays) * len(job.cases[replays[0][0]].task.values) / BATCH_POINTS))
    return batches


def _cancel_if_failed(later: list[Future[Outcome]], done: Future[Outcome]) -> None:
    """Or an endless loop would be waited for once in each share."""
    if not done.cancelled() and not done.exception() and isinstance(done.result(), CandidateError):
        for future in later:
            future.cancel()


def _parts(items: Sequence, count: int) -> list[Sequence]:
    size = math.ceil(len(items) / count)
    return [items[first : first + size] for first in range(0, len(items), size)]


def _gather(job: Job, futures: list[Future[Outcome]]) -> Outcome:
    batches = []
    for future in futures:
        if isinstance(outcome := future.result(), CandidateError):
            return outcome
        batches += outcome
    return np.split(np.vstack(batches), len(job.cases))
