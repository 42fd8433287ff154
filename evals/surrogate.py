"""What is known of a task before its first result: kernel settings, and its sources' predictions."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from acqforge.evals.fitting import Fit
from acqforge.evals.focus import STRETCH, Focus
from acqforge.evals.kernel import Matern, Settings
from acqforge.evals.prior import Features, Hypothesis, Prior, Term
from acqforge.evals.sources import Source, source_values
from acqforge.sandbox.shape import Shape
from acqforge.tasks.task import Array, Indices

FITTED_SOURCES = 5  # the settings are the geometric mean of this many sources' own
PATTERN = 3.0  # the evidence from which a fit has found more than noise
SHORT = 0.45  # the second kernel's lengthscales, over the default ones
LOWEST_NOISE = 1e-6
# The prior odds against the sources: if they show a pattern in the inputs, and if they look like pure noise.
LEAST_DOUBT, MOST_DOUBT = 0.05, 1000.0

Kernel = Callable[[Array], Matern]  # on a pool, from its lengthscales


@dataclass(frozen=True, eq=False)
class Surrogate:
    sources: Sequence[Source]
    groups: Indices  # the input that each column of a point belongs to
    fitted_on: Sequence[Source] | None = None  # the tables that give the settings, if not the sources

    @cached_property
    def fitted(self) -> list[Settings]:
        """Of the fits that found a pattern."""
        return [fit.settings for fit in _fits(self.fitted_on or self.sources) if fit.evidence > PATTERN]

    @cached_property
    def settings(self) -> Settings:
        if not (fitted := self.fitted):
            return Settings.default(self.groups)
        return Settings(
            np.exp(np.mean([np.log(settings.lengthscales) for settings in fitted], axis=0)),
            float(np.exp(np.mean([np.log(settings.noise) for settings in fitted]))),
        )

    @cached_property
    def doubt(self) -> float:
        """The prior odds that the sources are of no use."""
        if len(self.groups) > 1 and not self.groups.any():
            return LEAST_DOUBT  # with one categorical input, no table can show a pattern
        evidence = float(np.mean([fit.evidence for fit in _fits(self.sources)] or 0.0))
        return float(np.clip(MOST_DOUBT * np.exp(-1.5 * max(evidence, 0.0)), LEAST_DOUBT, MOST_DOUBT))

    @property
    def plain_key(self) -> object:
        """Equal for surrogates that predict alike without their sources."""
        return self.settings.lengthscales.tobytes(), self.settings.noise, self.groups.tobytes(), bool(self.fitted)

    def fit(self) -> None:
        """Do now all that needs GPy, which is not safe in threads, and which workers need then not import."""
        _ = self.settings, self.doubt

    def over(self, points: Array, kernel: Kernel | None = None) -> PoolModel:
        return PoolModel(self, points, kernel=kernel)


def _fits(sources: Sequence[Source]) -> list[Fit]:
    """Of a few sources, picked by name: arbitrary, yet tasks that leave each other out share most fits."""
    usable = [source for source in sources if len(source.values) > 2 and source.values.any()]
    usable.sort(key=lambda source: zlib.crc32(source.task.name.encode()))
    return [source.fit for source in usable[:FITTED_SOURCES]]


class PoolModel:
    """A surrogate laid over M points. Each part is computed when a function first wants it."""

    def __init__(self, surrogate: Surrogate, points: Array, noise: float = 0.0, kernel: Kernel | None = None) -> None:
        """`noise` is the share of the results' variance that replicates have shown to be noise."""
        self.surrogate, self.points = surrogate, points
        self.kernel = kernel or partial(Matern, points)
        self._noise = noise

    @property
    def bytes(self) -> int:
        """Roughly, once every part is computed."""
        return 8 * len(self.points) * (4 * len(self.surrogate.sources) + 2 * self.points.shape[1] + 12)

    @cached_property
    def source_values(self) -> Array:
        return source_values(self.surrogate.sources, self.points, self.surrogate.settings)

    @cached_property
    def plain(self) -> Prior:
        """Behind `mean` and `std`."""
        return Prior(self._alone(1.0, 1.0))

    def transfer(self, shape: Shape) -> Prior:
        """Behind `transfer_mean` and `transfer_std`.

        A task differs from the sources' mean in the ways that they differ from each other (`spread`), and by a
        residual. A Gaussian underrates how often a task shares one source's peak, so those get a term too.
        """
        count = len(self.surrogate.sources)
        if not count:
            return self.plain
        (fitted, short), (mean, squares, spread, peaks) = self._kernels, self._from_sources
        residual, noise = shape.residual, self._noisy(0.07 * shape.noise)
        loose: dict[Term, float] = {spread: shape.spread, fitted: 0.2 * residual, short: 0.15 * residual}
        peaked = {**loose, peaks: 10 * shape.peaks}
        hypotheses = [
            Hypothesis(1.0, peaked, noise, lean=1),
            # The fewer the sources, the likelier that a task differs from them in a way that none of them shows.
            Hypothesis(6 / count, {**peaked, fitted: residual}, noise, lean=1),
            Hypothesis(0.03, loose, noise, lean=-1),  # the sources have it backwards
            *self._alone(shape.doubt * self.surrogate.doubt, shape.noise),
            Hypothesis(0.3 * shape.closeness, {fitted: 0.003 * residual}, self._noisy(1e-5 * shape.noise), lean=1),
        ]
        return Prior(hypotheses, mean, Focus(self.source_values, squares, shape.focus, shape.spread))

    @cached_property
    def _from_sources(self) -> tuple[Array, Array, Features, Features]:
        """Their mean and their squares, and the covariances of their values and of their peaks."""
        sources, values = self.surrogate.sources, self.source_values
        mean = values.mean(axis=0)
        deviations = (values - mean) / np.sqrt(max(len(sources) - 1, 1))
        spread = Features(np.vstack([deviations, np.sqrt(STRETCH) * mean]))
        heights = [source.peak_height(own) for source, own in zip(sources, values, strict=True)]
        return mean, values * values, spread, Features(np.array(heights) / np.sqrt(len(sources)))

    @cached_property
    def _kernels(self) -> tuple[Matern, Matern]:
        short = SHORT * Settings.default(self.surrogate.groups).lengthscales
        return self.kernel(self.surrogate.settings.lengthscales), self.kernel(short)

    def _alone(self, weight: float, noisiness: float) -> list[Hypothesis]:
        fitted, short = self._kernels
        settings = self.surrogate.settings
        hypotheses = [
            Hypothesis(weight / 2, {fitted: 1}, self._noisy(settings.noise * noisiness)),
            Hypothesis(weight / 2, {short: 1}, self._noisy(0.02 * noisiness)),
        ]
        if not self.surrogate.fitted:  # nothing is known, so the task may as well be smooth and exact, or noisy
            hypotheses += [
                Hypothesis(weight / 20, {self.kernel(2 * settings.lengthscales): 10}, self._noisy(1e-5)),
                Hypothesis(weight / 4, {fitted: 1}, self._noisy(0.25)),
            ]
        return hypotheses

    def _noisy(self, noise: float) -> float:
        return max(noise, self._noise, LOWEST_NOISE)
