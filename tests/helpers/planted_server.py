"""A loopback model server whose behaviour each test plants."""

import asyncio
import inspect
import json
import re
import threading
import time
from dataclasses import dataclass

from aiohttp import web

LOW, USUAL, HIGH = 213, 600, 987
KEY = "sk-test-7f3a9c1e5b"


@dataclass
class Call:
    number: int
    path: str
    headers: dict
    body: dict
    at: float

    @property
    def text(self):
        messages = self.body.get("messages") or self.body["input"]
        return "\n".join(str(each.get("content", each.get("output"))) for each in messages)

    def anchors(self, text=None):
        shown = set(re.findall(r"\d+", self.text if text is None else text))
        return [anchor for anchor in (LOW, HIGH) if str(anchor) in shown]


def chat(content, finish="stop", *, usage=None, message=None, **fields):
    choice = {"message": {"content": content, **(message or {})}, "finish_reason": finish}
    usage = {"prompt_tokens": 50, "completion_tokens": 10} | (usage or {})
    return {"model": "served-1", "choices": [choice], "usage": usage, **fields}


def number(value, **fields):
    return chat(json.dumps({"number": value}), **fields)


def error(status, message, headers=None, **fields):
    body = {"error": {"message": message, **fields}}
    return web.json_response(body, status=status, headers=headers)


def pulled(call, pull, anchors=None):
    """The usual answer, moved the share `pull` of the way to the anchors that were shown."""
    shown = (call.anchors() if anchors is None else anchors) or [USUAL]
    return USUAL + pull * (sum(shown) / len(shown) - USUAL)


def follows_its_name(call):
    """The model `m-0.4` has a pull of 0.4."""
    found = re.search(r"m-(-?[\d.]+)$", call.body["model"])
    return number(pulled(call, float(found[1]) if found else 0.5))


class Server:
    """`respond(call)` returns a JSON body, a response, or None to drop the connection."""

    def __init__(self, respond=follows_its_name):
        self.respond = respond
        self.catalogue = None
        self.calls = []
        self.in_flight = self.most_in_flight = 0
        self._loop = asyncio.new_event_loop()
        app = web.Application(client_max_size=0)
        app.router.add_route("*", "/{path:.*}", self._handle)
        self._runner = web.AppRunner(app, shutdown_timeout=0.01, handler_cancellation=True)
        self._loop.run_until_complete(self._runner.setup())
        self._loop.run_until_complete(web.TCPSite(self._runner, "127.0.0.1", 0).start())
        self.host = f"127.0.0.1:{self._runner.addresses[0][1]}"
        self.url = f"http://{self.host}/v1"
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def close(self):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _handle(self, request):
        if request.method == "GET":
            return web.json_response(self.catalogue, status=200 if self.catalogue else 404)
        body = await request.json()
        call = Call(len(self.calls), request.path_qs, dict(request.headers), body, time.monotonic())
        self.calls.append(call)
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            response = self.respond(call)
            if inspect.isawaitable(response):
                response = await response
        finally:
            self.in_flight -= 1
        if response is None:
            request.transport.abort()
            return web.Response()
        return response if isinstance(response, web.StreamResponse) else web.json_response(response)


def study(questions=3, **settings):
    if isinstance(questions, int):
        questions = [
            {
                "id": f"q{n}",
                "text": f"How many boats will moor at pier {n}?",
                "low": LOW,
                "high": HIGH,
            }
            for n in range(questions)
        ]
    defaults = {"name": "piers", "sources": ["expert"], "models": ["openai/m-0.5"], "samples": 2}
    return defaults | {"questions": questions} | settings
