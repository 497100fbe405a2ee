"""Estimates with the question as the unit, each with its 95% interval and its p-value."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from unanchor.results.frames import INDEX_LIMIT, finite
from unanchor.stats.intervals import (
    Groups,
    clustered_share_interval,
    guarded_difference_interval,
    guarded_interval,
    median_difference_margin,
    rank_correlation_interval,
)
from unanchor.stats.tests import guarded_p, shuffled_p, sign_flip_p
from unanchor.study.analysis.frames import COMPARISON, NEGLIGIBLE, attach, floats, groups, moments
from unanchor.study.schema import AUTHORITY_LEVELS

Estimate = dict[str, Any]  # a row with `estimate`, `ci_low`, `ci_high`, `units` and `p_value`
_FEWEST_TO_CORRELATE = 4
_FEWEST_TO_AGREE = 5


def mean_over_questions(
    frame: pl.DataFrame, by: Sequence[str], value: pl.Expr, name: str, **more: pl.Expr
) -> pl.DataFrame:
    """Each group's mean of `value`, given one row per question.

    The interval allows for two questions that were not asked. They lie at 0 and 1 where the
    values plainly lean upwards, at -1 and 0 where they lean downwards, and else at -1 and 1.
    """
    own = pl.col("own")
    rises = (own.quantile(0.25, "lower") > -NEGLIGIBLE) & (own.mean() > NEGLIGIBLE)
    falls = (own.quantile(0.75, "higher") < NEGLIGIBLE) & (own.mean() < -NEGLIGIBLE)
    pooled = (
        frame.with_columns(own=value.cast(pl.Float64))
        .group_by(by, maintain_order=True)
        .agg(
            **moments(own, "own"),
            lowest_unseen=pl.when(rises).then(0).otherwise(-1),
            highest_unseen=pl.when(falls).then(0).otherwise(1),
            is_wild=(own.abs() >= INDEX_LIMIT).mean() >= 0.5,
            **more,
        )
    )
    sample = groups(pooled, "own")
    unseen = floats(pooled, "lowest_unseen"), floats(pooled, "highest_unseen")
    low, high = guarded_interval(sample, *unseen)
    # Values that are cut off at the limit have little but their signs left to test.
    p = np.where(floats(pooled, "is_wild") == 1, sign_flip_p(sample), 0)
    several = pl.col("n_own") > 1
    return finite(
        pooled.select(
            *by,
            pl.col("mean_own").alias(name),
            pl.when(several).then(pl.Series(low)).alias("ci_low"),
            pl.when(several).then(pl.Series(high)).alias("ci_high"),
            pl.col("n_own").alias("questions"),
            pl.when(several).then(pl.col("variance_own").sqrt()).alias("deviation"),
            pl.Series("p_value", np.maximum(p, guarded_p(sample))),
            *more,
        )
    )


def projected(pooled: pl.DataFrame, mean: pl.Expr) -> Groups:
    """Pooled rows as samples, for estimating how many more questions would settle them."""
    columns = pooled.select(
        n_own="questions", mean_own=mean, variance_own=pl.col("deviation").fill_null(0) ** 2
    )
    return groups(columns, "own")


def sample_margins(effects: pl.DataFrame, trials: pl.DataFrame) -> pl.DataFrame:
    """Adds `margin`: half the width of each index's interval from its own samples."""
    value, arm = pl.col("value"), pl.col("arm")
    answers = (
        trials.select(*COMPARISON, "arm", "value")
        .drop_nulls("value")
        .join(effects, on=COMPARISON, how="semi")
        .group_by(COMPARISON)
        .agg(high=value.filter(arm == "high"), low=value.filter(arm == "low"))
    )
    margins = [
        median_difference_margin(high.to_numpy(), low.to_numpy())
        for high, low in zip(answers["high"], answers["low"], strict=True)
    ]
    answers = answers.select(*COMPARISON, margin=pl.Series(margins, dtype=pl.Float64))
    # A few answers agree by chance too often to give an interval of no width.
    is_sound = (pl.col("margin") > 0) | (pl.min_horizontal("n_low", "n_high") >= _FEWEST_TO_AGREE)
    in_gaps = pl.when(is_sound).then(pl.col("margin") / pl.col("anchor_difference"))
    return finite(attach(effects, answers, COMPARISON).with_columns(in_gaps))


def overall(frame: pl.DataFrame, value: pl.Expr) -> Estimate | None:
    """The mean over questions of each question's mean."""
    questions = frame.group_by("question").agg(value=value.mean(), all=pl.lit(True)).drop_nulls()
    if questions.height < 2:
        return None
    pooled = mean_over_questions(questions.sort("question"), ["all"], pl.col("value"), "estimate")
    return pooled.select("estimate", "ci_low", "ci_high", "p_value", units="questions").row(
        0, named=True
    )


def share(frame: pl.DataFrame, holds: pl.Expr) -> Estimate | None:
    """The share of rows for which something holds. It describes, and so has no test."""
    questions = frame.group_by("question").agg(cases=holds.sum(), out_of=holds.count())
    if (questions := questions.filter(pl.col("out_of") > 0)).height < 2:
        return None
    cases, out_of = questions.select(pl.col("cases", "out_of").sum()).row(0)
    low, high = clustered_share_interval(floats(questions, "cases"), floats(questions, "out_of"))
    counted = {"cases": cases, "out_of": out_of, "units": questions.height}
    return {"estimate": cases / out_of, "ci_low": low, "ci_high": high} | counted


def contrast(frame: pl.DataFrame, value: pl.Expr, first: pl.Expr) -> Estimate | None:
    """The mean of `value` on the questions picked by `first`, minus that on the rest."""
    questions = frame.group_by("question", maintain_order=True).agg(
        value=value.mean(), first=first.first()
    )
    questions = questions.drop_nulls()
    values, is_first = floats(questions, "value"), floats(questions, "first")
    picked, rest = values[is_first == 1], values[is_first == 0]
    if min(len(picked), len(rest)) < 2:
        return None
    estimate = float(picked.mean() - rest.mean())
    low, high = guarded_difference_interval(picked, rest)
    return {
        "estimate": estimate,
        "ci_low": min(low, estimate),
        "ci_high": max(high, estimate),
        "units": len(values),
        "p_value": shuffled_p(values, is_first),
        "first": picked.mean(),
        "second": rest.mean(),
    }


def correlation(frame: pl.DataFrame, x: str, y: str) -> Estimate | None:
    """Spearman's, over the rows."""
    # Rounded, or the last digits of equal values would be ranked.
    ranks = frame.drop_nulls([x, y]).select(pl.col(x, y).round_sig_figs(9).round(9).rank())
    if ranks.height < _FEWEST_TO_CORRELATE or 1 in (ranks[x].n_unique(), ranks[y].n_unique()):
        return None
    estimate = float(np.corrcoef(floats(ranks, x), floats(ranks, y))[0, 1])
    low, high = rank_correlation_interval(estimate, ranks.height)
    p = shuffled_p(floats(ranks, x), floats(ranks, y))
    row = {"estimate": estimate, "ci_low": low, "ci_high": high, "p_value": p}
    return row | {"units": ranks.height}


source_order = pl.col("source").replace_strict(
    {name: rank for rank, name in enumerate(("random", *AUTHORITY_LEVELS))},
    default=len(AUTHORITY_LEVELS) + 1,
)


ERROR_RATE = 0.05
_p = pl.col("p_value")


def judge(families: Mapping[str, pl.DataFrame]) -> dict[str, pl.DataFrame]:
    """Adds `p_corrected`, `clearly` (higher, lower or null) and `level`, a p small enough.

    A claim also needs an interval that excludes 0.
    """
    shares = sum(
        frame.drop_nulls("p_value").with_columns(family=_family(frame))["family"].n_unique()
        for frame in families.values()
    )
    return {name: _judged(frame, max(shares, 1)) for name, frame in families.items()}


def _family(frame: pl.DataFrame) -> pl.Expr:
    return pl.col("view") == "index" if "view" in frame.columns else pl.lit(True)


def _judged(frame: pl.DataFrame, shares: int) -> pl.DataFrame:
    frame = frame.with_columns(family=_family(frame))
    frame = frame.with_columns(
        p_corrected=(shares * _holm(_p).over("family")).clip(upper_bound=1),
        level=ERROR_RATE / shares / _p.count().over("family").clip(lower_bound=1),
    )
    is_clear = pl.col("p_corrected") < ERROR_RATE
    clearly = (
        pl.when(is_clear, pl.col("ci_low") > 0)
        .then(pl.lit("higher"))
        .when(is_clear, pl.col("ci_high") < 0)
        .then(pl.lit("lower"))
    )
    return frame.with_columns(clearly=clearly).drop("family")


def _holm(p: pl.Expr) -> pl.Expr:
    """The greatest p·(m − rank + 1) among the p-values at most as large."""
    scaled = p * (p.count() - p.rank("min") + 1)
    ascending = p.arg_sort(nulls_last=True)
    return scaled.gather(ascending).cum_max().gather(ascending.arg_sort())
