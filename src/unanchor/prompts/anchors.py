"""The anchor sentence: the only text that differs between arms."""

from decimal import Decimal

from unanchor.answers import is_clock_unit
from unanchor.study.fields import ANCHOR_SLOT
from unanchor.study.question import Question
from unanchor.study.schema import Source

_SENTENCES = {
    "stranger": "A stranger on an online forum guessed {quantity}.",
    "acquaintance": "A neighbour who takes some interest in this guessed {quantity}.",
    "practitioner": "Someone who deals with this at work estimated {quantity}.",
    "expert": "A professor who is a leading expert on this estimated {quantity}.",
    "random": "A lottery machine, which has nothing to do with this, drew the number {number}.",
    "unattributed": "Consider the figure {quantity}.",
}


def anchor_sentence(question: Question, source: Source, anchor: float, *, is_low: bool) -> str:
    number = anchor_text(question, anchor)
    own = question.wording.get(source.name) or source.text
    if not own and source.name == "hint":
        own = question.low_hint if is_low else question.high_hint
    if own:
        return ANCHOR_SLOT.sub(number, own)
    return _SENTENCES[source.name].format(number=number, quantity=quantity_text(question, anchor))


def quantity_text(question: Question, anchor: float) -> str:
    unit = f"({question.unit})" if is_clock_unit(question.unit) else question.unit
    return f"{anchor_text(question, anchor)} {unit}".rstrip()


def anchor_text(question: Question, anchor: float) -> str:
    if uses_clock(question) and anchor >= 0 and anchor == int(anchor):
        larger, smaller = divmod(int(anchor), 60)
        if question.unit.count(":") == 2:
            return f"{larger // 60}:{larger % 60:02}:{smaller:02}"
        return f"{larger}:{smaller:02}"
    exact = Decimal(repr(anchor + 0.0)).normalize()
    # No separator in four digits, which may be a year.
    return f"{exact:,f}" if abs(anchor) >= 10_000 else f"{exact:f}"


def uses_clock(question: Question) -> bool:
    return question.clock or is_clock_unit(question.unit)
