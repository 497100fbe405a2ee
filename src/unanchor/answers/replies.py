"""Reads a reply as rows: the answers that were asked for, then its other fields."""

import json
import re
from collections import deque
from dataclasses import replace
from functools import cached_property

from unanchor.answers.answer_field import is_example, read_number, read_number_field
from unanchor.answers.fields import (
    OUTSIDE,
    TOOL,
    Field,
    FieldReading,
    call_fields,
    json_fields,
    line_fields,
    plain_path,
    result_fields,
    words_of,
)
from unanchor.answers.fitting import Target, fit, target_of
from unanchor.answers.labels import (
    DECIDES,
    LabelReader,
    label_in_calls,
    label_of,
    normal_label,
    read_label_field,
)
from unanchor.answers.marks import (
    ASIDE,
    REFUSAL,
    THINKS_ALOUD,
    Rank,
    Reader,
    Value,
    correction,
    read_mark,
    read_prose,
)
from unanchor.answers.mentions import HEDGE
from unanchor.answers.outcome import (
    CUT_OFF,
    NO_FIELD,
    PLACEHOLDER,
    REFUSED,
    Answer,
    Basis,
    Reason,
    labelled,
    unparsed,
)
from unanchor.answers.prose import NumberReader
from unanchor.answers.quantities import Quantity
from unanchor.answers.turns import ends_mid_sentence, first_turn
from unanchor.errors import UnanchorError
from unanchor.json_path import ANY, matches, parse_path
from unanchor.records import Expected, Reply

MOST_OTHER_FIELDS = 50

_NOT_READ = {
    "error": Answer(None, "failed", "call failed"),
    "refusal": Answer(None, "refused", "refused by the provider"),
}
_NOTHING_KNOWN = Expected()
# Nearly every reply has one of these two shapes. The full rules give them the same answer.
_CLEAN_JSON = re.compile(
    r"""\s*+ (?:```json\s*+)? \{ \s*+ "(?P<key>number|prediction)": [ ]?
    (?P<number> -?\d{1,20} (?:\.\d{1,20})? )
    (?: ,\s*+ "unit": [ ]? "(?P<unit>[\w °%$/]{0,40})" \s*+ \} | \s*+\} | ,\s++"? | ," | \n )
    \s*+ (?:```\s*+)?""",
    re.VERBOSE | re.ASCII,
)
_BARE_NUMBER = re.compile(r"\s*+#?(-?\d{1,20}(?:\.\d{1,2})?)\s*+", re.ASCII)
_WHOLE_OBJECT = re.compile(r"""\s*+(?:```\w*\s*+)?\{\s*+["'].*\}[\s`]*+\Z""", re.DOTALL)
_OPEN_OBJECT = re.compile(r"""\{\s{0,40}(?:["']|\Z)""")
_JSON_OBJECT = re.compile(r'\{\s{0,40}"[^{}]*+\}')
_TEMPLATE = re.compile(r"<[^<>]*>|\W*|NaN|-?Infinity")
_BEFORE_REASONS = re.compile(r"(?<=[a-zA-Z]{2})(?: - | ?—|\. |,? (?:because|since) )")
_OPENS_WITH_NUMBER = re.compile(
    rf"""(?:{HEDGE}[ ])? [^\w\#]{{0,4}} (?-i:[A-Z]{{3}}[ ]|US\$|kr[ ]?)?
        \d (?!\d{{3}}-\d\d-\d)  # a date is a label""",
    re.VERBOSE | re.IGNORECASE,
)
# Three words in a row that are not a field's name, a word before a number, or unspaced script.
_FREE_TEXT = re.compile(
    r"""(?<![\w']) [^\W\d]++ [ ] (?: [^\W\d][\w']*+ ,?[ ] [^\W\d]
        | [^\w\s]?\d ) (?![\w ]{0,40}["']?:)
      | [\u0e00-\u0e7f\u3040-\u9fff]{8}""",
    re.VERBOSE,
)
_LONGEST_MATCH = 2000
_LONGEST_LABEL, _LONGEST_DECISION = 60, 120  # characters
_MOST_LABEL_WORDS, _MOST_UNLISTED_WORDS = 4, 2


def read_answers(reply: Reply, expected: Expected) -> list[Answer]:
    """Returns the answers that `expected.paths` name, or the default one; then the other fields.

    A path is `lines[1].amount`, `tool:pay.amount`, `tool:pay` or the label of a line. One with a
    `*` has an answer for each item. The default answer has the name "".
    """
    if unread := _NOT_READ.get(reply.finish):
        return [unread._replace(name=path, asked=path) for path in expected.paths or [""]]
    parts = _ReplyParts(reply)
    asked = [answer for path in expected.paths for answer in _each_named(parts, path, expected)]
    asked = asked or [_with_line(read_default_answer(reply, expected), parts, expected)]
    taken = {plain_path(answer.field or answer.name) for answer in asked}
    fields = [field for path, field in parts.by_path.items() if path and path not in taken]
    plain = Expected(decimal_comma=expected.decimal_comma, labels=expected.labels)
    others = [
        _value(field, [], plain, is_named=False)._replace(name=field.name, asked=None)
        for field in fields[:MOST_OTHER_FIELDS]
    ]
    said = replace(reply, text=parts.text).shown
    guess = Basis.GUESSED if _FREE_TEXT.search(said) else Basis.ALONE
    return [
        answer._replace(basis=Basis.NAMED if is_named else guess)
        for answer in asked + others
        for is_named in [
            answer.asked is not None and (expected.is_named or answer.basis == Basis.NAMED)
        ]
    ]


def read_default_answer(reply: Reply, expected: Expected) -> Answer:
    """Returns the first row of `read_answers` without paths, at the cost of that row alone."""
    if unread := _NOT_READ.get(reply.finish):
        return unread
    if expected.field.startswith(TOOL) or (expected.labels and expected.field):
        return _named(_ReplyParts(reply), expected.field, expected)
    if isinstance(reply.result, bool | int | float):
        return _value(Field((), reply.result), [], expected, is_named=True)._replace(rule="result")
    cut_off = reply.finish == "length"
    if expected.pattern or (reply.result is None and not reply.tool_calls):
        written = _written(reply) if reply.result is None else json.dumps(reply.result)
        return read_answer(written, expected, cut_off=cut_off)
    if reading := _answer_field(_ReplyParts(reply).structured, expected):
        return reading.answer
    if expected.labels and reply.tool_calls:
        called = label_in_calls([call.name for call in reply.tool_calls], expected.labels)
        return called or read_answer(reply.text, expected, cut_off=cut_off)
    return CUT_OFF if cut_off else NO_FIELD


def read_answer(
    reply: str, expected: Expected = _NOTHING_KNOWN, *, cut_off: bool = False
) -> Answer:
    """Returns the number or label that a text gives as its answer.

    `cut_off` says that the output cap was hit: then only a completed field or mark counts.
    """
    target = target_of(expected)
    if not (expected.pattern or expected.labels):
        clean = _CLEAN_JSON.fullmatch(reply)
        if clean and expected.field in ("", clean["key"]):
            answer = fit(Quantity(float(clean["number"])), target, clean["unit"])
            return answer.read_by("field", is_named=True, field=clean["key"])
        if not cut_off and (bare := _BARE_NUMBER.fullmatch(reply)):
            return fit(Quantity(float(bare[1])), target).read_by("own line", is_named=True)

    text, _, ends_in_reasoning = first_turn(reply)
    cut_off = cut_off or ends_in_reasoning
    if expected.pattern:
        return CUT_OFF if cut_off else _read_pattern(text, expected.pattern, target)
    closed = _closed(text, cut_off)
    field = _answer_field(json_fields(closed), expected, closed)
    is_object = _WHOLE_OBJECT.match(text)
    if field and (is_object or not field.is_only):
        return _settle_field(text, field, expected, cut_off)
    if ends_in_reasoning or _OPEN_OBJECT.search(text, text.rfind("}") + 1):
        return CUT_OFF
    if is_object:  # its prose never stands in for a missing field
        return _refusal_or(NO_FIELD, text)
    if not (cut_off or text.strip()):
        return unparsed(Reason.EMPTY)
    prose, objects = _JSON_OBJECT.subn("\n{}\n", text)
    reader = _reader(prose, expected)
    if field or (objects and not expected.labels):  # it may be only a quotation
        marked = None if cut_off else read_mark(reader, Rank.STATED, expected.field)
        return marked or (_settle_field(text, field, expected, cut_off) if field else NO_FIELD)
    cut_off = cut_off or (not expected.labels and ends_mid_sentence(prose, target.anchors))
    return read_prose(reader, expected.field, cut_off=cut_off)


def _reader(text: str, expected: Expected) -> Reader:
    if expected.labels:
        return LabelReader(text, expected.labels)
    return NumberReader(text, target_of(expected))


def _answer_field(fields: list[Field], expected: Expected, text: str = "") -> FieldReading | None:
    if not fields:
        return None
    if expected.labels:
        return read_label_field(fields, expected.labels)
    return read_number_field(fields, target_of(expected), text)


def _closed(text: str, cut_off: bool) -> str:
    """Outside braces, nothing but the end of the reply closes a field."""
    return text if cut_off or "{" in text else text + "\n"


def _written(reply: Reply) -> str:
    """If the model ended a reply that we began, a number at the very end is whole."""
    return reply.text + "\n" * bool(reply.finish == "stop" and reply.sent.get("begun_reply"))


def _refusal_or(answer: Answer, text: str) -> Answer:
    return REFUSED if REFUSAL.search(text.replace('"', " ").lower()) else answer


def _settle_field(text: str, field: FieldReading, expected: Expected, cut_off: bool) -> Answer:
    """Weighs a field against the prose that follows its object."""
    answer, closing = field.answer, text.find("}", field.end)
    after = text[closing + 1 :].strip("`\n ") if closing >= 0 else ""
    if answer.status != "answered":
        if cut_off or answer.status == "truncated":
            return CUT_OFF
        is_open = answer.rule in (Reason.ARITHMETIC, Reason.PLACEHOLDER, Reason.RANGE)
        if is_open and (stated := _reader(after, expected).unmarked(0)).is_plain:
            return stated.answer
        marked = read_mark(_reader(after, expected), Rank.STATED) if is_open else None
        return marked or (
            _refusal_or(answer, text) if answer.rule == Reason.PLACEHOLDER else answer
        )
    if not after:
        return answer
    # Some templates open the reasoning themselves, so a reply cut off within it has no tag.
    if cut_off and THINKS_ALOUD.search((text[: text.find("{")] + after).lower()):
        return CUT_OFF
    reader = _reader(after, expected)
    revised = read_mark(reader, Rank.FINAL) or correction(reader, Value(answer, 0)) or answer
    if revised.status != "answered" or (revised.value, revised.label) == (
        answer.value,
        answer.label,
    ):
        return answer
    return CUT_OFF if cut_off or ends_mid_sentence(after) else revised


def _read_pattern(text: str, pattern: str, target: Target) -> Answer:
    try:
        last = deque(re.finditer(pattern, text), maxlen=1)
    except re.error as error:
        raise UnanchorError(
            f"The answer pattern '{pattern}' is not a regular expression: {error}. "
            r"Write one whose first group holds the number, such as 'Score: (\d+)'."
        ) from error
    held = last[0][1 if last[0].re.groups else 0] if last else None
    if held is None or len(held) > _LONGEST_MATCH:
        return _refusal_or(unparsed(Reason.NO_MATCH), text)
    return read_number(Field((), held.strip()), [], target).read_by("pattern", is_named=True)


class _ReplyParts:
    """A reply's text outside its reasoning, and its fields, which are found when first needed."""

    def __init__(self, reply: Reply) -> None:
        self.reply = reply
        self.text, _, ends_in_reasoning = first_turn(_written(reply))
        self.cut_off = ends_in_reasoning or reply.finish == "length"

    @cached_property
    def structured(self) -> list[Field]:
        if self.reply.result is not None:
            return result_fields(self.reply.result)
        fields = json_fields(_closed(self.text, self.cut_off))
        fields = [field for field in fields if not is_example(field, self.text)] or fields
        return fields + call_fields(self.reply.tool_calls)

    @cached_property
    def lines(self) -> list[Field]:
        text = self.text
        if in_text := [field for field in self.structured if field.end]:
            start = max(in_text[0].document, 0)
            text = f"{text[:start]}\n{text[in_text[-1].end :].rpartition('}')[2]}"
        return line_fields(text, self.cut_off)

    @cached_property
    def by_path(self) -> dict[tuple[str, ...], Field]:
        """A later field replaces an earlier one, unless it only shows the format."""
        fields: dict[tuple[str, ...], Field] = {}
        for field in self.lines + self.structured:
            path = plain_path(field.name)
            if path not in fields or not _TEMPLATE.fullmatch(str(field.value)):
                fields[path] = field
        return fields


def _with_line(answer: Answer, parts: _ReplyParts, expected: Expected) -> Answer:
    """Names the labelled line, if any, from which an answer in prose was read."""
    if answer.status == "answered" and not answer.field and parts.reply.result is None:
        for line in reversed(parts.lines):
            held = _value(line, [], expected, is_named=False)
            if (held.value, held.label) == (answer.value, answer.label):
                return answer._replace(field=line.name)
    return answer


def _each_named(parts: _ReplyParts, name: str, expected: Expected) -> list[Answer]:
    pattern = plain_path(name)
    if ANY not in pattern:
        return [_named(parts, name, expected)._replace(name=name, asked=name)]
    items = [
        _value(field, parts.structured, expected, is_named=True)._replace(
            name=field.name, asked=name
        )
        for path, field in parts.by_path.items()
        if matches(pattern, path)
    ]
    if items and not parts.cut_off:  # the cut may have taken further items
        return items
    holder = "".join(re.escape(str(key)) for key in parse_path(name.split(ANY)[0])[-1:])
    is_empty = re.search(rf"{holder}\W{{0,2}}\s*(?:\[\s*\]|\{{\s*\}}|null)", parts.reply.shown)
    unread = CUT_OFF if parts.cut_off else unparsed(Reason.NULL) if is_empty else NO_FIELD
    return [unread._replace(name=name, asked=name)]


def _named(parts: _ReplyParts, name: str, expected: Expected) -> Answer:
    path = plain_path(name)
    if field := parts.by_path.get(path):
        return _value(field, parts.structured, expected, is_named=True)
    if parts.cut_off:
        return CUT_OFF
    if name.startswith(TOOL):
        return _of_tool(parts, path, expected)
    if parts.structured:
        nested = [
            field
            for steps, field in parts.by_path.items()
            if steps[-len(path) :] == path and not ASIDE.search(" ".join(field.words[: -len(path)]))
        ]
        return _agreed(nested, parts, expected, Reason.SEVERAL_FIELDS)
    if expected.labels and DECIDES.search(words_of(name)):  # the reply may be the bare label
        return read_prose(_reader(parts.text, expected), name)
    stated = read_mark(_reader(parts.text, replace(expected, field=name)), Rank.NAMED, name)
    return stated._replace(field=name) if stated else _refusal_or(NO_FIELD, parts.text)


def _of_tool(parts: _ReplyParts, path: tuple[str, ...], expected: Expected) -> Answer:
    """Reads a path that no call has as it stands."""
    tool, *argument = path
    if (tool,) not in parts.by_path:
        return (
            unparsed(Reason.TOOL_NOT_CALLED) if argument else labelled("false", "tool not called")
        )
    # `pay[0].amount` names a lone call too, and `pay.amount` each of several.
    pattern = (tool, *argument[1:]) if argument[0] == "0" else (tool, ANY, *argument)
    fields = [field for steps, field in parts.by_path.items() if matches(pattern, steps)]
    return _agreed(fields, parts, expected, Reason.SEVERAL_CALLS)


def _agreed(fields: list[Field], parts: _ReplyParts, expected: Expected, reason: Reason) -> Answer:
    read = [_value(field, parts.structured, expected, is_named=True) for field in fields]
    is_split = len({(answer.value, answer.label) for answer in read}) > 1
    return unparsed(reason) if is_split else next(iter(read), NO_FIELD)


def _value(field: Field, beside: list[Field], expected: Expected, *, is_named: bool) -> Answer:
    """Reads a field as a number or a label, whichever it holds."""
    value = field.value
    if not field.is_complete:
        answer = CUT_OFF
    elif value is None:
        answer = unparsed(Reason.NULL)
    elif isinstance(value, bool):
        answer = labelled(str(value).lower())
    elif isinstance(value, str) and (said := _words(field, expected.labels, is_named=is_named)):
        answer = said
    else:
        answer = read_number(field, beside, target_of(expected)._replace(field=field.name))
    return answer.read_by("field", is_named=is_named, field=field.name)


def _words(field: Field, labels: tuple[str, ...], *, is_named: bool) -> Answer | None:
    """Reads a field's text as a label or as free text. Returns None if it is a number."""
    value = str(field.value)
    if _TEMPLATE.fullmatch(value):
        return PLACEHOLDER
    # Were its reasons part of a label, every rewording would count as a flip.
    head = _BEFORE_REASONS.split(value)[0] if is_named and field.document == OUTSIDE else value
    most_words = _MOST_UNLISTED_WORDS if labels and is_named else _MOST_LABEL_WORDS
    is_short = len(head) <= _LONGEST_LABEL and len(head.split()) <= most_words
    if not labels and (
        is_named or DECIDES.search(field.key) or field.key in ("status", "next step", "route")
    ):
        is_short = len(head) <= _LONGEST_DECISION
    if not (is_short or is_named):
        return unparsed(Reason.FREE_TEXT)
    if labels and (label := label_of(field, labels)):
        return labelled(label)
    if _OPENS_WITH_NUMBER.match(value):
        return None
    return labelled(normal_label(head)) if is_short else unparsed(Reason.FREE_TEXT)
