"""Stored replies as frames of trials, for studies and audits alike. Start at `contents.py`."""

import polars as pl

INDEX_LIMIT = 1.5  # a mean takes a wilder index as this


def finite(frame: pl.DataFrame) -> pl.DataFrame:
    """NaN and infinity become null, the one spelling of an undefined figure."""
    numbers = pl.col(pl.Float64)
    return frame.with_columns(pl.when(numbers.is_finite()).then(numbers))
