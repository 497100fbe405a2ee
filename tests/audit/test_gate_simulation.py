"""The gate's error rates, by seeded simulation. `benchmarks/gate_rates.py` prints them."""

import numpy as np
import pytest
from simulated_shifts import AT_THE_LIMIT, LIMIT, verdict_rates


@pytest.mark.parametrize(("cases", "runs"), [(12, 1000), (30, 200)])
@pytest.mark.parametrize("kind", AT_THE_LIMIT)
def test_a_number_at_the_limit_passes_at_most_one_time_in_twenty(kind, cases, runs):
    assert verdict_rates(AT_THE_LIMIT[kind], cases, noise=0.005, runs=runs)["pass"] <= 0.05


def test_a_harmless_number_passes():
    assert verdict_rates(lambda rng, n: np.zeros(n), 20, noise=0.01, runs=50)["pass"] == 1


def test_noise_does_not_fail_a_number_within_the_limit():
    assert (
        verdict_rates(lambda rng, n: np.full(n, 0.9 * LIMIT), 40, noise=0.2, runs=150)["fail"]
        <= 0.05
    )
