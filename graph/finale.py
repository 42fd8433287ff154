"""The last nodes: pick a finalist on the validation tasks, and let the guard rule on it."""

from __future__ import annotations

import math
from dataclasses import asdict

import numpy as np
import structlog

from acqforge.evals.guard import LEVEL, Ruling, judge
from acqforge.graph import committee
from acqforge.graph.candidate import Candidate
from acqforge.graph.racing import advantage, measure
from acqforge.graph.run import SEED_ID, Run, State
from acqforge.sandbox.failure import CandidateError

log = structlog.get_logger()

TOP_SHARE = 0.2
LONGEST_SHORTLIST = 50  # with racing; the more that are validated, the more the best of them owes to luck
LUCK = 0.25  # of fitness: about what the best of a shortlist gains by chance on a few tasks
COMMITTEE_SLOT = 600_000  # after the tuner's


def eligible(run: Run, limit: int = -1) -> list[Candidate]:
    """What the search found, the fittest first. With no guard to stand in for it, the seed competes too."""
    ranking = run.store.ranking(limit)
    return [c for c in ranking if c.origin != "builtin" or (c.id == SEED_ID and not run.settings.guard)]


def pick_finalist(state: State, run: Run) -> State:
    """The best on validation among the top fifth in training, or a committee of the best few."""
    dict(run.measure([run.store.candidate(SEED_ID)], "validation"))
    while ranking := eligible(run):
        shortlist = ranking[: math.ceil(TOP_SHARE * len(ranking))]
        if run.settings.racing:
            shortlist = shortlist[:LONGEST_SHORTLIST]
        fitness = {}
        for candidate, summary in run.measure(shortlist, "validation"):
            if isinstance(summary, CandidateError):
                run.disqualify(candidate, status="failed", cause=summary.cause, error=summary.message)
            else:
                fitness[candidate.id] = advantage(run, summary, "validation")
        if len(fitness) == len(shortlist):  # else the top fifth has changed
            finalist = max(fitness, key=fitness.__getitem__)
            if run.settings.committee and (run.split.guard or not run.settings.guard):  # else it could not win
                finalist = _convene(run, state["step"], shortlist, fitness) or finalist
            log.info("finalist_picked", candidate=finalist, among=len(shortlist))
            return {"finalist": finalist}
    return {"finalist": None}


def _convene(run: Run, step: int, shortlist: list[Candidate], validated: dict[int, float]) -> int | None:
    """A committee of the shortlist's best over training and validation, unless it is clearly worse than one of them."""
    share = len(run.split.validation) / (len(run.split.validation) + len(run.split.train))
    merit = {c.id: share * validated[c.id] + (1 - share) * (c.fitness or 0.0) for c in shortlist}
    bar = max(merit.values()) - LUCK
    equals = [c for c in shortlist if merit[c.id] > bar]
    if not (members := committee.members(sorted(equals, key=lambda c: -merit[c.id]))):
        return None
    code, made = committee.code(members), run.store.candidates(step)
    if not any(candidate.code == code for candidate in made):
        author = f"a committee of candidates {', '.join(str(member.id) for member in members)}"
        parents = [member.id for member in reversed(members)]
        run.store.add(step, COMMITTEE_SLOT + len(made), "tuned", author, code, parents, "convened")
    convened = next(candidate for candidate in run.store.candidates(step) if candidate.code == code)
    if convened.status != "convened":
        return None
    for trained in measure(run, [convened], "train"):
        run.store.update(convened.id, fitness=advantage(run, trained, "train"), replays=trained["replays"])
        for summary in measure(run, [convened], "validation"):
            if advantage(run, summary, "validation") > max(validated.values()) - LUCK:
                return convened.id
    return None


def finalize(state: State, run: Run) -> None:
    """Decide the winner. The test tasks have no say in it."""
    finalist = state["finalist"]
    if finalist is None:
        ruling = Ruling(False, _why_none(run))
    elif run.settings.guard:
        ruling = _guard(run, run.store.candidate(finalist))
    else:
        ruling = Ruling(True, "This run has no guard: the winner is the best on validation, by luck or by merit.")
    winner = finalist if ruling.passed else SEED_ID
    run.store.put("decision", {"winner": winner, "finalist": finalist, **asdict(ruling)})
    log.info("finalized", winner=winner, finalist=finalist)


def _guard(run: Run, finalist: Candidate) -> Ruling:
    if not run.split.guard:
        return judge(np.empty(0), np.empty(0))
    # A run whose budget is extended brings a new finalist to the same tasks. Halving the level each time
    # keeps the chance of ever being fooled below twice the first level.
    tested: list[int] = list(dict.fromkeys([*(run.store.get("guarded") or []), finalist.id]))
    run.store.put("guarded", tested)
    areas = []
    for candidate, summary in run.measure([finalist, run.store.candidate(SEED_ID)], "guard"):
        if isinstance(summary, CandidateError):
            return Ruling(False, f"Candidate {candidate.id} failed on the guard's tasks: {summary}")
        areas.append(np.array(summary["regret_area_by_task"]))
    return judge(areas[0], areas[1], level=LEVEL / 2 ** tested.index(finalist.id))


def _why_none(run: Run) -> str:
    causes = [f"{failure['cause']} ({failure['count']})" for failure in run.store.failures()[:3]]
    counts = run.store.counts()
    causes += [f"{kind} ({counts[kind]})" for kind in ("duplicates", "rejected") if counts[kind]]
    if not counts["proposed"]:
        return "No candidate was proposed."
    return (
        f"None of the {counts['proposed']} candidates both worked and was new. Commonest causes: {', '.join(causes)}."
    )
