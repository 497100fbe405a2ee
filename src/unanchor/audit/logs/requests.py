"""Reads the requests in one entry of a log: their messages, and the body to send them in."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from unanchor.audit.logs.exports import SHORTENED, Outputs, as_sent, prompt_field
from unanchor.audit.logs.layouts import Found, Record, field_at, layout_of, nested, unpacked
from unanchor.audit.logs.settings import (
    SYSTEM_KEYS,
    TOOL_KEYS,
    LoggedField,
    api_of,
    flattened,
    is_request_field,
    read_settings,
)
from unanchor.audit.messages import Conversation, UnusableError
from unanchor.providers.replay import SYSTEM_FIELDS
from unanchor.providers.wires.chat import declared
from unanchor.records import Api, Logged, Message, Turn, json_text

NO_TOOLS = "the definitions of its tools"
_STORED_MEDIA = "media that Langfuse stores"
_HEADERS = ("anthropic-version", "anthropic-beta", "openai-beta")
_MARKS_OF_SHORTENING = ("redacted-by-litellm", "litellm_truncated", "<truncated due to size")
_REDACTED = ("__REDACTED__", "[REDACTED]", "<redacted>")
# A lone word, a sentence, a closed tag or fence, a word after a colon, or a word after a number.
_WHOLE_ANSWER = re.compile(
    r"\**\w+\**|.*([.!?]\**|</\w+>|\n```)|(?=\D*\d).*[\w*%]|.*:[\s*]*\w+\**", re.S
)
# Text takes under one token for two bytes, and a service adds no more than these.
_TOKENS_ADDED, _TOKENS_PER_TEXT, _TOKENS_FOR_TOOLS = 150, 10, 800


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
    """`tools` are the definitions for a request that has none."""
    if (layout := layout_of(record)) is None:
        raise UnusableError("not a request in any known layout")
    reasons = []
    for found in layout.find(record):
        try:
            bodies, ignored = as_sent(found, outputs)
            return [_request(own, found, ignored, tools) for own in bodies]
        except UnusableError as reason:
            reasons.append(reason)
        except (AttributeError, LookupError, TypeError, ValueError, RecursionError):
            reasons.append(UnusableError("its messages or tools have an unknown shape"))
    raise reasons[0]


def _request(
    own: Record, found: Found, ignored: frozenset[str], tools: Sequence[Any]
) -> LoggedRequest:
    facts, key = found.facts, prompt_field(own)
    url, host = str(facts.get("url") or ""), str(facts.get("host") or "")
    stated = list(flattened({name: value for name, value in own.items() if name != key}))
    has = {field.setting for field in stated}
    beside = [field for field in flattened(found.beside) if field.setting not in has]
    values = {field.plain: field.value for field in (*beside, *stated)}
    names = (*re.findall(r"models/(.+):", url), *map(values.get, ("model", "modelname")))
    model = str(next(filter(None, names), facts.get("model") or ""))

    conversation = _conversation(own, key, values, () if host else tools)
    api = api_of(own, url, model)
    may_continue = api == "messages" or "claude" in model or "continue_final_message" in own
    prefill, reply = _closing(conversation, is_sent=found.is_body, may_continue=may_continue)
    _require_replayable(conversation)
    settings, lost = read_settings([*beside, *stated])
    if not conversation.tools:  # services refuse these without tools
        settings = {name: value for name, value in settings.items() if "tool" not in name}
    body = _body(own, api, beside, conversation, has_tools=not has.isdisjoint(TOOL_KEYS))
    headers = unpacked(facts.get("headers")) or {}
    doubtful = (name for name in own if name == "metadata" or not is_request_field(name))
    logged = Logged(
        api if body else None,
        body,
        {k: v for k in _HEADERS if isinstance(v := headers.get(k), str) and v.isprintable()},
        tuple(sorted(lost | conversation.left_out)),
        () if found.is_body else tuple(doubtful),
        prefill.source if prefill else None,
    )
    turn = Turn(
        tuple(conversation.messages),
        prefill.content if prefill else "",
        tools=tuple(conversation.tools),
        settings=settings,
        logged=logged,
    )
    missing = set()
    if not (host or turn.tools) and any(message.calls for message in turn.messages):
        missing.add(NO_TOOLS)
    elif not conversation.left_out and _was_longer(turn, facts.get("tokens")):
        missing.add("some of the prompt, to judge by its count of tokens")
    name, provider = (json_text(facts.get(fact) or "") for fact in ("name", "provider"))
    lacks, left_out = frozenset(missing), frozenset(conversation.left_out)
    return LoggedRequest(turn, name, model, provider, host, reply, lacks, left_out, ignored)


def _conversation(own: Record, key: str, values: Record, tools: Sequence[Any]) -> Conversation:
    conversation = Conversation()
    system = next(filter(None, map(values.get, SYSTEM_KEYS)), None)
    field = next((name for name in SYSTEM_FIELDS if system and own.get(name) == system), "")
    # Vercel's AI SDK logs the provider's name as the setting `system`.
    if system and (field or not re.fullmatch(r"[\w.-]+", str(system))):
        conversation.add_system(system, field)
    conversation.add_messages(own[key], key)
    texts = [(message.role, message.content) for message in conversation.messages[:2]]
    if system and not field and texts[1:] == texts[:1]:
        del conversation.messages[0]  # logged both as instructions and as a message
    for listed in filter(None, map(values.get, TOOL_KEYS)):
        if isinstance(listed, dict):  # as Langfuse lists them, by name
            listed = [{"name": name, **unpacked(tool)} for name, tool in listed.items()]
        for tool in (nested(unpacked(each)) for each in listed):
            conversation.add_tool(unpacked(field_at(tool, "tool.json_schema")) or tool)
    for tool in () if conversation.tools else tools:
        conversation.add_tool(tool)
    if conversation.left_out and "@@@langfuseMedia" in str(own[key]):
        conversation.left_out.add(_STORED_MEDIA)
    return conversation


def _closing(
    conversation: Conversation, *, is_sent: bool, may_continue: bool
) -> tuple[Message | None, Message | None]:
    """Takes the closing assistant messages off, and returns the prefill and the old reply."""
    messages, first = conversation.messages, None
    while messages and messages[-1].role == "assistant":
        first = messages.pop()
    if first is None or first.calls:
        return None, first
    text = first.content.strip()
    # Replayed as a prefill, a whole answer would never move, and so every gate would pass.
    is_whole = isinstance(unpacked(text), dict | list) or _WHOLE_ANSWER.fullmatch(text)
    return (first, None) if is_sent or (may_continue and not is_whole) else (None, first)


def _require_replayable(conversation: Conversation) -> None:
    texts = [message.content for message in conversation.messages]
    if conversation.has_open_calls():  # services refuse to go on past one
        raise UnusableError("a tool call has no result")
    if not any(texts):
        raise UnusableError("no text was logged")
    if any(text in _REDACTED or mark in text for text in texts for mark in _MARKS_OF_SHORTENING):
        raise UnusableError(SHORTENED)


def _body(
    own: Record, api: Api | None, beside: list[LoggedField], read: Conversation, *, has_tools: bool
) -> Record:
    """Returns the body, or nothing. Only a chat body can be completed from the rest of an entry."""
    if api is None or _STORED_MEDIA in read.left_out:
        return {}
    more, lost = read_settings(beside)
    more = {name: value for name, value in more.items() if read.tools or "tool" not in name}
    more |= {field.name: field.value for field in beside if field.name in lost}
    more |= {} if has_tools else declared(read.tools)
    if not has_tools and read.has_other_tools:
        return {}
    if not (more or lost) and all(message.source for message in read.messages):
        return own
    is_whole = lost <= more.keys() and "thinking" not in more and all(map(is_request_field, more))
    return more | own if is_whole and api == api_of(more | own, "", "") == "chat" else {}


def _was_longer(turn: Turn, tokens: Any) -> bool:
    """Whether production was billed for more input than these messages and tools can hold."""
    if not str(tokens).isdecimal():
        return False
    texts = [m.content + "".join(c.name + c.arguments for c in m.calls) for m in turn.messages]
    texts += [tool.name + tool.description + tool.parameters for tool in turn.tools]
    texts.append(json_text(dict(turn.settings)))
    most = sum(len(text.encode()) // 2 + _TOKENS_PER_TEXT for text in texts) + _TOKENS_ADDED
    return int(tokens) > most + (_TOKENS_FOR_TOOLS if turn.tools else 0)
