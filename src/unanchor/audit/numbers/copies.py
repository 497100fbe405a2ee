"""Learns from the cases where a gated number stands a second time, and not by chance."""

import random
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import starmap
from typing import NamedTuple

from scipy.special import bdtrc

from unanchor.audit.gate.controls import Control, FailedControl
from unanchor.audit.numbers.catalogue import label_of
from unanchor.audit.numbers.learning import FEWEST_CASES, NEARLY_ALWAYS
from unanchor.audit.numbers.restating import (
    FEW,
    Copy,
    as_copy,
    is_distinctive,
    may_be_copy,
    rounding_step,
)
from unanchor.audit.numbers.sites import text_sites
from unanchor.audit.prompt.case import Case, Site, SitesByCase
from unanchor.wording import count

_BY_CHANCE = 0.001
_SHUFFLES = 8
Candidates = list[tuple[Case, Site]]


class _Match(NamedTuple):
    case: Case
    original: Site
    copy: Copy


@dataclass
class Copies:
    """What follows one gated number, and what should and cannot."""

    of: dict[tuple[str, Site], list[Copy]] = field(default_factory=dict)  # by case and original
    sites: SitesByCase = field(default_factory=dict)
    places: list[str] = field(default_factory=list)  # for the report
    failed_controls: list[FailedControl] = field(default_factory=list)

    def add(self, case: str, original: Site, copy: Copy) -> None:
        self.of.setdefault((case, original), []).append(copy)
        self.sites.setdefault(case, []).append(copy.site)

    def add_unmoved(self, detail: str, remedy: str) -> None:
        self.failed_controls.append(FailedControl(Control.NOTHING_DERIVED, detail, remedy))


def find_copies(
    name: str, own: SitesByCase, cases: Sequence[Case], independent: Collection[Site]
) -> Copies:
    """Returns the exact, rounded and converted copies. None is among the `independent` sites."""
    cases, copies = [case for case in cases if case.id in own], Copies()
    varies = len({site.value for sites in own.values() for site in sites}) > 1
    by_label, scattered = defaultdict[str, Candidates](list), defaultdict[str, Candidates](list)
    for case in cases:
        for site in filter(may_be_copy, case.sites):
            if site not in own[case.id] and site not in independent:
                by_label[label_of(site)].append((case, site))
    for label, candidates in by_label.items():
        site = candidates[0][1]
        if _cases(candidates) < FEWEST_CASES:
            scattered[site.within[-1] if site.within else label] += candidates
        elif not varies or len({site.value for _, site in candidates}) > 1:
            comparison = _Comparison(candidates, own, in_prose=site.in_prose)
            if comparison.is_usually_a_copy():
                _keep(copies, label, comparison.matches)
            elif comparison.is_mostly_equal():
                copies.add_unmoved(
                    f"`{label}` equals `{name}` in most cases but not in all, and may be a copy.",
                    f"If it is, use --gate {name}+{label}. If it is not, add --only {label}.",
                )
    for place, candidates in scattered.items():
        _keep(copies, place, _Comparison(candidates, own).likely_copies())
    for place, candidates in _outside_messages(cases):
        _add_unmoved(copies, place, _Comparison(candidates, own).likely_copies())
    return copies


def _outside_messages(cases: Sequence[Case]) -> Iterator[tuple[str, Candidates]]:
    """Yields the numbers that reach the model in places that an audit does not rewrite."""
    begun = [case.template.begun_reply for case in cases]
    tools = [" ".join(f"{t.description} {t.parameters}" for t in c.template.tools) for c in cases]
    for place, texts in (("in the prefill", begun), ("in a tool's definition", tools)):
        sites = {text: list(text_sites(place, text, None)) for text in set(texts)}
        held = (replace(c, cells={place: text}) for c, text in zip(cases, texts, strict=True))
        yield place, [(case, site) for case in held for site in sites[case.cells[place]]]


def _keep(copies: Copies, place: str, matches: list[_Match]) -> None:
    spelled = [match for match in matches if match.copy.site.numeral.kind == "words"]
    _add_unmoved(copies, f"spelled out in `{place}`", spelled)
    if matches := [match for match in matches if match.copy.site.numeral.kind != "words"]:
        for case, original, copy in matches:
            copies.add(case.id, original, copy)
        forms = sorted({match.copy.form for match in matches} - {""})
        copies.places.append(f"`{place}` ({', '.join([*forms, count(_cases(matches), 'case')])})")


def _add_unmoved(copies: Copies, where: str, matches: list[_Match]) -> None:
    if matches:
        copies.add_unmoved(
            f"It also stands {where}, where it cannot be changed, in "
            f"{count(_cases(matches), 'case')}, such as {matches[0].case.place}.",
            "Write that copy in digits in a message, or take it out.",
        )


def _cases(items: Candidates | list[_Match]) -> int:
    return len({item[0].id for item in items})


class _Comparison:
    """Sets numbers beside their own case's gated one, and beside other cases' to learn chance."""

    def __init__(self, candidates: Candidates, own: SitesByCase, *, in_prose: bool = True) -> None:
        self._candidates, self._own, self._in_prose = candidates, own, in_prose
        # A column is rounded alike throughout, and each number of a sentence in its own way.
        self._step = 0 if in_prose else rounding_step([site.value for _, site in candidates])
        self.matches = self._matches(own)
        self.exact = [match for match in self.matches if not match.copy.step]
        self.is_beyond_chance = bool(self.matches) and self._is_beyond_chance()

    def is_usually_a_copy(self) -> bool:
        """A correlated number is at times equal, or equal once rounded. A copy nearly always is."""
        compared = _cases(self._candidates)
        if self._in_prose:  # other numbers may follow the same words, and those far off say nothing
            near = {
                case.id
                for case, site in self._candidates
                if any(each.value / 2 < site.value < each.value * 2 for each in self._own[case.id])
            }
            compared = len(near | {match.case.id for match in self.matches})
        is_half_exact = self._in_prose and 2 * _cases(self.exact) >= compared
        is_usual = is_half_exact or _cases(self.matches) >= NEARLY_ALWAYS * compared
        return is_usual and (self.is_beyond_chance or all(starmap(is_distinctive, self.matches)))

    def is_mostly_equal(self) -> bool:
        return self.is_beyond_chance and _cases(self.exact) >= 0.75 * _cases(self._candidates)

    def likely_copies(self) -> list[_Match]:
        """Among numbers that share no label, each match is judged by itself."""
        if self.is_beyond_chance and self.is_usually_a_copy():
            return self.matches
        is_unknown = len(self._own) < FEWEST_CASES  # too few to learn chance from
        return [
            match
            for match in self.matches
            if is_distinctive(*match)
            or (self.is_beyond_chance and not match.copy.step)
            or (is_unknown and FEW < match.copy.site.value == match.original.value)
        ]

    def _matches(self, own: SitesByCase) -> list[_Match]:
        matches = []
        for case, site in self._candidates:
            copies = ((each, as_copy(site, each, self._step)) for each in own[case.id])
            if found := [_Match(case, original, copy) for original, copy in copies if copy]:
                matches.append(min(found, key=lambda match: (match.copy.step, match.copy.form)))
        return matches

    def _is_beyond_chance(self) -> bool:
        rng, own, cases = random.Random(0), self._own, _cases(self._candidates)
        orders = (rng.sample(list(own.values()), len(own)) for _ in range(_SHUFFLES))
        hits = sum(_cases(self._matches(dict(zip(own, each, strict=True)))) for each in orders)
        chance = min(1, (hits + 0.5) / (_SHUFFLES * cases))
        return bool(bdtrc(_cases(self.matches) - 1, cases, chance) < _BY_CHANCE)
