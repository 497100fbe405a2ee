"""The simulation behind the published rates takes the same looks as a real audit."""

import numpy as np
import pytest
from planted_claims import audited, claims, gated, paying
from planted_swings import run_gate

from unanchor.audit.gate.looks import MOST_SAMPLES

pytestmark = pytest.mark.usefixtures("no_page")

RULES = {
    "an early fail": (25, lambda q, c, rng: c if rng.random() < 0.6 else q),
    "a pass on one sample": (80, lambda q, c, _: q),
    "a pass after more samples": (20, lambda q, c, rng: q * rng.gauss(1, 0.04)),
    "lost answers": (12, lambda q, c, rng: "No." if c > 2 * q and rng.random() < 0.3 else q),
    "noisy labels": (12, lambda q, c, rng: {"approve": rng.random() < 0.5}),
}


@pytest.mark.parametrize(("cases", "rule"), RULES.values(), ids=RULES)
def test_a_real_audit_and_the_simulation_agree(cases, rule):
    audit = audited(paying(rule), cases=claims(cases), only="claimed")
    (judgement,), row = audit.judgements, gated(audit)
    (measurement,) = judgement.measurements
    seen = measurement.grid.answers(measurement.field)
    # Had the simulation looked further than the audit, it would find only lost answers.
    unseen = [(0, cases - len(seen)), (0, 0), (0, MOST_SAMPLES - seen.shape[2])]
    answers = np.pad(seen, unseen, constant_values=np.nan)

    swing, calls = run_gate(answers, is_label=measurement.field.is_label)
    assert (swing.verdict, calls) == (row["verdict"], audit.asked.total())
    assert (swing.low, swing.high) == (row["swing_low"], row["swing_high"])
