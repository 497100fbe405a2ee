"""What a reply is expected to hold, and what was read from it."""

from dataclasses import dataclass

from unanchor.records import Status


@dataclass(frozen=True, slots=True)
class Expected:
    """What is known about the question. Every part is optional."""

    unit: str = ""  # free text; under a clock unit such as HH:MM, answers are in the smaller unit
    question: str = ""  # searched for "in millions" or "in °F" when there is no unit
    field: str = ""  # a JSON field, dotted path or line label; empty: `number` and its synonyms
    pattern: str = ""  # a regular expression that alone decides where the answer stands
    anchors: tuple[float, ...] = ()  # numbers that the prompt showed, which a reply may quote
    decimal_comma: bool = False  # so that 1.200 in prose is twelve hundred


@dataclass(frozen=True, slots=True)
class Answer:
    """The number in a reply, or why there is none."""

    value: float | None  # finite when `status` is "answered", otherwise None
    status: Status
    rule: str  # the rule that read the number, or the reason that none was read


def unparsed(reason: str) -> Answer:
    return Answer(None, "unparsed", reason)


CUT_OFF = Answer(None, "truncated", "cut off")
REFUSED = Answer(None, "refused", "refusal")
NO_NUMBER = unparsed("no number")
SEVERAL = unparsed("several numbers")
UNSTATED = unparsed("no stated answer")
