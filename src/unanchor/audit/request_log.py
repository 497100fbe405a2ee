"""Logged chat requests, and the settings that they share."""

import json
import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from unanchor.audit.prompt_file import prompt_path
from unanchor.audit.template import Template, parse_template
from unanchor.errors import UnanchorError
from unanchor.providers.services import service_of
from unanchor.records import Message, Role
from unanchor.study.model import Model
from unanchor.study.validation import validate
from unanchor.tables import read_text
from unanchor.wording import listing

MAX_LOG_BYTES = 100_000_000
_SUFFIXES = (".jsonl", ".ndjson")
_BODY_FIELDS = ("response_format", "top_p", "stop", "frequency_penalty", "presence_penalty")
# Every field that shapes a reply. Those that are not replayed are named in a warning.
_SETTINGS = (
    *("temperature", "max_tokens", "reasoning_effort", *_BODY_FIELDS),
    *("tools", "reasoning", "thinking", "top_k", "stop_sequences", "logit_bias"),
)
_ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "assistant": "assistant",
}
log = logging.getLogger("unanchor")


@dataclass(frozen=True)
class RequestLog:
    path: Path
    requests: dict[str, Template]  # by line
    shared: dict[str, Any]  # the settings that every request has alike
    differing: set[str]

    @property
    def temperature(self) -> float | None:
        logged = self.shared.get("temperature")
        return logged if isinstance(logged, int | float) and 0 <= logged <= 2 else None

    def replayed_on(self, model: Model, max_tokens: int | None) -> Model:
        """The model with the log's settings, where it takes them and has none of its own."""
        takes_fields = not model.is_local and service_of(model).wire == "chat"
        taken = ["max_tokens", *(("reasoning_effort", *_BODY_FIELDS) if takes_fields else ())]
        logged = {name: self.shared[name] for name in taken if name in self.shared}
        own = model.model_dump(exclude_defaults=True)
        body = {name: logged.pop(name) for name in _BODY_FIELDS if name in logged}
        if max_tokens:
            logged.pop("max_tokens", None)
        left = (self.shared.keys() - taken | self.differing) - {"temperature"}
        if left := left - {*own, *model.extra_body, "max_tokens" if max_tokens else ""}:
            log.warning(
                "%s: replayed without %s. To send them, use --max-tokens, or extra_body in a "
                "model file.",
                self.path,
                listing(sorted(left)),
            )
        settings = logged | own | {"extra_body": body | model.extra_body}
        return validate(Model, settings, lambda at: f"{self.path}, {'.'.join(map(str, at))}")


def is_log(prompt: object) -> bool:
    path = prompt_path(prompt)
    return path is not None and path.suffix.lower() in _SUFFIXES


def read_log(path: Path) -> RequestLog:
    requests = {}
    first: dict[str, Any] = {}
    differing: set[str] = set()
    for number, line in enumerate(read_text(path, limit=MAX_LOG_BYTES).split("\n"), 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
            body: Any = {"messages": record} if isinstance(record, list) else record
            body = body.get("body") or body.get("request") or body
            requests[f"line {number}"] = parse_template(_messages(body), slots=False)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise UnanchorError(
                f"{path}, line {number}: not a chat request in text ({error}). Each line needs "
                '{"messages": [{"role": …, "content": …}]}.'
            ) from None
        settings = {name: body.get(name) for name in _SETTINGS}
        settings["max_tokens"] = body.get("max_completion_tokens") or settings["max_tokens"]
        first = first or settings
        differing |= {name for name in _SETTINGS if settings[name] != first[name]}
    if not requests:
        raise UnanchorError(f"{path}: holds no requests. Check that it is the right file.")
    if "temperature" in differing:
        log.warning("%s: its temperatures differ, so --temperature applies to all.", path)
    shared = {k: value for k, value in first.items() if k not in differing and value is not None}
    return RequestLog(path, requests, shared, differing)


def _messages(body: dict[str, Any]) -> list[Message]:
    listed = [{"role": "system", "content": body["system"]}] if body.get("system") else []
    messages: list[Message] = []
    for logged in [*listed, *body["messages"]]:
        if logged.get("tool_calls") or logged.get("role") == "tool":
            raise ValueError("tool calls cannot be replayed; audit your own function instead")
        role, content = str(logged.get("role")).strip().lower(), logged.get("content")
        if role not in _ROLES or content is None:
            raise ValueError(f"each message needs content, and a role among {', '.join(_ROLES)}")
        text = content if isinstance(content, str) else "\n".join(p["text"] for p in content)
        messages.append(Message(_ROLES[role], text.encode(errors="replace").decode()))
    # A log's closing assistant message is the reply that came back, not part of the request.
    while messages[-1].role == "assistant":
        messages.pop()
    return messages
