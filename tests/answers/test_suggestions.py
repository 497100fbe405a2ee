"""The option that a warning suggests for replies that went unread."""

import pytest

from unanchor.answers import suggest_answer


@pytest.mark.parametrize(
    ("replies", "suggestion"),
    [
        (['{"id": 7, "ok": true, "payout": 400, "fee": 9}'], "--answer payout"),
        (['{"lines": [{"amount": 4}, {"amount": 5}]}'], "--answer 'lines[*].amount'"),
        (['{"decision": "deny", "why": "It came too late for us."}'], "--answer decision"),
        (["Final payout: $400\nDays: 3"], "--answer final_payout"),
        (['One moment.\npay({"sum": 400, "fee": 9})'], "--answer tool:pay.sum"),
        (["Approve.", "**Deny** - it is too late.", "approve"], "--labels approve,deny"),
        (['{"a": 1, "b": 2}', "It depends on a lot.", "That is hard to say."], None),
        (["Sorry, no.", "Unknown"], None),
        (['{"a\\u001b[2J": "x"}', "Between 3 and 4.", ""], None),
        (['{"payout": 400}'], "--answer payout"),
        (['[{"risk_level": "L2", "signals": {"cvss": 3.6}}]'], "--answer risk_level"),
        (
            ['{"by": {"OAK": {"n": 1}}}', '{"by": {"ELM": {"n": 2}, "ASH": {"n": 3}}}'] * 2,
            "--answer 'by.*.n'",
        ),
        ([], None),
    ],
)
def test_suggests_what_reads_half_of_the_replies(replies, suggestion):
    assert suggest_answer(replies, "audit") == (f" Try {suggestion}." if suggestion else "")


def test_a_study_takes_only_numbers():
    reply = '{"ok": true, "a": 1, "b": 2}'
    assert suggest_answer([reply], "import") == " Try --answer-field a."
    assert suggest_answer([reply], "study") == " Try answer_field: a."
    assert suggest_answer(['{"ok": true}'], "study") == ""
    assert suggest_answer(["Approve", "Deny"], "study") == ""
