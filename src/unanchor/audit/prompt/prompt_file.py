"""Reads and writes the user's prompt: text or a chat template."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import BeforeValidator, Field, model_validator

from unanchor.audit.prompt.syntaxes import PLAIN, SYNTAXES
from unanchor.audit.prompt.template import Template
from unanchor.errors import UnanchorError
from unanchor.inputs import read_text
from unanchor.inputs.fields import JsonObject, Name, PlacedError, StrictModel, Text, validate
from unanchor.inputs.yaml_file import Document, read_yaml
from unanchor.records import Message, Role, Tool, ToolCall

MAX_PROMPT_BYTES = 2_000_000
_CHAT_SUFFIXES = (".yaml", ".yml", ".json")


def _unwrapped(given: Any) -> Any:
    """OpenAI writes a tool, and a call to it, as {"type": "function", "function": {…}}."""
    if not (isinstance(given, dict) and isinstance(given.get("function"), dict)):
        return given
    return {key: given[key] for key in given.keys() - {"type", "function"}} | given["function"]


class _CallEntry(StrictModel):
    id: Text = ""
    name: Name
    arguments: str | JsonObject = "{}"


class _ToolEntry(StrictModel):
    name: Name
    description: str = ""
    parameters: JsonObject = Field(default_factory=dict)
    strict: bool = False


class _MessageEntry(StrictModel):
    role: Role
    content: str = ""
    tool_calls: list[Annotated[_CallEntry, BeforeValidator(_unwrapped)]] = Field([])
    tool_call_id: Text = ""

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not (self.content or self.tool_calls):
            raise PlacedError("is empty. Give it a value.", "content")
        return self


class _ChatFile(StrictModel):
    messages: Annotated[list[_MessageEntry], Field(min_length=1)]
    template: Literal["plain", "jinja", "format"] = "plain"
    tools: list[Annotated[_ToolEntry, BeforeValidator(_unwrapped)]] = Field([])
    reasoning: bool = False
    follow_up: str = ""


def prompt_path(prompt: object) -> Path | None:
    """A string is a file's name unless it has a slot or several lines."""
    is_name = isinstance(prompt, str) and "\n" not in prompt and "{" not in prompt
    return Path(str(prompt)) if is_name or isinstance(prompt, os.PathLike) else None


def read_template(prompt: object, syntax: str | None, encoding: str | None) -> Template:
    path = prompt_path(prompt)
    if path and path.suffix.lower() in _CHAT_SUFFIXES:
        return chat_template(read_yaml(path, encoding=encoding), syntax)
    if not (path or isinstance(prompt, str)):
        return chat_template(Document("the prompt", prompt), syntax)
    text = read_text(path, limit=MAX_PROMPT_BYTES, encoding=encoding) if path else str(prompt)
    if not text.strip():
        raise UnanchorError(f"{path or 'the prompt'}: is empty. Write the prompt into it.")
    by_suffix = "jinja" if path and path.suffix.lower() in (".j2", ".jinja", ".jinja2") else "plain"
    return Template((Message("user", text),), SYNTAXES[syntax or by_suffix])


def chat_template(document: Document, syntax: str | None = None) -> Template:
    is_bare = not isinstance(document.data, dict)
    data = {"messages": document.data} if is_bare else document.data
    chat = validate(_ChatFile, data, lambda at: document.place(at[is_bare:]))
    if not any(message.role == "user" for message in chat.messages):
        raise UnanchorError(f"{document.name}: has no user message. Add one.")
    if PLAIN.slots(chat.follow_up):
        raise UnanchorError(
            f"{document.place(['follow_up'])}: slots are filled only in messages. Write the whole "
            "conversation there."
        )
    tools = (Tool(t.name, t.description, json.dumps(t.parameters), t.strict) for t in chat.tools)
    return Template(
        _messages(chat.messages, document.name),
        SYNTAXES[syntax or chat.template],
        tuple(tools),
        chat.reasoning,
        chat.follow_up,
    )


def _messages(entries: list[_MessageEntry], place: str) -> tuple[Message, ...]:
    messages: list[Message] = []
    unanswered: dict[str, str] = {}  # each call's tool, by id
    for position, entry in enumerate(entries, 1):
        calls = tuple(
            ToolCall(
                call.id or f"call_{position}_{n}",
                call.name,
                call.arguments if isinstance(call.arguments, str) else json.dumps(call.arguments),
            )
            for n, call in enumerate(entry.tool_calls, 1)
        )
        unanswered |= {call.id: call.name for call in calls}
        if entry.role != "tool":
            messages.append(Message(entry.role, entry.content, calls=calls))
        elif (call_id := entry.tool_call_id or next(iter(unanswered), "")) in unanswered:
            tool = unanswered.pop(call_id)
            messages.append(Message("tool", entry.content, tool, call_id=call_id))
        else:
            raise UnanchorError(
                f"{place}, message {position}: this tool result answers no call. Put an assistant "
                "message with tool_calls before it, and match their ids."
            )
    return tuple(messages)


def chat_message(message: Message) -> dict[str, Any]:
    """In OpenAI's form."""
    calls = [
        {"id": c.id, "type": "function", "function": {"name": c.name, "arguments": c.arguments}}
        for c in message.calls
    ]
    extras = {"tool_calls": calls, "tool_call_id": message.call_id}
    return {"role": message.role, "content": message.content} | _set(extras)


def chat_messages(messages: Sequence[Message], begun_reply: str) -> list[dict[str, Any]]:
    begun = [Message("assistant", begun_reply)] if begun_reply else []
    return [chat_message(message) for message in [*messages, *begun]]


def template_data(template: Template) -> dict[str, Any]:
    """What `chat_template` reads."""
    messages = list(map(chat_message, template.messages))
    if template.begun_reply:
        begun = messages.pop()["content"] if messages[-1]["role"] == "assistant" else ""
        messages.append({"role": "assistant", "content": begun + template.begun_reply})
    tools = [
        {"name": tool.name, "parameters": json.loads(tool.parameters)}
        | _set({"description": tool.description, "strict": tool.strict})
        for tool in template.tools
    ]
    extras = {
        "template": None if template.syntax is PLAIN else template.syntax.name,
        "tools": tools,
        "reasoning": template.reasoning,
        "follow_up": template.follow_up,
    }
    return {"messages": messages} | _set(extras)


def template_file(template: Template) -> tuple[str, str]:
    """The suffix and the text of a file that holds this template."""
    data = template_data(template)
    if len(data) == 1 and [message["role"] for message in data["messages"]] == ["user"]:
        return ".txt", data["messages"][0]["content"]
    return ".yaml", yaml.dump(data, Dumper=_BlockDumper, sort_keys=False, allow_unicode=True)


def _set(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}


class _BlockDumper(yaml.SafeDumper):
    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)
