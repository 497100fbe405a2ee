"""The user's own function, standing where a model would."""

import asyncio
import inspect
from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from dataclasses import fields, is_dataclass
from decimal import Decimal
from enum import Enum
from numbers import Real
from typing import Any

from unanchor.providers.faults import Fault
from unanchor.records import Reply, Request

Function = Callable[[Request], object]


async def call_function(
    function: Function, threads: Executor, request: Request, count: int
) -> list[Reply]:
    """Returns one reply, however many are wanted."""
    try:
        result = await asyncio.wrap_future(threads.submit(function, request))
        return [function_reply(await result if inspect.isawaitable(result) else result)]
    except Exception as error:
        raise Fault("rejected", f"it raised {type(error).__name__}: {error}") from error


def function_reply(result: object) -> Reply:
    """Text is read as a model's would be. Anything else is kept as data, in `Reply.result`."""
    data = as_data(result, is_whole=True)
    if data is None or isinstance(data, str):
        return Reply(data or "", "stop")
    return Reply("", "stop", result=data)


def is_record(thing: object) -> bool:
    """Whether this is a dataclass or a pydantic model, or an instance of one."""
    return is_dataclass(thing) or hasattr(thing, "model_dump")


def as_data(value: Any, *, is_whole: bool = False) -> Any:
    """Converts to JSON's types. Within a result, a date or any other object becomes its text."""
    if isinstance(value, Enum):
        value = value.value
    elif is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in fields(value)}
    elif hasattr(value, "model_dump"):  # pydantic
        value = value.model_dump()
    elif hasattr(value, "_asdict"):  # a named tuple
        value = value._asdict()
    elif hasattr(value, "tolist"):  # numpy
        value = value.tolist()

    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, Real | Decimal):
        number = float(value)
        return value if isinstance(value, int) else number
    if isinstance(value, Mapping):
        return {str(as_data(key)): as_data(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_data(item) for item in value]
    if is_whole and not isinstance(value, str):
        kind = type(value).__name__
        raise TypeError(f"return a number, text, a boolean, a list or a mapping, not {kind}")
    return str(value).encode(errors="replace").decode()
