"""Values and column names from any kind of table, as the text of cells."""

import json
import math
import re
import unicodedata
from collections.abc import Collection, Mapping
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from numbers import Integral, Real

from unanchor.inputs import limits

SPREADSHEET_ERROR = r"^#(?:N/A|[A-Z][A-Z/0_]+[!?])$"


class NativeNumber(str):
    """The text of a value that was stored as a number, so its point is a decimal point."""

    __slots__ = ()


class BrokenCell(str):
    """A workbook's error value, such as `#DIV/0!`, or its formula with no stored result."""

    __slots__ = ()


class TooDeepError(ValueError):
    """A value is nested deeper than the limit."""


def float_text(number: float) -> str:
    text = repr(number)
    if "e" in text and 1e-15 <= abs(number) < 1e21:
        return format(Decimal(text), "f")
    return text.removesuffix(".0")


def clock_text(seconds: int, *, hours: bool = True, with_seconds: bool = True) -> str:
    """A duration as H:MM:SS, H:MM or M:SS."""
    sign = "-" if seconds < 0 else ""
    minutes, rest = divmod(abs(seconds), 60)
    start = f"{minutes // 60}:{minutes % 60:02}" if hours else str(minutes)
    return f"{sign}{start}:{rest:02}" if with_seconds else f"{sign}{start}"


def cell_text(value: object) -> str:
    """The text of any value; empty for a missing one."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int | Integral):
        return NativeNumber(value)
    if isinstance(value, float | Real | Decimal):
        return "" if math.isnan(value) else NativeNumber(float_text(float(value)))
    if isinstance(value, Mapping | list | tuple):
        _check_depth(value, 1)
        return json.dumps(value, ensure_ascii=False, default=str)
    if isinstance(value, datetime) and value.time() == time() and not value.tzinfo:
        return value.date().isoformat()
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, time):
        value = timedelta(hours=value.hour, minutes=value.minute, seconds=value.second)
    if isinstance(value, timedelta):
        return clock_text(round(value.total_seconds()))
    return str(value)


def _check_depth(value: object, depth: int) -> None:
    if isinstance(value, Mapping | list | tuple):
        if depth > limits.NESTING:
            raise TooDeepError
        for item in value.values() if isinstance(value, Mapping) else value:
            _check_depth(item, depth + 1)


_INVISIBLE = re.compile("[\ufeff\u200b-\u200f\u2060\u00ad]")
_GAPS = re.compile(r"[\s\-\u2010-\u2015]+")


def column_key(name: str) -> str:
    """The normal form of a header: `" Low-Anchor "` becomes `low_anchor`."""
    visible = _INVISIBLE.sub("", unicodedata.normalize("NFC", name))
    return _GAPS.sub("_", visible.strip().lower())


def unused_key(key: str, taken: Collection[str]) -> str:
    while key in taken:
        key += "_"
    return key


def quoted(text: str) -> str:
    """`text` on one short line."""
    return repr(text if len(text) <= 40 else f"{text[:40]}…")
