"""How often the guard is fooled by noisy copies of the seed, and how often it takes a true gain of 30%.

Each function is replayed on 100 Goldstein-Price tasks. A simulated run draws its tasks from those.
"""

import numpy as np

from acqforge import Problem
from acqforge.evals.comparison import measure, reporting_seeds
from acqforge.evals.executor import Executor
from acqforge.evals.guard import judge
from acqforge.evals.splits import Cases

COPIES, RUNS, GUARD_TASKS = 8, 2000, 10
# A share of the choices is left to plain EI, which makes a seed that `transfer` beats by a known amount.
FUNCTION = """
def acquisition(mean, std, transfer_mean, transfer_std, best):
    noise = np.exp({noise} * np.random.default_rng({copy} + np.random.randint(10**9)).normal(size=len(mean)))
    if np.random.random() < {share}:
        return noise * ei(mean, std, best)
    return noise * ei(transfer_mean, transfer_std, best)
"""


def main() -> None:
    problem = Problem.load("goldstein-price")
    cases, rng = Cases(problem).test(), np.random.default_rng(0)
    seeds = reporting_seeds(cases[:GUARD_TASKS])  # as many as a guard of ten tasks gets
    with Executor() as executor:

        def areas(share: float = 0.0, noise: float = 0.0, copy: int = 0) -> np.ndarray:
            code = FUNCTION.format(share=share, noise=noise, copy=copy)
            return measure(executor, [code] * len(cases), cases, seeds, problem.trials).areas

        seed = areas()
        copies = np.array([areas(noise=0.05, copy=copy) for copy in range(COPIES)])
        weaker = {share: areas(share) for share in (0.1, 0.15, 0.2)}
    draws = [np.split(rng.permutation(len(cases))[: 2 * GUARD_TASKS], 2) for _ in range(RUNS)]
    fooled = [judge(copies[copies[:, pick].mean(axis=1).argmin(), guard], seed[guard]).passed for pick, guard in draws]
    print(f"The best of {COPIES} noisy copies passes in {np.mean(fooled):.1%} of runs")
    for weak in weaker.values():
        taken = np.mean([judge(seed[guard], weak[guard]).passed for _, guard in draws])
        print(f"A function that is {1 - seed.mean() / weak.mean():.0%} better passes in {taken:.1%}")


if __name__ == "__main__":
    main()
