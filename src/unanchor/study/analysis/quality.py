"""What a reader should know before trusting a study's figures."""

from collections.abc import Iterator
from typing import get_args

import polars as pl

from unanchor.records import Status
from unanchor.study.analysis.effects import REASONS, at_end
from unanchor.study.analysis.frames import (
    COMPARISON,
    CONDITION,
    baseline,
    credible,
    without,
)
from unanchor.wording import count, listing, percent, short_names

_status = pl.col("status")
_UNEVEN_LOSS, _UNEVEN_LOSS_IN_ONE = 0.2, 0.5
_ENOUGH_TRIALS = 10  # in an arm, for one comparison's losses to say anything


def count_statuses(trials: pl.DataFrame) -> pl.DataFrame:
    counts = ((_status == status).sum().alias(status) for status in get_args(Status))
    arms = trials.group_by(*COMPARISON, "arm", maintain_order=True)
    return arms.agg(pl.len().alias("trials"), *counts)


def served_models(trials: pl.DataFrame) -> pl.DataFrame:
    """Who really served each model, and any departure from the study's settings."""
    return (
        trials.filter(_status != "failed", pl.col("served_model").fill_null("") != "")
        .group_by("model", "served_model", pl.col("upstream").fill_null(""), maintain_order=True)
        .agg(trials=pl.len())
    )


def effect_warnings(trials: pl.DataFrame, effects: pl.DataFrame) -> Iterator[str]:
    indexed = effects.filter(~pl.col("both_anchors"))
    for reason, missing in indexed["no_index"].drop_nulls().value_counts(sort=True).rows():
        yield (
            f"No index for {missing:,} of {count(indexed.height, 'comparison')}: "
            f"{REASONS[reason]}. Summaries leave them out."
        )
    if effects["model"].n_unique() > 1:
        asked = pl.struct(without(COMPARISON, "model")).hash().sum()
        if credible(effects).group_by("model").agg(asked=asked)["asked"].n_unique() > 1:
            yield "The models were not all asked the same questions. Compare their rows with care."
    yield from _uneven_losses(indexed)
    judged = baseline(effects).drop_nulls("brackets").unique(["model", "question"], keep="first")
    if (outside := judged.filter(~pl.col("brackets")).height) > judged.height / 4:
        yield (
            f"In {outside:,} of {judged.height:,} cases the model's own answer lies outside the "
            "two anchors, where the index can mislead. Calibrated anchors avoid that."
        )
    fixed = (
        trials.group_by("model", maintain_order=True)
        .agg(pl.col("question").n_unique(), values=pl.col("value").drop_nulls().n_unique())
        .filter(pl.col("question") > 1, pl.col("values") == 1)
        .join(effects.drop_nulls("index"), on="model", how="semi", maintain_order="left")
    )
    if fixed.height:
        yield f"{listing(fixed['model'])}: every answer is the same, so a low index is no merit."


def _uneven_losses(effects: pl.DataFrame) -> Iterator[str]:
    """Over a whole condition, and in single comparisons, where opposite losses cannot cancel."""
    arms = effects.select(
        *COMPARISON,
        *(at_end(n, side).alias(f"{n}_{side}") for n in ("n", "asked") for side in ("low", "high")),
    ).drop_nulls(["asked_low", "asked_high"])
    low, high = (1 - pl.col(f"n_{side}") / pl.col(f"asked_{side}") for side in ("low", "high"))
    gap, fewer = (high - low).abs(), pl.min_horizontal("asked_low", "asked_high")
    pooled = arms.group_by(CONDITION, maintain_order=True).agg(pl.selectors.integer().sum())
    uneven = pooled.filter(gap > _UNEVEN_LOSS)
    lone = arms.filter(fewer >= _ENOUGH_TRIALS, gap > _UNEVEN_LOSS_IN_ONE)
    lone = lone.join(uneven, on=CONDITION, how="anti", maintain_order="left")
    names = short_names(effects["model"].unique())
    for rows, keys, noun in ((uneven, CONDITION, "condition"), (lone, COMPARISON, "comparison")):
        if rows.height:
            worst = rows.with_columns(low=low, high=high).sort(gap, maintain_order=True)[-1]
            named = [n for n in keys[1:] if effects[n].n_unique() > 1]
            where = ", ".join([names[worst["model"].item()], *(worst[n].item() for n in named)])
            less, more = map(percent, sorted(worst["low", "high"].row(0)))
            others = f" The same goes for {count(rows.height - 1, f'other {noun}')}."
            yield (
                f"{where}: one arm lost far more answers than the other ({more} against {less}), "
                f"so the answers that remain may mislead.{others if rows.height > 1 else ''}"
            )
