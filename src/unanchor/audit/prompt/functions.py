"""The user's own function as the thing audited: a whole pipeline, or a stand-in for a model."""

import hashlib
import inspect
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from copy import deepcopy
from functools import partial
from importlib import import_module
from numbers import Real
from pathlib import Path
from types import CodeType, ModuleType, NoneType
from typing import Any, get_args

from pydantic import TypeAdapter

from unanchor.audit.options import UserFunction
from unanchor.audit.prompt.cases import CaseTable
from unanchor.audit.prompt.prompt_file import chat_messages
from unanchor.audit.prompt.template import Template
from unanchor.audit.rewrite.withholding import WITHHELD
from unanchor.errors import UnanchorError, suggest
from unanchor.inputs.values import column_key
from unanchor.providers.function import Function, is_record
from unanchor.providers.model import Model
from unanchor.records import Message, Request

_NAMED = re.compile(r"(?P<place>.+\.py|[\w.]+):(?P<name>[\w.]+)")
_HASH_DEPTH, _HASHED_ITEMS = 4, 1000


def named_function(path: Path) -> tuple[UserFunction, bytes] | None:
    """The function that `app.py:function` or `package.module:function` names, and its source."""
    if path.exists() or not (found := _NAMED.fullmatch(str(path))):
        if path.suffix == ".py":
            raise UnanchorError(f"{path}: name the function to audit, as in {path}:estimate.")
        return None
    place, name = found["place"], found["name"]
    if place.endswith(".py") and not Path(place).is_file():
        raise UnanchorError(f"{place}: no such file. Check the path.")
    sys.path.append(str(Path.cwd()))
    try:
        module = _run_file(Path(place)) if place.endswith(".py") else import_module(place)
    except (Exception, SystemExit) as error:
        raise UnanchorError(
            f"{place}: importing it raised {type(error).__name__}: {error}. Correct that first."
        ) from None
    function: Any = module
    for attribute in name.split("."):
        function = getattr(function, attribute, None)
    if not callable(function):
        known = [each for each, thing in vars(module).items() if inspect.isfunction(thing)]
        raise UnanchorError(f"{place}: has no function '{name}'. {suggest(name, known)}")
    file = Path(getattr(module, "__file__", None) or "")
    return function, file.read_bytes() if file.is_file() else b""


def _run_file(file: Path) -> ModuleType:
    folder = file.resolve().parent
    root = next(each for each in (folder, *folder.parents) if not (each / "__init__.py").exists())
    sys.path.insert(0, str(root))  # as Python does for a script, or for a module of a package
    sys.path.append(str(folder))
    module = ModuleType(file.stem)
    module.__file__, module.__package__ = str(file), ".".join(folder.relative_to(root).parts)
    sys.modules.setdefault(file.stem, module)
    exec(compile(file.read_bytes(), file, "exec"), vars(module))
    return module


def as_model(function: UserFunction) -> Function:
    def call(request: Request) -> object:
        begun = "" if request.reason_first else request.begun_reply
        return function(chat_messages(request.messages, begun))

    return call


class Pipeline:
    """Calls a function with a case's columns. Its "prompt" is one message for each column."""

    def __init__(self, function: UserFunction, source: CaseTable) -> None:
        self._function, columns = function, source.table.frame.columns
        parameters = _parameters(function)
        required = _required(parameters)
        is_whole_case = len(required) == 1 and column_key(required[0].name) not in columns
        self.takes = "case" if is_whole_case else "keywords"
        # What turns the columns into the function's only argument, if it takes the whole case.
        self._case_type: Callable[..., object] | None = None
        if is_whole_case:
            types = (required[0].annotation, type(source.rows[0]) if source.rows else dict)
            self._case_type = next(filter(is_record, types), dict)
            parameters = [] if self._case_type is dict else _parameters(self._case_type)
        source.table.require(*(column_key(each.name) for each in _required(parameters)))
        self._parameters = {column_key(each.name): each for each in parameters}
        names = {key: each.name for key, each in self._parameters.items() if key in columns}
        if self._case_type is dict or any(p.kind == p.VAR_KEYWORD for p in parameters):
            spellings = source.spellings()
            names = {key: spellings.get(key, key) for key in columns if key != "truth"} | names
        if not names:
            raise UnanchorError("the function takes none of the cases' columns as an argument.")
        self._columns = {name: source.column(name) for name in names.values()}
        self._types = {each.name: each.annotation for each in parameters}

    def template(self) -> Template:
        return Template(
            tuple(Message("user", f"{name} = {{{{{name}}}}}") for name in self._columns)
        )

    def accepts_none(self, column: str) -> bool:
        """Whether the function says that it can do without this argument."""
        parameter = self._parameters.get(column_key(column))
        return parameter is not None and (
            parameter.default is None or NoneType in get_args(parameter.annotation)
        )

    def __call__(self, request: Request) -> object:
        texts = (message.content.partition(" = ")[2] for message in request.messages)
        case = {
            name: self._argument(name, text)
            for name, text in zip(self._columns, texts, strict=True)
        }
        if self._case_type:
            return self._function(self._case_type(**case))
        return self._function(**case)

    def _argument(self, name: str, text: str) -> object:
        if text == WITHHELD:
            return None
        wanted, value = self._types.get(name, object), self._columns[name].value(text)
        if wanted is str:
            return text
        if isinstance(value, dict | list) or is_record(value):
            value = deepcopy(value)  # the function may change it, as by appending to a history
        return TypeAdapter(wanted).validate_python(value) if _holds_a_record(wanted) else value


def _parameters(function: UserFunction) -> list[inspect.Parameter]:
    with suppress(NameError):  # a type that is imported only for the type checker
        return list(inspect.signature(function, eval_str=True).parameters.values())
    return list(inspect.signature(function).parameters.values())


def _required(parameters: list[inspect.Parameter]) -> list[inspect.Parameter]:
    single = (p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD))
    return [each for each in single if each.default is each.empty]


def _holds_a_record(annotation: object) -> bool:
    return is_record(annotation) or any(map(_holds_a_record, get_args(annotation)))


def function_model(function: UserFunction, source: bytes = b"") -> Model:
    """Names a function by a hash of it, so that a changed one does not resume the old one's run."""
    name = getattr(function, "__qualname__", type(function).__name__).replace("<locals>.", "")
    parts = b"\0".join(_hash_inputs(function, _HASH_DEPTH)) + source
    return Model(name=f"function/{name}@{hashlib.sha256(parts).hexdigest()[:8]}", label=name)


def _hash_inputs(thing: object, depth: int) -> Iterator[bytes]:
    """Its code and the values bound to it, through decorators, partials, closures and `self`."""
    if isinstance(thing, str | bytes | Real | None):
        yield ascii(thing).encode()
    elif depth or isinstance(thing, CodeType):
        for part in _parts(thing)[:_HASHED_ITEMS]:
            yield from _hash_inputs(part, depth if isinstance(thing, CodeType) else depth - 1)


def _parts(thing: Any) -> list[object]:
    if isinstance(thing, CodeType):  # without its file and line, which do not change its meaning
        return [thing.co_code, *thing.co_names, *thing.co_consts]
    if isinstance(thing, Mapping):
        return [part for item in thing.items() for part in item]
    if isinstance(thing, list | tuple):
        return list(thing)
    if isinstance(thing, set | frozenset):
        return sorted((item for item in thing if isinstance(item, str | Real)), key=repr)
    if isinstance(thing, partial):
        return [thing.func, *thing.args, *_parts(thing.keywords)]
    if inspect.ismethod(thing):
        return [thing.__func__, *_parts(thing.__self__)]
    if inspect.isfunction(thing):
        parts = [thing.__code__, *(thing.__defaults__ or ()), *_parts(thing.__kwdefaults__ or {})]
        for cell in thing.__closure__ or ():
            with suppress(ValueError):  # not yet assigned
                # A list or set in a closure is nearly always a record of the calls so far.
                if not isinstance(cell.cell_contents, list | set):
                    parts.append(cell.cell_contents)
        return parts
    if inspect.ismodule(thing) or inspect.isclass(thing):
        return []
    slots = [getattr(thing, slot, None) for slot in getattr(thing, "__slots__", ())]
    call = [type(thing).__call__] if callable(thing) else []
    return [*call, *getattr(thing, "__dict__", {}).values(), *slots]
