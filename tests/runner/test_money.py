import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from planted_server import chat, error, number, study

import unanchor
from unanchor import UnanchorError
from unanchor.providers.model import EXAMPLE_MODEL, Model
from unanchor.records import Message, Request, RunMetadata, Tool, ToolCall, Turn
from unanchor.runner.budget import Meter
from unanchor.runner.estimate import estimate
from unanchor.runner.plan import ModelPlan, Plan
from unanchor.store.database import open_for_writing
from unanchor.store.replies import ReplyStore
from unanchor.study.options import StudyOptions
from unanchor.study.run import preview_study

pytestmark = pytest.mark.usefixtures("no_page")

# Each planted reply has 10 output tokens, so it costs a cent and could have cost two.
PRICED = {"name": "openai/m", "price": {"input": 0, "output": 1000}, "max_tokens": 20}


def run(limit, model=PRICED):
    return unanchor.run(study(samples=10, models=[model]), "out", max_cost=limit, concurrency=32)


def test_the_limit_holds_for_the_folder_across_resumes(server, caplog):
    assert not run(0.205).complete
    assert len(server.calls) == 19 and "--max-cost" in caplog.text
    run(0.205)
    assert len(server.calls) == 19
    run(0.305, PRICED | {"name": "openai/another"})
    assert len(server.calls) == 29
    assert run(5).complete


def test_the_limit_holds_when_every_reply_runs_to_the_cap(server):
    server.respond = lambda call: number(1, usage={"completion_tokens": 20})
    assert run(0.205).trials["cost"].sum() == pytest.approx(0.2)


@pytest.mark.parametrize(
    "reply",
    [
        None,
        number(1) | {"usage": None},
        number(1, usage={"prompt_tokens": 0, "completion_tokens": 0, "cost": 0}),
        number(1, usage={"completion_tokens": 0}),
    ],
)
def test_calls_of_unknown_cost_count_at_their_worst(server, reply):
    server.respond = lambda call: reply
    run(0.105)
    run(0.105)
    assert len(server.calls) == 5


def test_calls_in_flight_are_on_record_in_case_of_a_kill(server):
    def respond(call):
        store = sqlite3.connect("out/store.sqlite")
        held.append(ReplyStore(store).possible_cost())
        store.close()
        return number(1)

    held, server.respond = [], respond
    run(0.025)
    assert held == [pytest.approx(0.02)]
    with open_for_writing(Path("out"), "study") as connection:
        assert ReplyStore(connection).possible_cost() == 0


def test_a_limit_needs_a_price_and_counts_replies_saved_without_one(server):
    unpriced = {"name": "openai/m", "max_tokens": 20}
    with pytest.raises(UnanchorError, match="price is unknown"):
        run(1, unpriced)
    assert not server.calls
    assert unanchor.run(study(models=[unpriced]), "out").trials["cost"].null_count() == 18
    run(0.205)
    assert len(server.calls) == 19


def test_a_dry_run_counts_what_is_left_and_sends_nothing(server):
    models = ["openai/gpt-4.1-mini", EXAMPLE_MODEL, "openai/unheard-of"]
    options = StudyOptions(study(models=models), "out")
    assert [each.calls for each in preview_study(options).estimates] == [18] * 3
    assert not server.calls and not Path("out").exists()
    trials = unanchor.run(study(models=models), "out", samples=1).trials
    plain, reasoning, unknown = preview_study(options).estimates
    assert (plain.calls, plain.saved, unknown.high) == (9, 9, None)
    assert plain.low <= trials.filter(model=models[0])["cost"].sum() <= plain.high <= plain.ceiling
    assert reasoning.high / reasoning.low > 5 * plain.high / plain.low


def test_a_reported_fee_is_allowed_for_from_then_on(server):
    server.respond = lambda call: number(1, usage={"cost": 0.1})
    run(0.35)
    run(0.35)
    assert len(server.calls) == 3


@pytest.mark.parametrize(("is_byok", "cost"), [(True, 0.3), (False, 0.1)])
def test_an_upstreams_cost_is_added_only_for_the_users_own_key(server, is_byok, cost):
    usage = {"cost": 0.1, "is_byok": is_byok, "cost_details": {"upstream_inference_cost": 0.2}}
    server.respond = lambda call: number(1, usage=usage)
    assert unanchor.run(study(1, samples=1)).trials["cost"].to_list() == pytest.approx([cost] * 3)


def test_a_filtered_prompt_costs_nothing(server):
    server.respond = lambda call: error(400, "filtered", code="content_filter")
    assert run(0.05).trials.height == 90


@pytest.mark.parametrize(("cost", "calls"), [(0, 92), (0.5, 1)])
def test_a_failed_call_is_charged_what_it_reports(server, cost, calls):
    broken = {"error": {"code": 502, "message": "upstream"}, "usage": {"cost": cost}}
    server.respond = lambda call: broken if call.number < 2 else number(1)
    run(0.925)
    assert len(server.calls) == calls


def test_calls_in_flight_are_on_record_without_a_limit_too(server):
    def respond(call):
        with closing(sqlite3.connect("out/store.sqlite")) as store:
            held.append(ReplyStore(store).possible_cost())
        return number(1)

    held, server.respond = [], respond
    run(None)
    assert min(held) == pytest.approx(0.02) and max(held) > 0.5
    with open_for_writing(Path("out"), "study") as connection:
        assert ReplyStore(connection).possible_cost() == 0


@pytest.mark.parametrize(
    ("model", "dollars_per_million"),
    [
        (EXAMPLE_MODEL, 1000 * 0.1 + 2000 * 0.125 + 3000 * 0.01 + 10 * 0.5),
        (PRICED | {"price": {"input": 2, "output": 0}}, 1000 * 2 + 2000 * 2.5 + 3000 * 2),
    ],
)
def test_cache_writes_and_reads_have_their_own_prices(server, model, dollars_per_million):
    cached = {"cache_write_tokens": 2000, "cached_tokens": 3000}
    usage = {"prompt_tokens": 6000, "prompt_tokens_details": cached}
    server.respond = lambda call: number(1, usage=usage)
    costs = unanchor.run(study(1, samples=1, models=[model])).trials["cost"]
    assert costs.to_list() == pytest.approx([dollars_per_million / 1e6] * 3)


def test_tool_definitions_and_calls_are_counted_in_advance():
    long = json.dumps({"note": "x" * 20_000})
    model = Model(name="openai/m", price={"input": 1e6, "output": 0})  # a dollar for a token
    called = Message("assistant", "", calls=(ToolCall("1", "pay", long),))
    for turn in (Turn((called,)), Turn((Message("user", "Hi"),), tools=(Tool("pay", "", long),))):
        plan = ModelPlan(model, {}, 1, None)
        plan.add("q", [turn], range(1))
        [expected] = estimate(Plan(RunMetadata("a", "audit"), [], [plan]), None)
        assert 4000 < expected.low < 8000 < expected.high
        request = Request(turn.messages, 1, 0, tools=turn.tools)
        assert Meter(model, 0).worst_case(request) > 20_000 * 1.25


@pytest.mark.parametrize("usage", [{"completion_tokens": 20}, {"prompt_tokens": 0}])
def test_the_limit_holds_across_rounds(server, usage):
    server.respond = lambda call: number(100 + call.number, usage=usage)
    calibrated = study([{"text": "How many boats?"}], anchors="calibrated", models=[PRICED])
    first_round = unanchor.run(calibrated, "whole").trials.filter(arm="calibration").height
    server.calls.clear()
    for _ in range(2):
        assert not unanchor.run(calibrated, "out", max_cost=0.02 * first_round + 0.05).complete
    assert len(server.calls) == first_round + 2


HOUR_WRITE = {"cache_creation": {"ephemeral_1h_input_tokens": 1000}}


@pytest.mark.parametrize(
    ("model", "fields", "usage", "dollars_per_million"),
    [
        (EXAMPLE_MODEL, {"service_tier": "priority"}, {"prompt_tokens": 1000}, 200 + 10),
        (EXAMPLE_MODEL, {}, {"prompt_tokens": 300_000}, 60_000 + 7.5),
        ("anthropic/claude-opus-4-8", {}, {"input_tokens": 1000, "speed": "fast"}, 10_000 + 500),
        (
            "anthropic/claude-opus-4-8",
            {},
            {"cache_creation_input_tokens": 3000, **HOUR_WRITE},
            2000 * 6.25 + 1000 * 10 + 250,
        ),
    ],
)
def test_a_call_is_priced_from_its_response(server, model, fields, usage, dollars_per_million):
    anthropics = {"content": "1", "stop_reason": "end_turn", "usage": usage | {"output_tokens": 10}}
    server.respond = lambda call: number(1, **fields) | anthropics
    costs = unanchor.run(study(1, samples=1, models=[model])).trials["cost"]
    assert costs.to_list() == pytest.approx([dollars_per_million / 1e6] * 3)


def test_the_limit_holds_at_a_dearer_tier_when_every_reply_runs_to_the_cap(server):
    server.respond = lambda call: number(1, usage={"completion_tokens": 100_000})
    model = {"name": EXAMPLE_MODEL, "max_tokens": 100_000}
    run(0.09, model | {"extra_body": {"service_tier": "priority"}})
    assert not server.calls
    run(0.09, model)
    assert len(server.calls) == 1


def test_the_default_cap_is_sized_from_the_replies_and_a_cut_reply_is_asked_again(server):
    def respond(call):
        needed, cap = (6000 if "pier 2" in call.text else 400), call.body["max_tokens"]
        caps.append(cap)
        usage = {"completion_tokens": min(needed, cap)}
        return number(1, usage=usage) if needed <= cap else chat("", "length", usage=usage)

    caps, server.respond = [], respond
    model = {"name": "openai/m", "price": {"input": 0, "output": 1}}
    assert unanchor.run(study(models=[model]), "out", concurrency=1).complete
    assert caps[:4] == [16_384, 1600, 1600, 6400] and len(caps) == 19
    with open_for_writing(Path("out"), "study") as connection:
        assert ReplyStore(connection).possible_cost() == pytest.approx(1600 / 1e6)


@pytest.mark.parametrize("model", [{"name": "openai/m", "max_tokens": 9000}, "openrouter/a/m"])
def test_a_cap_that_is_stated_or_steers_reasoning_is_never_sized(server, model):
    unanchor.run(study(1, models=[model]))
    assert len({call.body["max_tokens"] for call in server.calls}) == 1
