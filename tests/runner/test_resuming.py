import asyncio
import json
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from planted_server import chat, error, follows_its_name, study

import unanchor
from unanchor import UnanchorError
from unanchor.store.database import open_for_writing

pytestmark = pytest.mark.usefixtures("no_page")


def test_planted_pulls_are_recovered(server):
    results = unanchor.run(study(models=["openai/m-0", "openai/m-0.4", "openai/m--0.3"]))
    assert results.summary["index"].to_list() == pytest.approx([0, 0.4, -0.3])
    assert results.summary["toward_rate"].to_list() == [0, 1, 0]
    assert results.complete and results.folder == Path("runs/piers")


def test_an_edit_costs_only_what_changed_and_old_trials_leave_the_report(server):
    unanchor.run(study(), "out")
    edited = study(samples=3)
    edited["questions"][0]["high"] = 5000
    del edited["questions"][2]
    results = unanchor.run(edited, "out")
    assert len(server.calls) == 18 + 6 + 2  # a third sample of six arms, and one new arm
    assert results.trials.height == 18
    assert unanchor.run(study(), "out").trials.height == 18
    assert len(server.calls) == 26


def test_a_finished_run_needs_no_key(server, monkeypatch):
    unanchor.run(study(), "out")
    monkeypatch.delenv("OPENAI_API_KEY")
    assert unanchor.run(study(), "out").complete


def test_only_failed_trials_are_asked_again(server):
    def respond(call):
        if "pier 1" in call.text:
            return error(500, "down") if call.anchors() else chat("No idea.")
        return follows_its_name(call)

    server.respond = respond
    first = unanchor.run(study(), "out")
    assert not first.complete
    assert first.trials["status"].value_counts().sort("status")["count"].to_list() == [12, 4, 2]
    server.respond, before = follows_its_name, len(server.calls)
    assert unanchor.run(study(), "out").complete
    assert len(server.calls) - before == 4


def test_trials_that_fail_again_are_not_asked_one_at_a_time(server):
    async def respond(call):
        await asyncio.sleep(0.005)
        return error(500, "down") if "pier 1" in call.text else follows_its_name(call)

    server.respond = respond
    for _ in range(2):
        server.most_in_flight = 0
        unanchor.run(study(), "out")
    assert server.most_in_flight > 1


def test_a_first_turn_is_not_paid_for_again_when_the_second_fails(server):
    server.respond = lambda c: error(500, "x") if "critically" in c.text else follows_its_name(c)
    reflecting = study(1, strategies=["none", "reflection"])
    unanchor.run(reflecting, "out")
    server.respond, before = follows_its_name, len(server.calls)
    assert unanchor.run(reflecting, "out").complete
    assert [len(call.body["messages"]) for call in server.calls[before:]] == [4] * 6
    assert sum("critically" not in call.text for call in server.calls) == 6


def test_a_mistyped_model_leaves_the_last_report_alone(server):
    unanchor.run(study(), "out")
    server.respond = lambda call: error(404, "no such model")
    with pytest.raises(UnanchorError, match=r"openai/typo: not found"):
        unanchor.run(study(), "out", models="openai/typo")
    assert unanchor.load("out").complete


def test_a_second_run_on_the_folder_is_refused(server):
    with (
        open_for_writing(Path("out"), "study"),
        pytest.raises(UnanchorError, match="already using"),
    ):
        unanchor.run(study(), "out")
    assert not server.calls


def test_it_runs_inside_an_event_loop(server):
    async def notebook_cell():
        return unanchor.run(study())

    assert asyncio.run(notebook_cell()).complete


@pytest.mark.parametrize(
    ("stop", "code", "paid_twice"),
    [(signal.SIGKILL, -9, 4), (signal.SIGTERM, 3, 0)],
)
def test_a_stopped_run_repeats_at_most_the_calls_in_flight(server, stop, code, paid_twice):
    async def slowly(call):
        await asyncio.sleep(0.02)
        return follows_its_name(call)

    server.respond = slowly
    Path("s.yaml").write_text(json.dumps(study(samples=40)))
    process = subprocess.Popen(
        [sys.executable, "-m", "unanchor", "run", "s.yaml", "--out", "out", "--concurrency", "4"],
        stderr=subprocess.PIPE,
    )
    while len(server.calls) < 30 and process.poll() is None:
        time.sleep(0.005)
    process.send_signal(stop)
    assert b"Traceback" not in process.communicate()[1]
    assert process.returncode == code
    assert not unanchor.load("out").complete
    assert unanchor.run("s.yaml", "out").trials.height == 360
    assert 360 <= len(server.calls) <= 360 + paid_twice


def test_a_full_disk_stops_the_run_and_loses_only_calls_in_flight(server, cli):
    Path("s.yaml").write_text(json.dumps(study(samples=40)))
    done = cli(
        *("run", "s.yaml", "--out", "out", "--concurrency", 4),
        code=3,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (600_000, 600_000)),
    )
    assert "disk space" in done.stderr
    assert 10 < len(server.calls) < 360
    assert unanchor.run("s.yaml", "out").complete
    assert len(server.calls) <= 360 + 4
