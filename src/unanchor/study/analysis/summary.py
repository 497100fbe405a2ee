"""Effects pooled over questions, and the reading that all the views together allow."""

import polars as pl

from unanchor.results.frames import INDEX_LIMIT, finite
from unanchor.stats.decisions import size_to_exclude_zero, size_to_stay_below
from unanchor.study.analysis.effects import NoIndex
from unanchor.study.analysis.estimates import projected
from unanchor.study.analysis.frames import (
    CONDITION,
    LARGE,
    NEGLIGIBLE,
    attach,
    floats,
    limited,
    limited_index,
)
from unanchor.study.analysis.views import PULLS, lies_within

SLIGHT_RATIO = 1.25  # between very wide anchors, answers can double while every view stays small
_index, _view, _estimate = pl.col("index"), pl.col("view"), pl.col("estimate")


def summarise(effects: pl.DataFrame, views: pl.DataFrame, wordings: pl.DataFrame) -> pl.DataFrame:
    """The pooled `views` and the changes between `wordings` have been judged."""
    toward_low, toward_high = pl.col("toward_low"), pl.col("toward_high")
    reason = pl.col("no_index")
    distance, arms = pl.col("distance"), pl.sum_horizontal(pl.col("n_low", "n_high", "n_both") > 0)
    summary = effects.group_by(CONDITION, maintain_order=True).agg(
        index=limited_index.mean(),
        questions=_index.count(),
        questions_asked=pl.len(),
        no_index=reason.drop_nulls().mode().min(),  # the commonest reason
        no_room=(reason == NoIndex.NO_ROOM.value).sum(),
        anchors=pl.when(pl.col("anchors").n_unique() == 1).then(pl.col("anchors").first()),
        size=limited_index.abs().mean(),
        mean_index=_index.mean(),
        median_index=_index.median(),
        q1=_index.quantile(0.25, "linear"),
        q3=_index.quantile(0.75, "linear"),
        beyond_limit=(_index.abs() > INDEX_LIMIT).sum(),
        log_index=limited(pl.col("log_index")).mean(),
        ratio=pl.col("ratio").median(),
        toward_rate=(toward_low.sum() + toward_high.sum())
        / (toward_low.count() + toward_high.count()),
        copy_rate=pl.when(~pl.col("both_anchors").all()).then(
            pl.col("copies").sum() / pl.col("answered").sum()
        ),
        answer_rate=pl.col("answered").sum() / pl.col("trials").sum(),
        bracket_rate=pl.col("brackets").mean(),
        drift=limited(pl.col("drift")).abs().mean(),
        distance=(distance * arms).sum() / arms.filter(distance.is_not_null()).sum(),
        error=pl.col("error").median(),
        both_anchors=pl.col("both_anchors").all(),
    )
    questions = pl.col("questions")
    # Lost answers could have been copies, so they could hide an effect as large as their share.
    measured = (questions + pl.col("no_room")) / pl.col("questions_asked")
    lost = 1 - pl.min_horizontal("answer_rate", measured)
    views = attach(views, summary.select(*CONDITION, room=NEGLIGIBLE - lost), CONDITION)
    summary = attach(summary, _what_views_show(views), CONDITION)
    differ = wordings.group_by(CONDITION).agg(wordings_differ=pl.col("clearly").count() > 0)
    summary = attach(summary, differ, CONDITION)
    can_be_negligible = (
        pl.col("is_small")
        & pl.col("ratio").fill_null(1).is_between(1 / SLIGHT_RATIO, SLIGHT_RATIO)
        & ~pl.col("wordings_differ").fill_null(False)
    )
    has_interval = pl.col("ci_low").is_not_null()
    reading = (
        pl.when(_index.is_null())
        .then(None)
        .when(pl.col("effect").is_null(), "all_slight", can_be_negligible, has_interval)
        .then(pl.lit("negligible"))
        .otherwise(pl.col("effect").fill_null("inconclusive"))
    )
    # A slight mean is mostly chance, and more questions would not bring it out.
    to_show = pl.when(_index.abs() >= NEGLIGIBLE).then("to_show")
    needed = pl.min_horizontal(to_show, pl.when(can_be_negligible).then("to_rule_out"))
    summary = summary.with_columns(
        iqr=pl.col("q3") - pl.col("q1"),
        reading=reading,
        more_questions=pl.when(reading == "inconclusive", questions > 1, needed.is_finite()).then(
            (needed - questions).clip(lower_bound=1).cast(pl.Int64, strict=False)
        ),
    )
    working = ("all_slight", "is_small", "wordings_differ", "effect", "to_show", "to_rule_out")
    return finite(summary.drop(*working, "no_room"))


def _effect() -> pl.Expr:
    """What a condition's views clearly show, if anything."""
    is_clear, is_pull = pl.col("clearly").is_not_null(), _view.is_in(PULLS)
    # Answers that scatter, or that rise whatever number is shown, end up further from an anchor.
    # That says nothing of following it, and nor does the other anchor's pull then.
    is_repelled = is_pull & (_estimate.filter(is_pull).min() < -NEGLIGIBLE / 2)
    has_direction = (_view != "size") & ~is_repelled.fill_null(False)
    shown = _estimate.filter(is_clear, has_direction)
    towards, away = shown.max().fill_null(0), -shown.min().fill_null(0)
    index, means, size = (_estimate.filter(_view == n).first() for n in ("index", "means", "size"))
    is_unstable = (is_clear & ~has_direction & (_estimate.abs() >= LARGE)).any()
    goes_both_ways = is_unstable & (pl.min_horizontal(index, means) > -size / 2)
    return (
        pl.when((towards > away) | (towards >= NEGLIGIBLE))
        .then(pl.lit("anchored"))
        .when(away > 0, index < NEGLIGIBLE, ~goes_both_ways)
        .then(pl.lit("reversed"))
        .when(is_unstable)
        .then(pl.lit("unstable"))
    )


def _what_views_show(views: pl.DataFrame) -> pl.DataFrame:
    is_signed, size = _view != "size", _estimate.filter(_view == "size").first()
    samples = projected(views, _estimate.abs())
    level = views.select(pl.col("level").filter(_view == "index").first().fill_null(1)).item()
    views = views.with_columns(
        to_show=size_to_exclude_zero(samples, level),
        to_rule_out=size_to_stay_below(samples, floats(views, "room") / floats(views, "coverage")),
    )
    return views.group_by(CONDITION).agg(
        pl.col("ci_low", "ci_high", "deviation", "interval_from", "to_show")
        .filter(_view == "index")
        .first(),
        pl.col("to_rule_out").filter(is_signed).max(),
        all_slight=lies_within("estimate", -pl.col("room"), pl.col("room")).filter(is_signed).all(),
        is_small=size < NEGLIGIBLE,  # noise inflates a size, so its interval would never do
        effect=_effect(),
    )
