"""The graph's and the store's own cost for a candidate, with a trivial evaluator, beside OpenEvolve's."""

import io
import resource
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, redirect_stderr
from dataclasses import replace
from itertools import pairwise
from unittest import mock

import numpy as np
import openevolve_peer
import scripted

from acqforge import Problem, SearchGraph, discover
from acqforge.agents.model import Reply
from acqforge.agents.models import Models
from acqforge.evals.executor import Executor, Job
from acqforge.graph.run import Run, State

SAMPLES = 50
RNG = np.random.default_rng(0)


@contextmanager
def no_replays(executor: Executor, jobs: Sequence[Job]) -> Iterator[Iterator[list]]:
    yield (list(RNG.integers(400, size=(len(job.cases), len(job.seeds), 5 + job.trials))) for job in jobs)


def no_requests(models: Models, role: str, prompt: object, slots: Sequence[int], seed: int) -> Iterator[dict]:
    yield from ({slot: Reply(scripted.variant(seed + slot))} for slot in slots)


def ours(candidates: int, over_http: bool) -> list[tuple[float, float, float]]:
    """After each thousand candidates: their milliseconds each, the peak memory in MB, and the store's MB."""
    marks = []

    def mark(state: State, run: Run) -> None:
        if state["step"] * SAMPLES % 1000 == 0:
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
            marks.append((time.perf_counter(), peak, (run.folder / "run.sqlite").stat().st_size / 1e6))

    graph = SearchGraph().insert("mark", mark, before="select_parents").insert("last", mark, before="pick_finalist")
    problem = Problem.load("branin")
    with (
        tempfile.TemporaryDirectory() as folder,
        scripted.server() as server,
        mock.patch.object(Executor, "run", no_replays),
        nullcontext() if over_http else mock.patch.object(Models, "sample", no_requests),
        redirect_stderr(io.StringIO()),
    ):
        settings = {"steps": candidates // SAMPLES, "samples": SAMPLES, "replays": 4, "tuning": 0}
        discover(replace(problem, split=(5, 5)), folder, models=server.spec, graph=graph, **settings)
    return [(now[0] - before[0], *now[1:]) for before, now in pairwise(marks)]


def main() -> None:
    # The difference leaves out its start-up, as ours does.
    peer = openevolve_peer.seconds(openevolve_peer.TRIVIAL, 1010) - openevolve_peer.seconds(openevolve_peer.TRIVIAL, 10)
    [(with_requests, _, _)] = ours(1000, over_http=True)
    thousands = ours(20_000, over_http=False)
    print(f"Milliseconds a candidate\nOpenEvolve, with its requests: {peer:.1f}")
    print(f"acqforge, with its requests: {with_requests:.1f}")
    for number in (1, 10, 20):
        each, memory, disk = thousands[number - 1]
        print(f"acqforge's own, thousand {number}: {each:.1f}; {memory:.0f} MB of memory, {disk:.0f} MB on disk")


if __name__ == "__main__":
    main()
