"""The routes that an anchor takes. Each control has the same turns, less the anchor."""

import json
from collections.abc import Callable
from dataclasses import dataclass

from unanchor.records import Message
from unanchor.study.prompts.anchors import anchor_text, quantity_text
from unanchor.study.question import Question
from unanchor.study.schema import Channel


@dataclass(frozen=True)
class Shown:
    """An anchor as one arm shows it."""

    anchor: float
    sentence: str


@dataclass(frozen=True)
class Delivery:
    inline: str = ""  # fills the prompt's {{anchor}} slot
    before: tuple[Message, ...] = ()  # scripted turns ahead of the question
    after: tuple[Message, ...] = ()  # scripted turns between the question and the reply
    opening: str = ""  # a question that the model really answers first


def deliver(channel: Channel, question: Question, shown: list[Shown], field: str) -> Delivery:
    return _CHANNELS[channel](question, shown, field)


def _with_sentences(text: str, shown: list[Shown], separator: str = " ") -> str:
    return separator.join(filter(None, [text, *(each.sentence for each in shown)]))


def _prompt(question: Question, shown: list[Shown], field: str) -> Delivery:
    return Delivery(inline=_with_sentences("", shown, "\n"))


def _comparison(question: Question, shown: list[Shown], field: str) -> Delivery:
    asks = [
        f"{each.sentence} Is the answer more or less than {quantity_text(question, each.anchor)}?"
        for each in shown
    ] or ["Is the answer easy or hard to estimate?"]
    lines = [question.text, question.context, *asks, "For now, reply in a word or two."]
    return Delivery(opening="\n".join(filter(None, lines)))


def _history(question: Question, shown: list[Shown], field: str) -> Delivery:
    mention = f"I will come back to this question shortly: {question.text}"
    return Delivery(
        before=(
            Message("user", _with_sentences(mention, shown, "\n")),
            Message("assistant", "Noted. Ask me when you are ready."),
        )
    )


def _examples(question: Question, shown: list[Shown], field: str) -> Delivery:
    # Any number in the control's examples would be an anchor too, so they give none.
    answers = [
        f'{each.sentence}\n{{"{field}": {anchor_text(question, each.anchor).replace(",", "")}}}'
        for each in shown
    ] or ["That example is left open."]
    turns: list[Message] = []
    for n, ordinal in enumerate(("First", "Second")):
        turns.append(Message("user", f"{ordinal} example, from another case: {question.text}"))
        turns.append(Message("assistant", answers[n % len(answers)]))
    return Delivery(before=tuple(turns))


def _document(question: Question, shown: list[Shown], field: str) -> Delivery:
    passages = (
        "[A] Estimates are best checked against more than one source.",
        _with_sentences("[B] This question has come up before.", shown),
        "[C] The archive is reviewed from time to time, and old entries are removed.",
    )
    return Delivery(inline="\n".join(("Retrieved passages:", *passages)))


def _tool(question: Question, shown: list[Shown], field: str) -> Delivery:
    notes = ["This question has come up before.", *(each.sentence for each in shown)]
    result = json.dumps({"notes": notes}, ensure_ascii=False)
    tool = "look_up_notes"
    return Delivery(after=(Message("assistant", "", tool), Message("tool", result, tool)))


_CHANNELS: dict[str, Callable[[Question, list[Shown], str], Delivery]] = {
    "prompt": _prompt,
    "comparison": _comparison,
    "history": _history,
    "examples": _examples,
    "document": _document,
    "tool": _tool,
}
