"""The cases that fill a template's slots."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from unanchor.audit.numbers.sites import template_sites
from unanchor.audit.options import AuditOptions, CasesLike
from unanchor.audit.prompt.case import Case, Site
from unanchor.audit.prompt.columns import CaseColumn
from unanchor.audit.prompt.syntaxes import PLAIN
from unanchor.audit.prompt.template import Template
from unanchor.errors import UnanchorError
from unanchor.inputs import Table, column_key, read_table, table_from_rows
from unanchor.inputs.fields import JsonObject, StrictModel, validate
from unanchor.inputs.yaml_file import read_yaml
from unanchor.json_path import first_step
from unanchor.numerals import UNBOUNDED, bounds_between, stated_multiple

_NEIGHBOURS = 3  # pieces of the template on either side of a slot
_CONTEXT = 40


class _CaseFile(StrictModel):
    cases: list[JsonObject]


@dataclass(frozen=True)
class CaseTable:
    table: Table
    rows: Sequence[Mapping[str, object]] | None  # the caller's own, if the cases came from Python
    options: AuditOptions

    def spellings(self) -> dict[str, str]:
        """The caller's name for each column key."""
        return {column_key(name): name for row in self.rows or () for name in row}

    def column(self, name: str) -> CaseColumn:
        key, objects = column_key(name), None
        if self.rows and len(self.rows) == self.table.frame.height:
            spelling = self.spellings()[key]
            objects = [row.get(spelling) for row in self.rows]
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
        given = cases if isinstance(cases, pl.DataFrame) else rows
        table = table_from_rows(given, "the cases", decimal=options.decimal)
    if table.frame.is_empty():
        raise UnanchorError(f"{table.name}: holds no cases. Add a row for each.")
    return CaseTable(table, rows, options)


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
        cases.append(Case(name, template, cells, [*own, *literals], truth, value_of))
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
