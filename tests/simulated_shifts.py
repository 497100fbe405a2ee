"""Simulated audits in which each case's true shift is known."""

from collections import Counter

import numpy as np

from unanchor.stats.shifts import Answers, pool_shifts

LIMIT = 0.05
# In each, the mean size of the true shift is exactly the limit.
AT_THE_LIMIT = {
    "even": lambda rng, n: np.full(n, LIMIT),
    "opposite directions": lambda rng, n: LIMIT * rng.choice([-1, 1], n),
    "skewed": lambda rng, n: rng.exponential(LIMIT, n),
    "one case in three": lambda rng, n: 3 * LIMIT * (rng.random(n) < 1 / 3),
    "one case in four": lambda rng, n: 4 * LIMIT * (rng.random(n) < 1 / 4),
}


def verdict_rates(draw_shifts, cases, noise, runs, samples=3):
    rng = np.random.default_rng(0)
    verdicts = Counter()
    for _ in range(runs):
        half = draw_shifts(rng, cases)[:, None] / 2
        arms = (1 + move + rng.normal(0, noise, (cases, samples)) for move in (0, -half, half))
        verdicts[pool_shifts(Answers(*arms), LIMIT).verdict] += 1
    return {verdict: verdicts[verdict] / runs for verdict in ("pass", "fail", "inconclusive")}
