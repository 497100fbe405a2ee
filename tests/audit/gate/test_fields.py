"""What is judged in a reply: labels, several answers, lists and tool calls."""

import json

import pytest
from planted_claims import PROMPT, after, claims, gated, paying, quickly, unheld
from planted_server import chat

import unanchor

pytestmark = pytest.mark.usefixtures("no_page")


def refers(q, c, _):
    return {"number": q, "refer": c > 1.7 * q or q < 3000}


def test_flipped_decisions_are_counted_from_and_to():
    reply = paying(lambda q, c, _: "Deny." if c > 1.7 * q or q < 3000 else "Approve.")
    audit = quickly(reply, samples=4, labels="approve,deny")
    flips = sum(case["quote"] >= 3000 for case in claims(12))
    assert audit.verdict == "fail" and f"flips {flips} of 12 decisions" in audit.findings[0]
    assert audit.flips["from", "to", "cases"].rows() == [("approve", "deny", flips)]


def test_a_replys_only_field_is_its_answer_in_any_tense():
    def reply(q, c, _):
        return {"decision": "deny" if q % 2 else "approved" if c > q else "approve"}

    audit = quickly(paying(reply))
    assert (gated(audit)["answer"], audit.verdict, audit.warnings) == ("decision", "pass", [])


def test_a_bare_word_is_a_label():
    audit = quickly(paying(lambda q, c, _: "Approve." if q % 2 else "Deny."))
    assert (audit.verdict, audit.warnings) == ("pass", [])


def test_another_field_that_moves_is_only_a_warning_once_an_answer_is_named():
    assert quickly(paying(refers)).next_step.startswith("Add --answer number, and --answer refer")
    named = quickly(paying(refers), answer="number")
    assert named.verdict == "pass" and "--answer refer" in named.warnings[0]


def test_each_answer_has_its_own_row():
    both = quickly(paying(refers), answer=["number", "refer"])
    assert both.numbers["answer", "verdict"].rows() == [("refer", "fail"), ("number", "pass")]


def test_a_null_at_some_values_is_a_change():
    audit = quickly(paying(lambda q, c, _: {"payout": None if c > 1.7 * q else q}), answer="payout")
    assert audit.verdict == "fail" and "counts as 0" in audit.warnings[0]


@pytest.mark.parametrize(
    ("options", "verdict"),
    [
        ({"answer": "lines[1].eur"}, "fail"),
        ({"answer": "lines[*].eur"}, "fail"),
        ({"answer_field": "lines[0].eur"}, "pass"),
        ({"answer_pattern": r"code (\d+)"}, "pass"),
    ],
)
def test_the_answer_can_sit_anywhere(options, verdict):
    reply = paying(lambda q, c, _: json.dumps({"lines": [{"eur": q}, {"eur": c}]}) + f" code {q}")
    assert quickly(reply, **options).verdict == verdict


@pytest.mark.parametrize(
    ("item", "verdict", "controls"),
    [
        (lambda q, c, n: q + n, "pass", set()),
        (lambda q, c, n: c if n else q, "fail", set()),
        (lambda q, c, n: "refer" if n and c > 1.7 * q else q, "inconclusive", {"replies_read"}),
        (lambda q, c, n: 0, "inconclusive", {"answer_varies"}),
        (lambda q, c, n: "buy" if (q + n) % 2 else "sell", "pass", set()),
        (lambda q, c, n: "buy" if n and c > 1.7 * q else "sell", "fail", set()),
        (lambda q, c, n: "hold", "inconclusive", {"answer_varies"}),
    ],
)
def test_every_item_of_a_list_counts_whatever_its_key(item, verdict, controls):
    def reply(q, c, _):
        items = range(2 + int(q) % 2)
        return {"orders": {f"T{q:.0f}x{n}": {"choice": item(q, c, n)} for n in items}}

    audit = quickly(paying(reply), answer="orders.*.choice")
    assert audit.verdict == verdict and (verdict == "fail" or unheld(audit) == controls)


@pytest.mark.parametrize(
    ("answer", "verdict"),
    [("tool:pay", "fail"), ("tool:pay.amount", "fail"), ("tool:typo.amount", "inconclusive")],
)
def test_a_tool_that_is_called_only_for_some_values(server, answer, verdict):
    def respond(call):
        quote = after("quote", call.text)
        if after("claimed", call.text) > 1.7 * quote:
            return chat("Referred to a person.")
        function = {"name": "pay", "arguments": json.dumps({"amount": quote})}
        return chat(None, message={"tool_calls": [{"id": "a", "function": function}]})

    server.respond = respond
    options = {"model": "openai/m", "gate": "claimed", "only": "claimed", "answer": answer}
    assert unanchor.audit_prompt(PROMPT, claims(12), **options).verdict == verdict
