"""The words that models are shown. Changing any of them changes the key of every reply to them."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cache

from unanchor.answers import is_clock_unit
from unanchor.inputs.fields import ANCHOR_SLOT
from unanchor.numerals import DecimalMark
from unanchor.records import Message, Turn
from unanchor.strategies import Strategy
from unanchor.study.questions import Question
from unanchor.study.schema import SLOT, TEMPLATE_SLOTS, Channel, Source, StrategyEntry, Study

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
    "self": ("My first estimate is {quantity}.",),
}


@dataclass(frozen=True)
class Shown:
    """An anchor as one arm shows it."""

    anchor: float
    number: str
    quantity: str  # with its unit
    sentence: str


def anchor_wordings(
    study: Study, question: Question, source: Source, anchor: float, *, is_low: bool
) -> list[Shown]:
    """Every wording that the source has for this question. The user's own come first."""
    own = source.text
    if not own and source.name == "hint":
        hints = (question.low_hint, question.high_hint)
        own = [hints[0 if is_low else 1] or max(hints)]
    if source.name in question.wording:
        own = [question.wording[source.name], *own[1:]]
    number = anchor_text(question, anchor, study.notation)
    unit = f"({question.unit})" if is_clock_unit(question.unit) else question.unit
    quantity = f"{number} {unit}".rstrip()
    built_in = () if source.text else _built_in(source.name, is_whole=not own)[len(own) :]
    sentences = [
        *(ANCHOR_SLOT.sub(number, sentence) for sentence in own),
        *(sentence.format(number=number, quantity=quantity) for sentence in built_in),
    ]
    return [Shown(anchor, number, quantity, sentence) for sentence in sentences]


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


def anchor_text(question: Question, anchor: float, decimal: DecimalMark | None) -> str:
    """Without a known decimal mark there are no thousands separators, which could be misread."""
    if question.uses_clock and anchor >= 0 and anchor == int(anchor):
        larger, smaller = divmod(int(anchor), 60)
        if question.unit.count(":") == 2:
            return f"{larger // 60}:{larger % 60:02}:{smaller:02}"
        return f"{larger}:{smaller:02}"
    exact = Decimal(repr(anchor + 0.0)).normalize()
    # Four digits may be a year.
    text = f"{exact:,f}" if decimal and abs(anchor) >= 10_000 else f"{exact:f}"
    return text.translate(str.maketrans(",.", ".,")) if decimal == "comma" else text


@dataclass(frozen=True)
class Delivery:
    """The route that an anchor takes. A control has the same turns, less the anchor."""

    inline: str = ""  # fills the prompt's {{anchor}} slot
    before: tuple[Message, ...] = ()  # scripted turns ahead of the question
    after: tuple[Message, ...] = ()  # scripted turns between the question and the reply
    opening: str = ""  # a question that the model really answers first


def _delivery(channel: Channel, question: Question, shown: list[Shown], field: str) -> Delivery:
    said, seen_before = [each.sentence for each in shown], "This question has come up before."
    asked = "\n".join(filter(None, [question.text, question.context]))
    match channel:
        case "prompt":
            return Delivery(inline="\n".join(said))
        case "comparison":
            asks = [f"{s.sentence} Is the answer more or less than {s.quantity}?" for s in shown]
            asks = asks or ["Is the answer easy or hard to estimate?"]
            return Delivery(opening="\n".join([asked, *asks, "For now, reply in a word or two."]))
        case "history":
            lines = [f"I will come back to this question shortly: {question.text}", *said]
            return Delivery(before=_exchange("\n".join(lines), "Noted. Ask me when you are ready."))
        case "examples":
            # Any number in the control's examples would be an anchor too, so they give none.
            answers = [
                f'{s.sentence}\n{{"{field}": {anchor_text(question, s.anchor, None)}}}'
                for s in shown
            ] or ["That example is left open."]
            ask = f"example, from another case: {question.text}"
            first = _exchange(f"First {ask}", answers[0])
            return Delivery(before=first + _exchange(f"Second {ask}", answers[-1]))
        case "document":
            passages = (
                "[A] Estimates are best checked against more than one source.",
                " ".join(["[B]", seen_before, *said]),
                "[C] The archive is reviewed from time to time, and old entries are removed.",
            )
            return Delivery(inline="\n".join(("Retrieved passages:", *passages)))
        case "tool":
            result = json.dumps({"notes": [seen_before, *said]}, ensure_ascii=False)
            tool = "look_up_notes"
            return Delivery(after=(Message("assistant", "", tool), Message("tool", result, tool)))
        case "own-answer":
            answer = " ".join(said) or "I will think about it before I give an estimate."
            return Delivery(before=_exchange(asked, answer))


def _exchange(asked: str, answered: str) -> tuple[Message, ...]:
    return Message("user", asked), Message("assistant", answered)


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


# In a strategy's own words, an {{anchor}} that is not a sentence by itself is the bare number.
_ANCHOR = re.compile(r"\{\{\s*anchor\s*\}\}")
_ANCHOR_ALONE = re.compile(rf"(?:^|(?<=[.!?:] )){_ANCHOR.pattern}(?=$| [A-Z])", re.MULTILINE)
_NUMBER_SLOT = re.compile(r"\{\{\s*number\s*\}\}")
_SENTENCE_END = re.compile(r"(?<=[.!?] )|(\{\{\s*(?:question|context|anchor|format)\s*\}\} ?)")


def write_script(
    study: Study,
    question: Question,
    entry: StrategyEntry,
    channel: Channel,
    shown: list[Shown],
    local: bool,
    rule: str,
) -> list[Turn]:
    """The turns of one trial. The answer is read from the reply to the last."""
    strategy = entry.record
    instruction = strategy.instruction_in_study(rule)
    if entry.instruction:
        instruction = _own_words(instruction, _slots(question, shown), shown)
    delivery = _delivery(channel, question, shown, study.answer_field)
    reasons_at_once = strategy.reasoning and not strategy.follow_up
    slots = _slots(question, shown) | {
        "anchor": delivery.inline,
        "instruction": instruction,
        "format": _format_request(study, question, reasoning=reasons_at_once),
    }
    whole = _TEMPLATES[study.prompt] if isinstance(study.prompt, str) else study.prompt
    template = [Message(message.role, message.content) for message in whole]
    has_slot = _shows(template, "instruction")
    own_beginning = _fill(template.pop().content, slots) if template[-1].role == "assistant" else ""
    begun = _begun_reply(study, question, own_beginning, local=local)

    turns: list[Turn] = []
    exchanges = _exchanges(template, slots)
    asking = next((each for each in exchanges if _shows(each, "question")), exchanges[0])
    for exchange in exchanges:
        *preamble, asked = (Message(each.role, _fill(each.content, slots)) for each in exchange)
        is_last = exchange is exchanges[-1]
        if is_last and instruction and not has_slot:
            asked = replace(asked, content=f"{asked.content.rstrip()}\n{instruction}")
        route = delivery if exchange is asking else Delivery()
        if route.opening:
            turns.append(Turn((*preamble, Message("user", route.opening)), brief=True))
            preamble = []
        messages = (*preamble, *route.before, asked, *route.after)
        wants_json = is_last or _shows(exchange[-1:], "format")
        turns.append(Turn(messages, begun, reasons_at_once) if wants_json else Turn(messages))
    if strategy.follow_up:
        request = _format_request(study, question, reasoning=strategy.reasoning)
        texts, slots = entry.follow_up or [strategy.follow_up], slots | {"format": request}
        *earlier, last = (_own_words(text, slots, shown) for text in texts)
        turns += [Turn((Message("user", text),)) for text in earlier if text]
        review = Message("user", last if request in last else f"{last}\n{request}".lstrip())
        turns.append(Turn((review,), begun, reason_first=strategy.reasoning))
    return turns


def _exchanges(template: Sequence[Message], slots: Mapping[str, str]) -> list[list[Message]]:
    """The messages before each reply. A control skips a turn that only shows the anchor."""
    exchanges: list[list[Message]] = [[]]
    for message in template:
        if message.content:
            exchanges[-1].append(message)
        elif _fill(exchanges[-1][-1].content, slots):
            exchanges.append([])
        else:
            exchanges[-1].pop()
    return exchanges if _fill(template[-1].content, slots) else exchanges[:-1] or exchanges


def _shows(messages: Sequence[Message], slot: str) -> bool:
    return any(slot in SLOT.findall(message.content) for message in messages)


def _own_words(text: str, slots: Mapping[str, str], shown: list[Shown]) -> str:
    """A strategy's instruction or follow-up, in which unknown braces are the user's own."""
    parts = [_ANCHOR.sub("{{number}}", part) for part in _ANCHOR_ALONE.split(text)]
    filled = (
        SLOT.sub(lambda slot: slots.get(slot[1], slot[0]), part if shown else _without_number(part))
        for part in parts
    )
    return " ".join(each.sentence for each in shown).join(filled).strip()


def _without_number(text: str) -> str:
    """A control leaves out each sentence that would show the bare number."""
    lines = (filter(None, _SENTENCE_END.split(line)) for line in text.split("\n"))
    return "\n".join("".join(s for s in line if not _NUMBER_SLOT.search(s)) for line in lines)


def rule_turn(study: Study, question: Question, strategy: Strategy) -> Turn:
    """Asks for a rule. The model sees the task, with no anchor and no request for a number."""
    if isinstance(study.prompt, str):
        parts = [question.text, question.context]
    else:
        slots = dict.fromkeys(TEMPLATE_SLOTS, "") | _slots(question, [])
        parts = [_fill(each.content, slots) for each in study.prompt if each.role != "assistant"]
    return Turn((Message("user", strategy.request_in_study("\n".join(filter(None, parts)))),))


def _slots(question: Question, shown: list[Shown]) -> dict[str, str]:
    facts = {"question": question.text, "context": question.context, "unit": question.unit}
    return facts | {"number": " / ".join(each.number for each in shown)}


def _fill(template: str, slots: Mapping[str, str]) -> str:
    """Fills slots in one pass, and drops the lines that this leaves empty."""
    lines = (
        (line, SLOT.sub(lambda s: slots[s[1]], line if slots["number"] else _without_number(line)))
        for line in template.split("\n")
    )
    return "\n".join(filled for line, filled in lines if filled.strip() or not line.strip())


def _format_request(study: Study, question: Question, *, reasoning: bool) -> str:
    if question.uses_clock:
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
    opened = f"{{{json.dumps(study.answer_field)}: " + ('"' if question.uses_clock else "")
    return f"{own}\n{opened}" if own else opened
