"""Takes what a finder finds out of filled messages, or a number's columns out of a template."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from unanchor.audit.numbers.finder import Finder, Finding
from unanchor.audit.numbers.sites import literal_sites
from unanchor.audit.prompt.case import Case, Site
from unanchor.audit.prompt.template import Template
from unanchor.inputs.values import column_key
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
_LONGEST_LABEL_LINE = 200


@dataclass(frozen=True)
class Outcome:
    """What became of each number."""

    withheld: Values = field(default_factory=dict)  # the values that it was found to have
    unaccounted: Values = field(default_factory=dict)  # quantities left in its place
    guessed: list[str] = field(default_factory=list)  # not worded or written as in the cases


def withhold(
    filled: Template,
    finders: Sequence[Finder],
    decimal: DecimalMark | None,
    *,
    drops_lines: bool = False,
    known: Mapping[str, Site] = {},
) -> tuple[Template, Outcome]:
    """Returns the messages without the numbers. Of a `known` number, only copies are sought."""
    case = Case("", filled, sites=literal_sites(filled, decimal) if finders else ())
    outcome, findings, may_drop = Outcome(), {}, dict[Site, bool]()
    for finder in finders:
        if site := known.get(finder.name):
            finding = Finding([site], finder.copies_of(case, [site]))
        else:
            finding = findings[finder.name] = finder.find(case)
        outcome.withheld[finder.name] = list(dict.fromkeys(site.value for site in finding.own))
        if finding.is_guess or finding.parts or not all(map(finder.is_clear, finding.own)):
            outcome.guessed.append(finder.name)
        found = [*finding.own, *finding.parts, *finding.copies]
        may_drop |= dict.fromkeys(found, drops_lines and not finder.is_free)
    for name, finding in findings.items():  # one number's stranger may be another's own
        if left := [site.value for site in finding.unaccounted if site not in may_drop]:
            outcome.unaccounted[name] = left
    texts = filled.texts()
    for holder in {site.holder for site in may_drop if isinstance(site.holder, int)}:
        held = (site for site in may_drop if site.holder == holder)
        spans = ((site.numeral.start, site.numeral.end, may_drop[site]) for site in held)
        texts[holder] = _masked(texts[holder], spans)
    return filled.with_texts(texts), outcome


def without_columns(template: Template, columns: Collection[str]) -> Template:
    """Returns the template with these columns masked, and without a line that only labels one."""

    def is_hidden(placeholder: str) -> bool:
        slots = [] if placeholder.startswith(("{%", "{#")) else template.syntax.slots(placeholder)
        return any(column_key(name) in columns for s in slots for name in (s, first_step(s)))

    def spans(text: str) -> Iterable[tuple[int, int, bool]]:
        placeholders = template.syntax.placeholder.finditer(text)
        return ((*each.span(), True) for each in placeholders if is_hidden(each[0]))

    return template.with_texts(_masked(text, spans(text)) for text in template.texts())


def _masked(text: str, spans: Iterable[tuple[int, int, bool]]) -> str:
    """Each span has its start, its end, and whether a line that only labels it goes with it."""
    pieces, position = [], 0
    for start, end, may_drop in sorted(spans):
        if start < position:
            continue
        line_start, line_end = text.rfind("\n", 0, start) + 1, text.find("\n", end) + 1 or len(text)
        is_short = position <= line_start and line_end - line_start < _LONGEST_LABEL_LINE
        if may_drop and is_short and _only_labels(text[line_start:start], text[end:line_end]):
            pieces.append(text[position:line_start])
            position = line_end
        else:
            pieces += [text[position:start], _mask_at(text, start)]
            position = end
    return "".join([*pieces, text[position:]]) or (text and WITHHELD)


def _mask_at(text: str, start: int) -> str:
    """Returns the mask, in quotes where it is a JSON value, so that the JSON stays valid."""
    before = text[max(0, start - 40) : start]
    is_item = (
        before.rstrip().endswith(("[", ","))
        and text.count("[", 0, start) > text.count("]", 0, start)
        and len(_QUOTE.findall(text, 0, start)) % 2 == 0
    )
    return f'"{WITHHELD}"' if is_item or _JSON_KEY.search(before) else WITHHELD


def _only_labels(before: str, after: str) -> bool:
    """Whether a line can go with its number, which it cannot if it has another quantity."""
    if not _LABEL_LINE.fullmatch(f"{before}\0{after}"):
        return False
    return sum(each.kind == "quantity" for each in find_numerals(f"{before}7{after}")) < 2
