"""Rewrites of a conversation for models that cannot take it as it is."""

import re
from collections.abc import Sequence
from dataclasses import replace

from unanchor.records import Message, Request, Tool, ToolCall

TOOLS_AS_TEXT = "takes no tool messages, so tool results were sent as text"
DECLARATIONS_AS_TEXT = "takes no tool declarations, so they were put in the system message"
SYSTEM_AS_USER = "takes no system message, so it was put at the start of the user's message"
# A value and then the object's end or its next key, or a lone value: not "3 factors matter here".
_REST_OF_A_FIELD = re.compile(r"""[^{}`\n]{1,80}(?:\s*\}|,\s*")|[^\s{}`]{1,40}\Z""")


def with_call_ids(messages: Sequence[Message]) -> tuple[Message, ...]:
    """Gives every tool call an id, and every result the id and name of its call."""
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
    """Declares the tools that a conversation calls, since services refuse undeclared ones."""
    tools = {m.tool: Tool(m.tool, "Looks up stored notes.") for m in messages if m.tool}
    logged = {c.name: Tool(c.name) for m in messages for c in m.calls}
    return tuple((tools | logged).values())


def uses_tools(messages: Sequence[Message]) -> bool:
    return any(message.role == "tool" or message.tool or message.calls for message in messages)


def involves_tools(request: Request) -> bool:
    return bool(request.tools) or uses_tools(request.messages)


def tools_as_text(messages: Sequence[Message]) -> tuple[Message, ...]:
    """Spells out each tool call and result as an ordinary message."""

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
    """Moves the system text to the start of the first user message."""
    system = [message.content for message in messages if message.role == "system"]
    others = [message for message in messages if message.role != "system"]
    if others and others[0].role == "user":
        system.append(others.pop(0).content)
    return (Message("user", "\n\n".join(system)), *others) if system else tuple(others)


def whole_reply(begun: str, content: str) -> str:
    """Joins a prefill to its continuation, unless the model started afresh instead."""
    start, opening = content.lstrip(), begun.lstrip()
    if begun.rstrip().endswith('":'):
        continues = bool(_REST_OF_A_FIELD.match(start))
    else:
        continues = not start.startswith((opening, "{", "```") if "{" in begun else opening)
    return begun + content if continues else content
