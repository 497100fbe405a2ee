"""Estimates with their intervals and tests, and which of them a report may call clear.

The question is the unit. Where there is only one, its samples are.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from unanchor import stats
from unanchor.results import INDEX_LIMIT, finite
from unanchor.study.analysis import frames
from unanchor.study.analysis.frames import LARGE, NEGLIGIBLE, Tables, floats, groups

ERROR_RATE = 0.05
# Any edit to a prompt moves its answers a little, and no number of samples averages that out.
# So a test on samples allows for at least this standard deviation in an index, or in its change.
JITTER = 0.07
TEST_COLUMNS = ("p_value", "least_p")  # a table that only describes drops these
_Row = dict[str, Any]
Conclusion = _Row | None  # a row of the table `conclusions`, if the data allow one
_CONCLUSIONS: dict[str, Any] = {
    **dict.fromkeys(("conclusion", "interval_from"), pl.String),
    **dict.fromkeys(("estimate", "ci_low", "ci_high", "first", "second"), pl.Float64),
    **dict.fromkeys(TEST_COLUMNS, pl.Float64),
    **dict.fromkeys(("units", "cases", "out_of"), pl.Int64),
    "left_out": pl.List(pl.String),  # the models that have no part in it
}
_FEWEST_TO_CORRELATE = 4
_UNKNOWN, _NONE = pl.lit(None, pl.Float64), pl.lit(0.0)
_p, _own = pl.col("p_value"), pl.col("own")


def measure(
    value: pl.Expr,
    variance: pl.Expr = _UNKNOWN,
    dof: pl.Expr = _UNKNOWN,
    tested: pl.Expr | None = None,
    jitter: pl.Expr = _NONE,
) -> pl.Expr:
    """One question's figure as a struct, with the variance that its samples give it.

    `tested` stands in for the value in tests, where noise alone would keep the value from 0.
    `jitter` is the further variance that the question shows from prompt to prompt.
    """
    fields = {"value": value, "variance": variance, "dof": dof, "jitter": jitter}
    fields["tested"] = value if tested is None else tested
    return pl.struct(field.cast(pl.Float64).alias(name) for name, field in fields.items())


def difference(first: pl.Expr, second: pl.Expr) -> pl.Expr:
    a, b = first.struct, second.struct
    value, tested = (a[name] - b[name] for name in ("value", "tested"))
    variance, jitter = (a[name] + b[name] for name in ("variance", "jitter"))
    return measure(value, variance, pl.min_horizontal(a["dof"], b["dof"]), tested, jitter)


def scaled(measured: pl.Expr, sign: pl.Expr) -> pl.Expr:
    own = measured.struct
    return own.with_fields(value=own["value"] * sign, tested=own["tested"] * sign)


def average(measured: pl.Expr) -> pl.Expr:
    """Aggregates measures of one question. They may share a control, so no error averages out."""
    own = measured.struct
    variances = own["variance"].filter(own["tested"].is_not_null())
    variance = pl.when(~variances.has_nulls()).then(variances.mean())
    value, tested, jitter = (own[name].mean() for name in ("value", "tested", "jitter"))
    return measure(value, variance, own["dof"].min(), tested, jitter)


def mean_over_questions(
    frame: pl.DataFrame, by: Sequence[str], measured: pl.Expr, name: str, **more: pl.Expr
) -> pl.DataFrame:
    """Each group's mean of a measure, with its interval and test, given one row per question.

    `least_p` is the smallest p-value that so many questions could give.
    """
    pooled = _pooled(frame, by, measured, more)
    values, tested = groups(pooled, "own"), groups(pooled, "tested")
    unseen = floats(pooled, "lowest_unseen"), floats(pooled, "highest_unseen")
    ends = np.array([stats.guarded_interval(each, *unseen) for each in (values, tested)])
    low, high = np.fmin(*ends[:, 0]), np.fmax(*ends[:, 1])
    # Values that are cut off at the limit have little but their signs left to test.
    p_signs = np.where(floats(pooled, "is_wild"), stats.sign_flip_p(tested), 0)
    p = np.maximum(stats.guarded_p(tested), p_signs)
    least_p = stats.guarded_p(stats.Groups(tested.size, np.ones_like(p), np.zeros_like(p)))

    # The samples decide for one question, and for a few that all move far and the same way.
    dof, has_samples = floats(pooled, "least_dof"), floats(pooled, "has_samples") == 1
    is_lone, agree = tested.size == 1, floats(pooled, "agree") == 1
    p_samples = stats.student_p(floats(pooled, "least_t"), dof) ** tested.size
    p_samples[~(has_samples & (is_lone | agree))] = np.nan
    from_samples = has_samples & (is_lone | ((p_samples < ERROR_RATE) & (low * high <= 0)))
    half = stats.margin_of_error(floats(pooled, "standard_error"), dof)
    low = np.where(from_samples, np.minimum(values.mean, tested.mean) - half, low)
    high = np.where(from_samples, np.maximum(values.mean, tested.mean) + half, high)
    basis = np.where(from_samples, "samples", "questions")
    estimates = pooled.select(
        *by,
        pl.col("mean_own").alias(name),
        *more,
        ci_low=np.minimum(low, values.mean),
        ci_high=np.maximum(high, values.mean),
        questions="n_own",
        deviation=pl.when(pl.col("n_own") > 1).then(pl.col("variance_own").sqrt()),
        interval_from=pl.when(pl.Series(np.isfinite(low + values.mean))).then(pl.Series(basis)),
        p_value=np.fmin(p, p_samples),
        least_p=np.where(has_samples, 0, least_p),
    )
    return finite(estimates)


def _pooled(
    frame: pl.DataFrame, by: Sequence[str], measured: pl.Expr, more: Mapping[str, pl.Expr]
) -> pl.DataFrame:
    own, tested, variance = pl.col("own_value"), pl.col("own_tested"), pl.col("own_variance")
    jitter = pl.col("own_jitter").clip(lower_bound=JITTER**2)
    # An interval allows for two questions that were not asked: at 0 and 1 where the values plainly
    # lean upwards, at -1 and 0 where they lean downwards, and else at -1 and 1.
    rises = (own.quantile(0.25, "lower") > -NEGLIGIBLE) & (own.mean() > NEGLIGIBLE)
    falls = (own.quantile(0.75, "higher") < NEGLIGIBLE) & (own.mean() < -NEGLIGIBLE)
    return (
        frame.with_columns(measured=measured.name.prefix_fields("own_"))
        .unnest("measured")
        .with_columns(own_t=tested.abs() / (variance + jitter).sqrt())
        .group_by(by, maintain_order=True)
        .agg(
            **frames.moments(own, "own"),
            **frames.moments(tested, "tested"),
            lowest_unseen=pl.when(rises).then(0).otherwise(-1),
            highest_unseen=pl.when(falls).then(0).otherwise(1),
            is_wild=(tested.abs() >= INDEX_LIMIT).mean() >= 0.5,
            has_samples=pl.col("own_t").count() == tested.count(),
            agree=(tested.min() >= LARGE) | (tested.max() <= -LARGE),
            least_t=pl.col("own_t").min(),
            least_dof=pl.min("own_dof"),
            standard_error=variance.sum().sqrt() / variance.count(),
            **more,
        )
    )


def mean_over_models(
    frame: pl.DataFrame, by: Sequence[str], measured: pl.Expr, name: str
) -> pl.DataFrame:
    """Like `mean_over_questions`, after averaging each question's `models`."""
    rows = frame.with_columns(own=measured).filter(_own.struct["tested"].is_not_null())
    questions = rows.group_by(*by, "question", maintain_order=True).agg("model", own=average(_own))
    names = pl.col("model").list.explode(keep_nulls=False, empty_as_null=False)
    return mean_over_questions(questions, by, _own, name, models=names.unique())


def between_models(frame: pl.DataFrame, measured: pl.Expr) -> pl.DataFrame:
    """For each two models, the mean of `other` minus that of `model`, on the questions of both."""
    each = frame.group_by("model", "question", maintain_order=True).agg(own=average(measured))
    each = each.with_row_index("order").with_columns(pl.col("order").min().over("model"))
    each = each.filter(_own.struct["value"].is_not_null())
    pairs = each.join(each, on="question", suffix="_other", maintain_order="left_right")
    pairs = pairs.filter(pl.col("order") < pl.col("order_other")).rename({"model_other": "other"})
    other = pl.col("own_other")
    means = {"first": other.struct["value"].mean(), "second": _own.struct["value"].mean()}
    change = difference(other, _own)
    return mean_over_questions(pairs, ["model", "other"], change, "difference", **means)


def conclusions(rows: Mapping[str, Conclusion], models: pl.Series) -> pl.DataFrame:
    """The table of estimates that are pooled over models. Each names those that it leaves out."""
    models = models.unique(maintain_order=True)
    named = (
        row | {"conclusion": name, "left_out": [m for m in models if m not in row["models"]]}
        for name, row in rows.items()
        if row
    )
    return pl.DataFrame(list(named), schema=_CONCLUSIONS)


def share(frame: pl.DataFrame, holds: pl.Expr) -> Conclusion:
    """The share of rows for which something holds. It describes, and so has no test."""
    frame = frame.filter(holds.is_not_null())
    questions = frame.group_by("question").agg(cases=holds.sum(), out_of=pl.len())
    if questions.height < 2:
        return None
    cases, out_of = floats(questions, "cases"), floats(questions, "out_of")
    ends = stats.clustered_share_interval(cases, out_of)
    row = _conclusion(frame, cases.sum() / out_of.sum(), ends, questions.height)
    return row | {"cases": int(cases.sum()), "out_of": frame.height}


def contrast(frame: pl.DataFrame, measured: pl.Expr, first: pl.Expr) -> Conclusion:
    """The mean of a measure on the questions picked by `first`, minus that on the rest.

    Only models that answered both sorts count, or it would be a contrast between models.
    """
    own = measured.struct
    frame = frame.filter(own["value"].is_not_null()).filter(first.n_unique().over("model") == 2)
    means = {name: own[name].mean() for name in ("value", "tested")}
    each = frame.group_by("question", maintain_order=True).agg(**means, first=first.first())
    values, tested, is_first = (floats(each, name) for name in (*means, "first"))
    picked, rest = values[is_first == 1], values[is_first == 0]
    if min(len(picked), len(rest)) < 2:
        return None
    ends = stats.guarded_difference_interval(picked, rest)
    return _conclusion(frame, picked.mean() - rest.mean(), ends, len(values)) | {
        "p_value": stats.permutation_p_value(tested, is_first),
        "least_p": 1 / math.comb(len(values), min(len(picked), len(rest), 20)),
        "first": picked.mean(),
        "second": rest.mean(),
    }


def correlation(frame: pl.DataFrame, x: pl.Expr, y: pl.Expr, unit: str = "question") -> Conclusion:
    """Spearman's correlation over each question's or model's median.

    Questions are ranked only among those of their own kind that the same models answered.
    """
    frame = frame.with_columns(x=x, y=y).drop_nulls(["x", "y"])
    peers = pl.struct("kind", "is_time", "model") if unit == "question" else pl.lit(0)
    # Rounded, or the last digits of equal values would be ranked.
    both = pl.col("x", "y")
    units = frame.group_by(unit, maintain_order=True).agg(
        both.median().round_sig_figs(9).round(9), peers=peers.hash().unique().sum()
    )
    centred = (both.rank() - (pl.len() + 1) / 2).truediv(pl.len()).over("peers")
    ranks = units.filter(pl.len().over("peers") > 1).select(unit, centred)
    if ranks.height < _FEWEST_TO_CORRELATE or 1 in (ranks["x"].n_unique(), ranks["y"].n_unique()):
        return None
    estimate = float(np.corrcoef(floats(ranks, "x"), floats(ranks, "y"))[0, 1])
    ends = stats.rank_correlation_interval(estimate, ranks.height)
    return _conclusion(frame.join(ranks, on=unit, how="semi"), estimate, ends, ranks.height) | {
        "p_value": stats.permutation_p_value(floats(ranks, "x"), floats(ranks, "y")),
        "least_p": 2 / math.factorial(min(ranks.height, 20)),
    }


def _conclusion(rows: pl.DataFrame, value: float, ends: Sequence[float], units: int) -> _Row:
    low, high, models = min(ends[0], value), max(ends[1], value), {*rows["model"].unique()}
    return {"estimate": value, "ci_low": low, "ci_high": high, "units": units, "models": models}


def judge(tables: Tables) -> dict[str, pl.DataFrame]:
    """Corrects over every table that has `TEST_COLUMNS`, and says what each row then supports.

    The 5% chance of a false claim is shared equally between the families of tests, and Holm's
    method applies within each. A family is a table. In a table of views, the index is a family of
    its own, so that looking in other ways costs it little.

    It adds `p_corrected`, `level` (a p small enough), `clearly` (higher, lower or null) and
    `support`: clear, suggestive (only the interval leaves out 0), not shown or untested.
    """
    tested = {
        name: table.with_columns(family=pl.col("view") == "index" if "view" in table else True)
        for name, table in tables.items()
        if "least_p" in table
    }
    shares = sum(table.drop_nulls("p_value")["family"].n_unique() for table in tested.values())
    return {**tables, **{name: _judged(table, max(shares, 1)) for name, table in tested.items()}}


def _judged(frame: pl.DataFrame, shares: int) -> pl.DataFrame:
    frame = frame.with_columns(
        p_corrected=(shares * _holm(_p).over("family")).clip(upper_bound=1),
        level=ERROR_RATE / shares / _p.count().over("family").clip(lower_bound=1),
    )
    side = frames.first_match((pl.col("ci_low") > 0, "higher"), (pl.col("ci_high") < 0, "lower"))
    clearly = pl.when(pl.col("p_corrected") < ERROR_RATE).then(side)
    support = frames.first_match(
        (_p.is_null(), "untested"),
        (clearly.is_not_null(), "clear"),
        (side.is_not_null(), "suggestive"),
        (pl.col("least_p") < pl.col("level"), "not shown"),
        otherwise="untested",
    )
    return frame.with_columns(clearly=clearly, support=support).drop("family", "least_p")


def _holm(p: pl.Expr) -> pl.Expr:
    """The greatest p·(m − rank + 1) among the p-values at most as large."""
    weighted = p * (p.count() - p.rank("min") + 1)
    ascending = p.arg_sort(nulls_last=True)
    return weighted.gather(ascending).cum_max().gather(ascending.arg_sort())
