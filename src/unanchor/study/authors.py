"""Questions in the layout of the paper's authors (Lou and Sun, github.com/JiaxuLou/LLM_Bias)."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from unanchor.answers import read_quantity, written_unit
from unanchor.errors import UnanchorError
from unanchor.inputs import Table, column_key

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
