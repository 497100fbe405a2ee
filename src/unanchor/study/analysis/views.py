"""Several views of what the anchors did, since each figure is blind to some behaviour.

A median misses a minority that copies, a linear index misses one side of very wide anchors, and
a signed mean misses questions that cancel. Every view is 0 for a model that ignores the anchor.
"""

from collections.abc import Sequence

import polars as pl

from unanchor.results import INDEX_LIMIT, finite
from unanchor.stats import Groups, size_to_exclude_zero, size_to_stay_below
from unanchor.study.analysis import frames
from unanchor.study.analysis.estimates import difference, mean_over_questions, measure, scaled
from unanchor.study.analysis.frames import CONDITION, NEGLIGIBLE, floats, limited, view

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
is_index, is_pull = _view == "index", _view.is_in(PULLS)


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
    effects = effects.with_columns(measure(pl.col(n)).alias(f"view {n}") for n in added).drop(added)
    return effects.with_columns(view(name).struct.with_fields(jitter="jitter") for name in VIEWS)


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


def _long(effects: pl.DataFrame, keys: Sequence[str]) -> pl.DataFrame:
    """One row for each view that a comparison has, with its measure in `value`."""
    wide = effects.select(*keys, **{name: view(name) for name in VIEWS})
    long = wide.unpivot(index=keys, variable_name="view")
    return long.filter(pl.col("value").struct["tested"].is_not_null())


def pooled_views(effects: pl.DataFrame) -> pl.DataFrame:
    """One row per condition and view. `coverage` is the share of questions that have the view."""
    uses_control = (is_pull | ((pl.col("anchors") == 1) & (_view != "copies"))).any()
    long, by = _long(effects, [*CONDITION, "anchors"]), [*CONDITION, "view"]
    pooled = mean_over_questions(long, by, pl.col("value"), "estimate", uses_control=uses_control)
    # Noise gives every index some size, so the test is of what the means show beyond their noise.
    net = mean_over_questions(effects, CONDITION, measure(pl.col("net")), "net")
    net = net.select(*CONDITION, p_size=pl.when(pl.col("net") > 0).then("p_value"))
    estimate, is_size = pl.col("estimate"), _view == "size"
    p = (
        pl.when(is_size)
        .then(pl.when(estimate >= frames.LARGE).then("p_size").fill_null(1))
        # An arm that is merely noisier or quieter than its control shows a slight pull.
        .when("uses_control", estimate.abs() < NEGLIGIBLE)
        .then(1)
        .otherwise("p_value")
    )
    pooled = frames.attach(pooled, net, CONDITION).with_columns(
        limited(pl.col("ci_high")),
        pl.col("ci_low").clip(pl.when(is_size).then(0).otherwise(-INDEX_LIMIT), INDEX_LIMIT),
        p_value=pl.when(pl.col("p_value").is_not_null()).then(p),
    )
    return _with_coverage(pooled.drop("p_size", "uses_control"), CONDITION)


def view_changes(
    before: pl.DataFrame, after: pl.DataFrame, by: Sequence[str], *, away_from_zero: bool = False
) -> pl.DataFrame:
    """Each view's change between two frames of effects, paired by `by` and question.

    With `away_from_zero`, a rise is a move away from 0 on either side. Copies are left out, since
    a model that starts to round the anchor follows it no less. A change in size `is_noise` when
    little of it is left once each side's noise is taken off.
    """
    keys, net = [*by, "question"], pl.coalesce("net", view("size").struct["value"])
    old, new = (_long(frame.with_columns(net=net), [*keys, "net"]) for frame in (before, after))
    pairs = old.join(new, on=[*keys, "view"], suffix="_after", maintain_order="left")
    was, now = pl.col("value"), pl.col("value_after")
    is_paired = (was.struct["value"] + now.struct["value"]).is_not_null()
    mean_was, mean_now = (each.struct["value"].filter(is_paired).mean() for each in (was, now))
    if away_from_zero:
        # From moving away to following is a rise, however large the two are.
        flips = ((mean_was < 0) & (mean_now < NEGLIGIBLE), mean_now < 0)
        signs = (pl.when(flip).then(-1).otherwise(1).over(*by, "view") for flip in flips)
        was, now = map(scaled, (was, now), signs)
    changes = mean_over_questions(
        pairs.filter(_view != "copies").with_columns(was=was, now=now),
        [*by, "view"],
        difference(pl.col("now"), pl.col("was")),
        "change",
        before=mean_was,
        after=mean_now,
        net=(pl.col("net_after") - pl.col("net")).mean(),
    )
    is_noise = (_view == "size") & (pl.col("net") / pl.col("change") < 1 / 3)
    p = pl.when(is_noise, pl.col("p_value").is_not_null()).then(1).otherwise("p_value")
    return _with_coverage(changes.with_columns(is_noise=is_noise, p_value=p).drop("net"), by)


def _with_coverage(pooled: pl.DataFrame, by: Sequence[str]) -> pl.DataFrame:
    questions = pl.col("questions")
    return pooled.filter(questions > 0).with_columns(coverage=questions / questions.max().over(by))


def lies_within(value: str, low: pl.Expr | float, high: pl.Expr | float) -> pl.Expr:
    """Whether a view's interval rules out an effect beyond these bounds, over all the questions.

    A view that few questions have can move the whole only by their share.
    """
    ends = (pl.coalesce(end, value) * pl.col("coverage") for end in ("ci_low", "ci_high"))
    return pl.all_horizontal(end.is_between(low, high, "none") for end in ends)


def as_samples(views: pl.DataFrame, mean: pl.Expr) -> Groups:
    """Each pooled row as the sample of its questions, with the mean that is given."""
    rows = views.select("questions", mean=mean, variance=pl.col("deviation").fill_null(0) ** 2)
    return Groups(*(floats(rows, name) for name in rows.columns))


def with_needs(
    views: pl.DataFrame, excess: pl.Expr, amount: pl.Expr, limit: pl.Expr
) -> pl.DataFrame:
    """Adds how many questions it would take `to_show` an excess, and `to_rule_out` the limit."""
    level = views.select(pl.col("level").filter(is_index).first().fill_null(1)).item()
    room = floats(views.select(room=limit / pl.col("coverage")), "room")
    return views.with_columns(
        to_show=size_to_exclude_zero(as_samples(views, excess), level),
        to_rule_out=size_to_stay_below(as_samples(views, amount), room),
    )


def more_questions(is_open: pl.Expr, *needs: pl.Expr) -> pl.Expr:
    """How many more questions would meet the least of these needs, where any number would."""
    needed, questions = pl.min_horizontal(needs), pl.col("questions")
    more = (needed - questions).clip(lower_bound=1).cast(pl.Int64, strict=False)
    return pl.when(is_open, questions > 1, needed.is_finite()).then(more)


def plainest(changes: pl.DataFrame, *first: pl.Expr) -> pl.DataFrame:
    """Each condition's one change to speak of: by `first`, then the index, then the largest."""
    order = (*first, is_index, ~is_pull, pl.col("change").abs())
    changes = changes.sort(order, descending=True, nulls_last=True, maintain_order=True)
    return changes.unique(CONDITION, keep="first", maintain_order=True)
