"""Reads and writes CSV. Python's strict reader reports the bad quoting that polars accepts."""

import csv
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from io import StringIO
from itertools import pairwise
from operator import itemgetter
from typing import Any, BinaryIO, TextIO

import polars as pl

from unanchor.errors import UnanchorError
from unanchor.inputs import limits
from unanchor.inputs.cells import Cells
from unanchor.inputs.rows import Header, Row, collect_rows, filled, find_header, split_header
from unanchor.inputs.table import marks_shown_if_numeric
from unanchor.inputs.text import count_rows, lines
from unanchor.inputs.values import quoted
from unanchor.numerals import notation, parse_number

_DELIMITERS = ",\t;|"
_STATED_DELIMITER = re.compile(r'"?sep=([^\w"\r\n])"?[,;\t]*\s*', re.IGNORECASE)
_SNIFFED_CHARACTERS = 1 << 20


def read_delimited(text: TextIO, name: str, expected: Collection[str], most_rows: int) -> Cells:
    row_count = count_rows(text, most_rows + 1, quotes=True) - 1
    header, rows, delimiter = _header_and_rows(text, name, expected)
    limits.check_shape(name, row_count, len(filled(header.cells)), most_rows)
    header = replace(header, cells=_replace(pl.Series(header.cells), *_RESTORE).to_list())
    cells = collect_rows(header, rows, name, favours_point=delimiter == ",")
    return replace(cells, text=pl.DataFrame([_replace(each, *_RESTORE) for each in cells.text]))


def delimited_records(text: TextIO, name: str) -> Iterator[tuple[int, dict[str, str]]]:
    """Streams each row's number and its cells by header, for a table too large to hold."""
    header, rows, _ = _header_and_rows(text, name, ())
    return ((n, dict(zip(header.cells, row, strict=False))) for n, row in rows if any(row))


def _header_and_rows(
    text: TextIO, name: str, expected: Collection[str]
) -> tuple[Header, Iterator[Row], str]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_CHARACTERS))
    stated = _STATED_DELIMITER.fullmatch(text.readline(100))
    start = text.tell() if stated else 0
    text.seek(start)
    head = StringIO(text.read(_SNIFFED_CHARACTERS), newline="").readlines()
    text.seek(start)
    default = "\t" if name.lower().endswith(".tsv") else ""
    dialect = _sniff(head, stated[1] if stated else default + _DELIMITERS, expected)

    # Joined files repeat their first line, with its byte-order mark.
    marked = "\ufeff" + "".join(head[:1])
    source = (line[1:] if line == marked else line for line in lines(text, name))
    header, rows = split_header(_rows(source, dialect, name), name, expected)
    return header, _aligned(rows, header, dialect["delimiter"], name), dialect["delimiter"]


def _sniff(head: list[str], delimiters: str, expected: Collection[str]) -> dict[str, Any]:
    """Returns `csv.reader`'s options that show most expected columns, and then fit most rows."""

    def judge(**dialect: Any) -> tuple[tuple[int, int, int], dict[str, Any]]:
        # Not strict, since the dialect may be wrong and the text may end inside a cell.
        header, rows = find_header(enumerate(csv.reader(head, **dialect), 1), expected)
        if header is None:
            return (1, 0, 0), dialect  # the file holds nothing but this delimiter
        is_padded = {cell[:1] for cell in header.cells[1:]} == {" "}
        if is_padded and "skipinitialspace" not in dialect:  # elsewhere spaces belong to the cell
            return judge(**dialect, skipinitialspace=True)
        width = len(header.cells)
        fitting = sum(len(cells) == width for _, cells in rows) if width > 1 else 0
        return (header.matches, fitting, width), dialect

    return max((judge(delimiter=each) for each in delimiters), key=itemgetter(0))[1]


def _rows(source: Iterable[str], dialect: dict[str, Any], name: str) -> Iterator[Row]:
    number = 0
    try:
        for number, cells in enumerate(csv.reader(source, strict=True, **dialect), 1):
            yield number, cells
    except csv.Error:
        raise UnanchorError(
            f"{name}, row {number + 1}: a quoted cell does not close where it should. "
            'Put quotes around the whole cell, and double each quote inside it ("").'
        ) from None


_NUMBER = re.compile(notation.NUMBER_CELL["point"])
# Only typed files leave out empty last cells, and those are short.
_TYPED_ROWS = 10_000


def _aligned(rows: Iterable[Row], header: Header, delimiter: str, name: str) -> Iterator[Row]:
    """Passes `rows` on, and raises if one is shifted.

    A shift usually spills past the header. When the last column was empty, it shows only as a row
    that is longer than others and holds what may be a split number.
    """
    named = max(index for index, cell in enumerate(header.cells, 1) if cell.strip())
    lengths: set[int] = set()
    suspects: dict[int, Row] = {}  # the first of each length
    explained: set[int] = set()  # lengths that a row reaches without a split thousands group
    for row in rows:
        number, cells = row
        lengths.add(length := len(cells))
        if length > len(header.cells) and filled(cells[len(header.cells) :]):
            raise _shifted(row, header, delimiter, name)
        if delimiter == "," and (length > named or number < _TYPED_ROWS):
            if length not in suspects and _is_suspect(cells, overlong=length > named):
                suspects[length] = row
            if length not in explained and not _split_group(cells):
                explained.add(length)
        yield row
    for length, row in suspects.items():
        if (
            length - 1 in lengths
            or length - 2 in lengths - {1}
            or (length > len(header.cells) and length not in explained)
        ):
            raise _shifted(row, header, delimiter, name)


def _is_suspect(cells: list[str], *, overlong: bool) -> bool:
    if overlong:  # a decimal comma counts too
        return bool(_split_group(cells)) or any(
            left.strip(" -").isdigit() and right.isdigit() for left, right in pairwise(cells)
        )
    return bool(_split_group(cells)) and parse_number(cells[-1]) is not None


def _split_group(cells: list[str]) -> str:
    """The first two neighbouring cells that read as one number with a thousands separator."""
    for left, right in pairwise(cells):
        if right[:3].isdigit() and right.rstrip(") ")[-1].isdigit():
            joined = f"{left},{right}".strip()
            if joined.count(",") == 1 and _NUMBER.match(joined.translate(notation.TO_PLAIN)):
                return joined
    return ""


def _shifted(row: Row, header: Header, delimiter: str, name: str) -> UnanchorError:
    number, cells = row
    others = (
        f"the header in row {header.number}" if len(cells) > len(header.cells) else "other rows"
    )
    split = _split_group(cells) if delimiter == "," else ""
    example = f' (such as "{split}", if that is one number)' if split else ""
    return UnanchorError(
        f"{name}, row {number}: {len(cells)} cells, which is more than {others}, so the columns "
        f"may have shifted. Put quotes around any cell that holds {quoted(delimiter)}{example}, "
        "and give every row as many cells as the header."
    )


_TEXT_TYPES = (pl.String, pl.Categorical, pl.Enum)
_SLICE_ROWS = 50_000
# Text that only looks defused gains an apostrophe too, so that exactly one can always come off.
_DEFUSE = (r"^('*[=+\-@\t\r])", "'${1}")
_RESTORE = (r"^'('*[=+\-@\t\r])", "${1}")


def write_csv(frame: pl.DataFrame, out: BinaryIO) -> None:
    """Writes UTF-8. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    headers = _replace(pl.Series(frame.columns, dtype=pl.String), *_DEFUSE).to_list()
    # Numbered until written, since polars takes a name such as `*` for a selector.
    frame = pl.DataFrame([column.alias(str(index)) for index, column in enumerate(frame)])
    text = [name for name, dtype in frame.schema.items() if isinstance(dtype, _TEXT_TYPES)]
    frame = frame.cast(dict.fromkeys(text, pl.String))
    if any("comma" in marks_shown_if_numeric(frame[name]) for name in text):
        # Beside replies such as `1,5`, 1.234 would read back as 1234. A fourth decimal cannot.
        floats = pl.selectors.float().cast(pl.String)
        frame = frame.with_columns(floats.str.replace(r"^(-?[0-9]{1,3}\.[0-9]{3})$", "${1}0"))
    for start in range(0, max(frame.height, 1), _SLICE_ROWS):
        rows = frame.slice(start, _SLICE_ROWS)
        rows = rows.with_columns(_replace(rows[name], *_DEFUSE) for name in text)
        rows.columns = headers
        # Python writes the bytes, so a closed pipe or a full disk raises its usual error.
        out.write(rows.write_csv(include_header=start == 0).encode())


def _replace(text: pl.Series, pattern: str, replacement: str) -> pl.Series:
    unnamed = text.alias("")  # polars takes a name such as `^a$` for a selector
    if not unnamed.str.contains(pattern).any():
        return text  # no copy of a large column
    return unnamed.str.replace(pattern, replacement).alias(text.name)
