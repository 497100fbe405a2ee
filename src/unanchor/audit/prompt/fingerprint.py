"""Names a function after what it is made of, so that a changed one does not reuse old replies."""

import hashlib
import inspect
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from numbers import Real
from types import CodeType

from unanchor.audit.options import UserFunction
from unanchor.providers.model import Model

_DEPTH = 4
_MOST_ITEMS = 1000


def function_model(function: UserFunction, source: bytes = b"") -> Model:
    name = getattr(function, "__qualname__", type(function).__name__).replace("<locals>.", "")
    parts = b"\0".join(_makings(function, _DEPTH)) + source
    return Model(name=f"function/{name}@{hashlib.sha256(parts).hexdigest()[:8]}", label=name)


def _makings(thing: object, depth: int) -> Iterator[bytes]:
    """Its code and the values bound to it, through decorators, partials, closures and `self`."""
    if isinstance(thing, str | bytes | Real | None):
        yield repr(thing).encode(errors="replace")
    elif depth and callable(thing):
        yield from _callable_makings(thing, depth)
    elif depth:
        yield from _state(thing, depth)


def _callable_makings(function: UserFunction, depth: int) -> Iterator[bytes]:
    parts: list[object] = [getattr(function, "__wrapped__", None)]
    if isinstance(function, partial):
        parts += [function.func, *function.args, *function.keywords.values()]
    elif code := getattr(function, "__code__", None):
        yield from _code_parts(code)
        parts += getattr(function, "__defaults__", None) or ()
        parts += (getattr(function, "__kwdefaults__", None) or {}).values()
        for cell in getattr(function, "__closure__", None) or ():
            with suppress(ValueError):  # not yet assigned
                # A list or set in a closure is nearly always a record of the calls so far.
                if not isinstance(cell.cell_contents, list | set):
                    parts.append(cell.cell_contents)
        if inspect.ismethod(function):
            yield from _state(function.__self__, depth)
    else:
        parts.append(type(function).__call__)
        yield from _state(function, depth)
    for part in parts:
        yield from _makings(part, depth - 1)


def _state(thing: object, depth: int) -> Iterator[bytes]:
    """The items of a container, or the attributes of an object."""
    if isinstance(thing, Mapping):
        items = [part for item in thing.items() for part in item]
    elif isinstance(thing, list | tuple):
        items = list(thing)
    elif isinstance(thing, set | frozenset):
        items = sorted((item for item in thing if isinstance(item, str | Real)), key=repr)
    elif inspect.ismodule(thing) or inspect.isclass(thing):
        items = []
    else:
        items = list(getattr(thing, "__dict__", {}).values())
        items += [getattr(thing, slot, None) for slot in getattr(thing, "__slots__", ())]
    for item in items[:_MOST_ITEMS]:
        yield from _makings(item, depth - 1)


def _code_parts(code: CodeType) -> Iterator[bytes]:
    """Without its file and line, which change while its meaning does not."""
    yield code.co_code + repr(code.co_names).encode()
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _code_parts(constant)
        elif isinstance(constant, frozenset):
            yield ascii(sorted(map(repr, constant))).encode()
        else:
            yield ascii(constant).encode()
