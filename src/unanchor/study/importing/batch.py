"""One file's trials, in the store's shape."""

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from unanchor.errors import UnanchorError
from unanchor.records import QuestionFacts
from unanchor.store.frames import IMPORTED

Place = Callable[[int, str], str]  # from a row and a column


@dataclass(frozen=True)
class Batch:
    name: str
    trials: pl.DataFrame  # the store's columns, and `row`
    questions: list[QuestionFacts]
    place: Place


def in_store_shape(trials: pl.DataFrame) -> pl.DataFrame:
    return trials.select(
        "row",
        *(
            (pl.col(name) if name in trials.columns else pl.lit(None)).cast(dtype).alias(name)
            for name, dtype in IMPORTED.items()
        ),
    ).with_columns(pl.col("wording").fill_null(1))


def refuse_rows(trials: pl.DataFrame, wrong: pl.Expr, place: Place, at: str, problem: str) -> None:
    """Raises for the first row that is wrong. `problem` may name its columns, as in {arm}."""
    if (found := trials.filter(wrong)).height:
        first = found.row(0, named=True)
        others = f" ({found.height - 1:,} more rows like it.)" if found.height > 1 else ""
        raise UnanchorError(f"{place(first['row'], at)}: {problem.format(**first)}{others}")
