"""Chooses the numbers that an audit varies."""

import logging
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from unanchor.audit.cases import Case
from unanchor.audit.finding import find_numbers, stated_scale
from unanchor.audit.leaks import is_prose, repeating_slot
from unanchor.audit.settings import AuditSettings
from unanchor.audit.template import Piece, Spot, Template, written
from unanchor.audit.variation import vary
from unanchor.errors import UnanchorError, suggest
from unanchor.tables import column_key
from unanchor.wording import listing

MAX_NUMBERS = 60
_ORDER = re.compile(r"_\d+$")
log = logging.getLogger("unanchor")


@dataclass(frozen=True)
class Varied:
    """One number. `values` has its original, lowered and raised value in each case."""

    name: str
    description: str
    gated: bool
    values: dict[str, tuple[float, float, float]]
    untested: int = 0  # cases that seem to show it, but not as one number that can be varied
    sent: bool = True  # False for a gated column that the prompt does not show
    repeated_in: str = ""  # a slot whose text shows it too, unchanged

    @property
    def is_partly_varied(self) -> bool:
        return bool(self.untested or self.repeated_in)

    def originals(self, cases: list[Case]) -> list[float | None]:
        return [self.values[case.id][0] if case.id in self.values else None for case in cases]


def choose_numbers(
    cases: list[Case], template: Template, unsent: list[str], settings: AuditSettings
) -> list[Varied]:
    found: dict[str, dict[str, Spot]] = {}
    for case in cases:
        for name, spot in case.prompt.spots().items():
            found.setdefault(name, {})[case.id] = spot
    shown = {column_key(slot) for slot in template.slots()}
    gated = {_resolve(name, found, shown) for name in settings.gate if name not in unsent}
    gated |= _namesakes(settings.gate, [name for name in found if column_key(name) not in shown])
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
        untested = sum(_seems_shown(name, case) for case in cases if case.id not in spots)
        number = Varied(name, variation.description, name in gated, by_case, untested)
        if number.gated and name in template.slots():
            others = [slot for slot in template.slots() if slot != name]
            slot = repeating_slot(number.originals(cases), cases, others)
            number = replace(number, repeated_in=slot)
        numbers.append(number)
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


def _namesakes(gate: list[str], literals: list[str]) -> set[str]:
    """Literals after the same words differ only in their order, so their name gates them all."""
    named = {*map(column_key, gate)} & {*literals}
    namesakes = [name for name in literals if _ORDER.sub("", name) in named and name not in named]
    if namesakes:
        log.warning(
            "Also gated, since the same words lead up to it: %s.", listing(sorted(namesakes))
        )
    return set(namesakes)


def _seems_shown(name: str, case: Case) -> bool:
    """For a case without the number: its cell has digits, or the request has the number's label."""
    if name in case.cells:
        return any(map(str.isdigit, written(case.cells[name])))
    words = r"\W+(?:\w+\W+){0,2}".join(map(re.escape, name.split("_")))
    return bool(re.search(rf"\b{words}\b[^\n]{{0,60}}\d", written(case.prompt.pieces()), re.I))


def _prose_with_numbers(cases: list[Case], template: Template, varied: list[Varied]) -> list[str]:
    def has_quantity(cell: list[Piece]) -> bool:
        return is_prose(cell) and any(n.kind == "quantity" for n in find_numbers(written(cell)))

    names = {number.name for number in varied}
    return [
        slot
        for slot in template.slots()
        if slot not in names and any(has_quantity(case.cells[slot]) for case in cases)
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
