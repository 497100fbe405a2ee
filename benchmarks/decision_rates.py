"""Seeded simulations of the audit gate, and of the estimate of how many more questions to ask."""

import measuring  # noqa: F401 (puts the simulator on the path)
import numpy as np
from simulated_shifts import AT_THE_LIMIT, LIMIT, verdict_rates

from unanchor.analysis.frames import NEGLIGIBLE
from unanchor.stats.decisions import units_needed
from unanchor.stats.intervals import mean_interval

RUNS = 1000
BEYOND_THE_GUARANTEE = {"one case in twenty": lambda rng, n: 20 * LIMIT * (rng.random(n) < 1 / 20)}

print("share of passes when the true shift is exactly the limit, at 12, 20 and 60 cases")
for kind, draw in (AT_THE_LIMIT | BEYOND_THE_GUARANTEE).items():
    rates = (verdict_rates(draw, cases, 0.005, RUNS)["pass"] for cases in (12, 20, 60))
    print(f"  {kind}: {', '.join(f'{rate:.1%}' for rate in rates)}")


def is_settled(indices):
    low, high = mean_interval(indices)
    return low > 0 or high < 0 or (low > -NEGLIGIBLE and high < NEGLIGIBLE)


print("share of inconclusive 10-question studies that the advised number of questions settles")
rng = np.random.default_rng(0)
for mean, deviation in ((0, 0.3), (0.1, 0.3), (0.2, 0.4)):
    settled = []
    while len(settled) < RUNS:
        pilot = rng.normal(mean, deviation, 10)
        if not is_settled(pilot):
            size = abs(pilot.mean())
            needed = units_needed(pilot.std(ddof=1), max(size, NEGLIGIBLE - size))
            settled.append(
                is_settled(np.append(pilot, rng.normal(mean, deviation, max(1, needed - 10))))
            )
    print(f"  true index {mean}, deviation {deviation}: {np.mean(settled):.0%}")
