"""The user's prompt, before a case fills it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from unanchor.audit.prompt.syntaxes import PLAIN, VERBATIM, Syntax, Values
from unanchor.inputs.values import column_key
from unanchor.records import Logged, Message, Settings, Tool, ToolCall, Turn

Script = tuple[Turn, ...]


@dataclass(frozen=True)
class Template:
    messages: tuple[Message, ...]  # a closing assistant message is a prefill
    syntax: Syntax = PLAIN
    tools: tuple[Tool, ...] = ()
    reasoning: bool = False
    follow_up: str = ""
    begun_reply: str = ""  # added to that of a closing assistant message
    temperature: float | None = None  # None: the prompt does not state one
    settings: Settings = field(default_factory=dict, hash=False)
    logged: Logged | None = None

    def texts(self) -> list[str]:
        """Each message's content, followed by the arguments of any calls that it makes."""
        return [
            text for m in self.messages for text in (m.content, *(c.arguments for c in m.calls))
        ]

    def speakers(self) -> list[str]:
        """Whose each of `texts` is."""
        return [role for m in self.messages for role in (m.role, *["tool"] * len(m.calls))]

    def with_texts(self, texts: Iterable[str]) -> "Template":
        messages, text = list(self.messages), iter(texts)
        for n, message in enumerate(messages):
            if (content := next(text)) != message.content or message.calls:
                calls = tuple(replace(call, arguments=next(text)) for call in message.calls)
                messages[n] = replace(message, content=content, calls=calls)
        return replace(self, messages=tuple(messages))

    def message_at(self, text: int) -> int:
        """The position of the message that holds this one of `texts`."""
        return [n for n, m in enumerate(self.messages) for _ in range(1 + len(m.calls))][text]

    def with_edits(self, texts: Mapping[int, str]) -> "Template":
        """With these of `texts` changed. The logged replies after the first of them are stale."""
        edited = self.with_texts(texts.get(*each) for each in enumerate(self.texts()))
        first = self.message_at(min(texts))
        messages = (
            replace(old, is_stale=True) if old.asked_with and n > first else new
            for n, (old, new) in enumerate(zip(self.messages, edited.messages, strict=True))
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
        turns: list[Turn] = []
        said: list[Message] = []
        calls: tuple[ToolCall, ...] | None = None
        for message in messages:
            if message.is_stale and message.asked_with:  # the model writes it, so a turn ends here
                if said:
                    asked = replace(message.asked_with, messages=tuple(said), follows_calls=calls)
                    turns, said, calls = [*turns, asked], [], ()
                calls = (*(calls or ()), *message.calls)
            else:
                said.append(message)
        last = Turn(
            tuple(said), begun, self.reasoning, False, self.tools, self.settings, self.logged
        )
        if not self.follow_up:
            return (*turns, replace(last, follows_calls=calls))
        follow_up = replace(last, messages=(Message("user", self.follow_up),))
        return (*turns, replace(last, reason_first=False, follows_calls=calls), follow_up)
