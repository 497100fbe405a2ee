"""The numbers in a prompt or a case's cell, each with its kind, multiple and range."""

import math
import re
from bisect import bisect_right
from dataclasses import replace

from unanchor.numerals import notation
from unanchor.numerals.notation import CURRENCY, DecimalMark, scanner
from unanchor.numerals.numeral import TO_ASCII, Numeral, NumeralKind, read_numeral
from unanchor.numerals.scales import SCALE_WORDING, TO, Bounds, bounds_between

_LONGEST_NUMERAL = 24
_LONGEST_NUMERIC_CELL = 40
_CONTEXT = 80

_SIGN = r"""(?:
    (?<![\w%)\]°²³]) (?<!\d[$€£¥])                # after these, a dash joins two things
    (?: [-−+] | (?<!\d[^,;]) (?<!\d[ ]\S) [‐‑‒–] )  # and so does the long one of "5 €–10 €"
    [$€£¥]? )?"""
_IN_PROMPT = scanner(_SIGN, lists=True, spaced_lists=True)
_IN_CELL = scanner(_SIGN, lists=True)
_IN_OTHER_DIGITS = re.compile(r"[^\D0-9]+(?:[．，：][０-９]+)*")
_SIGN_TO_SIGN = re.compile(r"[-+(−‐‑‒–－＋].*[\d)]|[.,．]?\d(?:.*[\d－−‐‑‒–-])?")
_POINTED = r"(?:[1-9]\.\d\d0|[1-9]\d\d?\.\d{3})"  # a price such as 1.659 may be that of fuel
_THOUSANDS_OF_EUROS = re.compile(
    rf"{_POINTED}(?:,-|\s?(?:€|EUR|Euro|kr\b))|(?:(?<=€)|(?<=€ )|(?<=EUR )){_POINTED}(?!\w)"
)
_BETWEEN_ENDS = re.compile(rf"[%\s]? (?:[A-Za-z]{{1,4}}\b)? {TO} [$€£¥]?", re.VERBOSE)
_HALF_OF_DAY = re.compile(r"\s?[ap]\.?m\b", re.IGNORECASE)
_MULTIPLES = {"k": 1e3, "thousand": 1e3, "m": 1e6, "million": 1e6, "bn": 1e9, "billion": 1e9}
_MULTIPLE = re.compile(rf"\s?({'|'.join(_MULTIPLES)})\b", re.IGNORECASE)


def find_numerals(text: str, decimal: DecimalMark | None = None) -> list[Numeral]:
    """Every number in running text. `decimal` settles those that read both ways."""
    return _scan(_IN_PROMPT, text, decimal)


def cell_numeral(text: str, decimal: DecimalMark | None = None) -> Numeral | None:
    """The one quantity in a short cell; failing that, a date's year or a name's number."""
    if len(text) > _LONGEST_NUMERIC_CELL:
        return None
    if notation.parse_number(text) is not None and (span := _SIGN_TO_SIGN.search(text)):
        return _in_context(text, *span.span(), decimal)
    numerals = _scan(_IN_CELL, text, decimal)
    if numerals and numerals[0].is_clock and numerals[0].text == text.strip():
        return replace(numerals[0], kind="quantity")
    if quantities := [each for each in numerals if each.kind == "quantity"]:
        return quantities[0] if len(quantities) == 1 else None
    return max(numerals, key=lambda each: len(each.text), default=None)


def is_year(value: float) -> bool:
    return 1500 <= value <= 2100 and value == int(value)


def stated_multiple(around: str, after: str) -> float:
    """What `after` multiplies a number by. A bare `m` is metres, unless a currency is `around`."""
    word = found[1].lower() if (found := _MULTIPLE.match(after)) else ""
    return 1 if word == "m" and not set(around) & set("$€£¥") else _MULTIPLES.get(word, 1)


def _scan(pattern: re.Pattern[str], text: str, decimal: DecimalMark | None) -> list[Numeral]:
    plain = _IN_OTHER_DIGITS.sub(lambda number: number[0].translate(TO_ASCII), text)
    matches = list(pattern.finditer(plain))
    if not matches:
        return []
    kinds = KindsInText(plain)
    numerals = []
    for match in matches:
        if numeral := _in_context(text, *match.span(), decimal):
            kind = "date" if match["clock"] else kinds.of(*match.span("digits"))
            numerals.append(numeral if kind == numeral.kind else replace(numeral, kind=kind))
    _keep_ranges_in_order(numerals, text)
    return numerals


def _in_context(text: str, start: int, end: int, decimal: DecimalMark | None) -> Numeral | None:
    if end - start > _LONGEST_NUMERAL:
        return None
    if not decimal and _THOUSANDS_OF_EUROS.match(text, start):
        decimal = "comma"
    numeral = read_numeral(text, start, end, decimal)
    if numeral is None:
        return None
    after = text[end : end + _CONTEXT]
    multiple = stated_multiple(text[max(0, start - 1) : start + 2], after)
    bounds = bounds_between("", numeral.value, after)
    return replace(numeral, multiple=multiple, bounds=_clock_bounds(numeral, after) or bounds)


def _clock_bounds(numeral: Numeral, after: str) -> Bounds | None:
    """A reading that may be a time of day stays one."""
    if not numeral.is_clock:
        return None
    hour = 60 ** numeral.text.translate(TO_ASCII).count(":")
    least, most = (hour, 13 * hour - 1) if _HALF_OF_DAY.match(after) else (0, 24 * hour - 1)
    return (least, most) if least <= numeral.value <= most else None


def _keep_ranges_in_order(numerals: list[Numeral], text: str) -> None:
    """In `200 to 400`, neither end may be moved past the other."""
    for n in range(len(numerals) - 1):
        low, high = numerals[n : n + 2]
        if low.value < high.value and _BETWEEN_ENDS.fullmatch(text, low.end, high.start):
            numerals[n] = replace(low, bounds=(low.bounds[0], min(low.bounds[1], high.value)))
            numerals[n + 1] = replace(high, bounds=(max(high.bounds[0], low.value), high.bounds[1]))


_MONTH = r"""(?: jan(?:uary)? | feb(?:ruary)? | mar(?:ch)? | apr(?:il)? | (?-i:May) | june? | july?
               | aug(?:ust)? | sep(?:t|tember)? | oct(?:ober)? | nov(?:ember)? | dec(?:ember)?
             )\b\.?"""
# German, French, Spanish, Italian, Portuguese and Dutch, which put the day first.
_OTHER_MONTH = r"""(?: januari? | janvier | enero | gennaio | janeiro | februari? | février
    | febrero | febbraio | fevereiro | märz | mars | mar[zç]o | maart | a[bpv]rile? | mai | ma[iy]o
    | maggio | mei | ju[nl]io? | juin | juillet | giugno | luglio | ju[nl]ho | août | agosto
    | augustus | (?:septi?e|sett?e|novi?e|d[eé]ce|dici?e|deze)mb(?:er|r[eo]) | oktober
    | o[cut]t[ou]br[eo] )\b"""
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_YEAR = r"(?:1[89]|20)\d\d (?![\d,]\d|\d|\.\d|[-/]\d\d?[-/]\d)"
_DATE = rf"""
    \b\d{{4}} [-/.]\d\d? [-/.]\d\d? (?:T[\d:.]+)?                 # 2026-03-05
  | \b\d\d? [-/.]\d\d? [-/.](?:\d{{4}}|\d\d)\b                    # 05/03/2026
  | \b\d\d? :\d\d (?::\d\d)?                                      # 10:30
  | \b\d\d? (?:\.\d\d)? \s? [ap]\.?m\b                            # 9 am
  | \b{_DAY} \s (?:of\s)? {_MONTH} (?:,?\s{_YEAR})?               # 5 March 2026
  | \b\d\d?\.? \s (?:de\s)? (?:{_OTHER_MONTH}|{_MONTH}) (?:\s(?:de\s)?{_YEAR})?  # 5. März 2026
  | (?<!\d) (?:\d{{4}}[年년]\s?)? \d\d?[月월] (?:\s?\d\d?[日일号])?    # 2026年3月5日
  | \b(?:on|since|until|dated) \s \d\d?/\d\d?\b (?!/|\sof\b)      # on 3/14
  | \b{_MONTH} \s (?:{_DAY}\b(?![,.]\d),?\s?)? (?:{_YEAR})?       # March 5, 2026
  | \b(?:in|since|until|during|year|built|dated?|as\sof|Q[1-4]|FY) \W{{1,3}}
    {_YEAR} (?:{TO}{_YEAR})?
  | \b{_YEAR} (?: s\b | \s(?:edition|guidelines|prices|report|season) )
"""
_VERSION = r"""
    \b(?: v | ver\.?\s | version\W{1,3} | release\s | python\s | schema\s ) \d[\d.]*
  | (?<![\d.]) (?!\d{1,3}(?:\.\d{3})+\b) \d+ (?:\.\d+){2,}        # 1.12.4, but not 1.200.000
"""
_NUMBERING = r"""(?m:
    ^[ \t>*\#-]{0,12} (?: \(?\d\d?(?:\.\d\d?)*[.)](?=[\s*]) | \[\d\d?\] )  # 1. or 2) or [3]
  | ^\#{1,6} \s \d[\d.]*                                          # a heading
  | (?<=\s) \(\d\) (?=\s)                                         # then (1) read and (2) reply
  | \b\d+ (?:st|nd|rd|th)\b
  | \b(?:step|example|rule|section|part|item|option|criterion|task|case) \s\#?\d\d?\b (?![,.]\d)
  | (?: §\s? | \b(?:section|clause|article|chapter|paragraph|page|rule)\s )
    \d{1,3}(?:\.\d\d?)*\b (?![,.]\d)
  | \bpolicy\s \d\.\d\b
  | (?<=[a-z.][ ]) \[\d\d?\]                                      # a citation
)"""

# A quantity that is taken for a name is never varied, so doubtful ones stay quantities.
_RECORD = r"""(?: order | ticket | invoice | claim | case | account | policy | booking | customer
                | employee | patient | serial | tracking | reference | issue | receipt )"""
_NO_UNIT_FOLLOWS = rf"""(?! [.,]\d | \s?(?:%|{CURRENCY})
                          | \s(?!(?:is|was|has|as|needs|says|shows|contains)\b) [a-z]+s\b )"""
_IDENTIFIER = rf"""
    (?<![\w\#]) \#\d+\b (?![.,]\d)                                # #4512
  | (?: (?:\b|_)(?:id|ref|sku|isbn|zip|(?:zip|post|postal|error|status)[ _]?code)
      | (?-i:(?<=[a-z])I[dD]) | \b{_RECORD}[ _](?:number|no|nr)
      | \b(?:rma|(?:card|account)[ ]ending(?:[ ]in)?)
    ) (?:[ ]is)? [ .:="'\#]{{1,5}} \d+(?:-\d+)*\b {_NO_UNIT_FOLLOWS}  # "customer_id": 17
  | (?<!\bI[ ]) (?<!\bwe[ ]) (?!(?<=\bto[ ])claim)             # "I claim 4512" is a sum
    \b{_RECORD} [ ] (?: 0\d+ | \d{{4,}}(?<!00) )\b {_NO_UNIT_FOLLOWS}  # order 88231
  | \b[0-9a-f]{{8}} (?:-[0-9a-f]{{4}}){{3}} -[0-9a-f]{{12}}\b     # a UUID
"""
_PHONE = r"""
    (?<![\w+]) \+ (?=(?:[ ()-]{0,2}\d){9}) \d{1,3}                # +44 20 7946 0958,
    (?!(?:[ ]\d{3})*[ ]000\b) (?:[ -]\(?\d{1,8}\)?){2,5}          # but not +120 500 000
  | (?<![\w.-]) (?:1-)? (?:\(\d{3}\)[ ]?|\d{3}[-.]) \d{3}[-.]\d{4}\b   # (555) 123-4567
  | (?<![\w.,])(?<!\d[ ]) 0[1-9]\d{1,3} (?:[ -]\d{3,6}){2}\b      # 020 7946 0958
  | \b(?:(?:tele)?phone|tel|fax|mobile) (?:[ _]number)? [ .:="']{1,5}
    (?=(?:[ ()+-]{0,2}\d){7}) \+? [\d ()-]{7,20}
"""
_NAME = rf"""
    https?://\S+ | {_IDENTIFIER} | {_PHONE}
  | (?-i: \b[A-Z]{{2,}} (?:-\d+){{2,}}                            # INV-2024-001
        | (?<![A-Za-z_]) (?!(?:{CURRENCY}|R[spM]?)\d)
          _*+[A-Za-z][A-Za-z_]*+ -? \d[A-Za-z\d_.]* )             # GPT-4 and m2, but not EUR500
"""

# "in 1850 sq ft" is no year, and "release 500 units" no version.
_MEASURE = re.compile(r" (?:sq|square|km|kg|miles|minutes|hours|days|words|units)\b(?!:)")
# Nor is a sum of money anything else: "in any case 50 dollars".
_MONEY = re.compile(
    rf"(?<=[$€£¥₹])\d | [\d.,]++ [ ]? (?:%|{CURRENCY}|dollars?|euros?|pounds|bucks)(?![ ]?\d|\w|:)",
    re.VERBOSE,
)

# The first that covers a number decides.
_WORDINGS: dict[NumeralKind, str] = {
    "date": _DATE,
    "version": _VERSION,
    "numbering": _NUMBERING,
    "scale": SCALE_WORDING,
    "name": _NAME,
}


class KindsInText:
    """The stretches of one text in which numbers are not quantities."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._spans = {
            kind: [match.span() for match in re.finditer(wording, text, re.VERBOSE | re.IGNORECASE)]
            for kind, wording in _WORDINGS.items()
        }

    def of(self, start: int, end: int) -> NumeralKind:
        """The kind of the digits at `start:end`."""
        for kind, spans in self._spans.items():
            earlier = bisect_right(spans, (start, math.inf))
            if earlier and end <= spans[earlier - 1][1]:
                is_measured = _MEASURE.match(self._text, end) or _MONEY.match(self._text, start)
                return "quantity" if is_measured and kind != "scale" else kind
        return "quantity"
