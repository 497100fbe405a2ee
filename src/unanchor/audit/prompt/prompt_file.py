"""Reads and writes the user's prompt: text or a chat template."""

import json
import os
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import BeforeValidator, Field, model_validator

from unanchor.audit.messages import Conversation, UnusableError
from unanchor.audit.prompt.syntaxes import PLAIN, SYNTAXES
from unanchor.audit.prompt.template import Template
from unanchor.errors import UnanchorError
from unanchor.inputs.fields import JsonObject, Name, PlacedError, StrictModel, Text, validate
from unanchor.inputs.text import read_text
from unanchor.inputs.values import column_key
from unanchor.inputs.yaml_file import Document, read_yaml
from unanchor.records import Message, Role, Tool
from unanchor.wording import shortened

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
    temperature: Annotated[float, Field(ge=0, le=2)] | None = None
    # These two are written as in OpenAI's chat API.
    response_format: JsonObject | None = None
    tool_choice: Literal["auto", "none", "required"] | JsonObject | None = None

    @model_validator(mode="after")
    def _has_tools_to_choose(self) -> Self:
        if self.tool_choice and not self.tools:
            raise PlacedError("needs tools. Add them, or leave it out.", "tool_choice")
        return self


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
        temperature=chat.temperature,
        settings=_set({"response_format": chat.response_format, "tool_choice": chat.tool_choice}),
    )


def _messages(entries: list[_MessageEntry], place: str) -> tuple[Message, ...]:
    conversation = Conversation()
    for position, entry in enumerate(entries, 1):
        message = entry.model_dump(exclude_defaults=True)
        for number, call in enumerate(entry.tool_calls, 1):
            text = call.arguments if isinstance(call.arguments, str) else json.dumps(call.arguments)
            written = {"id": call.id or f"call_{position}_{number}", "arguments": text}
            message["tool_calls"][number - 1] |= written
        try:
            conversation.add_messages([message], "messages")
        except UnusableError:
            raise UnanchorError(
                f"{place}, message {position}: this tool result answers no call. Put an assistant "
                "message with tool_calls before it, and match their ids."
            ) from None
    return tuple(replace(message, source=None) for message in conversation.messages)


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
    stated = {} if template.temperature is None else {"temperature": template.temperature}
    return {"messages": messages} | _set(extras) | stated | dict(template.settings)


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


_NAME = r"[^\W\d][\w -]{0,60}?"
_FORMAT_FIELD = re.compile(
    rf"\{{\s*({_NAME})(?:[.\[][\w.\[\]]{{1,60}})?(?:![rsa])?(?::\S{{0,12}})?\s*\}}"
)
_OTHER_STYLES = re.compile(r"%\((\w+)\)|\[\[\s*(\w+)\s*\]\]|<%=?\s*(\w+)\s*%>")
# These are also money, XML and prose, so they count only if the column is shown in no other way.
_DOUBTFUL_STYLES = re.compile(r"\$([^\W\d]\w*)|<(\w+)>(?!.*</\2>)|\[([A-Z_]{3,})\]", re.DOTALL)
_IN_BRACES = re.compile(r"\{[^{}\n]{0,60}[^\w\s{}:,][^{}\n]{0,60}\}")  # as in an f-string
_EXPRESSION = re.compile(r"\{\{.{1,300}?\}\}|\{%.{1,300}?%\}", re.DOTALL)
_QUOTED_OR_NAME = re.compile(r"'[^']*'|\"[^\"]*\"|(\w+)")


def refuse_unfilled(
    template: Template, columns: Collection[str], gate: Collection[str], place: object
) -> None:
    unshown = {*map(column_key, gate)} - {*map(column_key, template.slots())}
    suspects = [each for text in template.texts() for each in _suspects(template, text, columns)]
    tools = (f"{tool.description} {tool.parameters}" for tool in template.tools)
    for found in _FORMAT_FIELD.finditer(
        " ".join([template.begun_reply, template.follow_up, *tools])
    ):
        suspects.append((found[0], found[1], False, "Slots are filled only in messages."))
    for placeholder, name, is_doubtful, advice in suspects:
        if column_key(name) in columns and (not is_doubtful or column_key(name) in unshown):
            raise UnanchorError(
                f"{place}: {shortened(placeholder, 60)} is not a slot, so it would be sent "
                f"unfilled, though {name} is a column. {advice}"
            )


def _suspects(
    template: Template, text: str, columns: Collection[str]
) -> Iterator[tuple[str, str, bool, str]]:
    """Each thing that looks like a placeholder, with the name in it, any doubt, and the fix."""
    syntax, parts = template.syntax, template.syntax.split(text)
    if syntax.name == "format":
        for found in re.finditer(rf"\{{\{{\s*({_NAME})\s*\}}\}}", text):
            yield found[0], found[1], False, f"With --template format, write {{{found[1]}}}."
    if syntax is PLAIN:
        # A slot that is a column or a path is filled. Any other stays in the text to search.
        rest = (p if n % 2 == 0 or not _is_filled(p, columns) else "" for n, p in enumerate(parts))
        for expression in _EXPRESSION.findall("".join(rest)):
            for name in filter(None, _QUOTED_OR_NAME.findall(expression)):
                yield expression, name, False, "If it is Jinja, add --template jinja."
    for literal in parts[::2]:
        for expression in (each for each in _IN_BRACES.findall(literal) if ": " not in each):
            for name in re.findall(r"\w+\b(?![\"']:)", expression):
                yield expression, name, True, "Write it as a slot, or use --template jinja."
        for style in (_FORMAT_FIELD, _OTHER_STYLES, _DOUBTFUL_STYLES):
            for found in style.finditer(literal):
                name = "".join(found.groups(""))
                advice = f"Write {{{{{name}}}}}" if syntax.name != "format" else f"Write {{{name}}}"
                if style is _FORMAT_FIELD and syntax is PLAIN:
                    advice += ', or add --template format. For a literal brace, write {{"{"}}'
                yield found[0], name, style is _DOUBTFUL_STYLES, f"{advice}."


def _is_filled(slot: str, columns: Collection[str]) -> bool:
    name = slot[2:-2].strip()
    return column_key(name) in columns or bool(re.fullmatch(r'[\w.\[\] -]+|"[{}]+"', name))
