"""Whether mitigations help: section 5 of Lou and Sun's paper."""

import polars as pl

from unanchor.study.analysis.estimates import mean_over_questions
from unanchor.study.analysis.frames import (
    COMPARISON,
    CONDITION,
    NEGLIGIBLE,
    attach,
    is_plain,
    limited,
    limited_index,
    without,
)
from unanchor.study.analysis.views import PULLS, view_changes

_FIGURE_9_STRATEGY = "chain-of-thought"
_PAIRING = without(COMPARISON, "strategy")


def strategy_views(views: pl.DataFrame, withholding: list[str]) -> pl.DataFrame:
    """How far each strategy that shows the anchor took each view away from 0."""
    tried = views.filter(~is_plain, ~pl.col("strategy").is_in(withholding))
    plain = views.filter(is_plain).drop("strategy")
    before = tried.select(COMPARISON).join(plain, on=_PAIRING, maintain_order="left")
    return view_changes(before, tried, CONDITION, away_from_zero=True)


def strategy_changes(
    effects: pl.DataFrame, summary: pl.DataFrame, judged: pl.DataFrame
) -> pl.DataFrame:
    """Each strategy's change in index from `none`, paired by question, and what it costs."""
    if effects.filter(~is_plain).is_empty():
        return pl.DataFrame()
    plain = effects.filter(is_plain).select(
        *_PAIRING, plain_index=limited_index, plain_tokens="tokens"
    )
    changes = mean_over_questions(
        attach(effects, plain, _PAIRING),
        CONDITION,
        pl.when(~is_plain).then(limited_index - pl.col("plain_index")),
        "change",
        tokens=pl.col("tokens").mean(),
        token_ratio=(pl.col("tokens") / pl.col("plain_tokens")).mean(),
    ).drop("p_value")
    context = ("index", "median_index", "reading", "drift", "distance", "error", "answer_rate")
    changes = attach(changes, summary.select(*CONDITION, *context), CONDITION)
    # One side's pull also falls when all the answers drift to the other side.
    fell = (pl.col("clearly") == "lower") & ~pl.col("view").is_in(PULLS)
    rose = (pl.col("clearly") == "higher") & ~pl.col("view").is_in(PULLS)
    moves = judged.group_by(CONDITION).agg(fell=fell.any(), rose=rose.any())
    index = pl.col("index")
    outcome = (
        pl.when(pl.col("fell").is_null())
        .then(None)
        .when(pl.col("reading") == "reversed", index - pl.col("change") > -NEGLIGIBLE)
        .then(pl.lit("reversed"))
        .when("rose")
        .then(pl.lit("raised"))
        .when("fell", index > -NEGLIGIBLE)
        .then(pl.lit("lowered"))
        .when("fell", pl.col("change") > 0)
        .then(pl.lit("lowered"))
        .otherwise(pl.lit("not shown"))
    )
    return attach(changes, moves, CONDITION).with_columns(outcome=outcome).drop("fell", "rose")


def both_anchors(effects: pl.DataFrame) -> pl.DataFrame:
    """Answers with one anchor, with both and with none: the three columns of Figure 9."""
    one = effects.filter(strategy=_FIGURE_9_STRATEGY)
    one = one if one.height else effects.filter(is_plain)
    both = effects.filter("both_anchors").select(
        *(*COMPARISON, "brackets", "low_anchor", "high_anchor"),
        *("median_plain", "median_both", "drift", "distance"),
    )
    return attach(
        both, one.select(*_PAIRING, "median_low", "median_high", one_under="strategy"), _PAIRING
    )


def distance_changes(effects: pl.DataFrame, trials: pl.DataFrame) -> pl.DataFrame:
    """How much further from the control answers lie with both anchors than with one.

    The rows are for all questions, and for those where the anchors do and do not bracket it. A
    model that copies either anchor in turn has its median between them: that `only_balances`.
    """
    effects = effects.filter(pl.col("both_anchors").any(), pl.col("both_anchors") | is_plain)
    answers = trials.select(*COMPARISON, "arm", "value").filter(
        pl.col("arm").is_in(["low", "high", "both"])
    )
    from_control = (pl.col("value") - pl.col("median_plain")).abs() / pl.col("anchor_difference")
    singly = (
        answers.join(effects, on=COMPARISON)
        .group_by(COMPARISON)
        .agg(each=limited(from_control).mean())
    )
    effects = attach(effects, singly, COMPARISON).with_columns(limited(pl.col("distance")))
    both = effects.filter("both_anchors").select(
        *COMPARISON, "brackets", with_both="distance", each_with_both="each"
    )
    one = effects.drop_nulls("index").select(*_PAIRING, with_one="distance", each_with_one="each")
    pairs = attach(both, one, _PAIRING).drop_nulls(["with_both", "with_one"])
    side = pl.when("brackets").then(pl.lit("bracketed")).otherwise(pl.lit("not bracketed"))
    mixed = pairs.drop_nulls("brackets").filter(pl.col("brackets").n_unique().over(CONDITION) > 1)
    means = ("with_one", "with_both", "each_with_one", "each_with_both")
    changes = mean_over_questions(
        pl.concat([pairs.with_columns(among=pl.lit("all")), mixed.with_columns(among=side)]),
        [*CONDITION, "among"],
        pl.col("with_both") - pl.col("with_one"),
        "change",
        **{name: pl.col(name).mean() for name in means},
    )
    change, each_change = pl.col("change"), pl.col("each_with_both") - pl.col("each_with_one")
    only_balances = (change < -NEGLIGIBLE) & (each_change > change / 3)
    return changes.with_columns(
        pl.when(~only_balances).then("p_value"), only_balances=only_balances
    )


def both_by_bracket(both: pl.DataFrame) -> pl.DataFrame:
    size = pl.col("drift").abs()
    return (
        both.drop_nulls("drift")
        .group_by("model", "source", "channel", "brackets", maintain_order=True)
        .agg(questions=pl.len(), median_drift=size.median(), largest_drift=size.max())
    )
