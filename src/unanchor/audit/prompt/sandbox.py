"""Evaluates Jinja and `str.format` templates, within limits on their time and memory."""

import re
from collections.abc import Callable, Iterable, Sized
from contextvars import ContextVar
from functools import lru_cache, wraps
from typing import Any

from jinja2 import FunctionLoader, Template, TemplateSyntaxError, Undefined, meta, nodes
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment, SandboxedFormatter

from unanchor.errors import UnanchorError

MOST_CHARACTERS = 2_000_000  # in a filled message, or in any value on the way to it
MOST_STEPS = 100_000  # turns of a loop and operations, in filling one message
_PADDING = ("center", "ljust", "rjust", "zfill", "expandtabs", "indent", "batch", "slice")
_WIDTH = re.compile(r"(?:%|\{[^{}:]*:)[^\w{}]{0,3}(\d+)")  # as in %9s and {:>9}
_steps = ContextVar[int]("steps")


def _check_size(size: int) -> None:
    if size > MOST_CHARACTERS:
        raise OverflowError(f"it makes a value longer than the limit of {MOST_CHARACTERS:,}")


def _size(value: object) -> int:
    if isinstance(value, list | tuple):
        return len(value) + sum(map(_size, value))
    if isinstance(value, int):
        return value.bit_length()
    return len(value) if isinstance(value, Sized) else 0


def _step(value: Any) -> Any:
    """Counts one step, and one more for each thousand characters that it makes."""
    _check_size(size := _size(value))
    _steps.set(_steps.get() + 1 + size // 1000)
    if _steps.get() > MOST_STEPS:
        raise OverflowError(f"it takes more than the limit of {MOST_STEPS:,} steps")
    return value


def _check_widths(operation: str, *operands: object) -> None:
    """Refuses beforehand what could take gigabytes in a single step."""
    if operation in _PADDING:
        _check_size(max((each for each in operands if isinstance(each, int)), default=0))
    elif operation in ("%", "format") and isinstance(operands[0], str):
        _check_size(max(map(int, _WIDTH.findall(operands[0])), default=0))


def _with_widths_checked(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(function)
    def checked(*arguments: Any, **keywords: Any) -> Any:
        _check_widths(name, *arguments, *keywords.values())
        return function(*arguments, **keywords)

    return checked


def _joined(pieces: Iterable[str]) -> str:
    kept, size = [], 0
    for piece in pieces:
        _check_size(size := size + len(piece))
        kept.append(piece)
    return "".join(kept)


class _UnprintableUndefined(Undefined):
    """`{% if note %}` may test for a missing value, but none goes out as a silent gap."""

    __str__ = Undefined._fail_with_undefined_error


def _refuse_include(name: str) -> None:
    raise ValueError(f"{name} is another file, whose numbers would go unseen. Paste it in")


class _Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset(("*", "**", "%"))
    concat = staticmethod(_joined)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        _check_widths(operator, left)
        for value, times in ((left, right), (right, left)):
            is_repeated = isinstance(value, Sized) if operator == "*" else value is left
            if operator != "%" and is_repeated and isinstance(times, int):
                _check_size(_size(value) * times)
        return super().call_binop(context, operator, left, right)

    def call(self, context: Context, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
        method = getattr(function, "__wrapped__", function)  # Jinja wraps `str.format`
        owner, name = getattr(method, "__self__", None), getattr(method, "__name__", "")
        _check_widths(name, owner, *arguments, *keywords.values())
        return _step(super().call(context, function, *_step(arguments), **keywords))


_SANDBOX = _Sandbox(
    undefined=_UnprintableUndefined,
    loader=FunctionLoader(_refuse_include),
    extensions=["jinja2.ext.loopcontrols"],
    optimized=False,  # it would evaluate constant expressions before their limits apply
)
_SANDBOX.globals.pop("lipsum")  # random text would differ between two probes
_SANDBOX.tests["none"] = lambda value: value is None or type(value) is Undefined
_SANDBOX.filters |= {name: _with_widths_checked(name, f) for name, f in _SANDBOX.filters.items()}
_SANDBOX.filters |= {"steps": lambda items: map(_step, items), "step": _step}


@lru_cache(maxsize=32)
def _compiled(text: str) -> Template:
    """Each turn of a loop counts as a step, and so does each assignment, since it may double."""
    tree = _SANDBOX.parse(text)
    for node in list(tree.find_all((nodes.For, nodes.Assign))):
        part, name = ("iter", "steps") if isinstance(node, nodes.For) else ("node", "step")
        setattr(node, part, nodes.Filter(getattr(node, part), name, [], [], None, None))
    return _SANDBOX.from_string(tree.set_environment(_SANDBOX).set_lineno(1))  # type: ignore[arg-type]


@lru_cache(maxsize=32)
def jinja_slots(text: str) -> list[str]:
    try:
        names = meta.find_undeclared_variables(_SANDBOX.parse(text))
    except TemplateSyntaxError as error:
        raise UnanchorError(
            f"the prompt, line {error.lineno}: not valid Jinja ({error.message}). Correct it."
        ) from None
    return sorted(names, key=lambda name: (text.find(name), name))


def render_jinja(text: str, values: dict[str, object]) -> str:
    # A table does not say whether an empty cell was null or absent, so it passes for both.
    absent = {name: Undefined(name=name) for name, value in values.items() if value is None}
    _steps.set(0)
    return _compiled(text).render(values | absent)


def render_format(text: str, values: dict[str, object]) -> str:
    _check_widths("format", text)
    empty = {name: "" for name, value in values.items() if value is None}
    return _joined([SandboxedFormatter(_SANDBOX).vformat(text, (), values | empty)])
