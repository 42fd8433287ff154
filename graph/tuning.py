"""Tuning the leader's numbers by replays alone, which are far cheaper than a model's samples."""

from __future__ import annotations

import math

import numpy as np
import structlog

from acqforge.evals.comparison import Performance
from acqforge.evals.executor import Job
from acqforge.graph.knobs import Knobs
from acqforge.graph.run import Run, State
from acqforge.sandbox.failure import CandidateError

log = structlog.get_logger()

AUTHOR = "the tuner"
SLOT = 500_000  # after a model's samples, and before a reviewer's functions
STEPS = frozenset(2 * 3**power for power in range(20))  # ever rarer, since children inherit the tuned numbers
LEADERS = 20  # the fittest of them that has any numbers is tuned
PAIRS = 6  # of opposite trials in a round
FRESH_SEEDS = (300_000, 900_000)  # past the first of training, and so clear of every part's


def tune(state: State, run: Run) -> None:
    """In steps 2, 6, 18 and so on, once a model has written something that works."""
    if state["step"] in STEPS and not state["stop"] and run.store.counts()["scored"]:
        tune_leader(run, state["step"])


def tune_leader(run: Run, step: int) -> None:
    """Add the leader, with its numbers tuned, as a candidate of this step.

    Each round of this evolution strategy replays its trials from starts of its own, and moves to a weighted mean of
    the better half. No single lucky trial is kept, and the result is scored on starts that played no part in it.
    """
    if not run.settings.tuning or any(c.origin == "tuned" for c in run.store.candidates(step)):
        return
    entrants = (c for c in run.store.ranking(LEADERS) if c.origin != "builtin" or c.author in run.settings.start_from)
    for leader in entrants:
        if knobs := Knobs(leader.code):
            break
    else:
        return
    rng, centre = run.rng("tuning", step), np.zeros(len(knobs))
    votes = np.log((PAIRS + 0.5) / np.arange(1, PAIRS + 1))
    usual = run.seeds("train")
    for _ in range(run.settings.tuning):
        moves = rng.normal(size=(PAIRS, len(knobs)))
        trials = centre + np.vstack([moves, -moves])
        first = usual.start + int(rng.integers(*FRESH_SEEDS))
        losses = _losses(run, [knobs.turned(trial) for trial in trials], range(first, first + len(usual)))
        centre = np.average(trials[np.argsort(losses, kind="stable")[:PAIRS]], axis=0, weights=votes)
    run.store.add(step, SLOT, "tuned", AUTHOR, knobs.turned(centre), [leader.id], "ready")
    log.info("tuned", step=step, parent=leader.id, numbers=len(knobs))


def _losses(run: Run, codes: list[str], seeds: range) -> list[float]:
    cases, losses = run.split.train, []
    with run.executor.run([Job(code, cases, seeds, run.problem.trials) for code in codes]) as outcomes:
        for outcome in outcomes:
            if isinstance(outcome, CandidateError):
                losses.append(math.inf)
            else:
                found = Performance.of(cases, outcome)
                losses.append(-found.scores.mean() if run.settings.fitness == "score" else found.areas.mean())
    return losses
