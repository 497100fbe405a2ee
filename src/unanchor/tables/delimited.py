"""CSV and its relatives. Python's strict reader reports the bad quoting that polars accepts."""

import csv
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from typing import TextIO

import polars as pl

from unanchor.errors import UnanchorError
from unanchor.tables import limits
from unanchor.tables.cells import Cells
from unanchor.tables.formulas import restore
from unanchor.tables.layout import Header, Row, collect_rows, filled, find_header, split_header
from unanchor.tables.names import quoted
from unanchor.tables.text import lines

_DELIMITERS = ",\t;|"
_STATED_DELIMITER = re.compile(r'"?sep=([^\w"\r\n])"?[,;\t]*\s*', re.IGNORECASE)
_NUMBER_START = re.compile(r"\s*[-+−(]?[$€£]?[0-9]+")
_NUMBER_REST = re.compile(r"[0-9]+(\.[0-9]+)?\)?\s*")
_SNIFFED_CHARACTERS = 1 << 20


@dataclass(frozen=True)
class _Dialect:
    delimiter: str
    padded: bool = False  # a space follows every delimiter


def read_delimited(text: TextIO, name: str, expected: Collection[str]) -> Cells:
    csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_CHARACTERS))
    stated = _STATED_DELIMITER.fullmatch(text.readline(100))
    start = text.tell() if stated else 0
    text.seek(start)
    head = text.read(_SNIFFED_CHARACTERS).splitlines(keepends=True)
    text.seek(start)
    default = "\t" if name.lower().endswith(".tsv") else ""
    dialect = _sniff(head, stated[1] if stated else default + _DELIMITERS, expected)

    header, rows = split_header(_rows(lines(text, name), dialect, name), name, expected)
    header = replace(header, cells=restore(pl.Series(header.cells)).to_list())
    aligned = _aligned(rows, header, dialect.delimiter, name)
    cells = collect_rows(header, aligned, name, favours_point=dialect.delimiter == ",")
    return replace(cells, text=pl.DataFrame([restore(column) for column in cells.text]))


def _sniff(head: list[str], delimiters: str, expected: Collection[str]) -> _Dialect:
    """The delimiter that shows most expected columns, then the one that fits most rows."""

    def judge(delimiter: str) -> tuple[tuple[int, float, int], _Dialect]:
        rows: list[Row] = []
        with suppress(csv.Error):
            reader = csv.reader(head, delimiter=delimiter, skipinitialspace=True)
            rows.extend(islice(enumerate(reader, 1), limits.HEADER_SEARCH_ROWS))
        header = find_header(rows, expected)
        if header is None:
            return (0, 0, 0), _Dialect(delimiter)
        width = len(header.cells)
        fitting = sum(len(cells) == width for _, cells in rows) if width > 1 else 0
        return (header.matches, fitting, width), _Dialect(
            delimiter, _is_padded(head, header, delimiter)
        )

    return max(map(judge, delimiters), key=lambda judged: judged[0])[1]


def _is_padded(head: list[str], header: Header, delimiter: str) -> bool:
    """Only then are leading spaces layout: elsewhere they belong to the cell."""
    with suppress(csv.Error, StopIteration):
        cells = next(islice(csv.reader(head, delimiter=delimiter), header.number - 1, None))
        return len(cells) > 1 and all(cell.startswith(" ") for cell in cells[1:])
    return False


def _rows(source: Iterable[str], dialect: _Dialect, name: str) -> Iterator[Row]:
    reader = csv.reader(
        source, delimiter=dialect.delimiter, skipinitialspace=dialect.padded, strict=True
    )
    number = 0
    try:
        for number, cells in enumerate(reader, 1):
            yield number, cells
    except csv.Error:
        raise UnanchorError(
            f"{name}, row {number + 1}: a quoted cell does not close where it should. "
            'Put quotes around the whole cell, and double each quote inside it ("").'
        ) from None


def _aligned(rows: Iterable[Row], header: Header, delimiter: str, name: str) -> Iterator[Row]:
    """Refuses rows whose cells an unquoted delimiter has pushed into the wrong columns."""
    named = max(index for index, cell in enumerate(header.cells, 1) if cell.strip())
    lengths = set()
    suspects: dict[int, Row] = {}  # by length, the first row that may hold a split number
    harmless = set()  # lengths that rows reach without any such number
    for row in rows:
        cells = row[1]
        lengths.add(length := len(cells))
        if length > named:
            if filled(cells[len(header.cells) :]):
                raise _shifted(row, header, delimiter, name)
            if delimiter == "," and _split_number(cells):
                suspects.setdefault(length, row)
            else:
                harmless.add(length)
        yield row
    # Empty cells past the last header are a writer's habit if every row has them. In only some
    # rows, they are an empty last column that was pushed out.
    for length, row in suspects.items():
        if length > min(lengths) or (length > len(header.cells) and length not in harmless):
            raise _shifted(row, header, delimiter, name)


def _split_number(cells: list[str]) -> str:
    """Two neighbouring cells that may be one number, preferring a thousands group."""
    pairs = [
        (start.strip(), rest.strip())
        for start, rest in pairwise(cells)
        if _NUMBER_START.fullmatch(start) and _NUMBER_REST.fullmatch(rest)
    ]
    grouped = [pair for pair in pairs if len(pair[0]) <= 3 == len(pair[1].partition(".")[0])]
    return ",".join((grouped or pairs)[0]) if pairs else ""


def _shifted(row: Row, header: Header, delimiter: str, name: str) -> UnanchorError:
    number, cells = row
    split = _split_number(cells) if delimiter == "," else ""
    example = f', such as "{split}" if that is one number' if split else ""
    return UnanchorError(
        f"{name}, row {number}: {len(cells)} cells, but the header (row {header.number}) names "
        f"{len(filled(header.cells))}. Put quotes around any cell that holds "
        f"{quoted(delimiter)}{example}, or name the extra column."
    )
