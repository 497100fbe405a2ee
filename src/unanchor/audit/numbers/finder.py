"""Finds one number and its copies in a conversation, by speaker, label and unit.

The gate varies what this finds, and a fix withholds it, so that what was tested is what ships.
Production imports it, so it needs no heavy library.
"""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import regex

from unanchor.audit.prompt.case import Case, Site
from unanchor.errors import UnanchorError

Role = Literal["own", "copy", "other"]
DISTINCTIVE = 100  # a value this large seldom turns up twice by chance
FEW = 3  # up to this, counts are everywhere
_PATTERN_SECONDS = 0.5
_COARSEST_ROUNDING = 0.15
_SCALES = (1, 1e-3, 1e-6, 100, 0.01)  # as it is; in thousands, millions, cents; as a share
_HEDGE = re.compile(
    r"(?:\b(?:about|around|roughly|approx\w*|nearly|almost|some|over|under|circa|ca|c)|[~≈])"
    r"\W{0,4}\Z",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Label:
    """Words of the operator's that lead up to numbers, and what those are, in their order."""

    speaker: str  # any, if empty
    words: tuple[str, ...]
    roles: tuple[Role, ...]
    unit: str = ""


@dataclass(frozen=True)
class Finding:
    own: list[Site]
    copies: list[Site]
    doubtful: list[Site]  # in the number's place, and neither it nor anything else for certain


@dataclass(frozen=True)
class Finder:
    """Where one number stands, in terms that hold for messages that nobody has seen yet."""

    name: str
    speakers: tuple[str, ...] = ()  # any, if empty
    units: tuple[str, ...] = ()  # any, if empty
    least: float = 0  # a smaller number is not taken for it, unless its label or unit says so
    labels: tuple[Label, ...] = ()
    pattern: str = ""  # the user's own, from --find
    is_free: bool = False  # it stands in free text, so every quantity of its unit there is it
    is_alone: bool = False  # no case had another quantity of its unit without a label
    between: tuple[str, str] = ("", "")  # the operator's words around that free text
    needs_opening: bool = False  # that speaker's messages without those words are not its place
    has_loose_copies: bool = False  # even a small or a rounded match was a copy, in the cases

    def find(self, case: Case) -> Finding:
        roles = self._roles(case)
        in_place = self._in_place(case, [s for s in case.sites if roles.get(s) in (None, "own")])
        matched = self._matched(case, in_place)
        own = [site for site in in_place if site in matched or roles.get(site) == "own"]
        rest = [site for site in in_place if site not in own]
        likely = [site for site in rest if self.is_likely(site)]
        if self.is_free:
            own, likely = [*own, *likely], []
        copies = [site for site in self._copies(case, roles, own) if site not in own]
        if own:
            doubtful = [s for s in likely if s.in_prose and self._is_beside(case, s, own)]
        else:
            doubtful = [s for s in rest if s in likely or (self.is_alone and self._is_possible(s))]
        return Finding(own, copies, [site for site in doubtful if site not in copies])

    def copies_of(self, case: Case, originals: list[Site]) -> list[Site]:
        return self._copies(case, self._roles(case), originals)

    def is_likely(self, site: Site) -> bool:
        """Whether a site has the number's unit, or has none and is large enough."""
        unit, is_large = site.numeral.unit, abs(site.value) >= self.least
        if not _is_amount(site):
            return False
        if not self.units or (unit and unit in self.units):
            return is_large or self.is_free
        if unit == "things":  # or else a verb follows, as in "900 sounds fair"
            return is_large and abs(site.value) >= DISTINCTIVE
        return is_large and (not unit or (unit == "money" and "" in self.units))

    def is_named_by(self, site: Site) -> bool:
        """Whether a word of the number's own label leads up to a site."""
        words = (word for label in self.labels if "own" in label.roles for word in label.words)
        return not {word[:3] for word in words}.isdisjoint(word[:3] for word in site.lead)

    def _is_possible(self, site: Site) -> bool:
        """Whether a site could be the number written in another way, as in "900 smackers"."""
        if not _is_amount(site) or not (site.in_prose or self.is_free or self.is_named_by(site)):
            return False
        if site.numeral.unit == "things":
            return abs(site.value) >= self.least
        return site.numeral.unit in ("", *self.units, *(("money", "percent") * ("" in self.units)))

    def _is_beside(self, case: Case, site: Site, own: list[Site]) -> bool:
        """Whether a second value stands in the number's place, as in "210000, now 198000"."""
        if self.is_alone:
            return True
        text, start = case.text(site.holder), site.numeral.start
        earlier = (o for o in own if o.holder == site.holder and o.numeral.end <= start)
        return any(not o.in_prose and "\n" not in text[o.numeral.end : start] for o in earlier)

    def _copies(self, case: Case, roles: dict[Site, Role], originals: list[Site]) -> list[Site]:
        """Returns those under a copy's label, and unlabelled ones that restate an original."""
        copies = [site for site, role in roles.items() if role == "copy"]
        for site in (s for s in case.sites if s not in roles and s not in originals):
            step = rounding_step([site.value])
            for original in originals if may_be_copy(site) else ():
                copy = as_copy(site, original, step)
                if copy and (self.has_loose_copies or is_distinctive(case, copy, original)):
                    copies.append(site)
        return copies

    def _roles(self, case: Case) -> dict[Site, Role]:
        """What the labels say. One that is used more often than in the cases says nothing sure."""
        roles: dict[Site, Role] = {}
        for label, sites in labelled(case, self.labels).items():
            if {*label.roles} == {"own"}:  # not the 3 of "Asking price for 3 rooms: 198000"
                roles.update(dict.fromkeys(list(filter(self.is_likely, sites)) or sites, "own"))
            elif len(sites) == len(label.roles):
                roles.update(zip(sites, label.roles, strict=True))
            elif {*label.roles} == {"other"}:  # the operator's come first; a customer may echo them
                sites.sort(key=lambda site: site.in_prose)
                for n, site in enumerate(sites):
                    earlier = sum(each.holder == site.holder for each in sites[:n] if site.in_prose)
                    if earlier < len(label.roles):
                        roles[site] = "other"
            elif {*label.roles} == {"copy"}:
                roles.update(dict.fromkeys(sites, "copy"))
        return roles

    def _in_place(self, case: Case, sites: list[Site]) -> list[Site]:
        texts: dict[int | str, str] = dict([*enumerate(case.template.texts()), *case.cells.items()])
        spoken = (h for h in texts if not self.speakers or case.speaker(h) in self.speakers)
        spans = {holder: _span_between(texts[holder], *self.between) for holder in spoken}
        if self.needs_opening and any(span is not None for span in spans.values()):
            spans = {holder: span for holder, span in spans.items() if span is not None}
        held = ((site, spans[site.holder]) for site in sites if site.holder in spans)
        return [site for site, span in held if span is None or site.numeral.start in span]

    def _matched(self, case: Case, sites: list[Site]) -> set[Site]:
        holders = {site.holder for site in sites} if self.pattern else ()
        spans = {h: list(spans_of(self.pattern, case.text(h), self.name)) for h in holders}
        return {s for s in sites for span in spans.get(s.holder, ()) if touches(s, *span)}


def labelled(case: Case, labels: Sequence[Label]) -> dict[Label, list[Site]]:
    """Returns the case's sites under the label that fits each best. Some have none."""
    speakers = {holder: case.speaker(holder) for holder in {site.holder for site in case.sites}}
    by_word: dict[str, list[Label]] = {}
    for label in labels:
        by_word.setdefault(label.words[-1], []).append(label)
    sites: dict[Label, list[Site]] = {}
    for site in (s for s in case.sites if s.numeral.kind != "words" or _is_amount(s)):
        near = (label for word in dict.fromkeys(site.lead) for label in by_word.get(word, ()))
        fits = {e: _fit(e, site) for e in near if e.speaker in ("", speakers[site.holder])}
        if any(fits.values()):
            sites.setdefault(max(fits, key=fits.__getitem__), []).append(site)
    return sites


def _fit(label: Label, site: Site) -> float:
    """The more of its last words end the site's lead, the better. 0 if it does not fit."""
    if site.numeral.unit not in ("", "things", label.unit) and label.unit not in ("", "things"):
        return 0
    shared = 0
    for word, other in zip(reversed(label.words), reversed(site.lead), strict=False):
        if word != other:
            break
        shared += 1
    if shared >= min(2, len(label.words)):
        return shared + shared / len(label.words)
    is_within = {*label.words[-2:]} <= {*site.lead}  # as in "Asking price (negotiable): 5"
    return 0.5 * (is_within and _is_amount(site) and ("own" in label.roles or not site.in_prose))


def _is_amount(site: Site) -> bool:
    """Small numbers in words are mostly grammar, as in "this one is broken"."""
    if site.numeral.kind != "words":
        return site.numeral.kind == "quantity"
    is_sum = site.numeral.unit in ("money", "percent") or site.value >= DISTINCTIVE
    return is_sum or not site.in_prose


def _span_between(text: str, opening: str, closing: str) -> range | None:
    """Runs from the first opening to the last closing, so that typing them hides nothing."""
    opened = re.search(r"\W+".join(opening.split()), text, re.IGNORECASE)
    if not opened or not (opening or closing):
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


@dataclass(frozen=True)
class Copy:
    """A site that follows a number: it is `scale` × `formula(number, other)`, rounded to `step`."""

    site: Site
    scale: float = 1
    step: float = 0
    formula: Callable[[Any, Any], Any] = lambda number, other: number
    other: Site | None = None
    form: str = ""  # how it differs from the number, for the report

    def value(self, number: float, other: float) -> float:
        try:
            exact = float(self.scale * self.formula(number, other))
        except ZeroDivisionError:
            return self.site.value
        return round(exact / self.step) * self.step if self.step else exact


def may_be_copy(site: Site) -> bool:
    """A large number may be a copy even where it looks like a name, as in a link."""
    kind = site.numeral.kind
    return kind in ("quantity", "words") or (kind != "scale" and abs(site.value) >= DISTINCTIVE)


def as_copy(site: Site, original: Site, step: float) -> Copy | None:
    """Returns how a site could restate another: exactly, in other units, or rounded to `step`."""
    value, number = site.value, original.value
    for scale in _SCALES:
        if math.isclose(value, scale * number):
            return Copy(site, scale, form="" if scale == 1 else "in other units")
    for whole in (1, 100):
        if 0 < number < whole and math.isclose(value, whole - number):
            return Copy(site, formula=partial(_complement, whole), form="its complement")
    for scale in _SCALES:
        gap = abs(value - scale * number)
        if gap < step * (1 - 1e-6) and gap <= _COARSEST_ROUNDING * abs(scale * number):
            return Copy(site, scale, step, form="rounded")
    return None


def _complement(whole: float, number: float, _: float) -> float:
    return whole - number


def is_distinctive(case: Case, copy: Copy, original: Site) -> bool:
    """Whether a match is so unlikely by chance that it is a copy, on no other evidence."""
    site, size = copy.site, abs(copy.site.value)
    digits = size / rounding_step([size])
    if copy.step:
        text, start = case.text(site.holder), site.numeral.start
        is_hedged = site.numeral.multiple > 1 or _HEDGE.search(text, max(0, start - 20), start)
        return bool(is_hedged) and copy.scale == 1 and size >= 1000 and digits >= 10
    if copy.scale != 1:
        is_in_full = copy.scale > 1 or site.numeral.decimals == 3  # in cents, or as 200.000
        return digits >= 100 or (is_in_full and abs(original.value) >= DISTINCTIVE)
    is_sum = site.numeral.unit == original.numeral.unit == "money"
    return size >= DISTINCTIVE or (is_sum and size > FEW)


def rounding_step(values: Sequence[float]) -> float:
    """Returns the coarsest of 1, 5, 10, 50 … (or their fractions) that divides all the values."""
    common = math.gcd(*(round(abs(value) * 1e6) for value in values))
    power = 10 ** (len(str(common)) - len(str(common).rstrip("0"))) if common else 1
    is_in_fives = len(values) >= 5 and common % (5 * power) == 0
    return float(5 * power if is_in_fives else power) / 1e6
