"""Column groups and small frame helpers that the analyses share."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from unanchor.stats import Floats
from unanchor.stats.intervals import margin

CONDITION = ["model", "source", "strategy", "channel"]  # one summary row
COMPARISON = ["model", "question", "source", "strategy", "channel"]  # one effect
INDEX_LIMIT = 1.5
NEGLIGIBLE = 0.1  # an index this small is called slight

limited_index = pl.col("index").clip(-INDEX_LIMIT, INDEX_LIMIT)


def floats(frame: pl.DataFrame, column: str) -> Floats:
    """A column with NaN for null."""
    return np.asarray(frame[column].cast(pl.Float64).to_numpy(), dtype=np.float64)


def finite(frame: pl.DataFrame) -> pl.DataFrame:
    """NaN and infinity become null, the one spelling of an undefined figure."""
    numbers = pl.col(pl.Float64)
    return frame.with_columns(pl.when(numbers.is_finite()).then(numbers))


def attach(
    left: pl.DataFrame, right: pl.DataFrame, on: Sequence[str], suffix: str = "_right"
) -> pl.DataFrame:
    """A left join that keeps the order, and matches a control's missing source."""
    return left.join(
        right, on=list(on), how="left", nulls_equal=True, maintain_order="left", suffix=suffix
    )


def mean_over_questions(
    frame: pl.DataFrame, by: Sequence[str], value: pl.Expr, name: str, **more: pl.Expr
) -> pl.DataFrame:
    """Each group's mean of `value` with its t interval, given one row per question."""
    groups = frame.group_by(by, maintain_order=True).agg(
        value.mean().alias(name), questions=value.count(), deviation=value.std(), **more
    )
    half = pl.Series(margin(floats(groups, "deviation"), floats(groups, "questions")))
    interval = {"ci_low": pl.col(name) - half, "ci_high": pl.col(name) + half}
    return finite(groups.with_columns(**interval)).select(
        *by, name, *interval, "questions", "deviation", *more
    )


def corrected(p: pl.Expr) -> pl.Expr:
    """Benjamini–Hochberg: the least p·m/rank among the p-values at least as large."""
    scaled = p * p.count() / p.rank("max")
    descending = p.arg_sort(descending=True, nulls_last=True)
    return scaled.gather(descending).cum_min().gather(descending.arg_sort()).clip(upper_bound=1)


def baseline(frame: pl.DataFrame) -> pl.DataFrame:
    """The rows without a mitigation; where a study has none, all that can have an index."""
    plain = frame.filter(pl.col("strategy") == "none")
    return plain if plain.height else frame.filter(~pl.col("both_anchors"))
