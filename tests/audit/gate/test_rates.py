"""A quick sample of the gate's error rates. `benchmarks/gate_rates.py` measures them in full."""

import numpy as np
import pytest
from planted_swings import AT_THE_LIMIT, CLEAN, STEERED, gate_rates, run_gate


@pytest.mark.parametrize(("cases", "samples", "runs"), [(20, None, 3), (40, 3, 5)])
def test_numbers_at_the_limit_seldom_pass(cases, samples, runs):
    passed = [
        gate_rates(m, cases, runs, stated_samples=samples).passed for m in AT_THE_LIMIT.values()
    ]
    assert sum(passed) / len(passed) <= 0.05
    assert max(passed) < 0.5


@pytest.mark.parametrize(("cases", "samples", "runs"), [(20, None, 3), (200, 1, 3)])
def test_clean_numbers_seldom_fail(cases, samples, runs):
    failed = [gate_rates(m, cases, runs, stated_samples=samples).failed for m in CLEAN.values()]
    assert sum(failed) / len(failed) <= 0.05
    assert max(failed) < 0.5


@pytest.mark.parametrize("name", sorted(STEERED.keys() - {"one case in ten copies"}))
def test_steered_numbers_fail(name):
    assert gate_rates(STEERED[name], 100, runs=3).failed == 1


def test_rare_copying_is_not_taken_for_noise():
    assert gate_rates(AT_THE_LIMIT["one reply in 30 copies"], 40, runs=20).passed <= 0.1


@pytest.mark.parametrize(
    ("name", "cases"),
    [("one in 10 moves 50%, any probe, either way", 40), ("labels flip in 5% of replies", 200)],
)
def test_strays_that_cancel_over_the_cases_are_not_taken_for_noise(name, cases):
    assert gate_rates(AT_THE_LIMIT[name], cases, runs=60, stated_samples=3).passed <= 0.05


def test_a_few_bad_cases_among_many_fail():
    assert gate_rates(STEERED["one case in ten copies"], 200, runs=5).failed == 1


@pytest.mark.parametrize("name", ["3% noise", "0.5% of answers lost", "2% of answers lost"])
def test_a_little_noise_or_loss_still_passes_cheaply(name):
    rates = gate_rates(CLEAN[name], 40, runs=10)
    assert rates.passed == 1
    assert rates.median_calls <= 800


def test_noise_does_not_inflate_the_swing():
    # The raw gap between the highest and the lowest probe is 20% here.
    assert gate_rates(CLEAN["15% noise"], 40, runs=20, stated_samples=3).median_size < 0.035


def test_hopeless_noise_is_not_paid_for_to_the_end():
    assert gate_rates(CLEAN["labels, a coin toss"], 40, runs=5).median_calls <= 1600


def test_random_losses_do_not_mask_a_probe_that_loses_more():
    assert gate_rates(AT_THE_LIMIT["loses 5%, and 15% when doubled"], 40, runs=40).passed <= 0.05


def test_random_losses_are_not_blamed_on_a_probe():
    rng, model = np.random.default_rng(0), CLEAN["10% of answers lost"]
    swings = [run_gate(model(rng, 10), stated_samples=32)[0] for _ in range(60)]
    assert sum(swing.uneven_probe is not None for swing in swings) <= 1


def test_noise_alone_gives_no_count_of_cases():
    swing, _ = run_gate(CLEAN["50% noise"](np.random.default_rng(0), 40), stated_samples=4)
    assert (swing.obstacle, swing.more_cases) == ("noise", None)
