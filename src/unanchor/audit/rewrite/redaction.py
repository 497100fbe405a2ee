"""Withholds numbers from messages that are ready to be sent. Tests and production share this."""

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from unanchor.audit.numbers.catalogue import FINDERS, label_of, spans_of
from unanchor.audit.numbers.sites import template_sites
from unanchor.audit.prompt.case import Case, Site
from unanchor.audit.prompt.syntaxes import VERBATIM
from unanchor.audit.prompt.template import Template
from unanchor.inputs import column_key
from unanchor.numerals import DecimalMark
from unanchor.records import Message

Found = dict[str, list[float]]  # the values that each number was found to have
WITHHELD = "[withheld]"
_DISTINCTIVE = 100  # a value this large seldom turns up twice by chance
_SCALES = (1, 1e-3, 1e-6, 100, 0.01)
_JSON_KEY = re.compile(r'(?<!\\)":\s*\Z')
_QUOTE = re.compile(r'(?<!\\)"')


@dataclass(frozen=True)
class Place:
    pattern: str  # its first group holds a number, a text full of them, or a line's only number
    holds: Literal["number", "text", "line"] = "number"
    speaker: str = ""  # any, if empty


@dataclass(frozen=True)
class Redaction:
    """Where one gated number stands."""

    name: str
    places: list[Place] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    copy_places: list[Place] = field(default_factory=list)  # withheld whatever their value
    copy_labels: list[str] = field(default_factory=list)
    kept_labels: list[str] = field(default_factory=list)  # kept even when their value is the same
    finder: str = ""  # how else its name leads to it, as for --gate: by path, key or words
    column: str = ""  # a text whose quantities are all withheld, where the case is at hand
    has_loose_copies: bool = False  # small, rounded or scaled ones, under no regular label


class _Span(NamedTuple):
    holder: int
    start: int
    end: int
    value: float | None = None
    is_line: bool = False


def labels_of(site: Site) -> list[str]:
    """By the words before it, and by its JSON key and path."""
    by_json = {"key": column_key(site.key), "path": site.path}
    return [label_of(site), *(f"{kind}:{name}" for kind, name in by_json.items() if name)]


def redacted_case(
    case: Case, redactions: Sequence[Redaction], decimal: DecimalMark | None
) -> tuple[Template, Found]:
    cells, known = dict(case.cells), {}
    for each in (each for each in redactions if each.column in cells):
        cell = Template((Message("user", cells[each.column]),), VERBATIM)
        cell, found = redacted(cell, [Redaction(each.name, labels=["user_text"])], decimal)
        cells[each.column], known[each.name] = cell.texts()[0], found[each.name]
    return redacted(replace(case, cells=cells).filled(), redactions, decimal, known)


def redacted(
    filled: Template,
    redactions: Sequence[Redaction],
    decimal: DecimalMark | None,
    known: Mapping[str, list[float]] = {},
) -> tuple[Template, Found]:
    sites = template_sites(filled, (), decimal) if redactions else []
    spans, found = [], {}
    for each in redactions:
        own = list(_spans(filled, sites, each.places, each.labels, each.name))
        if each.finder:
            own += map(_span, FINDERS[each.finder](each.name, Case("", filled, sites=sites)))
        values = [*known.get(each.name, ()), *(s.value for s in own if s.value is not None)]
        found[each.name], distinct = list(dict.fromkeys(values)), set(values)
        spans += [*own, *_spans(filled, sites, each.copy_places, each.copy_labels)]
        spans += [_span(site) for site in sites if _is_copy(site, distinct, each)]
    texts = (
        _masked(text, [span for span in spans if span.holder == holder])
        for holder, text in enumerate(filled.texts())
    )
    return filled.with_texts(texts), found


def mask_after(before: str) -> str:
    """In quotes where it is a JSON value, so that the JSON stays valid."""
    is_item = (
        before[-40:].rstrip().endswith(("[", ","))
        and before.count("[") > before.count("]")
        and len(_QUOTE.findall(before)) % 2 == 0
    )
    return f'"{WITHHELD}"' if is_item or _JSON_KEY.search(before[-40:]) else WITHHELD


def _spans(
    filled: Template, sites: list[Site], places: list[Place], labels: list[str], name: str = ""
) -> Iterator[_Span]:
    for site in sites if labels else ():
        around = site.within if site.numeral.kind == "quantity" else ()
        if not {site.name, *labels_of(site), *around}.isdisjoint(labels):
            yield _span(site)
    for holder, (speaker, text) in enumerate(zip(filled.speakers(), filled.texts(), strict=True)):
        held = [site for site in sites if site.holder == holder]
        for place in (place for place in places if place.speaker in ("", speaker)):
            for start, end in spans_of(re.compile(place.pattern), text, name):
                first = bisect_right(held, start, key=lambda site: site.numeral.end)
                inside = held[first : bisect_left(held, end, key=lambda site: site.numeral.start)]
                if place.holds == "text":
                    yield from (_span(site) for site in inside if site.numeral.kind == "quantity")
                    continue
                yield from map(_span, inside)
                if place.holds == "line":
                    line_end = text.find("\n", end) + 1 or len(text)
                    yield _Span(holder, text.rfind("\n", 0, start) + 1, line_end, is_line=True)
                elif start < end:
                    yield _Span(holder, start, end)


def _span(site: Site) -> _Span:
    return _Span(int(site.holder), site.numeral.start, site.numeral.end, site.value)


def _is_copy(site: Site, values: set[float], redaction: Redaction) -> bool:
    size = abs(site.value)
    if site.numeral.kind != "quantity" or not size:
        return False
    is_equal = size >= _DISTINCTIVE and site.value in values
    if redaction.has_loose_copies and not is_equal:
        digits = str(int(size))
        step = 10 ** (len(digits) - len(digits.rstrip("0"))) if size >= 10 * _DISTINCTIVE else 0
        is_equal = any(
            math.isclose(site.value, scale * value, abs_tol=min(step / 2, 0.15 * size))
            for value in values
            for scale in _SCALES
        )
    return is_equal and set(labels_of(site)).isdisjoint(redaction.kept_labels)


def _masked(text: str, spans: list[_Span]) -> str:
    pieces, position = [], 0
    for span in sorted(spans, key=lambda span: (span.start, not span.is_line, -span.end)):
        if span.start >= position:
            pieces.append(text[position : span.start])
            pieces.append("" if span.is_line else mask_after(text[: span.start]))
        position = max(position, span.end)
    return "".join([*pieces, text[position:]]) or (text and WITHHELD)
