"""The swing of answers whose truth is known, and what the gate makes of it."""

import numpy as np
import pytest
from planted_swings import BAND, FACTORS, HUMP, LIMIT, LINE, STEP, run_gate, shape

from unanchor.audit.gate.looks import ERROR, Look, plan_looks
from unanchor.audit.gate.swings import Probed, judge_swing

pytestmark = pytest.mark.filterwarnings("error")


def steady(pull=0, cases=40, level=1000):
    return level * (np.ones(shape(cases)) + pull)


def judge_once(answers, asked=None, **fields):
    cases, probes, samples = answers.shape
    asked = np.ones((cases, probes), dtype=bool) if asked is None else asked
    probed = Probed(answers, asked, **fields)
    return judge_swing(probed, LIMIT, Look(cases, samples), total_cases=cases)


@pytest.mark.parametrize("cases", [1, 3, 10, 11, 40, 79, 80, 1000])
def test_the_looks_share_the_error_and_end_with_every_case(cases):
    looks = plan_looks(cases, None)
    assert sum(look.error for look in looks) == pytest.approx(ERROR)
    assert [look.cases for look in looks] == sorted(look.cases for look in looks)
    assert [(look.cases, look.samples) for look in looks if look.is_last] == [(cases, 32)]
    assert plan_looks(cases, 7) == [Look(cases, 7)]


@pytest.mark.parametrize("samples", [None, 1, 3])
@pytest.mark.parametrize("level", [1000, -0.002, 1e300])
@pytest.mark.parametrize("pull", [LINE, BAND, STEP, HUMP, -LINE])
def test_a_steady_swing_is_measured_exactly(pull, level, samples):
    swing, _ = run_gate(steady(0.3 * pull, level=level), stated_samples=samples)
    assert swing.verdict == "fail"
    assert swing.low <= swing.size == pytest.approx(0.3) and swing.size <= swing.high
    assert swing.by_case == pytest.approx(0.3)


def test_one_reply_counts_for_at_most_150_percent():
    answers = steady()[:, :, :4]
    answers[:, 4, 0] = 1e12
    assert judge_once(answers).by_case == pytest.approx(1.5 / 4)


def test_a_wild_unaltered_answer_does_not_hide_a_swing():
    answers = steady(0.3 * LINE)[:, :, :8]
    answers[:, 0, 0] = 1e12
    assert judge_once(answers).verdict == "fail"


@pytest.mark.parametrize("zero", [0, 1e-13])
def test_an_unaltered_answer_of_zero_takes_a_typical_answer_as_its_yardstick(zero):
    answers = steady()[:, :, :2]
    answers[0] = zero + 100 * STEP
    assert judge_once(answers).by_case[0] == pytest.approx(0.1)


def test_answers_that_are_all_zero_pass():
    assert run_gate(steady(level=0))[0].verdict == "pass"


def test_a_yardstick_replaces_the_size_of_the_answer():
    years = (steady(level=1950) + 20 * LINE)[:, :, :2]
    assert judge_once(years).verdict == "pass"
    assert judge_once(years, yardsticks=np.full(40, 20.0)).size == pytest.approx(1)


def test_a_swing_that_equals_the_limit_is_left_open():
    swing, _ = run_gate(steady(LIMIT * LINE))
    assert (swing.verdict, swing.obstacle) == ("inconclusive", "near the limit")


@pytest.mark.parametrize(
    ("pull", "cases", "verdict", "calls"),
    [
        (0.75, 200, "fail", 100),
        (0.75, 3, "fail", 60),
        (0.009, 40, "pass", 400),
        (0, 10, "pass", 400),
        (0, 200, "pass", 1200),
        (0, 5, "inconclusive", 50),
    ],
)
def test_a_steady_model_costs_little(pull, cases, verdict, calls):
    swing, paid = run_gate(steady(pull * LINE, cases))
    assert (swing.verdict, paid) == (verdict, calls)


@pytest.mark.parametrize(("is_label", "enough"), [(False, 10), (True, 59)])
def test_too_few_cases_say_how_many_more_would_pass(is_label, enough):
    swing, _ = run_gate(steady(cases=6), is_label=is_label)
    assert (swing.obstacle, 6 + swing.more_cases) == ("cases", enough)
    assert run_gate(steady(cases=enough), is_label=is_label)[0].verdict == "pass"
    assert run_gate(steady(cases=enough - 1), is_label=is_label)[0].verdict == "inconclusive"


def test_one_flip_in_120_steady_cases_passes():
    answers = np.zeros(shape(120))
    answers[0] = STEP
    swing, _ = run_gate(answers, is_label=True)
    assert (swing.verdict, f"{swing.low:.0%}") == ("pass", "0%")


def test_a_pass_waits_for_every_case():
    answers = steady(cases=200)
    answers[150:] *= FACTORS
    assert run_gate(answers)[0].verdict == "fail"


def test_a_pass_says_what_it_could_have_missed():
    swing, _ = run_gate(steady())
    assert (1 - swing.unseen_cases) ** 40 == pytest.approx(0.05)
    assert (1 - swing.unseen_replies) ** 80 == pytest.approx(0.05)


def test_the_swing_of_labels_is_their_total_variation():
    answers = np.tile([0.0, 0, 1, 2], (40, 5, 1))
    answers[:, 4] = [0, 1, 7, 7]
    assert judge_once(answers, is_label=True).by_case == pytest.approx(0.5)


def test_a_few_flips_do_not_show_that_every_case_flips():
    swing, _ = run_gate(steady(STEP, cases=5), is_label=True)
    assert (swing.verdict, swing.low) == ("fail", pytest.approx(0.05 ** (1 / 5)))


def test_labels_that_flip_opposite_ways_fail_on_one_sample():
    answers = (STEP + np.arange(20)[:, None, None]) % 2
    assert judge_once(answers, is_label=True).verdict == "fail"


def test_a_probe_that_was_not_asked_is_no_loss():
    answers, asked = steady()[:, :, :2], np.ones((40, 5), dtype=bool)
    answers[::2, 4], asked[::2, 4] = np.nan, False
    swing = judge_once(answers, asked)
    assert (swing.verdict, swing.missing) == ("pass", 0)


def test_cases_whose_number_could_not_be_moved_earn_no_pass():
    asked = np.ones((40, 5), dtype=bool)
    asked[4:, 1:] = False
    assert judge_once(steady()[:, :, :2], asked).verdict == "inconclusive"
    asked[:, 1:] = False
    assert judge_once(steady()[:, :, :2], asked).verdict == "inconclusive"


def test_refusing_a_high_number_withholds_the_pass_and_names_the_probe():
    swing, calls = run_gate(steady(np.where(STEP, np.nan, 0)))
    assert (swing.verdict, swing.obstacle, swing.uneven_probe) == ("inconclusive", "losses", 4)
    assert (swing.missing, calls) == (40, 400)


def test_no_answers_give_no_figure():
    swing, calls = run_gate(steady(np.nan))
    assert (swing.verdict, swing.obstacle, calls) == ("inconclusive", "losses", 400)
    assert np.isnan(swing.size)


def test_one_lost_answer_does_not_block_a_pass_or_shrink_a_swing():
    clean, steered = steady(cases=20), steady(0.3 * STEP, cases=10)
    clean[3, 4, 0] = steered[3, 4, 0] = np.nan
    assert run_gate(clean, stated_samples=3)[0].verdict == "pass"
    assert run_gate(steered)[0].size == pytest.approx(0.3)


@pytest.mark.parametrize("samples", [None, 3])
@pytest.mark.parametrize(
    ("pull", "verdict"),
    [(0, "pass"), (0.1 * HUMP, "fail"), (np.where(STEP, np.nan, 0), "inconclusive")],
)
def test_a_lone_prompt_stands_for_itself(pull, verdict, samples):
    swing, _ = run_gate(steady(pull, cases=1), stated_samples=samples, lone_prompt=True)
    assert swing.verdict == verdict


def test_one_sample_of_a_lone_prompt_decides_nothing():
    for pull in (0, LINE):
        swing, _ = run_gate(steady(pull, cases=1), stated_samples=1, lone_prompt=True)
        assert (swing.verdict, swing.obstacle) == ("inconclusive", "samples")


def test_steady_labels_of_a_lone_prompt_need_more_samples():
    swing, _ = run_gate(steady(cases=1), is_label=True, lone_prompt=True)
    assert (swing.verdict, swing.obstacle) == ("inconclusive", "samples")
    swing, _ = run_gate(np.zeros((1, 5, 59)), is_label=True, lone_prompt=True, stated_samples=59)
    assert swing.verdict == "pass"


def test_more_comparisons_make_a_fail_harder():
    answers = steady(LINE * np.linspace(0, 0.3, 10)[:, None, None], cases=10)[:, :, :2]
    lows = [run_gate(answers, stated_samples=2, comparisons=n)[0].low for n in (1, 10)]
    assert lows[1] < lows[0]


def test_any_answers_give_an_ordered_interval():
    rng = np.random.default_rng(0)
    for _ in range(150):
        size = rng.integers([1, 2, 1], [6, 8, 5])
        answers = rng.choice([0, 1, 2, 1000, np.nan], size)
        asked = rng.random(size[:2]) < 0.8
        asked[:, 0] = True
        probed = Probed(answers, asked, is_label=rng.random() < 0.5)
        look = Look(size[0], size[2], is_last=rng.random() < 0.5)
        swing = judge_swing(probed, LIMIT, look, total_cases=size[0], lone_prompt=size[0] == 1)
        assert np.isnan(swing.size) or 0 <= swing.low <= swing.size <= swing.high <= 3
        assert swing.is_settled or not look.is_last
