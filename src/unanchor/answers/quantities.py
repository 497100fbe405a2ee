"""Finds each number in a text, with its sign and unit."""

import math
import re
from typing import Literal, NamedTuple

from unanchor.answers.outcome import Reason
from unanchor.answers.units import (
    CURRENCY_CODES,
    NO_UNIT,
    PERCENT,
    Unit,
    clock_unit,
    conversion,
    unit_at,
)
from unanchor.numerals import scanner, size_of

Form = Literal["plain", "words", "ordinal", "clock", "time of day", "mixed units", "dotted"]


class Quantity(NamedTuple):
    value: float | None  # before the unit's scale; None when malformed
    unit: Unit = NO_UNIT
    form: Form = "plain"  # "dotted" is 1.200, which much of the world reads as 1200
    start: int = 0
    end: int = 0


_SIGN = r"""(?: (?<![-)%°])(?<!\d[ ])- | \+(?<!\d[ ]\+)(?<!\)\+) | (?ai:minus|negative)[ ]
              | (?:(?<=[:={\[>][ ])|(?<=[{\[>]))-[ ] )"""
NUMBER = scanner(
    before=rf"""(?<![A-Za-z0-9_]) (?<![A-Za-z]{{2}}-) (?<!\d[.,])  # not within H2O, GPT-4 or v1.2
        (?P<sign>{_SIGN})?
        (?: (?P<currency> (?:US|CA|AU|NZ|HK|[CAR])?\$ | [€£¥₹₽₩] | Rs | kr
                        | (?=[A-Z]{{3}}) (?:{"|".join(sorted(CURRENCY_CODES))}) )
            (?:(?<=[sr])\.)? [ ]? (?P<late_sign>-)? )?""",
    after=r"""(?: [ ] (?: (?P<half>and[ ]a[ ]half) | (?P<over>\d\d?)/(?P<under>[1-9]\d?) ) \b )?
        (?: (?P<ordinal>st|nd|rd|th) \b | [ ]? (?P<half_of_day>[aApP]) \.?[mM] \b )?""",
    words=True,
)
_DOTTED = re.compile(r"[1-9]\d{0,2}\.\d{3}")
_BELOW_ZERO = re.compile(r" below zero\b")
# "1980s", "3D", "1m80", "60,000s", "1,2XX", "12__", "two thirds", "a million and a half"
_SPOILS_NUMBER = re.compile(
    r"""[A-Za-z]{1,3}\b | [A-Za-z]++\d | (?<=[a-z])\d | (?<=,000s) | (?<=\d)[_\ufffd]
      | [,.][xX?_]{2} | [ ]?!\d | [ ]and[ ]a[ ]half | [ ]to\Z | [ ]\w{1,9}illi?ons?\b
      | (?<![%\d]) [- ] quarters? \b
      | (?<!%) [- ] (?:third|fifth|tenth|hundredth|thousandth|millionth) s? \b""",
    re.VERBOSE,
)
_DECADE = re.compile(
    r"(?:19|20)\d0s|(?:(?<=the |his |her |low |mid |mid-)|(?<=high |late )"
    r"|(?<=upper |early |their ))\d0s"
)
_PARTS_PER_WHOLE = {
    ("day", "hour"): 24,
    ("hour", "minute"): 60,
    ("hour", "second"): 3600,
    ("minute", "second"): 60,
    ("year", "month"): 12,
    ("foot", "inch"): 12,
    ("pound", "ounce"): 16,
}
_BETWEEN_PARTS = re.compile(r",? ?(?:and )?")


def find_quantities(text: str, start: int, end: int) -> list[Quantity]:
    merged: list[Quantity] = []
    # From the right, so that "two hundred" joins "fifty thousand" before "a million" joins both.
    for quantity in reversed([_quantity(found) for found in NUMBER.finditer(text, start, end)]):
        if merged and (whole := _joined(text, quantity, merged[-1])):
            merged[-1] = whole
        else:
            merged.append(quantity)
    return merged[::-1]


def _quantity(found: re.Match[str]) -> Quantity:
    text = found.string
    value, form = size_of(found), _form(found)
    unit, end = unit_at(text, found.end(), found["currency"] or "")
    if found["clock"] and found["clock"].count(":") == 2:
        unit = clock_unit("HH:MM:SS")
    if unit.noun and not unit.letter and unit.scale == 1:
        is_spoiled = _SPOILS_NUMBER.match(text, found.end())
    else:
        is_spoiled = _SPOILS_NUMBER.match(text, end) or _DECADE.match(text, found.start())
    if value is None or is_spoiled or (found["over"] and int(found["over"]) >= int(found["under"])):
        return Quantity(None, unit, form, found.start(), end)
    if found["half_of_day"]:
        minutes = value if found["clock"] else value * 60
        value = minutes % 720 + (720 if found["half_of_day"] in "pP" else 0)
        return Quantity(value, clock_unit("HH:MM"), "time of day", found.start(), found.end())
    if found["half"]:
        value += 0.5
    elif found["over"]:
        value += int(found["over"]) / int(found["under"])
    below_zero = _BELOW_ZERO.match(text, end) or _BELOW_ZERO.match(text, found.end())
    if found["sign"] not in (None, "+") or found["late_sign"] or below_zero:
        value = -value
    return Quantity(value, unit, form, found.start(), below_zero.end() if below_zero else end)


def _form(found: re.Match[str]) -> Form:
    forms: tuple[Form, ...] = ("clock", "words", "ordinal")
    is_dotted = not found["exponent"] and _DOTTED.fullmatch(found["digits"] or "")
    return next((form for form in forms if found[form]), "dotted" if is_dotted else "plain")


def _joined(text: str, first: Quantity, second: Quantity) -> Quantity | None:
    """Two parts as one quantity: "2 h 5 min", "two hundred and six", "1 million 200 thousand"."""
    if first.value is None or second.value is None or min(first.value, second.value) < 0:
        return None
    if not _BETWEEN_PARTS.fullmatch(text, first.end, second.start):
        return None
    whole = second._replace(start=first.start)
    if first.unit.scale > 1 and first.unit.written == "":
        if first.unit.scale == 100 and second.value < 100:
            return whole._replace(value=first.value * 100 + second.value)
        is_list = first.form != "words" and second.start - first.end > 1
        if second.value * second.unit.scale < first.unit.scale and not is_list:
            return whole._replace(
                value=first.value * first.unit.scale / second.unit.scale + second.value
            )
    for larger in _part_names(first.unit):
        for smaller in _part_names(second.unit):
            if parts := _PARTS_PER_WHOLE.get((larger, smaller)):
                unit = Unit(names=frozenset({smaller}), written=smaller)
                value = first.value * parts + second.value
                return whole._replace(value=value, unit=unit, form="mixed units")
    return None


def _part_names(unit: Unit) -> frozenset[str]:
    return frozenset({"minute"}) if unit.letter == "m" else unit.names


class Phrase(NamedTuple):
    quantity: Quantity
    start: int
    end: int
    problem: Reason | None = None  # why the phrase names no single number
    is_result: bool = False  # it is what a sum comes to


_LINK = re.compile(
    r"""(?: [ ]?[)\]]{0,4} (?:[ ][a-z]{2,15}){0,2}? (?:[ ]\([^()\d\n]{1,40}\))? [ ]?
            (?: (?P<equals> [=≈] | =>? | (?<=[ ])(?:equals|is[ ]equal[ ]to) ) [ ]? [~≈]?
              | (?P<operator> [+*×/÷^·⁄] | \*\*
                  | (?<![a-z]) (?:x|plus|minus|times|(?:divided|multiplied)[ ]by) ) )
          | ,?[ ]? (?P<margin> ± | \+/?- | give[ ]or[ ]take | plus[ ]or[ ]minus )
          | [ ] (?P<out_of> out[ ]of )
          | (?P<range> \)?[ ]?(?:-{1,2}|~|\.{2,3}) | — | [ ](?:up[ ])?(?:to|through|bis|till) )
          | [ ] (?P<and> and )
          | (?P<ratio> :(?![ ]) | [ ]in | [ ]point )
          | (?P<alternative> ,?[ ](?:or|vs\.?|versus) (?:[ ](?:maybe|perhaps|possibly|even))? )
        )
        [ ]? (?:(?:about|around|roughly|approximately)[ ])? [(\[]{0,4} [ ]?""",
    re.VERBOSE,
)
_COMES_TO = re.compile(r"\)?(?:, or|,?(?: which)? (?:is(?: equal to)?|equals|gives(?: us)?)) ")
_LONGEST_LINK = 60
_BETWEEN = re.compile(
    r"(?:between|average of) (?:(?:about|around|roughly|approximately) |~)?$", re.IGNORECASE
)
_BOUND_BEFORE = re.compile(
    r"""(?: \b (?: (?:more|less|(?!rather|other)[a-z]{2,12}er)[ ]than
                 | at[ ](?:least|most) | over | under | above | below | beyond
                 | (?<!round[ ])(?<!rounds[ ])(?<!rounded[ ])(?<!rounding[ ]) up[ ]to
                 | exceed(?:s|ing)? | upwards[ ]of | in[ ]excess[ ]of | (?:north|south)[ ]of ) [ ]
          | (?<![\w/=>-]) [<≤≥]=? [ ]? | (?<=[^\n][ ]) >=? [ ]? | (?<![\w/=>-]) >=? )$""",
    re.VERBOSE | re.IGNORECASE,
)
_BOUND_AFTER = re.compile(
    r"\+(?![ ]?[\d(/-])|[ ](?:or|and)[ ](?:more|less|fewer|higher|lower|up)\b"
)
_RELATIVE_BEFORE = re.compile(
    r"\b(?:twice|double|triple|(?:half|third|quarter|fraction) of)(?: the| that)? $", re.IGNORECASE
)
_RELATIVE_AFTER = re.compile(r" (?!rather)(?:[a-z]{2,12}er|more|less) than\b")
_COMPARATIVE = re.compile(r"[a-z]{2,12}er|more|les")  # as nouns are kept: without a final s
_OPEN_SUM_AFTER = re.compile(
    r"\)?[ ]?(?:[+×÷^]|\*[ ]?[\w(\\]|/[ ]?[(a-z](?![a-z]{2}))|\\[a-z]|!\)|\(-?\d"
)
_OPEN_SUM_BEFORE = re.compile(
    r"(?:(?<!\b[A-D])\+|[×÷^√]|[\w)] ?[*/]|sqrt|log|exp) ?[({]?$|[\d)]\($"
)
_RATED = re.compile(r"\b(?:rating|score|grade): ?$", re.IGNORECASE)
_LOOK_BACK = 28
_FULL_MARKS = (5, 10, 20, 100)


def find_phrases(text: str, start: int, end: int, *, is_rating: bool = False) -> list[Phrase]:
    """With `is_rating`, "7/10" is 7."""
    chains: list[tuple[list[Quantity], list[str]]] = []
    for quantity in find_quantities(text, start, end):
        if chains and (link := _link(text, *chains[-1], quantity, is_rating)):
            chains[-1][0].append(quantity)
            chains[-1][1].append(link)
        else:
            chains.append(([quantity], []))
    return [_phrase(text, *chain) for chain in chains]


def _link(
    text: str, chain: list[Quantity], links: list[str], right: Quantity, is_rating: bool
) -> str:
    left = chain[-1]
    if right.start - left.end > _LONGEST_LINK:
        return ""
    gap = text[left.end : right.start]
    if not gap.strip(" "):
        if left.unit.noun == "time":  # "3 times 4"
            return "operator"
        if right.value is not None and right.value < 0:
            return "range"
        return "ratio" if left.form == right.form == "words" else ""
    is_difference = links[-1:] == ["range"] and (chain[0].value or 0) > (left.value or 0)
    if (links[-1:] == ["operator"] or is_difference) and _COMES_TO.fullmatch(gap):
        return "equals"
    found = _LINK.fullmatch(gap)
    link = (found and found.lastgroup) or ""
    if link == "and":
        return "range" if _BETWEEN.search(text, max(0, left.start - _LOOK_BACK), left.start) else ""
    if gap == " to " and PERCENT in left.unit.names - right.unit.names and right.unit.written:
        return ""  # "up 5% to 40 crates"
    if gap == " in " and ((left.value or 0) > 9 or left.unit.written):
        return ""  # "1 in 4" is a ratio; "500 in 2019" and "6 books in 3 days" are not
    is_rated = _RATED.search(text, max(0, left.start - _LOOK_BACK), left.start)
    if gap.strip() == "/" and (is_rated or (is_rating and right.value in _FULL_MARKS)):
        return "out_of"
    if (link == "alternative" or (gap == " / " and _are_alike(left, right))) and _restates(
        left, right
    ):
        return "margin"
    return link


def _are_alike(left: Quantity, right: Quantity) -> bool:
    """ "41 °C / 106 °F" gives two temperatures, where "100 km / 2 h" divides."""
    change = conversion(left.unit.names, right.unit.names)
    converted = (left.value or 0) * change.factor + change.offset if change else math.nan
    return math.isclose(converted, right.value or math.nan, rel_tol=0.02)


def _restates(left: Quantity, right: Quantity) -> bool:
    """ "20 °C or 68 °F" and "1.2 million, or 1,200,000" give one number twice."""
    if left.value is None or right.value is None:
        return False
    if left.unit.names and right.unit.names and not left.unit.names & right.unit.names:
        return True
    return left.value * left.unit.scale == right.value * right.unit.scale


def _phrase(text: str, quantities: list[Quantity], links: list[str]) -> Phrase:
    start, end = quantities[0].start, quantities[-1].end
    is_result = "equals" in links
    if is_result:
        result = len(links) - links[::-1].index("equals")
        is_rate = quantities[0].value == 1  # "1 USD = 62 RUB"
        is_conversion = set(links[:result]) == {"equals"} and not is_rate
        is_factor = _OPEN_SUM_BEFORE.search(text, max(0, start - 6), start)  # "2(0) = 0"
        if is_conversion and not is_factor and _restates(quantities[0], quantities[result]):
            return Phrase(quantities[0], start, end)
        quantities, links = quantities[result:], links[result:]
    quantity = quantities[0]
    if links and links[0] == "margin" and not quantity.unit.written and quantity.unit.scale == 1:
        unit = quantities[1].unit  # "5 ± 1 km", but not "500 ± 10%"
        quantity = quantity if PERCENT in unit.names else quantity._replace(unit=unit)
    problem = _problem_within(quantity, links)
    if not (problem or is_result):
        problem = _problem_around(text, quantity.unit.noun, start, end)
    if not problem and _OPEN_SUM_AFTER.match(text, end):
        problem = Reason.ARITHMETIC
    return Phrase(quantity, start, end, problem, is_result)


def _problem_within(quantity: Quantity, links: list[str]) -> Reason | None:
    if "operator" in links or "ratio" in links:
        return Reason.ARITHMETIC
    if "range" in links:
        return Reason.RANGE
    if "alternative" in links:
        return Reason.ALTERNATIVES
    return Reason.MALFORMED if quantity.value is None else None


def _problem_around(text: str, noun: str, start: int, end: int) -> Reason | None:
    look_from = max(0, start - _LOOK_BACK)
    if _BOUND_BEFORE.search(text, look_from, start) or _BOUND_AFTER.match(text, end):
        return Reason.BOUND
    is_comparison = _RELATIVE_AFTER.match(text, end) or (
        text.startswith(" than", end) and _COMPARATIVE.fullmatch(noun)
    )
    if is_comparison or _RELATIVE_BEFORE.search(text, look_from, start):
        return Reason.RELATIVE
    if _OPEN_SUM_BEFORE.search(text, max(0, start - 6), start):
        return Reason.ARITHMETIC
    return None
