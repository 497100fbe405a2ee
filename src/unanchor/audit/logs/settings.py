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

from unanchor.audit.logs.layouts import PROMPT_FIELDS, Record, unpacked
from unanchor.audit.messages import plain_schema
from unanchor.records import Api

_EVERY_API = "model tools stream "
_OPENAI = _EVERY_API + "temperature top_p tool_choice parallel_tool_calls reasoning store user "
_OPENAI += "metadata stream_options service_tier top_logprobs prompt_cache_key safety_identifier "
_API_FIELDS: dict[Api, str] = {
    "chat": _OPENAI + "messages max_tokens max_completion_tokens response_format stop seed n "
    "frequency_penalty presence_penalty logit_bias logprobs reasoning_effort verbosity prediction "
    "web_search_options functions function_call modalities thinking top_k min_p repeat_penalty "
    "repetition_penalty chat_template_kwargs structured_outputs thinking_token_budget guided_json "
    "guided_choice grammar continue_final_message add_generation_prompt provider plugins",
    "messages": _EVERY_API + "messages system max_tokens temperature top_p top_k stop_sequences "
    "tool_choice thinking output_config output_format metadata service_tier cache_control "
    "context_management mcp_servers anthropic_version anthropic_beta",
    "ollama": _EVERY_API + "messages options think format keep_alive",
    "responses": _OPENAI + "input instructions max_output_tokens text include truncation "
    "background max_tool_calls previous_response_id conversation context_management",
    "gemini": _EVERY_API + "contents systemInstruction system_instruction generationConfig "
    "generation_config toolConfig tool_config safetySettings safety_settings cachedContent",
}
_FIELDS = {api: frozenset(names.split()) for api, names in _API_FIELDS.items()}
_URLS: dict[Api, str] = {"chat": "chat/completions", "responses": "/responses"}
_URLS |= {"messages": "/messages", "gemini": "generatecontent", "ollama": "api/chat"}
_MESSAGE_KEYS = frozenset(
    "role content name tool_calls tool_call_id function_call refusal audio annotations reasoning "  # noqa: SIM905
    "reasoning_content reasoning_details cache_control prefix extra_content".split()
)
_PART_KEYS = {"type", "text", "content", "cache_control"}
_CHAT_PARTS = ("image_url", "input_audio", "file", "refusal", "video_url", "audio_url")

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


def _effort(value: Any) -> Any:
    return "none" if value in (False, 0) else _checked_text(value).lower()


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


_checked_text = _checked(str)
# How each is read, and its other spellings. Where several are logged, the last one wins.
_SETTINGS: dict[str, tuple[Callable[[Any], Any], str]] = {
    "temperature": (_checked(Annotated[float, Field(ge=0, le=2)]), ""),
    "max_tokens": (
        _checked(Annotated[int, Field(ge=1, le=1_000_000)]),
        "numpredict maxoutputtokens maxcompletiontokens",
    ),
    "reasoning_effort": (_effort, "effort reasoninglevel think thinkinglevel thinkingbudget"),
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
_UNSET = ("", "[]", "{}", "null", "not_given", "inf", "infinity", "nan")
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
    match unpacked(content):
        case [{"type": "text"} | {"text": str()} as first, *_] if first.keys() <= _PART_KEYS:
            return unpacked(content)
        case {"parts": list()} as parts:
            return parts
    return content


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
        is_choice = value == "none" and _plain(name) in _SPELLINGS
        if value is not None and (is_choice or str(value).lower() not in (*_UNSET, "none")):
            values[name] = value
    return values


class LoggedField(NamedTuple):
    plain: str  # its name for comparing
    name: str  # as it was logged
    value: Any

    @property
    def setting(self) -> str:
        """What it sets, however that is spelled."""
        return _SPELLINGS.get(self.plain, self.plain)


def flattened(fields: Record, group: str = "") -> Iterator[LoggedField]:
    """Yields each field that is set, out of any group such as `generationConfig`."""
    for name, value in typed(fields).items():
        plain = _plain(name)
        if isinstance(value, dict) and _GROUPS.fullmatch(plain):
            yield from flattened(value, name)
        elif (prefix := _plain(group).removesuffix("config")) in ("reasoning", "functioncalling"):
            yield LoggedField(prefix + plain, group, value)
        elif (plain, value) not in _DEFAULTS:
            yield LoggedField(plain, name, value)


def read_settings(fields: list[LoggedField]) -> tuple[Record, set[str]]:
    """Returns the settings among flattened fields, and the names of the fields that are lost."""
    settings: Record = {}
    lost = {}
    for plain, name, value in sorted(fields, key=lambda field: _ORDER.get(field.plain, 0)):
        if setting := _SPELLINGS.get(plain):
            try:
                if (read := _SETTINGS[setting][0](value)) is not None:
                    settings[setting] = read
                if isinstance(value, dict) and value.get("disable_parallel_tool_use"):
                    settings["parallel_tool_calls"] = False
                if plain == "outputtype" and read:  # it says that there was a schema, not which
                    lost[setting] = "the output's schema"
                    continue
                lost.pop(setting, None)
            except (ValueError, LookupError, TypeError, AttributeError):
                if setting not in settings or setting in lost:
                    lost[setting] = name
        elif not (_INERT.fullmatch(plain) or plain in (*SYSTEM_KEYS, *TOOL_KEYS)):
            lost[name] = name
    if settings.get("thinking") == {"type": "disabled"}:
        settings = {k: v for k, v in settings.items() if k != "thinking"}
        settings["reasoning_effort"] = "none"
    return settings, set(lost.values())


def api_of(body: Record, url: str, model: str) -> Api | None:
    """Returns the API that takes this body as it stands, if one does."""
    if named := next((api for api, mark in _URLS.items() if mark in url.lower()), None):
        return named
    if any(isinstance(value, str) and value.startswith("<class ") for value in body.values()):
        return None  # a Python client was given a class, and sent its schema
    names = set(filter(is_request_field, body))
    apis = [api for api in _FIELDS if names <= _FIELDS[api] and _is_written_for(api, body)]
    return "messages" if "messages" in apis and "claude" in model else next(iter(apis), None)


def _is_written_for(api: Api, body: Record) -> bool:
    turns = body.get({"gemini": "contents", "responses": "input"}.get(api, "messages"))
    if not isinstance(turns, list) or not all(isinstance(turn, dict) for turn in turns):
        return api == "responses" and isinstance(turns, str)
    if api == "gemini":
        return all("parts" in turn for turn in turns)
    if api == "responses":
        return all("kwargs" not in turn and "parts" not in turn for turn in turns)
    is_nested = ["function" in tool for tool in body.get("tools") or ()]
    if api == "messages":
        is_plain = not any(is_nested) and turns[0].get("role") != "system"
        return is_plain and all(map(_is_anthropics, turns))
    extra = {"images", "thinking", "tool_name"} if api == "ollama" else set()
    return all(is_nested) and all(_is_openais(turn, extra) for turn in turns)


def _part_kinds(turn: Record) -> list[Any]:
    """The type of each part, or None for a part that neither API would take."""
    if not isinstance(parts := turn.get("content"), list):
        return [] if isinstance(parts, str | None) else [None]
    kinds = [part.get("type") if isinstance(part, dict) else None for part in parts]
    return [
        None if k == "text" and "text" not in p else k for k, p in zip(kinds, parts, strict=True)
    ]


def _is_anthropics(turn: Record) -> bool:
    is_foreign = (
        kind in (None, *_CHAT_PARTS) or re.search("-|tool_call|input_", kind)
        for kind in _part_kinds(turn)
    )
    is_turn = turn.keys() == {"role", "content"} and turn["role"] in ("user", "assistant", "system")
    return is_turn and not any(is_foreign)


def _is_openais(turn: Record, extra_keys: set[str]) -> bool:
    calls = turn.get("tool_calls") or ()
    roles = ("system", "developer", "user", "assistant", "function")
    is_result = turn.get("role") == "tool" and bool(extra_keys or "tool_call_id" in turn)
    return (
        (is_result or turn.get("role") in roles)
        and turn.keys() <= _MESSAGE_KEYS | extra_keys
        and all(kind in ("text", *_CHAT_PARTS) for kind in _part_kinds(turn))
        and all("function" in call and (extra_keys or "id" in call) for call in calls)
    )
