"""Rewrites of a conversation for models that cannot take it as it is."""

from collections.abc import Sequence

from unanchor.records import Message

TOOLS_AS_TEXT = "takes no tool messages, so tool results were sent as text"


def tools_as_text(messages: Sequence[Message]) -> tuple[Message, ...]:
    """The same turns, with each tool call and result spelled out as an ordinary message."""

    def spelled(message: Message) -> Message:
        if message.role == "tool":
            return Message("user", f"Result of the tool {message.tool}:\n{message.content}")
        if message.tool:
            return Message("assistant", f"Calling the tool {message.tool}.")
        return message

    return tuple(map(spelled, messages))


def whole_reply(begun: str, continuation: str) -> str:
    """Some servers echo the begun reply, and some models start afresh."""
    start = continuation.lstrip()
    afresh = "{" in begun and start.startswith(("{", "```"))
    return continuation if afresh or start.startswith(begun.lstrip()) else begun + continuation
