"""A study's own prompt: messages with slots."""

import re
from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import Field

from unanchor.errors import suggest
from unanchor.inputs.fields import PlacedError, StrictModel

TEMPLATE_SLOTS = ("question", "context", "anchor", "unit", "format", "instruction")
SLOT = re.compile(r"\{\{\s*([^{}\n\"]{1,100}?)\s*\}\}")


class TemplateMessage(StrictModel):
    role: Literal["system", "user", "assistant"]
    content: Annotated[str, Field(min_length=1)]


def check_template(messages: Sequence[TemplateMessage], *, has_context: bool) -> None:
    slots = set()
    for n, message in enumerate(messages):
        for slot in SLOT.findall(message.content):
            if slot not in TEMPLATE_SLOTS:
                problem = f"unknown slot {{{{{slot}}}}}. {suggest(slot, TEMPLATE_SLOTS)}"
                raise PlacedError(problem, "prompt", n, "content")
            slots.add(slot)
    for slot in ("question", "anchor", "context") if has_context else ("question", "anchor"):
        if slot not in slots:
            raise PlacedError(f"no message shows the {slot}. Add {{{{{slot}}}}}.", "prompt")
    roles = [message.role for message in messages]
    if roles[-1] != "user" and roles[-2:] != ["user", "assistant"]:
        raise PlacedError("end on a user message, or on a begun reply after one.", "prompt")
