"""Takes what a finder finds out of filled messages, or a number's columns out of a template."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from unanchor.audit.numbers.finder import Finder, Finding
from unanchor.audit.numbers.sites import template_sites
from unanchor.audit.prompt.case import Case, Site
from unanchor.audit.prompt.template import Template
from unanchor.inputs import column_key
from unanchor.json_path import first_step
from unanchor.numerals import DecimalMark, find_numerals

WITHHELD = "[withheld]"
Values = dict[str, list[float]]  # by the number's name
_JSON_KEY = re.compile(r'(?<!\\)":\s*\Z')
_QUOTE = re.compile(r'(?<!\\)"')
# A line that is nothing but a label and its number, which is written here as a null character.
_LABEL_LINE = re.compile(
    r"[\s*-]*(?:[\w'()]+ +){0,3}[\w'()]+\**\s?[:=][\s*]*[^\w\s\0]?(?:[A-Z]{3} ?)?"
    r"\0(?:/\d+| out of \d+|\s*[^\s\0,:;{}]{1,10})?\s*"
)


@dataclass(frozen=True)
class Outcome:
    """What became of each number."""

    withheld: Values = field(default_factory=dict)  # the values that it was found to have
    unaccounted: Values = field(default_factory=dict)  # quantities left in its place
    guessed: list[str] = field(default_factory=list)  # found only as the one candidate there


def withhold(
    filled: Template,
    finders: Sequence[Finder],
    decimal: DecimalMark | None,
    *,
    drops_lines: bool = False,
    known: Mapping[str, Site] = {},
) -> tuple[Template, Outcome]:
    """Returns the messages without the numbers. Of a `known` number, only copies are sought."""
    case = Case("", filled, sites=template_sites(filled, (), decimal) if finders else ())
    outcome, masked, dropped = Outcome(), set[Site](), set[Site]()
    findings = {each.name: each.find(case) for each in finders if each.name not in known}
    found = {site for finding in findings.values() for site in (*finding.own, *finding.copies)}
    for finder in finders:
        if finder.name in known:
            masked.update(finder.copies_of(case, [known[finder.name]]))
            continue
        finding = findings[finder.name]
        doubtful = [site for site in finding.doubtful if site not in found]
        if finding.own or _is_the_only_candidate(finder, doubtful):
            outcome.guessed.extend([] if finding.own else [finder.name])
            copies = finder.copies_of(case, doubtful) if doubtful else []
            finding = Finding([*finding.own, *doubtful], [*finding.copies, *copies], [])
        elif doubtful:
            outcome.unaccounted[finder.name] = [site.value for site in doubtful]
        outcome.withheld[finder.name] = list(dict.fromkeys(site.value for site in finding.own))
        masked.update(finding.own, finding.copies)
        if drops_lines and not finder.is_free:
            dropped.update(finding.own, finding.copies)
    texts = (
        _masked(text, [site for site in masked if site.holder == holder], dropped)
        for holder, text in enumerate(filled.texts())
    )
    return filled.with_texts(texts) if masked else filled, outcome


def _is_the_only_candidate(finder: Finder, doubtful: list[Site]) -> bool:
    """Not where the cases had rivals in that place, nor under a label that says otherwise."""
    is_unlabelled = all(s.in_prose or finder.is_free or finder.is_named_by(s) for s in doubtful)
    return finder.is_alone and is_unlabelled and len({site.value for site in doubtful}) == 1


def _masked(text: str, sites: list[Site], dropped: Collection[Site]) -> str:
    pieces, position = [], 0
    for site in sorted(sites, key=lambda site: site.numeral.start):
        start, end = site.numeral.start, site.numeral.end
        line_start, line_end = text.rfind("\n", 0, start) + 1, text.find("\n", end) + 1 or len(text)
        if site in dropped and _only_labels(f"{text[line_start:start]}\0{text[end:line_end]}"):
            pieces.append(text[position:line_start])
            position = line_end
        elif start >= position:
            pieces += [text[position:start], _mask_after(text[:start])]
            position = end
    return "".join([*pieces, text[position:]]) or (text and WITHHELD)


def _mask_after(before: str) -> str:
    """Returns the mask, in quotes where it is a JSON value, so that the JSON stays valid."""
    is_item = (
        before[-40:].rstrip().endswith(("[", ","))
        and before.count("[") > before.count("]")
        and len(_QUOTE.findall(before)) % 2 == 0
    )
    return f'"{WITHHELD}"' if is_item or _JSON_KEY.search(before[-40:]) else WITHHELD


def _only_labels(line: str) -> bool:
    """Whether a line can go with its number, which it cannot if it has another quantity."""
    if not _LABEL_LINE.fullmatch(line):
        return False
    numerals = find_numerals(line.replace("\0", "7")) if re.search(r"\d", line) else []
    return sum(each.kind == "quantity" for each in numerals) < 2


def without_columns(template: Template, columns: Collection[str]) -> Template:
    """Returns the template with these columns masked, and without a line that only labels one."""

    def is_hidden(placeholder: str) -> bool:
        slots = [] if placeholder.startswith(("{%", "{#")) else template.syntax.slots(placeholder)
        return any(column_key(name) in columns for s in slots for name in (s, first_step(s)))

    texts = []
    for text in template.texts():
        parts = enumerate(template.syntax.split(text))
        outline = "".join("\0" if n % 2 and is_hidden(part) else part for n, part in parts)
        lines = outline.splitlines(keepends=True)
        kept, *rest = "".join(line for line in lines if not _only_labels(line)).split("\0")
        for part in rest:
            kept += _mask_after(kept) + part
        texts.append(kept or (text and WITHHELD))
    return template.with_texts(texts)
