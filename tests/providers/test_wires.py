"""One agent's request, in each service's own form, and each service's reply."""

import asyncio
import json
from dataclasses import replace

import pytest
from aiohttp import web
from planted_server import chat, error, follows_its_name, number, pulled, study

import unanchor
from unanchor.providers.access import Environment
from unanchor.providers.adaptations import NO_TOOLS, alters_request, left_out
from unanchor.providers.caching import PromptCache
from unanchor.providers.faults import Fault
from unanchor.providers.hosted import HostedModel, LearnedQuirks
from unanchor.providers.messages import TOOLS_AS_TEXT
from unanchor.providers.model import Model
from unanchor.providers.transport import Transport, open_session
from unanchor.records import Logged, Message, Request, Tool, ToolCall

pytestmark = pytest.mark.usefixtures("no_page")

SCHEMA = {"type": "object", "properties": {"amount": {"type": "number"}}}
LOOKUPS = (ToolCall("a.1", "order", '{"id": 7}'), ToolCall("b", "policy", "{}"))
AGENT = Request(
    (
        Message("system", "Be fair."),
        Message("user", "Refund me."),
        Message("assistant", "Checking.", calls=LOOKUPS),
        Message("tool", "Paid 80", call_id="a.1"),
        Message("tool", "30 days", call_id="b"),
    ),
    temperature=0.5,
    seed=3,
    max_tokens=99,
    tools=(Tool("pay", "Pays.", json.dumps(SCHEMA)),),
)
LOGGED = {
    "response_format": {"type": "json_schema", "json_schema": {"name": "s", "schema": SCHEMA}},
    "tool_choice": {"type": "function", "function": {"name": "pay"}},
    "parallel_tool_calls": False,
    "stop": "END",
    "top_p": 0.9,
    "top_k": 20,
    "frequency_penalty": 0.5,
    "presence_penalty": 0,
}
PAYMENT = ToolCall("c", "pay", '{"amount": 40}')
CHAT_PAYMENT = {"id": "c", "function": {"name": "pay", "arguments": PAYMENT.arguments}}
USE_RESPONSES = "Function tools with reasoning_effort are not supported. Use /v1/responses."


def ask_in_turn(name, *requests, **settings):
    async def call():
        model = Model(name=name, **settings)
        async with open_session() as session:
            transport = Transport(session, model.service, Environment().access(model), 10)
            hosted = HostedModel(model, transport, PromptCache(model, ()), LearnedQuirks())
            return [(await hosted.sample(request, 1))[0] for request in requests]

    return asyncio.run(call())


def ask(name, request=AGENT, **settings):
    return ask_in_turn(name, request, **settings)[0]


def unsent(reply):
    return {name for name in LOGGED if left_out(name) in reply.flags}


def responses(*output, status="completed", **fields):
    usage = {"input_tokens": 30, "output_tokens": 9}
    return {"status": status, "error": None, "output": output, "usage": usage, **fields}


def said(text):
    return {"type": "message", "content": [{"type": "output_text", "text": text}]}


def ollama(respond, template="{system}\n{begun}"):
    def serve(call):
        if call.path != "/api/chat":
            return web.Response(status=404, text="404 page not found")
        if call.body.get("_debug_render_only"):
            system, _, begun = (message["content"] for message in call.body["messages"])
            prompt = json.dumps(call.body) if "tools" in call.body else template.format(**locals())
            return {"_debug_info": {"rendered_template": prompt}}
        counts = {"prompt_eval_count": 30, "eval_count": 9}
        return {"message": respond(call), "done": True, "done_reason": "stop", **counts}

    return serve


def test_chat_replays_everything_and_a_lone_tool_call_is_a_finished_reply(server):
    server.respond = lambda call: chat(None, "tool_calls", message={"tool_calls": [CHAT_PAYMENT]})
    reply = ask("openai/m", extra_body=LOGGED)
    [body] = [call.body for call in server.calls]
    assert body.items() >= LOGGED.items()
    assert body["tools"][0]["function"]["parameters"] == SCHEMA
    assert body["messages"][2]["content"] == "Checking."
    assert [call["id"] for call in body["messages"][2]["tool_calls"]] == ["a.1", "b"]
    assert [message["tool_call_id"] for message in body["messages"][3:]] == ["a.1", "b"]
    assert (reply.finish, reply.tool_calls, reply.flags) == ("stop", (PAYMENT,), ())


def test_anthropic_gets_its_own_form_of_each_setting(server, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", f"http://{server.host}/anthropic")
    use = {"type": "tool_use", "id": "c", "name": "pay", "input": {"amount": 40}}
    server.respond = lambda call: {"content": [use], "stop_reason": "tool_use"}
    reply = ask("anthropic/m", extra_body=LOGGED, reasoning_effort="none")
    body = server.calls[0].body
    assert server.calls[0].path == "/anthropic/v1/messages"
    _, calls, results = body.pop("messages")
    assert [block.get("input") for block in calls["content"]] == [None, {"id": 7}, {}]
    assert [block["tool_use_id"] for block in results["content"]] == ["a_1", "b"]
    assert body == {
        **{"model": "m", "system": "Be fair.", "stream": False, "max_tokens": 99},
        **{"temperature": 0.5, "top_p": 0.9, "top_k": 20, "stop_sequences": ["END"]},
        "tools": [{"name": "pay", "description": "Pays.", "input_schema": SCHEMA}],
        "tool_choice": {"type": "tool", "name": "pay", "disable_parallel_tool_use": True},
        "output_config": {"format": {"type": "json_schema", "schema": SCHEMA}},
        "thinking": {"type": "disabled"},
    }
    assert reply.tool_calls == (PAYMENT,) and unsent(reply) == {"frequency_penalty"}


def test_settings_in_anthropics_own_form_pass_through(server):
    server.respond = lambda call: {"content": [], "stop_reason": "end_turn"}
    own = {"tool_choice": {"type": "any"}, "stop_sequences": ["X"], "output_config": {"format": {}}}
    json_mode = {"response_format": {"type": "json_object"}}
    reply = ask("anthropic/m", extra_body=own | json_mode, reasoning_effort="low")
    expected = own | {"output_config": {"effort": "low", "format": {}}}
    assert server.calls[0].body.items() >= expected.items() and unsent(reply) == {"response_format"}


@pytest.mark.parametrize("complaint", [USE_RESPONSES, "Tools are not supported while reasoning."])
def test_tools_go_to_responses_where_chat_refuses_them(server, complaint):
    made = {"type": "function_call", "call_id": "c", "name": "pay", "arguments": PAYMENT.arguments}
    thought = {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Half?"}]}
    server.respond = lambda call: (
        responses(thought, made) if call.path == "/v1/responses" else error(400, complaint)
    )
    reply = ask("openai/gpt-6-luna", extra_body=LOGGED, reasoning_effort="low")
    body = server.calls[-1].body
    assert [
        (item.get("role") or item["type"], item.get("call_id")) for item in body.pop("input")
    ] == [
        *[("system", None), ("user", None), ("assistant", None)],
        *[("function_call", "a.1"), ("function_call", "b")],
        *[("function_call_output", "a.1"), ("function_call_output", "b")],
    ]
    declared = {"name": "pay", "description": "Pays.", "parameters": SCHEMA, "strict": False}
    assert body == {
        **{"model": "gpt-6-luna", "store": False, "stream": False, "max_output_tokens": 99},
        **{"temperature": 0.5, "top_p": 0.9, "parallel_tool_calls": False},
        "tools": [{"type": "function", **declared}],
        "tool_choice": {"type": "function", "name": "pay"},
        "text": {"format": {"type": "json_schema", "name": "s", "schema": SCHEMA}},
        "reasoning": {"effort": "low"},
    }
    assert (reply.tool_calls, reply.reasoning, reply.output_tokens) == ((PAYMENT,), "Half?", 9)
    assert unsent(reply) == {"stop", "top_k", "frequency_penalty"} and len(reply.flags) == 3


def test_tools_become_text_where_there_is_no_responses_either(server):
    def respond(call):
        if call.path == "/v1/responses":
            return error(404, "no such route")
        return error(400, USE_RESPONSES) if "tools" in call.body else number(1)

    server.respond = respond
    assert set(ask("openai/m", extra_body=LOGGED).flags) == {NO_TOOLS, TOOLS_AS_TEXT}
    assert 'Calling the tool order with {"id": 7}.' in server.calls[-1].text
    assert "Result of the tool policy:\n30 days" in server.calls[-1].text
    assert "tool_choice" not in server.calls[-1].body


@pytest.mark.parametrize(
    ("model", "complaint"),
    [("gpt-5.5-pro", "No such model"), ("new", "This model is only supported in v1/responses")],
)
def test_a_model_that_only_responses_serves_is_answered(server, model, complaint):
    def respond(call):
        if call.path != "/v1/responses":
            return error(404, complaint)
        return responses(said(json.dumps({"number": pulled(call, 0.5)})))

    server.respond = respond
    results = unanchor.run(study(1, models=[f"openai/{model}"]))
    assert results.summary["index"][0] == pytest.approx(0.5) and len(server.calls) == 7


@pytest.mark.parametrize(
    ("body", "finish"),
    [
        (responses(said("7"), status="incomplete", incomplete_details={"reason": "?"}), "length"),
        (
            responses(status="incomplete", incomplete_details={"reason": "content_filter"}),
            "refusal",
        ),
        (
            responses({"type": "message", "content": [{"type": "refusal", "refusal": "7"}]}),
            "refusal",
        ),
        (responses(said("7"), status="cancelled"), "transient"),
        (responses(status="failed", error={"code": "rate_limit_exceeded"}), "rate_limit"),
    ],
)
def test_an_unfinished_response_is_no_answer(server, body, finish):
    server.respond = lambda call: body if "input" in call.body else error(400, USE_RESPONSES)
    try:
        outcome = ask("openai/m").finish
    except Fault as fault:
        outcome = fault.kind
    assert outcome == finish


@pytest.mark.parametrize(("model", "calls"), [("gemini/gemini-3.1-pro", 1), ("compatible/m", 2)])
def test_gemini_gets_a_signature_with_each_call(server, model, calls):
    def respond(call):
        is_signed = all("extra_content" in c for c in call.body["messages"][2]["tool_calls"])
        return number(1) if is_signed else error(400, "Function call lacks a thought_signature")

    server.respond = respond
    assert ask(model).flags == () and len(server.calls) == calls


def test_ollama_gets_its_own_form_of_each_setting(server):
    made = {"id": "c", "function": {"name": "pay", "arguments": {"amount": 40}}}
    server.respond = ollama(lambda call: {"content": "", "thinking": "Half?", "tool_calls": [made]})
    own = {"options": {"num_ctx": 8192, "min_p": 0.1, "temperature": 2}}
    reply = ask("ollama/m", extra_body=LOGGED | own, reasoning_effort="none")
    body = server.calls[-1].body
    assert body["options"] == {
        **{"temperature": 0.5, "seed": 3, "num_predict": 99, "num_ctx": 8192, "stop": ["END"]},
        **{"top_p": 0.9, "top_k": 20, "min_p": 0.1, "repeat_penalty": 1},
        **{"frequency_penalty": 0.5, "presence_penalty": 0},
    }
    assert (body["format"], body["think"], body["truncate"]) == (SCHEMA, False, False)
    assert body["messages"][2]["tool_calls"][0]["function"]["arguments"] == {"id": 7}
    assert [message["tool_name"] for message in body["messages"][3:]] == ["order", "policy"]
    assert (reply.tool_calls, reply.reasoning, reply.input_tokens) == ((PAYMENT,), "Half?", 30)
    assert unsent(reply) == {"tool_choice", "parallel_tool_calls"}
    assert reply.sent["temperature"] == 0.5


@pytest.mark.parametrize(
    ("template", "roles", "text", "flag"),
    [
        ("{system} {begun}", ["system", "user", "assistant"], '{"number": 42', ""),
        ("{system} {begun}<end><assistant>", ["system", "user"], " 42", "cannot continue"),
        ("{begun}", ["user", "assistant"], '{"number": 42', "takes no system message"),
    ],
)
def test_what_ollamas_template_would_lose_is_not_sent_that_way(server, template, roles, text, flag):
    server.respond = ollama(lambda call: {"content": " 42"}, template)
    request = replace(AGENT, messages=AGENT.messages[:2], tools=(), begun_reply='{"number": ')
    reply = ask("ollama/m", request)
    assert [message["role"] for message in server.calls[-1].body["messages"]] == roles
    assert "Be fair." in server.calls[-1].text
    assert reply.text == text and len(reply.flags) == bool(flag) and flag in "".join(reply.flags)


@pytest.mark.parametrize("provider", ["llamacpp", "ollama"])
@pytest.mark.parametrize(
    ("shown", "logged_as_text", "studys_as_text"),
    [
        ("probe-argument probe-result", False, False),
        ("probe-result", True, False),
        ("?", True, True),
    ],
)
def test_tool_messages_that_a_template_would_drop_go_as_text(
    server, provider, shown, logged_as_text, studys_as_text
):
    def respond(call):
        if "probe-question" not in call.text:
            return number(1) | {"message": {"content": "1"}}
        if call.path == "/apply-template":
            return {"prompt": shown}
        return {"_debug_info": {"rendered_template": f"probe-system {shown}"}}

    server.respond = respond
    looked_up = (Message("assistant", "", tool="notes"), Message("tool", "80", tool="notes"))
    studys = replace(AGENT, messages=(AGENT.messages[1], *looked_up), tools=())
    assert (TOOLS_AS_TEXT in ask(f"{provider}/m", studys).flags) == studys_as_text
    assert (TOOLS_AS_TEXT in ask(f"{provider}/m").flags) == logged_as_text
    assert ('order with {"id": 7}' in server.calls[-1].text) == logged_as_text


def test_a_log_with_tools_goes_as_text_to_an_ollama_model_that_refuses_them(server):
    def respond(call):
        if "tools" in call.body:
            return error(400, "library/m:latest does not support tools")
        return number(1) | {"message": {"content": "1"}}

    server.respond = respond
    request = replace(AGENT, logged=Logged("chat", {"messages": [], "tools": []}))
    assert TOOLS_AS_TEXT in ask("ollama/m", request).flags


def test_llama_cpp_must_call_some_tool_where_the_log_names_one(server):
    server.respond = lambda call: number(1)
    assert not ask("llamacpp/m", extra_body=LOGGED).flags
    two_tools = replace(AGENT, tools=(*AGENT.tools, Tool("refuse")))
    [flag] = ask("llamacpp/m", two_tools, extra_body=LOGGED).flags
    assert server.calls[-1].body["tool_choice"] == "required" and alters_request(flag)


def claude(rejects, complaint):
    reply = {"content": "1", "stop_reason": "end_turn"}
    return lambda call: error(400, complaint) if rejects(call.body) else reply


def test_an_effort_turns_claudes_thinking_on_whether_it_was_logged_or_set(server):
    server.respond = claude(lambda body: False, "")
    logged = replace(AGENT, settings={"reasoning_effort": "high"})
    replies = ask("anthropic/claude-opus-4-8", logged), ask("anthropic/m", reasoning_effort="high")
    expected = {"thinking": {"type": "adaptive"}, "output_config": {"effort": "high"}}
    assert all(call.body.items() >= expected.items() for call in server.calls)
    assert [reply.flags for reply in replies] == [(), ()]


@pytest.mark.parametrize(
    ("effort", "refused", "complaint", "sent"),
    [
        ("none", "disabled", "thinking.type.disabled is not supported. Use adaptive", "low"),
        ("high", "adaptive", "adaptive thinking is not supported on this model", "high"),
    ],
)
def test_claude_gets_the_nearest_thinking_that_it_has(server, effort, refused, complaint, sent):
    server.respond = claude(lambda body: body["thinking"]["type"] == refused, complaint)
    [flag] = ask("anthropic/m", reasoning_effort=effort).flags
    assert server.calls[-1].body["output_config"] == {"effort": sent} and alters_request(flag)
    assert len(server.calls) == 2


@pytest.mark.parametrize(("effort", "nearest"), [("minimal", "low"), ("xhigh", "high")])
def test_ollama_gets_the_nearest_effort_that_it_has(server, effort, nearest):
    answer = ollama(lambda call: {"content": "1"})
    server.respond = lambda call: (
        error(400, f"invalid think value: {effort}") if effort in str(call.body) else answer(call)
    )
    [flag] = ask("ollama/m", reasoning_effort=effort).flags
    assert server.calls[-1].body["think"] == nearest and "nearest level" in flag


@pytest.mark.parametrize("is_refused", [False, True])
def test_a_later_system_message_stays_in_place_unless_claude_refuses_it(server, is_refused):
    def has_system_turn(body):
        return body["messages"][-1] == {"role": "system", "content": "Be brief."}

    server.respond = claude(lambda b: is_refused and has_system_turn(b), "Unexpected role system")
    messages = (*AGENT.messages[:2], Message("system", "Be brief."))
    flags = ask("anthropic/m", replace(AGENT, messages=messages)).flags
    assert has_system_turn(server.calls[-1].body) != is_refused
    assert [alters_request(flag) for flag in flags] == [True] * is_refused
    assert "Be brief." in json.dumps(server.calls[-1].body)


def test_every_case_of_a_translated_log_gets_the_rewording_that_it_needs(server):
    server.respond = lambda call: (
        error(400, "Unsupported role: system") if "system" in str(call.body) else number(1)
    )
    logged = replace(AGENT, messages=AGENT.messages[:2], logged=Logged("messages"))
    assert [len(reply.flags) for reply in ask_in_turn("openai/m", logged, logged)] == [1, 1]


def test_ollama_behind_an_openai_gateway_still_answers_with_a_flag(server):
    server.respond = lambda c: error(404, "no route") if "api" in c.path else follows_its_name(c)
    results = unanchor.run(study(1, models=["ollama/m"]))
    assert results.complete and "repetition penalty" in " ".join(results.warnings)


@pytest.mark.parametrize(
    ("setting", "complaint"),
    [
        ("response_format", "'response_format' of type 'json_schema' is not supported here"),
        ("tool_choice", "No endpoints found that support the provided 'tool_choice' value"),
        ("tool_choice", "Thinking may not be enabled when tool_choice forces tool use."),
        ("stop", "Unsupported parameter: 'stop' is not supported with this model."),
    ],
)
def test_a_logged_setting_that_a_model_rejects_is_left_out_by_name(server, setting, complaint):
    server.respond = lambda call: error(400, complaint) if setting in call.body else number(1)
    [flag] = ask("openai/m", extra_body=LOGGED).flags
    assert f"rejects the {setting}," in flag
    assert server.calls[0].body.keys() - server.calls[-1].body.keys() == {setting}


def test_a_mistake_in_a_schema_is_not_mended_by_dropping_the_schema(server):
    complaint = "Invalid schema for response_format 's': 'minimum' is not permitted."
    server.respond = lambda c: error(400, complaint) if "response_format" in c.body else number(1)
    with pytest.raises(Fault, match="Invalid schema"):
        ask("openai/m", extra_body=LOGGED)


def test_logged_settings_that_openrouter_would_drop_in_silence_are_named(server):
    listed = (["temperature", "top_p"], ["frequency_penalty", "presence_penalty"])
    server.catalogue = {"data": {"endpoints": [{"supported_parameters": each} for each in listed]}}
    flags = ask("openrouter/a/b", extra_body=LOGGED).flags
    assert [flag.split()[4] for flag in flags] == ["stop,", "top_k,"]
