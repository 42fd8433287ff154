"""What a source task says about points that it may never have tried."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from acqforge.evals.fitting import Fit, fit
from acqforge.evals.kernel import Matern, Settings
from acqforge.evals.measures import standardize
from acqforge.tasks.task import Array, Indices, Task, point_keys

PEAK_SHARE = 0.07  # of a source's points
CENTRES = 600  # a larger table is regressed on this many of its points
REGRESSED_ROWS = 20_000
CHUNK = 2_000  # rows of a kernel matrix at a time
LOWEST_NOISE = 1e-5


class Source:
    def __init__(self, task: Task) -> None:
        self.task = task
        self.regressions: dict[object, tuple[Matern, Array]] = {}  # kept for `source_values`

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"regressions": {}}  # another thread may be adding to them

    @cached_property
    def values(self) -> Array:
        """Standardized. Rounding to single precision removes the last trace of the table's units."""
        return standardize(self.task.values).astype(np.float32).astype(float)

    @cached_property
    def layout(self) -> bytes:
        """Equal for tables with the same points and replicates."""
        return hashlib.sha256(self.task.keys.tobytes() + self.task.counts.tobytes()).digest()

    @cached_property
    def fit(self) -> Fit:
        return fit(self.task.points, self.values, self.task.groups)

    def peak_height(self, values: Array) -> Array:
        """1 at the source's best value, falling to 0 at the edge of its best few."""
        edge, best = self._peak
        return np.clip((edge - values) / (edge - best or 1.0), 0, 1.5)

    @cached_property
    def _peak(self) -> tuple[float, float]:
        return float(np.quantile(self.values, PEAK_SHARE)), float(self.values.min())


def source_values(sources: Sequence[Source], points: Array, settings: Settings) -> Array:
    """S × M: the measured value where a source has one, and a GP's mean elsewhere."""
    keys, values = point_keys(points), np.empty((len(sources), len(points)))
    alike: dict[bytes, list[int]] = defaultdict(list)  # sources on the same points share all of a GP's work
    for row, source in enumerate(sources):
        alike[source.layout].append(row)
    for rows in alike.values():
        group = tuple(sources[row] for row in rows)
        own_keys, regressions = group[0].task.keys, group[0].regressions
        nearest = np.minimum(np.searchsorted(own_keys, keys), len(own_keys) - 1)
        values[rows] = [source.values[nearest] for source in group]
        if len(unmeasured := np.flatnonzero(own_keys[nearest] != keys)):
            if (key := (settings.lengthscales.tobytes(), group)) not in regressions:
                regressions[key] = _regress(group, settings)
            kernel, weights = regressions[key]
            for columns in _chunks(unmeasured):
                values[np.array(rows)[:, None], columns] = (kernel(points[columns]) @ weights).T
    return values


def _regress(group: Sequence[Source], settings: Settings) -> tuple[Matern, np.ndarray]:
    """A kernel and its weights for each source: the exact GP for small tables, else a subset of regressors."""
    points, values = group[0].task.points, np.column_stack([source.values for source in group])
    lowest, noise = values.min(axis=1), max(settings.noise, LOWEST_NOISE)
    centres = points[best_and_sample(lowest, CENTRES)]
    kernel = Matern(centres, settings.lengthscales)
    gram = kernel(centres)
    if len(points) <= CENTRES:
        return kernel, np.linalg.solve(gram + np.diag(noise / group[0].task.counts), values)
    normal, target = noise * gram, np.zeros((len(centres), len(group)))
    for rows in _chunks(best_and_sample(lowest, REGRESSED_ROWS)):
        features = kernel(points[rows])
        normal += features.T @ features
        target += features.T @ values[rows]
    normal += np.diag(1e-12 * np.diag(normal))  # centres may lie close together
    return kernel, np.linalg.solve(normal, target)


def best_and_sample(values: Array, size: int) -> Indices:
    """At most `size` rows, ascending: the best third of that, where accuracy counts most, and the first others."""
    priority = np.arange(len(values))
    priority[np.argsort(values, kind="stable")[: size // 3]] = -1
    return np.sort(np.argsort(priority, kind="stable")[:size])


def ranking_weights(predicted: Array, observed: Array) -> Array:
    """R × S, positive and summing to 1. A source that ranks no better than chance keeps only a trace."""
    weights = np.maximum(agreement(predicted, observed), 0) ** 2 + 1e-3
    return weights / weights.sum(axis=1, keepdims=True)


def agreement(predicted: Array, observed: Array) -> Array:
    """Kendall's correlation of each source with each row's results: R × S, from R × n × S and R × n.

    Pairs of equal results are left out. Without any other pair it is 0.
    """
    first, second = np.triu_indices(observed.shape[1], 1)
    order = np.sign(observed[:, first] - observed[:, second])
    concordance = order[:, None] @ np.sign(predicted[:, first] - predicted[:, second])
    return concordance[:, 0] / np.maximum(np.count_nonzero(order, axis=1), 1)[:, None]


def _chunks(rows: Indices) -> list[Indices]:
    return np.array_split(rows, len(rows) // CHUNK + 1)
