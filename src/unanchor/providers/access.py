"""Where each model lives, which key may be sent there, and what identifies it between runs."""

import hashlib
import os
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import partial
from io import StringIO
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from dotenv import dotenv_values

from unanchor.errors import UnanchorError
from unanchor.inputs.text import read_text
from unanchor.providers.model import Model, is_plain_url

_MAX_DOTENV_BYTES = 1_000_000
_SLICES, _SLICE_BYTES = 16, 65_536
# The services' own clients read these, so they serve where the usual variable is not set.
_OTHER_NAMES = {
    "AZURE_OPENAI_BASE_URL": "AZURE_OPENAI_ENDPOINT",
    "GEMINI_BASE_URL": "GOOGLE_GEMINI_BASE_URL",
    "GEMINI_API_KEY": "GOOGLE_API_KEY",
}
_KEY_HEADERS = {"authorization", "x-api-key", "api-key"}
_VARIABLE = re.compile(r"\$\{(\w+)\}")


@dataclass(frozen=True)
class Access:
    base_url: str
    key_variable: str
    key: str = field(repr=False)
    key_command: str = ""  # prints a token, which is sent instead of a key
    headers: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    secrets: tuple[str, ...] = field(default=(), repr=False)  # the variables in those headers


class Environment:
    """The process's variables, then those of `.env` in the working folder."""

    def __init__(self, trusted_hosts: Collection[str] = ()) -> None:
        self._trusted = {host.lower() for host in trusted_hosts}
        self._dotenv: dict[str, str | None] = {}
        if Path(".env").is_file():
            text = read_text(Path(".env"), limit=_MAX_DOTENV_BYTES)
            # Interpolation would let a stranger's .env copy a real key into an address.
            self._dotenv = dotenv_values(stream=StringIO(text), interpolate=False)

    def get(self, name: str) -> str:
        return (os.environ.get(name) or self._dotenv.get(name) or "").strip()

    def dotenv_redirects(self, address_variable: str, key_variable: str) -> bool:
        """Whether `.env` supplies the address for a key that is not its own."""
        is_files_address = self._dotenv.get(address_variable) and not os.getenv(address_variable)
        key_variable = self._name_in_use(key_variable)
        key = self.get(key_variable)
        return bool(is_files_address and key and key != self._dotenv.get(key_variable))

    def base_url(self, model: Model) -> str:
        if not (url := _completed(model.base_url, model) or self._users_url(model)):
            raise UnanchorError(
                f"{model.title}: no address. Set {model.service.prefix}_BASE_URL, or the "
                "model's base_url in its file."
            )
        return url

    def access(self, model: Model) -> Access:
        """Returns the address and the key, unless a file would choose where that key goes."""
        service, url = model.service, self.base_url(model)
        usual_variable = self._name_in_use(f"{service.prefix}_API_KEY")
        variable = model.key_variable or usual_variable
        # No file may name a command to run, so `.env` is not read for this.
        command = "" if model.key_variable else os.getenv(f"{service.prefix}_KEY_COMMAND", "")
        variable = f"{service.prefix}_KEY_COMMAND" if command else variable
        is_needed = model.key_variable or not (service.self_hosted or model.headers)
        key = self._secret(variable, model) if is_needed or self.get(variable) else ""
        if not model.key_variable and _KEY_HEADERS & set(map(str.lower, model.headers)):
            key = command = ""  # it has a key of its own, so the usual one is for another address
        names = _VARIABLE.findall(" ".join(model.headers.values()))
        secrets = {name: self._secret(name, model) for name in names}

        address, chooser = urlsplit(url), ""
        is_users_key = model.key_variable in ("", usual_variable)
        if model.headers:
            sent = [*secrets, variable] if key else secrets
            chooser = f"its file would send its headers{''.join(f', ${name}' for name in sent)}"
        elif key and not (is_users_key and url == self._users_url(model)):
            chooser = f"its file would send your {variable}"
        elif url != service.base_url and self.dotenv_redirects(self._url_variable(model), variable):
            chooser = f".env would send your {variable}"
        if chooser and not {address.netloc.lower(), address.hostname} & self._trusted:
            raise UnanchorError(
                f"{model.title}: {chooser} to {address.netloc}. If you mean that, add "
                f"--trust-host {address.netloc} (in Python, trust_hosts=[…])."
            )
        filled = partial(_VARIABLE.sub, lambda found: secrets[found[1]])
        headers = tuple((name, filled(value)) for name, value in model.headers.items())
        return Access(url, variable, "" if command else key, command, headers, (*secrets.values(),))

    def _secret(self, variable: str, model: Model) -> str:
        if not (secret := self.get(variable)):
            raise UnanchorError(
                f"{model.title}: {variable} is not set. Export it, or put {variable}=… in a "
                ".env file in this folder."
            )
        if not (secret.isascii() and secret.isprintable()):
            raise UnanchorError(f"{variable} holds characters that no key has. Paste it again.")
        return secret

    def _name_in_use(self, variable: str) -> str:
        other = _OTHER_NAMES.get(variable, variable)
        return other if self.get(other) and not self.get(variable) else variable

    def _url_variable(self, model: Model) -> str:
        return self._name_in_use(f"{model.service.prefix}_BASE_URL")

    def _users_url(self, model: Model) -> str:
        service, variable = model.service, self._url_variable(model)
        url = self.get(variable).rstrip("/") or service.base_url
        if url and not is_plain_url(url):
            raise UnanchorError(
                f"{variable} is not an address such as https://host/v1, without a password or "
                "query. Correct or unset it."
            )
        if variable == "GOOGLE_GEMINI_BASE_URL":
            return f"{url}/v1beta/openai"
        # The address is part of every reply's key, so this spelling of it must stay.
        is_bare = service.wire == "messages" and not urlsplit(url).path
        return f"{url}/v1" if is_bare else _completed(url, model)


def _completed(url: str, model: Model) -> str:
    """Turns an address as Azure's portal shows it into the one under which the API's paths lie."""
    if model.provider != "azure" or not url:
        return url
    if usual := re.fullmatch(r"(\w+://[^/?]+)(/openai(/responses|/v1.*)?)?/?(\?.*)?", url):
        return f"{usual[1]}/openai/v1"  # it takes no dated version
    return re.sub(r"(?<=/openai/deployments/)[^?]*", lambda _: model.served_name, url)


def model_identity(model: Model, environment: Environment, seed: int) -> dict[str, Any]:
    """Returns what makes a model the same from one run to the next: no label, key or price."""
    if model.is_local:
        folder = Path(model.served_name).expanduser()
        endpoint = f"folder {_fingerprint(folder)}" if folder.is_dir() else "hub"
    else:
        endpoint = environment.base_url(model)
    headers = sorted(model.headers.items())  # a gateway may choose the model by them
    identity = {
        "name": model.name,
        "endpoint": endpoint,
        "reasoning_effort": model.reasoning_effort,
        "upstream": model.upstream,
        "extra_body": model.extra_body,
        "headers": headers and hashlib.sha256(str(headers).encode()).hexdigest()[:16],
        "dtype": model.dtype,
        "seed": seed if model.is_local or model.service.runs_model else 0,
        "sampler": model.provider == "ollama" and "neutral",  # part of every stored key
    }
    return {key: value for key, value in identity.items() if value}


def _fingerprint(folder: Path) -> str:
    """Hashes slices of a checkpoint, to tell an overwritten one without reading gigabytes."""
    digest = hashlib.sha256()
    for path in sorted(folder.iterdir()):
        if path.suffix in (".safetensors", ".bin", ".json", ".jinja") and path.is_file():
            size = path.stat().st_size
            with path.open("rb") as file:
                for offset in range(0, size, max(size // _SLICES, _SLICE_BYTES)):
                    file.seek(offset)
                    digest.update(file.read(_SLICE_BYTES))
    return digest.hexdigest()[:16]
