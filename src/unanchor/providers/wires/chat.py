"""OpenAI's chat completions, which most other services speak too."""

from collections.abc import Sequence
from typing import Any

from unanchor.providers.wires.base import Json, Wire, definition, finished, joined, tool_call
from unanchor.records import Message, Reply, Tool, ToolCall

# Google's documented stand-in, for calls that its model did not make itself.
PLACEHOLDER_SIGNATURE = "skip_thought_signature_validator"
_SIGNATURE = {"google": {"thought_signature": PLACEHOLDER_SIGNATURE}}


class ChatWire(Wire):
    name = "chat"

    def __init__(self, *, signs_calls: bool = False) -> None:
        self._on_each_call = {"extra_content": _SIGNATURE} if signs_calls else {}

    def url(self, base_url: str) -> str:
        return f"{base_url}/chat/completions"

    def conversation(self, messages: Sequence[Message], tools: Sequence[Tool]) -> Json:
        return {"messages": [self._message(message) for message in messages], **declared(tools)}

    def settings(self, given: Json) -> Json:
        return given

    def reply(self, body: Json) -> Reply:
        choice = body["choices"][0]
        message = choice.get("message") or {}
        refusal = str(message.get("refusal") or "")
        reply = finished(
            joined(message.get("content"), "text") or refusal,
            "refusal" if refusal else choice.get("finish_reason"),
            reasoning=_reasoning(message),
            upstream=_upstream(body),
            tool_calls=calls_in(message),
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
        if message.calls:
            calls = [self._call(call) for call in message.calls]
            return {"role": "assistant", "content": message.content or None, "tool_calls": calls}
        return {"role": message.role, "content": message.content}

    def _call(self, call: ToolCall) -> Json:
        function = {"name": call.name, "arguments": call.arguments}
        return {"id": call.id, "type": "function", "function": function, **self._on_each_call}


def declared(tools: Sequence[Tool]) -> Json:
    functions = [{"type": "function", "function": definition(tool)} for tool in tools]
    return {"tools": functions} if tools else {}


def calls_in(message: Json) -> tuple[ToolCall, ...]:
    older = message.get("function_call")  # the answer to a request that declares `functions`
    return tuple(
        tool_call(call.get("id"), call["function"]["name"], call["function"].get("arguments"))
        for call in message.get("tool_calls") or ([{"function": older}] if older else ())
    )


def _reasoning(message: Json) -> str:
    details = _objects(message.get("reasoning_details"))
    return str(
        message.get("reasoning")
        or message.get("reasoning_content")
        or "".join(str(part.get("text") or part.get("summary") or "") for part in details)
        or joined(message.get("content"), "thinking")
    )


def _upstream(body: Json) -> str:
    match body.get("openrouter_metadata"):
        case {"endpoints": {"available": available}}:
            for endpoint in _objects(available):
                if endpoint.get("selected") and endpoint.get("provider"):
                    return str(endpoint["provider"])
    return str(body.get("provider") or "")


def _objects(items: Any) -> list[Json]:
    """Optional details in an odd shape must not cost a reply that was paid for."""
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []
