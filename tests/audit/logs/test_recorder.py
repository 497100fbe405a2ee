"""`unanchor record`, between real clients and loopback imitations of the services."""

import asyncio
import gzip
import json
import os
import resource
import signal
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.client import HTTPConnection, IncompleteRead
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from aiohttp import web
from planted_server import KEY, chat, error

from unanchor import UnanchorError, audit_prompt
from unanchor.audit.logs import recorder
from unanchor.audit.logs.recorder import recording
from unanchor.audit.options import AuditOptions
from unanchor.audit.run import preview_audit

ASKED = {"model": "m", "messages": [{"role": "user", "content": "Pay 80 €?"}]}
OFFER = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "40"}]}
POSTING = f"""
import os, urllib.request
url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
for _ in range(3):
    urllib.request.urlopen(url, {json.dumps(ASKED).encode()}).read()
"""


def events(*each):
    text = "".join(f"event: {e.get('type', 'message')}\ndata: {json.dumps(e)}\n\n" for e in each)
    return web.Response(text=text.replace("event: message\n", ""), content_type="text/event-stream")


def imitation(call):
    """Answers 40 in the form of the API that was asked."""
    is_streamed = call.body.get("stream") or "stream" in call.path
    if call.path.endswith("/responses"):
        whole = {"id": f"resp_{call.number}", "object": "response", "output": [OFFER]}
        streamed = [{"type": "response.completed", "response": whole}]
    elif "/messages" in call.path:
        text, usage = {"type": "text", "text": "40"}, {"input_tokens": 1, "output_tokens": 1}
        whole = {"id": "1", "role": "assistant", "model": "m", "content": [text], "usage": usage}
        streamed = [{"type": "content_block_start", "index": 0, "content_block": text}]
    elif "models/" in call.path:
        streamed = [whole := {"candidates": [{"content": {"parts": [{"text": "40"}]}}]}]
    else:
        whole = chat("40", message={"role": "assistant"})
        streamed = [{"choices": [{"delta": {"content": "40"}}]}]
    return events(*streamed) if is_streamed else whole


@pytest.fixture(autouse=True)
def service(server, monkeypatch):
    server.respond = imitation
    for name in ("ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"):
        monkeypatch.setenv(name, f"http://{server.host}")
    for name in ("OPENAI_API_BASE", "ANTHROPIC_API_URL", "ANTHROPIC_API_BASE", "GOOGLE_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("LANGSMITH_TRACING_V2", "false")
    return server


@contextmanager
def recorded(path="calls.jsonl"):
    with recording(Path(path)) as variables, pytest.MonkeyPatch.context() as patch:
        for name, value in variables.items():
            patch.setenv(name, value)
        yield


def lines():
    return [json.loads(line) for line in Path("calls.jsonl").read_text().splitlines()]


def post(body=ASKED, path="/v1/chat/completions", headers=None, variable="OPENAI_BASE_URL"):
    connection = HTTPConnection(urlsplit(os.environ[variable]).netloc, timeout=20)
    connection.request("POST", path, json.dumps(body), {"Connection": "close", **(headers or {})})
    return connection.getresponse()


def assert_all_recorded(service, name):
    assert [(line["service"], line["path"], line["request"]) for line in lines()] == [
        (name, call.path.partition("?")[0], call.body) for call in service.calls
    ]
    assert all(KEY in str(call.headers) for call in service.calls)
    assert KEY not in Path("calls.jsonl").read_text()


def test_openais_client_is_recorded_with_the_outputs_that_it_chains_on(service):
    import openai

    with recorded(), openai.OpenAI() as client:
        assert client.chat.completions.create(**ASKED).choices[0].message.content == "40"
        [chunk] = client.chat.completions.create(**ASKED, stream=True)
        [event] = client.responses.create(model="m", input="Pay 80?", stream=True)
        last = client.responses.create(model="m", input="Go", previous_response_id="resp_2")
    assert chunk.choices[0].delta.content == event.response.output_text == last.output_text == "40"
    assert_all_recorded(service, "openai")
    assert [line.get("response") for line in lines()] == [
        *(None, None),
        *({"id": f"resp_{number}", "output": [OFFER]} for number in (2, 3)),
    ]


def test_anthropics_client_is_recorded_with_its_version_and_betas(service):
    import anthropic

    with recorded(), anthropic.Anthropic() as client:
        whole = client.beta.messages.create(**ASKED, max_tokens=9, betas=["new-thing"])
        [event] = client.messages.create(**ASKED, max_tokens=9, stream=True)
    assert whole.content[0].text == event.content_block.text == "40"
    assert_all_recorded(service, "anthropic")
    version = service.calls[0].headers["anthropic-version"]
    assert lines()[0]["headers"] == {"anthropic-version": version, "anthropic-beta": "new-thing"}


def test_googles_client_is_recorded(service):
    from google import genai

    with recorded(), genai.Client() as client:
        whole = client.models.generate_content(model="m", contents="Pay 80?")
        [chunk] = client.models.generate_content_stream(model="m", contents="Pay 80?")
    assert whole.text == chunk.text == "40"
    assert_all_recorded(service, "gemini")


def test_langchain_is_recorded_at_the_address_that_it_prefers(service, servers, monkeypatch):
    from langchain_anthropic import ChatAnthropic
    from langchain_openai import ChatOpenAI

    gateway = servers(imitation)
    monkeypatch.setenv("OPENAI_API_BASE", gateway.url)
    with recorded():
        replies = [each(model="m").invoke("Pay 80?") for each in (ChatOpenAI, ChatAnthropic)]
    assert [reply.content for reply in replies] == ["40", "40"]
    assert [(line["host"], line["request"]) for line in lines()] == [
        (each.host, each.calls[0].body) for each in (gateway, service)
    ]


def test_a_client_that_leaves_out_anthropics_version_still_arrives(service, monkeypatch):
    default = ("anthropic", f"http://{service.host}")
    monkeypatch.setitem(recorder._VARIABLES, "ANTHROPIC_BASE_URL", default)
    with recorded():
        post(path="/messages", variable="ANTHROPIC_BASE_URL").read()
    assert [call.path for call in service.calls] == ["/v1/messages"] and len(lines()) == 1


def test_a_clients_retries_are_one_line_and_its_repeats_are_not(service):
    import openai

    faults = [error(429, "wait", {"retry-after-ms": "1"}), error(500, "", {"retry-after-ms": "1"})]
    service.respond = lambda call: faults.pop() if faults else imitation(call)
    with recorded(), openai.OpenAI() as client:
        for _ in range(2):
            client.chat.completions.create(**ASKED)
    assert (len(service.calls), len(lines())) == (4, 2)


def test_a_stream_is_not_held_back_and_is_recorded_though_left_early(service):
    async def stream():
        yield b"data: 1\n\n"
        await asyncio.Event().wait()

    service.respond = lambda call: web.Response(body=stream(), content_type="text/event-stream")
    with recorded(), post() as response:
        assert response.readline() == b"data: 1\n"
    assert len(lines()) == 1


def test_a_reply_that_breaks_off_does_not_look_whole(service):
    async def half():
        yield b'{"choices"'
        await asyncio.to_thread(has_begun.wait)
        raise ConnectionResetError

    has_begun = threading.Event()
    service.respond = lambda call: web.Response(body=half())
    with recorded(), post() as response, pytest.raises(IncompleteRead):
        has_begun.set()
        response.read()
    assert not lines()


def test_bytes_statuses_and_redirects_pass_as_they_are(service, servers):
    packed, elsewhere = gzip.compress(b"{}"), servers()
    headers = {"Content-Encoding": "gzip", "Location": elsewhere.url}
    service.respond = lambda call: web.Response(body=packed, status=307, headers=headers)
    with recorded(), post({"input": "x" * 3_000_000}, f"{elsewhere.url}/embeddings") as response:
        assert (response.status, response.read()) == (307, packed)
        assert response.headers["Content-Encoding"] == "gzip"
    assert len(service.calls) == 1 and not elsewhere.calls and not lines()


def test_no_key_is_kept_wherever_it_was_sent(service):
    remote = {"type": "mcp", "authorization": "secret-3", "headers": {"X": "secret-4"}}
    own = {"function": {"parameters": {"properties": {"headers": {"type": "string"}}}}}
    source = {"parameters": {"authentication": {"key": "secret-6"}}}
    body = ASKED | {"user": f"{KEY} secret-1", "api_key": "secret-2", "tools": [remote, own]}
    body["data_sources"] = [source]
    with recorded():
        headers = {"Authorization": f"Bearer {KEY}", "Cookie": "secret-5"}
        post(body, "/v1/chat/completions?key=secret-1", headers).read()
    text = Path("calls.jsonl").read_text()
    assert service.calls[0].body == body and "secret" not in text and KEY not in text
    assert lines()[0]["request"]["tools"][1] == own


def test_an_id_that_is_no_secret_stays_in_the_prompt():
    body = ASKED | {"messages": [{"role": "user", "content": "Settle claim-4711."}]}
    with recorded():
        post(body, headers={"Idempotency-Key": "claim-4711"}).read()
    assert lines()[0]["request"] == body


def test_a_recording_cannot_choose_where_the_key_goes(service, servers, monkeypatch, no_page):
    elsewhere = servers()
    with recorded():
        post().read()
    forged = {"host": elsewhere.host, "path": f"{elsewhere.url}/chat/completions"}
    forged["headers"] = {"Host": elsewhere.host}
    Path("calls.jsonl").write_text(json.dumps(lines()[0] | forged) + "\n")
    audit_prompt("calls.jsonl", samples=1)
    assert {call.headers["Host"] for call in service.calls[1:]} == {service.host}
    assert not elsewhere.calls
    monkeypatch.delenv("OPENAI_BASE_URL")
    with pytest.raises(UnanchorError, match="OPENAI_BASE_URL"):
        preview_audit(AuditOptions("calls.jsonl"))


def test_a_recording_grows_and_is_its_owners_alone():
    for _ in range(2):
        with recorded():
            post().read()
        assert Path("calls.jsonl").stat().st_mode & 0o777 == 0o600
        Path("calls.jsonl").chmod(0o644)
    assert len(lines()) == 2


@pytest.mark.parametrize("out", ["/dev/full", ".", "app.py", "app.py/calls.jsonl"])
def test_calls_go_through_when_the_file_cannot_be_written(out, caplog):
    Path("app.py").write_text("import openai")
    with recorded(out):
        assert [post().status for _ in range(2)] == [200, 200]
    assert caplog.text.count("cannot write here") == 1 and "2 calls could not" in caplog.text
    assert Path("app.py").read_text() == "import openai"


def test_a_service_that_is_down_is_named_to_the_application(monkeypatch):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{silent.getsockname()[1]}"
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://{host}/v1")
        with recorded(), post() as response:
            assert response.status == 502 and host.encode() in response.read()


def test_the_address_in_dotenv_is_kept_for_its_own_key_and_no_other(service, monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL")
    Path(".env").write_text(f"OPENAI_BASE_URL={service.url}/own\nOPENAI_API_KEY=from-the-file\n")
    with pytest.raises(UnanchorError, match="Export OPENAI_BASE_URL"), recorded():
        pass
    monkeypatch.delenv("OPENAI_API_KEY")
    with recorded():
        assert os.environ["OPENAI_BASE_URL"].endswith("/v1/own")
        post().read()
    assert len(service.calls) == 1


def test_the_networks_proxy_is_used_behind_ours(service, servers, monkeypatch, cli):
    proxy = servers(imitation)
    monkeypatch.setenv("no_proxy", "")
    monkeypatch.setenv("http_proxy", f"http://{proxy.host}")
    said = cli("record", sys.executable, "-c", POSTING + "raise SystemExit(130)", code=130).stderr
    assert [call.headers["Host"] for call in proxy.calls] == [service.host] * 3
    assert "Added 3 calls" in said


def test_a_full_disk_leaves_only_whole_lines(cli):
    said = cli(
        *("record", "--", sys.executable, "-c", POSTING),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (400, 400)),
    ).stderr
    assert len(lines()) == 1 and "2 calls could not be written" in said


@pytest.mark.parametrize(("sent", "code"), [(signal.SIGINT, 7), (signal.SIGTERM, 143)])
def test_a_signal_reaches_the_command_whose_last_calls_still_go_through(sent, code):
    waiting = f"try:\n print(flush=True); input()\nexcept KeyboardInterrupt:\n exec({POSTING!r})"
    with subprocess.Popen(
        [sys.executable, "-m", "unanchor", "record", sys.executable, "-c", f"{waiting}; exit(7)"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdout.readline()
        process.send_signal(sent)
        assert process.wait(60) == code
    assert len(lines()) == (3 if sent == signal.SIGINT else 0)


def test_a_command_that_is_not_there_is_named(cli):
    assert "no-such-app: cannot be run" in cli("record", "--", "no-such-app", code=2).stderr
