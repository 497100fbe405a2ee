"""HTTP exchanges: bounded in time and size, and with the keys scrubbed from what returns."""

import asyncio
import json
import os
import re
import subprocess
import threading
from collections.abc import Coroutine, Iterable, Mapping
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import filterfalse
from typing import Any, TypeVar
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
from aiohttp import ClientConnectorError, ClientHttpProxyError, ConnectionTimeoutError

from unanchor.errors import UnanchorError
from unanchor.json_path import value_at
from unanchor.providers.access import Access
from unanchor.providers.faults import Fault, fault_from
from unanchor.providers.model import is_plain_url
from unanchor.providers.services import Service
from unanchor.records import json_text

MAX_RESPONSE_BYTES = 8_000_000
_CONNECT_SECONDS = 15
# Such as "x" or "none", which would match inside honest replies.
_PLACEHOLDER_KEY = re.compile(r".{0,4}|[A-Za-z]{1,7}|[\d.,]{1,7}")
_NOT_SENT = (ClientConnectorError, ConnectionTimeoutError, ClientHttpProxyError)
T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Response:
    status: int
    headers: Mapping[str, str]
    body: Any  # parsed JSON, else text

    def fault(self) -> Fault | None:
        """Returns what it says went wrong, which it may do under HTTP 200."""
        error = value_at(self.body, "error") or value_at(self.body, "choices[0].error")
        is_fault = error or self.status != 200
        return fault_from(self.status, error or self.body, self.headers) if is_fault else None


def on_shared_loop(work: Coroutine[Any, Any, T]) -> Future[T]:
    """Starts the work on the process's one background event loop, whatever the caller is running.

    It is never closed, since an application's async client stays bound to the first loop it meets.
    """
    return asyncio.run_coroutine_threadsafe(work, _loop_of(os.getpid()))


@cache
def _loop_of(process_id: int) -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()

    def run() -> None:
        while True:
            with suppress(SystemExit, KeyboardInterrupt):  # the task that raised it reports it
                loop.run_forever()

    threading.Thread(target=run, daemon=True).start()
    return loop


def open_session() -> aiohttp.ClientSession:
    connector = aiohttp.TCPConnector(limit=0)
    return aiohttp.ClientSession(connector=connector, cookie_jar=aiohttp.DummyCookieJar())


class Transport:
    """Calls one address with its key. A call may last so many seconds in all."""

    def __init__(
        self, session: aiohttp.ClientSession, service: Service, access: Access, seconds: float
    ) -> None:
        self._session, self._service, self._access = session, service, access
        self._seconds, self._secrets = seconds, {access.key, *access.secrets}
        self.base_url, _, self._query = access.base_url.partition("?")
        # Looked up once: aiohttp's own lookup costs a thread hop on every call.
        self._proxy = proxy_for(access.base_url)
        self._responses_in_a_turn = asyncio.Semaphore(4)

    async def exchange(
        self,
        url: str,
        body: dict[str, Any] | None,
        headers: Mapping[str, str] = {},
        key_header: str = "",
        seconds: float = 0,
    ) -> Response:
        """POSTs the body, or GETs without one."""
        key, command = self._access.key, self._access.key_command
        key_header = key_header or self._service.key_header
        if command:
            key, key_header = _token_from(command), "Authorization"
            self._secrets.add(key)
        sent = {**self._service.headers, **headers}
        if key:
            sent[key_header] = f"Bearer {key}" if key_header == "Authorization" else key
        lowered = {name.lower(): name for name in sent}
        sent |= {lowered.get(name.lower(), name): value for name, value in self._access.headers}
        response = await self._request(url, body, seconds or self._seconds, sent)
        if command and response.status == 401:
            if _token_from(command) == key:  # else another call has renewed it
                _token_from.cache_clear()
            if _token_from(command) != key:
                raise Fault("token_expired", str(response.fault()))
        return response

    async def _request(
        self, url: str, body: dict[str, Any] | None, deadline: float, headers: dict[str, str]
    ) -> Response:
        route = f" through the proxy {_shown(self._proxy)}" if self._proxy else ""
        try:
            async with self._session.request(
                "GET" if body is None else "POST",
                f"{url}?{self._query}" if self._query else url,
                json=body,
                headers=headers,
                proxy=self._proxy,
                allow_redirects=False,  # a redirect could carry the key to another host
                # A total, since keep-alive padding would reset a read timeout for ever.
                timeout=aiohttp.ClientTimeout(total=deadline, sock_connect=_CONNECT_SECONDS),
            ) as response:
                content = bytearray()
                while chunk := await response.content.readany():
                    content += chunk
                    if len(content) > MAX_RESPONSE_BYTES:
                        message = f"the response was over {MAX_RESPONSE_BYTES:,} bytes"
                        raise Fault("too_long", message, maybe_billed=True)
            # A request is written only at the loop's next turn. Were a burst of responses handled
            # in one turn, the calls that follow them would all wait for the last, in every round.
            async with self._responses_in_a_turn:
                await asyncio.sleep(0)
            return Response(response.status, response.headers, self._parse(content))
        except _NOT_SENT as error:
            cause = getattr(error, "strerror", None) or type(error).__name__
            message = f"cannot reach {self.base_url}{route} ({cause}){self._service.if_unreachable}"
            raise Fault("unreachable", message) from None
        except TimeoutError:
            message = f"no reply within the --timeout of {deadline:g} s"
            raise Fault("transient", message, maybe_billed=True) from None
        except (aiohttp.ClientError, OSError) as error:
            message = f"the connection{route} broke ({type(error).__name__})"
            raise Fault("transient", message, maybe_billed=True) from None

    def _parse(self, content: bytearray) -> Any:
        text = content.decode("utf-8-sig", errors="replace")
        with suppress(ValueError, RecursionError):
            # Escapes can hide a key, or half of a surrogate pair, so they are undone first.
            plain = json_text([json.loads(text)]) if re.search(r"\\[u/]", text) else f"[{text}]"
            [body] = json.loads(scrubbed(plain, self._secrets))
            return body[0] if isinstance(body, list) and body else body  # as Gemini's errors are
        return scrubbed(text, self._secrets)


def scrubbed(text: str, keys: Iterable[str]) -> str:
    """Returns the text with `[key]` in place of each key, as it is or as JSON escapes it."""
    for key in filterfalse(_PLACEHOLDER_KEY.fullmatch, keys):
        text = text.replace(json.dumps(key)[1:-1], "[key]").replace(key, "[key]")
    return text


@cache
def _token_from(command: str) -> str:
    done = subprocess.run(command, shell=True, stdout=subprocess.PIPE, check=False)
    token = done.stdout.decode(errors="replace").strip()
    if done.returncode or not re.fullmatch(r"[!-~]+", token):
        raise Fault("key", f"its command ended with code {done.returncode}, and no lone token")
    return token


def proxy_for(base_url: str) -> str | None:
    """Returns the proxy that the environment names for this address, if any."""
    address, proxies = urlsplit(base_url), getproxies()
    kind = address.scheme if proxies.get(address.scheme) else "all"
    if not (proxy := proxies.get(kind)) or proxy_bypass(address.netloc):
        return None
    proxy = proxy if "://" in proxy else f"http://{proxy}"
    if not is_plain_url(_shown(proxy)):
        raise UnanchorError(
            f"{kind.upper()}_PROXY names the proxy {_shown(proxy)}, and only an http:// or "
            f"https:// proxy can be used. Set {address.scheme.upper()}_PROXY to one, or add "
            f"{address.hostname} to NO_PROXY."
        )
    return proxy


def _shown(proxy: str) -> str:
    """Returns the address without its user name and password."""
    return re.sub(r"//.*@", "//", proxy)
