"""A candidate: one acquisition function, and what has become of it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

Origin = Literal["model", "tuned", "human", "builtin"]

# proposed → ready → evaluated → scored, unless it turns out failed, a duplicate, or rejected by a reviewer.
# A committee is convened at the end: it is measured, but stays out of the ranking and the islands.
Status = Literal["proposed", "ready", "evaluated", "scored", "failed", "duplicate", "rejected", "convened"]


@dataclass(frozen=True)
class Candidate:
    id: int
    step: int
    slot: int  # its place in the step: a model's samples count from 0, a person's functions come after them
    origin: Origin
    author: str  # the model, or the built-in's name
    code: str  # empty if the reply held no function
    parents: tuple[int, ...]  # the worse first
    status: Status
    cause: str | None = None  # of its failure
    error: str | None = None
    repairs: int = 0  # by a model
    fingerprint: str | None = None  # of its choices in the probe
    reach: float | None = None  # the mean distance from a point it chose in the probe to the nearest earlier one
    twin: int | None = None  # an earlier candidate with the same fingerprint
    fitness: float | None = None  # in training; higher is better
    replays: int = 0  # behind its fitness
    seconds: float | None = None  # into the run when it was scored
