"""The GPs that a task might be drawn from. Its own results weigh them, which is how the settings adapt."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from acqforge.evals.focus import Focus
from acqforge.tasks.task import Array, Indices

OFFSET_VARIANCE = 4.0  # the mean of a few results is not the task's mean
MOST_FEATURES = 40


class Term(Protocol):
    """A covariance function on a pool of M points."""

    @property
    def variances(self) -> Array: ...

    def rows(self, indices: Indices, out: Array) -> None:
        """Write the covariances of those points with all M."""


class Features:
    """The covariance FᵀF of S × M features, or its largest part if they are many."""

    def __init__(self, features: Array) -> None:
        if len(features) > MOST_FEATURES:
            _, vectors = np.linalg.eigh(features @ features.T)
            features = vectors[:, -MOST_FEATURES:].T @ features
        self._features = features

    @cached_property
    def variances(self) -> Array:
        return np.sum(self._features**2, axis=0)

    def rows(self, indices: Indices, out: Array) -> None:
        np.matmul(self._features[:, indices].T, self._features, out=out)


@dataclass(frozen=True)
class Hypothesis:
    """One GP. Variances are in units of a standardized source's."""

    weight: float  # its prior probability, up to a factor
    terms: Mapping[Term, float]  # its covariance is their sum, each times its factor, plus `offset`
    noise: float
    lean: int = 0  # it is centred on the sources' mean times this: 1, 0 or −1
    offset: float = OFFSET_VARIANCE


class Prior:
    """G hypotheses on a pool of M points."""

    def __init__(
        self, hypotheses: Sequence[Hypothesis], source_mean: Array | None = None, focus: Focus | None = None
    ) -> None:
        """A `focus` gives the last hypothesis its mean, and a covariance beside its terms."""
        self.focus, self.leaning = focus, source_mean is not None
        self.noise = np.array([h.noise for h in hypotheses])
        self.log_weights = np.log([h.weight for h in hypotheses])
        self.leans = np.array([h.lean for h in hypotheses], float)
        self._terms = list(dict.fromkeys(term for h in hypotheses for term in h.terms))
        self._factors = np.array([[h.terms.get(term, 0.0) for term in self._terms] for h in hypotheses])
        self._offsets = np.array([[h.offset] for h in hypotheses])
        self.variances = self._factors @ [term.variances for term in self._terms] + self._offsets  # G × M
        self.mean = np.zeros(self.variances.shape[1]) if source_mean is None else source_mean

    def covariance(self, indices: Indices) -> Array:
        """Between R × k points of the pool and all of it: R × G × k × M."""
        terms = np.empty((len(self._terms), indices.size, len(self.mean)))
        for term, out in zip(self._terms, terms, strict=True):
            term.rows(indices.ravel(), out)
        mixed = self._factors @ terms.reshape(len(terms), -1)
        mixed += self._offsets
        return mixed.reshape(len(mixed), *indices.shape, -1).swapaxes(0, 1)
