"""Reads the requests in one entry of a log, undoing what the logger did to them."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from unanchor.audit.logs import layouts, settings
from unanchor.audit.logs.layouts import Fields, Found, NotARequestError, Record, nested, unpacked
from unanchor.audit.logs.settings import LoggedField, flattened, is_inert, is_request_field, typed
from unanchor.audit.messages import Conversation, UnusableError, is_message
from unanchor.providers.replay import SYSTEM_FIELDS
from unanchor.providers.services import SERVICES
from unanchor.providers.wires import VERSION_HEADERS, declared, without
from unanchor.records import Api, Logged, Message, Turn, json_text

# By the id of each response of the Responses API: the request, and the output that it got.
Outputs = Mapping[str, tuple[Record, list[Any]]]
_SHORTENED = "the logger redacted or shortened its text"
_UNUSABLE = {  # field: its pattern, and the reason
    "previous_response_id": (".", "its history is behind previous_response_id"),
    "conversation": (r"\bconv_", "its history is in a conversation that OpenAI stores"),
    "prompt": (r"\bpmpt_", "its prompt is a template that OpenAI stores"),
    "is_truncated": ("(?i)true", _SHORTENED),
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
    r"|(.*_)?(success|ok|attempts?|version|cached|hit|port|debug|retry|sampled|shard)"
    r"|pid|v|line(no)?|levelno|process|thread"  # what logging libraries add
)
_CUT_OFF = re.compile(r"""\s*"?[\[{][\s\[{]*\\?["'](role|messages|lc|type|content|model)\b""")
_TRANSCRIPT = re.compile(r"\s*(Human: |(system|user): |(?i:system:.*\n(user|human):)|<\|)", re.S)
NO_TOOLS = "the definitions of its tools"
# Matched against "PROVIDER MODEL". A cloud may serve the same name, and the log then says so.
_MAKERS = {
    "openai": r"(openai\S*)? (ft:)?(gpt-(?!oss)|chatgpt|o\d)",
    "anthropic": r"(anthropic\S*)? claude-",
    "gemini": r"((?!\S*vertex)\S*(gemini|google|gen.?ai)\S*)? gemini-",
    **{service: f"{service} " for service in ("ollama", "openrouter", "azure")},
}
_MARKS_OF_SHORTENING = ("redacted-by-litellm", "litellm_truncated", "<truncated due to size")
_REDACTED = ("__REDACTED__", "[REDACTED]", "<redacted>")
_PRINTED_OBJECT = re.compile(r"\[*\w*(Block|Message|Part|Content)\(\s*\w+=|(content|parts)=['\"\[]")
# A lone word, a sentence, a closed tag or fence, a word after a colon, or a word after a number.
_WHOLE_ANSWER = re.compile(
    r"\**\w+\**|.*([.!?]\**|</\w+>|\n```)|(?=\D*\d).*[\w*%]|.*:[\s*]*\w+\**", re.S
)
# Where such a key is set in an entry, except in a reply, text or schema, the request had it too.
_SIGN = re.compile(
    r"\b(?:(?P<tools>tools|functions|tool[._]?definitions)|(?P<history>(?:chat_?)?history)"
    r"|(?P<system>system_?(?:prompt|instructions?|message)|instructions)|(?P<temperature>temperature)"
    r"|(?P<schema>(?:response|output)_?(?:format|schema)|\w*structured_output\w*))\b",
    re.IGNORECASE,
)
_NO_SIGN = re.compile(r"\b(outputs?|response|answer|result|content|arguments|properties)\b")
# Text takes under one token for two bytes, and a service adds no more than these.
_TOKENS_ADDED, _TOKENS_PER_TEXT, _TOKENS_FOR_TOOLS = 100, 10, 800


@dataclass(frozen=True)
class LoggedRequest:
    """One request, with what its entry says of the call."""

    turn: Turn
    found: Found
    answerer: tuple[str, str]  # its service, if the log says, and its model
    is_served: bool  # that service is one that unanchor can call
    reply: Message | None  # what the model answered, where the conversation closes with that
    left_out: set[str]  # what its messages hold besides text and tool calls
    ignored: Record = field(default_factory=dict)  # unknown fields, taken for the log's own
    missing: frozenset[str] = frozenset()  # what production sent and this lacks

    def fact(self, name: str) -> str:
        return json_text(self.found.facts.get(name) or "")


def requests_in(record: Record, outputs: Outputs, tools: Sequence[Any]) -> list[LoggedRequest]:
    """Returns an entry's requests. `tools` are the definitions for one that has none."""
    if (layout := layouts.layout_of(entry := Fields(record))) is None:
        raise NotARequestError("not a request in any known layout")
    reasons = []
    for found in layout.find(entry):
        try:
            bodies, ignored = _as_sent(found, outputs)
            read = [_request(own, found, tools) for own in bodies]
            missing = frozenset(_missing(read[0], bodies[0], record))
            return [replace(each, ignored=ignored, missing=missing) for each in read]
        except UnusableError as reason:
            reasons.append(reason)
        except (AttributeError, LookupError, TypeError, ValueError, RecursionError):
            reasons.append(UnusableError("its messages or tools have an unknown shape"))
    raise reasons[0]


def _as_sent(found: Found, outputs: Outputs) -> tuple[list[Record], Record]:
    """Returns each request's fields, and the unknown fields that were taken for the log's own.

    Most entries hold one request, but LangChain logs a batch as one run.
    """
    own, ignored = (found.own, {}) if found.is_body else _request_fields(found.own)
    own = _with_history(own, outputs)
    for name, (mark, reason) in _UNUSABLE.items():
        if (value := own.get(name) or found.beside.get(name)) and re.search(mark, str(value)):
            raise UnusableError(reason)
    key = _prompt_field(own)
    if found.is_body and key == "prompt":
        raise UnusableError("it is a raw completion, which no chat API takes")
    if found.is_body:
        return [own], ignored
    if ignored and isinstance(own[key], str) and "model" not in own:  # a template's variables
        raise UnusableError(layouts.DATA)
    return [without(own, key) | each for each in _prompts(key, own[key], found.is_trace)], ignored


def _prompt_field(own: Record) -> str:
    """Returns the name of the field that holds the prompt."""
    if key := next(filter(own.get, layouts.PROMPT_FIELDS), None):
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
        unknown |= own.keys() & {"instructions", "text", *layouts.PROMPT_FIELDS[1:]}
    dropped = {name for name in own if name in unknown or is_inert(name)} - {"model"}
    ignored = {k: own[k] for k in unknown if not (_RECORD_KEY.fullmatch(k) or is_inert(k))}
    return typed(without(own, *dropped)) | extra, typed(ignored)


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
    return without(own, "previous_response_id") | {"input": history + _as_turns(own.get("input"))}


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
    undo = {"content": settings.as_parts, "tool_calls": unpacked}
    return holder | {key: undo[key](holder[key]) for key in undo.keys() & holder.keys()}


def _lone_text(text: Any) -> str:
    if not isinstance(text, str):
        raise UnusableError(layouts.DATA)
    if _CUT_OFF.match(text) and isinstance(unpacked(text), str):
        raise UnusableError("its messages are cut off or not valid JSON")
    if _TRANSCRIPT.match(text):
        raise UnusableError("its messages were logged as one text, which cannot be split safely")
    return text


def _request(own: Record, found: Found, tools: Sequence[Any]) -> LoggedRequest:
    facts, key, url = found.facts, _prompt_field(own), str(found.facts.get("url"))
    stated = list(flattened(without(own, key)))
    has = {each.setting for each in stated}
    beside = [each for each in flattened(found.beside) if each.setting not in has]
    values = {each.plain: each.value for each in (*beside, *stated)}
    names = (*re.findall(r"models/(.+):", url), *map(values.get, ("model", "modelname")))
    model = str(next(filter(None, names), facts.get("model") or "")).removeprefix("models/")
    if "embed" in model:
        raise NotARequestError("not a chat request (an embedding)")

    read = _conversation(own, key, values, () if facts.get("host") else tools)
    api = settings.api_of(own, url, model, is_strict=found.is_trace or "model" not in own)
    may_continue = api == "messages" or "claude" in model or "continue_final_message" in own
    prefill, reply = _closing(read.messages, is_sent=found.is_body, may_continue=may_continue)
    _require_replayable(read, found)
    chosen, lost = settings.read_settings([*beside, *stated], has_tools=bool(read.tools))
    for each in () if found.is_body else (*beside, *stated):
        if each.setting in _NUMBERS and each.name in lost and not isinstance(each.value, int):
            raise UnusableError(f"its {each.setting} cannot be read")  # as with "0,7"
    body = _body(own, api, beside, read, has_tools=not has.isdisjoint(settings.TOOL_KEYS))
    headers = _version_headers(facts | values | found.own)
    lost |= {name for name in headers if name.endswith("beta")}
    provider = "ollama" if body and api == "ollama" else str(facts.get("provider") or "").lower()
    makers = (maker for maker, mark in _MAKERS.items() if re.match(mark, f"{provider} {model}"))
    service = provider if facts.get("host") and provider in SERVICES else next(makers, "")
    doubtful = (name for name in own if name == "metadata" or not is_request_field(name))
    logged = Logged(
        api if body else None,
        body,
        headers,
        tuple(sorted(lost | read.left_out)),
        () if found.is_body else tuple(doubtful),
        prefill.source if prefill else None,
        (service or provider, model),
    )
    begun, declared_tools = prefill.content if prefill else "", tuple(read.tools)
    turn = Turn(tuple(read.messages), begun, tools=declared_tools, settings=chosen, logged=logged)
    is_served = bool(service and model)
    return LoggedRequest(turn, found, logged.answerer, is_served, reply, read.left_out)


def _version_headers(fields: Record) -> dict[str, str]:
    """Returns the headers that choose an API's version. A client takes its betas as a field too."""
    given = []
    for name, value in fields.items():
        if name.endswith("headers") and isinstance(headers := unpacked(value), dict):
            given += [(header.lower(), text) for header, text in headers.items()]
        elif name in ("betas", "anthropic_beta", "anthropicbeta"):
            listed = betas if isinstance(betas := unpacked(value), list) else [betas]
            given += [("anthropic-beta", beta) for beta in listed]
    sendable = dict.fromkeys((k, v) for k, v in given if isinstance(v, str) and v.isprintable())
    joined = {name: ",".join(v for k, v in sendable if k == name) for name in VERSION_HEADERS}
    return {name: text for name, text in joined.items() if text}


def _conversation(own: Record, key: str, values: Record, tools: Sequence[Any]) -> Conversation:
    conversation = Conversation()
    system = next(filter(None, map(values.get, settings.SYSTEM_KEYS)), None)
    place = next((name for name in SYSTEM_FIELDS if system and own.get(name) == system), "")
    # Vercel's AI SDK logs the provider's name as the setting `system`.
    if system and (place or not re.fullmatch(r"[\w.-]+", str(system))):
        conversation.add_system(system, place)
    conversation.add_messages(own[key], key)
    texts = [(message.role, message.content) for message in conversation.messages[:2]]
    if system and not place and texts[1:] == texts[:1]:
        del conversation.messages[0]  # logged both as instructions and as a message
    for listed in filter(None, map(values.get, settings.TOOL_KEYS)):
        if isinstance(listed, dict):  # as Langfuse lists them, by name
            listed = [{"name": name, **unpacked(tool)} for name, tool in listed.items()]
        for tool in (nested(unpacked(each)) for each in listed):
            conversation.add_tool(unpacked(Fields(tool).at("tool.json_schema")) or tool)
    for tool in () if conversation.tools else tools:
        conversation.add_tool(tool)
    return conversation


def _closing(
    messages: list[Message], *, is_sent: bool, may_continue: bool
) -> tuple[Message | None, Message | None]:
    """Takes the closing assistant messages off, and returns the prefill and the old reply."""
    closing = []
    while messages and messages[-1].role == "assistant":
        closing.append(messages.pop())
    if is_sent and len(closing) > 1:
        raise UnusableError("it ends with several assistant messages")
    if not closing or closing[-1].calls:
        return None, next(reversed(closing), None)
    text = closing[-1].content.strip()
    # Replayed as a prefill, a whole answer would never move, and so every gate would pass.
    is_whole = isinstance(unpacked(text), dict | list) or _WHOLE_ANSWER.fullmatch(text)
    is_prefill = is_sent or (may_continue and not is_whole)
    return (closing[-1], None) if is_prefill else (None, closing[-1])


def _require_replayable(conversation: Conversation, found: Found) -> None:
    texts = [message.content for message in conversation.messages]
    if conversation.has_open_calls():  # services refuse to go on past one
        raise UnusableError("a tool call has no result")
    if not any(texts):
        raise UnusableError("no text was logged")
    if any(text in _REDACTED or mark in text for text in texts for mark in _MARKS_OF_SHORTENING):
        raise UnusableError(_SHORTENED)
    if found.is_trace and any(map(_PRINTED_OBJECT.match, texts)):
        raise UnusableError("its messages were logged as printed objects")


def _body(
    own: Record, api: Api | None, beside: list[LoggedField], read: Conversation, *, has_tools: bool
) -> Record:
    """Returns the body, or nothing. Only a chat body can be completed from the rest of an entry."""
    lacks_media = read.left_out and "@@@langfuseMedia" in str(own)
    if api is None or lacks_media or (read.has_other_tools and not has_tools):
        return {}
    more, lost = settings.read_settings(beside, has_tools=bool(read.tools))
    more |= {each.name: each.value for each in beside if each.name in lost}
    more |= {} if has_tools else declared(read.tools)
    if not (more or lost) and all(message.source for message in read.messages):
        return own
    is_whole = lost <= more.keys() and "thinking" not in more and all(map(is_request_field, more))
    is_chat = api == settings.api_of(more | own, "", "", is_strict=False) == "chat"
    return more | own if is_whole and is_chat else {}


def _missing(request: LoggedRequest, own: Record, record: Record) -> Iterator[str]:
    """Yields what the entry shows that production sent, and the request that was read lacks."""
    turn, found = request.turn, request.found
    if not (turn.tools or request.fact("host")) and any(each.calls for each in turn.messages):
        yield NO_TOOLS
    elif not request.left_out and _was_longer(turn, request.fact("tokens")):
        yield "some of the prompt, to judge by its count of tokens"
    roles = {message.role for message in turn.messages}
    has = {
        "tools": bool(turn.tools),
        "history": "assistant" in roles,
        "system": "system" in roles,
        "temperature": "temperature" in turn.settings,
        "schema": bool(turn.tools) or "response_format" in turn.settings,
    }
    for path in () if found.is_body else layouts.paths_in(record):
        sign = not _NO_SIGN.search(path) and _SIGN.search(path)
        if sign and not (has[str(sign.lastgroup)] or sign[0] in own or sign[0] in found.beside):
            yield f"what stands at `{path[: sign.end()]:.80}`"


def _was_longer(turn: Turn, tokens: str) -> bool:
    """Whether production was billed for more input than these messages and tools can hold."""
    texts = [m.content + "".join(c.name + c.arguments for c in m.calls) for m in turn.messages]
    texts += [tool.name + tool.description + tool.parameters for tool in turn.tools]
    texts.append(json_text(dict(turn.settings)))
    most = sum(len(text.encode()) // 2 + _TOKENS_PER_TEXT for text in texts) + _TOKENS_ADDED
    most += _TOKENS_FOR_TOOLS if turn.tools or "response_format" in turn.settings else 0
    return tokens.isdecimal() and int(tokens) > most
