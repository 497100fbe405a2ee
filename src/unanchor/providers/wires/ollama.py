"""Ollama's own chat, since its OpenAI endpoint cannot turn off the repetition penalty."""

from collections.abc import Sequence
from typing import ClassVar

from unanchor.providers.wires.base import Json, Wire, arguments_of, finished, listed, merged
from unanchor.providers.wires.chat import calls_in, declared
from unanchor.records import Message, Reply, Tool

_NEUTRAL_OPTIONS = {"top_p": 1, "top_k": 0, "min_p": 0, "repeat_penalty": 1} | {
    "frequency_penalty": 0,
    "presence_penalty": 0,
}


class OllamaWire(Wire):
    name = "ollama"
    # By default Ollama drops whatever overflows the context, without a word.
    standing: ClassVar[Json] = {"truncate": False, "shift": False}
    sampler: ClassVar[Json] = {"options": _NEUTRAL_OPTIONS}
    lacks = ("tool_choice", "parallel_tool_calls", "logit_bias", "thinking")

    def url(self, base_url: str) -> str:
        return base_url.removesuffix("/v1").removesuffix("/api") + "/api/chat"

    def conversation(self, messages: Sequence[Message], tools: Sequence[Tool]) -> Json:
        return {"messages": [_message(message) for message in messages], **declared(tools)}

    def settings(self, given: Json) -> Json:
        rest = dict(given)
        body: Json = {}
        moved = ("temperature", "seed", *_NEUTRAL_OPTIONS)
        options = {name: rest.pop(name) for name in moved if name in rest}
        if cap := rest.pop("max_tokens", None):
            options["num_predict"] = cap
        if stop := rest.pop("stop", None):
            options["stop"] = listed(stop)
        effort = rest.pop("reasoning_effort", None)
        match rest.pop("reasoning", None):
            case {"effort": stated}:
                effort = stated
        if effort:
            body["think"] = False if effort == "none" else effort
        match rest.pop("response_format", None):
            case {"json_schema": {"schema": schema}}:
                body["format"] = schema
            case {"type": "json_object"}:
                body["format"] = "json"
        return merged(body | rest, {"options": options} if options else {})

    def reply(self, body: Json) -> Reply:
        message = body["message"]
        return finished(
            str(message.get("content") or ""),
            body.get("done_reason") if body.get("done", True) else "error",
            reasoning=str(message.get("thinking") or ""),
            tool_calls=calls_in(message),
        )

    def output(self, body: Json) -> list[Json]:
        return [body["message"]]


def _message(message: Message) -> Json:
    fields: Json = {"role": message.role, "content": message.content}
    if message.role == "tool":
        fields |= {"tool_name": message.tool, "tool_call_id": message.call_id}
    elif message.calls:
        fields["tool_calls"] = [
            {"id": call.id, "function": {"name": call.name, "arguments": arguments_of(call)}}
            for call in message.calls
        ]
    return fields
