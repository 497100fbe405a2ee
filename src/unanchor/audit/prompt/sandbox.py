"""Evaluates Jinja and `str.format` templates, within limits on their time and memory."""

from collections.abc import Iterable, Iterator, Sized
from contextvars import ContextVar
from functools import lru_cache
from itertools import count
from typing import Any

from jinja2 import FunctionLoader, Template, TemplateSyntaxError, Undefined, meta, nodes
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment, SandboxedFormatter

from unanchor.errors import UnanchorError

MOST_CHARACTERS = 2_000_000  # in a filled message, or in any value on the way to it
MOST_STEPS = 100_000  # turns of a loop and calls, in filling one message
_steps: ContextVar[Iterator[int]] = ContextVar("steps")


def _check_size(size: float) -> None:
    if size > MOST_CHARACTERS:
        raise OverflowError(f"it makes a value longer than the limit of {MOST_CHARACTERS:,}")


def _count_step() -> None:
    if next(_steps.get()) >= MOST_STEPS:
        raise OverflowError(f"its loops and calls take more than the limit of {MOST_STEPS:,} steps")


def _counted(items: Iterable[object]) -> Iterator[object]:
    for item in items:
        _count_step()
        yield item


def _size(value: object) -> int:
    if isinstance(value, int):
        return value.bit_length()
    return len(value) if isinstance(value, Sized) else 0


def _checked(value: object) -> object:
    _check_size(_size(value))
    return value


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
    intercepted_binops = frozenset(("*", "**"))
    concat = staticmethod(_joined)  # type: ignore[assignment]

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        for value, times in ((left, right), (right, left)):
            is_repeated = isinstance(value, Sized) if operator == "*" else value is left
            if is_repeated and isinstance(times, int):
                _check_size(_size(value) * times)
        return super().call_binop(context, operator, left, right)

    def call(self, context: Context, function: Any, /, *arguments: Any, **keywords: Any) -> Any:  # type: ignore[override]
        _count_step()
        return _checked(super().call(context, function, *arguments, **keywords))


_SANDBOX = _Sandbox(
    undefined=_UnprintableUndefined,
    loader=FunctionLoader(_refuse_include),
    extensions=["jinja2.ext.loopcontrols"],
    optimized=False,  # it would evaluate constant expressions before their limits apply
)
_SANDBOX.tests["none"] = lambda value: value is None or type(value) is Undefined
_SANDBOX.filters |= {"counted": _counted, "checked": _checked}


@lru_cache(maxsize=32)
def _compiled(text: str) -> Template:
    """With every loop counted, and every assigned value checked, since it may double in a loop."""
    tree = _SANDBOX.parse(text)
    for node in list(tree.find_all((nodes.For, nodes.Assign))):
        part, name = ("iter", "counted") if isinstance(node, nodes.For) else ("node", "checked")
        setattr(node, part, nodes.Filter(getattr(node, part), name, [], [], None, None))
    return _SANDBOX.from_string(tree.set_environment(_SANDBOX).set_lineno(1))  # type: ignore[arg-type]


def jinja_variables(text: str) -> set[str]:
    try:
        return meta.find_undeclared_variables(_SANDBOX.parse(text))
    except TemplateSyntaxError as error:
        raise UnanchorError(
            f"the prompt, line {error.lineno}: not valid Jinja ({error.message}). Correct it."
        ) from None


def render_jinja(text: str, values: dict[str, object]) -> str:
    # A table does not say whether an empty cell was null or absent, so it passes for both.
    absent = {name: Undefined(name=name) for name, value in values.items() if value is None}
    _steps.set(count())
    return _compiled(text).render(values | absent)


def render_format(text: str, values: dict[str, object]) -> str:
    empty = {name: "" for name, value in values.items() if value is None}
    return _joined([SandboxedFormatter(_SANDBOX).vformat(text, (), values | empty)])
