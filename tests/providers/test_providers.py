import asyncio
import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from aiohttp import web
from planted_server import KEY, chat, error, follows_its_name, number, study

import unanchor
from unanchor import UnanchorError

pytestmark = pytest.mark.usefixtures("no_page")


def run(model, **settings):
    return unanchor.run(study(1, models=[model], **settings), "out")


def anthropic(text):
    blocks = [{"type": "thinking", "thinking": "Maybe 9."}, {"type": "text", "text": text}]
    usage = {"input_tokens": 20, "cache_read_input_tokens": 5, "output_tokens": 7}
    return {"model": "claude-x", "content": blocks, "stop_reason": "end_turn", "usage": usage}


def test_anthropic_is_spoken_to_natively(server):
    server.respond = lambda call: anthropic(" 42}")
    trial = run("anthropic/claude-x", begin_reply=True, channels=["tool"]).trials.row(0, named=True)
    call = server.calls[0]
    assert (call.path, call.headers["x-api-key"]) == ("/v1/messages", KEY)
    assert call.body["system"] and call.body["max_tokens"]
    assert [m["content"][0]["type"] for m in call.body["messages"][1:3]] == [
        "tool_use",
        "tool_result",
    ]
    assert call.body["messages"][-1] == {"role": "assistant", "content": '{"number":'}
    assert (trial["value"], trial["reasoning"], trial["input_tokens"]) == (42, "Maybe 9.", 25)


def test_openrouter_is_uncached_uncompressed_and_pinned(server):
    routed = {"endpoints": {"available": [{"provider": "B"}, {"provider": "A", "selected": True}]}}
    server.respond = lambda call: number(1, openrouter_metadata=routed, usage={"cost": 0.25})
    model = {"name": "openrouter/a/b", "upstream": "A", "reasoning_effort": "low"}
    trials = run(model | {"extra_body": {"provider": {"quantizations": ["fp8"]}}}).trials
    call = server.calls[0]
    assert call.headers["X-OpenRouter-Cache"] == "false"
    assert call.body["provider"] == {
        "only": ["A"],
        "allow_fallbacks": False,
        "quantizations": ["fp8"],
    }
    assert call.body["reasoning"] == {"effort": "low"}
    assert call.body["plugins"] == [{"id": "context-compression", "enabled": False}]
    assert "n" not in call.body
    assert set(trials["upstream", "cost"].rows()) == {("A", 0.25)}


def test_azure_has_its_own_header_and_cap(server):
    run("azure/deployment")
    assert server.calls[0].headers["api-key"] == KEY
    assert "max_completion_tokens" in server.calls[0].body


@pytest.mark.parametrize(("provider", "top_k"), [("vllm", -1), ("llamacpp", 0)])
def test_own_servers_lose_their_hidden_sampler_and_never_see_a_seed_twice(server, provider, top_k):
    run(f"{provider}/m", samples=5)
    bodies = [call.body for call in server.calls]
    assert {(body["top_p"], body["top_k"], "max_tokens" in body) for body in bodies} == {
        (1, top_k, True)
    }
    assert len({body["seed"] for body in bodies}) == 15


@pytest.mark.parametrize("content", [" 42}", '{"number": 42}'])
def test_a_begun_reply_is_continued_whether_or_not_it_is_echoed(server, content):
    server.respond = lambda call: chat(content)
    assert set(run("vllm/m", begin_reply=True).trials["reply"]) == {'{"number": 42}'}
    assert server.calls[0].body["continue_final_message"] is True


REJECTIONS = {
    "temperature": (lambda b: "temperature" in b, "Unsupported value: 'temperature' is fixed"),
    "output cap": (lambda b: "max_tokens" in b, "Unsupported parameter: 'max_tokens'"),
    "begun reply": (lambda b: b["messages"][-1]["role"] == "assistant", "No assistant prefill"),
    "tool messages": (lambda b: "tools" in b, "This model does not support tools"),
}


@pytest.mark.parametrize("rejected", [*([name] for name in REJECTIONS), list(REJECTIONS)])
def test_a_rejected_setting_is_adapted_once_and_flagged(server, rejected):
    def respond(call):
        for offends, message in map(REJECTIONS.get, rejected):
            if offends(call.body):
                return web.json_response([{"error": {"message": message}}], status=400)
        return follows_its_name(call)

    server.respond = respond
    results = run("gemini/m-0.5", begin_reply=True, channels=["tool"])
    assert len(server.calls) == 6 + len(rejected)
    assert results.summary["index"][0] == pytest.approx(0.5)
    for name in REJECTIONS:
        assert (name in rejected) == (name in " ".join(results.warnings))
    sent = json.loads(results.contents.trials["sent"][0])
    assert ("temperature" in sent) != ("temperature" in rejected)


def test_a_silently_ignored_temperature_is_flagged(server):
    assert "ignore temperature" in run("openrouter/anthropic/claude-sonnet-5").warnings[0]
    assert not run("openrouter/a/new").warnings
    server.catalogue = {"data": {"endpoints": [{"supported_parameters": ["max_tokens"]}]}}
    assert "ignore temperature" in run("openrouter/a/newer").warnings[0]


def test_a_change_of_served_model_or_upstream_is_a_warning(server):
    server.respond = lambda c: number(
        c.number, model=f"v{c.number // 4}", provider=f"p{c.number % 2}"
    )
    warnings = " ".join(run("openrouter/a/b").warnings)
    assert "served model changed" in warnings and "upstream changed" in warnings


def test_an_echoed_key_reaches_no_file_or_message(server):
    escaped = "".join(f"\\u{ord(character):04x}" for character in KEY)
    replies = [
        lambda: chat(f"Your key is {KEY}", message={"reasoning": KEY}, model=KEY),
        lambda: web.Response(text=json.dumps(chat("KEY")).replace("KEY", escaped)),
        lambda: web.Response(text=f"bad {KEY}", status=400),
        lambda: error(401, f"Incorrect key {KEY}"),
    ]
    server.respond = lambda call: replies[min(call.number, 3)]()
    with pytest.raises(UnanchorError, match="OPENAI_API_KEY") as refusal:
        unanchor.run(study(), "out", concurrency=1)
    assert KEY not in str(refusal.value)
    assert unanchor.load("out").trials.height == 3
    assert not any(KEY.encode() in path.read_bytes() for path in Path("out").iterdir())


def test_a_study_cannot_redirect_a_key_without_say_so(server, servers, monkeypatch):
    elsewhere = servers()
    monkeypatch.setenv("OTHER_SECRET", "hunter2-hunter2")
    for model in (
        {"name": "openai/m", "base_url": elsewhere.url},
        {"name": "vllm/m", "base_url": elsewhere.url, "key_variable": "OTHER_SECRET"},
        {"name": "openai/m", "key_variable": "OTHER_SECRET"},
    ):
        with pytest.raises(UnanchorError, match="--trust-host"):
            run(model)
    assert not elsewhere.calls and not server.calls
    redirected = study(1, models=[{"name": "openai/m", "base_url": elsewhere.url}])
    assert unanchor.run(redirected, trust_hosts=[elsewhere.host]).complete


def test_a_server_that_gets_no_key_needs_no_say_so(servers):
    own = servers()
    assert run({"name": "compatible/m", "base_url": own.url}).complete
    assert "Authorization" not in own.calls[0].headers


def test_dotenv_may_direct_its_own_key_and_no_other(servers, monkeypatch):
    own = servers()
    Path(".env").write_text(f"OPENAI_BASE_URL={own.url}\nOPENAI_API_KEY=from-the-file\n")
    run("openai/a")
    assert own.calls[0].headers["Authorization"] == "Bearer from-the-file"
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with pytest.raises(UnanchorError, match=r"\.env would send"):
        run("openai/b")


def test_redirects_are_not_followed(server, servers):
    elsewhere = servers()
    server.respond = lambda call: web.Response(status=307, headers={"Location": elsewhere.url})
    with pytest.raises(UnanchorError, match="HTTP 307"):
        run("azure/m")
    assert not elsewhere.calls


def test_a_proxy_is_used(server, servers, monkeypatch):
    proxy = servers()
    monkeypatch.setenv("no_proxy", "")
    monkeypatch.setenv("http_proxy", f"http://{proxy.host}")
    run("openai/m")
    assert len(proxy.calls) == 6 and not server.calls


def test_a_reply_that_starts_afresh_is_not_glued_to_the_begun_one(server):
    server.respond = lambda call: chat('3 factors matter.\n\n{"number": 600}')
    results = run("vllm/m", begin_reply=True)
    assert set(results.trials["value"]) == {600} and "afresh" in results.warnings[0]


def test_a_setting_that_has_worked_is_never_dropped(server):
    complaint = "Invalid prompt: what will the temperature be?"
    server.respond = lambda call: error(400, complaint) if call.number == 3 else number(1)
    run("openai/m")
    assert all("temperature" in call.body for call in server.calls)


def test_a_cap_that_does_not_fit_the_context_fails_at_once(server):
    complaint = "maximum context length is 8192, and you requested 16384 in the completion"
    server.respond = lambda call: error(400, complaint)
    with pytest.raises(UnanchorError, match="Lower max_tokens"):
        run("vllm/qwen3", samples=1)
    assert len(server.calls) == 1


@pytest.mark.parametrize(
    "reply",
    [
        chat("<think>Is it 9?</think>\n\n7"),
        chat("Is it 9?</think>7"),
        chat("7", message={"reasoning_details": [{"type": "reasoning.text", "text": "Is it 9?"}]}),
    ],
)
def test_reasoning_is_stored_apart_wherever_it_arrives(server, reply):
    server.respond = lambda call: reply
    trials = unanchor.run(study(1, strategies=["reflection"])).trials
    assert set(trials["reply", "reasoning"].rows()) == {("7", "Is it 9?")}
    assert "Is it 9?" not in server.calls[-1].text


def test_a_users_plugins_join_the_one_that_turns_compression_off(server):
    healing = {"id": "response-healing", "enabled": False}
    unanchor.run(
        study(1, models=[{"name": "openrouter/a/m", "extra_body": {"plugins": [healing]}}])
    )
    assert [p["id"] for p in server.calls[-1].body["plugins"]] == [
        "context-compression",
        healing["id"],
    ]


def test_only_gpt_5_honours_temperature_once_its_reasoning_is_off(server):
    names = ["openrouter/anthropic/claude-sonnet-5", "openrouter/openai/gpt-5.1"]
    models = [{"name": name, "reasoning_effort": "none"} for name in names]
    unanchor.run(study(1, models=models))
    with_temperature = {call.body["model"] for call in server.calls if "temperature" in call.body}
    assert with_temperature == {"openai/gpt-5.1"}


def test_a_short_key_is_scrubbed_too(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-1234")
    server.respond = lambda call: error(401, "sk-1234 is unknown")
    with pytest.raises(UnanchorError, match=r"\[key\] is unknown"):
        unanchor.run(study(1))


def test_a_socks_proxy_is_named_without_its_password(server, monkeypatch):
    for name in ("no_proxy", "http_proxy"):
        monkeypatch.setenv(name, "")
    monkeypatch.setenv("all_proxy", f"socks5://ann:hunter2@{server.host}")
    with pytest.raises(UnanchorError, match=f"ALL_PROXY names the proxy socks5://{server.host},"):
        run("openai/m")
    assert not server.calls


def test_a_gateway_is_told_not_to_stream(server):
    stream = "data: [DONE]\n\n"
    server.respond = lambda c: number(1) if c.body["stream"] is False else web.Response(text=stream)
    assert run("compatible/m").complete


@pytest.mark.parametrize(
    ("extra_body", "complaint", "offends", "flag"),
    [
        ({"top_k": 5}, "Unrecognized request argument: top_k", lambda b: "top_k" in b, "top_k"),
        ({}, "max_tokens is too large", lambda b: b["max_tokens"] > 4096, "a smaller one"),
        ({}, "Unsupported role: system", lambda b: b["messages"][0]["role"] == "system", "system"),
    ],
)
def test_only_what_was_rejected_is_changed(server, extra_body, complaint, offends, flag):
    server.respond = lambda call: error(400, complaint) if offends(call.body) else number(1)
    results = run({"name": "openai/m", "extra_body": extra_body | {"top_p": 0.9}})
    assert results.complete and flag in " ".join(results.warnings)
    assert len(server.calls) == 7 and server.calls[-1].body["top_p"] == 0.9


def test_calls_that_set_off_before_a_remedy_was_found_take_it_too(server):
    async def respond(call):
        if not call.number:
            return error(400, "filtered", code="content_filter")
        if "temperature" not in call.body:
            return number(1)
        await asyncio.sleep(0.03 * call.number)
        return error(400, "Unsupported parameter: 'temperature'")

    server.respond = respond
    assert sorted(run("openai/m").trials["status"]) == ["answered"] * 5 + ["refused"]


def test_later_rounds_neither_probe_nor_adapt_again(server):
    async def respond(call):
        await asyncio.sleep(0.02)
        if "temperature" in call.body:
            return error(400, "Unsupported parameter: 'temperature'")
        at_once.append(server.in_flight)
        return number(call.number + 100)

    at_once, server.respond = [], respond
    questions = [{"text": "How many boats will moor?"}]
    trials = unanchor.run(study(questions, anchors="calibrated")).trials
    assert len(server.calls) == trials.height + 1
    assert at_once[trials.filter(arm="calibration").height] > 1


def test_openai_is_told_not_to_store_calls_unless_a_stand_in_rejects_that(server):
    run("openai/a")
    assert {call.body["store"] for call in server.calls} == {False}
    server.respond = lambda c: (
        error(400, 'Unknown name "store"') if "store" in c.body else number(1)
    )
    results = run("openai/b")
    assert results.complete and len(server.calls) == 6 + 7


def samples_by_seed(call):
    """As vLLM does, it seeds each choice with the request's seed plus its index."""
    seeds = range(call.body["seed"], call.body["seed"] + call.body.get("n", 1))
    choices = [number(seed % 9973)["choices"][0] for seed in seeds]
    return number(0, usage={"completion_tokens": 10 * len(seeds)}) | {"choices": choices}


def test_vllm_gives_many_samples_in_a_call_and_each_is_the_one_it_would_give_alone(server):
    def values(out, samples, **options):
        server.calls.clear()
        model = {"name": "vllm/m", "price": {"input": 0, "output": 1000}}
        results = unanchor.run(study(1, models=[model], samples=samples), out, **options)
        assert results.trials["cost"].to_list() == pytest.approx([0.01] * 3 * samples)
        return results.trials.sort("arm", "sample")["value"].to_list()

    server.respond = samples_by_seed
    values("together", 5)
    assert len(server.calls) == 3
    together = values("together", 20)
    asked = [call.body.get("n", 1) for call in server.calls]
    assert (len(asked), sum(asked), max(asked)) == (9, 45, 8)
    for respond in (
        lambda call: samples_by_seed(replace(call, body=call.body | {"n": 1})),
        lambda call: error(400, "No") if "n" in call.body else samples_by_seed(call),
    ):
        server.respond = respond
        assert values(None, 20) == together
        shutil.rmtree("runs")


def test_vllm_is_asked_for_one_sample_at_temperature_0_and_in_later_turns(server):
    server.respond = samples_by_seed
    run("vllm/m", temperature=0, samples=4)
    assert not any("n" in call.body for call in server.calls)
    assert run("vllm/m", strategies=["reflection"], samples=4).complete
    assert {len(call.body["messages"]) for call in server.calls if "n" in call.body} == {2}


@pytest.mark.parametrize("drops_results", [False, True])
def test_what_vllms_template_drops_is_found_through_its_tokens(server, drops_results):
    def respond(call):
        if call.path == "/tokenize":
            kept = [m for m in call.body["messages"] if m["role"] != "tool" or not drops_results]
            return {"tokens": list(json.dumps(kept).encode())}
        if call.path == "/detokenize":
            return {"prompt": bytes(call.body["tokens"]).decode()}
        return number(1)

    server.respond = respond
    assert ("sent as text" in " ".join(run("vllm/m", channels=["tool"]).warnings)) == drops_results
