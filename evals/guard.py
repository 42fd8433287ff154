"""The guard: a finalist replaces the seed only on paired evidence from tasks that played no part in finding it."""

from __future__ import annotations

from dataclasses import dataclass

from acqforge.evals.splits import FEWEST_GUARDS
from acqforge.evals.statistics import chance_of_luck, relative_gain
from acqforge.tasks.task import Array

LEVEL = 0.05
TOO_FEW = (
    f"The tasks are too few to show a gain: that takes {FEWEST_GUARDS} tasks that are used for nothing "
    f"else, which a run can spare once it has {3 * FEWEST_GUARDS} sources besides its test tasks."
)


@dataclass(frozen=True)
class Ruling:
    passed: bool
    reason: str
    p_value: float | None = None


def judge(finalist: Array, seed: Array, level: float = LEVEL) -> Ruling:
    """Rule on the two functions' regret areas, one for each of the guard's tasks."""
    if len(seed) < FEWEST_GUARDS:
        return Ruling(False, TOO_FEW)
    p_value = chance_of_luck(relative_gain(finalist, seed))
    passed = bool(p_value < level and finalist.mean() < seed.mean())
    return Ruling(
        passed,
        f"{'Evidence' if passed else 'No evidence'} of a gain: on {len(seed)} tasks kept for this one test, "
        f"the finalist beat the seed on {(finalist < seed).sum()}, with a regret area of {finalist.mean():.3g} "
        f"against {seed.mean():.3g} (p = {p_value:.2g}; it takes p < {level:.2g} and the lower area).",
        p_value,
    )
