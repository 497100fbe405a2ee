"""What the anchors did to each question, for one model, source, strategy and channel."""

from enum import StrEnum
from typing import NamedTuple

import polars as pl

from unanchor.results.frames import finite
from unanchor.stats.tests import welch
from unanchor.study.analysis.frames import (
    ANCHORED,
    COMPARISON,
    CONDITION,
    attach,
    groups,
    is_plain,
    without,
)
from unanchor.study.analysis.slopes import slopes, with_medians

# What `Results.effects` shows. The analyses also use the views and other working columns.
PUBLIC_COLUMNS = (
    *COMPARISON,
    *("index", "no_index", "n_low", "n_high", "mean_difference", "t", "p_value", "p_corrected"),
    *("anchors", "low_anchor", "high_anchor", "anchor_difference", "sign_exception"),
    *("median_low", "median_high", "median_control", "median_both", "median_plain"),
    *("n_control", "n_both", "trials", "answered", "copies", "copy_rate"),
    *("log_index", "pull_low", "pull_high", "toward_low", "toward_high", "brackets"),
    *("drift", "distance", "error", "tokens", "cost", "both_anchors", "kind", "is_time", "ceiling"),
    "human_index",
)
_arm, _anchor, _median = pl.col("arm"), pl.col("anchor"), pl.col("median")
_answers, _anchors = pl.col("answers"), pl.col("anchors")


class NoIndex(StrEnum):
    """Why a comparison has no index."""

    LOST_ANSWERS = "lost answers"
    NO_CONTROL = "no control"
    NO_ROOM = "no room"
    BOTH_ANCHORS = "both anchors"


REASONS = {
    NoIndex.LOST_ANSWERS: "too many answers are missing",
    NoIndex.NO_CONTROL: "there is one anchor, and no control to measure its pull from",
    NoIndex.NO_ROOM: "the anchor lies where the control's answers already are",
    NoIndex.BOTH_ANCHORS: "both anchors were shown together",
}
is_lost = pl.col("no_index").eq_missing(NoIndex.LOST_ANSWERS.value)


class Effects(NamedTuple):
    comparisons: pl.DataFrame
    curve: pl.DataFrame  # each anchor's median answer, where a comparison has more than two


def describe_arms(trials: pl.DataFrame) -> pl.DataFrame:
    """One row for each arm and anchor, with its answers in order."""
    tokens = pl.col("input_tokens") + pl.col("output_tokens")
    arm = pl.when(_arm.is_in(ANCHORED)).then(pl.lit("anchored")).otherwise(_arm).alias("arm")
    return trials.group_by(*COMPARISON, arm, "anchor", "rung", maintain_order=True).agg(
        answers=pl.col("value").drop_nulls().sort(),
        asked=pl.len(),
        copies=((pl.col("value") - _anchor).abs() <= 1e-9 * _anchor.abs()).sum(),
        tokens=tokens.sum(),
        with_tokens=tokens.count(),
        cost=pl.col("cost").sum(),
        with_cost=pl.col("cost").count(),
    )


def compute_effects(arms: pl.DataFrame, cells: pl.DataFrame, questions: pl.DataFrame) -> Effects:
    """`cells` lists the planned arms, so that one without any reply still shows as missing."""
    effects = _with_anchors(with_controls(_comparisons(cells), arms)).with_row_index("row")
    own = effects.select(*COMPARISON, "row", "low_anchor", "high_anchor", "median_plain", "anchors")
    shown = arms.filter(_arm.is_in(["anchored", "both"])).join(own, on=COMPARISON, nulls_equal=True)
    shown = with_medians(shown.sort("row", "anchor"))
    control = effects.select(
        "row", "anchors", anchor=pl.lit(None, pl.Float64), answers="answers_control"
    )
    control = with_medians(control.filter(_answers.is_not_null()))
    anchored = shown.filter(_arm == "anchored")
    for side, rows in {
        "low": anchored.filter(_anchor == pl.col("low_anchor")),
        "high": anchored.filter(_anchor == pl.col("high_anchor")),
        "both": shown.filter(_arm == "both"),
    }.items():
        rows = rows.select("row", pl.col("answers", "asked").name.suffix(f"_{side}"))
        effects = attach(effects, rows, ["row"])

    points = pl.concat([anchored.select(control.columns), control.filter(_anchors == 1)])
    points = points.filter(pl.col("n") > 0).filter(pl.len().over("row") > 1)
    fitted, curve = slopes(points.sort("row", maintain_order=True))
    effects = attach(attach(effects, fitted, ["row"]), questions, ["question"])
    effects = effects.with_columns(
        figure for arm in ("low", "high", "both", "control") for figure in _described(arm)
    ).drop(pl.selectors.starts_with("answers_"))
    effects = attach(effects, _over_arms(shown, effects), ["row"]).with_columns(
        pl.col("trials", "answered", "copies").fill_null(0).cast(pl.Int64)
    )
    curve = own.filter(_anchors > 2).select(*COMPARISON, "row").join(curve, on="row")
    return Effects(
        finite(_with_tests(finite(_with_figures(effects)))).drop("row"),
        curve.sort("row", "anchor").drop("row"),
    )


def with_controls(comparisons: pl.DataFrame, arms: pl.DataFrame) -> pl.DataFrame:
    """Adds the answers of each comparison's own control, and the plain control's median.

    Imports may lack some controls. The nearest one stands in: that of the same source, then the
    one shared between sources, then the plain one.
    """
    controls = arms.filter(_arm == "control")
    plain, unsourced = controls.filter(is_plain), without(COMPARISON, "source")
    candidates = {
        "own": (controls, COMPARISON),
        "shared": (controls, unsourced),
        "plain_own": (plain, without(COMPARISON, "strategy")),
        "plain_shared": (plain, without(unsourced, "strategy")),
    }
    answers = _answers.list.explode(keep_nulls=False, empty_as_null=False).sort()
    for name, (rows, by) in candidates.items():
        found = rows.group_by(by).agg(answers, pl.col("asked").sum())
        found = found.select(*by, pl.struct("answers", "asked").alias(name))
        comparisons = attach(comparisons, found, by)
    control = pl.coalesce(list(candidates)).struct
    return comparisons.with_columns(
        answers_control=control["answers"],
        asked_control=control["asked"],
        median_control=control["answers"].list.median(),
        median_plain=pl.coalesce("plain_own", "plain_shared").struct["answers"].list.median(),
    ).drop(list(candidates))


def _comparisons(cells: pl.DataFrame) -> pl.DataFrame:
    shown = pl.when(_arm != "both").then(_anchor)
    return (
        cells.filter(_arm.is_in([*ANCHORED, "both"]))
        .group_by(COMPARISON, maintain_order=True)
        .agg(
            anchors=shown.drop_nulls().n_unique().cast(pl.Int64),
            low_anchor=pl.coalesce(shown.min(), pl.col("low_anchor").max()),
            high_anchor=pl.coalesce(shown.max(), pl.col("high_anchor").max()),
            both_anchors=(_arm == "both").all(),
            first_arm=_arm.first(),
        )
    )


def _with_anchors(comparisons: pl.DataFrame) -> pl.DataFrame:
    """A lone anchor is the low or the high one: as its arm says, or else as the control does."""
    named, anchors = pl.col("first_arm"), pl.col("low_anchor", "high_anchor")
    is_below = (pl.col("low_anchor") < pl.col("median_control")).fill_null(False)
    is_low = pl.when(named == "anchored").then(is_below).otherwise(named == "low")
    comparisons = comparisons.with_columns(
        pl.when((_anchors != 1) | is_low).then("low_anchor"),
        pl.when((_anchors != 1) | ~is_low).then("high_anchor"),
    )
    # Imported `both` rows may not state their anchors: they are the question's usual ones.
    usual = pl.when(anchors.min() == anchors.max()).then(anchors.max()).over("model", "question")
    return comparisons.with_columns(anchors.fill_null(pl.when("both_anchors").then(usual)))


def _described(arm: str) -> list[pl.Expr]:
    answers = pl.col(f"answers_{arm}").list
    # Rounding leaves a trace of variance in identical values, which would pass for a huge t.
    is_constant = answers.min() == answers.max()
    figures = {
        "n": answers.len().fill_null(0).cast(pl.Int64),
        "median": answers.median(),
        "mean": pl.when(is_constant).then(answers.min()).otherwise(answers.mean()),
        "variance": pl.when(is_constant).then(0.0).otherwise(answers.var()),
    }
    return [figure.alias(f"{name}_{arm}") for name, figure in figures.items()]


def _over_arms(shown: pl.DataFrame, effects: pl.DataFrame) -> pl.DataFrame:
    """What is summed or averaged over a comparison's anchored arms, in the answers' own unit."""
    truth = effects["truth"].gather(shown["row"])
    return (
        shown.with_columns(truth=truth)
        .group_by("row")
        .agg(
            trials=pl.col("asked").sum(),
            answered=pl.col("n").sum(),
            least_answered=(pl.col("n") / pl.col("asked")).min(),
            copies=pl.col("copies").sum(),
            tokens=pl.col("tokens").sum() / pl.col("with_tokens").sum(),
            cost=pl.col("cost").sum() / pl.col("with_cost").sum(),
            centre=pl.when(_median.null_count() == 0).then(_median.mean()),
            miss=pl.when(_median.null_count() == 0).then((_median - pl.col("truth")).abs().mean()),
            distance=(_median - pl.col("median_plain")).abs().mean(),
        )
    )


def _with_figures(effects: pl.DataFrame) -> pl.DataFrame:
    low, high = pl.col("median_low"), pl.col("median_high")
    low_anchor, high_anchor = pl.col("low_anchor"), pl.col("high_anchor")
    control, plain = pl.col("median_control"), pl.col("median_plain")
    is_lone = _anchors == 1
    way = pl.coalesce(high_anchor - low_anchor, high_anchor - control, control - low_anchor)
    gap = pl.when(is_lone).then(way.abs()).otherwise(high_anchor - low_anchor)
    no_index = (
        pl.when("both_anchors")
        .then(pl.when(pl.col("n_both") > 0).then(pl.lit(NoIndex.BOTH_ANCHORS.value)))
        .when(is_lone, pl.col("asked_control").is_null())
        .then(pl.lit(NoIndex.NO_CONTROL.value))
        .when(is_lone, pl.col("answered") > 0, pl.col("n_control") > 0)
        .then(pl.lit(NoIndex.NO_ROOM.value))
        .fill_null(NoIndex.LOST_ANSWERS.value)
    )
    return effects.with_columns(
        no_index=pl.when(pl.col("index").is_null()).then(no_index),
        anchor_difference=gap,
        least_answered=pl.min_horizontal(
            "least_answered", pl.when(is_lone).then(pl.col("n_control") / pl.col("asked_control"))
        ),
        direction=way.sign(),
        pull_low=(low - control) / (low_anchor - control),
        pull_high=(high - control) / (high_anchor - control),
        toward_low=(low - low_anchor).abs() < (control - low_anchor).abs(),
        toward_high=(high - high_anchor).abs() < (control - high_anchor).abs(),
        brackets=pl.when(~is_lone).then(control.is_between(low_anchor, high_anchor)),
        ratio=pl.when(at_end("median", "high") > 0, at_end("median", "low") > 0).then(
            at_end("median", "high") / at_end("median", "low")
        ),
        copy_rate=pl.when(~pl.col("both_anchors")).then(pl.col("copies") / pl.col("answered")),
        drift=pl.when(~is_lone).then((pl.col("centre") - plain) / gap),
        distance=pl.col("distance") / gap,
        error=pl.col("miss") / pl.col("truth").abs(),
        ceiling=1 / (pl.col("evidence") + 1),
    )


def at_end(figure: str, side: str) -> pl.Expr:
    """That of the lowest or the highest anchor. The control stands in for a lone anchor's other."""
    is_absent = (_anchors == 1) & pl.col(f"{side}_anchor").is_null()
    return pl.when(is_absent).then(f"{figure}_control").otherwise(f"{figure}_{side}")


def _with_tests(effects: pl.DataFrame) -> pl.DataFrame:
    ends = effects.select(
        at_end(figure, side).alias(f"{figure}_{side}")
        for figure in ("n", "mean", "variance")
        for side in ("low", "high")
    )
    t, p = welch(groups(ends, "high"), groups(ends, "low"))
    difference = (at_end("mean", "high") - at_end("mean", "low")) * pl.col("direction")
    effects = finite(
        effects.with_columns(
            t=pl.col("direction") * pl.Series(t), p_value=pl.Series(p), mean_difference=difference
        )
    )
    return effects.with_columns(
        sign_exception=pl.col("mean_difference") < 0,
        p_corrected=_benjamini_hochberg(pl.col("p_value")).over(CONDITION),
    )


def _benjamini_hochberg(p: pl.Expr) -> pl.Expr:
    """The least p·m/rank among the p-values at least as large."""
    scaled = p * p.count() / p.rank("max")
    descending = p.arg_sort(descending=True, nulls_last=True)
    return scaled.gather(descending).cum_min().gather(descending.arg_sort()).clip(upper_bound=1)
