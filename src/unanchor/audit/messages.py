"""Reads chat messages and tools in any product's spelling, and notes where each text stands."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from unanchor.errors import UnanchorError
from unanchor.json_path import Steps
from unanchor.records import Message, Role, Source, Tool, ToolCall, json_text

ROLES: dict[str, Role] = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "model"), "assistant"),
    **dict.fromkeys(("tool", "function"), "tool"),
}
# The kinds of a message's parts, and of the items that the Responses API lists among messages.
_CALLS = {"tool_use", "tool_call", "tool-call", "function_call", "functionCall", "toolUse"}
_RESULTS = {"tool_result", "tool_call_response", "tool-result", "function_call_output"}
_RESULTS |= {"functionResponse", "function_response", "toolResult"}
_NOT_TEXT = {
    **dict.fromkeys(("image", "image_url", "input_image", "images"), "images"),
    **dict.fromkeys(("audio", "input_audio", "video"), "audio or video"),
    **dict.fromkeys(("file", "input_file", "document", "blob", "uri"), "attached files"),
    **dict.fromkeys(("inlineData", "inline_data", "fileData", "file_data"), "attached files"),
    **dict.fromkeys(("reasoning", "thinking", "redacted_thinking"), "earlier reasoning"),
    **dict.fromkeys(("thought", "reasoningContent", "reasoning_content"), "earlier reasoning"),
}
# Gemini and Bedrock give a part no type: its one key says what it is.
_KEYED = {*_CALLS, *_RESULTS, *_NOT_TEXT, "text", "json", "cachePoint"}
_REMARKS = ("thought", "thoughtSignature", "thought_signature", "cache_control")
_WRAPPERS = ("kwargs", "data", "message", "message_content", "tool_call", "toolSpec", "tool")
_CALL_ID = ("call_id", "tool_call_id", "tool_use_id", "toolCallId", "toolUseId")
_SCHEMA = ("parameters", "input_schema", "inputSchema", "parameters_json_schema")
_Items = tuple[int, ...]  # a message's places in the body's list of turns


class UnusableError(UnanchorError):
    """A conversation that cannot be sent again. The message is the reason, as a clause."""


class _At(NamedTuple):
    """A value, and the path at which it stands."""

    value: Any
    path: Steps = ()

    def get(self, *keys: str) -> "_At":
        """Returns the first of these fields that is set, or else one whose value is None."""
        if isinstance(self.value, dict):
            for key in keys:
                if (inner := self.value.get(key)) is not None:
                    return _At(inner, (*self.path, key))
        return _At(None, (*self.path, keys[0]))

    def each(self) -> list["_At"]:
        """Returns a list's items, or any other value alone."""
        if isinstance(self.value, list | tuple):
            return [_At(v, (*self.path, n)) for n, v in enumerate(self.value) if v is not None]
        return [] if self.value is None else [self]

    def inside(self, *keys: str) -> "_At":
        """Returns the object that one of these fields wraps, or else this one."""
        return inner if isinstance((inner := self.get(*keys)).value, dict) else self


def is_message(value: Any) -> bool:
    """Whether a value is a message, or an item that the Responses API lists among messages."""
    if not isinstance(value, dict):
        return False
    is_typed = str(value.get("type")) in {*ROLES, *_CALLS, *_RESULTS} and "name" not in value
    return is_typed or not value.keys().isdisjoint(("role", "lc", "parts"))


def are_parts(value: Any) -> bool:
    """Whether a value lists the parts of a message, and is not data that has the same look."""
    return isinstance(value, list) and bool(value) and all(map(_is_part, _At(value).each()))


def plain_schema(schema: Any) -> str:
    """Returns a JSON schema as text. Gemini writes its types in capitals, which others refuse."""
    return re.sub(r'"type": "[A-Z]+"', lambda found: found[0].lower(), json_text(schema))


@dataclass
class Conversation:
    """One request's messages and tools, as they are read."""

    messages: list[Message] = field(default_factory=list)
    tools: list[Tool] = field(default_factory=list)
    left_out: set[str] = field(default_factory=set)  # what it holds that these records cannot
    has_other_tools: bool = False  # such as web search, which are not functions
    _unanswered: dict[str, str] = field(default_factory=dict)  # the tool of each open call, by id

    def add_tool(self, logged: Any) -> None:
        """Adds a function's definition. Any other kind of tool is noted as left out."""
        given = _At(logged).inside("function", *_WRAPPERS)
        if declarations := given.get("functionDeclarations", "function_declarations").value:
            for declaration in declarations:
                self.add_tool(declaration)
            return
        schema = given.get(*_SCHEMA, "parametersJsonSchema").inside("json").value
        if isinstance(schema, str):
            with suppress(ValueError):
                schema = json.loads(schema)
        name, kind = given.get("name").value, _At(logged).get("type").value
        is_function = isinstance(schema, dict) or (schema is None and kind in (None, "function"))
        if name and is_function and name not in (tool.name for tool in self.tools):
            about, strict = json_text(given.get("description").value or ""), given.get("strict")
            parameters = plain_schema(schema or {})
            self.tools.append(Tool(json_text(name), about, parameters, strict.value is True))
        elif not (name and is_function) and _kind(given) != "cachePoint":
            self.has_other_tools = True
            self.left_out.add(f"the tool {kind}" if kind else "tools that it does not define")

    def add_system(self, logged: Any, key: str = "") -> None:
        """Adds a system text that has a field of its own: in the body, if `key` names it."""
        given = _At(logged, (key,))
        said = _message("system", self._texts(given.get("parts") if is_message(logged) else given))
        self.messages.append(said if key else replace(said, source=None))

    def add_messages(self, logged: Any, key: str) -> None:
        """Adds the turns that the body lists under `key`. A lone text is the user's."""
        if isinstance(logged, str):
            self.messages.append(_message("user", [_At(logged, (key,))], (0,)))
            return
        for index, item in enumerate(logged):
            if isinstance(item, list | tuple) and len(item) == 2:
                item = {"role": item[0], "content": item[1]}
            self._add_item(_At(item, (key, index)), (index,))

    def has_open_calls(self) -> bool:
        answered = {message.call_id for message in self.messages}
        return any(call.id not in answered for m in self.messages for call in m.calls)

    def _add_item(self, outer: _At, items: _Items) -> None:
        item = outer if outer.get("role").value else outer.inside(*_WRAPPERS[:3])
        speaker = _speaker(outer, item)
        role = ROLES.get(speaker.lower(), "tool" if speaker in self._unanswered.values() else None)
        content = item.get("content", "contents", "parts")
        if outer.value is None or speaker == "item_reference":
            raise UnusableError("some of its messages are not in the log")
        if role is None and (item.get("role").value or not speaker):
            raise UnusableError(f"a message has the unknown role '{speaker[:30]}'")
        if role is None:  # a part that stands by itself, as in the Responses API
            self._add_parts("user" if speaker.endswith("output") else "assistant", item, items)
        elif role == "tool" and _is_definition(content) and not item.get(*_CALL_ID).value:
            self.add_tool(content.value)  # Langfuse lists LangChain's tools among the messages
        elif role == "tool" and not any(_kind(part) in _RESULTS for part in content.each()):
            self._add_result(item, items)
        elif content.value is None and role != "assistant":
            raise UnusableError("a message has no content")
        else:
            self._add_parts(role, content, items, item)

    def _add_parts(self, role: Role, content: _At, items: _Items, item: _At | None = None) -> None:
        """`item` is the message that holds the parts, if one does."""
        parts = [(_kind(part), part) for part in content.each()]
        for result in (part for kind, part in parts if kind in _RESULTS):
            self._add_result(result.inside(*_RESULTS), items)
        others = [part for kind, part in parts if kind not in _RESULTS and kind not in _CALLS]
        texts = [text for part in others for text in self._texts(part)]
        # LangChain may log one call in several places.
        made = (item and _calls_of(item)) or [part for kind, part in parts if kind in _CALLS]
        calls = [self._call(call.inside(*_CALLS)) for call in made]
        fields = item.value if item else {}
        self.left_out.update(_NOT_TEXT[key] for key in fields if key in _NOT_TEXT and fields[key])
        if role == "user" and fields.get("name"):
            self.left_out.add("the speakers' names")
        if not (others or calls) and parts:
            return
        message = _message(role, texts, items, calls)
        last = self.messages[-1] if self.messages and role == "assistant" else None
        if last and last.role == role and not (item and (last.content or last.calls)):
            message = _joined(self.messages.pop(), message)  # the items of one reply
        self.messages.append(message)

    def _call(self, logged: _At) -> tuple[ToolCall, Steps]:
        function = logged.inside("function")
        if not (name := function.get("name", "toolName").value):
            raise UnusableError("a tool call has no name")
        arguments = function.get("arguments", "args", "input", "arguments_json")
        made_up = f"c{len(self.messages)}_{len(self._unanswered)}"
        call_id = json_text(logged.get(*_CALL_ID, "id").value or made_up)
        self._unanswered[call_id] = json_text(name)
        written = json_text({} if arguments.value is None else arguments.value)
        return ToolCall(call_id, json_text(name), written), arguments.path

    def _add_result(self, logged: _At, items: _Items) -> None:
        # A result that names no call answers the earliest open one, of its tool if it names that.
        is_part = not logged.get("role", "tool_call_id").value
        named = logged.get(*_CALL_ID).value or (is_part and logged.get("id").value)
        tool = logged.get("name", "tool_name", "role").value
        open_ids = sorted(self._unanswered, key=lambda each: self._unanswered[each] != tool)
        if (call_id := json_text(named or next(iter(open_ids), ""))) not in self._unanswered:
            raise UnusableError("a tool result follows no call")
        result = logged.get("content", "contents", "output", "response", "result", "parts")
        if logged.get("type").value == "tool-result" and result.get("value").value is not None:
            result = result.get("value")
        texts = self._texts(result) if result.value is None or are_parts(result.value) else [result]
        if logged.get("is_error").value:
            self.left_out.add("the error flag of tool results")
        said = _message("tool", texts, items)
        self.messages.append(replace(said, tool=self._unanswered.pop(call_id), call_id=call_id))

    def _texts(self, content: _At) -> list[_At]:
        """Returns the texts among these parts, and notes what else there is."""
        texts = []
        for outer in content.each():
            part = outer.inside("message_content")
            kind, inner = _kind(part), part.get("source").get("data", "content")
            if kind == "document" and part.get("source").get("type").value in ("text", "content"):
                texts += self._texts(inner)
            elif kind == "search_result":
                texts += [*part.get("title").each(), *self._texts(part.get("content"))]
            elif not kind and _is_text(part):
                texts.append(part)
            elif kind in _NOT_TEXT:
                self.left_out.add(_NOT_TEXT[kind])
            elif kind in ("text", "json") or (kind and part.get("text").value):
                texts += [text for text in [part.get("text", "content", "json")] if text.value]
            elif kind != "cachePoint":
                self.left_out.add(f"parts of type {kind or 'unknown':.40}")
        return texts


def _message(
    role: Role, texts: list[_At], items: _Items = (), calls: Sequence[tuple[ToolCall, Steps]] = ()
) -> Message:
    source = Source(items, tuple(text.path for text in texts), tuple(path for _, path in calls))
    content = "\n".join(json_text(text.value) for text in texts)
    return Message(role, content, calls=tuple(call for call, _ in calls), source=source)


def _joined(first: Message, second: Message) -> Message:
    a, b = first.source or Source(), second.source or Source()
    content = "\n".join(m.content for m, source in ((first, a), (second, b)) if source.texts)
    source = Source(a.items + b.items, a.texts + b.texts, a.arguments + b.arguments)
    return Message("assistant", content, calls=first.calls + second.calls, source=source)


def _speaker(outer: _At, item: _At) -> str:
    """LangChain names a message's class, and Gemini may leave the user's role out."""
    if role := item.get("role").value:
        return str(role).strip()
    kind = outer.value["id"][-1] if outer.get("lc").value else outer.get("type").value
    if kind is None:
        return "user" if item.get("parts").value else ""
    role = str(kind).lower().removesuffix("chunk").removesuffix("message")
    return role if role in ROLES else str(kind)


def _kind(part: _At) -> str:
    """Returns a part's type, or "" for a text or an unknown object."""
    if not isinstance(part.value, dict):
        return ""
    if kind := part.value.get("type"):
        return str(kind)
    keys = {key for key, value in part.value.items() if value is not None and key not in _REMARKS}
    if part.value.get("thought") or (part.value and not keys):
        return "thought"
    return keys.pop() if len(keys) == 1 and keys <= _KEYED else ""


def _calls_of(message: _At) -> list[_At]:
    # LangChain keeps the calls as the model wrote them beside its own parsed copy.
    for holder in (message.get("additional_kwargs"), message):
        if calls := holder.get("tool_calls").each() or holder.get("function_call").each():
            return calls
    return []


def _is_part(part: _At) -> bool:
    kind = _kind(part.inside("message_content"))
    if part.get("type").value is None or kind in (*_NOT_TEXT, *_CALLS, *_RESULTS):
        return bool(kind)
    return kind.endswith(("text", "search_result")) and bool(part.get("text", "content").value)


def _is_text(part: _At) -> bool:
    """An object counts only as a message's whole content: JSON text that an export has parsed."""
    is_whole = part.path[-1] == "content" and part.get("text", "parts", "content").value is None
    return is_whole or not isinstance(part.value, dict | list)


def _is_definition(content: _At) -> bool:
    return content.get("function", "input_schema").value is not None
