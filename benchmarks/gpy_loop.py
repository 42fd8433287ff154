"""The usual way to replay an optimization: GPy's `set_XY` and `predict` at each trial."""

from collections.abc import Callable

import numpy as np
from scipy.stats import norm

from acqforge.evals.measures import starts
from acqforge.evals.prior import Hypothesis, Prior
from acqforge.evals.surrogate import Kernel, PoolModel, Surrogate
from acqforge.tasks.task import Array, Task

Acquisition = Callable[[Array, Array, float], Array]


def expected_improvement(mean: Array, std: Array, best: float) -> Array:
    z = (best - mean) / std
    return (best - mean) * norm.cdf(z) + std * norm.pdf(z)


class OneSetting(Surrogate):
    """The loop's GP: one Matérn kernel. By default we weigh two GPs, each with a constant term too."""

    def over(self, points: Array, kernel: Kernel | None = None) -> PoolModel:
        pool = super().over(points, kernel)
        pool.plain = Prior(
            [Hypothesis(1.0, {pool.kernel(self.settings.lengthscales): 1.0}, self.settings.noise, offset=0.0)]
        )
        return pool


def replay(
    task: Task,
    lengthscales: Array,
    noise: float,
    seed: int,
    trials: int,
    acquisition: Acquisition = expected_improvement,
) -> list[int]:
    import GPy

    tried, d = starts(task, seed).tolist(), len(lengthscales)
    kernel = GPy.kern.Matern52(d, 1.0, lengthscales, ARD=True)
    # GPy adds 1e-8 to the noise.
    model = GPy.models.GPRegression(task.points[tried], task.values[tried, None], kernel, noise_var=noise - 1e-8)
    for _ in range(trials):
        values = task.values[tried, None]
        values = (values - values.mean()) / values.std()
        model.set_XY(task.points[tried], values)
        mean, variance = model.predict(task.points, include_likelihood=False)
        squared_scale = (np.sum(values * model.posterior.woodbury_vector) + 1) / len(tried)  # as ours estimates it
        scores = acquisition(mean[:, 0], np.sqrt(np.maximum(squared_scale * variance[:, 0], 1e-12)), values.min())
        scores[tried] = -np.inf
        tried.append(int(scores.argmax()))
    return tried
