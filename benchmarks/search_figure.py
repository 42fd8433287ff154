"""The README's figure: what the paper's recipe, the sources and our search each gain over EI on the test tasks.

python benchmarks/search_figure.py OUT [--out FILE.png]
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
from search import PROBLEMS, area, finished

LABORATORY = {"aryl_halides", "suzuki_hte", "oer"}
# The arm, its function, the label, the height within a row, and the look.
MARKS = [
    ("paper", "winner", "the paper's recipe", 0.0, {"marker": "s", "color": "#D55E00"}),
    ("default", "seed", "our seed, which sees the sources", 0.0, {"marker": "o", "color": "#56B4E9", "s": 150}),
    ("default", "winner", "what our search returned", 0.0, {"marker": "o", "color": "#003B5C", "s": 36}),
    ("default", "finalist", "its finalist, if unproven", 0.25, {"marker": "x", "color": "#777777"}),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path, metavar="OUT", help="that of search.py")
    parser.add_argument("--out", default="docs/images/search.png")
    args = parser.parse_args()
    results = finished(args.runs)
    figure, axes = plt.subplots(figsize=(9, 4.2), layout="constrained")
    for arm, function, label, height, look in MARKS:
        runs = {row: results[arm, name, "0"] for row, name in enumerate(PROBLEMS)}
        gains = {row: area(run, "ei") / area(run, function) for row, run in runs.items() if function in run["held_out"]}
        axes.scatter(gains.values(), [row + height for row in gains], label=label, zorder=2, **look)
    axes.axvline(1, color="black", linewidth=0.8, zorder=1)
    axes.set(xscale="log", xlabel="EI's regret area over the function's, on test tasks (right of 1 is better than EI)")
    axes.xaxis.set_major_formatter("{x:g}×")
    kinds = ["laboratory" if name in LABORATORY else "simulated" for name in PROBLEMS]
    axes.set_yticks(range(len(PROBLEMS)), [f"{name} ({kind})" for name, kind in zip(PROBLEMS, kinds, strict=True)])
    axes.invert_yaxis()
    axes.grid(axis="y", color="#EEEEEE")
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    figure.savefig(args.out, dpi=110)


if __name__ == "__main__":
    main()
