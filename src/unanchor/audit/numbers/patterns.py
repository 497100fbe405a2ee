"""The numbers that a pattern given to --find names."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from unanchor.audit.prompt.case import Case, Site, SitesByCase
from unanchor.errors import UnanchorError
from unanchor.numerals import cell_numeral
from unanchor.wording import listing

_FIXED = 0.9  # of the cases: a number that so many share belongs to the instructions


def find_sites(name: str, pattern: str, cases: Sequence[Case], notes: list[str]) -> SitesByCase:
    """A case in which only the instructions match has no match of its own."""
    compiled = re.compile(pattern)
    found = {case.id: sites for case in cases if (sites := _matches(compiled, case, name))}
    if not found:
        raise UnanchorError(
            f"--find {name}: the pattern finds no number in any case. Put the digits in "
            r"its first group, as in 'demand=\$([\d,]+)', in single quotes for the shell."
        )
    literals = {
        case: {(s.name, s.numeral.text) for s in sites if isinstance(s.holder, int)}
        for case, sites in found.items()
    }
    times = Counter(literal for own in literals.values() for literal in own)
    fixed = sorted(literal for literal in times if times[literal] >= _FIXED * len(cases))
    with_own = {
        case: sites
        for case, sites in found.items()
        if any((site.name, site.numeral.text) not in fixed for site in sites)
    }
    if fixed and with_own:
        notes.append(
            f"--find {name} also matches {listing(text for _, text in fixed)} in the prompt's "
            "fixed text, and varies that too. If that is not meant, narrow the pattern."
        )
    return with_own or found


def spans_of(pattern: re.Pattern[str], text: str, name: str = "") -> Iterator[tuple[int, int]]:
    """Of the group called `name`, or the first with a digit, or the first, or the whole match."""
    for match in pattern.finditer(text):
        groups = [n for n in range(1, pattern.groups + 1) if match[n] is not None]
        named = [n for n in groups if n == pattern.groupindex.get(name)]
        with_digits = [n for n in groups if re.search(r"\d", match[n])]
        yield match.span([*named, *with_digits, *groups, 0][0])


def _matches(pattern: re.Pattern[str], case: Case, name: str) -> list[Site]:
    texts: list[tuple[int | str, str]] = [*case.cells.items(), *enumerate(case.template.texts())]
    spans = ((holder, span) for holder, text in texts for span in spans_of(pattern, text, name))
    found = [site for holder, span in spans for site in _sites_at(case, holder, *span)]
    if not case.cells:
        return found

    def matched(case: Case) -> list[float]:
        texts = case.filled().texts()
        spans = (text[slice(*span)] for text in texts for span in spans_of(pattern, text, name))
        return [numeral.value for numeral in map(cell_numeral, spans) if numeral]

    # The pattern may take in words of the template, around a cell's number.
    values = matched(case)
    if unexplained := Counter(values) - Counter(site.numeral.value for site in found):
        others = [s for s in case.sites if isinstance(s.holder, str) and s not in found]
        for site in [s for s in others if s.numeral.value in unexplained] or others:
            if matched(case.edited({site: site.write(2 * site.value or 1)})) != values:
                found.append(site)
    return found


def _sites_at(case: Case, holder: int | str, start: int, end: int) -> list[Site]:
    """Whole numbers that the span touches, so that `412` of `412.50` moves the cents too."""
    held = (site for site in case.sites if site.holder == holder)
    touched = [site for site in held if site.numeral.start < end and start < site.numeral.end]
    numeral = cell_numeral(case.text(holder)[start:end]) if isinstance(holder, str) else None
    if touched or numeral is None:
        return touched
    moved = replace(numeral, start=start + numeral.start, end=start + numeral.end)
    return [Site(holder, moved, "")]
