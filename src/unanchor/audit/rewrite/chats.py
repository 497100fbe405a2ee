"""An application's own messages and replies, which a fix changes only where it must."""

import json
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from unanchor.audit.numbers.sites import text_sites
from unanchor.errors import UnanchorError
from unanchor.numerals import DecimalMark
from unanchor.providers.function import function_reply
from unanchor.providers.messages import whole_reply
from unanchor.records import Message, Reply, ToolCall

_SPOKEN = ("content", "text")
_OF_TOOLS = ("arguments", "input", "output")
_DIGITS_KEPT = 4


def map_texts(part: Any, change: Callable[[Message], str], role: Any = "user") -> Any:
    """A copy of messages in OpenAI's or Anthropic's form, with each of their texts changed."""
    if isinstance(part, list | tuple):
        return [map_texts(each, change, role) for each in part]
    if not isinstance(part, Mapping):
        return part
    role = "tool" if part.get("type") == "tool_result" else part.get("role", role)
    role = "system" if role == "developer" else role
    copy = {}
    for key, value in part.items():
        if key in (*_SPOKEN, *_OF_TOOLS) and isinstance(value, str):
            copy[key] = change(Message(role if key in _SPOKEN else "tool", value))
        elif key in _OF_TOOLS and isinstance(value, Mapping):
            copy[key] = json.loads(change(Message("tool", json.dumps(value))))
        else:
            copy[key] = map_texts(value, change, role)
    return copy


def begun_reply(messages: Sequence[Mapping[str, Any]]) -> str:
    last = messages[-1] if messages else {}
    is_begun = last.get("role") == "assistant" and not last.get("tool_calls")
    return last["content"] if is_begun and isinstance(last.get("content"), str) else ""


def as_reply(result: object, begun: str = "") -> Reply:
    """Text, data, or an assistant message in OpenAI's or Anthropic's form."""
    reply = function_reply(result)
    if isinstance(message := reply.result, dict) and message.get("role") == "assistant":
        content = message.get("content") or ""
        parts = content if isinstance(content, list) else [{"text": content}]
        calls = [call["function"] for call in message.get("tool_calls") or ()]
        calls += [p | {"arguments": json.dumps(p["input"])} for p in parts if "input" in p]
        made = tuple(ToolCall("", call["name"], call["arguments"]) for call in calls)
        reply = Reply("".join(part.get("text", "") for part in parts), "stop", tool_calls=made)
    if begun and not reply.tool_calls:
        return Reply(whole_reply(begun, reply.shown), "stop")
    return reply


def with_answer(
    result: object,
    answer: float,
    blended: float,
    read: Callable[[Reply], float | None],
    decimal: DecimalMark | None,
) -> object:
    """The reply with `blended` written where `answer` was read, which reading again confirms."""
    data = function_reply(result).result
    text = str(result) if data is None else json.dumps(data)
    if math.isclose(answer, blended):
        return result
    for written in _rewritings(text, answer, blended, decimal if data is None else "point"):
        changed = written if data is None else json.loads(written)
        value = read(as_reply(changed))
        if value is not None and value != answer and math.isclose(value, blended, rel_tol=1e-3):
            return changed
    if math.isclose(answer, blended, rel_tol=1e-3):
        return result
    raise UnanchorError(
        f"the blend could not be written into the reply {text[:200]!r}. Ask for the answer in "
        "digits, or use wrap, which returns the number alone."
    )


def _rewritings(
    text: str, answer: float, blended: float, decimal: DecimalMark | None
) -> Iterator[str]:
    """Numbers of the answer's value come first. Any other may be the answer in another unit."""
    numerals = [site.numeral for site in text_sites(0, text, decimal)]
    for numeral in sorted(numerals, key=lambda each: (each.value != answer, -each.start))[:50]:
        value = blended * (numeral.value / answer if answer else 1)
        needed = _DIGITS_KEPT - 1 - math.floor(math.log10(abs(value) or 1))
        rounded = replace(numeral, decimals=max(numeral.decimals, needed)).rounded(value)
        yield text[: numeral.start] + numeral.write(rounded) + text[numeral.end :]
