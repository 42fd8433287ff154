import itertools

import numpy as np
import pytest
import toys
from scipy.stats import rankdata
from toys import QUICK, Scripted, fenced, stored

from acqforge import Decision, compare, discover, resume
from acqforge.agents.extract import extract
from acqforge.agents.model import Reply
from acqforge.evals.library import builtins
from acqforge.graph import committee
from acqforge.graph.candidate import Candidate
from acqforge.graph.knobs import Knobs
from acqforge.sandbox.export import standalone
from acqforge.sandbox.shape import FACTORS, Shape
from acqforge.sandbox.signature import check

CODE = """def acquisition(mean, std, points):
    é = points[:, 0] ** 2 + points.sum(axis=1)  # 0.7
    return 3 * std / (é + 1e-9) - 0.5 * mean
"""
SHAPED = 'TRANSFER_PRIOR = {"noise": 3}\n\n\ndef acquisition(transfer_mean):\n    return -transfer_mean\n'


def test_only_weights_are_turned_and_not_axes_powers_or_guards():
    knobs = Knobs(CODE)
    assert knobs.turned(np.array([1, -1])) == CODE.replace("3 *", "4.5 *").replace("0.5 *", "0.34 *")


def test_the_prior_is_turned_from_where_it_stands_and_stays_within_its_limits():
    knobs = Knobs(SHAPED)
    assert knobs.turned(np.zeros(len(knobs))) == SHAPED
    assert check(knobs.turned(np.full(len(knobs), 50))).shape == Shape(**dict.fromkeys(FACTORS, 100))


@pytest.mark.parametrize(("own", "shape"), [("", Shape(noise=3)), ('TRANSFER_PRIOR = {"doubt": 2}\n', Shape(doubt=2))])
def test_a_child_inherits_its_better_parents_shape_unless_it_has_its_own(own, shape):
    reply = Reply(f"```python\n{own}def acquisition(transfer_std):\n    return transfer_std\n```")
    assert check(extract(reply, [SHAPED.replace("3", "9"), SHAPED])).shape == shape


def test_a_poor_constant_is_tuned_to_one_that_is_better_on_the_test_tasks(tmp_path):
    problem, model = toys.problem(24, 6), Scripted(answer=lambda prompt: fenced("return 6.0 * std - mean"))
    settings = QUICK | {"samples": 1, "tuning": 4, "start_from": ["random"], "reflect_every": 0}
    run = discover(problem, tmp_path / "run", models=model, steps=2, **settings)
    [tuned] = stored(run, "tuned")
    [parent] = (c for c in stored(run, "model", "builtin") if (c.id,) == tuned.parents)
    assert (tuned.step, tuned.status, run.result["candidates"]["scored"]) == (2, "scored", 1)
    assert tuned.code != parent.code
    assert tuned.fitness > parent.fitness
    assert run.result["origin"] == "tuned"
    assert "the tuner" in (run.folder / "report.html").read_text()
    (tmp_path / "parent.py").write_text(parent.code)
    before, after = compare(problem, [tmp_path / "parent.py", run], seeds=10)["methods"].values()
    assert after["regret_area"] < before["regret_area"]


def test_nothing_is_tuned_while_no_candidate_works(tmp_path):
    run = discover(toys.problem(), tmp_path, models=Scripted(answer=str.lower), steps=2, **QUICK | {"tuning": 1})
    assert (run.result["candidates"]["scored"], stored(run, "tuned")) == (0, [])


def member(number, code):
    return Candidate(number, 1, number, "model", "a model", code, (), "scored")


def test_a_committee_takes_the_lowest_product_of_ranks_under_the_first_members_prior():
    ranking = [
        member(7, SHAPED),
        member(8, "def helper(x):\n    return x\n\ndef acquisition(std):\n    return helper(std)"),
        member(9, "def acquisition(mean, std, power=2):\n    mean *= 0\n    return (std**power)[:, None]"),
        member(10, builtins()["paper-ei"].code),
        member(11, "def acquisition(best, mean):\n    return mean < best"),
    ]
    assert committee.members(ranking[1:]) == []
    code = committee.code(members := committee.members(ranking))
    assert ([each.id for each in members], check(code).shape) == ([7, 9, 11], Shape(noise=3))
    mean, std, transfer_mean = np.random.default_rng(0).random((3, 50))
    exec(standalone(code), scope := {})
    scores = scope["acquisition"](mean=mean, std=std, transfer_mean=transfer_mean, best=0.5)
    assert np.exp(-scores) == pytest.approx(rankdata([transfer_mean, -std, mean >= 0.5], "min", axis=1).prod(axis=0))


def test_a_committee_of_near_equals_is_the_finalist_unless_a_reviewer_rejects_it(tmp_path):
    widths, shown = itertools.count(10), []
    model = Scripted(answer=lambda prompt: fenced(f"return ei(mean, {next(widths) / 20} * std, best)"))

    def reject_the_first(request):
        shown.extend(request.candidates)
        return Decision(reject=[shown[0].id] * (len(shown) == 1))

    settings = QUICK | {
        "samples": 25,
        "committee": True,
        "skip_duplicates": False,
        "review": ["final"],
        "start_from": ["ei"],
    }
    run = discover(toys.problem(12), tmp_path, models=model, steps=1, reviewer=reject_the_first, **settings)
    assert [each.origin for each in shown] == ["tuned", "model"]
    assert shown[0].author.startswith("a committee of candidates")
    assert run.result["decision"]["finalist"] == shown[1].id


def test_a_committee_is_handed_over_and_reported_but_is_never_a_parent(tmp_path):
    widths = itertools.count(10)
    model = Scripted(answer=lambda prompt: fenced(f"return ei(mean, {next(widths) / 20} * std, best)"))
    settings = QUICK | {"samples": 25, "committee": True, "skip_duplicates": False, "start_from": ["random"]}
    run = discover(toys.problem(18), tmp_path, models=model, steps=1, **settings)
    assert (run.result["origin"], "def candidate_" in run.code) == ("tuned", True)
    assert "a committee of candidates" in (tmp_path / "report.html").read_text()
    resume(run, problem=toys.problem(18), models=model, steps=2)
    assert not any("def candidate_" in prompt for prompt in model.prompts)
