"""The user's own function as the thing audited: a whole pipeline, or a stand-in for a model."""

import inspect
import re
import sys
from copy import deepcopy
from pathlib import Path
from typing import Any

from unanchor.audit.options import UserFunction
from unanchor.audit.prompt.cases import CaseTable
from unanchor.audit.prompt.prompt_file import chat_messages
from unanchor.audit.prompt.template import Template
from unanchor.audit.rewrite.redaction import WITHHELD
from unanchor.errors import UnanchorError, suggest
from unanchor.inputs import column_key
from unanchor.providers.function import Function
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
