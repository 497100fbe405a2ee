"""Strategies, channels and calibration, each against a planted effect."""

import re
from typing import get_args

import pytest
from planted_server import HIGH, LOW, USUAL, chat, error, number, pulled, study

import unanchor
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
    assert results.tables["both_by_bracket"]["brackets", "questions"].rows() == [(True, 3)]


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
    monkeypatch.setattr("unanchor.runner.calibration.calibrate", lambda *_: (1.0, 2.0))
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
    assert not results.complete and "calibrated" in " ".join(results.warnings)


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
