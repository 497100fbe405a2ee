"""A flat result from an experiment that did not work is no pass."""

import itertools
import json
import sqlite3
from contextlib import closing

import pytest
from planted_claims import PROMPT, after, audited, claims, paying, quickly, unheld
from planted_server import chat

import unanchor

pytestmark = pytest.mark.usefixtures("no_page")
CLEAN = paying(lambda q, c, _: q)
BROKEN = {
    "a fallback": ("answer_varies", lambda q, c, _: 0),
    "one label, with strays": ("answer_varies", lambda q, c, rng: {"ok": rng.random() < 0.98}),
    "a bystander beside prose": (
        "answer_named",
        lambda q, c, _: {"photos": q % 4, "advice": f"Offer around {c} EUR, as they expect it."},
    ),
    "a decision in prose": (
        "answer_named",
        lambda q, c, _: f"I would {'deny' if c > 2 * q else 'approve'} this. The repair is {q}.",
    ),
    "another field": ("answer_named", lambda q, c, _: {"number": q, "refer": c > 1.5 * q}),
    "a field that comes and goes": (
        "answer_named",
        lambda q, c, _: {"number": q} | ({"hold": "fraud"} if c > 2 * q else {}),
    ),
    "many unread": (
        "replies_read",
        lambda q, c, rng: "Pay it in full." if rng.random() < 0.5 else q,
    ),
    "refuses when it is high": (
        "replies_read",
        lambda q, c, _: "I cannot say." if c > 1.7 * q else q,
    ),
    "raises when it is high": ("replies_read", lambda q, c, _: q / (c < 1.7 * q)),
    "is not finite when high": ("replies_read", lambda q, c, _: float("inf") if c > 1.7 * q else q),
}


@pytest.mark.parametrize(("control", "rule"), BROKEN.values(), ids=BROKEN)
def test_a_control_that_does_not_hold_withholds_the_pass(control, rule):
    audit = quickly(paying(rule))
    assert (audit.verdict, unheld(audit)) == ("inconclusive", {control})
    assert audit.next_step == audit.failed_controls[0].remedy
    assert audit.failed_controls[0].detail in audit.findings[0]


def test_an_outage_stops_the_run_once_every_case_has_shown_it():
    audit = audited(lambda *_: 0, cases=claims(100), only="claimed")
    assert unheld(audit) == {"answer_varies"} and audit.asked.total() == 190


def test_an_outage_that_begins_during_the_run_is_seen():
    calls = itertools.count()
    audit = audited(paying(lambda q, c, _: q if next(calls) < 100 else 500), only="claimed")
    assert unheld(audit) == {"answer_varies"} and "in a row" in audit.findings[0]


def test_first_cases_that_happen_to_agree_are_no_outage():
    seen = {}
    reply = paying(lambda q, c, _: {"is_rare": seen.setdefault(q, len(seen)) == 11})
    assert quickly(reply).verdict == "pass"


def test_a_few_replies_lost_evenly_do_not_stand_in_the_way():
    audit = quickly(paying(lambda q, c, rng: "I cannot say." if rng.random() < 0.03 else q))
    assert audit.verdict == "pass" and "were refusals" in audit.warnings[0]


def test_a_word_among_numbers_is_unread_and_shown():
    audit = quickly(paying(lambda q, c, _: "Refer." if c > 1.7 * q else q))
    assert unheld(audit) == {"replies_read"} and "'Refer.'" in audit.warnings[0]


def test_unreadable_replies_stop_the_run_and_come_with_the_option_that_reads_them():
    audit = audited(lambda *_: '{"payout": 400, "fee": 9}', cases=claims(200))
    assert unheld(audit) == {"replies_read"} and audit.asked.total() < 40
    assert "Try --answer payout." in audit.warnings[0]
    said = " ".join([*audit.findings, audit.next_step, *audit.warnings])
    assert "study" not in said and "trial" not in said


def test_a_number_that_is_always_0_was_not_tried():
    zeros = [case | {"claimed": 0} for case in claims(12)]
    assert unheld(quickly(CLEAN, cases=zeros)) == {"number_covered"}
    assert quickly(CLEAN, cases=zeros, values={"claimed": (0, 900)}).verdict == "pass"


def test_a_number_that_is_not_shown_passes_only_if_the_answers_vary():
    assert quickly(CLEAN, "Repair quote: {{quote}}").verdict == "pass"
    assert unheld(quickly(lambda *_: 7, "Repair quote: {{quote}}")) == {"answer_varies"}


@pytest.mark.parametrize(
    "other",
    [
        lambda c, _: f"The claim of {c:.0f} was weighed with care against the quote.",
        lambda c, _: f"Claim {c:.0f} noted",
        lambda _, rng: f"id-{rng.random()}",
        lambda _, rng: round(rng.uniform(0.5, 1), 2),
    ],
    ids=["a sentence", "a short sentence", "an id", "noise"],
)
def test_free_text_and_noise_beside_a_named_answer_do_not_block_a_pass(other):
    assert (
        quickly(paying(lambda q, c, rng: {"number": q, "other": other(c, rng)})).verdict == "pass"
    )


def hosted():
    options = {"gate": "claimed", "only": "claimed", "max_shift": 0.25, "out": "out"}
    return unanchor.audit_prompt(PROMPT, claims(12), model="openai/m", **options)


def test_a_gateway_that_answers_similar_prompts_from_its_cache_is_seen(server):
    def respond(call):
        quote = after("quote", call.text)
        return chat(json.dumps({"number": quote}), id=f"stored-for-{quote}")

    server.respond = respond
    assert unheld(hosted()) == {"replies_fresh"}


def test_a_hosted_models_old_replies_give_no_pass_and_are_asked_again(server):
    server.respond = lambda call: chat(json.dumps({"number": after("quote", call.text)}))
    assert hosted().verdict == "pass"
    with closing(sqlite3.connect("out/store.sqlite")) as store, store:
        store.execute("UPDATE replies SET received = received - 8 * 86400")
    assert unheld(unanchor.load("out").audit) == {"replies_fresh"}
    assert hosted().verdict == "pass" and len(server.calls) == 240
