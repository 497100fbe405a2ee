"""The changes that fit a request to a model, and the rejections that call for each."""

import re
from dataclasses import dataclass

from unanchor.providers import messages
from unanchor.providers.faults import Fault, FaultKind


@dataclass(frozen=True)
class Adaptation:
    flag: str  # for the report; empty if the model is still asked exactly what was planned
    complaint: str = ""  # a pattern for the rejections that it might answer
    omits: str = ""  # the setting that it leaves out
    fault: FaultKind | None = None  # the kind that it answers, whatever the words

    def answers(self, fault: Fault) -> bool:
        if self.fault:
            return fault.kind == self.fault
        return bool(re.search(self.complaint, fault.complaint, re.IGNORECASE))


_UNSUPPORTED = (
    r"unsupported|not support|n't support|no endpoints|unknown|unrecogni[sz]ed|unexpected|"
    r"not (permitted|allowed|enabled)|must alternate|invalid (\w+ )?role"
)
_LEFT_OUT = "could not be sent this part of the request"
_OUT_OF_BOUNDS = r"deprecated|allowed|accept|only|must|range|invalid|cannot|may not|param"


def _refusing(subject: str, words: str = _UNSUPPORTED) -> str:
    return rf"^(?=.*({words})).*({subject})"


def left_out(name: str) -> str:
    """Returns the flag for a part of the request that did not reach the model."""
    return f"{_LEFT_OUT}: {name}"


def unknown_field(name: str, *, is_loss: bool) -> Adaptation:
    """For a field of a logged body that the service refuses. It may be the log's own."""
    words = r"unknown|unrecogni[sz]ed|extra inputs|only allowed"
    complaint = _refusing(rf"\b{re.escape(name)}\b", words)
    return Adaptation(left_out(name) if is_loss else "", complaint, name)


def _leaving_out(setting: str, complaint: str = "") -> Adaptation:
    named = _refusing(rf"\b{setting}\b", rf"{_UNSUPPORTED}|{_OUT_OF_BOUNDS}|\({setting}\)")
    flag = f"rejects the {setting}, so its own default was used"
    return Adaptation(flag, complaint or named, setting)


def ignoring(setting: str) -> Adaptation:
    """For a setting that the service would drop without complaint."""
    return Adaptation(f"is known to ignore {setting}, so its own default was used", omits=setting)


RESPONSES = Adaptation(
    "", r"^(?!.*tools).*(/responses|responses api|not a chat model|operation.*(not work|unsupp))"
)
RESPONSES_FOR_TOOLS = Adaptation("", r"tools.*(/responses|responses api|reasoning)")
TRANSLATED = Adaptation("", fault="no_route")  # it lacks the log's API
NO_STORE = Adaptation("", _refusing(r"\bstore\b"))
NO_CACHE_MARKS = Adaptation("", r"cach(e|ing)")
NO_ADAPTIVE_THINKING = Adaptation(
    "has no adaptive thinking, so its effort was set with thinking off", _refusing("adaptive")
)
NEAREST_EFFORT = Adaptation(
    "does not take this reasoning effort, so the nearest level was sent",
    _refusing(r"effort|think", rf"{_UNSUPPORTED}|{_OUT_OF_BOUNDS}"),
)
SIGNED_CALLS = Adaptation("", r"thought.?signature")
OLLAMA_AS_OPENAI = Adaptation(
    "has no /api/chat at its address, so Ollama's repetition penalty may hide anchoring",
    fault="no_route",
)
OTHER_CAP_FIELD = Adaptation(
    "rejects the usual name of the output cap, so the other name was sent",
    _refusing(r"max_(completion_)?tokens"),
)
PLAIN_CAP = Adaptation(
    "rejects an output cap with room for reasoning, so a smaller one was sent",
    r"max\w*.?tokens|(completion|output) tokens|in the (completion|output)",
)
NO_BEGUN_REPLY = Adaptation(
    "cannot continue a begun reply, so it wrote the whole reply",
    r"prefill|(end|ending) with an? (user|assistant|model)|(last|final) (message|role|turn)",
)
TOOLS_AS_TEXT = Adaptation(
    messages.TOOLS_AS_TEXT, _refusing(r"^(?!.*(schema|_id\b)).*(tool|function.?call)")
)
SYSTEM_FIRST = Adaptation(
    "takes no system message in the middle of a conversation, so it was moved to the start",
    _refusing(r"\bsystem\b", rf"{_UNSUPPORTED}|must"),
)
SYSTEM_AS_USER = Adaptation(messages.SYSTEM_AS_USER, _refusing(r"\bsystem\b|developer instruction"))
# These are never complained of: they are known, or found by examining the model.
OWN_TOOLS_AS_TEXT = Adaptation("")  # a study's call has no arguments to lose, but the user's have
NEW_TURN = Adaptation("does not continue a begun reply, so that text was sent as a finished turn")

_DISPENSABLE = (
    *("top_p", "top_k", "min_p", "seed", "repeat_penalty", "repetition_penalty"),
    *("frequency_penalty", "presence_penalty", "stop", "parallel_tool_calls", "tool_choice"),
    "temperature",
)
_REMEDIES = (  # the mildest first
    NO_STORE,
    NO_CACHE_MARKS,
    RESPONSES,
    RESPONSES_FOR_TOOLS,
    SIGNED_CALLS,
    OTHER_CAP_FIELD,
    NEAREST_EFFORT,
    NO_ADAPTIVE_THINKING,
    *map(_leaving_out, _DISPENSABLE),
    # Only where the model takes no schema at all: a mistake in one is the user's to mend.
    _leaving_out(
        "response_format",
        _refusing(r"^(?!.*(invalid schema|keyword|propert)).*((response|output).format)"),
    ),
    PLAIN_CAP,
    NO_BEGUN_REPLY,
    TOOLS_AS_TEXT,
    SYSTEM_FIRST,
    SYSTEM_AS_USER,
    OLLAMA_AS_OPENAI,
)
REWORDINGS = (NO_BEGUN_REPLY, TOOLS_AS_TEXT, SYSTEM_FIRST, SYSTEM_AS_USER)
_ALTERING = {
    *(each.flag for each in (*REWORDINGS, NEW_TURN, NEAREST_EFFORT, NO_ADAPTIVE_THINKING)),
    *(each.flag for each in _REMEDIES if each.omits not in ("", "seed")),
    *(_LEFT_OUT, messages.NO_TOOLS),
}


def alters_request(flag: str) -> bool:
    """Whether a reply with this flag answers another request than production sends."""
    return flag.partition(":")[0] in _ALTERING


def remedies(fault: Fault) -> list[Adaptation]:
    """Returns the adaptations that might answer a service's rejection."""
    return [each for each in _REMEDIES if each.answers(fault)]
