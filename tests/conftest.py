import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from planted_server import KEY, Server

import unanchor
from unanchor.providers.services import SERVICES
from unanchor.runner import hosted


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Each test has a folder of its own, and none can reach a real service with a real key."""
    monkeypatch.chdir(tmp_path)
    for service in SERVICES.values():
        monkeypatch.delenv(f"{service.prefix}_API_KEY", raising=False)
        monkeypatch.delenv(f"{service.prefix}_BASE_URL", raising=False)
        monkeypatch.delenv(f"{service.prefix}_KEY_COMMAND", raising=False)
    for name in ("AZURE_OPENAI_ENDPOINT", "GOOGLE_GEMINI_BASE_URL", "GOOGLE_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(hosted, "FIRST_WAIT", 0.001)
    monkeypatch.setattr(hosted, "LONGEST_WAIT", 0.004)
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent / "helpers" / "blank_charts"))


@pytest.fixture
def charts(monkeypatch):
    """Has the charts really drawn. They are blank in every other test."""
    monkeypatch.delenv("PYTHONPATH")


@pytest.fixture
def servers():
    started = []

    def start(*respond):
        started.append(Server(*respond))
        return started[-1]

    yield start
    for each in started:
        each.close()


@pytest.fixture
def server(servers, monkeypatch):
    """Stands in for every hosted service."""
    planted = servers()
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    for service in SERVICES.values():
        monkeypatch.setenv(f"{service.prefix}_BASE_URL", planted.url)
        monkeypatch.setenv(f"{service.prefix}_API_KEY", KEY)
    return planted


@pytest.fixture
def no_page(monkeypatch):
    """Skips drawing, for the many tests that never open the page."""
    monkeypatch.setattr("unanchor.study.run.write_study_page", lambda *_: None)
    monkeypatch.setattr("unanchor.api.write_study_page", lambda *_: None)
    monkeypatch.setattr("unanchor.audit.run.write_audit_page", lambda *_: None)
    monkeypatch.setattr("unanchor.fix.run.write_fix_page", lambda *_: None)


@pytest.fixture
def imported():
    def run(rows, out="imported", **options):
        path = Path(f"{out}-{len(list(Path().iterdir()))}.jsonl")
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        return unanchor.import_trials(path, out, **options)

    return run


@pytest.fixture
def cli():
    def run(*arguments, code=0, **options):
        command = [sys.executable, "-m", "unanchor", *map(str, arguments)]
        options.setdefault("env", os.environ | {"PYTHONUTF8": "1"})
        done = subprocess.run(
            command, capture_output=True, encoding="utf-8", timeout=300, **options
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == code, done.stderr
        return done

    return run
