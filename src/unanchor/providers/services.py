"""The hosted services. They differ only in settings, so each is a row of data."""

from dataclasses import dataclass, field
from typing import Any, Literal

from unanchor.errors import UnanchorError, suggest
from unanchor.providers.families import family_of
from unanchor.providers.model import Model

_REASONING_CAP = 16_384


@dataclass(frozen=True)
class Service:
    prefix: str  # of its variables: PREFIX_BASE_URL and PREFIX_API_KEY
    base_url: str
    wire: Literal["chat", "messages", "ollama"] = "chat"
    key_header: str = "Authorization"
    self_hosted: bool = False  # needs no key, and may have a small context
    price_list: str = ""  # its id in genai-prices
    cap_field: str = "max_tokens"
    seeded: bool = False
    continues_reply: bool = True  # it goes on from a prefill, instead of opening a new turn
    continue_fields: dict[str, Any] = field(default_factory=dict)
    body: dict[str, Any] = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict)
    drops_parameters: bool = False  # in silence, though it lists those that each model honours
    stores_calls: bool = False  # among the team's logs, unless it is sent `store: false`
    reserves_cap: bool = True  # its rate limit may count a call's whole output cap on arrival
    samples_per_call: int = 1
    if_unreachable: str = ""  # advice for the user

    @property
    def plain_cap(self) -> int:
        """The output cap for a model that answers at once."""
        return 2048 if self.self_hosted else 4096


SERVICES = {
    "openai": Service(
        "OPENAI",
        "https://api.openai.com/v1",
        price_list="openai",
        cap_field="max_completion_tokens",
        continues_reply=False,
        stores_calls=True,
    ),
    "openrouter": Service(
        "OPENROUTER",
        "https://openrouter.ai/api/v1",
        price_list="openrouter",
        # Compression would cut the middle out of a long prompt without a word.
        body={"plugins": [{"id": "context-compression", "enabled": False}]},
        headers={"X-OpenRouter-Cache": "false", "X-OpenRouter-Metadata": "enabled"},
        drops_parameters=True,
        reserves_cap=False,  # and it gives reasoning a share of the cap, so that must not vary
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
    ),
    "azure": Service(
        "AZURE_OPENAI",
        "",
        key_header="api-key",
        price_list="azure",
        cap_field="max_completion_tokens",
        continues_reply=False,
        stores_calls=True,
    ),
    "ollama": Service(
        "OLLAMA",
        "http://localhost:11434/v1",
        wire="ollama",
        self_hosted=True,
        seeded=True,
        reserves_cap=False,
    ),
    "vllm": Service(
        "VLLM",
        "http://localhost:8000/v1",
        self_hosted=True,
        seeded=True,
        reserves_cap=False,
        continue_fields={"continue_final_message": True, "add_generation_prompt": False},
        body={"top_p": 1, "top_k": -1, "min_p": 0, "repetition_penalty": 1},
        samples_per_call=8,
    ),
    "llamacpp": Service(
        "LLAMA",
        "http://localhost:9931/v1",
        self_hosted=True,
        seeded=True,
        reserves_cap=False,
        body={"top_p": 1, "top_k": 0, "min_p": 0, "repeat_penalty": 1},
        if_unreachable="llama.cpp listens on port 9931, or on 8080 in builds before August 2026: "
        "for those, set LLAMA_BASE_URL=http://localhost:8080/v1",
    ),
    "compatible": Service("COMPATIBLE", "", self_hosted=True, body={"top_p": 1}),
}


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
    if {"thinking", "reasoning", "reasoning_effort", "think"} & model.extra_body.keys():
        return True
    return family_of(model.served_name).reasons


def default_cap(model: Model) -> int:
    """An unknown model is presumed to reason, except on a server whose context may be small."""
    service, known = service_of(model), reasons(model)
    does_reason = not service.self_hosted if known is None else known
    return _REASONING_CAP if does_reason else service.plain_cap
