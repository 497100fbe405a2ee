"""Reads a unit: its scale ("million"), its measure ("km", "USD") or the noun that it counts."""

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import Any, NamedTuple

from unanchor.answers.markup import simplify_characters
from unanchor.answers.spellings import (
    CLOCK_UNITS,
    CURRENCY_CODES,
    FRACTION,
    SCALE_LETTERS,
    SCALES,
    UNIT_SYMBOLS,
    UNIT_WORDS,
)


class Unit(NamedTuple):
    scale: float = 1.0
    names: frozenset[str] = frozenset()  # all that the measure can mean; empty for a count
    per: frozenset[str] = frozenset()  # the same for the "h" of "km/h"
    noun: str = ""  # lower case and singular
    letter: str = ""  # such as "m": a scale or a measure, as the question decides
    clock: str = ""  # such as "HH:MM"
    written: str = ""  # without the scale

    @property
    def is_money(self) -> bool:
        return bool(self.names) and self.names <= CURRENCY_CODES


NO_UNIT = Unit()


def _any_of(spellings: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(spellings, key=len, reverse=True)))


_SCALE = re.compile(rf"[ ]?(?P<word>{_any_of(SCALES)})(?![a-z])(?:(?<=mio|mrd|tsd)\.)?", re.I)
_LETTER = re.compile(rf"[ ]?(?P<letter>{_any_of(SCALE_LETTERS)})(?![\w/^']|[ ]per[ ]sec)")
_MEASURE = re.compile(
    rf"""[ ]? (?:of[ ])?
    (?P<written>
        (?i: (?P<square>square[ ]|sq\.?[ ]) | (?P<cubic>cubic[ ]|cu\.?[ ]) )?
        (?: (?P<word>(?i:{_any_of(UNIT_WORDS)})) s?
          | (?P<symbol>{_any_of(UNIT_SYMBOLS)})
          | (?P<inch>in) (?=[ ]?(?:[.,;)\n]|$)) )
        (?: \^? (?P<power>[23]) (?!\d) )?
    ) (?![^\W\d]|'[a-z])""",
    re.VERBOSE,
)
_PER = re.compile(r"[ ]?/(?![ ]?[$€£]\d)|[ ](?:per|an?|each|every)(?=[ ])")
_NOUN = re.compile(r"[ ]?(?:of[ ])?(?P<written>[^\W\d_]{2,30})(?!\w)")
_CLOCK = re.compile(r"[ ]?\(?\b(?P<written>h?h:mm:ss|h?h:mm|m?m:ss)\b\)?", re.IGNORECASE)
# "price in USD", "people (millions)", "USD m"
_QUALIFIER = re.compile(r"\bin[ ]|[(,]|[ ](?=(?:thousand|[mb]illion)s?$)")
# "MSEK", "k€", "$bn"
_BETWEEN_CURRENCY_AND_SCALE = re.compile(
    rf"(?<=\b[kKM])(?={_any_of(CURRENCY_CODES)}|[$€£])|(?<=[$€£])(?=[A-Za-z])"
)
_GRAMMAR = re.compile(
    """and|or|to|but|is|are|was|were|be|as|at|by|for|from|in|on|of|if|so|the|an|with|than|that
    |would|will|could|might|seems?|sounds?|feels?|looks?|because|since|given|based|per|minus
    |out|equals|then|though|which|point|divided|maybe|total|overall|instead|too|perhaps|plus|thus|towards
    |when|where|while
    |multiplied|always|does|has|its|this|rather|give|one|two|three|four|five|six|seven|eight|nine""",
    re.VERBOSE,
)
# These say what is measured, and leave open in which unit.
_SAYS_NOTHING = re.compile(
    """unit|number|numeric|integer|count|amount|value|quantity|none|null|na|unknown|string|estimate
    |price|cost|currency|temperature|age|time|duration|length|height|distance|weight|speed
    |date|ad|ce""",
    re.VERBOSE,
)
_LONGEST_UNIT = 100


def unit_at(text: str, position: int, currency: str = "") -> tuple[Unit, int]:
    """The unit that follows a number ending at `position`, and where that unit ends."""
    if clock := _CLOCK.match(text, position):
        return clock_unit(clock["written"]), clock.end()
    scale, letter = 1.0, ""
    for _ in range(3):  # "hundred thousand"
        if word := _SCALE.match(text, position):
            scale, position = scale * SCALES.get(word["word"].lower(), 1.0), word.end()
    names, written, noun = frozenset[str](), "", ""
    if found := _LETTER.match(text, position):
        if found[0] == " m" or text == "m":  # set apart, as a unit is and a scale seldom is
            written = "m"
        letter, position = found["letter"], found.end()

    if measure := _MEASURE.match(text, position):
        names, written, position = _meanings(measure), measure["written"], measure.end()
    elif (word := _NOUN.match(text, position)) and not _GRAMMAR.fullmatch(word["written"].lower()):
        written, position = word["written"], word.end()
        noun = written.lower().removesuffix("s")
    if currency and not names & UNIT_WORDS[currency.lower()]:
        names, written = UNIT_WORDS[currency.lower()], currency
    if letter and (names or letter == "k"):
        scale, letter = scale * SCALE_LETTERS[letter], ""

    per = frozenset[str]()
    if (slash := _PER.match(text, position)) and (measure := _MEASURE.match(text, slash.end())):
        per = _meanings(measure)
        written, position = (written + text[position : measure.end()]).strip(), measure.end()
    return Unit(scale, names, per, noun, letter, "", written), position


@lru_cache(maxsize=4096)
def parse_unit(text: str) -> Unit:
    """A unit that stands alone, as in a study file or a reply's `unit` field."""
    text = " ".join(simplify_characters(text[:_LONGEST_UNIT]).replace("_", " ").split())
    if clock := _CLOCK.search(text):
        return clock_unit(clock["written"])
    text = _BETWEEN_CURRENCY_AND_SCALE.sub(" ", text)
    unit, end = unit_at(text, 0)
    if unit.is_money and (after := _LETTER.match(text, end)):
        unit = unit._replace(scale=SCALE_LETTERS[after["letter"]])
    for position in (end, *(found.end() for found in _QUALIFIER.finditer(text))):
        qualifier = unit_at(text, position)[0]
        if unit.scale == 1:
            unit = unit._replace(scale=qualifier.scale)
        if qualifier.names and not unit.names and not unit.letter:
            unit = qualifier._replace(scale=unit.scale)
    return unit._replace(noun="") if _SAYS_NOTHING.fullmatch(unit.noun) else unit


def clock_unit(written: str) -> Unit:
    clock = next(name for name in CLOCK_UNITS if written.upper() in (name, name[1:]))
    return Unit(names=frozenset({CLOCK_UNITS[clock]}), clock=clock, written=clock)


def _meanings(measure: re.Match[str]) -> frozenset[str]:
    if measure["inch"]:
        names = UNIT_WORDS["inch"]
    elif measure["symbol"]:
        names = UNIT_SYMBOLS[measure["symbol"]]
    else:
        names = UNIT_WORDS.get(measure["word"].lower(), frozenset())
    power = "2" if measure["square"] else "3" if measure["cubic"] else measure["power"]
    return frozenset(f"{name}**{power}" for name in names) if power else names


class Conversion(NamedTuple):
    factor: float = 1.0
    offset: float = 0.0  # between temperature scales


SAME = Conversion()


@lru_cache(maxsize=4096)
def conversion(sources: frozenset[str], targets: frozenset[str]) -> Conversion | None:
    """None unless the two spellings share a meaning, or convert in exactly one way."""
    if sources & targets:
        return SAME
    ways = {_between(source, target) for source in sources for target in targets} - {None}
    return ways.pop() if len(ways) == 1 else None


def _between(source: str, target: str) -> Conversion | None:
    if source in CURRENCY_CODES or target in CURRENCY_CODES:
        return None
    from pint import PintError

    try:
        zero, one = (_registry().Quantity(value, source).to(target).magnitude for value in (0, 1))
    except PintError:
        return None
    return Conversion(float(one - zero), float(zero))


@cache
def _registry() -> Any:
    from pint import UnitRegistry

    registry: Any = UnitRegistry()
    registry.define(f"{FRACTION} = 1")
    registry.define("ppb = 1e-9")
    return registry
