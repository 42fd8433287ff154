"""The Matérn 5/2 kernel, and its settings."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from acqforge.tasks.task import Array, Indices

TABLE_ROWS = 16  # computed at a time, to stay in the processor's cache


@dataclass(frozen=True, eq=False)
class Settings:
    lengthscales: Array  # one for each column of the unit cube
    noise: float  # the noise variance, as a share of the kernel's variance

    @classmethod
    def default(cls, groups: Indices) -> Settings:
        """What to assume without data. Distances grow with the root of the dimension, so lengthscales do too."""
        inputs = len(np.unique(groups))
        categorical = np.bincount(groups)[groups] > 1
        return cls(np.where(categorical, 1.5, 0.3) * np.sqrt(inputs), 0.01)


class Matern:
    """Correlations with a fixed set of M points."""

    def __init__(self, points: Array, lengthscales: Array) -> None:
        self._points = points
        self.variances = np.ones(len(points))
        self._scale = np.sqrt(5) / lengthscales
        scaled = points * self._scale
        # |a − b|² = [a, |a|², 1] · [−2b, 1, |b|²], which makes all distances one matrix product.
        self._columns = np.vstack([-2 * scaled.T, np.ones(len(points)), np.sum(scaled * scaled, axis=1)])

    def __call__(self, points: Array, out: Array | None = None) -> Array:
        """n × M, for n points."""
        scaled = points * self._scale
        rows = np.column_stack([scaled, np.sum(scaled * scaled, axis=1), np.ones(len(points))])
        squared = np.matmul(rows, self._columns, out=out)
        r = np.sqrt(np.abs(squared, out=squared))
        squared *= 1 / 3
        squared += r
        squared += 1
        squared *= np.exp(np.negative(r, out=r), out=r)
        return squared

    def rows(self, indices: Indices, out: Array) -> None:
        self(self._points[indices], out)


class TabulatedMatern(Matern):
    """For a small pool that is replayed many times: all M × M correlations are computed once."""

    def __init__(self, points: Array, lengthscales: Array) -> None:
        super().__init__(points, lengthscales)
        self._table = np.empty((len(points), len(points)))
        for first in range(0, len(points), TABLE_ROWS):
            self(points[first : first + TABLE_ROWS], self._table[first : first + TABLE_ROWS])

    def rows(self, indices: Indices, out: Array) -> None:
        self._table.take(indices, axis=0, out=out, mode="clip")  # the default mode copies twice
