"""An arm's exact prompt and raw replies, cut to fit a share of the page."""

import json
from collections import Counter
from dataclasses import dataclass
from typing import Any

import polars as pl
from markupsafe import escape

from unanchor.wording import printable, quantity, without_keys

_MARKUP_BYTES = 130  # around each reply


@dataclass(frozen=True)
class ShownReply:
    text: str
    reasoning: str
    earlier: list[str]
    reading: str
    times: int


@dataclass(frozen=True)
class Transcript:
    messages: list[tuple[str, str]]  # speaker and text
    replies: list[ShownReply]
    left_out: int


class Transcripts:
    def __init__(self, prompts: pl.DataFrame, bytes_each: int) -> None:
        self._turns = {prompt: (parent, turn) for prompt, parent, turn in prompts.iter_rows()}
        self._bytes = bytes_each

    def of(self, trials: pl.DataFrame) -> Transcript:
        # Plain lists, since a page has thousands of arms and each query on a frame has its cost.
        prompts = filter(None, dict.fromkeys(trials["prompt"].to_list()))
        messages = [message for prompt in prompts for message in self._conversation(prompt)]
        if sum(_size(text) for _, text in messages) > (room := self._bytes // 2):
            messages = [
                (speaker, _fitted(text, room // len(messages))) for speaker, text in messages
            ]
        room = self._bytes - sum(_size(text) for _, text in messages)

        content = ("reply", "reasoning", "earlier_replies", "value", "label", "status", "rule")
        rows = zip(*(trials.get_column(name).to_list() for name in content), strict=True)
        distinct = Counter(
            (reply, reasoning, tuple(earlier or ()), value, label or status, rule)
            for reply, reasoning, earlier, value, label, status, rule in rows
        )
        replies: list[ShownReply] = []
        for key, times in distinct.most_common():
            shown = _shown(key, times, max(room, 200) // 2)
            room -= _MARKUP_BYTES + sum(map(_size, (shown.text, shown.reasoning, *shown.earlier)))
            replies.append(shown)
            if room <= 0:
                break
        return Transcript(messages, replies, trials.height - sum(r.times for r in replies))

    def _conversation(self, prompt: int) -> list[tuple[str, str]]:
        parent, stored = self._turns[prompt]
        earlier = [*self._conversation(parent), ("assistant", "(its reply)")] if parent else []
        return earlier + spoken(json.loads(stored))


def spoken(turn: dict[str, Any]) -> list[tuple[str, str]]:
    """Returns each speaker and text of a turn, from its JSON, with any key masked."""
    lines = [(message["role"], _said(message)) for message in turn["messages"]]
    if begun := turn.get("begun_reply"):
        lines.append(("after its reasoning" if turn.get("reason_first") else "prefill", begun))
    return [(speaker, printable(without_keys(text))) for speaker, text in lines]


def _said(message: dict[str, Any]) -> str:
    calls = [f"(calls {c['name']} with {c['arguments']})" for c in message.get("calls", ())]
    said = "\n".join(filter(None, [message["content"], *calls]))
    return said or (f"(calls {message['tool']})" if "tool" in message else "")


def _shown(content: tuple[Any, ...], times: int, room: int) -> ShownReply:
    reply, reasoning, earlier, value, status, rule = content
    return ShownReply(
        _fitted(without_keys(reply or ""), room),
        _fitted(without_keys(reasoning or ""), room // 2),
        [_fitted(without_keys(text), room // 4) for text in earlier],
        printable(f"{status if value is None else quantity(value)} ({rule})"[:120]),
        times,
    )


def _size(text: str) -> int:
    return len(escape(text).encode())


def _fitted(text: str, room: int) -> str:
    """Keeps both ends, since the answer is usually at one of them."""
    kept = min(len(text), room)
    while True:
        cut = f"{text[: kept // 2]}\n[… {len(text) - kept:,} characters …]\n"
        shown = printable(text if kept == len(text) else cut + text[len(text) - kept // 2 :])
        if kept < 40 or _size(shown) <= room + 40:
            return shown
        kept = kept * 2 // 3
