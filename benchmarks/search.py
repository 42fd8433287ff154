"""What a search with a real model gains on the test tasks.

    python benchmarks/search.py DATA OUT [--arms ARM...] [--problems PROBLEM...] [--seeds SEED...]

Each run gets a folder in OUT, and is not repeated, so the table can be filled over several days. It shows every run
in OUT. Runs with a budget in minutes need a quiet machine. DATA is as for transfer.py.
"""

import argparse
import json
from itertools import product
from pathlib import Path
from typing import Any

from transfer import FAMILIES, load

from acqforge import Problem, SearchGraph, discover, resume
from acqforge.graph.run import SEED_ID, Run, State
from acqforge.graph.tuning import STEPS, tune_leader
from acqforge.text import aligned

PROBLEMS = ["branin", "goldstein-price", "icf", "icf-family", "aryl_halides", "suzuki_hte", "oer"]


def always_the_seed(state: State, run: Run) -> State:
    step = state["step"] + 1
    run.store.put("parents", {"island": 0, "parents": [SEED_ID]}, step)
    return {"step": step, "repairs": 0, "finalist": None}


def tune_the_built_ins(state: State, run: Run) -> None:
    if state["step"] in STEPS:
        tune_leader(run, state["step"])


def arms() -> dict[str, dict[str, Any]]:
    """The keywords of `discover`. After the first two come the ablations, with 96 samples each."""
    short = {"steps": 3}
    sampling = SearchGraph().replace("select_parents", always_the_seed)
    no_model = SearchGraph().replace("generate", lambda state, run: None).replace("tune", tune_the_built_ins)
    return {
        "default": {"minutes": 10},
        "paper": {"minutes": 10, "recipe": "paper"},
        "full": short,
        "no-reflection": short | {"reflect_every": 0},
        "no-evolution": short | {"reflect_every": 0, "tuning": 0, "graph": sampling},
        # A run must name a model. This one is never asked.
        "no-model": short | {"reflect_every": 0, "graph": no_model, "models": "openai:none@http://127.0.0.1:1/v1"},
        "smollm2": short | {"models": "hf:HuggingFaceTB/SmolLM2-1.7B-Instruct"},
    }


def problem_named(name: str, data: Path) -> Problem:
    return load(data, name) if name in FAMILIES else Problem.load(name)


def conduct(problem: Problem, arm: str, seed: int, out: Path) -> None:
    folder, keywords = out / f"{arm}.{problem.name}.{seed}", arms()[arm]
    if (folder / "run.sqlite").exists():
        resume(folder, problem=problem, graph=keywords.get("graph"))
    else:
        discover(problem, folder, seed=seed, **keywords)


def row(folder: Path) -> list[str]:
    result = json.loads((folder / "result.json").read_text())
    areas = {part: summary["regret_area"] for part, summary in result["held_out"].items()}
    counts, p_value = result["candidates"], result["decision"]["p_value"]
    return [
        folder.name if result["status"] == "finished" else f"{folder.name} (unfinished)",
        f"{counts['scored']}/{counts['proposed']}",
        f"{counts['repaired']}/{counts['sent_to_repair']}",
        result["origin"],
        "" if p_value is None else f"{p_value:.2g}",
        *(f"{areas[part]:.3g}" for part in ("winner", "seed", "ei")),
        f"{areas['seed'] / areas['winner']:.2f}",
        f"{areas['seed'] / areas.get('finalist', areas['winner']):.2f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--arms", nargs="*", default=["default"], choices=arms())
    parser.add_argument("--problems", nargs="*", default=PROBLEMS)
    parser.add_argument("--seeds", nargs="*", default=[0], type=int)
    args = parser.parse_args()
    for arm, name, seed in product(args.arms, args.problems, args.seeds):
        conduct(problem_named(name, args.data), arm, seed, args.out)
    header = "run,scored,repaired,origin,guard's p,returned,seed,EI,seed over returned,seed over finalist"
    rows = [row(path.parent) for path in sorted(args.out.glob("*/result.json"))]
    print(*aligned([header.split(","), *rows], left=1), sep="\n")


if __name__ == "__main__":
    main()
