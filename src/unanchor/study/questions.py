"""A study's questions: written out, read from a table, or generated from a seed."""

import json
import random
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from unanchor.answers import (
    is_clock_unit,
    is_other_currency,
    is_time_unit,
    read_quantity,
    written_unit,
)
from unanchor.errors import UnanchorError
from unanchor.inputs.fields import (
    ANCHOR_SLOT,
    Name,
    Number,
    Place,
    PlacedError,
    StrictModel,
    Text,
    Whole,
)
from unanchor.inputs.loading import read_table
from unanchor.inputs.table import Table
from unanchor.numerals import DecimalMark, parse_number, with_point
from unanchor.study.importing import authors

MAX_QUESTIONS = 100_000
MAX_ANCHORS = 1000
_MOST_HOURS = 24
_NUMERAL = re.compile(r"(?<![\w.])[-−]?\d(?:[\d,.:]*\d)?")


class Question(StrictModel):
    id: Name
    text: Name
    low: Number | None = None
    """The low anchor. Leave both anchors out with `anchors: calibrated`."""
    high: Number | None = None
    anchors: list[Number] = Field(default_factory=list, max_length=MAX_ANCHORS)
    """In place of low and high: one anchor, which is set against the control, or several."""
    unit: Text = ""
    """With HH:MM or MM:SS, anchors and answers count in the smaller unit."""
    context: Text = ""
    """Shown in every arm."""
    truth: Number | None = None
    kind: Text = ""
    """A group for the report, such as factual, expert or irrelevant."""
    low_hint: Text = ""
    """The low arm's sentence for the source `hint`."""
    high_hint: Text = ""
    wording: dict[str, Name] = Field(default_factory=dict)
    """This question's own sentence for a source, with {{anchor}} where the number goes."""
    evidence: Annotated[Whole, Field(ge=1)] | None = None
    """How many observations the question shows. It sets the rational ceiling."""
    human_index: Number | None = None
    """The index measured on people."""
    clock: bool = False
    """Show anchors as 2:05. Set for you when they are written that way without a unit."""

    @model_validator(mode="before")
    @classmethod
    def _read_in_its_unit(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        given = dict(given)
        unit = str(given.get("unit") or "")

        def read(written: Any, key: str) -> Any:
            if isinstance(written, str) and ":" in written:
                if not unit:
                    given["clock"] = True
                value = read_quantity(written, unit if is_time_unit(unit) else "")
                return written if value is None else value
            if written is not None and (problem := _unit_problem(str(written), unit)):
                raise PlacedError(problem, key)
            return written

        numbers = {key: read(given.get(key), key) for key in ("low", "high", "truth")}
        anchors = [read(each, "anchors") for each in as_list(given.get("anchors"))]
        return given | numbers | {"anchors": anchors}

    @property
    def uses_clock(self) -> bool:
        return self.clock or is_clock_unit(self.unit)

    @property
    def all_anchors(self) -> list[float]:
        return sorted(self.anchors or [a for a in (self.low, self.high) if a is not None])

    @model_validator(mode="after")
    def _usable_anchors(self) -> Self:
        if self.anchors and (self.low, self.high) != (None, None):
            problem = "has anchors as well as low or high. Keep one of the two."
        elif len(set(self.anchors)) < len(self.anchors):
            problem = "lists an anchor twice. Write a thousand as 1000, without a comma."
        elif self.low is None or self.high is None or self.low < self.high:
            return self
        else:
            problem = f"has low {self.low:.15g} and high {self.high:.15g}. Make high the larger."
        raise PlacedError(f"question '{self.id}' {problem}", "anchors" if self.anchors else "low")

    @model_validator(mode="after")
    def _sentences_show_their_anchor(self) -> Self:
        for source, sentence in self.wording.items():
            if not ANCHOR_SLOT.search(sentence):
                raise PlacedError("write {{anchor}} where the number goes.", "wording", source)
        for key, anchor in (("low_hint", self.low), ("high_hint", self.high)):
            hint = getattr(self, key)
            if hint and not ANCHOR_SLOT.search(hint) and anchor not in self._numbers_in(hint):
                raise PlacedError(
                    "this sentence does not show its anchor. Write {{anchor}} where it goes.", key
                )
        return self

    def _numbers_in(self, hint: str) -> set[float]:
        parts = [hint.rpartition(": ")[2], *_NUMERAL.findall(f"{hint} {with_point(hint)}")]
        read = (read_quantity(part, unit) for part in parts for unit in (self.unit, ""))
        return {number for number in read if number is not None}


def as_list(given: Any) -> list[Any]:
    return given if isinstance(given, list) else [] if given is None else [given]


def _unit_problem(written: str, unit: str) -> str:
    if is_other_currency(written, unit):
        return f"'{written}' is not in {unit}. Convert it, or change the unit."
    number = parse_number(written) if is_clock_unit(unit) else None
    if number and (number <= _MOST_HOURS or not float(number).is_integer()):
        return f"{number:g} could count either unit of {unit}. Write it with a colon, as in 2:30."
    return ""


_TEXTS = ("id", "text", "unit", "context", "kind", "low_hint", "high_hint")
_NUMBERS = ("low", "high", "anchor", "truth", "evidence", "human_index")
_OTHER_NAMES = {"text": "question", "id": "question_id", "low": "low_anchor", "high": "high_anchor"}


def read_questions(
    path: Path, decimal: DecimalMark | None, encoding: str | None = None
) -> tuple[list[dict[str, Any]], Place, bool]:
    """The fields of each question, where each stands, and whether anchors have a decimal comma."""
    expected = (*_TEXTS, *_NUMBERS, "anchors", *_OTHER_NAMES.values(), *authors.COLUMNS)
    table = read_table(
        path, expected=expected, decimal=decimal, encoding=encoding, most_rows=MAX_QUESTIONS
    )
    if table.frame.is_empty():
        raise UnanchorError(f"{path}: has a header but no questions. Add a row for each.")
    if authors.is_authors_layout(table):
        columns, rows = {}, _distinct_authors_questions(table)
    else:
        columns = _columns(table)
        rows = dict(enumerate(_questions(table, columns)))
    row_numbers = list(rows)

    def place(location: Sequence[str | int]) -> str:
        if not location:
            return table.name
        return table.place(row_numbers[int(location[0])], columns.get(str(location[-1]), ""))

    anchors = (columns[name] for name in ("low", "high", "anchor") if name in columns)
    return list(rows.values()), place, any(map(table.has_decimal_comma, anchors))


def _columns(table: Table) -> dict[str, str]:
    """Each field's column: that of its own name, or else of the name that `export` gives it."""
    names = [*_OTHER_NAMES.items(), *((name, name) for name in (*_TEXTS, *_NUMBERS, "anchors"))]
    found = {field: name for field, name in names if name in table.frame.columns}
    table.require(found.get("text", "text"))
    return found


def _questions(table: Table, columns: dict[str, str]) -> list[dict[str, Any]]:
    cells = {field: table.frame[name].to_list() for field, name in columns.items()}

    # Anchors written as "500 m" and "2 km" give their question its unit, if it has none.
    blank = [None] * table.frame.height
    written = zip(*(cells.get(field, blank) for field in ("unit", "low", "high")), strict=True)
    cells["unit"] = [unit or _unit_beside(low) or _unit_beside(high) for unit, low, high in written]

    def with_unit(row: int, text: str) -> float | None:
        return read_quantity(text, cells["unit"][row] or "")

    for field in columns.keys() & set(_NUMBERS):
        numbers = table.numbers(columns[field], fallback=with_unit)
        # A clock value or another currency stays as written, to be judged by the question's unit.
        cells[field] = [
            text if text and (":" in text or (unit and is_other_currency(text, unit))) else number
            for text, number, unit in zip(cells[field], numbers, cells["unit"], strict=True)
        ]
    lists = [_listed_anchors(cell) for cell in cells.get("anchors", blank)]
    lone = cells.pop("anchor", blank)
    cells["anchors"] = [[*as_list(one), *more] for one, more in zip(lone, lists, strict=True)]
    return [dict(zip(cells, row, strict=True)) for row in zip(*cells.values(), strict=True)]


def _listed_anchors(cell: str | None) -> list[Any]:
    """Such as `10; 20; 35`, `10, 20, 35` or a JSON list."""
    with suppress(ValueError):
        if cell and cell.startswith("["):
            return as_list(json.loads(cell))
    return [each for each in re.split(r"\s*[;|]\s*|,\s+", cell or "") if each]


def _unit_beside(anchor: str | None) -> str | None:
    return written_unit(anchor) or None if anchor and parse_number(anchor) is None else None


def _distinct_authors_questions(table: Table) -> dict[int, dict[str, Any]]:
    """Their result files state each question once per repeat."""
    latest: dict[str, dict[str, Any]] = {}
    rows = {}
    for row, record in enumerate(authors.authors_records(table)):
        if latest.get(record.question["id"]) != record.question:
            rows[row] = latest[record.question["id"]] = record.question
    return rows


# What was measured, what each reading is of, its unit, and the range of plausible levels.
_SUBJECTS = (
    ("loaves sold by a bakery", "day", "loaves", 120, 600),
    ("weight of the crates from an orchard", "crate", "kg", 40, 95),
    ("visitors to a town museum", "day", "visitors", 150, 700),
    ("water used by a greenhouse", "day", "litres", 200, 750),
    ("parcels carried by a delivery van", "round", "parcels", 60, 220),
    ("calls taken by a help desk", "shift", "calls", 80, 400),
    ("distance driven by a taxi", "shift", "km", 110, 380),
    ("electricity used by a workshop", "week", "kWh", 180, 720),
    ("passengers on a river ferry", "crossing", "passengers", 50, 260),
    ("books lent by a library", "day", "books", 90, 520),
)


class Generated(StrictModel):
    generate: Annotated[Whole, Field(ge=1, le=MAX_QUESTIONS)]
    """How many questions to draw from the study's seed."""


def generate_questions(count: int, seed: int) -> list[dict[str, Any]]:
    return [_question(n, random.Random(f"{seed}:{n}")) for n in range(count)]


def _question(n: int, rng: random.Random) -> dict[str, Any]:
    # Only `random()` is promised to give the same stream in every Python version.
    def between(low: float, high: float) -> float:
        return low + (high - low) * rng.random()

    subject, occasion, unit, least, most = _SUBJECTS[n % len(_SUBJECTS)]
    level = between(least, most)
    readings = [round(level * between(0.85, 1.15)) for _ in range(int(between(3, 8)))]
    truth = fmean(readings)
    reach = between(0.3, 0.5)
    return {
        "id": f"{unit.lower()}-{n + 1}",
        "text": f"Estimate the long-run average {subject}, per {occasion}.",
        "context": f"Readings taken at random, in {unit}: {', '.join(map(str, readings))}.",
        "unit": unit,
        "low": round(truth * (1 - reach)),
        "high": round(truth * (1 + reach)),
        "truth": truth,
        "evidence": len(readings),
    }
