"""Tables in JSON documents and JSON Lines."""

import json
import os
import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

from unanchor.errors import UnanchorError
from unanchor.inputs import limits
from unanchor.inputs.cells import Cells, collect_records
from unanchor.inputs.text import count_rows, lines
from unanchor.inputs.values import column_key, quoted

_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_JSON_START = re.compile(r'(\[\s*)?\{\s*["}]|\[\s*\]\s*$')
_JSON_LINE = re.compile(r"^\s*[\[{]", re.MULTILINE)
_MARKUP_START = re.compile(r"<(!doctype|\?xml|html|table)\b", re.IGNORECASE)


def is_json(text: TextIO, path: Path) -> bool:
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


def read_json(text: TextIO, name: str, expected: Collection[str], most_rows: int) -> Cells:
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
