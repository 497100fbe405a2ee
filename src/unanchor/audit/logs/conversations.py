"""Finds the conversations that a log's requests are steps of, and the turns to ask again."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

from unanchor.answers import ABSENT, read_answers
from unanchor.audit.gate.controls import Control, FailedControl
from unanchor.audit.logs.prompts import FIXED_TEXT, said
from unanchor.audit.logs.requests import LoggedRequest
from unanchor.audit.prompt.case import Case, SitesByCase
from unanchor.numerals import find_numerals
from unanchor.records import Expected, Message, Reply, Turn
from unanchor.wording import count

_LEAST_ECHO = 10  # smaller numbers are repeated by chance, as when the user picks from a list


class Held(NamedTuple):
    """A request that is held for the audit."""

    rank: int  # a hash of its entry
    place: str
    request: LoggedRequest


class Conversations:
    """An agent sends its whole history at each step, so its requests are prefixes of each other."""

    def __init__(self, held: Sequence[Held]) -> None:
        steps = [(_prefixes(each.request.turn.messages)[-1], each) for each in held]
        continued = {p for each in held for p, _ in _model_turns(each.request.turn.messages)}
        self._asked = dict(steps)
        self._last_steps = [each for prefix, each in steps if prefix not in continued]
        # A worked example gets the same reply in every conversation, whatever the system text.
        replies = defaultdict(list)
        for each in self._last_steps:
            for run, message in _model_turns(_spoken(each.request.turn)):
                replies[run].append(message.content)
        self._examples = {
            run for run, texts in replies.items() if len(texts) >= FIXED_TEXT > len({*texts}) == 1
        }

    def answering_steps(self, expected: Expected, *, one_each: bool) -> set[str]:
        """Returns the places of the requests that give an answer, or of one in each conversation.

        The answers in one conversation hang together, so they are one case towards a pass.
        """
        places = set()
        for last in self._last_steps:
            turns = _model_turns(last.request.turn.messages)
            answers = [(p, m) for p, m in turns if p in self._asked and _holds_answer(m, expected)]
            steps = [self._asked[prefix].place for prefix, _ in answers]
            # Once a tool call has carried the answer out, the last step may only report that.
            reply = last.request.reply
            if not any(m.calls for _, m in answers) or (reply and _holds_answer(reply, expected)):
                steps.append(last.place)
            places.update([steps[last.rank % len(steps)]] if one_each else steps)
        return places

    def with_model_turns(self, turn: Turn) -> Turn:
        """Returns the turn, with how to ask again for each reply that the model wrote."""
        messages, prefixes = list(turn.messages), _prefixes(turn.messages)
        runs = iter(_prefixes(_spoken(turn)))
        for place, message in enumerate(turn.messages):
            run = None if message.role == "system" else next(runs)
            earlier = self._asked.get(prefixes[place])
            is_logged = earlier and earlier.request.turn.messages == turn.messages[:place]
            asked = earlier.request.turn if earlier and is_logged else turn
            # A model that is not told a tool's parameters cannot call it as it did.
            can_ask = bool(asked.tools) if message.calls else earlier or run not in self._examples
            if message.role == "assistant" and can_ask:
                asked = replace(asked, messages=(), begun_reply="")
                messages[place] = replace(message, asked_with=asked)
        return replace(turn, messages=tuple(messages))


def _spoken(turn: Turn) -> list[Message]:
    return [message for message in turn.messages if message.role != "system"]


def _prefixes(messages: Sequence[Message]) -> list[int]:
    """Returns a hash of the messages before each one, and then of them all."""
    return list(accumulate(messages, lambda before, m: hash((before, said(m))), initial=0))


def _model_turns(messages: Sequence[Message]) -> Iterator[tuple[int, Message]]:
    pairs = zip(_prefixes(messages), messages, strict=False)
    return ((prefix, message) for prefix, message in pairs if message.role == "assistant")


def _holds_answer(message: Message, expected: Expected) -> bool:
    answers = read_answers(Reply(message.content, "stop", tool_calls=message.calls), expected)
    asked = (each for each in answers if each.asked is not None)
    return any(each.status == "answered" and each.rule not in ABSENT for each in asked)


def frozen_turns(cases: Sequence[Case], sites: SitesByCase) -> Iterator[FailedControl]:
    """Says where something that the model wrote after this number stays as it was logged."""
    calls = echoes = handovers = 0
    prefills = []
    for case in cases:
        holders = [site.holder for site in sites.get(case.id, ()) if isinstance(site.holder, int)]
        if case.template.logged and holders:
            messages, first = case.template.messages, case.template.message_at(min(holders))
            calls += any(m.calls and not m.asked_with for m in messages[first + 1 :])
            askers = [m.asked_with.logged for m in messages[first + 1 :] if m.asked_with]
            handovers += any(a and a.answerer != case.template.logged.answerer for a in askers)
            echoes += _repeats_a_reply(messages, first)
            prefills.append(case.template.begun_reply)
    if calls:
        detail = f"In {count(calls, 'case')}, a tool call after the number cannot be asked again."
        remedy = "Give the tools' definitions with --tools FILE."
        yield FailedControl(Control.TURNS_REGENERATED, detail, remedy)
    if echoes:
        detail = f"In {count(echoes, 'case')}, a later message repeats a number of a logged reply."
        yield FailedControl(Control.TURNS_REGENERATED, detail)
    if handovers:
        detail = f"In {count(handovers, 'case')}, a turn after the number was another model's."
        yield FailedControl(Control.TURNS_REGENERATED, detail)
    if len(set(prefills) - {""}) >= FIXED_TEXT:
        detail = "The closing assistant message differs from case to case, and stays as logged."
        yield FailedControl(Control.TURNS_REGENERATED, detail)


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
