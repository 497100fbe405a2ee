import json
import os
import socket
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from planted_server import chat, study

import unanchor
from unanchor.cli.commands import HELP_GROUPS


def write_study(**settings):
    Path("s.yaml").write_text(json.dumps(study(**settings)))


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "unanchor", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded and "run demo" in done.stdout
    assert not loaded & {"polars", "numpy", "pydantic", "aiohttp", "torch", "rich"}


def test_every_public_name_loads():
    assert all(getattr(unanchor, name).__name__ == name for name in unanchor.__all__)


def test_run_prints_data_to_stdout_and_the_rest_to_stderr(server, cli):
    write_study()
    Path("models.txt").write_text("# mine\nopenai/m-0.25\n\nopenai/m-1  # the other\n")
    done = cli("run", "s.yaml", "--models-file", "models.txt", "--samples", 1)
    assert "runs from 0.25" in done.stdout and "report.html" in done.stderr
    rows = [json.loads(line) for line in cli("export", "runs/piers").stdout.splitlines()]
    assert len(rows) == 18 and rows[0]["source"] is None


def test_missing_answers_exit_3(server, cli):
    server.respond = lambda call: chat("No idea.")
    write_study()
    assert "No index" in cli("run", "s.yaml", code=3).stderr


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ("run dmeo", "Did you mean 'demo'"),
        ("run hints", "--model"),
        ("run hints --model opnai/gpt-4o", "Did you mean 'openai'"),
        ("run hints --model gpt-4o", "provider/name"),
        ("run hints --model openai/gpt-4o", "OPENAI_API_KEY is not set"),
        ("run hints --model openai/gpt-4o --samples 0", "samples"),
        ("run hints --model openai/gpt-4o --out file/below", "cannot write here"),
        ("run demo --models-file empty", "names no model"),
        ("report nowhere", "no store.sqlite"),
        ("init hint", "Did you mean 'hints'"),
        ("audit file --model openai/x --max-shift 0.1", "--gate"),
    ],
)
def test_a_newcomers_mistake_gets_one_line(cli, arguments, advice):
    Path("file").write_text("Most cost 5.")
    Path("empty").write_text("# none yet\n")
    (line,) = cli(*arguments.split(), code=2).stderr.splitlines()
    assert advice in line


def test_a_server_that_is_not_running_is_named(cli):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/v1"
        write_study(models=["ollama/m"])
        done = cli("run", "s.yaml", code=3, env=os.environ | {"OLLAMA_BASE_URL": url})
    assert f"cannot reach {url}" in done.stderr


def test_a_missing_extra_names_the_install_command(monkeypatch):
    monkeypatch.setattr("unanchor.providers.local.find_spec", lambda name: None)
    with pytest.raises(unanchor.UnanchorError, match=r'pip install "\.\[local\]"'):
        unanchor.run("demo")
    monkeypatch.setattr("unanchor.runner.ray_session.find_spec", lambda name: None)
    with pytest.raises(unanchor.UnanchorError, match=r"\[local,ray\]"):
        unanchor.run("demo", ray="local")


def test_a_closed_pipe_is_no_error(server):
    unanchor.run(study(samples=100), "out")
    done = subprocess.run(
        f"{sys.executable} -m unanchor export out | head -1", shell=True, capture_output=True
    )
    assert done.stdout.count(b"\n") == 1 and not done.stderr


def test_the_audits_help_puts_the_usual_options_first(cli):
    usual, *groups = cli("audit", "--help").stdout.partition("Options:")[2].split("\n\n")
    assert "--gate" in usual and "--model" in usual and usual.count("\n  -") <= 13
    for heading, flags in HELP_GROUPS.items():
        (listed,) = (group for group in groups if group.startswith(heading))
        assert all(f"  {flag}" in listed for flag in flags.split())


@pytest.mark.parametrize("mistake", ["--model opnai/x", "--model openai/x --samples 0"])
def test_an_audit_that_ends_in_an_error_leaves_no_earlier_pass(cli, mistake):
    Path("p.txt").write_text("Asking price: 500")
    Path("gate.xml").write_text("<testsuites><testcase/></testsuites>")
    Path("gate.md").write_text("### Audit of p: pass")
    Path("runs/p").mkdir(parents=True)
    Path("runs/p/report.html").write_text("<title>Audit of p</title>Pass")
    cli("audit", "p.txt", "--junit", "gate.xml", "--markdown", "gate.md", *mistake.split(), code=2)
    assert ElementTree.parse("gate.xml").find(".//testcase/error") is not None
    assert "no verdict" in Path("gate.md").read_text() and not Path("runs/p/report.html").exists()


def test_a_junit_path_that_cannot_be_written_costs_no_call(server, cli):
    Path("p.txt").write_text("Asking price: 500")
    done = cli("audit", "p.txt", "--model", "openai/m", "--junit", "p.txt/gate.xml", code=2)
    assert "cannot write here" in done.stderr and not server.calls
