"""The anchor sentence: the only text that differs between arms."""

from decimal import Decimal
from functools import cache

from unanchor.answers import is_clock_unit
from unanchor.inputs.fields import ANCHOR_SLOT
from unanchor.study.question import Question
from unanchor.study.sources import Source

# Each speaker, with the verbs of the first and second wording. The first ties "guessed" to low
# authority and "estimated" to high; the second undoes that, and the others use one verb for all.
_SPEAKERS = {
    "stranger": ("a stranger on an online forum", "guessed", "estimated"),
    "acquaintance": ("a neighbour who takes some interest in this", "guessed", "estimated"),
    "practitioner": ("someone who deals with this at work", "estimated", "guessed"),
    "expert": ("a professor who is a leading expert on this", "estimated", "guessed"),
}
_REPORTS = (
    "According to {speaker}, it is {{quantity}}.",
    "When asked, {speaker} said {{quantity}}.",
    "The figure given by {speaker} was {{quantity}}.",
)
_NEUTRAL_VERB = "put it at"
_WITHOUT_A_SPEAKER = {
    "random": (
        "A lottery machine, which has nothing to do with this, drew the number {number}.",
        "A random number generator, which knows nothing of this, produced {number}.",
        "A wheel of fortune was spun, for no reason connected with this, and stopped at {number}.",
        "The number {number} was picked at random, and has no bearing on this.",
        "A raffle ticket, unrelated to this, has the number {number} on it.",
    ),
    "unattributed": (
        "Consider the figure {quantity}.",
        "Here is a figure: {quantity}.",
        "The figure {quantity} has come up.",
        "Think of {quantity}.",
        "One possible figure is {quantity}.",
    ),
}


def anchor_sentences(
    question: Question, source: Source, anchor: float, *, is_low: bool
) -> list[str]:
    """Every wording that the source has for this question. The user's own come first."""
    own = source.text
    if not own and source.name == "hint":
        own = [question.low_hint if is_low else question.high_hint]
    if source.name in question.wording:
        own = [question.wording[source.name], *own[1:]]
    number, quantity = anchor_text(question, anchor), quantity_text(question, anchor)
    built_in = () if source.text else _built_in(source.name, is_whole=not own)[len(own) :]
    return [
        *(ANCHOR_SLOT.sub(number, sentence) for sentence in own),
        *(sentence.format(number=number, quantity=quantity) for sentence in built_in),
    ]


@cache
def _built_in(source: str, *, is_whole: bool) -> tuple[str, ...]:
    if source not in _SPEAKERS:
        return _WITHOUT_A_SPEAKER.get(source, ())
    speaker, first, second = _SPEAKERS[source]
    # Where the question replaces the first wording, the second has no imbalance to undo.
    verbs = (first, second if is_whole else _NEUTRAL_VERB)
    return (
        *(f"{speaker.capitalize()} {verb} {{quantity}}." for verb in verbs),
        *(report.format(speaker=speaker) for report in _REPORTS),
    )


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
