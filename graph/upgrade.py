"""Going on with a run that was stored in an earlier format."""

from __future__ import annotations

import structlog

from acqforge.graph import racing
from acqforge.graph.run import Run
from acqforge.graph.store import FORMAT

log = structlog.get_logger()


def upgrade(run: Run) -> None:
    """Score the candidates again, since those of format 1 had another prior behind their transfer inputs.

    Against the seed's old scores, any new candidate would seem to gain what the prior gained.
    """
    store = run.store
    if store.format < FORMAT:
        store.set_aside_scores()
    if not (homes := store.get("to score again")):
        return
    log.info("scoring_again", candidates=len(homes))
    for step in sorted({store.candidate(int(number)).step for number in homes}):
        racing.train(run, step)
        with store.transaction():
            for candidate in store.candidates(step, "evaluated"):
                if str(candidate.id) in homes:
                    racing.admit(run, candidate, homes[str(candidate.id)])
    for candidate in store.candidates(status="failed"):
        if str(candidate.id) in homes:
            run.disqualify(candidate, status="failed")
    store.put("to score again", None)
