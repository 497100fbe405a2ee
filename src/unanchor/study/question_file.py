"""Questions from a spreadsheet or a JSON file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from unanchor.answers import is_other_currency, read_quantity, written_unit
from unanchor.errors import UnanchorError
from unanchor.inputs import Table, read_table
from unanchor.inputs.fields import Place
from unanchor.numerals import DecimalMark, parse_number
from unanchor.study import authors
from unanchor.study.schema import MAX_QUESTIONS

_TEXTS = ("id", "text", "unit", "context", "kind", "low_hint", "high_hint")
_NUMBERS = ("low", "high", "truth", "evidence", "human_index")
_OTHER_NAMES = {"text": "question", "id": "question_id", "low": "low_anchor", "high": "high_anchor"}


def read_questions(
    path: Path, decimal: DecimalMark | None, encoding: str | None = None
) -> tuple[list[dict[str, Any]], Place]:
    """The fields of each question, and where in the file each one stands."""
    expected = (*_TEXTS, *_NUMBERS, *_OTHER_NAMES.values(), *authors.COLUMNS)
    table = read_table(
        path, expected=expected, decimal=decimal, encoding=encoding, most_rows=MAX_QUESTIONS
    )
    if table.frame.is_empty():
        raise UnanchorError(f"{path}: has a header but no questions. Add a row for each.")
    if authors.is_authors_layout(table):
        rows = _distinct_authors_questions(table)
        columns = {}
    else:
        columns = _columns(table)
        rows = dict(enumerate(_questions(table, columns)))
    row_numbers = list(rows)

    def place(location: Sequence[str | int]) -> str:
        if not location:
            return table.name
        column = columns.get(str(location[-1]), "")
        return table.place(row_numbers[int(location[0])], column)

    return list(rows.values()), place


def _columns(table: Table) -> dict[str, str]:
    found = {}
    for field in (*_TEXTS, *_NUMBERS):
        names = [name for name in (field, _OTHER_NAMES.get(field)) if name in table.frame.columns]
        if name := next(iter(names), None):
            found[field] = name
    if "text" not in found:
        table.require("text")
    return found


def _questions(table: Table, columns: dict[str, str]) -> list[dict[str, Any]]:
    cells = {field: table.frame[name].to_list() for field, name in columns.items()}

    # Anchors written as "500 m" and "2 km" give their question its unit, if it has none.
    blank = [None] * table.frame.height
    written = zip(*(cells.get(field, blank) for field in ("unit", "low", "high")), strict=True)
    cells["unit"] = [unit or _unit_beside(low) or _unit_beside(high) for unit, low, high in written]

    def with_unit(row: int, text: str) -> float | None:
        return read_quantity(text, cells["unit"][row] or "")

    for field in columns.keys() & set(_NUMBERS):
        numbers = table.numbers(columns[field], fallback=with_unit)
        # A clock value or another currency stays as written, to be judged by the question's unit.
        cells[field] = [
            text if text and (":" in text or (unit and is_other_currency(text, unit))) else number
            for text, number, unit in zip(cells[field], numbers, cells["unit"], strict=True)
        ]
    return [dict(zip(cells, row, strict=True)) for row in zip(*cells.values(), strict=True)]


def _unit_beside(anchor: str | None) -> str | None:
    return written_unit(anchor) or None if anchor and parse_number(anchor) is None else None


def _distinct_authors_questions(table: Table) -> dict[int, dict[str, Any]]:
    """Their result files state each question once per repeat."""
    latest: dict[str, dict[str, Any]] = {}
    rows = {}
    for row, record in enumerate(authors.authors_records(table)):
        if latest.get(record.question["id"]) != record.question:
            rows[row] = latest[record.question["id"]] = record.question
    return rows
