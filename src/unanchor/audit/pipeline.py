"""The user's own function as the thing audited: a whole pipeline, or a stand-in for a model."""

import hashlib
import inspect
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import partial
from numbers import Integral, Real
from types import CodeType
from typing import Any

from unanchor.audit.cases import cell_number, decimal_mark
from unanchor.audit.template import Passage, Slot, Template
from unanchor.errors import UnanchorError
from unanchor.providers.function import Function
from unanchor.records import Message, Request
from unanchor.study.model import Model
from unanchor.tables import Table, column_key, parse_number

Target = Callable[..., object]
_PADDED = re.compile(r"0\d")  # a code such as 007, which is text


def function_model(function: Target) -> Model:
    """Named after the function and its code, so that an edit does not reuse old replies."""
    name = getattr(function, "__qualname__", type(function).__name__).replace("<locals>.", "")
    digest = hashlib.sha256(b"\0".join(_makings(function, depth=4))).hexdigest()[:8]
    return Model(name=f"function/{name}@{digest}", label=name)


def _makings(thing: object, depth: int) -> Iterator[bytes]:
    """Its code and the plain values bound to it, through decorators, partials and closures."""
    if isinstance(thing, str | bytes | Real | None):
        yield repr(thing).encode(errors="replace")
    elif depth and callable(thing):
        parts: list[object] = [getattr(thing, "__wrapped__", None)]
        if isinstance(thing, partial):
            parts += [thing.func, *thing.args, *thing.keywords.values()]
        elif code := getattr(thing, "__code__", None):
            yield from _code_parts(code)
            parts += getattr(thing, "__defaults__", None) or ()
            for cell in getattr(thing, "__closure__", None) or ():
                with suppress(ValueError):  # not yet assigned
                    parts.append(cell.cell_contents)
        else:
            parts.append(type(thing).__call__)
        for part in parts:
            yield from _makings(part, depth - 1)


def _code_parts(code: CodeType) -> Iterator[bytes]:
    """Without its file and line, which change while its meaning does not."""
    yield code.co_code + repr(code.co_names).encode()
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _code_parts(constant)
        else:
            yield ascii(
                sorted(map(repr, constant)) if isinstance(constant, frozenset) else constant
            ).encode()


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
        self._columns = {
            name: _Column(table, key, spelled.get(key), rows) for key, name in named.items()
        }

    def template(self) -> Template:
        blank = Message("user", "")
        return Template(tuple(Passage(blank, (f"{name} = ", Slot(name))) for name in self._columns))

    def __call__(self, request: Request) -> object:
        case = {
            name: column.value(message.content.removeprefix(f"{name} = "))
            for (name, column), message in zip(self._columns.items(), request.messages, strict=True)
        }
        return self._function(case) if self._takes_case else self._function(**case)


class _Column:
    """What each cell's text stands for: the caller's own object, or a file's number or text."""

    def __init__(
        self, table: Table, key: str, name: str | None, rows: Sequence[Mapping[str, object]] | None
    ) -> None:
        texts: list[str] = table.frame[key].fill_null("").to_list()
        values: list[Any] = list(texts)
        is_numeric = all(parse_number(t) is not None and not _PADDED.match(t) for t in texts if t)
        self._decimal = decimal_mark(table, key, texts) if is_numeric else None
        if rows is not None and name and len(rows) == len(texts):
            values = [row.get(name) for row in rows]
        elif is_numeric:
            numbers = table.numbers(key)
            values = (
                numbers.cast(int) if (numbers == numbers.floor()).all() else numbers
            ).to_list()
        self._originals = dict(zip(texts, values, strict=True))
        self._kinds = {type(value) for value in values if value is not None}

    def value(self, text: str) -> object:
        """A changed cell gets the type that its column has."""
        if text in self._originals:
            return self._originals[text]
        found = cell_number(text, self._decimal)
        if found is None or not all(issubclass(kind, Real | Decimal) for kind in self._kinds):
            return text
        number = found.numeral.value
        if all(issubclass(kind, Integral) for kind in self._kinds) and number.is_integer():
            return int(number)
        return Decimal(text) if Decimal in self._kinds else number
