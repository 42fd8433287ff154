"""What a replay's choices are worth: regret, its area, and the paper's score."""

from __future__ import annotations

import zlib

import numpy as np

from acqforge.tasks.task import Array, Indices, Task

STARTS = 5


def starts(task: Task, seed: int) -> Indices:
    """The random points that every method's replay of this task and seed begins with."""
    rng = np.random.default_rng([seed, zlib.crc32(task.name.encode())])
    return rng.choice(len(task.values), STARTS, replace=False)


def standardize(values: Array) -> Array:
    """Each row at mean 0 and standard deviation 1, or all zeros if its values are equal."""
    if not values.size:
        return values
    centred = values - values[..., :1]  # exact for equal values, where subtracting the mean leaves rounding
    centred -= centred.sum(axis=-1, keepdims=True) / values.shape[-1]
    spread = np.sqrt(np.vecdot(centred, centred)[..., None] / values.shape[-1])
    return centred / np.where(spread > 0, spread, 1.0)


def regret(task: Task, tried: Indices) -> Array:
    """(best so far − optimum) / (worst − optimum) after the starts and after each trial.

    `tried` is replays × (starts + trials); the result is replays × (1 + trials).
    """
    optimum, span = task.values.min(), np.ptp(task.values)
    best = np.minimum.accumulate(task.values[tried], axis=-1)[..., STARTS - 1 :]
    return (best - optimum) / (span or 1.0)


def reaches(tried: Array, chosen: Array) -> Array:
    """How much a function explores: the distance from each trial's choice to the nearest point tried before it.

    `tried` is replays × (starts + trials) × d, `chosen` is replays × trials × d, and the result replays × trials.
    """
    lengths = np.vecdot(chosen, chosen)[:, :, None] + np.vecdot(tried, tried)[:, None]
    squared = lengths - 2 * chosen @ tried.swapaxes(1, 2)
    earlier = np.tri(chosen.shape[1], tried.shape[1], k=STARTS - 1, dtype=bool)
    return np.sqrt(np.abs(squared.min(axis=2, where=earlier, initial=np.inf)))


def regret_area(curves: Array) -> Array:
    """The mean regret over the trials."""
    return curves[..., 1:].mean(axis=-1)


def score(curves: Array) -> Array:
    """The paper's Equation 1, from 0 to 2: the share of the first regret removed, plus the trials to spare.

    The equation divides by zero where a start is already the optimum; such a replay scores 2.
    """
    first, last = curves[..., 0], curves[..., -1]
    removed = 1 - np.divide(last, first, out=np.zeros_like(first), where=first > 0)
    trials = curves.shape[-1] - 1
    needed = np.minimum(np.count_nonzero(curves, axis=-1), trials)
    return removed + 1 - needed / trials
