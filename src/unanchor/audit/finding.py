"""Finds the numbers in a text, and tells quantities from numbering, dates and versions."""

import math
import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from unanchor.audit.numerals import IN_CELL, IN_TEXT, Numeral, read_numeral
from unanchor.tables import DecimalMark

Bounds = tuple[float, float]
Kind = Literal["quantity", "numbering", "date", "version", "scale", "name"]
UNBOUNDED: Bounds = (-math.inf, math.inf)
_LONGEST_NUMERAL = 24
_CONTEXT = 80

_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|(?-i:May)|june?|july?|aug(?:ust)?|"
    r"sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_YEAR = r"(?:1[89]|20)\d\d(?![\d,]\d|\d|\.\d)"
_TO = r"\s?(?:-|–|—|to|and|through)\s?"
_END = r"(-?\d{1,4}(?:\.\d+)?)(?:\s?\([^()\n]{1,30}\))?"
_SCALE = re.compile(
    rf"\bscale[\s:=*]{{1,5}}(?:is\s)?(?:of\s|from\s)?\(?{_END}{_TO}{_END}"
    rf"|(?<![\w.]){_END}{_TO}{_END}(?:[- ]point)?\sscale"
    rf"|(?<![\w.,])(?=[01]{_TO}){_END}{_TO}{_END}\s(?:stars|points|marks)\b"
    rf"|\b(?:score|rating|grade|answer)\W{{1,6}}(?:(?:int|integer|number)\W{{1,3}})?"
    rf"(?=[01]{_TO}){_END}{_TO}{_END}(?![\d,]\d)"
    rf"|\b(?:rate|rating|score|grade|mark|integer|number)\b[^.:\n\d]{{0,60}}?"
    rf"(?:\b(?:from|between)\s|[(<\[]|\s(?=[01]{_TO})){_END}{_TO}{_END}(?![\d,]\d)",
    re.IGNORECASE,
)
_POINT_SCALE = r"\b(\d+)[- ]point\sscale"
_NOT_QUANTITIES: dict[Kind, re.Pattern[str]] = {
    "date": re.compile(
        rf"\b\d{{4}}[-/.]\d\d?[-/.]\d\d?(?:T[\d:.]+)?|\b\d\d?[-/.]\d\d?[-/.](?:\d{{4}}|\d\d)\b"
        rf"|\b\d\d?:\d\d(?::\d\d)?|\b\d\d?\s?[ap]\.?m\b"
        rf"|\b\d\d?(?:st|nd|rd|th)?\s(?:of\s)?{_MONTH}(?:,?\s{_YEAR})?"
        rf"|\b{_MONTH}\s(?:\d\d?(?:st|nd|rd|th)?\b(?![,.]\d),?\s?)?(?:{_YEAR})?"
        rf"|\b(?:in|since|until|during|year|built|dated?|as\sof|Q[1-4]|FY)\W{{1,3}}{_YEAR}"
        rf"(?:{_TO}{_YEAR})?|\b{_YEAR}(?:s\b|\s(?:edition|guidelines|prices|report|season))",
        re.IGNORECASE,
    ),
    "version": re.compile(
        r"\b(?:v|ver\.?\s|version\W{1,3}|release\s|python\s|schema\s)\d[\d.]*"
        r"|(?<![\d.])(?!\d{1,3}(?:\.\d{3})+\b)\d+(?:\.\d+){2,}",
        re.IGNORECASE,
    ),
    "numbering": re.compile(
        r"^[ \t>*#-]{0,12}(?:\(?\d{1,2}(?:\.\d{1,2})*[.)](?=[\s*])|\[\d{1,2}\])"
        r"|^#{1,6}\s\d[\d.]*|(?<=\s)\(\d\)(?=\s)|\b\d+(?:st|nd|rd|th)\b"
        r"|\b(?:step|example|rule|section|part|item|option|criterion|task|case)\s\#?\d{1,2}\b"
        r"(?![,.]\d)",
        re.IGNORECASE | re.MULTILINE,
    ),
    "scale": re.compile(
        rf"{_SCALE.pattern}|{_POINT_SCALE}|(?:(?<=\d)|^)[*_]{{0,2}}\s?/\s?\d+\b|\bout\sof\s\d+\b"
        r"|(?:(?<=\d)|^)\sof\s(?:5|10|20|100)\b(?![,.]\d)",
        re.IGNORECASE,
    ),
    "name": re.compile(
        r"https?://\S+|(?<![A-Za-z_])(?!(?:USD|EUR|GBP|CHF|JPY|CNY|INR|[CA][AU]D|[SN][EO]K|Rs)\d)"
        r"[A-Za-z_]+-?\d[A-Za-z\d_.]*"
    ),
}
_MULTIPLES = {"k": 1e3, "thousand": 1e3, "m": 1e6, "million": 1e6, "bn": 1e9, "billion": 1e9}
_MULTIPLE = re.compile(rf"\s?({'|'.join(_MULTIPLES)})\b", re.IGNORECASE)
_TOP_MARK = re.compile(
    rf"(?:[^\d\s]\s|\(|^)out of (\d+)\b|{_POINT_SCALE}"
    r"|\bmax(?:imum)?\s(?:score|grade|rating|marks?)\D{1,5}(\d+)\b"
    r"|\bmax(?:imum)?\D{1,5}(\d+)\s(?:points|marks|stars)",
    re.IGNORECASE,
)
_OUT_OF = re.compile(
    r"[*_]{0,2}(?:\s(?:stars?|points?|marks?))?\s?\(?(?:/|out of|of(?=\s(?:5|10|20|100)\b))"
    r"\s?(\d+)\b(?![,.]\d{3})"
)
_NUMERATOR = re.compile(r"(?<![\d/.,])(\d+(?:\.\d+)?)[*_]{0,2}(?:\s?/\s?| out of )\Z")
_THOUSANDS_OF_EUROS = re.compile(r"(?:[1-9]\.\d\d0|[1-9]\d\d?\.\d{3})\s?(?:€|EUR|Euro|kr\b)")
_PERCENT = re.compile(r"\s?(?:%|per ?cent)")
_BETWEEN_ENDS = re.compile(rf"[%\s]?(?:[A-Za-z]{{1,4}}\b)?{_TO}[$€£¥]?")


@dataclass(frozen=True)
class Found:
    start: int
    end: int
    numeral: Numeral
    kind: Kind
    bounds: Bounds
    multiple: float  # 1000 for the 250 of "250k"


def find_numbers(
    text: str, decimal: DecimalMark | None = None, *, is_cell: bool = False
) -> list[Found]:
    spans = {
        kind: [m.span() for m in sign.finditer(text)] for kind, sign in _NOT_QUANTITIES.items()
    }

    def kind_at(position: int) -> Kind:
        for kind, own in spans.items():
            if (n := bisect_right(own, (position, math.inf))) and position < own[n - 1][1]:
                return kind
        return "quantity"

    found = []
    for match in (IN_CELL if is_cell else IN_TEXT).finditer(text):
        if len(match[0]) <= _LONGEST_NUMERAL:
            start, end = match.span()
            after = text[end : end + _CONTEXT]
            is_grouped = _THOUSANDS_OF_EUROS.match(text, start)
            numeral = read_numeral(match[0], decimal or ("comma" if is_grouped else None))
            multiple = stated_multiple(text[max(0, start - 1) : start + 2], after)
            bounds = stated_bounds(numeral.value, after)
            found.append(Found(start, end, numeral, kind_at(end - 1), bounds, multiple))
    return list(_within_their_ranges(found, text))


def is_year(value: float) -> bool:
    return 1500 <= value <= 2100 and value == int(value)


def stated_multiple(around: str, after: str) -> float:
    """A bare `m` is millions only beside a currency sign, and otherwise metres."""
    word = found[1].lower() if (found := _MULTIPLE.match(after)) else ""
    return 1 if word == "m" and not set(around) & set("$€£¥") else _MULTIPLES.get(word, 1)


def stated_bounds(value: float, after: str) -> Bounds:
    """From what follows a number: `/10`, `out of 5` or `%`."""
    if (out_of := _OUT_OF.match(after)) and 0 <= value <= int(out_of[1]) != 0:
        return 0, int(out_of[1])
    return (0, 100) if _PERCENT.match(after) and 0 <= value <= 100 else UNBOUNDED


def stated_scale(text: str) -> Bounds | None:
    """The rating scale that a prompt sets, such as `from 1 to 10`."""
    for match in _SCALE.finditer(text):
        least, most = (float(end) for end in match.groups() if end is not None)
        if least < most:
            return least, most
    top = _TOP_MARK.search(text)
    full_mark = int("".join(top.groups(""))) if top else 0
    return (0, full_mark) if full_mark else None


def bounds_between(before: str, value: float, after: str) -> Bounds:
    """As `stated_bounds`; and the 10 of `7/10` never falls below the 7."""
    numerator = _NUMERATOR.search(before)
    if numerator and float(numerator[1]) <= value:
        return float(numerator[1]), math.inf
    return stated_bounds(value, after)


def _within_their_ranges(found: list[Found], text: str) -> Iterator[Found]:
    """In `200 to 400`, neither end may be moved past the other."""

    def form_a_range(first: Found, second: Found) -> bool:
        joined = _BETWEEN_ENDS.fullmatch(text, first.end, second.start)
        return bool(joined) and first.numeral.value < second.numeral.value

    for n, each in enumerate(found):
        least, most = each.bounds
        if n and form_a_range(found[n - 1], each):
            least = max(least, found[n - 1].numeral.value)
        if n + 1 < len(found) and form_a_range(each, found[n + 1]):
            most = min(most, found[n + 1].numeral.value)
        yield replace(each, bounds=(least, most))
