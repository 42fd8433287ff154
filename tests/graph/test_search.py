"""The whole graph, with a scripted model."""

import itertools
import json
import runpy
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
import toys
from toys import QUICK, Scripted, fenced, stored

from acqforge import InputError, Problem, compare, discover, resume
from acqforge.graph.store import Store
from acqforge.tasks.task import Task


def search_among(folder, replies, problem=None, repair=lambda prompt: "", **settings):
    """One step in which the generator gives exactly these replies, in order."""
    config = folder / "in-turn.toml"
    config.write_text("[models.generate]\nconcurrency = 1\n")
    queue = itertools.cycle(replies)
    models = {"generate": Scripted(answer=lambda prompt: next(queue)), "critique": Scripted(answer=repair)}
    settings = QUICK | {"samples": len(replies), "steps": 1} | settings
    return discover(problem or toys.problem(), folder / "run", config=config, models=models, **settings)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    model = Scripted()
    return discover(toys.problem(9), tmp_path_factory.mktemp("run"), models=model, steps=4, **QUICK), model


def test_a_run_hands_over_the_fixed_files_and_fields(finished):
    run, _ = finished
    result = json.loads((run.folder / "result.json").read_text())
    assert result == run.result
    assert result["candidates"]["proposed"] == 16
    assert result["candidates"]["scored"] == sum(c.status == "scored" for c in stored(run)) > 8
    assert all(result["held_out"][name]["regret_area"] > 0 for name in ("winner", "seed", "ei"))
    assert [sentence.split(":")[0] for sentence in result["verdict"][:2]] == [
        "What the sources gained",
        "What the search gained",
    ]
    assert "two test tasks" in run.verdict
    assert (run.folder / "report.html").stat().st_size > 1000
    assert runpy.run_path(str(run.folder / "best.py"))["acquisition"]
    events = [json.loads(line)["event"] for line in (run.folder / "events.jsonl").read_text().splitlines()]
    assert (events[0], events[-1], events.count("step_scored")) == ("run_started", "run_ended", 4)


def test_compare_reproduces_the_held_out_figures(finished):
    run, _ = finished
    methods = compare(toys.problem(9), [run, "ei"])["methods"]
    assert methods[str(run.folder)] == run.result["held_out"]["winner"]
    assert methods["ei"] == run.result["held_out"]["ei"]


def test_each_role_is_counted_and_a_reflection_enters_later_prompts(finished):
    run, model = finished
    calls = {row["role"]: row["calls"] for row in run.result["usage"]}
    assert (calls["generate"], calls["reflect"], sum(calls.values())) == (16, 1, len(model.prompts))
    assert sum("Explore more in the first trials." in prompt for prompt in model.prompts) == 12


def test_the_finalist_is_the_best_on_validation_among_the_top_fifth(finished):
    run, _ = finished
    scored = sorted((c for c in stored(run) if c.status == "scored"), key=lambda c: -c.fitness)
    with closing(Store(run.folder)) as store:
        validated = {c.id: m["regret_area"] for c in scored if (m := store.measurement(c.id, "validation"))}
        guarded = [c.id for c in scored if store.measurement(c.id, "guard")]
    assert list(validated) == [c.id for c in scored[: -(-len(scored) // 5)]]
    assert guarded == [min(validated, key=validated.get)] == [run.result["decision"]["finalist"]]


def test_racing_gives_a_poor_candidate_fewer_replays(tmp_path):
    near_the_seed = (
        "def acquisition(transfer_mean, transfer_std, best):\n    return ei(transfer_mean, 0.9 * transfer_std, best)"
    )
    poor, contender = stored(search_among(tmp_path, [fenced("return mean"), near_the_seed], replays=16))
    assert (poor.status, poor.replays, contender.replays) == ("scored", 3 * 4, 3 * 16)


def test_racing_promotes_a_fifth_of_equals_and_no_candidate_leads_on_its_heat(tmp_path):
    header = "def acquisition(transfer_mean, transfer_std, best):\n"
    replies = [f"{header}    return ei(transfer_mean, {0.5 + n / 10} * transfer_std, best)" for n in range(20)]
    scored = stored(search_among(tmp_path, replies, replays=16, skip_duplicates=False))
    assert 4 <= sum(c.replays == 3 * 16 for c in scored) < 10
    assert max(scored, key=lambda c: c.fitness).replays == 3 * 16


def test_test_tasks_change_no_prompt_and_no_winner(finished, tmp_path):
    run, model = finished
    other, problem = Scripted(), replace(toys.problem(9), test=(toys.task(77), toys.task(78), toys.task(79)))
    again = discover(problem, tmp_path, models=other, steps=4, **QUICK | {"workers": 2})
    assert sorted(other.prompts) == sorted(model.prompts)
    assert (again.result["decision"], again.code) == (run.result["decision"], run.code)
    assert again.result["held_out"]["ei"] != run.result["held_out"]["ei"]


def test_prompts_carry_no_names_or_values_from_the_tables(finished):
    text = "\n".join(finished[1].prompts)
    assert "task-" not in text
    assert not [value for task in toys.problem(9).sources for value in task.values if f"{value:.4f}" in text]


def test_units_and_a_flipped_sign_change_nothing(tmp_path):
    def outcome(goal, factor, offset, width):
        tables = {
            f"task-{n}": [
                {"x": x * width, "y": y, "v": factor * v + offset}
                for (x, y), v in zip(toys.GRID, toys.bowl(n), strict=True)
            ]
            for n in range(4)
        }
        problem = Problem.from_tables(tables, objective="v", goal=goal, inputs=["x", "y"], trials=8)
        return [m["regret_area"] for m in compare(problem, ["transfer", "ei", "taf"], seeds=10)["methods"].values()]

    assert outcome("maximize", -3e14, 1e13, 0.07) == pytest.approx(outcome("minimize", 1, 0, 1), rel=1e-9)


BAD_RESULTS = {
    "return mean * np.nan": "result",
    "return np.ones(len(mean))": "constant",
    "return 1.0": "result",
    "return mean[:3]": "result",
    "return mean * 1j": "result",
    "return None": "result",
    "return open('x').read()": "forbidden",
    "return mean +": "syntax",
    "while True:\n        pass\n    return mean": "timeout",
    "return np.ones((10**6, 10**5))[0]": "memory",
}


def test_broken_candidates_fail_with_their_cause_and_the_next_one_runs(tmp_path):
    replies = [
        *map(fenced, BAD_RESULTS),
        "",
        "I cannot help with that.",
        "<think>Let me see",
        fenced("return mean"),
    ]
    run = search_among(tmp_path, replies, repairs=0)
    assert [c.cause for c in stored(run)] == [*BAD_RESULTS.values(), "empty", "refusal", "thinking", None]
    assert [c.fitness is not None for c in stored(run)] == [False] * 13 + [True]
    assert run.result["decision"]["finalist"] == stored(run)[-1].id  # even the worst working one outranks them


def test_a_candidate_that_fails_on_one_task_only_fails(tmp_path):
    problem = toys.problem()
    odd_one = replace(
        problem,
        sources=(*problem.sources[:2], problem.sources[2].sample(70), problem.sources[3]),
        split=(3, 1),
    )
    [candidate] = stored(search_among(tmp_path, [fenced("return -mean[np.arange(81)]")], odd_one, repairs=0))
    assert (candidate.status, candidate.cause, candidate.fitness) == ("failed", "error", None)


def test_a_renamed_or_scaled_parent_is_a_duplicate_before_any_evaluation(tmp_path):
    renamed = "def f(transfer_mean, transfer_std, best):\n    g = ei(transfer_mean, transfer_std, best)\n    return g"
    run = search_among(
        tmp_path,
        [renamed, renamed + " * 3.7", fenced("return std - mean"), fenced("return 2 * std - 2 * mean")],
    )
    first, second, new, copy = stored(run)
    assert [(c.status, c.twin, c.replays) for c in (first, second, copy)] == [("duplicate", 1, 0)] * 2 + [
        ("duplicate", new.id, 0)
    ]
    assert run.result["candidates"]["scored"] == 1


def test_a_repair_is_given_the_exact_error_and_a_certain_fix_needs_none(tmp_path):
    asked = []

    def repair(prompt):
        asked.append(prompt)
        return fenced("return 3 * std - mean")

    forgetful = "def acquisition(mean):\n    return 0.5 * std - mean"
    run = search_among(tmp_path, [fenced("return mean[len(mean)]"), forgetful], repair=repair)
    assert [(c.status, c.repairs) for c in stored(run)] == [("scored", 1), ("scored", 0)]
    assert len(asked) == 1
    assert "IndexError: index 81 is out of bounds" in asked[0]


def test_when_nothing_works_the_run_says_so_and_returns_the_seed(tmp_path):
    broken = fenced("return mean[len(mean)]")
    run = search_among(tmp_path, [broken, broken, "", broken], repair=lambda prompt: broken, repairs=2)
    assert (run.result["origin"], run.result["unproven"]) == ("builtin", [])
    assert "None of the 4 candidates both worked and was new. Commonest causes: error (3), empty (1)." in run.verdict
    assert max(candidate.repairs for candidate in stored(run)) == 2
    assert "The built-in function transfer." in (run.folder / "best.py").read_text()


def test_with_too_few_tasks_the_seed_is_returned_and_candidates_are_handed_over_unproven(tmp_path):
    run = search_among(tmp_path, [fenced("return std - mean")], start_from=["random"])
    assert run.result["origin"] == "builtin"
    assert "too few to show a gain" in run.verdict
    [file] = run.result["unproven"]
    assert "UNPROVEN" in (run.folder / file).read_text()


@pytest.mark.parametrize(("sources", "guard", "warned"), [(8, True, True), (9, True, False), (8, False, False)])
def test_a_run_that_can_only_return_its_seed_says_so_before_it_starts(tmp_path, capsys, sources, guard, warned):
    discover(toys.problem(sources), tmp_path, models=Scripted(), steps=0, guard=guard, **QUICK)
    before_any_work = capsys.readouterr().err.partition("finalized")[0]
    assert ("will return its seed" in before_any_work) == warned


def test_a_real_gain_passes_the_guard_and_a_second_finalist_meets_a_stricter_one(tmp_path):
    problem = toys.problem(24)
    run = search_among(tmp_path, [fenced("return 3 * std - mean")], problem, start_from=["random"])
    assert (run.result["origin"], run.result["decision"]["passed"]) == ("model", True)
    assert run.result["contrasts"]["search"]["ratio"] > 1
    with pytest.raises(InputError, match="would flatter it"):
        compare(problem, [run], leave_one_out=True)

    better = Scripted(
        answer=lambda prompt: "def acquisition(transfer_mean, transfer_std):\n    return transfer_std - transfer_mean"
    )
    again = resume(run, problem=problem, models=better, steps=2)
    assert again.result["decision"]["finalist"] != run.result["decision"]["finalist"]
    assert "it takes p < 0.025" in again.verdict


def test_the_paper_recipe_has_none_of_our_additions(tmp_path):
    def variant(prompt):
        width = 1 + len(prompt) % 7
        return (
            "def acquisition_function_v9(x_points, predictive_mean, predictive_var, incumbent, beta=1.0):\n"
            f"    return np.argmax({width} * np.sqrt(predictive_var) - predictive_mean)"
        )

    model = Scripted(answer=variant)
    run = discover(toys.problem(3), tmp_path, models=model, recipe="paper", steps=3, replays=4, workers=1)
    result = run.result
    assert ([row["role"] for row in result["usage"]], len(model.prompts)) == (["generate"], 36)
    assert all("predictive_var" in prompt and "transfer" not in prompt for prompt in model.prompts)
    assert (result["seed"], result["tasks"]["guard"]) == ("paper-ei", [])
    assert result["tasks"]["validation"] == result["tasks"]["train"]
    assert {(c.status, c.replays) for c in stored(run)} == {("scored", 12)}  # copies are evaluated too,
    assert result["candidates"]["scored"] == len({c.code for c in stored(run)})  # though not counted
    with closing(Store(run.folder)) as store:
        scores = [store.measurement(c.id, "train")["score"] for c in (store.candidate(1), *stored(run))]
    assert [c.fitness for c in stored(run)] == pytest.approx(np.array(scores[1:]) - scores[0])


def test_a_single_source_still_serves_the_test_tasks(tmp_path):
    result = discover(toys.problem(1), tmp_path, models=Scripted(), steps=1, **QUICK).result
    assert result["seed"] == "transfer"
    assert result["held_out"]["seed"] != result["held_out"]["ei"]


def test_where_tasks_differ_in_dimension_no_transfer_input_is_offered(tmp_path):
    line = np.linspace(0, 1, 40)[:, None]
    sources = tuple(Task.from_rows(f"line-{n}", line, np.sin(9 * line[:, 0] + n)) for n in range(2))
    problem, model = replace(toys.problem(), sources=sources, transfers=False), Scripted()
    assert discover(problem, tmp_path, models=model, steps=1, **QUICK).result["seed"] == "ei"
    assert not any("transfer_mean" in prompt for prompt in model.prompts)
    with pytest.raises(InputError, match="needs sources with the same inputs"):
        compare(problem, ["transfer"])


def test_a_real_small_model_drives_a_run(tmp_path):
    run = discover(
        toys.problem(),
        tmp_path,
        models="hf:HuggingFaceTB/SmolLM2-135M-Instruct",
        steps=1,
        **QUICK | {"samples": 8},
    )
    [generator, *_] = run.result["usage"]
    assert (generator["model"], generator["calls"]) == ("hf:HuggingFaceTB/SmolLM2-135M-Instruct", 8)
    assert generator["completion_tokens"] > 40
    assert any(candidate.fingerprint for candidate in stored(run))  # it wrote something that ran
