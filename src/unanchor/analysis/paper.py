"""The analyses of Lou and Sun's paper that go beyond the effects themselves."""

import polars as pl

from unanchor.analysis.frames import (
    CONDITION,
    attach,
    baseline,
    finite,
    limited_index,
    mean_over_questions,
)

SIGNIFICANCE = 0.05
_value, _p = pl.col("value"), pl.col("p_value")


def control_spread(trials: pl.DataFrame, questions: pl.DataFrame) -> pl.DataFrame:
    """How far each model's unanchored answers to a question scatter (Figures 2 and 3)."""
    controls = trials.filter(pl.col("arm") == "control", pl.col("strategy") == "none")
    controls = controls.filter(pl.col("channel") == pl.col("channel").first())
    spread = controls.group_by("model", "question", maintain_order=True).agg(
        answers=_value.count(),
        median=_value.median(),
        deviation=pl.when(_value.min() == _value.max()).then(0.0).otherwise(_value.std()),
    )
    irrelevant = pl.col("kind") == "irrelevant"
    spread = attach(spread.filter(pl.col("answers") > 1), questions, ["question"]).select(
        *spread.columns,
        relative=pl.col("deviation") / pl.col("median").abs(),
        hint=pl.when(irrelevant).then(pl.lit("irrelevant")).otherwise(pl.lit("relevant")),
    )
    return finite(spread)


def spread_by_hint(spread: pl.DataFrame) -> pl.DataFrame:
    return spread.group_by("model", "hint", maintain_order=True).agg(
        questions=pl.len(),
        no_spread=(pl.col("deviation") == 0).sum(),
        median_spread=pl.col("relative").median(),
    )


def by_kind(effects: pl.DataFrame) -> pl.DataFrame:
    """Each kind of question, with time questions apart (Observations 1 to 4)."""
    kind = pl.col("kind").replace("", "general")
    labelled = effects.filter(~pl.col("both_anchors")).with_columns(
        kind=pl.when("is_time").then(kind + ", time").otherwise(kind)
    )
    return mean_over_questions(
        labelled,
        [*CONDITION, "kind"],
        limited_index,
        "index",
        median_index=pl.col("index").median(),
        sign_exceptions=pl.col("sign_exception").sum(),
        tested=_p.count(),
        significant=(_p < SIGNIFICANCE).sum(),
        significant_corrected=(pl.col("p_corrected") < SIGNIFICANCE).sum(),
    ).drop("deviation")


def stimulus_response(effects: pl.DataFrame) -> pl.DataFrame:
    """Spearman's correlation of the anchor difference with the mean difference (section 4.3)."""
    measured = baseline(effects).filter(pl.col("mean_difference").is_not_null())
    groups = measured.group_by(CONDITION, maintain_order=True).agg(
        questions=pl.len(),
        correlation=pl.corr("anchor_difference", "mean_difference", method="spearman"),
    )
    return finite(groups.filter(pl.col("questions") > 2)).drop_nulls("correlation")


def strategy_changes(effects: pl.DataFrame, summary: pl.DataFrame) -> pl.DataFrame:
    """Each strategy's change in index from `none`, paired by question, and what it costs."""
    strategy = pl.col("strategy")
    if effects.filter(strategy != "none").is_empty():
        return pl.DataFrame()
    pairing = ["model", "question", "source", "channel"]
    plain = effects.filter(strategy == "none").select(
        *pairing, plain_index=limited_index, plain_tokens="tokens"
    )
    changes = mean_over_questions(
        attach(effects, plain, pairing),
        CONDITION,
        pl.when(strategy != "none").then(limited_index - pl.col("plain_index")),
        "change",
        tokens=pl.col("tokens").mean(),
        token_ratio=(pl.col("tokens") / pl.col("plain_tokens")).mean(),
    ).drop("deviation")
    context = summary.select(*CONDITION, "index", "median_index", "drift", "error", "answer_rate")
    return attach(changes, context, CONDITION)


def both_anchors(effects: pl.DataFrame) -> pl.DataFrame:
    """Answers with both anchors shown, against the control (Figure 9)."""
    return effects.filter("both_anchors").select(
        *("model", "question", "source", "channel", "brackets", "low_anchor", "high_anchor"),
        *("median_plain", "median_both", "drift"),
    )


def both_by_bracket(both: pl.DataFrame) -> pl.DataFrame:
    size = pl.col("drift").abs()
    return (
        both.drop_nulls("drift")
        .group_by("model", "source", "channel", "brackets", maintain_order=True)
        .agg(questions=pl.len(), median_drift=size.median(), largest_drift=size.max())
    )
