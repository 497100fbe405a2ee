"""The hosted services. They differ only in settings, so each is a row of data."""

import re
from dataclasses import dataclass, field
from typing import Any, Literal

from unanchor.errors import UnanchorError, suggest
from unanchor.study.model import Model


@dataclass(frozen=True)
class Service:
    prefix: str  # of its variables: PREFIX_BASE_URL and PREFIX_API_KEY
    base_url: str
    wire: Literal["chat", "messages"] = "chat"
    key_header: str = "Authorization"
    self_hosted: bool = False  # needs no key, and may have a small context
    price_list: str = ""  # its id in genai-prices
    cap_field: str = "max_tokens"
    seeded: bool = False
    continues_reply: bool = True
    continue_fields: dict[str, Any] = field(default_factory=dict)
    body: dict[str, Any] = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict)
    ignores_temperature: str = ""  # a pattern of model names
    lists_parameters: bool = False  # GET /models says which parameters each model honours
    flags: tuple[str, ...] = ()


_GEMINI_FIXED_TEMPERATURE = r"gemini-3\.6-flash|gemini-3\.5-flash-lite"

SERVICES = {
    "openai": Service(
        "OPENAI",
        "https://api.openai.com/v1",
        price_list="openai",
        cap_field="max_completion_tokens",
        continues_reply=False,
    ),
    "openrouter": Service(
        "OPENROUTER",
        "https://openrouter.ai/api/v1",
        price_list="openrouter",
        # Compression would cut the middle out of a long prompt without a word.
        body={"plugins": [{"id": "context-compression", "enabled": False}]},
        headers={"X-OpenRouter-Cache": "false", "X-OpenRouter-Metadata": "enabled"},
        ignores_temperature=(
            r"claude-(opus-4[.-][78]|(opus|sonnet|fable)-5)|openai/(gpt-5|o\d)|"
            + _GEMINI_FIXED_TEMPERATURE
        ),
        lists_parameters=True,
    ),
    "anthropic": Service(
        "ANTHROPIC",
        "https://api.anthropic.com/v1",
        wire="messages",
        key_header="x-api-key",
        price_list="anthropic",
        headers={"anthropic-version": "2023-06-01"},  # later versions refuse any temperature
    ),
    "gemini": Service(
        "GEMINI",
        "https://generativelanguage.googleapis.com/v1beta/openai",
        price_list="google",
        ignores_temperature=_GEMINI_FIXED_TEMPERATURE,
    ),
    "azure": Service(
        "AZURE_OPENAI",
        "",
        key_header="api-key",
        price_list="azure",
        cap_field="max_completion_tokens",
        continues_reply=False,
    ),
    "ollama": Service(
        "OLLAMA",
        "http://localhost:11434/v1",
        self_hosted=True,
        seeded=True,
        body={"top_p": 1, "top_k": 0},
        flags=("Ollama may keep its top_k of 40 unless the Modelfile sets another",),
    ),
    "vllm": Service(
        "VLLM",
        "http://localhost:8000/v1",
        self_hosted=True,
        seeded=True,
        continue_fields={"continue_final_message": True, "add_generation_prompt": False},
        body={"top_p": 1, "top_k": -1, "min_p": 0, "repetition_penalty": 1},
    ),
    "llamacpp": Service(
        "LLAMA",
        "http://localhost:9931/v1",
        self_hosted=True,
        seeded=True,
        body={"top_p": 1, "top_k": 0, "min_p": 0, "repeat_penalty": 1},
    ),
    "compatible": Service("COMPATIBLE", "", self_hosted=True, body={"top_p": 1}),
}

_REASONS = re.compile(
    r"(^|/)o\d|gpt-[5-9]|gpt-oss|gemini-(2\.5|[3-9])|(opus|sonnet|fable)-[5-9]|grok-[3-9]|"
    r"think|reason|deepseek|qwen-?3|qwq|glm|kimi|magistral|minimax",
    re.IGNORECASE,
)
_ANSWERS_AT_ONCE = re.compile(
    r"gpt-[34]|claude(?!.*latest)|llama|mistral|gemma|smollm", re.IGNORECASE
)


def service_of(model: Model) -> Service:
    if model.provider not in SERVICES:
        raise UnanchorError(
            f"{model.name}: unknown provider '{model.provider}'. "
            f"{suggest(model.provider, [*SERVICES, 'local'])} A Hugging Face model is "
            f"local/{model.name}, and one on OpenRouter is openrouter/{model.name}."
        )
    return SERVICES[model.provider]


def reasons(model: Model) -> bool | None:
    """Whether the model spends output tokens on reasoning; None when we cannot tell."""
    if model.reasoning_effort:
        return model.reasoning_effort != "none"
    if _REASONS.search(model.served_name) or {"thinking", "reasoning"} & model.extra_body.keys():
        return True
    return False if _ANSWERS_AT_ONCE.search(model.served_name) else None


def default_cap(model: Model) -> int:
    if reasons(model):
        return 16_384
    return 2048 if service_of(model).self_hosted else 4096
