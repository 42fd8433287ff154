"""Our version of the paper's Figure 5: regret on its three problems, 5 starts and 10 seeds, ±1 standard error.

    python benchmarks/figure5.py [--out FILE.png] [RUN...]

Each run's winner is drawn in the panel of the problem that it was found for.
"""

import argparse
import json
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from acqforge import compare
from acqforge.evals.library import builtins

PANELS = {"branin": "Branin", "goldstein-price": "Goldstein-Price", "icf": "Implosion (our reduced model, not LILAC)"}
STYLES = [("#0072B2", "-"), ("#56B4E9", "--"), ("#D55E00", "-"), ("#009E73", "-")]
FLOOR = 1e-6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="*", type=Path)
    parser.add_argument("--out", default="docs/images/figure5.png")
    args = parser.parse_args()
    found_for = {str(run): json.loads((run / "result.json").read_text())["problem"] for run in args.runs}
    figure, panels = plt.subplots(1, 3, figsize=(13, 4), layout="constrained")
    for axes, (problem, title) in zip(panels, PANELS.items(), strict=True):
        labels = {"ei": "EI", "ucb": "UCB", f"paper-{problem}": "the paper's printed function"}
        labels |= {"transfer": "transfer (built in; sees the sources)"}
        labels |= {name: "our search's winner" for name, own in builtins().items() if own.found_on == problem}
        labels |= {run: f"run {Path(run).name}" for run, own in found_for.items() if own == problem}
        methods = compare(problem, list(labels), seeds=10)["methods"]
        for number, (name, summary) in enumerate(methods.items()):
            colour, line = STYLES[number] if number < len(STYLES) else (f"C{number}", ":")
            curve, error = np.array(summary["curve"]), np.array(summary["curve_error"])
            axes.plot(np.maximum(curve, FLOOR), line, color=colour, label=labels[name])
            band = np.maximum([curve - error, curve + error], FLOOR)
            axes.fill_between(range(len(curve)), *band, color=colour, alpha=0.2, linewidth=0)
            print(f"{problem:16} {name:24} regret area {summary['regret_area']:.4g}")
        axes.set(title=title, xlabel="trial", yscale="log")
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("regret, as a share of the task's range")
    named = {label: line for axes in panels for line, label in zip(*axes.get_legend_handles_labels(), strict=True)}
    figure.legend(named.values(), named.keys(), loc="outside lower center", ncols=5, frameon=False)
    figure.savefig(args.out, dpi=100)


if __name__ == "__main__":
    main()
