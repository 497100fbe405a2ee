"""The time that `unanchor record` adds to a call, against the same call made directly.

python benchmarks/record_speed.py
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from http.client import HTTPConnection
from urllib.parse import urlsplit

import psutil
from measuring import UNANCHOR

CALLS = 500
EVENT = b'data: {"type": "response.output_text.delta", "delta": "word "}\n\n'
COMPLETED = b'data: {"type": "response.completed", "response": {"id": "1", "output": []}}\n\n'
WORKLOADS = {
    "chat, 2 KB": ("chat/completions", 2_000),
    "chat, 200 KB": ("chat/completions", 200_000),
    "Responses, 2 KB, 200 events": ("responses", 2_000),
}


def milliseconds(connection, path, body):
    start = time.perf_counter()
    connection.request("POST", f"/v1/{path}", body, {"Authorization": "Bearer sk-benchmark-1"})
    connection.getresponse().read()
    return (time.perf_counter() - start) * 1000


def application(service_host):
    """Alternates the two routes. On a busy machine, only the recorder's CPU time means much."""
    recorder = psutil.Process().parent()
    hosts = (service_host, urlsplit(os.environ["OPENAI_BASE_URL"]).netloc)
    connections = [HTTPConnection(host) for host in hosts]
    for name, (path, size) in WORKLOADS.items():
        body = json.dumps({"model": "m", "messages": [{"content": "x" * size}]}).encode()
        before = sum(recorder.cpu_times()[:2])
        pairs = [[milliseconds(each, path, body) for each in connections] for _ in range(CALLS)]
        direct, recorded = map(statistics.median, zip(*pairs, strict=True))
        cpu = (sum(recorder.cpu_times()[:2]) - before) * 1000 / CALLS
        print(f"{name}: {recorded - direct:.2f} ms added to {direct:.2f}, {cpu:.2f} ms of CPU")


def main():
    from aiohttp import web
    from planted_server import Server, number

    def respond(call):
        if call.path.endswith("responses"):
            return web.Response(body=EVENT * 200 + COMPLETED, content_type="text/event-stream")
        return number(42)

    server = Server(respond)
    names = ("OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL")
    variables = os.environ | dict.fromkeys(names, server.url) | {"no_proxy": "127.0.0.1"}
    with tempfile.TemporaryDirectory() as folder:
        command = [*UNANCHOR, "record", "--", sys.executable, __file__, server.host]
        subprocess.run(command, cwd=folder, env=variables, check=True)


if __name__ == "__main__":
    application(sys.argv[1]) if sys.argv[1:] else main()
