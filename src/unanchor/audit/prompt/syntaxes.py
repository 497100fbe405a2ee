"""The ways of writing a template: where its placeholders are, and how they are filled."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

from unanchor.errors import UnanchorError
from unanchor.inputs import cell_text, column_key
from unanchor.json_path import first_step

if TYPE_CHECKING:
    from jinja2 import Environment, Template

Values = Mapping[str, object]  # by column key
_PLAIN = re.compile(r'(\{\{\s*(?:"(?:\{\{?|\}\}?)"|[^{}\n"]{1,100}?)\s*\}\})')
_FORMAT = re.compile(r"(\{\{|\}\}|\{(?:[^{}]|\{[^{}]*\})*\})")
_JINJA = re.compile(r"(\{\{.*?\}\}|\{%.*?%\}|\{#.*?#\})", re.DOTALL)
_STEP = re.compile(r"[^.\[\]]+")


@dataclass(frozen=True)
class Syntax:
    name: str
    placeholder: re.Pattern[str]  # one group, around the whole of it
    slots: Callable[[str], list[str]]  # the columns that a text uses, as it spells them
    fill: Callable[[str, Values], str]

    def split(self, text: str) -> list[str]:
        """Literal text and placeholders in turn."""
        return _split(self.placeholder, text)


@lru_cache(maxsize=32)
def _split(placeholder: re.Pattern[str], text: str) -> list[str]:
    return placeholder.split(text)


def _plain_slots(text: str) -> list[str]:
    names = (part[2:-2].strip() for part in _split(_PLAIN, text)[1::2])
    return [name for name in names if not name.startswith('"')]


def _fill_plain(text: str, values: Values) -> str:
    def filled(name: str) -> str:
        if name.startswith('"'):  # {{"{{"}} writes literal braces
            return name.strip('"')
        if column_key(name) in values:
            return cell_text(values[column_key(name)])
        return cell_text(_nested(name, values))

    parts = _split(_PLAIN, text)
    return "".join(filled(part[2:-2].strip()) if n % 2 else part for n, part in enumerate(parts))


def _nested(path: str, values: Values) -> object:
    try:
        column, *steps = _STEP.findall(path)
        value: Any = values[column_key(column)]
        value = json.loads(value) if isinstance(value, str) else value
        for step in steps:
            value = value[int(step)] if isinstance(value, list | tuple) else value[step]
    except (LookupError, ValueError, TypeError):
        raise UnanchorError(f"the case has no '{path}'. Add it, or correct the slot.") from None
    return value


@cache
def _sandbox() -> "Environment":
    from jinja2 import FunctionLoader, Undefined
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    class UnprintableUndefined(Undefined):
        """`{% if note %}` may test for a missing value, but none goes out as a silent gap."""

        __str__ = Undefined._fail_with_undefined_error

    def refuse(name: str) -> None:
        raise ValueError(f"{name} is another file, whose numbers would go unseen. Paste it in")

    sandbox = ImmutableSandboxedEnvironment(
        undefined=UnprintableUndefined,
        loader=FunctionLoader(refuse),
        extensions=["jinja2.ext.loopcontrols"],
    )
    sandbox.tests["none"] = lambda value: value is None or type(value) is Undefined
    return sandbox


@lru_cache(maxsize=32)
def _compiled(text: str) -> "Template":
    return _sandbox().from_string(text)


@lru_cache(maxsize=32)
def _jinja_slots(text: str) -> list[str]:
    from jinja2 import TemplateSyntaxError, meta

    try:
        names = meta.find_undeclared_variables(_sandbox().parse(text))
    except TemplateSyntaxError as error:
        raise UnanchorError(
            f"the prompt, line {error.lineno}: not valid Jinja ({error.message}). Correct it."
        ) from None
    return sorted(names, key=lambda name: (text.find(name), name))


def _format_slots(text: str) -> list[str]:
    from string import Formatter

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


def _render_format(text: str, named: dict[str, object]) -> str:
    from jinja2.sandbox import SandboxedFormatter

    return SandboxedFormatter(_sandbox()).vformat(text, (), named)


def _render_jinja(text: str, named: dict[str, object]) -> str:
    from jinja2 import Undefined

    # A table does not say whether an empty cell was null or absent, so it passes for both.
    absent = {name: Undefined(name=name) for name, value in named.items() if value is None}
    return _compiled(text).render(named | absent)


PLAIN = Syntax("plain", _PLAIN, _plain_slots, _fill_plain)
# A logged request, which is sent as it stands.
VERBATIM = Syntax("verbatim", re.compile(r"((?!))"), lambda _: [], lambda text, _: text)
SYNTAXES = {
    "plain": PLAIN,
    "jinja": Syntax("jinja", _JINJA, _jinja_slots, _evaluating(_jinja_slots, _render_jinja)),
    "format": Syntax("format", _FORMAT, _format_slots, _evaluating(_format_slots, _render_format)),
}
