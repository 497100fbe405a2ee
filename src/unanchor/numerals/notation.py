"""The one grammar of digits, separators and signs.

Tables hand these patterns to polars, so they use no lookaround, and a space is written `\\x20`.
"""

import math
import re
from typing import Literal, NamedTuple

DecimalMark = Literal["point", "comma"]

_ZEROS = "\u0660\u06f0\u0966\u09e6\u0e50"  # Arabic, Persian, Devanagari, Bengali and Thai
OTHER_DIGITS = {chr(ord(zero) + n): str(n) for zero in _ZEROS for n in range(10)}
# Typographic forms, replaced before any pattern is tried.
PLAIN_FORMS = {
    **dict.fromkeys("\u2212\u2010\u2011\u2012\u2013", "-"),
    **dict.fromkeys("\u00a0\u202f\u2009\u2007", " "),
    **dict.fromkeys("\u200b\u200e\u200f\ufeff", ""),
    **dict(zip("０１２３４５６７８９．，：％＋－", "0123456789.,:%+-", strict=True)),
    **OTHER_DIGITS,
    "’": "'",
}
TO_PLAIN = str.maketrans(PLAIN_FORMS)

CURRENCY = r"""(?: (?:US|CA|AU|NZ|HK|[ACRS])?\$ | [€£¥₹₩₽₺₪₫₴₦₱฿¢] | kr | zł | Kč
                 | USD|EUR|GBP|JPY|CNY|INR|CHF|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|BRL|MXN|ZAR )"""
EXPONENT = r"[eE][+-]?[0-9]+"
INDIAN = r"[1-9][0-9]? (?:,[0-9]{2})+ ,[0-9]{3}"  # 12,34,567
_MARKS: dict[DecimalMark, tuple[str, str]] = {"point": (".", ","), "comma": (",", ".")}
_MOST_CHARACTERS = 80
_MOST_WHOLE_DIGITS = 30  # more is a model stuck in a loop


def grouped(separator: str, groups: str = "+") -> str:
    """Thousands, such as `1,200,000`. `groups` says how often the separator comes."""
    return rf"[1-9][0-9]{{0,2}} (?:{separator}[0-9]{{3}}){groups}"


def _digits(decimal: DecimalMark) -> str:
    mark, separator = map(re.escape, _MARKS[decimal])
    wholes = ["[0-9]+", *map(grouped, (separator, r"\x20", "'", "_"))]
    if decimal == "point":
        wholes.append(INDIAN)
    return rf"(?: (?:{'|'.join(wholes)}) (?:{mark}[0-9]*)? | {mark}[0-9]+ )"


def _whole_cell(decimal: DecimalMark) -> str:
    digits = f"{_digits(decimal)} (?:{EXPONENT})?"
    before, after = rf"(?:{CURRENCY}\x20*)?", rf"(?:\x20*(?:%|{CURRENCY}))?"
    return rf"""(?x)^(?:
          (?: [+-]\x20?{before} | {before}[+-]? ) {digits} {after}    # -$5, $-5, 5 EUR
        | {before} \(\x20* {before} {digits} {after} \x20*\) {after}  # ($5), which is negative
        | {before} {digits} -                                         # and so is 5-
        )$"""


# A text that is one number and nothing else.
NUMBER_CELL = {decimal: _whole_cell(decimal) for decimal in _MARKS}
CLOCK_CELL = r"^[+-]?([0-9]{1,4}):([0-5][0-9])$"
# These three take apart a text that is known to be one number.
NEGATIVE = r"^[^0-9]*[-(]|-$"
DIGITS = rf"([.,]?[0-9](?:[0-9.,:' _]*[0-9])?)[.,]?({EXPONENT})?"
GROUPING = {decimal: f"[{separator}' _]" for decimal, (_, separator) in _MARKS.items()}

_WELL_FORMED = {decimal: re.compile(_digits(decimal), re.VERBOSE) for decimal in _MARKS}
_USUAL_DIGITS = re.compile(r"(?:[0-9]{1,30}|[1-9][0-9]{0,2}(?:,[0-9]{3}){1,9})(?:\.[0-9]{1,30})?")
_NOT_DIGIT = re.compile("[^0-9]")
_COMMA_NUMBER = re.compile(
    r"(?<![\d.,])(?P<whole>\d{1,3}(?:\.\d{3})+|\d+)(?:,(?P<fraction>\d+))?(?![.,]?\d)"
)


class Digits(NamedTuple):
    whole: str  # with its separators
    mark: str
    fraction: str

    def size(self, exponent: str = "") -> float:
        return float(f"{_NOT_DIGIT.sub('', self.whole)}.{self.fraction}0e{exponent or 0}")


def split_digits(digits: str, decimal: DecimalMark | None = None) -> Digits | None:
    """Digits that read both ways take the `decimal` mark, or else the point."""
    for tried in (decimal or "point", *_MARKS):
        if _WELL_FORMED[tried].fullmatch(digits):
            mark = _MARKS[tried][0]
            whole, _, fraction = digits.partition(mark)
            return Digits(whole, mark, fraction)
    return None


def digits_value(digits: str, exponent: str = "") -> float | None:
    """`1,200` is 1200, `1.200` is 1.2 and `1,2` is 1.2. None when no convention fits."""
    if not exponent and _USUAL_DIGITS.fullmatch(digits):
        return float(digits.replace(",", ""))
    parts = split_digits(digits) if len(digits) + len(exponent) <= _MOST_CHARACTERS else None
    if parts is None or len(_NOT_DIGIT.sub("", parts.whole)) > _MOST_WHOLE_DIGITS:
        return None
    return parts.size(exponent)


def clock_value(clock: str) -> float | None:
    """The reading in its smallest unit: `2:05` is 125."""
    total, *smaller_parts = map(float, clock.split(":"))
    for part in smaller_parts:
        if part >= 60:
            return None
        total = total * 60 + part
    return total


def parse_number(text: str) -> float | None:
    """The value of a text that is one finite number. If it reads both ways, it has a point."""
    plain = text.translate(TO_PLAIN).strip()
    size = None
    if re.match(CLOCK_CELL, plain):
        size = clock_value(plain.lstrip("+-"))
    elif any(re.match(pattern, plain) for pattern in NUMBER_CELL.values()):
        [(digits, exponent)] = re.findall(DIGITS, plain)
        parts = split_digits(digits)
        size = parts.size(exponent[1:]) if parts else None
    if size is None or not math.isfinite(size):
        return None
    return -size if re.search(NEGATIVE, plain) else size


def with_point(text: str) -> str:
    """Text whose numbers have a decimal comma, rewritten so that they read only one way."""

    def rewritten(found: re.Match[str]) -> str:
        whole, fraction = found["whole"].replace(".", ""), found["fraction"]
        return f"{whole}.{fraction:0<4}" if fraction else whole

    return _COMMA_NUMBER.sub(rewritten, text)


SMALL_WORDS = [
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"),
    *("eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen"),
    "nineteen",
]
_TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
WORD_VALUES = {
    **{word: value for value, word in enumerate(SMALL_WORDS)},
    **{word: 20 + 10 * place for place, word in enumerate(_TENS)},
    "a": 1,
    "half": -0.5,  # "half a": the words are summed
}
WORDS = rf"""(?ai: (?:{"|".join(_TENS)}) (?:[- ](?:{"|".join(SMALL_WORDS[1:10])})\b)?
                | {"|".join(SMALL_WORDS)}
                | (?<!of[ ]) (?:half[ ])? a (?=[ ](?:dozen|hundred|thousand|[mb]illion)) )\b"""

# A whole run of digits and separators, so that a malformed number is never read in part.
_RUN = r"""
    (?P<clock> \d{1,3} (?::\d\d){1,2} (?:\.\d{1,9})? (?![\d:]) )
  | 10\^ (?P<power>-?\d{1,3}) (?![\d.]\d)
  | (?P<digits> \d{1,3} (?:[ ]\d{3}(?!\d))++ (?:[.,]\d++)*+
              | \d++ (?:[.,'_]\d++)*+
              | (?<!\.) \.\d++ (?:[.,]\d++)*+ )
    (?: (?:[eE]|[ ]?[x×*·][ ]?10(?:\^|\*\*)) (?P<exponent>[-+]?\d++) )?
"""


def _thousands(separator: str, least: int = 1) -> str:
    """More groups than five are a list. The bound also keeps the scan of a list linear."""
    return rf"{grouped(separator, f'{{{least},5}}')} (?!{separator}\d{{3}}(?!\d))"


def _list_item(spaced_lists: bool) -> str:
    """The longest well-formed number, so that `6,8,4` is three."""
    spaced = _thousands("[ ]")
    if spaced_lists:
        spaced = rf"(?!\d{{3}}) {spaced} | [1-9]\d\d (?:[ ]\d{{3}}){{0,4}} [ ]000"
        spaced += rf"| {_thousands('[ ]')} (?=(?:,\d\d)? [ ]? {CURRENCY})"
    joined = "|".join(map(_thousands, ("['’]", r"[\u00a0\u202f\u2009\u2007]", "_")))
    return rf"""
        (?P<clock> \d{{1,3}} (?::[0-5]\d){{1,2}} (?:\.\d{{1,3}})? (?!:?\d) )
      | (?P<digits>
            (?<![\[,]) (?:{_thousands(",")}|{INDIAN}) (?:\.\d++)?  # 1,200.5, but not [100,200]
          | {_thousands("[.]", least=2)} (?:,\d++)?                # 1.200.000
          | {grouped("[.]", "")} ,\d++                             # 1.200,5
          | (?:{joined}|{spaced}) (?:[.,]\d++)?                    # 1'200, 1_200 and 1 200
          | (?<![\[,]) (?:\d++,\d\d?|0,\d++) (?!,?\d)              # 2,5
          | \d++ (?:\.\d++)?
          | (?<![\w.]) \.\d++ )
        (?:[eE](?P<exponent>[-+]?\d\d?))? (?!\d)
    """


def scanner(
    before: str = "",
    after: str = "",
    *,
    words: bool = False,
    lists: bool = False,
    spaced_lists: bool = False,
) -> re.Pattern[str]:
    """A pattern for one number, with the groups `clock`, `digits` and `exponent`.

    Args:
        before: a verbose pattern for what may lead a number, such as a sign and a currency.
        after: the same for what may follow it.
        words: whether "twenty-one" is a number. It fills the group `words`.
        lists: whether `6,8,4` is three numbers. Otherwise it is one that is malformed, and
            `10^6` fills the group `power`.
        spaced_lists: with `lists`, whether `310 325 340` is three numbers. `250 000` stays one.
    """
    number = _list_item(spaced_lists) if lists else _RUN
    if words:
        number += f"| (?P<words>{WORDS})"
    flags = re.VERBOSE | re.ASCII if lists else re.VERBOSE
    return re.compile(f"{before}\n(?:{number}){after}", flags)


def size_of(found: re.Match[str]) -> float | None:
    """The unsigned value of a match of `scanner(words=True)`. None if it is malformed."""
    if found["digits"]:
        return digits_value(found["digits"], found["exponent"] or "")
    if found["clock"]:
        return clock_value(found["clock"])
    if found["power"]:
        return digits_value("1", found["power"])
    words = found["words"].lower().replace("-", " ").split()
    return float(sum(WORD_VALUES[word] for word in words))
