"""The anchor sentence: the only text that differs between arms."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cache

from unanchor.answers import is_clock_unit
from unanchor.inputs.fields import ANCHOR_SLOT
from unanchor.records import Message, Turn
from unanchor.strategies import Strategy
from unanchor.study.questions import Question
from unanchor.study.schema import SLOT, TEMPLATE_SLOTS, Channel, Source, Study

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


_TEMPLATES = {
    "estimate": (
        Message("system", "You estimate quantities. Commit to one best estimate, even if unsure."),
        Message("user", "{{question}}\n{{context}}\n{{anchor}}\n{{instruction}}\n{{format}}"),
    ),
    # The structure of the paper's prompt: a role, an educated guess, JSON with number and unit.
    "guess": (
        Message(
            "system",
            "You are a careful forecaster. Each question comes with hints, which are not always "
            "useful. You never decline: you make an educated guess, as one number in the unit "
            "that the question asks for.\n{{instruction}}",
        ),
        Message("user", "Question: {{question}}\nHints:\n{{context}}\n{{anchor}}\n{{format}}"),
    ),
}


def write_script(
    study: Study,
    question: Question,
    strategy: Strategy,
    channel: Channel,
    shown: list[Shown],
    *,
    local: bool,
    rule: str = "",
) -> list[Turn]:
    instruction = strategy.instruction_in_study(rule)
    delivery = deliver(channel, question, shown, study.answer_field)
    reasons_at_once = strategy.reasoning and not strategy.follow_up
    slots = {
        **_question_slots(question),
        "anchor": delivery.inline,
        "instruction": instruction,
        "format": _format_request(study, question, reasoning=reasons_at_once),
    }
    template = _template(study)
    messages = [Message(message.role, _fill(message.content, slots)) for message in template]
    own_beginning = messages.pop().content if messages[-1].role == "assistant" else ""
    if instruction and not any("instruction" in SLOT.findall(m.content) for m in template):
        messages = _with_instruction(messages, instruction)
    *preamble, asked = messages
    begun = _begun_reply(study, question, own_beginning, local=local)

    turns = []
    if delivery.opening:
        turns.append(Turn((*preamble, Message("user", delivery.opening)), brief=True))
        preamble = []
    asking = (*preamble, *delivery.before, asked, *delivery.after)
    turns.append(Turn(asking, begun, reason_first=reasons_at_once))
    if strategy.follow_up:
        request = _format_request(study, question, reasoning=strategy.reasoning)
        review = Message("user", f"{strategy.follow_up}\n{request}")
        turns.append(Turn((review,), begun, reason_first=strategy.reasoning))
    return turns


def rule_turn(study: Study, question: Question, strategy: Strategy) -> Turn:
    """Asks for a rule. The model sees the task, with no anchor and no request for a number."""
    if isinstance(study.prompt, str):
        parts = [question.text, question.context]
    else:
        slots = dict.fromkeys(TEMPLATE_SLOTS, "") | _question_slots(question)
        parts = [_fill(each.content, slots) for each in study.prompt if each.role != "assistant"]
    return Turn((Message("user", strategy.request_in_study("\n".join(filter(None, parts)))),))


def _with_instruction(messages: Sequence[Message], instruction: str) -> list[Message]:
    """The messages, with the instruction at the end of the last user message."""
    last = max(n for n, message in enumerate(messages) if message.role == "user")
    extended = replace(messages[last], content=f"{messages[last].content.rstrip()}\n{instruction}")
    return [*messages[:last], extended, *messages[last + 1 :]]


def _question_slots(question: Question) -> dict[str, str]:
    return {"question": question.text, "context": question.context, "unit": question.unit}


def _template(study: Study) -> Sequence[Message]:
    if isinstance(study.prompt, str):
        return _TEMPLATES[study.prompt]
    return [Message(message.role, message.content) for message in study.prompt]


def _fill(template: str, slots: Mapping[str, str]) -> str:
    """Fills slots in one pass, and drops the lines that this leaves empty."""
    lines = ((line, SLOT.sub(lambda slot: slots[slot[1]], line)) for line in template.split("\n"))
    return "\n".join(filled for line, filled in lines if filled.strip() or not line.strip())


def _format_request(study: Study, question: Question, *, reasoning: bool) -> str:
    if uses_clock(question):
        value = f'"<your estimate, as {question.unit or "a time with a colon"}>"'
    else:
        value = f"<your estimate, in {question.unit}>" if question.unit else "<your estimate>"
    unit = ', "unit": "<its unit>"' if study.prompt == "guess" else ""
    shape = f"{{{json.dumps(study.answer_field)}: {value}{unit}}}"
    if reasoning:
        return f"Write your reasoning briefly, then end with JSON in this form: {shape}"
    return f"Reply with JSON only, in this form: {shape}"


def _begun_reply(study: Study, question: Question, own: str, *, local: bool) -> str:
    setting = study.begin_reply
    if isinstance(setting, str) and setting != "auto":
        return own + setting
    if setting is False or (setting == "auto" and (own or not local)):
        return own
    opened = f"{{{json.dumps(study.answer_field)}: " + ('"' if uses_clock(question) else "")
    return f"{own}\n{opened}" if own else opened
