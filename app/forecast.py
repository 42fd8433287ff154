"""Predictions in the user's units, with intervals for a new measurement."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from acqforge.evals.measures import standardize
from acqforge.evals.posterior import Posterior
from acqforge.evidence import Evidence
from acqforge.points import Points
from acqforge.sandbox.shape import Shape
from acqforge.tasks.task import Array

LEVEL = 0.9


@dataclass(frozen=True)
class Estimate:
    """A prediction, and the interval that holds nine in ten new measurements."""

    value: float
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class Forecast:
    """Student's t for a new measurement at each point. Lower is better, but the units are the user's."""

    mean: Array
    scale: Array
    freedom: int
    trust: float | None = None  # the probability that the sources bear on the results, once those can tell

    def estimates(self, sign: int) -> list[Estimate]:
        margins = stdtrit(self.freedom, (1 + LEVEL) / 2) * self.scale
        pairs = zip((sign * self.mean).tolist(), margins.tolist(), strict=True)
        return [Estimate(value, value - margin, value + margin) for value, margin in pairs]

    def chances(self, value: float) -> Array:
        """Of a measurement below this value."""
        return stdtr(self.freedom, (value - self.mean) / self.scale)


def forecast(evidence: Evidence, points: Points) -> Forecast | None:
    """For points that are rated. None if neither results nor sources give a scale."""
    if evidence.varied:
        return from_results(evidence, points)
    return _from_sources(evidence, points) if evidence.surrogate.sources else None


def from_results(evidence: Evidence, points: Points) -> Forecast:
    task, rows = evidence.own.task, evidence.rows
    values, both = task.values[rows], points | evidence.modelled
    posterior = Posterior(evidence.over(both).transfer(Shape()), 1, len(rows))
    posterior.observe(both.index(evidence.modelled)[None], task.counts[rows][None].astype(float))
    prediction, asked = posterior.predict(standardize(values[None])), both.index(points)
    spread = values.std()
    noise = max(prediction.noise_variance[0], (task.noise_variance or 0.0) / spread**2)
    return Forecast(
        values.mean() + spread * prediction.mean[0, asked],
        spread * np.sqrt(prediction.std[0, asked] ** 2 + noise),
        freedom=len(rows) - 1,
        trust=float(prediction.trust[0]) if evidence.surrogate.sources else None,
    )


def _from_sources(evidence: Evidence, points: Points) -> Forecast:
    """As for one more source, in the sources' units.

    A few sources say little of how much tasks differ, so one more is imagined, which is as far off as the
    results within a source are from their mean.
    """
    tasks = [source.task for source in evidence.surrogate.sources]
    means, spreads = np.transpose([(task.values.mean(), task.values.std()) for task in tasks])
    values = means + spreads * points.source_values
    variance = values.var(axis=1) + np.mean(spreads**2) / len(tasks)
    return Forecast(values.mean(axis=1), np.sqrt(variance * (1 + 1 / len(tasks))), freedom=len(tasks) + 3)
