"""Finds a gated column's value where it reaches the model by another slot."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from scipy.special import bdtrc

from unanchor.audit.cases import Case
from unanchor.audit.finding import find_numbers
from unanchor.audit.template import Piece, Spot, Template, written
from unanchor.errors import UnanchorError
from unanchor.tables import Table, column_key

_DISTINCTIVE = 1000  # a value this large is unlikely to turn up in a text by chance
_BY_CHANCE = 0.001


def unsent_columns(
    gate: Sequence[str], template: Template, cases: list[Case], table: Table
) -> list[str]:
    """The gated columns that the prompt does not show, as after the fix `blind`.

    They pass by construction, so any sign that they do reach the model is an error.
    """
    shown = {*map(column_key, template.slots()), *template.spots()}
    unsent = [n for n in dict.fromkeys(gate) if column_key(n) in set(table.frame.columns) - shown]
    for name in unsent:
        if re.search(rf"[{{$<]\s*{re.escape(name)}\b", written(template.pieces()), re.IGNORECASE):
            raise UnanchorError(f"{name} is not a slot in the prompt. Write it as {{{{{name}}}}}.")
        values = table.numbers(column_key(name), strict=False).to_list()
        refuse_leak(name, values, cases, template.slots())
    return unsent


def refuse_leak(
    name: str, values: Sequence[float | None], cases: list[Case], slots: Collection[str]
) -> None:
    """For a number that is meant to be withheld, where even one sighting counts."""
    for slot in slots:
        cells = [case.cells[slot] for case in cases]
        held = list(map(_values_in, cells))
        sightings = [(v, c) for v, c, own in zip(values, cells, held, strict=True) if v in own]
        in_prose = [own if is_prose(c) else set() for c, own in zip(cells, held, strict=True)]
        if (
            2 * len(sightings) > len(cases)
            or any(abs(value or 0) >= _DISTINCTIVE and is_prose(cell) for value, cell in sightings)
            or _is_repeated(values, in_prose)
        ):
            other_way = "" if any(map(is_prose, cells)) else f", or gate {slot}"
            raise UnanchorError(
                f"the value of {name} reaches the model inside {slot}, so withholding {name} "
                f"shows nothing. Take it out of {slot}{other_way}."
            )


def repeating_slot(
    values: Sequence[float | None], cases: list[Case], slots: Collection[str]
) -> str:
    """The slot whose text repeats the values, and so would keep them when they are varied."""
    for slot in slots:
        cells = (case.cells[slot] for case in cases)
        if _is_repeated(values, [_values_in(c) if is_prose(c) else set() for c in cells]):
            return slot
    return ""


def is_prose(cell: Sequence[Piece]) -> bool:
    return len(written(cell).split()) > 2


def _is_repeated(values: Sequence[float | None], held: list[set[float]]) -> bool:
    """Whether texts hold their own case's value more often than they hold another case's."""
    matches = sum(value in own for value, own in zip(values, held, strict=True))
    holders = Counter(value for own in held for value in own)
    chance = sum(holders[value] for value in values if value is not None) / len(values) ** 2
    return matches > 0 and bool(bdtrc(matches - 1, len(values), chance) < _BY_CHANCE)


def _values_in(cell: Sequence[Piece]) -> set[float]:
    """Under either decimal mark, and with any "k" that the template writes after the slot."""
    text = written(cell)
    found = [*find_numbers(text), *find_numbers(text, "comma"), *find_numbers(text, "point")]
    spots = [piece for piece in cell if isinstance(piece, Spot)]
    return {round(each.numeral.value * each.multiple, 9) for each in found} | {
        round(spot.numeral.value * spot.multiple, 9) for spot in spots
    }
