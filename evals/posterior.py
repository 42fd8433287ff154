"""Conditioning a few GPs on results as they arrive, for many replays at once.

R replays, G hypotheses, M points in the pool, n results so far, k new ones. With L the Cholesky factor of a
hypothesis's covariance at the results, we keep L⁻¹ and V = L⁻¹ K(results, pool). A new result adds a row to
each, in O(nM). Neither depends on the values, so those can be standardized afresh at every trial. A focused
hypothesis, which is the last if there is one, does depend on them, and is conditioned anew each time.

Under a hypothesis, values = scale × (prior mean + GP + noise). A few results say little about a task's true
spread, so the scale is estimated for each hypothesis, and integrated out of its evidence by Laplace's method.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from acqforge.evals.focus import Focused
from acqforge.evals.prior import Prior
from acqforge.tasks.task import Array, Indices

# No hypothesis is exactly right, so each result counts for less than the likelihood would have it.
TEMPERING = 0.7
LOWEST_VARIANCE = 1e-12
NEGLIGIBLE = 1e-7  # a probability below which the focused hypothesis is not worth laying over the pool


@dataclass(frozen=True)
class Prediction:
    """In the units of the values given."""

    mean: Array  # R × M
    std: Array  # R × M, of the true value, without the noise of measuring it
    noise_variance: Array  # R
    trust: Array  # R, the probability that the sources bear on this task


class Posterior:
    def __init__(self, prior: Prior, replays: int, capacity: int) -> None:
        self._prior = prior
        hypotheses, points = prior.variances.shape
        self._fixed = slice(hypotheses - bool(prior.focus))
        # In place of V, the focused hypothesis keeps K(results, pool) of its fixed terms.
        self._v = np.empty((replays, hypotheses, capacity, points))
        self._inverse = np.zeros((replays, hypotheses, capacity, capacity))
        self._variances = np.tile(prior.variances, (replays, 1, 1))
        self._log_determinant = np.zeros((replays, hypotheses))  # of L
        self._indices = np.empty((replays, capacity), np.intp)
        self._counts = np.empty((replays, capacity))
        self._n = 0

    def observe(self, indices: Indices, counts: Array | float = 1.0) -> None:
        """Condition each replay on k more points (R × k), each the mean of `counts` measurements."""
        (replays, k), n, fixed = indices.shape, self._n, self._fixed
        each, added = np.arange(replays)[:, None], slice(n, n + k)
        self._indices[:, added], self._counts[:, added] = indices, counts
        covariance = self._prior.covariance(indices)  # R × G × k × M
        if self._prior.focus:
            self._v[:, -1, added] = covariance[:, -1]
        covariance, variances, inverses = covariance[:, fixed], self._variances[:, fixed], self._inverse[:, fixed]
        v, new = self._v[:, fixed, :n], self._v[:, fixed, added]
        links = v[each, :, :, indices].swapaxes(1, 2)  # R × G × k × n
        if n:
            covariance -= np.matmul(links, v, out=new)
        noise = self._prior.noise[fixed, None] / self._counts[:, None, added]  # R × G × k
        if k == 1:
            spread = np.sqrt(np.maximum(variances[each, :, indices].swapaxes(1, 2), 0) + noise)
            inverse = 1 / spread[..., None]
            np.multiply(covariance, inverse, out=new)
            variances -= np.square(new, out=covariance)[:, :, 0]
        else:
            factor = np.linalg.cholesky(
                covariance[each, :, :, indices].transpose(0, 2, 3, 1) + noise[..., None] * np.eye(k)
            )
            spread, inverse = np.diagonal(factor, axis1=2, axis2=3), np.linalg.inv(factor)
            np.matmul(inverse, covariance, out=new)
            variances -= np.einsum("rgkm,rgkm->rgm", new, new)
        inverses[:, :, added, :n] = -inverse @ (links @ inverses[:, :, :n, :n])
        inverses[:, :, added, added] = inverse
        self._log_determinant[:, fixed] += np.log(spread).sum(axis=2)
        self._n += k

    def keep(self, order: Indices) -> None:
        """Keep these replays, in this order. Those that stay in their place are not copied."""
        moved = np.flatnonzero(order != np.arange(len(order)))
        self._v[moved, :, : self._n] = self._v[order[moved], :, : self._n]
        self._v = self._v[: len(order)]
        self._inverse, self._variances = self._inverse[order], self._variances[order]
        self._log_determinant = self._log_determinant[order]
        self._indices, self._counts = self._indices[order], self._counts[order]

    def predict(self, values: Array) -> Prediction:
        """The mean and spread of the mixture of hypotheses, given each replay's standardized values (R × n)."""
        prior, n = self._prior, self._n
        focused = self._refocus(values)
        inverse = self._inverse[:, :, :n, :n]
        data = (inverse @ values[:, None, :, None])[..., 0]  # R × G × n
        expected = np.zeros(data.shape)
        if prior.leaning:
            expected = (inverse @ prior.mean[self._indices[:, None, :n, None]])[..., 0] * prior.leans[:, None]
        if focused:
            data[:, -1], expected[:, -1] = focused.data, focused.expected
            self._log_determinant[:, -1] = focused.log_determinant
        scale, weights = self._weigh(data, expected)

        residual, fixed = data - scale[..., None] * expected, self._fixed
        means = np.empty(self._variances.shape)
        np.matmul(residual[:, fixed, None], self._v[:, fixed, :n], out=means[:, fixed, None])
        if prior.leaning:
            means[:, fixed] += (scale * prior.leans)[:, fixed, None] * prior.mean
        if focused:
            means[:, -1] = 0
            weights[weights[:, -1] < NEGLIGIBLE, -1] = 0
            if len(rows := np.flatnonzero(weights[:, -1])):
                centre, v, change = focused.over_pool(rows, self._v[rows, -1, :n])
                means[rows, -1] = scale[rows, -1:] * centre + (residual[rows, -1:] @ v)[:, 0]
                self._variances[rows, -1] = prior.variances[-1] + change
        spreads = weights * scale**2
        if len(prior.noise) == 1:
            mean, variance = means[:, 0], spreads * self._variances[:, 0]
        else:
            mean = (weights[:, None] @ means)[:, 0]
            means -= mean[:, None]
            variance = (spreads[:, None] @ self._variances + weights[:, None] @ np.square(means, out=means))[:, 0]
        std = np.sqrt(np.maximum(variance, LOWEST_VARIANCE, out=variance), out=variance)
        return Prediction(mean, std, spreads @ prior.noise, weights @ (prior.leans > 0))

    def _refocus(self, values: Array) -> Focused | None:
        if not self._prior.focus:
            return None
        n = self._n
        indices = self._indices[:, :n]
        fixed = np.take_along_axis(self._v[:, -1, :n], indices[:, None], axis=2)
        fixed += self._prior.noise[-1] * np.eye(n) / self._counts[:, None, :n]
        return Focused(self._prior.focus, indices, values, fixed)

    def _weigh(self, data: Array, expected: Array) -> tuple[Array, Array]:
        """Each hypothesis's scale and probability, R × G.

        In t = 1/scale the log-likelihood is ν log t − (a t² − 2bt + c)/2 − log det L, whose maximum solves a
        quadratic. The offset uses up one result, and one imagined result at scale 1 keeps the maximum finite.
        """
        a, b, c = np.vecdot(data, data) + 1, np.vecdot(data, expected), np.vecdot(expected, expected)
        freedom = max(self._n, 1)
        t = (b + np.sqrt(b * b + 4 * freedom * a)) / (2 * a)
        if t.shape[1] == 1:
            return 1 / t, np.ones(t.shape)
        evidence = (freedom - 1) * np.log(t) - (a * t * t - 2 * b * t + c + np.log(freedom / t**2 + a)) / 2
        logits = TEMPERING * (evidence - self._log_determinant) + self._prior.log_weights
        weights = np.exp(logits - logits.max(axis=1, keepdims=True))
        return 1 / t, weights / weights.sum(axis=1, keepdims=True)
