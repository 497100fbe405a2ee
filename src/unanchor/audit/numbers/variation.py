"""How a number is moved in each case: its probes, as edits that take its copies along."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from unanchor.audit.numbers.copies import Copy
from unanchor.audit.prompt.case import Edits, Site
from unanchor.audit.record import LOWERED, RAISED, NumberRecord

_MOST_ALONE = 4  # of the quantities in one text; more are moved in halves


@dataclass(frozen=True)
class Occurrence:
    """One figure in one case."""

    site: Site
    probes: Sequence[float]  # without the unaltered value
    copies: Sequence[Copy] = ()


Move = Sequence[tuple[Occurrence, float]]  # what one probe sets; the unaltered one sets nothing


@dataclass(frozen=True)
class Variation:
    record: NumberRecord
    moves: dict[str, list[Move | None]]  # by case and probe, like `record.values`

    @classmethod
    def of(cls, record: NumberRecord, moves: dict[str, list[Move | None]]) -> "Variation":
        return cls(
            replace(record, values={case: _values(own) for case, own in moves.items()}), moves
        )

    def occurrences(self, case: str) -> list[Occurrence]:
        return [occurrence for occurrence, _ in self.moves[case][LOWERED] or ()]


def edits_of(move: Move) -> Edits:
    values = {occurrence.site: value for occurrence, value in move}
    following = {
        copy.site: copy.value(value, values.get(copy.other, copy.other.value) if copy.other else 0)
        for occurrence, value in move
        for copy in occurrence.copies
    }
    return {site: site.write(value) for site, value in (following | values).items()}


def together(occurrences: Sequence[Occurrence], probes: int) -> list[Move | None]:
    """The unaltered probe, and then all of the figures at each of theirs."""
    moves = ([(o, o.probes[n]) for o in occurrences if n < len(o.probes)] for n in range(probes))
    return [(), *(move or None for move in moves)]


def together_and_apart(occurrences: Sequence[Occurrence], probes: int) -> list[Move | None]:
    """Moved only together, two figures would hide an answer that follows their ratio."""
    moves = together(occurrences, probes)
    groups = [[each] for each in occurrences]
    if len(groups) > _MOST_ALONE:  # by the bits of their positions, which parts every two of them
        bits = range((len(groups) - 1).bit_length())
        groups = [[each for n, each in enumerate(occurrences) if n >> bit & 1] for bit in bits]
    for group in groups if len(groups) > 1 else ():
        moves += together(group, probes)[1:]
    return moves


def screening(occurrences: Sequence[Occurrence]) -> list[Move | None]:
    """All down and all up; then neighbours in opposite directions, near where they can be."""
    crossed = [
        [(o, o.probes[:4][-2:][(n + turn) % 2]) for n, o in enumerate(occurrences)]
        for turn in (0, 1)
    ]
    return [*together(occurrences, RAISED), *crossed]


def _values(moves: list[Move | None]) -> list[float | None]:
    """Of the first figure that each probe moves."""
    original = next((move[0][0].site.value for move in moves if move), 0.0)
    return [original, *(move[0][1] if move else None for move in moves[1:])]
