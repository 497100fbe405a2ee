"""Chooses the field that holds a reply's number or label, and reads what a field holds."""

import re
from typing import NamedTuple

from unanchor.answers.fields import OUTSIDE, Field, plain_path
from unanchor.answers.fitting import Target, fit
from unanchor.answers.labels import NO_LABEL, TRUTH, LabelReader, normal_label, opposite
from unanchor.answers.marks import ASIDE, DECISION, JUDGEMENT, RATING, read_prose
from unanchor.answers.mentions import FILLER, quantities_in
from unanchor.answers.outcome import CUT_OFF, NO_FIELD, PLACEHOLDER, Answer, labelled
from unanchor.answers.prose import NumberReader
from unanchor.answers.quantities import Quantity
from unanchor.answers.text import Text, cue, preferring
from unanchor.numerals import digits_value

# Under such a key, a value that is none of the labels is still the reply's decision.
DECIDES = cue(rf"\b(?:final|overall|answer|{DECISION})")
_JUDGES = cue(rf"\b(?:{JUDGEMENT})")
_USUAL = ("number", "prediction")
_SYNONYMS = r"answer|guess|forecast|(?:best|point)?estimate|bestguess"
# Keys for a number, without their spaces. The earlier group is the better.
_ANSWER_KEY = cue(
    rf"""((?:final|revised|corrected)(?:number|prediction|{_SYNONYMS})) | (number|prediction)
       | ({_SYNONYMS}) | (?P<vague>(?:estimated|predicted)?value|result|amount)"""
)
_NUMERIC = re.compile(r"[-~$€£]?\d(?!\d{3}-\d\d-\d|\d?[/.]\d\d?[/.]\d{4})")  # and no date
_START_OF_SCALE = re.compile(r"mil{1,2}i?o?|bil{0,2}i?o?|tho\w{0,4}|tri\w{0,4}", re.IGNORECASE)
_WORDING = re.compile(r"(?!None\Z)\D+")
_OR = re.compile(r"\}\s{0,9}or\s{0,9}\{")
_DIGITS = re.compile(r"(-?)(\d[\d,]{0,30}(?:\.\d{1,30})?)")
_TEMPLATE = re.compile(r"\A(?:<[^<>]*>|.*\d(?:\.\.\.|\?\?))\Z")
_MOST_FIELDS = 50


class FieldReading(NamedTuple):
    answer: Answer
    end: int  # of its value in the text
    is_only: bool = False  # no key names it, so a mark beside the object outranks it


def read_number_field(fields: list[Field], target: Target, text: str = "") -> FieldReading | None:
    """Returns None if no field bears on the answer. `text` is where the fields stand, if any."""
    if chosen := _fields_named(fields, target.field):
        return _last_given(chosen, fields, target, text)
    numeric = [f for f in fields[-_MOST_FIELDS:] if _NUMERIC.match(str(f.value))]
    numeric = [f for f in numeric if f.document != OUTSIDE]
    if not numeric or (text and not re.search(r"[\"'] ?:|\A\s*\{", text)):  # CSS or LaTeX
        return None
    if text and text.rfind("}") < numeric[-1].end:
        return FieldReading(CUT_OFF, len(text), is_only=True)
    numeric = [f for f in numeric if not f.is_under(ASIDE) and f.key != "status"]
    if len(numeric) > 1 or any(field.value is None for field in fields):
        numeric = [f for f in numeric if not (f.is_quoted and " " in str(f.value))]  # "4 gaps"
    # A number that is nested below a decision is one of its grounds.
    decisions = [f for f in fields if DECIDES.search(f.key) or _JUDGES.search(f.key)]
    is_ground = numeric and any(len(f.words) < len(numeric[0].words) for f in decisions)
    if target.field not in ("", *_USUAL) or len(numeric) != 1 or is_ground:
        return FieldReading(NO_FIELD, text.rfind("}"), is_only=True)
    answer = read_number(numeric[0], fields, target).read_by("only field", field=numeric[0].name)
    return FieldReading(answer, numeric[0].end, is_only=True)


def _fields_named(fields: list[Field], name: str) -> list[Field]:
    """Returns each outermost object's shallowest fields of that name, or else of a usual one."""
    path, standing = plain_path(name), dict[Field, tuple[int, int]]()
    for field in fields:
        usual = name in ("", *_USUAL) and _ANSWER_KEY.fullmatch(field.key.replace(" ", ""))
        # In {"answer": "higher", "value": 40}, a synonym holds words that are no estimate.
        is_wording = field.is_quoted and field.is_complete and _WORDING.fullmatch(str(field.value))
        if field.is_under(ASIDE, but_for=max(1, len(path))):
            continue
        if path and field.ends_with(path):
            standing[field] = len(field.words), 0
        elif usual and (field.key in _USUAL or not is_wording):
            standing[field] = len(field.words), usual.lastindex or 0
    named = preferring(list(standing)[-_MOST_FIELDS:], lambda field: not _is_vague(field))
    best = {f.document: standing[f] for f in sorted(named, key=standing.__getitem__, reverse=True)}
    return [field for field in named if standing[field] == best[field.document]]


def _is_vague(field: Field) -> bool:
    return bool((key := _ANSWER_KEY.fullmatch(field.key.replace(" ", ""))) and key["vague"])


def _last_given(named: list[Field], fields: list[Field], target: Target, text: str) -> FieldReading:
    """A later object corrects an earlier one, but rivals within one object settle nothing."""
    given = [(field, read_number(field, fields, target)) for field in named]
    given = preferring(given, lambda pair: pair[1] != PLACEHOLDER)
    is_stub = len(given) > 1 and given[-1][1] == CUT_OFF
    if is_stub and str(given[-2][0].value).startswith(str(given[-1][0].value)):
        given.pop()  # the reply was only repeating itself
    *earlier, (last, answer) = given
    for field, other in earlier:
        is_beside = field.document == last.document and field.path != last.path
        if other.value != answer.value and (is_beside or _OR.search(text, field.end, last.end)):
            return FieldReading(NumberReader.several, last.end)
    is_named = bool(target.field) or not _is_vague(last)
    return FieldReading(answer.read_by("field", is_named=is_named, field=last.name), last.end)


def read_number(field: Field, beside: list[Field], target: Target) -> Answer:
    """Returns the field's number, in the light of any `unit` field among those beside it."""
    place, unit = (field.document, field.path[:-1]), field.unit
    for other in beside:
        if other.key in ("unit", "units") and (other.document, other.path[:-1]) == place:
            if not other.is_complete and _START_OF_SCALE.match(str(other.value)):
                return CUT_OFF
            unit = str(other.value or "") if other.is_complete else ""
    if not field.is_complete:
        return CUT_OFF
    if field.value is None or isinstance(field.value, bool):
        return PLACEHOLDER
    if not isinstance(field.value, str):
        return fit(Quantity(float(field.value)), target, unit)
    # In JSON, 1.200 is not twelve hundred, unless the model copies a prompt that writes it so.
    if not (field.is_quoted or target.decimal_comma) and (digits := _DIGITS.fullmatch(field.value)):
        size = digits_value(digits[2])
        return fit(Quantity(-size if size and digits[1] else size), target, unit)
    if re.search(RATING, field.key):  # so that "8/10" is 8
        target = target._replace(field=field.key)
    return _read_text(Text(_TEMPLATE.sub("", field.value)), unit, target)


def _read_text(text: Text, unit: str, target: Target) -> Answer:
    if not (found := quantities_in(text, target, range(len(text.plain)), unit)):
        return PLACEHOLDER
    first, *others = found
    if first.phrase.problem:
        return first.answer
    if first.lead.strip().endswith("-"):  # a spaced or doubled minus
        return fit(Quantity(None), target)
    if not (FILLER.fullmatch(text.lower[: first.start]) or (first.is_result and not others)):
        answer = read_prose(NumberReader(f"{text.plain}.", target))
        return answer if answer.value is None else answer._replace(rule=f", {answer.rule}")
    return first.answer if all(m.is_background for m in others) else NumberReader.several


def read_label_field(fields: list[Field], labels: tuple[str, ...]) -> FieldReading | None:
    """Returns the label under a key such as `decision`, or else the one that all fields give."""
    fields = [field for field in fields if not field.is_under(ASIDE)]
    deciding = [field for field in fields if DECIDES.search(field.key)]
    read = [(field, label) for field in deciding or fields if (label := read_label(field, labels))]
    if not read:
        return FieldReading(NO_LABEL, deciding[-1].end) if deciding and deciding[-1].end else None
    best = max(_standing(field) for field, _ in read)
    *others, (last, label) = (pair for pair in read if _standing(pair[0]) == best)
    if any(other != label for _, other in others):
        return FieldReading(LabelReader.several, last.end)
    return FieldReading(labelled(label).read_by("field", field=last.name), last.end, not deciding)


def _standing(field: Field) -> tuple[int, bool, bool, bool]:
    """A later object corrects an earlier one. `final_decision` > `decision` > `agent_decision`."""
    key = " ".join(field.words)
    is_plain = bool(DECIDES.fullmatch(key) or _JUDGES.fullmatch(key))
    return field.document, key.startswith(("final", "overall")), is_plain, field.is_under(_JUDGES)


def read_label(field: Field, labels: tuple[str, ...]) -> str | None:
    """Returns the label that a field's value chooses, or that a key such as `approved` affirms."""
    if not field.is_complete or field.value is None:
        return None
    reader = LabelReader(str(field.value).replace("_", " "), labels)
    if (value := reader.value_at(0)) and value.answer.label:
        return value.answer.label
    if (is_true := TRUTH.get(normal_label(reader.text.plain))) is None:
        return read_prose(reader).label if DECIDES.search(field.key) else None
    if (names := sorted(map(normal_label, labels))) in (["no", "yes"], ["false", "true"]):
        return names[is_true]
    key = LabelReader(field.key.removeprefix("is "), labels).value_at(0)
    own = key.answer.label if key and key.end == len(field.key.removeprefix("is ")) else None
    return own if is_true or not own else opposite(own, labels) or None
