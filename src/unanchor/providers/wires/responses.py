"""OpenAI's Responses, for the models and tool calls that chat completions do not serve."""

from collections.abc import Iterator, Sequence
from typing import ClassVar

from unanchor.providers.wires.base import (
    Json,
    Wire,
    definition,
    finished,
    joined,
    merged,
    tool_call,
)
from unanchor.records import Message, Reply, Tool


class ResponsesWire(Wire):
    name = "responses"
    turns = "input"
    standing: ClassVar[Json] = {"store": False}  # or the service keeps the prompts for 30 days
    lacks: tuple[str, ...] = (
        "stop",
        "seed",
        "frequency_penalty",
        "presence_penalty",
        "top_k",
        "logit_bias",
    )
    lacks += ("thinking",)

    def url(self, base_url: str) -> str:
        return f"{base_url}/responses"

    def conversation(self, messages: Sequence[Message], tools: Sequence[Tool]) -> Json:
        body: Json = {"input": [item for message in messages for item in _items(message)]}
        if tools:  # unlike chat completions, this API is strict unless told otherwise
            body["tools"] = [{"type": "function", "strict": False, **definition(t)} for t in tools]
        return body

    def settings(self, given: Json) -> Json:
        rest = dict(given)
        body: Json = {"max_output_tokens": rest.pop("max_tokens")} if "max_tokens" in rest else {}
        if effort := rest.pop("reasoning_effort", None):
            body["reasoning"] = {"effort": effort}
        match rest.pop("response_format", None):
            case {"json_schema": dict(schema)}:
                body["text"] = {"format": {"type": "json_schema", **schema}}
            case dict(output_format):
                body["text"] = {"format": output_format}
        if verbosity := rest.pop("verbosity", None):
            body = merged(body, {"text": {"verbosity": verbosity}})
        match rest.get("tool_choice"):
            case {"function": {"name": name}}:
                rest["tool_choice"] = {"type": "function", "name": name}
        return merged(body, rest)

    def reply(self, body: Json) -> Reply:
        def items(kind: str) -> list[Json]:
            return [item for item in body["output"] if item["type"] == kind]

        def parts(kind: str, field: str) -> list[Json]:
            return [part for item in items(kind) for part in item.get(field) or ()]

        said = parts("message", "content")
        refusal = joined(said, "refusal")
        reason = (body.get("incomplete_details") or {}).get("reason")
        if reason != "content_filter":  # a reply that is incomplete for any other reason is cut off
            reason = body.get("status")
        return finished(
            joined(said, "output_text", "text") or refusal,
            "refusal" if refusal else reason,
            reasoning=joined(parts("reasoning", "content"), "reasoning_text", "text")
            or joined(parts("reasoning", "summary"), "summary_text", "text"),
            tool_calls=tuple(
                tool_call(call.get("call_id"), call["name"], call.get("arguments"))
                for call in items("function_call")
            ),
        )

    def output(self, body: Json) -> list[Json]:
        # Nothing was stored, so an item's id means nothing unless its reasoning comes with it.
        if any(item.get("encrypted_content") for item in body["output"]):
            return list(body["output"])
        said = (item for item in body["output"] if item["type"] != "reasoning")
        return [{name: value for name, value in item.items() if name != "id"} for item in said]


def _items(message: Message) -> Iterator[Json]:
    if message.role == "tool":
        yield {
            "type": "function_call_output",
            "call_id": message.call_id,
            "output": message.content,
        }
    elif message.content or not message.calls:
        yield {"role": message.role, "content": message.content}
    for call in message.calls:
        function = {"name": call.name, "arguments": call.arguments}
        yield {"type": "function_call", "call_id": call.id, **function}
