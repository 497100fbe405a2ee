"""Writes a request's messages back into the body that they were logged in."""

import json
from collections.abc import Sequence
from typing import Any

from unanchor.json_path import Steps, value_at, with_value
from unanchor.providers.faults import Fault
from unanchor.providers.wires import Json, Wire
from unanchor.records import Logged, Message, json_text

SYSTEM_FIELDS = ("system", "instructions", "systemInstruction", "system_instruction")


def logged_body(logged: Logged, messages: Sequence[Message], wire: Wire) -> Json:
    """Returns the body with these messages' texts, and with all else as it was.

    A logged turn that is not among the messages is left out. A message that has no place in the
    body, such as a reply that was asked again, is written in the wire's usual form.
    """
    body = dict(logged.body)
    if not any(message.source and not message.source.items for message in messages):
        body = {name: value for name, value in body.items() if name not in SYSTEM_FIELDS}
    for message in messages:
        body = with_texts(body, message)
    turns = body[wire.turns]
    listed = [{"role": "user", "content": turns}] if isinstance(turns, str) else turns
    items: list[Any] = []
    written: set[int] = set()  # Anthropic puts several tool results in one item
    for message in messages:
        if source := message.source:
            items += [listed[index] for index in source.items if index not in written]
            written.update(source.items)
            if source.texts or not message.content:
                continue
        if message.output:
            items += json.loads(message.output)
        else:
            fields = wire.conversation([message], ())
            items += fields.pop(wire.turns)
            if fields.keys() & body.keys():
                raise Fault("rejected", "a second system text cannot join the logged one")
            body |= fields
    return body if items == listed else body | {wire.turns: items}


def with_texts(body: Json, message: Message) -> Json:
    """Returns the body with the message's texts written where they were read."""
    if (source := message.source) is None:
        return body
    parts = [json_text(value_at(body, path)) for path in source.texts]
    texts = [*_shared_out(message.content, parts), *(call.arguments for call in message.calls)]
    for path, text in zip((*source.texts, *source.arguments), texts, strict=True):
        body = _with_text(body, path, text)
    return body


def _shared_out(text: str, parts: list[str]) -> list[str]:
    """Undoes the joining of parts by line breaks. Added lines go to the end that changed."""
    lines, sizes = text.split("\n"), [part.count("\n") + 1 for part in parts]
    if parts:
        sizes[0 if text.endswith(parts[-1]) else -1] += len(lines) - sum(sizes)
    shared = []
    for size in sizes:
        shared.append("\n".join(lines[: max(size, 0)]))
        del lines[: max(size, 0)]
    return shared


def _with_text(body: Json, path: Steps, text: str) -> Any:
    """A value that was logged as JSON, and not as text, stays JSON."""
    if (old := value_at(body, path)) is None or text == json_text(old):
        return body
    try:
        return with_value(body, path, text if isinstance(old, str) else json.loads(text))
    except ValueError:
        raise Fault("rejected", "a tool's logged JSON is no longer valid once changed") from None
