"""How numbers are written. The patterns serve both Python's `re` and polars."""

import math
import re
from typing import Literal

DecimalMark = Literal["point", "comma"]

# Typographic forms, replaced before any pattern is tried.
PLAIN_FORMS = {
    **dict.fromkeys("\u2212\u2010\u2011\u2012\u2013", "-"),
    **dict.fromkeys("\u00a0\u202f\u2009\u2007", " "),
    **dict.fromkeys("\u200b\u200e\u200f\ufeff", ""),
    **dict(zip("０１２３４５６７８９．，：％＋－", "0123456789.,:%+-", strict=True)),
    "’": "'",
}
MISSING = ("", "na", "n/a", "n.a.", "nan", "null", "none")
CLOCK = r"^([+-]?)([0-9]{1,4}):([0-5][0-9])$"
# The three below apply to text that has already matched one of `NUMBER`.
NEGATIVE = r"^[^0-9]*[-(]|-$"
DIGITS = r"[.,]?[0-9][0-9.,' _]*(?:[eE][+-]?[0-9]+)?"
GROUPING = {"point": "[,' _]", "comma": "[.' _]"}

_CURRENCY = (
    r"(?:(?:US|CA|AU|NZ|HK|[ACRS])?\$|[€£¥₹₩₽₺₪₫₴₦₱฿¢]"
    r"|USD|EUR|GBP|JPY|CNY|INR|CHF|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|BRL|MXN|ZAR|kr|zł|Kč)"
)


def _number_pattern(mark: str, group: str) -> str:
    grouped = "|".join(f"(?:{separator}[0-9]{{3}})+" for separator in (group, " ", "'", "_"))
    indian = f"[1-9][0-9]?(?:{group}[0-9]{{2}})+{group}[0-9]{{3}}"
    whole = f"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{grouped})|{indian})"
    digits = f"(?:{whole}(?:{mark}[0-9]*)?|{mark}[0-9]+)(?:[eE][+-]?[0-9]+)?"
    before, after = f"(?:{_CURRENCY} *)?", f"(?: *(?:%|{_CURRENCY}))?"
    signed = f"(?:[+-] ?{before}|{before}[+-]?){digits}{after}"
    accounting = rf"{before}\( *{before}{digits}{after} *\){after}|{before}{digits}-"
    return f"^(?:{signed}|{accounting})$"


NUMBER: dict[DecimalMark, str] = {
    "point": _number_pattern(r"\.", ","),
    "comma": _number_pattern(",", r"\."),
}
_COMMA_NUMERAL = re.compile(
    r"(?<![\d.,])(?P<whole>\d{1,3}(?:\.\d{3})+|\d+)(?:,(?P<fraction>\d+))?(?![.,]?\d)"
)
_TO_PLAIN = str.maketrans(PLAIN_FORMS)


def parse_number(text: str) -> float | None:
    """One finite number, or None. Text that reads both ways takes the decimal point."""
    plain = text.translate(_TO_PLAIN).strip()
    if clock := re.match(CLOCK, plain):
        sign, larger, smaller = clock.groups()
        return (int(larger) * 60.0 + int(smaller)) * (-1 if sign == "-" else 1)
    for mark, pattern in NUMBER.items():
        if re.match(pattern, plain) and (digits := re.search(DIGITS, plain)):
            size = float(re.sub(GROUPING[mark], "", digits[0]).replace(",", "."))
            if math.isfinite(size):
                return -size if re.search(NEGATIVE, plain) else size
    return None


def with_point(text: str) -> str:
    """Text whose numbers have a decimal comma, rewritten so that they read only one way."""

    def rewritten(found: re.Match[str]) -> str:
        whole, fraction = found["whole"].replace(".", ""), found["fraction"]
        return f"{whole}.{fraction:0<4}" if fraction else whole

    return _COMMA_NUMERAL.sub(rewritten, text)
