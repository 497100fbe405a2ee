"""Finds one number and its copies in a conversation, by speaker, label and unit.

The gate varies what this finds, and a fix withholds it, so that what was tested is what ships.
Production imports it, so it needs no heavy library.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Literal

import regex

from unanchor.audit.numbers.restating import DISTINCTIVE, FEW, as_copy, is_distinctive, may_be_copy
from unanchor.audit.numbers.sites import lead_of
from unanchor.audit.prompt.case import Case, Site
from unanchor.errors import UnanchorError

Role = Literal["own", "copy", "other", "fixed"]
Constant = tuple[str, str, float]  # a site's speaker, the words before it, and its value
Form = tuple[str, str, bool]  # a site's heading (any, if empty), its unit, and `in_prose`
_ALIKE = ({"", "percent", "mark"}, {"", "money"}, {"things", "count"})  # units of one number
_BLANK = re.compile(r"^([^\n:=]{1,60})[:=][^\d\n]*$", re.MULTILINE)
_JOINT = re.compile(r"[ /'’′–-]|[a-z]{1,3}[/-]?", re.IGNORECASE)
_PHONE_OR_DAY = re.compile(r"\d(?:[ ()-]{0,2}\d){6}|\d(?:st|nd|rd|th)\b")
_PATTERN_SECONDS = 0.5
_MOST_ORIGINALS = 50  # of further ones, only exact copies are sought, which takes linear time


@dataclass(frozen=True, eq=False)
class Label:
    """Words of the operator's that lead up to numbers, and what those are, in their order."""

    speaker: str  # any, if empty
    words: tuple[str, ...]
    roles: tuple[Role, ...]
    units: tuple[str, ...] = ()  # any, if empty


@dataclass(frozen=True)
class Finding:
    own: list[Site]
    copies: list[Site]
    unaccounted: Sequence[Site] = ()  # may be the number, or may not
    is_guess: bool = False  # `own` is only the last quantity left in the number's place
    parts: Sequence[Site] = ()  # the rest of a figure such as 4 7/8 or 3h30


@dataclass(frozen=True)
class Finder:
    """Where one number stands, in terms that hold for messages that nobody has seen yet.

    Its place is the messages of its `speakers`, or the part of them `between` two wordings.
    """

    name: str
    speakers: tuple[str, ...] = ()  # any, if empty
    units: tuple[str, ...] = ()  # any, if empty
    least: float = 0  # with `most`, the sizes at which it was tested
    most: float = 0
    labels: tuple[Label, ...] = ()
    fixed: tuple[Constant, ...] = ()  # the numbers of the operator's own text
    keywords: tuple[str, ...] = ()  # words of its name and label that no other label has
    pattern: str = ""  # the user's own, from --find
    is_optional: bool = False  # some cases did not have it
    is_free: bool = False  # it stands in free text, so every quantity of its unit there is it
    between: tuple[str, str] = ("", "")  # the operator's words around that free text
    needs_opening: bool = False  # a message without those words is no part of its place
    # What else the cases had in its place that looked like it.
    neighbours: int = 0  # how many such numbers each had under other labels
    rivals: tuple[Form, ...] | None = ()  # the forms of the rest, if they are known
    has_loose_copies: bool = False  # even a small or a rounded match was a copy, in the cases

    def find(self, case: Case) -> Finding:
        """Returns where the number stands, and what stands in its place that may be it."""
        roles, in_place = self._roles(case), self._in_place(case)
        matched = self._matched(case, [site for site in in_place if site not in roles])
        own = [site for site in in_place if site in matched or roles.get(site) == "own"]
        unknown = [site for site in in_place if site not in matched and site not in roles]
        candidates = list(filter(self.is_likely, unknown))
        settled = {site.holder for site in (*own, *candidates)}
        candidates += [s for s in unknown if s.holder not in settled and self._is_candidate(s)]
        new = list(filter(self.is_new, candidates))
        named = list(filter(self._has_keyword, candidates))
        anywhere = (s for s in case.sites if s not in roles and self.is_likely(s))
        suspects = (site for site in unknown if self._may_hide_it(case, site))
        # A neighbour whose label is missing may have been reworded, and be one of the candidates.
        reworded = max(0, self.neighbours - self._neighbours_among(in_place, roles))
        doubtful, is_guess = [], False
        if self.is_free:  # by its unit
            own += candidates
            spoken = (s for s in anywhere if case.speaker(s.holder) in self.speakers)
            if not any(map(self.is_likely, own)):
                doubtful = [*filter(self.is_new, spoken), *suspects]
        elif any(self.is_likely(s) or not (s.in_prose and candidates) for s in own):
            # By its label. It may have a second value, as in "210000, now 198000".
            beside = self._beside(case, own, candidates)
            labelled_in = {site.holder for site in own}
            later = [s for s in new if s.holder not in labelled_in and self.is_likely(s)]
            own += [] if reworded else beside
            doubtful = beside + later if len(beside + later) > reworded else []
        elif named := named or [s for s in anywhere if not s.in_prose and self._has_keyword(s)]:
            own += named  # by one word of its label, in any speaker's message
            doubtful = new if len({*new} - {*named}) > reworded else []
        elif _is_one_figure(new) and not reworded:
            own, is_guess = own + new, True  # by elimination
            doubtful = [s for s in unknown if self._is_short_for_it(s) and self.is_new(s)]
        elif self.is_optional or self._is_left_blank(case):
            doubtful = new or list(filter(self.is_new, suspects))
        else:  # every case had it, so any digits that are not plainly something else may be it
            doubtful = candidates or [s for s in unknown if not self._is_something_else(s)]
        copies, parts = self._copies(case, roles, own), self._parts(case, roles, own)
        taken = {*own, *copies, *parts}
        return Finding(own, copies, [s for s in doubtful if s not in taken], is_guess, parts)

    def copies_of(self, case: Case, originals: list[Site]) -> list[Site]:
        return self._copies(case, self._roles(case), originals)

    def survey(self, case: Case) -> tuple[int, list[Site]]:
        """Returns how many neighbours are in its place, and what could be it under no label."""
        roles, in_place = self._roles(case), self._in_place(case)
        alike = [site for site in in_place if site not in roles and self._is_candidate(site)]
        return self._neighbours_among(in_place, roles), alike

    def is_likely(self, site: Site) -> bool:
        """Whether a site has the number's unit, or has none and is large enough."""
        unit, is_large = site.numeral.unit, abs(site.value) >= self.least
        if not _is_amount(site):
            return False
        if not self.units or (unit and unit in self.units):
            return is_large or self.is_free
        if unit == "things":  # or else slang, as in "900 smackers"
            return is_large and abs(site.value) >= DISTINCTIVE
        return is_large and self._is_alike(unit) and (unit in ("", "money") or not self.is_free)

    def is_rival(self, site: Site, heading: str | None = None) -> bool:
        """Whether the cases had other numbers of this form, under its heading or the given one."""
        form = site.heading if heading is None else heading, site.numeral.unit, site.in_prose
        return self.rivals is None or form in self.rivals

    def is_new(self, site: Site) -> bool:
        """Whether a site is unlike the other numbers that the cases had in the number's place."""
        return not (self.is_rival(site) or self.is_rival(site, ""))

    def is_clear(self, site: Site) -> bool:
        """Whether a site's value can be trusted, which that of `198.000` or `70%` may not be."""
        unit = site.numeral.unit
        is_foreign = bool(self.units) and unit not in ("", "things", "money", *self.units)
        reads_both_ways = site.numeral.decimals == 3 and self.least >= 1
        return not (is_foreign or reads_both_ways or 0 < abs(site.value) < self.least / 100)

    def _is_candidate(self, site: Site) -> bool:
        """Whether a site is likely, or could be the number on another scale, as 198 is for 198k."""
        unit, size = site.numeral.unit, abs(site.value)
        if not _is_amount(site) or self.is_likely(site):
            return _is_amount(site)
        if unit == "things":
            return size >= self.least
        if unit or site.numeral.decimals:
            return self._is_alike(unit) or (self._has_keyword(site) and not self.is_free)
        return self._is_short_for_it(site) or size > max(FEW, self.least / 20)

    def _is_short_for_it(self, site: Site) -> bool:
        size, is_bare = abs(site.value), site.numeral.kind == "quantity" and not site.numeral.unit
        sizes = (size * multiple for multiple in ((1e3, 1e6) if size > FEW else (1e6,)))
        is_sized = any(self.least <= each <= self.most for each in sizes)
        return is_bare and is_sized and (site.in_prose or size > 10)

    def _is_alike(self, unit: str) -> bool:
        return unit in ("", *self.units) or any({unit, *self.units} <= each for each in _ALIKE)

    def _is_something_else(self, site: Site) -> bool:
        """Whether it is part of a date or a scale, or has a unit that a sum of money cannot."""
        kind, size = site.numeral.kind, abs(site.value)
        if kind in ("scale", "words") or (site.numeral.is_clock and "time" not in self.units):
            return True
        is_count = not site.in_prose and size <= 10 < self.least / 100  # as in "Floor: 4"
        is_no_sum = "money" in self.units and (is_count or not self._is_alike(site.numeral.unit))
        is_date = kind == "date" and not site.numeral.is_clock
        return (is_date or is_no_sum) and not max(self.least, DISTINCTIVE) <= size <= self.most

    def _may_hide_it(self, case: Case, site: Site) -> bool:
        """Where the number is often absent, most digits are innocent. These are the rest."""
        numeral, is_sized = site.numeral, self.least <= abs(site.value) <= self.most
        if self._is_something_else(site) or not self._is_alike(numeral.unit):
            return numeral.unit == "things" and "money" not in self.units  # as in "2 tablets"
        if numeral.kind == "quantity" or numeral.is_clock:
            return self.is_free or is_sized
        around = case.text(site.holder)[max(0, numeral.start - 9) : numeral.end + 9]
        return is_sized and numeral.kind != "date" and not _PHONE_OR_DAY.search(around)

    def _parts(self, case: Case, roles: dict[Site, Role], own: list[Site]) -> list[Site]:
        """Returns the unexplained numbers that are joined to the number, but for its full mark."""
        runs: list[list[Site]] = []
        for site in (site for site in case.sites if site not in roles or roles[site] == "own"):
            if runs and _are_joined(case, runs[-1][-1], site):
                runs[-1].append(site)
            else:
                runs.append([site])
        found, parts = set(own), list[Site]()
        for first, *rest in (run for run in runs if not found.isdisjoint(run)):
            has_marks = first.numeral.unit == "mark" or {*self.units} <= {"", "mark"}
            if not (has_marks and [site.numeral.kind for site in rest] == ["scale"]):
                parts += (site for site in (first, *rest) if site not in found)
        return parts

    def _has_keyword(self, site: Site) -> bool:
        is_led_up_to = any(word in self.keywords for word in site.lead)
        return is_led_up_to and (not site.in_prose or self.is_new(site))

    def _is_left_blank(self, case: Case) -> bool:
        """Whether its label stands with no number, as in "Asking price: none"."""
        own = {label.words[-2:] for label in self.labels if "own" in label.roles}
        blanks = (words for text in case.template.texts() for words in _BLANK.findall(text))
        return any(lead_of(words)[-2:] in own for words in blanks)

    def _beside(self, case: Case, own: list[Site], sites: list[Site]) -> list[Site]:
        """Returns those in the number's own line, unless the cases had such there."""

        def line(site: Site) -> tuple[int | str, int]:
            return site.holder, case.text(site.holder).rfind("\n", 0, site.numeral.start)

        lines = set(map(line, own))
        return [s for s in sites if s.in_prose and line(s) in lines and not self.is_rival(s)]

    def _neighbours_among(self, sites: list[Site], roles: dict[Site, Role]) -> int:
        others = (site for site in sites if roles.get(site) == "other")
        return sum(self.is_likely(s) or s.numeral.unit in filter(None, self.units) for s in others)

    def _copies(self, case: Case, roles: dict[Site, Role], originals: list[Site]) -> list[Site]:
        """Returns those under a copy's label, and unlabelled ones that restate an original."""
        copies = [site for site, role in roles.items() if role == "copy"]
        taken, by_value = {*roles, *originals}, {site.value: site for site in originals}
        for site in (site for site in case.sites if site not in taken and may_be_copy(site)):
            equal = by_value.get(site.value)
            compared = [equal] if equal else islice(by_value.values(), _MOST_ORIGINALS)
            if any(self._restates(case, site, original) for original in compared):
                copies.append(site)
        return copies

    def _restates(self, case: Case, site: Site, original: Site) -> bool:
        """A small value is a copy too, where the cases had no number like it to match by chance."""
        if not (copy := as_copy(site, original)):
            return False
        if self.has_loose_copies or is_distinctive(case, original, copy):
            return True
        is_exact = not copy.form or (self.units == ("percent",) and not copy.step)
        is_marked = bool(site.numeral.unit) or site.value > 10 or self._has_keyword(site)
        return is_exact and is_marked and self.is_likely(site) and self.is_new(site)

    def _roles(self, case: Case) -> dict[Site, Role]:
        roles: dict[Site, Role] = dict.fromkeys(fixed_sites(case, self.fixed), "fixed")
        for label, under in labelled(case, self.labels).items():
            role = label.roles[0]
            sites = [site for site in under if role == "fixed" or site not in roles]
            if len({*label.roles}) > 1:  # such as the two ends of a range
                is_aligned = len(label.roles) == len(sites)
                roles.update(zip(sites, label.roles, strict=True) if is_aligned else ())
                continue
            if role == "own":  # not the 3 of "Asking price (3 rooms): 198000"
                sites = list(filter(self.is_likely, sites)) or sites
            elif role != "copy" and len(label.roles) == 1 and len(sites) > 1:
                sites = _unechoed(sites)
            roles.update(dict.fromkeys(sites, role))
        return roles

    def _in_place(self, case: Case) -> list[Site]:
        holders = {site.holder for site in case.sites}
        spoken = (h for h in holders if not self.speakers or case.speaker(h) in self.speakers)
        spans = {holder: _span_between(case.text(holder), *self.between) for holder in spoken}
        opened = (_span_between(text, *self.between) is not None for text in case.template.texts())
        if self.needs_opening and any(opened):
            spans = {holder: span for holder, span in spans.items() if span is not None}
        held = ((site, spans[site.holder]) for site in case.sites if site.holder in spans)
        return [site for site, span in held if span is None or site.numeral.start in span]

    def _matched(self, case: Case, sites: list[Site]) -> set[Site]:
        holders = {site.holder for site in sites} if self.pattern else ()
        spans = {h: list(spans_of(self.pattern, case.text(h), self.name)) for h in holders}
        return {s for s in sites for span in spans.get(s.holder, ()) if touches(s, *span)}


def constant_of(case: Case, site: Site) -> Constant:
    return case.speaker(site.holder), " ".join(site.lead[-2:]), site.value


def fixed_sites(case: Case, fixed: Sequence[Constant]) -> Iterator[Site]:
    """Yields the first site of each, since a request may repeat an example by chance."""
    left = Counter(fixed)
    for site in case.sites:
        if left.get(constant := constant_of(case, site)):
            left[constant] -= 1
            yield site


def labelled(case: Case, labels: Sequence[Label]) -> dict[Label, list[Site]]:
    """Returns the case's sites under the label that fits each best. Some have none."""
    by_word: dict[str, list[Label]] = {}
    for label in labels:
        by_word.setdefault(label.words[-1], []).append(label)
    sites: dict[Label, list[Site]] = {}
    for site in case.sites:
        speakers, best, fitting = ("", case.speaker(site.holder)), 0.0, None
        for word in site.lead:
            for label in by_word.get(word, ()):
                if label.speaker in speakers and (fit := _fit(label, site)) > best:
                    best, fitting = fit, label
        if fitting:
            sites.setdefault(fitting, []).append(site)
    return sites


def _fit(label: Label, site: Site) -> float:
    """The more of its last words end the site's lead, the better. 0 if it does not fit."""
    kind, unit = site.numeral.kind, site.numeral.unit
    if kind == "scale" or (kind == "words" and not _is_amount(site)):
        return 0
    units = {"", "money"} if unit in ("", "money") else {unit}
    if site.in_prose and label.units and units.isdisjoint(label.units):
        return 0  # the words of "after 3 days" say nothing about "I am after 900"
    for length in range(len(label.words), min(2, len(label.words)) - 1, -1):
        if site.lead[-length:] == label.words[-length:]:
            return length + length / len(label.words)
    is_within = {*label.words[-2:]} <= {*site.lead}  # as in "Asking price (negotiable): 5"
    return 0.5 * (is_within and not site.in_prose)


def _unechoed(sites: list[Site]) -> list[Site]:
    """Of a label that a message has once, returns the uses that a customer cannot have typed."""
    uses = Counter((site.holder, site.in_prose) for site in sites)
    return [s for s in sites if uses[s.holder, False] + s.in_prose * uses[s.holder, True] == 1]


def _is_amount(site: Site) -> bool:
    """Small numbers in words are mostly grammar, as in "this one is broken"."""
    if site.numeral.kind != "words":
        return site.numeral.kind == "quantity"
    least = {"money": 0, "percent": 0, "mark": 0, "": 20}.get(site.numeral.unit, DISTINCTIVE)
    return site.value >= least or not site.in_prose


def _are_joined(case: Case, first: Site, second: Site) -> bool:
    start, end = first.numeral.end, second.numeral.start
    is_close = first.holder == second.holder and end - start <= 4
    return is_close and bool(_JOINT.fullmatch(case.text(first.holder), start, end))


def _is_one_figure(sites: list[Site]) -> bool:
    """Whether they are one value, or the two ends of one range."""
    if len(sites) == 2 and sites[0].holder == sites[1].holder:
        low, high = sites[0].numeral, sites[1].numeral
        if math.isclose(low.bounds[1], high.value) and math.isclose(high.bounds[0], low.value):
            return True
    return len({site.value for site in sites}) == 1


def _span_between(text: str, opening: str, closing: str) -> range | None:
    """Runs from the first opening to the last closing, so that typing them hides nothing."""
    opened = (opening or closing) and re.search(r"\W+".join(opening.split()), text, re.IGNORECASE)
    if not opened:
        return None
    ends = re.finditer(r"\W+".join(closing.split()) or r"\Z", text[opened.end() :], re.IGNORECASE)
    return range(opened.end(), max((opened.end() + end.start() for end in ends), default=len(text)))


def spans_of(pattern: str, text: str, name: str) -> Iterator[tuple[int, int]]:
    """Yields the span of each match's group `name`, or else of its first group with a digit."""
    try:
        for match in regex.finditer(pattern, text, timeout=_PATTERN_SECONDS):
            groups = [n for n in range(1, len(match)) if match[n] is not None]
            named = [n for n in groups if n == match.re.groupindex.get(name)]
            with_digits = [n for n in groups if re.search(r"\d", match[n])]
            yield match.span([*named, *with_digits, *groups, 0][0])
    except TimeoutError:
        raise UnanchorError(
            f"--find {name}: the pattern took over {_PATTERN_SECONDS} s on one text. It probably "
            r"repeats a group that repeats, as (\w+\s?)+ does. Simplify it."
        ) from None


def touches(site: Site, start: int, end: int) -> bool:
    return site.numeral.start < end and start < site.numeral.end
