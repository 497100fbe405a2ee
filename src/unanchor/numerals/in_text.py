"""The numbers in a prompt or a cell: their kinds and ranges, and how to write others like them."""

import math
import re
from dataclasses import dataclass, replace

from unanchor.numerals import notation
from unanchor.numerals.kinds import NumeralKind, kind_of, unit_of
from unanchor.numerals.notation import WORD_VALUES, DecimalMark, scanner
from unanchor.numerals.scales import TO, UNBOUNDED, Bounds, bounds_between

_PARTS = re.compile(r"(?P<before>\D*?)(?P<digits>[.,．]?\d(?:.*\d)?)(?P<after>\D*)")
_SIGNS = re.compile(r"[-+(−‐‑‒–－＋]\s*|\s*\)")
_SEPARATOR = re.compile(r"[^\d\u200b\u200e\u200f\ufeff]")
_TO_FULL_WIDTH = str.maketrans("0123456789.,:", "０１２３４５６７８９．，：")
_TO_ASCII = {wide: plain for plain, wide in _TO_FULL_WIDTH.items()}
_TO_ASCII |= {ord(other): ord(plain) for other, plain in notation.OTHER_DIGITS.items()}
_MOST_DECIMALS = 12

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


@dataclass(frozen=True, slots=True)
class Numeral:
    """A number at `start:end` of some text."""

    start: int
    end: int
    text: str
    value: float  # as written: signed, and without its multiple; a clock's in its smallest unit
    decimals: int = 0
    decimal_mark: str = "."
    multiple: float = 1  # 1000 for the 250 of "250k"
    kind: NumeralKind = "quantity"
    bounds: Bounds = UNBOUNDED
    unit: str = ""  # what it measures, such as "money" or "time"; empty for a bare number

    @property
    def is_clock(self) -> bool:
        return ":" in self.text or "：" in self.text

    def write(self, value: float) -> str:
        """The text to put in this one's place, with the same sign, separators and padding."""
        parts = _PARTS.fullmatch(self.text)
        assert parts
        before, digits, after = parts.groups()
        was_negative = math.copysign(1, self.value) < 0
        if (value < 0) != was_negative:
            before, after = _SIGNS.sub("", before), _SIGNS.sub("", after)
            if value < 0:
                before = f"-{before}"
        written = self._digits(abs(value), digits.translate(_TO_ASCII))
        if "０" <= digits[-1] <= "９":
            written = written.translate(_TO_FULL_WIDTH)
        elif digits[-1] in notation.OTHER_DIGITS:
            zero = ord(digits[-1]) - int(digits[-1])
            written = written.translate({ord("0") + n: zero + n for n in range(10)})
        return f"{before}{written}{after}"

    def _digits(self, size: float, model: str) -> str:
        if "e" in model.lower():
            return f"{size:.6g}".replace(".", self.decimal_mark)
        # Values that the user set may need more decimals than the original has.
        enough = (n for n in range(self.decimals, _MOST_DECIMALS) if round(size, n) == size)
        decimals = self.decimals if self.is_clock else next(enough, _MOST_DECIMALS)
        whole, _, fraction = f"{size:.{decimals}f}".partition(".")
        lead, *smaller_parts = model.split(":")
        lead = lead.partition(self.decimal_mark)[0]
        count, clock = int(whole), ""
        for _ in smaller_parts:
            count, part = divmod(count, 60)
            clock = f":{part:02}{clock}"
        separator = _SEPARATOR.search(lead)
        whole = f"{count:,}".replace(",", separator[0] if separator else "")
        if re.search(r",\d\d,", lead):  # 12,34,567
            whole = re.sub(r"(?<=\d)(?=(\d\d)*\d{3}$)", ",", str(count))
        if lead.startswith("0"):
            whole = whole.zfill(len(lead))
        return f"{whole}{clock}{self.decimal_mark}{fraction}" if fraction else f"{whole}{clock}"


def _read_digits(written: str, decimal: DecimalMark | None) -> tuple[float, int, str] | None:
    """Returns the value, decimals and decimal mark of one number, or None if it is malformed."""
    if written.isdecimal():
        return float(written), 0, "."
    plain = written.translate(notation.TO_PLAIN)
    [(digits, exponent)] = re.findall(notation.DIGITS, plain)
    if ":" in digits:
        size, mark, decimals = notation.clock_value(digits), ".", len(digits.partition(".")[2])
    elif parts := notation.split_digits(digits, decimal):
        size, mark, decimals = parts.size(exponent[1:]), parts.mark, len(parts.fraction)
    else:
        return None
    if size is None or not math.isfinite(size):
        return None
    if exponent and size:
        decimals = max(0, 2 - math.floor(math.log10(size)))  # three significant digits
    return -size if re.search(notation.NEGATIVE, plain) else size, decimals, mark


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


def stated_multiple(around: str, after: str) -> float:
    """What `after` multiplies a number by. A bare `m` is metres, unless a currency is `around`."""
    word = found[1] if (found := _MULTIPLE.match(after)) else ""
    return 1 if word == "m" and not set(around) & set("$€£¥") else _MULTIPLES.get(word.lower(), 1)


def _scan(pattern: re.Pattern[str], text: str, decimal: DecimalMark | None) -> list[Numeral]:
    plain, numerals, position = text, [], 0
    if not text.isascii():
        plain = _IN_OTHER_DIGITS.sub(lambda number: number[0].translate(_TO_ASCII), text)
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
    if not decimal and "." in written and _THOUSANDS_OF_EUROS.match(text, start):
        decimal = "comma"
    if len(written) > _LONGEST_NUMERAL or not (digits := _read_digits(written, decimal)):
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
