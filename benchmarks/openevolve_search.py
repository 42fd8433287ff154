"""OpenEvolve's search in place of ours, inside a run, so that the model, seed function and replays are the run's.

It keeps its own prompts, islands and choice of parents. A small model on a processor would handicap it, so it also
gets our description of the inputs, our advice, our batched decoding from a prefilled start, and our mechanical fixes.
"""

import queue
import threading
import time
from concurrent.futures import Future
from functools import partial
from xmlrpc.server import SimpleXMLRPCServer

import openevolve_peer
from scripted import ChatServer, Request

from acqforge.agents import critic, templates
from acqforge.agents.model import Prompt
from acqforge.graph import finale, racing
from acqforge.graph.run import SEED_ID, Run, State
from acqforge.sandbox.signature import INPUTS

WORKERS = 4  # its requests at a time, which are decoded together
ROOM = 800  # characters of code that a reply may run to
# Without this, the default model writes its own expected improvement, and hardly one function in ten works.
ADVICE = """

Improve the function by one small change, of one or two short lines. Write no loops and no helper functions, and
call ei, cdf and pdf as they are. Return an array of M scores. For example:

    return ei(transfer_mean, transfer_std * 3 / len(observed_values) ** 0.5, best)

    return ei(transfer_mean, transfer_std, best) + 0.3 * cdf((best - transfer_mean) / transfer_std)
"""
EVALUATOR = """
from xmlrpc.client import ServerProxy
from openevolve.evaluation_result import EvaluationResult

def evaluate(path):
    score, error = ServerProxy("http://127.0.0.1:{port}").evaluate(open(path).read())
    return EvaluationResult({{"combined_score": score}}, {{"error": error}} if error else {{}})
"""


def evolve(state: State, run: Run) -> None:
    """Spend the run's minutes. A batch that has begun by then is still written and scored."""
    deadline = time.monotonic() + 60 * (run.settings.minutes or 0)
    waiting: queue.Queue[tuple[Request, Future[str]]] = queue.Queue()
    (folder := run.folder / "openevolve").mkdir(exist_ok=True)
    inputs = {name: INPUTS[name] for name in run.offered}

    def ask(request: Request) -> str:
        waiting.put((request, answer := Future[str]()))
        return answer.result()

    with ChatServer(ask) as chat, SimpleXMLRPCServer(("127.0.0.1", 0), logRequests=False) as scorer:
        scorer.register_function(partial(_evaluate, run, state["step"]), "evaluate")
        threading.Thread(target=scorer.serve_forever, daemon=True).start()
        peer = openevolve_peer.launch(
            folder,
            run.store.candidate(SEED_ID).code,
            EVALUATOR.format(port=scorer.server_address[1]),
            chat.url,
            WORKERS,
            prompt={"system_message": templates.render("scope", None, inputs=inputs) + ADVICE},
            random_seed=run.settings.seed,
        )
        try:
            # A worker asks again only once its last function is scored.
            while (batch := [waiting.get(timeout=120) for _ in range(WORKERS)]) and time.monotonic() < deadline:
                _answer(run, state["step"], batch)
        finally:
            peer.terminate()
            peer.wait()
            scorer.shutdown()


def pick_its_best(state: State, run: Run) -> State:
    """OpenEvolve hands over its best in training."""
    return {"finalist": next((c.id for c in finale.eligible(run) if (c.fitness or 0) > 0), None)}


def _answer(run: Run, step: int, batch: list[tuple[Request, Future[str]]]) -> None:
    asks = tuple(request.text for request, _ in batch)
    name = f"request {batch[0][0].number}"
    run.asker.pose(step, name, Prompt("", asks, ("```python\ndef acquisition(",) * len(asks), expected_length=ROOM))
    for (_, answer), (_, reply) in zip(batch, run.asker.replies("generate", step, name).values(), strict=True):
        answer.set_result(f"{reply.text}\n```")


def _evaluate(run: Run, step: int, code: str) -> tuple[float, str]:
    """The run's fitness, moved so that the seed gets 1 and nothing gets less than 0; and any error."""
    if code == run.store.candidate(SEED_ID).code:
        return 1.0, ""
    slot = len(run.store.candidates(step))
    run.store.add(step, slot, "model", run.models.name("generate"), critic.mend(code, run.offered), [], "ready")
    racing.train(run, step)
    candidate = run.store.candidates(step)[slot]
    if candidate.error:
        return 0.0, candidate.error
    return 1 + racing.advantage(run, run.store.measurement(candidate.id, "train"), "train") / 2, ""
