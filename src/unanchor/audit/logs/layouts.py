"""Finds the request in an entry, by the rows of layouts.yaml."""

import ast
import json
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel

from unanchor.audit.messages import UnusableError, is_message
from unanchor.json_path import first_step, parse_path

Record = dict[str, Any]
PROMPT_FIELDS = ("messages", "contents", "conversations", "input", "prompts", "prompt")
DATA = "its input is data, not a prompt"
_NESTED = re.compile(r'\s*"?[{\[]')
_PYTHON_LITERAL = re.compile(r"[{\[]+'")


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
    """Undoes the flattening of objects and lists into keys such as `messages.0.role`."""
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
        fields = nested(own | fields if isinstance(own, dict) else fields)
        is_list = all(key.isdecimal() for key in fields)
        grouped[head] = [fields[key] for key in sorted(fields, key=int)] if is_list else fields
    return {key: nested(value) for key, value in flat.items() if "." not in key} | grouped


def field_at(value: Any, path: str) -> Any:
    """Returns the value at a path, through JSON text and flattened keys, or None."""
    for step in parse_path(path):
        if not isinstance(value := unpacked(value), dict):
            return None
        value = (value if step in value else nested(value)).get(step)
    return value


@dataclass(frozen=True)
class Found:
    """A request as a log holds it."""

    own: Record  # the object that holds the prompt
    beside: Record  # the request's fields that stand elsewhere in the entry
    facts: Record  # about the call: its url, name, model, provider, host, headers and input tokens
    is_body: bool  # `own` is known to be just what was sent


class Layout(BaseModel, extra="forbid"):
    marks: list[str]  # an entry has all the paths in one of these
    types: list[str] = []  # or its `type` is one of these
    requests: list[str]  # where the prompt may be, or an object that holds it
    is_body: bool = False  # such an object is just what was sent
    bodies: list[str] = []  # where a whole body may be, which then outranks all else
    settings: list[str] = []  # objects that hold nothing but settings; the first wins
    fields: dict[str, list[str]] = {}  # where single fields of the request may be
    facts: dict[str, list[str]] = {}  # where each of `Found.facts` may be
    kinds: dict[str, str] = {}  # path: its pattern in a chat request
    failures: dict[str, str] = {}  # path: its pattern in a failed call
    names: list[str] = ["prompt_name"]  # paths that say which prompt it is
    filled_in: Record = {}  # what it logs for a setting that was not sent
    encodes_input: bool = False  # even plain text is written as JSON

    @cached_property
    def _marks(self) -> list[tuple[str, list[str]]]:
        return [(first_step(mark.split()[0]), mark.split()) for mark in self.marks]

    def fits(self, record: Record) -> bool:
        return record.get("type") in self.types or any(
            head in record and all(field_at(record, path) is not None for path in paths)
            for head, paths in self._marks
        )

    def find(self, entry: Record) -> list[Found]:
        """Returns each place where the entry holds its request, the most faithful first."""
        record = _Fields(entry)
        for path, pattern in self.kinds.items():
            if (kind := record.first(path)) and not _is(kind, pattern):
                raise UnusableError(f"not a chat request ({parse_path(path)[-1]} {kind!s:.40})")
        if any(_is(record.first(path) or "", mark) for path, mark in self.failures.items()):
            raise UnusableError("the call failed in production")
        facts = {name: record.first(*paths) for name, paths in self.facts.items()}
        facts["name"] = record.first(*self.names)
        beside = {name: record.first(*paths) for name, paths in self.fields.items()}
        for path in reversed(self.settings):
            if isinstance(settings := unpacked(record.first(path)), dict):
                beside |= {name: value for name, value in settings.items() if value is not None}
        beside = {k: v for k, v in beside.items() if v is not None and v != self.filled_in.get(k)}
        places = [value for path in self.requests if (value := record.first(path))]
        # A lone text may be only the user's question, so it never stands in for a conversation.
        holders = (self._holder(value, may_be_text=value is places[0]) for value in places)
        found = [Found(own, beside, facts, self.is_body) for own in holders if own]
        if _holds_prompt(body := unpacked(record.first(*self.bodies))) and "model" in body:
            found.insert(0, Found(body, {}, facts, is_body=False))
        if not found:
            raise UnusableError(DATA if places else "no prompt was logged")
        return found

    def _holder(self, logged: Any, *, may_be_text: bool) -> Record | None:
        if _holds_prompt(value := unpacked(logged)):
            return dict(value)
        if isinstance(value, list) or is_message(value):
            return {"messages": value if isinstance(value, list) else [value]}
        if not (may_be_text and isinstance(value, str)):
            return None
        with suppress(ValueError):
            value = json.loads(value) if self.encodes_input and value[0] == '"' else value
        return {"prompt": value}


class _Fields:
    """Reads paths in one entry, and parses each JSON text on the way only once."""

    def __init__(self, entry: Record) -> None:
        self._values: dict[str, Any] = {"": entry}

    def first(self, *paths: str) -> Any:
        return next((value for path in paths if (value := self._at(path)) is not None), None)

    def _at(self, path: str) -> Any:
        if not path:
            return self._values[""]
        parent, _, key = path.rpartition(".")
        if parent not in self._values:
            self._values[parent] = nested(unpacked(self._at(parent)))
        holder = self._values[parent]
        return holder.get(key) if isinstance(holder, dict) else None


_ROWS = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes())
LAYOUTS = [Layout(**row) for row in _ROWS.values()]


def layout_of(record: Record) -> Layout | None:
    return next((layout for layout in LAYOUTS if layout.fits(record)), None)


def _holds_prompt(value: Any) -> bool:
    is_chained = isinstance(value, dict) and "previous_response_id" in value
    return is_chained or (isinstance(value, dict) and any(map(value.get, PROMPT_FIELDS)))


def _is(value: object, pattern: str) -> bool:
    return bool(re.fullmatch(pattern, str(value).strip(), re.IGNORECASE | re.DOTALL))
