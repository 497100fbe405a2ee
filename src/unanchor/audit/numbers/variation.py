"""How a number is moved in each case, as edits that take its copies along.

Its probes are five bands of values, from which each sample draws a fresh one.
"""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from statistics import median_low

from unanchor.audit.gate.controls import Control, FailedControl
from unanchor.audit.numbers.restating import Copy
from unanchor.audit.prompt.case import Case, Edits, Site
from unanchor.audit.record import LOWERED, RAISED, UNALTERED, NumberRecord
from unanchor.errors import UnanchorError
from unanchor.numerals import UNBOUNDED, Bounds, Numeral, parse_number, stated_scale
from unanchor.wording import listing

Given = Sequence[float | str]
# How far the near and the outer band reach, as shares of the number: ×0.7 and ×0.25, ×1.4 and ×4.
_TOWARD_ZERO, _AWAY_FROM_ZERO = (0.3, 0.75), (0.4, 3.0)
_ACROSS_ZERO = (0.3, 2.0)  # to ×−1, where the cases have both signs
_YEARS = (6, 30)  # the same for the year of a date, either way
_OWN_REACH = 1 / 60  # of the shorter near band, which is 0.5% of the number
_ROUND_SHARE = 0.25
_FEW_UNITS = 4  # of the last digit: lowering so few takes one more decimal
_TRIES = 6  # at a value that the band has not given yet

_MOST_ALONE = 4  # of the quantities in one text; more are moved in halves


@dataclass(eq=False)
class Band:
    """The values from `least` to `most` times `unit`. The same seed gives the same draws."""

    least: int
    most: int
    unit: float
    seed: str = ""
    drawn: list[int] = field(default_factory=list)

    def value(self, sample: int = 0) -> float:
        while len(self.drawn) <= sample:
            label = f"{self.seed} {len(self.drawn)}"
            is_round = _uniform(label) < _ROUND_SHARE
            step = _round_step(self.most - self.least) if is_round else 1
            for attempt in range(_TRIES):
                if (steps := self._at(_uniform(f"{label} {attempt}"), step)) not in self.drawn:
                    break
            self.drawn.append(steps)
        return float(f"{self.drawn[sample] * self.unit:.15g}")

    def _at(self, place: float, step: int) -> int:
        """The multiple of `step` that lies this share of the way up, on a log scale if it can."""
        low, high = self.least - 0.5, self.most + 0.5
        drawn = low * (high / low) ** place if low * high > 0 else low + place * (high - low)
        first, last = -(-self.least // step), self.most // step
        return step * min(max(round(drawn / step), first), last)


class Prober:
    """Gives one number's probes in a fixed order: its own, the outer pair, then the near pair.

    With values that the user set, the lowest and the highest take the outer pair's place.
    """

    def __init__(
        self,
        name: str,
        sites: Sequence[Site],
        prompt: str,
        values: Given | None,
        ends: Given | None,
    ) -> None:
        self._name, self._given = name, values
        self._numerals = [site.numeral for site in sites]
        written = [site.value for site in sites]
        self._range = _range(name, ends) if ends else None
        self._scale = stated_scale(prompt, (min(written), max(written))) or UNBOUNDED
        self._floor = 0 if min(written) >= 0 and max(written) > 0 else -math.inf
        self._inward = _ACROSS_ZERO if min(written) < 0 < max(written) else _TOWARD_ZERO
        self._typical = median_low([abs(value) for value in written if value] or [1])
        self._cluster = _cluster(written)

    def probes(self, site: Site, seed: str) -> list[Band | None]:
        """Values are in full: 500,000 where "500k" is written. A range can leave a band empty."""
        numeral, unit = site.numeral, _last_digit(site.numeral)
        own = round(site.value / unit)
        least, most = self._bounds(numeral)
        down, up = self._reaches(numeral)
        beside = math.floor(_OWN_REACH * min(down[0], up[0]) / unit) if own else 0
        own_band = Band(
            own - int(min(beside, max(0, (site.value - least) / unit))),
            own + int(min(beside, max(0, (most - site.value) / unit))),
            unit,
            f"{seed} own",
            drawn=[own],
        )
        if self._given:
            return [own_band, *(Band(1, 1, each) for each in self._as_given(numeral, self._given))]

        def side(way: int, reach: tuple[float, float], room: float) -> list[Band | None]:
            """Its outer and its near band."""
            near, far = reach
            far = room if math.isfinite(most - least) else min(far, room)
            last = math.floor(round(min(max(far, unit), room) / unit, 6))
            split = min(max(beside + 1, math.floor(round(near / unit, 6))), (last + beside) // 2)
            bands: list[Band | None] = []
            for n, (start, end) in enumerate([(max(split, beside) + 1, last), (beside + 1, split)]):
                low, high = sorted((own + way * start, own + way * end))
                bands.append(Band(low, high, unit, f"{seed} {way} {n}") if start <= end else None)
            return bands

        lower = side(-1, down, site.value - (least if math.isfinite(least) else self._floor))
        higher = side(1, up, most - site.value)
        return [own_band, lower[0], higher[0], lower[1], higher[1]]

    def description(self) -> str:
        values = listing((f"to {value}" for value in self._given), most=6) if self._given else ""
        return f"setting `{self._name}` {values}" if values else f"changing `{self._name}`"

    def failed_controls(self) -> list[FailedControl]:
        if self._given or any(n.value or self._bounds(n) != UNBOUNDED for n in self._numerals):
            return []
        detail = f"`{self._name}` is always 0, which gives no size to try."
        remedy = f"Set some values with --values {self._name}=A:B."
        return [FailedControl(Control.NUMBER_COVERED, detail, remedy)]

    def _bounds(self, numeral: Numeral) -> Bounds:
        """In full. The prompt's scale may raise the floor, but leaves the ceiling of 7/10."""
        least, most = numeral.bounds
        stated = max(least, self._scale[0]), most if most < math.inf else self._scale[1]
        least, most = self._range or stated
        return least * numeral.multiple, most * numeral.multiple

    def _reaches(self, numeral: Numeral) -> list[tuple[float, float]]:
        """Downward and upward: how far from the number its near and its outer band end."""
        if numeral.kind == "date" and 1500 <= numeral.value <= 2100 and not numeral.is_clock:
            return [_YEARS, _YEARS]
        value = numeral.value * numeral.multiple
        size, shares = abs(value) or self._typical, (self._inward, _AWAY_FROM_ZERO)
        downward_first = shares if value >= 0 else shares[::-1]
        reaches = [(near * size, far * size) for near, far in downward_first]
        if self._cluster is None:
            return reaches
        # A model may heed only values like those of the cases, such as years or exchange rates.
        low, high = self._cluster
        nears = (max(room, (high - low) / 4) for room in (value - low, high - value))
        return [(near, far) for near, (_, far) in zip(nears, reaches, strict=True)]

    def _as_given(self, numeral: Numeral, given: Given) -> list[float]:
        def value(written: float | str) -> float:
            is_factor = str(written).startswith(("x", "×"))
            if (number := parse_number(str(written)[is_factor:])) is None:
                raise UnanchorError(
                    f"the values of {self._name}: '{written}' is neither a number nor a factor. "
                    f"Write, for example, {self._name}=100:400 or {self._name}=x0.8:x1.25."
                )
            if is_factor:
                (least, most), unit = self._bounds(numeral), _last_digit(numeral)
                scaled = round(number * numeral.value * numeral.multiple / unit) * unit
                return min(max(scaled, least), most)
            is_in_full = abs(number) > abs(numeral.value) * math.sqrt(numeral.multiple)
            return number if is_in_full else number * numeral.multiple  # 100 beside "250k"

        lowest, *between, highest = sorted(map(value, given))
        if lowest == highest:
            raise UnanchorError(
                f"{self._name}: {numeral.text} cannot be both lowered and raised with these "
                f"settings. Give two different values, as in --values {self._name}=2:8."
            )
        return [lowest, highest, *between]


def seed_of(case: Case, seed: int) -> str:
    """From what the case holds and not from its place, so that adding one changes no other."""
    held = sorted(case.cells.items()) or case.template.texts()
    return hashlib.sha256(ascii((seed, held)).encode()).hexdigest()[:16]


def _uniform(label: str) -> float:
    return int.from_bytes(hashlib.sha256(label.encode()).digest()[:6]) / 2**48


def _range(name: str, ends: Given) -> Bounds:
    least, most = (parse_number(str(end)) for end in ends)
    if least is None or most is None or least >= most:
        raise UnanchorError(f"the range of {name} must be two rising numbers, as in {name}=1:10.")
    return least, most


def _cluster(values: Sequence[float]) -> Bounds | None:
    """The range of nine in ten of the cases' values, if it is narrower than a near band."""
    ordered = sorted(values)
    low, high = ordered[len(ordered) // 20], ordered[-1 - len(ordered) // 20]
    if not 0 < high - low < _TOWARD_ZERO[0] * min(abs(low), abs(high)):
        return None
    # Rounded outward, so that one more case seldom changes the others' prompts.
    step = 10.0 ** math.floor(math.log10((high - low) / 2))
    return step * math.floor(low / step), step * math.ceil(high / step)


def _last_digit(numeral: Numeral) -> float:
    """What it is worth. A very small figure gets one more: half of £1m is £0.5m, and not £0m."""
    is_divisible = numeral.multiple > 1 or numeral.decimals > 0
    is_coarse = is_divisible and abs(numeral.value) * 10**numeral.decimals < _FEW_UNITS
    return float(numeral.multiple / 10 ** (numeral.decimals + is_coarse))


def _round_step(width: int) -> int:
    """The roundest step, such as 500 or 1,000, of which a band that wide holds at least three."""
    power = 10 ** (len(str(width // 3)) - 1)
    return int(5 * power if 15 * power <= width else power)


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
