"""The analyses of section 4 of Lou and Sun's paper that go beyond the effects themselves."""

import polars as pl

from unanchor.results.frames import finite
from unanchor.study.analysis.estimates import (
    TEST_COLUMNS,
    Estimate,
    between_models,
    contrast,
    correlation,
    mean_over_questions,
    measure,
    share,
)
from unanchor.study.analysis.frames import CONDITION, attach, baseline, credible, is_plain, view
from unanchor.study.analysis.ranking import MOST_RANKED

SIGNIFICANCE = 0.05
_KINDS = ("factual", "expert", "irrelevant")
_value, _p, _kind = pl.col("value"), pl.col("p_value"), pl.col("kind")
_holds = pl.col("holds")
_named_kind = _kind.replace("", "general")
kind_of_question = (
    pl.when("is_time").then(_named_kind + ", time").otherwise(_named_kind).alias("kind")
)


def has_papers_design(effects: pl.DataFrame) -> bool:
    return bool(effects.select((_kind.is_in(_KINDS) | (pl.col("source") == "hint")).any()).item())


def control_spread(arms: pl.DataFrame, questions: pl.DataFrame) -> pl.DataFrame:
    """How far each model's unanchored answers to a question scatter (Figures 2 and 3)."""
    controls = arms.filter(pl.col("arm") == "control", is_plain)
    controls = controls.filter(pl.col("channel") == pl.col("channel").first().over("model"))
    controls = controls.select("model", "question", value="answers").explode("value")
    spread = controls.group_by("model", "question", maintain_order=True).agg(
        answers=_value.count(),
        median=_value.median(),
        deviation=pl.when(_value.min() == _value.max()).then(0.0).otherwise(_value.std()),
    )
    median, truth = pl.col("median"), pl.col("truth")
    spread = attach(spread.filter(pl.col("answers") > 1), questions, ["question"]).select(
        *(*spread.columns, "kind", "is_time"),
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
        view("index"),
        "index",
        median_index=pl.col("index").median(),
        sign_exceptions=pl.col("sign_exception").sum(),
        tested=_p.count(),
        significant=(_p < SIGNIFICANCE).sum(),
        significant_corrected=(pl.col("p_corrected") < SIGNIFICANCE).sum(),
    ).drop(TEST_COLUMNS)


def stimulus_response(effects: pl.DataFrame) -> pl.DataFrame:
    """Spearman's correlation of the anchor difference with the mean difference (section 4.3)."""
    measured = baseline(effects).filter(pl.col("mean_difference").is_not_null())
    groups = measured.group_by(CONDITION, maintain_order=True).agg(
        questions=pl.len(),
        correlation=pl.corr("anchor_difference", "mean_difference", method="spearman"),
    )
    return finite(groups.filter(pl.col("questions") > 2)).drop_nulls("correlation")


def _is_section_4(effects: pl.DataFrame) -> bool:
    tests_strategies = effects["strategy"].n_unique() > 1 and effects["kind"].n_unique() == 1
    return has_papers_design(effects) and not tests_strategies


def counted(effects: pl.DataFrame, spread: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """What the paper counts for each model: rows on relevant hints, and whether each `holds`."""
    rows = {
        "sign exceptions": (credible(effects), pl.col("sign_exception")),
        "no spread": (spread, pl.col("deviation") == 0),
    }
    return {
        name: frame.filter(_kind != "irrelevant", _is_section_4(effects))
        .select("model", "question", count=pl.lit(name), holds=holds)
        .drop_nulls()
        for name, (frame, holds) in rows.items()
    }


def counts_by_model(counts: dict[str, pl.DataFrame]) -> pl.DataFrame:
    return (
        pl.concat(counts.values())
        .group_by("count", "model", maintain_order=True)
        .agg(cases=_holds.sum(), out_of=pl.len())
    )


def model_contrasts(counts: dict[str, pl.DataFrame]) -> pl.DataFrame:
    """Each count's share between each two models, paired by question (Observation 1, Figure 2)."""
    return pl.concat(
        between_models(
            rows.filter(rows["model"].n_unique() <= MOST_RANKED), measure(_holds)
        ).with_columns(pl.col("ci_low", "ci_high").clip(-1, 1), count=pl.lit(name))
        for name, rows in counts.items()
    )


def conclusions(effects: pl.DataFrame, spread: pl.DataFrame) -> dict[str, Estimate | None]:
    """Each is pooled over all the models that have a figure for it."""
    relative, error = pl.col("relative"), pl.col("error")
    accuracy = spread.drop_nulls(["relative", "error"])
    by_all = accuracy.filter(pl.len().over("question") == pl.col("model").n_unique())
    found = {
        "spread and error": correlation(accuracy, relative, error),
        "spread and error of models": correlation(by_all, relative, error, "model"),
    }
    if not _is_section_4(effects):
        return found
    found |= {name: share(rows, _holds) for name, rows in counted(effects, spread).items()}
    effects = credible(effects).drop_nulls("index")
    is_ordinary = ~_kind.is_in(["expert", "irrelevant"])
    # Each question has its own unit, which alone would make any two of its figures rise together.
    scale = pl.mean_horizontal(pl.col("low_anchor", "high_anchor").abs())
    stimulus, response = (pl.col(name) / scale for name in ("anchor_difference", "mean_difference"))

    def against(rest: pl.Expr, picked: pl.Expr) -> Estimate | None:
        """With the picked questions' sign exceptions, which are the paper's measure."""
        row = contrast(effects.filter(rest | picked), view("index").struct["tested"], picked)
        if row is None:
            return None
        exceptions = effects.filter(picked, pl.col("model").is_in(row["models"]))["sign_exception"]
        return row | {"cases": exceptions.sum(), "out_of": exceptions.count()}

    return found | {
        "time": against(is_ordinary, is_ordinary & pl.col("is_time")),
        "expert": against(_kind == "factual", _kind == "expert"),
        "irrelevant": against(_kind == "factual", _kind == "irrelevant"),
        "irrelevant spread": contrast(
            spread, relative.clip(upper_bound=1), pl.col("hint") == "irrelevant"
        ),
        "stimulus": correlation(effects.filter(scale > 0), stimulus, response),
    }
