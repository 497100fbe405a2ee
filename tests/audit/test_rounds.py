"""An audit that is cut short, repeated or run at another pace comes to the same end."""

import json
import random
import sqlite3
import subprocess
import sys
import threading
from collections import Counter
from pathlib import Path

import polars as pl
import pytest
from planted_claims import PROMPT, after, audited, claims, paying
from planted_server import chat

import unanchor
from unanchor import UnanchorError
from unanchor.audit.options import AuditOptions
from unanchor.audit.run import preview_audit

pytestmark = pytest.mark.usefixtures("no_page")
MODEL = {"name": "openai/adjuster", "price": {"input": 20, "output": 100}}  # $0.002 a call
COMMAND = ("audit", "p.txt", "--cases", "c.csv", "--model", "openai/adjuster", "--gate", "claimed")
COMMAND += ("--max-shift", "0.25")


@pytest.fixture
def adjuster(server):
    """Pays the quote, with enough noise to take several rounds. Each prompt's draws are fixed."""
    asked = Counter()

    def respond(call):
        asked[call.text] += 1
        noise = random.Random(f"{call.text}{asked[call.text]}").gauss(1, server.noise)
        return chat(json.dumps({"payout": round(after("quote", call.text) * noise)}))

    server.respond, server.noise, server.asked = respond, 0.2, asked
    Path("p.txt").write_text(PROMPT)
    pl.DataFrame(claims(12)).write_csv("c.csv")
    return server


def audit(out, **options):
    options = {"model": MODEL, "gate": "claimed", "only": "claimed", "concurrency": 1} | options
    return unanchor.audit_prompt("p.txt", "c.csv", out=out, max_shift=0.25, **options)


def test_a_budget_holds_over_rounds_and_the_rest_is_paid_once(adjuster):
    whole = audit("whole")
    calls = len(adjuster.calls)
    assert whole.verdict == "pass" and whole.numbers["samples"][0] > 2
    adjuster.asked.clear()
    budget = 0.002 * calls * 0.7
    cut = audit("cut", max_cost=budget, max_tokens=10)
    assert cut.verdict == "inconclusive" and not cut.complete
    assert 120 < len(adjuster.calls) - calls <= budget / 0.002
    assert unanchor.load("cut").verdict == "inconclusive"
    assert audit("cut", max_tokens=10).numbers.equals(whole.numbers)
    assert len(adjuster.calls) == 2 * calls


def test_a_killed_audit_resumes_to_the_same_verdict(adjuster):
    adjuster.noise = 0
    whole, respond, reached = audit("whole"), adjuster.respond, threading.Event()
    calls = len(adjuster.calls)

    def respond_until_killed(call):
        if call.number - calls == 110:  # in the second round
            running.kill()
            reached.set()
        return respond(call)

    adjuster.respond = respond_until_killed
    options = ("--only", "claimed", "--out", "cut", "--concurrency", "1")
    running = subprocess.Popen([sys.executable, "-m", "unanchor", *COMMAND, *options])
    assert reached.wait(120) and running.wait() != 0
    assert unanchor.load("cut").audit.next_step == "Run the same command again, which resumes."
    assert audit("cut", concurrency=16).numbers.equals(whole.numbers)
    assert len(adjuster.calls) <= 2 * calls + 1


def test_a_dry_run_brackets_the_calls(adjuster):
    options = {"model": MODEL, "gate": "claimed", "max_shift": 0.25}
    preview = preview_audit(AuditOptions("p.txt", "c.csv", **options))
    assert not adjuster.calls and not Path("runs").exists()
    audit("out", only=())
    assert preview.fewest[0].calls < len(adjuster.calls) < preview.estimates[0].calls


def test_a_dry_run_shows_matches_and_the_cases_without_one(cli):
    Path("p.txt").write_text("Customer: {{message}}\nWhat do we pay?")
    Path("c.csv").write_text("message\nI want $412 by 3 May\nSorry about that\nSend $90 please\n")
    find = ("--find", r"demand=\$(\d+)", "--gate", "demand", "--model", "openai/m")
    shown = cli("audit", "p.txt", "--cases", "c.csv", *find, "--dry-run").stdout
    assert "is found in 2 cases" in shown and "1 case without it" in shown
    assert "412" in shown.partition("is found in")[2]


def test_a_damaged_description_is_named_and_mended_without_calls(adjuster):
    adjuster.noise = 0
    before = audit("out")
    calls = len(adjuster.calls)
    with sqlite3.connect("out/store.sqlite") as store:
        store.execute(
            "UPDATE meta SET value = json_set(value, '$.audit.numbers', 3) WHERE key = 'about'"
        )
    store.close()
    with pytest.raises(UnanchorError, match="the store is damaged"):
        assert unanchor.load("out").verdict
    assert audit("out").numbers.equals(before.numbers) and len(adjuster.calls) == calls


def test_a_second_turn_sees_what_the_first_returned():
    Path("p.yaml").write_text(
        "messages: [{role: user, content: 'Quote {{quote}}, claim {{claimed}}'}]\nfollow_up: Sure?"
    )
    seen = []

    def model(messages):
        seen.extend(message["content"] for message in messages[1:2])
        return {"payout": after("Quote", messages[0]["content"])}

    audit = unanchor.audit_prompt("p.yaml", claims(12), model=model, gate="claimed", max_shift=0.25)
    assert audit.verdict == "pass"
    assert seen and all("payout" in json.loads(text) for text in seen)


def test_a_named_number_that_never_changes_the_prompt_is_left_out(no_page):
    cases = [case | {"age": 5 + n} for n, case in enumerate(claims(12))]
    prompt, reply = PROMPT + "{% if age >= 0 %} Be fair.{% endif %}", paying(lambda q, c, _: q)
    audit = audited(reply, prompt, cases, only="age", template="jinja", max_shift=0.25)
    assert audit.verdict == "pass" and audit.numbers["name"].to_list() == ["claimed"]
