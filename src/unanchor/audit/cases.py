"""The cases that fill a template's slots."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path

import polars as pl

from unanchor.audit.finding import (
    UNBOUNDED,
    Found,
    Kind,
    bounds_between,
    find_numbers,
    is_year,
    stated_multiple,
)
from unanchor.audit.template import Piece, Slot, Spot, Template, written
from unanchor.errors import UnanchorError
from unanchor.tables import DecimalMark, Table, column_key, read_table, table_from_rows

CasesLike = str | Path | pl.DataFrame | Iterable[Mapping[str, object]]
_LONGEST_NUMERIC_CELL = 40
_NEIGHBOURS = 5  # pieces: a cell is its number and the text on either side
_BEFORE_A_QUANTITY = re.compile(r"\s*(?:[^\w\s]{1,2}|[A-Z]{3}|.*[$€£¥]|about|approx\.?)?\s*")
_YEAR_NAME = re.compile(r"^year(_|$)|(?<!per)_year$|(^|_)built$")
_VERSION_NAME = re.compile(r"(^|_)version$")


@dataclass(frozen=True)
class Case:
    id: str
    prompt: Template  # with its slots filled
    cells: Mapping[str, list[Piece]] = field(default_factory=dict)
    truth: float | None = None


def cases_table(cases: CasesLike, slots: Collection[str], decimal: DecimalMark | None) -> Table:
    if isinstance(cases, str | Path):
        expected = [*map(column_key, slots), "truth"]
        table = read_table(Path(cases), expected=expected, decimal=decimal)
    else:
        table = table_from_rows(cases, "the cases")
    if table.frame.is_empty():
        raise UnanchorError(f"{table.name}: holds no cases. Add a row for each.")
    return table


def fill_cases(template: Template, table: Table) -> list[Case]:
    slots, frame = template.slots(), table.frame
    table.require(*map(column_key, slots))
    following = {
        piece.name: after
        for piece, after in pairwise(_flattened(template))
        if isinstance(piece, Slot) and isinstance(after, str)
    }
    columns = {slot: column_pieces(table, slot, following.get(slot, "")) for slot in slots}
    truths = table.numbers("truth") if "truth" in frame.columns else [None] * frame.height
    named = "id" in frame.columns and frame["id"].drop_nulls().n_unique() == frame.height
    cases = []
    for row, truth in enumerate(truths):
        cells = {slot: column[row] for slot, column in columns.items()}
        name = frame["id"][row] if named else f"case {row + 1}"
        cases.append(Case(name, _with_bounds(template.filled(cells), slots), cells, truth))
    return cases


def column_pieces(table: Table, slot: str, following: str = "") -> list[list[Piece]]:
    """Each cell as it is written, with the number in it, if it has one, made changeable."""
    key = column_key(slot)
    texts: list[str] = table.frame[key].fill_null("").to_list()
    found = [cell_number(text, None) for text in texts]
    plain = sum(
        bool(each and _BEFORE_A_QUANTITY.fullmatch(text, 0, each.start))
        for text, each in zip(texts, found, strict=True)
    )
    is_numeric = 2 * plain >= sum(map(bool, texts))
    if is_numeric and any(each and each.kind == "quantity" for each in found):
        decimal = decimal_mark(table, key, texts)
        found = [cell_number(text, decimal) for text in texts]
    by_name: Kind | None = "version" if _VERSION_NAME.search(key) else None
    if _YEAR_NAME.search(key) and all(is_year(each.numeral.value) for each in found if each):
        by_name = "date"

    def pieces(text: str, each: Found | None) -> list[Piece]:
        if each is None:
            return [text]
        spot = Spot(slot, each.numeral, by_name or each.kind, each.bounds, each.multiple)
        if not is_numeric and spot.kind == "quantity":
            spot = replace(spot, kind="name")
        if each.end == len(text):
            spot = replace(spot, multiple=stated_multiple(text, following))
        return [text[: each.start], spot, text[each.end :]]

    return [pieces(text, each) for text, each in zip(texts, found, strict=True)]


def _with_bounds(filled: Template, slots: Collection[str]) -> Template:
    """The range that the text around a cell gives it, other cells included: `{{mark}}/{{top}}`."""

    def bounded(pieces: Sequence[Piece], n: int) -> Piece:
        spot = pieces[n]
        if not (isinstance(spot, Spot) and spot.name in slots and spot.bounds == UNBOUNDED):
            return spot
        before = written(pieces[max(0, n - _NEIGHBOURS) : n])[-_LONGEST_NUMERIC_CELL:]
        after = written(pieces[n + 1 : n + 1 + _NEIGHBOURS])
        return replace(spot, bounds=bounds_between(before, spot.numeral.value, after))

    return filled.with_pieces(
        [[bounded(each.pieces, n) for n in range(len(each.pieces))] for each in filled.passages]
    )


def _flattened(template: Template) -> list[Piece]:
    """Literals become text again, so that `{{price}}k` shows what follows the slot."""
    pieces: list[Piece] = []
    for piece in template.pieces():
        plain = piece.numeral.text if isinstance(piece, Spot) else piece
        if isinstance(plain, str) and pieces and isinstance(pieces[-1], str):
            pieces[-1] += plain
        else:
            pieces.append(plain)
    return pieces


def cell_number(text: str, decimal: DecimalMark | None) -> Found | None:
    """The one quantity in a short cell; failing that, a date's year or a name's number."""
    found = find_numbers(text, decimal, is_cell=True) if len(text) <= _LONGEST_NUMERIC_CELL else []
    quantities = [each for each in found if each.kind == "quantity"]
    if quantities:
        return quantities[0] if len(quantities) == 1 else None
    return max(found, key=lambda each: len(each.numeral.text), default=None)


def decimal_mark(table: Table, key: str, texts: list[str]) -> DecimalMark | None:
    """The table reader settles it, or refuses a column that could be read both ways."""
    values = table.numbers(key, strict=False)
    marks: tuple[DecimalMark, ...] = ("point", "comma")
    for text, value in zip(texts, values, strict=True):
        readings = {mark: cell_number(text, mark) for mark in marks}
        agreeing = [m for m, each in readings.items() if each and each.numeral.value == value]
        if len(agreeing) == 1:
            return agreeing[0]
    return None
