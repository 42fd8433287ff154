"""OpenEvolve as a whole process."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import scripted

TRIVIAL = "def evaluate(path):\n    return {'combined_score': hash(open(path).read()) % 1000 / 1000}\n"


def launch(
    folder: Path, initial: str, evaluator: str, url: str, workers: int | None, **settings: Any
) -> subprocess.Popen:
    """Start it in `folder`, with the model at `url`. `evaluator` is source code, which may import from this folder."""
    config = {
        "llm": {"api_base": url, "api_key": "none", "models": [{"name": "served"}], "timeout": 3600},
        "diff_based_evolution": False,
        "evaluator": {"cascade_evaluation": False, "parallel_evaluations": workers},
        "checkpoint_interval": 10**6,  # ours saves everything at once; this spares the peer that cost
        "log_level": "WARNING",
    }
    (folder / "initial.py").write_text(initial)
    (folder / "evaluator.py").write_text(evaluator)
    (folder / "config.yaml").write_text(json.dumps(config | settings))
    # Should it fail to read its settings, it falls back on this address and not on OpenAI's.
    environment = {"OPENAI_API_BASE": url, "OPENAI_API_KEY": "none", "OPENBLAS_NUM_THREADS": "1"}
    command = Path(sys.executable).with_name("openevolve-run")
    with (folder / "output.txt").open("w") as output:
        return subprocess.Popen(
            [command, "initial.py", "evaluator.py", "-c", "config.yaml", "-o", "out"],
            cwd=folder,
            env=os.environ | environment | {"PYTHONPATH": str(Path(__file__).resolve().parent)},
            stdout=output,
            stderr=output,
        )


def seconds(evaluator: str, candidates: int) -> float:
    """The time for that many candidates from the scripted model, on all cores."""
    with tempfile.TemporaryDirectory() as name, scripted.server() as server:
        folder, initial = Path(name), f"# EVOLVE-BLOCK-START\n{scripted.variant(0)}# EVOLVE-BLOCK-END\n"
        began = time.perf_counter()
        if launch(folder, initial, evaluator, server.url, os.cpu_count(), max_iterations=candidates).wait():
            raise RuntimeError((folder / "output.txt").read_text())
        elapsed = time.perf_counter() - began
        best = json.loads((folder / "out/best/best_program_info.json").read_text())
        if len(server.requests) != candidates or not best["metrics"].get("combined_score"):
            raise RuntimeError(f"OpenEvolve asked {len(server.requests)} times, and its best is {best}")
        return elapsed
