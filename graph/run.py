"""What every node works with: the small state that is checkpointed, and the run that holds all else."""

from __future__ import annotations

import math
import zlib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, TypedDict

import numpy as np

from acqforge.agents.model import Role
from acqforge.agents.models import Models
from acqforge.evals.comparison import Performance, reporting_seeds
from acqforge.evals.executor import Executor, Job
from acqforge.evals.splits import Split
from acqforge.graph.asking import Asker
from acqforge.graph.candidate import Candidate
from acqforge.graph.settings import Settings
from acqforge.graph.store import Store
from acqforge.sandbox.failure import CandidateError
from acqforge.sandbox.signature import INPUTS, TRANSFER_INPUTS
from acqforge.tasks.problem import Problem

# "heat" is the first few of the training replays, which decide whether a candidate gets the rest.
Part = Literal["heat", "train", "validation", "guard", "test"]

SEED_ID = 1  # the seed is the first candidate
TRAINING_POINTS = 500_000  # replays × points for one candidate: about a second of one core
TRAINING_REPLAYS = (8, 256)


class State(TypedDict, total=False):
    step: int  # 0 while the islands are seeded
    repairs: int  # rounds so far in this step
    finalist: int | None
    stop: bool  # a reviewer has ended the search


@dataclass(frozen=True)
class Run:
    """Travels in LangGraph's runtime context."""

    folder: Path
    problem: Problem
    split: Split
    settings: Settings
    store: Store
    models: Models
    executor: Executor

    @cached_property
    def offered(self) -> list[str]:
        """The inputs that candidates may ask for."""
        return offered_inputs(self.settings, self.split)

    @cached_property
    def asker(self) -> Asker:
        return Asker(self.folder, self.store, self.models, self.rng)

    def overlaps(self, role: Role) -> bool:
        """Whether the role's model may work during replays.

        Not one that needs the same cores, and not when a reviewer or a cap on tokens must come first.
        """
        settings = self.settings
        held_back = settings.review or settings.review_every or settings.tokens or self.models.is_local(role)
        return settings.overlap and not held_back

    @property
    def seconds(self) -> float:
        """Spent in nodes, so neither on loading models nor on waiting for a reviewer."""
        return self.store.get("seconds") or 0.0

    def rng(self, purpose: str, step: int) -> np.random.Generator:
        """All randomness derives from the run's seed and the step."""
        return np.random.default_rng([self.settings.seed, step, zlib.crc32(purpose.encode())])

    def budget_left(self, state: State) -> bool:
        """Whether another step fits. One does if at least half of a usual step's time is left."""
        settings, step = self.settings, state["step"]
        if state["stop"] or (settings.steps is not None and step >= settings.steps):
            return False
        if settings.minutes and step and self.seconds * (1 + 0.5 / step) > 60 * settings.minutes:
            return False
        return not settings.tokens or self.tokens() < settings.tokens

    def tokens(self) -> int:
        return sum(row["prompt_tokens"] + row["completion_tokens"] for row in self.store.usage())

    def measure(self, candidates: Sequence[Candidate], part: Part) -> Iterator[tuple[Candidate, Any]]:
        """Each candidate with its `Performance.summary()` on that part, or with its CandidateError.

        Nothing is measured twice, and every candidate meets the same starts.
        """
        cases = self.split.train if part == "heat" else getattr(self.split, part)
        seeds = reporting_seeds(cases) if part == "test" else self.seeds(part)
        stored = [self.store.measurement(candidate.id, part) for candidate in candidates]
        new = [candidate for candidate, summary in zip(candidates, stored, strict=True) if not summary]
        with self.executor.run([Job(c.code, cases, seeds, self.problem.trials) for c in new]) as outcomes:
            for candidate, summary in zip(candidates, stored, strict=True):
                if summary:
                    yield candidate, summary
                elif isinstance(outcome := next(outcomes), CandidateError):
                    yield candidate, outcome
                else:
                    summary = Performance.of(cases, outcome).summary(brief=part != "test")
                    self.store.add_measurement(candidate.id, part, summary)
                    yield candidate, summary

    def seeds(self, part: Part) -> range:
        """The seeds of a part's replays, which no other part and no report uses."""
        if part == "guard":
            count = len(reporting_seeds(self.split.guard))
        else:
            cases = self.split.validation if part == "validation" else self.split.train
            affordable = TRAINING_POINTS / np.mean([len(case.task.values) for case in cases])
            count = self.settings.replays or math.ceil(np.clip(affordable, *TRAINING_REPLAYS) / len(cases))
        first = 1_000_000 * (self.settings.seed + 1) + {"validation": 100_000, "guard": 200_000}.get(part, 0)
        return range(first, first + (math.ceil(count / 4) if part == "heat" else count))

    def fail(self, candidate: Candidate, error: CandidateError) -> None:
        """Record a failure. A built-in must not fail, since the run is measured against it."""
        if candidate.origin == "builtin":
            raise CandidateError(error.cause, f"The built-in function {candidate.author} failed: {error}")
        self.store.update(candidate.id, status="failed", cause=error.cause, error=error.message)

    def disqualify(self, candidate: Candidate, **fields: Any) -> None:
        """Take a candidate out of the search. An island that it leaves empty starts again from the seed."""
        self.store.expel(candidate.id)
        for island in range(self.settings.islands):
            if not self.store.members(island, 1):
                self.store.admit(island, SEED_ID, 0.0, "", len(self.store.candidate(SEED_ID).code))
        self.store.update(candidate.id, **fields)


def offered_inputs(settings: Settings, split: Split) -> list[str]:
    withheld: Collection[str] = ()
    if not (settings.transfer and split.test[0].surrogate.sources):
        withheld = TRANSFER_INPUTS
    elif not split.train[0].surrogate.sources:  # the only source trains, and is a source to the test tasks alone
        withheld = ("source_values", "source_weights")
    return [name for name in INPUTS if name not in withheld]
