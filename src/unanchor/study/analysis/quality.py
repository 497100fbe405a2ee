"""What a reader should know before trusting a study's figures."""

from collections.abc import Iterator
from typing import get_args

import polars as pl

from unanchor.records import Status
from unanchor.study.analysis.frames import (
    COMPARISON,
    CONDITION,
    baseline,
    credible,
    shared,
    without,
)
from unanchor.wording import count, listing, percent, short_names

_status = pl.col("status")
_UNEVEN_LOSS, _UNEVEN_LOSS_IN_ONE = 0.2, 0.5
_ENOUGH_TRIALS = 10  # in an arm, for one comparison's losses to say anything


def count_statuses(trials: pl.DataFrame, by: list[str]) -> pl.DataFrame:
    counts = ((_status == status).sum().alias(status) for status in get_args(Status))
    return trials.group_by(by, maintain_order=True).agg(pl.len().alias("trials"), *counts)


def served_models(trials: pl.DataFrame) -> pl.DataFrame:
    """Who really served each model, and any departure from the study's settings."""
    return (
        trials.filter(_status != "failed", pl.col("served_model").fill_null("") != "")
        .group_by("model", "served_model", pl.col("upstream").fill_null(""), maintain_order=True)
        .agg(trials=pl.len())
    )


def effect_warnings(trials: pl.DataFrame, effects: pl.DataFrame) -> Iterator[str]:
    indexed = effects.filter(~pl.col("both_anchors"))
    if missing := indexed["index"].null_count():
        yield (
            f"No index for {missing:,} of {count(indexed.height, 'comparison')}: an arm has no "
            "answer. Summaries leave them out."
        )
    yield from _unshared_questions(effects)
    yield from _uneven_losses(trials)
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
    )
    if fixed.height:
        yield f"{listing(fixed['model'])}: every answer is the same, so a low index is no merit."


def _unshared_questions(effects: pl.DataFrame) -> Iterator[str]:
    effects = credible(effects)
    item = pl.struct(without(COMPARISON, "model"))
    if effects.group_by("model").agg(item.hash().sort()).drop("model").n_unique() > 1:
        usual = shared(effects)
        apart = effects.join(usual, on="model", how="anti")["model"].unique(maintain_order=True)
        left_out = f" That leaves out {listing(apart)}." if apart.len() else ""
        yield (
            "The models were not all asked the same questions, so their summary rows cannot be "
            f"compared. A ranking uses only the {count(usual['question'].n_unique(), 'question')} "
            f"that most were asked.{left_out}"
        )


def _uneven_losses(trials: pl.DataFrame) -> Iterator[str]:
    """Over a whole condition, and in single comparisons, where opposite losses cannot cancel."""
    arms = (
        trials.lazy()
        .group_by(COMPARISON, maintain_order=True)
        .agg(
            (pl.col("arm") == "low").sum().alias("asked_low"),
            (pl.col("arm") == "high").sum().alias("asked_high"),
            ((pl.col("arm") == "low") & (_status == "answered")).sum().alias("answered_low"),
            ((pl.col("arm") == "high") & (_status == "answered")).sum().alias("answered_high"),
        )
        .collect()
    )
    low, high = (1 - pl.col(f"answered_{arm}") / pl.col(f"asked_{arm}") for arm in ("low", "high"))
    gap, fewer = (high - low).abs(), pl.min_horizontal("asked_low", "asked_high")
    pooled = arms.group_by(CONDITION, maintain_order=True).agg(pl.selectors.integer().sum())
    uneven = pooled.filter(fewer > 0, gap > _UNEVEN_LOSS)
    lone = arms.filter(fewer >= _ENOUGH_TRIALS, gap > _UNEVEN_LOSS_IN_ONE)
    lone = lone.join(uneven, on=CONDITION, how="anti", maintain_order="left")
    names = short_names(trials["model"].unique())
    for rows, keys, noun in ((uneven, CONDITION, "condition"), (lone, COMPARISON, "comparison")):
        if rows.height:
            worst = rows.with_columns(low=low, high=high).sort(gap, maintain_order=True)[-1]
            named = [n for n in keys[1:] if trials[n].drop_nulls().n_unique() > 1]
            where = ", ".join([names[worst["model"].item()], *(worst[n].item() for n in named)])
            others = f" The same goes for {count(rows.height - 1, f'other {noun}')}."
            yield (
                f"{where}: one arm lost far more answers than the other (low "
                f"{percent(worst['low'].item())}, high {percent(worst['high'].item())}), so the "
                f"answers that remain may mislead.{others if rows.height > 1 else ''}"
            )
