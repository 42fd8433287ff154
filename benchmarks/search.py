"""What a search with a real model gains on the test tasks.

    python benchmarks/search.py DATA OUT [--arms ARM...] [--problems PROBLEM...] [--seeds SEED...]

Each run gets a folder in OUT, and is not repeated, so the table can be filled over several days. It shows every
finished run in OUT. Runs with a budget in minutes need a quiet machine. DATA is as for transfer.py.
"""

import argparse
import json
from collections.abc import Iterator
from itertools import groupby, product
from pathlib import Path
from typing import Any

import openevolve_search
from scipy.stats import gmean
from transfer import FAMILIES, load

from acqforge import Problem, SearchGraph, discover, resume
from acqforge.graph.run import SEED_ID, Run, State
from acqforge.graph.tuning import STEPS, tune_leader
from acqforge.text import aligned

PROBLEMS = ["branin", "goldstein-price", "icf", "icf-family", "aryl_halides", "suzuki_hte", "oer"]

Results = dict[tuple[str, ...], dict[str, Any]]  # by arm, problem and seed


def always_the_seed(state: State, run: Run) -> State:
    step = state["step"] + 1
    run.store.put("parents", {"island": 0, "parents": [SEED_ID]}, step)
    return {"step": step, "repairs": 0, "finalist": None}


def tune_the_built_ins(state: State, run: Run) -> None:
    if state["step"] in STEPS:
        tune_leader(run, state["step"])


def arms() -> dict[str, dict[str, Any]]:
    """The keywords of `discover`. After the first two come the ablations, with 96 samples each, and a rival."""
    full = {"steps": 3}
    no_reflection = full | {"reflect_every": 0}
    no_evolution = no_reflection | {"graph": SearchGraph().replace("select_parents", always_the_seed)}
    no_model = SearchGraph().replace("generate", lambda state, run: None).replace("tune", tune_the_built_ins)
    rival = SearchGraph().replace("generate", openevolve_search.evolve)
    rival.replace("pick_finalist", openevolve_search.pick_its_best)
    none_of_ours = {"steps": 1, "reflect_every": 0, "repairs": 0, "racing": False, "skip_duplicates": False}
    return {
        "default": {"minutes": 10},
        "paper": {"minutes": 10, "recipe": "paper"},
        "full": full,
        "no-reflection": no_reflection,
        "no-evolution": no_evolution,
        "sampling": no_evolution | {"tuning": 0},
        # A run must name a model. This one is never asked.
        "no-model": no_reflection | {"graph": no_model, "models": "openai:none@http://127.0.0.1:1/v1"},
        "smollm2": full | {"models": "hf:HuggingFaceTB/SmolLM2-1.7B-Instruct"},
        "openevolve": none_of_ours | {"minutes": 4.2, "graph": rival},  # what the steps of `full` take on two cores
    }


def problem_named(name: str, data: Path) -> Problem:
    return load(data, name) if name in FAMILIES else Problem.load(name)


def conduct(problem: Problem, arm: str, seed: int, out: Path) -> None:
    folder, keywords = out / f"{arm}.{problem.name}.{seed}", arms()[arm]
    if (folder / "run.sqlite").exists():
        resume(folder, problem=problem, graph=keywords.get("graph"))
    else:
        discover(problem, folder, seed=seed, **keywords)


def finished(out: Path) -> Results:
    found = {tuple(p.parent.name.split(".")): json.loads(p.read_text()) for p in sorted(out.glob("*/result.json"))}
    return {key: result for key, result in found.items() if result["status"] == "finished"}


def area(result: dict[str, Any], function: str) -> float:
    """On the test tasks. A finalist that won, or that does not exist, has the winner's."""
    return result["held_out"].get(function, result["held_out"]["winner"])["regret_area"]


def each_run(results: Results) -> Iterator[list[str]]:
    ratios = ["seed/returned", "seed/finalist"]
    yield ["run", "minutes", "scored", "repaired", "origin", "guard's p", "returned", "seed", "EI", *ratios]
    for key, result in results.items():
        counts, p_value = result["candidates"], result["decision"]["p_value"]
        yield [
            ".".join(key),
            f"{result['seconds'] / 60:.1f}",
            f"{counts['scored']}/{counts['proposed']}",
            f"{counts['repaired']}/{counts['sent_to_repair']}",
            result["origin"],
            "" if p_value is None else f"{p_value:.2g}",
            *(f"{area(result, function):.3g}" for function in ("winner", "seed", "ei")),
            *(f"{area(result, 'seed') / area(result, function):.2f}" for function in ("winner", "finalist")),
        ]


def each_arm(results: Results) -> Iterator[list[str]]:
    """Geometric means over the seeds."""
    yield ["arm", "problem", "runs", "seed/returned", "seed/finalist"]
    for (arm, name), keys in groupby(results, lambda key: key[:2]):
        runs = [results[key] for key in keys]
        if len(runs) > 1:
            ratios = [[area(run, "seed") / area(run, function) for function in ("winner", "finalist")] for run in runs]
            yield [arm, name, str(len(runs)), *(f"{ratio:.2f}" for ratio in gmean(ratios))]


def against_the_paper(results: Results) -> Iterator[list[str]]:
    yield ["the paper recipe's area over", "EI's", "our seed's", "our returned"]
    ratios = {}
    for (arm, name, seed), paper in results.items():
        if arm == "paper" and (ours := results.get(("default", name, seed))):
            areas = [area(ours, function) for function in ("ei", "seed", "winner")]
            ratios[f"{name}.{seed}"] = [area(paper, "winner") / own for own in areas]
    if ratios:
        ratios["geometric mean"] = gmean(list(ratios.values()))
    yield from ([name, *(f"{ratio:.3g}" for ratio in row)] for name, row in ratios.items())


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
    results = finished(args.out)
    for table in (each_run, each_arm, against_the_paper):
        print(*aligned(list(table(results)), left=1), "", sep="\n")


if __name__ == "__main__":
    main()
