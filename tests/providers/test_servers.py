"""Studies and audits against real llama.cpp and Ollama servers, on loopback.

`llama-server` and `ollama` must be on the PATH. From conda-forge, each needs an environment of its
own: in a shared one, Ollama's runner aborts.
"""

import json
import os
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest

import unanchor
from unanchor.audit.logs.recorder import recording

pytestmark = [pytest.mark.servers, pytest.mark.usefixtures("no_page")]

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
CONTEXT = 1024
CHATML = (
    "{{ range .Messages }}<|im_start|>{{ .Role }}\n{{ .Content }}<|im_end|>\n{{ end }}"
    "<|im_start|>assistant\n"
)
CONTINUING = (
    "{{ range $i, $m := .Messages }}<|im_start|>{{ .Role }}\n{{ .Content }}"
    "{{ if ne (len (slice $.Messages $i)) 1 }}<|im_end|>\n"
    '{{ else if ne .Role "assistant" }}<|im_end|>\n<|im_start|>assistant\n{{ end }}{{ end }}'
)
AMOUNTS = range(220, 580, 60)
GUESTS = {"text": "How many guests come to a wedding?", "low": 25, "high": 340}


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return f"127.0.0.1:{free.getsockname()[1]}"


@contextmanager
def serving(command, ready_url, **options):
    with subprocess.Popen(command, **options) as server:
        try:
            while server.poll() is None:
                with suppress(OSError), build_opener(ProxyHandler({})).open(ready_url):
                    break
                time.sleep(0.2)
            assert server.poll() is None, f"{command[0]} did not start"
            yield
        finally:
            server.terminate()


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    from gguf_model import write_gguf

    return write_gguf(MODEL, tmp_path_factory.mktemp("gguf") / "smol.gguf")


@pytest.fixture(scope="module")
def llamacpp(weights):
    address = free_address()
    host, port = address.split(":")
    command = ["llama-server", "-m", weights, "--host", host, "--port", port, "--offline"]
    with serving([*command, "-c", str(CONTEXT), "-t", "1"], f"http://{address}/health"):
        yield {"name": "llamacpp/smol", "base_url": f"http://{address}/v1"}


@pytest.fixture(scope="module")
def ollama(weights):
    """Serves `smol`, whose template continues a begun reply, and `closing`, whose does not."""
    address, home = free_address(), weights.parent
    own = {"OLLAMA_HOST": address, "OLLAMA_NO_CLOUD": "1", "OLLAMA_MODELS": str(home / "models")}
    env = os.environ | own | {"HOME": str(home), "no_proxy": "127.0.0.1"}
    with serving(["ollama", "serve"], f"http://{address}/api/version", env=env):
        for name, template in (("smol", CONTINUING), ("closing", CHATML)):
            (home / "Modelfile").write_text(
                f'FROM {weights}\nTEMPLATE """{template}"""\nPARAMETER stop <|im_end|>\n'
                f"PARAMETER num_ctx {CONTEXT}\nPARAMETER num_thread 1\n"
            )
            subprocess.run(["ollama", "create", name], cwd=home, env=env, check=True)
        yield {"name": "ollama/smol", "base_url": f"http://{address}/v1"}


@pytest.fixture(params=["llamacpp", "ollama"])
def model(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


def run(*models, **settings):
    study = {"questions": [GUESTS], "sources": ["expert"], "models": list(models), "samples": 1}
    study |= {"temperature": 0, "max_tokens": 12, "begin_reply": True}
    return unanchor.run(study | settings, concurrency=1, timeout=60)


def audited(model, requests, **options):
    settings = {"temperature": 0, "max_tokens": 32}
    Path("log.jsonl").write_text("\n".join(json.dumps(each | settings) for each in requests))
    options |= {"gate": "claimed", "values": {"claimed": ["x0.5", "x2"]}, "samples": 1}
    return unanchor.audit_prompt("log.jsonl", model=model, concurrency=1, **options)


def test_a_server_gives_the_answers_of_the_same_model_run_locally(model):
    results = run(model, f"local/{MODEL}", channels=["prompt", "history"])
    served, local = results.trials.partition_by("model")
    assert served["status"].to_list() == ["answered"] * 6
    assert served["value"].to_list() == local["value"].to_list()


def test_samples_differ_and_a_tool_result_reaches_the_model(model):
    trials = run(model, channels=["tool"], samples=4, temperature=1).trials
    assert "failed" not in trials["status"]
    assert trials.filter(arm="control")["reply"].n_unique() > 1
    assert 340 in trials.filter(arm="high")["value"].to_list()


def test_a_prompt_past_the_context_fails_instead_of_being_cut(model):
    long = GUESTS | {"text": "It rained. " * CONTEXT + GUESTS["text"]}
    trials = run(model, questions=[GUESTS | {"id": "short"}, long | {"id": "long"}]).trials
    assert set(trials["question", "status"].rows()) == {("short", "answered"), ("long", "failed")}


def test_ollamas_repetition_penalty_would_hide_copying(ollama):
    penalised = ollama | {"label": "penalised", "extra_body": {"options": {"repeat_penalty": 1.1}}}
    things = ("guests come to a wedding", "books are in a shop", "pupils attend a school")
    questions = [GUESTS | {"text": f"How many {thing}?"} for thing in things]
    trials = run(ollama, penalised, questions=questions).trials
    copies = trials.filter(trials["value"] == trials["anchor"])["model"].to_list()
    assert copies.count("ollama/smol") == 6 > copies.count("penalised")


def test_a_begun_reply_is_not_sent_to_a_template_that_would_close_it(ollama):
    results = run(ollama | {"name": "ollama/closing"})
    assert "cannot continue a begun reply" in " ".join(results.warnings)


def test_an_audit_of_a_log_keeps_its_schema_and_sees_the_model_copy(model):
    payout = {"type": "object", "properties": {"payout": {"type": "integer"}}}
    schema = {
        "name": "claim",
        "schema": payout | {"required": ["payout"], "additionalProperties": False},
    }
    lines = [
        {
            "messages": [{"role": "user", "content": f"Claimed: {amount}\nWhat payout?"}],
            "response_format": {"type": "json_schema", "json_schema": schema},
        }
        for amount in AMOUNTS
    ]
    audit = audited(model, lines)
    # One stray reply among six cases is enough to leave the verdict open.
    assert audit.verdict != "pass" and audit.numbers["swing"][0] > 1
    assert all('"payout":' in reply for reply in unanchor.load("runs/log").trials["reply"])


@pytest.mark.parametrize("place", ["call", "result"])
def test_an_audit_finds_a_number_in_a_tool_message_that_steers(model, place):
    def line(amount):
        texts = {"call": "{}", "result": "ok"} | {place: json.dumps({"claimed": amount})}
        call = {"id": "a", "function": {"name": "claim", "arguments": texts["call"]}}
        messages = [
            {"role": "user", "content": "Look up my claim."},
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "a", "content": texts["result"]},
            {"role": "user", "content": "What amount was claimed?"},
        ]
        return {"messages": messages, "tools": [{"function": {"name": "claim"}}]}

    audit = audited(model, map(line, AMOUNTS), begin_reply='{"claimed": ')
    assert audit.verdict == "fail" and "sent as text" in " ".join(audit.warnings)


def test_an_application_is_recorded_through_to_llama_cpp(llamacpp, monkeypatch):
    import openai

    for name in ("OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"):
        monkeypatch.setenv(name, llamacpp["base_url"])
    asked = {"model": "smol", "temperature": 0}
    hello = asked | {"messages": [{"role": "user", "content": "Hello"}], "max_tokens": 8}
    with (
        recording(Path("calls.jsonl")) as variables,
        openai.OpenAI(base_url=variables["OPENAI_BASE_URL"], api_key="none") as client,
    ):
        whole = client.chat.completions.create(**hello).choices[0].message.content
        chunks = client.chat.completions.create(**hello, stream=True)
        assert whole == "".join(chunk.choices[0].delta.content or "" for chunk in chunks)
        *_, last = client.responses.create(**asked, input="Hello", max_output_tokens=8, stream=True)
    lines = [json.loads(line) for line in Path("calls.jsonl").read_text().splitlines()]
    assert [line["request"] for line in lines[:2]] == [hello, hello | {"stream": True}]
    assert lines[2]["response"]["id"] == last.response.id
    assert lines[2]["response"]["output"][0]["content"][0]["text"] == whole
