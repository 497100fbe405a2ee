"""Reads YAML without its guesses: `007`, `no` and `2:05` stay text until the schema types them."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from typing import Any

import yaml

from unanchor.errors import UnanchorError
from unanchor.inputs.text import read_text

MAX_BYTES = 20_000_000
MAX_DEPTH = 30
# With aliases expanded:
MAX_VALUES = 2_000_000  # keys included
MAX_CHARACTERS = 200_000_000

Location = tuple[str | int, ...]
_Parser = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_NULLS = ("", "~", "null", "Null", "NULL")
# What the parser stumbles on without naming it.
_SLIPS = {
    r"^ *\t": "Indent with spaces, not tabs.",
    "^```": "Remove the ``` lines.",
    "[:-]\u00a0|^ *\u00a0": "Type ordinary spaces in place of the no-break spaces.",
}
_USUAL_FIX = (
    "Indent with spaces, and put quotes around text that holds ': ' or starts with a brace."
)
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89abAB]")


class Unquoted(str):
    """A scalar written without quotes."""

    def as_json(self) -> Any:
        """The number or boolean that this spells, for fields that the schema leaves untyped."""
        if self.lower() in ("true", "false"):
            return self.lower() == "true"
        is_number = re.fullmatch(r"-?(0|[1-9]\d{0,30})(\.\d+)?([eE][-+]?\d{1,2})?", self)
        return json.loads(self) if is_number else str(self)


@dataclass
class Document:
    name: str
    data: Any = None
    lines: dict[Location, int] = field(default_factory=dict)

    def place(self, location: Sequence[str | int]) -> str:
        """Such as `rents.yaml, line 7, questions[2].low`. Items count from 1."""
        path = "".join(f"[{p + 1}]" if isinstance(p, int) else f".{p}" for p in location)
        nearest = (self.lines.get(tuple(location[:end])) for end in range(len(location), 0, -1))
        line = next(filter(None, nearest), None)
        return ", ".join(
            filter(None, [self.name, f"line {line}" if line else "", path.lstrip(".")])
        )


def read_yaml(path: Path, *, encoding: str | None = None) -> Document:
    text = _tidy_json(read_text(path, limit=MAX_BYTES, encoding=encoding))
    document = Document(str(path))
    try:
        document.data = _Builder(document, text).root()
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{path}, line {mark.line + 1}" if mark else str(path)
        problem = getattr(error, "problem", None) or str(error).splitlines()[0]
        near = text.split("\n")[max(0, mark.line - 1) : mark.line + 1] if mark else []
        fixes = (fix for slip, fix in _SLIPS.items() for line in near if re.search(slip, line))
        raise UnanchorError(
            f"{place}: not valid YAML ({problem}). {next(fixes, _USUAL_FIX)}"
        ) from None
    return document


def _tidy_json(text: str) -> str:
    """JSON is YAML too, except for its way of escaping emoji."""
    if _SURROGATE_ESCAPE.search(text):
        try:
            return json.dumps(json.loads(text), ensure_ascii=False, indent=1).encode().decode()
        except (ValueError, RecursionError):
            pass
    return text


class _Builder:
    """Builds values from the parser's events. Aliases are counted, never expanded."""

    def __init__(self, document: Document, text: str) -> None:
        self._document = document
        self._lines = text.split("\n")
        self._events = yaml.parse(text, Loader=_Parser)
        # Each anchor's value, then the values, characters and depth that it has when written out.
        self._anchored: dict[str | None, tuple[Any, int, int, int]] = {}
        self._values = self._characters = self._deepest = 0

    def root(self) -> Any:
        starts = (event for event in self._events if isinstance(event, yaml.NodeEvent))
        roots = [root for event in starts if (root := self._value(event, ())) is not None]
        if len(roots) > 1:
            raise self._error((), "holds several documents. Keep one, and remove the `---`.")
        return roots[0] if roots else None

    def _value(self, event: Any, at: Location) -> Any:
        self._document.lines.setdefault(at, event.start_mark.line + 1)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchored:
                raise self._error(at, "'*' names no anchor above. If this is text, use quotes.")
            value, values, characters, depth = self._anchored[event.anchor]
            self._count(values, characters, len(at) + depth)
            return value
        if event.tag and not re.fullmatch(r"tag:yaml\.org,2002:\w+", event.tag):
            raise self._error(at, f"the tag {event.tag} is not allowed. Write a plain value.")
        if event.anchor:  # an alias inside its own anchor has no end
            self._anchored[event.anchor] = (None, 0, 0, MAX_DEPTH)
        values, characters, deepest = self._values, self._characters, self._deepest
        self._deepest = 0
        self._count(1, len(getattr(event, "value", "")), len(at))
        if isinstance(event, yaml.SequenceStartEvent):
            value = [self._value(item, (*at, n)) for n, item in enumerate(self._children())]
        elif isinstance(event, yaml.MappingStartEvent):
            value = self._mapping(at, is_in_braces=bool(event.flow_style))
        else:
            value = self._scalar(event, at)
        if event.anchor:
            size = self._values - values, self._characters - characters, self._deepest - len(at)
            self._anchored[event.anchor] = (value, *size)
        self._deepest = max(self._deepest, deepest)
        return value

    def _children(self) -> Iterator[Any]:
        return takewhile(lambda event: isinstance(event, yaml.NodeEvent), self._events)

    def _mapping(self, at: Location, *, is_in_braces: bool) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for event in self._children():
            line = event.start_mark.line + 1
            if not isinstance(event, yaml.ScalarEvent):
                raise self._error(at, "text that starts with a brace needs quotes around it.")
            key = event.value
            self._count(1, len(key), len(at))
            self._document.lines[*at, key] = line
            value = self._value(next(self._events), (*at, key))
            if key == "<<":
                for part in reversed(value) if isinstance(value, list) else [value]:
                    if not isinstance(part, dict):
                        raise self._error(at, "'<<' merges mappings only. Point it at one.")
                    merged |= part
            elif key in own:
                raise self._error((*at, key), f"'{key}' is given twice. Remove one.")
            elif is_in_braces and value is None and key.isdigit():
                raise self._error(
                    (*at, key), 'inside braces a comma ends a number. Write 1200 or "1,200".'
                )
            else:
                own[key] = value
        return merged | own

    def _scalar(self, event: Any, at: Location) -> str | None:
        text: str = event.value
        if event.style:
            return text
        # As in `the #1 song`. A comment that is meant has a space after its sign.
        line, column = event.end_mark.line, event.end_mark.column
        rest = self._lines[line][column : column + 3] if line < len(self._lines) else ""
        if re.fullmatch(r" #\w" if " " in text else r" #\d", rest):
            raise self._error(at, "' #' starts a comment, which cuts this text. Put it in quotes.")
        return None if text in _NULLS and not event.tag else Unquoted(text)

    def _count(self, values: int, characters: int, depth: int) -> None:
        self._values += values
        self._characters += characters
        self._deepest = max(self._deepest, depth)
        if depth > MAX_DEPTH:
            raise self._error((), f"nested over {MAX_DEPTH} levels deep. Check its brackets.")
        if self._values > MAX_VALUES or self._characters > MAX_CHARACTERS:
            raise self._error(
                (),
                f"holds over {MAX_VALUES:,} keys and values or {MAX_CHARACTERS:,} characters "
                "once its aliases are expanded. Move long question lists to a CSV file.",
            )

    def _error(self, at: Location, problem: str) -> UnanchorError:
        return UnanchorError(f"{self._document.place(at)}: {problem}")
