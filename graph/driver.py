"""Driving a run's graph to its end, or to a point from which it can be resumed."""

from __future__ import annotations

import itertools
import math
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import structlog
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.types import Command

from acqforge.agents.model import ModelError
from acqforge.graph.build import SearchGraph
from acqforge.graph.outcome import Ending, hand_over
from acqforge.graph.review import Decision, Request
from acqforge.graph.run import SEED_ID, Run
from acqforge.graph.store import Store, connect
from acqforge.graph.upgrade import upgrade

log = structlog.get_logger()

CONFIG: RunnableConfig = {"configurable": {"thread_id": "search"}, "recursion_limit": 10**9}
WATCH_SECONDS = 0.2  # between reports of progress, at least

# Answers a request, or returns None to leave it for later.
Reviewer = Callable[[Request], Decision | None]


@dataclass(frozen=True)
class Progress:
    step: int
    seconds: float
    expected_seconds: float | None  # in all; unknown until some of the budget is spent
    scored: int
    best: str


def drive(
    run: Run,
    graph: SearchGraph,
    reviewer: Reviewer | None = None,
    watch: Callable[[Progress], None] | None = None,
) -> dict[str, Any]:
    """Returns the result. Ctrl-C and a model's failure are raised once the best so far is handed over."""
    try:
        with closing(connect(run.folder)) as connection, closing(run.asker):
            ending = _advance(run, graph.compile(SqliteSaver(connection)), reviewer, watch)
    except (KeyboardInterrupt, ModelError) as error:
        log.warning("run_stopping", reason=str(error) or "interrupted")
        if run.store.ranking(1):
            hand_over(run, "model_failed" if isinstance(error, ModelError) else "interrupted")
        raise
    return hand_over(run, ending)


def waiting_review(folder: Path) -> Request | None:
    """What the run in that folder is paused for, if anything."""
    with closing(Store(folder)) as store:
        request = store.get("waiting")
    return request and Request.model_validate(request)


def _advance(run: Run, graph: Any, reviewer: Reviewer | None, watch: Callable[[Progress], None] | None) -> Ending:
    watched = -math.inf
    for turn in itertools.count():
        snapshot = graph.get_state(CONFIG)
        state: Any = {"step": 0, "stop": False} | snapshot.values
        entry: Any = None  # go on from the last checkpoint
        if snapshot.interrupts:
            request = Request.model_validate(snapshot.interrupts[0].value)
            run.store.put("waiting", request.model_dump())
            if not reviewer or (decision := reviewer(request)) is None:
                return "paused"
            request.verify(decision)
            run.store.put("waiting", None)
            entry = Command(resume=decision.model_dump())
        elif not snapshot.tasks:
            if not turn and run.store.get("budget renewed"):
                state["stop"] = False  # it overrules a reviewer's earlier stop
            if snapshot.values and not run.budget_left(state):
                break
            entry = {"stop": False}  # a new run, or a finished one with a larger budget
        upgrade(run)
        if run.budget_left(state):
            run.models.load()  # here, where it does not spend the budget
        for reached in graph.stream(entry, CONFIG, context=run, durability="sync", stream_mode="values"):
            if watch and "step" in reached and time.monotonic() > watched + WATCH_SECONDS:
                watch(_progress(run, reached["step"]))
                watched = time.monotonic()
    return "finished"


def _progress(run: Run, step: int) -> Progress:
    settings, [best] = run.settings, run.store.ranking(1)
    done = step - bool(step and not run.store.candidates(step))
    share = max(done / (settings.steps or math.inf), run.tokens() / settings.tokens if settings.tokens else 0)
    ends = [60 * (settings.minutes or 0), share and run.seconds / share]
    lead = "the seed" if best.id == SEED_ID else f"#{best.id}, {best.fitness:+.3f} over the seed in training"
    return Progress(step, run.seconds, min(filter(None, ends), default=None), run.store.counts()["scored"], lead)
