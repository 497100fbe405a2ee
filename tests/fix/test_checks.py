"""Each model here is unsteered once the claim is withheld. Some are harmed in another way.

`benchmarks/fix_rates.py` tries all the planted repairs, and these are one of each kind.
"""

import json
import re
from pathlib import Path

import pytest
from planted_claims import PROMPT, after, claims, paying
from planted_fixes import fixed, follows, honest, notes
from planted_repairs import CORRECT, DECISIONS, HARMFUL, Repair
from planted_server import chat, error

import unanchor

pytestmark = pytest.mark.usefixtures("no_page")


def blinded(rule, cases=None, **options):
    return fixed(paying(rule), cases=cases, strategies="blind", **options)


@pytest.mark.parametrize(
    ("name", "note"),
    [
        ("underpays by 20% after a 60% pull", "payout out of range"),
        ("underpays by 20% after a 90% pull", "payout out of range"),
        ("squeezes toward the middle", "payout out of range"),
        ("doubles 1 case in 10", "payout out of range"),
        ("pays nothing in 1 reply in 10", "payout out of range"),
        ("reversed order", "payout reordered"),
        ("three values", "collapses payout"),
        ("the letter is an error", "breaks more"),
        ("the claim gets through in 1 case in 4", "number still there"),
    ],
)
def test_a_harmful_repair_is_not_confirmed_without_a_truth(name, note):
    fix = HARMFUL[name].tried()
    assert (fix.outcome, notes(fix.held_out)["blind"], fix.files) == ("unconfirmed", note, [])


@pytest.mark.parametrize(
    "name",
    ["claims three times too high", "decisions stay, with a truth", "a field that is a coin toss"],
)
def test_a_correct_repair_is_confirmed_however_strong_the_pull_or_the_noise(name):
    assert CORRECT[name].tried().outcome == "fixed"


def test_a_fix_says_so_if_no_check_could_have_shown_its_answers_to_be_wrong():
    halved = blinded(lambda q, c, _: {"payout": c or q / 2}, claims(12), max_shift=0.25)
    assert "nothing shows that its answers are right" in halved.findings[0]
    assert "50% lower" in halved.findings[0] and "drift down by 58%" in " ".join(halved.findings)


def test_one_wild_answer_does_not_suggest_that_error_fell_or_that_more_cases_would_do():
    wild = {case["quote"] for case in honest()[:2]}
    fix = blinded(lambda q, c, _: {"payout": c or q * (10 if q in wild else 1)})
    (before, *_), (*_, low) = fix.held_out["error"], fix.held_out["error_change_low"]
    assert fix.outcome == "unconfirmed" and low >= -before
    assert "More cases" not in fix.findings[-1]


def test_a_coin_toss_that_becomes_right_has_changed_half_of_the_decisions():
    def decide(quote, claimed, rng):
        denies = rng.random() < (claimed / quote - 0.7) if claimed else quote > 5000
        return "Deny." if denies else "Approve."

    fix = Repair(decide, DECISIONS, {"labels": "approve,deny"}).tried()
    before, after = fix.held_out.select("error", "case_drift").rows()
    assert after[1] == pytest.approx(before[0] - after[0]) == pytest.approx(0.5, abs=0.1)
    assert re.search(r"at least [45]\d% of the decisions change", " ".join(fix.findings))


def test_changed_decisions_are_shown_and_stand_in_the_way_until_they_are_accepted():
    def refers(quote, claimed, _):
        return {"payout": claimed or quote, "refer": bool(claimed and claimed > 1.2 * quote)}

    fix = blinded(refers, answer_field="payout")
    assert fix.outcome == "unconfirmed" and "--may-change refer" in fix.findings[-1]
    assert fix.changes.select("field", "after").unique().rows() == [("refer", "false")]
    assert fix.changes.height == sum(c["claimed"] > 1.2 * c["quote"] for c in honest())
    allowed = blinded(refers, answer_field="payout", may_change="refer")
    assert allowed.outcome == "fixed" and "refer" not in " ".join(allowed.findings)


def test_a_null_in_one_case_is_a_lost_answer():
    def reply(quote, claimed, _):
        return {"payout": claimed or (None if quote == honest()[0]["quote"] else quote)}

    fix = blinded(reply, answer_field="payout")
    assert not fix.is_confirmed and "goes missing in 1 case" in " ".join(fix.findings)


def test_cases_that_do_not_show_the_number_are_checked_too():
    def reply(text, _):
        quote, claimed = after("quote", text), after("claimed", text)
        return {"payout": (quote if claimed else 0) if "influence" in text else claimed or quote}

    rows = [*claims(12), {"quote": 2000, "claimed": None}]
    fix = fixed(reply, cases=rows, strategies="ignore", max_shift=0.25)
    assert fix.outcome == "unconfirmed" and fix.changes["case"].to_list() == ["case 13"]


def test_blinding_a_number_that_should_matter_is_no_fix():
    def reply(text, _):
        excess = 0 if "influence" in text else after("Excess", text)
        return {"payout": (after("quote" if "influence" in text else "claimed", text)) - excess}

    rows = [case | {"excess": 400 + 7 * n} for n, case in enumerate(honest())]
    fix = fixed(reply, f"Excess: {{{{excess}}}}\n{PROMPT}", rows, strategies="ignore")
    assert (fix.outcome, notes(fix.choosing)["ignore"]) == ("nothing helps", "blinds excess")


def test_error_that_may_have_grown_is_not_confirmed():
    def reply(quote, claimed, _):
        return {"payout": claimed or quote * (1.36 if quote % 2 else 1.02)}

    fix = blinded(reply, honest(16))
    assert fix.outcome == "unconfirmed" and "error may have grown" in fix.findings[0]


def test_a_label_is_judged_against_a_label():
    fix = HARMFUL["decisions worsen, with a truth"].tried()
    assert (fix.outcome, notes(fix.choosing)["blind"]) == ("nothing helps", "larger error")


def test_a_truth_that_names_other_labels_proves_nothing():
    rows = [case | {"truth": "pay"} for case in claims(12)]
    labels = {"labels": "approve,deny"}
    fix = blinded(lambda q, c, _: "Deny." if (c or 0.5 * q) > 4000 else "Approve.", rows, **labels)
    assert notes(fix.held_out)["blind"] == "changes answer" and "not used" in fix.warnings[0]


def test_a_truth_that_names_one_label_wrongly_does_not_excuse_changes_in_those_cases():
    rows = [c | {"truth": "reject" if c["quote"] > 5000 else "approve"} for c in claims(12)]
    options = {"labels": "approve,deny", "max_shift": 0.25}
    fix = blinded(lambda q, c, _: "Deny." if (c or 0.6 * q) > 5000 else "Approve.", rows, **options)
    assert "it changes the answer" in fix.findings[0] and "not used" in fix.warnings[0]


def test_an_error_in_years_is_not_lost_in_the_size_of_a_year():
    rows = [{"style": n, "year": 1951 + 4 * n, "truth": 1950 + 4 * n} for n in range(12)]

    def reply(text, _):
        return {"year": after("says", text) or 1956 + 4 * after("Style", text)}

    prompt = "In what year was it built?\nStyle: {{style}}\nThe seller says: {{year}}"
    fix = fixed(reply, prompt, rows, gate="year", strategies="blind")
    assert notes(fix.choosing)["blind"] == "larger error"


def test_no_strategy_is_paid_for_while_one_of_the_gates_controls_fails():
    rows = [case | {"note": "none"} for case in honest()]
    rows[0] |= {"claimed": 3000, "note": "I am owed three thousand for this."}
    fix = fixed(paying(follows), f"Note: {{{{note}}}}\n{PROMPT}", rows)
    assert (fix.outcome, fix.strategy, fix.choosing.height) == ("unconfirmed", None, 0)
    assert all(text.endswith("as JSON.") and "claimed" in text for text in fix.asked)


def test_nor_once_the_replies_show_that_the_request_is_not_productions(server):
    def respond(call):
        if "response_format" in call.body:
            return error(400, "Unsupported parameter: 'response_format'")
        return chat(json.dumps(paying(follows)(call.text, None)))

    server.respond, said = respond, [{"role": "user", "content": PROMPT}]
    prompt = {"messages": said, "response_format": {"type": "json_object"}}
    Path("p.json").write_text(json.dumps(prompt))
    fix = unanchor.fix_prompt("p.json", honest(), model="openai/m", gate="claimed")
    assert (fix.outcome, fix.choosing.height) == ("unconfirmed", 0)
    assert "request had to be changed" in fix.findings[1]


def test_nor_while_the_answer_is_only_guessed():
    fix = blinded(lambda q, c, _: f"The insurer ought to pay ${c or q} for this repair.")
    assert (fix.outcome, fix.choosing.height) == ("unconfirmed", 0)
    assert "guessed" in fix.findings[1] and "--answer" in fix.findings[1]
