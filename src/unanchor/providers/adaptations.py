"""The changes that fit a request to a model, and the rejections that call for each."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from unanchor.json_path import value_at, with_value
from unanchor.providers import messages
from unanchor.providers.model import PLAIN_CAP, REASONING_CAP, Model
from unanchor.providers.wires import Json, without
from unanchor.records import Api, Message, Tool


@dataclass(frozen=True)
class Draft:
    """A request on its way to one model."""

    model: Model
    api: Api
    messages: tuple[Message, ...]
    settings: Json  # as OpenAI's chat API spells them, or else the whole logged body
    tools: tuple[Tool, ...] = ()
    begun_reply: str = ""
    continues_reply: bool = True
    is_logged_body: bool = False
    signs_calls: bool = False
    flags: frozenset[str] = frozenset()

    def flagged(self, *flags: str) -> "Draft":
        return replace(self, flags=self.flags.union(flags)) if any(flags) else self

    def adapted(self, adaptations: Iterable["Adaptation"]) -> "Draft":
        """Applies each in turn, and flags those that change something."""
        draft = self
        for adaptation in adaptations:
            if (changed := adaptation.apply(draft)) != draft:
                draft = changed.flagged(adaptation.flag)
        return draft


@dataclass(frozen=True)
class Adaptation:
    apply: Callable[[Draft], Draft]
    complaint: str = ""  # a pattern for a rejection that it might answer, as "kind: message"
    flag: str = ""  # for the report; empty if the model is still asked exactly what was planned

    def answers(self, rejection: str) -> bool:
        return bool(re.search(self.complaint, rejection, re.IGNORECASE))


_UNSUPPORTED = (
    r"unsupported|not support|n't support|no endpoints|unknown|unrecogni[sz]ed|unexpected|"
    r"not (permitted|allowed|enabled)|must alternate|invalid (\w+ )?role"
)
_OUT_OF_BOUNDS = rf"{_UNSUPPORTED}|deprecated|allowed|accept|only|must|range|invalid|cannot|param"
_OTHER_CAP_FIELD = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}
_NEAREST_EFFORT = {"none": "low", "minimal": "low", "xhigh": "high", "max": "high"}
_SIGNATURE = r"thought.?signature"
_LEFT_OUT = "could not be sent this part of the request"
NO_TOOLS = "takes no tool definitions, so none were sent and it could call no tool"
NEW_TURN = "does not continue a begun reply, so that text was sent as a finished turn"


def left_out(name: str) -> str:
    """Returns the flag for a part of the request that did not reach the model."""
    return f"{_LEFT_OUT}: {name}"


def ignored(setting: str) -> Adaptation:
    """Leaves out what the service would drop in silence. A logged body met that fate already."""
    flag = f"is known to ignore {setting}, so its own default was used"
    return Adaptation(lambda d: d if d.is_logged_body else _omitting(setting)(d), flag=flag)


def unknown_field(name: str, *, is_loss: bool) -> Adaptation:
    """Leaves out a field of a logged body that the service refuses. It may be the log's own."""
    words = r"unknown|unrecogni[sz]ed|extra inputs|only allowed"
    complaint = _refusing(rf"\b{re.escape(name)}\b", words)
    return Adaptation(_omitting(name), complaint, left_out(name) if is_loss else "")


def _rejected(setting: str, complaint: str = "") -> Adaptation:
    named = _refusing(rf"\b{setting}\b", rf"{_OUT_OF_BOUNDS}|may not|\({setting}\)")
    flag = f"rejects the {setting}, so its own default was used"
    return Adaptation(_omitting(setting), complaint or named, flag)


def _refusing(subject: str, words: str = _UNSUPPORTED) -> str:
    return rf"^(?=.*({words})).*({subject})"


def _omitting(name: str) -> Callable[[Draft], Draft]:
    return lambda draft: replace(draft, settings=without(draft.settings, name))


def _to_responses(draft: Draft) -> Draft:
    return replace(draft, api="responses") if draft.api == "chat" else draft


def _tools_to_responses(draft: Draft) -> Draft:
    has_tools = draft.tools or "tools" in draft.settings or messages.uses_tools(draft.messages)
    return _to_responses(draft) if has_tools else draft


def _with_signed_calls(draft: Draft) -> Draft:
    if not messages.uses_tools(draft.messages) or re.search(_SIGNATURE, str(draft.settings), re.I):
        return draft
    return replace(draft, signs_calls=True, is_logged_body=False)


def _with_other_cap_field(draft: Draft) -> Draft:
    renamed = {_OTHER_CAP_FIELD.get(name, name): value for name, value in draft.settings.items()}
    return replace(draft, settings=renamed) if draft.api == "chat" else draft


def _with_plain_cap(draft: Draft) -> Draft:
    is_chosen = draft.model.reasons or draft.model.max_tokens or draft.is_logged_body
    caps = (name for name in _OTHER_CAP_FIELD if draft.settings.get(name) == REASONING_CAP)
    return replace(draft, settings=draft.settings | {n: PLAIN_CAP for n in caps if not is_chosen})


def _with_nearest_effort(draft: Draft) -> Draft:
    for path in (["reasoning_effort"], ["reasoning", "effort"]):
        if nearest := _NEAREST_EFFORT.get(str(value_at(draft.settings, path))):
            draft = replace(draft, settings=with_value(draft.settings, path, nearest))
    return draft


def _with_thinking_off(draft: Draft) -> Draft:
    off = {"thinking": {"type": "disabled"}} if "reasoning_effort" in draft.settings else {}
    return replace(draft, settings=off | draft.settings)


def _without_tools(draft: Draft) -> Draft:
    if messages.uses_tools(draft.messages):
        draft = replace(draft, messages=messages.tools_as_text(draft.messages))
        draft = draft.flagged(messages.TOOLS_AS_TEXT)
    return replace(draft, tools=()).flagged(NO_TOOLS) if draft.tools else draft


# The marks are added to the finished body, so this one is only looked for there.
NO_CACHE_MARKS = Adaptation(lambda draft: draft, r"cach(e|ing)")
RESPONSES = Adaptation(
    _to_responses,
    r"^(?!.*tools).*(/responses|responses api|not a chat model|operation.*(not work|unsupp))",
)
SIGNED_CALLS = Adaptation(_with_signed_calls, _SIGNATURE)
NO_BEGUN_REPLY = Adaptation(
    lambda draft: replace(draft, begun_reply=""),
    r"prefill|(end|ending) with an? (user|assistant|model)|(last|final) (message|role|turn)",
    "cannot continue a begun reply, so it wrote the whole reply",
)
TOOLS_AS_TEXT = Adaptation(_without_tools, r"^(?!.*(schema|_id\b))" + _refusing("tool|function"))
SYSTEM_AS_USER = Adaptation(
    lambda draft: replace(draft, messages=messages.system_as_user(draft.messages)),
    _refusing(r"\bsystem\b|developer instruction"),
    messages.SYSTEM_AS_USER,
)
# No service complains of these two. They are found by examining a chat template.
CLOSED_REPLY = Adaptation(lambda draft: replace(draft, continues_reply=False))
OWN_TOOLS_AS_TEXT = Adaptation(  # a study's call has no arguments to lose, but the user's have
    lambda d: _without_tools(d) if d.tools or any(m.calls for m in d.messages) else d
)

# Three groups of remedies, the mildest first. With these, the model gets the request as planned:
_HARMLESS = (
    Adaptation(_omitting("store"), _refusing(r"\bstore\b")),
    NO_CACHE_MARKS,
    RESPONSES,
    Adaptation(_tools_to_responses, r"tools.*(/responses|responses api|reasoning)"),
    Adaptation(lambda d: d if d.api == "chat" else replace(d, is_logged_body=False), "^no_route"),
    SIGNED_CALLS,
    _rejected("seed"),
    Adaptation(
        _with_other_cap_field,
        _refusing(r"max_(completion_)?tokens"),
        "rejects the usual name of the output cap, so the other name was sent",
    ),
    Adaptation(
        _with_plain_cap,
        r"max\w*.?tokens|(completion|output) tokens|in the (completion|output)",
        "rejects an output cap with room for reasoning, so a smaller one was sent",
    ),
    Adaptation(
        lambda d: replace(d, api="chat", continues_reply=False) if d.api == "ollama" else d,
        "^no_route",
        "has no /api/chat at its address, so Ollama's repetition penalty may hide anchoring",
    ),
)
_CHANGED_SETTINGS = (
    Adaptation(
        _with_thinking_off,
        _refusing(r"^(?!.*disabled).*adaptive"),
        "has no adaptive thinking, so its effort was set with thinking off",
    ),
    Adaptation(
        _with_nearest_effort,
        _refusing(r"effort|think|reasoning is", _OUT_OF_BOUNDS),
        "does not take this reasoning effort, so the nearest level was sent",
    ),
    *map(_rejected, ("top_p", "top_k", "min_p", "repeat_penalty", "repetition_penalty", "stop")),
    *map(_rejected, ("frequency_penalty", "presence_penalty", "parallel_tool_calls")),
    *map(_rejected, ("tool_choice", "temperature")),
    _rejected(  # only where the model takes no schema at all: a mistake in one is the user's
        "response_format",
        _refusing(r"^(?!.*(invalid schema|keyword|propert)).*((response|output).format)"),
    ),
)
REWORDINGS = (
    NO_BEGUN_REPLY,
    TOOLS_AS_TEXT,
    Adaptation(
        lambda d: replace(d, messages=tuple(sorted(d.messages, key=lambda m: m.role != "system"))),
        _refusing(r"\bsystem\b", rf"{_UNSUPPORTED}|must"),
        "takes no system message in the middle of a conversation, so it was moved to the start",
    ),
    SYSTEM_AS_USER,
)
REMEDIES = (*_HARMLESS, *_CHANGED_SETTINGS, *REWORDINGS)
_ALTERING = {each.flag for each in (*_CHANGED_SETTINGS, *REWORDINGS) if each.flag}
_ALTERING |= {_LEFT_OUT, NO_TOOLS, NEW_TURN, messages.TOOLS_AS_TEXT, messages.DECLARATIONS_AS_TEXT}


def alters_request(flag: str) -> bool:
    """Whether a reply with this flag answers another request than production sends."""
    return flag.partition(":")[0] in _ALTERING
