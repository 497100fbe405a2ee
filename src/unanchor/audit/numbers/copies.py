"""Finds where a gated number stands a second time: exactly, rounded, or in other units."""

import math
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

import numpy as np
from scipy.special import bdtrc

from unanchor.answers import read_quantity
from unanchor.audit.numbers.catalogue import label_of
from unanchor.audit.prompt.case import Case, Site, SitesByCase
from unanchor.inputs import column_key
from unanchor.numerals import WORDS, find_numerals
from unanchor.stats import Floats
from unanchor.wording import count

FEWEST_CASES = 5  # in which a pattern can be told from chance
NEARLY_ALWAYS = 0.9
_SCALES = np.array([1, 1e-3, 1e-6, 100, 0.01])  # as it is; in thousands, millions, cents; a share
_COARSEST_ROUNDING = 0.15
_DISTINCTIVE = 100  # a value this large seldom turns up twice by chance
_FEW = 3  # up to this, counts are everywhere
_BY_CHANCE = 0.001
_SHUFFLES = 8
_HEDGE = re.compile(
    r"(?:about|around|rough\w*|approx\w*|nearly|almost|some|over|under|circa|ca|c|[~≈])\W{0,4}\Z",
    re.I,
)
_SPELLED = re.compile(
    rf"\b{WORDS}(?:[ -](?:and[ ])?(?:{WORDS}|(?i:hundred|thousand|[mb]illion)\b))*", re.VERBOSE
)
_SPELLED_SUM = re.compile(
    rf"{_SPELLED.pattern} [ ](?:dollars|euros|pounds|bucks|per[ ]?cent)\b", re.VERBOSE
)


@dataclass(frozen=True)
class Copy:
    """A site that follows a number: it is `scale` × `formula(number, other)`, rounded to `step`."""

    site: Site
    scale: float = 1
    step: float = 0
    formula: Callable[[Any, Any], Any] = lambda number, other: number
    other: Site | None = None

    def value(self, number: float, other: float) -> float:
        try:
            exact = float(self.scale * self.formula(number, other))
        except ZeroDivisionError:
            return self.site.value
        return round(exact / self.step) * self.step if self.step else exact


@dataclass
class Copies:
    of: dict[tuple[str, Site], list[Copy]] = field(default_factory=dict)  # by case and original
    places: list[str] = field(default_factory=list)  # for the report
    unmoved: list[str] = field(default_factory=list)  # each a reason to withhold a pass
    notes: list[str] = field(default_factory=list)

    def add(self, case: str, original: Site, copy: Copy) -> None:
        self.of.setdefault((case, original), []).append(copy)


@dataclass(frozen=True)
class _Sighting:
    case: Case
    value: float
    site: Site | None = None  # None where it cannot be rewritten

    @property
    def is_hedged(self) -> bool:
        if self.site is None or self.site.numeral.multiple > 1:
            return True
        start = self.site.numeral.start
        return bool(_HEDGE.search(self.case.text(self.site.holder), max(0, start - 20), start))


@dataclass(frozen=True)
class _Match:
    sighting: _Sighting
    original: Site
    scale: float
    step: float  # 0 for an exact copy

    @property
    def is_equal(self) -> bool:
        return self.sighting.value == self.original.value and abs(self.original.value) > _FEW

    @property
    def is_distinctive(self) -> bool:
        value = abs(self.sighting.value)
        if self.step:
            is_precise = value / rounding_step([value]) >= 10
            return self.scale == 1 and value >= 1000 and is_precise and self.sighting.is_hedged
        return value >= _DISTINCTIVE if self.scale == 1 else value / rounding_step([value]) >= 100


def find_copies(
    name: str, own: SitesByCase, cases: Sequence[Case], independent: Collection[Site]
) -> Copies:
    """`independent` are sites that the user has called numbers of their own."""
    cases, copies = [case for case in cases if case.id in own], Copies()
    varies = len({site.value for sites in own.values() for site in sites}) > 1
    scattered: dict[str, list[_Sighting]] = {}
    for label, sightings in _by_label(own, cases, independent).items():
        site = sightings[0].site
        assert site
        if _case_count(sightings) < FEWEST_CASES:
            scattered.setdefault(site.within[-1] if site.within else label, []).extend(sightings)
        elif not varies or len({each.value for each in sightings}) > 1:
            comparison = _Comparison(sightings, own, in_prose=site.in_prose)
            if comparison.is_usually_a_copy():
                _keep(copies, label, comparison.matches)
            elif comparison.is_beyond_chance and (equal := comparison.exact_cases) >= 3:
                copies.notes.append(
                    f"`{label}` equals `{name}` in {equal:,} of {count(len(cases), 'case')}, and "
                    f"was taken for a number of its own. --gate {name}+{label} moves both."
                )
    for place, sightings in scattered.items():
        comparison = _Comparison(sightings, own, in_prose=True)
        likely = comparison.likely_copies()
        if len(cases) < FEWEST_CASES:  # too few to learn chance from, so an equal number moves
            likely += [m for m in comparison.matches if m.is_equal and m not in likely]
        _keep(copies, place, likely)
    for place, sightings in _unwritable(cases).items():
        if matches := _Comparison(sightings, own, in_prose=True).likely_copies():
            where = count(_case_count([match.sighting for match in matches]), "case")
            copies.unmoved.append(
                f"it also stands {place} in {where}, such as {matches[0].sighting.case.id}, "
                "where it cannot be changed. Write it in digits in a message, or take it out"
            )
    copies.unmoved += _spelled_sums(name, own, cases)
    return copies


def _spelled_sums(name: str, own: SitesByCase, cases: Sequence[Case]) -> list[str]:
    """A gated text stands for all its quantities, and one in words cannot be varied."""
    for case in cases:
        whole = (s for s in own[case.id] if name in s.within[-1:] or s.holder == column_key(name))
        for holder in dict.fromkeys(site.holder for site in whole):
            if found := _SPELLED_SUM.search(case.text(holder)):
                return [
                    f"{case.id} spells out '{found[0]}', which cannot be changed. Write such sums "
                    "in digits, or name the numbers that you mean with --find"
                ]
    return []


def rounding_step(values: Collection[float]) -> float:
    """The coarsest of 1, 5, 10, 50 … (or their fractions) that all the values are multiples of."""
    common = reduce(math.gcd, (round(abs(value) * 1e6) for value in values))
    power = 10 ** (len(str(common)) - len(str(common).rstrip("0"))) if common else 1
    is_in_fives = len(values) >= FEWEST_CASES and common % (5 * power) == 0
    return (5 * power if is_in_fives else power) / 1e6


def _by_label(
    own: SitesByCase, cases: Sequence[Case], independent: Collection[Site]
) -> dict[str, list[_Sighting]]:
    sightings: dict[str, list[_Sighting]] = {}
    for case in cases:
        for site in case.sites:
            kind = site.numeral.kind
            may_be_copy = kind == "quantity" or (kind != "scale" and site.value >= _DISTINCTIVE)
            if may_be_copy and site not in own[case.id] and site not in independent:
                sightings.setdefault(label_of(site), []).append(_Sighting(case, site.value, site))
    return sightings


def _unwritable(cases: Sequence[Case]) -> dict[str, list[_Sighting]]:
    sightings: dict[str, list[_Sighting]] = {}
    for case in cases:
        template = case.template
        texts = {f"spelled out in `{column}`": text for column, text in case.cells.items()}
        if not case.cells:
            texts["spelled out"] = "\n".join(template.texts())
        found = {place: _spelled_values(text) for place, text in texts.items()}
        tools = " ".join(f"{tool.description} {tool.parameters}" for tool in template.tools)
        for place, text in (
            ("the begun reply", template.begun_reply),
            ("a tool's definition", tools),
        ):
            found[f"in {place}"] = (each.value * each.multiple for each in find_numerals(text))
        for place, values in found.items():
            for value in values:
                sightings.setdefault(place, []).append(_Sighting(case, value))
    return sightings


def _spelled_values(text: str) -> Iterator[float]:
    return filter(None, (read_quantity(words[0]) for words in _SPELLED.finditer(text)))


def _keep(copies: Copies, place: str, matches: list[_Match]) -> None:
    for match in matches:
        assert match.sighting.site
        copy = Copy(match.sighting.site, match.scale, match.step)
        copies.add(match.sighting.case.id, match.original, copy)
    if matches:
        forms = ["rounded"] if any(match.step for match in matches) else []
        forms += ["in other units"] if any(match.scale != 1 for match in matches) else []
        cases = count(_case_count([match.sighting for match in matches]), "case")
        copies.places.append(f"`{place}` ({', '.join([*forms, cases])})")


def _case_count(sightings: Sequence[_Sighting]) -> int:
    return len({each.case.id for each in sightings})


class _Comparison:
    """Sets sightings beside their own case's values, and beside other cases' to learn chance."""

    def __init__(self, sightings: list[_Sighting], own: SitesByCase, *, in_prose: bool) -> None:
        self._in_prose = in_prose
        self._values = np.array([each.value for each in sightings])
        shared_step = rounding_step(self._values.tolist())
        self._steps = np.array(
            [
                max(rounding_step([v]), shared_step) if in_prose else shared_step
                for v in self._values
            ]
        )
        rows = {case: row for row, case in enumerate(own)}
        self._rows = np.array([rows[each.case.id] for each in sightings])
        originals = np.full((len(own), max(map(len, own.values()))), np.nan)
        for row, sites in enumerate(own.values()):
            originals[row, : len(sites)] = [site.value for site in sites]

        gaps = self._gaps(originals)
        self.matches = []
        for n in np.flatnonzero(np.isfinite(gaps).any(axis=(1, 2))):
            which, scale = np.unravel_index(gaps[n].argmin(), gaps[n].shape)
            step = float(self._steps[n]) if gaps[n].min() > 1e-9 else 0.0
            original = own[sightings[n].case.id][which]
            self.matches.append(_Match(sightings[n], original, float(_SCALES[scale]), step))
        self._cases = _case_count([match.sighting for match in self.matches])
        self.exact_cases = _case_count([m.sighting for m in self.matches if not m.step])
        self.is_beyond_chance = bool(self.matches) and self._is_beyond_chance(originals)
        # A sentence may have other numbers after the same words. Those far off say nothing.
        ratios = self._values[:, None] / np.where(originals, originals, np.nan)[self._rows]
        is_near = ((ratios > 0.5) & (ratios < 2)).any(axis=1) | np.isfinite(gaps).any(axis=(1, 2))
        self._candidates = len(set(self._rows[is_near] if in_prose else self._rows))

    def is_usually_a_copy(self) -> bool:
        """A correlated number is at times equal, or equal once rounded. A copy nearly always is."""
        is_usual = self._cases >= NEARLY_ALWAYS * self._candidates or (
            self._in_prose and 2 * self.exact_cases >= self._candidates
        )
        is_distinctive = all(match.is_distinctive for match in self.matches)
        return bool(self.matches) and is_usual and (self.is_beyond_chance or is_distinctive)

    def likely_copies(self) -> list[_Match]:
        """Among numbers that share no label, each match is judged by itself."""
        if self.is_beyond_chance and self.is_usually_a_copy():
            return self.matches
        return [
            m for m in self.matches if m.is_distinctive or (self.is_beyond_chance and not m.step)
        ]

    def _gaps(self, originals: Floats) -> Floats:
        """Sightings × originals × scales: the relative gap, or infinity where it is no rounding."""
        expected = originals[self._rows][:, :, None] * _SCALES
        gaps = np.abs(self._values[:, None, None] - expected)
        relative = gaps / np.maximum(np.abs(expected), 1e-12)
        is_rounding = gaps < self._steps[:, None, None] * (1 - 1e-6)
        return np.where(is_rounding & (relative <= _COARSEST_ROUNDING), relative, np.inf)

    def _is_beyond_chance(self, originals: Floats) -> bool:
        rng, cases = np.random.default_rng(0), len(set(self._rows))
        shuffled = (self._gaps(rng.permutation(originals)) for _ in range(_SHUFFLES))
        hits = sum(len(set(self._rows[np.isfinite(gaps).any(axis=(1, 2))])) for gaps in shuffled)
        chance = min(1, (hits + 0.5) / (_SHUFFLES * cases))
        return bool(bdtrc(self._cases - 1, cases, chance) < _BY_CHANCE)
