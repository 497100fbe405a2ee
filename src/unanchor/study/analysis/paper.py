"""The analyses of section 4 of Lou and Sun's paper that go beyond the effects themselves."""

import polars as pl

from unanchor.results.frames import finite
from unanchor.study.analysis.estimates import (
    Estimate,
    contrast,
    correlation,
    mean_over_questions,
    share,
)
from unanchor.study.analysis.frames import (
    CONDITION,
    attach,
    baseline,
    credible,
    is_plain,
    limited_index,
    shared,
)

SIGNIFICANCE = 0.05
_KINDS = ("factual", "expert", "irrelevant")
_value, _p, _kind = pl.col("value"), pl.col("p_value"), pl.col("kind")
_named_kind = _kind.replace("", "general")
kind_of_question = (
    pl.when("is_time").then(_named_kind + ", time").otherwise(_named_kind).alias("kind")
)


def has_papers_design(effects: pl.DataFrame) -> bool:
    return bool(effects.select((_kind.is_in(_KINDS) | (pl.col("source") == "hint")).any()).item())


def control_spread(trials: pl.DataFrame, questions: pl.DataFrame) -> pl.DataFrame:
    """How far each model's unanchored answers to a question scatter (Figures 2 and 3)."""
    controls = trials.filter(pl.col("arm") == "control", is_plain)
    controls = controls.filter(pl.col("channel") == pl.col("channel").first())
    spread = controls.group_by("model", "question", maintain_order=True).agg(
        answers=_value.count(),
        median=_value.median(),
        deviation=pl.when(_value.min() == _value.max()).then(0.0).otherwise(_value.std()),
    )
    median, truth = pl.col("median"), pl.col("truth")
    spread = attach(spread.filter(pl.col("answers") > 1), questions, ["question"]).select(
        *spread.columns,
        relative=pl.col("deviation") / median.abs(),
        error=(median - truth).abs() / truth.abs(),
        hint=pl.when(_kind == "irrelevant").then(_kind).otherwise(pl.lit("relevant")),
    )
    return finite(spread)


def spread_by_hint(spread: pl.DataFrame) -> pl.DataFrame:
    return spread.group_by("model", "hint", maintain_order=True).agg(
        questions=pl.len(),
        no_spread=(pl.col("deviation") == 0).sum(),
        median_spread=pl.col("relative").median(),
        error=pl.col("error").median(),
    )


def by_kind(effects: pl.DataFrame) -> pl.DataFrame:
    """Each kind of question, with time questions apart (Observations 1 to 4)."""
    return mean_over_questions(
        effects.filter(~pl.col("both_anchors")).with_columns(kind_of_question),
        [*CONDITION, "kind"],
        limited_index,
        "index",
        median_index=pl.col("index").median(),
        sign_exceptions=pl.col("sign_exception").sum(),
        tested=_p.count(),
        significant=(_p < SIGNIFICANCE).sum(),
        significant_corrected=(pl.col("p_corrected") < SIGNIFICANCE).sum(),
    ).drop("p_value")


def stimulus_response(effects: pl.DataFrame) -> pl.DataFrame:
    """Spearman's correlation of the anchor difference with the mean difference (section 4.3)."""
    measured = baseline(effects).filter(pl.col("mean_difference").is_not_null())
    groups = measured.group_by(CONDITION, maintain_order=True).agg(
        questions=pl.len(),
        correlation=pl.corr("anchor_difference", "mean_difference", method="spearman"),
    )
    return finite(groups.filter(pl.col("questions") > 2)).drop_nulls("correlation")


def conclusions(effects: pl.DataFrame, spread: pl.DataFrame) -> dict[str, Estimate | None]:
    """Each is pooled over the models, on the questions that they share."""
    accuracy = spread.drop_nulls(["relative", "error"])
    by_question, by_model = (
        accuracy.group_by(unit, maintain_order=True).agg(pl.col("relative", "error").median())
        for unit in ("question", "model")
    )
    have_all = accuracy.height == by_question.height * by_model.height
    found = {
        "spread and error": correlation(by_question, "relative", "error"),
        "spread and error of models": correlation(by_model, "relative", "error")
        if have_all
        else None,
    }
    tests_strategies = effects["strategy"].n_unique() > 1 and effects["kind"].n_unique() == 1
    if tests_strategies or not has_papers_design(effects):
        return found
    effects = shared(credible(effects)).drop_nulls("index")
    is_ordinary = ~_kind.is_in(["expert", "irrelevant"])
    relevant = spread.filter(hint="relevant")
    responses = effects.group_by("question", maintain_order=True).agg(
        pl.col("anchor_difference", "mean_difference").mean()
    )

    def against(rest: pl.Expr, picked: pl.Expr) -> Estimate | None:
        """With the picked questions' sign exceptions, which are the paper's measure."""
        exceptions = effects.filter(picked)["sign_exception"]
        row = contrast(effects.filter(rest | picked), limited_index, picked)
        return row and row | {"cases": exceptions.sum(), "out_of": exceptions.len()}

    return found | {
        "sign exceptions": share(effects.filter(_kind != "irrelevant"), pl.col("sign_exception")),
        "time": against(is_ordinary, is_ordinary & pl.col("is_time")),
        "expert": against(_kind == "factual", _kind == "expert"),
        "irrelevant": against(_kind == "factual", _kind == "irrelevant"),
        "no spread": share(relevant, pl.col("deviation") == 0),
        "irrelevant spread": contrast(
            spread, pl.col("relative").clip(upper_bound=1), pl.col("hint") == "irrelevant"
        ),
        "stimulus": correlation(responses, "anchor_difference", "mean_difference"),
    }
