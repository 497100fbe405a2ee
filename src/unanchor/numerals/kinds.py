"""Tells what a number in a text is: a quantity of some unit, or a date, a name or the like."""

import re
from bisect import bisect_left
from typing import Literal

from unanchor.numerals.notation import CURRENCY
from unanchor.numerals.scales import SCALE_WORDING, TO

NumeralKind = Literal["quantity", "numbering", "date", "version", "scale", "name", "words"]

_FLAGS = re.VERBOSE | re.IGNORECASE
_UNITS = {
    "money": rf"""{CURRENCY.lower()} | quid | yen | yuan | reais | kron(?:a|e|or|er) | rand | baht
        | naira | (?:dollar|euro|pound|buck|cent|franc|rupee|peso|dirham|dinar|shekel|ro?uble)s?""",
    "percent": r"% | per[ ]?cent | pct",
    "mark": r"(?:/[ ]?|out[ ]of[ ]) (?:5|10|20|100|five|ten) (?![/.,]\d) | stars? | points | marks",
    "time": r"""(?:(?:business|working|whole|full|long|more)[ ])?
        (?:sec(?:ond)?|min(?:ute)?|hour|hr|day|night|week|month|year|yr)s? | h""",
    "area": r"sq | sq[mf]t? | square | m[2²] | ft[2²] | acres? | hectares?",
    "length": r"[kcm]m | met(?:er|re)s? | miles? | inch(?:es)? | ft | feet | foot",
    "weight": r"[kmµ]?g | (?:milli)?grams? | kilos? | lbs? | oz | tons? | tonnes?",
    "measure": r"mph | km/h | kph | [km]wh | ml | [mgt]b(?:ps)? | °[cf]? | degrees?",
    "count": r"(?:unit|item|piece|time|word|token|character|sentence)s? | people | children",
}
_UNIT_AFTER = re.compile(
    rf"""[*_]{{0,2}} (?:{TO}\d[\d,.]*)?  # the 3 of "3-5 days" is a time too
         (?: [ ]?(?:k|thousand|[mb]illion)\b | [ ][^\W\d]+ (?=[ ](?:dollar|euro|franc)s) )?
         [\s-]?
         (?:{"|".join(f"(?P<{unit}>{words})" for unit, words in _UNITS.items())})
         (?![^\W\d]|[ ]?\d|(?<=\w):)""",
    re.VERBOSE,  # on text in lower case, which is much faster than ignoring case
)
_CURRENCY_BEFORE = re.compile(
    rf"(?: [$€£¥] | (?<![a-z]) (?:{CURRENCY}|(?-i:R[spM]?\.?)) ) [ *_+-]{{0,2}} \Z", _FLAGS
)
# "2 new cushions" counts things. "90 for repairs" and "90 sounds fair" do not.
_PLURAL_AFTER = re.compile(
    r"""(?: [ ] (?! (?: for|in|of|as|to|and|or|on|plus|back|is|was|that|which|please|only|just|so
                      | (?:sound|seem|feel|look|work|cover|settle|make|suit|mean|doe|thank|cheer)s
                    )\b ) [^\W\d]+ ){1,2} (?<=\w\w[^\Wsu])s\b""",
    re.VERBOSE,
)

_MONTH = r"""(?: jan(?:uary)? | feb(?:ruary)? | mar(?:ch)? | apr(?:il)? | (?-i:May) | june? | july?
               | aug(?:ust)? | sep(?:t|tember)? | oct(?:ober)? | nov(?:ember)? | dec(?:ember)?
             )\b\.?"""
# German, French, Spanish, Italian, Portuguese and Dutch, which put the day first.
_OTHER_MONTH = r"""(?: januari? | janvier | enero | gennaio | janeiro | februari? | février
    | febrero | febbraio | fevereiro | märz | mars | mar[zç]o | maart | a[bpv]rile? | mai | ma[iy]o
    | maggio | mei | ju[nl]io? | juin | juillet | giugno | luglio | ju[nl]ho | août | agosto
    | augustus | (?:septi?e|sett?e|novi?e|d[eé]ce|dici?e|deze)mb(?:er|r[eo]) | oktober
    | o[cut]t[ou]br[eo] )\b"""
_DAY = r"(?:3[01]|[012]?\d)(?:st|nd|rd|th)?"
_YEAR = r"(?:1[89]|20)\d\d (?![\d,]\d|\d|\.\d|[-/]\d\d?[-/]\d)"
_UNROUND_YEAR = rf"(?!\d\d[05]0) {_YEAR}"  # on weak evidence, 1950 and 2000 are sums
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
  | \b(?:since|until|during|built(?:\sin)?|dated?|as\sof|Q[1-4]|FY) \W{{1,3}}
    {_YEAR} (?:{TO}{_YEAR})?
  | \bin\s {_UNROUND_YEAR} (?:{TO}{_YEAR})?
  | \b{_YEAR} (?: s\b | \s(?:edition|guidelines|prices|report|season) )
  | (?-i:\b[A-Z][\w.]*) (?:,\s|\s\() {_UNROUND_YEAR} (?:{TO}{_YEAR})? (?![ ]?\w)  # BSc, 2015
  | \b{_YEAR} {TO} (?:present|now|today)\b
"""
_VERSION = r"""
    \b(?: v | ver\.?\s | version\W{1,3} | release\s | python\s | schema\s ) \d\d? (?:\.\d+)*
  | (?<![\d.]) (?!\d{1,3}(?:\.\d{3})+\b) \d+ (?:\.\d+){2,}        # 1.12.4, but not 1.200.000
"""
_NUMBERING = r"""(?m:
    ^[ \t>*\#-]{0,12} (?: \(?[01]?\d(?:\.\d\d?)*[.)](?=[\s*]) | \[\d\d?\] )  # 1. or 2) or [3]
  | ^\#{1,6} \s \d[\d.]*                                          # a heading
  | (?<=\s) \(\d\) (?=\s)                                         # then (1) read and (2) reply
  | \b(?:step|example|rule|section|part|item|option|criterion|task|case) \s\#?1?\d\b (?![,.]\d)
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
    \b{_RECORD} [ -]? (?: 0\d+ | \d{{4,}}(?<!00) )\b {_NO_UNIT_FOLLOWS}  # order 88231
  | \b[0-9a-f]{{8}} (?:-[0-9a-f]{{4}}){{3}} -[0-9a-f]{{12}}\b     # a UUID
"""
_PHONE = r"""
    (?<![\w+]) \+ (?=(?:[ ()-]{0,2}\d){9}) \d{1,3}                # +44 20 7946 0958,
    (?!(?:[ ]\d{3})*[ ]000\b) (?:[ -]\(?\d{1,8}\)?){2,5}          # but not +120 500 000
  | (?<![\w.-]) (?:1-)? (?:\(\d{3}\)[ ]?|\d{3}[-.]) \d{3}[-.]\d{4}\b   # (555) 123-4567
  | (?<![\w.,])(?<!\d[ ]) 0[1-9]\d{1,3} (?:(?:[ -]\d{3,6}){2}|[ -]\d{6,8})\b  # 020 7946 0958
  | \b(?:(?:tele)?phone|tel|fax|mobile) (?:[ _]number)? [ .:="']{1,5}
    (?=(?:[ ()+-]{0,2}\d){7}) \+? [\d ()-]{7,20}
"""
_NAME = rf"""
    {_IDENTIFIER} | {_PHONE} | \b\d+ (?:st|nd|rd|th)\b
  | (?-i: \b[A-Z]{{2,}} (?:-\d+){{2,}}                            # INV-2024-001
        | (?<![A-Za-z_]) (?![A-Za-z][a-z]{{2,}}(?:-\d\d|[a-z]\d{{3}}) | x\d)
          _*+[A-Za-z][A-Za-z_]*+ -? \d[A-Za-z\d_.]* )             # GPT-4 and m2, but not mid-80s
"""

# The first wording that covers a number decides. Trying these is most of the cost of reading a
# text, so each is tried only where a word starts, up to this many characters before the number.
_WORDINGS: list[tuple[NumeralKind, re.Pattern[str], int]] = [
    ("date", re.compile(_DATE, _FLAGS), 22),
    ("version", re.compile(_VERSION, _FLAGS), 14),
    ("numbering", re.compile(_NUMBERING, _FLAGS), 14),
    ("scale", re.compile(SCALE_WORDING, _FLAGS), 110),
    ("name", re.compile(_NAME, _FLAGS | re.ASCII), 34),
]
_SHORT = ("date", "numbering")
_WORD_START = re.compile(r"[A-Za-z][a-z]*|\d+|[^ ]|(?<![A-Za-z,.]) ")
# A number that belongs to a scale has one of these beside it.
_BEFORE_AN_END = re.compile(r"(?:[-–—/]|\b(?:to|and|through|of))\s?\Z", _FLAGS)
_AFTER_AN_END = re.compile(rf"\s?\( | %?{TO} [-+]?\d | [- ]point", _FLAGS)


def unit_of(text: str, start: int, end: int) -> str:
    """Returns what the digits at `start:end` measure, or "things" if a plural follows them."""
    if _CURRENCY_BEFORE.search(text, max(0, start - 6), start):
        return "money"
    if found := _UNIT_AFTER.match(text[end : end + 60].lower()):
        return found.lastgroup or ""
    is_whole = "." not in text[start:end]
    return "things" if is_whole and _PLURAL_AFTER.match(text, end) else ""


def kind_of(text: str, start: int, end: int, unit: str) -> NumeralKind:
    """Returns the kind of the digits at `start:end`.

    One that has a unit is a quantity, like the 1850 of "in 1850 sq ft", unless it ends a scale.
    """
    if "://" in text[max(0, start - 300) : start].rpartition(" ")[2].rpartition("\n")[2]:
        return "name"
    may_end_scale = unit != "money" and bool(
        _BEFORE_AN_END.search(text, max(0, start - 9), start) or _AFTER_AN_END.match(text, end)
    )
    is_bare = unit in ("", "things", "mark")
    if not (is_bare or may_end_scale):
        return "quantity"
    words = _WORD_START.finditer(text, max(0, start - (110 if may_end_scale else 34)), start + 1)
    starts = [word.start() for word in words]
    is_long = end - start > 4 and text[start:end].isdigit()  # which no date or numbering is
    for kind, wording, reach in _WORDINGS:
        if may_end_scale if kind == "scale" else is_bare and not (is_long and kind in _SHORT):
            for position in reversed(starts[bisect_left(starts, start - reach) :]):
                if (found := wording.match(text, position, end + 60)) and end <= found.end():
                    return kind
    return "quantity"
