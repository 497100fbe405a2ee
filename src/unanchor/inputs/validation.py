"""Turns pydantic's errors into lines that name the place, the problem and the fix."""

import re
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from unanchor.errors import UnanchorError, suggest

MOST_SHOWN = 8
Place = Callable[[Sequence[str | int]], str]
T = TypeVar("T", bound=BaseModel)

_PLAIN_WORDS = {
    "missing": "is missing. Add it.",
    "model_type": "should be a mapping of keys to values.",
    "dict_type": "should be a mapping of keys to values.",
    "list_type": "should be a list, such as [a, b].",
    "string_type": "should be text. Put quotes around it.",
    "too_short": "is empty. Give it a value.",
    "string_too_short": "is empty. Give it a value.",
    "string_pattern_mismatch": "should be the name of a variable, such as MY_API_KEY.",
}
# pydantic names each branch of a union in the location; users know only their own keys.
_BRANCH = re.compile(r"(literal|list|function-\w+)\[.*|bool|str")


def validate(kind: type[T], data: Any, place: Place) -> T:
    try:
        return kind.model_validate(data)
    except ValidationError as invalid:
        errors = invalid.errors()
    problems = {_location(error): _problem(error) for error in reversed(errors)}
    # A union reports each branch: only the deepest complaint is about what the user meant.
    parents = {location[:end] for location in problems for end in range(len(location))}
    in_order = dict.fromkeys(map(_location, errors))
    lines = [f"{place(at)}: {problems[at]}" for at in in_order if at not in parents]
    if len(lines) > MOST_SHOWN:
        lines[MOST_SHOWN:] = [f"… and {len(lines) - MOST_SHOWN} more."]
    raise UnanchorError("\n".join(lines))


def _location(error: ErrorDetails) -> tuple[str | int, ...]:
    own = (part for part in error["loc"] if not _BRANCH.fullmatch(str(part)))
    return (*own, *getattr(error.get("ctx", {}).get("error"), "location", ()))


def _problem(error: ErrorDetails) -> str:
    context = error.get("ctx", {})
    if "error" in context:
        return str(context["error"])
    if error["type"] == "literal_error":
        given = str(error["input"])[:40]
        choices = filter(None, re.findall(r"'([^']*)'", context["expected"]))
        return f"'{given}' is not allowed. {suggest(given, choices)}"
    return _PLAIN_WORDS.get(error["type"]) or f"{error['msg'].removeprefix('Input ')}."
