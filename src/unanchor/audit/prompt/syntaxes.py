"""The ways of writing a template: where its placeholders are, and how they are filled."""

import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from string import Formatter

from unanchor.audit.prompt.sandbox import jinja_slots, render_format, render_jinja
from unanchor.errors import UnanchorError
from unanchor.inputs.values import cell_text, column_key
from unanchor.json_path import first_step, parse_path, value_at

Values = Mapping[str, object]  # by column key
_PLAIN = re.compile(r'(\{\{\s*(?:"(?:\{\{?|\}\}?)"|[^{}\n"]{1,100}?)\s*\}\})')
_FORMAT = re.compile(r"(\{\{|\}\}|\{(?:[^{}]|\{[^{}]*\})*\})")
_JINJA = re.compile(r"(\{\{.*?\}\}|\{%.*?%\}|\{#.*?#\})", re.DOTALL)
_ABSENT = object()
_split_plain = lru_cache(maxsize=32)(_PLAIN.split)


@dataclass(frozen=True)
class Syntax:
    name: str
    placeholder: re.Pattern[str]  # one group, around the whole of it
    slots: Callable[[str], list[str]]  # the columns that a text uses, as it spells them
    fill: Callable[[str, Values], str]
    escapes: Mapping[str, str] = field(compare=False)  # how it writes literal braces

    def split(self, text: str) -> list[str]:
        """Literal text and placeholders in turn."""
        return self.placeholder.split(text)

    def escape(self, text: str) -> str:
        for braces, written in self.escapes.items():
            text = text.replace(braces, written)
        return text


def _plain_slots(text: str) -> list[str]:
    names = (part[2:-2].strip() for part in _split_plain(text)[1::2])
    return [name for name in names if not name.startswith('"')]


def _fill_plain(text: str, values: Values) -> str:
    def filled(name: str) -> str:
        if name.startswith('"'):  # {{"{{"}} writes literal braces
            return name.strip('"')
        if column_key(name) in values:
            return cell_text(values[column_key(name)])
        return cell_text(_nested(name, values))

    parts = _split_plain(text)
    return "".join(filled(part[2:-2].strip()) if n % 2 else part for n, part in enumerate(parts))


def _nested(path: str, values: Values) -> object:
    column, *steps = parse_path(path) or ("",)
    cell = values.get(column_key(str(column)))
    with suppress(ValueError):
        cell = json.loads(cell) if isinstance(cell, str) else cell
    if not steps or (value := value_at(cell, steps, _ABSENT)) is _ABSENT:
        raise UnanchorError(f"the case has no '{path}'. Add it, or correct the slot.")
    return value


def _format_slots(text: str) -> list[str]:
    try:
        names = [name for _, name, _, _ in Formatter().parse(text) if name is not None]
        if odd := [name for name in names if not re.match(r"\w", name)]:
            raise ValueError(f"{{{odd[0]}}} names no column")
        return list(map(first_step, names))
    except ValueError as error:
        raise UnanchorError(
            f"the prompt is not valid for str.format ({error}). Write literal braces as {{{{ }}}}."
        ) from None


def _evaluating(
    slots: Callable[[str], list[str]], render: Callable[[str, dict[str, object]], str]
) -> Callable[[str, Values], str]:
    def fill(text: str, values: Values) -> str:
        named = {name: values[key] for name in slots(text) if (key := column_key(name)) in values}
        try:
            return render(text, named)
        except Exception as error:  # a template's expressions can raise anything
            raise UnanchorError(
                f"the prompt cannot be filled ({type(error).__name__}: {error}). Correct the "
                "template or the case."
            ) from None

    return fill


PLAIN = Syntax("plain", _PLAIN, _plain_slots, _fill_plain, {"{{": '{{"{{"}}'})
JINJA = Syntax(
    "jinja", _JINJA, jinja_slots, _evaluating(jinja_slots, render_jinja), {"{": '{{"{"}}'}
)
FORMAT = Syntax(
    "format",
    _FORMAT,
    _format_slots,
    _evaluating(_format_slots, render_format),
    {"{": "{{", "}": "}}"},
)
# A logged request, which is sent as it stands.
VERBATIM = Syntax("verbatim", re.compile(r"((?!))"), lambda _: [], lambda text, _: text, {})
SYNTAXES = {each.name: each for each in (PLAIN, JINJA, FORMAT)}
