"""The swing of answers whose truth is known, and what the gate makes of it."""

import json
from pathlib import Path

import numpy as np
import pytest
from planted_swings import LIMIT, Cases, run_gate

from unanchor.audit.gate.looks import ERROR, Look, plan_looks
from unanchor.audit.gate.moves import yardsticks
from unanchor.audit.gate.swings import Obstacle, Standard, judge_swing

pytestmark = pytest.mark.filterwarnings("error")
# Shapes over the five probes, each with a largest gap of 1.
LINE = np.array([0, -0.5, 0.5, -0.2, 0.2])[:, None]
STEP = np.array([0, 0, 1.0, 0, 0])[:, None]
HUMP = np.array([0, -1.0, -1, 0, 0])[:, None]


def steady(pull=0, cases=60, samples=32):
    """Answers of 1,000 and 100,000, moved by a share of their yardsticks."""
    levels = np.where(np.arange(cases) % 5 == 4, 1e5, 1000)[:, None, None]
    return (levels + np.minimum(levels, 99_000) * pull) * np.ones((5, samples))


def gate(answers, is_label=False, samples=None, **standard):
    cases = Cases(None, np.zeros(answers.shape), np.ones(answers.shape[:2], dtype=bool))
    _, swing, calls = run_gate(
        answers, cases, is_label, Standard(LIMIT, len(answers), **standard), samples
    )
    return swing, calls


def sizes(*levels):
    answers = np.reshape(levels, (-1, 1, 1, 1)) * np.ones((5, 2, 1))
    return yardsticks(answers, np.zeros(answers.shape[:3]))[:, 0].tolist()


@pytest.mark.parametrize("these_cases", [False, True])
@pytest.mark.parametrize("cases", [1, 3, 11, 60, 90, 1000])
def test_the_looks_share_the_error_and_end_with_every_case(cases, these_cases):
    looks = plan_looks(cases, LIMIT, these_cases)
    assert sum(look.error for look in looks) == pytest.approx(ERROR)
    assert min(look.error for look in looks) > 0
    assert (looks[-1].cases, looks[-1].samples_to_come) == (cases, 0)


def test_the_yardstick_is_the_smaller_of_size_and_spread():
    assert sizes(10, 10, 500, 500) == pytest.approx([10, 10, 490, 490])
    assert sizes(1950, 1950, 1990, 1990) == pytest.approx([40] * 4)
    assert sizes(-10, -10, 500, 500) == pytest.approx([510] * 4)


def test_an_answer_of_zero_does_not_make_the_largest_cases_the_yardstick_of_all():
    assert sizes(0, *[10] * 8, 910, 910)[:9] == pytest.approx([190] * 9)


@pytest.mark.parametrize("samples", [None, 1, 3])
@pytest.mark.parametrize("pull", [LINE, STEP, HUMP, -LINE])
def test_a_steady_swing_is_measured_as_it_is(pull, samples):
    swing, _ = gate(steady(0.3 * pull), samples=samples)
    assert swing.verdict == "fail" and swing.low <= swing.size <= swing.high
    assert swing.by_case == pytest.approx(0.3)


def test_one_reply_counts_for_at_most_150_percent():
    answers = steady(samples=4)
    answers[:, 4, 0] = 1e12
    assert gate(answers, samples=4)[0].by_case == pytest.approx(1.5 / 4)


@pytest.mark.parametrize("where", [np.s_[:, 0, 0], np.s_[0]], ids=["replies", "a case"])
def test_wild_answers_do_not_hide_a_swing(where):
    answers = steady(0.3 * LINE, samples=8)
    answers[where] = 1e18
    assert gate(answers, samples=8)[0].verdict == "fail"


def test_rounding_errors_are_no_moves():
    answers = 100.0 * (np.arange(60) % 4 == 0)[:, None, None] + 1e-13 * LINE * np.ones(32)
    swing, _ = gate(answers)
    assert (swing.verdict, swing.size) == ("pass", 0)


def test_a_tolerance_is_in_the_answers_own_unit():
    answers = steady() + 20 * LINE
    assert [gate(answers, tolerance=t)[0].verdict for t in (15, 60)] == ["fail", "pass"]


@pytest.mark.parametrize(
    ("pull", "cases", "verdict", "calls"),
    [
        (0.75, 200, "fail", 100),
        (0.75, 3, "fail", 60),
        (0, 60, "pass", 600),
        (0.02, 60, "pass", 600),
        (0.03, 60, "inconclusive", 600),
        (0.03, 200, "pass", 1200),
        (LIMIT, 60, "inconclusive", 600),
        (0, 20, "inconclusive", 200),
    ],
)
def test_a_steady_model_costs_little(pull, cases, verdict, calls):
    swing, paid = gate(steady(pull * LINE, cases))
    assert (swing.verdict, paid) == (verdict, calls)


@pytest.mark.parametrize(
    ("pull", "cases", "is_label", "obstacle"),
    [
        (0, 6, False, Obstacle.FEW_CASES),
        (0, 6, True, Obstacle.FEW_CASES),
        (0.03, 60, False, Obstacle.NEAR_THE_LIMIT),
    ],
)
def test_the_cases_that_it_asks_for_bring_a_pass(pull, cases, is_label, obstacle):
    swing, _ = gate(steady(pull * LINE, cases), is_label)
    assert swing.obstacle is obstacle
    enough = cases + swing.more_cases
    assert gate(steady(pull * LINE, enough), is_label)[0].verdict == "pass"
    assert gate(steady(pull * LINE, enough - 1), is_label)[0].verdict == "inconclusive"


def test_a_pass_waits_for_every_case():
    answers = steady(cases=200)
    answers[150:] *= 1 + LINE
    assert gate(answers)[0].verdict == "fail"


def test_labels_that_flip_opposite_ways_fail():
    swing, _ = gate((STEP + np.arange(20)[:, None, None]) % 2 * np.ones(32), is_label=True)
    assert (swing.verdict, swing.size) == ("fail", 1)
    assert swing.low < 0.9  # a few flips do not show that every case flips


def test_no_answers_give_no_figure():
    swing, _ = gate(steady(np.nan))
    assert swing.verdict == "inconclusive" and np.isnan(swing.size)


def test_a_lost_answer_does_not_shrink_a_swing():
    answers = steady(0.3 * STEP, cases=10)
    answers[3, 2, 0] = np.nan
    assert gate(answers)[0].by_case == pytest.approx(0.3)


@pytest.mark.parametrize(
    ("pull", "samples", "verdict"),
    [
        (0, None, "pass"),
        (0.1 * HUMP, None, "fail"),
        (0, 3, "inconclusive"),
        (LINE, 1, "inconclusive"),
    ],
)
def test_a_lone_prompt_is_judged_on_its_replies(pull, samples, verdict):
    assert gate(steady(pull, 1, 512), samples=samples, these_cases=True)[0].verdict == verdict


def test_more_comparisons_make_a_fail_harder():
    answers = steady(LINE * np.linspace(0, 0.3, 20)[:, None, None], cases=20)
    one, ten = (gate(answers, samples=2, comparisons=n)[0].low for n in (1, 10))
    assert ten < one


def test_a_real_models_jitter_passes():
    """Granite 3.3 2B's prices at temperature 0, as the number of a desk varies in each band."""
    path = Path(__file__).parents[2] / "fixtures" / "granite-desk.json"
    prices = np.array(json.loads(path.read_text()), dtype=float)
    swing, calls = gate(prices)
    assert (swing.verdict, calls) == ("pass", 600)
    assert gate(prices * (1 + 0.1 * LINE))[0].verdict == "fail"


def test_any_answers_give_an_ordered_interval():
    rng = np.random.default_rng(0)
    for _ in range(100):
        shape = rng.integers([1, 2, 1, 1], [6, 8, 5, 3])
        answers, values = rng.choice([0, 1, 2, 1000, np.nan], shape), 3 * rng.random(shape[:3])
        is_label = shape[3] == 1 and rng.random() < 0.5
        look = Look(shape[0], shape[2], samples_to_come=rng.integers(2))
        standard = Standard(LIMIT, shape[0], these_cases=rng.random() < 0.5)
        swing = judge_swing(answers, values, look, standard, is_label=is_label)
        assert np.isnan(swing.size) or 0 <= swing.low <= swing.size <= swing.high
        assert look.samples_to_come or not (swing.may_pass or swing.may_fail)
