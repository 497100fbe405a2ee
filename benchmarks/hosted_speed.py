"""The hosted path against a loopback server: rate, CPU beside Inspect AI, and memory.

    python benchmarks/hosted_speed.py [--inspect PYTHON]

PYTHON is the interpreter of an environment that has inspect-ai and openai.
"""

import argparse
import asyncio
import json
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import psutil
from measuring import UNANCHOR, measure

CONCURRENCY, QUESTIONS, SAMPLES = 256, 64, 32
REPLY = json.dumps(
    {
        **{"id": "1", "object": "chat.completion", "created": 0, "model": "m"},
        "choices": [
            {"index": 0, "finish_reason": "stop"}
            | {"message": {"role": "assistant", "content": '{"number": 42}'}}
        ],
        "usage": {"prompt_tokens": 60, "completion_tokens": 6, "total_tokens": 66},
    }
).encode()


async def read_message(reader):
    head = await reader.readuntil(b"\r\n\r\n")
    return await reader.readexactly(int(re.search(rb"(?i)content-length: (\d+)", head)[1]))


def message(first_line, body):
    headers = f"Content-Type: application/json\r\nContent-Length: {len(body)}"
    return f"{first_line}\r\n{headers}\r\n\r\n".encode() + body


class Server:
    def __init__(self, latency):
        self.latency, self.arrivals, self.prompts = latency, [], set()
        loop = asyncio.new_event_loop()
        listening = asyncio.start_server(self.serve, "127.0.0.1", 0, backlog=1024)
        self.port = loop.run_until_complete(listening).sockets[0].getsockname()[1]
        self.environment = os.environ | {
            "OPENAI_BASE_URL": f"http://127.0.0.1:{self.port}/v1",
            "OPENAI_API_KEY": "benchmark",
        }
        threading.Thread(target=loop.run_forever, daemon=True).start()

    async def serve(self, reader, writer):
        try:
            while True:
                self.prompts.add(await read_message(reader))
                self.arrivals.append(time.perf_counter())
                await asyncio.sleep(self.latency)
                writer.write(message("HTTP/1.1 200 OK", REPLY))
        except (asyncio.IncompleteReadError, ConnectionError):
            writer.close()

    def rate(self):
        return len(self.arrivals) / (self.arrivals[-1] - self.arrivals[0] + self.latency)


async def bare_client(port):
    async def connection():
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for _ in range(QUESTIONS * 3 * SAMPLES // CONCURRENCY):
            writer.write(message("POST /v1/chat/completions HTTP/1.1", b"{}"))
            await read_message(reader)

    await asyncio.gather(*(connection() for _ in range(CONCURRENCY)))


def run_command(folder, samples):
    questions = [
        {"text": f"How many ferries use pier {n}?", "low": 3, "high": 90} for n in range(QUESTIONS)
    ]
    study = {"questions": questions, "sources": ["expert"], "models": ["openai/m"]}
    (folder / "study.yaml").write_text(json.dumps(study))
    options = [
        "--samples",
        samples,
        "--concurrency",
        CONCURRENCY,
        "--out",
        tempfile.mkdtemp(dir=folder),
    ]
    return list(map(str, [*UNANCHOR, "run", folder / "study.yaml", *options]))


def speed(folder, inspect):
    bare, ours = Server(0.2), Server(0.2)
    measure([sys.executable, __file__, "--bare", bare.port])
    usage = measure(run_command(folder, SAMPLES), env=ours.environment, stderr=subprocess.DEVNULL)
    calls = len(ours.arrivals)
    print(f"{calls:,} calls at 200 ms and concurrency {CONCURRENCY}")
    print(f"bare sockets: {bare.rate():.0f} calls/s")
    print(f"unanchor: {ours.rate():.0f} calls/s, {ours.rate() / bare.rate():.2f} of that")
    print(
        f"unanchor: {usage.cpu / calls * 1000:.2f} ms of CPU a call, start-up and report included"
    )
    if inspect:
        theirs, prompts = Server(0.2), folder / "prompts.json"
        prompts.write_text(json.dumps([json.loads(body)["messages"] for body in ours.prompts]))
        script = Path(__file__).with_name("inspect_study.py").resolve()
        other = measure(
            [inspect, script, prompts, SAMPLES, CONCURRENCY], env=theirs.environment, cwd=folder
        )
        print(
            f"Inspect AI: {len(theirs.arrivals):,} calls, {theirs.rate():.0f} calls/s, "
            f"{other.cpu / calls * 1000:.1f} ms of CPU a call, {other.cpu / usage.cpu:.0f}× ours"
        )


def memory(folder):
    """The peak while calls are being made, which leaves out the final analysis."""
    for samples in (53, 521):
        server, planned, peak = Server(0), QUESTIONS * 3 * samples, 0
        process = psutil.Popen(
            run_command(folder, samples),
            env=server.environment,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        while len(server.arrivals) < planned and process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.02)
        process.wait()
        print(f"{len(server.arrivals):,} trials: {peak / 2**20:.0f} MB while running")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--inspect", metavar="PYTHON")
    parser.add_argument("--bare", type=int, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.bare:
        asyncio.run(bare_client(arguments.bare))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            speed(Path(scratch), arguments.inspect)
            memory(Path(scratch))
