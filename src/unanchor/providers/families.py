"""What is known of model families, as data.

The rules are written to age safely: a family's older models are listed by name, and every other
member is presumed to behave as its newest known one does.
"""

import re
from dataclasses import dataclass
from functools import cache
from typing import Literal

EXAMPLE_MODEL = "openai/gpt-6-luna"


@dataclass(frozen=True)
class Family:
    names: str  # a pattern, searched for in the name that the provider knows
    reasons: bool | None  # whether it spends output tokens on reasoning; None if unknown
    temperature: Literal["honoured", "ignored", "rejected", "rejected while reasoning"] = "honoured"
    responses_only: bool = False  # OpenAI does not serve it on chat completions
    signs_tool_calls: bool = False  # an earlier call must carry a thought signature


# The first match applies.
FAMILIES = (
    Family(r"gpt-oss", reasons=True),
    Family(
        r"(gpt-([5-9]|[12]\d)|(^|/)o\d).*-(pro|codex|cyber|law|healthcare|deep-research)",
        reasons=True,
        temperature="rejected while reasoning",
        responses_only=True,
    ),
    Family(r"gpt-(3|35|4o?)\b", reasons=False),
    Family(r"(^|/)o\d|gpt-(\d|.*latest)", reasons=True, temperature="rejected while reasoning"),
    Family(r"claude.*think", reasons=True),
    Family(r"claude-([23]|4\b|(opus|sonnet|haiku)-4(?![.-][7-9]\b))", reasons=False),
    Family(r"claude-opus-4", reasons=False, temperature="rejected"),
    Family(r"claude|(opus|sonnet|haiku|fable|mythos)-[5-9]", reasons=True, temperature="rejected"),
    Family(r"gemini-(1\.|2\.0)(?!.*think)", reasons=False),
    Family(r"gemini-2\.", reasons=True),
    Family(r"gemini-3(-|\.[0-4]\b|\.5(?!-flash-lite))", reasons=True, signs_tool_calls=True),
    Family(r"gemini", reasons=True, temperature="ignored", signs_tool_calls=True),
    Family(r"think|reason|deepseek|qwq|glm|kimi|magistral|minimax", reasons=True),
    Family(r"(qwen|grok)-?[3-9](?![\d.]*b)|gemma-?[4-9](?![\d.]*b)", reasons=True),
    Family(r"llama-?[2-4]\b|gemma-?[23]|qwen-?2|smollm2|mistral-(7b|nemo)|mixtral", reasons=False),
    Family(r"", reasons=None),
)


@cache
def family_of(served_name: str) -> Family:
    return next(each for each in FAMILIES if re.search(each.names, served_name, re.IGNORECASE))
