"""Reads the requests in one entry of a log."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from unanchor.audit.logs.layouts import (
    PROMPT_FIELDS,
    Found,
    Record,
    field_at,
    layout_of,
    nested,
    unpacked,
)
from unanchor.audit.logs.settings import (
    SYSTEM_KEYS,
    TOOL_KEYS,
    api_of,
    as_parts,
    flattened,
    is_inert,
    is_request_field,
    read_settings,
    typed,
)
from unanchor.audit.messages import Conversation, UnusableError, is_message
from unanchor.providers.replay import SYSTEM_FIELDS
from unanchor.providers.wires.chat import declared
from unanchor.records import Api, Logged, Message, Turn, json_text

# By the id of each response: the id before it, its input and its output.
Outputs = Mapping[str, tuple[Any, Any, list[Any]]]
NO_TOOLS = "the definitions of its tools"
_HEADERS = ("anthropic-version", "anthropic-beta", "openai-beta")
_CLIENTS_OWN = ("extra_body", "extra_headers", "extra_query", "timeout", "betas")
# A line with one of these is a record about a request, and not the body alone.
_RECORD_KEY = re.compile(
    r"(.*_)?(id|at|ts|ms|name|tags?|time|timestamp|date|created|response|output|completion|reply"
    r"|answer|result|usage|latency|duration|cost|status|error|label|truth|email)|.*[a-z]Id|row"
    r"|((prompt|completion|input|output|total)_)?tokens|provider|type|event|level"
)
_UNUSABLE = {  # field: its pattern, and the reason
    "previous_response_id": (".", "its history is behind previous_response_id"),
    "conversation": (r"\bconv_", "its history is in a conversation that OpenAI stores"),
    "prompt": (r"\bpmpt_", "its prompt is a template that OpenAI stores"),
    "model": ("embed", "not a chat request (an embedding)"),
    "is_truncated": ("(?i)true", "the logger redacted or shortened its text"),
    "mcp_servers": (r"\w", "the service itself would run its MCP tools"),
    "tools": (r"""['"]type['"]: ?['"]mcp['"]""", "the service itself would run its MCP tools"),
}
_WITHHELD = re.compile(
    r"redacted-by-litellm|litellm_truncated|<truncated due to size|^\W+REDACTED\W+$|^__REDACTED__$"
)
_CUT_OFF = re.compile(r"""\s*"?[\[{][\s\[{]*\\?["'](role|messages|lc|type|content|model)\b""")
_TRANSCRIPT = re.compile(r"\s*(Human: |(?i:system:.*\n(user|human):))", re.S)
# A lone word, a sentence, a closed tag or fence, a word after a colon, or a word after a number.
_WHOLE_ANSWER = re.compile(
    r"\**\w+\**|.*([.!?]\**|</\w+>|\n```)|(?=\D*\d).*[\w*%]|.*:[\s*]*\w+\**", re.S
)
# No tokenizer needs more than one for two bytes, and a service adds no more than these.
_TOKENS_ADDED, _TOKENS_PER_MESSAGE, _TOKENS_FOR_TOOLS = 150, 10, 800


@dataclass(frozen=True)
class LoggedRequest:
    turn: Turn
    name: str  # of its prompt, if the log gives one
    model: str
    provider: str
    host: str  # where a recorded call went. It is compared with addresses, and never used as one
    reply: Message | None  # what the model answered, where the conversation closes with that
    missing: frozenset[str]  # what production sent and the log lacks
    left_out: frozenset[str]  # what its messages hold besides text and tool calls
    ignored: frozenset[str]  # unknown fields that were taken for the log's own


def requests_in(record: Record, outputs: Outputs, tools: Sequence[Any]) -> list[LoggedRequest]:
    """Most entries hold one, but LangChain logs a batch as one run.

    `tools` are the definitions for a request that has none.
    """
    if (layout := layout_of(record)) is None:
        raise UnusableError("not a request in any known layout")
    try:
        found = layout.find(record)
        name = next((json_text(v) for path in layout.names if (v := field_at(record, path))), "")
        own, ignored = _sent_fields(found, outputs)
        return [
            _request(replace(found, own=each), name, ignored, tools)
            for each in _batch(own, is_body=found.is_body)
        ]
    except (AttributeError, LookupError, TypeError, ValueError, RecursionError):
        raise UnusableError("its messages or tools have an unknown shape") from None


def _sent_fields(found: Found, outputs: Outputs) -> tuple[Record, frozenset[str]]:
    """Returns the fields that were sent, and the names of the unknown ones that were not."""
    own, ignored = found.own, set()
    if not found.is_body:
        extra = unpacked(own.get("extra_body"))
        own = {k: v for k, v in own.items() if k not in _CLIENTS_OWN and v is not None}
        unknown = {name for name in own if not is_request_field(name)}
        if isinstance(own.get("provider"), str):  # OpenRouter's is an object
            unknown.add("provider")
        if "model" not in own or any(map(_RECORD_KEY.fullmatch, unknown)):
            ignored = {name for name in unknown if not _RECORD_KEY.fullmatch(name)}
            sent = {k for k in own.keys() - unknown if k == "model" or not is_inert(k)}
            if "messages" in sent:  # beside them, these are a data set's columns
                sent -= {"instructions", "text", "conversation", *PROMPT_FIELDS[1:]}
            own = typed({name: value for name, value in own.items() if name in sent})
        own |= extra if isinstance(extra, dict) else {}
    own = _with_history(own, outputs)
    for name, (mark, reason) in _UNUSABLE.items():
        if (value := own.get(name) or found.beside.get(name)) and re.search(mark, str(value)):
            raise UnusableError(reason)
    return own, frozenset(ignored)


def _with_history(own: Record, outputs: Outputs) -> Record:
    """Returns a Responses request with the turns behind previous_response_id written out."""
    key, earlier = own.get("previous_response_id", ""), dict[str, list[Any]]()
    while key in outputs and key not in earlier:
        before, given, output = outputs[key]
        earlier[key], key = [*_as_items(given), *output], before
    if key or not earlier:
        return own
    history = [item for items in reversed(earlier.values()) for item in items]
    rest = {name: value for name, value in own.items() if name != "previous_response_id"}
    return rest | {"input": history + _as_items(own.get("input"))}


def _as_items(given: Any) -> list[Any]:
    return [{"role": "user", "content": given}] if isinstance(given, str) else list(given or ())


def _batch(own: Record, *, is_body: bool) -> list[Record]:
    """Returns each request with its prompt as a list of turns, or as the text that an API takes."""
    key = next((key for key in PROMPT_FIELDS if own.get(key)), None)
    if key is None:
        raise UnusableError("no prompt was logged")
    if is_body and key != "prompt" and not (key == "contents" and isinstance(own[key], str)):
        return [own]
    rest = {name: value for name, value in own.items() if name != key}
    prompt = unpacked(own[key])
    if key == "prompts":
        return [rest | {"messages": _as_items(_plain_text(text))} for text in prompt]
    if (
        isinstance(prompt, list)
        and isinstance(prompt[0], list)
        and not isinstance(prompt[0][0], str)
    ):
        return [rest | {"messages": _turns(each)} for each in prompt]
    turns = _turns(prompt if isinstance(prompt, list) else [prompt])
    if any(map(is_message, turns)) or (key == "messages" and isinstance(prompt, list)):
        is_chat = key in ("prompt", "conversations") or "model" not in own
        return [
            rest | {"messages" if is_chat and key != "input" and key != "contents" else key: turns}
        ]
    if key == "contents":  # Gemini's client takes a text, or the parts of one message
        return [rest | {"messages": [{"role": "user", "content": own[key]}]}]
    if not isinstance(own[key], str) or (key == "messages" and not isinstance(prompt, str)):
        raise UnusableError("its input is data, not a prompt")
    text = _plain_text(own[key])
    return [own if key == "input" else rest | {"messages": _as_items(text)}]


def _turns(logged: list[Any]) -> list[Any]:
    """Undoes what exports do to messages: JSON text, flattened keys, and parts written as text."""
    turns = [nested(unpacked(each)) for each in logged]
    for place, turn in enumerate(turns):
        if isinstance(turn, dict) and turn.get("role") in ("system", "user", "assistant"):
            undo = {"content": as_parts, "tool_calls": unpacked}
            turns[place] = turn | {key: undo[key](turn[key]) for key in undo.keys() & turn.keys()}
    return turns


def _plain_text(text: str) -> str:
    if _CUT_OFF.match(text) and isinstance(unpacked(text), str):
        raise UnusableError("its messages are cut off or not valid JSON")
    if _TRANSCRIPT.match(text):
        raise UnusableError("its messages were logged as one text, which cannot be split safely")
    return text


def _request(
    found: Found, name: str, ignored: frozenset[str], tools: Sequence[Any]
) -> LoggedRequest:
    own, facts = found.own, found.facts
    url = str(facts.get("url") or "")
    key = next(key for key in PROMPT_FIELDS if own.get(key))
    stated = list(flattened({k: v for k, v in own.items() if k != key}))
    has = {plain for plain, _, _ in stated}
    beside = [each for each in flattened(found.beside) if each[0] not in has and _is_field(*each)]
    values = {plain: value for plain, _, value in (*beside, *stated)}
    in_url = re.search(r"models/(.+):", url)
    model = str(in_url[1] if in_url else values.get("model") or facts.get("model") or "")
    model = model or str(values.get("modelname") or "")

    conversation = _conversation(own, key, values)
    is_recorded = bool(facts.get("host"))
    if not (conversation.tools or is_recorded):
        for tool in tools:
            conversation.add_tool(tool)
    api = api_of(own, url, model)
    settings, lost = read_settings([*beside, *stated])
    if not conversation.tools:  # services refuse these without tools
        settings = {k: v for k, v in settings.items() if "tool" not in k}
    is_continued = found.is_body or "continue_final_message" in own or "claude" in model
    prefill, reply = _closing(conversation, api, is_sent=found.is_body, may_continue=is_continued)
    messages = conversation.messages
    _require_replayable(conversation)

    body = _body(own, api, beside, settings, conversation) if api else None
    headers = unpacked(facts.get("headers")) or {}
    logged = Logged(
        api if body else None,
        body or {},
        {k: v for k in _HEADERS if isinstance(v := headers.get(k), str) and v.isprintable()},
        tuple(sorted(lost | conversation.left_out)),
        ()
        if found.is_body
        else tuple(k for k in own if k == "metadata" or not is_request_field(k)),
        prefill.source if prefill else None,
    )
    begun = prefill.content if prefill else ""
    turn = Turn(tuple(messages), begun, tools=tuple(conversation.tools), settings=settings)
    request = LoggedRequest(
        replace(turn, logged=logged),
        *(name, model, str(facts.get("provider") or ""), str(facts.get("host") or "")),
        *(reply, frozenset(), frozenset(conversation.left_out), ignored),
    )
    missing = (
        {NO_TOOLS}
        if not turn.tools and any(m.calls for m in messages) and not is_recorded
        else set()
    )
    if not conversation.left_out and _was_longer(turn, facts.get("tokens")):
        missing.add("some of the prompt, to judge by its count of tokens")
    return replace(request, missing=frozenset(missing))


def _is_field(plain: str, name: str, value: Any) -> bool:
    """Vercel's AI SDK logs the provider's name as the setting `system`."""
    return plain != "system" or not re.fullmatch(r"[\w.-]+", str(value))


def _conversation(own: Record, key: str, values: Record) -> Conversation:
    conversation = Conversation()
    if system := next(filter(None, map(values.get, SYSTEM_KEYS)), None):
        field = next((name for name in own if own[name] == system and name in SYSTEM_FIELDS), "")
        conversation.add_system(system, field)
    conversation.add_messages(own[key], key)
    texts = [(message.role, message.content) for message in conversation.messages[:2]]
    if system and not field and texts[1:] == texts[:1]:
        del conversation.messages[0]  # logged both as instructions and as a message
    for tool in unpacked(next(filter(None, map(values.get, TOOL_KEYS)), ())):
        tool = nested(unpacked(tool))
        conversation.add_tool(unpacked(field_at(tool, "tool.json_schema")) or tool)
    if "@@@langfuseMedia" in str(own[key]):
        conversation.left_out.add("media that Langfuse stores")
    return conversation


def _closing(
    conversation: Conversation, api: Api | None, *, is_sent: bool, may_continue: bool
) -> tuple[Message | None, Message | None]:
    """Takes the closing assistant messages off, and returns the prefill and the old reply."""
    messages, closing = conversation.messages, []
    while messages and messages[-1].role == "assistant":
        closing.append(messages.pop())
    if not closing:
        return None, None
    first = closing[-1]
    is_open = not first.calls and (is_sent or not _is_whole_answer(first.content))
    return (first, None) if is_open and (may_continue or api == "messages") else (None, first)


def _is_whole_answer(text: str) -> bool:
    """Replayed as a prefill, it would never move, and so every gate would pass."""
    text = text.strip()
    return isinstance(unpacked(text), dict | list) or bool(_WHOLE_ANSWER.fullmatch(text))


def _require_replayable(conversation: Conversation) -> None:
    if conversation.has_open_calls():  # services refuse to go on past one
        raise UnusableError("a tool call has no result")
    if not any(message.content for message in conversation.messages):
        raise UnusableError("no text was logged")
    if any(_WITHHELD.search(message.content) for message in conversation.messages):
        raise UnusableError("the logger redacted or shortened its text")


def _body(
    own: Record,
    api: Api,
    beside: list[tuple[str, str, Any]],
    settings: Record,
    conversation: Conversation,
) -> Record | None:
    """Returns the body to send. Only a chat request can be completed from the rest of an entry."""
    added, lost = read_settings(beside)
    extras = {name: value for _, name, value in beside if name in lost}
    lacks_tools = bool(conversation.tools) and not any(map(own.get, (*TOOL_KEYS, "toolConfig")))
    if "media that Langfuse stores" in conversation.left_out:
        return None
    if not (added or lost or lacks_tools or any(not m.source for m in conversation.messages)):
        return own
    if api != "chat" or len(extras) < len(lost) or api_of(own | extras, "", "") != "chat":
        return None
    if "thinking" in added or not all(map(is_request_field, extras)):
        return None
    if lacks_tools and any(
        name.startswith(("the tool", "tools")) for name in conversation.left_out
    ):
        return None
    stated, _ = read_settings(list(flattened({k: v for k, v in own.items() if k != "messages"})))
    more = {name: settings[name] for name in added if name in settings and name not in stated}
    return more | extras | (declared(conversation.tools) if lacks_tools else {}) | own


def _was_longer(turn: Turn, tokens: Any) -> bool:
    """Whether production was billed for more input than these messages and tools can hold."""
    if not str(tokens).isdecimal():
        return False
    texts = [m.content + "".join(c.name + c.arguments for c in m.calls) for m in turn.messages]
    texts += [tool.name + tool.description + tool.parameters for tool in turn.tools]
    texts.append(json_text(dict(turn.settings)))
    most = sum(len(text.encode()) // 2 + _TOKENS_PER_MESSAGE for text in texts) + _TOKENS_ADDED
    return int(tokens) > most + (_TOKENS_FOR_TOOLS if turn.tools else 0)
