"""A workbook's stored numbers, as their number format shows them.

Times and dates are stored as days and percentages as fractions, so the bare value misleads.
"""

import re
from collections.abc import Callable
from datetime import datetime, timedelta
from decimal import Decimal
from functools import lru_cache

from unanchor.inputs.typed_values import NativeNumber, cell_text, clock_text, float_text

# Built-in formats that a workbook refers to by number alone, and that openpyxl does not know.
EAST_ASIAN_FORMATS = {
    **dict.fromkeys((*range(27, 32), 36, *range(50, 59)), "yyyy-mm-dd"),
    32: "h:mm",
    33: "h:mm:ss",
}
# Quoted text, escaped characters, padding, colours and locales.
_DECORATION = re.compile(r'"[^"]*"|[\\_*].|\[(?![hms]+\])[^\]]*\]|general|am/pm')
_SECONDS_PER_DAY = 86_400


@lru_cache(maxsize=256)
def shown_as(code: str, epoch: datetime) -> Callable[[float], str]:
    """How to write a cell with the number format `code`, where day 0 is `epoch`."""
    code = _DECORATION.sub("", code.lower()).partition(";")[0]
    if "y" in code or "d" in code or "mmm" in code:
        return lambda days: cell_text(epoch + timedelta(seconds=round(days * _SECONDS_PER_DAY)))
    if "h" in code or ("m" in code and "s" in code):
        return lambda days: _time(days, code)
    if "[m" in code or "[s" in code:
        return lambda days: _plain(days * (_SECONDS_PER_DAY if "s" in code else 1440))
    if "%" in code:
        return lambda share: NativeNumber(f"{_plain(float(Decimal(repr(share)) * 100))}%")
    if re.fullmatch("00+", code):
        return lambda number: NativeNumber(_plain(number).zfill(len(code)))
    return _plain


def _plain(number: float) -> str:
    # A spreadsheet shows 15 digits; those beyond are noise from its arithmetic.
    return NativeNumber(float_text(number if number.is_integer() else float(f"{number:.15g}")))


def _time(days: float, code: str) -> str:
    seconds = round(days * _SECONDS_PER_DAY)
    if "[" not in code and seconds > 7 * _SECONDS_PER_DAY:
        seconds %= _SECONDS_PER_DAY  # a date with only its time of day on show
    return clock_text(seconds, hours="h" in code, with_seconds="s" in code)
