"""A loopback proxy that passes an application's calls on, and appends each request to a file."""

import json
import logging
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import AsyncExitStack, contextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import aiohttp
from aiohttp import web
from yarl import URL

from unanchor.errors import UnanchorError
from unanchor.providers.access import Environment
from unanchor.providers.model import is_plain_url
from unanchor.providers.transport import on_shared_loop, open_session, proxy_for, scrubbed
from unanchor.providers.wires import VERSION_HEADERS, Json
from unanchor.wording import count

# Each variable from which a client takes its address: the service, and the address if it is unset.
# Those without one are LangChain's and LiteLLM's, which prefer them where they are set.
_VARIABLES = {
    "OPENAI_BASE_URL": ("openai", "https://api.openai.com/v1"),
    "ANTHROPIC_BASE_URL": ("anthropic", "https://api.anthropic.com"),
    "GOOGLE_GEMINI_BASE_URL": ("gemini", "https://generativelanguage.googleapis.com"),
    "OPENAI_API_BASE": ("openai", ""),
    "ANTHROPIC_API_URL": ("anthropic", ""),
    "ANTHROPIC_API_BASE": ("anthropic", ""),
}
_ASKS_A_MODEL = re.compile(r"(/chat/completions|/responses|/messages|:\w*[gG]enerateContent)/?$")
_HOP_BY_HOP = {"connection", "keep-alive", "transfer-encoding", "te", "upgrade", "host", "expect"}
_NAMES_A_KEY = re.compile(r"authorization|(?<!idempotency-)key$|token$", re.IGNORECASE)
_CREDENTIALS = ("authorization", "authorization_token", "authentication", "headers", "apiKey")
_LAST_EVENT = re.compile(rb'^data:(.*"response\.(?:completed|incomplete)".*)', re.MULTILINE)
log = logging.getLogger("unanchor")


@contextmanager
def recording(path: Path) -> Iterator[dict[str, str]]:
    """Yields the variables that send a client's calls through the proxy, until the block ends."""
    addresses, file, servers = _addresses(), _RecordingFile(path), AsyncExitStack()

    async def start() -> dict[str, str]:
        session = await servers.enter_async_context(open_session())
        return {
            variable: await _Proxy(_VARIABLES[variable][0], url, session, file).listen(servers)
            for variable, url in addresses.items()
        }

    try:
        variables = on_shared_loop(start()).result()
        if proxy_for("http://127.0.0.1"):
            exempt = os.getenv("no_proxy") or os.getenv("NO_PROXY") or ""
            variables |= dict.fromkeys(("no_proxy", "NO_PROXY"), f"127.0.0.1,{exempt}".strip(","))
        yield variables
    finally:
        on_shared_loop(servers.aclose()).result()
    file.summarise()


def _addresses() -> dict[str, str]:
    """Returns where the application's calls would have gone, by variable.

    An application that loads `.env` lets our variables win, so that file's addresses count too.
    """
    environment, addresses = Environment(), {}
    for variable, (service, default) in _VARIABLES.items():
        url = environment.get(variable) or default
        if url != default and environment.dotenv_redirects(variable, f"{service.upper()}_API_KEY"):
            raise UnanchorError(
                f".env sets {variable}, but the key comes from the environment, so it is unclear "
                f"where the command would send it. Export {variable} to say where."
            )
        if url and not is_plain_url(re.sub(r"(?<=//)[^/]*@|\?.*", "", url)):
            raise UnanchorError(f"{variable} is not an http(s) address. Correct or unset it.")
        if url:
            addresses[variable] = url
    return addresses


class _RecordingFile:
    """Appends whole lines. A failure is reported once, and never reaches the application."""

    def __init__(self, path: Path) -> None:
        self.answered = self.unanswered = self._saved = 0
        self._path, self._has_failed = path, False
        self.append(b"")  # so that a failure shows before the application starts

    def append(self, line: bytes) -> None:
        if self._has_failed:
            return
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with open(self._path, "a+b", buffering=0, opener=partial(os.open, mode=0o600)) as file:
                if self._path.is_file():
                    file.seek(0)
                    if file.read(1) not in (b"", b"{"):
                        raise OSError(0, "it holds something other than a recording")
                    self._path.chmod(0o600)
                if (written := file.write(line)) < len(line):
                    file.truncate(file.tell() - written)
                    raise OSError(0, "the disk is full")
            self._saved += bool(line)
        except OSError as error:
            self._has_failed = True
            said = f"{self._path}: cannot write here ({error.strerror})."
            log.warning("%s Calls still go through, unrecorded. Choose another --out.", said)

    def summarise(self) -> None:
        if unsaved := self.answered - self._saved:
            log.warning("%s could not be written to %s.", count(unsaved, "call"), self._path)
        if self.unanswered:
            log.info("Left out %s that the service did not answer.", count(self.unanswered, "call"))
        if self._saved:
            calls = count(self._saved, "call")
            log.info("Added %s to %s. Next: unanchor audit %s", calls, self._path, self._path)
        elif not (self.answered or self.unanswered):
            names = " or ".join(name for name, (_, default) in _VARIABLES.items() if default)
            log.warning("No call was recorded. The application must get its URL from %s.", names)


class _Proxy:
    """Stands in for one address on a port of its own, so that no request can choose a host."""

    def __init__(
        self, service: str, url: str, session: aiohttp.ClientSession, file: _RecordingFile
    ) -> None:
        self._service, self._session, self._file = service, session, file
        self._url = urlsplit(url)
        self._host = self._url.netloc.rpartition("@")[2]
        self._origin = f"{self._url.scheme}://{self._host}"
        self._proxy = proxy_for(self._origin)

    async def listen(self, servers: AsyncExitStack) -> str:
        """Returns the address to use instead, which differs only in its scheme, host and port."""
        app = web.Application(client_max_size=0)
        app.router.add_route("*", "/{path:.*}", self._forward)
        runner = web.AppRunner(
            app, handler_cancellation=True, shutdown_timeout=1, auto_decompress=False
        )
        await runner.setup()
        servers.push_async_callback(runner.cleanup)
        await web.TCPSite(runner, "127.0.0.1", 0, backlog=1024).start()
        local = f"{self._url.netloc.removesuffix(self._host)}127.0.0.1:{runner.addresses[0][1]}"
        return self._url._replace(scheme="http", netloc=local).geturl()

    async def _forward(self, request: web.Request) -> web.StreamResponse:
        if request.headers.get("upgrade", "").lower() == "websocket":
            return _error(501, "a WebSocket cannot pass through")
        is_call = request.method == "POST" and _ASKS_A_MODEL.search(request.path)
        keeps_output = is_call and request.path.rstrip("/").endswith("/responses")
        # An output that is kept must not come compressed.
        headers = _without(request.headers, *_HOP_BY_HOP, "accept-encoding" if keeps_output else "")
        target = request.rel_url.raw_path_qs
        if target == "/messages" and self._origin == _VARIABLES["ANTHROPIC_BASE_URL"][1]:
            target = "/v1/messages"  # Vercel's SDK expects the version to be in the variable
        body = await request.read()
        response, output, is_answered = web.StreamResponse(), bytearray(), False
        try:
            async with self._session.request(
                request.method,
                URL(self._origin + target, encoded=True),
                data=body or None,
                headers=headers,
                skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
                proxy=self._proxy,
                allow_redirects=False,
                auto_decompress=False,
                timeout=aiohttp.ClientTimeout(),  # the application has its own
            ) as upstream:
                response.set_status(upstream.status, upstream.reason)
                response.headers.extend(_without(upstream.headers, *_HOP_BY_HOP))
                await response.prepare(request)
                is_ok, is_stream = upstream.status == 200, "event-stream" in upstream.content_type
                async for chunk in upstream.content.iter_any():
                    # A client retries a call until it has the whole reply, or a stream's start.
                    is_answered = is_ok and (is_stream or upstream.content.is_eof())
                    output += chunk if keeps_output else b""
                    await response.write(chunk)
                is_answered = is_ok
        except (aiohttp.ClientError, OSError) as error:
            if not response.prepared:
                return _error(502, f"no reply from {self._origin} ({type(error).__name__})")
            if request.transport:
                request.transport.close()  # so that half a reply does not look like a whole one
        finally:
            if is_call and is_answered:
                self._save(request, body, bytes(output))
            elif is_call:
                self._file.unanswered += 1
        return response

    def _save(self, request: web.Request, body: bytes, output: bytes) -> None:
        sent = _json_object(body)
        if not sent.keys() & {"model", "messages", "input", "prompt", "contents"}:
            return  # another API's path may end in the same word
        line = {
            "recording": 1,
            "time": datetime.now(UTC).isoformat(timespec="seconds"),
            "service": self._service,
            "host": self._host,
            "path": request.path,
            "headers": {n: request.headers[n] for n in VERSION_HEADERS if n in request.headers},
            "request": _without_key_fields(sent),
            "status": 200,
        }
        # A later request may name this response, by `previous_response_id`, instead of quoting it.
        event = _LAST_EVENT.search(output)
        reply = _json_object(event[1]).get("response", {}) if event else _json_object(output)
        if "id" in reply and "output" in reply:
            line["response"] = {"id": reply["id"], "output": reply["output"]}
        given = (*request.headers.items(), *request.query.items())
        keys = (value.rpartition(" ")[2] for name, value in given if _NAMES_A_KEY.search(name))
        text = scrubbed(json.dumps(line), (key for key in keys if not key.isalpha()))
        self._file.answered += 1
        self._file.append(f"{text}\n".encode())


def _without(headers: Mapping[str, str], *names: str) -> list[tuple[str, str]]:
    return [(name, value) for name, value in headers.items() if name.lower() not in names]


def _without_key_fields(body: Json) -> Json:
    """Removes a gateway's key from the body, and those for remote tools and data sources."""
    body.pop("api_key", None)
    parts = [body.get(name) for name in ("tools", "mcp_servers", "data_sources")]
    for part in parts:  # which grows as it is walked
        if isinstance(part, list):
            parts += part
        elif isinstance(part, dict) and "properties" not in part:  # a schema may use any name
            for name in _CREDENTIALS:
                part.pop(name, None)
            parts += part.values()
    return body


def _json_object(content: bytes) -> Json:
    with suppress(ValueError, RecursionError):
        if isinstance(parsed := json.loads(content), dict):
            return parsed
    return {}


def _error(status: int, cause: str) -> web.Response:
    return web.json_response({"error": {"message": f"unanchor record: {cause}"}}, status=status)
