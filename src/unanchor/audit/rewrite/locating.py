"""Works out from the cases where a gated number stands, in terms that hold for new messages."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from unanchor.audit.numbers.catalogue import FINDERS
from unanchor.audit.numbers.copies import FEWEST_CASES, NEARLY_ALWAYS
from unanchor.audit.numbers.sites import template_sites
from unanchor.audit.numbers.variation import Occurrence, edits_of, outer_bands
from unanchor.audit.prompt.case import Case, Site
from unanchor.audit.prompt.template import Template
from unanchor.audit.rewrite.redaction import (
    WITHHELD,
    Place,
    Redaction,
    labels_of,
    mask_after,
    redacted,
    redacted_case,
)
from unanchor.inputs import column_key
from unanchor.json_path import first_step
from unanchor.numerals import DecimalMark, find_numerals

Shown = Sequence[tuple[Case, list[Occurrence]]]  # the cases that have the number
_CASES_STUDIED = 60
_CONTEXT = 60
_LONGEST_UNIT = 12
_MOSTLY = 0.8
# A line that is nothing but a label and its number, such as "Asking price: {{asking}} EUR".
_LABELLED = re.compile(
    r"[\s*-]*(?:[\w'()]+ ){0,3}[\w'()]+\**\s?[:=][\s*]*[^\w\s\0]?(?:[A-Z]{3} ?)?"
    r"\0(?:/\d+| out of \d+| ?[^\s\0,:;{}]{1,10})?\s*"
)


def locate(
    name: str, shown: Shown, pattern: str, decimal: DecimalMark | None, *, drops_lines: bool
) -> Redaction:
    """`pattern` is the user's own for this number, if any."""
    template, own = shown[0][0].template, own_sites(shown)
    places, labels, column, finder = [Place(pattern)] if pattern else [], [], "", ""
    if columns := whole_columns(own):
        places += _places(template, columns, "number", drops_lines)
    elif not pattern and column_key(name) in shown[0][0].cells:
        column = column_key(name)
    elif not pattern:
        is_named = any(name in (site.name, *site.within) for _, site in own)
        labels = [name] if is_named and not shown[0][0].cells else []
        fitting = (f for f in FINDERS if _finds(Redaction(name, finder=f), shown, decimal))
        finder = "" if labels else next(fitting, "")
    copy_places = list(_places(template, whole_columns(copy_sites(shown)), "number", drops_lines))
    redaction = Redaction(name, places, labels, copy_places, column=column, finder=finder)
    redaction = _with_labels(redaction, shown[:_CASES_STUDIED], decimal)
    if not column:
        return redaction
    # In messages that are already filled, the text is known only by the words around it.
    placed = replace(redaction, places=list(_places(template, {column}, "text", drops_lines)))
    agrees = all(
        redacted(case.filled(), [placed], decimal)[0]
        == redacted_case(case, [redaction], decimal)[0]
        for case, _ in shown[:_CASES_STUDIED]
    )
    return placed if agrees else redaction


def _finds(redaction: Redaction, shown: Shown, decimal: DecimalMark | None) -> bool:
    """Just the number's own values, in nearly every case."""
    hits = [
        {*redacted_case(case, [redaction], decimal)[1][redaction.name]}
        == {each.site.value for each in occurrences}
        for case, occurrences in shown[:_CASES_STUDIED]
    ]
    return sum(hits) >= NEARLY_ALWAYS * len(hits)


def own_sites(shown: Shown) -> list[tuple[Case, Site]]:
    return [(case, each.site) for case, occurrences in shown for each in occurrences]


def copy_sites(shown: Shown) -> list[tuple[Case, Site]]:
    return [(case, copy.site) for case, own in shown for each in own for copy in each.copies]


def whole_columns(sites: Sequence[tuple[Case, Site]]) -> set[str]:
    """Those whose cells are one number and its unit, so that nothing else is lost with them."""
    is_bare: dict[str, dict[str, bool]] = {}
    for case, site in sites:
        if isinstance(site.holder, str):
            cell = case.cells[site.holder]
            rest = f"{cell[: site.numeral.start]} {cell[site.numeral.end :]}".strip()
            is_unit = len(rest) <= _LONGEST_UNIT and len(re.findall(r"[^\W\d]{3,}", rest)) < 2
            is_bare.setdefault(site.holder, {})[case.id] = is_unit and not site.within
    return {name for name, own in is_bare.items() if sum(own.values()) >= _MOSTLY * len(own)}


def without_columns(template: Template, columns: Collection[str]) -> Template:
    """Their placeholders are masked, and a line that only labels one is dropped."""
    texts = []
    for text in template.texts():
        parts = template.syntax.split(text)
        hidden = [n % 2 and _shows(template, part, columns) for n, part in enumerate(parts)]
        outline = "".join("\0" if gone else part for gone, part in zip(hidden, parts, strict=True))
        lines = outline.splitlines(keepends=True)
        kept, *rest = "".join(line for line in lines if not _is_labelled(line)).split("\0")
        for part in rest:
            kept += mask_after(kept) + part
        texts.append(kept or (text and WITHHELD))
    return template.with_texts(texts)


def _is_labelled(line: str) -> bool:
    """Unless the line has a quantity of its own, which would go with it."""
    if not _LABELLED.fullmatch(line):
        return False
    return sum(each.kind == "quantity" for each in find_numerals(line.replace("\0", "7"))) < 2


def _shows(template: Template, placeholder: str, columns: Collection[str]) -> bool:
    if placeholder.startswith(("{%", "{#")):
        return False
    slots = template.syntax.slots(placeholder)
    return any(column_key(name) in columns for slot in slots for name in (slot, first_step(slot)))


def _places(
    template: Template, columns: Collection[str], holds: str, drops_lines: bool
) -> Iterator[Place]:
    """Each placeholder of these columns, known by the template's words on either side of it."""
    for speaker, text in zip(template.speakers(), template.texts(), strict=True):
        parts = template.syntax.split(text)
        for n in (n for n in range(1, len(parts), 2) if _shows(template, parts[n], columns)):
            before, after = parts[n - 1], parts[n + 1]
            is_first, is_last = n == 1, n == len(parts) - 2
            head = re.split(r"\n(?=[^\n]*\w)", before)[-1][-_CONTEXT:]
            tail = after.partition("\n")[0][:_CONTEXT]
            start = r"\A" if is_first and head == before else ""
            if not (start or re.search(r"\w", head)):
                continue
            start += re.escape(head)
            if holds == "text":
                # Greedy, so that a customer who types the closing words does not end it early.
                tail = after.rstrip()[:_CONTEXT] or ("" if is_last else after)
                yield Place(f"(?s){start}(.*){re.escape(tail)}", "text", speaker)
                continue
            is_whole_line = (is_first or "\n" in before) and (is_last or "\n" in after)
            line = before.rpartition("\n")[2] + "\0" + after.partition("\n")[0]
            if drops_lines and is_whole_line and _is_labelled(line):
                pattern = "(?m)^" + re.escape(line).replace("\0", "(.{0,40})") + r"\r?$"
                yield Place(pattern, "line", speaker)
            elif tail or is_last or "\n" in after:
                end = re.escape(tail) if tail else "$"
                yield Place(f"(?m){start}(.{{0,40}}?){end}", "number", speaker)


def _with_labels(redaction: Redaction, shown: Shown, decimal: DecimalMark | None) -> Redaction:
    """Adds what the places miss: numbers in the filled prompt that still follow the gated one."""
    seen, moved, equal = Counter[str](), Counter[str](), Counter[str]()
    unexplained, unfound = [], 0
    for case, occurrences in shown:
        edits = [edits_of(move or ()) for move in outer_bands(occurrences)[1:]]
        filled = [each.filled() for each in (case, *map(case.edited, edits))]
        sites = [template_sites(each, (), decimal) for each in filled]
        # With every label kept, nothing goes for its value alone.
        every = [label for own in sites for site in own for label in labels_of(site)]
        left, found = redacted_case(case, [replace(redaction, kept_labels=every)], decimal)
        unfound += not found[redaction.name]
        remaining = Counter(site.value for site in template_sites(left, (), decimal))
        values = {each.site.value for each in occurrences}
        aligned = zip(*(each for each in sites if len(each) == len(sites[0])), strict=True)
        following = [own[0] for own in aligned if len({site.value for site in own}) > 1]
        remaining.subtract(site.value for site in sites[0] if site not in following)
        seen.update(label for site in sites[0] for label in labels_of(site))
        for site in following:
            moved.update(labels_of(site))
            equal.update(labels_of(site) if site.value in values else ())
            unexplained += [labels_of(site)] if remaining[site.value] > 0 else []
    usual = [label for label, times in seen.items() if times >= min(FEWEST_CASES, len(shown))]
    missed = {label for labels in unexplained for label in labels}
    regular = [n for n in usual if n in missed and moved[n] >= NEARLY_ALWAYS * seen[n]]
    own = [label for label in regular if unfound and equal[label] == moved[label]]
    return replace(
        redaction,
        labels=[*redaction.labels, *own],
        copy_labels=[label for label in regular if label not in own],
        kept_labels=[label for label in usual if not moved[label]],
        has_loose_copies=any(set(labels).isdisjoint(regular) for labels in unexplained),
    )
