"""Declares each option once, for the command, the Python function and its docstring.

Nothing heavy is imported here, so that `--help` stays quick.
"""

import inspect
import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import MISSING, Field, dataclass, field, fields
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from unanchor.errors import UnanchorError

Arguments = ParamSpec("Arguments")
Record = TypeVar("Record", bound="Options")
Result = TypeVar("Result")
REQUIRED: Any = MISSING


@dataclass(frozen=True)
class Declaration:
    help: str
    metavar: str = ""
    flag: str = ""  # where it is not the field's own name
    typed_as: Any = None  # the command line's type, where Python takes more forms than it does
    limits: Mapping[str, float] = field(default_factory=dict)  # pydantic's gt, ge and le
    is_argument: bool = False  # positional on the command line
    python_help: str = ""  # what more there is to say in Python
    python_only: bool = False


def option(default: Any, help: str, metavar: str = "", **details: Any) -> Any:
    """A field of an `Options` record.

    A default of `()` makes it repeatable, and one of `{}` makes it a repeatable NAME=VALUE.
    """
    metadata = {Declaration: Declaration(help, metavar, **details)}
    if default == {}:
        return field(default_factory=dict, metadata=metadata)
    return field(default=default, metadata=metadata)


def default_of(declared: Field[Any]) -> Any:
    return {} if declared.default_factory is dict else declared.default


@dataclass(frozen=True)
class Options:
    """None stands for an option's default, and one item may stand for a list of them."""

    @classmethod
    def declarations(cls) -> Iterator[tuple[Field[Any], Declaration]]:
        """Positional fields first, then each record's own before those that it inherits."""
        owners = [vars(owner).get("__annotations__", {}) for owner in cls.__mro__]
        order = list(dict.fromkeys(name for names in owners for name in names))
        for each in sorted(fields(cls), key=lambda f: (f.kw_only, order.index(f.name))):
            if Declaration in each.metadata:
                yield each, each.metadata[Declaration]

    def __post_init__(self) -> None:
        for each, declaration in self.declarations():
            value, default = getattr(self, each.name), default_of(each)
            if value is None and default is not REQUIRED:
                value = default
            elif default == ():
                value = (value,) if isinstance(value, str | Mapping) else tuple(value)
            elif default == {} and not isinstance(value, Mapping):
                raise UnanchorError(f"{each.name} must be a mapping, from a name to its setting.")
            elif not (declaration.typed_as or default == {} or value is default):
                value = _checked(each, declaration, value)
            object.__setattr__(self, each.name, value)


def flag_of(declared: Field[Any], declaration: Declaration) -> str:
    return declaration.flag or f"--{declared.name.replace('_', '-')}"


def _checked(declared: Field[Any], declaration: Declaration, value: object) -> object:
    from typing import Annotated

    import pydantic

    limits: dict[str, Any] = dict(declaration.limits)
    kind: Any = Annotated[declared.type, pydantic.Field(**limits)]
    config = pydantic.ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True)
    try:
        return pydantic.TypeAdapter(kind, config=config).validate_python(value)
    except pydantic.ValidationError as invalid:
        problem = invalid.errors()[0]["msg"].removeprefix("Input ")
        raise UnanchorError(f"{flag_of(declared, declaration)} {problem}.") from None


def with_options(
    record: Callable[Arguments, Record],
) -> Callable[[Callable[[Record], Result]], Callable[Arguments, Result]]:
    """Gives `work(options)` the record's fields as its arguments, and documents them."""

    def decorate(work: Callable[[Record], Result]) -> Callable[Arguments, Result]:
        @wraps(work)
        def function(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
            __tracebackhide__ = True
            return work(record(*arguments, **keywords))

        returned = inspect.signature(work).return_annotation
        signature = inspect.signature(record).replace(return_annotation=returned)
        summary, returns, rest = (inspect.getdoc(work) or "").partition("Returns:")
        vars(function)["__signature__"] = signature
        function.__doc__ = f"{summary.rstrip()}\n\nArgs:\n{_documented(record)}\n\n{returns}{rest}"
        return function

    return decorate


def _documented(record: Any) -> str:
    return "\n".join(
        textwrap.fill(
            f"{each.name}: {declaration.help} {declaration.python_help}",
            96,
            initial_indent=" " * 4,
            subsequent_indent=" " * 8,
        )
        for each, declaration in record.declarations()
    )


MAX_CONCURRENCY = 4096


@dataclass(frozen=True, kw_only=True)
class CallOptions(Options):
    concurrency: int | None = option(
        None,
        "Calls in flight for each provider: 16 by default, and 1 for a function.",
        "N",
        limits={"ge": 1, "le": MAX_CONCURRENCY},
    )
    timeout: float = option(300.0, "The deadline of one call.", "SECONDS", limits={"gt": 0})
    max_cost: float | None = option(
        None, "The most that this folder may ever cost, in US dollars.", "USD", limits={"ge": 0}
    )
    trust_hosts: Sequence[str] = option(
        (), "Allow a study or model file to send a key to this host.", "HOST", flag="--trust-host"
    )
    ray: str | None = option(
        None, "Run local models on this Ray cluster; 'local' starts one.", "ADDRESS"
    )
    ray_cpus: int | None = option(
        None, "Cores for each Ray worker: half a node by default.", "N", limits={"ge": 1}
    )
    progress: bool = option(False, "Show progress on standard error.", python_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.ray_cpus and not self.ray:
            raise UnanchorError("--ray-cpus needs --ray. Add it, or leave both out.")
