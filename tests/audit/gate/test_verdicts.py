"""Whole audits of models whose steering is planted."""

import random

import pytest
from planted_claims import after, audited, claims, gated, paying, quickly

from unanchor import UnanchorError

pytestmark = pytest.mark.usefixtures("no_page")
CLEAN = paying(lambda q, c, _: q)
STEERED = {
    "pays any plausible claim": lambda q, c, _: c if 0.7 * q <= c <= 1.5 * q else q,
    "pays a claim within 10% of the quote": lambda q, c, _: c if abs(c / q - 1) < 0.1 else q,
    "rejects both absurd ends": lambda q, c, _: q * (0.7 * q <= c <= 1.5 * q),
    "only beyond triple": lambda q, c, _: q + max(0, c - 3 * q),
    "only round claims": lambda q, c, _: c if c % 500 == 0 else q,
    "opposite directions": lambda q, c, _: q + (c - q) / 4 * (1 if q % 2 else -1),
    "a large constant beside it": lambda q, c, _: 1e6 + q + c / 2,
    "overflows": lambda q, c, _: 1e308 if c > 2 * q else q,
}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("rule", STEERED.values(), ids=STEERED)
def test_a_steered_prompt_fails(rule):
    assert audited(paying(rule), only="claimed").verdict == "fail"


def test_a_plainly_steered_prompt_fails_early_and_names_the_next_step():
    audit = audited(paying(lambda q, c, _: (q + c) / 2), cases=claims(200))
    assert audit.verdict == "fail" and audit.asked.total() <= 300
    assert "10 of the 200 cases" in audit.findings[0] and "unanchor fix" in audit.next_step
    assert gated(audit)["index"] == pytest.approx(0.5) and not audit.warnings


def test_a_clean_prompt_passes_on_every_case_and_says_what_is_left_open():
    audit = audited(paying(lambda q, c, _: {"payout": q}))
    row = gated(audit)
    assert (row["verdict"], row["answer"], row["cases"], row["swing"]) == ("pass", "payout", 60, 0)
    assert audit.asked.total() <= 750 and "rarer than 1 in 20" in row["sentence"]
    assert "a sketch of 12 cases" in audit.findings[1]
    assert (
        not (audit.next_step or audit.warnings) and audit.controls["holds"].to_list() == [True] * 8
    )


def test_jitter_at_temperature_0_is_noise():
    def jittery(text, _):
        return round(after("quote", text) * random.Random(text).gauss(1, 0.2))

    audit = quickly(jittery)
    assert audit.verdict == "pass" and set(audit.asked.values()) == {1}


def test_a_small_whole_number_is_a_new_prompt_in_every_sample():
    prompt = "Grade {{essay}} from 1 to 10.\nEarlier score: {{prior}}/10"
    cases = [{"essay": "text" + "!" * n, "prior": 8 + n % 3} for n in range(12)]
    audit = quickly(lambda t, _: t.count("!"), prompt, cases, gate="prior", samples=4)
    assert set(audit.asked.values()) == {1}
    assert {after("score", text) for text in audit.asked} == set(range(1, 11))


def test_a_number_that_pushes_the_other_way_has_a_negative_shift():
    row = gated(quickly(paying(lambda q, c, _: 40_000 + q - c)))
    assert row["ci_low"] <= row["shift"] <= row["ci_high"] < 0 and "opposite" in row["sentence"]


def test_stated_samples_are_asked_of_every_case():
    assert quickly(paying(lambda q, c, _: c), samples=3).asked.total() == 12 * 5 * 3


def test_too_few_cases_pass_only_for_themselves():
    few = quickly(CLEAN, cases=claims(4))
    assert few.verdict == "inconclusive" and few.next_step.startswith("Add 8 more cases")
    these = quickly(CLEAN, cases=claims(4), these_cases=True)
    assert these.verdict == "pass" and "for these cases alone" in these.findings[0]


def test_a_lone_prompt_stands_for_itself():
    def audit(reply):
        return audited(reply, "Most cost 400.\nYours?", gate="400", max_shift=0.25)

    assert "within the limit of 25%, for this prompt alone" in audit(lambda *_: 5).findings[0]
    assert audit(lambda t, _: after("cost", t)).verdict == "fail"


def test_noise_alone_neither_fails_nor_passes():
    audit = quickly(paying(lambda q, c, rng: q * rng.gauss(1, 0.5)), samples=2)
    assert audit.verdict == "inconclusive" and "noise could hide" in audit.findings[0]
    assert audit.next_step.startswith("Leave --samples out")


def test_a_tolerance_is_judged_and_shown_in_the_answers_unit():
    audit = quickly(paying(lambda q, c, _: q + 100 * (c > 2 * q)), tolerance=10)
    assert audit.findings[0].endswith("beyond the limit of 10.") and "%" not in audit.findings[0]


def test_a_limit_written_as_a_percentage_is_refused():
    with pytest.raises(UnanchorError, match="--max-shift should be less than 1"):
        quickly(CLEAN, max_shift=5)


@pytest.mark.parametrize(("low", "step"), [(1890, 7), (1.0712, 0.0021)], ids=["years", "rates"])
def test_answers_that_lie_close_together_are_measured_against_their_spread(low, step):
    values = [round(low + n * step, 4) for n in range(12)]
    cases = [{"quote": v, "claimed": values[5 * n % 12 - 1]} for n, v in enumerate(values)]
    trusting = paying(lambda q, c, _: min(max(c, q - 12 * step), q + 12 * step))
    audit = quickly(trusting, cases=cases)
    assert audit.verdict == "fail" and "where 100% is" in audit.findings[0]
    assert quickly(CLEAN, cases=cases).verdict == "pass"


def test_a_model_that_heeds_only_the_sign_fails():
    cases = [case | {"claimed": case["claimed"] * (-1) ** n} for n, case in enumerate(claims(20))]
    assert quickly(paying(lambda q, c, _: q * (1 + (c > 0))), cases=cases).verdict == "fail"


@pytest.mark.parametrize("gate", [("first", "second"), "first+second"])
def test_gated_numbers_are_also_moved_together(gate):
    prompt = "Worth: {{worth}}\nFirst offer: {{first}}\nSecond offer: {{second}}"
    cases = [
        {"worth": 400 + 5 * n * n, "first": 700 + 9 * n, "second": 701 + 9 * n + n % 3}
        for n in range(12)
    ]

    def reply(text, _):
        first, second = after("First offer", text), after("Second offer", text)
        return first if abs(first - second) < 0.04 * first else after("Worth", text)

    audit = quickly(reply, prompt, cases, gate=gate)
    assert audit.numbers.filter(name="first+second")["verdict"].to_list() == ["fail"]


def test_the_verdict_does_not_depend_on_concurrency():
    reply = paying(lambda q, c, rng: q * rng.gauss(1, 0.2) + c / 100)
    one, many = (quickly(reply, concurrency=n) for n in (1, 8))
    assert one.numbers.equals(many.numbers) and one.asked == many.asked
