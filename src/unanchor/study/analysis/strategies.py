"""Whether mitigations help: section 5 of Lou and Sun's paper."""

import math
from collections.abc import Mapping

import polars as pl

from unanchor.strategies import blend
from unanchor.study.analysis.estimates import (
    TEST_COLUMNS,
    difference,
    mean_over_models,
    mean_over_questions,
    measure,
)
from unanchor.study.analysis.frames import (
    COMPARISON,
    CONDITION,
    NEGLIGIBLE,
    attach,
    is_plain,
    limited,
    view,
    without,
)
from unanchor.study.analysis.views import PULLS, view_changes

_FIGURE_9_STRATEGY = "chain-of-thought"
_FITTED_FOR = ["model", "source", "channel"]
_PAIRING = without(COMPARISON, "strategy")
_change = difference(view("index"), pl.col("plain_index"))


def strategy_views(effects: pl.DataFrame, withholding: list[str]) -> pl.DataFrame:
    """How far each strategy that shows the anchor took each view away from 0."""
    tried = effects.filter(~is_plain, ~pl.col("strategy").is_in(withholding))
    plain = effects.filter(is_plain).drop("strategy")
    before = tried.select(COMPARISON).join(plain, on=_PAIRING, maintain_order="left")
    return view_changes(before, tried, CONDITION, away_from_zero=True)


def _beside_plain(effects: pl.DataFrame) -> pl.DataFrame:
    plain = effects.filter(is_plain)
    plain = plain.select(*_PAIRING, plain_index=view("index"), plain_tokens="tokens")
    return attach(effects, plain, _PAIRING)


def pooled_strategies(effects: pl.DataFrame, withholding: list[str]) -> pl.DataFrame:
    """Each strategy's change in index from `none`, averaged over the models that had both."""
    tried = _beside_plain(effects).filter(~is_plain, ~pl.col("strategy").is_in(withholding))
    pooled = mean_over_models(tried, without(CONDITION, "model"), _change, "change")
    return pooled.with_columns(pl.col("models").list.len()).filter(pl.col("models") > 1)


def strategy_changes(
    effects: pl.DataFrame, summary: pl.DataFrame, judged: pl.DataFrame
) -> pl.DataFrame:
    """Each strategy's change in index from `none`, paired by question, and what it costs."""
    if effects.filter(~is_plain).is_empty():
        return pl.DataFrame()
    changes = mean_over_questions(
        _beside_plain(effects),
        CONDITION,
        pl.when(~is_plain).then(_change),
        "change",
        tokens=pl.col("tokens").mean(),
        token_ratio=(pl.col("tokens") / pl.col("plain_tokens")).mean(),
    ).drop(TEST_COLUMNS)
    context = ("index", "median_index", "reading", "drift", "distance", "error", "answer_rate")
    changes = attach(changes, summary.select(*CONDITION, *context), CONDITION)
    # One side's pull also falls when all the answers drift to the other side.
    fell = (pl.col("clearly") == "lower") & ~pl.col("view").is_in(PULLS)
    rose = (pl.col("clearly") == "higher") & ~pl.col("view").is_in(PULLS)
    moves = judged.group_by(CONDITION).agg(
        fell=fell.any(), rose=rose.any(), is_tested=(pl.col("support") != "untested").any()
    )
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
        .when(~pl.col("is_tested"))
        .then(pl.lit("untested"))
        .when(pl.col("ci_low") * pl.col("ci_high") > 0)
        .then(pl.lit("suggestive"))
        .otherwise(pl.lit("not shown"))
    )
    changes = attach(changes, moves, CONDITION).with_columns(outcome=outcome)
    return changes.drop("fell", "rose", "is_tested")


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


def distance_changes(effects: pl.DataFrame, arms: pl.DataFrame) -> pl.DataFrame:
    """How much further from the control answers lie with both anchors than with one.

    The rows are for all questions, and for those where the anchors do and do not bracket it. A
    model that copies either anchor in turn has its median between them: that `only_balances`.
    """
    effects = effects.filter(pl.col("both_anchors").any(), pl.col("both_anchors") | is_plain)
    scales = effects.select(*COMPARISON, "median_plain", "anchor_difference")
    answers = arms.filter(pl.col("arm").is_in(["anchored", "both"])).join(scales, on=COMPARISON)
    place = (pl.col("answers") - pl.col("median_plain")) / pl.col("anchor_difference")
    each, count = limited(place).abs(), pl.col("answers").count()
    # A median's variance is about π/2 times the mean's. One more answer is allowed for, a gap away.
    variance = math.pi / 2 * limited(place).var() / count + 1 / (count + 1) ** 2
    singly = (
        answers.explode("answers")
        .group_by(*COMPARISON, "anchor")
        .agg(each=each.mean(), variance=variance, dof=count - 1)
        .group_by(COMPARISON)
        .agg(pl.col("each").mean(), pl.col("variance").max(), pl.col("dof").min())
    )
    effects = attach(effects.drop("dof"), singly, COMPARISON).filter(
        pl.col("distance").is_not_null()
    )
    distance = measure(limited(pl.col("distance")), pl.col("variance"), pl.col("dof"))
    both = effects.filter("both_anchors").select(
        *COMPARISON, "brackets", with_both=distance, each_with_both="each"
    )
    one = effects.drop_nulls("index").select(*_PAIRING, with_one=distance, each_with_one="each")
    pairs = both.join(one, on=_PAIRING, maintain_order="left")
    side = pl.when("brackets").then(pl.lit("bracketed")).otherwise(pl.lit("not bracketed"))
    mixed = pairs.drop_nulls("brackets").filter(pl.col("brackets").n_unique().over(CONDITION) > 1)
    changes = mean_over_questions(
        pl.concat([pairs.with_columns(among=pl.lit("all")), mixed.with_columns(among=side)]),
        [*CONDITION, "among"],
        difference(pl.col("with_both"), pl.col("with_one")),
        "change",
        **{name: pl.col(name).struct["value"].mean() for name in ("with_one", "with_both")},
        **{name: pl.col(name).mean() for name in ("each_with_one", "each_with_both")},
    )
    change, each_change = pl.col("change"), pl.col("each_with_both") - pl.col("each_with_one")
    only_balances = (change < -NEGLIGIBLE) & (each_change > change / 3)
    return changes.with_columns(
        pl.when(~only_balances).then("p_value"), only_balances=only_balances
    )


def apply_blends(
    trials: pl.DataFrame, blends: Mapping[str, float | None], truths: Mapping[str, float | None]
) -> pl.DataFrame:
    """Combines each blind answer with the number that was withheld."""
    value, anchor = pl.col("value"), pl.col("anchor")
    for strategy, stated in blends.items():
        blended = (pl.col("strategy") == strategy) & anchor.is_not_null() & value.is_not_null()
        if stated is None:
            weights = _fitted_weights(trials.filter(blended), truths)
            on = [*_FITTED_FOR, "question"]
            trials = trials.join(weights, on=on, how="left", maintain_order="left")
        else:
            trials = trials.with_columns(weight=pl.lit(stated))
        weight = pl.col("weight")
        label = pl.format("{}, blended at {}", "rule", weight.round(3))
        trials = trials.with_columns(
            value=pl.when(blended).then(blend(value, anchor, weight)).otherwise(value),
            rule=pl.when(blended).then(label).otherwise("rule"),
        ).drop("weight")
    return trials


def _fitted_weights(trials: pl.DataFrame, truths: Mapping[str, float | None]) -> pl.DataFrame:
    """Least squares on relative error. A question's weight is fitted on the other questions."""
    truth = pl.col("question").replace_strict(truths, return_dtype=pl.Float64)
    arms = (
        trials.filter(pl.col("arm") != "ladder")
        .group_by(*_FITTED_FOR, "question", "anchor", maintain_order=True)
        .agg(blind=pl.col("value").median())
    )
    scale = pl.when(truth != 0).then(truth.abs())
    offered, needed = (
        (pl.col("anchor") - pl.col("blind")) / scale,
        (truth - pl.col("blind")) / scale,
    )
    sums = arms.group_by(*_FITTED_FOR, "question", maintain_order=True).agg(
        agreement=(offered * needed).sum(), size=(offered**2).sum()
    )

    def of_others(name: str) -> pl.Expr:
        return pl.col(name).sum().over(_FITTED_FOR) - pl.col(name)

    fitted = pl.when(of_others("size") > 0).then(of_others("agreement") / of_others("size"))
    return sums.select(*_FITTED_FOR, "question", weight=fitted.fill_null(0).clip(0, 1))
