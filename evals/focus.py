"""A GP that is rebuilt at each trial around the sources that match the results so far.

Related tasks often lie on a curved sheet, as when an optimum moves with a hidden setting. The covariance of all
the sources is a flat fit to that sheet; that of the nearest ones is its tangent where this task lies.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from acqforge.evals.measures import standardize
from acqforge.tasks.task import Array, Indices

STRETCH = 0.03  # the variance of the factor on the sources' mean, beyond the scale that all terms share
EVEN_SHARE = 0.05  # of the weight goes to all sources alike, so that one good match still leaves a covariance


@dataclass(frozen=True, eq=False)
class Focus:
    values: Array  # S × M, the sources on the pool
    squares: Array  # of those
    power: float  # a source's weight is its squared error to minus this power
    spread: float  # the factor on the sources' covariance


class Focused:
    """The GP of each of R replays. It is first built on their n results alone, which is enough to weigh it."""

    def __init__(self, focus: Focus, indices: Indices, values: Array, fixed: Array) -> None:
        """`fixed` is the results' covariance under the terms that do not move, noise included: R × n × n."""
        self._focus = focus
        said = focus.values.T[indices].swapaxes(1, 2)  # R × S × n
        misfit = np.square(standardize(said) - values[:, None]).sum(axis=2) + 1e-6 * max(values.shape[1], 1)
        weights = (misfit / misfit.min(axis=1, keepdims=True)) ** -focus.power
        weights *= (1 - EVEN_SHARE) / weights.sum(axis=1, keepdims=True)
        weights += EVEN_SHARE / len(focus.values)
        # Bessel's correction for weights. It would divide by zero for a single source, which has no deviation.
        unbiased = weights / np.maximum(1 - np.sum(weights * weights, axis=1, keepdims=True), EVEN_SHARE / 2)
        self._weights, self._shares = weights, focus.spread * unbiased
        centre = weights[:, None] @ said  # R × 1 × n
        deviations = self._shares[..., None] * (said - centre)
        # Each result's covariance with any point is this mix of the sources' values there: R × S × n.
        self._mixes = deviations + weights[..., None] * (
            focus.spread * STRETCH * centre - deviations.sum(axis=1, keepdims=True)
        )
        # Factoring the covariance with two vectors at its border leaves L⁻¹ times each in the last two rows.
        count, n = values.shape
        bordered = np.zeros((count, n + 2, n + 2))
        bordered[:, :n, :n] = self._mixes.swapaxes(1, 2) @ said + fixed
        bordered[:, n, :n], bordered[:, n + 1, :n], bordered[:, n:, n:] = values, centre[:, 0], 1e100 * np.eye(2)
        factor = np.linalg.cholesky(bordered)
        self._factor, self.data, self.expected = factor[:, :n, :n], factor[:, n, :n], factor[:, n + 1, :n]
        self.log_determinant = np.log(np.diagonal(self._factor, axis1=1, axis2=2)).sum(axis=1)

    def over_pool(self, rows: Indices, fixed: Array) -> tuple[Array, Array, Array]:
        """The prior mean, V = L⁻¹ K(results, pool), and the variance beyond the fixed terms', for r of the replays.

        `fixed` is their results' covariance with the pool under those terms: r × n × M.
        """
        focus, shares = self._focus, self._shares[rows]
        mean = self._weights[rows] @ focus.values
        v = np.linalg.inv(self._factor[rows]) @ (self._mixes[rows].swapaxes(1, 2) @ focus.values + fixed)
        spread = shares @ focus.squares + (focus.spread * STRETCH - shares.sum(axis=1, keepdims=True)) * mean * mean
        return mean, v, spread - np.einsum("rnm,rnm->rm", v, v)
