"""An application's own messages and replies, which a fix changes only where it must.

`audit/messages.py` reads the parts that it knows, and refuses the rest. In production an unknown
part must be searched too, and handed back as the object that it was.
"""

import json
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from pydantic import BaseModel

from unanchor.answers import Expected, read_answers
from unanchor.audit.messages import ROLES, Conversation
from unanchor.audit.numbers.sites import text_sites
from unanchor.errors import UnanchorError
from unanchor.numerals import DecimalMark
from unanchor.providers.function import function_reply
from unanchor.providers.messages import whole_reply
from unanchor.records import Message, Reply, Role

_ROLES: dict[str, Role] = {**ROLES, "reasoning": "assistant", "tool_result": "tool"}
_OF_TOOLS = ("arguments", "args", "input", "output", "response", "json")
SPOKEN = re.compile("content|text|parts")
# Every key is searched, so that a new kind of block hides nothing, except these.
SHOWN = re.compile(
    r"""(?! (?: role | type | name | (?:.*_)?(?:id|metadata) | .*Id | (?:media|mime)_?[tT]ype
              | image_url | (?:file|inline)_?[dD]ata | (?:input_)?audio | thinking
              | .*[sS]ignature | encrypted_content | cache_control )$ ) .*""",
    re.VERBOSE | re.DOTALL,
)
_DIGITS_KEPT = 4


def role_of(message: object) -> Role | None:
    """Returns who speaks in a mapping, an SDK's or LangChain's object, or a (role, text) pair."""
    if isinstance(message, tuple):
        return _ROLES.get(str(message[0])) if len(message) == 2 else None
    fields = _fields(message)
    return _ROLES.get(str(fields.get("role") or fields.get("type")))


def is_message(item: object) -> bool:
    """Whether it has a role, or is one of the typed items of OpenAI's Responses, such as a call."""
    return bool(role_of(item)) or str(_fields(item).get("type")).endswith(("call", "output"))


def texts_of(messages: Sequence[object], keys: re.Pattern[str]) -> tuple[Message, ...]:
    """Returns each text under these keys, however deep, as a message of its speaker's."""
    texts: list[Message] = []

    def collect(text: Message) -> str:
        texts.append(text)
        return text.content

    _mapped(list(messages), collect, keys, "tool")
    return tuple(texts)


def with_texts(messages: Sequence[object], keys: re.Pattern[str], texts: list[str]) -> list[Any]:
    """Returns a copy of messages, in their own form, with new contents for `texts_of` them."""
    contents = iter(texts)
    return list(_mapped(list(messages), lambda _: next(contents), keys, "tool"))


def _mapped(part: Any, change: Callable[[Message], str], keys: re.Pattern[str], role: Role) -> Any:
    if isinstance(part, str):
        return change(Message(role, part))
    if isinstance(part, tuple) and (speaker := role_of(part)):
        return part[0], _mapped(part[1], change, keys, speaker)
    if isinstance(part, list | tuple):
        return [_mapped(each, change, keys, role) for each in part]
    fields, role, changes = _fields(part), role_of(part) or role, {}
    is_binary = fields.get("type") in ("image", "base64", "redacted_thinking") or "base64" in fields
    for key in () if is_binary else (key for key in fields if keys.fullmatch(str(key))):
        value, speaker = fields[key], "tool" if key in (*_OF_TOOLS, "toolResult") else role
        if isinstance(value, Mapping) and (key in _OF_TOOLS or (key, role) == ("content", "tool")):
            text = json.dumps(value, default=str, ensure_ascii=False)
            changed = change(Message("tool", text))
            changes[key] = value if changed == text else json.loads(changed)
        else:
            changes[key] = _mapped(value, change, keys, speaker)
    if fields is part:
        return {**fields, **changes}
    changes = {key: value for key, value in changes.items() if value != fields[key]}
    return part.model_copy(update=changes) if isinstance(part, BaseModel) else part


def _fields(part: object) -> Mapping[str, Any]:
    return part if isinstance(part, Mapping) else dict(part) if isinstance(part, BaseModel) else {}


def begun_reply(messages: Sequence[object]) -> str:
    """Returns the text of a closing assistant message, which the model continues."""
    last = _fields(messages[-1])
    is_begun = role_of(last) == "assistant" and not last.get("tool_calls")
    return last["content"] if is_begun and isinstance(last.get("content"), str) else ""


def as_reply(result: object, begun: str = "") -> Reply:
    """Reads text, data, or an assistant message in any service's form."""
    reply, read = function_reply(result), Conversation()
    if isinstance(reply.result, dict) and role_of(reply.result) == "assistant":
        read.add_messages([reply.result], "messages")
        reply = Reply(read.messages[-1].content, "stop", tool_calls=read.messages[-1].calls)
    if begun and not reply.tool_calls:
        return Reply(whole_reply(begun, reply.shown), "stop")
    return reply


def with_answer(result: object, answer: float, blended: float, expected: Expected) -> object:
    """The reply with `blended` written where `answer` was read, which reading again confirms."""
    data = function_reply(result).result
    text = str(result) if data is None else json.dumps(data)
    if math.isclose(answer, blended):
        return result
    decimal: DecimalMark | None = "comma" if expected.decimal_comma else None
    for written in _rewritings(text, answer, blended, decimal if data is None else "point"):
        changed = written if data is None else json.loads(written)
        value = read_answers(as_reply(changed), expected)[0].value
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
    numerals = [
        site.numeral for site in text_sites(0, text, decimal) if site.numeral.kind != "words"
    ]
    for numeral in sorted(numerals, key=lambda each: (each.value != answer, -each.start))[:50]:
        value = blended * (numeral.value / answer if answer else 1)
        needed = _DIGITS_KEPT - 1 - math.floor(math.log10(abs(value) or 1))
        rounded = round(value, max(numeral.decimals, needed))
        yield text[: numeral.start] + numeral.write(rounded) + text[numeral.end :]
