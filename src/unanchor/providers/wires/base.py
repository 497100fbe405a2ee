"""What every wire format does, and the parts that they share."""

import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar

from unanchor.providers.faults import Fault
from unanchor.records import Api, Finish, Message, Reply, Tool, ToolCall

Json = dict[str, Any]

_REASONS_TO_FINISH: dict[Finish, str] = {
    "stop": "stop completed end_turn stop_sequence eos eos_token tool_calls tool_use function_call",
    "length": "length max_tokens max_output_tokens model_length model_context_window_exceeded "
    "reasoning_deadline_exceeded incomplete",
    "refusal": "refusal content_filter content_filtered guardrail_intervened sensitive safety "
    "recitation prohibited_content blocklist spii",
    "error": "error abort failed cancelled queued in_progress schema_enforcement_failed "
    "function_call_filter malformed_function_call insufficient_system_resource",
}
_FINISHES = {
    reason: finish for finish, reasons in _REASONS_TO_FINISH.items() for reason in reasons.split()
}


class Wire(ABC):
    """Settings arrive in the form of OpenAI's chat completions, and each wire translates them."""

    name: Api
    turns = "messages"  # the field that lists a conversation
    standing: ClassVar[Json] = {}  # what a body holds unless it is a logged one
    sampler: ClassVar[Json] = {}  # turns the server's own sampling off, except for a log
    lacks: tuple[str, ...] = ("thinking",)  # settings for which it has no counterpart

    @abstractmethod
    def url(self, base_url: str) -> str: ...

    @abstractmethod
    def conversation(self, messages: Sequence[Message], tools: Sequence[Tool]) -> Json:
        """The messages and the tools' definitions. Every call and result has an id."""

    @abstractmethod
    def settings(self, given: Json) -> Json:
        """Fields that are already in the wire's own form pass through."""

    @abstractmethod
    def reply(self, body: Json) -> Reply:
        """Raises LookupError, TypeError or AttributeError if the body is malformed."""

    @abstractmethod
    def output(self, body: Json) -> list[Json]:
        """The reply as turns that can be sent back, with any signed reasoning in them."""

    def can_send(self, setting: str, value: object) -> bool:
        return setting not in self.lacks


def finished(text: str, reason: object, **fields: Any) -> Reply:
    """A reply that ended for this reason, which may be qualified: `content_filter: RECITATION`."""
    word = str(reason or "stop").partition(":")[0].strip().lower()
    reply = Reply(text, _FINISHES.get(word, "stop"), **fields)
    if word in _FINISHES:
        return reply
    return replace(reply, flags=(f"ended some replies for an unknown reason ({word[:40]!r})",))


def joined(content: Any, kind: str, field: str = "") -> str:
    """The parts of one kind, from content that is text or a list of typed parts."""
    if isinstance(content, str):
        return content if kind == "text" else ""
    parts = (part.get(field or kind) for part in content or () if part.get("type") == kind)
    return "".join(joined(part, "text") for part in parts)


def tool_call(call_id: object, name: object, arguments: object) -> ToolCall:
    if not isinstance(arguments, str):
        arguments = json.dumps(arguments or {}, ensure_ascii=False)
    return ToolCall(str(call_id or ""), str(name), arguments)


def arguments_of(call: ToolCall) -> Json:
    """For the wires that take a call's arguments as an object, where OpenAI takes any text."""
    try:
        return {**json.loads(call.arguments.strip() or "{}")}
    except (ValueError, TypeError):
        problem = f"the arguments of an earlier call to {call.name} are not a JSON object"
        raise Fault("rejected", problem) from None


def definition(tool: Tool, schema_field: str = "parameters") -> Json:
    schema = json.loads(tool.parameters) or {"type": "object", "properties": {}}
    fields = {"name": tool.name, "description": tool.description, schema_field: schema}
    return fields | {"strict": True} if tool.strict else fields


def listed(stop: str | list[str]) -> list[str]:
    return [stop] if isinstance(stop, str) else stop


def merged(base: Json, extra: Json) -> Json:
    """`extra` wins, but an object that both have keeps the fields of both."""
    shared = {
        key: base[key] | value
        for key, value in extra.items()
        if isinstance(value, dict) and isinstance(base.get(key), dict)
    }
    return base | extra | shared
