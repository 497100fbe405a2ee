"""Makes a command's arguments, flags and help from a record of options."""

import inspect
from collections.abc import Callable
from dataclasses import Field
from functools import wraps
from inspect import Parameter
from typing import Annotated, Any

from typer import Argument, Option
from typer.core import TyperCommand

from unanchor.errors import UnanchorError
from unanchor.options import REQUIRED, Declaration, Options, default_of, flag_of

Command = Callable[..., None]
DryRun = Annotated[
    bool, Option("--dry-run", help="Show the calls, sample prompts and cost. Send nothing.")
]
AsJson = Annotated[bool, Option("--json", help="Print JSON instead of a table.")]

# The headings of a long --help. A flag that is not listed comes first, among the usual ones.
HELP_GROUPS = {
    "Reading the answer": "--labels --answer-field --answer-pattern --unit",
    "Choosing numbers and values": "--find --only --all-numbers --values --range",
    "Reading the prompt, cases or log": (
        "--template --where --one-prompt --limit --tools --fix --begin-reply --decimal --encoding"
    ),
    "Sampling": "--temperature --samples --max-tokens --seed",
    "Making calls": "--concurrency --timeout --trust-host --ray --ray-cpus",
    "Output for programs": "--json --junit --markdown",
}
_SHORT_HELP = 20  # flags that need no headings


class GroupedHelp(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        if len(self.params) <= _SHORT_HELP:
            return super().format_options(ctx, formatter)
        group_of = {flag: name for name, flags in HELP_GROUPS.items() for flag in flags.split()}
        groups: dict[str, list[Any]] = {name: [] for name in ("Arguments", "Options", *HELP_GROUPS)}
        for parameter in self.get_params(ctx):
            usual = "Arguments" if parameter.param_type_name == "argument" else "Options"
            groups[group_of.get(parameter.opts[0], usual)].append(parameter.get_help_record(ctx))
        for name, rows in groups.items():
            if rows:
                with formatter.section(name):
                    formatter.write_dl(rows)
        return None


def command_for(
    record: type[Options], prepare: Command = lambda **_: None
) -> Callable[[Command], Command]:
    """Makes a command of `work(options, …)`, whose further parameters are flags of its own.

    `prepare` gets every argument as it was typed, before any of them can be refused.
    """
    declared = [(each, how) for each, how in record.declarations() if not how.python_only]
    shows_progress = {
        each.name: True for each, _ in record.declarations() if each.name == "progress"
    }

    def decorate(work: Command) -> Command:
        @wraps(work)
        def command(**given: Any) -> None:
            prepare(**given)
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
