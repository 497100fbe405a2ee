"""Which API a logged request is written for, and its settings in the spelling of OpenAI's chat API.

The settings serve only where the request cannot be sent as its own body.
"""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Annotated, Any, NamedTuple

from pydantic import Field, FiniteFloat, TypeAdapter

from unanchor.audit.logs.layouts import PROMPT_FIELDS, UNSET, Record, unpacked
from unanchor.audit.messages import are_parts, plain_schema
from unanchor.records import Api

_EVERY_API = "model tools stream "
_OPENAI = _EVERY_API + "temperature top_p tool_choice parallel_tool_calls reasoning store user "
_OPENAI += "metadata stream_options service_tier top_logprobs prompt_cache_key safety_identifier "
_API_FIELDS: dict[Api, str] = {
    "chat": _OPENAI + "messages max_tokens max_completion_tokens response_format stop seed n "
    "frequency_penalty presence_penalty logit_bias logprobs reasoning_effort verbosity prediction "
    "web_search_options functions function_call modalities thinking top_k min_p repeat_penalty "
    "repetition_penalty chat_template_kwargs structured_outputs thinking_token_budget guided_json "
    "guided_choice guided_regex grammar chat_template continue_final_message add_generation_prompt "
    "provider plugins",
    "messages": _EVERY_API + "messages system max_tokens temperature top_p top_k stop_sequences "
    "tool_choice thinking output_config output_format metadata service_tier cache_control "
    "context_management mcp_servers anthropic_version anthropic_beta speed container",
    "ollama": _EVERY_API + "messages options think format keep_alive",
    "responses": _OPENAI + "input instructions max_output_tokens text include truncation "
    "background max_tool_calls previous_response_id conversation context_management",
    "gemini": _EVERY_API + "contents systemInstruction system_instruction generationConfig "
    "generation_config toolConfig tool_config safetySettings safety_settings cachedContent",
}
_FIELDS = {api: frozenset(names.split()) for api, names in _API_FIELDS.items()}
_URLS: dict[Api, str] = {"chat": "chat/completions", "responses": "/responses"}
_URLS |= {"messages": "/messages", "gemini": "generatecontent", "ollama": "api/chat"}
_TURNS: dict[Api, str] = {  # the `_marks` that each API takes
    "chat": r"role=(system|developer|user|assistant|tool|function)|content|name|tool_call(s|_id)"
    r"|function_call|refusal|audio|annotations|reasoning\w*|cache_control|prefix|extra_content"
    r"|part=(text|\w+_url|input_audio|file|refusal)|arguments=str",
    "messages": r"role=(user|assistant|system)|content|part=(?!\w+_url|tool_call|input_)\w+",
    "ollama": r"role=(system|user|assistant|tool)|content|images|thinking|tool_\w+|!unpaired"
    "|arguments=dict",
    "responses": r"role=(?!tool)\w+|(?!kwargs|data|parts|tool_call)\w+|part=(\w+_\w+|refusal)"
    "|arguments=str",
    "gemini": "role=(user|model|function)|parts",
}
# A chat body's messages may have any key, except those of other formats and of data sets.
_ANY_KEY = r"(?!(type|\w*(id|kwargs|_at)|data|parts|images|thinking|tool_name|weight|time.*)$)\w+"

# From here on, names are compared in lower case and without underscores.
_GROUPS = re.compile(
    r"(generation|inference|tool|output|thinking|functioncalling|)config|options|text|reasoning"
    r"|additionalmodelrequestfields|extrabody|modelkwargs"
)
# They do not change what the model writes, or are the client's own.
_INERT = re.compile(
    r"model(name|id)?|type|stream\w*|n|candidatecount|seed|store|user|metadata|servicetier|mode"
    r"|(top)?logprobs|promptcache\w+|cachecontrol|safetyidentifier|include(thoughts)?|keepalive"
    r"|background|reasoningsummary|anthropic(version|beta)|betas|\w*(timeout|retries|headers)"
    r"|extraquery|ls\w+|\w*(api|azure|openai)\w*|httpoptions|automaticfunctioncalling|labels"
    r"|id|object|status|createdat|completedat|billing|finishreason|maxsteps"
)


def _checked(kind: Any) -> Callable[[Any], Any]:
    return TypeAdapter(kind).validate_python


def _tool_choice(value: Any) -> Any:
    choice: Record = {"type": value.lower()} if isinstance(value, str) else value
    named = choice.get("function") or choice.get("tool") or choice
    if tool := named.get("name") or named.get("toolName"):
        return {"type": "function", "function": {"name": tool}}
    kind = choice.get("type") or next(iter(choice))
    return {"auto": "auto", "none": "none", "required": "required", "any": "required"}[kind]


def _response_format(value: Any) -> Any:
    match value:
        case "text" | "text/plain" | {"type": "text"} | {"kwargs": {"method": "function_calling"}}:
            return None
        case "json" | "application/json" | {"kwargs": {"method": "json_mode"}}:
            return {"type": "json_object"}
        case {"type": "json_object"} | {"json_schema": dict()}:
            return value
        case {"type": "json_schema", "schema": dict()}:
            described = {"name": "reply"} | {k: v for k, v in value.items() if k != "type"}
            return {"type": "json_schema", "json_schema": described}
        case {"schema": dict(schema)} | {"function": {"parameters": dict(schema)}}:
            return _response_format(schema)
        case {"type": "object" | "OBJECT" | "array" | "ARRAY"} | {"properties": dict()}:
            schema = json.loads(plain_schema(value))
            return _response_format({"type": "json_schema", "schema": schema})
    raise ValueError(value)


# How each is read, and its other spellings. Where several are logged, the last one wins.
_SETTINGS: dict[str, tuple[Callable[[Any], Any], str]] = {
    "temperature": (_checked(Annotated[float, Field(ge=0, le=2)]), ""),
    "max_tokens": (
        _checked(Annotated[int, Field(ge=1, le=1_000_000)]),
        "numpredict maxoutputtokens maxcompletiontokens",
    ),
    "reasoning_effort": (
        lambda value: "none" if value in (False, 0) else value.lower(),
        "effort reasoninglevel think thinkinglevel thinkingbudget",
    ),
    "response_format": (
        _response_format,
        "outputtype responsemimetype structuredoutput structuredoutputschema format outputformat "
        "textformat responsemodel responseschema responsejsonschema responseformat",
    ),
    "stop": (_checked(list[str] | str), "stopsequences"),
    "top_p": (_checked(FiniteFloat), ""),
    "top_k": (_checked(int), ""),
    "frequency_penalty": (_checked(FiniteFloat), ""),
    "presence_penalty": (_checked(FiniteFloat), ""),
    "tool_choice": (_tool_choice, "functioncall functioncallingmode"),
    "parallel_tool_calls": (_checked(bool), ""),
    "thinking": (_checked(Record), ""),
}
_SPELLINGS = {
    spelling: name
    for name, (_, others) in _SETTINGS.items()
    for spelling in (*others.split(), name.replace("_", ""))
}
_ORDER = {spelling: place for place, spelling in enumerate(_SPELLINGS)}
SYSTEM_KEYS = ("system", "instructions", "systeminstruction", "systemprompt")
TOOL_KEYS = ("tools", "functions")
_DEFAULTS = (("verbosity", "medium"), ("truncation", "disabled"))
_KNOWN = frozenset.union(*_FIELDS.values()) | frozenset(PROMPT_FIELDS)


@lru_cache(maxsize=4096)
def _plain(name: str) -> str:
    return name.replace("_", "").lower()


@lru_cache(maxsize=4096)
def is_request_field(name: str) -> bool:
    """Whether some API or client has a field of this name."""
    plain = _plain(name)
    is_spelling = plain in (*_SPELLINGS, *SYSTEM_KEYS) and plain not in ("effort", "outputtype")
    return name in _KNOWN or is_spelling or bool(_GROUPS.fullmatch(plain))


def is_inert(name: str) -> bool:
    return bool(_INERT.fullmatch(_plain(name)))


def as_parts(content: Any) -> Any:
    """Returns the parts that an export wrote as one text. A prompt that is JSON stays text."""
    value = unpacked(content)
    parts = value.get("parts") if isinstance(value, dict) else value
    return parts if isinstance(content, str) and are_parts(parts) else content


def typed(fields: Record) -> Record:
    """Returns the fields that are set, with the values that an export wrote as text read back."""
    values = {}
    for name, value in fields.items():
        if _plain(name) in SYSTEM_KEYS:
            value = as_parts(value)
        elif isinstance(value, str) and name not in ("model", "input", "prompt"):
            with suppress(ValueError):
                value = value if name == "stop" else json.loads(value)
            value = unpacked(value)
        if str(value).lower() not in UNSET or (value == "none" and _plain(name) in _SPELLINGS):
            values[name] = value
    return values


class LoggedField(NamedTuple):
    plain: str  # its name for comparing
    setting: str  # what it sets, however that is spelled
    name: str  # as it was logged
    value: Any


def flattened(fields: Record, group: str = "") -> Iterator[LoggedField]:
    """Yields each field that is set, out of any group such as `generationConfig`."""
    for name, value in typed(fields).items():
        plain = _plain(name)
        if isinstance(value, dict) and _GROUPS.fullmatch(plain):
            yield from flattened(value, name)
        elif (plain, value) not in _DEFAULTS:
            if (prefix := _plain(group).removesuffix("config")) in ("reasoning", "functioncalling"):
                plain, name = prefix + plain, group
            yield LoggedField(plain, _SPELLINGS.get(plain, plain), name, value)


def read_settings(fields: list[LoggedField], *, has_tools: bool) -> tuple[Record, set[str]]:
    """Returns the settings among flattened fields, and the names of the fields that are lost."""
    settings: Record = {}
    lost = {}
    for plain, setting, name, value in sorted(fields, key=lambda each: _ORDER.get(each.plain, 0)):
        if setting not in _SETTINGS:
            if not (_INERT.fullmatch(plain) or plain in (*SYSTEM_KEYS, *TOOL_KEYS)):
                lost[name] = name
            continue
        try:
            read = _SETTINGS[setting][0](value)
        except (ValueError, LookupError, TypeError, AttributeError):
            if setting not in settings:
                lost[setting] = name
            continue
        lost.pop(setting, None)
        settings |= {} if read is None else {setting: read}
        if isinstance(value, dict) and value.get("disable_parallel_tool_use"):
            settings["parallel_tool_calls"] = False
        if plain == "outputtype" and read:  # it says that there was a schema, not which
            lost[setting] = "the output's schema"
    if settings.get("thinking") == {"type": "disabled"}:
        del settings["thinking"]
        settings["reasoning_effort"] = "none"
    # Services refuse the settings of tools where there are none.
    return {k: v for k, v in settings.items() if has_tools or "tool" not in k}, set(lost.values())


def api_of(body: Record, url: str, model: str, *, is_strict: bool) -> Api | None:
    """Returns the API that takes this body as it stands. If strict, with no unknown message key."""
    if named := next((api for api, mark in _URLS.items() if mark in url.lower()), None):
        return named
    if any(isinstance(value, str) and value.startswith("<class ") for value in body.values()):
        return None  # a Python client was given a class, and sent its schema
    names = set(filter(is_request_field, body))
    turns = _TURNS | ({} if is_strict else {"chat": f"{_TURNS['chat']}|{_ANY_KEY}"})
    likeliest = sorted(_FIELDS, key=lambda api: not (api == "messages" and "claude" in model))
    fitting = (api for api in likeliest if names <= _FIELDS[api])
    return next((api for api in fitting if _is_written_for(api, turns[api], body)), None)


def _is_written_for(api: Api, pattern: str, body: Record) -> bool:
    turns = body.get({"gemini": "contents", "responses": "input"}.get(api, "messages"))
    if not isinstance(turns, list) or not all(isinstance(turn, dict) for turn in turns):
        return api == "responses" and isinstance(turns, str)
    if any(("function" in tool) != (api in ("chat", "ollama")) for tool in body.get("tools") or ()):
        return False
    marks = {mark for turn in turns for mark in _marks(turn)}
    opens_with_system = api == "messages" and turns[0].get("role") == "system"
    return not opens_with_system and all(re.fullmatch(pattern, mark) for mark in marks)


def _marks(turn: Record) -> Iterator[str]:
    """Describes a turn by its keys, its role, its parts' types, and the form of its calls."""
    yield from (f"role={value}" if key == "role" else key for key, value in turn.items())
    for part in [] if isinstance(content := turn.get("content"), str | None) else content:
        kind = part.get("type") if isinstance(part, dict) else None
        yield f"part={kind}" if kind and (kind != "text" or "text" in part) else "!untyped"
    calls = [call.get("function", {}) for call in turn.get("tool_calls") or ()]
    for call in [turn] if "arguments" in turn else calls:  # an export may have parsed them
        yield f"arguments={type(call.get('arguments')).__name__}"
    if turn.get("role") == "tool" and "tool_call_id" not in turn:
        yield "!unpaired"
