"""Puts question, anchor, channel and strategy together into the turns of one trial."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace

from unanchor.records import Message, Turn
from unanchor.strategies import Strategy
from unanchor.study.prompts.anchors import uses_clock
from unanchor.study.prompts.channels import Shown, deliver
from unanchor.study.question import Question
from unanchor.study.schema import Channel, Study
from unanchor.study.template import SLOT, TEMPLATE_SLOTS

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
