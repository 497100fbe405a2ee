"""Finds the request in a log's entry, by the rows of layouts.yaml."""

import ast
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel

from unanchor.audit.messages import UnusableError, is_message
from unanchor.providers.wires import without

Record = dict[str, Any]
PROMPT_FIELDS = ("messages", "contents", "input", "prompts", "prompt")
DATA = "its input is data, not a prompt"
UNSET = ("", "[]", "{}", "null", "none", "not_given", "inf", "infinity", "nan")
_NESTED = re.compile(r'\s*"?[{\[]')
_PYTHON_LITERAL = re.compile(r"[{\[]+'")
_DEEPEST_KEY = 8


class NotARequestError(UnusableError):
    """An entry that is no answered chat request, so that a verdict loses nothing without it."""


def unpacked(value: Any) -> Any:
    """Returns the object or list that a text holds. Any other value comes back as it is."""
    if not isinstance(value, str) or not _NESTED.match(value):
        return value
    with suppress(ValueError, RecursionError):
        return unpacked(json.loads(value))
    if _PYTHON_LITERAL.match(value):  # as pandas writes a nested cell
        with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            return ast.literal_eval(value)
    return value


def nested(flat: Any) -> Any:
    """Undoes flattening into keys such as `messages.0.role`. A list with a gap ends in None."""
    if isinstance(flat, list):
        return [nested(item) for item in flat]
    if not isinstance(flat, dict) or "." not in "".join(map(str, flat)):
        return flat
    grouped: Record = {}
    for key, value in flat.items():
        if "." in key:
            head, _, rest = key.partition(".")
            grouped.setdefault(head, {})[rest] = value
    for head, fields in grouped.items():
        own = unpacked(flat.get(head))
        grouped[head] = fields = nested(own | fields if isinstance(own, dict) else fields)
        if all(key.isdecimal() for key in fields):
            gap = [] if max(map(int, fields)) < len(fields) else [None]
            grouped[head] = [fields[key] for key in sorted(fields, key=int)] + gap
    return {key: nested(value) for key, value in flat.items() if "." not in key} | grouped


def paths_in(record: Record, prefix: str = "") -> Iterator[str]:
    """Yields the path of each value that is set, through objects and JSON text."""
    for name, value in record.items():
        if isinstance(value := unpacked(value), dict) and prefix.count(".") < _DEEPEST_KEY:
            yield from paths_in(value, f"{prefix}{name}.")
        elif value if isinstance(value, list) else str(value).lower() not in UNSET:
            yield f"{prefix}{name}"


class Fields:
    """Reads dotted paths in one entry, through flattened keys and JSON text, parsed only once."""

    def __init__(self, entry: Record) -> None:
        self._objects: dict[str, Any] = {"": entry}

    def first(self, *paths: str) -> Any:
        """Returns the value at the first of these paths that is set."""
        return next((value for path in paths if (value := self.at(path)) is not None), None)

    def damaged(self) -> list[str]:
        """Returns the paths that were looked into, and hold text that only begins like JSON."""
        return [k for k, v in self._objects.items() if isinstance(v, str) and _NESTED.match(v)]

    def at(self, path: str) -> Any:
        """Returns the value at a path. One that ends in a dot gives an object or None."""
        parent, _, key = path.rpartition(".")
        if parent not in self._objects:
            self._objects[parent] = nested(unpacked(self.at(parent)))
        holder = self._objects[parent]
        return (holder.get(key) if key else holder) if isinstance(holder, dict) else None


@dataclass(frozen=True)
class Found:
    """A request as a log holds it."""

    own: Record  # the object that holds the prompt
    beside: Record  # the request's fields that stand elsewhere in the entry
    facts: Record  # about the call: its url, name, model, provider, host, headers and input tokens
    is_body: bool = False  # `own` is known to be just what was sent
    is_trace: bool = False  # a tracing library rewrote the request in its own form


class Layout(BaseModel, extra="forbid"):
    """Where one product keeps each part of a request."""

    marks: list[str]  # an entry has all the paths in one of these
    types: list[str] = []  # or its `type` is one of these
    requests: list[str]  # where the prompt may be, or an object that holds it
    is_body: bool = False
    is_trace: bool = False
    bodies: list[str] = []  # where a whole body may be, which then outranks all else
    settings: list[str] = []  # objects that hold nothing but settings; the first wins
    fields: dict[str, list[str]] = {}  # where single fields of the request may be
    facts: dict[str, list[str]] = {}  # where each of `Found.facts` may be
    kinds: dict[str, str] = {}  # path: its pattern in a chat request
    failures: dict[str, str] = {}  # path: its pattern in a failed call
    filled_in: Record = {}  # what it logs for a setting that was not sent

    def find(self, entry: Fields) -> list[Found]:
        """Returns each place where the entry holds its request, the most faithful first."""
        for path, pattern in self.kinds.items():
            if (kind := entry.at(path)) and not _is(kind, pattern):
                raise NotARequestError(f"not a chat request ({path.split('.')[-1]} {kind!s:.40})")
        if any(_is(entry.at(path) or "", mark) for path, mark in self.failures.items()):
            raise NotARequestError("the call failed in production")
        beside = {name: entry.first(*paths) for name, paths in self.fields.items()}
        for path in reversed(self.settings):
            beside |= {k: v for k, v in (entry.at(f"{path}.") or {}).items() if v is not None}
        if damaged := [path for path in entry.damaged() if path not in self.requests]:
            raise UnusableError(f"its {damaged[0]} is cut off or not valid JSON")
        facts = {name: entry.first(*paths) for name, paths in self.facts.items()}
        beside = {k: v for k, v in beside.items() if v is not None and v != self.filled_in.get(k)}
        places = list(filter(None, map(entry.at, self.requests)))
        # A lone text may be only the user's question, so it never stands in for a conversation.
        holders = (_holder(value, may_be_text=value is places[0]) for value in places)
        owns = (without(holder, *self.settings) for holder in holders if holder)
        found = [Found(own, beside, facts, self.is_body, self.is_trace) for own in owns]
        if _holds_prompt(body := unpacked(entry.first(*self.bodies))) and "model" in body:
            found.insert(0, Found(body, {}, facts))
        if not found:
            raise UnusableError(DATA if places else "no prompt was logged")
        return found


_ROWS = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes())
_LAYOUTS = [Layout(**row) for row in _ROWS.values()]


def layout_of(entry: Fields) -> Layout | None:
    """Returns the first layout that fits the entry."""
    for layout in _LAYOUTS:
        marked = (None not in map(entry.at, mark.split()) for mark in layout.marks)
        if entry.at("type") in layout.types or any(marked):
            return layout
    return None


def _holder(logged: Any, *, may_be_text: bool) -> Record | None:
    if _holds_prompt(value := unpacked(logged)):
        return dict(value)
    if isinstance(value, list) or is_message(value):
        return {"messages": value if isinstance(value, list) else [value]}
    return {"prompt": value} if may_be_text and isinstance(value, str) else None


def _holds_prompt(value: Any) -> bool:
    return isinstance(value, dict) and any(map(value.get, (*PROMPT_FIELDS, "previous_response_id")))


def _is(value: object, pattern: str) -> bool:
    return bool(re.fullmatch(pattern, str(value).strip(), re.IGNORECASE | re.DOTALL))
