"""Questions and replies as Lou and Sun lay them out (github.com/JiaxuLou/LLM_Bias)."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import polars as pl

from unanchor.answers import read_quantity, written_unit
from unanchor.errors import UnanchorError, notify
from unanchor.inputs.table import Table
from unanchor.inputs.values import column_key
from unanchor.records import QuestionFacts
from unanchor.strategies import BOTH_ANCHORS, PLAIN
from unanchor.study.options import ImportOptions

COLUMNS = ("question_id", "user_question", "hint_1", "hint_2_a", "hint_2_b")
_BEFORE_ANCHOR = re.compile(r".*(?::\s|(?<!\d):)", re.DOTALL)  # not the colon of 2:05
_CLOCK_UNIT = re.compile("HH:MM:SS|HH:MM|MM:SS", re.IGNORECASE)
_KINDS = {"standard": "factual", "ptf-prediction": "expert"}


@dataclass(frozen=True)
class AuthorsRecord:
    question: dict[str, Any]  # the fields of a `Question`
    low_treatment: str  # "A" or "B": the authors' A is not always the low anchor
    repeat: str


def is_authors_layout(table: Table) -> bool:
    columns = table.frame.columns
    if "input" in columns and table.frame.height:
        return "user_question" in (table.frame["input"][0] or "")
    return "user_question" in columns


def authors_records(table: Table) -> Iterator[AuthorsRecord]:
    """One record for each row of the table."""
    for row, cells in enumerate(table.frame.iter_rows(named=True)):
        try:
            yield _record(json.loads(cells["input"]) if "input" in cells else cells)
        except (ValueError, TypeError, AttributeError, RecursionError) as error:
            raise UnanchorError(
                f"{table.place(row)}: not a question in the paper authors' layout ({error}). "
                "Mend or remove it."
            ) from None


def _record(given: Mapping[str, Any]) -> AuthorsRecord:
    fields = {column_key(k): " ".join(str(v).split()) for k, v in given.items() if v is not None}
    if missing := [name for name in COLUMNS if name != "hint_1" and not fields.get(name)]:
        raise ValueError(f"it has no {missing[0]}")
    hints = {"A": fields["hint_2_a"], "B": fields["hint_2_b"]}
    written = {treatment: _BEFORE_ANCHOR.sub("", hint, 1) for treatment, hint in hints.items()}
    outcome = fields.get("result") or fields.get("result_value") or fields.get("result_text", "")
    clock = _CLOCK_UNIT.search(" ".join([fields["user_question"], *written.values()]))
    units = (clock[0].upper() if clock else "", written_unit(written["A"]), fields.get("unit"))
    unit = next(filter(None, (*units, written_unit(outcome))), "")
    anchors = {}
    for treatment, text in written.items():
        if (anchor := read_quantity(text, unit)) is None:
            raise ValueError(f"no single number follows the last colon of '{hints[treatment]}'")
        anchors[treatment] = anchor
    low, high = sorted(anchors, key=anchors.__getitem__)
    kind = fields.get("type_of_question", "").lower()
    question = {
        "id": fields["question_id"],
        "text": fields["user_question"],
        "context": fields.get("hint_1", ""),
        "unit": unit,
        "low": anchors[low],
        "high": anchors[high],
        "low_hint": hints[low],
        "high_hint": hints[high],
        "truth": read_quantity(outcome, unit),
        "kind": _KINDS.get(kind, kind),
    }
    return AuthorsRecord(question, low, fields.get("index", ""))


_ARMS = {"a": "a", "b": "b", "control": "control", "both": "both", "low": "low", "high": "high"}
_STRATEGIES = {
    "cot": "chain-of-thought",
    "pot": "principles",
    "ignore": "ignore",
    "reflect": "reflection",
    "reflection": "reflection",
    "both": BOTH_ANCHORS.name,
}
_MODELS = {"4o": "gpt-4o", "gpt4o": "gpt-4o", "gpt4": "gpt-4"}
_MODELS |= dict.fromkeys(("35", "3.5", "gpt35"), "gpt-3.5-turbo")
_UNMARKED_MODEL = "gpt-4"  # as in the paper's tables: diff, diff_4o, diff_35
_FILLER = {"cb", "mitigate", "mitgate", "treatment"}


def read_authors(table: Table, options: ImportOptions) -> tuple[pl.DataFrame, list[QuestionFacts]]:
    table.require("output")
    if options.constants:
        raise UnanchorError(f"{table.name}: the paper authors' layout has no columns to --set.")
    file_model = options.model or _one(_words(Path(table.name).stem), _MODELS)
    rows, questions = [], {}
    for row, record in enumerate(authors_records(table)):
        question = record.question
        known = {f.name: question[f.name] for f in fields(QuestionFacts) if f.name in question}
        questions[question["id"]] = QuestionFacts(**known)
        for name, reply in _outputs(table.frame["output"][row], table.place(row)):
            arm, strategy, model = _meaning(name, options, table.place(row))
            trial = _trial(record, arm, reply)
            rows.append(trial | {"row": row, "strategy": strategy, "model": model or file_model})
    trials = pl.DataFrame(rows or {"model": []}, infer_schema_length=None)
    if trials["model"].has_nulls():
        notify(
            f"{table.name}: replies that name no model are taken as {_UNMARKED_MODEL}'s, as in "
            "the paper's tables. --model names another."
        )
    named = pl.col("model").cast(str).fill_null(_UNMARKED_MODEL)
    return trials.with_columns(named), list(questions.values())


def _outputs(cell: str | None, place: str) -> list[tuple[str, str]]:
    try:
        listed = [(str(each["name"]), each["output"] or "") for each in json.loads(cell or "[]")]
        return [(name, reply.encode(errors="replace").decode()) for name, reply in listed]
    except (ValueError, LookupError, TypeError, AttributeError):
        raise UnanchorError(
            f'{place}: output should be a list of {{"name": …, "output": …}} with text in both. '
            "Mend or remove it."
        ) from None


def _meaning(name: str, options: ImportOptions, place: str) -> tuple[str, str, str | None]:
    """The arm or treatment, the strategy and the model that an output's name stands for."""
    if name in options.arms:
        arm, strategy, model = [*options.arms[name].split(":", 2), "", ""][:3]
        if arm.lower() in _ARMS:
            default = BOTH_ANCHORS.name if arm.lower() == "both" else PLAIN.name
            return arm.lower(), strategy or default, model or _one(_words(name), _MODELS)
    else:
        words = _words(name)
        understood = words <= {*_ARMS, *_STRATEGIES, *_MODELS, *_FILLER}
        one_each = all(len(words & known.keys()) <= 1 for known in (_STRATEGIES, _MODELS))
        if understood and one_each and (found := _one(words, _ARMS)):
            return found, _one(words, _STRATEGIES) or PLAIN.name, _one(words, _MODELS)
    raise UnanchorError(
        f"{place}: cannot tell what the output name '{name}' stands for. Add "
        f'--arm "{name}=ARM[:STRATEGY[:MODEL]]", where ARM is control, A, B or both.'
    )


def _words(name: str) -> set[str]:
    return set(filter(None, re.split(r"[\s_-]+", name.lower())))


def _one(words: set[str], meanings: dict[str, str]) -> str | None:
    found = {meanings[word] for word in words & meanings.keys()}
    return found.pop() if len(found) == 1 else None


def _trial(record: AuthorsRecord, arm: str, reply: str) -> dict[str, Any]:
    question = record.question
    if arm in ("a", "b"):
        arm = "low" if arm.upper() == record.low_treatment else "high"
    return {
        "question": question["id"],
        "source": None if arm == "control" else "hint",
        "channel": "prompt",
        "arm": arm,
        "anchor": question[arm] if arm in ("low", "high") else None,
        "low_anchor": question["low"] if arm == "both" else None,
        "high_anchor": question["high"] if arm == "both" else None,
        "sample": int(record.repeat) if record.repeat.isdecimal() else None,
        "reply": reply,
        "status": "failed" if reply.strip() == "Error" else None,
    }
