"""Undoes what a logger did to a request, or says why that cannot be done."""

import json
import re
from collections.abc import Mapping
from typing import Any

from unanchor.audit.logs.layouts import DATA, PROMPT_FIELDS, Found, Record, nested, unpacked
from unanchor.audit.logs.settings import as_parts, is_inert, is_request_field, typed
from unanchor.audit.messages import UnusableError, is_message

# By the id of each response of the Responses API: the request, and the output that it got.
Outputs = Mapping[str, tuple[Record, list[Any]]]
SHORTENED = "the logger redacted or shortened its text"
_UNUSABLE = {  # field: its pattern, and the reason
    "previous_response_id": (".", "its history is behind previous_response_id"),
    "conversation": (r"\bconv_", "its history is in a conversation that OpenAI stores"),
    "prompt": (r"\bpmpt_", "its prompt is a template that OpenAI stores"),
    "is_truncated": ("(?i)true", SHORTENED),
    "mcp_servers": (r"\w", "the service itself would run its MCP tools"),
    "tools": (r"""['"]type['"]: ?['"]mcp['"]""", "the service itself would run its MCP tools"),
}
_NUMBERS = ("temperature", "top_p", "max_tokens")  # which an export may write as text or as NaN
# What a client is given beside the body. Those that choose an API's version go as headers.
_CLIENTS_OWN = re.compile(r"extra_(body|query)|\w*headers|betas|timeout|api_(key|base)|base_url")
# An object with one of these is a record about a request, and not the body alone.
_RECORD_KEY = re.compile(
    r"(.*_)?(id|at|ts|ms|name|tags?|time|timestamp|date|created|response|output|completion|reply"
    r"|answer|result|usage|latency|duration|cost|status|error|label|truth|email)|.*[a-z]Id|row"
    r"|((prompt|completion|input|output|total)_)?tokens|provider|type|event|level"
    r"|(.*_)?(success|ok|attempts?|version|cached|hit)"
)
_CUT_OFF = re.compile(r"""\s*"?[\[{][\s\[{]*\\?["'](role|messages|lc|type|content|model)\b""")
_TRANSCRIPT = re.compile(r"\s*(Human: |(system|user): |(?i:system:.*\n(user|human):)|<\|)", re.S)


def as_sent(found: Found, outputs: Outputs) -> tuple[list[Record], Record]:
    """Returns each request's fields, and the unknown fields that were taken for the log's own.

    Most entries hold one request, but LangChain logs a batch as one run.
    """
    own, ignored = (found.own, {}) if found.is_body else _request_fields(found.own)
    own = _with_history(own, outputs)
    for name, (mark, reason) in _UNUSABLE.items():
        if (value := own.get(name) or found.beside.get(name)) and re.search(mark, str(value)):
            raise UnusableError(reason)
    key = prompt_field(own)
    if found.is_body and key == "prompt":
        raise UnusableError("it is a raw completion, which no chat API takes")
    if found.is_body:
        return [own], ignored
    if ignored and isinstance(own[key], str) and "model" not in own:  # a template's variables
        raise UnusableError(DATA)
    rest = {name: value for name, value in own.items() if name != key}
    return [rest | prompt for prompt in _prompts(key, own[key], found.is_trace)], ignored


def prompt_field(own: Record) -> str:
    """Returns the name of the field that holds the prompt."""
    if key := next(filter(own.get, PROMPT_FIELDS), None):
        return key
    raise UnusableError("no prompt was logged")


def _request_fields(logged: Record) -> tuple[Record, Record]:
    """A body is sent with every field. Of a record, only those that some API knows are sent."""
    extra = extra if isinstance(extra := unpacked(logged.get("extra_body")), dict) else {}
    own = {k: v for k, v in logged.items() if v is not None and not _CLIENTS_OWN.fullmatch(k)}
    unknown = {name for name in own if not is_request_field(name)}
    if isinstance(own.get("provider"), str):  # OpenRouter's is an object
        unknown.add("provider")
    if "model" in own and not any(map(_RECORD_KEY.fullmatch, unknown)):
        numbers = {name: own.pop(name) for name in _NUMBERS if name in own}
        return own | typed(numbers) | extra, {}
    if "messages" in own:  # beside them, these are a data set's columns
        unknown |= own.keys() & {"instructions", "text", *PROMPT_FIELDS[1:]}
    sent = {k: v for k, v in own.items() if k == "model" or not (k in unknown or is_inert(k))}
    ignored = {k: own[k] for k in unknown if not (_RECORD_KEY.fullmatch(k) or is_inert(k))}
    return typed(sent) | extra, typed(ignored)


def _with_history(own: Record, outputs: Outputs) -> Record:
    """Returns a Responses request with the turns behind previous_response_id written out."""
    key, earlier = own.get("previous_response_id", ""), dict[str, list[Any]]()
    while key in outputs and key not in earlier:
        request, output = outputs[key]
        earlier[key] = [*_as_turns(request.get("input")), *output]
        key = request.get("previous_response_id")
    if key or not earlier:
        return own
    history = [item for items in reversed(earlier.values()) for item in items]
    rest = {name: value for name, value in own.items() if name != "previous_response_id"}
    return rest | {"input": history + _as_turns(own.get("input"))}


def _as_turns(given: Any) -> list[Any]:
    return [{"role": "user", "content": given}] if isinstance(given, str) else list(given or ())


def _prompts(key: str, logged: Any, is_trace: bool) -> list[Record]:
    """Returns each prompt under the field of the API that it is written for."""
    prompt = unpacked(logged)
    listed = nested(prompt) if isinstance(prompt, list) else [prompt]
    if key == "prompts":
        return [{"messages": _as_turns(_lone_text(text))} for text in listed]
    is_batch = isinstance(listed[0], list) and not isinstance(listed[0][0], str)
    batch = [list(map(_untraced, t)) if is_trace else t for t in (listed if is_batch else [listed])]
    if any(map(is_message, batch[0])) or (key == "messages" and isinstance(prompt, list)):
        return [{key if key in ("input", "contents") else "messages": turns} for turns in batch]
    if key == "contents":  # Gemini's client takes a text, or the parts of one message
        return [{"messages": [{"role": "user", "content": logged}]}]
    if is_trace and key == "prompt" and re.fullmatch(r'".*"', str(logged), re.S):
        logged = json.loads(logged)  # Langfuse writes even a plain text as JSON
    text = _lone_text(logged)
    return [{key: text} if key == "input" else {"messages": _as_turns(text)}]


def _untraced(logged: Any) -> Any:
    """Returns a message with its parts and calls read back, where they were logged as text."""
    turn = unpacked(logged)
    holder = turn.get("message", turn) if isinstance(turn, dict) else None
    if not isinstance(holder, dict) or holder.get("role") in (None, "tool"):
        return turn
    undo = {"content": as_parts, "tool_calls": unpacked}
    return holder | {key: undo[key](holder[key]) for key in undo.keys() & holder.keys()}


def _lone_text(text: Any) -> str:
    if not isinstance(text, str):
        raise UnusableError(DATA)
    if _CUT_OFF.match(text) and isinstance(unpacked(text), str):
        raise UnusableError("its messages are cut off or not valid JSON")
    if _TRANSCRIPT.match(text):
        raise UnusableError("its messages were logged as one text, which cannot be split safely")
    return text
