"""Several views of what the anchors did, since each figure is blind to some behaviour.

A median misses a minority that copies, a linear index misses one side of very wide anchors, and
a signed mean misses questions that cancel. Every view is 0 for a model that ignores the anchor.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl

from unanchor.results.frames import INDEX_LIMIT, finite
from unanchor.stats.intervals import margin
from unanchor.stats.tests import welch
from unanchor.study.analysis.estimates import mean_over_questions, sample_margins
from unanchor.study.analysis.frames import (
    COMPARISON,
    CONDITION,
    NEGLIGIBLE,
    attach,
    floats,
    groups,
    limited,
    limited_index,
    moments,
)

VIEWS = {
    "index": "the index",
    "means": "the index on means",
    "size": "the size of the index",
    "log": "the log index",
    "log means": "the log index on means",
    "low pull": "the low anchor's pull",
    "high pull": "the high anchor's pull",
    "copies": "the share of answers that copy the anchor",
}
PULLS = ["low pull", "high pull"]
NEAREST_ANCHOR = 0.1  # an anchor nearer than this to the answers has no room to pull
# Any change to a prompt jiggles its answers, so moves that go either way must be sizeable.
LEAST_SIZE = 0.25
_view, _value = pl.col("view"), pl.col("value")


def question_views(effects: pl.DataFrame, trials: pl.DataFrame) -> pl.DataFrame:
    """The effects that can have an index, with a column for each view."""
    effects = effects.filter(~pl.col("both_anchors"))
    views = _with_means(effects, trials).with_columns(
        limited_index,
        _pull("low").alias("low pull"),
        _pull("high").alias("high pull"),
        log=limited(pl.col("log_index")),
    )
    # Without repeats, the control shows how far answers differ by chance.
    from_control = pl.mean_horizontal(
        limited((pl.col(arm) - pl.col("median_control")) / pl.col("anchor_difference")).abs()
        for arm in ("median_low", "median_high")
    )
    noise = pl.coalesce("standard_error", pl.when(pl.col("n_control") == 1).then(from_control))
    return finite(
        views.with_columns(
            pl.when(pl.col("index").is_not_null()).then(pl.col(PULLS)),
            net=pl.col("means").abs() - noise,
            # A minority that moves leaves the medians where they were.
            size=pl.max_horizontal(pl.col("index").abs(), pl.col("means").abs() - noise),
        )
    )


def _with_means(effects: pl.DataFrame, trials: pl.DataFrame) -> pl.DataFrame:
    """Each answer is limited to 1.5 anchor gaps from the middle of the two arms' medians."""
    low, high = pl.col("low_anchor"), pl.col("high_anchor")
    median_low, median_high = pl.col("median_low"), pl.col("median_high")
    scales = effects.with_row_index("row").select(
        *COMPARISON,
        *("row", "low_anchor", "high_anchor"),
        middle=median_low / 2 + median_high / 2,
        log_middle=pl.when(pl.col("log_index").is_not_null()).then(
            (median_low.log() + median_high.log()) / 2
        ),
    )
    logarithm = _value.clip(lower_bound=np.finfo(float).tiny).log()
    answers = (
        trials.lazy()
        .select(*COMPARISON, "arm", "value")
        .filter(pl.col("arm").is_in(["low", "high"]), _value.is_not_null())
        .join(scales.lazy(), on=COMPARISON, maintain_order="left")
        .select(
            "row",
            "arm",
            place=limited((_value - pl.col("middle")) / (high - low)),
            log_place=limited((logarithm - pl.col("log_middle")) / (high / low).log()),
            side=_value.is_close(high).cast(pl.Int8) - _value.is_close(low).cast(pl.Int8),
        )
        .collect()
    )
    effects = effects.with_row_index("row")
    for arm in ("low", "high"):
        described = answers.filter(arm=arm).group_by("row")
        means = pl.col("log_place", "side").mean().name.suffix(f"_{arm}")
        effects = attach(
            effects, described.agg(means, **moments(pl.col("place"), f"place_{arm}")), ["row"]
        )

    def rise(name: str) -> pl.Expr:
        return pl.col(f"{name}_high") - pl.col(f"{name}_low")

    squared_error = pl.sum_horizontal(
        pl.col(f"variance_place_{arm}") / pl.col(f"n_{arm}") for arm in ("low", "high")
    )
    _, p = welch(groups(effects, "place_high"), groups(effects, "place_low"))
    return effects.with_columns(
        limited(rise("log_place")).alias("log means"),
        means=limited(rise("mean_place")),
        copies=rise("side") / 2,
        standard_error=pl.when(pl.min_horizontal("n_low", "n_high") > 1).then(squared_error.sqrt()),
        p_means=pl.Series(p),
    )


def _pull(arm: str) -> pl.Expr:
    """How much nearer to its anchor an arm lies than the control, as a share of the longer way.

    It equals the arm's `pull` when the arm lies between the two. But noise in the control would
    make `pull` positive on average, whereas this changes sign when arm and control change places.
    """
    anchor, own, control = (pl.col(n) for n in (f"{arm}_anchor", f"median_{arm}", "median_control"))
    before, after = (anchor - control).abs(), (anchor - own).abs()
    longer = pl.max_horizontal(before, after)
    scale = pl.min_horizontal("anchor_difference", pl.max_horizontal(own.abs(), control.abs()))
    return pl.when(longer > NEAREST_ANCHOR * scale).then((before - after) / longer)


def pooled_views(views: pl.DataFrame, trials: pl.DataFrame) -> pl.DataFrame:
    """One row per condition and view. `coverage` is the share of questions that have the view."""
    long = views.unpivot(list(VIEWS), index=CONDITION, variable_name="view")
    pooled = mean_over_questions(long, [*CONDITION, "view"], _value, "estimate")
    # Noise gives every index some size, so the test is of what the means show beyond their noise.
    net = mean_over_questions(views, CONDITION, pl.col("net"), "net").select(
        *CONDITION, p_size=pl.when(pl.col("net") > 0).then("p_value")
    )
    p_size = pl.when(pl.col("estimate") >= LEAST_SIZE).then("p_size").fill_null(1)
    p = (
        pl.when(_view == "size", pl.col("questions") > 1)
        .then(p_size)
        # An arm that is merely noisier than its control shows a slight pull.
        .when(_view.is_in(PULLS), pl.col("estimate").abs() < NEGLIGIBLE, pl.col("questions") > 1)
        .then(1)
        .otherwise("p_value")
    )
    pooled = attach(pooled, net, CONDITION).with_columns(p_value=p).drop("p_size")
    pooled = pooled.update(_from_samples(views, trials), on=[*CONDITION, "view"])
    pooled = (
        attach(pooled, _unanimous(views), CONDITION)
        .with_columns(
            p_value=pl.min_horizontal(
                "p_value", pl.when(_view.is_in(["index", "means"])).then("p_all")
            )
        )
        .drop("p_all")
    )
    return _with_coverage(pooled, CONDITION).with_columns(
        limited(pl.col("ci_high")),
        pl.col("ci_low").clip(
            pl.when(_view == "size").then(0).otherwise(-INDEX_LIMIT), INDEX_LIMIT
        ),
    )


def _unanimous(views: pl.DataFrame) -> pl.DataFrame:
    """Where every question's own samples move one way, a few questions are enough to say so."""
    measured, p = views.drop_nulls("index"), pl.col("p_means")
    agree = (pl.col("means").sign().n_unique() == 1) & ~p.has_nulls()
    return measured.group_by(CONDITION).agg(p_all=pl.when(agree).then(p.max() ** pl.len()))


def _from_samples(views: pl.DataFrame, trials: pl.DataFrame) -> pl.DataFrame:
    """With one question there is no spread between questions, so its samples give the interval."""
    lone = views.drop_nulls("index").filter(pl.len().over(CONDITION) == 1)
    lone = sample_margins(lone, trials).drop_nulls("margin")
    fewer = lone.select(pl.min_horizontal("n_low", "n_high")).to_series().to_numpy()
    on_means = pl.Series(margin(floats(lone, "standard_error") * np.sqrt(fewer), fewer))
    return finite(
        pl.concat(
            lone.select(
                *CONDITION,
                view=pl.lit(view),
                ci_low=pl.col(view) - half,
                ci_high=pl.col(view) + half,
            )
            for view, half in (("index", pl.col("margin")), ("means", on_means))
        )
    )


def view_changes(
    before: pl.DataFrame, after: pl.DataFrame, by: Sequence[str], *, away_from_zero: bool = False
) -> pl.DataFrame:
    """Each view's change between two frames of `question_views`, paired by `by` and question.

    With `away_from_zero`, a rise is a move away from 0 on either side. Copies are left out, since
    a model that starts to round the anchor follows it no less. A change in size `is_noise` when
    little of it is left once each side's noise is taken off.
    """
    compared = [view for view in VIEWS if view != "copies"]
    keys = [*by, "question"]
    old, new = (
        frame.unpivot(compared, index=keys, variable_name="view", value_name=name)
        for frame, name in ((before, "before"), (after, "after"))
    )
    pairs = old.join(new, on=[*keys, "view"], maintain_order="left").drop_nulls(["before", "after"])
    was, now = pl.col("before"), pl.col("after")
    if away_from_zero:
        mean_was, mean_now = (value.mean().over(*by, "view") for value in (was, now))
        # From moving away to following is a rise, however large the two are.
        was = pl.when(mean_was < 0, mean_now < NEGLIGIBLE).then(-was).otherwise(was)
        now = pl.when(mean_now < 0).then(-now).otherwise(now)
    changes = mean_over_questions(
        pairs,
        [*by, "view"],
        now - was,
        "change",
        before=pl.col("before").mean(),
        after=pl.col("after").mean(),
    )
    net_change = pl.coalesce("net_after", "size_after") - pl.coalesce("net", "size")
    nets = before.join(after, on=keys, suffix="_after").group_by(by).agg(net=net_change.mean())
    is_noise = (_view == "size") & (pl.col("net") / pl.col("change") < 1 / 3)
    changes = attach(changes, nets, by).with_columns(
        is_noise=is_noise, p_value=pl.when(is_noise).then(1).otherwise("p_value")
    )
    return _with_coverage(changes.drop("net"), by)


def lies_within(value: str, low: pl.Expr | float, high: pl.Expr | float) -> pl.Expr:
    """Whether a view's interval rules out an effect beyond these bounds, over all the questions.

    A view that few questions have can move the whole only by their share.
    """
    ends = (pl.coalesce(end, value) * pl.col("coverage") for end in ("ci_low", "ci_high"))
    return pl.all_horizontal(end.is_between(low, high, "none") for end in ends)


def _with_coverage(pooled: pl.DataFrame, by: Sequence[str]) -> pl.DataFrame:
    questions = pl.col("questions")
    pooled = pooled.filter(questions > 0)
    return pooled.with_columns(coverage=questions / questions.max().over(by))
