"""The nodes of the search. Each takes the state and the run, and returns what it changes in the state."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import structlog

from acqforge.agents import critic, generator, reflector
from acqforge.agents.extract import NoFunction, extract
from acqforge.evals.library import builtins
from acqforge.graph import islands, racing
from acqforge.graph.candidate import Candidate
from acqforge.graph.findings import findings
from acqforge.graph.probe import probe
from acqforge.graph.run import Run, State
from acqforge.sandbox.failure import CandidateError
from acqforge.sandbox.signature import check

log = structlog.get_logger()

# A few repairs cost a local model as much as a dozen new samples, which share their prompt and each pass
# through the weights. So it repairs this many candidates, once in so many steps.
LOCAL_REPAIRS, LOCAL_REPAIR_STEPS = 2, 5


def seed_islands(state: State, run: Run) -> State:
    """Score the built-ins that the search starts from. Each island gets the seed and one other."""
    start_from = run.settings.start_from
    with run.store.transaction():
        for slot, name in enumerate(dict.fromkeys([*start_from, "ei", "ucb"])):
            # EI and UCB are baselines, and join no island unless the search starts from them.
            run.store.add(0, slot, "builtin", name, builtins()[name].variants()[0], (), "ready")
    racing.train(run, 0)
    with run.store.transaction():
        others = len(start_from) - 1
        for candidate in run.store.candidates(0, "evaluated"):
            homes = [i for i in range(run.settings.islands) if candidate.slot in (0, others and 1 + i % others)]
            racing.admit(run, candidate, homes)
    return {"step": state.get("step", 0), "stop": False}


def select_parents(state: State, run: Run) -> State:
    step = state["step"] + 1
    run.store.put("parents", run.store.get("parents drawn ahead", step) or _draw(run, step), step)
    return {"step": step, "repairs": 0, "finalist": None}


def generate(state: State, run: Run) -> None:
    step, store = state["step"], run.store
    parents = store.get("parents", step)["parents"]
    codes = _pose(run, step, parents)
    replies = run.asker.replies("generate", step, "generate")
    # To keep a server busy, the next step's parents are drawn before this step is scored, which keeps the
    # run repeatable. The first step is always waited for, or two steps would see only built-ins.
    if step > 1 and run.overlaps("generate"):
        store.put("parents drawn ahead", ahead := _draw(run, step + 1), step + 1)
        _pose(run, step + 1, ahead["parents"])
        if run.budget_left(state):
            run.asker.start("generate", step + 1, "generate")
    with store.transaction():
        for slot, (model, reply) in replies.items():
            try:
                store.add(step, slot, "model", model, extract(reply, codes), parents, "proposed")
            except NoFunction as error:
                store.add(step, slot, "model", model, "", parents, "failed", error.cause, error.message)


def critique(state: State, run: Run) -> None:
    """Mechanical fixes, static checks, then a trial call, unless a reviewer must see the code before it runs."""
    with run.store.transaction():
        for candidate in run.store.candidates(state["step"], "proposed"):
            if run.settings.mend:
                candidate = replace(candidate, code=critic.mend(candidate.code, run.offered))
            run.store.update(candidate.id, code=candidate.code, status="ready")
            try:
                check(candidate.code, run.offered)
            except CandidateError as error:
                run.fail(candidate, error)
    if "candidates" not in run.settings.review:
        probe(run, [c for c in run.store.candidates(state["step"], "ready") if not c.fingerprint])


def repairable(state: State, run: Run) -> list[Candidate]:
    """The failed candidates that the next round of repairs would take."""
    if state["repairs"] >= run.settings.repairs:
        return []
    failed = [c for c in run.store.candidates(state["step"], "failed") if c.code and c.repairs == state["repairs"]]
    if run.models.is_local("critique"):
        return failed[:LOCAL_REPAIRS] if state["step"] % LOCAL_REPAIR_STEPS == 1 else []
    return failed


def repair(state: State, run: Run) -> State:
    """Show a model each broken candidate with its exact error."""
    step, rounds = state["step"], state["repairs"] + 1
    name = f"repair {rounds}"
    if not run.store.get(name, step):
        # Stored first, so that a run resumed with another model repairs the same ones.
        chosen = run.store.get(f"{name} of", step) or [candidate.id for candidate in repairable(state, run)]
        run.store.put(f"{name} of", chosen, step)
        broken = [run.store.candidate(number) for number in chosen]
        template = run.settings.roles["critique"].prompt
        prompt = critic.repair_prompt([(c.code, str(c.error)) for c in broken], offered=run.offered, template=template)
        run.asker.pose(step, name, prompt)
        if run.overlaps("critique"):
            run.asker.start("critique", step, name)
            evaluate(state, run)  # those that need no repair
        replies = run.asker.replies("critique", step, name)
        with run.store.transaction():
            for candidate, (_, reply) in zip(broken, replies.values(), strict=True):
                run.store.update(candidate.id, repairs=rounds)
                try:
                    code = extract(reply, [candidate.code])
                except NoFunction:
                    continue
                run.store.update(candidate.id, code=code, status="proposed", cause=None, error=None)
            run.store.put(name, True, step)
    return {"repairs": rounds}


def evaluate(state: State, run: Run) -> None:
    """Replay the ready candidates on the training tasks. With racing, only contenders get all the replays."""
    racing.train(run, state["step"])


def score(state: State, run: Run) -> None:
    """Turn measurements into fitness, admit candidates to their island, and reset islands when it is time."""
    step, store = state["step"], run.store
    with store.transaction():
        for candidate in store.candidates(step, "evaluated"):
            racing.admit(run, candidate, [(store.get("parents", step) or {"island": 0})["island"]])
        if step and step % islands.reset_period(run.settings.islands) == 0 and not store.get("reset", step):
            islands.reset(store, run.settings.islands, run.rng("reset", step))
            store.put("reset", True, step)
    [best] = store.ranking(1)
    outcomes = [candidate.status for candidate in store.candidates(step)]
    tally = {status: outcomes.count(status) for status in ("scored", "duplicate", "failed")}
    log.info("step_scored", step=step, **tally, best=best.id, fitness=round(best.fitness or 0.0, 4))


def reflect(state: State, run: Run) -> None:
    """Have a model turn what the replays show into guidance for the next prompts."""
    step, every = state["step"], run.settings.reflect_every
    _take_guidance(run, step - 1)
    if not every or (step - 1) % every or run.store.get("reflection", step) or not run.budget_left(state):
        return
    if not run.store.get("findings", step):
        [best] = run.store.ranking(1)
        found = findings(run.store, best, since=max(step - every + 1, 1))
        prompt = reflector.reflection_prompt(found, best.code, template=run.settings.roles["reflect"].prompt)
        run.asker.pose(step, "reflect", prompt)
        run.store.put("findings", {"candidate": best.id, "findings": found}, step)
    if run.overlaps("reflect") and run.store.get("parents drawn ahead", step + 1):
        run.asker.start("reflect", step, "reflect")  # the next prompt is posed already, so nothing waits for it
    else:
        _take_guidance(run, step)


def _take_guidance(run: Run, step: int) -> None:
    """Wait for the answer to that step's findings, if any is due."""
    if (found := run.store.get("findings", step)) and not run.store.get("reflection", step):
        [(_, reply)] = run.asker.replies("reflect", step, "reflect").values()
        guidance = reflector.guidance(reply)
        run.store.put("reflection", found | {"guidance": guidance}, step)
        log.info("reflected", step=step, guidance=guidance)


def _draw(run: Run, step: int) -> dict[str, Any]:
    island, parents = islands.draw_parents(run.store, run.settings.islands, step, run.rng("parents", step))
    return {"island": island, "parents": parents}


def _pose(run: Run, step: int, parents: list[int]) -> list[str]:
    """Pose the step's prompt for new candidates, and return the parents' code."""
    codes = [run.store.candidate(parent).code for parent in parents]
    reflections = [record["guidance"] for record in run.store.history("reflection", last=1).values()]
    prompt = generator.generation_prompt(
        codes,
        offered=run.offered,
        guidance=[*(run.store.get("guidance") or []), *filter(None, reflections)],
        samples=run.settings.samples,
        seed=int(run.rng("ideas", step).integers(2**31)),
        paper=run.settings.prompt_style == "paper",
        template=run.settings.roles["generate"].prompt,
    )
    run.asker.pose(step, "generate", prompt)
    return codes
