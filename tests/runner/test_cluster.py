import ipaddress
import json
import signal
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from unittest.mock import Mock

import psutil
import pytest
from planted_server import study
from ray_cluster import cluster_of
from tiny_model import save_guessing_model, save_tiny_model

import unanchor
from unanchor.runner.cluster import MOST_CALLS_FOR_A_CPU, Worker
from unanchor.runner.rounds import execute

pytestmark = [pytest.mark.cluster, pytest.mark.usefixtures("no_page")]

QUESTIONS, SAMPLES = 30, 16
CALLS = QUESTIONS * 3 * SAMPLES * 2  # two turns each


@pytest.fixture(autouse=True)
def tiny_study(isolated):
    save_tiny_model(Path("tiny"))
    design = {"samples": SAMPLES, "max_tokens": 24, "channels": ["comparison"]}
    Path("s.yaml").write_text(json.dumps(study(QUESTIONS, models=["local/tiny"], **design)))


def saved():
    """When each reply arrived, by prompt and sample."""
    with (
        suppress(sqlite3.Error),
        closing(sqlite3.connect("file:out/store.sqlite?mode=ro", uri=True)) as store,
    ):
        return {
            row[:2]: row[2] for row in store.execute("SELECT prompt, sample, received FROM replies")
        }
    return {}


def start(*flags):
    command = [sys.executable, "-m", "unanchor", "run", "s.yaml", "--out", "out", *flags]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL)


def wait_until(holds, process):
    while not (found := holds()):
        assert process.poll() is None, "the run ended too soon"
        time.sleep(0.01)
    return found


def descendants():
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            yield process, " ".join(process.cmdline()), process.net_connections()


def assert_nothing_leaves_loopback():
    seen = list(descendants())
    assert any("gcs_server" in command for _, command, _ in seen)
    assert not any("dashboard/dashboard.py" in command for _, command, _ in seen)
    for _, command, connections in seen:
        for end in (end for each in connections for end in (each.laddr, each.raddr) if end):
            address = ipaddress.ip_address(end.ip.removeprefix("::ffff:"))
            assert address.is_loopback, command


def test_a_run_moves_onto_two_nodes_and_outlives_a_worker_and_a_node():
    unanchor.run("s.yaml", "out", samples=1)
    at_first = saved()
    with cluster_of(2) as (address, kill_last_node):
        run = start("--ray", address)
        wait_until(lambda: len(saved()) > len(at_first), run)
        busy = wait_until(
            lambda: [p for p, name, _ in descendants() if "ray::ModelActor.advance" in name], run
        )
        busy[0].kill()
        assert_nothing_leaves_loopback()
        before_the_node_died = saved()
        assert len(before_the_node_died) < CALLS
        kill_last_node()
        assert run.wait(300) in (0, 3)  # a random model leaves some comparisons unanswered
    at_last = saved()
    assert len(at_last) == CALLS
    assert at_first.items() <= before_the_node_died.items() <= at_last.items()

    alone = unanchor.run("s.yaml", "alone").trials
    same = (unanchor.load("out").trials["reply"] == alone["reply"]).mean()
    assert same > 0.99  # rounding may tip a rare draw


def test_a_run_begun_on_a_cluster_of_its_own_resumes_on_one_machine():
    run = start("--ray", "local")
    wait_until(saved, run)
    assert_nothing_leaves_loopback()
    run.send_signal(signal.SIGTERM)
    assert run.wait(60) == 3
    assert 0 < len(begun := saved()) < CALLS
    unanchor.run("s.yaml", "out")
    assert len(saved()) == CALLS and begun.items() <= saved().items()


def test_an_audit_keeps_its_workers_for_all_its_rounds(monkeypatch):
    monkeypatch.setattr("unanchor.runner.cluster.Worker", workers := Mock(wraps=Worker))
    monkeypatch.setattr("unanchor.runner.rounds.execute", rounds := Mock(wraps=execute))
    audit = partial(
        unanchor.audit_prompt,
        "Is {{asking}} fair?",
        [{"asking": 100 + n} for n in range(60)],
        model=f"local/{save_guessing_model(Path('guessing'))}",
        gate="asking",
        temperature=1,
        max_tokens=12,
    )
    on_ray = audit(out="out", ray="local")
    assert on_ray.complete and rounds.call_count > 1 and workers.call_count <= 3
    assert on_ray.findings == audit(out="alone").findings


def test_a_gpu_worker_gets_its_whole_part_of_the_calls_at_once(monkeypatch):
    shares, advance = [], Worker.advance
    monkeypatch.setattr(Worker, "advance", lambda w, s: shares.append(len(s)) or advance(w, s))
    with cluster_of(1, gpus_each=1) as (address, _):
        results = unanchor.run(study(QUESTIONS, models=["local/tiny"], max_tokens=4), ray=address)
    assert shares[0] == sum(shares) == results.trials.height > 2 * MOST_CALLS_FOR_A_CPU


def test_a_wrong_address_fails_at_once(cli):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))  # without listening, so it refuses connections
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        assert "no cluster there" in cli("run", "s.yaml", "--ray", address, code=2).stderr
