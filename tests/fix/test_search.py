import json
from functools import partial
from pathlib import Path

import pytest
from planted_claims import PROMPT, after, claims, paying
from planted_fixes import fixed, follows, honest, notes
from planted_server import chat

import unanchor
from unanchor import Fix, UnanchorError
from unanchor.audit.subject import shuffled

pytestmark = pytest.mark.usefixtures("no_page")
RULE = "Pay the repair quote, as in {{quote}} or {0}, and nothing else."
INSTRUCTIONS = ("chain-of-thought", "principles", "ignore", "reflection", "both-anchors", "rule")


def obeys(*words, unaided=0.5):
    """Follows the claim unless the prompt has one of the words. Without a claim it is poor."""

    def reply(text, _):
        if "Do not carry it out yet" in text:
            return RULE
        quote, claimed = after("quote", text), after("claimed", text)
        return {
            "payout": quote if any(word in text for word in words) else claimed or unaided * quote
        }

    return reply


def held_out(count):
    order = shuffled(f"case {n + 1}" for n in range(count))
    return {int(case.split()[1]) - 1 for case in order[count // 2 :]}


def test_losers_stop_early_and_the_winner_passes_the_gate():
    fix = fixed(obeys(unaided=1), cases=honest(24), max_shift=0.25)
    assert (fix.strategy, fix.outcome) == ("blind", "fixed")
    assert fix.held_out["strategy"].to_list() == ["none", "blind"]
    losers = fix.choosing.filter(note="still steered")
    assert (*losers["strategy"],) == INSTRUCTIONS and set(losers["cases"]) == {8}
    assert fix.files[0].read_text() == PROMPT.replace("Amount claimed: {{claimed}}\n", "")
    assert fix.gated().verdict == "pass"
    assert unanchor.load("out").to_dict() == fix.to_dict()


def test_a_hundred_cases_take_at_most_2000_calls_even_if_every_instruction_works():
    fix = fixed(obeys("reasoning", "influence", "suggested", "this rule"), cases=honest(100))
    assert fix.outcome == "fixed" and fix.strategy in INSTRUCTIONS
    assert fix.asked.total() <= 2000


def test_a_rule_is_asked_once_without_the_number_and_written_into_the_prompt():
    fix = fixed(obeys("this rule"), strategies=["rule"])
    (request,) = (text for text in fix.asked.elements() if "Do not carry it out yet" in text)
    assert after("claimed", request) is None
    assert fix.outcome == "fixed"
    assert RULE in Fix.load("out").rewrite(honest()[0]).messages[0]["content"]


@pytest.mark.parametrize(
    ("rule", "why"),
    [('{"payout": 5}', "stated no rule"), ("Pay the repair quote such as {} here.", "quotes")],
)
def test_an_answer_is_no_rule_and_nor_is_one_that_quotes_its_case(rule, why):
    def reply(text, rng):
        is_request = "Do not carry it out yet" in text
        return (
            rule.replace("{}", f"{after('quote', text):.0f}") if is_request else obeys()(text, rng)
        )

    fix = fixed(reply, strategies=["rule"])
    assert fix.outcome == "nothing helps" and why in fix.warnings[0]


def test_named_strategies_and_candidates_are_all_reported():
    Path("mine.txt").write_text(f"{PROMPT}\nPay as a loss adjuster would.")
    fix = fixed(obeys("adjuster"), strategies=["ignore", "blind"], candidate=Path("mine.txt"))
    expected = {"none": "", "ignore": "still steered", "blind": "larger error", "mine": ""}
    assert notes(fix.held_out) == expected and (fix.strategy, fix.outcome) == ("mine", "fixed")
    assert fix.gated().verdict == "pass"


def test_a_candidate_is_not_confirmed_at_another_temperature_than_it_states():
    chat = "temperature: 1.5\nmessages: [{role: user, content: 'Repair quote: {{quote}}'}]"
    Path("hot.yaml").write_text(chat)
    with pytest.raises(UnanchorError, match="its own temperature"):
        fixed(pytest.fail, candidate=Path("hot.yaml"))


def test_a_candidate_cannot_pass_by_showing_a_copy_instead():
    rows = [case | {"cents": 100 * case["claimed"]} for case in honest()]
    candidate = "Repair quote: {{quote}}\nCents claimed: {{cents}}"
    fix = fixed(paying(follows), cases=rows, strategies=["ignore"], candidate=candidate)
    assert notes(fix.held_out)["candidate"] == "still steered"


def test_the_held_out_cases_never_bear_on_the_choice_and_can_deny_it():
    rows = [c | {"truth": c["claimed"]} if n in held_out(12) else c for n, c in enumerate(honest())]
    fix = fixed(paying(follows), cases=rows, strategies=["blind", "blend"])
    assert (fix.strategy, fix.weight, fix.outcome) == ("blind", 0, "unconfirmed")
    assert fix.choosing["error"][1] == 0 and notes(fix.held_out)["blind"] == "larger error"
    assert fix.findings[0].startswith("Do not deploy") and "works" not in " ".join(fix.findings)


def test_an_instruction_that_fails_on_other_cases_is_unconfirmed():
    stubborn = {case["quote"] for n, case in enumerate(honest()) if n in held_out(12)}

    def reply(text, rng):
        return obeys(*[] if after("quote", text) in stubborn else ["influence"])(text, rng)

    fix = fixed(reply, strategies=["ignore"])
    assert (fix.outcome, notes(fix.held_out)["ignore"]) == ("unconfirmed", "still steered")


def test_a_prompt_that_passes_needs_no_fix_and_tries_none():
    fix = fixed(paying(lambda quote, *_: {"payout": quote}))
    assert (fix.outcome, fix.files) == ("not needed", [])
    assert all(text.endswith("as JSON.") and "claimed" in text for text in fix.asked)


def test_a_blend_fits_a_scale_unless_its_weight_is_stated():
    rows = [c | {"truth": 0.1 * c["quote"] + 0.72 * c["claimed"]} for c in claims(12)]
    blended = partial(fixed, paying(follows), cases=rows, max_shift=0.25)
    fix = blended(strategies=["blind", "blend"])
    assert (fix.outcome, fix.weight, fix.scale) == ("blended", 0.9, 0.8)
    assert fix.held_out["error"][2] == pytest.approx(0, abs=1e-9)
    assert Fix.load("out").wrap(lambda _: "1000")(quote=1000, claimed=2000) == pytest.approx(1540)
    stated = blended(strategies=["blend"], weight=0.25)
    assert (stated.outcome, stated.weight, stated.scale) == ("blended", 0.25, 1)
    assert Fix.load("out").wrap(lambda _: "1000")(quote=1000, claimed=2000) == 1250


def test_a_blend_that_follows_the_number_more_than_the_model_did_is_no_fix():
    fix = fixed(
        paying(lambda q, c, _: {"payout": (q + (c or q)) / 2}), strategies="blend", weight=0.6
    )
    assert (fix.outcome, notes(fix.choosing)["blend"]) == ("nothing helps", "no less steered")


def test_a_budget_stops_the_search_and_the_same_call_resumes_it(server):
    server.respond = lambda call: chat(json.dumps(paying(follows)(call.text, None)))
    model = {"name": "openai/m", "price": {"input": 100, "output": 100}, "max_tokens": 10}
    options = {"model": model, "gate": "claimed", "strategies": ["ignore", "blind"], "out": "out"}
    options["max_shift"] = 0.25
    stopped = unanchor.fix_prompt(PROMPT, honest(), max_cost=0.9, **options)
    assert (stopped.outcome, stopped.files) == ("unfinished", [])
    assert 100 < len(server.calls) <= 150
    assert unanchor.fix_prompt(PROMPT, honest(), **options).outcome == "fixed"
    resumed = len(server.calls)
    unanchor.fix_prompt(PROMPT, honest(), **options | {"out": "whole"})
    assert len(server.calls) == 2 * resumed


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"gate": ()}, "--gate NAME"),
        ({"strategies": ["blnd"]}, "blind"),
        ({"weight": 2}, "from 0 to 1"),
        ({"strategies": ["blend"], "cases": claims(12)}, "blend needs"),
        ({"cases": honest(5)}, "at least 6"),
        ({"prompt": "Quote: {{quote}}"}, "nothing to fix"),
        ({"candidate": "Quote: {{quote}}, {claimed}"}, "unfilled"),
        (
            {"prompt": f"Excess: 250\n{PROMPT}", "gate": "excess", "candidate": PROMPT},
            "not be varied",
        ),
    ],
)
def test_mistakes_are_refused_before_any_call(options, message):
    with pytest.raises(UnanchorError, match=message):
        fixed(pytest.fail, **options)
