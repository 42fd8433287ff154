"""Picking one more experiment, given the results and the experiments that have none."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from acqforge.evals.chooser import Chooser, Runner
from acqforge.evidence import Evidence
from acqforge.options import Options
from acqforge.points import Points
from acqforge.sandbox.signature import Signature
from acqforge.tasks.problem import Problem
from acqforge.tasks.space import Numeric
from acqforge.tasks.tables import Mask
from acqforge.tasks.task import DECIMALS

MOST_BELIEVED = 100  # pending points, and as many failed ones; any others are only kept away from
SPREAD_AMONG = 128  # open points
# How far a new point keeps from others, as a root mean square over the numeric inputs, in ranges.
FROM_FAILED, FROM_PENDING, FROM_MEASURED = 0.1, 0.05, 0.003


@dataclass(frozen=True, eq=False)
class Picker:
    """Its pick depends on these fields alone, so a batch is the same as its points asked for one by one."""

    problem: Problem
    options: Options
    evidence: Evidence
    pending: Points
    failed: Points
    seed: int

    @cached_property
    def taken(self) -> Points:
        return self.evidence.measured | self.pending | self.failed

    def spread(self) -> Points:
        """First any point; then the one that brings the open points closest to a taken one.

        The farthest point would nearly always be a corner, or a pool's outlier.
        """
        points = self.options.untried(SPREAD_AMONG, self.taken)
        if not self.taken:
            return points[:1]
        left = np.minimum(points.squared_distances(points), points.gaps(self.taken) ** 2).sum(axis=1)
        return points[left.round(DECIMALS).argmin(axis=0, keepdims=True)]

    def by_function(self, runner: Runner, signature: Signature) -> Points:
        """The function's choice, made as in a replay."""
        evidence, task, rows = self.evidence, self.evidence.own.task, self.evidence.rows[None]
        values, counts = task.values[rows], task.counts[rows].astype(float)
        unmeasured = (self.pending[:MOST_BELIEVED] | self.failed[:MOST_BELIEVED]) - evidence.measured
        known = evidence.modelled | unmeasured.rated(evidence.surrogate) if unmeasured else evidence.modelled

        def choose(allowed: Points) -> Points:
            points = allowed | known
            chooser = Chooser(evidence.over(points), runner, signature, [self.seed], self.problem.trials, len(known))
            if evidence.modelled:
                chooser.observe(points.index(evidence.modelled)[None], values, counts)
            if unmeasured:
                chooser.believe(points.index(unmeasured)[None], self.failed.holds(unmeasured)[None])
            chooser.barred[0] = self._barred(points)
            return points[chooser.choose()[0]]

        return self.options.search(evidence, self.taken, choose)

    def _barred(self, points: Points) -> Mask:
        """Those taken, and those too close to one. Where room is short, the roomier half is still open."""
        numeric = sum(isinstance(item, Numeric) and item.levels != 1 for item in self.problem.space.inputs)
        margins = [(self.failed - self.evidence.measured, FROM_FAILED), (self.pending, FROM_PENDING)]
        if self.options.continuous:
            margins.append((self.evidence.modelled, FROM_MEASURED))
        room = np.where(self.taken.holds(points), -1.0, np.inf)
        for others, margin in margins:
            if others and numeric:
                room = np.minimum(room, points.gaps(others) / (margin * np.sqrt(numeric)))
        return room < min(1.0, room.max() / 2)
