"""The options of an audit."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from unanchor.errors import UnanchorError
from unanchor.options import REQUIRED, CallOptions, option
from unanchor.records import Expected

if TYPE_CHECKING:
    import polars as pl

UserFunction = Callable[..., object]
PromptLike = str | os.PathLike[str] | Sequence[Mapping[str, Any]]
CasesLike: TypeAlias = "str | Path | pl.DataFrame | Iterable[Mapping[str, object]]"


@dataclass(frozen=True)
class AuditOptions(CallOptions):
    prompt: PromptLike | UserFunction = option(
        REQUIRED,
        "A text or YAML chat template with {{slots}}, a log of requests, or app.py:function.",
        "PROMPT",
        typed_as=Path,
        is_argument=True,
        python_help="Or the text itself, a list of chat messages, or the function.",
    )
    cases: "CasesLike | None" = option(
        None,
        "A table with a column for each slot, and maybe one called truth.",
        "FILE",
        typed_as=Path | None,
        python_help="Or a polars frame, or a list of mappings.",
    )
    _: KW_ONLY
    model: str | Mapping[str, Any] | UserFunction | None = option(
        None,
        "provider/name, or a YAML file of model settings. By default, the one that a log names.",
        "M",
        typed_as=str | None,
        python_help="Or a mapping of those, or your own call(messages), sync or async.",
    )
    gate: Sequence[str] = option(
        (), "A number that must not steer the answer. a+b moves two together.", "NAME"
    )
    max_shift: float = option(
        0.05, "The gate's limit on the swing; 0.05 is 5%.", "X", limits={"gt": 0, "lt": 1}
    )
    tolerance: float | None = option(
        None, "The limit in the answer's own unit: 0.5 for half a grade.", "X", limits={"gt": 0}
    )
    these_cases: bool = option(
        False, "Give a verdict on these cases alone. Otherwise a pass takes 60, at a limit of 5%."
    )
    out: str | Path | None = option(
        None, "Where replies and the report go: runs/NAME by default.", "DIR", typed_as=Path | None
    )

    answer: Sequence[str] = option(
        (), "What to read from a reply: payout, lines[1].amount or tool:pay.amount.", "PATH"
    )
    labels: Sequence[str] = option((), "The labels of a plain-text reply: approve,deny.", "A,B")
    answer_field: str = option("", "The field that holds the one numeric answer.", "NAME")
    answer_pattern: str = option("", "A pattern whose first group holds the answer.", "REGEX")
    unit: str = option("", "The answer's unit. Others are converted.", "TEXT")

    find: Mapping[str, str] = option(
        {}, "Name the number in a pattern's first group, wherever it is.", "NAME=REGEX"
    )
    only: Sequence[str] = option(
        (), "Measure this number in full, and leave out all that are not named.", "NAME"
    )
    all_numbers: bool = option(False, "Vary numbering, dates and versions too.")
    values: Mapping[str, Sequence[float | str]] = option(
        {},
        "Set a number's probes: two or more values, or factors such as x0.8.",
        "NAME=A:B:C",
        python_help="As in {'price': (100, 400)}.",
    )
    ranges: Mapping[str, Sequence[float | str]] = option(
        {}, "Keep a number within these.", "NAME=MIN:MAX", flag="--range"
    )

    template: Literal["plain", "jinja", "format"] | None = option(
        None, "How the prompt is filled: plain {{slots}} by default, Jinja, or str.format."
    )
    fix: str | Path | None = option(
        None, "Rewrite every request as this fix.json does.", "DIR", typed_as=Path | None
    )
    begin_reply: str = option("", "Begin the model's reply with this.", "TEXT")
    where: Mapping[str, str] = option({}, "Take only the log's lines that match.", "KEY=VALUE")
    one_prompt: bool = option(False, "Judge a log as one prompt, however its texts differ.")
    tools: str | Path | Sequence[Mapping[str, Any]] | None = option(
        None,
        "A JSON or YAML list of tool definitions, for a log that lacks them.",
        "FILE",
        typed_as=Path | None,
        python_help="Or the list itself.",
    )
    limit: int | None = option(None, "Take a sample of this many cases.", "N", limits={"ge": 1})
    decimal: Literal["point", "comma"] | None = option(
        None, "The decimal mark of the cases and replies, where their numbers leave that open."
    )
    encoding: str | None = option(None, "The files' encoding, if not Unicode: cp1252.", "NAME")

    samples: int | None = option(
        None,
        "Ask every case exactly this many times. By default, as few as settle the verdict.",
        "N",
        limits={"ge": 1, "le": 1000},
    )
    temperature: float | None = option(
        None,
        "By default the prompt's or the log's own, or else the service's.",
        "T",
        limits={"ge": 0, "le": 2},
    )
    max_tokens: int | None = option(None, "The output cap.", "N", limits={"ge": 1, "le": 1_000_000})
    seed: int = option(
        0, "Fixes the values that are tried, and a local model's draws.", "N", limits={"ge": 0}
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        labels = (label.strip() for listed in self.labels for label in str(listed).split(","))
        tidied = {
            "gate": tuple(map(str, self.gate)),
            "only": tuple(map(str, self.only)),
            "answer": tuple(dict.fromkeys(self.answer)),
            "labels": tuple(dict.fromkeys(filter(None, labels))),
            "values": {name: _split(given) for name, given in self.values.items()},
            "ranges": {name: _split(given) for name, given in self.ranges.items()},
        }
        if self.fix and self.out and _folder_of(self.fix) == _folder_of(self.out):
            object.__setattr__(self, "out", Path(self.out, "gate"))  # so that the fix's page stays
        for name, value in tidied.items():
            object.__setattr__(self, name, value)
        self._check()

    @property
    def expected(self) -> Expected:
        return Expected(
            self.unit,
            field=self.answer_field,
            pattern=self.answer_pattern,
            decimal_comma=self.decimal == "comma",
            labels=tuple(self.labels),
            paths=tuple(self.answer),
        )

    def _check(self) -> None:
        if len(self.labels) == 1:
            raise UnanchorError("--labels needs two or more, as in --labels approve,deny.")
        if self.answer and (self.answer_field or self.answer_pattern):
            raise UnanchorError(
                "--answer takes the place of --answer-field and --answer-pattern. Give one of them."
            )
        _require_pattern("--answer-pattern", self.answer_pattern)
        for name, pattern in self.find.items():
            _require_pattern(f"--find {name}", pattern)
        for name, values in self.values.items():
            if len(values) < 2:
                raise UnanchorError(f"--values {name}: give two or more, as in {name}=2:8.")
        for name, ends in self.ranges.items():
            if len(ends) != 2:
                raise UnanchorError(f"--range {name}: give its two ends, as in {name}=1:10.")


def _folder_of(given: str | Path) -> Path:
    path = Path(given).expanduser().resolve()
    return path.parent if path.is_file() else path


def _split(given: object) -> tuple[float | str, ...]:
    """Anything else, such as one number alone, is refused for its length."""
    if isinstance(given, str):
        return tuple(given.split(":"))
    return tuple(given) if isinstance(given, Iterable) else ()


def _require_pattern(flag: str, pattern: str) -> None:
    try:
        re.compile(pattern)
    except re.error as error:
        raise UnanchorError(f"{flag}: not a regular expression ({error}). Correct it.") from None
