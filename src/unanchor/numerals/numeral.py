"""A number as it is written, and another value written the same way."""

import math
import re
from dataclasses import dataclass
from typing import Literal

from unanchor.numerals import notation
from unanchor.numerals.notation import DecimalMark
from unanchor.numerals.scales import UNBOUNDED, Bounds

NumeralKind = Literal["quantity", "numbering", "date", "version", "scale", "name", "words"]

_PARTS = re.compile(r"(?P<before>\D*?)(?P<digits>[.,．]?\d(?:.*\d)?)(?P<after>\D*)")
_SIGNS = re.compile(r"[-+(−‐‑‒–－＋]\s*|\s*\)")
_SEPARATOR = re.compile(r"[^\d\u200b\u200e\u200f\ufeff]")
_TO_FULL_WIDTH = str.maketrans("0123456789.,:", "０１２３４５６７８９．，：")
TO_ASCII = {wide: plain for plain, wide in _TO_FULL_WIDTH.items()}
TO_ASCII |= {ord(other): ord(plain) for other, plain in notation.OTHER_DIGITS.items()}
_MOST_DECIMALS = 12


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

    def rounded(self, value: float) -> float:
        """The nearest value that needs no more decimals than this one has."""
        return round(value, self.decimals)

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
        written = self._digits(abs(value), digits.translate(TO_ASCII))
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


def read_digits(written: str, decimal: DecimalMark | None) -> tuple[float, int, str] | None:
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
