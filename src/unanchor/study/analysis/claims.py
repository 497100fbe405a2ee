"""What a report may call clear, corrected over everything that it tests.

The 5% chance of a false claim is shared equally between the families of tests, and Holm's method
applies within each. A family is a table. In a table of views, the index is a family of its own,
so that looking in other ways costs it little.
"""

from collections.abc import Mapping

import polars as pl

ERROR_RATE = 0.05
_p = pl.col("p_value")


def judge(families: Mapping[str, pl.DataFrame]) -> dict[str, pl.DataFrame]:
    """Adds `p_corrected`, `clearly` (higher, lower or null) and `level`, a p small enough.

    A claim also needs an interval that excludes 0.
    """
    shares = sum(
        frame.drop_nulls("p_value").with_columns(family=_family(frame))["family"].n_unique()
        for frame in families.values()
    )
    return {name: _judged(frame, max(shares, 1)) for name, frame in families.items()}


def _family(frame: pl.DataFrame) -> pl.Expr:
    return pl.col("view") == "index" if "view" in frame.columns else pl.lit(True)


def _judged(frame: pl.DataFrame, shares: int) -> pl.DataFrame:
    frame = frame.with_columns(family=_family(frame))
    frame = frame.with_columns(
        p_corrected=(shares * _holm(_p).over("family")).clip(upper_bound=1),
        level=ERROR_RATE / shares / _p.count().over("family").clip(lower_bound=1),
    )
    is_clear = pl.col("p_corrected") < ERROR_RATE
    clearly = (
        pl.when(is_clear, pl.col("ci_low") > 0)
        .then(pl.lit("higher"))
        .when(is_clear, pl.col("ci_high") < 0)
        .then(pl.lit("lower"))
    )
    return frame.with_columns(clearly=clearly).drop("family")


def _holm(p: pl.Expr) -> pl.Expr:
    """The greatest p·(m − rank + 1) among the p-values at most as large."""
    scaled = p * (p.count() - p.rank("min") + 1)
    ascending = p.arg_sort(nulls_last=True)
    return scaled.gather(ascending).cum_max().gather(ascending.arg_sort())
