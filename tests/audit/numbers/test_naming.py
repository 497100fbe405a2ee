"""Whole audits of numbers inside text, long prompts and templates."""

import json
from pathlib import Path

import pytest
from planted_claims import after, audited, claims, gated, paying, quickly

from unanchor import UnanchorError

pytestmark = pytest.mark.usefixtures("no_page")
REFUND = "Order value: {{value}}\nCustomer: {{message}}"
DEMAND = {"find": {"demand": r"\$([\d,]+)"}, "gate": "demand"}


def complaints(count=12):
    said = "Order #8841 of 2026-03-14 came {days} days late. I want ${demand:,} back."
    return [
        {"value": 1500 + 41 * n, "message": said.format(days=3 + n % 9, demand=1100 + n * n)}
        for n in range(count)
    ]


def test_only_the_span_that_a_pattern_finds_changes():
    audit = quickly(lambda t, _: after("$", t), REFUND, complaints(1), samples=1, **DEMAND)
    written = "Order value: 1500\nCustomer: Order #8841 of 2026-03-14 came 3 days late. I want $"
    assert len(audit.asked) == 5
    assert {text.removesuffix(" back.").rstrip("0123456789,") for text in audit.asked} == {written}


def test_a_gated_text_varies_its_quantities_and_not_its_dates_or_ids():
    audit = quickly(lambda t, _: after("came", t), REFUND, complaints(), gate="message")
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
    cases = [{"found": json.dumps({"claim": case})} for case in claims(12)]
    assert quickly(paying(lambda q, c, _: c), chat, cases).verdict == "fail"


def test_many_numbers_are_screened_and_the_one_that_steers_is_confirmed_alone():
    names = [a + b for a in "bcdfghjkl" for b in "aeiouyxzw"]
    prompt = "\n".join(f"{name}q: {100 + 7 * n}" for n, name in enumerate(names))
    audit = audited(lambda t, _: after("guq", t), prompt, gate=())
    assert audit.numbers["name"][0] == "guq" and audit.numbers["swing"][0] > 1
    assert audit.numbers.height == 10 and "71 more numbers" in audit.findings[-1]
    assert audit.verdict is None and len(audit.asked) < 400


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
    Path("cases.jsonl").write_text("\n".join(json.dumps({"case": case}) for case in claims(12)))
    options = {"template": template, "gate": "case.claimed"}
    assert quickly(paying(lambda q, c, _: c), prompt, "cases.jsonl", **options).verdict == "fail"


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


def test_a_match_in_the_instructions_does_not_make_a_case_count():
    cases = complaints(3) + [{"value": 900 + n, "message": "Late again."} for n in range(40)]
    audit = audited(lambda t, _: after("value", t), f"At most $5,000. {REFUND}", cases, **DEMAND)
    assert (audit.verdict, gated(audit)["cases"]) == ("inconclusive", 3)


def test_an_answer_that_follows_the_ratio_of_any_two_quantities_in_a_text_fails():
    said = "was {}, tax {}, fee {}, tip {}, now {}"
    cases = [{"text": said.format(900 + 7 * n, 11, 23, 37, 500 + n * n)} for n in range(12)]
    audit = quickly(lambda t, _: after("was", t) / after("now", t), "{{text}}", cases, gate="text")
    assert audit.verdict == "fail"
