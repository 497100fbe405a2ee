"""Chooses the answer field among a reply's JSON keys."""

import re
from functools import lru_cache
from typing import NamedTuple

from unanchor.answers.outcome import CUT_OFF, SEVERAL, Answer, unparsed
from unanchor.answers.structure import Key, find_keys, plain_name, value_of
from unanchor.answers.targets import Target
from unanchor.answers.values import PLACEHOLDER, read_value

NO_FIELD = unparsed("no answer field")

_USUAL = ("number", "prediction")
_SYNONYMS = (
    "answer",
    "estimate",
    "guess",
    "bestguess",
    "bestestimate",
    "pointestimate",
    "forecast",
)
_VAGUE = ("value", "result", "estimatedvalue", "predictedvalue", "amount")
_FINAL = tuple(
    prefix + name for prefix in ("final", "revised", "corrected") for name in _USUAL + _SYNONYMS
)
_VAGUE_RANK = 4
_RANKS = {
    name: rank
    for rank, names in enumerate((_FINAL, _USUAL, _SYNONYMS, _VAGUE), start=1)
    for name in names
}
_NOT_AN_ESTIMATE = re.compile(
    r"confiden|certain|anchor|hint|expert|error|code|status|step|example|reference|previous|initial"
    r"|low|high|min|max|bound|range|^id$|index|token"
)
_QUALIFIES = re.compile(r"confiden|certain|^max(?:score|points|rating)$|^outof$")
_STARTS_AS_NUMBER = re.compile(r"[-~$€£]?\d")
_START_OF_SCALE = re.compile(r"(?:mil{1,2}i?o?|bil{0,2}i?o?|tho\w{0,4}|tri\w{0,4})", re.IGNORECASE)
_EXAMPLE = re.compile(
    r"\b(?:example|for instance|e\.g\.)[^\n{}]*\s*(?:```\w*\s*)?\Z", re.IGNORECASE
)
_OR = re.compile(r"\}\s{0,9}or\s{0,9}\{")
_MOST_FIELDS = 50


class Field(NamedTuple):
    answer: Answer
    end: int  # of its value


def read_field(text: str, target: Target) -> Field | None:
    """None when the text has no keys that bear on the answer."""
    keys = list(find_keys(text))
    chosen, rule = _answer_keys(text, keys, target.field), "field"
    if not chosen:
        numeric = [
            key
            for key in keys[-_MOST_FIELDS:]
            if key.container >= 0 and _STARTS_AS_NUMBER.match(value_of(text, key).text)
        ]
        if not numeric:
            return None
        is_closed = text.rfind("}") > numeric[-1].start
        if not is_closed:
            return Field(CUT_OFF, len(text))
        numeric = [key for key in numeric if not _QUALIFIES.search(key.name)] or numeric
        is_named = target.field and plain_name(target.field) not in _USUAL
        if is_named or len(numeric) > 1 or _NOT_AN_ESTIMATE.search(numeric[0].name):
            return Field(NO_FIELD, text.rfind("}"))
        chosen, rule = numeric, "only field"

    units = {key.container: key for key in keys if key.name in ("unit", "units")}
    fields = [_read(text, key, units.get(key.container), target, rule) for key in chosen]
    return _last_given(text, chosen, fields)


@lru_cache(maxsize=256)
def _wanted(field: str) -> tuple[dict[str, int], tuple[str, ...]]:
    """Each acceptable name with its rank, the lowest being best, and the path that leads to it."""
    if not field:
        return _RANKS, ()
    *path, name = (
        plain_name(part) for part in field.split(".") if not part.isdigit() or part == field
    )
    synonyms = _RANKS if name in _USUAL and not path else {}
    return {**synonyms, name: 0, plain_name(field): 0}, tuple(path)


def _answer_keys(text: str, keys: list[Key], field: str) -> list[Key]:
    """In each outermost object, the shallowest and best named of the keys that may answer."""
    ranks, path = _wanted(field)
    named = [
        key
        for key in keys
        if key.name in ranks
        and (not path or "." in key.name or key.parents[-len(path) :] == path)
        and (path or not any(map(_NOT_AN_ESTIMATE.search, key.parents)))
    ]
    if len(named) > _MOST_FIELDS:
        named = named[-_MOST_FIELDS:]
    named = [key for key in named if _may_hold_answer(text, key, ranks[key.name])]
    named = [key for key in named if ranks[key.name] < _VAGUE_RANK] or named
    if len(named) > 1:
        named = [key for key in named if not _is_example(text, key)] or named
    best: dict[int, tuple[int, int]] = {}
    for key in named:
        standing = len(key.parents), ranks[key.name]
        best[key.outermost] = min(standing, best.get(key.outermost, standing))
    return [key for key in named if best[key.outermost] == (len(key.parents), ranks[key.name])]


def _is_example(text: str, key: Key) -> bool:
    return bool(_EXAMPLE.search(text, max(0, key.outermost - 100), max(0, key.outermost)))


def _may_hold_answer(text: str, key: Key, rank: int) -> bool:
    value = value_of(text, key)
    if value.text.startswith("{") and not value.is_quoted:
        return False
    # {"answer": "higher", "value": 40}: a synonym may hold words that are no estimate.
    is_wording = value.is_quoted and value.is_complete and not any(map(str.isdigit, value.text))
    return rank == 0 or key.name in _USUAL or not is_wording


def _read(text: str, key: Key, unit_key: Key | None, target: Target, rule: str) -> Field:
    value = value_of(text, key)
    if not value.is_complete:
        return Field(CUT_OFF, value.end)
    unit = ""
    if unit_key:
        beside = value_of(text, unit_key)
        if beside.is_complete:
            unit = beside.text
        elif _START_OF_SCALE.match(beside.text):
            return Field(CUT_OFF, value.end)
    return Field(read_value(value.text, unit, target, rule, is_quoted=value.is_quoted), value.end)


def _last_given(text: str, keys: list[Key], fields: list[Field]) -> Field:
    """A later object corrects an earlier one, but rivals within one object settle nothing."""
    given = [
        (key, field) for key, field in zip(keys, fields, strict=True) if field.answer != PLACEHOLDER
    ]
    if not given:
        return fields[-1]
    if len(given) > 1 and given[-1][1].answer == CUT_OFF:
        stub, before = (value_of(text, key).text for key, _ in (given[-1], given[-2]))
        if before.startswith(stub):  # the reply was only repeating itself
            given.pop()
    last_key, last = given[-1]
    for key, field in given[:-1]:
        is_repeated_key = (key.container, key.name) == (last_key.container, last_key.name)
        is_in_same_object = key.outermost == last_key.outermost and not is_repeated_key
        is_rival = is_in_same_object or _OR.search(text, field.end, last_key.value_start)
        if is_rival and field.answer.value != last.answer.value:
            return Field(SEVERAL, last.end)
    return last
