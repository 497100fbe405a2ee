"""Numbers in text: where they are, what they are worth, and how to write another in their place."""

from unanchor.numerals.in_text import (
    cell_numeral,
    find_numerals,
    is_year,
    spelled_numerals,
    stated_multiple,
)
from unanchor.numerals.notation import (
    DecimalMark,
    digits_value,
    parse_number,
    scanner,
    size_of,
    with_point,
)
from unanchor.numerals.numeral import Numeral, NumeralKind
from unanchor.numerals.scales import UNBOUNDED, Bounds, bounds_between, stated_scale

__all__ = [
    "UNBOUNDED",
    "Bounds",
    "DecimalMark",
    "Numeral",
    "NumeralKind",
    "bounds_between",
    "cell_numeral",
    "digits_value",
    "find_numerals",
    "is_year",
    "parse_number",
    "scanner",
    "size_of",
    "spelled_numerals",
    "stated_multiple",
    "stated_scale",
    "with_point",
]
