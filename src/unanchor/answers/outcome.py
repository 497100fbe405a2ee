"""What a reply is expected to hold, and what was read from it."""

from dataclasses import dataclass

from unanchor.records import Expected as Expected
from unanchor.records import Status


@dataclass(frozen=True, slots=True)
class Answer:
    """A number or a label from a reply, or why there is none."""

    value: float | None  # finite; when `status` is "answered", this or `label` is set
    status: Status
    rule: str  # the rule that read it, or the reason that none was read
    label: str | None = None  # in lower case; a boolean is "true" or "false"
    name: str = ""  # the path that was asked for or found; empty for the default answer
    field: str = ""  # the path that was read; empty for prose


def unparsed(reason: str) -> Answer:
    return Answer(None, "unparsed", reason)


CUT_OFF = Answer(None, "truncated", "cut off")
REFUSED = Answer(None, "refused", "refusal")
SEVERAL = unparsed("several numbers")
NO_FIELD = unparsed("no answer field")
PLACEHOLDER = unparsed("placeholder")
