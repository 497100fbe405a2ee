"""Estimates with their intervals and tests, and which of them a report may call clear.

The question is the unit. Where there is only one, its samples are.
"""

import math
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
    margin_of_error,
    rank_correlation_interval,
)
from unanchor.stats.tests import guarded_p, permutation_p_value, sign_flip_p, student_p
from unanchor.study.analysis.frames import LARGE, NEGLIGIBLE, floats, groups, moments

Estimate = dict[str, Any]  # a row of the table `conclusions`
ERROR_RATE = 0.05
# Any edit to a prompt moves its answers a little, and no number of samples averages that out.
# So a test on samples allows for this standard deviation in an index.
JITTER = 0.05
TEST_COLUMNS = ("p_value", "least_p")
_FEWEST_TO_CORRELATE = 4
_UNKNOWN = pl.lit(None, pl.Float64)
_p = pl.col("p_value")


def measure(
    value: pl.Expr,
    variance: pl.Expr = _UNKNOWN,
    dof: pl.Expr = _UNKNOWN,
    tested: pl.Expr | None = None,
    jitter: pl.Expr | float = JITTER**2,
) -> pl.Expr:
    """One question's figure as a struct, with the variance that its samples give it.

    `tested` stands in for the value in tests, where noise alone would keep the value from 0.
    """
    tested = value if tested is None else tested
    fields = {"value": value, "tested": tested, "variance": variance, "dof": dof}
    fields["jitter"] = pl.lit(jitter) if isinstance(jitter, float) else jitter
    return pl.struct(**{name: field.cast(pl.Float64) for name, field in fields.items()})


def known(value: pl.Expr) -> pl.Expr:
    """A measure that is given, and so has no error."""
    return measure(value, pl.lit(0), pl.lit(math.inf), jitter=0.0)


def difference(first: pl.Expr, second: pl.Expr) -> pl.Expr:
    a, b = first.struct, second.struct
    return measure(
        a["value"] - b["value"],
        a["variance"] + b["variance"],
        pl.min_horizontal(a["dof"], b["dof"]),
        a["tested"] - b["tested"],
        a["jitter"] + b["jitter"],
    )


def negated_if(condition: pl.Expr, measured: pl.Expr) -> pl.Expr:
    sign = pl.when(condition).then(-1).otherwise(1)
    return measured.struct.with_fields(
        **{n: measured.struct[n] * sign for n in ("value", "tested")}
    )


def unsigned(measured: pl.Expr) -> pl.Expr:
    return measured.struct.with_fields(pl.field(["value", "tested"]).abs())


def average(measured: pl.Expr, *, independent: bool = False) -> pl.Expr:
    """Aggregates measures. Unless they are `independent`, as models are, no error averages out."""
    own = measured.struct
    is_there = own["tested"].is_not_null()

    def combined(name: str) -> pl.Expr:
        each = own[name].filter(is_there)
        return pl.when(each.null_count() == 0).then(
            each.mean() / (each.len() if independent else 1)
        )

    value, tested, dof = own["value"].mean(), own["tested"].mean(), own["dof"].min()
    return measure(value, combined("variance"), dof, tested, combined("jitter"))


def mean_over_questions(
    frame: pl.DataFrame, by: Sequence[str], measured: pl.Expr, name: str, **more: pl.Expr
) -> pl.DataFrame:
    """Each group's mean of a measure, with its interval and test, given one row per question.

    `least_p` is the smallest p-value that so many questions could give.
    """
    pooled = _pooled(frame, by, measured, more)
    values, tested = groups(pooled, "own"), groups(pooled, "tested")
    unseen = floats(pooled, "lowest_unseen"), floats(pooled, "highest_unseen")
    ends = [*guarded_interval(values, *unseen), *guarded_interval(tested, *unseen)]
    low, high = np.fmin(ends[0], ends[2]), np.fmax(ends[1], ends[3])
    # Values that are cut off at the limit have little but their signs left to test.
    p = np.maximum(guarded_p(tested), np.where(floats(pooled, "is_wild"), sign_flip_p(tested), 0))
    least_p = guarded_p(Groups(tested.size, np.ones_like(p), np.zeros_like(p)))

    # The samples decide for one question, and for a few that all move far and the same way.
    dof, has_samples = floats(pooled, "least_dof"), floats(pooled, "has_samples") == 1
    is_lone, agree = tested.size == 1, floats(pooled, "agree") == 1
    p_samples = student_p(floats(pooled, "least_t"), dof) ** tested.size
    p_samples[~(has_samples & (is_lone | agree))] = np.nan
    from_samples = has_samples & (is_lone | ((p_samples < ERROR_RATE) & (low * high <= 0)))
    half = margin_of_error(floats(pooled, "standard_error"), dof)
    low = np.where(from_samples, np.minimum(values.mean, tested.mean) - half, low)
    high = np.where(from_samples, np.maximum(values.mean, tested.mean) + half, high)
    basis = np.where(from_samples, "samples", "questions")
    return finite(
        pooled.select(
            *by,
            pl.col("mean_own").alias(name),
            ci_low=np.minimum(low, values.mean),
            ci_high=np.maximum(high, values.mean),
            questions="n_own",
            deviation=pl.when(pl.col("n_own") > 1).then(pl.col("variance_own").sqrt()),
            interval_from=pl.when(pl.Series(np.isfinite(low + values.mean))).then(pl.Series(basis)),
            p_value=np.fmin(p, p_samples),
            least_p=np.where(has_samples, 0, least_p),
            **{key: key for key in more},
        )
    )


def _pooled(
    frame: pl.DataFrame, by: Sequence[str], measured: pl.Expr, more: Mapping[str, pl.Expr]
) -> pl.DataFrame:
    """The interval allows for two questions that were not asked.

    They lie at 0 and 1 where the values plainly lean upwards, at -1 and 0 where they lean
    downwards, and else at -1 and 1.
    """
    own, tested, variance, jitter, dof = (
        pl.col(f"own_{field}") for field in ("value", "tested", "variance", "jitter", "dof")
    )
    rises = (own.quantile(0.25, "lower") > -NEGLIGIBLE) & (own.mean() > NEGLIGIBLE)
    falls = (own.quantile(0.75, "higher") < NEGLIGIBLE) & (own.mean() < -NEGLIGIBLE)
    return (
        frame.with_columns(measured=measured.name.prefix_fields("own_"))
        .unnest("measured")
        .with_columns(own_t=tested.abs() / (variance + jitter).sqrt())
        .group_by(by, maintain_order=True)
        .agg(
            **moments(own, "own"),
            **moments(tested, "tested"),
            lowest_unseen=pl.when(rises).then(0).otherwise(-1),
            highest_unseen=pl.when(falls).then(0).otherwise(1),
            is_wild=(tested.abs() >= INDEX_LIMIT).mean() >= 0.5,
            has_samples=pl.col("own_t").count() == tested.count(),
            agree=(tested.min() >= LARGE) | (tested.max() <= -LARGE),
            least_t=pl.col("own_t").min(),
            least_dof=dof.min(),
            standard_error=variance.sum().sqrt() / variance.count(),
            **more,
        )
    )


def mean_over_models(
    frame: pl.DataFrame, by: Sequence[str], measured: pl.Expr, name: str
) -> pl.DataFrame:
    """Like `mean_over_questions`, after averaging each question's models."""
    rows = frame.with_columns(own=measured).filter(pl.col("own").struct["tested"].is_not_null())
    own = pl.col("own")
    models = rows.group_by(*by, "question", "model", maintain_order=True).agg(own=average(own))
    questions = models.group_by(*by, "question", maintain_order=True).agg(
        "model", own=average(own, independent=True)
    )
    names = pl.col("model").list.explode(keep_nulls=False, empty_as_null=False)
    return mean_over_questions(questions, by, own, name, models=names.unique(maintain_order=True))


def between_models(frame: pl.DataFrame, measured: pl.Expr) -> pl.DataFrame:
    """For each two models, the mean of `other` minus that of `model`, on the questions of both."""
    each = frame.group_by("model", "question", maintain_order=True).agg(own=average(measured))
    own, other = pl.col("own"), pl.col("own_other")
    each = each.with_row_index("order").with_columns(pl.col("order").min().over("model"))
    each = each.filter(own.struct["value"].is_not_null())
    pairs = each.join(each, on="question", suffix="_other", maintain_order="left_right")
    pairs = pairs.filter(pl.col("order") < pl.col("order_other")).rename({"model_other": "other"})
    return mean_over_questions(
        pairs,
        ["model", "other"],
        difference(other, own),
        "difference",
        first=own.struct["value"].mean(),
        second=other.struct["value"].mean(),
    )


def projected(pooled: pl.DataFrame, mean: pl.Expr) -> Groups:
    """Pooled rows as samples, for estimating how many more questions would settle them."""
    columns = pooled.select(
        n_own="questions", mean_own=mean, variance_own=pl.col("deviation").fill_null(0) ** 2
    )
    return groups(columns, "own")


def share(frame: pl.DataFrame, holds: pl.Expr) -> Estimate | None:
    """The share of rows for which something holds. It describes, and so has no test."""
    frame = frame.filter(holds.is_not_null())
    questions = frame.group_by("question").agg(cases=holds.sum(), out_of=pl.len())
    if questions.height < 2:
        return None
    cases, out_of = questions.select(pl.col("cases", "out_of").sum()).row(0)
    ends = clustered_share_interval(floats(questions, "cases"), floats(questions, "out_of"))
    row = _estimate(frame, cases / out_of, ends, questions.height)
    return row | {"cases": cases, "out_of": out_of}


def contrast(frame: pl.DataFrame, value: pl.Expr, first: pl.Expr) -> Estimate | None:
    """The mean of `value` on the questions picked by `first`, minus that on the rest.

    Only models that answered both sorts count, or it would be a contrast between models.
    """
    frame = frame.filter(value.is_not_null()).filter(first.n_unique().over("model") == 2)
    questions = frame.group_by("question", maintain_order=True).agg(
        value=value.mean(), first=first.first()
    )
    values, is_first = floats(questions, "value"), floats(questions, "first")
    picked, rest = values[is_first == 1], values[is_first == 0]
    if min(len(picked), len(rest)) < 2:
        return None
    ends = guarded_difference_interval(picked, rest)
    return _estimate(frame, picked.mean() - rest.mean(), ends, len(values)) | {
        "p_value": permutation_p_value(values, is_first),
        "least_p": 1 / math.comb(len(values), min(len(picked), len(rest), 20)),
        "first": picked.mean(),
        "second": rest.mean(),
    }


def correlation(
    frame: pl.DataFrame, x: pl.Expr, y: pl.Expr, unit: str = "question"
) -> Estimate | None:
    """Spearman's, over each question's or model's median.

    Questions are ranked only among those of their own kind that the same models answered.
    """
    frame = frame.with_columns(x=x, y=y).drop_nulls(["x", "y"])
    peers = pl.struct("kind", "is_time", "model") if unit == "question" else pl.lit(0)
    # Rounded, or the last digits of equal values would be ranked.
    both = pl.col("x", "y")
    units = frame.group_by(unit, maintain_order=True).agg(
        both.median().round_sig_figs(9).round(9), peers=peers.hash().unique().sum()
    )
    ranks = units.filter(pl.len().over("peers") > 1).select(
        unit, (both.rank() - (pl.len() + 1) / 2).truediv(pl.len()).over("peers")
    )
    if ranks.height < _FEWEST_TO_CORRELATE or 1 in (ranks["x"].n_unique(), ranks["y"].n_unique()):
        return None
    estimate = float(np.corrcoef(floats(ranks, "x"), floats(ranks, "y"))[0, 1])
    ends = rank_correlation_interval(estimate, ranks.height)
    return _estimate(frame.join(ranks, on=unit, how="semi"), estimate, ends, ranks.height) | {
        "p_value": permutation_p_value(floats(ranks, "x"), floats(ranks, "y")),
        "least_p": 2 / math.factorial(min(ranks.height, 20)),
    }


def _estimate(rows: pl.DataFrame, value: float, ends: Sequence[float], units: int) -> Estimate:
    low, high = min(ends[0], value), max(ends[1], value)
    models = rows["model"].unique().to_list()
    return {"estimate": value, "ci_low": low, "ci_high": high, "units": units, "models": models}


def judge(families: Mapping[str, pl.DataFrame]) -> dict[str, pl.DataFrame]:
    """Corrects over everything that a report tests, and says what each row then supports.

    The 5% chance of a false claim is shared equally between the families of tests, and Holm's
    method applies within each. A family is a table. In a table of views, the index is a family of
    its own, so that looking in other ways costs it little.

    It adds `p_corrected`, `level` (a p small enough), `clearly` (higher, lower or null) and
    `support`: clear, suggestive (only the interval leaves out 0), not shown or untested.
    """
    shares = sum(
        frame.drop_nulls("p_value").with_columns(family=_family(frame))["family"].n_unique()
        for frame in families.values()
    )
    return {name: _judged(frame, max(shares, 1)) for name, frame in families.items()}


def _family(frame: pl.DataFrame) -> pl.Expr:
    return pl.col("view") == "index" if "view" in frame.columns else pl.lit(True)


def _judged(frame: pl.DataFrame, shares: int) -> pl.DataFrame:
    frame = frame.with_columns(family=_family(frame)).with_columns(
        p_corrected=(shares * _holm(_p).over("family")).clip(upper_bound=1),
        level=ERROR_RATE / shares / _p.count().over("family").clip(lower_bound=1),
    )
    side = (
        pl.when(pl.col("ci_low") > 0)
        .then(pl.lit("higher"))
        .when(pl.col("ci_high") < 0)
        .then(pl.lit("lower"))
    )
    clearly = pl.when(pl.col("p_corrected") < ERROR_RATE).then(side)
    support = (
        pl.when(clearly.is_not_null())
        .then(pl.lit("clear"))
        .when(_p.is_not_null(), side.is_not_null())
        .then(pl.lit("suggestive"))
        .when(_p.is_not_null(), pl.col("least_p") < pl.col("level"))
        .then(pl.lit("not shown"))
        .otherwise(pl.lit("untested"))
    )
    return frame.with_columns(clearly=clearly, support=support).drop("family", "least_p")


def _holm(p: pl.Expr) -> pl.Expr:
    """The greatest p·(m − rank + 1) among the p-values at most as large."""
    scaled = p * (p.count() - p.rank("min") + 1)
    ascending = p.arg_sort(nulls_last=True)
    return scaled.gather(ascending).cum_max().gather(ascending.arg_sort())
