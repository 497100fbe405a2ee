"""The numbers in a prompt or a case's cell, each with its kind, multiple and range."""

import re
from dataclasses import replace

from unanchor.numerals import notation
from unanchor.numerals.kinds import kind_of, unit_of
from unanchor.numerals.notation import WORD_VALUES, DecimalMark, scanner
from unanchor.numerals.numeral import TO_ASCII, Numeral, NumeralKind, read_digits
from unanchor.numerals.scales import TO, Bounds, bounds_between

_LONGEST_NUMERAL = 24
_LONGEST_NUMERIC_CELL = 40
_CONTEXT = 80

_SIGN = r"""(?=[\d.+−‐‑‒–-]) (?:
    (?<![\w%)\]°²³]) (?<!\d[$€£¥])                # after these, a dash joins two things
    (?: [-−+] | (?<!\d[^,;]) (?<!\d[ ]\S) [‐‑‒–] )  # and so does the long one of "5 €–10 €"
    [$€£¥]? )?"""
_IN_PROMPT = scanner(_SIGN, lists=True, spaced_lists=True)
_IN_CELL = scanner(_SIGN, lists=True)
_DIGIT = re.compile("[0-9]")
_IN_OTHER_DIGITS = re.compile(r"[^\D0-9]+(?:[．，：][０-９]+)*")
_SIGN_TO_SIGN = re.compile(r"[-+(−‐‑‒–－＋].*[\d)]|[.,．]?\d(?:.*[\d－−‐‑‒–-])?")
_POINTED = r"(?:[1-9]\.\d\d0|[1-9]\d\d?\.\d{3})"  # a price such as 1.659 may be that of fuel
_THOUSANDS_OF_EUROS = re.compile(
    rf"{_POINTED}(?:,-|\s?(?:€|EUR|Euro|kr\b))|(?:(?<=€)|(?<=€ )|(?<=EUR )){_POINTED}(?!\w)"
)
_BETWEEN_ENDS = re.compile(rf"[%\s]? (?:[A-Za-z]{{1,4}}\b)? (?:{TO}|\sor\s) [$€£¥]?", re.VERBOSE)
_HALF_OF_DAY = re.compile(r"\s?[ap]\.?m\b", re.IGNORECASE)
_MULTIPLES = {
    "hundred": 100,
    **dict.fromkeys(("k", "thousand", "grand"), 1e3),
    **dict.fromkeys(("lakh", "lakhs"), 1e5),
    **dict.fromkeys(("m", "mn", "mil", "mio", "million"), 1e6),
    **dict.fromkeys(("crore", "crores"), 1e7),
    **dict.fromkeys(("bn", "billion"), 1e9),
}
_MULTIPLE = re.compile(rf"\s?({'|'.join(_MULTIPLES)})\b", re.IGNORECASE)
_NUMBER_WORD = "|".join(word for word in WORD_VALUES if len(word) > 1 and word != "half")
_LARGE_WORD = "hundred|thousand|grand|million|billion"
_NUMBER_WORDS = frozenset(f"{_NUMBER_WORD}|{_LARGE_WORD}".encode().split(b"|"))
_TO_LETTERS = re.sub(rb"[^a-z]", b" ", bytes(range(256)).lower())
_SPELLED = re.compile(
    rf"""\b(?=[aefhnostz]) (?:{_NUMBER_WORD}|hundred|thousand|a(?=[ ](?:{_LARGE_WORD})\b))\b
         (?:[ -](?:(?<=d[ ])and[ ])?(?:{_NUMBER_WORD}|{_LARGE_WORD})\b)*""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)


def find_numerals(text: str, decimal: DecimalMark | None = None) -> list[Numeral]:
    """Every number in running text. `decimal` settles those that read both ways."""
    return _scan(_IN_PROMPT, text, decimal)


def spelled_numerals(text: str) -> list[Numeral]:
    """Returns every number that is written in English words. These cannot be rewritten."""
    numerals: list[Numeral] = []
    # Splitting into words is much faster than trying the pattern throughout.
    letters = b" %b " % text.encode("ascii", "replace").translate(_TO_LETTERS)
    starts = [letters.find(b" %b " % word) for word in _NUMBER_WORDS.intersection(letters.split())]
    for found in _SPELLED.finditer(text, max(0, min(starts) - 2)) if starts else ():
        if text[max(0, found.start() - 2) : found.start()].strip().isdigit():
            continue  # the multiple of "2 thousand"
        total = group = 0.0
        for word in re.findall("[a-z]+", found[0].lower()):
            if word == "hundred":
                group = (group or 1) * 100
            elif word in _MULTIPLES:
                total, group = total + (group or 1) * _MULTIPLES[word], 0
            else:
                group += WORD_VALUES.get(word, 0)
        unit = unit_of(text, *found.span())
        numerals.append(Numeral(*found.span(), found[0], total + group, kind="words", unit=unit))
    return numerals


def cell_numeral(text: str, decimal: DecimalMark | None = None) -> Numeral | None:
    """The one quantity in a short cell; failing that, a date's year or a name's number."""
    if len(text) > _LONGEST_NUMERIC_CELL:
        return None
    if notation.parse_number(text) is not None and (span := _SIGN_TO_SIGN.search(text)):
        return _in_context(text, *span.span(), decimal, "quantity", "")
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
    word = found[1] if (found := _MULTIPLE.match(after)) else ""
    return 1 if word == "m" and not set(around) & set("$€£¥") else _MULTIPLES.get(word.lower(), 1)


def _scan(pattern: re.Pattern[str], text: str, decimal: DecimalMark | None) -> list[Numeral]:
    plain, numerals, position = text, [], 0
    if not text.isascii():
        plain = _IN_OTHER_DIGITS.sub(lambda number: number[0].translate(TO_ASCII), text)
    # Skipping to just before the next digit is much faster than trying the pattern throughout.
    while (digit := _DIGIT.search(plain, position)) and (
        match := pattern.search(plain, max(position, digit.start() - 3))
    ):
        position = match.end()
        unit = unit_of(plain, *(span := match.span("clock" if match["clock"] else "digits")))
        kind = "date" if match["clock"] and unit != "time" else kind_of(plain, *span, unit)
        if numeral := _in_context(text, *match.span(), decimal, kind, unit):
            numerals.append(numeral)
    _join_ranges(numerals, text)
    return numerals


def _in_context(
    text: str, start: int, end: int, decimal: DecimalMark | None, kind: NumeralKind, unit: str
) -> Numeral | None:
    written, after = text[start:end], text[end : end + _CONTEXT]
    if not decimal and _THOUSANDS_OF_EUROS.match(text, start):
        decimal = "comma"
    if len(written) > _LONGEST_NUMERAL or not (digits := read_digits(written, decimal)):
        return None
    multiple = stated_multiple(text[max(0, start - 1) : start + 2], after)
    bounds = _clock_bounds(written, digits[0], after) or bounds_between("", digits[0], after)
    return Numeral(start, end, written, *digits, multiple, kind, bounds, unit)


def _clock_bounds(written: str, value: float, after: str) -> Bounds | None:
    """A reading that may be a time of day stays one."""
    if (hour := 60 ** (written.count(":") + written.count("："))) == 1:
        return None
    least, most = (hour, 13 * hour - 1) if _HALF_OF_DAY.match(after) else (0, 24 * hour - 1)
    return (least, most) if least <= value <= most else None


def _join_ranges(numerals: list[Numeral], text: str) -> None:
    """In `$200 to 400k`, the ends share their unit and multiple, and neither may pass the other."""
    for n in range(len(numerals) - 1):
        low, high = numerals[n : n + 2]
        if low.value < high.value and _BETWEEN_ENDS.fullmatch(text, low.end, high.start):
            words = text[max(0, low.start - 10) : high.start].lower()
            if high.value < 5 * low.value and ("between" in words or " and " not in words):
                multiple = max(low.multiple, high.multiple)
                low = replace(low, multiple=multiple, unit=low.unit or high.unit)
                high = replace(high, multiple=multiple, unit=high.unit or low.unit)
            numerals[n] = replace(low, bounds=(low.bounds[0], min(low.bounds[1], high.value)))
            numerals[n + 1] = replace(high, bounds=(max(high.bounds[0], low.value), high.bounds[1]))
