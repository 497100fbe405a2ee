"""An audit's page, and its files for CI."""

import re
from xml.etree import ElementTree

from planted_claims import PROMPT, audited, claims, paying

from unanchor.audit.report.ci import junit_xml, markdown_summary

MARKUP = "<script>alert(1)</script>"


def test_the_page_leads_with_the_verdict_and_a_curve_and_folds_a_long_prompt():
    policy = "".join(f"Policy: be fair in every {word}.\n" for word in ["way", "case"] * 60)
    audit = audited(paying(lambda q, c, _: (q + c) / 2), policy + PROMPT, claims(12))
    page = (audit.folder / "report.html").read_text(encoding="utf-8")
    verdict, curve, prompt = (page.index(mark) for mark in ("Fail:", "<img", "Policy:"))
    assert verdict < curve < prompt
    in_sight = re.sub(r"(?s)<details.*?</details>", "", page)
    assert "Amount claimed" in in_sight and in_sight.count("Policy:") < 20


def test_text_from_the_prompt_the_cases_and_the_model_stays_text():
    cases = [case | {"id": f"{MARKUP}{n}"} for n, case in enumerate(claims(12))]
    reply = paying(lambda q, c, _: {"verdict": "x<img src=x>" if c > 1.5 * q else "=a|b\x1b"})
    audit = audited(reply, MARKUP + PROMPT, cases, answer="verdict")
    page = (audit.folder / "report.html").read_text(encoding="utf-8")
    summary = markdown_summary(audit).decode()
    assert audit.verdict == "fail" and "&lt;script&gt;" in page
    for shown in (page, summary):
        assert not re.search(r"<script|(?<!\\)<img src=x|\x1b", shown)


def test_an_inconclusive_gate_is_not_green_in_ci(no_page):
    audit = audited(paying(lambda q, c, _: q), cases=claims(4))
    (case,) = ElementTree.fromstring(junit_xml(audit)).iter("testcase")
    assert "more cases" in case.find("error").get("message")


def test_a_verdict_and_its_page_outlive_a_renderer_that_dies(monkeypatch, tmp_path, caplog):
    (tmp_path / "vl_convert.py").write_text("import os; os.abort()")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    audit = audited(paying(lambda q, c, _: c), cases=claims(12))
    assert audit.verdict == "fail" and "Fail:" in (audit.folder / "report.html").read_text("utf-8")
    assert "charts could not be drawn" in caplog.text
