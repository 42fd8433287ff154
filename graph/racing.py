"""Training replays and fitness. With racing, a few replays decide which candidates get the rest."""

from __future__ import annotations

import json
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import structlog

from acqforge.evals.statistics import relative_gain
from acqforge.graph.candidate import Candidate
from acqforge.graph.probe import probe
from acqforge.graph.run import SEED_ID, Part, Run
from acqforge.sandbox.failure import CandidateError

log = structlog.get_logger()

PROMOTED_SHARE = 0.2  # of a step's candidates
HEAT_MARGIN = 0.05  # of fitness, for the noise of a few replays


def train(run: Run, step: int) -> None:
    """Make each of the step's ready candidates evaluated, failed or a duplicate."""
    store = run.store
    probe(run, [candidate for candidate in store.candidates(step, "ready") if not candidate.fingerprint])
    if run.settings.racing:
        _race(run, step)
    else:
        measure(run, store.candidates(step, "ready"), "train")
    with store.transaction():  # all at once, so that a resumed race has the same entrants
        for candidate in store.candidates(step, "ready"):
            store.update(candidate.id, status="evaluated")


def advantage(run: Run, summary: dict[str, Any], part: Part) -> float:
    """How much fitter than the seed a measurement is, from the same starts."""
    seed = run.store.measurement(SEED_ID, part)
    if run.settings.fitness == "score":
        return summary["score"] - seed["score"]
    return float(relative_gain(np.array(summary["regret_area"]), np.array(seed["regret_area"])))


def admit(run: Run, candidate: Candidate, homes: Sequence[int]) -> None:
    """Give an evaluated candidate its fitness, and a place on those islands."""
    part: Part = "train" if run.store.measurement(candidate.id, "train") else "heat"
    summary = run.store.measurement(candidate.id, part)
    fitness = advantage(run, summary, part)
    seconds = run.seconds if candidate.seconds is None else candidate.seconds
    run.store.update(candidate.id, status="scored", fitness=fitness, replays=summary["replays"], seconds=seconds)
    for island in homes:
        run.store.admit(island, candidate.id, fitness, json.dumps(summary["score_by_task"]), len(candidate.code))
    log.debug("candidate_scored", candidate=candidate.id, origin=candidate.origin, fitness=fitness)


def _race(run: Run, step: int) -> None:
    """The best few of the heat go on, if they came halfway from the seed to the leader.

    So does any other whose heat beats every full measurement, so that no candidate leads on a few replays.
    """
    store = run.store
    measure(run, store.candidates(step, "ready"), "heat")
    written = [(c, store.measurement(c.id, "heat")) for c in store.candidates(step) if c.origin == "model"]
    heats = {candidate.id: advantage(run, summary, "heat") for candidate, summary in written if summary}
    lead = max((leader.fitness or 0.0 for leader in store.ranking(1)), default=0.0)
    best = sorted(heats, key=lambda number: -heats[number])[: math.ceil(PROMOTED_SHARE * len(heats))]
    promoted = {number for number in best if heats[number] > lead / 2 - HEAT_MARGIN}
    entrants = [c for c in store.candidates(step, "ready") if c.id in promoted or c.id not in heats]
    lead = max([lead, *(advantage(run, summary, "train") for summary in measure(run, entrants, "train"))])
    measure(run, [c for c in store.candidates(step, "ready") if heats.get(c.id, lead) > lead], "train")


def measure(run: Run, candidates: Sequence[Candidate], part: Part) -> list[dict[str, Any]]:
    """The summaries of those that do not fail."""
    summaries = []
    for candidate, summary in run.measure(candidates, part):
        if isinstance(summary, CandidateError):
            run.fail(candidate, summary)
            log.debug("candidate_failed", candidate=candidate.id, cause=summary.cause, error=summary.message)
        else:
            summaries.append(summary)
    return summaries
