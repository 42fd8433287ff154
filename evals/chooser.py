"""The one routine that chooses the next point, for replays and for campaigns alike."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from acqforge.evals.measures import STARTS, standardize
from acqforge.evals.posterior import Posterior
from acqforge.evals.sources import ranking_weights
from acqforge.evals.surrogate import PoolModel
from acqforge.sandbox.signature import Signature
from acqforge.tasks.task import Array, Indices

Flags = NDArray[np.bool_]


class Runner(Protocol):
    """A loaded function: a `Program` for a built-in, or what a `Sandbox` loads for any other."""

    def begin(self, seeds: Sequence[int], constants: Mapping[str, Array]) -> None: ...

    def choose(self, replays: Indices, inputs: Mapping[str, Array], tried: Flags) -> tuple[Indices, Flags]: ...


class Chooser:
    """R optimizations of one pool that advance together. It knows only the values that it has been told."""

    def __init__(
        self,
        pool: PoolModel,
        runner: Runner,
        signature: Signature,
        seeds: Sequence[int],
        trials: int,
        capacity: int,
    ) -> None:
        """`capacity` is the most points observed and believed."""
        wanted = signature.inputs
        self._pool, self._runner, self._wanted, self._trials = pool, runner, wanted, trials
        count = len(seeds)
        self.replays = np.arange(count)  # of those begun, the ones still going
        self.barred = np.zeros((count, len(pool.points)), bool)  # observed, or otherwise not to be chosen
        self._indices = np.empty((count, 0), np.intp)
        self._values = np.empty((count, 0))
        self._believed: Array | None = None  # standardized
        self._posteriors = {
            prefix: Posterior(pool.transfer(signature.shape) if prefix else pool.plain, count, capacity)
            for prefix in ("", "transfer_")
            if wanted & {f"{prefix}mean", f"{prefix}std"}
        }
        runner.begin(seeds, {name: getattr(pool, name) for name in wanted & {"points", "source_values"}})

    def observe(self, indices: Indices, values: Array, counts: Array | float = 1.0) -> None:
        """Add k results to each optimization: R × k points, their values, and the replicates behind each."""
        self._values = np.hstack([self._values, values])
        self._condition(indices, counts)

    def believe(self, indices: Indices, failed: Flags) -> None:
        """Once, just before `choose`: add R × k points that have no result.

        A pending point is taken to turn out as predicted, and a `failed` one as badly as any result so far.
        Neither counts as progress, nor moves the scale of the real results.
        """
        values, believed = standardize(self._values), np.zeros(indices.shape)
        if posterior := self._posteriors.get("transfer_") or self._posteriors.get(""):
            believed = np.take_along_axis(posterior.predict(values).mean, indices, axis=1)
        worst = values.max(axis=1, initial=1.0, keepdims=True)
        self._believed = np.where(failed, np.maximum(believed, worst), believed)
        self._condition(indices, 1.0)

    def keep(self, going: Flags) -> None:
        """Drop the optimizations that are over. The others may change places: see `replays`."""
        order = np.arange(np.count_nonzero(going))
        order[~going[: len(order)]] = len(order) + np.flatnonzero(going[len(order) :])
        self.replays, self.barred = self.replays[order], self.barred[order]
        self._indices, self._values = self._indices[order], self._values[order]
        for posterior in self._posteriors.values():
            posterior.keep(order)

    def choose(self) -> tuple[Indices, Flags]:
        """Each optimization's next point, and whether the function scored all its open points alike."""
        inputs = self._inputs()
        return self._runner.choose(self.replays, {n: inputs[n] for n in self._wanted & inputs.keys()}, self.barred)

    def _condition(self, indices: Indices, counts: Array | float) -> None:
        self.barred[np.arange(len(indices))[:, None], indices] = True
        self._indices = np.hstack([self._indices, indices])
        for posterior in self._posteriors.values():
            posterior.observe(indices, counts)

    def _inputs(self) -> dict[str, Array]:
        values = standardize(self._values)
        count, observed = values.shape
        if self._believed is not None:
            values = np.hstack([values, self._believed])
        inputs = {
            "best": values.min(axis=1, initial=0.0),  # standardized values reach down to 0 at least
            "progress": np.full(count, min(max(observed - STARTS, 0) / self._trials, 1.0)),
            "observed_values": values,
        }
        for prefix, posterior in self._posteriors.items():
            prediction = posterior.predict(values)
            inputs[f"{prefix}mean"], inputs[f"{prefix}std"] = prediction.mean, prediction.std
        if "observed_points" in self._wanted:
            inputs["observed_points"] = self._pool.points[self._indices]
        if "source_weights" in self._wanted:
            inputs["source_weights"] = ranking_weights(self._pool.source_values.T[self._indices], values)
        return inputs
