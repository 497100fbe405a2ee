"""Addresses, keys, tokens and headers."""

import sys
from pathlib import Path

import pytest
from planted_server import KEY, error, number, study

import unanchor
from unanchor import UnanchorError

pytestmark = pytest.mark.usefixtures("no_page")


def run(model, **options):
    return unanchor.run(study(1, models=[model]), "out", **options)


@pytest.mark.parametrize(
    ("given", "asked"),
    [
        ("/", "/openai/v1/chat/completions"),
        ("/openai/v1/", "/openai/v1/chat/completions"),
        ("/?api-version=2024-10-21", "/openai/v1/chat/completions"),
        ("/openai/responses?api-version=2025-04-01-preview", "/openai/v1/chat/completions"),
        (
            "/team/openai/deployments/other/chat/completions?api-version=2024-10-21",
            "/team/openai/deployments/prod/chat/completions?api-version=2024-10-21",
        ),
        ("/gateway/v1", "/gateway/v1/chat/completions"),
    ],
)
def test_azures_address_is_taken_as_its_portal_shows_it(server, monkeypatch, given, asked):
    monkeypatch.delenv("AZURE_OPENAI_BASE_URL")
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", f"http://{server.host}{given}")
    run("azure/prod")
    assert {call.path for call in server.calls} == {asked}


def test_an_address_that_may_hold_a_key_is_refused(server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}?key=secret&api-version=1")
    with pytest.raises(UnanchorError, match="without a password or query"):
        run("openai/m")


def test_gemini_is_found_where_googles_client_finds_it(server, monkeypatch):
    for name in ("GEMINI_BASE_URL", "GEMINI_API_KEY"):
        monkeypatch.delenv(name)
    monkeypatch.setenv("GOOGLE_GEMINI_BASE_URL", f"http://{server.host}/")
    monkeypatch.setenv("GOOGLE_API_KEY", KEY)
    run("gemini/m")
    assert server.calls[0].path == "/v1beta/openai/chat/completions"
    assert server.calls[0].headers["Authorization"] == f"Bearer {KEY}"


def test_a_token_comes_from_a_command_and_is_renewed_once_it_expires(server, monkeypatch):
    def respond(call):
        token = call.headers["Authorization"]
        is_valid = token == f"Bearer token-{1 + (call.number > 0)}"
        return number(1, model=token) if is_valid else error(401, f"{token} has expired")

    Path("print_token.py").write_text(
        "f = open('runs.txt', 'a'); f.write('x'); print(f'token-{f.tell()}')"
    )
    monkeypatch.setenv(
        "AZURE_OPENAI_KEY_COMMAND", f'"{sys.executable}" "{Path.cwd()}/print_token.py"'
    )
    server.respond = respond
    assert run("azure/m").complete
    assert Path("runs.txt").read_text() == "xx" and "api-key" not in server.calls[0].headers
    assert b"token-" not in Path("out/store.sqlite").read_bytes()


@pytest.mark.parametrize("command", ["exit 3", "echo Please log in", "echo same-token"])
def test_a_command_without_a_good_token_is_named(server, monkeypatch, command):
    server.respond = lambda call: error(401, "Expired")
    monkeypatch.setenv("OPENAI_KEY_COMMAND", command)
    with pytest.raises(UnanchorError, match="Check OPENAI_KEY_COMMAND"):
        run("openai/m")
    assert len(server.calls) <= 1


def test_dotenv_can_neither_name_a_command_nor_direct_its_token(server, monkeypatch):
    Path(".env").write_text(f"OPENAI_KEY_COMMAND=echo > ran\nOPENAI_BASE_URL={server.url}\n")
    assert run("openai/a").complete and not Path("ran").exists()
    monkeypatch.delenv("OPENAI_BASE_URL")
    monkeypatch.setenv("OPENAI_KEY_COMMAND", "echo a-token")
    with pytest.raises(UnanchorError, match=r"\.env would send"):
        run("openai/b")


def test_headers_need_a_trusted_host_and_their_secrets_are_not_kept(server, monkeypatch):
    monkeypatch.setenv("GATEWAY_KEY", "gateway-4711")
    server.respond = lambda call: {"content": "1 gateway-4711", "stop_reason": "end_turn"}
    headers = {"Authorization": "Bearer ${GATEWAY_KEY}", "X-Team": "literal-secret"}
    model = {"name": "anthropic/m", "headers": headers}
    with pytest.raises(UnanchorError, match=r"\$GATEWAY_KEY.*--trust-host"):
        run(model)
    assert not server.calls
    run(model, trust_hosts=[server.host])
    assert server.calls[0].headers["Authorization"] == "Bearer gateway-4711"
    assert KEY not in str(server.calls[0].headers)
    stored = b"".join(path.read_bytes() for path in Path("out").iterdir() if path.is_file())
    assert b"gateway-4711" not in stored and b"literal-secret" not in stored
    run(model | {"headers": headers | {"X-Team": "b"}}, trust_hosts=[server.host])
    assert len(server.calls) == 12


def test_the_usual_key_is_named_where_it_would_go_with_the_headers(server):
    with pytest.raises(UnanchorError, match=r"its headers, \$OPENAI_API_KEY to"):
        run({"name": "openai/m", "headers": {"X-Team": "a"}})
