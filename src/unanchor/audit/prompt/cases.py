"""A column of the cases: the numbers in its cells, and the values that they stand for."""

import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass, replace
from decimal import Decimal
from functools import cached_property
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import polars as pl
from pydantic import TypeAdapter

from unanchor.audit.numbers.sites import is_json, json_sites, template_sites, text_sites
from unanchor.audit.options import AuditOptions, CasesLike
from unanchor.audit.prompt.case import Case, Site
from unanchor.audit.prompt.syntaxes import PLAIN
from unanchor.audit.prompt.template import Template
from unanchor.errors import UnanchorError
from unanchor.inputs.fields import JsonObject, StrictModel, validate
from unanchor.inputs.loading import read_table, table_from_rows
from unanchor.inputs.table import Table
from unanchor.inputs.values import column_key
from unanchor.inputs.yaml_file import read_yaml
from unanchor.json_path import first_step
from unanchor.numerals import (
    UNBOUNDED,
    DecimalMark,
    bounds_between,
    cell_numeral,
    parse_number,
    stated_multiple,
)
from unanchor.providers.function import as_data, is_record

_BEFORE_A_QUANTITY = re.compile(r"\s*(?:[^\w\s]{1,2}|[A-Z]{3}|.*[$€£¥]|about|approx\.?)?\s*")
_SENTENCE = re.compile(r"\S\s+\S+\s+\S")  # an id within one is not the cell's number
_PADDED = re.compile(r"0\d")  # a code such as 007, which is text


class _Written:
    """A value that a template can compute with, and that prints as its cell was written."""

    text: str

    def __str__(self) -> str:
        return self.text


_WRITTEN: dict[type, type] = {
    k: type(k.__name__, (_Written, k), {}) for k in (int, float, dict, list)
}


def _as_written(value: Any, text: str) -> object:
    if type(value) not in _WRITTEN:
        return value
    if isinstance(value, dict | list):
        value = json.loads(text, parse_float=lambda digits: _as_written(float(digits), digits))
    written = _WRITTEN[type(value)](value)
    written.text = text
    return written


class CaseColumn:
    def __init__(
        self,
        table: Table,
        key: str,
        name: str,
        decimal: DecimalMark | None,
        objects: Sequence[object] | None,
    ) -> None:
        """`name` is what its numbers are called. `objects` are the caller's own, if from Python."""
        self.texts: list[str] = table.frame[key].fill_null("").to_list()
        self._table, self._key, self._name, self._objects = table, key, name, objects
        numerals = [cell_numeral(text) for text in self.texts]
        alone = sum(
            bool(each and _BEFORE_A_QUANTITY.fullmatch(text, 0, each.start))
            for text, each in zip(self.texts, numerals, strict=True)
        )
        self._is_numeric = 2 * alone >= sum(map(bool, self.texts))
        self._decimal = decimal
        if self._is_numeric and any(each and each.kind == "quantity" for each in numerals):
            self._decimal = self._decimal_mark() or decimal

    def sites(self) -> list[list[Site]]:
        """By row."""
        if not self._is_numeric:
            sites = [self._inside(text) for text in self.texts]
            if any(site.numeral.kind == "quantity" for own in sites for site in own):
                return sites
        numerals = [cell_numeral(text, self._decimal) for text in self.texts]
        return [
            [Site(self._key, each, self._name)]
            if each and not (each.kind == "name" and _SENTENCE.search(text))
            else self._inside(text)
            for text, each in zip(self.texts, numerals, strict=True)
        ]

    def value(self, text: str) -> object:
        """What a cell stands for. A changed one gets the type that its column has."""
        if text in self._values:
            return self._values[text]
        kinds = {type(value) for value in self._values.values() if value is not None}
        if record := next(filter(is_record, kinds), None):
            return TypeAdapter(record).validate_python(json.loads(text))
        if any(issubclass(kind, Mapping | list | tuple) for kind in kinds) and is_json(text):
            return json.loads(text)
        numeral = cell_numeral(text, self._decimal)
        if numeral is None or not any(issubclass(kind, Real | Decimal) for kind in kinds):
            return text
        if all(issubclass(kind, Integral) for kind in kinds) and numeral.value.is_integer():
            return int(numeral.value)
        return Decimal(str(numeral.value)) if Decimal in kinds else numeral.value

    def value_as_written(self, text: str) -> object:
        """For a template, which computes with `$1,200.50` and prints it just so."""
        value = self.value(text)
        return value if self._objects else _as_written(value, text)

    @cached_property
    def _values(self) -> dict[str, object]:
        return dict(zip(self.texts, self._objects or self._read_values(), strict=True))

    def _read_values(self) -> Sequence[object]:
        written = set(filter(None, self.texts))
        if all(parse_number(text) is not None and not _PADDED.match(text) for text in written):
            numbers = self._table.numbers(self._key)
            return (numbers.cast(int) if (numbers == numbers.floor()).all() else numbers).to_list()
        if {text.lower() for text in written} <= {"true", "false"}:
            return [text.lower() == "true" if text else None for text in self.texts]
        if all(is_json(t) or t in ("[]", "{}") for t in written):
            return [json.loads(text) if text else None for text in self.texts]
        return self.texts

    def _inside(self, text: str) -> list[Site]:
        if is_json(text):
            return list(json_sites(self._key, text, self._name, self._decimal))
        return [
            replace(site, name=f"{self._name}.{site.name}", within=(self._name,))
            for site in text_sites(self._key, text, self._decimal)
        ]

    def _decimal_mark(self) -> DecimalMark | None:
        """The table reader settles it, or refuses a column that could be read both ways."""
        marks: tuple[DecimalMark, ...] = ("point", "comma")
        for text, value in zip(
            self.texts, self._table.numbers(self._key, strict=False), strict=True
        ):
            agreeing = [m for m in marks if (each := cell_numeral(text, m)) and each.value == value]
            if len(agreeing) == 1:
                return agreeing[0]
        return None


_NEIGHBOURS = 3  # pieces of the template on either side of a slot
_CONTEXT = 40


class _CaseFile(StrictModel):
    cases: list[JsonObject]


@dataclass(frozen=True)
class CaseTable:
    table: Table
    rows: Sequence[object] | None  # the caller's own, if the cases came from Python
    options: AuditOptions

    def spellings(self) -> dict[str, str]:
        """The caller's name for each column key."""
        return {column_key(name): name for row in self.rows or () for name in _cells(row)}

    def column(self, name: str) -> CaseColumn:
        key, objects = column_key(name), None
        if self.rows and len(self.rows) == self.table.frame.height:
            spelling = self.spellings()[key]
            objects = [_cells(row).get(spelling) for row in self.rows]
        return CaseColumn(self.table, key, name, self.options.decimal, objects)


def read_cases(cases: CasesLike, slots: Collection[str], options: AuditOptions) -> CaseTable:
    rows = None
    if isinstance(cases, str | Path) and Path(cases).suffix.lower() in (".yaml", ".yml"):
        document = read_yaml(Path(cases), encoding=options.encoding)
        is_bare = not isinstance(document.data, dict)
        data = {"cases": document.data} if is_bare else document.data
        listed = validate(_CaseFile, data, lambda at: document.place(at[is_bare:])).cases
        table = table_from_rows(listed, document.name, decimal=options.decimal)
    elif isinstance(cases, str | Path):
        expected = [*slots, *map(first_step, slots), "truth"]
        table = read_table(
            Path(cases), expected=expected, decimal=options.decimal, encoding=options.encoding
        )
    else:
        rows = list(cases.iter_rows(named=True) if isinstance(cases, pl.DataFrame) else cases)
        given = cases if isinstance(cases, pl.DataFrame) else map(_as_table_row, rows)
        table = table_from_rows(given, "the cases", decimal=options.decimal)
    if table.frame.is_empty():
        raise UnanchorError(f"{table.name}: holds no cases. Add a row for each.")
    return CaseTable(table, rows, options)


def _cells(row: Any) -> Any:
    if is_dataclass(row):
        return {field.name: getattr(row, field.name) for field in fields(row)}
    return dict(row) if is_record(row) else row


def _as_table_row(row: Any) -> Any:
    """A dataclass or a pydantic model, as the case or in a cell, is read as its fields."""
    if not isinstance(cells := _cells(row), Mapping):
        return row
    return {name: as_data(cell) if is_record(cell) else cell for name, cell in cells.items()}


def fill_cases(template: Template, source: CaseTable) -> list[Case]:
    """A gated column is read even if the prompt has no slot for it: its copies may be shown."""
    table, frame = source.table, source.table.frame
    names = list(_columns_used(template, table))
    gated = (first_step(part) for name in source.options.gate for part in (name, *name.split("+")))
    names += [name for name in gated if column_key(name) in frame.columns]
    spelled = {column_key(name): name for name in reversed(names)}
    columns = {key: source.column(spelled[key]) for key in dict.fromkeys(map(column_key, names))}
    sites = {key: column.sites() for key, column in columns.items()}
    literals = template_sites(template, columns.keys(), source.options.decimal)
    neighbours = _neighbours(template)
    is_named = "id" in frame.columns and frame["id"].drop_nulls().n_unique() == frame.height

    def value_of(key: str, text: str) -> object:
        return text if template.syntax is PLAIN else columns[key].value_as_written(text)

    cases = []
    for row, truth in enumerate(_truths(table)):
        cells = {key: column.texts[row] for key, column in columns.items()}
        own = [_in_context(site, cells, neighbours) for key in columns for site in sites[key][row]]
        name = frame["id"][row] if is_named else f"case {row + 1}"
        cases.append(Case(name, template, cells, [*own, *literals], truth, value_of, row=row + 1))
    return cases


def _columns_used(template: Template, table: Table) -> Iterator[str]:
    text = "\n".join(template.texts())
    for slot in template.slots():
        name = slot if column_key(slot) in table.frame.columns else first_step(slot)
        if column_key(name) in table.frame.columns:
            yield name
        elif not re.search(
            rf"\b{re.escape(name)}\s*(?:\|\s*d(?:efault)?\b|is\s.{{0,6}}defined)", text
        ):
            table.require(column_key(slot))


def _truths(table: Table) -> Sequence[float | str | None]:
    """Numbers, or labels if the column holds none."""
    if "truth" not in table.frame.columns:
        return [None] * table.frame.height
    if table.numbers("truth", strict=False).is_null().all():
        return table.frame["truth"].to_list()
    return table.numbers("truth").to_list()


Piece = tuple[str, str]  # literal text, or the key of the column that is shown there
Neighbours = dict[str, tuple[list[Piece], list[Piece]]]


def _neighbours(template: Template) -> Neighbours:
    """What stands before and after each column's first placeholder."""
    neighbours: Neighbours = {}
    for text in template.texts():
        slots = template.syntax.slots(text)
        pieces = [
            ("", _column_shown(part, slots)) if n % 2 else (part, "")
            for n, part in enumerate(template.syntax.split(text))
        ]
        for n, (_, key) in enumerate(pieces):
            around = pieces[max(0, n - _NEIGHBOURS) : n], pieces[n + 1 : n + 1 + _NEIGHBOURS]
            neighbours.setdefault(key, around)
    return neighbours


def _column_shown(placeholder: str, slots: Collection[str]) -> str:
    named = (slot for slot in slots if re.search(rf"(?<!\w){re.escape(slot)}(?!\w)", placeholder))
    return "" if placeholder.startswith("{%") else column_key(max(named, key=len, default=""))


def _in_context(site: Site, cells: Mapping[str, str], neighbours: Neighbours) -> Site:
    """The range and multiple that the template gives a cell: `{{mark}}/{{top}}`, `£{{price}}k`."""
    if site.within or not isinstance(site.holder, str) or site.holder not in neighbours:
        return site
    cell, numeral = cells[site.holder], site.numeral
    earlier, later = neighbours[site.holder]
    before = "".join((text or cells.get(key, ""))[-_CONTEXT:] for text, key in earlier)
    after = "".join((text or cells.get(key, ""))[:_CONTEXT] for text, key in later)
    if numeral.end == len(cell):
        numeral = replace(numeral, multiple=stated_multiple(before[-1:] + cell, after))
    if numeral.bounds == UNBOUNDED:
        before, after = before + cell[: numeral.start], cell[numeral.end :] + after
        numeral = replace(numeral, bounds=bounds_between(before, numeral.value, after))
    return replace(site, numeral=numeral)
