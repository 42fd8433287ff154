"""Human review, on LangGraph's `interrupt`."""

from __future__ import annotations

import difflib
from collections.abc import Sequence
from typing import Any

import structlog
from langgraph.types import interrupt
from pydantic import BaseModel, ConfigDict, ValidationError

from acqforge.graph.candidate import Candidate
from acqforge.graph.findings import regret_summary
from acqforge.graph.run import Run, State
from acqforge.graph.store import Store
from acqforge.sandbox.failure import CandidateError
from acqforge.sandbox.signature import check
from acqforge.tasks.errors import InputError

log = structlog.get_logger()

SHOWN = 3  # of the best, at a periodic review
FIRST_HUMAN_SLOT = 1_000_000  # after any number of a model's samples


class Shown(BaseModel):
    id: int
    origin: str
    author: str
    code: str
    difference: str  # from its better parent, as a unified diff
    summary: list[str]


class Decision(BaseModel):
    """A reviewer's answer. Whatever is not rejected is approved, so `Decision()` approves all."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    reject: list[int] = []
    edit: dict[int, str] = {}  # new code by candidate; the original stays unless it is also rejected
    add: list[str] = []
    guidance: str = ""  # enters every later prompt
    stop: bool = False  # end the search, and choose among the candidates so far


class Request(BaseModel):
    """What a reviewer is asked to look at."""

    title: str
    step: int
    candidates: list[Shown]
    offered: list[str]  # the inputs that a function may take

    def verify(self, decision: Decision) -> None:
        """Raises InputError for a decision that could not be carried out."""
        shown = {candidate.id: candidate for candidate in self.candidates}
        for number in (*decision.reject, *decision.edit):
            if number not in shown:
                raise InputError(f"Candidate {number} is not under review. Choose from {', '.join(map(str, shown))}.")
        for number in decision.reject:
            if shown[number].origin == "builtin":
                raise InputError(
                    f"Candidate {number} is a built-in, which the run is measured against. Edit it instead."
                )
        for code in (*decision.edit.values(), *decision.add):
            try:
                check(code, self.offered)
            except CandidateError as error:
                raise InputError(f"That function cannot run: {error}") from None


def difference(parent: Candidate, child: Candidate) -> str:
    old, new = (candidate.code.strip().splitlines() for candidate in (parent, child))
    return "\n".join(difflib.unified_diff(old, new, f"candidate {parent.id}", f"candidate {child.id}", lineterm=""))


def review(state: State, run: Run, name: str, title: str, candidates: Sequence[Candidate]) -> State:
    """Show the candidates, if there are any, to a person, and carry out the decision.

    A review takes place once for each `name` and step. Custom review nodes call this too.
    """
    step, kind = state["step"], f"review {name}"
    if candidates and not run.store.get(kind, step):
        shown = [_show(run.store, candidate) for candidate in candidates]
        decision = _await(Request(title=title, step=step, candidates=shown, offered=run.offered))
        with run.store.transaction():
            _carry_out(run, step, decision)
            run.store.put(kind, decision.model_dump(), step)
        log.info("reviewed", step=step, review=name)
    return {"stop": state["stop"] or (run.store.get(kind, step) or {}).get("stop", False)}


def review_candidates(state: State, run: Run) -> State:
    waiting = run.store.candidates(state["step"], "ready") if "candidates" in run.settings.review else []
    return review(state, run, "candidates", "New candidates, before they run", waiting)


def review_progress(state: State, run: Run) -> State:
    step, every = state["step"], run.settings.review_every
    title, shown = "The best so far", run.store.ranking(SHOWN)
    if not every or step % every:
        title, shown = "A new best", shown[:1] if "best" in run.settings.review else []
        shown = [best for best in shown if best.step == step and best.origin in ("model", "tuned")]
    return review(state, run, "progress", title, [] if state["stop"] else shown)


def review_finalist(state: State, run: Run) -> State:
    finalist = state["finalist"]
    shown = [run.store.candidate(finalist)] if finalist and "final" in run.settings.review else []
    return review(state, run, f"finalist {finalist}", "The finalist, before the final choice", shown)


def _await(request: Request) -> Decision:
    """A client that sends an answer without verifying it is asked again."""
    payload: dict[str, Any] = request.model_dump()
    while True:
        try:
            decision = Decision.model_validate(interrupt(payload))
            request.verify(decision)
        except (ValidationError, InputError) as error:
            payload = payload | {"error": str(error)}
        else:
            return decision


def _show(store: Store, candidate: Candidate) -> Shown:
    return Shown(
        id=candidate.id,
        origin=candidate.origin,
        author=candidate.author,
        code=candidate.code,
        difference=difference(store.candidate(candidate.parents[-1]), candidate) if candidate.parents else "",
        summary=regret_summary(store, candidate),
    )


def _carry_out(run: Run, step: int, decision: Decision) -> None:
    for number in decision.reject:
        run.disqualify(run.store.candidate(number), status="rejected")
    written = [([parent], code) for parent, code in decision.edit.items()] + [([], code) for code in decision.add]
    for slot, (parents, code) in enumerate(written, FIRST_HUMAN_SLOT + len(run.store.candidates(step))):
        run.store.add(step, slot, "human", "a reviewer", code, parents, "ready")
    if guidance := " ".join(decision.guidance.split()):
        run.store.put("guidance", [*(run.store.get("guidance") or []), guidance])
