"""Gemini's generateContent, for requests that were logged in it. Others use its OpenAI endpoint."""

from collections.abc import Sequence

from unanchor.providers.wires.base import Json, Wire, arguments_of, finished, merged, tool_call
from unanchor.providers.wires.chat import PLACEHOLDER_SIGNATURE
from unanchor.records import Message, Reply, Tool

_SETTINGS = {"temperature": "temperature", "max_tokens": "maxOutputTokens"}


class GeminiWire(Wire):
    name = "gemini"
    turns = "contents"

    def __init__(self, model: str) -> None:
        self._model = model.removeprefix("models/")

    def url(self, base_url: str) -> str:
        return f"{base_url.removesuffix('/openai')}/models/{self._model}:generateContent"

    def conversation(self, messages: Sequence[Message], tools: Sequence[Tool]) -> Json:
        body: Json = {"contents": [_content(m) for m in messages if m.role != "system"]}
        if system := [{"text": m.content} for m in messages if m.role == "system"]:
            body["systemInstruction"] = {"parts": system}
        return body

    def settings(self, given: Json) -> Json:
        rest = {name: value for name, value in given.items() if name != "model"}
        config = {own: rest.pop(name) for name, own in _SETTINGS.items() if name in rest}
        if effort := rest.pop("reasoning_effort", None):
            is_off = effort == "none"
            config["thinkingConfig"] = (
                {"thinkingBudget": 0} if is_off else {"thinkingLevel": effort}
            )
        return merged({"generationConfig": config}, rest) if config else rest

    def reply(self, body: Json) -> Reply:
        if blocked := (body.get("promptFeedback") or {}).get("blockReason"):
            return Reply(str(blocked), "refusal")
        candidate = body["candidates"][0]
        parts = (candidate.get("content") or {}).get("parts") or ()
        calls = (part["functionCall"] for part in parts if "functionCall" in part)
        return finished(
            "".join(part.get("text", "") for part in parts if not part.get("thought")),
            candidate.get("finishReason"),
            reasoning="".join(part.get("text", "") for part in parts if part.get("thought")),
            tool_calls=tuple(tool_call(c.get("id"), c["name"], c.get("args")) for c in calls),
        )

    def output(self, body: Json) -> list[Json]:
        return [body["candidates"][0]["content"]]


def _content(message: Message) -> Json:
    parts: list[Json] = [{"text": message.content}] if message.content else []
    for call in message.calls:
        function = {"name": call.name, "args": arguments_of(call)}
        parts.append({"functionCall": function, "thoughtSignature": PLACEHOLDER_SIGNATURE})
    return {"role": "model" if message.role == "assistant" else "user", "parts": parts}
