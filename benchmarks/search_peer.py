"""The functions that searches returned, beside BoTorch's LogEI on the same test tasks from the same starts.

    python benchmarks/search_peer.py DATA OUT

DATA and OUT are those of search.py. A replay of BoTorch takes a second or more, so this uses at most 20 tasks and
about 60 replays of each problem.
"""

import argparse
from pathlib import Path

import botorch_logei
from scipy.stats import gmean
from search import problem_named

from acqforge.evals.comparison import measure
from acqforge.evals.executor import Executor
from acqforge.evals.library import builtins
from acqforge.evals.measures import regret_area
from acqforge.evals.splits import Cases
from acqforge.text import aligned

TASKS, REPLAYS, SEEDS = 20, 60, 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--cache", type=Path, default=Path("build/botorch"), help="for BoTorch's choices")
    args = parser.parse_args()
    rows, ratios = [["problem", "replays", "BoTorch", "seed", "returned", "BoTorch over seed", "over returned"]], []
    for path in sorted(args.out.glob("default.*.0/best.py")):
        problem = problem_named(path.parent.name.split(".")[1], args.data)
        cases = Cases(problem).test()[:TASKS]
        seeds = range(min(REPLAYS // len(cases), SEEDS))
        peer = regret_area(botorch_logei.curves([case.task for case in cases], seeds, problem.trials, args.cache))
        with Executor() as executor:
            areas = [
                measure(executor, [code] * len(cases), cases, seeds, problem.trials).areas.mean()
                for code in (builtins()["transfer"].code, path.read_text())
            ]
        ratios.append([peer.mean() / area for area in areas])
        rows.append([problem.name, str(peer.size), *(f"{value:.3g}" for value in (peer.mean(), *areas, *ratios[-1]))])
    rows.append(["geometric mean", "", "", "", "", *(f"{ratio:.3g}" for ratio in gmean(ratios))])
    print(*aligned(rows, left=1), sep="\n")


if __name__ == "__main__":
    main()
