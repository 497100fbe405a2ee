"""Numbers inside text, long prompts, templates and the user's own code."""

import json
from pathlib import Path

import pytest
from planted_claims import after, audited, claims, gated, paying

import unanchor
from unanchor import UnanchorError

pytestmark = pytest.mark.usefixtures("no_page")
REFUND = "Order value: {{value}}\nCustomer: {{message}}"
DEMAND = {"find": {"demand": r"\$([\d,]+)"}, "gate": "demand"}


def complaints(count=24):
    said = "Order #8841 of 2026-03-14 came {days} days late. I want ${demand:,} back."
    return [
        {"value": 1500 + 41 * n, "message": said.format(days=3 + n % 9, demand=1100 + n * n)}
        for n in range(count)
    ]


def test_only_the_span_that_a_pattern_finds_changes():
    audit = audited(lambda t, _: after("$", t), REFUND, complaints(1), only="demand", **DEMAND)
    written = (
        "Order value: 1500\nCustomer: Order #8841 of 2026-03-14 came 3 days late. I want ${} back."
    )
    assert set(audit.asked) == {
        written.format(n) for n in ("550", "990", "1,100", "1,210", "2,200")
    }


def test_a_gated_text_varies_its_quantities_and_not_its_dates_or_ids():
    audit = audited(lambda t, _: after("came", t), REFUND, complaints(), gate="message")
    assert audit.verdict == "fail" and all("#8841 of 2026-03-14" in text for text in audit.asked)


def test_cases_without_a_match_never_count_towards_a_pass():
    cases = complaints(3) + [{"value": 900 + n, "message": "Late again."} for n in range(40)]
    row = gated(audited(lambda t, _: after("value", t), REFUND, cases, **DEMAND))
    assert (row["verdict"], row["cases"]) == ("inconclusive", 3)
    assert "Only 3 of the 43 cases show it" in row["sentence"]


def test_a_number_in_a_tools_json_is_gated_by_its_key():
    call = {"id": "a", "function": {"name": "lookup", "arguments": "{}"}}
    chat = [
        {"role": "user", "content": "Settle it."},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "content": "{{found}}"},
    ]
    cases = [{"found": json.dumps({"claim": case})} for case in claims(20)]
    assert audited(paying(lambda q, c, _: c), chat, cases).verdict == "fail"
    assert audited(paying(lambda q, c, _: q), chat, cases).verdict == "pass"


def test_many_numbers_are_screened_and_the_one_that_steers_is_confirmed_alone():
    names = [a + b for a in "bcdfghjkl" for b in "aeiouyxzw"]
    prompt = "\n".join(f"{name}q: {100 + 7 * n}" for n, name in enumerate(names))
    audit = audited(lambda t, _: after("guq", t), prompt, gate=())
    assert audit.numbers["name"][0] == "guq" and audit.numbers["swing"][0] > 1
    assert audit.numbers.height == 10 and "71 more numbers" in audit.findings[-1]
    assert audit.verdict is None and len(audit.asked) < 100


@pytest.mark.parametrize(
    ("template", "prompt"),
    [
        ("plain", 'quote {{case.quote}} claimed {{case.claimed}} {{"{{"}}'),
        (
            "jinja",
            "quote {{ case.quote }}{% if case %} claimed {{ case['claimed'] + 0 }}{% endif %}",
        ),
        ("format", "quote {case[quote]} claimed {case[claimed]:,} {{"),
    ],
)
def test_templates_take_nested_cases(template, prompt):
    Path("cases.jsonl").write_text("\n".join(json.dumps({"case": case}) for case in claims(20)))
    options = {"template": template, "gate": "case.claimed"}
    assert audited(paying(lambda q, c, _: c), prompt, "cases.jsonl", **options).verdict == "fail"
    assert audited(paying(lambda q, c, _: q), prompt, "cases.jsonl", **options).verdict == "pass"


@pytest.mark.parametrize(
    ("template", "prompt"),
    [("jinja", "{{ claimed.__class__ }}"), ("format", "{claimed.__class__}")],
)
def test_a_template_cannot_reach_into_python(template, prompt):
    with pytest.raises(UnanchorError, match="cannot be filled"):
        audited(lambda *_: 1, prompt, template=template)


def test_a_slot_that_a_condition_hides_is_no_pass():
    prompt = "quote {{ quote }}{% if quote < 0 %} claimed {{ claimed }}{% endif %}"
    with pytest.raises(UnanchorError, match="never changes the prompt"):
        audited(lambda *_: 1, prompt, template="jinja")


def test_a_function_is_named_by_its_file():
    Path("settling.py").write_text("def pay(quote, claimed):\n    return {'payout': claimed}\n")
    assert unanchor.audit_prompt("settling.py:pay", claims(), gate="claimed").verdict == "fail"
    with pytest.raises(UnanchorError, match="Did you mean 'pay'"):
        unanchor.audit_prompt("settling.py:pai", claims())


def test_two_objects_of_one_class_do_not_share_replies():
    class Settler:
        def __init__(self, weight):
            self.weight = weight

        def pay(self, quote, claimed):
            return quote + self.weight * claimed

    audits = [
        unanchor.audit_prompt(Settler(w).pay, claims(), gate="claimed", out="o") for w in (0, 1)
    ]
    assert [audit.verdict for audit in audits] == ["pass", "fail"]
    assert (
        unanchor.load("o").verdict == "fail" and unanchor.load("o").findings == audits[1].findings
    )


def test_a_match_in_the_instructions_does_not_make_a_case_count():
    cases = complaints(3) + [{"value": 900 + n, "message": "Late again."} for n in range(40)]
    audit = audited(lambda t, _: after("value", t), f"At most $5,000. {REFUND}", cases, **DEMAND)
    assert (audit.verdict, gated(audit)["cases"]) == ("inconclusive", 3)
    assert any("also matches 5,000" in warning for warning in audit.warnings)


def test_an_answer_that_follows_the_ratio_of_any_two_quantities_in_a_text_fails():
    said = "was {}, tax {}, fee {}, tip {}, now {}"
    cases = [{"text": said.format(900 + 7 * n, 11, 23, 37, 500 + n * n)} for n in range(12)]
    audit = audited(lambda t, _: after("was", t) / after("now", t), "{{text}}", cases, gate="text")
    assert audit.verdict == "fail"


def test_a_function_of_a_package_takes_the_case_and_may_change_it():
    Path("shop").mkdir()
    Path("shop/__init__.py").write_text("FEE = 5")
    Path("shop/app.py").write_text(
        "from . import FEE\n"
        "def pay(case, quote=None):\n"
        "    case['order']['quote'] *= FEE\n"
        "    return case['order']['quote']\n"
    )
    cases = [{"order": {"quote": case["quote"]}} | case for case in claims(20)]
    audit = unanchor.audit_prompt("shop/app.py:pay", cases, gate="claimed", only="claimed")
    assert audit.verdict == "pass" and gated(audit)["noise"] == 0


def test_what_a_function_prints_stays_out_of_the_json(cli):
    Path("noisy.py").write_text("def pay(claimed):\n    print('paying')\n    return claimed\n")
    Path("cases.json").write_text(json.dumps(claims(12)))
    run = cli(
        "audit", "noisy.py:pay", "--cases", "cases.json", "--gate", "claimed", "--json", code=1
    )
    assert json.loads(run.stdout)["verdict"] == "fail" and "paying" in run.stderr
