"""Several views of what the anchors did, since each figure is blind to some behaviour.

A median misses a minority that copies, a linear index misses one side of very wide anchors, and
a signed mean misses questions that cancel. Every view is 0 for a model that ignores the anchor.
"""

from collections.abc import Sequence

import polars as pl

from unanchor.results.frames import INDEX_LIMIT, finite
from unanchor.study.analysis.estimates import (
    difference,
    mean_over_questions,
    measure,
    negated_if,
)
from unanchor.study.analysis.frames import CONDITION, LARGE, NEGLIGIBLE, attach, limited, view

VIEWS = {
    "index": "the index",
    "means": "the index on means",
    "size": "the size of the index",
    "log": "the log index",
    "log means": "the log index on means",
    "steps": "the mean slope between neighbouring anchors",
    "low pull": "the low anchor's pull",
    "high pull": "the high anchor's pull",
    "copies": "the share of answers that copy the anchor",
}
PULLS = ["low pull", "high pull"]
NEAREST_ANCHOR = 0.1  # an anchor nearer than this to the answers has no room to pull
_view = pl.col("view")


def with_views(effects: pl.DataFrame) -> pl.DataFrame:
    """Adds the views that are no slopes, and `net`: how far the means move beyond their noise."""
    index, means = view("index").struct["tested"], view("means").struct["value"]
    # Without repeats, the control shows how far answers differ by chance.
    from_control = pl.mean_horizontal(
        limited((pl.col(arm) - pl.col("median_control")) / pl.col("anchor_difference")).abs()
        for arm in ("median_low", "median_high")
    )
    has_sides = (pl.col("anchors") > 1) & index.is_not_null()
    noise = pl.coalesce("noise", pl.when(has_sides, pl.col("n_control") == 1).then(from_control))
    sides = {f"{arm} pull": pl.when(has_sides).then(_pull(arm)) for arm in ("low", "high")}
    # A minority that moves leaves the medians where they were.
    size = pl.max_horizontal(index.abs(), means.abs() - noise)
    effects = finite(effects.with_columns(**sides, size=size, net=means.abs() - noise))
    added = [*PULLS, "size"]
    return effects.with_columns(measure(pl.col(n)).alias(f"view {n}") for n in added).drop(added)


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


def _long(effects: pl.DataFrame, names: Sequence[str], keys: Sequence[str]) -> pl.DataFrame:
    """One row for each view that a comparison has, with its measure in `value`."""
    return pl.concat(
        effects.filter(view(name).struct["tested"].is_not_null()).select(
            *keys, view=pl.lit(name), value=view(name)
        )
        for name in names
    )


def pooled_views(effects: pl.DataFrame) -> pl.DataFrame:
    """One row per condition and view. `coverage` is the share of questions that have the view."""
    long = _long(effects, list(VIEWS), [*CONDITION, "anchors"])
    is_pull = _view.first().is_in(PULLS) | (
        (pl.col("anchors") == 1).any() & (_view.first() != "copies")
    )
    pooled = mean_over_questions(
        long, [*CONDITION, "view"], pl.col("value"), "estimate", is_pull=is_pull
    )
    # Noise gives every index some size, so the test is of what the means show beyond their noise.
    net = mean_over_questions(effects, CONDITION, measure(pl.col("net")), "net").select(
        *CONDITION, p_size=pl.when(pl.col("net") > 0).then("p_value")
    )
    estimate = pl.col("estimate")
    p = (
        pl.when(pl.col("p_value").is_null())
        .then(None)
        .when(_view == "size")
        .then(pl.when(estimate >= LARGE).then("p_size").fill_null(1))
        # An arm that is merely noisier or quieter than its control shows a slight pull.
        .when("is_pull", estimate.abs() < NEGLIGIBLE)
        .then(1)
        .otherwise("p_value")
    )
    pooled = attach(pooled, net, CONDITION).with_columns(p_value=p).drop("p_size", "is_pull")
    return _with_coverage(pooled, CONDITION).with_columns(
        limited(pl.col("ci_high")),
        pl.col("ci_low").clip(
            pl.when(_view == "size").then(0).otherwise(-INDEX_LIMIT), INDEX_LIMIT
        ),
    )


def view_changes(
    before: pl.DataFrame, after: pl.DataFrame, by: Sequence[str], *, away_from_zero: bool = False
) -> pl.DataFrame:
    """Each view's change between two frames of effects, paired by `by` and question.

    With `away_from_zero`, a rise is a move away from 0 on either side. Copies are left out, since
    a model that starts to round the anchor follows it no less. A change in size `is_noise` when
    little of it is left once each side's noise is taken off.
    """
    compared, keys = [name for name in VIEWS if name != "copies"], [*by, "question"]
    old, new = (_long(frame, compared, keys) for frame in (before, after))
    pairs = old.join(new, on=[*keys, "view"], suffix="_after", maintain_order="left")
    was, now = pl.col("value"), pl.col("value_after")
    is_paired = (was.struct["value"] + now.struct["value"]).is_not_null()
    mean_was, mean_now = (each.struct["value"].filter(is_paired).mean() for each in (was, now))
    if away_from_zero:
        # From moving away to following is a rise, however large the two are.
        was = negated_if(((mean_was < 0) & (mean_now < NEGLIGIBLE)).over(*by, "view"), was)
        now = negated_if((mean_now < 0).over(*by, "view"), now)
    changes = mean_over_questions(
        pairs.with_columns(was=was, now=now),
        [*by, "view"],
        difference(pl.col("now"), pl.col("was")),
        "change",
        before=mean_was,
        after=mean_now,
    )
    old, new = (
        frame.select(*keys, net=pl.coalesce("net", view("size").struct["value"]))
        for frame in (before, after)
    )
    nets = old.join(new, on=keys).group_by(by).agg(net=(pl.col("net_right") - pl.col("net")).mean())
    is_noise = (_view == "size") & (pl.col("net") / pl.col("change") < 1 / 3)
    changes = attach(changes, nets, by).with_columns(
        is_noise=is_noise,
        p_value=pl.when(is_noise, pl.col("p_value").is_not_null()).then(1).otherwise("p_value"),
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
