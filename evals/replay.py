"""Replays: simulated optimizations of a task whose values are all known."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from acqforge.evals.chooser import Chooser, Runner
from acqforge.evals.measures import STARTS, starts
from acqforge.evals.surrogate import PoolModel
from acqforge.sandbox.failure import CandidateError
from acqforge.sandbox.signature import Signature
from acqforge.tasks.task import Indices, Task

FLAT_CALLS = 10  # a good function's scores can be level now and then, but not this often without exception


def replay(
    runs: Sequence[tuple[Task, int]],
    pool: PoolModel,
    runner: Runner,
    signature: Signature,
    trials: int,
    stop_early: bool = True,
) -> Indices:
    """The points tried on each task under its seed: runs × (starts + trials).

    No later choice can change the regret of a replay that has found the optimum, so with `stop_early` it
    ends there. A row that ends early is filled up with its first start.
    """
    first = np.array([starts(task, seed) for task, seed in runs])
    tried = np.hstack([first, np.repeat(first[:, :1], trials, axis=1)])
    last = min(STARTS + trials, len(pool.points))
    chooser = Chooser(pool, runner, signature, [seed for _, seed in runs], trials, capacity=last - 1)
    truth = np.array([task.values for task, _ in runs])
    optima = truth.min(axis=1)
    latest, calls, flat_calls = first, 0, 0
    for column in range(STARTS, last):
        values = truth[chooser.replays[:, None], latest]
        chooser.observe(latest, values)
        if stop_early and not (going := values.min(axis=1) > optima[chooser.replays]).all():
            if not going.any():
                break
            chooser.keep(going)
        chosen, flat = chooser.choose()
        tried[chooser.replays, column] = chosen
        latest = chosen[:, None]
        calls, flat_calls = calls + len(flat), flat_calls + int(flat.sum())
    if flat_calls == calls >= FLAT_CALLS:
        raise CandidateError("constant", "the function gives every point the same score")
    return tried
