"""Asks a service to cache the start of a prompt, where other calls share it."""

import asyncio
import json
import re
from collections import Counter
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace

from unanchor.json_path import Steps, leaves, value_at, with_value
from unanchor.providers.faults import Fault
from unanchor.providers.model import Model
from unanchor.providers.shaping import Outgoing, shape
from unanchor.providers.wires import Json, without
from unanchor.records import Request

_ANTHROPICS, _OPENAIS = "cache_control", "prompt_cache_breakpoint"
# By the model's name: the field that marks a prefix, if one must, and the fewest tokens cached.
_RULES = {
    r"claude.*(haiku|opus-4[.-][5-7]\b)": (_ANTHROPICS, 4096),
    r"claude|^anthropic/": (_ANTHROPICS, 1024),
    r"gpt-(5\.([6-9]|\d\d)|[6-9]|[12]\d)": (_OPENAIS, 1024),
    r"gpt-(4o|4\.|5)|/o\d": ("", 1024),
    r"": ("", 0),
}
_INPUTS = ("system", "developer", "user", "tool", "function_call_output")  # these can take a mark
_MOST_MARKS = 4
_LEAST_GAIN = 2500  # characters, which are about the fewest tokens that any service caches
_LONGEST_TOKEN = 5  # characters, on average
_LINES = re.compile(r".{300,}?\n(?=\s*\S)|.+", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Prefix:
    key: int  # a hash of all that the prompt holds up to here
    length: int  # in characters
    content: Steps  # where it ends: the path of a message's content, a block, and a place in that
    block: int
    end: int | None


class PromptCache:
    """Knows which prefixes one round's requests share, from each request and its count."""

    def __init__(self, model: Model, requests: Iterable[tuple[Request, int]]) -> None:
        rules = (rule for names, rule in _RULES.items() if re.search(names, model.name, re.I))
        self._field, self._fewest_tokens = ("", 0) if model.service.runs_model else next(rules)
        self._model, self._uses = model, Counter[int]()
        self._first_uses: dict[int, asyncio.Event] = {}
        for request, calls in requests if self._fewest_tokens else ():
            for prefix in self._prefixes_of(request):
                self._uses[prefix.key] += calls
        self.is_used = any(uses > 1 for uses in self._uses.values())

    def expected_use(self, request: Request) -> tuple[float, float]:
        """Returns how many characters a call is sure to read and to write, on average."""
        length, written = 0, 0.0
        for prefix in self._shared(self._prefixes_of(request)):
            if prefix.length >= self._fewest_tokens * _LONGEST_TOKEN:
                written += (prefix.length - length) / self._uses[prefix.key]
                length = prefix.length
        return length - written, written

    @asynccontextmanager
    async def first_use_alone(self, outgoing: Outgoing) -> AsyncIterator[None]:
        """Holds a call back while another writes its prefix, which can be read only afterwards."""
        done = asyncio.Event()
        try:
            for key in outgoing.prefixes:
                if (first := self._first_uses.setdefault(key, done)) is not done:
                    await first.wait()
            yield
        finally:
            done.set()

    def marked(self, outgoing: Outgoing) -> Outgoing:
        """Puts a mark at the end of each shared prefix. Logged marks stay as they are."""
        if prefixes := self._shared(_prefixes(outgoing)):
            outgoing = replace(outgoing, prefixes=tuple(prefix.key for prefix in prefixes))
        if not (self._field and prefixes):
            return outgoing
        body = _as_messages(outgoing.body)
        logged = [(path, value) for path, value in leaves(body) if self._field in path]
        room = _MOST_MARKS - sum(path[-1] in ("type", "mode") for path, _ in logged)
        mark = {"type": "ephemeral"} if self._field == _ANTHROPICS else {"mode": "explicit"}
        if any(value == "1h" and path[0] != "tools" for path, value in logged):
            mark["ttl"] = "1h"  # a shorter life may not come before a longer one
        kind = "input_text" if outgoing.wire.name == "responses" else "text"
        for prefix in reversed(prefixes[: max(room, 0)]):
            blocks = _blocks(value_at(body, prefix.content), kind)
            block, rest = blocks[prefix.block], []
            if prefix.end:
                rest = [block | {"text": block["text"][prefix.end :]}]
                block = block | {"text": block["text"][: prefix.end]}
            blocks[prefix.block : prefix.block + 1] = [block | {self._field: mark}, *rest]
            body = with_value(body, prefix.content, blocks)
        if self._field == _OPENAIS and not logged:  # or it writes each prompt's own end, for a fee
            body = {"prompt_cache_options": {"mode": "explicit"}, **body}
        return replace(outgoing, body=body)

    def _prefixes_of(self, request: Request) -> Iterator[Prefix]:
        with suppress(Fault):  # its call will report that
            yield from _prefixes(shape(self._model, request))

    def _shared(self, candidates: Iterable[Prefix]) -> list[Prefix]:
        """Returns the prefix that saves most, and then the one that saves most beyond it.

        These are usually the instructions that all cases share, and one case up to its number.
        """
        prefixes = list(candidates) if self.is_used else []
        best: list[Prefix] = []
        for _ in range(2):
            start = best[-1].length if best else 0
            savings = {
                prefix: (prefix.length - start) * (self._uses[prefix.key] - 1)
                for prefix in prefixes
                if prefix.length >= start + _LEAST_GAIN and self._uses[prefix.key] > 1
            }
            if savings:
                best.append(max(savings, key=savings.__getitem__))
        return best


def _prefixes(outgoing: Outgoing) -> Iterator[Prefix]:
    """Yields the places that can take a mark, up to the first that the log itself marked.

    A written text can be divided after a line. A logged one is left whole.
    """
    body = _as_messages(outgoing.body)
    declared = json.dumps(body.get("tools", ""))
    key, length, turns = hash(declared), len(declared), outgoing.wire.turns
    holders: list[tuple[Steps, Json]] = [(("system",), {"role": "system"})]
    for index, turn in enumerate(body[turns]):
        holders.append(((turns, index, "output" if "output" in turn else "content"), turn))
    for path, turn in holders:
        key = hash((key, str(turn.get("tool_calls") or turn.get("arguments"))))
        is_input = turn.get("role", turn.get("type")) in _INPUTS
        for number, block in enumerate(_blocks(value_at(body, path), "text")):
            if _ANTHROPICS in block or _OPENAIS in block:
                return
            is_text = isinstance(block.get("text"), str)
            text = block["text"] if is_text else str(block)
            is_divisible = is_text and not outgoing.logged
            end = 0
            for piece in _LINES.findall(text) if is_divisible else [text]:
                key, end = hash((key, piece)), end + len(piece)
                # An image's data is far longer than its tokens.
                length += len(piece) if " " in piece[-200:] or is_text else min(len(piece), 1000)
                if length >= _LEAST_GAIN and is_input:
                    yield Prefix(key, length, path, number, end if end < len(text) else None)


def _as_messages(body: Json) -> Json:
    """Writes the Responses API's shorthands as the messages that they stand for."""
    if "input" not in body:
        return body
    items = body["input"]
    items = [{"role": "user", "content": items}] if isinstance(items, str) else items
    if instructions := body.get("instructions"):
        items = [{"role": "developer", "content": instructions}, *items]
    return without(body, "instructions") | {"input": items}


def _blocks(content: object, kind: str) -> list[Json]:
    parts = content if isinstance(content, list) else [content]
    return [p if isinstance(p, dict) else {"type": kind, "text": str(p)} for p in parts if p]
