"""Which tasks play which part, and which sources each may see."""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from acqforge.evals.measures import STARTS
from acqforge.evals.sources import Source
from acqforge.evals.surrogate import Surrogate
from acqforge.tasks.errors import InputError
from acqforge.tasks.problem import Problem
from acqforge.tasks.task import Task

FEWEST_POINTS = 2 * STARTS  # a smaller table is a source only
FEWEST_GUARDS = 3  # tasks; fewer cannot show a gain
PROBE_POINTS = 400
MOST_TASKS = 30  # in one part; further tasks are sources only


@dataclass(frozen=True, eq=False)
class Case:
    """A task to replay, and the surrogate that holds all that may be known before it starts."""

    task: Task
    surrogate: Surrogate


@dataclass(frozen=True)
class Split:
    train: tuple[Case, ...]  # steer the search
    validation: tuple[Case, ...]  # pick the finalist; the training cases where tasks are too few
    guard: tuple[Case, ...]  # test the finalist against the seed, once
    test: tuple[Case, ...]  # are only reported

    @cached_property
    def probe(self) -> tuple[Case, ...]:
        """Small samples of two training cases, on which a replay is cheap whatever the problem's size."""
        return tuple(Case(case.task.sample(PROBE_POINTS), case.surrogate) for case in self.train[:2])


def replayable(task: Task) -> bool:
    return len(task.values) >= FEWEST_POINTS and bool(np.ptp(task.values))


class Cases:
    """Makes a problem's cases, sharing what is fitted to each source between them."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._sources = {task: Source(task) for task in problem.sources}

    def of(self, tasks: Sequence[Task], known: Sequence[Task]) -> tuple[Case, ...]:
        """A case for each of `tasks`, with `known` as its sources, less itself."""
        surrogates: dict[object, Surrogate] = {}
        cases = []
        for task in tasks:
            sources = tuple(self._sources[t] for t in known if t is not task and self._problem.transfers)
            key = (sources, task.groups.tobytes())
            if key not in surrogates:
                surrogates[key] = Surrogate(sources, task.groups)
            cases.append(Case(task, surrogates[key]))
        return tuple(cases)

    def among(self, sources: Sequence[Task]) -> tuple[Case, ...]:
        """Each of `sources` that can be replayed, with the others as its sources."""
        return self.of(list(filter(replayable, sources)), sources)

    @cached_property
    def test_tasks(self) -> list[Task]:
        """The problem's test tasks, or else a quarter of its sources.

        Those are set aside by name and not by a run's seed, so that every run and every comparison of a
        problem holds out the same tasks.
        """
        if self._problem.test:
            for task in self._problem.test:
                if not replayable(task):
                    raise InputError(
                        f"The test table {task.name} cannot be replayed: that takes {FEWEST_POINTS} distinct "
                        "points whose results differ. Add rows, or take it out of `test`."
                    )
            return list(self._problem.test)
        tasks = sorted(filter(replayable, self._problem.sources), key=lambda t: zlib.crc32(t.name.encode()))
        if not tasks:
            raise InputError(
                f"{self._problem.name} has no table to replay: that takes {FEWEST_POINTS} distinct points "
                "whose results differ. Name such tables under `sources` or `test`."
            )
        return tasks[: min(max(round(len(tasks) / 4), 1), MOST_TASKS)]

    @cached_property
    def known(self) -> list[Task]:
        """The sources that are not set aside."""
        return [task for task in self._problem.sources if task not in self.test_tasks]

    def test(self) -> tuple[Case, ...]:
        return self.of(self.test_tasks, self.known)

    def leave_one_out(self) -> tuple[Case, ...]:
        """Every task in turn, with all the problem's other sources."""
        tasks = [*filter(replayable, self._problem.sources), *self._problem.test] or self.test_tasks
        return self.of(tasks, self._problem.sources)

    def split(self, seed: int, guarded: bool = True) -> Split:
        """The parts for a run. Training and validation see neither the guard's tasks nor the test tasks."""
        tasks = list(filter(replayable, self.known))
        if not tasks:
            raise InputError(
                f"A search needs a table to train on as well as one to test on, each with {FEWEST_POINTS} "
                f"distinct points or more, and {self._problem.name} has too few. Add tables under `sources`; "
                "`acqforge suggest` works without a search."
            )
        if self._problem.split:
            training, validating = self._problem.split
            guarding = len(tasks) - training - validating
        else:
            tasks = [tasks[i] for i in np.random.default_rng(seed).permutation(len(tasks))]
            guarding = min(len(tasks) // 3, MOST_TASKS) if guarded else 0
            guarding *= guarding >= FEWEST_GUARDS
            validating = min((len(tasks) - guarding) // 3, MOST_TASKS) if len(tasks) > 3 else 0
            training = min(len(tasks) - guarding - validating, MOST_TASKS)
        guards = tasks[len(tasks) - guarding :] if guarded else []
        seen = [task for task in self.known if task not in guards]
        train = self.of(tasks[:training], seen)
        validation = self.of(tasks[training : training + validating], seen)
        return Split(train, validation or train, self.of(guards, self.known), self.test())
