"""Finds each number in a text with its sign and unit, and the sums and ranges that they form."""

import re
from typing import Literal, NamedTuple

from unanchor.answers.outcome import Reason
from unanchor.answers.text import cue
from unanchor.answers.units import CURRENCY_CODES, NO_UNIT, PERCENT, Unit, clock_unit, unit_at
from unanchor.numerals import scanner, size_of
from unanchor.numerals.notation import WORD_VALUES

Form = Literal["plain", "words", "ordinal", "clock", "time of day", "mixed units", "dotted"]

_SIGN = r"""(?: (?<![-)%°])(?<!\d[ ])- | \+(?<!\d[ ]\+)(?<!\)\+) | (?ai:minus|negative)[ ]
              | (?:(?<=[:={\[>][ ])|(?<=[{\[>]))-[ ] )"""
_WORD_STARTS = "|".join({word[:2] for word in (*WORD_VALUES, "minus", "negative", "kr")})
NUMBER = scanner(
    before=rf"""(?<![A-Za-z0-9_]) (?=[^a-z ]|{_WORD_STARTS})  # looking ahead saves time
        (?<![A-Za-z]{{2}}-) (?<!\d[.,])  # not within H2O, GPT-4 or v1.2
        (?P<sign>{_SIGN})?
        (?: (?P<currency> (?:US|CA|AU|NZ|HK|[CAR])?\$ | [€£¥₹₽₩] | Rs | kr
                        | (?=[A-Z]{{3}}) (?:{"|".join(sorted(CURRENCY_CODES))}) )
            (?:(?<=[sr])\.)? [ ]? (?P<late_sign>-)? )?""",
    after=r"""(?: [ ] (?: (?P<half>and[ ]a[ ]half) | (?P<over>\d\d?)/(?P<under>[1-9]\d?) ) \b )?
        (?: (?P<ordinal>st|nd|rd|th) \b | [ ]? (?P<half_of_day>[aApP]) \.?[mM] \b )?""",
    words=True,
)
_GROUP_FORMS: tuple[Form, ...] = ("clock", "words", "ordinal")
_DOTTED = re.compile(r"[1-9]\d{0,2}\.\d{3}")
_BELOW_ZERO = " below zero"
# "1980s", "3D", "1m80", "60,000s", "1,2XX", "12__", "two thirds", "a million and a half"
_SPOILS_NUMBER = cue(
    r"""[A-Za-z]{1,3}\b | [A-Za-z]++\d | (?<=[a-z])\d | (?<=,000s) | (?<=\d)[_\ufffd]
      | [,.][xX?_]{2} | [ ]and[ ]a[ ]half | [ ]to\Z | [ ]\w{1,9}illi?ons?\b
      | (?<![%\d]) [- ] quarters? \b | (?<!%) [- ] (?:third|fifth|tenth|\w+dth) s? \b"""
)
_DECADE = re.compile(r"(?:19|20)\d0s|(?:(?<=the |his |her |low |mid.)|(?<=high |late ))\d0s")
_PARTS_PER_WHOLE = {("day", "hour"): 24, ("hour", "minute"): 60, ("minute", "second"): 60}
_PARTS_PER_WHOLE |= {("year", "month"): 12, ("foot", "inch"): 12, ("pound", "ounce"): 16}
_BETWEEN_PARTS = re.compile(r",? ?(?:and )?")

# What stands between two numbers of one phrase.
_LINK = cue(
    r"""(?: [ ]?[)\]]{0,4} (?:[ ][a-z]{2,15}){0,2}? (?:[ ]\([^()\d\n]{1,40}\))? [ ]?
            (?: (?P<equals> [=≈] | =>? | (?<=[ ])(?:equals|is[ ]equal[ ]to) ) [ ]? [~≈]?
              | (?P<operator> [+*×/÷^·⁄] | \*\*
                  | (?<![a-z]) (?:x|plus|minus|times|(?:divided|multiplied)[ ]by) ) )
          | ,?[ ]? (?P<margin> ± | \+/?- | give[ ]or[ ]take | plus[ ]or[ ]minus )
          | [ ] (?P<out_of> out[ ]of ) | [ ] (?P<and> and )
          | (?P<range> \)?[ ]?(?:-{1,2}|~|\.{2,3}) | — | [ ](?:up[ ])?(?:to|through|bis|till) )
          | (?P<ratio> :(?![ ]) | [ ]in | [ ]point )
          | (?P<alternative> ,?[ ](?:or|vs\.?|versus) (?:[ ](?:maybe|perhaps|possibly|even))? ) )
        [ ]? (?:(?:about|around|roughly|approximately)[ ])? [(\[]{0,4} [ ]?"""
)
_PROBLEMS = {"operator": Reason.ARITHMETIC, "ratio": Reason.ARITHMETIC, "range": Reason.RANGE}
_PROBLEMS["alternative"] = Reason.ALTERNATIVES
_COMES_TO = re.compile(r"\)?(?:, or|,?(?: which)? (?:is(?: equal to)?|equals|gives(?: us)?)) ")
_BETWEEN = re.compile(r"(?i)(?:between|average of) (?:(?:about|around|roughly|approx\w+) |~)?$")
_RATED = re.compile(r"(?i)\b(?:rating|score|grade): ?$")
# What keeps a number from being an answer by itself. Each group is named for its Reason.
_WORDS_BEFORE = cue(
    r"""\b (?=[a-z]) (?: (?P<BOUND> (?:more|less|(?!rather|other)[a-z]{2,12}er)[ ]than | over
               | under | at[ ](?:least|most) | above | below | beyond | exceed(?:s|ing)?
               | upwards[ ]of | (?<!round[ ])(?<!rounds[ ])(?<!rounded[ ])(?<!rounding[ ]) up[ ]to )
             | (?P<RELATIVE> twice | double | triple | (?:half|third|quarter|fraction)[ ]of )
               (?:[ ]the|[ ]that)? ) [ ] \Z"""
)
_SIGN_BEFORE = cue(
    r"""(?: (?P<ARITHMETIC> (?:\+(?<!\b[a-d]\+) | [×÷^√] | [\w)][ ]?[*/]) [ ]?[({]? | [\d)]\( )
          | (?P<BOUND> (?<![\w/=>-]) (?: [<≤≥]=?[ ]? | (?<=[^\n][ ])>=?[ ] | >=? ) ) ) \Z"""
)
_AFTER = cue(
    r"""(?P<BOUND> \+(?![ ]?[\d(/-]) | [ ](?:or|and)[ ](?:more|less|fewer|higher|lower|up)\b )
      | (?P<RELATIVE> (?:[ ](?!rather)(?:[a-z]{2,12}er|more|less)|(?<=[a-z]er|ore|ess))[ ]than\b )
      | (?P<ARITHMETIC> \)?[ ]?(?:[+×÷^]|\*[ ]?[\w(\\]|/[ ]?[(a-z](?![a-z]{2}))|\\[a-z]|\(-?\d )"""
)
_LONGEST_LINK, _LOOK_BACK = 60, 28  # characters
_FULL_MARKS = (5, 10, 20, 100)


class Quantity(NamedTuple):
    value: float | None  # before the unit's scale; None when malformed
    unit: Unit = NO_UNIT
    form: Form = "plain"  # "dotted" is 1.200, which much of the world reads as 1200
    start: int = 0
    end: int = 0


class Phrase(NamedTuple):
    quantity: Quantity
    start: int
    end: int
    problem: Reason | None = None  # why the phrase names no single number
    is_result: bool = False  # it is what a sum comes to


def find_quantities(text: str, start: int, end: int) -> list[Quantity]:
    merged: list[Quantity] = []
    # From the right, so that "two hundred" joins "fifty thousand" before "a million" joins both.
    for quantity in reversed([_quantity(found) for found in NUMBER.finditer(text, start, end)]):
        whole = _joined(text, quantity, merged[-1]) if merged else None
        if whole:
            merged.pop()
        merged.append(whole or quantity)
    return merged[::-1]


def _quantity(found: re.Match[str]) -> Quantity:
    text, value, start = found.string, size_of(found), found.start()
    is_dotted = not found["exponent"] and _DOTTED.fullmatch(found["digits"] or "")
    form: Form = next(filter(found.group, _GROUP_FORMS), "dotted" if is_dotted else "plain")
    unit, end = unit_at(text, found.end(), found["currency"] or "")
    if found["clock"] and found["clock"].count(":") == 2:
        unit = clock_unit("HH:MM:SS")
    is_count = unit.noun and not unit.letter and unit.scale == 1
    is_spoiled = _SPOILS_NUMBER.match(text, found.end() if is_count else end)
    part = int(found["over"]) / int(found["under"]) if found["over"] else 0.5 * bool(found["half"])
    if value is None or is_spoiled or part >= 1 or _DECADE.match(text, start):
        return Quantity(None, unit, form, start, end)
    if found["half_of_day"]:
        minutes = (value if found["clock"] else value * 60) % 720
        minutes += 720 if found["half_of_day"] in "pP" else 0
        return Quantity(minutes, clock_unit("HH:MM"), "time of day", start, found.end())
    is_below = text.startswith(_BELOW_ZERO, end)
    sign = -1 if found["sign"] not in (None, "+") or found["late_sign"] or is_below else 1
    return Quantity(sign * (value + part), unit, form, start, end + is_below * len(_BELOW_ZERO))


def _joined(text: str, first: Quantity, second: Quantity) -> Quantity | None:
    """Two parts as one quantity: "2 h 5 min", "two hundred and six", "1 million 200 thousand"."""
    if first.value is None or second.value is None or min(first.value, second.value) < 0:
        return None
    if not _BETWEEN_PARTS.fullmatch(text, first.end, second.start):
        return None
    whole, large, small = second._replace(start=first.start), first.unit, second.unit
    if large.scale > 1 and not large.written:
        is_list = first.form != "words" and second.start - first.end > 1
        if large.scale == 100 and second.value < 100:
            return whole._replace(value=first.value * 100 + second.value)
        if second.value * small.scale < large.scale and not is_list:
            return whole._replace(value=first.value * large.scale / small.scale + second.value)
    wholes, parts = ({"minute"} if unit.letter == "m" else unit.names for unit in (large, small))
    for (larger, smaller), count in _PARTS_PER_WHOLE.items():
        if larger in wholes and smaller in parts:
            unit = Unit(names=frozenset({smaller}), written=smaller)
            value = first.value * count + second.value
            return whole._replace(value=value, unit=unit, form="mixed units")
    return None


def find_phrases(text: str, start: int, end: int, *, is_rating: bool = False) -> list[Phrase]:
    """Returns each number, sum or range. With `is_rating`, "7/10" is 7."""
    chains: list[tuple[list[Quantity], list[str]]] = []
    for quantity in find_quantities(text, start, end):
        if chains and (link := _link(text, *chains[-1], quantity, is_rating)):
            chains[-1][0].append(quantity)
            chains[-1][1].append(link)
        else:
            chains.append(([quantity], []))
    return [_phrase(text, *chain) for chain in chains]


def _link(text: str, chain: list[Quantity], links: list[str], right: Quantity, rated: bool) -> str:
    """Returns the name of the group of `_LINK` that joins the next number, or an empty string."""
    left = chain[-1]
    gap, before = text[left.end : right.start], text[max(0, left.start - _LOOK_BACK) : left.start]
    if not gap.strip(" "):  # "3 times 4", "3 -4" or "one two"
        is_ratio, is_range = left.form == right.form == "words", (right.value or 0) < 0
        return "operator" if left.unit.noun == "time" or is_ratio else "range" if is_range else ""
    is_difference = links[-1:] == ["range"] and (chain[0].value or 0) > (left.value or 0)
    if (links[-1:] == ["operator"] or is_difference) and _COMES_TO.fullmatch(gap):
        return "equals"
    found = _LINK.fullmatch(gap) if len(gap) <= _LONGEST_LINK else None
    if (link := (found and found.lastgroup) or "") == "and":
        return "range" if _BETWEEN.search(before) else ""
    if gap == " to " and PERCENT in left.unit.names - right.unit.names and right.unit.written:
        return ""  # "up 5% to 40 crates"
    if gap == " in " and ((left.value or 0) > 9 or left.unit.written):
        return ""  # "1 in 4" is a ratio; "500 in 2019" and "6 books in 3 days" are not
    if gap.strip() == "/" and (_RATED.search(before) or (rated and right.value in _FULL_MARKS)):
        return "out_of"
    return "margin" if link == "alternative" and _restates(left, right) else link


def _restates(left: Quantity, right: Quantity) -> bool:
    """Whether one number is given twice: "20 °C or 68 °F", "1.2 million, or 1,200,000"."""
    if left.value is None or right.value is None:
        return False
    is_converted = left.unit.names and right.unit.names and not left.unit.names & right.unit.names
    return bool(is_converted) or left.value * left.unit.scale == right.value * right.unit.scale


def _phrase(text: str, quantities: list[Quantity], links: list[str]) -> Phrase:
    start, end = quantities[0].start, quantities[-1].end
    if is_result := "equals" in links:
        result = len(links) - links[::-1].index("equals")
        is_conversion = {*links[:result]} == {"equals"} and quantities[0].value != 1  # not a rate
        if is_conversion and _restates(quantities[0], quantities[result]):
            return Phrase(quantities[0], start, end)  # "90 min = 1.5 h"
        quantities, links = quantities[result:], links[result:]
    quantity = quantities[0]
    if links[:1] == ["margin"] and quantity.unit == NO_UNIT:  # "5 ± 1 km", but not "500 ± 10%"
        unit = quantities[1].unit
        quantity = quantity if PERCENT in unit.names else quantity._replace(unit=unit)
    problems = [reason for link, reason in _PROBLEMS.items() if link in links]
    problems += [Reason.MALFORMED] if quantity.value is None else []
    before = "" if is_result else text[max(0, start - _LOOK_BACK) : start].lower()
    cues = _WORDS_BEFORE if before[-2:-1].isalpha() and before[-1] == " " else _SIGN_BEFORE
    found = cues.search(before) or _AFTER.match(text, end)
    if found and (not is_result or found["ARITHMETIC"]):
        problems.append(Reason[str(found.lastgroup)])
    return Phrase(quantity, start, end, problems[0] if problems else None, is_result)
