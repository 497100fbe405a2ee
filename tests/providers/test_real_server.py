"""The hosted path against a real OpenAI-compatible server."""

import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

import unanchor

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture
def served():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    program = Path(sys.executable).with_name("transformers")
    address = ["--host", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen([program, "serve", MODEL, *address, "--dtype", "float32"]) as server:
        while server.poll() is None:
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}/v1"
        server.kill()


@pytest.mark.model
def test_transformers_serve_gives_the_replies_of_the_local_path(served):
    study = {
        "questions": [{"text": "How many guests come to a wedding?", "low": 25, "high": 340}],
        "sources": ["expert"],
        "models": [{"name": f"compatible/{MODEL}", "base_url": served}, f"local/{MODEL}"],
        "channels": ["prompt", "history"],
        "samples": 1,
        "temperature": 0,
        "max_tokens": 24,
        "begin_reply": False,
    }
    trials = unanchor.run(study, concurrency=2).trials
    hosted, local = trials.partition_by("model")
    assert hosted.height == 6 and "failed" not in hosted["status"]
    compared = ["reply", "value", "status", "input_tokens"]
    assert hosted.select(compared).rows() == local.select(compared).rows()
