"""Rewrites of a conversation for models that cannot take it as it is."""

import re
from collections.abc import Sequence

from unanchor.records import Message

TOOLS_AS_TEXT = "takes no tool messages, so tool results were sent as text"
# A value and then the object's end or its next key, or a lone value: not "3 factors matter here".
_REST_OF_A_FIELD = re.compile(r"""[^{}`\n]{1,80}(?:\s*\}|,\s*")|[^\s{}`]{1,40}\Z""")


def tools_as_text(messages: Sequence[Message]) -> tuple[Message, ...]:
    """The same turns, with each tool call and result spelled out as an ordinary message."""

    def spelled(message: Message) -> Message:
        if message.role == "tool":
            return Message("user", f"Result of the tool {message.tool}:\n{message.content}")
        if message.tool:
            return Message("assistant", f"Calling the tool {message.tool}.")
        return message

    return tuple(map(spelled, messages))


def continues(begun: str, content: str) -> bool:
    """Whether `content` goes on from the begun reply. Some models start afresh instead."""
    start = content.lstrip()
    if begun.rstrip().endswith('":'):
        return bool(_REST_OF_A_FIELD.match(start))
    return not start.startswith((begun.lstrip(), "{", "```") if "{" in begun else begun.lstrip())


def whole_reply(begun: str, content: str) -> str:
    return begun + content if continues(begun, content) else content
