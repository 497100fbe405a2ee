"""Streams a log's entries, whatever file holds them."""

import csv
import gzip
import json
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, TextIO, cast

from unanchor.audit.logs.envelopes import unwrapped
from unanchor.audit.logs.values import Record, UnusableError
from unanchor.errors import UnanchorError
from unanchor.inputs import column_key
from unanchor.inputs.text import decoded, open_file

SUFFIXES = (".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".parquet")
MAX_ENTRY_CHARACTERS = 100_000_000
_DECODER = json.JSONDecoder(strict=False)
_CHUNK = 1_000_000
_VALUE_START = re.compile(r"[^\s,\]]")
_UNDECODED = re.compile("[\udc80-\udcff]")


class Entry(NamedTuple):
    place: str  # such as "line 12"
    value: Any  # JSON, or the UnusableError that says why it cannot be read
    text: str  # as it stands in the file


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_entries(path: Path, encoding: str | None) -> Iterator[Entry]:
    for entry in read_values(path, encoding):
        inner = unwrapped(entry.value)
        for number, value in enumerate(inner, 1):
            place = f"{entry.place}.{number}" if len(inner) > 1 else entry.place
            yield Entry(place, value, entry.text if value is entry.value else repr(value))


def read_values(path: Path, encoding: str | None) -> Iterator[Entry]:
    """The file's lines, rows or top-level JSON values."""
    suffix = suffix_of(path)
    if suffix == ".parquet":
        yield from _parquet_rows(path)
        return
    with _opened(path, encoding) as text:
        if suffix in (".csv", ".tsv"):
            yield from _csv_rows(text)
        elif _has_json_lines(text, suffix):
            yield from _json_lines(text)
        else:
            yield from _json_values(text)


@contextmanager
def _opened(path: Path, encoding: str | None) -> Iterator[TextIO]:
    with open_file(path, limit=sys.maxsize) as file:
        stream = gzip.GzipFile(fileobj=file) if path.suffix.lower() == ".gz" else file
        try:
            with decoded(cast(BinaryIO, stream), str(path), encoding) as text:
                # A damaged character then costs its own entry, and not the file.
                cast(TextIOWrapper, text).reconfigure(errors="surrogateescape", newline=None)
                yield text
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise UnanchorError(f"{path}: cannot be unzipped ({error}). Copy it again.") from None


def _has_json_lines(text: TextIO, suffix: str) -> bool:
    """A file's name says little: exports put lines in .json, and people put arrays in .jsonl."""
    head = text.read(_CHUNK).lstrip()
    text.seek(0)
    first, _, rest = (part.strip() for part in head.partition("\n"))
    if suffix == ".json":
        return first.endswith(("}", "]")) and rest.startswith(("{", "["))
    return first not in ("[", "{") and not (first.startswith("[") and first.endswith(","))


def _json_lines(text: TextIO) -> Iterator[Entry]:
    for number, line in enumerate(iter(lambda: text.readline(MAX_ENTRY_CHARACTERS), ""), 1):
        if line.isspace():
            continue
        try:
            value = _undecoded(line) or _DECODER.decode(line)
        except (ValueError, RecursionError):
            value = UnusableError("not valid JSON")
        yield Entry(f"line {number}", value, line.strip())


def _json_values(text: TextIO) -> Iterator[Entry]:
    """The items of an array, or values that follow each other, without loading them all."""
    buffer = text.read(_CHUNK).lstrip().removeprefix("[")
    start, number = 0, 1
    while True:
        start = found.start() if (found := _VALUE_START.search(buffer, start)) else len(buffer)
        try:
            value, end = _DECODER.raw_decode(buffer, start)
        except (ValueError, RecursionError):
            buffer, start = buffer[start:], 0
            if len(buffer) < MAX_ENTRY_CHARACTERS and (more := text.read(len(buffer) + _CHUNK)):
                buffer += more
                continue
            if buffer:
                reason = "not valid JSON or over 100 MB, so nothing after it is read"
                yield Entry(f"item {number}", UnusableError(reason), "")
            return
        written = buffer[start:end]
        yield Entry(f"item {number}", _undecoded(written) or value, written)
        start, number = end, number + 1


def _csv_rows(text: TextIO) -> Iterator[Entry]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ENTRY_CHARACTERS))
    first = next((line for line in text if line.strip() and not line.startswith("sep=")), "")
    delimiter = max(",;\t|", key=first.count)
    rows = csv.reader(chain([first], text), delimiter=delimiter, skipinitialspace=True)
    # A spreadsheet says "Model Parameters", while an API's modelParameters must stay as it is.
    header = [column_key(n) if n[:1].isupper() else n.strip() for n in next(rows, [])]
    for number, row in enumerate(rows, 2):
        if record := _nested(dict(zip(header, row, strict=False))):
            written = ",".join(row)
            yield Entry(f"row {number}", _undecoded(written) or record, written)


def _nested(cells: Record) -> Record:
    """Undoes the flattening of objects into columns such as `inputs.messages`."""
    record: Record = {}
    for name, cell in cells.items():
        if cell is None or cell == "":
            continue
        *parents, last = name.split(".")
        holder = record
        for parent in parents:
            if not isinstance(holder.get(parent), dict):
                holder[parent] = {}
            holder = holder[parent]
        holder.setdefault(last, cell)
    return record


def _parquet_rows(path: Path) -> Iterator[Entry]:
    import polars as pl

    with open_file(path, limit=sys.maxsize):
        try:
            batches = pl.scan_parquet(path, glob=False).collect_batches(chunk_size=1000)
            rows = (row for batch in batches for row in batch.iter_rows(named=True))
            for number, row in enumerate(rows, 1):
                yield Entry(f"row {number}", _nested(row), ",".join(map(str, row.values())))
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            cause = str(error).partition("\n")[0]
            raise UnanchorError(f"{path}: not a Parquet file ({cause}). Export it again.") from None


def _undecoded(text: str) -> UnusableError | None:
    if text.isascii() or not _UNDECODED.search(text):
        return None
    return UnusableError("damaged, or in an encoding that --encoding must name")
