"""Candidates a second as a whole process, with an instant model: ours beside OpenEvolve with the GPy loop."""

import json
import pickle
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import openevolve_peer
import scripted

from acqforge.evals.splits import Cases
from acqforge.tasks.problem import Problem

PROBLEM, SEEDS = "goldstein-price", 13  # on each of 20 training tasks: what a run of it takes by default
EVALUATOR = """
import pickle, runpy
import gpy_loop, numpy as np
from scipy.stats import norm
from acqforge.evals.measures import regret, score

def evaluate(path):
    function = runpy.run_path(path, {{"norm": norm}})["acquisition"]
    scores = [
        score(regret(task, np.array(gpy_loop.replay(task, settings.lengthscales, settings.noise, seed, 30, function))))
        for task, settings in pickle.load(open({cases!r}, "rb"))
        for seed in range({seeds})
    ]
    return {{"combined_score": float(np.mean(scores))}}
"""


def ours(folder: Path, racing: bool, steps: int) -> float:
    """Scored candidates over the whole command's time, which includes validation, the guard and the report."""
    out, config = folder / f"racing-{racing}", folder / "settings.toml"
    # Both sides only score what the model writes, so there is no reflection and no tuning.
    settings = [f"replays = {SEEDS}", f"racing = {str(racing).lower()}", "start_from = ['ei']"]
    config.write_text("\n".join([*settings, "reflect_every = 0", "tuning = 0"]))
    with scripted.server() as server:
        flags = ["--out", out, "--config", config, "--steps", str(steps), "--model", server.spec]
        began = time.perf_counter()
        subprocess.run([sys.executable, "-m", "acqforge", "discover", PROBLEM, *flags], check=True, capture_output=True)
        elapsed = time.perf_counter() - began
    return json.loads((out / "result.json").read_text())["candidates"]["scored"] / elapsed


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        cases = Path(name, "cases.pickle")
        train = Cases(Problem.load(PROBLEM)).split(0).train
        cases.write_bytes(pickle.dumps([(case.task, case.surrogate.settings) for case in train]))
        # Its first evaluation, of the seed, has only one core; it is counted as two to make up for that.
        peer = (8 + 2) / openevolve_peer.seconds(EVALUATOR.format(cases=str(cases), seeds=SEEDS), 8)
        print(f"Candidates a second, {len(train) * SEEDS} replays each\nOpenEvolve: {peer:.3f}")
        for racing in (True, False):
            rate = ours(Path(name), racing, steps=6)
            print(f"acqforge, racing {'on' if racing else 'off'}: {rate:.2f} ({rate / peer:.1f}×)")


if __name__ == "__main__":
    main()
