"""Works out, once per question, the unit in which its answers are wanted."""

import math
import re
from functools import lru_cache
from typing import NamedTuple

from unanchor.answers.outcome import Answer, Reason, unparsed
from unanchor.answers.quantities import Quantity, find_phrases
from unanchor.answers.text import Text, simplify_characters
from unanchor.answers.units import (
    DURATIONS,
    FRACTION,
    LETTER_UNITS,
    NO_UNIT,
    PERCENT,
    SAME,
    SCALE_LETTERS,
    UNIT_SYMBOLS,
    Conversion,
    Unit,
    clock_unit,
    conversion,
    parse_unit,
    unit_at,
)
from unanchor.records import Expected

_SENTENCE_BREAK = re.compile(r"(?<=[a-z)]{2}[.!])\s|\n")
_UNIT_CUE = re.compile(
    r"\b(?:(?P<count>how[ ]many)|in|what(?=[ ]percent))(?=[ ])|\(|\b(?=[HM]{2}:)", re.IGNORECASE
)
_ASKS_FOR_YEAR = re.compile(r"\b(?:what|which) year\b|\bwhen (?:was|did|will)\b", re.IGNORECASE)
_ASKS_FOR_CHANGE = re.compile(
    r"\b(?:change|rise|fall|drop|grow|gain|increase|decrease|differen|warmer|cooler|colder)"
    r"|\bhow (?:many|much) (?:more|less|fewer|[a-z]+er)\b",
    re.IGNORECASE,
)
_PERIOD = re.compile(r"\b(?:per|each|every) (second|minute|hour|day|week|month|year)\b")
_LONGEST_QUESTION = 2000


class Target(NamedTuple):
    unit: Unit = NO_UNIT
    is_stated: bool = False  # False when the unit was inferred from the question's text
    asked_scale: float = 1.0  # of a bare number; may exceed `unit.scale` if anchors are in full
    question: str = ""  # lower case
    field: str = ""
    anchors: tuple[float, ...] = ()
    wants_year: bool = False
    wants_change: bool = False
    decimal_comma: bool = False
    period: frozenset[str] = frozenset()  # the "day" of "How many are born each day?"


@lru_cache(maxsize=16384)
def target_of(expected: Expected) -> Target:
    question = simplify_characters(expected.question[-_LONGEST_QUESTION:])
    asking = _from_asking_sentence(question)
    anchors = tuple(anchor for anchor in expected.anchors if math.isfinite(anchor))
    largest = max(map(abs, anchors), default=0.0)
    stated, asked = _settled(parse_unit(expected.unit)), _asked_unit(asking)
    is_stated = bool(stated.names or stated.noun)
    unit = stated if is_stated else asked._replace(scale=stated.scale)

    asked_scale = stated.scale if stated.scale != 1 else asked.scale
    anchors_are_in_full = stated.scale == 1 and largest >= asked_scale >= 1e6
    unit = unit._replace(scale=1.0 if anchors_are_in_full else asked_scale)
    if FRACTION in unit.names and largest > 1:
        unit = unit._replace(names=frozenset({PERCENT}))
    wants_year = expected.unit.strip().lower() == "year" or bool(_ASKS_FOR_YEAR.search(asking))
    return Target(
        unit=unit,
        is_stated=is_stated,
        asked_scale=asked_scale,
        question=question.lower(),
        field=expected.field,
        anchors=anchors,
        wants_year=wants_year,
        wants_change=bool(_ASKS_FOR_CHANGE.search(asking)),
        period=parse_unit(period[1]).names if (period := _PERIOD.search(asking)) else frozenset(),
        decimal_comma=expected.decimal_comma,
    )


def _settled(unit: Unit) -> Unit:
    """As a question's unit, a lone `m` is the metre and `K` the kelvin."""
    if not unit.letter:
        return unit
    if unit.letter in ("m", "K") and not unit.noun:
        name = UNIT_SYMBOLS["m"] if unit.letter == "m" else frozenset({"kelvin"})
        return unit._replace(names=name, letter="")
    return unit._replace(scale=SCALE_LETTERS[unit.letter], letter="")


def _from_asking_sentence(question: str) -> str:
    """The question without the background that leads up to it."""
    mark = question.rfind("?")
    breaks = [found.end() for found in _SENTENCE_BREAK.finditer(question, 0, max(mark, 0))]
    return question[breaks[-1] :] if breaks else question


def _asked_unit(question: str) -> Unit:
    measure, counted, scale = NO_UNIT, NO_UNIT, 1.0
    for cue in _UNIT_CUE.finditer(question):
        unit = _settled(unit_at(question, cue.end())[0])
        scale = max(scale, unit.scale)
        if cue["count"]:
            counted = unit
        elif unit.names:
            measure = unit
    return (measure if measure.names and not counted.written else counted)._replace(scale=scale)


OTHER_UNIT = unparsed(Reason.OTHER_UNIT)
UNCLEAR_UNIT = unparsed(Reason.UNCLEAR_UNIT)
UNCLEAR_SCALE = unparsed(Reason.UNCLEAR_SCALE)

_MINUTES_A_DAY = 1440
_FAR_BEYOND = 1.25
_COUNTED = re.compile(r"people|[a-z]{2,}[^s]s", re.IGNORECASE)
_SYMBOL = re.compile(r"[A-Z]{3}|[a-z][A-Z][A-Za-z]{0,2}|[^\W\daeiouyAEIOUY]{2,5}")


def fit(quantity: Quantity, target: Target, unit_beside: str = "") -> Answer:
    """Returns the quantity in the question's unit. Its rule only notes any conversion.

    `unit_beside` is a unit that stands apart, in a `unit` field or in "Estimate (millions):".
    """
    value, unit, rule = quantity.value, quantity.unit, ""
    if unit_beside:
        unit = _with_unit(unit, parse_unit(unit_beside))
        is_unknown = unit.noun and not (unit.names or unit.letter or unit.noun in target.question)
        if is_unknown and target.is_stated and target.unit.names:
            return OTHER_UNIT  # "football fields", where the question asks for kilometres
    if value is None or not math.isfinite(value):
        return unparsed(Reason.MALFORMED)
    if unit.letter:
        settled = _settle_letter(value, unit, target)
        if settled is None:
            return UNCLEAR_UNIT
        unit = settled
    if quantity.form == "clock" and not unit.clock:
        if (target.unit.names or target.unit.noun) and not target.unit.names & DURATIONS:
            return OTHER_UNIT
        unit = clock_unit(_clock_meant(value, unit, target))
    if quantity.form == "mixed units" and not target.unit.names and not unit.names & DURATIONS:
        return UNCLEAR_UNIT  # 5 ft 10 in, in feet or in inches?
    if quantity.form == "plain" and unit.clock and not value.is_integer():
        return UNCLEAR_UNIT  # 2.05 as HH:MM
    is_bare = quantity.form == "plain" and not unit.names
    if is_bare and target.unit.clock and _may_be_other_time(value, target):
        return UNCLEAR_UNIT
    if quantity.form == "time of day" and target.unit.clock == "MM:SS":
        return OTHER_UNIT

    change = _conversion(unit, target)
    if change is None:
        return OTHER_UNIT
    scale = _scale_meant(value, quantity.form == "dotted", unit, _before(change, target))
    if scale is None:
        return UNCLEAR_SCALE
    if unit.scale == 1 and scale != target.asked_scale:
        rule = f"{rule}, rescaled"
    if change != SAME:
        rule = f"{rule}, converted from {unit.written}"
    if change != SAME or scale != target.unit.scale:
        value = (value * scale * change.factor + change.offset) / target.unit.scale
        # Rounding drops the binary noise of 1.1 × 1e6, which would hide a copied anchor.
        value = float(f"{value:.15g}" if change == SAME else f"{value:.12g}")
    if not math.isfinite(value):
        return unparsed(Reason.MALFORMED)
    return Answer(value + 0.0, "answered", rule)  # adding zero turns -0.0 into 0.0


def _with_unit(own: Unit, beside: Unit) -> Unit:
    if own.names or own.letter:
        return own if own.scale != 1 or own.letter else own._replace(scale=beside.scale)
    # "1.2 million" with the unit "millions" says the scale twice.
    return beside._replace(scale=own.scale, letter="") if own.scale != 1 else beside


def _may_be_other_time(value: float, target: Target) -> bool:
    """Asked for HH:MM, a bare 125 is minutes, but 2 or 1.5 may be hours, and 1830 may be 18:30."""
    if not value.is_integer() or _anchors_prefer(value * 60, value, target):
        return True
    larger, smaller = divmod(value, 100)
    if not (1 <= larger <= 24 and smaller < 60):
        return False
    if not target.anchors:
        return target.unit.clock == "HH:MM" and value >= _MINUTES_A_DAY
    return value > _FAR_BEYOND * max(target.anchors) >= larger * 60 + smaller


def _settle_letter(value: float, unit: Unit, target: Target) -> Unit | None:
    """Whether `m` is metres, minutes or millions, and likewise for the other letters."""
    wanted = target.unit
    measures = [frozenset({name}) for name in LETTER_UNITS.get(unit.letter, "").split()]
    for names in measures:
        if wanted.names and conversion(names, wanted.names):
            return unit._replace(names=names, noun="", letter="", written=unit.letter)
    as_scale = unit._replace(scale=unit.scale * SCALE_LETTERS[unit.letter], letter="")
    if unit.letter != "m" or wanted.is_money or wanted.scale > 1:
        return as_scale
    if wanted.names:
        return None
    if wanted.noun or (unit.noun and _COUNTED.fullmatch(unit.written)):
        return as_scale
    if _anchors_prefer(value * 1e6, value, target):
        return as_scale
    # Nobody writes 8,849 million as "8,849 m", nor says "5 million tall".
    return unit._replace(letter="") if unit.written or target.anchors or value >= 1000 else None


def _clock_meant(value: float, unit: Unit, target: Target) -> str:
    """Whether 2:05 is hours and minutes, or minutes and seconds."""
    if target.unit.clock:
        return "MM:SS" if target.unit.clock == "HH:MM:SS" else target.unit.clock
    if unit.names & DURATIONS:
        return "HH:MM" if "hour" in unit.names else "MM:SS"
    if "minute" in target.unit.names:
        return "MM:SS" if _anchors_prefer(value / 60, value, target) else "HH:MM"
    return "MM:SS" if "second" in target.unit.names else "HH:MM"


def _conversion(unit: Unit, target: Target) -> Conversion | None:
    wanted = target.unit
    rate = conversion(unit.per, wanted.per) if unit.per and wanted.per else SAME
    if rate is None:
        return None
    period = conversion(unit.per, target.period)
    if period not in (None, SAME) and not wanted.per and not wanted.names:
        return None  # "a year", where the question counts each day
    if unit.noun and not unit.names and _is_strange_measure(unit, target):
        return None
    if not unit.names or not wanted.names:
        # "5 kg" is no count of crates, unless the question itself speaks of kg.
        is_no_count = unit.names and wanted.noun and unit.written.lower() not in target.question
        return None if is_no_count or rate != SAME else SAME
    if change := conversion(unit.names, wanted.names):
        if change.offset and target.wants_change:
            return None  # a rise of 2 °C is 3.6 °F, not 35.6 °F
        return change if rate == SAME else Conversion(change.factor / rate.factor)
    return conversion(_as_ratio(unit), _as_ratio(wanted))


def _is_strange_measure(unit: Unit, target: Target) -> bool:
    """Whether a word that no table lists still names another unit: "TRY", "Gbps", "blocks"."""
    wanted = target.unit
    if not target.is_stated or unit.noun == wanted.noun or unit.noun in target.question:
        return False
    if _SYMBOL.fullmatch(unit.written):
        return bool(wanted.names or _SYMBOL.fullmatch(wanted.written))
    return bool(wanted.names and _COUNTED.fullmatch(unit.written))


def _as_ratio(unit: Unit) -> frozenset[str]:
    """Lets "km/h" meet "mph"."""
    if unit.is_money or not unit.per:
        return unit.names
    return frozenset(f"{name}/{per}" for name in unit.names for per in unit.per)


def _before(change: Conversion, target: Target) -> Target:
    """The target with its anchors in the reply's unit, where they can be set beside its number."""
    if change == SAME:
        return target
    return target._replace(
        anchors=tuple((a - change.offset) / change.factor for a in target.anchors)
    )


def _scale_meant(value: float, is_dotted: bool, unit: Unit, target: Target) -> float | None:
    """What the written number is to be multiplied by to stand in full. None when unclear."""
    wanted = target.unit
    if unit.scale != 1:
        return None if abs(value) >= unit.scale >= 1e6 else unit.scale  # 1,200,000 "million"
    asked = target.asked_scale
    if asked != 1:
        if _anchors_prefer(value / wanted.scale, value * asked / wanted.scale, target):
            return 1.0
        return None if abs(value) >= asked >= 1e6 and not target.anchors else asked
    if is_dotted:
        if target.decimal_comma or _anchors_prefer(value * 1000, value, target):
            return 1000.0
        may_be_thousands = f"{value:.3f}".endswith("00") or ("EUR" in unit.names and value >= 10)
        if may_be_thousands and not target.anchors:
            return None
    if target.anchors and _confuses_percent(value, unit, target):
        return None
    return 1.0


def _confuses_percent(value: float, unit: Unit, target: Target) -> bool:
    if PERCENT in target.unit.names and not unit.names:
        return 0 < value < 1 and min(target.anchors) >= 5
    if PERCENT in unit.names and not target.unit.names:
        return value > 1 and all(0 <= anchor <= 1 for anchor in target.anchors)
    return False


def _anchors_prefer(reading: float, usual: float, target: Target) -> bool:
    """Whether `reading` is nearer than `usual` to the anchors' order of magnitude.

    The two always differ by a factor of 60 or more, so this picks a notation and pulls no answer.
    """
    sizes = [math.log(abs(anchor)) for anchor in target.anchors if anchor]
    if not sizes or not reading or not usual:
        return False

    def distance(value: float) -> float:
        size = math.log(abs(value))
        return max(min(sizes) - size, size - max(sizes), 0.0)

    return distance(reading) < distance(usual)


_LONGEST_TEXT = 1000


def read_quantity(text: str, unit: str = "") -> float | None:
    """The one quantity in `text`, expressed in `unit`. None unless there is exactly one."""
    quantity = _only_quantity(text)
    if quantity is None:
        return None
    if quantity.form == "dotted":  # only the reader of a whole file can know its convention
        quantity = quantity._replace(form="plain")
    return fit(quantity, target_of(Expected(unit=unit or _unit_of(quantity)))).value


def written_unit(text: str) -> str:
    """The unit beside the one quantity in `text`, without its scale: "USD" for "2 Mio. USD"."""
    quantity = _only_quantity(text)
    return _unit_of(quantity) if quantity else ""


def is_other_currency(text: str, unit: str) -> bool:
    """Whether `text` is money in another currency than `unit`."""
    own, wanted = parse_unit(written_unit(text)), parse_unit(unit)
    return own.is_money and wanted.is_money and not own.names & wanted.names


def is_clock_unit(unit: str) -> bool:
    return bool(parse_unit(unit).clock)


def is_time_unit(unit: str) -> bool:
    parsed = parse_unit(unit)
    return bool(parsed.names & DURATIONS)


def _only_quantity(text: str) -> Quantity | None:
    text = text.strip()
    if len(text) > _LONGEST_TEXT:
        return None
    plain = Text(simplify_characters(text)).plain
    phrases = find_phrases(plain, 0, len(plain))
    phrases = [phrase for phrase in phrases if phrase.quantity.form != "words"] or phrases
    return phrases[0].quantity if len(phrases) == 1 and not phrases[0].problem else None


def _unit_of(quantity: Quantity) -> str:
    unit = quantity.unit
    if quantity.form == "clock" and not unit.clock and unit.names & DURATIONS:
        return "HH:MM" if "hour" in unit.names else "MM:SS"
    return unit.written or ("m" if unit.letter == "m" else "")
