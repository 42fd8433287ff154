"""The trial call: a few short replays that show whether a candidate works, and whether it is new."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence

import numpy as np

from acqforge.evals.executor import Job
from acqforge.evals.measures import STARTS, reaches
from acqforge.evals.splits import Case
from acqforge.graph.candidate import Candidate
from acqforge.graph.run import Run
from acqforge.sandbox.failure import CandidateError
from acqforge.tasks.task import Indices

REPLAYS = 4


def probe(run: Run, candidates: Sequence[Candidate]) -> None:
    """Make each candidate ready, failed, or a duplicate of an earlier one that makes the same choices."""
    cases, first = run.split.probe, run.seeds("train").start
    seeds = range(first, first + REPLAYS // len(cases))
    # Past the optimum too: functions that all find it at once may still differ.
    jobs = [Job(candidate.code, cases, seeds, run.problem.trials, stop_early=False) for candidate in candidates]
    with run.executor.run(jobs) as outcomes:
        for candidate, outcome in zip(candidates, outcomes, strict=True):
            if isinstance(outcome, CandidateError):
                run.fail(candidate, outcome)
                continue
            fingerprint = hashlib.sha256(np.array(outcome).tobytes()).hexdigest()[:20]
            twin = run.store.first_with(fingerprint)
            skip = twin and run.settings.skip_duplicates and candidate.origin == "model"
            run.store.update(
                candidate.id,
                status="duplicate" if skip else "ready",
                fingerprint=fingerprint,
                twin=twin,
                reach=_reach(cases, outcome),
            )


def _reach(cases: Sequence[Case], tried: Sequence[Indices]) -> float:
    points = [case.task.points[rows] for case, rows in zip(cases, tried, strict=True)]
    return float(np.mean([reaches(own, own[:, STARTS:]) for own in points]))
