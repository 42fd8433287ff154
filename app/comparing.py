"""Comparing named functions on a problem's held-out tasks."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

from acqforge.evals.comparison import Tuner, measure, reporting_seeds
from acqforge.evals.executor import Executor
from acqforge.evals.library import Function
from acqforge.evals.splits import Case, Cases
from acqforge.evals.verdict import Contrast, caveat
from acqforge.functions import find, signature_on
from acqforge.sandbox.failure import CandidateError
from acqforge.tasks.errors import InputError
from acqforge.tasks.problem import Problem

MOST_SEEDS = 10_000


def compare(
    problem: Problem | str | PathLike[str],
    functions: Sequence[str | PathLike[str]],
    *,
    seeds: int | None = None,
    leave_one_out: bool = False,
    workers: int | None = None,
    ray: str | None = None,
) -> dict[str, Any]:
    """Replay each function on the test tasks from the same starts, and say what that shows.

    Returns what `acqforge compare --json` prints. Raises CandidateError if a function fails.
    """
    if seeds is not None and not 1 <= seeds <= MOST_SEEDS:
        raise InputError(f"The number of seeds must be from 1 to {MOST_SEEDS:,}, not {seeds}.")
    if isinstance(functions, str) or not functions:
        raise InputError('Name the functions to compare in a list, such as ["transfer", "ei"].')
    named = {function.name: function for function in map(find, functions)}
    problem = problem if isinstance(problem, Problem) else Problem.load(Path(problem))
    maker = Cases(problem)
    cases = maker.leave_one_out() if leave_one_out else maker.test()
    runs = {name: result for name, function in named.items() if (result := _run_behind(function))}
    for name, function in named.items():
        _require_sources(function, signature_on(function, problem).inputs, cases)
        if leave_one_out and function.found_on == problem.name:
            raise InputError(f"{name} was found on these sources, which would flatter it. Drop --leave-one-out.")
        if name in runs:
            _require_unseen(name, runs[name], problem, cases)

    tuning_cases = maker.among(problem.sources if leave_one_out else maker.known)
    replay_seeds = range(seeds) if seeds else reporting_seeds(cases)
    methods = {}
    with Executor(workers, ray) as executor:
        for name, function in named.items():
            try:
                tuner = Tuner(executor, function, tuning_cases, problem.trials)
                codes = [tuner.code(case.task) for case in cases]
                methods[name] = measure(executor, codes, cases, replay_seeds, problem.trials).summary()
            except CandidateError as error:
                raise CandidateError(error.cause, f"{name} failed: {error}") from None

    tasks = [case.task.name for case in cases]
    baseline = "ei" if "ei" in methods else next(iter(methods))
    contrasts = {name: Contrast.of(methods[name], methods[baseline], tasks) for name in methods if name != baseline}
    verdict = [
        ("What the sources gained: " if (name, baseline) == ("transfer", "ei") else "") + c.sentence(name, baseline)
        for name, c in contrasts.items()
    ]
    for name, result in runs.items():
        if (seed := result["seed"]) in methods:
            sentence = Contrast.of(methods[name], methods[seed], tasks).sentence(name, f"its seed {seed}")
            verdict.append(f"What the search gained: {sentence}")
    return {
        "problem": problem.name,
        "tasks": tasks,
        "seeds": len(replay_seeds),
        "trials": problem.trials,
        "methods": methods,
        "baseline": baseline,
        "contrasts": {name: asdict(contrast) for name, contrast in contrasts.items()},
        "verdict": verdict + caveat(len(tasks)),
    }


def _run_behind(function: Function) -> dict[str, Any] | None:
    """The result of the run that a function is the `best.py` of."""
    path = Path(function.name).expanduser()
    result = (path if path.is_dir() else path.parent) / "result.json"
    if function.builtin or not (path.is_dir() or path.name == "best.py") or not result.is_file():
        return None
    try:
        found = json.loads(result.read_bytes())
        return {key: found[key] for key in ("problem", "origin", "seed", "tasks")}
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{result} is not a run's result. `acqforge resume` writes it anew.") from None


def _require_sources(function: Function, wanted: frozenset[str], cases: Sequence[Case]) -> None:
    if wanted == {"source_values"} and not all(case.surrogate.sources for case in cases):
        raise InputError(f"{function.name} needs a source besides the task under test. Add tables under `sources`.")


def _require_unseen(name: str, result: dict[str, Any], problem: Problem, cases: Sequence[Case]) -> None:
    used = {task for part, tasks in result["tasks"].items() if part != "test" for task in tasks}
    seen = [case.task.name for case in cases if case.task.name in used]
    if seen and result["problem"] == problem.name and result["origin"] != "builtin":
        raise InputError(
            f"{name} was found with the help of {seen[0]}, so replays there would flatter it. "
            "Compare it on the test tasks of its run, or on new ones."
        )
