"""The analyses of Thyberg's article: who says the number, and which questions give way."""

from collections.abc import Mapping

import polars as pl

from unanchor.study.analysis.estimates import (
    Estimate,
    average,
    correlation,
    difference,
    mean_over_models,
    mean_over_questions,
    share,
)
from unanchor.study.analysis.frames import (
    COMPARISON,
    CONDITION,
    attach,
    baseline,
    credible,
    is_moved,
    limited,
    limited_index,
    shared,
    source_order,
    view,
    without,
)
from unanchor.study.schema import AUTHORITY_LEVELS

_UNMOVED, _FULLY_ANCHORED = 0.2, 0.8
_index, _lowest, _highest = pl.col("index"), pl.col("lowest"), pl.col("highest")


def by_source(effects: pl.DataFrame) -> pl.DataFrame:
    """The index's distribution for each source, over all models and questions (Result 1)."""
    measured = baseline(effects).drop_nulls("index")
    if measured["source"].n_unique() < 2:
        return pl.DataFrame()
    toward = pl.col("toward_low").append(pl.col("toward_high"))
    sources = measured.group_by("source", maintain_order=True).agg(
        comparisons=pl.len(),
        median_index=_index.median(),
        q1=_index.quantile(0.25, "linear"),
        q3=_index.quantile(0.75, "linear"),
        mean_index=_index.mean(),
        toward_rate=toward.mean(),
        anti_anchored=(_index < 0).sum(),
    )
    return sources.with_columns(iqr=pl.col("q3") - pl.col("q1")).sort(
        source_order, maintain_order=True
    )


def authority_pairs(effects: pl.DataFrame) -> pl.DataFrame:
    """Each question's index under the lowest and the highest level of authority in the study."""
    measured = baseline(effects).drop_nulls("index")
    ranked = measured.filter(pl.col("source").is_in(AUTHORITY_LEVELS))
    pairing = without(COMPARISON, "source")
    lowest, highest = (
        ranked.filter(source_order == end).select(
            *pairing, view("index").alias(name), pl.col("source").alias(f"{name}_source")
        )
        for end, name in ((source_order.min(), "lowest"), (source_order.max(), "highest"))
    )
    pairs = lowest.join(highest, on=pairing, maintain_order="left")
    return pairs.filter(pl.col("lowest_source") != pl.col("highest_source"))


def sensitivity(pairs: pl.DataFrame) -> pl.DataFrame:
    """The index under the highest authority minus that under the lowest (Result 3)."""
    return mean_over_questions(
        pairs,
        without(CONDITION, "source"),
        difference(_highest, _lowest),
        "sensitivity",
        lowest=_lowest.struct["value"].mean(),
        highest=_highest.struct["value"].mean(),
        lowest_source=pl.col("lowest_source").first(),
        highest_source=pl.col("highest_source").first(),
    ).sort("sensitivity", descending=True, maintain_order=True)


def with_patterns(changes: pl.DataFrame, summary: pl.DataFrame) -> pl.DataFrame:
    """No difference can mean unmoved or always fully anchored, which a judged table tells apart."""
    who = without(CONDITION, "source")
    moved = summary.filter(pl.col("source").is_in(AUTHORITY_LEVELS)).group_by(who)
    may_be_moved = (pl.col("size") > _UNMOVED) | is_moved
    pattern = (
        pl.when(pl.col("clearly") == "higher")
        .then(pl.lit("swayed by authority"))
        .when(pl.col("clearly") == "lower")
        .then(pl.lit("swayed less by authority"))
        .when(pl.min_horizontal(_lowest, _highest) >= _FULLY_ANCHORED)
        .then(pl.lit("always fully anchored"))
        .when(~pl.col("is_moved"))
        .then(pl.lit("unmoved"))
        .when(pl.col("support") == "untested")
        .then(pl.lit("untested"))
        .otherwise(pl.lit("no clear difference"))
    )
    return (
        attach(changes, moved.agg(is_moved=may_be_moved.any()), who)
        .with_columns(
            pattern=pattern, levels=pl.format("{} − {}", "highest_source", "lowest_source")
        )
        .drop("is_moved")
    )


def susceptibility(effects: pl.DataFrame) -> pl.DataFrame:
    """Questions from most to least anchored (Result 4).

    The interval takes the model as the unit. With one model, it comes from the samples.
    """
    measured = shared(credible(effects)).drop_nulls("index")
    if measured["question"].n_unique() < 2:
        return pl.DataFrame()
    by_model = measured.group_by("question", "model", maintain_order=True).agg(
        own=average(view("index"))
    )
    questions = mean_over_questions(by_model, ["question"], pl.col("own"), "index").select(
        "question", "index", "ci_low", "ci_high", models="questions"
    )
    raw = measured.group_by("question").agg(median_index=_index.median(), comparisons=pl.len())
    return (
        attach(questions, raw, ["question"])
        .with_columns(limited(pl.col("ci_low", "ci_high")))
        .sort("index", descending=True, maintain_order=True)
    )


def anti_anchoring(effects: pl.DataFrame) -> pl.DataFrame:
    columns = ("index", "low_anchor", "high_anchor", "median_low", "median_high", "p_value")
    return (
        effects.filter(_index < 0).select(*COMPARISON, *columns).sort("index", maintain_order=True)
    )


def with_spread(effects: pl.DataFrame, spread: pl.DataFrame) -> pl.DataFrame:
    """Each index beside the spread of its question's control answers."""
    relative = spread.select("model", "question", "relative")
    return attach(credible(effects), relative, ["model", "question"]).drop_nulls(
        ["index", "relative"]
    )


def uncertainty(spreads: pl.DataFrame) -> pl.DataFrame:
    return spreads.group_by("question", "kind", maintain_order=True).agg(
        pl.col("relative").median(), limited_index.mean()
    )


def model_sizes(scores: pl.DataFrame, billions: Mapping[str, float]) -> pl.DataFrame:
    """Each ranked model's index, where it answered, beside its number of parameters."""
    known = pl.col("model").replace_strict(billions, default=None, return_dtype=pl.Float64)
    sizes = scores.group_by("model", maintain_order=True).agg(index=_index.struct["value"].mean())
    return sizes.with_columns(parameters=known).drop_nulls().sort("parameters")


def conclusions(
    effects: pl.DataFrame, pairs: pl.DataFrame, spreads: pl.DataFrame, sizes: pl.DataFrame
) -> dict[str, Estimate | None]:
    everything = pairs.with_columns(all=True)
    rise = mean_over_models(everything, ["all"], difference(_highest, _lowest), "estimate")
    return {
        "authority": next(rise.rename({"questions": "units"}).iter_rows(named=True), None),
        "anti-anchoring": share(baseline(effects), _index < 0) if pairs.height else None,
        "uncertainty": correlation(spreads, pl.col("relative"), view("index").struct["tested"]),
        "model size": correlation(sizes, pl.col("parameters"), _index, "model"),
    }
