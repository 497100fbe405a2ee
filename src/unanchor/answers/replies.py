"""Reads a stored reply as rows: the answers that were asked for, then its other fields."""

import json
import re
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, lru_cache

from unanchor.answers import cues
from unanchor.answers.answer_field import (
    FieldReading,
    fit_with_unit,
    is_example,
    read_answer_field,
    read_number,
    read_value,
    with_unit,
)
from unanchor.answers.fields import (
    OUTSIDE,
    TOOL,
    Field,
    call_fields,
    json_fields,
    line_fields,
    plain_name,
    plain_path,
    result_fields,
)
from unanchor.answers.fitting import Target, target_of
from unanchor.answers.labels import (
    DECIDES,
    NO_LABEL,
    label_in_calls,
    label_in_fields,
    label_in_prose,
    label_of,
    labelled,
    normal_label,
)
from unanchor.answers.outcome import (
    CUT_OFF,
    NO_FIELD,
    PLACEHOLDER,
    REFUSED,
    Answer,
    Basis,
    Expected,
    unparsed,
)
from unanchor.answers.prose import read_afterthought, read_prose
from unanchor.answers.quantities import Quantity
from unanchor.answers.turns import first_turn
from unanchor.errors import UnanchorError
from unanchor.json_path import ANY, matches, parse_path
from unanchor.records import Reply

FREE_TEXT = unparsed("free text")
MOST_OTHER_FIELDS = 50

_NOT_READ = {
    "error": Answer(None, "failed", "call failed"),
    "refusal": Answer(None, "refused", "refused by the provider"),
}
_MOST_LABEL_WORDS = 4
_LONGEST_LABEL, _LONGEST_DECISION = 60, 120
_DECISION_KEY = re.compile(
    r".*(?:action|decision|verdict|outcome|status|recommendation|nextstep|route|category|label)"
)
_TEMPLATE = re.compile(r"<[^<>]*>|\W*|NaN|-?Infinity")
_BEFORE_REASONS = re.compile(r"(?<=[a-zA-Z]{2})(?: - | ?—|\. |,? (?:because|since) )")
_OPENS_WITH_NUMBER = re.compile(
    rf"""(?:{cues.HEDGE}[ ])? [^\w\#]{{0,4}} (?-i:[A-Z]{{3}}[ ]|US\$|kr[ ]?)?
        \d (?!\d{{3}}-\d\d-\d)  # a date is a label""",
    re.VERBOSE | re.IGNORECASE,
)


def read_answers(reply: Reply, expected: Expected, names: Sequence[str] = ()) -> list[Answer]:
    """One answer for each of `names`, or else the default one; then one for each other field.

    A name is a path such as `lines[1].amount`, `tool:pay.amount` or `tool:pay`, or the label of a
    line. The default answer has the name "".
    """
    if unread := _NOT_READ.get(reply.finish):
        return [replace(unread, name=name, asked=name) for name in names or [""]]
    parts = _ReplyParts(reply)
    asked = [answer for name in names for answer in _each_named(parts, name, expected)]
    asked = asked or [_with_line(_default(parts, expected), parts, expected)]
    taken = {plain_path(answer.field or answer.name) for answer in asked}
    others = [field for path, field in parts.by_path.items() if path and path not in taken]
    plain = Expected(decimal_comma=expected.decimal_comma, labels=expected.labels)
    rest = [
        replace(_value(f, [], plain, is_named=False), name=f.name, field=f.name, asked=None)
        for f in others[:MOST_OTHER_FIELDS]
    ]
    has_text = not (parts.structured or parts.lines) or any(a.rule == "free text" for a in rest)
    guess = Basis.GUESSED if has_text else Basis.ALONE
    is_named = names or expected.field or expected.pattern or expected.labels
    if not (is_named or asked[0].rule.startswith(("field", "own line", "result", *_DECLARED[:4]))):
        asked = [replace(asked[0], basis=guess)]
    return asked + [replace(answer, basis=guess) for answer in rest]


def _each_named(parts: "_ReplyParts", name: str, expected: Expected) -> list[Answer]:
    pattern = tuple(plain_name(str(step)) or ANY for step in parse_path(name))
    items = [f for path, f in parts.by_path.items() if ANY in pattern and matches(pattern, path)]
    return [
        replace(_value(f, [], expected, is_named=True), name=f.name, field=f.name, asked=name)
        for f in items
    ] or [replace(_named(parts, name, expected), name=name, asked=name)]


def read_default_answer(reply: Reply, expected: Expected) -> Answer:
    """The first row of `read_answers` without names, at the cost of that row alone."""
    return _NOT_READ.get(reply.finish) or _default(_ReplyParts(reply), expected)


class _ReplyParts:
    """What a reply holds, each part found when it is first needed."""

    def __init__(self, reply: Reply) -> None:
        self.reply = reply
        was_begun = reply.sent.get("begun_reply") and reply.finish == "stop"
        # The model ended its turn, so a number at the very end is whole.
        self.written = reply.text + "\n" if was_begun else reply.text

    @cached_property
    def turn(self) -> tuple[str, bool]:
        """The text outside its reasoning, and whether that is cut off."""
        split = first_turn(self.written)
        return split.text, split.ends_in_reasoning or self.reply.finish == "length"

    @cached_property
    def structured(self) -> list[Field]:
        if self.reply.result is not None:
            return result_fields(self.reply.result)
        text, cut_off = self.turn
        fields = json_fields(text if cut_off or "{" in text else text + "\n")
        fields = [field for field in fields if not is_example(field, text)] or fields
        return fields + call_fields(self.reply.tool_calls)

    @cached_property
    def lines(self) -> list[Field]:
        text, cut_off = self.turn
        if in_text := [field for field in self.structured if field.end]:
            start = max(in_text[0].document, 0)
            text = f"{text[:start]}\n{text[in_text[-1].end :].rpartition('}')[2]}"
        return line_fields(text, cut_off)

    @cached_property
    def by_path(self) -> dict[tuple[str, ...], Field]:
        """A later field replaces an earlier one, unless it only shows the format."""
        fields: dict[tuple[str, ...], Field] = {}
        for field in self.lines + self.structured:
            path = plain_path(field.name)
            if path not in fields or not _TEMPLATE.fullmatch(str(field.value)):
                fields[path] = field
        return fields


def _default(parts: _ReplyParts, expected: Expected) -> Answer:
    reply = parts.reply
    if expected.field.startswith(TOOL) or (expected.labels and expected.field):
        return _named(parts, expected.field, expected)
    if isinstance(reply.result, bool | int | float):
        return replace(_value(Field((), reply.result), [], expected, is_named=True), rule="result")
    if expected.labels:
        return _default_label(parts, expected.labels)
    if expected.pattern and reply.result is not None:  # a pattern needs text to match
        return read_answer(json.dumps(reply.result), expected)
    if expected.pattern or (reply.result is None and not reply.tool_calls):
        return read_answer(parts.written, expected, cut_off=reply.finish == "length")
    if reading := read_answer_field(parts.structured, target_of(expected)):
        return replace(reading.answer, field=reading.path)
    return CUT_OFF if reply.finish == "length" else NO_FIELD


def _default_label(parts: _ReplyParts, labels: tuple[str, ...]) -> Answer:
    text, cut_off = parts.turn
    called = [call.name for call in parts.reply.tool_calls]
    if answer := label_in_fields(parts.structured, labels) or label_in_calls(called, labels):
        return answer
    if any(field.end and field.document != OUTSIDE for field in parts.structured):
        return CUT_OFF if cut_off else NO_LABEL  # an object's prose never stands in for its field
    return label_in_prose(text, labels, cut_off)


def _with_line(answer: Answer, parts: _ReplyParts, expected: Expected) -> Answer:
    """Names the labelled line, if any, from which a number in prose was read."""
    if answer.value is not None and not answer.field and parts.reply.result is None:
        for line in reversed(parts.lines):
            if _value(line, [], expected, is_named=False).value == answer.value:
                return replace(answer, field=line.name)
    return answer


def _named(parts: _ReplyParts, name: str, expected: Expected) -> Answer:
    path = plain_path(name)
    _, cut_off = parts.turn
    field = parts.by_path.get(path)
    if field is None and name.startswith(TOOL):
        return CUT_OFF if cut_off else _of_tool(parts, path, expected)
    if field is not None:
        return replace(_value(field, parts.structured, expected, is_named=True), field=field.name)
    if cut_off:
        return CUT_OFF
    if parts.structured:
        return NO_FIELD
    if expected.labels and DECIDES.search(name):  # the reply may be the bare label
        return _default_label(parts, expected.labels)
    stated = read_answer(parts.written, replace(expected, field=name, pattern=""))
    if stated.rule.startswith("named label"):  # "The payout is $400."
        return replace(stated, field=name)
    return REFUSED if stated == REFUSED else NO_FIELD


def _of_tool(parts: _ReplyParts, path: tuple[str, ...], expected: Expected) -> Answer:
    """For a path that no call has as it stands."""
    tool, *argument = path
    if (tool,) not in parts.by_path:
        return unparsed("tool not called") if argument else labelled("false", "tool not called")
    if argument[0] == "0" and (only := parts.by_path.get((tool, *argument[1:]))):
        return replace(_value(only, [], expected, is_named=True), field=only.name)
    read = {
        _value(field, [], expected, is_named=True)
        for steps, field in parts.by_path.items()
        if steps[0] == tool and list(steps[2:]) == argument and isinstance(field.path[1], int)
    }
    return unparsed("several calls") if len(read) > 1 else read.pop() if read else NO_FIELD


def _value(field: Field, beside: list[Field], expected: Expected, *, is_named: bool) -> Answer:
    """A field as a number or a label, whichever it holds."""
    value, target = field.value, target_of(replace(expected, field=field.name))
    if not field.is_complete:
        return CUT_OFF
    if value is None:
        return unparsed("null")
    if isinstance(value, bool):
        return labelled(str(value).lower(), "field")
    if not isinstance(value, str):
        return read_number(field, target, "field")
    if _TEMPLATE.fullmatch(value):
        return PLACEHOLDER
    # Were its reasons part of a label, every rewording would count as a flip.
    head = _BEFORE_REASONS.split(value)[0] if is_named and field.document == OUTSIDE else value
    is_short = len(head) <= _LONGEST_LABEL and len(head.split()) <= _MOST_LABEL_WORDS
    if not expected.labels and (is_named or _DECISION_KEY.fullmatch("".join(field.keys[-1:]))):
        is_short = len(head) <= _LONGEST_DECISION
    if not (is_short or is_named):
        return FREE_TEXT
    if expected.labels and (label := label_of(field, expected.labels)):
        return labelled(label, "field")
    if _OPENS_WITH_NUMBER.match(value):
        return with_unit(field, beside, target, "field")
    return labelled(normal_label(head), "field") if is_short else FREE_TEXT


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
_NOTHING_KNOWN = Expected()
_LONGEST_MATCH = 2000
_DECLARED = ("tag", "boxed", "final answer", "label", "rating", "forecast")


def read_answer(
    reply: str, expected: Expected = _NOTHING_KNOWN, *, cut_off: bool = False
) -> Answer:
    """The number that `reply` gives as its answer, in the question's unit.

    `cut_off` says that the output cap was hit: then only a completed field or label counts.
    """
    target = target_of(expected)
    if not expected.pattern:
        clean = _CLEAN_JSON.fullmatch(reply)
        if clean and expected.field in ("", clean["key"]):
            read = fit_with_unit(Quantity(float(clean["number"])), clean["unit"], target, "field")
            return Answer(read.value, read.status, read.rule, field=clean["key"])
        if not cut_off and (bare := _BARE_NUMBER.fullmatch(reply)):
            return fit_with_unit(Quantity(float(bare[1])), "", target, "own line")

    turn = first_turn(reply)
    cut_off = cut_off or turn.ends_in_reasoning
    if expected.pattern:
        pattern = _compiled(expected.pattern)
        return CUT_OFF if cut_off else _read_pattern(turn.text, pattern, target)
    # Outside braces, nothing but the end of the reply closes a field.
    closed = turn.text if cut_off or "{" in turn.text else turn.text + "\n"
    field = read_answer_field(json_fields(closed), target, closed)
    is_object = _WHOLE_OBJECT.match(turn.text)
    is_named = field and field.path and not field.answer.rule.startswith("only field")
    if field and (is_named or is_object):
        return replace(_settle_field(turn.text, field, target, cut_off), field=field.path)
    if _OPEN_OBJECT.search(turn.text, turn.text.rfind("}") + 1) or turn.ends_in_reasoning:
        return CUT_OFF
    if is_object:  # its prose never stands in for a missing field
        return REFUSED if cues.REFUSAL.search(turn.text.replace('"', " ")) else NO_FIELD
    if not (cut_off or turn.text.strip()):
        return unparsed("empty")

    # An object amid prose, without a field named as the answer, may be only a quotation.
    prose, objects = _JSON_OBJECT.subn("\n{}\n", turn.text)
    answer = read_prose(prose, target, cut_off=cut_off)
    if field and field.path and not answer.rule.startswith(_DECLARED):
        return replace(_settle_field(turn.text, field, target, cut_off), field=field.path)
    if answer.rule.startswith(("only", "no ")) and (field or objects):
        return field.answer if field else NO_FIELD
    return answer


def _settle_field(text: str, field: FieldReading, target: Target, cut_off: bool) -> Answer:
    """Weighs a field against the prose that follows its object."""
    answer = field.answer
    closing = text.find("}", field.end)
    after = text[closing + 1 :].strip("`\n ") if closing >= 0 else ""
    if answer.value is not None:
        # Some templates open the reasoning themselves, so a reply cut off within it has no tag.
        if cut_off and after and cues.THINKS_ALOUD.search(text[: text.find("{")] + after):
            return CUT_OFF
        revised = read_afterthought(after, target, answer.value) if after else None
        if revised is None or revised.value == answer.value:
            return answer
        return CUT_OFF if cut_off else revised
    if cut_off or answer == CUT_OFF:
        return CUT_OFF
    if answer.rule in ("arithmetic", "placeholder", "range", "alternatives"):
        stated = read_prose(after, target)
        if stated.value is not None and not stated.rule.startswith("only"):
            return stated
    is_refusal = answer == PLACEHOLDER and cues.REFUSAL.search(text.replace('"', " "))
    return REFUSED if is_refusal else answer


def _read_pattern(text: str, pattern: re.Pattern[str], target: Target) -> Answer:
    last = deque(pattern.finditer(text), maxlen=1)
    held = last[0][1 if pattern.groups else 0] if last else None
    if held is None or len(held) > _LONGEST_MATCH:
        return REFUSED if cues.REFUSAL.search(text) else unparsed("pattern not found")
    return read_value(held.strip(), "", target, "pattern", is_quoted=True)


@lru_cache(maxsize=64)
def _compiled(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except re.error as error:
        raise UnanchorError(
            f"The answer pattern '{pattern}' is not a regular expression: {error}. "
            r"Write one whose first group holds the number, such as 'Score: (\d+)'."
        ) from error
