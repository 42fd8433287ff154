from dataclasses import replace

import GPy
import numpy as np
import pytest
import toys
from scipy.stats import norm

from acqforge.evals import measures
from acqforge.evals.comparison import Tuner, measure
from acqforge.evals.executor import Executor, Job
from acqforge.evals.fitting import fit
from acqforge.evals.kernel import Matern
from acqforge.evals.library import builtins
from acqforge.evals.prior import OFFSET_VARIANCE, Hypothesis, Prior
from acqforge.evals.replay import replay
from acqforge.evals.sources import Source, source_values
from acqforge.evals.splits import Cases
from acqforge.evals.surrogate import PoolModel, Surrogate
from acqforge.sandbox.program import Program
from acqforge.sandbox.shape import FACTORS, LEAST, MOST, Shape, reshaped
from acqforge.sandbox.signature import INPUTS
from acqforge.tasks.errors import InputError
from acqforge.tasks.task import Task

EVERY_INPUT = f"""
def acquisition({", ".join(INPUTS)}):
    near = np.min(np.sum((points[:, None] - observed_points) ** 2, axis=2) * (5 + observed_values), axis=1)
    gain = ei(mean, std, best) + ei(transfer_mean, transfer_std, best)
    return gain - source_weights @ source_values + progress * near
"""
SOURCES = [toys.task(number) for number in range(1, 7)]


def tried(code, task, sources=SOURCES, seeds=range(6), trials=10, pool=None, **options):
    program = Program(builtins()[code].variants()[0] if code in builtins() else code)
    pool = pool or PoolModel(Surrogate([Source(source) for source in sources], task.groups), task.points)
    return replay([(task, seed) for seed in seeds], pool, program, program.signature, trials, **options)


def area(code, sources, tasks=range(20, 32)):
    pool = PoolModel(Surrogate([Source(source) for source in sources], np.arange(2)), toys.task(0).points)
    curves = [measures.regret(task, tried(code, task, seeds=range(12), pool=pool)) for task in map(toys.task, tasks)]
    return measures.regret_area(np.array(curves)).mean()


@pytest.fixture(scope="module")
def executor():
    with Executor(2) as executor:
        yield executor


def test_choices_are_those_of_a_gpy_loop():
    points = np.random.default_rng(0).random((150, 2))
    task, lengthscales, noise = toys.task(0, points), np.array([0.3, 0.5]), 0.01
    pool = PoolModel(Surrogate([], task.groups), task.points)
    pool.plain = Prior([Hypothesis(1, {Matern(task.points, lengthscales): 1}, noise)])
    for seed, ours in enumerate(tried("ei", task, seeds=range(3), trials=15, pool=pool, stop_early=False)):
        rows = measures.starts(task, seed).tolist()
        kernel = GPy.kern.Matern52(2, 1, lengthscales, ARD=True) + GPy.kern.Bias(2, OFFSET_VARIANCE)
        for _ in range(15):
            values = task.values[rows, None]
            values = (values - values.mean()) / values.std()
            model = GPy.models.GPRegression(task.points[rows], values, kernel.copy(), noise_var=noise)
            scale_squared = (np.sum(values * model.posterior.woodbury_vector) + 1) / len(rows)
            mean, variance = (column[:, 0] for column in model.predict_noiseless(task.points))
            std = np.sqrt(scale_squared * variance)
            z = (values.min() - mean) / std
            scores = std * (z * norm.cdf(z) + norm.pdf(z))
            scores[rows] = -np.inf
            rows.append(int(scores.argmax()))
        assert ours.tolist() == rows


def test_the_fit_finds_the_settings_that_made_the_data():
    rng = np.random.default_rng(0)
    points = rng.random((150, 2))
    covariance = GPy.kern.Matern52(2, 1, [0.2, 0.9], ARD=True).K(points) + 0.02 * np.eye(150)
    values = measures.standardize(np.linalg.cholesky(covariance) @ rng.normal(size=150))
    found = fit(points, values, np.arange(2))
    assert found.settings.lengthscales == pytest.approx([0.2, 0.9], rel=0.4)
    assert 0.007 < found.settings.noise < 0.06
    assert found.evidence > 50
    assert fit(points, rng.permutation(values), np.arange(2)).evidence < 3


@pytest.mark.parametrize("name", builtins())
def test_every_builtin_starts_alike_and_tries_no_point_twice(name):
    task = toys.task(0)
    for seed, row in enumerate(tried(name, task, seeds=range(2), stop_early=False)):
        assert row[:5].tolist() == measures.starts(task, seed).tolist()
        assert len(set(row)) == 15


def test_three_forms_of_expected_improvement_agree():
    plain, *others = (tried(name, toys.task(0), trials=6) for name in ("ei", "logei", "paper-ei"))
    assert all(np.array_equal(plain, other) for other in others)


def test_stopping_at_the_optimum_and_batching_change_no_regret():
    task = toys.task(0)
    full = measures.regret(task, tried(EVERY_INPUT, task, stop_early=False))
    assert len(set(np.count_nonzero(full, axis=1))) > 2  # they end at different trials
    assert np.array_equal(measures.regret(task, tried(EVERY_INPUT, task)), full)
    assert np.array_equal(measures.regret(task, tried(EVERY_INPUT, task, seeds=[4])), full[[4]])


@pytest.mark.parametrize("seed", range(3))
def test_unobserved_values_change_no_choice(seed):
    task = toys.task(0)
    [before] = tried(EVERY_INPUT, task, seeds=[seed], stop_early=False)
    values = np.random.default_rng(seed).normal(-50, 1e3, len(task.values))
    values[before] = task.values[before]
    assert np.array_equal(tried(EVERY_INPUT, replace(task, values=values), seeds=[seed], stop_early=False), [before])


@pytest.mark.parametrize(("scale", "offset"), [(1e14, 0), (1e-9, 0), (1.8, 273.15)])
def test_the_units_of_any_table_change_no_choice(scale, offset):
    task, *sources = (
        replace(t, values=t.values * scale * (1 + n) + offset) for n, t in enumerate([toys.task(0), *SOURCES])
    )
    assert np.array_equal(tried(EVERY_INPUT, task, sources), tried(EVERY_INPUT, toys.task(0)))


def test_a_table_sorted_by_its_results_tells_a_function_nothing():
    values = toys.bowl(0)
    order = np.argsort(values)
    first = "def acquisition(points):\n    return -np.arange(len(points))"
    assert np.array_equal(
        tried(first, Task.from_rows("task-0", toys.GRID[order], values[order])), tried(first, toys.task(0))
    )


def test_a_pool_smaller_than_the_budget_ends_at_no_regret():
    task = toys.task(0).sample(11)
    assert not measures.regret(task, tried("transfer", task, trials=20, stop_early=False))[:, 6:].any()


def scattered(count, rows):
    return [toys.task(number, np.random.default_rng(number).random((rows, 2))) for number in range(100, 100 + count)]


@pytest.mark.parametrize(("count", "rows"), [(6, 60), (200, 20), (3, 50_000)])
def test_sources_that_share_no_point_with_anything_still_help(count, rows):
    assert area("transfer", scattered(count, rows)) < 0.8 * area("ei", scattered(count, rows)[:6])


def test_one_source_helps_if_it_is_like_the_task_and_none_is_plain_ei():
    assert area("transfer", [toys.task(0)], [0]) < 0.2 * area("ei", [toys.task(0)], [0])
    assert np.array_equal(tried("transfer", toys.task(0), []), tried("ei", toys.task(0), []))


@pytest.mark.parametrize("spoil", [np.negative, np.random.default_rng(0).permutation, np.zeros_like])
def test_useless_sources_are_let_go(spoil):
    spoiled = [replace(source, values=spoil(source.values)) for source in SOURCES]
    assert area("transfer", spoiled) < 1.15 * area("ei", SOURCES)


@pytest.mark.parametrize("factor", FACTORS)
def test_each_factor_of_the_prior_changes_choices_and_its_extremes_are_safe(factor):
    code = builtins()["transfer"].code
    low, high = (tried(reshaped(code, Shape(**{factor: value})), toys.task(0)) for value in (LEAST, MOST))
    assert not np.array_equal(low, high)


def test_a_large_source_is_predicted_well_between_its_points():
    rng = np.random.default_rng(0)
    points, new = rng.random((30_000, 3)), rng.random((500, 3))
    source = Source(Task.from_rows("big", points, np.sin(4 * points).sum(axis=1) + rng.normal(0, 0.3, len(points))))
    [predicted] = source_values((source,), new, source.fit.settings)
    assert np.corrcoef(predicted, np.sin(4 * new).sum(axis=1))[0, 1] > 0.999


@pytest.mark.parametrize(
    ("sources", "test", "sizes"),
    [(2, 0, (1, 1, 0, 1)), (4, 2, (3, 1, 0, 2)), (12, 0, (4, 2, 3, 3)), (30, 1, (14, 6, 10, 1))],
)
def test_splits_keep_held_out_tables_out_of_the_search(sources, test, sizes):
    split = Cases(toys.problem(sources, test)).split(seed=1)
    assert tuple(map(len, (split.train, split.validation, split.guard, split.test))) == sizes

    def known(cases):
        return {source.task for case in cases for source in case.surrogate.sources} | {case.task for case in cases}

    assert not known(split.train + split.validation) & {case.task for case in split.guard + split.test}
    assert not known(split.guard) & {case.task for case in split.test}
    for case in split.train + split.validation + split.guard + split.test:
        assert case.task not in [source.task for source in case.surrogate.sources]


def test_the_test_tasks_do_not_depend_on_the_seed_and_one_table_is_too_few():
    cases = Cases(toys.problem(12, 0))
    assert [case.task for case in cases.split(0).test] == [case.task for case in cases.split(1).test]
    with pytest.raises(InputError, match="a table to train on as well as one to test on"):
        Cases(toys.problem(1, 0)).split(0)


def test_the_sandbox_on_two_threads_chooses_as_this_process_does(executor):
    cases = Cases(toys.problem()).test()
    with executor.run([Job(EVERY_INPUT, cases, range(6), 10)]) as outcomes:
        for case, rows in zip(cases, next(outcomes), strict=True):
            assert np.array_equal(rows, tried(EVERY_INPUT, case.task, [s.task for s in case.surrogate.sources]))


def test_a_tuned_baseline_takes_the_constant_that_did_best_on_the_other_tasks(executor, monkeypatch):
    monkeypatch.setattr("acqforge.evals.comparison.TUNING_SEEDS", range(4))
    cases, function = (
        Cases(toys.problem(3, 0)).leave_one_out(),
        replace(builtins()["ucb-tuned"], constants=(300.0, 1.0, -50.0)),
    )
    areas = [measure(executor, [code] * 2, cases[1:], range(4), 8).areas.mean() for code in function.variants()]
    assert Tuner(executor, function, cases, 8).code(cases[0].task) == function.variants()[np.argmin(areas)]
    assert np.argmin(areas) == 1
