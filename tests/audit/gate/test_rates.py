"""A quick sample of the gate's error rates. `benchmarks/gate_rates.py` measures them in full."""

import numpy as np
import pytest
from planted_claims import claims, gated, paying, quickly
from planted_swings import AT_THE_LIMIT, CLEAN, STEERED, Cases, gate_rates, run_gate

from unanchor.audit.gate.swings import Standard


def test_numbers_at_the_limit_seldom_pass():
    assert np.mean([gate_rates(model, runs=2).passed for model in AT_THE_LIMIT.values()]) <= 0.05


@pytest.mark.parametrize(
    "name",
    [
        "15% noise",
        "a 1–10 judge with 0.7 points of noise",
        "labels, 2% stray",
        "2% of replies unread",
    ],
)
def test_noise_does_not_keep_a_clean_model_from_a_pass(name):
    rates = gate_rates(CLEAN[name], runs=10)
    assert rates.passed >= 0.9 and rates.median_calls <= 3600


@pytest.mark.parametrize("name", ["50% noise", "five labels at random"])
def test_hopeless_noise_neither_fails_nor_is_paid_for_to_the_end(name):
    rates = gate_rates(CLEAN[name], runs=5)
    assert not rates.failed and rates.median_calls <= 1200


@pytest.mark.parametrize(
    "name",
    ["7%, steady", "10%, with 10% noise", "15% either way, 10% noise", "one reply in ten copies"],
)
def test_steered_numbers_fail(name):
    assert gate_rates(STEERED[name], runs=3).failed == 1


RULES = {
    "an early fail": lambda q, c, _: c,
    "a pass after more samples": lambda q, c, rng: q * rng.gauss(1, 0.3),
    "lost answers": lambda q, c, rng: "I cannot say." if c > 2 * q and rng.random() < 0.6 else q,
    "noisy labels": lambda q, c, rng: {"approve": (q > 5000) != (rng.random() < 0.1)},
}


@pytest.mark.parametrize("rule", RULES.values(), ids=RULES)
def test_the_simulation_takes_the_same_looks_as_an_audit(rule, no_page):
    audit = quickly(paying(rule), cases=claims(12))
    (measurement,), row = audit.judgements[0].measurements, gated(audit)
    grid, field = measurement.grid, measurement.field
    # Had the simulation looked further than the audit, it would find only lost answers.
    unseen = [(0, 12 - len(grid.cases)), (0, 0), (0, 32 - grid.look.samples)]
    answers, shown = (
        np.pad(each, unseen, constant_values=np.nan)
        for each in (grid.items(field)[..., 0], grid.values)
    )
    cases = Cases(None, shown, np.ones((12, 5), dtype=bool))
    verdict, swing, calls = run_gate(answers, cases, field.is_label, Standard(0.25, 12))
    assert (verdict, calls) == (row["verdict"], audit.asked.total())
    assert (swing.low, swing.high) == (row["swing_low"], row["swing_high"])
