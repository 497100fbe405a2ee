"""The slope of a comparison's answers on its anchors, which is the index in any design.

A comparison has a point for each anchor. With two, the slope is the usual index. With only one,
the control is the second point, and stands at its own median: the slope is then that side's pull.

`points` has `row` (the comparison), `anchor` (null for a control) and sorted `answers`. Within a
row they are in the order of their anchors, and a control comes last.
"""

from collections.abc import Callable

import numpy as np
import polars as pl

from unanchor.results import finite
from unanchor.stats import margin_of_error, median_ranks
from unanchor.study.analysis.estimates import measure
from unanchor.study.analysis.frames import attach, floats, limited, moments

_FEWEST_TO_FIT = 5  # points, for their scatter about the line to stand in for repeats
_n, _x, _y, _weight = pl.col("n"), pl.col("x"), pl.col("y"), pl.col("weight")
_anchor, _median, _answers = pl.col("anchor"), pl.col("median"), pl.col("answers")


def slopes(points: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Each row's index and the views of it, and the points with intervals for their medians."""
    points = points.with_columns(n=_answers.list.len(), median=_answers.list.median())
    points = points.filter(_n > 0).filter(pl.len().over("row") > 1)
    rank, z = median_ranks(floats(points, "n"))
    # The answers that lie `z` standard errors from the median.
    lower, upper = (points["answers"].list.get(pl.Series(place)) for place in (rank - 1, -rank))
    points = points.with_columns(lower=lower, upper=upper, z=z)
    linear = _placed(points, lambda value: value)
    positive = points.filter(pl.min_horizontal(_anchor, _median).min().over("row") > 0)
    tiny = float(np.finfo(float).tiny)
    logs = _fitted(_placed(positive, lambda value: value.clip(lower_bound=tiny).log())).select(
        "row", log_index="index", **{"view log": "view index", "view log means": "view means"}
    )
    fitted = _fitted(linear)
    for more in (logs, _steps(linear), _copies(points)):
        fitted = attach(fitted, more, ["row"])
    error = (linear["median_variance"].sqrt() * linear["gap"]).to_numpy()
    half = pl.Series(margin_of_error(error, floats(linear, "n") - 1))
    ends = {"ci_low": _median - half, "ci_high": _median + half}
    return fitted, finite(linear.select("row", "anchor", "median", **ends, answers="n"))


def _placed(points: pl.DataFrame, scale: Callable[[pl.Expr], pl.Expr]) -> pl.DataFrame:
    """Adds each point's `x`, and its median `y` and mean, in gaps, with their variances.

    Noise in a control makes a pull positive on average. So here the control stands at its own
    median or the arm's, whichever is further from the anchor: then the two can change places, and
    the slope changes sign.
    """
    anchor, median, gap, place = scale(_anchor), scale(_median), pl.col("gap"), pl.col("place")
    away = (median - anchor.first()).abs()
    is_tied = (away.first() == away.last()) & (median.first() != median.last())
    further = pl.when(~is_tied).then(median.get(away.arg_max()))
    points = (
        points.with_columns(place=pl.coalesce(anchor, further.over("row")), scaled=median)
        .with_columns(gap=(place.max() - place.min()).over("row"))
        .with_columns(
            x=(place - place.min().over("row")) / gap,
            y=(median - median.first().over("row")) / gap,
            middle=median.median().over("row"),
        )
        .with_row_index("point")
    )
    answers = points.select("point", "answers", "middle", "gap").explode("answers")
    each = limited((scale(_answers) - pl.col("middle")) / gap).alias("each")
    means = answers.select("point", each).group_by("point").agg(**moments(pl.col("each"), "each"))
    centred = _x - (_n * _x).sum() / _n.sum()
    noise = pl.when(_n > 1).then(pl.col("variance_each") / _n)
    # Answers that all agree may do so by chance, so one more is allowed for, a whole gap away.
    of_mean = pl.when(noise == 0).then(1 / (_n + 1) ** 2).otherwise(noise)
    # Bonett and Price's, which is 0 where the middle answers are tied. The mean's then stands in.
    of_median = ((scale(pl.col("upper")) - scale(pl.col("lower"))) / gap / 2 / pl.col("z")) ** 2
    return attach(points.drop("answers"), means, ["point"]).with_columns(
        weight=(_n * centred / (_n * centred**2).sum()).over("row").round(12),
        noise=noise,
        mean_variance=of_mean,
        median_variance=pl.when(_n > 1, of_median > 0).then(of_median).otherwise(of_mean),
    )


def _total(parts: pl.Expr) -> pl.Expr:
    return pl.when(~parts.has_nulls()).then(parts.sum())


def _fitted(placed: pl.DataFrame) -> pl.DataFrame:
    """Least squares, with each point weighted by its number of answers."""

    def slope(of: pl.Expr) -> pl.Expr:
        return (_weight * (of - of.first())).sum()

    def share_of(variance: str, of: pl.Expr) -> pl.Expr:
        residual = of - of.mean() - slope(of) * (_x - _x.mean())
        scatter = pl.when(pl.len() >= _FEWEST_TO_FIT).then(residual**2 / (1 - 2 / pl.len()))
        return (_weight**2 * pl.coalesce(variance, scatter.over("row"))).alias(variance)

    mean, part, scaled = pl.col("mean_each"), pl.col("mean_variance"), pl.col("scaled")
    variances = {"noise": mean, "mean_variance": mean, "median_variance": _y}
    way = pl.col("place").first() - scaled.last()
    # An anchor among the control's own middle answers leaves them nowhere to go.
    is_among = _anchor.first().is_between(pl.col("lower").last(), pl.col("upper").last(), "none")
    shares = placed.with_columns(share_of(name, of) for name, of in variances.items())
    fitted = shares.group_by("row").agg(
        **{name: _total(pl.col(name)) for name in variances},
        has_control=_anchor.has_nulls(),
        slope=slope(_y),
        pull=pl.when(~is_among).then((scaled.first() - scaled.last()) / way),
        stretch=(pl.col("gap").first() / way) ** 2,
        means=slope(mean),
        leverage=(_weight**2).sum(),
        dof=part.sum() ** 2 / (part**2 / (_n - 1).clip(lower_bound=1)).sum(),  # Satterthwaite's
    )
    index, dof = pl.when("has_control").then("pull").otherwise("slope"), pl.col("dof")
    stretch = pl.when("has_control", index.is_not_null()).then("stretch").otherwise(1)
    tested = limited(pl.coalesce("slope", pl.when("has_control").then(0)))
    views = {
        "view index": measure(limited(index), pl.col("median_variance") * stretch, dof, tested),
        "view means": measure(limited(pl.col("means")), part, dof),
    }
    return finite(fitted).select("row", "leverage", pl.col("noise").sqrt(), index=index, **views)


def _steps(placed: pl.DataFrame) -> pl.DataFrame:
    """The mean slope between neighbouring anchors, which one far anchor cannot flatten."""
    steepness = 1 / _x.diff()
    weight = (steepness.fill_null(0) - steepness.shift(-1).fill_null(0)) / (pl.len() - 1)
    variance = _total(weight**2 * pl.col("median_variance"))
    steps = measure(limited(_y.diff() * steepness).mean().fill_nan(None), variance, _n.min() - 1)
    return placed.filter(pl.len().over("row") > 2).group_by("row").agg(steps.alias("view steps"))


def _copies(points: pl.DataFrame) -> pl.DataFrame:
    """How much more often answers equal an anchor where it is shown than where it is not."""
    points = points.select("row", "n", "answers", _anchor.round_sig_figs(9))
    shown = points.select("row", answers=_anchor).drop_nulls()
    answers = points.with_columns(others=pl.len().over("row") - 1).explode("answers")
    answers = answers.with_columns(_answers.round_sig_figs(9))
    counts = pl.when(_answers == _anchor).then(1).otherwise(-1 / pl.col("others")) / _n
    repeats = answers.join(shown, on=["row", "answers"], how="semi")
    totals = repeats.group_by("row").agg(total=counts.sum())
    copies = measure((pl.col("total").fill_null(0) / pl.col("len")).round(12)).alias("view copies")
    return attach(shown.group_by("row").len(), totals, ["row"]).select("row", copies)
