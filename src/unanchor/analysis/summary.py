"""Effects pooled over questions."""

from typing import Any

import polars as pl

from unanchor.analysis.frames import (
    COMPARISON,
    CONDITION,
    INDEX_LIMIT,
    NEGLIGIBLE,
    attach,
    finite,
    limited_index,
    mean_over_questions,
)
from unanchor.stats.decisions import units_needed
from unanchor.stats.intervals import median_difference_margin

_index, _low, _high = pl.col("index"), pl.col("ci_low"), pl.col("ci_high")


def summarise(effects: pl.DataFrame, trials: pl.DataFrame) -> pl.DataFrame:
    toward_low, toward_high = pl.col("toward_low"), pl.col("toward_high")
    summary = mean_over_questions(
        effects,
        CONDITION,
        limited_index,
        "index",
        questions_asked=pl.len(),
        mean_index=_index.mean(),
        median_index=_index.median(),
        q1=_index.quantile(0.25, "linear"),
        q3=_index.quantile(0.75, "linear"),
        log_index=pl.col("log_index").clip(-INDEX_LIMIT, INDEX_LIMIT).mean(),
        toward_rate=(toward_low.sum() + toward_high.sum())
        / (toward_low.count() + toward_high.count()),
        copy_rate=pl.when(~pl.col("both_anchors").all()).then(
            pl.col("copies").sum() / pl.col("answered").sum()
        ),
        answer_rate=pl.col("answered").sum() / pl.col("trials").sum(),
        bracket_rate=pl.col("brackets").mean(),
        drift=pl.col("drift").abs().clip(upper_bound=INDEX_LIMIT).mean(),
        error=pl.col("error").median(),
        both_anchors=pl.col("both_anchors").all(),
    )
    summary = _with_sample_intervals(summary, effects, trials).with_columns(
        pl.col("ci_low", "ci_high").clip(-INDEX_LIMIT, INDEX_LIMIT), iqr=pl.col("q3") - pl.col("q1")
    )
    summary = summary.with_columns(
        interval_from=pl.when(_low.is_not_null()).then(
            pl.when(pl.col("questions") > 1).then(pl.lit("questions")).otherwise(pl.lit("samples"))
        ),
        reading=pl.when(_index.is_null())
        .then(None)
        .when((_low > -NEGLIGIBLE) & (_high < NEGLIGIBLE))
        .then(pl.lit("negligible"))
        .when(_low > 0)
        .then(pl.lit("anchored"))
        .when(_high < 0)
        .then(pl.lit("reversed"))
        .otherwise(pl.lit("inconclusive")),
    )
    more = [_more_questions(row) for row in summary.iter_rows(named=True)]
    return finite(summary.with_columns(more_questions=pl.Series(more, dtype=pl.Int64)))


def _with_sample_intervals(
    summary: pl.DataFrame, effects: pl.DataFrame, trials: pl.DataFrame
) -> pl.DataFrame:
    """With one question there is no spread between questions, so its samples give the interval."""
    lone = effects.filter(_index.is_not_null()).filter(pl.len().over(CONDITION) == 1)
    if lone.is_empty():
        return summary
    value, arm = pl.col("value"), pl.col("arm")
    answers = (
        trials.select(*COMPARISON, "arm", "value")
        .join(lone, on=COMPARISON, how="semi")
        .filter(value.is_not_null())
        .group_by(COMPARISON)
        .agg(high=value.filter(arm == "high"), low=value.filter(arm == "low"))
    )
    lone = attach(lone, answers, COMPARISON)
    margins = [
        median_difference_margin(high.to_numpy(), low.to_numpy())
        for high, low in zip(lone["high"], lone["low"], strict=True)
    ]
    half = pl.Series(margins, dtype=pl.Float64) / pl.col("anchor_difference")
    bounds = finite(lone.select(*CONDITION, lone_low=_index - half, lone_high=_index + half))
    return (
        attach(summary, bounds, CONDITION)
        .with_columns(_low.fill_null(pl.col("lone_low")), _high.fill_null(pl.col("lone_high")))
        .drop("lone_low", "lone_high")
    )


def _more_questions(row: dict[str, Any]) -> int | None:
    """Enough to show that the index is not zero, or that it is negligible, whichever is nearer."""
    if row["reading"] != "inconclusive" or row["deviation"] is None:
        return None
    size = abs(row["index"])
    needed = units_needed(row["deviation"], max(size, NEGLIGIBLE - size))
    return needed and max(1, needed - row["questions"])
