"""Finds the option that would read replies which went unread."""

import re
import shlex
from collections.abc import Iterable
from itertools import islice

from unanchor.answers.fields import words_of
from unanchor.answers.labels import normal_label
from unanchor.answers.marks import ASIDE
from unanchor.answers.replies import read_answers, read_default_answer
from unanchor.answers.turns import first_turn
from unanchor.json_path import matches, parse_path
from unanchor.records import Expected, Reply, ToolCall

_FIELD_OPTIONS = {"audit": "--answer", "import": "--answer-field"}
_MOST_REPLIES = 50
_MOST_LABELS = 5
_SHOWN_CALL = re.compile(r"^([\w.-]{1,64})\((\{.*\})\)$", re.MULTILINE)
_OPENING_WORDS = re.compile(r"\W{0,6}([^\W\d]{1,20}(?: [^\W\d]{1,20})?)\**(?:[.,!\n]| ?[—-] |\Z)")
_ITEM = re.compile(r"(?:\[\d+\]|(?P<key>\.[^.\[]+))(?=\.[^.]+\Z)")  # the step before the last key
_SAYS_NOTHING = {"error", "none", "null", "unknown", "sorry", "sure", "well", "hmm", "okay", "ok"}


def suggest_answer(replies: Iterable[str | None], kind: str) -> str:
    """Returns a sentence such as " Try --answer payout.", or "" if no option reads half of them.

    Args:
        replies: as a trial's `reply` shows them. Only the first 50 are looked at.
        kind: of the folder. Only an audit's answer can be a label.
    """
    sample = [_as_reply(text or "") for text in islice(replies, _MOST_REPLIES)]
    if path := _common_field(sample, is_audit=kind == "audit"):
        return f" Try {_FIELD_OPTIONS.get(kind, 'answer_field:')} {shlex.quote(path)}."
    labels = _opening_labels(sample)
    if kind == "audit" and len(labels) > 1:
        read = [read_default_answer(reply, Expected(labels=labels)).label for reply in sample]
        if 2 * sum(map(bool, read)) >= len(sample):
            return f" Try --labels {shlex.quote(','.join(labels))}."
    return ""


def _as_reply(shown: str) -> Reply:
    calls = tuple(ToolCall("", *call) for call in _SHOWN_CALL.findall(shown))
    return Reply(_SHOWN_CALL.sub("", shown), "stop", tool_calls=calls)


def _common_field(sample: list[Reply], *, is_audit: bool) -> str:
    """Returns a path that half of the replies fill. A deep one more often echoes the input."""
    found = [
        (number, row)
        for number, reply in enumerate(sample)
        for row in read_answers(reply, Expected())
        if row.value is not None
        or (is_audit and row.label and row.field.count(":") <= row.field.count("."))
        if row.field and row.field.isprintable() and not ASIDE.search(words_of(row.field))
    ]
    for _, row in sorted(found, key=lambda pair: (pair[1].field.count("."), pair[1].value is None)):
        wide = _ITEM.sub(lambda item: ".*" if item["key"] else "[*]", row.field)
        pattern = parse_path(wide)
        alike = [(n, each.field) for n, each in found if matches(pattern, parse_path(each.field))]
        if 2 * len(dict(alike)) >= len(sample):
            has_items = is_audit and len({path for _, path in alike}) > 1
            return wide if has_items else row.field.removeprefix("[0].")
    return ""


def _opening_labels(sample: list[Reply]) -> tuple[str, ...]:
    openings = (_OPENING_WORDS.match(first_turn(reply.text).text) for reply in sample)
    words = {normal_label(found[1]) for found in openings if found} - _SAYS_NOTHING
    return tuple(sorted(words)) if len(words) <= _MOST_LABELS else ()
