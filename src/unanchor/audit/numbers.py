"""Chooses the numbers that an audit varies."""

import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from unanchor.audit.cases import Case
from unanchor.audit.finding import find_numbers, stated_scale
from unanchor.audit.settings import AuditSettings
from unanchor.audit.template import Piece, Spot, Template, text_of
from unanchor.audit.variation import vary
from unanchor.errors import UnanchorError, suggest
from unanchor.tables import Table, column_key
from unanchor.wording import listing

MAX_NUMBERS = 60
_DISTINCTIVE = 1000  # a value this large is unlikely to turn up in a text by chance
log = logging.getLogger("unanchor")


@dataclass(frozen=True)
class Varied:
    """One number. `values` has its original, lowered and raised value in each case."""

    name: str
    description: str
    gated: bool
    values: dict[str, tuple[float, float, float]]
    untested: int = 0  # cases whose cell holds digits, but not one number that can be varied
    sent: bool = True  # False for a gated column that the prompt does not show


def choose_numbers(
    cases: list[Case], template: Template, unsent: list[str], settings: AuditSettings
) -> list[Varied]:
    found: dict[str, dict[str, Spot]] = {}
    for case in cases:
        for name, spot in case.prompt.spots().items():
            found.setdefault(name, {})[case.id] = spot
    shown = {column_key(slot) for slot in template.slots()}
    gated = {_resolve(name, found, shown) for name in settings.gate if name not in unsent}
    only = {_resolve(name, found, shown) for name in settings.only if name not in unsent}
    values = {_resolve(name, found, shown): pair for name, pair in settings.values.items()}
    ranges = {_resolve(name, found, shown): pair for name, pair in settings.ranges.items()}
    settings = settings.model_copy(update={"values": values, "ranges": ranges})

    def is_chosen(name: str) -> bool:
        if name in {*gated, *only, *values}:
            return True
        quantities = sum(spot.kind == "quantity" for spot in found[name].values())
        # In logged requests, a number that few of them share belongs to their content.
        is_usual = 2 * quantities >= (len(found[name]) if shown else len(cases))
        return not settings.only and (settings.all_numbers or is_usual)

    scale = stated_scale("\n".join(passage.written({}).content for passage in template.passages))
    numbers = []
    for name in filter(is_chosen, found):
        spots = found[name]
        variation = vary(list(spots.values()), scale, settings)
        triples = zip(spots.items(), variation.pairs, strict=True)
        by_case = {
            case: (spot.numeral.value * spot.multiple, low * spot.multiple, high * spot.multiple)
            for (case, spot), (low, high) in triples
        }
        cells = (case.cells.get(name, ()) for case in cases if case.id not in spots)
        untested = sum(any(map(str.isdigit, _text(cell))) for cell in cells)
        numbers.append(Varied(name, variation.description, name in gated, by_case, untested))
    if rare := [
        n
        for n, own in found.items()
        if len(own) > 1 and not (shown or settings.only or is_chosen(n))
    ]:
        log.info("Left alone: %s. Name one with --only or --gate to vary it.", listing(rare, 6))
    if not settings.only and (prose := _prose_with_numbers(cases, template, numbers)):
        log.warning(
            "The numbers inside the text of %s are not varied. To test one, give it a column and "
            "a slot of its own.",
            listing(prose),
        )
    everywhere = dict.fromkeys((case.id for case in cases), (0.0, 0.0, 0.0))
    numbers += [Varied(name, f"changing `{name}`", True, everywhere, sent=False) for name in unsent]
    if not numbers:
        raise UnanchorError(
            "the prompt shows no number to vary. Numbering, dates and versions are left alone "
            "unless you add --all-numbers."
        )
    if len(numbers) > MAX_NUMBERS:
        raise UnanchorError(
            f"the prompt shows {len(numbers):,} numbers, and an audit takes {MAX_NUMBERS}. Choose "
            f"some with --only, such as --only {numbers[0].name}."
        )
    return numbers


def _prose_with_numbers(cases: list[Case], template: Template, varied: list[Varied]) -> list[str]:
    def has_quantity(text: str) -> bool:
        return len(text.split()) > 2 and any(n.kind == "quantity" for n in find_numbers(text))

    names = {number.name for number in varied}
    return [
        slot
        for slot in template.slots()
        if slot not in names and any(has_quantity(_text(case.cells[slot])) for case in cases)
    ]


def _resolve(asked: str, found: Mapping[str, Mapping[str, Spot]], slots: set[str]) -> str:
    """A number is asked for by its name, or a literal by its own text."""
    by_name = [name for name in found if column_key(name) == column_key(asked)]
    by_text = [n for n, own in found.items() if {s.numeral.text for s in own.values()} == {asked}]
    if len(matches := by_name or by_text) == 1:
        return matches[0]
    if column_key(asked) in slots:
        raise UnanchorError(f"{asked}: no case has one number in this column, so it cannot vary.")
    raise UnanchorError(f"the prompt has no one number called '{asked}'. {suggest(asked, found)}")


def unsent_columns(
    gate: Sequence[str], template: Template, cases: list[Case], table: Table
) -> list[str]:
    """The gated columns that the prompt does not show, as after the fix `blind`.

    They pass by construction, so any sign that they do reach the model is an error.
    """
    shown = {*map(column_key, template.slots()), *template.spots()}
    unsent = [n for n in dict.fromkeys(gate) if column_key(n) in set(table.frame.columns) - shown]
    for name in unsent:
        if re.search(rf"[{{$<]\s*{re.escape(name)}\b", _text(template.pieces()), re.IGNORECASE):
            raise UnanchorError(f"{name} is not a slot in the prompt. Write it as {{{{{name}}}}}.")
        values = table.numbers(column_key(name), strict=False)
        for slot in template.slots():
            if _carries(values.to_list(), [case.cells[slot] for case in cases]):
                raise UnanchorError(
                    f"{name} has no slot, but its value reaches the model inside {slot}, where it "
                    f"cannot be varied. Take it out of {slot}, and give it a slot of its own."
                )
    return unsent


def _carries(values: list[float | None], cells: list[list[Piece]]) -> bool:
    matches = [
        (value, cell)
        for value, cell in zip(values, cells, strict=True)
        if value in {each.numeral.value * each.multiple for each in find_numbers(_text(cell))}
    ]
    in_prose = any(
        abs(value or 0) >= _DISTINCTIVE and len(_text(cell).split()) > 2 for value, cell in matches
    )
    return in_prose or 2 * len(matches) > len(cells)


def _text(pieces: Iterable[Piece]) -> str:
    return "".join(text_of(piece, {}) for piece in pieces)
