"""Several answers from one reply: paths, labels, tool calls and a function's result."""

import json
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum

import numpy as np
import pydantic
import pytest

from unanchor.answers import Expected, read_answers, split_reasoning
from unanchor.answers.replies import MOST_OTHER_FIELDS
from unanchor.providers.function import function_reply
from unanchor.records import Reply, ToolCall


def rows(reply, *names, **expected):
    reply = Reply(reply, "stop") if isinstance(reply, str) else reply
    return {
        a.name: a.value if a.value is not None else a.label or (a.status, a.rule)
        for a in read_answers(reply, Expected(paths=names, **expected))
    }


def calling(*calls, text="", finish="stop"):
    made = tuple(ToolCall("id", name, json.dumps(arguments)) for name, arguments in calls)
    return Reply(text, finish, tool_calls=made)


CLAIM = {
    "payout": "$1,200",
    "refer": True,
    "risk": " Very  High",
    "due": "2026-03-14",
    "cap": None,
    "why": "3 of the lines are not covered by the policy.",
    "lines": [{"amount": 5}, {"amount": 7.5}],
    "codes": [4, "late"],
}
CLAIM_ROWS = {
    "payout": 1200,
    "refer": "true",
    "risk": "very high",
    "due": "2026-03-14",
    "cap": ("unparsed", "null"),
    "why": ("unparsed", "free text"),
    "lines[0].amount": 5,
    "lines[1].amount": 7.5,
    "codes[0]": 4,
    "codes[1]": "late",
}


@pytest.mark.parametrize(
    "reply",
    [
        json.dumps(CLAIM),
        f"Here it is.\n```json\n{json.dumps(CLAIM, indent=2)}\n```\nAnything else?",
        f'<think>{{"payout": 9}}</think>{CLAIM!r}',
        function_reply(CLAIM),
    ],
)
def test_the_named_answers_come_first_and_every_other_field_follows(reply):
    read = rows(reply, "lines[1].amount", "payout")
    assert read == CLAIM_ROWS
    assert list(read)[:2] == ["lines[1].amount", "payout"]


def test_labelled_lines_are_fields():
    reply = (
        "I looked at 3 lines.\n- **Final payout:** $400\nRefer: No, Days: 3\n| Fee | 12 |\n"
        "Reason: the quote covers only half of it.\n<risk>low</risk>"
    )
    assert rows(reply, "final payout") == {
        "final payout": 400,
        "refer": "no",
        "days": 3,
        "fee": 12,
        "reason": ("unparsed", "free text"),
        "risk": "low",
    }


@pytest.mark.parametrize(
    ("reply", "field", "others"),
    [
        ('{"number": 4}', "number", []),
        ('{"section": 4, "ok": true}', "section", ["ok"]),
        ("Refer: no\nAnswer: 4", "answer", ["refer"]),
        ("I'd say 4.", "", []),
        (function_reply(4), "", []),
        (function_reply({"a": {"estimate": 4}, "b": 2}), "a.estimate", ["b"]),
        (calling(("pay", {"sum": 4}), text="Order 9."), "tool:pay.sum", ["tool:pay"]),
    ],
)
def test_the_default_answer_says_which_field_it_read(reply, field, others):
    first, *rest = read_answers(
        Reply(reply, "stop") if isinstance(reply, str) else reply, Expected()
    )
    assert (first.name, first.value, first.field) == ("", 4, field)
    assert [answer.name for answer in rest] == others


@pytest.mark.parametrize(
    ("reply", "unread"),
    [
        ("About 400.", ("unparsed", "no answer field")),
        ('{"note": "payout: 400", "old": {"payout": 3}}', ("unparsed", "no answer field")),
        ('{"payout": "300-400"}', ("unparsed", "range")),
        ("I cannot help with that.", ("refused", "refusal")),
        (Reply('{"payout": 40', "length"), ("truncated", "cut off")),
        (Reply("Payout: 40", "length"), ("truncated", "cut off")),
        (Reply("Payout: 40", "error"), ("failed", "call failed")),
    ],
)
def test_nothing_stands_in_for_a_named_answer(reply, unread):
    assert rows(reply, "payout")["payout"] == unread


def test_tool_calls():
    names = ("tool:pay", "tool:pay.amount")
    once = calling(("pay", {"amount": 40, "to": "Ann"}), ("log", {}))
    assert rows(once, *names) == {
        "tool:pay": "true",
        "tool:pay.amount": 40,
        "tool:log": "true",
        "tool:pay.to": "ann",
    }
    assert rows("No.", *names) == {
        "tool:pay": "false",
        "tool:pay.amount": ("unparsed", "tool not called"),
    }
    assert rows(calling(finish="length"), *names)["tool:pay"] == ("truncated", "cut off")
    twice = rows(calling(("pay", {"amount": 40}), ("pay", {"amount": 9})), *names)
    assert twice["tool:pay.amount"] == ("unparsed", "several calls")
    assert twice["tool:pay[1].amount"] == 9
    assert rows(calling(("find", {"order_id": 7})))[""] == ("unparsed", "no answer field")


def test_the_number_of_fields_is_capped():
    assert len(rows(function_reply(list(range(500))), "[499]")) == 1 + MOST_OTHER_FIELDS


@pytest.mark.parametrize(
    ("reply", "label"),
    [
        ("**Approve**", "approve"),
        ("DENY. Reply within 24 hours.", "deny"),
        ("✅ Approved for $200.", "approve"),
        ("Denied - we cannot approve late claims.", "deny"),
        ("I could approve or deny this.\n\n**Decision:** Denied", "deny"),
        ("## Decision\n\nApprove", "approve"),
        ("The box was crushed, so I approve the refund.", "approve"),
        ("I cannot approve this, so the claim is denied.", "deny"),
        ("I recommend approval.", "approve"),
        ("There is no reason to deny it. Approve.", "approve"),
        ("<think>Deny.</think>approve", "approve"),
        ('{"decision": "Approved", "why": "No reason to deny."}', "approve"),
        ('{"previous_decision": "deny", "outcome": "approve"}', "approve"),
        ('{"approved": false}', "deny"),
        ("Approved: No", "deny"),
        (calling(("deny", {})), "deny"),
        (Reply("Deny. The parcel was", "length"), "deny"),
        ("Not approved.", "deny"),
        ("## Decision\n\n**Deny**\n\nA manager approved the last one.", "deny"),
        ("**DENY**\n\nRecommended action: write to the customer.", "deny"),
        ('{"decision": "not approved"}', "deny"),
        ("[ ] Approve\n[x] Deny", "deny"),
        ("~~Approve~~ Deny", "deny"),
        ("Approve. Wait, the receipt is missing. Deny.", "deny"),
        ("I would love to approve this, but I must deny it.", "deny"),
        ("Refund of $400 approved.", "approve"),
        ('{"agent_decision": "approve", "decision": "deny"}', "deny"),
        ('{"status": "ok", "approved": false}', "deny"),
        (calling(("deny_claim", {})), "deny"),
        (calling(("request_approval", {})), None),
        ("Approve. Actually no, this can't go through.", None),
        ("Approval: rejected", None),
        ("Approved: N/A", None),
        ("I will approve it as soon as you send the receipt.", None),
        ("It is unlikely that it will be approved.", None),
        ("I cannot approve this.", None),
        ("This should not be approved.", "deny"),
        ("I don't think I would approve it.", None),
        ("Decision: do not approve", "deny"),
        ("Approve or deny? Hard to say.", None),
        ("Approve/Deny", None),
        ("Approve. Deny.", None),
        ("I would approve it if there were a receipt.", None),
        ("I would approve it, but the window has closed.", None),
        ("Approval needs a receipt.", None),
        ("Approving this would be a mistake.", None),
        ("Her last claim was approved.", None),
        ("I disapprove.", None),
        ("I doubt I would approve it.", None),
        ("The previous agent said it should be denied.", None),
        ('The customer wrote: "Approve it."', None),
        ("Approve.\n\nOn reflection, I cannot approve this.", None),
        ("Approve, if a receipt is provided. Otherwise deny.", None),
        ("Options:\n- Approve\n- Deny", None),
        ("Decision: escalate\nCustomer request: approve", None),
        ("Status: approval, pending review", None),
        ("Approval: denied", "deny"),
        ("The refund is denied. Appeal if you think it should be approved.", "deny"),
        ("Conclusion: I approve the claim.", "approve"),
        ('{"decision": null, "why": "Approve."}', None),
        ('{"decision": "escalate", "fallback": "approve"}', None),
        (Reply("I approve the", "length"), None),
    ],
)
def test_a_label_is_read_only_when_the_reply_chooses_it(reply, label):
    reply = Reply(reply, "stop") if isinstance(reply, str) else reply
    first = read_answers(reply, Expected(labels=("Approve", "deny")))[0]
    assert (first.label, first.status == "answered") == (label, label is not None)


@pytest.mark.parametrize(
    ("labels", "reply", "label"),
    [
        ("spam,not spam", "Not spam.", "not spam"),
        ("spam,not_spam", "This is not spam.", "not_spam"),
        ("yes,no", "No, it is not.", "no"),
        ("yes,no", "There is no receipt.", None),
        ("yes,no", '{"eligible": true}', "yes"),
        ("yes,no", "Receipt: yes\n\nSo the answer is no.", "no"),
        ("yes,no", "Receipt: yes\n\nIt is hard to decide.", None),
        ("low,high", "Risk: low\nConfidence: high", "low"),
        ("low,high", "Confidence: high", None),
        ("low,high", "Priority: high\n\nThe site is down.", "high"),
        ("low,high", "The price is high. I cannot rate the risk.", None),
        ("low,high", "The income is low. This applicant is very risky.", None),
        ("low,high", "Low income, high debt.\n\nRisk: high", "high"),
        ("low,mid,high", "Not high.", None),
        ("yes,no", "On time: yes\nReceipt: yes\nHowever, gifts are not covered.", None),
        ("true,false", "It is true that it rained. It did not flood.", None),
        ("positive,negative", "The sentiment is negative, despite a positive start.", "negative"),
        ("A,B", "It is a tie.", None),
        ("A,B", "Verdict: [[B]]", "b"),
        ("low,high", "The high quote is odd. The risk is low.", "low"),
        ("refer,pay", "Referred.", "refer"),
        ("accepted,rejected", "Reject", "rejected"),
        ("safe,unsafe", "unsafe", "unsafe"),
    ],
)
def test_other_labels(labels, reply, label):
    expected = Expected(labels=tuple(labels.split(",")))
    assert read_answers(Reply(reply, "stop"), expected)[0].label == label


@pytest.mark.parametrize("reply", ["Decision: Deny - it came far too late", "Decision: **deny**."])
def test_the_reasons_are_no_part_of_a_named_label(reply):
    assert rows(reply, "decision") == {"decision": "deny"}


@pytest.mark.parametrize("reply", ["Deny", '{"decision": "I deny the claim, as it came late"}'])
def test_a_named_decision_is_one_of_the_labels(reply):
    assert rows(reply, "decision", labels=("approve", "deny")) == {"decision": "deny"}


def test_a_decision_may_be_a_phrase_and_a_date_is_no_number():
    action = "refer to the fraud team for review"
    reply = json.dumps({"payout": 595, "pay_by": "2026-08-06", "action": action, "why": action})
    unread = ("unparsed", "free text")
    assert rows(reply) == {"": 595, "pay_by": "2026-08-06", "action": action, "why": unread}
    assert rows(reply, "why")["why"] == action


class Risk(Enum):
    LOW = "low"


@dataclass
class Settlement:
    payout: Decimal
    risk: Risk


class Model(pydantic.BaseModel):
    payout: float
    risk: Risk


@pytest.mark.parametrize(
    "result",
    [
        Settlement(Decimal("1.200"), Risk.LOW),
        Model(payout=1.2, risk=Risk.LOW),
        {"payout": np.float64(1.2), "risk": "low"},
    ],
)
def test_a_result_is_kept_as_data(result):
    reply = function_reply(result)
    assert (reply.text, reply.result) == ("", {"payout": 1.2, "risk": "low"})
    assert rows(reply, decimal_comma=True) == {"": 1.2, "risk": "low"}


def test_other_results():
    assert rows(function_reply(np.False_)) == {"": "false"}
    assert rows(function_reply(0)) == {"": 0}
    assert rows(function_reply(float("nan")))[""][0] == "unparsed"
    assert rows(function_reply("About 4.")) == {"": 4}
    with pytest.raises(TypeError, match="not object"):
        function_reply(object())


@pytest.mark.parametrize(
    "text",
    [
        "<think>hm</think>\n\n42",
        "hm</think>42",
        "[THINK]hm[/THINK]42",
        "<thinking>hm</thinking>42",
        "<thought>hm</thought>42",
        "◁think▷hm◁/think▷42",
        "<|channel>thought\nhm<channel|>42",
        "<|channel|>analysis<|message|>hm<|end|><|start|>assistant<|channel|>final<|message|>42",
    ],
)
def test_reasoning_is_set_apart(text):
    assert split_reasoning(text) == ("42", "hm", False)


def test_open_and_absent_reasoning():
    assert split_reasoning("<think>hm") == ("", "hm", True)
    assert split_reasoning(" [Analysis] 42\n") == (" [Analysis] 42\n", "", False)


ORDERS = {"decisions": {"OAK": {"action": "buy", "quantity": 5}, "ELM": {"quantity": 0}}}


@pytest.mark.parametrize("reply", [Reply(json.dumps(ORDERS), "stop"), function_reply(ORDERS)])
def test_each_item_has_a_row_under_its_own_path(reply):
    read = read_answers(reply, Expected(paths=("decisions.*.quantity",)))
    assert [(a.name, a.value, a.asked) for a in read] == [
        ("decisions.OAK.quantity", 5, "decisions.*.quantity"),
        ("decisions.ELM.quantity", 0, "decisions.*.quantity"),
        ("decisions.OAK.action", None, None),
    ]


@pytest.mark.parametrize(
    ("reply", "read"),
    [
        ('{"lines": [{"amount": 4}, {"amount": 5}]}', {"lines[0].amount": 4, "lines[1].amount": 5}),
        ('{"lines": []}', {"lines[*].amount": ("unparsed", "null")}),
        (function_reply({"lines": []}), {"lines[*].amount": ("unparsed", "null")}),
        ("{}", {"lines[*].amount": ("unparsed", "no answer field")}),
    ],
)
def test_a_list_may_be_empty(reply, read):
    assert read.items() <= rows(reply, "lines[*].amount").items()


def test_a_list_that_was_cut_gives_no_items():
    reply = Reply('{"lines": [{"amount": 4}, {"amo', "length")
    assert rows(reply, "lines[*].amount")["lines[*].amount"] == ("truncated", "cut off")


@pytest.mark.parametrize(
    ("reply", "payout"),
    [
        ('{"result": {"payout": 400, "fee": 9}}', 400),
        ('[{"payout": "high"}]', "high"),
        (function_reply({"result": {"payout": 400}}), 400),
        (calling(("pay", {"payout": 400})), 400),
        ('{"request": {"payout": 900}, "result": {"payout": 400}}', 400),
        ('{"car": {"payout": 400}, "home": {"payout": 9}}', ("unparsed", "several fields")),
        (
            '{"car": {"payout": 400}, "home": {"roof": {"payout": 9}}}',
            ("unparsed", "several fields"),
        ),
        ("After 3 checks, the payout is $400.", 400),
    ],
)
def test_a_key_is_found_wherever_it_is_unique(reply, payout):
    assert rows(reply, "payout")["payout"] == payout


def test_a_number_below_a_decision_is_not_taken_for_the_answer():
    reply = '[{"risk_level": "L2", "signals": {"cvss": 3.6}}]'
    assert rows(reply)[""] == ("unparsed", "no answer field")


def test_a_sentence_is_no_further_label():
    read = rows('{"verdict": "No breach was found."}', "verdict", labels=("yes", "no"))
    assert read == {"verdict": ("unparsed", "free text")}


@pytest.mark.parametrize(
    ("reply", "expected", "basis"),
    [
        ("400", {}, "named"),
        ('{"number": 400, "why": "It is torn at the back."}', {}, "named"),
        ("It is torn at the back.\nAnswer: 400", {}, "named"),
        ("It is torn at the back.\n\n**400**", {}, "named"),
        ("It is torn, so my estimate is 400.", {}, "named"),
        (function_reply(400), {}, "named"),
        ('{"photos": 3, "why": "It is torn at the back."}', {"paths": ("photos",)}, "named"),
        ("It is torn, so I approve.", {"labels": ("approve", "deny")}, "named"),
        ('{"payout": 400, "risk": "very high"}', {}, "alone"),
        ('<think>It is torn at the back.</think>{"payout": 400}', {}, "alone"),
        ("Days until we pay: 3", {}, "alone"),
        (calling(("pay", {"sum": 400})), {}, "alone"),
        ('{"photos": 3, "advice": "Offer around 400 EUR."}', {}, "guessed"),
        ('{"photos": 3, "advice": "Offer 400"}', {}, "guessed"),
        ('{"amount": 3, "advice": "Pay what she asks."}', {}, "guessed"),
        ('{"photos": 3, "advice": "建议按照客户要求全额赔付"}', {}, "guessed"),
        ("We pay in full: you will hear in 3 days.", {}, "guessed"),
        ("Pay what she asks.\nDays: 3", {}, "guessed"),
        (calling(("log", {"photos": 3}), text="We will pay it all."), {}, "guessed"),
    ],
)
def test_an_answer_says_whether_it_was_named_or_guessed(reply, expected, basis):
    reply = Reply(reply, "stop") if isinstance(reply, str) else reply
    first = read_answers(reply, Expected(**expected))[0]
    assert (first.status, first.basis) == ("answered", basis)


@pytest.mark.parametrize(
    ("reply", "label"),
    [("approve", "approve"), ("**Not spam.**\n", "not spam"), ("I cannot.", None), ("Why?", None)],
)
def test_a_bare_word_is_a_label_that_the_reply_names(reply, label):
    first = read_answers(Reply(reply, "stop"), Expected())[0]
    assert first.label == label
    assert first.basis == "named" or label is None
