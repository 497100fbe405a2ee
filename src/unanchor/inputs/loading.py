"""Tables from files of any supported format, and from Python."""

import json
import os
import re
import sys
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from operator import length_hint
from pathlib import Path
from typing import Any, BinaryIO, TextIO

import polars as pl

from unanchor.errors import UnanchorError
from unanchor.inputs import limits
from unanchor.inputs.cells import Cells, collect_records
from unanchor.inputs.delimited import read_delimited
from unanchor.inputs.table import Table
from unanchor.inputs.text import count_rows, decoded, lines, open_file
from unanchor.inputs.values import column_key, quoted
from unanchor.numerals import DecimalMark

_PARQUET_SIGNATURE, _ZIP_SIGNATURE = b"PAR1\x15", b"PK\x03\x04"
_XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"  # also that of an XLSX file with a password
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_JSON_START = re.compile(r'(\[\s*)?\{\s*["}]|\[\s*\]\s*$')
_JSON_LINE = re.compile(r"^\s*[\[{]", re.MULTILINE)
_MARKUP_START = re.compile(r"<(!doctype|\?xml|html|table)\b", re.IGNORECASE)


def read_table(
    path: Path,
    *,
    expected: Collection[str] = (),
    rename: Mapping[str, str] = {},
    decimal: DecimalMark | None = None,
    encoding: str | None = None,
    most_rows: int | None = None,
) -> Table:
    """Reads CSV, TSV, a workbook, JSON, JSONL or Parquet, told apart by content.

    `expected` are the column keys hoped for, which help to find the delimiter, the header row and
    the sheet. `rename` maps our column names to the file's headers. A file with more rows than
    `most_rows` is refused, where possible without being read.
    """
    name, most_rows = str(path), most_rows or limits.ROWS
    wanted = {column_key(header) for header in (*expected, *rename.values())}
    with open_file(path, limit=limits.FILE_BYTES) as file:
        signature = file.read(8)
        file.seek(0)
        if signature.startswith(_PARQUET_SIGNATURE):
            cells = _frame_cells(_read_parquet(file, name, most_rows), name)
        elif signature.startswith(_ZIP_SIGNATURE):
            from unanchor.inputs.workbooks import read_workbook

            cells = read_workbook(file, name, wanted)
        elif signature.startswith(_XLS_SIGNATURE):
            # fastexcel opens XLS, but gives its error cells as empty and 12% as 0.12.
            raise UnanchorError(
                f"{name}: this is an old XLS workbook, or one with a password. "
                "Save it as XLSX or CSV, without a password."
            )
        else:
            with decoded(file, name, encoding) as text:
                read = _read_json if _is_json(text, path) else read_delimited
                cells = read(text, name, wanted, most_rows)
    limits.check_shape(name, cells.text.height, most_rows=most_rows)
    return Table(cells, rename=rename, decimal=decimal)


def table_from_rows(
    rows: Iterable[Mapping[str, object]] | pl.DataFrame,
    name: str,
    decimal: DecimalMark | None = None,
) -> Table:
    """A table of data given from Python. Messages call it `name` and count its rows from 1."""
    if isinstance(rows, pl.DataFrame):
        return Table(_frame_cells(rows, name), decimal=decimal)
    limits.check_shape(name, length_hint(rows))
    return Table(collect_records(enumerate(rows, 1), name, "row"), decimal=decimal)


def _frame_cells(frame: pl.DataFrame, name: str) -> Cells:
    limits.check_shape(name, *frame.shape)
    # By way of text, so that a 32-bit 0.1 does not become 0.10000000149.
    frame = frame.with_columns(pl.col(pl.Float32).cast(pl.String).cast(pl.Float64))
    return collect_records(enumerate(frame.iter_rows(named=True), 1), name, "row", frame.columns)


def parquet_records(path: Path) -> Iterator[tuple[int, dict[str, object]]]:
    """Streams each row's number and its cells by column, for a table too large to hold."""
    with open_file(path, limit=sys.maxsize), _parquet_errors(str(path)):
        batches = pl.scan_parquet(path, glob=False).collect_batches(chunk_size=1000)
        yield from enumerate((row for batch in batches for row in batch.iter_rows(named=True)), 1)


def _read_parquet(file: BinaryIO, name: str, most_rows: int) -> pl.DataFrame:
    with _parquet_errors(name):
        scan = pl.scan_parquet(file)
        rows = scan.select(pl.len()).collect().item()
        limits.check_shape(name, rows, len(scan.collect_schema()), most_rows)
        return scan.collect()


@contextmanager
def _parquet_errors(name: str) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        raise UnanchorError(f"{name}: this Parquet file is damaged. Write it again.") from None


def _is_json(text: TextIO, path: Path) -> bool:
    start = text.read(1000).lstrip()
    text.seek(0)
    if _MARKUP_START.match(start):
        raise UnanchorError(f"{path}: this is HTML or XML. Save the table as CSV or XLSX.")
    is_named_json = path.suffix.lower() in _JSON_SUFFIXES
    return bool(_JSON_START.match(start) or (is_named_json and _JSON_LINE.search(start)))


class _RepeatedKeyError(ValueError):
    pass


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        first, second, *_ = (str(value) for name, value in pairs if name == key)
        raise _RepeatedKeyError(
            f"the key {quoted(key)} appears twice in one object, "
            f"as {quoted(first)} and {quoted(second)}. Remove one."
        )
    return fields


# Not strict: a raw tab inside a string has only one meaning.
_DECODER = json.JSONDecoder(object_pairs_hook=_unique_keys, strict=False)
_PADDING = " \t\r\n\ufeff"  # joined files carry a byte-order mark inside


def _read_json(text: TextIO, name: str, expected: Collection[str], most_rows: int) -> Cells:
    one_per_line = _has_object_per_line(text)
    text.seek(0)
    if one_per_line:
        limits.check_shape(name, count_rows(text, most_rows, quotes=False), most_rows=most_rows)
        return collect_records(_line_items(text, name), name, "line")
    size = os.fstat(text.fileno()).st_size
    limits.check_size(
        name, size, limits.LOADED_BYTES, "Save it as JSONL, with one object per line."
    )
    document = _parse_json(text.read().removesuffix("\x1a"), name)
    items = _json_rows(document, name, expected)
    limits.check_shape(name, len(items), most_rows=most_rows)
    return collect_records(enumerate(items, 1), name, "item")


def _has_object_per_line(text: TextIO) -> bool:
    if text.read(1000).lstrip().startswith("["):
        return False
    text.seek(0)
    pieces = iter(lambda: text.readline(limits.LINE_CHARACTERS), "")
    first = list(islice(filter(None, (piece.strip(_PADDING) for piece in pieces)), 2))
    return len(first) == 2 and first[1].startswith("{") and not first[0].endswith(("[", ","))


def _line_items(text: TextIO, name: str) -> Iterator[tuple[int, object]]:
    for number, line in enumerate(lines(text, name), 1):
        if stripped := line.strip(_PADDING):
            yield number, _parse_json(stripped, name, number)


def _parse_json(source: str, name: str, line: int | None = None) -> object:
    try:
        return _DECODER.decode(source)
    except json.JSONDecodeError as error:
        line = line or error.lineno
        problem = (
            f"not valid JSON at character {error.colno} ({error.msg.removesuffix(' at')}). "
            "Correct the line, or remove it."
        )
    except _RepeatedKeyError as error:
        problem = str(error)
    except RecursionError:
        problem = f"nested more than {limits.NESTING} levels deep. Flatten it."
    except ValueError:
        problem = "a number has thousands of digits. Shorten it, or put it in quotes."
    raise UnanchorError(f"{name}, line {line}: {problem}" if line else f"{name}: {problem}")


def _json_rows(document: object, name: str, expected: Collection[str]) -> list[Any]:
    if isinstance(document, list):
        return document
    if not isinstance(document, dict):
        raise UnanchorError(f"{name}: no table found. Write a list of objects, one for each row.")

    def matches(record: dict[str, Any]) -> int:
        return len(set(map(column_key, record)).intersection(expected))

    scores = {
        key: matches(value[0])
        for key, value in document.items()
        if isinstance(value, list) and value and isinstance(value[0], dict)
    }
    if not scores or matches(document) > max(scores.values()):
        # JSON Lines with a single row, unless it only wraps an empty list.
        return [] if list(document.values()) == [[]] else [document]
    best = [key for key, score in scores.items() if score == max(scores.values())]
    if len(best) > 1:
        raise UnanchorError(
            f"{name}: both {quoted(best[0])} and {quoted(best[1])} hold a list of rows. Keep one."
        )
    return list(document[best[0]])
