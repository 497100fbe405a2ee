"""Anthropic's Messages."""

import re
from collections.abc import Sequence
from itertools import groupby, takewhile
from typing import Any

from unanchor.providers.wires.base import (
    Json,
    Wire,
    arguments_of,
    definition,
    finished,
    joined,
    listed,
    merged,
    tool_call,
)
from unanchor.records import Message, Reply, Tool


class AnthropicWire(Wire):
    name = "messages"
    lacks = ("frequency_penalty", "presence_penalty", "logit_bias")

    def url(self, base_url: str) -> str:
        # Anthropic's own client reads the same variable, and appends the version.
        has_version = re.search(r"/v\d\w*$", base_url)
        return f"{base_url}/messages" if has_version else f"{base_url}/v1/messages"

    def can_send(self, setting: str, value: object) -> bool:
        is_json_mode = setting == "response_format" and value == {"type": "json_object"}
        return not is_json_mode and super().can_send(setting, value)

    def conversation(self, messages: Sequence[Message], tools: Sequence[Tool]) -> Json:
        opening = list(takewhile(lambda message: message.role == "system", messages))
        turns: list[Json] = []
        for role, run in groupby(messages[len(opening) :], lambda message: message.role):
            if role == "tool":  # the results of parallel calls must share one message
                turns.append({"role": "user", "content": [_result(message) for message in run]})
            else:
                turns += [{"role": role, "content": _content(message)} for message in run]
        body: Json = {"messages": turns}
        if system := "\n\n".join(message.content for message in opening):
            body["system"] = system
        if tools:
            body["tools"] = [definition(tool, "input_schema") for tool in tools]
        return body

    def settings(self, given: Json) -> Json:
        rest = dict(given)
        body: Json = {}
        if stop := rest.pop("stop", None):
            body["stop_sequences"] = listed(stop)
        if (effort := rest.pop("reasoning_effort", None)) == "none":
            body["thinking"] = {"type": "disabled"}
        elif effort:
            body["output_config"] = {"effort": effort}
            if "thinking" not in rest:  # before Claude 5, an effort alone leaves thinking off
                body["thinking"] = {"type": "adaptive"}
        match rest.pop("response_format", None):
            case {"json_schema": {"schema": schema}}:
                output_format = {"type": "json_schema", "schema": schema}
                body = merged(body, {"output_config": {"format": output_format}})
        if "tool_choice" in rest or "parallel_tool_calls" in rest:
            choice, parallel = (
                rest.pop("tool_choice", "auto"),
                rest.pop("parallel_tool_calls", True),
            )
            body["tool_choice"] = _tool_choice(choice)
            if not parallel and choice != "none":
                body = merged(body, {"tool_choice": {"disable_parallel_tool_use": True}})
        return merged(body, rest)

    def reply(self, body: Json) -> Reply:
        content = body["content"]
        uses = [] if isinstance(content, str) else [b for b in content if b["type"] == "tool_use"]
        return finished(
            joined(content, "text"),
            body["stop_reason"],
            reasoning=joined(content, "thinking"),
            tool_calls=tuple(tool_call(u.get("id"), u["name"], u.get("input")) for u in uses),
        )

    def output(self, body: Json) -> list[Json]:
        return [{"role": "assistant", "content": body["content"]}]


def _content(message: Message) -> str | list[Json]:
    if not message.calls:
        return message.content
    text = [{"type": "text", "text": message.content}] if message.content.strip() else []
    uses = [
        {"type": "tool_use", "id": _plain(call.id), "name": call.name, "input": arguments_of(call)}
        for call in message.calls
    ]
    return [*text, *uses]


def _result(message: Message) -> Json:
    call_id = _plain(message.call_id)
    return {"type": "tool_result", "tool_use_id": call_id, "content": message.content}


def _plain(call_id: str) -> str:
    """Other services' ids may hold characters that Anthropic refuses."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", call_id)


def _tool_choice(choice: Any) -> Any:
    match choice:
        case "required":
            return {"type": "any"}
        case str():
            return {"type": choice}
        case {"function": {"name": name}}:
            return {"type": "tool", "name": name}
    return choice
