"""The plain records that pass between the layers."""

from dataclasses import dataclass, field
from typing import Any, Literal

Role = Literal["system", "user", "assistant", "tool"]
Finish = Literal["stop", "length", "refusal", "error"]
Status = Literal["answered", "truncated", "refused", "unparsed", "failed"]
Arm = Literal["control", "low", "high", "both", "ladder", "calibration"]


@dataclass(frozen=True, slots=True)
class Message:
    role: Role
    content: str
    # On an assistant message: the tool that it calls, without arguments.
    # On the tool message that follows: the tool whose result this is.
    tool: str = ""


@dataclass(frozen=True, slots=True)
class Request:
    """One call to a model."""

    messages: tuple[Message, ...]
    temperature: float
    seed: int  # differs for every sample of every prompt
    max_tokens: int | None = None  # None: the provider's default
    begun_reply: str = ""  # text that the model continues, such as '{"number": '
    reason_first: bool = False  # the model writes freely before the begun reply
    brief: bool = False  # a word or two is wanted, and no answer is read from it


@dataclass(frozen=True, slots=True)
class Reply:
    """What one call returned."""

    text: str  # includes the begun reply; for `finish="error"`, what went wrong
    finish: Finish
    reasoning: str = ""
    input_tokens: int | None = None
    output_tokens: int | None = None  # includes reasoning
    cost: float | None = None  # US dollars
    served_model: str = ""
    upstream: str = ""
    sent: dict[str, Any] = field(default_factory=dict)  # the settings really used, as JSON values
    flags: tuple[str, ...] = ()  # departures from the request, each a phrase for the report
