"""Streams a log's entries, out of whatever file and whatever envelope holds them."""

import gzip
import json
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import TextIOWrapper
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, TextIO, cast

from unanchor.audit.logs.layouts import (
    Fields,
    NotARequestError,
    Record,
    layout_of,
    nested,
    unpacked,
)
from unanchor.audit.messages import UnusableError, is_message
from unanchor.errors import UnanchorError
from unanchor.inputs import limits
from unanchor.inputs.delimited import delimited_records
from unanchor.inputs.loading import parquet_records
from unanchor.inputs.text import decoded, lines, open_file
from unanchor.inputs.values import column_key
from unanchor.records import json_text

RECORD_IT = "Run the application under `unanchor record -- COMMAND`, and audit that recording."
_SUFFIXES = (".jsonl", ".ndjson", ".json", ".log", ".csv", ".tsv", ".parquet")
_UNREAD = {".eval": "a log of Inspect's", ".har": "an HTTP archive", ".vcr": "a VCR cassette"}
_MOST_SHRUNK, _SMALL_ARCHIVE = 200, 32 * limits.MEGABYTE  # a ratio, and bytes that are exempt
_DECODER = json.JSONDecoder(strict=False)
_CHUNK = 1_000_000
_VALUE_START = re.compile(r"[^\s,\]]")
_PART_OF_A_REQUEST = re.compile(r"""["'](role|messages|contents?|input|prompt)\\?["']\s*:""")
_UNDECODED = re.compile("[\udc80-\udcff]")
_DEEPEST_ENVELOPE = 8


class Entry(NamedTuple):
    """One line, row or item of a log."""

    place: str  # such as "line 12"
    value: Any  # JSON, or the UnusableError that says why it cannot be read
    text: str  # as it stands in the file


def is_log(path: Path) -> bool:
    """Whether the file holds requests. A .json file may be a chat template, so it is opened."""
    if path.suffix.lower() != ".json":
        return _kind_of(path) in (*_SUFFIXES, *_UNREAD)
    first = None
    with suppress(UnanchorError):
        values = _read_values(path, None)
        first = next((entry.value for entry in values), None)
        if not isinstance(first, dict | list) or is_message(first) or "content" in first:
            return False
        if next(values, None) or _unwrapped(first) != [first]:
            return True
        if "messages" in first:
            return "model" in first and "{{" not in json_text(first)
        return "{{" not in json_text(first) or layout_of(Fields(as_record(first))) is not None
    return first is not None  # what follows is damaged, which reading it will say


def _kind_of(path: Path) -> str:
    """Returns the suffix, within any .gz. A cassette has none of its own, so it is given one."""
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in (".yaml", ".yml") and path.is_file():
        with open_file(path, limit=sys.maxsize) as file:
            return ".vcr" if re.search(rb"(?m)^(http_)?interactions:", file.read(200)) else suffix
    return suffix


def read_entries(path: Path, encoding: str | None) -> Iterator[Entry]:
    """Yields each entry that may be a request."""
    for entry in _read_values(path, encoding):
        inner = _unwrapped(entry.value)
        for number, value in enumerate(inner, 1):
            place = f"{entry.place}.{number}" if len(inner) > 1 else entry.place
            yield Entry(place, value, entry.text if value is entry.value else repr(value))


def _read_values(path: Path, encoding: str | None) -> Iterator[Entry]:
    """Yields the file's lines, rows or top-level JSON values."""
    if (suffix := _kind_of(path)) in _UNREAD:
        raise UnanchorError(f"{path}: is {_UNREAD[suffix]}, which is not read. {RECORD_IT}")
    if suffix == ".parquet":
        yield from _rows(parquet_records(path))
        return
    with _opened(path, encoding) as text:
        if suffix in (".csv", ".tsv"):
            yield from _rows(delimited_records(text, str(path)))
        elif _has_json_lines(text, suffix):
            yield from _json_lines(text, str(path))
        else:
            yield from _json_values(text, str(path))


@contextmanager
def _opened(path: Path, encoding: str | None) -> Iterator[TextIO]:
    with open_file(path, limit=sys.maxsize) as file:
        try:
            stream = _unzipped(file, path) if path.suffix.lower() == ".gz" else file
            with decoded(stream, str(path), encoding) as text:
                # A damaged character then costs its own entry, and not the file.
                cast(TextIOWrapper, text).reconfigure(errors="surrogateescape", newline=None)
                yield text
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise UnanchorError(f"{path}: cannot be unzipped ({error}). Copy it again.") from None


def _unzipped(file: BinaryIO, path: Path) -> BinaryIO:
    """A small archive can hold more than could be parsed in a day, so it is measured first."""
    stream = gzip.GzipFile(fileobj=file)
    while stream.read(limits.MEGABYTE):
        if stream.tell() > max(_SMALL_ARCHIVE, _MOST_SHRUNK * file.tell()):
            raise UnanchorError(
                f"{path}: unzips to over {_MOST_SHRUNK} times its size, which is the limit. If it "
                "is really a log, unzip it first."
            )
    stream.seek(0)
    return cast(BinaryIO, stream)


def _has_json_lines(text: TextIO, suffix: str) -> bool:
    """A file's name says little: exports put lines in .json, and people put arrays in .jsonl."""
    head = text.read(_CHUNK).lstrip()
    text.seek(0)
    first, _, rest = (part.strip() for part in head.partition("\n"))
    if suffix == ".json":
        return first.endswith(("}", "]")) and rest.startswith(("{", "["))
    return first not in ("[", "{") and not (first.startswith("[") and first.endswith(","))


def _json_lines(text: TextIO, name: str) -> Iterator[Entry]:
    for number, line in enumerate(lines(text, name), 1):
        if line.isspace():
            continue
        try:
            value = _undecoded(line) or _DECODER.decode(line.lstrip("\ufeff"))
        except (ValueError, RecursionError):
            is_request = line[0] == "{" or _PART_OF_A_REQUEST.search(line)
            value = (UnusableError if is_request else NotARequestError)("not valid JSON")
        yield Entry(f"line {number}", value, line.strip())


def _json_values(text: TextIO, name: str) -> Iterator[Entry]:
    """Yields the items of an array, or values that follow each other, without loading them all."""
    buffer = text.read(_CHUNK).lstrip().removeprefix("[")
    start, number, longest = 0, 1, 0
    while True:
        start = found.start() if (found := _VALUE_START.search(buffer, start)) else len(buffer)
        try:
            value, end = _DECODER.raw_decode(buffer, start)
        except (ValueError, RecursionError):
            buffer, start = buffer[start:], 0
            if len(buffer) < limits.LINE_CHARACTERS and (more := text.read(len(buffer) + _CHUNK)):
                buffer += more
                continue
            if len(buffer) > 2 * longest:  # more is lost than a last item that was cut off
                raise UnanchorError(
                    f"{name}, item {number}: not valid JSON or over 64 MB, so nothing from there "
                    "on can be read. Export the log again, or as JSON lines."
                ) from None
            if buffer:
                yield Entry(f"item {number}", UnusableError("not valid JSON"), "")
            return
        written = buffer[start:end]
        yield Entry(f"item {number}", _undecoded(written) or value, written)
        start, number, longest = end, number + 1, max(longest, len(written))


def _rows(records: Iterator[tuple[int, Record]]) -> Iterator[Entry]:
    for number, cells in records:
        written = ",".join(map(str, cells.values()))
        # A spreadsheet says "Model Parameters", while an API's modelParameters must stay as it is.
        record = {
            column_key(name) if name[:1].isupper() else name.strip(): cell
            for name, cell in cells.items()
            if cell not in (None, "")
        }
        yield Entry(f"row {number}", _undecoded(written) or record | {"row": number}, written)


def _undecoded(text: str) -> UnusableError | None:
    if text.isascii() or not _UNDECODED.search(text):
        return None
    return UnusableError("damaged, or in an encoding that --encoding must name")


def _unwrapped(value: Any, resource: Any = None, depth: int = 0) -> list[Any]:
    """Returns the entries in a value: itself, or those that its pages, traces and batches list."""
    if _lists_entries(value) and depth < _DEEPEST_ENVELOPE:
        return [entry for item in value for entry in _unwrapped(item, resource, depth + 1)]
    if not isinstance(value, dict) or "messages" in value or depth >= _DEEPEST_ENVELOPE:
        return [value]
    resource = value.get("resource", resource)
    if _lists_entries(children := unpacked(value.get("observations"))):
        return _unwrapped(children, None, depth)  # the trace's own input is not a request
    if _lists_entries(children := value.get("child_runs") or value.get("children")):
        return [value, *_unwrapped(children, resource, depth)]
    if value.keys().isdisjoint(("attributes", "tags", "input")):
        holders = [v for v in value.values() if isinstance(v, dict) and v is not resource]
        lists = [v for each in (value, *holders) for v in each.values() if _lists_entries(v)]
        if lists and not layout_of(Fields(as_record(value))):
            return [entry for listed in lists for entry in _unwrapped(listed, resource, depth)]
    return [{"resource": resource} | value if resource else value]


def as_record(value: Any) -> Record:
    """Returns an entry as an object, with a span's attributes as objects under `attributes`."""
    if isinstance(value, UnusableError):
        raise value
    if isinstance(value := unpacked(value), list):
        return {"messages": value}
    if not isinstance(value, dict):
        raise NotARequestError("not a request")
    if "messages" in value:
        return value
    record: Record = nested(value) if "." in "".join(value) else value
    if "gen_ai" in record or "openinference" in record:
        return {"attributes": record}
    if "attributes" not in record and not _pairs(record.get("tags")):
        return record
    attributes: Record = {}  # messages may be recorded on one of a span's events
    events = events if isinstance(events := unpacked(record.get("events")), list) else []
    for holder in (record.get("resource") or {}, *events, record):
        own = unpacked(Fields(holder).first("attributes", "tags"))
        attributes |= own if isinstance(own, dict) else _pairs(own)
    return record | {"attributes": nested(attributes)}


def _lists_entries(value: Any) -> bool:
    first = value[0] if isinstance(value, list) and value else None
    return isinstance(first, dict) and not is_message(first)


def _pairs(listed: Any) -> Record:
    """Returns the object that OTLP and Jaeger write as a list of keys and values."""
    pairs = listed if isinstance(listed := unpacked(listed), list) else []
    return {str(p.get("key")): _plain(p.get("value")) for p in pairs if isinstance(p, dict)}


def _plain(value: Any) -> Any:
    """Returns the value inside an OTLP wrapper such as {"stringValue": "chat"}."""
    kind, inner = next(iter(value.items()), ("", None)) if isinstance(value, dict) else ("", value)
    listed = inner.get("values") if isinstance(inner, dict) else None
    if kind.startswith("array"):
        return list(map(_plain, listed)) if isinstance(listed, list) else []
    return _pairs(listed) if kind.startswith("kvlist") else inner
