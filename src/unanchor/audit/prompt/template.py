"""The user's prompt, before a case fills it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from unanchor.audit.prompt.syntaxes import PLAIN, VERBATIM, Syntax, Values
from unanchor.inputs import column_key
from unanchor.records import Message, Tool, Turn

Script = tuple[Turn, ...]


@dataclass(frozen=True)
class Template:
    messages: tuple[Message, ...]  # a closing assistant message is a begun reply
    syntax: Syntax = PLAIN
    tools: tuple[Tool, ...] = ()
    reasoning: bool = False
    follow_up: str = ""
    begun_reply: str = ""  # added to that of a closing assistant message
    temperature: float | None = None  # None: the prompt does not state one

    def texts(self) -> list[str]:
        """Each message's content, followed by the arguments of any calls that it makes."""
        return [
            text for m in self.messages for text in (m.content, *(c.arguments for c in m.calls))
        ]

    def speakers(self) -> list[str]:
        """Whose each of `texts` is."""
        return [role for m in self.messages for role in (m.role, *["tool"] * len(m.calls))]

    def with_texts(self, texts: Iterable[str]) -> "Template":
        text = iter(texts)
        messages = (
            replace(
                message,
                content=next(text),
                calls=tuple(replace(call, arguments=next(text)) for call in message.calls),
            )
            for message in self.messages
        )
        return replace(self, messages=tuple(messages))

    def slots(self) -> list[str]:
        """Each in its first spelling."""
        spellings: dict[str, str] = {}
        for slot in (slot for text in self.texts() for slot in self.syntax.slots(text)):
            spellings.setdefault(column_key(slot), slot)
        return list(spellings.values())

    def filled(self, values: Values) -> "Template":
        if self.syntax is VERBATIM:
            return self
        texts = (self.syntax.fill(text, values) for text in self.texts())
        return replace(self.with_texts(texts), syntax=VERBATIM)

    def script(self, values: Values) -> Script:
        """The turns to send."""
        messages = list(self.filled(values).messages)
        is_begun = messages[-1].role == "assistant" and not messages[-1].calls
        begun = (messages.pop().content if is_begun else "") + self.begun_reply
        first = Turn(tuple(messages), begun, self.reasoning, tools=self.tools)
        if not self.follow_up:
            return (first,)
        second = replace(first, messages=(Message("user", self.follow_up),))
        return replace(first, reason_first=False), second
