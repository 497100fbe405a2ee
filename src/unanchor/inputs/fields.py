"""The field types that every part of a study shares."""

import re
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from unanchor.errors import suggest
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
