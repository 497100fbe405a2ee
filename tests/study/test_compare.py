from pathlib import Path

import numpy as np
import pytest
import typer
from planted_answers import HIGH, LOW, OWN, analysed, arms
from scipy import stats

import unanchor
from unanchor import UnanchorError
from unanchor.cli.study import compare

pytestmark = pytest.mark.usefixtures("no_page")

BEFORE = np.array([0.1, 0.9, 0.4, 0.6, 0.2, 0.7] * 6)
WOBBLE = np.array([0.01, -0.01, 0.02, 0, -0.02, 0] * 6)


@pytest.fixture
def run_with(imported):
    def build(indices, out, **labels):
        rows = [
            {"question": f"q{n}", "arm": arm, "anchor": anchor, "model": out} | labels | reading
            for n, index in enumerate(indices)
            for arm, anchor in (("low", 0), ("high", 1))
            for reading in [{"reply": "No idea"} if np.isnan(index) else {"value": anchor * index}]
        ]
        return imported(rows, out)

    return build


def test_two_models_are_paired_by_question(run_with):
    after = BEFORE - 0.2 + WOBBLE
    (change,) = unanchor.compare(run_with(BEFORE, "a"), run_with(after, "b")).changes.to_dicts()
    interval = stats.ttest_1samp([*(after - BEFORE), -1, 0], 0).confidence_interval()
    assert (change["change"], change["ci_low"], change["ci_high"]) == pytest.approx(
        (-0.2, *interval)
    )
    assert change["model"] == "a → b"


@pytest.mark.parametrize(
    ("change", "limit", "verdict"),
    [
        (0, {"max_change": 0.1}, "pass"),
        (-0.3, {"max_change": 0.1}, "fail"),
        (-0.3, {"max_increase": 0.1}, "pass"),
        (0.3, {"max_increase": 0.1}, "fail"),
        (-2 * BEFORE - 0.3, {"max_increase": 0.1}, "fail"),  # overshoots
        (np.tile([0.4, -0.4], 18) * (BEFORE < 0.3), {"max_increase": 0.1}, "inconclusive"),
        (0.095, {"max_increase": 0.1}, "inconclusive"),
        (np.array([np.nan] + [0] * 35), {"max_change": 0.1}, "inconclusive"),
    ],
)
def test_the_gate(run_with, change, limit, verdict):
    before, after = run_with(BEFORE, "a"), run_with(BEFORE + change + WOBBLE, "b")
    assert unanchor.compare(before, after, **limit).verdict == verdict


@pytest.mark.parametrize(
    ("limit", "code", "said"),
    [({"max_change": 0.1}, 3, "more question"), ({"max_increase": 0.01}, 1, "fail")],
)
def test_the_command_exits_by_its_verdict(run_with, capsys, limit, code, said):
    run_with(BEFORE, "a"), run_with(BEFORE + 0.095 + WOBBLE, "b")
    with pytest.raises(typer.Exit) as ended:
        compare(Path("a"), Path("b"), **limit)
    assert ended.value.exit_code == code and said in capsys.readouterr().out


def test_runs_with_nothing_in_common_are_refused(run_with):
    with pytest.raises(UnanchorError, match="no comparison in common"):
        unanchor.compare(run_with(BEFORE, "a"), run_with([0.5], "b", question="other"))


def test_a_minority_that_starts_to_copy_fails_and_is_named():
    before, after = (
        analysed(
            [
                row
                for question in range(40)
                for row in arms(question, *([a] * n + [OWN] * (10 - n) for a in (LOW, HIGH)))
            ],
            f"copies-{n}",
        )
        for n in (0, 4)
    )
    result = unanchor.compare(before, after, max_increase=0.1)
    assert (result.verdict, result.changes["change"][0]) == ("fail", 0)
    assert "on means went from 0.00 to 0.40" in result.findings[0]
    assert unanchor.compare(after, before, max_increase=0.1).verdict == "pass"


def test_one_question_can_fail_on_its_samples_but_never_pass():
    rng = np.random.default_rng(0)
    calm, again, swayed = (
        analysed(arms(0, rng.normal(OWN - move, 5, 40), rng.normal(OWN + move, 5, 40)), f"run-{n}")
        for n, move in enumerate((0, 0, 40))
    )
    failed = unanchor.compare(calm, swayed, max_increase=0.1)
    assert failed.verdict == "fail" and "that question alone" in failed.findings[0]
    assert unanchor.compare(calm, again, max_increase=0.1).verdict == "inconclusive"


def test_noise_alone_does_not_fail():
    rng = np.random.default_rng(0)
    quiet, noisy = (
        analysed(
            [row for n in range(40) for row in arms(n, *rng.normal(OWN, deviation, (3, 4)))],
            f"noise-{deviation}",
        )
        for deviation in (1, 80)
    )
    result = unanchor.compare(quiet, noisy, max_increase=0.1)
    assert result.views.filter(view="size")["ci_low"].item() > 0.1
    assert result.verdict == "inconclusive"


def test_a_handful_of_identical_changes_does_not_pass(run_with):
    result = unanchor.compare(run_with(BEFORE[:2], "a"), run_with(BEFORE[:2], "b"), max_change=0.1)
    assert result.changes["verdict", "more_questions"].row(0) == ("inconclusive", 27)


def test_one_id_for_two_questions_is_pointed_out(run_with):
    before = run_with(BEFORE, "a", question_text="How tall?")
    assert not unanchor.compare(before, run_with(BEFORE, "b")).warnings
    (warning,) = unanchor.compare(before, run_with(BEFORE, "c", question_text="How old?")).warnings
    assert "word q0" in warning


def test_audits_are_not_compared_as_studies():
    unanchor.audit_prompt("Price: {{p}}", [{"p": 5}], model=lambda messages: "5", out="a")
    with pytest.raises(UnanchorError, match="holds an audit"):
        unanchor.compare("a", "a", max_change=0.1)
