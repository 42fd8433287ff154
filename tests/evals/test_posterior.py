"""The incremental GP against GPy, and against plain linear algebra."""

import GPy
import numpy as np
import pytest
from scipy import integrate, stats

from acqforge.evals import posterior as module
from acqforge.evals.focus import EVEN_SHARE, STRETCH, Focus
from acqforge.evals.kernel import Matern, TabulatedMatern
from acqforge.evals.measures import standardize
from acqforge.evals.posterior import Posterior
from acqforge.evals.prior import OFFSET_VARIANCE, Features, Hypothesis, Prior


def conditioned(prior, indices, first=5, counts=1.0):
    """A block of `first` results, and then the others one at a time, as in a replay."""
    posterior = Posterior(prior, *indices.shape)
    counts = np.broadcast_to(counts, indices.shape)
    posterior.observe(indices[:, :first], counts[:, :first])
    for column in range(first, indices.shape[1]):
        posterior.observe(indices[:, [column]], counts[:, [column]])
    return posterior


@pytest.mark.parametrize("seed", range(8))
def test_means_and_variances_are_gpys(seed):
    rng = np.random.default_rng(seed)
    d, n = rng.integers(1, 7), rng.integers(6, 36)
    points, lengthscales, noise = rng.random((200, d)), rng.uniform(0.15, 1.5, d), 10 ** rng.uniform(-5, -1)
    indices = np.array([rng.choice(200, n, replace=False) for _ in range(3)])
    values = standardize(np.sin(4 * points).sum(axis=1)[indices])
    prior = Prior([Hypothesis(1, {Matern(points, lengthscales): 1}, noise)])
    prediction = conditioned(prior, indices).predict(values)

    for row, scale_squared in enumerate(prediction.noise_variance / noise):
        kernel = GPy.kern.Matern52(d, scale_squared, lengthscales, ARD=True)
        kernel += GPy.kern.Bias(d, scale_squared * OFFSET_VARIANCE)
        model = GPy.models.GPRegression(
            points[indices[row]], values[row, :, None], kernel, noise_var=scale_squared * noise - 1e-8
        )
        mean, variance = model.predict_noiseless(points)  # GPy adds the 1e-8 back
        assert prediction.mean[row] == pytest.approx(mean[:, 0], abs=1e-6)
        assert prediction.std[row] ** 2 == pytest.approx(variance[:, 0], abs=1e-6)


def test_a_mixture_with_sources_matches_dense_algebra_and_numerical_integration(monkeypatch):
    monkeypatch.setattr(module, "TEMPERING", 1.0)
    rng = np.random.default_rng(0)
    points, features, n = rng.random((60, 2)), rng.normal(size=(3, 60)) / 3, 25
    source_mean, kernel = np.sin(3 * points[:, 0]), Matern(points, np.array([0.4, 0.4]))
    hypotheses = [
        Hypothesis(0.6, {kernel: 0.3, Features(features): 1}, 0.05, lean=1),
        Hypothesis(0.4, {kernel: 1}, 0.1),
    ]
    seen, counts = np.arange(n), rng.integers(1, 4, n)
    values = standardize(source_mean[seen] + points[seen, 1] + rng.normal(0, 0.2, n))
    prediction = conditioned(Prior(hypotheses, source_mean), seen[None], counts=counts).predict(values[None])

    evidences, means, variances = [], [], []
    for hypothesis, covariance in zip(
        hypotheses, [0.3 * kernel(points) + features.T @ features, kernel(points)], strict=True
    ):
        covariance = covariance + OFFSET_VARIANCE
        centre, block = hypothesis.lean * source_mean, covariance[:n, :n] + np.diag(hypothesis.noise / counts)
        law = stats.multivariate_normal(centre[:n], block)
        t = np.linspace(0.01, 6, 30_000)
        density = law.pdf(t[:, None] * values) * t**n * np.exp(-t * t / 2)
        evidences.append(hypothesis.weight * integrate.trapezoid(density / t, t))
        scale, gain = 1 / t[density.argmax()], np.linalg.solve(block, covariance[:n])
        means.append(scale * centre + (values - scale * centre[:n]) @ gain)
        variances.append(scale**2 * (np.diag(covariance) - np.sum(covariance[:n] * gain, axis=0)))
    weights = np.array(evidences) / sum(evidences)
    mean = weights @ means

    assert 0.05 < weights[0] < 0.95
    assert prediction.trust[0] == pytest.approx(weights[0], abs=0.005)
    assert prediction.mean[0] == pytest.approx(mean, abs=0.005)
    assert prediction.std[0] ** 2 == pytest.approx(weights @ (variances + (means - mean) ** 2), abs=0.005)


def test_dropping_replays_leaves_the_others_as_they_were():
    rng = np.random.default_rng(1)
    points = rng.random((50, 2))
    prior = Prior([Hypothesis(1, {Matern(points, np.ones(2) * length): 1}, 0.01) for length in (0.2, 0.6)])
    indices, values = np.array([rng.permutation(50)[:8] for _ in range(4)]), rng.normal(size=(4, 8))
    posterior, order = conditioned(prior, indices), np.array([3, 1])
    before = posterior.predict(values)
    posterior.keep(order)
    after = posterior.predict(values[order])
    assert np.allclose(after.mean, before.mean[order])
    assert np.allclose(after.std, before.std[order])


def test_many_features_keep_their_main_directions():
    rng = np.random.default_rng(2)
    features = rng.normal(size=(200, 10)) @ rng.normal(size=(10, 80))
    rows = np.empty((80, 80))
    Features(features).rows(np.arange(80), rows)
    assert np.allclose(rows, features.T @ features)


@pytest.mark.parametrize("seed", range(4))
def test_the_focused_gp_is_that_of_the_sources_weighted_covariance(seed):
    rng = np.random.default_rng(seed)
    points, sources, n = rng.random((40, 2)), rng.normal(size=(7, 40)), 9
    kernel, counts = Matern(points, np.array([0.3, 0.3])), rng.integers(1, 4, n)
    values = standardize(sources[0, :n] + 0.5 * rng.normal(size=n))
    prior = Prior([Hypothesis(1, {kernel: 0.1}, 0.02, lean=1)], np.zeros(40), Focus(sources, sources**2, 1.5, 2.0))
    prediction = conditioned(prior, np.arange(n)[None], counts=counts).predict(values[None])

    weights = np.mean((stats.zscore(sources[:, :n], axis=1) - values) ** 2, axis=1) ** -1.5
    weights = (1 - EVEN_SHARE) * weights / weights.sum() + EVEN_SHARE / 7
    centre = np.average(sources, axis=0, weights=weights)
    covariance = 2.0 * (np.cov(sources.T, aweights=weights) + STRETCH * np.outer(centre, centre))
    covariance += 0.1 * kernel(points) + OFFSET_VARIANCE
    gain = np.linalg.solve(covariance[:n, :n] + np.diag(0.02 / counts), covariance[:n])
    scale = np.sqrt(prediction.noise_variance[0] / 0.02)
    assert prediction.mean[0] == pytest.approx(scale * centre + (values - scale * centre[:n]) @ gain, abs=1e-4)
    variance = scale**2 * (np.diag(covariance) - np.sum(covariance[:n] * gain, axis=0))
    assert prediction.std[0] ** 2 == pytest.approx(variance, abs=1e-4)


def test_a_tabulated_kernel_has_the_same_rows():
    points, indices, rows = np.random.default_rng(0).random((37, 3)), np.array([36, 0, 17]), np.empty((3, 37))
    TabulatedMatern(points, np.ones(3)).rows(indices, rows)
    assert np.allclose(rows, GPy.kern.Matern52(3).K(points[indices], points))
