"""Numbers in text: where they are, what they are worth, and how to write another in their place."""

from unanchor.numerals.in_text import (
    Numeral,
    cell_numeral,
    find_numerals,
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
from unanchor.numerals.scales import UNBOUNDED, Bounds, bounds_between, stated_scale

__all__ = [
    "UNBOUNDED",
    "Bounds",
    "DecimalMark",
    "Numeral",
    "bounds_between",
    "cell_numeral",
    "digits_value",
    "find_numerals",
    "parse_number",
    "scanner",
    "size_of",
    "spelled_numerals",
    "stated_multiple",
    "stated_scale",
    "with_point",
]
