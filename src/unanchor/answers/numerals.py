"""Turns digits with separators, clock readings and number words into values."""

import re

_SMALL = [
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"),
    *("eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen"),
    "nineteen",
]
_TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
_WORD_VALUES = {
    **{word: value for value, word in enumerate(_SMALL)},
    **{word: 20 + 10 * place for place, word in enumerate(_TENS)},
    "a": 1,
    "half": -0.5,  # "half a": the words are summed
}

# These take in a whole run of digits and separators, so a malformed one is never read in part.
DIGITS = r"""(?: \d{1,3} (?:[ ]\d{3}(?!\d))++ (?:[.,]\d++)*+
               | \d++ (?:[.,'_]\d++)*+
               | (?<!\.) \.\d++ (?:[.,]\d++)*+ )"""
CLOCK = r"\d{1,3} (?::\d\d){1,2} (?:\.\d{1,9})? (?![\d:])"
WORDS = rf"""(?ai: (?:{"|".join(_TENS)}) (?:[- ](?:{"|".join(_SMALL[1:10])})\b)?
                | {"|".join(_SMALL)}
                | (?<!of[ ]) (?:half[ ])? a (?=[ ](?:dozen|hundred|thousand|[mb]illion)) )\b"""

_MOST_CHARACTERS = 80
_MOST_WHOLE_DIGITS = 30  # more is a model stuck in a loop
_DECIMAL_POINT = re.compile(
    r"""(?P<whole> \d* | [1-9]\d{0,2} (?P<mark>[,'_ ]) \d{3} (?:(?P=mark)\d{3})*
                 | [1-9]\d? (?:,\d\d)+ ,\d{3} )  # Indian grouping
        (?: \. (?P<decimals>\d+) )?""",
    re.VERBOSE,
)
_DECIMAL_COMMA = re.compile(
    r"""(?P<whole> \d+ | [1-9]\d{0,2} (?P<mark>[.' ]) \d{3} (?:(?P=mark)\d{3})* )
        (?: , (?P<decimals>\d+) )?""",
    re.VERBOSE,
)
_NOT_DIGIT = re.compile(r"\D")


def digits_value(digits: str, exponent: str = "") -> float | None:
    """`1,200` is 1200, `1.200` is 1.2 and `1,2` is 1.2. None when no convention fits."""
    if len(digits) + len(exponent) > _MOST_CHARACTERS:
        return None
    parts = _DECIMAL_POINT.fullmatch(digits) or _DECIMAL_COMMA.fullmatch(digits)
    if parts is None:
        return None
    whole = _NOT_DIGIT.sub("", parts["whole"])
    if len(whole) > _MOST_WHOLE_DIGITS:
        return None
    return float(f"{whole}.{parts['decimals'] or 0}e{exponent or 0}")


def clock_value(clock: str) -> float | None:
    """The reading in its smallest unit: `2:05` is 125."""
    total, *smaller_parts = map(float, clock.split(":"))
    for part in smaller_parts:
        if part >= 60:
            return None
        total = total * 60 + part
    return total


def words_value(words: str) -> float:
    return float(sum(_WORD_VALUES[word] for word in words.lower().replace("-", " ").split()))
