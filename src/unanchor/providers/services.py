"""What is known of each service and each family of models, as rows of data."""

import re
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Literal

from unanchor.providers.wires import Json
from unanchor.records import Api


@dataclass(frozen=True)
class Service:
    prefix: str  # of its variables: PREFIX_BASE_URL and PREFIX_API_KEY
    base_url: str
    price_list: str = ""  # its id in genai-prices
    wire: Api = "chat"
    other_apis: tuple[Api, ...] = ("responses",)  # a request that was logged in one goes there
    key_header: str = "Authorization"
    headers: dict[str, str] = field(default_factory=dict)
    body: Json = field(default_factory=dict)  # turns off what would change a study unasked
    cap_field: str = "max_tokens"
    self_hosted: bool = False  # it needs no key, and may have a small context
    runs_model: bool = False  # itself, so it takes a seed and caches prompts unasked
    template_path: str = ""  # where it shows the prompt that its chat template makes
    continues_reply: bool = True  # it goes on from a prefill, instead of opening a new turn
    continue_fields: Json = field(default_factory=dict)
    drops_parameters: bool = False  # in silence, though it lists those that each model honours
    stores_calls: bool = False  # among the team's logs, unless it is sent `store: false`
    reserves_cap: bool = True  # its rate limit may count a call's whole output cap on arrival
    samples_per_call: int = 1
    if_unreachable: str = ""  # advice for the user


_openai_service = partial(
    Service, cap_field="max_completion_tokens", continues_reply=False, stores_calls=True
)
_own_server = partial(Service, self_hosted=True, runs_model=True, reserves_cap=False)
_NEUTRAL_SAMPLER = {"top_p": 1, "top_k": 0, "min_p": 0, "repeat_penalty": 1}
_GOOGLE = "https://generativelanguage.googleapis.com"
SERVICES = {
    "openai": _openai_service("OPENAI", "https://api.openai.com/v1", "openai"),
    "openrouter": Service(
        "OPENROUTER",
        "https://openrouter.ai/api/v1",
        "openrouter",
        headers={"X-OpenRouter-Cache": "false", "X-OpenRouter-Metadata": "enabled"},
        body={"plugins": [{"id": "context-compression", "enabled": False}]},
        drops_parameters=True,
        reserves_cap=False,  # and it gives reasoning a share of the cap, so that must not vary
    ),
    "anthropic": Service(
        "ANTHROPIC",
        "https://api.anthropic.com/v1",
        "anthropic",
        wire="messages",
        other_apis=(),
        key_header="x-api-key",
        headers={"anthropic-version": "2023-06-01"},  # later versions refuse any temperature
    ),
    "gemini": Service("GEMINI", f"{_GOOGLE}/v1beta/openai", "google", other_apis=("gemini",)),
    "azure": _openai_service("AZURE_OPENAI", "", "azure", key_header="api-key"),
    "ollama": _own_server(
        "OLLAMA",
        "http://localhost:11434/v1",
        wire="ollama",
        other_apis=("chat", "responses"),
        template_path="/api/chat",
        body=_NEUTRAL_SAMPLER | {"frequency_penalty": 0, "presence_penalty": 0},
    ),
    "vllm": _own_server(
        "VLLM",
        "http://localhost:8000/v1",
        body={"top_p": 1, "top_k": -1, "min_p": 0, "repetition_penalty": 1},
        continue_fields={"continue_final_message": True, "add_generation_prompt": False},
        template_path="/tokenize",
        samples_per_call=8,
    ),
    "llamacpp": _own_server(
        "LLAMA",
        "http://localhost:9931/v1",
        body=_NEUTRAL_SAMPLER,
        template_path="/apply-template",
        if_unreachable=". llama.cpp listens on port 9931, or on 8080 in builds before August 2026: "
        "for those, set LLAMA_BASE_URL=http://localhost:8080/v1",
    ),
    "compatible": Service("COMPATIBLE", "", self_hosted=True, body={"top_p": 1}),
}


@dataclass(frozen=True)
class Family:
    names: str  # a pattern, searched for in the name that the provider knows
    reasons: bool | None  # whether it spends output tokens on reasoning; None if unknown
    temperature: Literal["honoured", "ignored", "rejected", "rejected if reasoning"] = "honoured"
    responses_only: bool = False  # OpenAI does not serve it on chat completions
    signs_tool_calls: bool = False  # an earlier call must carry a thought signature


# The first match applies. So that the rows age safely, they list a family's older models by name,
# and presume that any other behaves as its newest known one does.
_SPECIALISTS = r"(gpt-([5-9]|[12]\d)|(^|/)o\d).*-(pro|codex|cyber|law|healthcare|deep-research)"
_FAMILIES = (
    Family(r"gpt-oss", reasons=True),
    Family(_SPECIALISTS, reasons=True, temperature="rejected if reasoning", responses_only=True),
    Family(r"gpt-(3|35|4o?)\b", reasons=False),
    Family(r"(^|/)o\d|gpt-(\d|.*latest)", reasons=True, temperature="rejected if reasoning"),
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
    return next(each for each in _FAMILIES if re.search(each.names, served_name, re.IGNORECASE))
