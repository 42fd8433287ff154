"""The ways in which campaigns go wrong, and the promise that a campaign does what was replayed."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

from acqforge import Campaign, InputError, Problem, evidence, options
from acqforge.evals.library import builtins
from acqforge.evals.measures import STARTS
from acqforge.evals.replay import replay
from acqforge.evals.splits import Cases
from acqforge.evals.surrogate import PoolModel
from acqforge.functions import find
from acqforge.sandbox.failure import CandidateError
from acqforge.sandbox.program import Program

SQUARE = {"a": {"low": 0, "high": 1}, "b": {"low": 0, "high": 1}}
GRID = [{"a": a / 8, "b": b / 8} for a, b in itertools.product(range(9), repeat=2)]
SCATTER = [dict(zip("ab", row, strict=True)) for row in np.random.default_rng(0).random((400, 2)).round(3).tolist()]

HISTORY = """
def acquisition(source_values, source_weights, points, observed_points, observed_values, progress):
    gaps = np.abs(points - observed_points[np.argmin(observed_values)]).sum(axis=1)
    return -progress * gaps - source_weights @ source_values
"""


def bowl(point, centre=0.7):
    return (point["a"] - centre) ** 2 + (point["b"] - 0.3) ** 2 + 0.02 * np.sin(9 * point["a"] * point["b"])


def rows(points, function=bowl):
    return [point | {"y": function(point)} for point in points]


def problem(inputs=SQUARE, sources=0, goal="minimize", **keys):
    tables = {f"past-{i}": rows(GRID, lambda p, i=i: bowl(p, 0.6 + 0.07 * i)) for i in range(sources)}
    return Problem.from_tables(tables or None, objective="y", goal=goal, inputs=inputs, **keys)


def run(campaign, function, rounds, batch=1):
    asked = []
    for _ in range(rounds):
        for point in campaign.ask(batch):
            campaign.tell(point, function(point))
            asked.append(point)
    return asked


def distances(points, others=None):
    pairs = itertools.product(points, others) if others else itertools.combinations(points, 2)
    return np.array([np.hypot(p["a"] - q["a"], p["b"] - q["b"]) for p, q in pairs])


with_and_without_sources = pytest.mark.parametrize("sources", [0, 3])


@pytest.mark.parametrize("name", ["transfer", "transfer-ucb", "ei", "history.py", "paper-ei", "source-rank"])
@pytest.mark.parametrize("pooled", [True, False])
def test_a_campaign_makes_a_replays_choices(name, pooled, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "history.py").write_text(HISTORY)
    steps = {"low": 0, "high": 1, "step": 0.125}
    test = rows(GRID, lambda point: bowl(point, 0.45))
    task_problem = problem(
        SQUARE if pooled else {"a": steps, "b": steps}, 3, test=test, pool=GRID if pooled else None, trials=10
    )
    [case] = Cases(task_problem).test()
    task, program = case.task, Program(find(name).code)
    pool = PoolModel(case.surrogate, task.points)
    replays = replay([(task, 0), (task, 1)], pool, program, program.signature, 10, stop_early=False)
    for seed, tried in enumerate(replays):
        points = task_problem.space.to_dicts(task.points[tried])
        campaign = Campaign(task_problem, name, seed, results=rows(points[:STARTS], lambda point: bowl(point, 0.45)))
        assert run(campaign, lambda point: bowl(point, 0.45), 10) == points[STARTS:]


def test_refinement_gets_closer_than_any_fixed_sample(tmp_path):
    (tmp_path / "best.py").write_text("def f(points):\n    return -np.sum((points - 0.618) ** 2, axis=1)\n")
    campaign = Campaign(problem(dict.fromkeys("abcd", SQUARE["a"])), tmp_path)
    run(campaign, lambda p: p["a"], STARTS)
    [point] = campaign.ask()
    assert np.linalg.norm(np.subtract(list(point.values()), 0.618)) < 0.02  # 1,024 points leave about 0.11


def test_sources_inform_the_first_suggestion_and_test_tables_do_not():
    [first] = Campaign(problem(sources=3)).ask()
    assert bowl(first) < 0.05
    assert Campaign(problem(sources=3, test=rows(GRID, lambda p: -bowl(p)))).ask() == [first]


def test_a_sources_best_point_is_an_option_in_a_large_space(monkeypatch):
    monkeypatch.setattr(options, "RADII", ())
    names, rng = list("abcdefgh"), np.random.default_rng(0)
    past = [dict(zip(names, row, strict=True)) | {"y": sum(row)} for row in rng.random((60, 8)).round(2).tolist()]
    past.append(dict.fromkeys(names, 0.02) | {"y": 0.16})
    inputs = {name: {"low": 0, "high": 1} for name in names}
    large = Problem.from_tables(past, objective="y", goal="minimize", inputs=inputs)
    [first] = Campaign(large, "source-rank").ask()
    assert first == dict.fromkeys(names, 0.02)


def test_without_sources_the_start_fills_the_space():
    suggestions = Campaign(problem()).suggest(8)
    assert distances([s.point for s in suggestions]).min() > 0.25
    assert {(s.estimate, s.reason) for s in suggestions} == {(None, "space-filling start")}
    assert Campaign(problem(), seed=1).ask(8) != [s.point for s in suggestions]


@with_and_without_sources
def test_an_optimum_on_a_bound_is_reached_and_not_repeated(sources):
    asked = run(Campaign(problem(sources=sources)), lambda p: p["b"] - p["a"], 20)
    assert distances(asked, [{"a": 1, "b": 0}]).min() < 0.001
    assert distances(asked).min() > 0.003


@with_and_without_sources
@pytest.mark.parametrize("told", [0, 1, 12])
def test_a_batch_is_spread_and_equals_its_points_asked_one_by_one(sources, told):
    together, apart = (Campaign(problem(sources=sources), results=rows(SCATTER[:told])) for _ in range(2))
    batch = together.ask(8)
    assert distances(batch).min() > 0.07
    assert [point for _ in range(8) for point in apart.ask(1)] == batch


def test_a_pending_point_waits_until_it_is_told_or_cancelled():
    campaign = Campaign(problem(), results=rows(SCATTER[:8]))
    first, second = campaign.ask(2)
    campaign.cancel(second)
    assert campaign.ask() == [second]
    campaign.tell(first, 1)
    assert (campaign.summary().measured, campaign.summary().pending) == (9, 1)
    with pytest.raises(InputError, match="not pending"):
        campaign.cancel(first)


def test_replicates_set_the_noise_level():
    def width(noise):
        results = [row | {"y": row["y"] + offset} for row in rows(SCATTER[:12]) for offset in (-noise, noise)]
        [estimate] = Campaign(problem(), results=results).predict(SCATTER[:1])
        return estimate.high - estimate.low

    assert width(0.1) > 2 * 1.645 * 0.1 * np.sqrt(2) > 3 * width(0.001)


def test_blank_failed_and_zero_are_three_things():
    spot, summaries, near = {"a": 0.7, "b": 0.3}, {}, {}
    for result in (None, "failed", 0):
        campaign = Campaign(problem(), results=rows(SCATTER[:10], lambda p: 0.01 + bowl(p)))
        campaign.tell(spot, result)
        summaries[result], near[result] = campaign.summary(), distances(campaign.ask(3), [spot]).min()
    assert [(s.measured, s.pending, s.failed) for s in summaries.values()] == [
        (10, 1, 0),
        (10, 0, 1),
        (11, 0, 0),
    ]
    assert [s.best_measured.point == spot for s in summaries.values()] == [False, False, True]
    assert near["failed"] > 0.14 and near[None] > 0.07 and near[0] > 0


def test_results_outside_the_bounds_inform_and_suggestions_stay_inside():
    narrow = problem({"a": {"low": 0, "high": 0.5}, "b": {"low": 0, "high": 1}})
    campaign = Campaign(narrow, results=rows(point for point in GRID if point["a"] > 0.5))
    [estimate] = campaign.predict([{"a": 0.5, "b": 0.9}])
    assert estimate.value == pytest.approx(bowl({"a": 0.5, "b": 0.9}), abs=0.05)
    assert campaign.summary().best_predicted.point["a"] <= 0.5 < campaign.summary().best_measured.point["a"]
    assert all(0 <= point["a"] <= 0.5 for point in campaign.ask(6))


def test_suggestions_keep_to_log_ranges_steps_and_fixed_values():
    inputs = {
        "rate": {"low": 1e-4, "high": 0.2, "log": True},
        "time": {"low": 1, "high": 10, "step": 4},
        "dose": {"low": 0.1, "high": 0.75, "step": 0.1},
        "heat": {"low": 25, "high": 25},
    }
    asked = run(Campaign(problem(inputs, goal="maximize")), lambda p: p["rate"] * p["time"] + p["dose"], 7, batch=2)
    assert all(1e-4 <= p["rate"] <= 0.2 and float(f"{p['rate']:.4g}") == p["rate"] for p in asked)
    assert min(p["rate"] for p in asked) < 1e-3 and max(p["rate"] for p in asked) == 0.2
    assert {p["time"] for p in asked} <= {1, 5, 9} and {p["heat"] for p in asked} == {25}
    assert {p["dose"] for p in asked} <= {0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7}


@pytest.mark.parametrize(("step", "mixture"), [(0.05, False), (0.05, True), (None, True)])
def test_ten_inputs_need_no_full_grid(step, mixture):
    names = [f"x{i}" for i in range(10)]
    inputs = {name: {"low": 0, "high": 1} | ({"step": step} if step else {}) for name in names}
    large = problem(inputs, constraints=[" + ".join(names) + " = 1"] * mixture)
    asked = np.array([list(p.values()) for p in run(Campaign(large), lambda p: p["x1"] - p["x0"], 8)])
    assert len(np.unique(asked, axis=0)) == 8 and asked.min() >= 0 and asked.max() <= 1
    assert not mixture or asked.sum(axis=1) == pytest.approx(1, abs=1e-9)
    assert not step or asked / step == pytest.approx(np.rint(asked / step))


@with_and_without_sources
@pytest.mark.parametrize(("factor", "offset"), [(1e14, 0), (1e-9, 0), (1.8, 32), (-1, 0)])
def test_units_and_sign_change_nothing(sources, factor, offset):
    def advice(factor, offset, length):
        def convert(table):
            return [{"a": length * row["a"], "b": row["b"], "y": factor * row["y"] + offset} for row in table]

        tables = [convert(rows(GRID, lambda p, i=i: bowl(p, 0.6 + 0.07 * i))) for i in range(sources)]
        inputs, goal = SQUARE | {"a": {"low": 0, "high": length}}, "minimize" if factor > 0 else "maximize"
        converted = Problem.from_tables(tables or None, objective="y", goal=goal, inputs=inputs)
        results = convert([*rows(SCATTER[:9]), SCATTER[0] | {"y": 0.3}])
        return [
            (s.point["a"] / length, s.point["b"], (s.estimate.value - offset) / factor)
            for s in Campaign(converted, results=results).suggest(3)
        ]

    assert np.array(advice(factor, offset, 1000)) == pytest.approx(np.array(advice(1, 0, 1)), abs=1e-6)


@with_and_without_sources
@pytest.mark.parametrize("told", [6, evidence.OWN_FIT - 1])
def test_row_order_and_restarts_change_nothing(sources, told):
    campaign, table = Campaign(problem(sources=sources), results=rows(SCATTER[:told])), rows(SCATTER[:told])
    table += rows(run(campaign, bowl, 3))
    failed, pending = campaign.ask(2)
    campaign.tell(failed, "failed")
    table += [failed | {"y": "failed"}, pending | {"y": None}]
    restarted = Campaign(problem(sources=sources), results=table[::-1])
    assert str(restarted.summary()) == str(campaign.summary())
    assert restarted.ask(2) == campaign.ask(2)


@with_and_without_sources
@pytest.mark.parametrize("result", [0.1, "failed"])
def test_it_explores_when_all_results_are_equal_or_failed(sources, result):
    corner = [{"a": 0.6 + 0.1 * p["a"], "b": 0.25 + 0.1 * p["b"]} for p in SCATTER[:6]]
    campaign = Campaign(problem(sources=sources), results=rows(corner + corner[:1] * 2, lambda _: result))
    asked = run(campaign, lambda _: result, 6)
    assert distances(asked).min() > 0.1 and distances(asked).max() > 0.7
    assert campaign.summary().best_predicted is None


def test_the_last_row_can_be_the_best_and_is_shown_apart_from_the_best_predicted():
    last = {"a": 0.6, "b": 0.35}
    summary = Campaign(problem(), results=rows([*(p for p in SCATTER[:25] if bowl(p) > 0.05), last])).summary()
    assert (summary.best_measured.point, summary.best_measured.value) == (last, bowl(last))
    assert bowl(summary.best_predicted.point) < bowl(last)
    assert "Best measured y" in str(summary) and "Best predicted y" in str(summary)


@pytest.mark.parametrize(
    ("function", "warned"),
    [(bowl, False), (lambda p: -bowl(p), True), (lambda p: np.sin(7 * p["b"]) * np.cos(5 * p["a"]), True)],
)
def test_it_says_when_the_sources_stop_predicting(function, warned):
    summary = Campaign(problem(sources=3), results=rows(SCATTER[:20], function)).summary()
    assert ("stopped predicting" in str(summary)) == warned


def test_intervals_hold_about_nine_in_ten_new_measurements():
    rng, hits = np.random.default_rng(0), []
    for _ in range(12):
        table = rows(rng.permutation(SCATTER), lambda p: bowl(p) + rng.normal(0, 0.03))
        estimates = Campaign(problem(), results=table[:20]).predict(table[20:120])
        hits += [e.low < row["y"] < e.high for e, row in zip(estimates, table[20:120], strict=True)]
    assert 0.8 < np.mean(hits) < 0.97


def test_the_first_predictions_are_the_sources_own():
    campaign = Campaign(problem(sources=3))
    [estimate] = campaign.predict(GRID[:1])
    past = [bowl(GRID[0], 0.6 + 0.07 * i) for i in range(3)]
    assert estimate.value == pytest.approx(np.mean(past)) and estimate.low < min(past) < max(past) < estimate.high
    assert "what the sources got" in str(campaign.summary())
    with pytest.raises(InputError, match="two results"):
        Campaign(problem()).predict(GRID[:1])


def test_a_long_record_is_bounded_and_keeps_its_best(monkeypatch):
    monkeypatch.setattr(options, "GRID", 16)
    monkeypatch.setattr(options, "WHOLE_POOL", 0)
    left = sorted(SCATTER, key=bowl)[:3]
    campaign = Campaign(problem(pool=SCATTER), results=rows(p for p in SCATTER if p not in left))
    assert "uses 300 of 397 measured points" in str(campaign.summary())
    assert sorted(campaign.ask(3), key=bowl) == left


def test_a_large_pool_is_searched_beyond_its_shortlist(monkeypatch):
    monkeypatch.setattr(options, "GRID", 32)
    monkeypatch.setattr(options, "WHOLE_POOL", 0)
    monkeypatch.setattr(options, "NEIGHBOURS", 4)
    asked = run(Campaign(problem(pool=SCATTER)), bowl, 20)
    assert min(SCATTER, key=bowl) in asked and all(point in SCATTER for point in asked)


@pytest.mark.parametrize("result", [1.0, "failed", None])
def test_it_says_when_the_points_run_out(result):
    campaign = Campaign(problem({"a": {"choices": ["x", "y", "z"]}, "b": {"low": 1, "high": 3, "step": 1}}))
    asked = run(campaign, lambda p: result and result * p["b"] if result == 1 else result, 7)
    with pytest.warns(UserWarning, match="Only 2 of the 5"):
        asked += campaign.ask(5)
    with pytest.warns(UserWarning, match="No allowed point is left"):
        assert campaign.ask() == []
    assert len({tuple(point.values()) for point in asked}) == 9


def test_a_files_function_runs_in_the_sandbox_alone(tmp_path, monkeypatch):
    (tmp_path / "best.py").write_text(builtins()["transfer"].code)
    expected = Campaign(problem(sources=3), results=rows(SCATTER[:6])).ask(2)
    monkeypatch.delattr(Program, "choose")
    assert Campaign(problem(sources=3), tmp_path, results=rows(SCATTER[:6])).ask(2) == expected


def test_a_function_that_fails_leaves_nothing_pending(tmp_path):
    code = "def f(mean, observed_values):\n    return -mean[:: 1 if len(observed_values) < 7 else 2]\n"
    (tmp_path / "f.py").write_text(code)
    campaign = Campaign(problem(), tmp_path / "f.py", results=rows(SCATTER[:6]))
    with pytest.raises(CandidateError, match=r"f\.py failed"):
        campaign.ask(2)
    assert campaign.summary().pending == 0


@pytest.mark.parametrize("name", sorted(builtins()))
def test_every_built_in_works_from_the_first_result(name):
    few = replace(problem(sources=2), trials=3)
    assert distances(run(Campaign(few, name), bowl, 3, batch=3)).min() > 0


def test_bad_requests_are_refused():
    for request, message in (
        (lambda: Campaign(problem()).ask(0), "1 to 1,000"),
        (lambda: Campaign(problem(), seed=-1), "seed"),
        (lambda: Campaign(problem(), "source-rank"), "needs sources"),
        (lambda: Campaign(problem()).tell({"a": 1}, 2), "no column is named 'b'"),
        (lambda: Campaign(problem()).tell(GRID[0], np.inf), "not a usable number"),
    ):
        with pytest.raises(InputError, match=message):
            request()
