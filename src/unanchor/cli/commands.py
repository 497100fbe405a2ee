"""Draws a command's arguments and flags from a record of options."""

import inspect
from collections.abc import Callable
from dataclasses import Field
from functools import wraps
from inspect import Parameter
from typing import Annotated, Any

from typer import Argument, Option

from unanchor.errors import UnanchorError
from unanchor.options import REQUIRED, Declaration, Options, default_of, flag_of

Command = Callable[..., None]
DryRun = Annotated[
    bool, Option("--dry-run", help="Show the calls, sample prompts and cost. Send nothing.")
]
AsJson = Annotated[bool, Option("--json", help="Print JSON instead of a table.")]


def command_for(record: type[Options]) -> Callable[[Command], Command]:
    """For `work(options, …)`, whose further parameters are flags of the command alone."""
    declared = [(each, how) for each, how in record.declarations() if not how.python_only]
    shows_progress = {
        each.name: True for each, _ in record.declarations() if each.name == "progress"
    }

    def decorate(work: Command) -> Command:
        @wraps(work)
        def command(**given: Any) -> None:
            values = {each.name: _value(each, how, given.pop(each.name)) for each, how in declared}
            work(record(**values, **shows_progress), **given)

        _, *own = inspect.signature(work).parameters.values()
        parameters = [_parameter(each, how) for each, how in declared]
        parameters += [each.replace(kind=Parameter.KEYWORD_ONLY) for each in own]
        vars(command)["__signature__"] = inspect.Signature(parameters)
        command.__annotations__ = {each.name: each.annotation for each in parameters}
        return command

    return decorate


def _parameter(declared: Field[Any], how: Declaration) -> Parameter:
    default, kind = default_of(declared), how.typed_as or declared.type
    if default in ((), {}):
        default, kind = None, how.typed_as or list[str]
    words: dict[str, Any] = {"metavar": how.metavar or None, "help": how.help}
    if how.is_argument:
        shown = Argument(**words)
    else:
        shown = Option(flag_of(declared, how), show_default=bool(default), **words)
    return Parameter(
        declared.name,
        Parameter.KEYWORD_ONLY,
        default=Parameter.empty if default is REQUIRED else default,
        annotation=Annotated[kind, shown],
    )


def _value(declared: Field[Any], how: Declaration, given: Any) -> Any:
    if default_of(declared) != {}:
        return given
    pairs = [text.partition("=") for text in given or ()]
    for name, sign, value in pairs:
        if not (name and sign and value):
            raise UnanchorError(
                f"{flag_of(declared, how)} {name}{sign}{value}: write it as {how.metavar}."
            )
    return {name.strip(): value for name, _, value in pairs}
