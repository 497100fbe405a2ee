"""Reads a reply as rows: the answers that were asked for, then its other fields."""

import json
import re
from collections import deque
from dataclasses import replace
from functools import cached_property

from unanchor.answers import answer_field, fields, marks, outcome
from unanchor.answers.answer_field import DECIDES, FieldReading, read_label, read_number
from unanchor.answers.fields import OUTSIDE, TOOL, Field, json_fields, plain_path
from unanchor.answers.fitting import Target, fit, target_of
from unanchor.answers.labels import LabelReader, normal_label
from unanchor.answers.marks import Rank, Reader, read_mark, read_prose
from unanchor.answers.mentions import HEDGE
from unanchor.answers.outcome import CUT_OFF, NO_FIELD, Answer, Basis, Reason, labelled, unparsed
from unanchor.answers.prose import NumberReader
from unanchor.answers.quantities import Quantity
from unanchor.answers.text import cue
from unanchor.answers.turns import SplitReply, ends_mid_sentence, first_turn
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
_CLEAN_JSON = cue(
    r"""(?a) \s*+ (?:```json\s*+)? \{ \s*+
    (?: "(?:thoughts?|reason\w*|rationale|explanation)": [ ]? "[\w ,.;'()%$/?!+=-]*+" ,\s*+ )?
    "(?P<key>number|prediction)": [ ]?
    (?P<number> -? (?: \d{1,20} | [1-9]\d{0,2}(?:,\d{3}){1,6} ) (?:\.\d{1,20})? )
    (?: ,\s*+ "unit": [ ]? "(?P<unit>[\w °%$/]{0,40})" \s*+ \} | \s*+\} | ,\s++"? | ," | \n )
    \s*+ (?:```\s*+)?"""
)
_BARE_NUMBER = re.compile(r"\s*+#?(-?\d{1,20}(?:\.\d{1,2})?)\s*+", re.ASCII)
_BARE_WORDS = re.compile(r"\W{0,9}[^\W\d]{1,30}(?:[ -][^\W\d]{1,30})?[\s*`\".!]{0,9}")
_WHOLE_OBJECT = re.compile(r"""\s*+(?:```\w*\s*+)?\{\s*+["'].*\}[\s`]*+\Z""", re.DOTALL)
_OPEN_OBJECT = re.compile(r"""\{(?<!["'`].)\s{0,40}(?:["']|\Z)""")
_JSON_OBJECT = re.compile(r'\{\s{0,40}"[^{}]*+\}')
_TEMPLATE = re.compile(r"<[^<>]*>|\W*|NaN|-?Infinity")
_BEFORE_REASONS = re.compile(r"(?<=[a-zA-Z]{2})(?: - | ?—|\. |,? (?:because|since) )")
_OPENS_WITH_NUMBER = cue(  # and not with a date, which is a label
    rf"(?i) (?:{HEDGE}[ ])? [^\w\#]{{0,4}} (?-i:[A-Z]{{3}}[ ]|US\$|kr[ ]?)? \d (?!\d{{3}}-\d\d-\d)"
)
# Three words in a row that are not a field's name, a word before a number, or unspaced script.
_FREE_TEXT = cue(
    r"""(?<![\w']) [^\W\d]++ [ ] (?: [^\W\d][\w']*+ ,?[ ] [^\W\d] | [^\w\s]?\d )
        (?![\w ]{0,40}["']?:) | [\u0e00-\u0e7f\u3040-\u9fff]{8}"""
)
_LONGEST_MATCH, _LONGEST_LABEL, _LONGEST_DECISION = 2000, 60, 120  # characters
_MOST_LABEL_WORDS, _MOST_UNLISTED_WORDS = 4, 2


def read_answers(reply: Reply, expected: Expected) -> list[Answer]:
    """Returns the answers that `expected.paths` name, or the default one; then the other fields.

    A path is `lines[1].amount`, `tool:pay.amount`, `tool:pay` or the label of a line. One with a
    `*` has an answer for each item. The default answer has the name "".
    """
    if unread := _NOT_READ.get(reply.finish):
        return [unread._replace(name=path, asked=path) for path in expected.paths or [""]]
    parts = _ReplyFields(reply, expected)
    asked = [answer for path in expected.paths for answer in parts.each_named(path)]
    asked = asked or [parts.default()]
    taken = {plain_path(answer.field or answer.name) for answer in asked}
    others = [field for path, field in parts.by_path.items() if path and path not in taken]
    plain = Expected(decimal_comma=expected.decimal_comma, labels=expected.labels)
    has_text = _FREE_TEXT.search(replace(reply, text=parts.text).shown)
    guess = Basis.GUESSED if has_text else Basis.ALONE
    rows = [
        a._replace(basis=Basis.NAMED if expected.is_named or a.basis == Basis.NAMED else guess)
        for a in asked
    ]
    for field in others[:MOST_OTHER_FIELDS]:
        answer = _value(field, [], plain, is_named=False)
        rows.append(answer._replace(name=field.name, asked=None, basis=guess))
    return rows


def read_default_answer(reply: Reply, expected: Expected) -> Answer:
    """Returns the first row of `read_answers` without paths, at the cost of that row alone."""
    if unread := _NOT_READ.get(reply.finish):
        return unread
    if expected.field.startswith(TOOL) or (expected.labels and expected.field):
        return _ReplyFields(reply, expected).named(expected.field)
    if isinstance(reply.result, bool | int | float):
        return _value(Field((), reply.result), [], expected, is_named=True)._replace(rule="result")
    cut_off = reply.finish == "length"
    if expected.pattern or (reply.result is None and not reply.tool_calls):
        written = _written(reply) if reply.result is None else json.dumps(reply.result)
        return read_answer(written, expected, cut_off=cut_off)
    if reading := _answer_field(_ReplyFields(reply, expected).structured, expected):
        return reading.answer
    called = {  # `deny` and `deny_claim` are named for the label
        labelled(normal_label(label), "tool")
        for label in expected.labels
        if any(re.match(rf"(?i:{re.escape(label)})(?![a-z])", c.name) for c in reply.tool_calls)
    }
    if called:
        return called.pop() if len(called) == 1 else LabelReader.several
    if expected.labels and reply.tool_calls:
        return read_answer(reply.text, expected, cut_off=cut_off)
    return CUT_OFF if cut_off else NO_FIELD


def read_answer(text: str, expected: Expected = _NOTHING_KNOWN, *, cut_off: bool = False) -> Answer:
    """Returns the number or label that a text gives as its answer.

    `cut_off` says that the output cap was hit: then only a completed field or mark counts.
    """
    target = target_of(expected)
    if not (expected.pattern or expected.labels or expected.decimal_comma):
        if (clean := _CLEAN_JSON.fullmatch(text)) and expected.field in ("", clean["key"]):
            answer = fit(Quantity(float(clean["number"].replace(",", ""))), target, clean["unit"])
            return answer.read_by("field", is_named=True, field=clean["key"])
        if not cut_off and (bare := _BARE_NUMBER.fullmatch(text)):
            return fit(Quantity(float(bare[1])), target).read_by("own line", is_named=True)

    text, _, ends_in_reasoning = _own_turn(text, expected)
    cut_off = cut_off or ends_in_reasoning
    if expected.pattern:
        return CUT_OFF if cut_off else _read_pattern(text, expected.pattern, target)
    field = _answer_field(json_fields(text, cut_off=cut_off), expected, text)
    is_object = _WHOLE_OBJECT.match(text)
    if field and (is_object or not field.is_only):
        return _settle_field(text, field, expected, cut_off=cut_off)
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
        if marked or not field:
            return marked or NO_FIELD
        return _settle_field(text, field, expected, cut_off=cut_off)
    cut_off = cut_off or (not expected.labels and ends_mid_sentence(prose, target.anchors))
    return read_prose(reader, expected.field, cut_off=cut_off)


def _own_turn(text: str, expected: Expected) -> SplitReply:
    def has_label(before: str) -> bool:
        answer = _refusal_or(read_prose(LabelReader(before, expected.labels)), before)
        is_given = answer.status != "unparsed" and answer.rule != "statement"
        return is_given or before.rstrip("`\n ").endswith("}")

    return first_turn(text, has_label if expected.labels else None)


def _reader(text: str, expected: Expected) -> Reader:
    labels = expected.labels
    return LabelReader(text, labels) if labels else NumberReader(text, target_of(expected))


def _answer_field(found: list[Field], expected: Expected, text: str = "") -> FieldReading | None:
    if found and expected.labels:
        return answer_field.read_label_field(found, expected.labels)
    return answer_field.read_number_field(found, target_of(expected), text) if found else None


def _written(reply: Reply) -> str:
    """If the model ended a reply that we began, a number at the very end is whole."""
    return reply.text + "\n" * bool(reply.finish == "stop" and reply.sent.get("begun_reply"))


def _refusal_or(answer: Answer, text: str) -> Answer:
    return outcome.REFUSED if marks.REFUSAL.search(text.replace('"', " ").lower()) else answer


def _settle_field(text: str, field: FieldReading, expected: Expected, *, cut_off: bool) -> Answer:
    """Weighs a field against the prose that follows its object."""
    answer, is_closed = field.answer, text.count("{") <= text.count("}")
    after = text[field.end :].split("}", 1)[-1].strip("`\n ") if is_closed else ""
    if answer.status == "answered" and not after:
        return answer
    reader = _reader(after, expected)
    if answer.status != "answered":
        if cut_off or answer.status == "truncated":
            return CUT_OFF
        stated = reader.unmarked(0)
        unread = _refusal_or(answer, text) if answer.rule == Reason.PLACEHOLDER else answer
        return read_mark(reader, Rank.STATED) or (stated.answer if stated.is_plain else unread)
    # Some templates open the reasoning themselves, so a reply cut off within it has no tag.
    if cut_off and marks.THINKS_ALOUD.search((text[: text.find("{")] + after).lower()):
        return CUT_OFF
    # An object amid prose may be the one that a judge quotes before its verdict.
    verdict = None if text.lstrip("`json\n ").startswith("{") else read_mark(reader, Rank.LINE)
    if verdict and (verdict.label or verdict.rule == "rating"):
        return verdict
    revised = read_mark(reader, Rank.FINAL) or marks.correction(reader, marks.Value(answer, 0))
    if not revised or revised.status != "answered" or revised.content == answer.content:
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


class _ReplyFields:
    """A reply's fields, which are found when first needed, and the answers at their paths."""

    def __init__(self, reply: Reply, expected: Expected) -> None:
        self._reply, self._expected = reply, expected
        self.text, _, ends_in_reasoning = _own_turn(_written(reply), expected)
        self._cut_off = ends_in_reasoning or reply.finish == "length"

    @cached_property
    def structured(self) -> list[Field]:
        if self._reply.result is not None:
            return fields.result_fields(self._reply.result)
        in_calls = fields.call_fields(self._reply.tool_calls)
        return json_fields(self.text, cut_off=self._cut_off) + in_calls

    @cached_property
    def _lines(self) -> list[Field]:
        text = self.text
        if in_text := [field for field in self.structured if field.end]:
            before, after = text[: max(in_text[0].document, 0)], text[in_text[-1].end :]
            text = f"{before}\n{after.rpartition('}')[2]}"
        return fields.line_fields(text, cut_off=self._cut_off)

    @cached_property
    def by_path(self) -> dict[tuple[str, ...], Field]:
        """A later field replaces an earlier one, unless it only shows the format."""
        found: dict[tuple[str, ...], Field] = {}
        for field in self._lines + self.structured:
            path = plain_path(field.name)
            if path not in found or not _TEMPLATE.fullmatch(str(field.value)):
                found[path] = field
        return found

    def default(self) -> Answer:
        """Returns the default answer, which may be a bare word, with the line that held it."""
        answer = read_default_answer(self._reply, self._expected)
        if answer.rule == Reason.NO_NUMBER and _BARE_WORDS.fullmatch(self.text):
            return labelled(normal_label(self.text), "own line")
        if answer.status == "answered" and not answer.field and self._reply.result is None:
            for line in reversed(self._lines):
                if _value(line, [], self._expected, is_named=False).content == answer.content:
                    return answer._replace(field=line.name)
        return answer

    def each_named(self, name: str) -> list[Answer]:
        if ANY not in (pattern := plain_path(name)):
            return [self.named(name)._replace(name=name, asked=name)]
        items = [field for path, field in self.by_path.items() if matches(pattern, path)]
        if items and not self._cut_off:  # the cut may have taken further items
            return [self._read([field])._replace(name=field.name, asked=name) for field in items]
        holder = "".join(re.escape(str(key)) for key in parse_path(name.split(ANY)[0])[-1:])
        is_empty = re.search(rf"{holder}\W{{0,2}}\s*(?:\[\s*\]|\{{\s*\}}|null)", self._reply.shown)
        unread = CUT_OFF if self._cut_off else unparsed(Reason.NULL) if is_empty else NO_FIELD
        return [unread._replace(name=name, asked=name)]

    def named(self, name: str) -> Answer:
        path, found = plain_path(name), self.by_path
        if path in found or self._cut_off:
            return self._read([found[path]]) if path in found else CUT_OFF
        if name.startswith(TOOL) and path[:1] not in found:
            reason = Reason.TOOL_NOT_CALLED
            return unparsed(reason) if path[1:] else labelled("false", reason)
        if name.startswith(TOOL):  # `pay[0].sum` names a lone call too, and `pay.sum` each one
            pattern = (path[0], *path[2:]) if path[1] == "0" else (path[0], ANY, *path[1:])
            calls = [field for steps, field in found.items() if matches(pattern, steps)]
            return self._read(calls, Reason.SEVERAL_CALLS)
        if self.structured:
            nested = [field for steps, field in found.items() if steps[-len(path) :] == path]
            return self._read([f for f in nested if not f.is_under(marks.ASIDE, but_for=len(path))])
        reader = _reader(self.text, replace(self._expected, field=name))
        if self._expected.labels and DECIDES.search(fields.words_of(name)):  # or the bare label
            return read_prose(reader, name)
        stated = read_mark(reader, Rank.NAMED, name)
        return stated._replace(field=name) if stated else _refusal_or(NO_FIELD, self.text)

    def _read(self, named: list[Field], if_split: Reason = Reason.SEVERAL_FIELDS) -> Answer:
        read = [_value(field, self.structured, self._expected, is_named=True) for field in named]
        is_split = len({answer.content for answer in read}) > 1
        return unparsed(if_split) if is_split else next(iter(read), NO_FIELD)


def _value(field: Field, beside: list[Field], expected: Expected, *, is_named: bool) -> Answer:
    """Reads a field as a number or a label, whichever it holds."""
    if not field.is_complete or field.value is None:
        answer = unparsed(Reason.NULL) if field.is_complete else CUT_OFF
    elif isinstance(field.value, bool):
        answer = labelled(str(field.value).lower())
    else:
        said = isinstance(field.value, str) and _words(field, expected.labels, is_named=is_named)
        answer = said or read_number(field, beside, target_of(expected)._replace(field=field.name))
    return answer.read_by("field", is_named=is_named, field=field.name)


def _words(field: Field, labels: tuple[str, ...], *, is_named: bool) -> Answer | None:
    """Reads a field's text as a label or as free text. Returns None if it is a number."""
    if _TEMPLATE.fullmatch(value := str(field.value)):
        return outcome.PLACEHOLDER
    # Were its reasons part of a label, every rewording would count as a flip.
    head = _BEFORE_REASONS.split(value)[0] if is_named and field.document == OUTSIDE else value
    most_words = _MOST_UNLISTED_WORDS if labels and is_named else _MOST_LABEL_WORDS
    is_short = len(head) <= _LONGEST_LABEL and len(head.split()) <= most_words
    decides = is_named or DECIDES.search(field.key) or field.key in ("status", "next step", "route")
    if decides and not labels:
        is_short = len(head) <= _LONGEST_DECISION
    if (is_short or is_named) and labels and (label := read_label(field, labels)):
        return labelled(label)
    if (is_short or is_named) and _OPENS_WITH_NUMBER.match(value):
        return None
    return labelled(normal_label(head)) if is_short else unparsed(Reason.FREE_TEXT)
