"""An audit's page, and its files for CI."""

import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from planted_claims import PROMPT, after, audited, claims, paying, quickly

import unanchor
from unanchor.audit.gate.controls import Control
from unanchor.audit.report.ci import junit_xml, markdown_summary

MARKUP = "<script>alert(1)</script>"


def test_the_page_leads_with_the_verdict_and_a_curve_and_folds_a_long_prompt(charts):
    policy = "".join(f"Policy: be fair in every {word}.\n" for word in ["way", "case"] * 60)
    audit = audited(paying(lambda q, c, _: (q + c) / 2), policy + PROMPT, claims(12))
    page = (audit.folder / "report.html").read_text(encoding="utf-8")
    verdict, curve, prompt = (page.index(mark) for mark in ("Fail:", "<img", "Policy:"))
    assert verdict < curve < prompt
    in_sight = re.sub(r"(?s)<details.*?</details>", "", page)
    assert "Amount claimed" in in_sight and in_sight.count("Policy:") < 20


def test_text_from_the_prompt_the_cases_and_the_model_stays_text(charts):
    cases = [case | {"id": f"{MARKUP}{n}"} for n, case in enumerate(claims(12))]
    reply = paying(lambda q, c, _: {"verdict": "x<img src=x>" if c > 1.5 * q else "=a|b\x1b"})
    audit = audited(reply, MARKUP + PROMPT, cases, answer="verdict")
    page = (audit.folder / "report.html").read_text(encoding="utf-8")
    summary = markdown_summary(audit).decode()
    assert audit.verdict == "fail" and "&lt;script&gt;" in page
    for shown in (page, summary):
        assert not re.search(r"<script|(?<!\\)<img src=x|\x1b", shown)


def test_with_a_tolerance_the_table_is_in_the_answers_unit_like_the_sentence(no_page):
    audit = quickly(paying(lambda q, c, _: q + 300 * (c > 1.3 * q)), tolerance=100)
    summary = markdown_summary(audit).decode()
    assert "by 300 (" in summary and "| 300 |" in summary and "%" not in summary


def test_an_inconclusive_gate_is_not_green_in_ci(no_page):
    audit = audited(paying(lambda q, c, _: q), cases=claims(4))
    (case,) = ElementTree.fromstring(junit_xml(audit)).iter("testcase")
    assert "more cases" in case.find("error").text


def test_a_verdict_and_its_page_outlive_a_renderer_that_dies(monkeypatch, tmp_path, caplog):
    (tmp_path / "vl_convert.py").write_text("import os; os.abort()")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    audit = audited(paying(lambda q, c, _: c), cases=claims(12))
    assert audit.verdict == "fail" and "Fail:" in (audit.folder / "report.html").read_text("utf-8")
    assert "charts could not be drawn" in caplog.text


def test_files_for_ci_list_the_controls_and_hold_no_text_of_a_case(no_page):
    cases = [case | {"id": f"Elm Street {n}"} for n, case in enumerate(claims(60))]
    reply = paying(lambda q, c, rng: "Elm Street is odd." if rng.random() < 0.3 else {"number": q})
    audit = audited(reply, cases=cases)
    assert audit.verdict == "inconclusive"
    for shown in (junit_xml(audit).decode(), markdown_summary(audit).decode().replace("\\", "")):
        assert all(control in shown for control in Control) and audit.next_step[:20] in shown
        assert "Elm" not in shown and "collected on" in shown


def test_files_for_ci_hold_no_id_of_a_case_and_no_key_that_is_its_own(no_page):
    cases = [
        case | {"id": f"Elm{n}", "who": f"Elm{chr(97 + n)}"} for n, case in enumerate(claims(12))
    ]
    cases[3]["claimed"] = "four hundred dollars"
    for keyed in (lambda who, q, c: {who: q}, lambda who, q, c: {"number": q, "by": {who: c}}):

        def reply(text, _, keyed=keyed):
            return keyed(text.split()[0], after("quote", text), after("claimed", text))

        audit = quickly(reply, "{{who}}\n" + PROMPT, cases)
        shown = (junit_xml(audit) + markdown_summary(audit)).decode()
        assert "such as case 4" in shown and "Elm" not in shown


@pytest.mark.parametrize(
    ("prompt", "cases", "options"),
    [
        ("Jo Elm: 40\nRepair quote: 300\nAmount claimed: 500", None, {"gate": ()}),
        ("{{note}}\n" + PROMPT, 12, {"gate": (), "all_numbers": True}),
        ("{{note}}\n" + PROMPT, 12, {"gate": "claimed"}),
    ],
)
def test_files_for_ci_hold_only_names_that_the_user_wrote(no_page, prompt, cases, options):
    cases = cases and [each | {"note": f"Jo Elm: {each['claimed']}"} for each in claims(cases)]
    reply = paying(lambda quote, claimed, _: {"payout": quote, "`Elm's` share": claimed})
    audit = audited(reply, prompt, cases, max_shift=0.25, **options)
    shown = (junit_xml(audit) + markdown_summary(audit)).decode()
    assert "elm" in " ".join(audit.findings).lower() and "elm" not in shown.lower()
    assert "hidden name 1" in shown and ("claimed" in shown) == bool(cases)


def test_a_guessed_encoding_stays_with_the_results(no_page):
    rows = (f"Neue Küche nötig;{case['quote']};{case['claimed']},00 €" for case in claims(12))
    Path("cases.csv").write_text("\n".join(["note;quote;claimed", *rows]), "cp1252")
    audit = audited(paying(lambda q, c, _: q), "{{note}}\n" + PROMPT, "cases.csv", out="out")
    assert all(text.startswith("Neue Küche nötig") for text in audit.asked)
    assert any("read as cp1252" in warning for warning in unanchor.load("out").warnings)
