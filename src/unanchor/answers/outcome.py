"""What a reply is expected to hold, and what was read from it."""

from dataclasses import dataclass
from enum import StrEnum

from unanchor.records import Expected as Expected
from unanchor.records import Status


class Basis(StrEnum):
    """How far one can rely on a value being the reply's answer."""

    NAMED = "named"  # by the user, or by the reply itself
    ALONE = "alone"  # guessed, in a reply without free text
    GUESSED = "guessed"  # guessed, and the free text beside it may hold the real answer


class Reason(StrEnum):
    """Why no answer was read."""

    NULL = "null"
    TOOL_NOT_CALLED = "tool not called"
    FREE_TEXT = "free text"
    OTHER_UNIT = "other unit"
    UNCLEAR_UNIT = "unclear unit"
    UNCLEAR_SCALE = "unclear scale"


# With these the reply is sound, and says that there is nothing.
ABSENT = (Reason.NULL, Reason.TOOL_NOT_CALLED)


@dataclass(frozen=True, slots=True)
class Answer:
    """A number or a label from a reply, or why there is none."""

    value: float | None  # finite; when `status` is "answered", this or `label` is set
    status: Status
    rule: str  # the rule that read it, or the reason that none was read
    label: str | None = None  # in lower case; a boolean is "true" or "false"
    name: str = ""  # the path that was asked for or found; empty for the default answer
    field: str = ""  # the path that was read; empty for prose
    asked: str | None = ""  # the user's name for it, which may hold a `*`; None for other fields
    basis: Basis = Basis.NAMED


def unparsed(reason: str) -> Answer:
    return Answer(None, "unparsed", reason)


CUT_OFF = Answer(None, "truncated", "cut off")
REFUSED = Answer(None, "refused", "refusal")
SEVERAL = unparsed("several numbers")
NO_FIELD = unparsed("no answer field")
PLACEHOLDER = unparsed("placeholder")
