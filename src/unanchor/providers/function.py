"""The user's own function, standing where a model would."""

import asyncio
import inspect
import json
from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from decimal import Decimal
from numbers import Real

from unanchor.providers.faults import Fault
from unanchor.records import Reply, Request

Function = Callable[[Request], object]


class FunctionModel:
    def __init__(self, function: Function, threads: Executor) -> None:
        self._function = function
        self._threads = threads

    async def prepare(self) -> None:
        """A function needs no preparation."""

    async def call(self, request: Request) -> Reply:
        try:
            loop = asyncio.get_running_loop()
            result = await loop.run_in_executor(self._threads, self._function, request)
            if inspect.isawaitable(result):
                result = await result
            return Reply(reply_text(result), "stop")
        except Exception as error:
            raise Fault("rejected", f"it raised {type(error).__name__}: {error}") from error


def reply_text(result: object) -> str:
    """What a function returned, as the reply that a model might have written."""
    if isinstance(result, Real | Decimal) and not isinstance(result, bool):
        return f'{{"number": {float(result):.15e}}}'  # an exponent leaves no doubt about the point
    if isinstance(result, Mapping):
        return json.dumps(dict(result), default=str)
    if result is None or isinstance(result, str):
        return (result or "").encode(errors="replace").decode()
    raise TypeError(f"return a number, text or a mapping, not {type(result).__name__}")
