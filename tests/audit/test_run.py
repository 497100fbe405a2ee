"""An audit from its inputs to its results: templates, functions, the command and old folders."""

import asyncio
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from xml.etree import ElementTree

import polars as pl
import pytest
from planted_claims import claims
from planted_server import chat
from planted_valuer import PROMPT, cases, valuer

import unanchor
from unanchor import UnanchorError

pytestmark = pytest.mark.usefixtures("no_page")
QUICK = {"gate": "claimed", "only": "claimed", "max_shift": 0.25}


def indices(audit):
    return dict(audit.numbers["name", "index"].rows())


def test_numbers_are_ranked_and_the_prompt_is_sent_as_written():
    sent, value = [], valuer()

    def model(messages):
        sent.append(messages)
        return value(messages)

    rows = cases(4)
    audit = unanchor.audit_prompt(PROMPT, [*rows, rows[0]], model=model)
    assert audit.verdict is None and audit.complete and "--gate" in audit.next_step
    assert audit.numbers["name", "swing"].row(-1) == ("listing", 0)
    assert indices(audit)["asking"] == pytest.approx(0.5, abs=0.001)
    filled = PROMPT.replace("{{listing}}", "700").replace("{{area}}", "40")
    assert [{"role": "user", "content": filled.replace("{{asking}}", "132000")}] in sent
    assert set(audit.numbers["cases"]) == {4}  # the repeated row is no further evidence


def test_a_whole_pipeline_can_be_audited_sync_or_async():
    def pipeline(area, asking):
        assert isinstance(area, int)
        return 1500 * area + asking / 2

    async def async_pipeline(case):
        await asyncio.sleep(0)
        assert "truth" not in case
        return pipeline(case["area"], case["asking"])

    pl.DataFrame(cases(3)).write_csv("cases.csv")
    for target, rows in ((pipeline, cases(3)), (async_pipeline, "cases.csv")):
        assert indices(unanchor.audit_prompt(target, rows))["asking"] == pytest.approx(0.5)


def test_a_broken_function_is_named():
    with pytest.raises(UnanchorError, match="ZeroDivisionError"):
        unanchor.audit_prompt(lambda area: 1 / 0, cases(3))


def test_a_function_that_does_not_take_the_gated_column_is_not_passed():
    with pytest.raises(UnanchorError, match="'asking'"):
        unanchor.assert_unanchored(lambda area, asking_price=None: area, cases(3), gate="asking")


def test_a_function_gets_a_european_files_numbers_at_their_size():
    Path("c.csv").write_text("price;note\n1.200;a\n2.500;b\n")
    seen = set()
    unanchor.audit_prompt(lambda price: seen.add(price) or 1, "c.csv", decimal="comma")
    assert {1200, 2500} <= seen and 300 <= min(seen) < max(seen) <= 10_000


def test_a_function_of_a_package_takes_the_case_and_may_change_it():
    Path("shop").mkdir()
    Path("shop/__init__.py").write_text("FEE = 5")
    Path("shop/app.py").write_text(
        "from . import FEE\n"
        "def pay(case, quote=None):\n"
        "    case['order']['quote'] *= FEE\n"
        "    return case['order']['quote']\n"
    )
    rows = [{"order": {"quote": case["quote"]}} | case for case in claims(12)]
    audit = unanchor.audit_prompt("shop/app.py:pay", rows, **QUICK)
    assert audit.numbers["verdict", "noise"].rows() == [("pass", 0)]
    with pytest.raises(UnanchorError, match="Did you mean 'pay'"):
        unanchor.audit_prompt("shop/app.py:pai", rows)


def test_a_failed_assertion_gives_the_finding_the_next_step_and_the_controls():
    with pytest.raises(AssertionError, match=r"(?s)`claimed` moves.*unanchor fix.*varies: holds"):
        unanchor.assert_unanchored(lambda claimed: claimed, claims(12), gate="claimed")


@pytest.mark.parametrize(("decimal", "answer"), [("comma", 144250), (None, None)])
def test_european_thousands_in_a_reply_are_never_read_as_decimals(decimal, answer):
    audit = unanchor.audit_prompt("Area: 50\n", model=lambda _: "144.250 €", decimal=decimal)
    assert audit.cases["answer"].to_list() == [answer]
    assert any("'144.250 €'" in each for each in audit.warnings) != bool(answer)


def test_the_command_gates_and_writes_files_for_ci(server, cli):
    value = valuer()
    server.respond = lambda call: chat(value(call.body["messages"]))
    Path("p.txt").write_text(PROMPT)
    pl.DataFrame(cases(12)).write_csv("c.csv")
    command = ("audit", "p.txt", "--cases", "c.csv", "--model", "openai/v", "--max-shift", 0.25)
    files = ("--junit", "j.xml", "--markdown", "s.md", "--json")
    done = cli(*command, "--gate", "listing", "--gate", "asking", *files, code=1)
    assert json.loads(done.stdout) == unanchor.load("runs/p").audit.to_dict()
    tests = ElementTree.parse("j.xml").iter("testcase")
    passed = {each.get("name"): each.find("failure") is None for each in tests}
    assert passed == {"asking": False, "listing": True, "listing+asking": False}
    assert "| asking |" in Path("s.md").read_text()


def test_what_a_function_prints_stays_out_of_the_json(cli):
    Path("noisy.py").write_text("def pay(claimed):\n    print('paying')\n    return claimed\n")
    Path("cases.json").write_text(json.dumps(claims(2)))
    run = cli("audit", "noisy.py:pay", "--cases", "cases.json", "--json")
    assert json.loads(run.stdout)["numbers"] and "paying" in run.stderr


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(
    ("raised", "verdict", "step"), [(1, "inconclusive", "Run it again."), (2, "fail", "To find")]
)
def test_a_released_audit_keeps_its_fail_but_not_its_pass(version, raised, verdict, step):
    shutil.copytree(Path(__file__).parents[1] / "fixtures" / f"format-{version}" / "audit", "old")
    with closing(sqlite3.connect("old/store.sqlite")) as store, store:
        store.execute(
            "UPDATE meta SET value = json_set(value, '$.audit.numbers[0].gated', json('true'), "
            "'$.audit.samples', 1) WHERE key = 'about'"
        )
        store.execute(
            "UPDATE replies SET text = "
            "iif(prompt IN (SELECT prompt FROM cells WHERE arm = 'high'), 500 * ?, 500)",
            [raised],
        )
    audit = unanchor.load("old").audit
    assert audit.verdict == verdict and audit.next_step.startswith(step)
