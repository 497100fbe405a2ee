"""Where each model lives, which key may be sent there, and what identifies it between runs."""

import hashlib
import os
from collections.abc import Collection
from dataclasses import dataclass, field
from io import StringIO
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from dotenv import dotenv_values

from unanchor.errors import UnanchorError
from unanchor.inputs import read_text
from unanchor.providers.model import Model, is_plain_url
from unanchor.providers.services import service_of

_MAX_DOTENV_BYTES = 1_000_000
_SLICE_BYTES = 65_536
_SLICES = 16
# Keeps out stored replies that came through Ollama's OpenAI endpoint, with its repetition penalty.
_SAMPLERS = {"ollama": "neutral"}


@dataclass(frozen=True)
class Access:
    base_url: str
    key_variable: str
    key: str = field(repr=False)


class Environment:
    """The process's variables, then those of `.env` in the working folder."""

    def __init__(self, trusted_hosts: Collection[str] = ()) -> None:
        self._trusted = {host.lower() for host in trusted_hosts}
        self._dotenv: dict[str, str | None] = {}
        if Path(".env").is_file():
            text = read_text(Path(".env"), limit=_MAX_DOTENV_BYTES)
            # Interpolation would let a stranger's .env copy a real key into an address.
            self._dotenv = dotenv_values(stream=StringIO(text), interpolate=False)

    def base_url(self, model: Model) -> str:
        return model.base_url or self._users_url(model) or self._no_address(model)

    def access(self, model: Model) -> Access:
        service = service_of(model)
        usual_variable = f"{service.prefix}_API_KEY"
        variable = model.key_variable or usual_variable
        url, key = self.base_url(model), self.get(variable)
        if not key and (model.key_variable or not service.self_hosted):
            raise UnanchorError(
                f"{model.title}: {variable} is not set. Export it, or put {variable}=… in a "
                ".env file in this folder."
            )
        if not (key.isascii() and key.isprintable()):
            raise UnanchorError(f"{variable} holds characters that no key has. Paste it again.")

        dotenv_redirects = url != service.base_url and self.dotenv_redirects(
            f"{service.prefix}_BASE_URL", variable
        )
        study_redirects = url != self._users_url(model) or variable != usual_variable
        address = urlsplit(url)
        trusted = {address.netloc.lower(), address.hostname} & self._trusted
        if key and (study_redirects or dotenv_redirects) and not trusted:
            raise UnanchorError(
                f"{model.title}: {'the study' if study_redirects else '.env'} would send your "
                f"{variable} to {address.netloc}. If you mean that, add "
                f"--trust-host {address.netloc} (in Python, trust_hosts=[…])."
            )
        return Access(url, variable, key)

    def get(self, name: str) -> str:
        return (os.environ.get(name) or self._dotenv.get(name) or "").strip()

    def dotenv_redirects(self, address_variable: str, key_variable: str) -> bool:
        """Whether `.env` supplies the address for a key that is not its own."""
        is_files_address = self._dotenv.get(address_variable) and not os.getenv(address_variable)
        key = self.get(key_variable)
        return bool(is_files_address and key and key != self._dotenv.get(key_variable))

    def _users_url(self, model: Model) -> str:
        service = service_of(model)
        variable = f"{service.prefix}_BASE_URL"
        url = self.get(variable).rstrip("/") or service.base_url
        if url and not is_plain_url(url):
            raise UnanchorError(
                f"{variable} is not an address such as https://host/v1, without a password or "
                "query. Correct or unset it."
            )
        # The address is part of every key, so this spelling of it must stay.
        return f"{url}/v1" if service.wire == "messages" and not urlsplit(url).path else url

    def _no_address(self, model: Model) -> str:
        raise UnanchorError(
            f"{model.title}: no address. Set {service_of(model).prefix}_BASE_URL, or the "
            "model's base_url in the study."
        )


def model_identity(model: Model, environment: Environment, seed: int) -> dict[str, Any]:
    """Labels, keys, prices and devices are left out: they do not change what is asked of whom."""
    if model.is_local:
        folder = Path(model.served_name).expanduser()
        endpoint = f"folder {_fingerprint(folder)}" if folder.is_dir() else "hub"
    else:
        endpoint = environment.base_url(model)
    identity = {
        "name": model.name,
        "endpoint": endpoint,
        "reasoning_effort": model.reasoning_effort,
        "upstream": model.upstream,
        "extra_body": model.extra_body,
        "dtype": model.dtype,
        "seed": seed if model.is_local or service_of(model).seeded else 0,
        "sampler": _SAMPLERS.get(model.provider),
    }
    return {key: value for key, value in identity.items() if value}


def _fingerprint(folder: Path) -> str:
    """Changes when a checkpoint is overwritten, without reading gigabytes."""
    digest = hashlib.sha256()
    for path in sorted(folder.iterdir()):
        if path.suffix in (".safetensors", ".bin", ".json", ".jinja") and path.is_file():
            size = path.stat().st_size
            with path.open("rb") as file:
                for offset in range(0, size, max(size // _SLICES, _SLICE_BYTES)):
                    file.seek(offset)
                    digest.update(file.read(_SLICE_BYTES))
    return digest.hexdigest()[:16]
