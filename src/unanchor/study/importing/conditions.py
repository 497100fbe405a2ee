"""The columns that say how a trial was collected.

A file's own column may have such a name and another meaning, so none is refused.
"""

import logging
from contextlib import suppress
from datetime import UTC, datetime

import polars as pl

log = logging.getLogger("unanchor")


def read_condition(cells: pl.Series, file: str) -> pl.Series:
    reader, example = CONDITIONS[cells.name]
    read = reader(cells.str.strip_chars())
    if read.count() < cells.count():
        unread = cells.filter(read.is_null()).drop_nulls()[0]
        problem = f"is left out, as it holds {unread[:40]!r} where {example} is expected"
        log.warning("%s: column %s %s.", file, cells.name, problem)
        return read.clear(cells.len())
    return read


def _amounts(cells: pl.Series) -> pl.Series:
    numbers = cells.str.replace(",", ".").cast(pl.Float64, strict=False)
    return numbers.set(~(numbers.is_finite() & (numbers >= 0)).fill_null(False), None)


def _ordinals(cells: pl.Series) -> pl.Series:
    return cells.str.extract(r"^([1-9][0-9]{0,5})(?:[.,]0+)?$").cast(pl.Float64)


def _times(cells: pl.Series) -> pl.Series:
    def seconds(text: str) -> float | None:
        with suppress(ValueError):
            time = datetime.fromisoformat(text)
            return time.replace(tzinfo=time.tzinfo or UTC).timestamp()
        return None

    return cells.map_elements(seconds, pl.Float64)


CONDITIONS = {
    "wording": (_ordinals, "a whole number from 1"),
    "temperature": (_amounts, "a number such as 0.7"),
    "model_size": (_amounts, "a number of billions"),
    "collected": (_times, "a date such as 2026-03-31"),
}
