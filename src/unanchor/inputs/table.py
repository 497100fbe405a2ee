"""What each cell of a column means with a decimal point, and with a decimal comma."""

from collections.abc import Callable, Mapping
from functools import cached_property

import polars as pl

from unanchor.errors import UnanchorError, suggest
from unanchor.inputs.cells import Cells
from unanchor.inputs.values import SPREADSHEET_ERROR, column_key, float_text, quoted, unused_key
from unanchor.numerals import DecimalMark, notation, with_point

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


_STATE_IT = (
    "state the decimal mark: `decimal: point|comma` in a study file, "
    "`--decimal` on the command line"
)
# Number printers drop a final zero, so `1.200` was typed, perhaps for twelve hundred.
_TYPED_GROUP = r"\.[0-9]{2}0"


class Table:
    """`frame` holds the cells as text, under their column keys, with null for empty ones."""

    def __init__(
        self, cells: Cells, *, rename: Mapping[str, str] = {}, decimal: DecimalMark | None = None
    ) -> None:
        self.name = cells.name
        self._cells = cells
        self._decimal = decimal
        self._sources = _source_columns(cells, rename)
        self.frame = pl.DataFrame({key: cells.text[old] for key, old in self._sources.items()})

    def require(self, *columns: str) -> None:
        for column in columns:
            if column not in self._sources:
                others = [key for key in self._sources if key not in columns]
                raise _no_column(self.name, column, self.frame.columns, others)

    def place(self, row: int, column: str = "") -> str:
        """Where the user finds `frame`'s `row`, counted from 0."""
        place = f"{self.name}, {self._cells.position_word} {self._cells.positions[row]}"
        return f"{place}, column {self._sources.get(column, column)}" if column else place

    def numbers(
        self,
        column: str,
        *,
        strict: bool = True,
        fallback: Callable[[int, str], float | None] | None = None,
    ) -> pl.Series:
        """The column as Float64. Ambiguous numbers and error cells raise even if not `strict`."""
        self.require(column)
        cells = self.frame[column].alias("")  # polars takes a name such as `^a$` for a selector
        found = read_both_ways(cells, self._native(column))
        if (row := first_row(found, pl.col("text").str.contains(SPREADSHEET_ERROR))) is not None:
            raise UnanchorError(
                f"{self.place(row, column)}: {quoted(cells[row])} is a spreadsheet error. "
                "Correct the formula, or clear the cell."
            )
        shown = found
        if fallback and (worded := found.select(IS_UNREADABLE).to_series()).any():
            # "1,250 km" shows its decimal mark, or leaves it open, just as "1,250" does.
            numerals = cells.str.extract(notation.DIGITS, 0).zip_with(worded, cells)
            shown = read_both_ways(numerals, self._native(column))
        chosen = self._decimal or self._decimal_mark(column, shown)
        values = found[chosen]
        unread = values.is_null() & found["text"].is_not_null()
        if fallback and unread.any():
            rows = unread.arg_true()
            texts = [with_point(text) if chosen == "comma" else text for text in cells.gather(rows)]
            guesses = pl.Series(list(map(fallback, rows, texts)), dtype=pl.Float64)
            values.scatter(rows, guesses.set(~guesses.is_finite().fill_null(True), None))
            unread &= values.is_null()
        if strict and unread.any():
            row = unread.arg_true()[0]
            mark = f" with a decimal {self._decimal}" if self._decimal else ""
            example = "1200 or 1,5" if self._decimal == "comma" else "1200, 1.5 or 2:05"
            raise UnanchorError(
                f"{self.place(row, column)}: {quoted(cells[row])} is not a number{mark}. "
                f"Write one like {example}."
            )
        return values.alias(column)

    def has_decimal_comma(self, column: str) -> bool:
        """Whether that is stated, or shown by the column's numbers or else by the file's."""
        if self._decimal:
            return self._decimal == "comma"
        own = marks_shown(read_both_ways(self.frame[column], self._native(column)))
        return list(own or self._marks_in_file) == ["comma"]

    def _native(self, column: str) -> pl.Series | None:
        return self._cells.native.get(self._sources[column])

    def _decimal_mark(self, column: str, found: pl.DataFrame) -> DecimalMark:
        own = marks_shown(found)
        if len(own) > 1:
            cells, point, comma = self.frame[column], own["point"], own["comma"]
            raise UnanchorError(
                f"{self.place(comma, column)}: {quoted(cells[comma])} needs a decimal comma, but "
                f"{quoted(cells[point])} in {self._cells.position_word} "
                f"{self._cells.positions[point]} needs a decimal point. "
                "Write the whole column one way."
            )
        if own:
            return next(iter(own))
        row = first_row(found, IS_TWO_WAY)
        if row is None:
            return "point"
        shown = self._marks_in_file
        if len(shown) == 1:
            return next(iter(shown))
        if not shown and self._cells.favours_point:
            row = first_row(found, IS_TWO_WAY & pl.col("text").str.contains(_TYPED_GROUP))
            if row is None:
                return "point"
        raise self._ambiguous(row, column, found)

    @cached_property
    def _marks_in_file(self) -> dict[DecimalMark, str]:
        """Each decimal mark that a wholly numeric column shows, with that column."""
        return {
            mark: source
            for column, source in self._sources.items()
            for mark in marks_shown_if_numeric(self.frame[column], self._native(column))
        }

    def _ambiguous(self, row: int, column: str, found: pl.DataFrame) -> UnanchorError:
        both = sorted((found["point"][row], found["comma"][row]), key=abs, reverse=True)
        whole, fraction = map(float_text, both)
        template = " (column {point} has decimal points, column {comma} decimal commas)"
        conflict = template.format(**self._marks_in_file) if self._marks_in_file else ""
        # 1.234 would be ambiguous again; a fourth decimal settles it.
        settled = f"{fraction}0" if len(fraction.partition(".")[2]) == 3 else fraction
        return UnanchorError(
            f"{self.place(row, column)}: {quoted(self.frame[column][row])} is ambiguous: it could "
            f"mean {whole} or {fraction}{conflict}. Write {whole} or {settled}, or {_STATE_IT}."
        )


def _source_columns(cells: Cells, rename: Mapping[str, str]) -> dict[str, str]:
    """Each column's key after renaming, with its key in the file."""
    found = cells.text.columns
    renamed = {column_key(ours): column_key(theirs) for ours, theirs in rename.items()}
    for theirs in renamed.values():
        if theirs not in found:
            raise _no_column(cells.name, theirs, found, found)
    sources = {}
    for source in found:
        keys = [ours for ours, theirs in renamed.items() if theirs == source]
        if not keys and source in renamed:
            keys = [unused_key(f"{source}_original", [*found, *renamed])]
        sources.update(dict.fromkeys(keys or [source], source))
    return sources


def _no_column(name: str, column: str, found: list[str], candidates: list[str]) -> UnanchorError:
    listed = ", ".join(key[:40] for key in found[:30]) + (", …" if len(found) > 30 else "")
    nearest = suggest(column, [key[:40] for key in candidates])
    fix = nearest if nearest.endswith("?") else "Add it, or correct the header."
    return UnanchorError(f"{name}: no column '{column}'. Found: {listed or 'no columns'}. {fix}")
