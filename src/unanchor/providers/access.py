"""Where each model lives, and which key may be sent there."""

import os
from collections.abc import Collection
from dataclasses import dataclass, field
from io import StringIO
from pathlib import Path
from urllib.parse import urlsplit

from dotenv import dotenv_values

from unanchor.errors import UnanchorError
from unanchor.inputs import read_text
from unanchor.providers.model import Model, is_plain_url
from unanchor.providers.services import service_of

_MAX_DOTENV_BYTES = 1_000_000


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
        url, key = self.base_url(model), self._get(variable)
        if not key and (model.key_variable or not service.self_hosted):
            raise UnanchorError(
                f"{model.title}: {variable} is not set. Export it, or put {variable}=… in a "
                ".env file in this folder."
            )
        if not (key.isascii() and key.isprintable()):
            raise UnanchorError(f"{variable} holds characters that no key has. Paste it again.")

        address_variable = f"{service.prefix}_BASE_URL"
        dotenv_redirects = (
            not os.environ.get(address_variable)
            and bool(os.environ.get(variable))
            and url != service.base_url
            and self._dotenv.get(variable) != key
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

    def _get(self, name: str) -> str:
        return (os.environ.get(name) or self._dotenv.get(name) or "").strip()

    def _users_url(self, model: Model) -> str:
        service = service_of(model)
        variable = f"{service.prefix}_BASE_URL"
        url = self._get(variable).rstrip("/") or service.base_url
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
