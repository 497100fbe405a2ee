"""Finds the option that would read replies which went unread."""

import re
import shlex
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice

from unanchor.answers.cues import NOT_AN_ESTIMATE
from unanchor.answers.labels import normal_label
from unanchor.answers.outcome import Expected
from unanchor.answers.replies import read_answers, read_default_answer
from unanchor.answers.turns import first_turn
from unanchor.records import Reply, ToolCall

_FIELD_OPTIONS = {"audit": "--answer", "import": "--answer-field"}
_MOST_REPLIES = 50
_MOST_LABELS = 5
_SHOWN_CALL = re.compile(r"^([\w.-]{1,64})\((\{.*\})\)$", re.MULTILINE)
_OPENING_WORDS = re.compile(r"\W{0,6}([^\W\d]{1,20}(?: [^\W\d]{1,20})?)\**(?:[.,!\n]| ?[—-] |\Z)")
_SAYS_NOTHING = {"error", "none", "null", "unknown", "sorry", "sure", "well", "hmm", "okay", "ok"}


def suggest_answer(replies: Iterable[str | None], kind: str) -> str:
    """A sentence such as " Try --answer payout.", if that reads half of `replies`; else empty.

    Args:
        replies: as a trial's `reply` shows them. Only the first 50 are looked at.
        kind: of the folder. Only an audit's answer can be a label.
    """
    sample = [_as_reply(text or "") for text in islice(replies, _MOST_REPLIES)]
    for name, is_number in _common_fields(sample):
        if (is_number or kind == "audit") and name.isprintable():
            return f" Try {_FIELD_OPTIONS.get(kind, 'answer_field:')} {shlex.quote(name)}."
    labels = _opening_labels(sample)
    if kind == "audit" and len(labels) > 1:
        read = [read_default_answer(reply, Expected(labels=labels)).label for reply in sample]
        if 2 * sum(map(bool, read)) >= len(sample):
            return f" Try --labels {shlex.quote(','.join(labels))}."
    return ""


def _as_reply(shown: str) -> Reply:
    calls = tuple(ToolCall("", *call) for call in _SHOWN_CALL.findall(shown))
    return Reply(_SHOWN_CALL.sub("", shown), "stop", tool_calls=calls)


def _common_fields(sample: list[Reply]) -> Iterator[tuple[str, bool]]:
    """The fields that half of the replies fill: numbers, then labels, each the commonest first."""
    filled = Counter(
        (answer.field, answer.value is not None)
        for reply in sample
        for answer in read_answers(reply, Expected())
        if answer.status == "answered" and answer.field and not NOT_AN_ESTIMATE.search(answer.field)
    )
    common = [field for field, count in filled.most_common() if 2 * count >= len(sample)]
    yield from sorted(common, key=lambda field: not field[1])


def _opening_labels(sample: list[Reply]) -> tuple[str, ...]:
    openings = (_OPENING_WORDS.match(first_turn(reply.text).text) for reply in sample)
    words = {normal_label(found[1]) for found in openings if found} - _SAYS_NOTHING
    return tuple(sorted(words)) if len(words) <= _MOST_LABELS else ()
