"""Finds the conversations that a log's requests are steps of, and the turns to ask again."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate

from unanchor.audit.gate.controls import Control, FailedControl
from unanchor.audit.logs.prompts import FIXED_TEXT, said
from unanchor.audit.logs.requests import LoggedRequest
from unanchor.audit.prompt.case import Case, SitesByCase
from unanchor.numerals import find_numerals
from unanchor.records import Message, Turn
from unanchor.wording import count

_LEAST_ECHO = 10  # smaller numbers are repeated by chance, as when the user picks from a list


class Conversations:
    """An agent sends its whole history at each step, so its requests are prefixes of each other."""

    def __init__(self, requests: Sequence[LoggedRequest]) -> None:
        self._asked = {_prefixes(each.turn.messages)[-1]: each for each in requests}
        turns = (turn for each in requests for turn in _model_turns(each.turn.messages))
        self._replies = dict(turns)  # to each request that another goes on from
        # A worked example gets the same reply in every conversation, whatever the system text.
        replies = defaultdict(list)
        for prefix in self._asked.keys() - self._replies.keys():
            spoken = [m for m in self._asked[prefix].turn.messages if m.role != "system"]
            for run, message in _model_turns(spoken):
                replies[run].append(message.content)
        self._examples = {
            run for run, texts in replies.items() if len(texts) >= FIXED_TEXT > len({*texts}) == 1
        }

    def is_other_step(
        self, request: LoggedRequest, holds_answer: Callable[[Message], bool]
    ) -> bool:
        """Whether the request only leads up to the one that gives the answer, or comes after it."""
        prefix = _prefixes(request.turn.messages)[-1]
        if (reply := self._replies.get(prefix) or request.reply) and holds_answer(reply):
            return False
        earlier = (m for p, m in _model_turns(request.turn.messages) if p in self._asked)
        return prefix in self._replies or any(m.calls and holds_answer(m) for m in earlier)

    def with_model_turns(self, turn: Turn) -> Turn:
        """Returns the turn, with how to ask again for each reply that the model wrote."""
        messages, prefixes = list(turn.messages), _prefixes(turn.messages)
        runs = iter(_prefixes([message for message in messages if message.role != "system"]))
        for place, message in enumerate(turn.messages):
            run = None if message.role == "system" else next(runs)
            earlier = self._asked.get(prefixes[place])
            asked = (
                earlier.turn if earlier and earlier.turn.messages == turn.messages[:place] else turn
            )
            # A model that is not told a tool's parameters cannot call it as it did.
            can_ask = bool(asked.tools) if message.calls else earlier or run not in self._examples
            if message.role == "assistant" and can_ask:
                asked = replace(asked, messages=(), begun_reply="")
                messages[place] = replace(message, asked_with=asked)
        return replace(turn, messages=tuple(messages))


def _prefixes(messages: Sequence[Message]) -> list[int]:
    """Returns a hash of the messages before each one, and then of them all."""
    return list(accumulate(messages, lambda before, m: hash((before, said(m))), initial=0))


def _model_turns(messages: Sequence[Message]) -> Iterator[tuple[int, Message]]:
    pairs = zip(_prefixes(messages), messages, strict=False)
    return ((prefix, message) for prefix, message in pairs if message.role == "assistant")


def frozen_turns(cases: Sequence[Case], sites: SitesByCase) -> Iterator[FailedControl]:
    """Says where something that the model wrote after this number stays as it was logged."""
    calls = echoes = 0
    for case in cases:
        holders = [site.holder for site in sites.get(case.id, ()) if isinstance(site.holder, int)]
        if case.template.logged and holders:
            messages, first = case.template.messages, case.template.message_at(min(holders))
            calls += any(m.calls and not m.asked_with for m in messages[first + 1 :])
            echoes += _repeats_a_reply(messages, first)
    if calls:
        yield FailedControl(
            Control.TURNS_REGENERATED,
            f"In {count(calls, 'case')}, a tool call after the number cannot be asked again.",
            "Give the tools' definitions with --tools FILE.",
        )
    if echoes:
        yield FailedControl(
            Control.TURNS_REGENERATED,
            f"In {count(echoes, 'case')}, a later message repeats a number from the model's logged "
            "reply, so it no longer fits a new reply.",
        )


def _repeats_a_reply(messages: Sequence[Message], first: int) -> bool:
    """Whether a message holds a number that the model came up with after the one at `first`."""
    given, written = set[float](), set[float]()
    for place, message in enumerate(messages if any(m.asked_with for m in messages) else ()):
        numerals = find_numerals(message.content, None)
        values = {n.value for n in numerals if n.kind == "quantity" and n.value >= _LEAST_ECHO}
        if message.asked_with and place > first:
            written |= values - given
        elif message.role != "tool" and values & written:
            return True
        else:
            given |= values
    return False
