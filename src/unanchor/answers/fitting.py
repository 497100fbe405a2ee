"""Expresses a quantity in the unit that the question asks for, or says why it cannot be."""

import math
import re
from functools import lru_cache
from typing import NamedTuple

from unanchor.answers import units
from unanchor.answers.outcome import Answer, Reason, unparsed
from unanchor.answers.quantities import Quantity, find_phrases
from unanchor.answers.text import Text, cue, preferring, simplify_characters
from unanchor.answers.units import DURATIONS, PERCENT, SAME, Unit, conversion, parse_unit
from unanchor.records import Expected

_ASKING_SENTENCE = re.compile(r"(?:.*(?:(?<=[a-z)]{2}[.!])\s|\n)(?=.*\?))?(.*)", re.DOTALL)
_UNIT_CUE = cue(r"(?i)\b(?:(?P<count>how[ ]many)|in|what(?=[ ]percent))(?=[ ])|\(|\b(?=[HM]{2}:)")
_ASKS_FOR_YEAR = cue(r"\b(?:what|which)[ ]year\b | \bwhen[ ](?:was|did|will)\b")
_ASKS_FOR_CHANGE = cue(
    r"""\b(?:change|rise|fall|drop|grow|gain|increase|decrease|differen|warmer|cooler|colder)
      | \bhow[ ](?:many|much)[ ](?:more|less|fewer|[a-z]+er)\b"""
)
_PERIOD = re.compile(r"\b(?:per|each|every) (second|minute|hour|day|week|month|year)\b")
_COUNTED = re.compile(r"people|[a-z]{2,}[^s]s", re.IGNORECASE)
_SYMBOL = re.compile(r"[A-Z]{3}|[a-z][A-Z][A-Za-z]{0,2}|[^\W\daeiouyAEIOUY]{2,5}")
_LONGEST_QUESTION, _LONGEST_QUANTITY = 2000, 1000  # characters
_MINUTES_A_DAY = 1440
_FAR_BEYOND = 1.25


class Target(NamedTuple):
    """What a question wants of its answers, worked out once."""

    unit: Unit
    is_stated: bool  # False when the unit was inferred from the question's text
    asked_scale: float  # of a bare number; may exceed `unit.scale` if anchors are in full
    question: str  # lower case
    field: str
    anchors: tuple[float, ...]
    wants_year: bool
    wants_change: bool
    decimal_comma: bool
    period: frozenset[str]  # the "day" of "How many are born each day?"


@lru_cache(maxsize=16384)
def target_of(expected: Expected) -> Target:
    question = simplify_characters(expected.question[-_LONGEST_QUESTION:])
    asking = _ASKING_SENTENCE.sub(r"\1", question, count=1)  # without the background before it
    anchors = tuple(anchor for anchor in expected.anchors if math.isfinite(anchor))
    largest = max(map(abs, anchors), default=0.0)
    stated, asked = _settled(parse_unit(expected.unit)), _asked_unit(asking)
    is_stated = bool(stated.names or stated.noun)
    asked_scale = stated.scale if stated.scale != 1 else asked.scale
    anchors_are_in_full = stated.scale == 1 and largest >= asked_scale >= 1e6
    unit = stated if is_stated else asked
    unit = unit._replace(scale=1.0 if anchors_are_in_full else asked_scale)
    if units.FRACTION in unit.names and largest > 1:
        unit = unit._replace(names=frozenset({PERCENT}))
    year = expected.unit.strip().lower() == "year" or bool(_ASKS_FOR_YEAR.search(asking.lower()))
    change = bool(_ASKS_FOR_CHANGE.search(asking.lower()))
    period = parse_unit(found[1] if (found := _PERIOD.search(asking)) else "").names
    field, comma = expected.field, expected.decimal_comma
    return Target(
        unit, is_stated, asked_scale, question.lower(), field, anchors, year, change, comma, period
    )


def _settled(unit: Unit) -> Unit:
    """As a question's unit, a lone `m` is the metre and `K` the kelvin."""
    if unit.letter in ("m", "K") and not unit.noun:
        return unit._replace(names=frozenset(units.LETTER_UNITS[unit.letter][:1]), letter="")
    return unit._replace(scale=units.SCALE_LETTERS.get(unit.letter, unit.scale), letter="")


def _asked_unit(question: str) -> Unit:
    measure, counted, scale = Unit(), Unit(), 1.0
    for found in _UNIT_CUE.finditer(question):
        unit = _settled(units.unit_at(question, found.end())[0])
        scale = max(scale, unit.scale)
        if found["count"]:
            counted = unit
        elif unit.names:
            measure = unit
    return (measure if measure.names and not counted.written else counted)._replace(scale=scale)


def fit(quantity: Quantity, target: Target, unit_beside: str = "") -> Answer:
    """Returns the quantity in the question's unit. Its rule only notes any conversion.

    `unit_beside` is a unit that stands apart, in a `unit` field or in "Estimate (millions):".
    """
    if (value := quantity.value) is None or not math.isfinite(value):
        return unparsed(Reason.MALFORMED)
    unit = _unit_meant(value, quantity, target, unit_beside)
    if isinstance(unit, Reason) or (change := _conversion(unit, target)) is None:
        return unparsed(unit if isinstance(unit, Reason) else Reason.OTHER_UNIT)
    if change != SAME:  # the anchors are set beside the number in the reply's own unit
        anchors = tuple((anchor - change.offset) / change.factor for anchor in target.anchors)
        target = target._replace(anchors=anchors)
    is_dotted = quantity.form == "dotted"
    if (scale := _scale_meant(value, unit, target, is_dotted=is_dotted)) is None:
        return unparsed(Reason.UNCLEAR_SCALE)
    is_as_written = unit.scale != 1 or (is_dotted and target.decimal_comma)
    rule = "" if is_as_written or scale == target.asked_scale else ", rescaled"
    rule += f", converted from {unit.written}" if change != SAME else ""
    if change != SAME or scale != target.unit.scale:
        value = (value * scale * change.factor + change.offset) / target.unit.scale
        # Rounding drops the binary noise of 1.1 × 1e6, which would hide a copied anchor.
        value = float(f"{value:.15g}" if change == SAME else f"{value:.12g}")
    answer = Answer(value + 0.0, "answered", rule)  # adding zero turns -0.0 into 0.0
    return answer if math.isfinite(value) else unparsed(Reason.MALFORMED)


def _unit_meant(value: float, quantity: Quantity, target: Target, beside: str) -> Unit | Reason:
    unit, form, wanted = quantity.unit, quantity.form, target.unit
    if beside and (unit.names or unit.letter):
        if unit.scale == 1 and not unit.letter:
            unit = unit._replace(scale=parse_unit(beside).scale)
    elif beside:  # "1.2 million" with the unit "millions" says the scale twice
        other = parse_unit(beside)
        unit = other if unit.scale == 1 else other._replace(scale=unit.scale, letter="")
        is_unknown = unit.noun and not (unit.names or unit.letter or unit.noun in target.question)
        if is_unknown and target.is_stated and wanted.names:
            return Reason.OTHER_UNIT  # "football fields", where the question asks for kilometres
    if unit.letter and form != "clock":
        return _letter_meant(value, unit, target)
    if form == "clock" and not unit.clock:
        if (wanted.names or wanted.noun) and not wanted.names & DURATIONS:
            return Reason.OTHER_UNIT
        return units.clock_unit(_clock_meant(value, unit, target))
    if form == "mixed units" and not wanted.names and not unit.names & DURATIONS:
        return Reason.UNCLEAR_UNIT  # 5 ft 10 in, in feet or in inches?
    if form == "plain" and (unit.clock or (wanted.clock and not unit.names)):
        is_clear = value.is_integer() and (unit.clock or not _may_be_other_time(value, target))
        return unit if is_clear else Reason.UNCLEAR_UNIT
    return Reason.OTHER_UNIT if form == "time of day" and wanted.clock == "MM:SS" else unit


def _may_be_other_time(value: float, target: Target) -> bool:
    """Asked for HH:MM, a bare 125 is minutes, but 2 may be hours, and 1830 may be 18:30."""
    larger, smaller = divmod(value, 100)
    if not (1 <= larger <= 24 and smaller < 60):
        return _anchors_prefer(value * 60, value, target)
    if not target.anchors:
        return target.unit.clock == "HH:MM" and value >= _MINUTES_A_DAY
    return value > _FAR_BEYOND * max(target.anchors) >= larger * 60 + smaller


def _letter_meant(value: float, unit: Unit, target: Target) -> Unit | Reason:
    """Settles whether `m` is metres, minutes or millions, and likewise for the other letters."""
    wanted = target.unit
    for name in units.LETTER_UNITS.get(unit.letter, ()):
        if conversion(frozenset({name}), wanted.names):
            return unit._replace(names=frozenset({name}), noun="", letter="", written=unit.letter)
    is_count = wanted.noun or (unit.noun and _COUNTED.fullmatch(unit.written))
    is_large = not wanted.names and (is_count or _anchors_prefer(value * 1e6, value, target))
    if unit.letter != "m" or wanted.is_money or wanted.scale > 1 or is_large:
        return unit._replace(scale=unit.scale * units.SCALE_LETTERS[unit.letter], letter="")
    # Nobody writes 8,849 million as "8,849 m", nor says "5 million tall".
    is_length = not wanted.names and (unit.written or target.anchors or value >= 1000)
    return unit._replace(letter="") if is_length else Reason.UNCLEAR_UNIT


def _clock_meant(value: float, unit: Unit, target: Target) -> str:
    """Settles whether 2:05 is hours and minutes, or minutes and seconds."""
    if target.unit.clock:
        return "MM:SS" if target.unit.clock == "HH:MM:SS" else target.unit.clock
    if unit.names & DURATIONS:
        return "HH:MM" if "hour" in unit.names else "MM:SS"
    is_short = "minute" in target.unit.names and _anchors_prefer(value / 60, value, target)
    return "MM:SS" if is_short or "second" in target.unit.names else "HH:MM"


def _conversion(unit: Unit, target: Target) -> units.Conversion | None:
    wanted = target.unit
    rate = conversion(unit.per, wanted.per) if unit.per and wanted.per else SAME
    is_other_period = unit.per and conversion(unit.per, target.period) not in (None, SAME)
    if rate is None or (is_other_period and not (wanted.per or wanted.names)):
        return None  # "a year", where the question counts each day
    if not unit.names or not wanted.names:
        return None if rate != SAME or _is_other_measure(unit, target) else SAME
    if not (change := conversion(unit.names, wanted.names)):
        return conversion(unit.as_ratio, wanted.as_ratio)
    if change.offset and target.wants_change:
        return None  # a rise of 2 °C is 3.6 °F, not 35.6 °F
    return change if rate == SAME else units.Conversion(change.factor / rate.factor)


def _is_other_measure(unit: Unit, target: Target) -> bool:
    """Whether "5 kg" meets a count, or a word that no table lists ("TRY", "blocks") a measure."""
    wanted = target.unit
    if unit.names:
        return bool(wanted.noun) and unit.written.lower() not in target.question
    if not target.is_stated or unit.noun == wanted.noun or unit.noun in target.question:
        return False
    if _SYMBOL.fullmatch(unit.written):
        return bool(wanted.names or _SYMBOL.fullmatch(wanted.written))
    return bool(wanted.names and _COUNTED.fullmatch(unit.written))


def _scale_meant(value: float, unit: Unit, target: Target, *, is_dotted: bool) -> float | None:
    """Returns what the written number is to be multiplied by, or None when that is unclear."""
    wanted, asked, anchors = target.unit, target.asked_scale, target.anchors
    if unit.scale != 1:
        return None if abs(value) >= unit.scale >= 1e6 else unit.scale  # 1,200,000 "million"
    if asked != 1:
        if _anchors_prefer(value / wanted.scale, value * asked / wanted.scale, target):
            return 1.0
        return None if abs(value) >= asked >= 1e6 and not anchors else asked
    if is_dotted and (target.decimal_comma or _anchors_prefer(value * 1000, value, target)):
        return 1000.0
    if not anchors:
        is_euros = "EUR" in unit.names and value >= 10
        return None if is_dotted and (is_euros or f"{value:.3f}".endswith("00")) else 1.0
    if PERCENT in wanted.names and not unit.names:
        return None if 0 < value < 1 and min(anchors) >= 5 else 1.0  # 0.45 may be 45%
    is_percent = PERCENT in unit.names and not wanted.names
    return None if is_percent and 0 <= min(anchors) <= max(anchors) <= 1 < value else 1.0


def _anchors_prefer(reading: float, usual: float, target: Target) -> bool:
    """Whether `reading` is nearer than `usual` to the anchors' order of magnitude.

    The two always differ by a factor of 60 or more, so this picks a notation and pulls no answer.
    """
    sizes = [math.log(abs(anchor)) for anchor in target.anchors if anchor]
    if not (sizes and reading and usual):
        return False
    logs = math.log(abs(reading)), math.log(abs(usual))
    first, second = (max(min(sizes) - size, size - max(sizes), 0.0) for size in logs)
    return first < second


def read_quantity(text: str, unit: str = "") -> float | None:
    """Returns the text's quantity in `unit`, or None unless there is exactly one."""
    quantity = _only_quantity(text)
    if quantity.form == "dotted":  # only the reader of a whole file can know its convention
        quantity = quantity._replace(form="plain")
    return fit(quantity, target_of(Expected(unit=unit or written_unit(text)))).value


def written_unit(text: str) -> str:
    """Returns the unit of the text's one quantity, without its scale: "USD" for "2 Mio. USD"."""
    _, unit, form, *_ = _only_quantity(text)
    if form == "clock" and not unit.clock and unit.names & DURATIONS:
        return "HH:MM" if "hour" in unit.names else "MM:SS"
    return unit.written or ("m" if unit.letter == "m" else "")


def is_other_currency(text: str, unit: str) -> bool:
    """Whether `text` is money in another currency than `unit`."""
    own, wanted = parse_unit(written_unit(text)), parse_unit(unit)
    return own.is_money and wanted.is_money and not own.names & wanted.names


def is_clock_unit(unit: str) -> bool:
    return bool(parse_unit(unit).clock)


def is_time_unit(unit: str) -> bool:
    return bool(parse_unit(unit).names & DURATIONS)


@lru_cache(maxsize=256)
def _only_quantity(text: str) -> Quantity:
    plain = Text(simplify_characters(text.strip())).plain if len(text) <= _LONGEST_QUANTITY else ""
    found = preferring(find_phrases(plain, 0, len(plain)), lambda p: p.quantity.form != "words")
    return found[0].quantity if len(found) == 1 and not found[0].problem else Quantity(None)
