"""What the tables of studies and audits have in common."""

import polars as pl

INDEX_LIMIT = 1.5


def finite(frame: pl.DataFrame) -> pl.DataFrame:
    """NaN and infinity become null, the one spelling of an undefined figure."""
    numbers = pl.col(pl.Float64)
    return frame.with_columns(pl.when(numbers.is_finite()).then(numbers))
