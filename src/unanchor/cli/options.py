"""The options that several commands share."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from unanchor.errors import UnanchorError

Folder = Annotated[Path, Argument(metavar="DIR", help="The folder of a run, import or audit.")]
Out = Annotated[
    Path | None, Option(metavar="DIR", help="Where replies and the report go. [default: runs/NAME]")
]
AsJson = Annotated[bool, Option("--json", help="Print JSON instead of a table.")]
Decimal = Annotated[
    Literal["point", "comma"] | None,
    Option(help="The table's decimal mark, where its numbers leave that open."),
]
AnswerField = Annotated[str, Option(metavar="NAME", help="The JSON field that holds the answer.")]
Samples = Annotated[int | None, Option(metavar="N", help="Samples of each prompt.")]
Seed = Annotated[
    int | None, Option(metavar="N", help="Fixes a local model's draws, and generated questions.")
]
Concurrency = Annotated[
    int | None, Option(metavar="N", help="Calls in flight for each provider. [default: 16]")
]
Timeout = Annotated[
    float | None, Option(metavar="SECONDS", help="The deadline of one call. [default: 300]")
]
MaxCost = Annotated[
    float | None, Option(metavar="USD", help="The most that this folder may ever cost.")
]
TrustHost = Annotated[
    list[str] | None, Option(metavar="HOST", help="Allow the study to send a key to this host.")
]
DryRun = Annotated[
    bool, Option("--dry-run", help="Show the calls, sample prompts and cost. Send nothing.")
]

Prompt = Annotated[
    Path,
    Argument(
        metavar="PROMPT",
        help="A text or YAML chat template with {{slots}}, or logged requests as JSONL.",
    ),
]
Cases = Annotated[Path | None, Option(metavar="FILE", help="A table with a column for each slot.")]
OneModel = Annotated[
    str | None, Option(metavar="M", help="provider/name, or a YAML file of model settings.")
]
Gate = Annotated[
    list[str] | None, Option(metavar="NAME", help="A number that must not steer the answer.")
]
MaxShift = Annotated[
    float | None, Option(metavar="X", help="The gate's limit; 0.05 is 5%. [default: 0.05]")
]
Values = Annotated[
    list[str] | None,
    Option(metavar="NAME=LOW:HIGH", help="Set a number's two values, or factors: x0.8:x1.25."),
]
Ranges = Annotated[
    list[str] | None, Option("--range", metavar="NAME=MIN:MAX", help="Keep a number within these.")
]
Temperature = Annotated[
    float | None, Option(metavar="T", help="Use the value that production uses. [default: 0]")
]
MaxTokens = Annotated[int | None, Option(metavar="N", help="The output cap.")]
AnswerPattern = Annotated[
    str, Option(metavar="REGEX", help="A pattern whose first group holds the answer.")
]
Unit = Annotated[str, Option(metavar="TEXT", help="The answer's unit. Others are converted.")]
BeginReply = Annotated[str, Option(metavar="TEXT", help="Begin the model's reply with this.")]


def assignments(given: Iterable[str] | None, flag: str, form: str) -> dict[str, str]:
    """`NAME=VALUE` options, as a mapping."""
    pairs = [text.partition("=") for text in given or ()]
    for name, sign, value in pairs:
        if not (name and sign and value):
            raise UnanchorError(f"{flag} {name}{sign}{value}: write it as {form}.")
    return {name.strip(): value for name, _, value in pairs}


def pairs(given: Iterable[str] | None, flag: str) -> dict[str, tuple[str, str]]:
    split = {name: text.split(":") for name, text in assignments(given, flag, "NAME=2:8").items()}
    for name, ends in split.items():
        if len(ends) != 2:
            raise UnanchorError(f"{flag} {name}: give two values around a colon, as in {name}=2:8.")
    return {name: (ends[0], ends[1]) for name, ends in split.items()}
