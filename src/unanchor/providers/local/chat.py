"""A model's chat format: conversations into tokens, and tool calls out of what it writes."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import Any, NamedTuple, cast

from jinja2 import TemplateError
from transformers import PreTrainedTokenizerBase

from unanchor.providers.messages import (
    DECLARATIONS_AS_TEXT,
    SYSTEM_AS_USER,
    TOOLS_AS_TEXT,
    system_as_user,
    tools_as_text,
    uses_tools,
    with_call_ids,
)
from unanchor.records import Message, Reply, Tool, ToolCall

FIXED_DATE = "has a chat template that states the date, which was fixed at 1 January 2026"
NO_EFFORT_LEVELS = "has a chat template that takes no level of reasoning effort, so none was set"

_DATE = datetime(2026, 1, 1)
_TODAY = re.compile(r"""strftime_now\(\s*(['"])(.*?)\1\s*\)""")
_USER = Message("user", "probe-question")
_TOOL = Tool("probe_tool", "A probe.", '{"type": "object", "properties": {}}')
# What Qwen, Hermes, Granite and SmolLM3 write, for tokenizers that do not state their own form.
_COMMON_RESPONSE_TEMPLATE = {
    "start_anchor": "\n",
    "fields": {
        "tool_calls": {
            "open_pattern": r"\s*<tool_call>",
            "close": "</tool_call>",
            "repeats": True,
            "content": "json",
            "transform": {"type": "function", "function": "{content}"},
        },
        "content": {"content": "text"},
    },
}


class RefusedRequestError(Exception):
    """The request cannot be put to this model. The message says why."""


class Thinking(NamedTuple):
    """The markup with which a model sets its thinking apart from its answer."""

    start: str
    end: str  # leads from the thinking to the answer
    skip: str  # leads from the prompt straight to the answer


THINK_TAGS = Thinking("<think>", "\n</think>\n\n", "")
# In gpt-oss's format, a turn is several messages, each on a channel.
_FINAL = "<|channel|>final<|message|>"
HARMONY = Thinking("<|channel|>analysis<|message|>", f"<|end|><|start|>assistant{_FINAL}", _FINAL)
_RECIPIENT = re.compile(r"to=functions\.([\w.-]+)")


class ChatTemplate:
    def __init__(self, tokenizer: PreTrainedTokenizerBase) -> None:
        self.tokenizer = tokenizer
        self._states_date = bool(_TODAY.search(tokenizer.get_chat_template()))
        # Some templates refuse a role and others drop it silently, so look at what comes out.
        self._takes_system = "probe-system" in self._probe(Message("system", "probe-system"), _USER)
        self._takes_declarations = _TOOL.name in self._probe(_USER, tools=[_TOOL])
        call = ToolCall("", _TOOL.name, '{"probe_argument": 1}')
        used = self._probe(
            _USER, Message("assistant", "", calls=(call,)), Message("tool", "probe-result")
        )
        self._takes_calls = bool(re.search("probe_argument.*probe-result", used, re.DOTALL))
        turns = _USER, Message("assistant", "probe-reply")
        last = self._probe(*turns, add_generation_prompt=False).partition("probe-reply")
        earlier = self._probe(*turns, _USER).partition("probe-reply")[2].partition(_USER.content)
        # After an earlier reply, gpt-oss's template writes the token that ends only a thought.
        self.end_of_turn = last[2].strip() or earlier[0].lstrip()
        self.thinking = HARMONY if last[0].endswith(HARMONY.skip) else THINK_TAGS

    def render(
        self, messages: Sequence[Message], tools: Sequence[Tool], effort: str
    ) -> tuple[tuple[int, ...], tuple[str, ...]]:
        """Returns the tokens up to where the model's reply starts, and flags for what changed."""
        flags = [FIXED_DATE] if self._states_date else []
        if tools and not self._takes_declarations:
            messages, tools = _declared_in_system(messages, tools), ()
            flags.append(DECLARATIONS_AS_TEXT)
        if uses_tools(messages) and not self._takes_calls:
            messages = tools_as_text(messages)
            flags.append(TOOLS_AS_TEXT)
        if not self._takes_system and any(m.role == "system" for m in messages):
            messages = system_as_user(messages)
            flags.append(SYSTEM_AS_USER)
        thinking: dict[str, Any] = {"enable_thinking": effort != "none"} if effort else {}
        if effort not in ("", "none"):
            thinking["reasoning_effort"] = effort
            if "reasoning_effort" not in self.tokenizer.get_chat_template():
                flags.append(NO_EFFORT_LEVELS)
        tokens = self._apply(
            messages,
            tools,
            return_dict=False,
            # "<|im_end|>" in a user's text is text, and must not end the turn.
            sanitize_control_tokens=True,
            tokenizer_kwargs={"verbose": False},
            **thinking,
        )
        return tuple(cast(list[int], tokens)), tuple(flags)

    def parsed(self, reply: Reply, prompt: Sequence[int], tools: Sequence[Tool]) -> Reply:
        """Moves tool calls, and the channels of gpt-oss, out of the reply's text."""
        if self.thinking is HARMONY:
            return _from_channels(reply)
        return with_tool_calls(reply, self.tokenizer, prompt, tools) if tools else reply

    def _probe(self, *messages: Message, tools: Sequence[Tool] = (), **options: Any) -> str:
        try:
            return str(self._apply(messages, tools, tokenize=False, **options))
        except RefusedRequestError:
            return ""

    def _apply(self, messages: Sequence[Message], tools: Sequence[Tool], **options: Any) -> object:
        turns = [_turn(message) for message in with_call_ids(messages)]
        try:
            declared: Any = [_declaration(tool) for tool in tools] or None
            # With today's date in the prompt, a run resumed tomorrow would be another experiment.
            options["chat_template"] = _TODAY.sub(
                lambda call: repr(_DATE.strftime(call[2])),
                self.tokenizer.get_chat_template(tools=declared),
            )
            options.setdefault("add_generation_prompt", True)
            return self.tokenizer.apply_chat_template(turns, declared, **options)
        except (TemplateError, TypeError, ValueError) as error:
            raise RefusedRequestError(f"The chat template refused the messages: {error}") from error


def _turn(message: Message) -> dict[str, Any]:
    turn: dict[str, Any] = {"role": message.role, "content": message.content}
    if message.role == "tool":
        turn |= {"name": message.tool, "tool_call_id": message.call_id}
    for call in message.calls:
        function = {"name": call.name, "arguments": call.arguments or "{}"}
        with suppress(ValueError):  # a log may hold arguments that were cut short
            function["arguments"] = json.loads(function["arguments"])
        made = {"id": call.id, "type": "function", "function": function}
        turn.setdefault("tool_calls", []).append(made)
    return turn


def _declaration(tool: Tool) -> dict[str, Any]:
    function = {"name": tool.name, "description": tool.description}
    return {"type": "function", "function": function | {"parameters": json.loads(tool.parameters)}}


def _declared_in_system(messages: Sequence[Message], tools: Sequence[Tool]) -> list[Message]:
    listed = [json.dumps(_declaration(tool)["function"], ensure_ascii=False) for tool in tools]
    form = '<tool_call>{"name": "its name", "arguments": {...}}</tool_call>'
    text = "\n".join(["You can call these tools:", *listed, f"To call one, write {form}"])
    if messages and messages[0].role == "system":
        return [Message("system", f"{messages[0].content}\n\n{text}"), *messages[1:]]
    return [Message("system", text), *messages]


def with_tool_calls(
    reply: Reply, tokenizer: PreTrainedTokenizerBase, prompt: Sequence[int], tools: Sequence[Tool]
) -> Reply:
    """Moves the calls out of the reply's text. If one is malformed, the text stays as it is."""
    own_template = getattr(tokenizer, "response_template", None)
    try:
        message = tokenizer.parse_response(
            reply.text,
            own_template or _COMMON_RESPONSE_TEMPLATE,
            prefix=list(prompt) if own_template else "",
            tools=[_declaration(tool) for tool in tools],
        )
        calls = tuple(_tool_call(call["function"]) for call in message.get("tool_calls", ()))
    except (AttributeError, KeyError, TypeError, ValueError):
        return reply
    return replace(reply, text=message.get("content", ""), tool_calls=calls) if calls else reply


def _from_channels(reply: Reply) -> Reply:
    thoughts = [each.rpartition("<|message|>")[2] for each in reply.reasoning.split("<|end|>")]
    texts, calls = [], []
    for message in reply.text.split("<|end|>"):
        header, has_content, content = message.partition("<|message|>")
        if recipient := has_content and _RECIPIENT.search(header):
            calls.append(ToolCall("", recipient[1], content))
        elif "<|channel|>" not in header:  # the prompt opened the final channel
            texts.append(message.removeprefix("<|start|>assistant"))
        else:
            (thoughts if "<|channel|>analysis" in header else texts).append(content)
    text, reasoning = ("\n\n".join(filter(None, each)) for each in (texts, thoughts))
    return replace(reply, text=text, reasoning=reasoning, tool_calls=tuple(calls))


def _tool_call(function: dict[str, Any]) -> ToolCall:
    if not isinstance(arguments := function.get("arguments", {}), str):
        arguments = json.dumps(arguments, ensure_ascii=False)
    return ToolCall("", str(function["name"]), arguments)
