"""The field types of YAML files, and errors that name the place, the problem and the fix."""

import re
from collections.abc import Callable, Sequence
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator
from pydantic_core import ErrorDetails

from unanchor.errors import UnanchorError, suggest
from unanchor.inputs.yaml_file import Unquoted
from unanchor.numerals import parse_number

ANCHOR_SLOT = re.compile(r"\{\{\s*anchor\s*\}\}|\{anchor\}")
MAX_MAGNITUDE = 1e100


class PlacedError(ValueError):
    """A problem with one field of the object being validated."""

    def __init__(self, problem: str, *location: str | int) -> None:
        super().__init__(problem)
        self.location = location


class StrictModel(BaseModel):
    """A mapping in a study file. Unknown keys are refused, and empty values take the default."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        for key in given:
            if key not in cls.model_fields:
                raise PlacedError(f"unknown key. {suggest(str(key), cls.model_fields)}", key)
        return {key: value for key, value in given.items() if value is not None}


def _number(value: Any) -> Any:
    number = parse_number(value) if isinstance(value, str) else value
    if number is None or isinstance(number, bool):
        raise ValueError(f"'{str(value)[:40]}' is not a number. Write one such as 1200 or 0.5.")
    if isinstance(number, int | float) and not abs(number) <= MAX_MAGNITUDE:
        raise ValueError(f"must be a finite number up to {MAX_MAGNITUDE:g}.")
    return number


def _whole(value: Any) -> Any:
    # Digits go straight to int, since a float would round a long seed.
    is_digits = isinstance(value, str) and re.fullmatch(r"[0-9]{1,30}", value)
    return int(value) if is_digits else _number(value)


def _text(value: Any) -> Any:
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return str(value).strip() if is_number or isinstance(value, str) else value


def _json(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _json(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_json(item) for item in value]
    return value.as_json() if isinstance(value, Unquoted) else value


def listed(value: Any) -> Any:
    """Lets one item stand without brackets."""
    return [value] if isinstance(value, str) else value


def named(value: Any) -> Any:
    """Lets a bare name stand for a mapping with only that name."""
    return {"name": value} if isinstance(value, str) else value


Number = Annotated[float, BeforeValidator(_number, json_schema_input_type=float | str)]
Whole = Annotated[int, BeforeValidator(_whole)]
Text = Annotated[str, BeforeValidator(_text, json_schema_input_type=str | float)]
Name = Annotated[Text, Field(min_length=1)]
Temperature = Annotated[Number, Field(ge=0, le=2)]
Cap = Annotated[Whole, Field(ge=1, le=1_000_000)]
JsonObject = Annotated[dict[str, Any], BeforeValidator(_json)]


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
