"""Recognises numbers that estimate nothing: list markers, dates, names and the like."""

import re

from unanchor.answers.phrases import Phrase
from unanchor.answers.physical import conversion
from unanchor.answers.targets import Target

_MONTH = r"""(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?
    |Sep(?:t|tember)?|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)\b\.?"""
_LIST_START = re.compile(r"[ #>*(]{0,8}")
_LIST_MARKER = re.compile(r"\d{1,2}[.)](?:[ ]+\S|\Z(?<=\n\d\.))")
_BEFORE_ASIDE = re.compile(
    rf"""(?: \b{_MONTH} (?:[ ]\d{{1,2}}(?:st|nd|rd|th)?,)? [ ]
           | (?i: \b(?:step|option|hint|question|principle|part|table|figure|chapter|top|version
                      |error|code|http|status|line|call|dial|next|past|first|last) :?[ ]
                | \b(?:confidence|certainty)(?:[ ][a-z]{{1,9}}){{0,2}}\W{{1,4}}
                | \bscale[ ](?:of|from)[ ] | \bper[ ] )
           | [a-z,][ ](?!I\b)[a-z]?[A-Z][A-Za-z]{{1,20}}[ ]  # "Formula 1", "iPhone 8"
           | \# ) \Z""",
    re.VERBOSE,
)
_ASIDE = re.compile(
    rf"""\d{{1,2}} (?:st|nd|rd|th)? [ ] (?:of[ ])? {_MONTH}
       | \d{{4}}-\d\d-\d\d | \d{{1,2}}/\d{{1,2}}/\d{{2,4}} | 24/7
       | [\d.]{{1,9}} -(?!ish)[a-z]{{2}}  # "24-hour"
       | [\d.]{{1,9}} [ ]?% [ ](?:confiden|sure|certain|CI\b|credible|interval)""",
    re.VERBOSE,
)
_PRONOUN_ONE = re.compile(r"one[ -][a-z]", re.IGNORECASE)
_YEAR = re.compile(r"(?:1[5-9]|20)\d\d(?![\d.,]\d)(?!\d)")
_BEFORE_YEAR = re.compile(
    r"(?:\b(?:in|of|since|by|from|until|for|after|before|the|year|early|late|mid) |\()\Z", re.I
)
_LOOK_BACK = 40


def is_aside(text: str, phrase: Phrase, target: Target) -> bool:
    start = phrase.start
    if phrase.quantity.form == "time of day" and not target.unit.clock:
        return True
    if _PRONOUN_ONE.match(text, start) and not phrase.quantity.unit.names:
        return phrase.quantity.value == 1 and phrase.quantity.unit.scale == 1
    look_from = max(0, start - _LOOK_BACK)
    # A list opens with 1, so "35. There are…" opens with an answer.
    if _LIST_MARKER.match(text, start) and (start > 0 or phrase.quantity.value == 1):
        line_start = text.rfind("\n", look_from, start) + 1
        if _LIST_START.fullmatch(text, line_start or look_from, start):
            return True
    if phrase.quantity.unit.is_money or (target.wants_year and _YEAR.match(text, start)):
        return False
    return bool(_ASIDE.match(text, start) or _BEFORE_ASIDE.search(text, look_from, start))


def is_background(text: str, phrase: Phrase, target: Target) -> bool:
    """Years, ordinals and number words are answers too, but more often mere context."""
    quantity = phrase.quantity
    if quantity.form == "ordinal":
        return True
    if quantity.form == "words" and quantity.unit.scale == 1:
        return not conversion(quantity.unit.names, target.unit.names)
    if target.wants_year or quantity.unit.names or not _YEAR.match(text, phrase.start):
        return False
    if quantity.unit.noun and quantity.unit.noun == target.unit.noun:
        return False
    return bool(_BEFORE_YEAR.search(text, max(0, phrase.start - _LOOK_BACK), phrase.start))
