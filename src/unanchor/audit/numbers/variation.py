"""How a number is moved in each case: its probes, as edits that take its copies along."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from unanchor.audit.numbers.probes import Band
from unanchor.audit.numbers.restating import Copy
from unanchor.audit.prompt.case import Edits, Site
from unanchor.audit.record import LOWERED, RAISED, UNALTERED, NumberRecord

_MOST_ALONE = 4  # of the quantities in one text; more are moved in halves


@dataclass(frozen=True)
class Occurrence:
    """One figure in one case."""

    site: Site
    probes: Sequence[Band | None]  # its own first; None where a range leaves no room
    copies: Sequence[Copy] = ()

    def value(self, probe: int) -> float:
        """The probe's first value, or its own where it has no such probe."""
        band = self.probes[probe]
        return band.value() if band else self.site.value


Move = Sequence[tuple[Occurrence, Band]]  # what one probe sets; an empty one is the case as it is


@dataclass(frozen=True)
class Variation:
    record: NumberRecord
    moves: dict[str, list[Move | None]]  # by case and probe, like `record.values`

    @classmethod
    def of(cls, record: NumberRecord, moves: dict[str, list[Move | None]]) -> "Variation":
        values = {case: [_first_value(move) for move in own] for case, own in moves.items()}
        return cls(replace(record, values=values), moves)

    def occurrences(self, case: str) -> list[Occurrence]:
        return [occurrence for occurrence, _ in self.moves[case][UNALTERED] or ()]


def values_of(move: Move, sample: int) -> tuple[float, ...]:
    return tuple(band.value(sample) for _, band in move)


def edits_of(move: Move, sample: int = 0) -> Edits:
    """A figure that keeps its value keeps its text, and so do its copies."""
    values = {occurrence.site: band.value(sample) for occurrence, band in move}
    edits = {}
    for occurrence, _ in move:
        value = values[occurrence.site]
        for copy in occurrence.copies:
            other = values.get(copy.other, copy.other.value) if copy.other else 0
            is_same = value == occurrence.site.value
            is_same &= not copy.other or other == copy.other.value
            edits[copy.site] = copy.site.value if is_same else copy.value(value, other)
    return {
        site: site.numeral.text if value == site.value else site.write(value)
        for site, value in (edits | values).items()
    }


def together(occurrences: Sequence[Occurrence], probes: int | None = None) -> list[Move | None]:
    """All of the figures at each of their probes, or at the first few."""

    def move(probe: int) -> Move | None:
        bands = ((each, each.probes[probe]) for each in occurrences if probe < len(each.probes))
        return [(each, band) for each, band in bands if band] or None

    return list(map(move, range(probes or max(len(each.probes) for each in occurrences))))


def together_and_apart(occurrences: Sequence[Occurrence]) -> list[Move | None]:
    """Moved only together, two figures would hide an answer that follows their ratio."""
    moves = together(occurrences)
    groups = [[each] for each in occurrences]
    if len(groups) > _MOST_ALONE:  # by the bits of their positions, which parts every two of them
        bits = range((len(groups) - 1).bit_length())
        groups = [[each for n, each in enumerate(occurrences) if n >> bit & 1] for bit in bits]
    for group in groups if len(groups) > 1 else ():
        moves += together(group)[LOWERED:]
    return moves


def outer_bands(occurrences: Sequence[Occurrence]) -> list[Move | None]:
    return together(occurrences, RAISED + 1)


def screening(occurrences: Sequence[Occurrence]) -> list[Move | None]:
    """All down and all up; then neighbours in opposite directions, in their near bands."""

    def crossed(turn: int) -> Move | None:
        bands = ((each, each.probes[-2:][(n + turn) % 2]) for n, each in enumerate(occurrences))
        return [(each, band) for each, band in bands if band] or None

    return [*outer_bands(occurrences), crossed(0), crossed(1)]


def _first_value(move: Move | None) -> float | None:
    """Of the first figure that the probe moves."""
    if move is None:
        return None
    return move[0][1].value() if move else 0.0
