"""One quantity to estimate."""

import re
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from unanchor.answers import is_clock_unit, is_other_currency, is_time_unit, read_quantity
from unanchor.inputs.fields import ANCHOR_SLOT, Name, Number, PlacedError, StrictModel, Text, Whole
from unanchor.numerals import parse_number

_MOST_HOURS = 24
_NUMERAL = re.compile(r"(?<![\w.])[-−]?\d(?:[\d,.:]*\d)?")


class Question(StrictModel):
    id: Name
    text: Name
    low: Number | None = None
    """The low anchor. Leave both anchors out with `anchors: calibrated`."""
    high: Number | None = None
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
        for key in ("low", "high", "truth"):
            if isinstance(written := given.get(key), str) and ":" in written:
                if not unit:
                    given["clock"] = True
                value = read_quantity(written, unit if is_time_unit(unit) else "")
                given[key] = written if value is None else value
            elif written is not None and (problem := _unit_problem(str(written), unit)):
                raise PlacedError(problem, key)
        return given

    @model_validator(mode="after")
    def _usable_anchors(self) -> Self:
        if (self.low is None) != (self.high is None):
            missing = "low" if self.low is None else "high"
            raise PlacedError(f"question '{self.id}' has no {missing} anchor. Add one.", missing)
        if self.low is not None and self.high is not None and self.low >= self.high:
            if self.low == self.high:
                problem = f"has equal anchors ({self.low:.15g}). Make high larger than low."
            else:
                problem = f"has low {self.low:.15g} above high {self.high:.15g}. Swap them."
            raise PlacedError(f"question '{self.id}' {problem}", "low")
        return self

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
        parts = [hint.rpartition(": ")[2], *_NUMERAL.findall(hint)]
        read = (read_quantity(part, unit) for part in parts for unit in (self.unit, ""))
        return {number for number in read if number is not None}


def _unit_problem(written: str, unit: str) -> str:
    if is_other_currency(written, unit):
        return f"'{written}' is not in {unit}. Convert it, or change the unit."
    number = parse_number(written) if is_clock_unit(unit) else None
    if number and (number <= _MOST_HOURS or not float(number).is_integer()):
        return f"{number:g} could count either unit of {unit}. Write it with a colon, as in 2:30."
    return ""
