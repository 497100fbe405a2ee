"""What each cell of a column means with a decimal point, and with a decimal comma."""

import polars as pl

from unanchor.numerals import DecimalMark, notation

_MISSING = ("", "na", "n/a", "n.a.", "nan", "null", "none")
_TEXT = pl.col("text")
_POINT, _COMMA = pl.col("point"), pl.col("comma")

IS_TWO_WAY = (_POINT != _COMMA).fill_null(False)
IS_UNREADABLE = _POINT.is_null() & _COMMA.is_null() & _TEXT.is_not_null()
_SHOWS: dict[DecimalMark, pl.Expr] = {
    "point": _POINT.is_not_null() & _COMMA.is_null(),
    "comma": _COMMA.is_not_null() & _POINT.is_null(),
}


def read_both_ways(cells: pl.Series, native: pl.Series | None = None) -> pl.DataFrame:
    """Columns `row`, `text` (null if missing), `point` and `comma` (null if not so readable)."""
    cells = cells.alias("cell")
    plain = pl.col("cell").str.replace_many(notation.PLAIN_FORMS).str.strip_chars()
    distinct = (
        cells.unique()
        .to_frame()
        .with_columns(text=plain)
        .with_columns(text=pl.when(~_TEXT.str.to_lowercase().is_in(_MISSING)).then(_TEXT))
        .with_columns(digits=_TEXT.str.extract(notation.DIGITS, 0), clock=_clock())
        .select("cell", "text", point=_value("point"), comma=_value("comma"))
    )
    found = cells.to_frame().join(distinct, on="cell", how="left", maintain_order="left")
    if native is not None:
        found = found.with_columns(comma=pl.when(native).then(_POINT).otherwise(_COMMA))
    return found.drop("cell").with_row_index("row")


def marks_shown(found: pl.DataFrame) -> dict[DecimalMark, int]:
    """For each decimal mark, the first row that reads only with it."""
    rows = {mark: first_row(found, shows) for mark, shows in _SHOWS.items()}
    return {mark: row for mark, row in rows.items() if row is not None}


def marks_shown_if_numeric(
    cells: pl.Series, native: pl.Series | None = None
) -> dict[DecimalMark, int]:
    """The marks shown by a column that holds nothing but numbers."""
    # The first cells rule out a column of long replies cheaply.
    if first_row(read_both_ways(cells.head(100)), IS_UNREADABLE) is not None:
        return {}
    found = read_both_ways(cells, native)
    return marks_shown(found) if first_row(found, IS_UNREADABLE) is None else {}


def first_row(found: pl.DataFrame, condition: pl.Expr) -> int | None:
    row: int | None = found.select(pl.col("row").filter(condition).first()).item()
    return row


def _value(mark: DecimalMark) -> pl.Expr:
    digits = pl.col("digits").str.replace_all(notation.GROUPING[mark], "")
    size = digits.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    unsigned = pl.when(_TEXT.str.contains(notation.NUMBER_CELL[mark]) & size.is_finite()).then(size)
    sign = pl.when(_TEXT.str.contains(notation.NEGATIVE)).then(-1.0).otherwise(1.0)
    return sign * pl.coalesce(unsigned, pl.col("clock"))


def _clock() -> pl.Expr:
    larger, smaller = (_TEXT.str.extract(notation.CLOCK_CELL, n).cast(pl.Float64) for n in (1, 2))
    return larger * 60 + smaller
