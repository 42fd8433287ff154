"""Small problems, and a scripted model, for tests of the whole machinery."""

import itertools
import random
from contextlib import closing
from pathlib import Path

import numpy as np
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult

from acqforge.graph.store import Store
from acqforge.tasks.problem import Problem
from acqforge.tasks.space import Numeric, Space
from acqforge.tasks.task import Task

GRID = np.array(list(itertools.product(np.linspace(0, 1, 9), repeat=2)))
SPACE = Space((Numeric("x", 0, 1), Numeric("y", 0, 1)))
QUICK = {"samples": 4, "replays": 4, "workers": 1, "tuning": 0, "committee": False}


def bowl(number, points=GRID):
    """A rippled, noisy bowl. Bowls resemble each other, but their optima differ."""
    rng = np.random.default_rng(number)
    offsets = points - rng.uniform(0.55, 0.8, 2)
    ripple = 0.06 * np.sin(11 * points[:, 0] + rng.normal(0, 0.5)) * np.cos(9 * points[:, 1])
    return np.sum(offsets**2, axis=1) + ripple + rng.normal(0, 0.02, len(points))


def task(number, points=GRID):
    return Task.from_rows(f"task-{number}", points, bowl(number, points))


def problem(sources=4, test=2, trials=8):
    tasks = tuple(task(number) for number in range(sources + test))
    return Problem("toy", SPACE, "loss", "minimize", trials, tasks[:sources], tasks[sources:])


def problem_file(folder, sources=4, test=2):
    """The same problem as tables and a TOML file."""
    for number in range(sources + test):
        path = folder / ("past" if number < sources else "held-out") / f"task-{number}.csv"
        path.parent.mkdir(parents=True, exist_ok=True)
        np.savetxt(path, np.column_stack([GRID, bowl(number)]), "%.6f", ",", header="x,y,loss", comments="")
    held_out = 'test = ["held-out/*.csv"]' if test else ""
    path = folder / "toy.toml"
    about = 'objective = "loss"\ngoal = "minimize"\ntrials = 8\ninputs = ["x", "y"]'
    path.write_text(f'{about}\nsources = ["past/*.csv"]\n{held_out}\n')
    return path


def stored(run, *origins):
    """A run's candidates of those origins, by default the model's."""
    with closing(Store(Path(run))) as store:
        return [candidate for candidate in store.candidates() if candidate.origin in (origins or ["model"])]


def fenced(body):
    return f"```python\ndef acquisition(mean, std, best, progress):\n    {body}\n```"


def script(text, seed=0):
    """A reply that depends on the prompt and the seed alone. A fifth of the functions are broken."""
    if "expected improvement, to which it loses" in text:
        return "Explore more in the first trials. Exploit in the last."
    rng = random.Random(f"{seed}{text}")
    if rng.random() < 0.2:
        return fenced("return mean[len(mean)]")
    width, fall, margin = (round(rng.uniform(0, top), 2) for top in (3, 1, 1))
    return fenced(f"return ei(mean, std * {width} * (1.1 - {fall} * progress), best - {margin}) - 1e-6 * mean")


def serve(request):
    """`script`, for a ChatServer."""
    return script(request.text, request.seed)


class Scripted(BaseChatModel):
    """Answers with `answer(prompt)`, and keeps the prompts."""

    answer: object = script
    prompts: list[str] = []  # noqa: RUF012

    @property
    def _llm_type(self):
        return "scripted"

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        text = "\n".join(message.content for message in messages)
        self.prompts.append(text)
        return ChatResult(generations=[ChatGeneration(message=AIMessage(self.answer(text)))])
