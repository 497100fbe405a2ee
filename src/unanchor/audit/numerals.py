"""A number as it is written, and another value written the same way."""

import math
import re
from dataclasses import dataclass

from unanchor.tables import DecimalMark

_NUMERAL = r"""
    (?:(?<![\w%)\]])[-−+](?=[$€£¥]?\.?\d)[$€£¥]?)?
    (?: (?<![\[,])\d{1,3}(?:(?:,\d\d)*,\d{3})+(?:\.\d+)?  # 1,200.5 and 1,20,000; not [100,200]
      | \d{1,3}(?:\.\d{3}){2,}(?:,\d+)?                   # 1.200.000
      | \d{1,3}\.\d{3},\d+                                # 1.200,5
      | (?:\d{1,3}(?:['’\u00a0\u202f]\d{3})+|SPACED)(?:[.,]\d+)?
      | (?<![\[,])\d+,\d\d?(?!,?\d)                       # 2,5; not 7,8,9
      | \d+(?:\.\d+)?(?:[eE][-+]?\d{1,2})?
      | (?<![\w.])\.\d+
    )(?!\d)
"""
# In running text, "310 325 340" is three numbers and "250 000" one. A cell holds one.
IN_TEXT, IN_CELL = (
    re.compile(_NUMERAL.replace("SPACED", spaced), re.VERBOSE | re.ASCII)
    for spaced in (r"\d\d?(?:\ \d{3})+|\d{3}(?:\ \d{3})*\ 000", r"\d{1,3}(?:\ \d{3})+")
)
_PARTS = re.compile(r"([-−+]?)([$€£¥]?)(.*?)([eE][-+]?\d+)?")
_COMMA_IS_DECIMAL = re.compile(r".*,(\d\d?|\d{4,})|.*[.'’\s].*,\d+|\d+(\.\d{3}){2,}|0,\d+")


@dataclass(frozen=True)
class Numeral:
    text: str
    value: float
    decimals: int
    decimal_mark: str
    group_mark: str
    padded_to: int

    def rounded(self, value: float) -> float:
        return round(value, self.decimals)

    def write(self, value: float) -> str:
        sign, currency, _, exponent = _split(self.text)
        sign = ("−" if sign == "−" else "-") if value < 0 else "+" * (sign == "+")
        if exponent:
            return f"{sign}{currency}{abs(value):.6g}"
        # Values that the user set may need more decimals than the original has.
        decimals = next((n for n in range(self.decimals, 12) if round(value, n) == value), 12)
        whole, _, fraction = f"{abs(value):,.{decimals}f}".partition(".")
        whole = whole.replace(",", self.group_mark).zfill(self.padded_to)
        return f"{sign}{currency}{whole}{self.decimal_mark * bool(fraction)}{fraction}"


def read_numeral(text: str, decimal: DecimalMark | None = None) -> Numeral:
    """`text` is a match of IN_TEXT or IN_CELL."""
    sign, _, digits, exponent = _split(text)
    is_comma = decimal == "comma" if decimal else bool(_COMMA_IS_DECIMAL.fullmatch(digits))
    mark = "," if is_comma else "."
    whole, _, fraction = digits.partition(mark)
    whole_digits, fraction = re.sub(r"\D", "", whole), re.sub(r"\D", "", fraction)
    size = float(f"{whole_digits or 0}.{fraction}0{exponent or ''}")
    decimals = len(fraction)
    if exponent and size:
        decimals = max(0, 2 - math.floor(math.log10(size)))
    return Numeral(
        text,
        -size if sign in ("-", "−") else size,
        decimals,
        mark,
        next(iter(re.findall(r"\D", whole)), ""),
        len(whole) if re.fullmatch(r"0\d+", whole) else 0,
    )


def _split(text: str) -> tuple[str, ...]:
    parts = _PARTS.fullmatch(text)
    assert parts
    return parts.groups("")
