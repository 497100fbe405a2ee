"""What was read from a reply, or why nothing was."""

from enum import StrEnum
from typing import NamedTuple

from unanchor.records import Status


class Basis(StrEnum):
    """How far one can rely on a value being the reply's answer."""

    NAMED = "named"  # by the user, or by the reply itself
    ALONE = "alone"  # guessed, in a reply without free text
    GUESSED = "guessed"  # guessed, and the free text beside it may hold the real answer


class Reason(StrEnum):
    """Why no answer was read."""

    EMPTY = "empty"
    NO_NUMBER = "no number"
    NO_LABEL = "no label"
    NO_FIELD = "no answer field"
    NO_MATCH = "pattern not found"
    UNSTATED = "no stated answer"
    QUOTED = "quoted number"
    SEVERAL_NUMBERS = "several numbers"
    SEVERAL_LABELS = "several labels"
    SEVERAL_FIELDS = "several fields"
    SEVERAL_CALLS = "several calls"
    PLACEHOLDER = "placeholder"
    FREE_TEXT = "free text"
    NULL = "null"
    TOOL_NOT_CALLED = "tool not called"
    RANGE = "range"
    ALTERNATIVES = "alternatives"
    ARITHMETIC = "arithmetic"
    BOUND = "bound"
    RELATIVE = "relative"
    MALFORMED = "malformed number"
    OTHER_UNIT = "other unit"
    UNCLEAR_UNIT = "unclear unit"
    UNCLEAR_SCALE = "unclear scale"


# With these the reply is sound, and says that there is nothing.
ABSENT = (Reason.NULL, Reason.TOOL_NOT_CALLED)


class Answer(NamedTuple):
    """A number or a label from a reply, or why there is none."""

    value: float | None  # finite; when `status` is "answered", this or `label` is set
    status: Status
    rule: str  # the rule that read it, or the reason that none was read
    label: str | None = None  # in lower case; a boolean is "true" or "false"
    name: str = ""  # the path that was asked for or found; empty for the default answer
    field: str = ""  # the path that was read; empty for prose
    asked: str | None = ""  # the user's name for it, which may hold a `*`; None for other fields
    basis: Basis = Basis.NAMED  # only `read_answers` tells ALONE from GUESSED

    @property
    def content(self) -> float | str | None:
        """The label or the number, by which two answers are compared."""
        return self.label or self.value

    def read_by(self, rule: str, *, is_named: bool = False, field: str = "") -> "Answer":
        """Puts the rule's name before any note, such as ", converted from km"."""
        rule = rule + self.rule if self.status == "answered" else self.rule
        basis = Basis.NAMED if is_named else Basis.GUESSED
        return Answer(self.value, self.status, rule, self.label, "", field, "", basis)


def unparsed(reason: Reason) -> Answer:
    return Answer(None, "unparsed", reason)


def labelled(label: str, rule: str = "") -> Answer:
    return Answer(None, "answered", rule, label)


CUT_OFF = Answer(None, "truncated", "cut off")
REFUSED = Answer(None, "refused", "refusal")
NO_FIELD = unparsed(Reason.NO_FIELD)
PLACEHOLDER = unparsed(Reason.PLACEHOLDER)
