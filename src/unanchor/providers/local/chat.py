"""Turns a conversation into tokens with the model's own chat template."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, cast

from jinja2 import TemplateError
from transformers import PreTrainedTokenizerBase

from unanchor.providers.messages import TOOLS_AS_TEXT, tools_as_text
from unanchor.records import Message

SYSTEM_AS_USER = "takes no system message, so it was put at the start of the user's message"
FIXED_DATE = "has a chat template that states the date, which was fixed at 1 January 2026"

_DATE = datetime(2026, 1, 1)
_TODAY = re.compile(r"""strftime_now\(\s*(['"])(.*?)\1\s*\)""")
_USER = Message("user", "probe-question")


class RefusedConversationError(Exception):
    """The template does not accept these turns."""


@dataclass(frozen=True, slots=True)
class Prompt:
    tokens: tuple[int, ...]  # up to where the model's reply starts
    flags: tuple[str, ...]


class ChatTemplate:
    def __init__(self, tokenizer: PreTrainedTokenizerBase) -> None:
        self._tokenizer = tokenizer
        # With today's date in the prompt, a run resumed tomorrow would be another experiment.
        self._source = _TODAY.sub(
            lambda call: repr(_DATE.strftime(call[2])), tokenizer.get_chat_template()
        )
        self._states_date = self._source != tokenizer.get_chat_template()
        # Some templates refuse a role and others drop it silently, so look at what comes out.
        self._takes_system = "probe-system" in self._probe(Message("system", "probe-system"), _USER)
        with_tool = self._probe(
            _USER,
            Message("assistant", "", tool="probe_tool"),
            Message("tool", "probe-result", tool="probe_tool_again"),
        )
        self._takes_tools = bool(re.search(r"probe_tool\b.*probe-result", with_tool, re.DOTALL))

    @property
    def end_of_turn(self) -> str:
        """What the template writes after a reply."""
        text = self._probe(_USER, Message("assistant", "probe-reply"), _USER)
        return text.partition("probe-reply")[2].partition(_USER.content)[0].lstrip()

    def prompt(self, messages: Sequence[Message], *, thinking: bool) -> Prompt:
        flags = [FIXED_DATE] if self._states_date else []
        if not self._takes_tools and any(m.tool or m.role == "tool" for m in messages):
            messages = tools_as_text(messages)
            flags.append(TOOLS_AS_TEXT)
        if not self._takes_system and any(m.role == "system" for m in messages):
            messages = _system_as_user(messages)
            flags.append(SYSTEM_AS_USER)
        tokens = self._apply(
            messages,
            return_dict=False,
            # "<|im_end|>" in a user's text is text, and must not end the turn.
            sanitize_control_tokens=True,
            tokenizer_kwargs={"verbose": False},
            **({} if thinking else {"enable_thinking": False}),
        )
        return Prompt(tuple(cast(list[int], tokens)), tuple(flags))

    def _probe(self, *messages: Message) -> str:
        try:
            return str(self._apply(messages, tokenize=False))
        except RefusedConversationError:
            return ""

    def _apply(self, messages: Sequence[Message], **options: Any) -> object:
        try:
            return self._tokenizer.apply_chat_template(
                _turns(messages), chat_template=self._source, add_generation_prompt=True, **options
            )
        except (TemplateError, TypeError, ValueError) as error:
            raise RefusedConversationError(str(error)) from error


def _turns(messages: Sequence[Message]) -> list[dict[str, Any]]:
    turns = []
    for position, message in enumerate(messages):
        turn: dict[str, Any] = {"role": message.role, "content": message.content}
        # Mistral's templates insist on ids of nine characters.
        if message.role == "tool":
            turn |= {"name": message.tool, "tool_call_id": f"call{position - 1:05}"}
        elif message.tool:
            function = {"name": message.tool, "arguments": {}}
            turn["tool_calls"] = [
                {"id": f"call{position:05}", "type": "function", "function": function}
            ]
        turns.append(turn)
    return turns


def _system_as_user(messages: Sequence[Message]) -> list[Message]:
    system = [message.content for message in messages if message.role == "system"]
    others = [message for message in messages if message.role != "system"]
    if others and others[0].role == "user":
        return [replace(others[0], content="\n\n".join([*system, others[0].content])), *others[1:]]
    return [Message("user", "\n\n".join(system)), *others]
