"""A close look at one function on one test task: where it parts from EI, and the best point that it finds."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from acqforge.evals.chooser import Chooser
from acqforge.evals.executor import Job
from acqforge.evals.library import builtins
from acqforge.evals.measures import STARTS, reaches
from acqforge.evals.splits import Case
from acqforge.evals.surrogate import PoolModel
from acqforge.graph.candidate import Candidate
from acqforge.graph.run import Run
from acqforge.sandbox.failure import CandidateError
from acqforge.sandbox.program import Program
from acqforge.sandbox.signature import check
from acqforge.tasks.inputs import Categorical, Input, Value
from acqforge.tasks.problem import Problem
from acqforge.tasks.task import DECIMALS, Array, Indices, Task

POINTS = 50_000  # replays × points
REPLAYS = (3, 9)
PHASES = 3
EXAMPLES = 3


def inspect(run: Run, candidate: Candidate) -> dict[str, Any]:
    """Replay the candidate on the first test task, and ask EI for its choice in each state that it reaches.

    The result is JSON. If the candidate fails there, it holds the "error" in place of the findings.
    """
    problem, case = run.problem, run.split.test[0]
    task = case.task
    seeds = range(int(np.clip(POINTS // len(task.values), *REPLAYS)))
    about = {"candidate": candidate.id, "task": task.name}
    with run.executor.run([Job(candidate.code, [case], seeds, problem.trials, stop_early=False)]) as outcomes:
        if isinstance(outcome := next(outcomes), CandidateError):
            return about | {"error": str(outcome)}
        tried = outcome[0][:, : len(task.values)]  # a small pool runs out before the trials do
        # Within the block, BLAS has one thread here too, and so rounds as it does in a replay.
        chosen = {"own": tried[:, STARTS:], "ei": _ei_choices(case, tried, problem.trials)}
    differ = chosen["own"] != chosen["ei"]
    first_disagreements = [(r, int(row.argmax())) for r, row in enumerate(differ) if row.any()]
    bests = sorted((row[task.values[row].argmin()] for row in tried), key=task.values.__getitem__)
    return about | {
        "objective": problem.objective,
        "goal": problem.goal,
        "points": len(task.values),
        "replays": len(seeds),
        "phases": _phases(task, tried, chosen),
        "examples": [
            {"replay": replay + 1, "trial": trial + 1}
            | {who: _point(problem, task, choices[replay, trial]) for who, choices in chosen.items()}
            for replay, trial in first_disagreements[:EXAMPLES]
        ],
        "best": _point(problem, task, bests[0]),
        "typical": _point(problem, task, bests[len(bests) // 2]),
        "optimum": _point(problem, task, int(task.values.argmin())),
    }


def _ei_choices(case: Case, tried: Indices, trials: int) -> Indices:
    """What EI would choose after each of another function's results: replays × trials."""
    code = builtins()["ei"].code  # a built-in, so it needs no sandbox
    pool = PoolModel(case.surrogate, case.task.points)
    chooser = Chooser(pool, Program(code), check(code), range(len(tried)), trials, tried.shape[1] - 1)
    choices = []
    for latest in np.hsplit(tried[:, :-1], range(STARTS, tried.shape[1] - 1)):
        chooser.observe(latest, case.task.values[latest])
        choices.append(chooser.choose()[0])
    return np.column_stack(choices)


def _phases(task: Task, tried: Indices, chosen: dict[str, Indices]) -> list[dict[str, Any]]:
    """Early, midway and late: how often the two differ, and how good and how bold their choices are."""
    ordered = np.sort(task.values)
    ranks = {who: np.searchsorted(ordered, task.values[choices]) + 1 for who, choices in chosen.items()}
    distances = {who: reaches(task.points[tried], task.points[choices]) for who, choices in chosen.items()}
    differ = chosen["own"] != chosen["ei"]
    trials = np.arange(differ.shape[1])
    return [
        {
            "first": int(phase[0]) + 1,
            "last": int(phase[-1]) + 1,
            "choices": differ[:, phase].size,
            "different": int(differ[:, phase].sum()),
            "rank": {who: float(np.median(ranks[who][:, phase])) for who in chosen},
            "reach": {who: float(distances[who][:, phase].mean()) for who in chosen},
        }
        for phase in np.array_split(trials, min(PHASES, len(trials)))
    ]


def _point(problem: Problem, task: Task, index: int) -> dict[str, Any]:
    """A point's settings by input name, and its result, in the user's units."""
    point, inputs = task.points[index], problem.space.inputs
    settings: dict[str, Value]
    if problem.transfers:
        blocks = np.split(point, np.cumsum([item.width for item in inputs])[:-1])
        settings = {item.name: _setting(item, block) for item, block in zip(inputs, blocks, strict=True)}
    else:  # the problem's space is not this task's
        settings = {f"x{axis} (0 to 1)": share for axis, share in enumerate(point.tolist(), 1)}
    return {"settings": settings, "result": problem.sign * float(task.values[index])}


def _setting(item: Input, columns: Array) -> Value:
    """As the table has it. `from_unit` would move it onto today's bounds, steps and choices."""
    if isinstance(item, Categorical):
        return item.labels[int(columns.argmax()) if item.width else 0]
    if not item.width:
        return item.low
    (low, high), share = item.span or (item.low, item.high), float(columns[0])
    value = low * (high / low) ** share if item.log else low + share * (high - low)
    return round(value, DECIMALS - 2 - math.ceil(math.log10(value if item.log else high - low)))
