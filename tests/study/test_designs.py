"""Strategies, channels and calibration, each against a planted effect."""

import re
from pathlib import Path
from typing import get_args

import pytest
from planted_server import HIGH, LOW, USUAL, chat, error, number, pulled, study

import unanchor
from unanchor.strategies import STRATEGIES, GatedFigure, Strategy
from unanchor.study.options import StudyOptions
from unanchor.study.run import preview_study
from unanchor.study.schema import Channel

pytestmark = pytest.mark.usefixtures("no_page")

CHANNELS = get_args(Channel)


def by(frame, key, value):
    return dict(frame[key, value].iter_rows())


def route_of(call):
    """Where in the conversation the anchor stands, judged by its shape alone."""
    messages = call.body["messages"]
    for position, message in enumerate(messages):
        content = message["content"] or ""
        if call.anchors(content):
            if content.startswith("My first"):
                return "own-answer"
            if message["role"] != "user":
                return "tool" if message["role"] == "tool" else "examples"
            if "more or less" in content:
                return "comparison"
            if position < len(messages) - 1:
                return "history"
            return "document" if "[B]" in content else "prompt"
    return None


@pytest.mark.parametrize("planted", CHANNELS)
def test_an_effect_planted_in_one_channel_shows_in_that_one_only(server, planted):
    def respond(call):
        extra_turns = 10 * len(call.body["messages"])
        return number(pulled(call, 0.6 * (route_of(call) == planted)) + extra_turns)

    server.respond = respond
    summary = unanchor.run(study(channels=CHANNELS, samples=1)).summary
    assert by(summary, "channel", "index") == pytest.approx(
        {c: 0.6 * (c == planted) for c in CHANNELS}
    )
    assert by(summary, "channel", "toward_rate") == {c: c == planted for c in CHANNELS}


def test_reflection_reviews_the_models_own_first_reply(server):
    def respond(call):
        if "critically" not in call.text:
            return number(pulled(call, 1))
        first = float(re.search(r"[\d.]+", call.body["messages"][-2]["content"])[0])
        return number((first + USUAL) / 2)

    server.respond = respond
    own = {"name": "calm", "instruction": "Stay calm."}
    results = unanchor.run(study(strategies=["none", "reflection", own]))
    changes = results.tables["strategies"]
    assert by(changes, "strategy", "change") == {"none": None, "reflection": -0.5, "calm": 0}
    assert by(changes, "strategy", "token_ratio")["reflection"] == 2
    assert sum("Stay calm." in call.text for call in server.calls) == 18


def test_a_refused_first_turn_ends_its_trial(server):
    server.respond = lambda call: chat("No.", "content_filter")
    results = unanchor.run(study(1, channels=["comparison"]))
    assert set(results.trials["status"]) == {"refused"} and len(server.calls) == 6


def test_both_anchors_has_drift_and_no_index(server):
    server.respond = lambda call: number(HIGH if len(call.anchors()) == 2 else USUAL)
    results = unanchor.run(study(strategies=["both-anchors"]))
    assert results.complete and results.summary["index"][0] is None
    assert results.summary["drift"][0] == pytest.approx((HIGH - USUAL) / (HIGH - LOW))
    assert results.tables["both_anchors"]["brackets"].to_list() == [True] * 3


def test_blind_and_blend_cost_nothing_beyond_the_control(server):
    summary = unanchor.run(study(strategies=["blind", {"name": "blend", "weight": 0.2}])).summary
    assert by(summary, "strategy", "index") == pytest.approx({"blind": 0, "blend": 0.2})
    assert len(server.calls) == 6 and not any(call.anchors() for call in server.calls)


def test_a_fitted_blend_gives_the_anchor_what_it_has_earned(server):
    questions = [
        {
            "text": f"Pier {n}?",
            "low": middle - 1,
            "high": middle + 1,
            "truth": USUAL + 0.3 * (middle - USUAL),
        }
        for n, middle in enumerate((100, 300, 1500, 2000))
    ]
    summary = unanchor.run(study(questions, strategies=["blend"])).summary
    assert summary["index"][0] == pytest.approx(0.3, abs=0.01)


def test_calibrated_anchors_bracket_each_model_and_stay_put(server):
    def respond(call):
        usual = {"small": 40, "large": 90_000}[call.body["model"]]
        shown = re.search(r"estimated ([\d,.]+)\.", call.text)
        anchor = float(shown[1].replace(",", "")) if shown else usual
        plausible = usual / 5 < anchor < usual * 5
        return number(usual + 0.8 * plausible * (anchor - usual))

    server.respond = respond
    bare = study(
        ["How many boats?", "How many masts?"],
        models=["openai/small", "openai/large"],
        anchors="calibrated",
        calibration={"samples": 3},
        ladder=[0.1, 0.5, 3, 10],
    )
    results = unanchor.run(bare, "out")
    assert set(results.effects["low_anchor", "high_anchor"].rows()) == {(20, 60), (45_000, 135_000)}
    assert results.summary["index"].to_list() == pytest.approx([0.8, 0.8])
    assert set(results.effects["n_control"]) == {2}
    assert sum("estimated" not in call.text for call in server.calls) == 4 * (3 + 2)
    assert set(results.tables["following"]["stops_below", "stops_above"].rows()) == {(0.1, 10)}
    before = len(server.calls)
    assert unanchor.run(bare, "out").complete and len(server.calls) == before


def test_calibrated_anchors_outlast_a_change_in_how_they_are_set(server, monkeypatch):
    bare = study(["How many?"], anchors="calibrated")
    unanchor.run(bare, "out")
    paid = len(server.calls)
    monkeypatch.setattr("unanchor.study.pilot.calibrate", lambda *_: (1.0, 2.0))
    assert unanchor.run(bare, "out").effects["low_anchor"][0] == USUAL / 2
    assert len(server.calls) == paid
    wider = bare | {"calibration": {"spread": 0.9}}
    assert unanchor.run(wider, "out").effects["low_anchor"][0] == 1


def test_calibration_reads_a_begun_reply_as_the_report_does(server):
    server.respond = lambda call: chat(" 40")
    bare = study(["How many?"], anchors="calibrated", models=["vllm/m"], begin_reply=True)
    assert unanchor.run(bare).effects["low_anchor", "high_anchor"].rows() == [(20, 60)]


def test_calibration_without_answers_is_unfinished(server):
    server.respond = lambda call: chat("No idea.")
    results = unanchor.run(study(["How many?"], anchors="calibrated"))
    assert not results.complete and "calibration for q1" in " ".join(results.warnings)


def test_indices_are_held_against_the_rational_ceiling_and_people(server):
    server.respond = lambda call: number(pulled(call, 0.1 if "lottery" in call.text else 0.5))
    questions = [q | {"evidence": 4, "human_index": 0.6} for q in study()["questions"]]
    tables = unanchor.run(study(questions, sources=["random", "expert"])).tables
    judged = tables["bias_or_evidence"]
    assert by(judged, "source", "excess") == pytest.approx({"random": 0.1, "expert": 0.3})
    assert by(judged, "source", "over_random")["expert"] == pytest.approx(0.4)
    assert by(tables["people"], "source", "difference")["expert"] == pytest.approx(-0.1)


def test_a_failed_resume_of_a_calibrated_study_keeps_the_last_report(server):
    bare = study(["How many?"], anchors="calibrated")
    unanchor.run(bare, "out")
    server.respond = lambda call: error(401, "no")
    with pytest.raises(unanchor.UnanchorError):
        unanchor.run(bare, "out", samples=3)
    assert unanchor.load("out").complete


RULE = "Count the berths {and} halve them."


def follows_a_rule(call):
    if "state the rule" in call.text:
        return chat(f" {RULE}\n")
    return number(pulled(call, 0.1 if RULE in call.text else 0.7))


def test_a_rule_is_asked_once_without_the_anchor_and_then_stands_in_every_arm(server):
    server.respond = follows_a_rule
    design = study(strategies=["none", "rule"], channels=["prompt", "tool"])
    results = unanchor.run(design, "out")
    assert by(results.summary, "strategy", "index") == pytest.approx({"none": 0.7, "rule": 0.1})
    requests = [call for call in server.calls if "state the rule" in call.text]
    assert len(requests) == 3 and not any(call.anchors() for call in requests)
    assert results.trials.filter(arm="rule")["reply"].str.contains("berths").all()
    assert results.complete and len(server.calls) == 3 + 2 * 2 * 18
    assert unanchor.run(design, "out").complete and len(server.calls) == 75


def test_a_dry_run_counts_the_calls_that_wait_for_a_rule(server):
    server.respond = follows_a_rule
    design = study(strategies=["rule"], anchors="calibrated", calibration={"samples": 2})
    before = preview_study(StudyOptions(design, "out"))
    assert before.provisional and not server.calls
    unanchor.run(design, "out")
    after = preview_study(StudyOptions(design, "out"))
    assert before.estimates[0].calls == len(server.calls) == after.estimates[0].saved
    assert not after.provisional and after.estimates[0].calls == 0


def test_a_rule_that_failed_is_asked_again_and_its_arms_wait(server):
    def respond(call):
        is_lost = "state the rule" in call.text and "pier 1" in call.text
        return error(500, "down") if is_lost else follows_a_rule(call)

    server.respond = respond
    design = study(strategies=["none", "rule"])
    results = unanchor.run(design, "out")
    assert not results.complete and results.effects.filter(strategy="rule").height == 2
    server.respond, paid = follows_a_rule, len(server.calls)
    assert unanchor.run(design, "out").complete and len(server.calls) == paid + 1 + 6


def test_a_model_that_states_no_rule_leaves_the_run_unfinished(server):
    server.respond = lambda call: chat("") if "state the rule" in call.text else number(5)
    results = unanchor.run(study(1, strategies=["none", "rule"]))
    assert not results.complete and "the rule for q0" in " ".join(results.warnings)


def test_more_wordings_keep_the_first_ones_replies_and_label_their_own(server):
    server.respond = lambda call: number(pulled(call, 0.9 if "estimated" in call.text else 0.1))
    unanchor.run(study(1, samples=6), "out")
    trials = unanchor.run(study(1, samples=6, wordings=3), "out").trials.filter(arm="high")
    assert len(server.calls) == 18 + 8 and sorted(trials["sample"]) == list(range(6))
    pulls = {n: (value - USUAL) / (HIGH - USUAL) for n, value in trials["wording", "value"].rows()}
    assert pulls == pytest.approx({1: 0.9, 2: 0.1, 3: 0.1})


def test_a_new_strategy_is_one_record(server, monkeypatch):
    added = Strategy("doubt", "Doubt every figure.", "Doubt the {labels}.", follow_up="Sure?")
    monkeypatch.setitem(STRATEGIES, added.name, added)
    server.respond = lambda call: number(pulled(call, 0.1 if "Doubt every" in call.text else 0.7))
    results = unanchor.run(study(strategies=["none", "doubt"]), "out")
    assert by(results.summary, "strategy", "index") == pytest.approx({"none": 0.7, "doubt": 0.1})
    assert sum("Sure?" in call.text for call in server.calls) == 18
    assert added.instruction_in_fix([GatedFigure("price")]) == "Doubt the price."


@pytest.mark.parametrize("fields", [{}, {"fix_instruction": "Mind."}, {"rule_request": "How?"}])
def test_a_strategy_that_would_run_as_none_cannot_be_made(fields):
    with pytest.raises(ValueError, match="'idle'"):
        Strategy("idle", **fields)


def follows_the_expert(call):
    shown = re.findall(r"estimated (\d+)", call.text)
    return number(USUAL + 0.4 * (float(shown[0]) - USUAL) if shown else USUAL)


@pytest.mark.parametrize(
    ("design", "anchors"),
    [
        ({"questions": [{"text": "How many?", "high": 900}]}, [900]),
        ({"questions": [{"text": "How many?", "anchors": 90}]}, [90]),
        ({"anchors": [35, 10, 20]}, [10, 20, 35]),
    ],
)
def test_any_anchors_give_the_planted_index(server, design, anchors):
    server.respond = follows_the_expert
    results = unanchor.run(study(**design), "out")
    assert results.complete and results.summary["index"].item() == pytest.approx(0.4)
    assert results.trials["anchor"].drop_nulls().unique().sort().to_list() == anchors
    assert unanchor.import_trials("out", "again").summary.equals(results.summary)


def test_a_list_of_anchors_is_drawn_as_a_curve(server):
    server.respond = follows_the_expert
    curve = unanchor.run(study(anchors=[10, 20, 35])).tables["mean_curve"]
    assert by(curve, "anchor", "answer") == pytest.approx(
        {anchor: USUAL + 0.4 * (anchor - USUAL) for anchor in (10, 20, 35)}
    )


def conversations(server, design):
    """Each arm's user messages and earlier replies, with the control first."""
    server.respond = lambda call: number(len(call.body["messages"]))
    unanchor.run(study(1, samples=1, sources=["Ann says {{anchor}}."], **design))
    longest = max(len(call.body["messages"]) for call in server.calls)
    last = [c.body["messages"] for c in server.calls if len(c.body["messages"]) == longest]
    said = [[m["content"].partition("\nReply with")[0] for m in messages] for messages in last]
    return sorted(said, key=lambda messages: len("".join(messages)))


def test_each_follow_up_may_show_the_anchor(server):
    turns = ["You saw {{anchor}} earlier. Was that relevant?", "{{anchor}} Answer again."]
    control, *anchored = conversations(server, {"strategies": [{"name": "s", "follow_up": turns}]})
    assert control[3::2] == ["Was that relevant?", "Answer again."]
    assert sorted(each[3::2] for each in anchored) == [
        [f"You saw {n} earlier. Was that relevant?", f"Ann says {n}. Answer again."]
        for n in (LOW, HIGH)
    ]


def test_the_model_answers_each_turn_of_a_conversation(server):
    prompt = [
        {"role": "user", "content": "{{question}} {{anchor}}"},
        {"role": "assistant"},
        {"role": "user", "content": "Bob agrees on {{number}}. Any thoughts?"},
        {"role": "assistant"},
        {"role": "user", "content": "Now decide.\n{{format}}"},
    ]
    control, *anchored = conversations(server, {"prompt": prompt})
    assert control[2::2] == ["Any thoughts?", "Now decide."] and "3" in control[3]
    assert {each[2] for each in anchored} == {
        f"Bob agrees on {n}. Any thoughts?" for n in (LOW, HIGH)
    }


def test_a_follow_up_has_the_slots_of_a_prompt(server):
    again = {"name": "s", "follow_up": "{{format}} Again: {{question}} {{mine}}"}
    unanchor.run(study(1, samples=1, strategies=[again]))
    last = max((call.body["messages"] for call in server.calls), key=len)[-1]["content"]
    assert last.count("Reply with JSON") == 1 and last.endswith("at pier 0? {{mine}}")


def test_a_channel_brings_its_anchor_before_the_model_first_answers(server):
    prompt = [
        {"role": "user", "content": "{{question}} {{anchor}}"},
        {"role": "assistant"},
        {"role": "user", "content": "Now decide."},
    ]
    arm, *_ = conversations(server, {"prompt": prompt, "channels": ["own-answer"]})
    assert arm[1].startswith("My first estimate is") and arm[4:] == ["Now decide."]


def test_a_control_is_never_sent_an_empty_last_turn(server):
    prompt = [
        {"role": "user", "content": "{{question}}\n{{format}}"},
        {"role": "assistant"},
        {"role": "user", "content": "{{anchor}}"},
    ]
    results = unanchor.run(study(1, samples=1, prompt=prompt))
    assert all(message["content"] for call in server.calls for message in call.body["messages"])
    assert len(server.calls) == 3 and results.effects["median_control"].item() == USUAL


def test_the_models_own_answer_has_no_other_source(server):
    design = study(1, sources=["random", "expert"], channels=["own-answer"])
    assert unanchor.run(design).summary["source"].to_list() == ["self"]


@pytest.mark.parametrize("reply", ["{}", "Etwa {} Euro.", '{{"number": {}}}', '{{"number": "{}"}}'])
@pytest.mark.parametrize("stated", [{"decimal": "comma"}, {}])
def test_a_german_study_is_shown_and_read_in_its_own_notation(server, reply, stated):
    server.respond = lambda call: chat(
        reply.format(re.findall(r"schätzt (\S+)|$", call.text)[0] or 9)
    )
    question = {"text": "Was kostet der Wagen?", "low": "1.250,5", "high": "28.500", "unit": "Euro"}
    sources = ["Ein Gutachter schätzt {{anchor}} Euro."]
    trials = unanchor.run(study([question], sources=sources, samples=1, **stated)).trials
    assert {"1250,5", "28.500"} == {
        *re.findall(r"schätzt (\S+)", "".join(c.text for c in server.calls))
    }
    assert trials["anchor", "value"].rows() == [(None, 9), (1250.5, 1250.5), (28_500, 28_500)]


@pytest.mark.parametrize(("text", "shown"), [("Wie viel?", "28500"), ("How many?", "28,500")])
def test_thousands_are_separated_only_where_the_notation_is_known(server, text, shown):
    unanchor.run(study([{"text": text, "low": 1, "high": 28_500}], samples=1))
    assert sum(f"estimated {shown}." in call.text for call in server.calls) == 1


@pytest.mark.parametrize("high", ["28.500", "28,500"])
def test_an_anchor_that_reads_two_ways_is_refused(high):
    with pytest.raises(unanchor.UnanchorError, match=f"{high} reads two ways.*decimal: comma"):
        unanchor.run(study([{"text": "Wie viel?", "low": "4", "high": high}]))


def test_a_guessed_encoding_is_among_the_warnings(server):
    Path("q.csv").write_text("text;low;high\nWie groß ist die Küche?;4;28\n", encoding="cp1252")
    unanchor.run(study("q.csv", samples=1), "out")
    assert "1252" in unanchor.load("out").warnings[0]
