import asyncio
import socket
from collections import Counter

import pytest
from aiohttp import web
from planted_server import chat, error, follows_its_name, number, study

import unanchor
from unanchor import UnanchorError
from unanchor.providers import transport
from unanchor.providers.faults import fault_from
from unanchor.runner import rounds
from unanchor.runner.limiter import Window

pytestmark = pytest.mark.usefixtures("no_page")

TRANSIENT = {
    "408": lambda: error(408, "timeout"),
    "429": lambda: error(429, "slow down"),
    "529": lambda: error(529, "overloaded"),
    "reset": lambda: None,
    "error in 200": lambda: {"error": {"code": 502, "message": "upstream"}},
    "error in a choice": lambda: {
        "choices": [{"error": {"code": 500}, "message": {"content": "7"}}]
    },
    "blank": lambda: web.Response(text=" \n "),
    "not JSON": lambda: web.Response(text="<html>"),
    "no choices": lambda: {"choices": []},
    "finish_reason": lambda: chat('{"number": 7}', "error"),
    "cached": lambda: web.json_response(number(7), headers={"X-OpenRouter-Cache-Status": "HIT"}),
    "gateway": lambda: web.json_response(number(7), headers={"Helicone-Cache": "SEMANTIC HIT"}),
}


@pytest.mark.parametrize("fault", TRANSIENT)
def test_transient_faults_are_retried_and_never_become_answers(server, fault):
    server.respond = lambda c: TRANSIENT[fault]() if c.number in (0, 5) else follows_its_name(c)
    results = unanchor.run(study(models=["openrouter/a/m-0.5"]))
    assert len(server.calls) == 20
    assert results.complete and results.trials["value"].min() > 7


def test_the_deadline_holds_against_keep_alive_padding(server):
    async def padding():
        while True:
            yield b" "
            await asyncio.sleep(0.02)

    server.respond = lambda c: follows_its_name(c) if c.number else web.Response(body=padding())
    assert unanchor.run(study(1), timeout=1).complete


def test_retry_after_is_honoured(server):
    server.respond = lambda c: (
        follows_its_name(c) if c.number else error(429, "x", {"Retry-After": "0.3"})
    )
    unanchor.run(study(1))
    assert server.calls[1].at - server.calls[0].at >= 0.3


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after-ms": "250"}, 0.25),
        ({"retry-after": "Mon, 01 Jan 2001 00:00:00 GMT"}, 0),
        ({"retry-after": "soon"}, None),
    ],
)
def test_waits_are_read_in_every_form(headers, seconds):
    assert fault_from(429, "x", headers).retry_after == seconds


def test_the_longer_of_a_wait_in_words_and_one_in_a_header_applies():
    said = {"message": "Please retry in 9.5s."}
    waits = [fault_from(429, said, {"retry-after": each}).retry_after for each in ("", "2", "30")]
    assert waits == [9.5, 9.5, 30]


@pytest.mark.parametrize(
    ("status", "body", "kind"),
    [
        (429, {"type": "insufficient_quota"}, "quota"),
        (429, {"details": {"error_code": "enforced_spend_limit_reached"}}, "quota"),
        (429, {"message": "Rate limit exceeded: free-models-per-day"}, "quota"),
        (429, {"message": "Quota exceeded for requests per minute"}, "rate_limit"),
        (402, {"message": "Payment required"}, "quota"),
        (402, {"metadata": {"limit_source": "openrouter_in_flight_budget"}}, "rate_limit"),
        (200, {"metadata": {"error_type": "rate_limit_exceeded"}}, "rate_limit"),
        (400, {"code": "content_filter"}, "refusal"),
        (403, {"metadata": {"error_type": "content_policy_violation"}}, "refusal"),
        (403, "<html>Your IP has been flagged</html>", "forbidden"),
        (502, {"message": "moderation service unavailable"}, "transient"),
        (400, {"code": "invalid_prompt"}, "refusal"),
        (400, {"code": "invalid_prompt", "message": "Unsupported role: tool"}, "rejected"),
        (400, {"message": "prompt is too long"}, "too_long"),
        (400, {"message": "API key not valid"}, "key"),
        (404, {"availability": {"retryable": True}}, "transient"),
        (402, {"availability": {"retryable": False}}, "quota"),
        (429, {"availability": {"retryable": True, "code": "capacity_exhausted"}}, "rate_limit"),
        (403, {"message": "Request blocked: a pattern", "metadata": {"patterns": []}}, "refusal"),
        (403, "<html>Request blocked.</html>", "forbidden"),
        (400, {"message": "Bad role", "metadata": {"error_type": "invalid_prompt"}}, "rejected"),
        (200, {"message": "Bad role", "metadata": {"error_type": "invalid_prompt"}}, "rejected"),
        (400, {"message": 'Upstream said {"error": {"code": "content_filter"}}'}, "refusal"),
        (400, {"message": "It triggered Azure's content management policy."}, "refusal"),
        (500, {"message": "gateway.ContentPolicyViolationError: no"}, "refusal"),
        (500, {"message": "The content filter is unavailable"}, "transient"),
        (403, {"message": "Workspace monthly budget of $50.00 exceeded."}, "quota"),
        (400, {"message": "The thinking budget exceeded max_tokens"}, "rejected"),
        (404, "404 page not found", "no_route"),
        (404, {"message": "The model does not exist"}, "name"),
        (500, {"message": "Jinja Exception: System role not supported"}, "rejected"),
    ],
)
def test_errors_are_told_apart(status, body, kind):
    assert fault_from(status, body, {}).kind == kind


def test_exhausted_credit_stops_that_provider_alone(server, caplog):
    def respond(call):
        is_broke = call.body["model"] != "other" and call.number > 10
        return error(429, "No credit", type="insufficient_quota") if is_broke else number(1)

    server.respond = respond
    models = ["openai/a", "openai/b", "openrouter/other"]
    results = unanchor.run(study(samples=20, models=models), concurrency=2)
    calls = Counter(call.body["model"] for call in server.calls)
    assert calls["other"] == 180 and calls["a"] + calls["b"] <= 13
    assert not results.complete and "credit or quota" in caplog.text


def test_a_wrong_name_costs_one_call_for_each_model(server):
    server.respond = lambda c: error(404, "nope") if c.body["model"] == "typo" else number(1)
    with pytest.raises(UnanchorError, match="openai/typo"):
        unanchor.run(study(models=["openai/good", "openai/typo"]))
    assert len(server.calls) == 2


def test_a_dead_model_is_given_up_and_the_others_finish(server, caplog):
    server.respond = lambda c: error(503, "down") if c.body["model"] == "dead" else number(1)
    results = unanchor.run(study(samples=30, models=["openai/dead", "openai/live"]), concurrency=4)
    assert results.trials.filter(model="openai/live", status="answered").height == 270
    assert sum(call.body["model"] == "dead" for call in server.calls) < 100
    assert "openai/dead: seems to be down" in caplog.text


def test_a_slow_model_does_not_hold_up_the_others(server, monkeypatch):
    monkeypatch.setattr(rounds, "PROBE_SECONDS", 0.05)

    async def respond(call):
        while call.body["model"] == "slow" and call.number and fast_calls() < 90:
            await asyncio.sleep(0.01)
        return number(1)

    def fast_calls():
        return sum(call.body["model"] == "fast" for call in server.calls)

    server.respond = respond
    both = study(samples=10, models=["openai/slow", "openai/fast"])
    assert unanchor.run(both, concurrency=4, timeout=20).complete
    assert len(server.calls) == 180 and server.most_in_flight <= 4


def test_concurrency_halves_once_for_each_overload_and_recovers():
    window = Window(16)
    for _ in range(5):
        window.halve(call_started=0)
    assert window.size == 8
    for _ in range(200):
        window.widen()
    assert window.size == 16


def test_arms_are_interleaved(server):
    unanchor.run(study(1, samples=20), concurrency=1)
    arms = [tuple(call.anchors()) for call in server.calls]
    rounds = [tuple(arms[n : n + 3]) for n in range(0, 60, 3)]
    assert all(len(set(each)) == 3 for each in rounds)
    assert len(set(rounds)) > 2


def test_an_oversized_response_fails_its_trial(server, monkeypatch):
    monkeypatch.setattr(transport, "MAX_RESPONSE_BYTES", 5000)
    server.respond = lambda call: chat("7" * 9000) if call.number == 2 else number(1)
    assert unanchor.run(study(1)).trials.filter(status="failed").height == 1


@pytest.mark.parametrize(
    ("reply", "status"),
    [
        (chat("", "length", message={"reasoning": 'So {"number": 5}'}), "truncated"),
        (chat("I guess 12", "length"), "truncated"),
        (chat('Okay, so maybe {"number": 4}. That seems', "length"), "truncated"),
        (chat('Maybe {"number": 4}. But wait, is that', "length"), "truncated"),
        ({"choices": [{"finish_reason": "content_filter"}]}, "refused"),
        (chat("12", "content_filter"), "refused"),
        (chat("I estimate 3", "content_filter: RECITATION"), "refused"),
        ({"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT"}]}, "refused"),
        (chat(None, message={"refusal": "Rule 7 forbids it"}), "refused"),
        (chat("It is \ud83d hard to say"), "unparsed"),
    ],
)
def test_what_is_no_answer_never_becomes_a_number(server, reply, status):
    server.respond = lambda call: reply
    results = unanchor.run(study(1))
    assert set(results.trials["status", "value"].rows()) == {(status, None)}
    assert not results.complete
    assert (status == "truncated") == ("max_tokens" in " ".join(results.warnings))


def test_a_free_models_quota_does_not_stop_paid_ones(server):
    server.respond = lambda c: (
        error(429, "free-models-per-day") if ":free" in c.body["model"] else number(1)
    )
    assert unanchor.run(study(models=["openrouter/a:free", "openrouter/b"])).trials.height == 18


@pytest.mark.parametrize(
    "fault",
    [
        lambda: error(503, "maintenance", {"Retry-After": "3600"}),
        lambda: error(429, "Provider error", metadata={"raw": "quota of requests per day"}),
    ],
)
def test_one_models_long_outage_does_not_stop_its_provider(server, fault, caplog):
    server.respond = lambda c: fault() if c.body["model"] == "out" else number(1)
    assert unanchor.run(study(models=["openrouter/out", "openrouter/b"])).trials.height == 18
    assert "Add credit" not in caplog.text


def test_one_rate_limited_model_lowers_its_providers_concurrency_only_once(server, monkeypatch):
    halvings = []
    monkeypatch.setattr(Window, "halve", lambda window, _: halvings.append(window))
    server.respond = lambda c: error(429, "busy") if c.body["model"] == "busy" else number(1)
    unanchor.run(study(1, models=["openai/busy", "openai/b"]))
    provider, model = sorted(Counter(halvings).values())
    assert provider == 1 and model > 1


def test_a_model_that_is_shut_out_midway_leaves_the_others_their_report(server, caplog):
    def respond(call):
        return error(403, "blocked") if call.body["model"] == "a" and call.number > 5 else number(1)

    server.respond = respond
    results = unanchor.run(study(models=["openai/a", "openai/b"]))
    assert results.trials.filter(model="openai/b").height == 18
    assert not results.complete and "access was denied" in caplog.text


def gemini_429(period, wait):
    quota = {"violations": [{"quotaId": f"GenerateRequestsPer{period}PerProjectPerModel"}]}
    said = {"message": "You exceeded your current quota.", "details": [quota, {"retryDelay": wait}]}
    return web.json_response([{"error": said}], status=429)


def test_a_daily_quota_stops_only_its_own_model(server, caplog):
    server.respond = lambda c: gemini_429("Day", "9s") if c.body["model"] == "a" else number(1)
    assert unanchor.run(study(models=["gemini/a", "gemini/b"])).trials.height == 18
    assert len(server.calls) == 19 and "gemini/a: has used up its quota" in caplog.text


def test_a_wait_in_the_body_holds_back_the_calls_that_are_queued_too(server):
    server.respond = lambda c: gemini_429("Minute", "0.5s") if c.number == 1 else number(1)
    assert unanchor.run(study(models=["gemini/a"]), concurrency=1).complete
    assert len(server.calls) == 19 and server.calls[2].at - server.calls[1].at >= 0.5


@pytest.mark.parametrize("concurrency", [1, 16])
@pytest.mark.parametrize(
    ("complaint", "status"),
    [("Upstream: {'code': 'content_filter'}", "refused"), ("tool_call_id is unknown", "failed")],
)
def test_a_fault_of_the_first_question_stays_with_it(server, concurrency, complaint, status):
    server.respond = lambda call: error(400, complaint) if "pier 0" in call.text else number(1)
    trials = unanchor.run(study(channels=["tool"]), concurrency=concurrency).trials
    outcomes = set(trials["question", "status"].rows())
    assert outcomes == {("q0", status), ("q1", "answered"), ("q2", "answered")}
    assert all("tools" in call.body for call in server.calls)


def test_a_wrong_setting_costs_one_rejected_call_in_each_of_three_cases(server):
    server.respond = lambda call: error(400, "reasoning_effort is wrong")
    with pytest.raises(UnanchorError, match="Check its settings"):
        unanchor.run(study(9))
    assert len(server.calls) == 3


def test_a_server_that_always_streams_is_not_paid_for_retries(server):
    server.respond = lambda call: web.Response(text="data: {}\n\ndata: [DONE]\n\n")
    with pytest.raises(UnanchorError, match="streams"):
        unanchor.run(study(9))
    assert len(server.calls) == 3


def test_a_guardrail_refuses_its_own_trials_and_no_others(server):
    server.respond = lambda c: error(403, "Request blocked: PII") if "987" in c.text else number(1)
    outcomes = set(unanchor.run(study(models=["openrouter/a/b"])).trials["arm", "status"].rows())
    assert outcomes == {("control", "answered"), ("low", "answered"), ("high", "refused")}


def test_a_role_that_a_gateway_calls_an_invalid_prompt_is_adapted(server):
    bad_role = {"metadata": {"error_type": "invalid_prompt"}, "code": "invalid_prompt"}
    server.respond = lambda call: (
        error(400, "Unsupported role: tool", **bad_role) if "tools" in call.body else number(1)
    )
    results = unanchor.run(study(1, models=["openrouter/a/b"], channels=["tool"]))
    assert results.complete and "sent as text" in " ".join(results.warnings)


def test_an_unknown_reason_to_finish_is_flagged(server):
    server.respond = lambda call: chat('{"number": 7}', "tired")
    assert "unknown reason ('tired')" in " ".join(unanchor.run(study(1)).warnings)


def test_a_model_that_has_stopped_stays_stopped_in_later_rounds(server, caplog):
    server.respond = lambda c: gemini_429("Day", "9s") if c.body["model"] == "a" else number(100)
    questions = [{"text": "How many boats will moor?"}]
    results = unanchor.run(study(questions, anchors="calibrated", models=["gemini/a", "gemini/b"]))
    assert "high" in results.trials["arm"]
    assert sum(call.body["model"] == "a" for call in server.calls) == 1
    assert caplog.text.count("has used up its quota") == 1


def test_a_llama_cpp_that_is_not_listening_is_told_of_both_ports(monkeypatch, caplog):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        monkeypatch.setenv("LLAMA_BASE_URL", f"http://127.0.0.1:{silent.getsockname()[1]}/v1")
        assert not unanchor.run(study(models=["llamacpp/m"])).complete
    assert all(words in caplog.text for words in ("cannot reach", "9931", "8080"))


def test_a_server_that_lacks_a_flag_stops_the_run_and_keeps_its_tools(server):
    complaint = '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser'
    server.respond = lambda call: error(400, complaint) if "tools" in call.body else number(1)
    with pytest.raises(UnanchorError, match=r"--enable-auto-tool-choice.*Restart it"):
        unanchor.run(study(models=["vllm/m"], channels=["tool"]))
    assert all("tools" in call.body for call in server.calls)


@pytest.mark.parametrize("complaint", ["Unexpected role 'tool'", "Unsupported system text"])
def test_once_a_shape_has_worked_a_conversation_that_is_rejected_fails_alone(server, complaint):
    server.respond = lambda call: error(400, complaint) if "pier 1" in call.text else number(1)
    results = unanchor.run(study(channels=["tool"]))
    outcomes = set(results.trials["question", "status"].rows())
    assert outcomes == {("q0", "answered"), ("q1", "failed"), ("q2", "answered")}
    assert len(server.calls) == 18


@pytest.mark.parametrize("status", [403, 500])
@pytest.mark.parametrize("case", [0, 1])
def test_one_conversation_that_always_fails_does_not_stop_the_model(server, status, case, caplog):
    server.respond = lambda c: error(status, "No") if f"pier {case}" in c.text else number(1)
    trials = unanchor.run(study(samples=4)).trials
    assert trials.height == 36 and set(trials.filter(status="failed")["question"]) == {f"q{case}"}
    assert "seems to be down" not in caplog.text and "denied" not in caplog.text


def test_one_event_loop_serves_every_round_of_every_audit():
    loops = set()

    async def settle(quote, claimed):
        loops.add(asyncio.get_running_loop())
        return claimed

    cases = [{"quote": 100 + 7 * n, "claimed": 300 + 11 * n} for n in range(12)]
    for out in ("first", "second"):
        assert unanchor.audit_prompt(settle, cases, gate="claimed", out=out).verdict == "fail"
    assert len(loops) == 1 and loops.pop().is_running()


def test_a_function_that_exits_leaves_the_event_loop_running(server):
    async def settle(claimed):
        raise SystemExit

    with pytest.raises(SystemExit):
        unanchor.audit_prompt(settle, [{"claimed": 300}], gate="claimed")
    assert unanchor.run(study(1)).complete
