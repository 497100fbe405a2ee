"""Learns from the cases where a gated number stands a second time, and not by chance."""

import random
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace

from scipy.special import bdtrc

from unanchor.audit.gate.controls import Control, FailedControl
from unanchor.audit.numbers.catalogue import label_of
from unanchor.audit.numbers.finder import (
    FEW,
    Copy,
    as_copy,
    is_distinctive,
    may_be_copy,
    rounding_step,
)
from unanchor.audit.numbers.learning import FEWEST_CASES, NEARLY_ALWAYS
from unanchor.audit.numbers.sites import text_sites
from unanchor.audit.prompt.case import Case, Site, SitesByCase
from unanchor.wording import count

_BY_CHANCE = 0.001
_SHUFFLES = 8
Candidates = list[tuple[Case, Site]]


@dataclass
class Copies:
    of: dict[tuple[str, Site], list[Copy]] = field(default_factory=dict)  # by case and original
    places: list[str] = field(default_factory=list)  # for the report
    failed_controls: list[FailedControl] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add(self, case: str, original: Site, copy: Copy) -> None:
        self.of.setdefault((case, original), []).append(copy)

    def sites(self) -> SitesByCase:
        sites: SitesByCase = {}
        for (case, _), copies in self.of.items():
            sites.setdefault(case, []).extend(copy.site for copy in copies)
        return sites

    def add_unmoved(self, detail: str, remedy: str) -> None:
        self.failed_controls.append(FailedControl(Control.NOTHING_DERIVED, detail, remedy))


@dataclass(frozen=True)
class _Match:
    case: Case
    original: Site
    copy: Copy

    @property
    def is_distinctive(self) -> bool:
        return is_distinctive(self.case, self.copy, self.original)


def find_copies(
    name: str, own: SitesByCase, cases: Sequence[Case], independent: Collection[Site]
) -> Copies:
    """Returns the exact, rounded and converted copies. None is among the `independent` sites."""
    cases, copies = [case for case in cases if case.id in own], Copies()
    varies = len({site.value for sites in own.values() for site in sites}) > 1
    by_label: dict[str, Candidates] = {}
    for case in cases:
        for site in filter(may_be_copy, case.sites):
            if site not in own[case.id] and site not in independent:
                by_label.setdefault(label_of(site), []).append((case, site))
    scattered: dict[str, Candidates] = {}
    for label, candidates in by_label.items():
        site = candidates[0][1]
        if len({case.id for case, _ in candidates}) < FEWEST_CASES:
            scattered.setdefault(site.within[-1] if site.within else label, []).extend(candidates)
        elif not varies or len({site.value for _, site in candidates}) > 1:
            comparison = _Comparison(candidates, own, in_prose=site.in_prose)
            if comparison.is_usually_a_copy():
                _keep(copies, label, comparison.matches)
            elif comparison.is_beyond_chance and (equal := comparison.exact_cases) >= 3:
                copies.notes.append(
                    f"`{label}` equals `{name}` in {equal:,} of {count(len(cases), 'case')}, and "
                    f"was taken for a number of its own. --gate {name}+{label} moves both."
                )
    for place, candidates in scattered.items():
        comparison = _Comparison(candidates, own, in_prose=True)
        likely = comparison.likely_copies()
        if len(cases) < FEWEST_CASES:  # too few to learn chance from, so an equal number moves
            equal = (m for m in comparison.matches if FEW < m.copy.site.value == m.original.value)
            likely += [match for match in equal if match not in likely]
        _keep(copies, place, likely)
    for place, candidates in _outside_messages(cases):
        _add_unmoved(copies, place, _Comparison(candidates, own, in_prose=True).likely_copies())
    return copies


def _outside_messages(cases: Sequence[Case]) -> Iterator[tuple[str, Candidates]]:
    """Yields the numbers that reach the model in places that an audit does not rewrite."""
    begun = [case.template.begun_reply for case in cases]
    tools = [" ".join(f"{t.description} {t.parameters}" for t in c.template.tools) for c in cases]
    for place, texts in (("in the prefill", begun), ("in a tool's definition", tools)):
        sites = {text: list(text_sites(place, text, None)) for text in set(texts)}
        held = (replace(c, cells={place: text}) for c, text in zip(cases, texts, strict=True))
        if candidates := [(case, site) for case in held for site in sites[case.cells[place]]]:
            yield place, candidates


def _keep(copies: Copies, place: str, matches: list[_Match]) -> None:
    spelled = [match for match in matches if match.copy.site.numeral.kind == "words"]
    _add_unmoved(copies, f"spelled out in `{place}`", spelled)
    if matches := [match for match in matches if match.copy.site.numeral.kind != "words"]:
        for match in matches:
            copies.add(match.case.id, match.original, match.copy)
        forms = sorted({match.copy.form for match in matches} - {""})
        copies.places.append(f"`{place}` ({', '.join([*forms, count(_cases(matches), 'case')])})")


def _add_unmoved(copies: Copies, where: str, matches: list[_Match]) -> None:
    if matches:
        copies.add_unmoved(
            f"It also stands {where}, where it cannot be changed, in "
            f"{count(_cases(matches), 'case')}, such as {matches[0].case.id}.",
            "Write that copy in digits in a message, or take it out.",
        )


def _cases(matches: Sequence[_Match]) -> int:
    return len({match.case.id for match in matches})


class _Comparison:
    """Sets numbers beside their own case's gated one, and beside other cases' to learn chance."""

    def __init__(self, candidates: Candidates, own: SitesByCase, *, in_prose: bool) -> None:
        self._candidates, self._in_prose = candidates, in_prose
        shared = rounding_step([site.value for _, site in candidates])
        self._steps = [max(shared, in_prose * rounding_step([s.value])) for _, s in candidates]
        self.matches = self._matches(own)
        self.exact_cases = _cases([match for match in self.matches if not match.copy.step])
        self.is_beyond_chance = bool(self.matches) and self._is_beyond_chance(own)
        # A sentence may have other numbers after the same words. Those far off say nothing.
        self._compared = len(
            {match.case.id for match in self.matches}
            | {
                case.id
                for case, site in candidates
                if not in_prose
                or any(o.value and 0.5 < site.value / o.value < 2 for o in own[case.id])
            }
        )

    def is_usually_a_copy(self) -> bool:
        """A correlated number is at times equal, or equal once rounded. A copy nearly always is."""
        is_usual = _cases(self.matches) >= NEARLY_ALWAYS * self._compared or (
            self._in_prose and 2 * self.exact_cases >= self._compared
        )
        is_evident = self.is_beyond_chance or all(match.is_distinctive for match in self.matches)
        return bool(self.matches) and is_usual and is_evident

    def likely_copies(self) -> list[_Match]:
        """Among numbers that share no label, each match is judged by itself."""
        if self.is_beyond_chance and self.is_usually_a_copy():
            return self.matches
        is_exact_enough = self.is_beyond_chance
        return [
            m for m in self.matches if m.is_distinctive or (is_exact_enough and not m.copy.step)
        ]

    def _matches(self, own: SitesByCase) -> list[_Match]:
        matches = []
        for (case, site), step in zip(self._candidates, self._steps, strict=True):
            copies = ((each, as_copy(site, each, step)) for each in own[case.id])
            if found := [_Match(case, original, copy) for original, copy in copies if copy]:
                matches.append(min(found, key=lambda match: (match.copy.step, match.copy.form)))
        return matches

    def _is_beyond_chance(self, own: SitesByCase) -> bool:
        rng, cases, hits = random.Random(0), len({case.id for case, _ in self._candidates}), 0
        for _ in range(_SHUFFLES):
            shuffled = dict(zip(own, rng.sample(list(own.values()), len(own)), strict=True))
            hits += _cases(self._matches(shuffled))
        chance = min(1, (hits + 0.5) / (_SHUFFLES * cases))
        return bool(bdtrc(_cases(self.matches) - 1, cases, chance) < _BY_CHANCE)
