"""The formats in which services take a request and give a reply."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from itertools import groupby, takewhile
from typing import Any

from unanchor.json_path import value_at
from unanchor.providers.faults import Fault
from unanchor.records import Api, Finish, Message, Reply, Tool, ToolCall

Json = dict[str, Any]

# These change what a request means, so a recording keeps them and a replay sends them.
VERSION_HEADERS = ("anthropic-version", "anthropic-beta", "openai-beta")

# Google's documented stand-in for a thought signature, on calls that its model did not make.
PLACEHOLDER_SIGNATURE = "skip_thought_signature_validator"
_REASONS_TO_FINISH: dict[Finish, str] = {
    "stop": "stop completed end_turn stop_sequence eos eos_token tool_calls tool_use function_call",
    "length": "length max_tokens max_output_tokens model_length model_context_window_exceeded "
    "reasoning_deadline_exceeded incomplete",
    "refusal": "refusal content_filter content_filtered guardrail_intervened sensitive safety "
    "recitation prohibited_content blocklist spii",
    "error": "error abort failed cancelled queued in_progress schema_enforcement_failed "
    "function_call_filter malformed_function_call insufficient_system_resource",
}
_NOT_IN_NEWER_APIS = ("frequency_penalty", "presence_penalty", "logit_bias")
_SAMPLERS = ("top_p", "top_k", "min_p", "repeat_penalty", "frequency_penalty", "presence_penalty")


class Wire(ABC):
    name: Api
    turns = "messages"  # the field that lists a conversation
    key_header = ""  # where it is not the service's usual one
    lacks: tuple[str, ...] = ("thinking",)  # the settings for which it has no counterpart

    @abstractmethod
    def url(self, base_url: str, model: str) -> str: ...

    @abstractmethod
    def conversation(self, messages: Sequence[Message], tools: Sequence[Tool]) -> Json:
        """Writes the messages and the tools' definitions. Every call and result has an id."""

    def settings(self, given: Json) -> Json:
        """Translates from the form of OpenAI's chat API. Fields in its own form pass through."""
        return given

    @abstractmethod
    def reply(self, body: Json) -> Reply:
        """Raises LookupError, TypeError or AttributeError if the body is malformed."""

    @abstractmethod
    def output(self, body: Json) -> list[Json]:
        """Returns the reply as turns that can be sent back, with any signed reasoning in them."""


class ChatWire(Wire):
    """OpenAI's chat completions, which most other services speak too."""

    name: Api = "chat"

    def url(self, base_url: str, model: str) -> str:
        return f"{base_url}/chat/completions"

    def conversation(self, messages: Sequence[Message], tools: Sequence[Tool]) -> Json:
        return {"messages": [self._message(message) for message in messages], **declared(tools)}

    def reply(self, body: Json) -> Reply:
        choice = body["choices"][0]
        message = choice.get("message") or {}
        details = _objects(message.get("reasoning_details"))
        reasoning = (
            message.get("reasoning")
            or message.get("reasoning_content")
            or "".join(str(part.get("text") or part.get("summary") or "") for part in details)
            or _joined(message.get("content"), "thinking")
        )
        upstreams = _objects(value_at(body, "openrouter_metadata.endpoints.available"))
        selected = (each.get("provider") for each in upstreams if each.get("selected"))
        refusal = str(message.get("refusal") or "")
        reply = _finished(
            _joined(message.get("content"), "text") or refusal,
            "refusal" if refusal else choice.get("finish_reason"),
            reasoning=str(reasoning),
            upstream=str(next(selected, None) or body.get("provider") or ""),
            tool_calls=_calls_in(message),
        )
        if reply.finish == "stop" and not message:
            raise LookupError("message")
        return reply

    def output(self, body: Json) -> list[Json]:
        message = body["choices"][0]["message"]
        return [{name: value for name, value in message.items() if value or name == "content"}]

    def _message(self, message: Message) -> Json:
        if message.role == "tool":
            return {"role": "tool", "tool_call_id": message.call_id, "content": message.content}
        if not message.calls:
            return {"role": message.role, "content": message.content}
        calls = [{"id": c.id, "type": "function", "function": _function(c)} for c in message.calls]
        return {"role": "assistant", "content": message.content or None, "tool_calls": calls}


class ResponsesWire(Wire):
    """OpenAI's Responses, for the models and tool calls that chat completions do not serve."""

    name = "responses"
    turns = "input"
    lacks = ("stop", "seed", "top_k", "thinking", *_NOT_IN_NEWER_APIS)

    def url(self, base_url: str, model: str) -> str:
        return f"{base_url}/responses"

    def conversation(self, messages: Sequence[Message], tools: Sequence[Tool]) -> Json:
        body: Json = {"input": [item for message in messages for item in self._items(message)]}
        if tools:  # unlike chat completions, this API is strict unless told otherwise
            body["tools"] = [{"type": "function", "strict": False, **_definition(t)} for t in tools]
        return body

    def settings(self, given: Json) -> Json:
        # Unless it is told not to, the service keeps the prompts for 30 days.
        rest, body = dict(given), Json(store=False)
        if cap := rest.pop("max_tokens", None) or rest.pop("max_completion_tokens", None):
            body["max_output_tokens"] = cap
        if effort := rest.pop("reasoning_effort", None):
            body["reasoning"] = {"effort": effort}
        match rest.pop("response_format", None):
            case {"json_schema": dict(schema)}:
                body["text"] = {"format": {"type": "json_schema", **schema}}
            case dict(output_format):
                body["text"] = {"format": output_format}
        if verbosity := rest.pop("verbosity", None):
            body = merged(body, {"text": {"verbosity": verbosity}})
        if name := value_at(rest, "tool_choice.function.name"):
            rest["tool_choice"] = {"type": "function", "name": name}
        return merged(body, rest)

    def reply(self, body: Json) -> Reply:
        def parts(kind: str, field: str) -> list[Json]:
            return [part for item in _of(body["output"], kind) for part in item.get(field) or ()]

        said, calls = parts("message", "content"), _of(body["output"], "function_call")
        refusal = _joined(said, "refusal")
        is_filtered = value_at(body, "incomplete_details.reason") == "content_filter"
        return _finished(
            _joined(said, "output_text", "text") or refusal,
            "refusal" if refusal or is_filtered else body.get("status"),
            reasoning=_joined(parts("reasoning", "content"), "reasoning_text", "text")
            or _joined(parts("reasoning", "summary"), "summary_text", "text"),
            tool_calls=tuple(_tool_call(call.get("call_id"), call, "arguments") for call in calls),
        )

    def output(self, body: Json) -> list[Json]:
        # Nothing was stored, so an item's id means nothing unless its reasoning comes with it.
        if any(item.get("encrypted_content") for item in body["output"]):
            return list(body["output"])
        return [without(item, "id") for item in body["output"] if item["type"] != "reasoning"]

    def _items(self, message: Message) -> Iterator[Json]:
        text = message.content
        if message.role == "tool":
            yield {"type": "function_call_output", "call_id": message.call_id, "output": text}
        elif text or not message.calls:
            yield {"role": message.role, "content": text}
        for call in message.calls:
            yield {"type": "function_call", "call_id": call.id, **_function(call)}


class AnthropicWire(Wire):
    name = "messages"
    lacks = _NOT_IN_NEWER_APIS

    def url(self, base_url: str, model: str) -> str:
        # Anthropic's own client reads the same variable, and appends the version.
        return f"{base_url}{'' if re.search(r'/v[0-9][a-z0-9]*$', base_url) else '/v1'}/messages"

    def conversation(self, messages: Sequence[Message], tools: Sequence[Tool]) -> Json:
        opening = list(takewhile(lambda message: message.role == "system", messages))
        body: Json = {"messages": []}
        for role, run in groupby(messages[len(opening) :], lambda message: message.role):
            if role == "tool":  # the results of parallel calls must share one message
                body["messages"].append({"role": "user", "content": list(map(self._result, run))})
            else:
                body["messages"] += [{"role": role, "content": self._content(m)} for m in run]
        if system := "\n\n".join(message.content for message in opening):
            body["system"] = system
        if tools:
            body["tools"] = [_definition(tool, "input_schema") for tool in tools]
        return body

    def settings(self, given: Json) -> Json:
        rest, body = dict(given), Json()
        if stop := rest.pop("stop", None):
            body["stop_sequences"] = [stop] if isinstance(stop, str) else stop
        if (effort := rest.pop("reasoning_effort", None)) == "none":
            body["thinking"] = {"type": "disabled"}
        elif effort:  # before Claude 5, an effort alone leaves thinking off
            body |= {"output_config": {"effort": effort}, "thinking": {"type": "adaptive"}}
        if schema := value_at(rest.pop("response_format", None), "json_schema.schema"):
            output_format = {"type": "json_schema", "schema": schema}
            body = merged(body, {"output_config": {"format": output_format}})
        choice = rest.pop("tool_choice", None)
        if name := value_at(choice, "function.name"):
            choice = {"type": "tool", "name": name}
        elif isinstance(choice, str):
            choice = {"type": "any" if choice == "required" else choice}
        if not rest.pop("parallel_tool_calls", True) and choice != {"type": "none"}:
            choice = (choice or {"type": "auto"}) | {"disable_parallel_tool_use": True}
        return merged(body | {"tool_choice": choice} if choice else body, rest)

    def reply(self, body: Json) -> Reply:
        content, uses = body["content"], _of(body["content"], "tool_use")
        return _finished(
            _joined(content, "text"),
            body["stop_reason"],
            reasoning=_joined(content, "thinking"),
            tool_calls=tuple(_tool_call(use.get("id"), use, "input") for use in uses),
        )

    def output(self, body: Json) -> list[Json]:
        return [{"role": "assistant", "content": body["content"]}]

    def _content(self, message: Message) -> str | list[Json]:
        text = [{"type": "text", "text": message.content}] if message.content.strip() else []
        uses = [
            {"type": "tool_use", "id": self._id(call.id), "name": call.name, "input": _parsed(call)}
            for call in message.calls
        ]
        return [*text, *uses] if uses else message.content

    def _result(self, message: Message) -> Json:
        call_id = self._id(message.call_id)
        return {"type": "tool_result", "tool_use_id": call_id, "content": message.content}

    def _id(self, call_id: str) -> str:
        """Replaces the characters that other services' ids may hold and Anthropic refuses."""
        return re.sub(r"[^A-Za-z0-9_-]", "_", call_id)


class GeminiWire(Wire):
    """Gemini's generateContent, for requests that were logged in it. Others go as OpenAI's chat."""

    name = "gemini"
    turns = "contents"
    key_header = "x-goog-api-key"

    def url(self, base_url: str, model: str) -> str:
        root = base_url.removesuffix("/openai")
        return f"{root}/models/{model.removeprefix('models/')}:generateContent"

    def conversation(self, messages: Sequence[Message], tools: Sequence[Tool]) -> Json:
        body: Json = {"contents": [self._content(m) for m in messages if m.role != "system"]}
        if system := [{"text": m.content} for m in messages if m.role == "system"]:
            body["systemInstruction"] = {"parts": system}
        return body

    def settings(self, given: Json) -> Json:
        rest = without(given, "model")
        config = _taken(rest, temperature="temperature", max_tokens="maxOutputTokens")
        if effort := rest.pop("reasoning_effort", None):
            level = {"thinkingBudget": 0} if effort == "none" else {"thinkingLevel": effort}
            config["thinkingConfig"] = level
        return merged({"generationConfig": config}, rest) if config else rest

    def reply(self, body: Json) -> Reply:
        if blocked := value_at(body, "promptFeedback.blockReason"):
            return Reply(str(blocked), "refusal")
        parts = value_at(body, "candidates[0].content.parts") or ()
        calls = (part["functionCall"] for part in parts if "functionCall" in part)
        return _finished(
            "".join(part.get("text", "") for part in parts if not part.get("thought")),
            body["candidates"][0].get("finishReason"),
            reasoning="".join(part.get("text", "") for part in parts if part.get("thought")),
            tool_calls=tuple(_tool_call(call.get("id"), call, "args") for call in calls),
        )

    def output(self, body: Json) -> list[Json]:
        return [body["candidates"][0]["content"]]

    def _content(self, message: Message) -> Json:
        parts: list[Json] = [{"text": message.content}] if message.content else []
        for call in message.calls:
            function = {"name": call.name, "args": _parsed(call)}
            parts.append({"functionCall": function, "thoughtSignature": PLACEHOLDER_SIGNATURE})
        return {"role": "model" if message.role == "assistant" else "user", "parts": parts}


class OllamaWire(ChatWire):
    """Ollama's own chat, since its OpenAI endpoint cannot turn off the repetition penalty."""

    name = "ollama"
    lacks = ("tool_choice", "parallel_tool_calls", "logit_bias", "thinking")

    def url(self, base_url: str, model: str) -> str:
        return base_url.removesuffix("/v1").removesuffix("/api") + "/api/chat"

    def settings(self, given: Json) -> Json:
        rest, body = dict(given), Json()
        if sampler := {name: rest.pop(name) for name in _SAMPLERS if name in rest}:
            body["options"] = sampler
        options = _taken(rest, temperature="temperature", seed="seed", max_tokens="num_predict")
        if stop := rest.pop("stop", None):
            options["stop"] = [stop] if isinstance(stop, str) else stop
        effort = rest.pop("reasoning_effort", None)
        if effort := value_at(rest.pop("reasoning", None), "effort", effort):
            body["think"] = False if effort == "none" else effort
        match rest.pop("response_format", None):
            case {"json_schema": {"schema": schema}}:
                body["format"] = schema
            case {"type": "json_object"}:
                body["format"] = "json"
        return merged(merged(body, rest), {"options": options} if options else {})

    def reply(self, body: Json) -> Reply:
        return _finished(
            str(body["message"].get("content") or ""),
            body.get("done_reason") if body.get("done", True) else "error",
            reasoning=str(body["message"].get("thinking") or ""),
            tool_calls=_calls_in(body["message"]),
        )

    def output(self, body: Json) -> list[Json]:
        return [body["message"]]

    def _message(self, message: Message) -> Json:
        fields: Json = {"role": message.role, "content": message.content}
        if message.role == "tool":
            fields |= {"tool_name": message.tool, "tool_call_id": message.call_id}
        for call in message.calls:
            function = {"name": call.name, "arguments": _parsed(call)}
            fields.setdefault("tool_calls", []).append({"id": call.id, "function": function})
        return fields


WIRES: dict[Api, Wire] = {
    wire.name: wire
    for wire in (ChatWire(), ResponsesWire(), AnthropicWire(), GeminiWire(), OllamaWire())
}


def merged(base: Json, extra: Json) -> Json:
    """Lays `extra` over `base`. An object that both have keeps the fields of both."""
    shared = (k for k in extra if isinstance(extra[k], dict) and isinstance(base.get(k), dict))
    return base | extra | {key: base[key] | extra[key] for key in shared}


def without(fields: Json, *names: str) -> Json:
    return {name: value for name, value in fields.items() if name not in names}


def declared(tools: Sequence[Tool]) -> Json:
    """Returns the field that declares the tools to OpenAI's chat API, if there are any."""
    functions = [{"type": "function", "function": _definition(tool)} for tool in tools]
    return {"tools": functions} if tools else {}


def _definition(tool: Tool, schema_field: str = "parameters") -> Json:
    schema = json.loads(tool.parameters) or {"type": "object", "properties": {}}
    fields = {"name": tool.name, "description": tool.description, schema_field: schema}
    return fields | {"strict": True} if tool.strict else fields


def _taken(settings: Json, **new_names: str) -> Json:
    """Removes these settings, and returns them under their new names."""
    return {new: settings.pop(name) for name, new in new_names.items() if name in settings}


def _function(call: ToolCall) -> Json:
    return {"name": call.name, "arguments": call.arguments}


def _parsed(call: ToolCall) -> Json:
    """Returns a call's arguments as an object, for the APIs that do not take them as text."""
    try:
        return {**json.loads(call.arguments.strip() or "{}")}
    except (ValueError, TypeError):
        problem = f"the arguments of an earlier call to {call.name} are not a JSON object"
        raise Fault("rejected", problem) from None


def _finished(text: str, reason: object, **fields: Any) -> Reply:
    """Returns a reply that ended for this reason, which may go on: `content_filter: RECITATION`."""
    word = str(reason or "stop").partition(":")[0].strip().lower()
    finish = next((f for f, words in _REASONS_TO_FINISH.items() if word in words.split()), None)
    flags = () if finish else (f"ended some replies for an unknown reason ({word[:40]!r})",)
    return Reply(text, finish or "stop", flags=flags, **fields)


def _joined(content: Any, kind: str, field: str = "") -> str:
    """Returns the text of one kind, from content that is text or a list of typed parts."""
    if isinstance(content, str):
        return content if kind == "text" else ""
    return "".join(_joined(part.get(field or kind), "text") for part in _of(content, kind))


def _of(parts: Any, kind: str) -> list[Json]:
    return [part for part in _objects(parts) if part.get("type") == kind]


def _objects(items: Any) -> list[Json]:
    """Skips all else, since a detail in an odd shape must not cost a reply that was paid for."""
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def _calls_in(message: Json) -> tuple[ToolCall, ...]:
    older = message.get("function_call")  # the answer to a request that declares `functions`
    calls = message.get("tool_calls") or ([{"function": older}] if older else ())
    return tuple(_tool_call(call.get("id"), call["function"], "arguments") for call in calls)


def _tool_call(call_id: object, function: Json, arguments_field: str) -> ToolCall:
    if not isinstance(arguments := function.get(arguments_field), str):
        arguments = json.dumps(arguments or {}, ensure_ascii=False)
    return ToolCall(str(call_id or ""), str(function["name"]), arguments)
