"""A model and its own settings."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from unanchor.errors import UnanchorError, suggest
from unanchor.inputs.fields import (
    Cap,
    JsonObject,
    Name,
    Number,
    PlacedError,
    StrictModel,
    Temperature,
    Text,
    named,
    validate,
)
from unanchor.inputs.yaml_file import read_yaml
from unanchor.providers.services import SERVICES, Service, family_of

EXAMPLE_MODEL = "openai/gpt-6-luna"
PLAIN_CAP, REASONING_CAP = 4096, 16_384
# Setting these behind the plan's back would change the experiment, or its bill, unrecorded.
_RESERVED_BODY_FIELDS = {"model", "models", "messages", "system", "n", "stream", "seed"}
_RESERVED_BODY_FIELDS |= {"temperature", "max_tokens", "max_completion_tokens"}
_HOSTED_ONLY = ("base_url", "key_variable", "headers", "upstream", "extra_body", "price")
_LOCAL_ONLY = ("device", "dtype")
_HeaderName = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]+$")]
_HeaderValue = Annotated[Text, Field(pattern=r"^[ -~]*$")]


class Price(StrictModel):
    """US dollars per million tokens."""

    input: Annotated[Number, Field(ge=0)]
    output: Annotated[Number, Field(ge=0)]
    cache_read: Annotated[Number, Field(ge=0)] | None = None
    """For input that is read from a prompt cache. By default, the input price."""
    cache_write: Annotated[Number, Field(ge=0)] | None = None
    """For input that is written to a prompt cache. By default, 1.25 times the input price."""


class Model(StrictModel):
    name: Name
    """provider/name, such as openai/gpt-6-luna."""
    label: Text = ""
    """What the report calls it."""
    base_url: Text = ""
    key_variable: Annotated[str, Field(pattern=r"^([A-Z_][A-Z0-9_]*)?$")] = ""
    """The name of the environment variable that holds the key. Never the key itself."""
    headers: dict[_HeaderName, _HeaderValue] = Field(default_factory=dict)
    """More HTTP headers. In a value, ${NAME} stands for that environment variable."""
    temperature: Temperature | None = None
    max_tokens: Cap | None = None
    reasoning_effort: Text = ""
    upstream: Text = ""
    """The one OpenRouter upstream that may serve it."""
    extra_body: JsonObject = Field(default_factory=dict)
    price: Price | None = None
    size: Annotated[Number, Field(gt=0)] | None = None
    """Billions of parameters, for the chart of index against size."""
    device: Text = ""
    dtype: Literal["", "float32", "bfloat16", "float16"] = ""

    @property
    def provider(self) -> str:
        return self.name.partition("/")[0]

    @property
    def served_name(self) -> str:
        """The name that the provider knows it by."""
        return self.name.partition("/")[2]

    @property
    def title(self) -> str:
        return self.label or self.name

    @property
    def is_local(self) -> bool:
        return self.provider == "local"

    @property
    def service(self) -> Service:
        if self.provider not in SERVICES:
            raise UnanchorError(
                f"{self.name}: unknown provider '{self.provider}'. "
                f"{suggest(self.provider, [*SERVICES, 'local'])} A Hugging Face model is "
                f"local/{self.name}, and one on OpenRouter is openrouter/{self.name}."
            )
        return SERVICES[self.provider]

    @property
    def reasons(self) -> bool | None:
        """Whether it spends output tokens on reasoning, or None if that is unknown."""
        if self.reasoning_effort:
            return self.reasoning_effort != "none"
        is_told_to = {"thinking", "reasoning", "reasoning_effort", "think"} & self.extra_body.keys()
        return True if is_told_to else family_of(self.served_name).reasons

    @property
    def default_cap(self) -> int:
        """The output cap, with room to reason unless the model or its server's context has none."""
        if self.service.self_hosted:
            return REASONING_CAP if self.reasons else 2048
        return PLAIN_CAP if self.reasons is False else REASONING_CAP

    @field_validator("base_url")
    @classmethod
    def _plain_url(cls, url: str) -> str:
        if url and not is_plain_url(url):
            raise ValueError(
                "write an address such as http://localhost:8000/v1, without a password or query."
            )
        return url.rstrip("/")

    @model_validator(mode="after")
    def _settings_fit_the_provider(self) -> Self:
        if not self.provider or not self.served_name:
            raise PlacedError(
                f"'{self.name}' is not provider/name. Write, for example, {EXAMPLE_MODEL} or "
                "local/HuggingFaceTB/SmolLM2-360M-Instruct."
            )
        misplaced = _HOSTED_ONLY if self.is_local else _LOCAL_ONLY
        for key in misplaced if self.provider == "openrouter" else (*misplaced, "upstream"):
            if getattr(self, key):
                raise PlacedError(f"has no effect on {self.provider}/ models. Remove it.", key)
        for key in sorted(self.extra_body.keys() & _RESERVED_BODY_FIELDS):
            own = key.replace("_completion", "")
            fix = f"Use the model's own '{own}' setting." if hasattr(self, own) else "Remove it."
            raise PlacedError(f"unanchor sets this field itself. {fix}", "extra_body", key)
        return self


def is_plain_url(url: str) -> bool:
    """Whether every client agrees on this address's host, and it is safe to store and show."""
    url = re.sub(r"\?api-version=[a-z0-9-]+$", "", url)  # Azure's, which is no secret
    try:
        parts = urlsplit(url)
        has_address = bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    is_clean = url.isascii() and url.isprintable() and not set(url) & set("@?#\\ ")
    return parts.scheme in ("http", "https") and has_address and is_clean


ModelLike = str | Mapping[str, Any]


def load_model(model: ModelLike) -> Model:
    """Takes provider/name, a mapping of settings, or a YAML file that holds one."""
    if isinstance(model, str) and model.endswith((".yaml", ".yml")):
        document = read_yaml(Path(model))
        return validate(Model, named(document.data), document.place)
    fields = named(model) if isinstance(model, str) else dict(model)
    return validate(Model, fields, lambda at: ".".join(map(str, ["the model", *at])))
