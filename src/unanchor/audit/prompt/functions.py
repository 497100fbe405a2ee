"""The user's own function as the thing audited: a whole pipeline, or a stand-in for a model."""

import hashlib
import inspect
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from copy import deepcopy
from functools import partial
from numbers import Real
from pathlib import Path
from types import CodeType
from typing import Any

from unanchor.audit.options import UserFunction
from unanchor.audit.prompt.cases import CaseTable
from unanchor.audit.prompt.prompt_file import chat_messages
from unanchor.audit.prompt.template import Template
from unanchor.audit.rewrite.redaction import WITHHELD
from unanchor.errors import UnanchorError, suggest
from unanchor.inputs import column_key
from unanchor.providers.function import Function
from unanchor.providers.model import Model
from unanchor.records import Message, Request

_IN_A_FILE = re.compile(r"(?P<file>.+\.py):(?P<name>[\w.]+)")


def named_function(path: Path) -> tuple[UserFunction, bytes] | None:
    """The function that `app.py:function` names, with its file's source."""
    if not (found := _IN_A_FILE.fullmatch(str(path))):
        if path.suffix == ".py":
            raise UnanchorError(f"{path}: name the function to audit, as in {path}:estimate.")
        return None
    file, (first, *attributes) = Path(found["file"]), found["name"].split(".")
    if not file.is_file():
        raise UnanchorError(f"{file}: no such file. Check the path.")
    folder = file.resolve().parent
    root = next(each for each in (folder, *folder.parents) if not (each / "__init__.py").exists())
    sys.path.insert(0, str(root))  # as Python does for a script, or for a module of a package
    sys.path += [str(folder), str(Path.cwd())]
    try:
        module = type(sys)(file.stem)
        module.__file__, module.__package__ = str(file), ".".join(folder.relative_to(root).parts)
        sys.modules.setdefault(file.stem, module)
        exec(compile(file.read_bytes(), file, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise UnanchorError(
            f"{file}: importing it raised {type(error).__name__}: {error}. Correct that first."
        ) from None
    function: Any = getattr(module, first, None)
    for attribute in attributes:
        function = getattr(function, attribute, None)
    if not callable(function):
        known = [name for name, thing in vars(module).items() if inspect.isfunction(thing)]
        raise UnanchorError(f"{file}: has no function '{found['name']}'. {suggest(first, known)}")
    return function, file.read_bytes()


def as_model(function: UserFunction) -> Function:
    def call(request: Request) -> object:
        begun = "" if request.reason_first else request.begun_reply
        return function(chat_messages(request.messages, begun))

    return call


class Pipeline:
    """Calls a function with a case's columns. Its "prompt" is one message for each column."""

    def __init__(self, function: UserFunction, source: CaseTable) -> None:
        self._function = function
        columns, spellings = source.table.frame.columns, source.spellings()
        parameters = inspect.signature(function).parameters.values()
        named = {column_key(p.name): p.name for p in parameters if column_key(p.name) in columns}
        variadic = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
        required = [p for p in parameters if p.default is p.empty and p.kind not in variadic]
        self._takes_case = len(required) == 1 and column_key(required[0].name) not in named
        self.takes = "case" if self._takes_case else "keywords"
        if not self._takes_case:
            source.table.require(*(column_key(p.name) for p in required))
        every = {key: spellings.get(key, key) for key in columns if key != "truth"}
        if self._takes_case:
            named = every
        elif any(p.kind == p.VAR_KEYWORD for p in parameters):
            named = every | named
        if not named:
            raise UnanchorError("the function takes none of the cases' columns as an argument.")
        self._columns = {name: source.column(name) for name in named.values()}

    def template(self) -> Template:
        return Template(
            tuple(Message("user", f"{name} = {{{{{name}}}}}") for name in self._columns)
        )

    def __call__(self, request: Request) -> object:
        texts = (message.content.partition(" = ")[2] for message in request.messages)
        case = {
            name: None if text == WITHHELD else column.value(text)
            for (name, column), text in zip(self._columns.items(), texts, strict=True)
        }
        # The function may change what it is given, as by appending to a history.
        case |= {name: deepcopy(v) for name, v in case.items() if isinstance(v, dict | list)}
        return self._function(case) if self._takes_case else self._function(**case)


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
