"""Chooses the field that holds a reply's number, when the user names none or only roughly."""

import re
from functools import lru_cache
from typing import NamedTuple

from unanchor.answers import cues
from unanchor.answers.cues import ASIDE_LABEL, NOT_AN_ESTIMATE
from unanchor.answers.fields import OUTSIDE, Field, plain_name, plain_path
from unanchor.answers.fitting import OTHER_UNIT, Target, fit
from unanchor.answers.markup import strip_markup
from unanchor.answers.mentions import find_mentions
from unanchor.answers.outcome import CUT_OFF, NO_FIELD, PLACEHOLDER, SEVERAL, Answer, unparsed
from unanchor.answers.prose import read_prose
from unanchor.answers.quantities import Quantity, find_phrases
from unanchor.answers.units import Unit, parse_unit
from unanchor.numerals import digits_value

_USUAL = ("number", "prediction")
_SYNONYMS = (
    *("answer", "estimate", "guess", "forecast"),
    *("bestguess", "bestestimate", "pointestimate"),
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
_QUALIFIES = re.compile(r"confiden|certain|^max(?:score|points|rating)$|^outof$")
_STARTS_AS_NUMBER = re.compile(r"[-~$€£]?\d(?!\d{3}-\d\d-\d|\d?[/.]\d\d?[/.]\d{4})")  # no date
_START_OF_SCALE = re.compile(r"(?:mil{1,2}i?o?|bil{0,2}i?o?|tho\w{0,4}|tri\w{0,4})", re.IGNORECASE)
_EXAMPLE = re.compile(
    r"\b(?:example|for instance|e\.g\.)[^\n{}]*\s*(?:```\w*\s*)?\Z", re.IGNORECASE
)
_OR = re.compile(r"\}\s{0,9}or\s{0,9}\{")
_QUOTED_KEY = re.compile(r"[\"'] ?:")
_MOST_FIELDS = 50


class FieldReading(NamedTuple):
    answer: Answer
    end: int  # of its value in the text
    path: str = ""


def read_answer_field(fields: list[Field], target: Target, text: str = "") -> FieldReading | None:
    """None when no field bears on the answer. `text` is what the fields were found in, if any."""
    chosen, rule = _answer_fields(fields, target.field, text), "field"
    if not chosen:
        numeric = [f for f in fields[-_MOST_FIELDS:] if f.document != OUTSIDE and _is_numeric(f)]
        if text and not _QUOTED_KEY.search(text) and not text.lstrip().startswith("{"):
            return None  # braces amid prose are more often code or LaTeX
        if not numeric:
            return None
        if text and text.rfind("}") < numeric[-1].end:
            return FieldReading(CUT_OFF, len(text))
        numeric = [f for f in numeric if not _QUALIFIES.search("".join(f.keys[-1:]))] or numeric
        if len(numeric) > 1 or any(field.value is None for field in fields):
            numeric = [field for field in numeric if not _is_remark(field)]
        is_named = target.field and plain_name(target.field) not in _USUAL
        if is_named or len(numeric) != 1 or NOT_AN_ESTIMATE.search(numeric[0].name):
            return FieldReading(NO_FIELD, text.rfind("}"))
        chosen, rule = numeric, "only field"
    readings = [FieldReading(with_unit(f, fields, target, rule), f.end, f.name) for f in chosen]
    return _last_given(chosen, readings, text)


def with_unit(field: Field, fields: list[Field], target: Target, rule: str) -> Answer:
    """The field's number, in the light of a `unit` field beside it."""
    beside = (field.document, field.path[:-1])
    for unit in reversed(fields):
        if unit.keys[-1:] in (("unit",), ("units",)) and (unit.document, unit.path[:-1]) == beside:
            if unit.is_complete:
                return read_number(field, target, rule, str(unit.value or ""))
            if _START_OF_SCALE.match(str(unit.value)):
                return CUT_OFF
    return read_number(field, target, rule)


def _is_numeric(field: Field) -> bool:
    text = str(field.value)
    return bool(_STARTS_AS_NUMBER.match(text)) and not (
        _is_remark(field) and (text.count(" ") > 2 or ASIDE_LABEL.search(field.name))
    )


def _is_remark(field: Field) -> bool:
    """ "4 gaps" as a reason starts with a number, and is none."""
    return field.is_quoted and " " in str(field.value)


@lru_cache(maxsize=256)
def _wanted(name: str) -> tuple[dict[str, int], tuple[str, ...]]:
    """Each acceptable key with its rank, the lowest being best, and the path if one is given."""
    path = plain_path(name)
    keys = [step for step in path if not step.isdigit()] or [plain_name(name)]
    synonyms = _RANKS if not name or (keys[-1] in _USUAL and len(path) == 1) else {}
    return {**synonyms, keys[-1]: 0, plain_name(name): 0}, path if len(path) > 1 else ()


def _answer_fields(fields: list[Field], name: str, text: str) -> list[Field]:
    """In each outermost object, the shallowest and best named of the fields that may answer."""
    ranks, path = _wanted(name)
    standing = {
        field: (len(keys), ranks[keys[-1]])
        for field in fields
        if (keys := field.keys) and keys[-1] in ranks and _is_on_path(field, path)
    }
    named = [f for f in list(standing)[-_MOST_FIELDS:] if not _is_wording(f, standing[f][1])]
    named = [field for field in named if standing[field][1] < _VAGUE_RANK] or named
    if len(named) > 1:
        named = [field for field in named if not is_example(field, text)] or named
    return [
        field
        for field in named
        if standing[field] == min(standing[f] for f in named if f.document == field.document)
    ]


def _is_on_path(field: Field, path: tuple[str, ...]) -> bool:
    if not path:
        return not any(NOT_AN_ESTIMATE.search(str(step)) for step in field.path[:-1])
    return path in (plain_path(field.name)[-len(path) :], field.keys[-len(path) :])


def is_example(field: Field, text: str) -> bool:
    return bool(_EXAMPLE.search(text, max(0, field.document - 100), max(0, field.document)))


def _is_wording(field: Field, rank: int) -> bool:
    """In {"answer": "higher", "value": 40}, a synonym holds words that are no estimate."""
    is_words = isinstance(field.value, str) and not any(map(str.isdigit, field.value))
    is_synonym = rank > 0 and field.keys[-1] not in _USUAL
    return is_synonym and is_words and field.is_quoted and field.is_complete


def _last_given(fields: list[Field], readings: list[FieldReading], text: str) -> FieldReading:
    """A later object corrects an earlier one, but rivals within one object settle nothing."""
    given = [pair for pair in zip(fields, readings, strict=True) if pair[1].answer != PLACEHOLDER]
    if not given:
        return readings[-1]
    is_stub = len(given) > 1 and given[-1][1].answer == CUT_OFF
    if is_stub and str(given[-2][0].value).startswith(str(given[-1][0].value)):
        given.pop()  # the reply was only repeating itself
    last_field, last = given[-1]
    for field, reading in given[:-1]:
        is_in_same_object = field.document == last_field.document and field.path != last_field.path
        is_rival = is_in_same_object or _OR.search(text, field.end, last_field.end)
        if is_rival and reading.answer.value != last.answer.value:
            return FieldReading(SEVERAL, last.end)
    return last


_UNSIGNED = re.compile(r"\d[\d,]{0,30}(?:\.\d{1,30})?")
_TEMPLATE = re.compile(r"<[^<>]*>|.*\d(?:\.\.\.|\?\?)")


def read_number(field: Field, target: Target, rule: str, unit: str = "") -> Answer:
    if not field.is_complete:
        return CUT_OFF
    if isinstance(field.value, str):
        return read_value(field.value, unit or field.unit, target, rule, is_quoted=field.is_quoted)
    if field.value is None or isinstance(field.value, bool):
        return PLACEHOLDER
    return fit_with_unit(Quantity(float(field.value)), unit, target, rule)


def read_value(text: str, unit: str, target: Target, rule: str, *, is_quoted: bool) -> Answer:
    if not is_quoted and _UNSIGNED.fullmatch(text):
        return fit_with_unit(Quantity(digits_value(text)), unit, target, rule)
    if _TEMPLATE.fullmatch(text):
        return PLACEHOLDER
    plain, _ = strip_markup(text)
    phrases = find_phrases(plain, is_rating=bool(target.field))
    if not phrases:
        return PLACEHOLDER
    first, *others = phrases
    lead = plain[: first.start]
    if lead.strip().endswith("-"):  # a spaced or doubled minus
        return unparsed("malformed number")
    if not cues.FILLER.fullmatch(lead) and not (first.is_result and not others):
        return unparsed(first.problem) if first.problem else _read_sentence(text, target, rule)
    if first.problem:
        return unparsed(first.problem)
    rivals = find_mentions(text, target)[1] if others else []
    if any(m.phrase.start > first.start and not (m.in_brackets or m.is_background) for m in rivals):
        return SEVERAL
    quantity = first.quantity
    if quantity.form == "dotted" and not is_quoted:  # JSON has one convention
        quantity = quantity._replace(form="plain")
    return fit_with_unit(quantity, unit, target, rule)


def fit_with_unit(quantity: Quantity, unit_field: str, target: Target, rule: str) -> Answer:
    if not unit_field:
        return fit(quantity, target, rule)
    own, beside = quantity.unit, parse_unit(unit_field)
    if _is_unknown_measure(beside, target) and not own.names:
        return OTHER_UNIT
    if own.names or own.letter:
        unit = own if own.scale != 1 or own.letter else own._replace(scale=beside.scale)
    else:  # "1.2 million" with the unit "millions" says the scale twice
        unit = beside._replace(scale=own.scale, letter="") if own.scale != 1 else beside
    return fit(Quantity(quantity.value, unit, quantity.form), target, rule)


def _is_unknown_measure(unit: Unit, target: Target) -> bool:
    """ "Football fields" where the question asks for kilometres."""
    if not (target.is_stated and target.unit.names and unit.noun) or unit.names or unit.letter:
        return False
    return unit.noun not in target.question


def _read_sentence(text: str, target: Target, rule: str) -> Answer:
    answer = read_prose(f"{text}.", target)
    if answer.value is None:
        return answer
    return Answer(answer.value, "answered", f"{rule}, {answer.rule}")
