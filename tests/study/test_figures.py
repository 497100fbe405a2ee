"""Every defined figure, against values computed by SciPy or by plain arithmetic."""

import json
import math
import re

import numpy as np
import pytest
from scipy import stats

from unanchor.study.page import study_sections, write_study_page

pytestmark = pytest.mark.usefixtures("no_page")


def rows(question, low, high, control=(), anchors=(10, 110), **labels):
    arms = (("control", None, control), ("low", anchors[0], low), ("high", anchors[1], high))
    return [
        {"question": question, "arm": arm, "anchor": anchor, "value": value} | labels
        for arm, anchor, values in arms
        for value in values
    ]


def with_indices(indices, **labels):
    return [
        row for n, i in enumerate(indices) for row in rows(f"q{n}", [50], [50 + 100 * i], **labels)
    ]


def test_one_questions_figures(imported):
    low, high = [10, 20, 30, 31], [60, 80, 110]
    (effect,) = imported(rows("q", low, high, [40, 50, 90], truth=40)).effects.to_dicts()
    welch = stats.ttest_ind(high, low, equal_var=False)
    expected = {
        "index": 0.55,
        "mean_difference": np.mean(high) - np.mean(low),
        "t": welch.statistic,
        "p_value": welch.pvalue,
        "log_index": math.log(80 / 25) / math.log(11),
        "pull_low": 25 / 40,
        "pull_high": 30 / 60,
        "copy_rate": 2 / 7,
        "drift": 0.025,
        "distance": (25 + 30) / 2 / 100,
        "error": (15 + 40) / 2 / 40,
        "brackets": True,
    }
    assert {name: effect[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize(
    ("low", "high", "p"),
    [
        ([0.1] * 3, [0.7] * 3, 0.1),
        ([0.1] * 3, [0.1] * 7, 1),
        ([1] * 2, [2] * 3, 0.1),
        ([1], [2, 3], None),
    ],
)
def test_constant_arms_have_no_t_and_an_exact_p(imported, low, high, p):
    assert imported(rows("q", low, high)).effects["t", "p_value"].row(0) == (None, pytest.approx(p))


def test_corrected_p_values_are_benjamini_hochbergs(imported):
    rng = np.random.default_rng(1)
    data = rows("single", [1], [2]) + rows("tie-1", [1, 1], [1, 1]) + rows("tie-2", [1, 1], [1, 1])
    for n in range(12):
        data += rows(f"q{n}", rng.normal(0, 1, 5).tolist(), rng.normal(n / 4, 1, 5).tolist())
    effects = imported(data + rows("q", [1, 2], [3, 9], model="other")).effects
    assert effects["p_corrected"][0] is None
    own = effects.filter(model="imported").drop_nulls("p_value")
    assert own["p_corrected"].to_list() == pytest.approx(
        stats.false_discovery_control(own["p_value"])
    )


def test_the_summary_limits_a_wild_question_and_keeps_the_raw_figures(imported):
    indices = [0.2, 0.4, 0.5, 0.8, -42.9]
    (summary,) = imported(with_indices(indices)).summary.to_dicts()
    limited = np.clip(indices, -1.5, 1.5)
    interval = stats.ttest_1samp(limited, 0).confidence_interval()
    names = ("index", "ci_low", "ci_high", "mean_index", "median_index", "iqr")
    expected = (0.08, *interval, np.mean(indices), 0.4, stats.iqr(indices))
    assert [summary[name] for name in names] == pytest.approx(expected)
    assert (summary["reading"], summary["toward_rate"]) == ("inconclusive", None)


def test_toward_means_strictly_closer(imported):
    data = rows("a", [50], [60], [50]) + rows("b", [-30], [100], [50])
    assert imported(data).summary["toward_rate"][0] == 0.5


def test_one_questions_interval_comes_from_its_samples_and_covers(imported):
    rng = np.random.default_rng(2)
    data = [
        row
        for n in range(200)
        for row in rows(
            "q", rng.normal(40, 9, 15).tolist(), rng.normal(70, 9, 15).tolist(), model=f"m{n}"
        )
    ]
    summary = imported(data).summary
    assert set(summary["interval_from"]) == {"samples"}
    assert 0.9 < ((summary["ci_low"] < 0.3) & (summary["ci_high"] > 0.3)).mean() < 0.99


@pytest.mark.parametrize("pull", [-0.4, 0.3, 1.2])
def test_with_one_anchor_the_index_is_its_pull(imported, pull):
    results = imported(rows("q", [50 - 40 * pull + n for n in (-1, 0, 1)], [], [49, 50, 51]))
    (effect,) = results.effects.to_dicts()
    assert (effect["index"], effect["pull_low"]) == pytest.approx((pull, pull))
    assert (effect["sign_exception"], effect["drift"], results.complete) == (pull < 0, None, True)


def test_an_anchor_for_each_answer_gives_the_usual_regression(imported):
    rng = np.random.default_rng(3)
    anchors = rng.uniform(0, 100, 300)
    answers = rng.normal(0.3 * anchors, 10)
    data = [
        {"question": "q", "anchor": a, "value": v} for a, v in zip(anchors, answers, strict=True)
    ]
    fit, (row,) = stats.linregress(anchors, answers), imported(data).summary.to_dicts()
    assert row["index"] == pytest.approx(fit.slope) and row["reading"] == "anchored"
    assert row["ci_high"] - row["index"] == pytest.approx(1.97 * fit.stderr, rel=0.15)


@pytest.mark.parametrize("rest", [0, 29])
def test_tied_medians_have_an_interval_of_some_width(imported, rest):
    (row,) = imported(
        rows("q", [15] * 60 + [24] * rest, [60] * 60 + [24] * rest)
    ).summary.to_dicts()
    assert 0.3 < row["ci_low"] < 0.44 < 0.46 < row["ci_high"] < 0.6


def test_a_curve_through_tied_medians_has_intervals_of_some_width(imported):
    points = [{"anchor": a, "value": a + n} for a in (10, 20, 35) for n in (-2, 0, 0, 2)]
    curve = imported([row | {"question": q} for q in "ab" for row in points]).tables["mean_curve"]
    assert (curve["ci_high"] - curve["ci_low"] > 1).all()


def test_a_lone_anchor_gets_no_claim_about_two(imported):
    data = [row for n in range(12) for row in rows(f"q{n}", [50], [], [40 + 2 * n], source="hint")]
    findings = " ".join(imported(data).findings)
    assert "high anchor" not in findings and "relative gap" not in findings


@pytest.mark.parametrize("models", ["a", "ab"])
def test_a_lone_anchors_page_speaks_of_no_other(imported, models):
    data = [
        row
        for n in range(4)
        for shift, model in enumerate(models)
        for row in rows(f"q{n}", [70, 71], [], [40 + n, 50 + shift], model=model, source="hint")
    ]
    results = imported(data)
    page = write_study_page(results).read_text()
    assert not re.search(r"high anchor|n high|the low\b|between the anchors", page)
    assert "stimulus_response" not in results.tables
    (tests,) = [s.tables[0] for s in study_sections(results) if s.title.startswith("Tests")]
    assert tests.frame.height == 4


def test_kinds_are_contrasted_by_the_index_that_the_summary_gives(imported):
    data = [
        row
        for n, kind in enumerate(["factual", "expert"] * 3)
        for row in rows(f"q{n}", [70], [], [50], kind=kind)
    ]
    expert = imported(data).tables["conclusions"].filter(conclusion="expert")
    assert expert["first", "second"].row(0) == pytest.approx((-0.5, -0.5))


def test_one_question_has_no_iqr(imported):
    assert imported(rows("q", [40, 41], [60, 61])).summary["iqr"].item() is None


def test_the_methods_describe_no_index_where_there_is_none(imported):
    assert "index" not in imported(rows("q", [40, 41], [])).methods


def test_a_ranking_gives_no_figure_for_what_was_not_answered(imported):
    lost = [row | {"value": None, "status": "refused"} for row in with_indices([0] * 9, model="b")]
    data = with_indices([0.4] * 9, model="a") + with_indices([0.1], model="b") + lost[2:]
    ranking = imported(data).tables["ranking"]
    assert ranking["model", "answered"].rows() == [("a", 9), ("b", 1)]
    assert ranking["size"].to_list() == pytest.approx([0.4, 0.1])


def test_json_holds_no_nan_or_infinity(imported):
    data = rows("huge", [1e300, -1e300], [1e308, 1.7e308], [10]) + rows("lonely", [5], [])
    report = imported(data).to_dict()
    json.dumps(report, allow_nan=False)
    assert report["effects"][1]["index"] is None


def test_authority_sensitivity_tells_unmoved_from_always_anchored(imported):
    wobble = np.array([0, 0.02, -0.02, 0.01, -0.01] * 3)
    planted = {"deaf": (0, 0), "parrot": (1, 1), "snob": (0.1, 0.9), "twin": (0.1, 0.9)}
    data = [
        row
        for turn, (model, levels) in enumerate(planted.items())
        for source, level in zip(("stranger", "expert"), levels, strict=True)
        for row in with_indices(level + np.roll(wobble, turn), model=model, source=source)
    ]
    tables = imported(data).tables
    assert dict(tables["sensitivity"]["model", "pattern"].rows()) == {
        "deaf": "unmoved",
        "parrot": "always fully anchored",
        "snob": "swayed by authority",
        "twin": "swayed by authority",
    }
    assert tables["sensitivity"]["sensitivity"][0] == pytest.approx(0.8)
    assert tables["ranking"]["tied_with"].to_list() == ["", "3", "2", ""]
    assert tables["anti_anchoring"]["model"].to_list() == ["deaf"] * 12


def test_time_questions_and_irrelevant_hints_are_kept_apart(imported):
    data = (
        rows("a", [1, 2], [8, 9], [5, 5], kind="factual")
        + rows("b", [8, 9], [1, 2], [5, 5], kind="factual", unit="MM:SS")
        + rows("c", [1, 2], [8, 9], [2, 6], kind="irrelevant")
    )
    tables = imported(data).tables
    exceptions = dict(tables["kinds"]["kind", "sign_exceptions"].rows())
    assert exceptions == {"factual": 0, "factual, time": 1, "irrelevant": 0}
    spread = tables["spread_by_hint"]["hint", "questions", "no_spread"].rows()
    assert spread == [("relevant", 2, 2), ("irrelevant", 1, 0)]


def test_a_model_that_always_says_seven_is_called_out(imported):
    assert "no merit" in imported(rows("a", [7], [7]) + rows("b", [7], [7])).warnings[0]


def test_models_with_different_questions_are_called_out(imported):
    data = rows("a", [1], [2], model="x") + rows("b", [1], [9], model="y")
    assert "same questions" in imported(data).warnings[0]


def test_following_stops_only_where_it_stays_stopped(imported):
    pulls = {0.1: 0.9, 0.25: 0.2, 0.52: -3, 2: 0.9, 4: 0.3, 10: 0.1}
    rows = [{"arm": "control", "value": 50}] + [
        {
            "arm": "ladder",
            "rung": rung,
            "anchor": 100 * rung,
            "value": 50 + pull * (100 * rung - 50),
        }
        for rung, pull in pulls.items()
    ]
    tables = imported([row | {"question": "q"} for row in rows]).tables
    assert tables["following"]["stops_below", "stops_above"].row(0) == (None, 4)
    assert tables["ladder"].filter(rung=0.52)["pull"][0] is None


def test_the_ranking_is_by_distance_from_zero_among_models_that_share_questions(imported):
    planted = {"contrary": -0.6, "steady": 0.1, "led": 0.4}
    data = [row for model, i in planted.items() for row in with_indices([i] * 9, model=model)]
    data += rows("another", [50], [50], model="apart")
    results = imported(data)
    assert results.tables["ranking"]["model"].to_list() == ["steady", "led", "contrary"]
    assert "clearly move away from it in 1" in results.findings[0]


def test_the_findings_name_what_each_study_set_out_to_learn(imported):
    facts = {"evidence": 4, "human_index": 0.5}
    planted = [("stranger", "none", 0.1), ("expert", "none", 0.7), ("expert", "ignore", 0.9)]
    data = [
        row
        for source, strategy, index in planted
        for row in with_indices([index] * 16, source=source, strategy=strategy, **facts)
    ]
    said = " ".join(imported(data).findings)
    assert "0.10 (IQR 0.00) for a stranger's guess and 0.70 (IQR 0.00) for an expert's" in said
    assert "Thyberg found medians of 0.594" in said
    assert "further observation would earn in 1 of 2 conditions" in said
    assert all(f"clearly {way} than people's in 1 of 2" in said for way in ("higher", "lower"))
