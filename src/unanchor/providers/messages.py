"""Rewrites of a conversation for models that cannot take it as it is."""

import re
from collections.abc import Sequence
from dataclasses import replace

from unanchor.records import Message, Request, Tool, ToolCall

TOOLS_AS_TEXT = "takes no tool messages, so tool results were sent as text"
NO_TOOLS = "takes no tool definitions, so none were sent and it could call no tool"
SYSTEM_AS_USER = "takes no system message, so it was put at the start of the user's message"
_LOOKS_UP = "Looks up stored notes."
_NO_ARGUMENTS = '{"type": "object", "properties": {}}'
# A value and then the object's end or its next key, or a lone value: not "3 factors matter here".
_REST_OF_A_FIELD = re.compile(r"""[^{}`\n]{1,80}(?:\s*\}|,\s*")|[^\s{}`]{1,40}\Z""")


def with_call_ids(messages: Sequence[Message]) -> tuple[Message, ...]:
    """The same turns, with an id on every tool call, and an id and a name on every result."""
    completed = []
    unanswered: list[ToolCall] = []
    made = 0
    for message in messages:
        if message.role == "tool":
            answered = (call for call in unanswered if message.call_id in ("", call.id))
            if call := next(answered, None):
                unanswered.remove(call)
                message = replace(message, tool=call.name, call_id=call.id)
        elif message.calls or message.tool:
            calls = message.calls or (ToolCall("", message.tool, "{}"),)
            # Some servers insist on nine letters and digits.
            unanswered = [
                replace(call, id=call.id or f"call{number:05}")
                for number, call in enumerate(calls, made + 1)
            ]
            made += len(calls)
            message = replace(message, calls=tuple(unanswered))
        completed.append(message)
    return tuple(completed)


def tools_called(messages: Sequence[Message]) -> tuple[Tool, ...]:
    """Declarations for a conversation that has none: services refuse calls to undeclared tools."""
    tools = {m.tool: Tool(m.tool, _LOOKS_UP, _NO_ARGUMENTS) for m in messages if m.tool}
    logged = {c.name: Tool(c.name, "", _NO_ARGUMENTS) for m in messages for c in m.calls}
    return tuple((tools | logged).values())


def uses_tools(messages: Sequence[Message]) -> bool:
    return any(message.role == "tool" or message.tool or message.calls for message in messages)


def involves_tools(request: Request) -> bool:
    return bool(request.tools) or uses_tools(request.messages)


def tools_as_text(messages: Sequence[Message]) -> tuple[Message, ...]:
    """The same turns, with each tool call and result spelled out as an ordinary message."""

    def spelled_call(call: ToolCall) -> str:
        arguments = "" if call.arguments.strip() in ("", "{}") else f" with {call.arguments}"
        return f"Calling the tool {call.name}{arguments}."

    def spelled(message: Message) -> Message:
        if message.role == "tool":
            name = f" {message.tool}" if message.tool else ""
            return Message("user", f"Result of the tool{name}:\n{message.content}")
        lines = [message.content, *map(spelled_call, message.calls)]
        return Message(message.role, "\n".join(filter(None, lines)))

    return tuple(map(spelled, with_call_ids(messages)))


def system_as_user(messages: Sequence[Message]) -> tuple[Message, ...]:
    """The same turns, with the system text at the start of the first user message."""
    system = [message.content for message in messages if message.role == "system"]
    others = [message for message in messages if message.role != "system"]
    if others and others[0].role == "user":
        system.append(others.pop(0).content)
    return (Message("user", "\n\n".join(system)), *others) if system else tuple(others)


def system_first(messages: Sequence[Message]) -> tuple[Message, ...]:
    """The same turns, with every system message before the others."""
    return tuple(sorted(messages, key=lambda message: message.role != "system"))


def continues(begun: str, content: str) -> bool:
    """Whether `content` goes on from the begun reply. Some models start afresh instead."""
    start = content.lstrip()
    if begun.rstrip().endswith('":'):
        return bool(_REST_OF_A_FIELD.match(start))
    return not start.startswith((begun.lstrip(), "{", "```") if "{" in begun else begun.lstrip())


def whole_reply(begun: str, content: str) -> str:
    return begun + content if continues(begun, content) else content
