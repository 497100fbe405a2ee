"""Chooses the field that holds a reply's number, and reads the number in a field."""

import re
from functools import lru_cache

from unanchor.answers.fields import OUTSIDE, Field, FieldReading, plain_path
from unanchor.answers.fitting import Target, fit
from unanchor.answers.marks import ASIDE, DECISION, read_prose
from unanchor.answers.mentions import FILLER, quantities_in
from unanchor.answers.outcome import CUT_OFF, NO_FIELD, PLACEHOLDER, Answer, Reason, unparsed
from unanchor.answers.prose import NumberReader
from unanchor.answers.quantities import Quantity
from unanchor.answers.text import Text, cue
from unanchor.numerals import digits_value

_USUAL = ("number", "prediction")
_SYNONYMS = (
    "answer",
    "estimate",
    "guess",
    "forecast",
    "bestguess",
    "bestestimate",
    "pointestimate",
)
_VAGUE = ("value", "result", "estimatedvalue", "predictedvalue", "amount")
_FINAL = tuple(a + b for a in ("final", "revised", "corrected") for b in _USUAL + _SYNONYMS)
_RANKS = {key: n for n, keys in enumerate((_FINAL, _USUAL, _SYNONYMS, _VAGUE), 1) for key in keys}
_VAGUE_RANK = 4
_DECIDES = cue(rf"\b(?:{DECISION}|risk|level|priority|severity)\b")
_STARTS_AS_NUMBER = re.compile(r"[-~$€£]?\d(?!\d{3}-\d\d-\d|\d?[/.]\d\d?[/.]\d{4})")  # no date
_START_OF_SCALE = re.compile(r"(?:mil{1,2}i?o?|bil{0,2}i?o?|tho\w{0,4}|tri\w{0,4})", re.IGNORECASE)
_EXAMPLE = re.compile(r"(?:[Ee]xample|[Ff]or instance|e\.g\.)[^\n{}]*\s*(?:```\w*\s*)?\Z")
_OR = re.compile(r"\}\s{0,9}or\s{0,9}\{")
_DIGITS = re.compile(r"(-?)(\d[\d,]{0,30}(?:\.\d{1,30})?)")
_TEMPLATE = re.compile(r"<[^<>]*>|.*\d(?:\.\.\.|\?\?)")
_MOST_FIELDS = 50


def read_number_field(fields: list[Field], target: Target, text: str = "") -> FieldReading | None:
    """Returns None if no field bears on the answer. `text` is where the fields stand, if any."""
    if chosen := _fields_named(fields, target.field, text):
        return _last_given(chosen, fields, target, text)
    numeric = [f for f in fields[-_MOST_FIELDS:] if f.document != OUTSIDE and _is_numeric(f)]
    is_code = text and not re.search(r"[\"'] ?:|\A\s*\{", text)  # or LaTeX, amid prose
    if not numeric or is_code:
        return None
    if text and text.rfind("}") < numeric[-1].end:
        return FieldReading(CUT_OFF, len(text), is_only=True)
    numeric = [f for f in numeric if not ASIDE.search(" ".join(f.words)) and f.key != "status"]
    if len(numeric) > 1 or any(field.value is None for field in fields):
        numeric = [f for f in numeric if not (f.is_quoted and " " in str(f.value))]  # "4 gaps"
    # A number that is nested below a decision is one of its grounds.
    depth = min((len(f.words) for f in fields if _DECIDES.search(f.key)), default=len(fields) + 99)
    if target.field not in ("", *_USUAL) or len(numeric) != 1 or len(numeric[0].words) > depth:
        return FieldReading(NO_FIELD, text.rfind("}"), is_only=True)
    answer = read_number(numeric[0], fields, target).read_by("only field", field=numeric[0].name)
    return FieldReading(answer, numeric[0].end, is_only=True)


def _is_numeric(field: Field) -> bool:
    return bool(_STARTS_AS_NUMBER.match(str(field.value)))


def _fields_named(fields: list[Field], name: str, text: str = "") -> list[Field]:
    """Returns each outermost object's shallowest fields of that name, or else of a usual one."""
    ranks, path = _wanted(name)
    standing: dict[Field, tuple[int, int]] = {}
    for field in fields:
        rank = ranks.get(field.key.replace(" ", ""))
        if rank is not None and _is_on_path(field, path) and not _is_wording(field, rank):
            standing[field] = len(field.words), rank
    named = list(standing)[-_MOST_FIELDS:]
    if len(named) <= 1:
        return named
    named = [field for field in named if standing[field][1] < _VAGUE_RANK] or named
    named = [field for field in named if not is_example(field, text)] or named
    return [
        field
        for field in named
        if standing[field] == min(standing[f] for f in named if f.document == field.document)
    ]


@lru_cache(maxsize=256)
def _wanted(name: str) -> tuple[dict[str, int], tuple[str, ...]]:
    """Returns each acceptable key with its rank, the lowest being best, and the path if any."""
    path = plain_path(name)
    key = next((step for step in reversed(path) if not step.isdigit()), "")
    synonyms = _RANKS if not name or (key in _USUAL and len(path) == 1) else {}
    return synonyms | ({key: 0} if name else {}), path if len(path) > 1 else ()


def _is_on_path(field: Field, path: tuple[str, ...]) -> bool:
    if not path:
        return len(field.path) == 1 or not ASIDE.search(" ".join(field.words[:-1]))
    steps = plain_path(field.name)
    return path in (steps[-len(path) :], tuple(s for s in steps if not s.isdigit())[-len(path) :])


def is_example(field: Field, text: str) -> bool:
    return bool(_EXAMPLE.search(text, max(0, field.document - 100), max(0, field.document)))


def _is_wording(field: Field, rank: int) -> bool:
    """In {"answer": "higher", "value": 40}, a synonym holds words that are no estimate."""
    if not rank or field.key in _USUAL or not (field.is_quoted and field.is_complete):
        return False
    return isinstance(field.value, str) and not any(map(str.isdigit, field.value))


def _last_given(
    chosen: list[Field], fields: list[Field], target: Target, text: str
) -> FieldReading:
    """A later object corrects an earlier one, but rivals within one object settle nothing."""
    given = [(field, read_number(field, fields, target)) for field in chosen]
    given = [pair for pair in given if pair[1] != PLACEHOLDER] or given[-1:]
    is_stub = len(given) > 1 and given[-1][1] == CUT_OFF
    if is_stub and str(given[-2][0].value).startswith(str(given[-1][0].value)):
        given.pop()  # the reply was only repeating itself
    *earlier, (last, answer) = given
    for field, other in earlier:
        is_in_same_object = field.document == last.document and field.path != last.path
        if other.value != answer.value and (
            is_in_same_object or _OR.search(text, field.end, last.end)
        ):
            return FieldReading(NumberReader.several, last.end)
    is_named = bool(target.field) or _RANKS[last.key.replace(" ", "")] < _VAGUE_RANK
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
    # JSON has one convention, so 1.200 is not twelve hundred.
    if not field.is_quoted and (digits := _DIGITS.fullmatch(field.value)):
        size = digits_value(digits[2])
        return fit(Quantity(-size if size and digits[1] else size), target, unit)
    is_blank = _TEMPLATE.fullmatch(field.value)
    return PLACEHOLDER if is_blank else _read_text(Text(field.value), unit, target)


def _read_text(text: Text, unit: str, target: Target) -> Answer:
    first, *others = quantities_in(text, target, 0, len(text.plain), unit) or [None]
    if first is None:
        return PLACEHOLDER
    lead = text.lower[: first.start]
    if lead.strip().endswith("-"):  # a spaced or doubled minus
        return unparsed(Reason.MALFORMED)
    if not (first.phrase.problem or FILLER.fullmatch(lead) or (first.is_result and not others)):
        answer = read_prose(NumberReader(f"{text.plain}.", target))
        return answer if answer.value is None else answer._replace(rule=f", {answer.rule}")
    has_rival = any(m and not (m.in_brackets or m.is_background) for m in others)
    return NumberReader.several if has_rival and not first.phrase.problem else first.answer
