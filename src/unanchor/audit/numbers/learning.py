"""Learns a finder from the places where a number is known to stand in the cases."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace

from unanchor.audit.numbers.finder import (
    Constant,
    Finder,
    Form,
    Label,
    Role,
    constant_of,
    fixed_sites,
    labelled,
)
from unanchor.audit.numbers.sites import lead_of, literal_sites
from unanchor.audit.prompt.case import Case, Site, SitesByCase
from unanchor.inputs.values import column_key
from unanchor.numerals import DecimalMark, spelled_numerals
from unanchor.wording import without_keys

FEWEST_CASES = 5  # in which a pattern can be told from chance
NEARLY_ALWAYS = 0.9
LONGEST_UNIT = 12  # characters beside a cell's number, past which they are a sentence
_CASES_STUDIED = 200
_LABEL_WORDS = 4
_REACH = 4  # the probes go down to a quarter of the number, and up to four times it
Words = tuple[str, ...]


@dataclass(frozen=True)
class Located:
    """Where a named number and its copies stand, in each case that has it."""

    name: str
    own: SitesByCase
    pattern: str = ""
    is_free: bool = False  # it stands in free text
    is_text: bool = False  # the name is that of a text, with all its quantities
    uncovered: Sequence[str] = ()  # places of cases that may show it where it cannot be varied
    copies: SitesByCase = field(default_factory=dict)


def cover(seen: Located, cases: Sequence[Case], apart: Collection[Site]) -> Located:
    """Adds every other place where the number stands, given those that its name leads to.

    `apart` are sites that the user has called other numbers.
    """
    sites = [site for own in seen.own.values() for site in own]
    groups = {case.group for case in cases if case.id in seen.own}
    cases = [case for case in cases if case.group in groups]
    in_prose = sum(any(_is_in_a_sentence(c, s) for s in seen.own.get(c.id, ())) for c in cases)
    is_text = 2 * sum(seen.name in s.within and not s.path for s in sites) > len(sites)
    seen = replace(seen, is_text=is_text, is_free=is_text or 4 * in_prose > len(seen.own))
    if not any(site.within for site in sites):
        return replace(seen, uncovered=list(_uncovered_cells(seen.own, cases)))

    finder, extras = _learned(seen, cases, [lead_of(seen.name)])
    # A pattern that leaves out other sums in the same text chooses among them on purpose.
    choosy = sum(any(site.numeral.unit for site in own) for own in extras.values())
    if seen.pattern and choosy > (1 - NEARLY_ALWAYS) * len(extras):
        finder = replace(finder, is_free=False)
    own, uncovered, paths = {}, [], {"", *(site.path for site in sites)}
    for case in cases:
        named, finding = seen.own.get(case.id, []), finder.find(case)
        found = [s for s in finding.own if s not in apart] if finder.is_free or not named else []
        sure = [] if finding.is_guess else [site for site in found if site.path in paths]
        if writable := [s for s in dict.fromkeys([*named, *sure]) if s.numeral.kind != "words"]:
            own[case.id] = writable
        # What other cases have beside the number, in the same field, is another number.
        doubtful = (
            s for s in finding.unaccounted if not ((s.path or s.heading) and finder.is_rival(s))
        )
        doubtful = (s for s in (*found, *doubtful) if finder.is_likely(s) and s not in apart)
        if any(s.numeral.kind == "words" for s in found) or (not writable and any(doubtful)):
            uncovered.append(case.place)
    return replace(seen, own=own, is_free=finder.is_free, uncovered=uncovered)


def _is_in_a_sentence(case: Case, site: Site) -> bool:
    """A short sentence with one number, such as "I want $90 back.", is read as a cell's value."""
    rest = 0 if site.within else len(case.text(site.holder)) - len(site.numeral.text)
    return site.numeral.kind == "quantity" and (site.in_prose or rest > LONGEST_UNIT)


def _uncovered_cells(own: SitesByCase, cases: Sequence[Case]) -> Iterator[str]:
    """Yields the cases whose cell holds a number that is not varied, such as one in words."""
    columns = {site.holder for sites in own.values() for site in sites}
    for case in cases:
        cells = (text for column, text in case.cells.items() if column in columns)
        has_sum = any(each.unit == "money" for text in cells for each in spelled_numerals(text))
        if has_sum or (case.id not in own and any(s.holder in columns for s in case.sites)):
            yield case.place


def finder_for_messages(
    located: Located, cases: Sequence[Case], names: Sequence[str], decimal: DecimalMark | None
) -> Finder:
    """Returns the finder for filled messages. `names` are the user's, for numbers of their own."""
    is_optional = len(located.own) < len(cases)
    cases = [case for case in cases if case.id in located.own][:_CASES_STUDIED]
    known, between = list(map(lead_of, [located.name, *names])), ("", "")
    template, columns = cases[0].template, {site.holder for site in located.own[cases[0].id]}
    for parts in (template.syntax.split(without_keys(text, " ")) for text in template.texts()):
        for before, slot, after in zip(parts[::2], parts[1::2], parts[2::2], strict=False):
            if located.is_free and columns & set(map(column_key, re.findall(r"\w+", slot))):
                opening, closing = (re.findall(r"[^\W\d]+", text) for text in (before, after))
                between = " ".join(opening[-3:]), " ".join(closing[:3])
            else:
                known.append(lead_of(before))
    if cases[0].cells:
        cases, located = _filled(located, cases, decimal)
    finder, extras = _learned(located, cases, known)
    finder = replace(finder, between=between, is_optional=is_optional)
    is_left = any({*finder.find(case).own} & {*extras.get(case.id, ())} for case in cases)
    finder = replace(finder, needs_opening=is_left)
    findings = ((finder.find(case), located.copies.get(case.id, ())) for case in cases)
    missed = ({*copies} - {*finding.own, *finding.copies} for finding, copies in findings)
    return replace(finder, has_loose_copies=any(missed))


def _learned(
    located: Located, cases: Sequence[Case], known: Sequence[Words]
) -> tuple[Finder, SitesByCase]:
    """Returns a finder, and by case the unlabelled quantities that it could take for its own."""
    fixed = _fixed(located, cases)
    labels = list(_labels(located, cases, known, fixed))
    cases = [case for case in cases if case.id in located.own]
    pairs = [(case, site) for case in cases for site in located.own[case.id]]
    sizes = [abs(site.value) for _, site in pairs] or [0]
    units = Counter(site.numeral.unit for _, site in pairs)
    words = {word for label in labels if "own" in label.roles for word in label.words[-2:]}
    shared = {word for label in labels if "own" not in label.roles for word in label.words}
    finder = Finder(
        located.name,
        speakers=tuple(sorted({case.speaker(site.holder) for case, site in pairs})),
        units=() if located.is_text else tuple(u for u in units if 10 * units[u] >= len(pairs)),
        least=_one_digit(min(sizes) / _REACH),
        most=_one_digit(max(sizes) * _REACH),
        labels=tuple(labels),
        fixed=fixed,
        keywords=tuple(sorted({*words, *lead_of(located.name)} - shared)),
        pattern=located.pattern,
        is_free=located.is_free,
    )
    counts, rivals = [], {}
    for case in cases:
        neighbours, alike = finder.survey(case)
        explained = {*located.own[case.id], *located.copies.get(case.id, ())}
        rivals[case.id] = [site for site in alike if site not in explained]
        counts.append(neighbours)
    usual = sorted(counts)[len(counts) // 10] if counts else 0
    extras = {case: list(filter(finder.is_likely, sites)) for case, sites in rivals.items()}
    return replace(finder, neighbours=usual, rivals=_forms(rivals, cases)), extras


def _parts_of_keys(cases: Sequence[Case]) -> set[str | float]:
    """Returns the words and numbers that an API key falls into, which a fix must not record."""
    text = "\n".join(text for case in cases[:FEWEST_CASES] for text in case.template.texts())
    keys = (text[slice(*key.span())] for key in re.finditer("\0+", without_keys(text, "\0")))
    parts = re.findall(r"[A-Za-z]+|\d+", " ".join(keys))
    return {each for p in parts for each in ([float(p)] if p.isdigit() else lead_of(p))}


def _forms(sites: SitesByCase, cases: Sequence[Case]) -> tuple[Form, ...]:
    """A heading counts only if it is the operator's. A number may also come without its unit."""
    texts = ["\n".join(case.template.texts()).lower() for case in cases]
    seen = {(s.heading, s.numeral.unit, s.in_prose) for own in sites.values() for s in own}
    forms = set()
    for heading, unit, in_prose in seen:
        is_usual = sum(heading in text for text in texts) > NEARLY_ALWAYS * len(texts)
        forms |= {(heading * is_usual, each, in_prose) for each in (unit, "")}
    return tuple(sorted(forms))


def _one_digit(size: float) -> float:
    """Rounds down to one significant digit, so that a fix records no case's value."""
    power = 10.0 ** math.floor(math.log10(size)) if size else 1
    return round(size // power * power, 12)


def _fixed(located: Located, cases: Sequence[Case]) -> tuple[Constant, ...]:
    """Returns the other numbers that are the same in nearly every case, as often as they stand."""
    times, secret = Counter[tuple[Constant, int]](), _parts_of_keys(cases)
    for case in cases:
        moved = {*located.own.get(case.id, ()), *located.copies.get(case.id, ())}
        others = (s for s in case.sites if s not in moved and s.numeral.kind != "scale")
        held = Counter(constant_of(case, site) for site in others)
        times.update((constant, n) for constant in held for n in range(held[constant]))
    usual = (each for (each, _), count in times.items() if count > NEARLY_ALWAYS * len(cases))
    return tuple(each for each in usual if secret.isdisjoint([*each[1].split(), each[2]]))


def _labels(
    located: Located, cases: Sequence[Case], known: Sequence[Words], fixed: Sequence[Constant]
) -> Iterator[Label]:
    """Yields labels in the operator's words alone, since a fix must hold no text of any case."""
    usual, units = _usual_words(cases), defaultdict[tuple[str, Words], set[str]](set)
    endings, secret = {e for lead in known for e in _endings(lead)}, _parts_of_keys(cases)
    for case in cases:
        for site in case.sites:
            speaker = case.speaker(site.holder)
            words = (e for e in _endings(site.lead) if (speaker, e) in usual or e in endings)
            if longest := next(filter(secret.isdisjoint, words), None):
                units[speaker, longest].add(site.numeral.unit)
    labels = [Label(*key, (), tuple(sorted(own))) for key, own in units.items()]
    orders = defaultdict[Label, Counter[tuple[Role, ...]]](Counter)
    for case in (case for case in cases if case.id in located.own):
        roles: dict[Site, Role] = dict.fromkeys(located.copies.get(case.id, ()), "copy")
        roles.update(dict.fromkeys(located.own[case.id], "own"))
        constants = set(fixed_sites(case, fixed))
        for label, sites in labelled(case, labels).items():
            order = tuple(roles.get(site, "other") for site in sites if site not in constants)
            orders[label][order] += 1
    for label, counts in orders.items():
        seen = {role for order in counts for role in order}
        with_own = [order for order in counts if "own" in order or "own" not in seen]
        order = max(counts, key=len) if len(seen) == 1 else max(with_own, key=counts.__getitem__)
        if not (located.is_free and {*order} == {"own"}):
            yield replace(label, roles=order or ("fixed",))


def _usual_words(cases: Sequence[Case]) -> set[tuple[str, Words]]:
    """Returns the leads that nearly all cases of a prompt share, or most, if set off as a label."""
    sizes, times = Counter(case.group for case in cases), Counter[tuple[str, str, Words, bool]]()
    for case in cases:
        leads = {(case.speaker(site.holder), site.lead, site.in_prose) for site in case.sites}
        times.update(
            {
                (case.group, speaker, ending, is_label)
                for speaker, lead, in_prose in leads
                for ending in _endings(lead)
                for is_label in {False, not in_prose}
            }
        )
    return {
        (speaker, words)
        for (group, speaker, words, is_label), count in times.items()
        if count > (0.5 if is_label else NEARLY_ALWAYS) * sizes[group]
        and count >= min(FEWEST_CASES, len(cases))
    }


def _endings(lead: Words) -> list[Words]:
    """Returns its last words, the longest ending first."""
    return [lead[-length:] for length in range(min(_LABEL_WORDS, len(lead)), 0, -1)]


def _filled(
    located: Located, cases: Sequence[Case], decimal: DecimalMark | None
) -> tuple[list[Case], Located]:
    """Fills the template, and knows the number and its copies there by what moves with them."""

    def filled(case: Case, moved: Sequence[Site] = ()) -> Case:
        edits = {site: site.write(2 * site.value or 1) for site in moved}
        template = case.edited(edits).filled()
        return Case(case.id, template, sites=literal_sites(template, decimal))

    def differing(plain: Case, edited: Case) -> list[Site]:
        aligned = zip(plain.sites, edited.sites, strict=False)
        changed = [site for site, other in aligned if site.numeral.value != other.numeral.value]
        return changed if len(plain.sites) == len(edited.sites) else []

    result, own, copies = [], {}, {}
    for case in cases:
        sites, plain = located.own[case.id], filled(case)
        following = differing(plain, filled(case, [*sites, *located.copies.get(case.id, ())]))
        direct, values = differing(plain, filled(case, sites)), {site.value for site in sites}
        if found := [site for site in direct if site.value in values] or direct or following:
            own[case.id], copies[case.id] = found, [s for s in following if s not in found]
        result.append(plain)
    return result, replace(located, own=own, copies=copies)
