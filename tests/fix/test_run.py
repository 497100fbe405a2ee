"""What a fix writes into its folder, and what it leaves alone there."""

import json
import shlex
import shutil
from pathlib import Path

import polars as pl
import pytest
from planted_claims import PROMPT, Planted, after, paying
from planted_fixes import as_text, fixed, follows, honest
from planted_server import chat

import unanchor
from unanchor import Fix, UnanchorError

RELEASED = Path(__file__).parent / "released"


def test_only_a_confirmed_fix_of_the_same_prompt_replaces_fix_json(no_page):
    written = fixed(paying(follows), strategies="blind").files[0]
    kept = Path("out/fix.json").read_text()
    assert Fix.load("out").outcome == "fixed"
    with pytest.raises(UnanchorError, match="would overwrite"):
        fixed(pytest.fail, written, honest(), gate="quote")
    with pytest.raises(UnanchorError, match="fix of another prompt"):
        fixed(pytest.fail, f"For a car:\n{PROMPT}")
    later = fixed(paying(lambda q, c, _: {"payout": c or q / 2}), strategies="blind")
    assert "earlier fix" in later.warnings[-1] and Path("out/fix.json").read_text() == kept


def test_a_fixs_gate_keeps_its_page_and_refuses_an_edited_prompt(no_page):
    fixed(paying(follows), strategies="blind")
    Path("out/report.html").write_text("the fix's page")
    model = Planted(as_text(paying(follows))).model()
    gate = {"cases": honest(), "model": model, "gate": "claimed", "only": "claimed"}
    gate |= {"max_shift": 0.25, "fix": "out", "out": "out"}
    assert unanchor.audit_prompt(PROMPT, **gate).verdict == "pass"
    assert Path("out/report.html").read_text() == "the fix's page"
    assert unanchor.load("out").outcome == "fixed"
    with pytest.raises(UnanchorError, match="edited since"):
        unanchor.audit_prompt(f"{PROMPT} Be brief.", **gate)


def test_an_empty_cell_does_not_keep_a_fix_from_rewriting_messages(no_page):
    rows = [*honest(), {"quote": 2000, "claimed": None, "truth": 2000}]
    assert fixed(paying(follows), cases=rows, strategies="blind", max_shift=0.25).is_confirmed
    said = [{"role": "user", "content": "Repair quote: 3000\nAmount claimed: 3456"}]
    assert Fix.load("out").rewrite(said).withheld == {"claimed": [3456]}


def test_a_function_is_blinded_only_if_it_says_that_it_takes_none(no_page):
    sent = []

    def careless(quote, claimed):
        sent.append(f"I want ${claimed} back.")
        return claimed or quote

    def careful(quote, claimed: float | None):
        return claimed or quote

    options = {"cases": honest(), "gate": "claimed", "max_shift": 0.25}
    refused = unanchor.fix_prompt(careless, **options)
    assert not refused.is_confirmed and "would get None for `claimed`" in refused.warnings[0]
    assert sent and "I want $None back." not in sent
    fix = Fix.load(unanchor.fix_prompt(careful, weight=0.5, **options).folder)
    assert fix.wrap(careful)(quote=1000, claimed=2000) == 1500


def test_a_released_folder_keeps_its_figures_but_is_no_longer_confirmed():
    shutil.copytree(RELEASED, "old")
    then, now = json.loads(Path("old/printed.json").read_text()), unanchor.load("old").to_dict()
    assert (now["outcome"], now["weight"]) == ("unconfirmed", 0.3)
    assert "earlier release" in now["findings"][1]
    for table in ("held_out", "choosing"):
        for figure in ("error", "case_drift"):
            was, kept = ({r["strategy"]: r[figure] for r in e[table]} for e in (then, now))
            assert kept == pytest.approx(was)


def test_the_command_previews_fixes_and_names_a_gate_that_passes(server, cli):
    server.respond = lambda call: chat(json.dumps(paying(follows)(call.text, None)))
    Path("p.txt").write_text(PROMPT.replace("claimed: ", "claimed: $") + " <b>")
    pl.DataFrame(honest()).write_csv("c.csv")
    given = ["fix", "p.txt", "--cases", "c.csv", "--model", "openai/m", "--strategy", "blind"]
    given += ["--find", r"sum=\$(\d+)", "--gate", "sum", "--max-shift", "0.25"]
    (planned,) = json.loads(cli(*given, "--dry-run", "--json").stdout)["models"]
    assert not server.calls and not Path("runs").exists()
    said = json.loads(cli(*given, "--json").stdout)
    assert planned["fewest_calls"] <= len(server.calls) <= planned["most_calls"]
    cli(*shlex.split(said["gate"])[1:])
    page = Path("runs/p/report.html").read_text()
    assert "Deploy <code>blind</code>" in page and "<del>-Amount claimed" in page
    assert "<b>" not in page


def test_the_page_of_a_fix_with_too_few_cases_reads_as_no_success(charts):
    def reply(text, _):
        return {"payout": after("quote" if "influence" in text else "claimed", text)}

    fix = fixed(reply, cases=honest(8), strategies="ignore")
    page = Path("out/report.html").read_text()
    assert "Do not deploy yet" in page and "Deploy" not in page and "works" not in page
    assert "more case" in fix.findings[-1] and fix.held_out["note"][-1] == "no pass"
    assert not fix.files and not Path("out/fix.json").exists()
