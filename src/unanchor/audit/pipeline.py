"""The user's own function as the thing audited: a whole pipeline, or a stand-in for a model."""

import hashlib
import inspect
import marshal
from collections.abc import Callable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any

from unanchor.audit.template import Passage, Slot, Template
from unanchor.errors import UnanchorError
from unanchor.providers.function import Function
from unanchor.records import Message, Request
from unanchor.study.model import Model
from unanchor.tables import Table, column_key, parse_number

Target = Callable[..., object]


def function_model(function: Target) -> Model:
    """Named after the function and its code, so that an edit does not reuse old replies."""
    name = getattr(function, "__qualname__", type(function).__name__).replace("<locals>.", "")
    code = getattr(function, "__code__", None)
    digest = hashlib.sha256(marshal.dumps(code, 2) if code else b"").hexdigest()[:8]
    return Model(name=f"function/{name}@{digest}", label=name)


def chat_messages(messages: Sequence[Message], begun_reply: str) -> list[dict[str, str]]:
    begun = [Message("assistant", begun_reply)] if begun_reply else []
    return [{"role": message.role, "content": message.content} for message in [*messages, *begun]]


def as_model(function: Target) -> Function:
    def call(request: Request) -> object:
        begun = "" if request.reason_first else request.begun_reply
        return function(chat_messages(request.messages, begun))

    return call


class Pipeline:
    """Calls a function with a case's columns. Its "prompt" is one message for each column."""

    def __init__(
        self, function: Target, table: Table, rows: Sequence[Mapping[str, object]] | None
    ) -> None:
        self._function = function
        spelled = {column_key(name): name for row in rows or () for name in row}
        columns = table.frame.columns
        parameters = inspect.signature(function).parameters.values()
        named = {column_key(p.name): p.name for p in parameters if column_key(p.name) in columns}
        required = [
            p
            for p in parameters
            if p.default is p.empty and p.kind < p.VAR_KEYWORD and p.kind != p.VAR_POSITIONAL
        ]
        self._takes_case = not named and len(required) == 1
        if not self._takes_case:
            table.require(*(column_key(p.name) for p in required))
        if self._takes_case or any(p.kind == p.VAR_KEYWORD for p in parameters):
            named = {key: spelled.get(key, key) for key in columns if key != "truth"} | named
        if not named:
            raise UnanchorError("the function takes none of the cases' columns as an argument.")
        self._names = list(named.values())
        self._originals = [_originals(table, key, spelled.get(key), rows) for key in named]

    def template(self) -> Template:
        blank = Message("user", "")
        return Template(tuple(Passage(blank, (f"{name} = ", Slot(name))) for name in self._names))

    def __call__(self, request: Request) -> object:
        case = {}
        for name, originals, message in zip(
            self._names, self._originals, request.messages, strict=True
        ):
            text = message.content.removeprefix(f"{name} = ")
            case[name] = originals[text] if text in originals else _like(originals, text)
        return self._function(case) if self._takes_case else self._function(**case)


def _originals(
    table: Table, key: str, name: str | None, rows: Sequence[Mapping[str, object]] | None
) -> dict[str, Any]:
    """What each cell's text stands for: the caller's own object, or a file's number or text."""
    texts = table.frame[key].fill_null("").to_list()
    if rows is not None and name and len(rows) == len(texts):
        return {text: row.get(name) for text, row in zip(texts, rows, strict=True)}
    if not all(parse_number(text) is not None for text in texts if text) or any(
        text[:1] == "0" and text[1:2].isdigit() for text in texts
    ):
        return {text: text for text in texts}
    numbers = table.numbers(key)
    whole = (numbers == numbers.floor()).all()
    return {
        t: int(n) if whole and n is not None else n for t, n in zip(texts, numbers, strict=True)
    }


def _like(originals: Mapping[str, Any], text: str) -> object:
    """A changed cell, in the type that its column has."""
    kinds = [value for value in originals.values() if value is not None]
    if any(isinstance(value, str) for value in kinds) or (number := parse_number(text)) is None:
        return text
    if all(isinstance(value, Integral) for value in kinds) and number.is_integer():
        return int(number)
    return number if isinstance(kinds[0], Real) else type(kinds[0])(text)
