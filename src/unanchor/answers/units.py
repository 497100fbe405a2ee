"""How units are written.

Each spelling maps to all that it can mean: pint's name for a physical unit, or a currency's code.
pint never sees a reply's own words, since it would take "cats" for centi-technical-atmospheres.
"""

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

from unanchor.answers.text import cue, simplify_characters

PERCENT = "percent"
FRACTION = "fraction"
DURATIONS = frozenset({"millisecond", "second", "minute", "hour", "day", "week", "month", "year"})
CLOCK_UNITS = {"HH:MM": "minute", "MM:SS": "second", "HH:MM:SS": "second"}

_SCALE_WORDS = {
    1e3: "thousand thousands grand tsd tausend tusen 千",
    1e6: "million millions mio mn mln mill millionen miljon miljoner millones milhões 百万",
    1e9: "billion billions bn bln mrd milliard milliards milliarden miljard miljarder",
    1e12: "trillion trillions tn trn",
}
_SCALE_WORDS |= {12.0: "dozen", 1e2: "hundred hundreds", 1e15: "quadrillion", 1e18: "quintillion"}
_SCALE_WORDS |= {1e4: "万 萬", 1e5: "lakh lakhs", 1e7: "crore crores 千万", 1e8: "亿 億"}
SCALES = {word: scale for scale, words in _SCALE_WORDS.items() for word in words.split()}
# Each of these is also a unit's symbol or its like, so the question decides.
SCALE_LETTERS = {"k": 1e3, "K": 1e3, "b": 1e9, "B": 1e9, "T": 1e12}
SCALE_LETTERS |= dict.fromkeys(("m", "M", "MM", "mil"), 1e6)
LETTER_UNITS = {"m": ("meter", "minute"), "M": ("meter",), "MM": ("millimeter",), "K": ("kelvin",)}
LETTER_UNITS |= {"B": ("byte",), "T": ("metric_ton",)}

# Matched in any case, and with a plural s.
_WORDS = {
    PERCENT: "%, percent, per cent, pct, percentage, percentage point, procent",
    FRACTION: "fraction, proportion, probability",
    "ppm": "ppm, parts per million",
    "degC": "°c, ° c, c°, celsius, centigrade, degree, degree c, degrees c, degrees celsius, "
    "degree celsius, ° celsius, °celsius, degrees centigrade, deg c, degc, °, deg",
    "degF": "°f, ° f, f°, fahrenheit, degree, degree f, degrees f, degrees fahrenheit, "
    "degree fahrenheit, ° fahrenheit, °fahrenheit, deg f, degf, °, deg",
    "kilometer": "km",
    "inch": "inch, inches",
    "foot": "foot, feet, ft",
    "yard": "yard, yd",
    "mile": "mile, mi",
    "light_year": "light year, light-year",
    "hectare": "hectare, ha",
    "foot**2": "sqft",
    "meter**2": "sqm",
    "milliliter": "ml, cc",
    "gallon": "gallon, gal, us gallon",
    "fluid_ounce": "fl oz, fluid ounce, ounce, oz",
    "kilogram": "kg, kilo",
    "pound": "pound, lb",
    "ounce": "ounce, oz",
    "metric_ton": "tonne, metric ton, metric tonne, ton",
    "short_ton": "short ton, ton",
    "millisecond": "millisecond, ms",
    "second": "second, sec",
    "minute": "minute, min",
    "hour": "hour, hr",
    "week": "week, wk",
    "year": "year, yr",
    "mile/hour": "mph",
    "kilometer/hour": "kph, kmh, kmph",
    "kilocalorie": "kcal, kilocalorie, calorie",
    "kilowatt_hour": "kwh",
    "USD": "us$, us $, us dollar, u.s. dollar, american dollar, united states dollar, buck",
    "CAD": "c$, ca$, canadian dollar",
    "AUD": "a$, au$, australian dollar",
    "NZD": "nz$",
    "HKD": "hk$",
    "BRL": "r$, reais",
    "EUR": "€, euro",
    "GBP": "£, pound, british pound, pound sterling, pounds sterling, quid",
    "JPY": "¥, yen, japanese yen",
    "CNY": "¥, yuan, rmb, renminbi, chinese yuan",
    "INR": "₹, rs, rupee, indian rupee",
    "RUB": "₽, ruble, rouble, russian ruble, russian rouble",
    "KRW": "₩, korean won",
    "CHF": "franc, swiss franc",
    "SEK": "kr, krona, kronor, swedish krona, swedish kronor",
    "NOK": "kr, krone, kroner",
    "DKK": "kr, krone, kroner",
    "MXN": "peso, mexican peso",
    "PLN": "zł, zloty",
    "CENT": "¢, cent",
    "PENCE": "pence",
    "ORE": "öre, øre",
}
_WORDS |= {name: name for name in ("day", "month", "decade", "acre", "quart", "knot", "kelvin")}
_DOLLARS = ("USD", "CAD", "AUD", "NZD", "HKD", "SGD", "MXN")
_OTHER_CODES = ("ZAR", "CZK", "HUF", "ILS", "AED", "SAR", "THB", "IDR", "NGN", "UAH", "BTC")

# Matched exactly, since mW is not MW.
_SYMBOLS = {"C": "degC", "F": "degF", "s": "second", "h": "hour", "t": "metric_ton"}
_SYMBOLS |= {"l": "liter", "cl": "centiliter", "dl": "deciliter", "KB": "kilobyte"}
_PREFIXES = {"n": "nano", "µ": "micro", "m": "milli", "c": "centi", "d": "deci", "h": "hecto"}
_PREFIXES |= {"k": "kilo", "M": "mega", "G": "giga", "T": "tera"}
# pint's name: its symbol, the prefixes in everyday use, and its words.
_METRIC = {
    "meter": ("m", "nµmcdk", "meter, metre"),
    "gram": ("g", "µmk", "gram, gramme"),
    "liter": ("L", "mcd", "liter, litre"),
    "watt": ("W", "mkMGT", "watt"),
    "watt_hour": ("Wh", "kMGT", "watt hour, watt-hour"),
    "joule": ("J", "kMG", "joule"),
    "volt": ("V", "mk", "volt"),
    "hertz": ("Hz", "kMG", "hertz"),
    "pascal": ("Pa", "hkM", "pascal"),
    "mole": ("mol", "µm", "mol"),
    "byte": ("B", "kMGT", "byte"),
}

CURRENCY_CODES = frozenset({*filter(str.isupper, _WORDS), *_DOLLARS, *_OTHER_CODES})


def _spellings() -> tuple[dict[str, frozenset[str]], dict[str, frozenset[str]]]:
    """Returns the words and the symbols, each with all that it can mean."""
    pairs = [(word, name) for name, words in _WORDS.items() for word in words.split(", ")]
    pairs += [(code.lower(), code) for code in CURRENCY_CODES - {"ORE"}]
    pairs += [(word, code) for word in ("$", "dollar") for code in _DOLLARS]
    symbols = dict(_SYMBOLS)
    for name, (symbol, letters, words) in _METRIC.items():
        for letter in ("", *letters):
            symbols[letter + symbol] = (prefix := _PREFIXES.get(letter, "")) + name
            pairs += [(prefix + word, prefix + name) for word in words.split(", ")]
    meanings: dict[str, frozenset[str]] = {}
    for word, name in pairs:
        meanings[word] = meanings.get(word, frozenset()) | {name}
    return meanings, {symbol: frozenset({name}) for symbol, name in symbols.items()}


UNIT_WORDS, UNIT_SYMBOLS = _spellings()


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

    @property
    def as_ratio(self) -> frozenset[str]:
        """The names by which "km/h" can meet "mph"."""
        ratios = frozenset(f"{name}/{per}" for name in self.names for per in self.per)
        return ratios if ratios and not self.is_money else self.names


NO_UNIT = Unit()


def _any_of(spellings: Iterable[str]) -> str:
    """Returns a pattern for the longest that fits. Grouping by first letter makes it fast."""
    groups = groupby(sorted(spellings, key=lambda word: (word[0], -len(word))), itemgetter(0))
    return "|".join(
        f"{re.escape(first)}(?:{'|'.join(re.escape(word[1:]) for word in words)})"
        for first, words in groups
    )


_SCALE = re.compile(rf"[ ]?(?P<word>{_any_of(SCALES)})(?![a-z])(?:(?<=mio|mrd|tsd)\.)?", re.I)
_LETTER = re.compile(rf"[ ]?(?P<letter>{_any_of(SCALE_LETTERS)})(?![\w/^'&]|[ ]per[ ]sec)")
_MEASURE = cue(
    rf"""[ ]? (?:of[ ])?
    (?P<written>
        (?i: (?P<square>square[ ]|sq\.?[ ]) | (?P<cubic>cubic[ ]|cu\.?[ ]) )?
        (?: (?P<word>(?i:{_any_of(UNIT_WORDS)})) s?
          | (?P<symbol>{_any_of(UNIT_SYMBOLS)})
          | (?P<inch>in) (?=[ ]?(?:[.,;)\n]|$)) )
        (?: \^? (?P<power>[23]) (?!\d) )?
    ) (?![^\W\d]|'[a-z])"""
)
_PER = re.compile(r"[ ]?/(?![ ]?[$€£]\d)|[ ](?:per|an?|each|every)(?=[ ])")
_NOUN = re.compile(r"[ ]?(?:of[ ])?(?P<written>[^\W\d_]{2,30})(?!\w)")
_CLOCK = re.compile(r"[ ]?\(?\b(?P<written>h?h:mm:ss|h?h:mm|m?m:ss)\b\)?", re.IGNORECASE)
# Before the unit of "price in USD", or the scale of "people (millions)".
_QUALIFIER = re.compile(r"\bin[ ]|[(,]|[ ](?=(?:thousand|[mb]illion)s?$)")
# Between the currency and the scale of "MSEK", "k€" and "$bn".
_SEAM = re.compile(rf"(?<=\b[kKM])(?={_any_of(CURRENCY_CODES)}|[$€£])|(?<=[$€£])(?=[A-Za-z])")
_GRAMMAR = cue(
    """and|or|to|but|is|are|was|were|be|as|at|by|for|from|in|on|of|if|so|the|an|with|than|that|would
    |will|could|might|seems?|sounds?|feels?|looks?|because|since|given|based|per|minus|out|equals
    |then|though|which|point|divided|maybe|total|overall|instead|too|perhaps|plus|thus|towards|when
    |where|while|multiplied|always|does|has|its|this|rather|give|one|two|three|four|five|six|seven
    |eight|nine|below"""
)
# These say what is measured, and leave open in which unit.
_SAYS_NOTHING = cue(
    """unit|number|numeric|integer|count|amount|value|quantity|none|null|na|unknown|string|estimate
    |price|cost|currency|temperature|age|time|duration|length|height|distance|weight|date|ad|ce"""
)
_LONGEST_UNIT = 100


def unit_at(text: str, position: int, currency: str = "") -> tuple[Unit, int]:
    """Returns the unit that follows a number ending at `position`, and where that unit ends."""
    if clock := _CLOCK.match(text, position):
        return clock_unit(clock["written"]), clock.end()
    scale, names, per, noun, letter, _, written = NO_UNIT
    while scale < 1e30 and (word := _SCALE.match(text, position)):  # "hundred thousand"
        scale, position = scale * SCALES.get(word["word"].lower(), 1.0), word.end()
    if found := _LETTER.match(text, position):
        written = "m" if found[0] == " m" or text == "m" else ""  # set apart, as a scale seldom is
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
    if (slash := _PER.match(text, position)) and (measure := _MEASURE.match(text, slash.end())):
        per = _meanings(measure)
        written, position = (written + text[position : measure.end()]).strip(), measure.end()
    return Unit(scale, names, per, noun, letter, "", written), position


@lru_cache(maxsize=4096)
def parse_unit(text: str) -> Unit:
    """Reads a unit that stands alone, as in a study file or a reply's `unit` field."""
    text = " ".join(simplify_characters(text[:_LONGEST_UNIT]).replace("_", " ").split())
    if clock := _CLOCK.search(text):
        return clock_unit(clock["written"])
    text = _SEAM.sub(" ", text)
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
    word = "inch" if measure["inch"] else (measure["word"] or "").lower()
    names = UNIT_SYMBOLS.get(measure["symbol"]) or UNIT_WORDS.get(word, frozenset())
    power = "2" if measure["square"] else "3" if measure["cubic"] else measure["power"]
    return frozenset(f"{name}**{power}" for name in names) if power else names


class Conversion(NamedTuple):
    factor: float = 1.0
    offset: float = 0.0  # between temperature scales


SAME = Conversion()


@lru_cache(maxsize=4096)
def conversion(sources: frozenset[str], targets: frozenset[str]) -> Conversion | None:
    """Returns None unless the two spellings share a meaning, or convert in exactly one way."""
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
    return registry
