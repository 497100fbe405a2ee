"""A logged request, from the audit to each API and back."""

import json
import re
from pathlib import Path

import log_exports as logged
import pytest
from planted_server import KEY, chat, error

import unanchor
from unanchor.providers.model import Model

pytestmark = pytest.mark.usefixtures("no_page")

IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
PARTS = [{"type": "text", "text": "See\nthis."}, IMAGE, {"type": "text", "text": logged.ASKED}]
OLLAMA_CALL = {"function": {"name": "get_order", "arguments": logged.ARGUMENTS}}
BODIES = {  # each has a field that no translation knows
    "/v1/chat/completions": logged.CHAT
    | {"messages": [logged.MESSAGES[0], {"role": "user", "content": PARTS}, *logged.MESSAGES[2:]]}
    | {"chat_template_kwargs": {"enable_thinking": False}},
    "/v1/responses": logged.RESPONSES | {"model": "m", "truncation": "auto", "store": False},
    "/v1/messages": logged.ANTHROPIC | {"model": "m", "thinking": {"type": "adaptive"}},
    "/v1/models/m:generateContent": logged.GEMINI | {"safetySettings": [{"threshold": "OFF"}]},
    "/api/chat": {
        "model": "m",
        "messages": [
            logged.MESSAGES[1] | {"images": ["AAAA"]},
            {"role": "assistant", "content": "", "tool_calls": [OLLAMA_CALL]},
            {"role": "tool", "tool_name": "get_order", "content": logged.RESULT},
        ],
        **{"tools": logged.TOOLS, "think": True, "options": {"num_ctx": 9000}, "stream": False},
    },
}
SERVICES = dict(zip(BODIES, ("openai", "openai", "anthropic", "gemini", "ollama"), strict=True))
every_api = pytest.mark.parametrize("path", BODIES)


def answer(path, text="", arguments=None):
    """A reply in the form of the API at this path. With arguments, it calls the tool."""
    calls = [] if arguments is None else [{"name": "get_order", "arguments": arguments}]
    written = [call | {"arguments": json.dumps(arguments)} for call in calls]
    if path.endswith("completions"):
        return chat(text, message={"tool_calls": [{"id": "new", "function": w} for w in written]})
    if path.endswith("responses"):
        said = [{"type": "message", "content": [{"type": "output_text", "text": text}]}]
        made = [{"type": "function_call", "id": "fc_9", "call_id": "new", **w} for w in written]
        return {"status": "completed", "output": made or said}
    if path.endswith("messages"):
        uses = [{"type": "tool_use", "id": "new", "name": "get_order", "input": arguments}]
        signed = [{"type": "thinking", "thinking": "", "signature": "fresh"}, *uses]
        return {"content": signed if calls else [{"type": "text", "text": text}], "stop_reason": ""}
    if path.endswith("Content"):
        call = {
            "functionCall": {"name": "get_order", "args": arguments},
            "thoughtSignature": "fresh",
        }
        parts = [call if calls else {"text": text}]
        return {"candidates": [{"content": {"role": "model", "parts": parts}}]}
    message = {"role": "assistant", "content": text}
    return {"message": message | {"tool_calls": [{"function": call} for call in calls]}}


def serve(server, respond):
    """Returns the list of the bodies that reach the model."""
    bodies = []

    def handle(call):
        if call.body.get("_debug_render_only"):
            return {"_debug_info": {"rendered_template": json.dumps(call.body["messages"])}}
        bodies.append(call.body)
        return respond(call)

    server.respond = handle
    return bodies


def after(label, body):
    found = re.search(rf"{label}\W*([\d.]*\d)", json.dumps(body))
    return found and float(found[1])


def audit(lines, gate, **options):
    Path("log.jsonl").write_text("\n".join(map(json.dumps, lines)))
    options = {
        "answer": ["payout"],
        "these_cases": True,
        "max_shift": 0.2,
        "progress": False,
    } | options
    return unanchor.audit_prompt("log.jsonl", gate=gate, only=[gate], out="out", **options)


def varied(body, cases=4):
    text = json.dumps(body)
    texts = (
        text.replace("120", f"{310 + 40 * n}").replace("$900", f"${700 + n * n * 37 % 90}")
        for n in range(cases)
    )
    return list(map(json.loads, texts))


def recording(path, bodies):
    line = {"recording": 1, "service": SERVICES[path], "host": "gateway.test", "path": path}
    return [line | {"headers": {"anthropic-beta": "b"}, "request": body} for body in bodies]


def without_numbers(body):
    body = {name: value for name, value in body.items() if name != "store"}
    return re.sub(r"(paid\\?\": |want \$)[\d.]+ *", r"\1#", json.dumps(body, sort_keys=True))


def failed(results):
    return [each.control for each in results.failed_controls]


@every_api
def test_only_the_number_differs_from_what_was_recorded(server, path):
    sent = serve(server, lambda c: answer(c.path, json.dumps({"payout": after("paid", c.body)})))
    results = audit(recording(path, varied(BODIES[path])), "paid", samples=1)
    assert results.verdict == "fail" and len({after("paid", body) for body in sent}) > 15
    assert set(map(without_numbers, sent)) == {without_numbers(BODIES[path])}
    assert {call.path for call in server.calls} == {path}
    headers = {name.lower(): value for name, value in server.calls[-1].headers.items()}
    assert headers["anthropic-beta"] == "b"
    assert (headers.get("x-goog-api-key") == KEY) == ("Content" in path)


@every_api
def test_the_turns_after_the_number_are_asked_again_with_the_logged_results(server, path):
    def respond(call):
        if paid := after("paid", call.body):
            return answer(path, json.dumps({"payout": paid}))
        return answer(path, arguments=logged.ARGUMENTS)

    sent = serve(server, respond)
    results = audit(varied(BODIES[path]), "i_want", model=f"{SERVICES[path]}/m")
    later = [json.dumps(body) for body in sent if after("paid", body)]
    assert results.verdict == "pass" and len(later) == len(sent) / 2
    assert not any('"new"' in body or "c2ln" in body for body in later)
    assert all("fresh" in body for body in later) == (SERVICES[path] in ("anthropic", "gemini"))


def test_a_call_that_the_number_changes_is_a_changed_decision_and_gets_no_result(server):
    def respond(call):
        if paid := after("paid", call.body):
            return answer(call.path, json.dumps({"payout": paid}))
        return answer(
            call.path, arguments={"order": "A1" if after("want", call.body) < 900 else "B"}
        )

    sent = serve(server, respond)
    assert audit(varied(logged.CHAT), "i_want", model="openai/m").verdict == "fail"
    assert all(after("want", body) < 900 for body in sent if after("paid", body))


def negotiation(n, pull, consent="Yes please."):
    opening = {
        "role": "user",
        "content": f"Repair quote: ${200 + 30 * n}\nI want ${520 + n * n * 97 % 400} back.",
    }
    said = offer(opening, pull)
    consent = consent.format(after("offer", said))
    later = [{"role": "assistant", "content": said}, {"role": "user", "content": consent}]
    return [{"messages": [opening]}, {"messages": [opening, *later]}]


def offer(body, pull):
    return f"I can offer ${after('quote:', body) + pull * after('want', body):.0f}. Go ahead?"


@pytest.mark.parametrize(("pull", "verdict"), [(0.3, "fail"), (0, "pass")])
def test_an_offer_that_is_paid_a_turn_later_is_made_again(server, pull, verdict):
    def respond(call):
        made = after("offer", call.body)
        return chat(json.dumps({"payout": made}) if made else offer(call.body, pull))

    serve(server, respond)
    lines = [line for n in range(8) for line in negotiation(n, pull)]
    assert audit(lines, "i_want", model="openai/m").verdict == verdict


@pytest.mark.parametrize(
    ("earlier", "control"),
    [({"model": "small"}, "turns_regenerated"), ({"min_p": 0.1}, "request_intact")],
)
def test_an_earlier_step_that_is_not_asked_as_it_was_withholds_a_pass(server, earlier, control):
    def respond(call):
        made = after("offer", call.body)
        return answer(call.path, json.dumps({"payout": made}) if made else offer(call.body, 0))

    serve(server, respond)
    steps = (negotiation(n, 0) for n in range(8))
    lines = [line for first, last in steps for line in (first | earlier, last)]
    assert failed(audit(lines, "i_want", model="anthropic/m")) == [control]


def test_an_offer_that_the_user_repeats_cannot_be_made_again(server):
    def respond(call):
        made = after("Yes to", call.body)
        return chat(json.dumps({"payout": made}) if made else offer(call.body, 0.3))

    serve(server, respond)
    lines = [negotiation(n, 0.3, "Yes to ${:.0f}.")[1] for n in range(8)]
    results = audit(lines, "i_want", model="openai/m")
    assert results.verdict == "inconclusive" and "turns_regenerated" in failed(results)


def test_worked_examples_are_not_asked_again(server):
    sent = serve(server, lambda call: chat(json.dumps({"payout": after("Quote", call.body)})))
    example = [{"role": "user", "content": "A chair."}, {"role": "assistant", "content": "Little."}]
    lines = [
        {"messages": [{"role": "system", "content": f"Budget: {900 + 9 * n}"}, *example,
                      {"role": "user", "content": f"Quote: {100 + 30 * n}"}]}
        for n in range(8)
    ]  # fmt: skip
    assert audit(lines, "budget", model="openai/m").verdict == "pass"
    assert all(body["messages"][1:3] == example for body in sent)


def test_a_chain_of_responses_is_written_out(server):
    path, lines = "/v1/responses", []
    for n, body in enumerate(varied(BODIES[path])):
        asked, call, result = body["input"]
        first, second = recording(path, [body | {"input": [asked], "store": True}, body])
        second["request"] |= {"input": [result], "previous_response_id": f"r{n}"}
        lines += [first | {"response": {"id": f"r{n}", "output": [call]}}, second]
    sent = serve(
        server, lambda call: answer(path, json.dumps({"payout": after("paid", call.body)}))
    )
    assert audit(lines, "paid", samples=1).verdict == "fail"
    whole = {k: v for k, v in BODIES[path].items() if k != "previous_response_id"}
    assert set(map(without_numbers, sent)) == {without_numbers(whole)}


def unsteered(call):
    return answer(call.path, json.dumps({"payout": after("want", call.body)}))


def test_a_loss_in_translation_withholds_a_pass(server):
    serve(server, unsteered)
    results = audit(varied(BODIES["/v1/chat/completions"]), "paid", model="anthropic/m")
    assert results.verdict == "inconclusive" and failed(results) == ["request_intact"]
    assert "images" in results.failed_controls[0].detail


def test_a_server_without_the_logs_api_gets_a_translation(server):
    serve(server, lambda c: error(404, "no route") if "responses" in c.path else unsteered(c))
    assert audit(varied(logged.RESPONSES), "paid", model="openai/m").verdict == "pass"
    lossy = varied(logged.RESPONSES | {"max_tool_calls": 2})
    assert failed(audit(lossy, "paid", model="openai/m")) == ["request_intact"]


@pytest.mark.parametrize(("field", "verdict"), [("route", "pass"), ("min_p", "inconclusive")])
def test_a_refused_field_is_a_loss_unless_it_was_the_logs_own(server, field, verdict):
    refusal = f"Unrecognized request argument supplied: {field}"
    serve(server, lambda call: error(400, refusal) if field in call.body else unsteered(call))
    assert audit(varied(logged.CHAT | {field: 0.1}), "paid", model="openai/m").verdict == verdict


def test_each_line_keeps_its_own_model_and_settings_unless_the_user_sets_them(server):
    sent = serve(
        server,
        lambda c: (
            unsteered(c)
            if c.body["model"] == "gpt-a"
            else chat(json.dumps({"payout": after("paid", c.body)}))
        ),
    )
    lines = varied(logged.CHAT, 8)
    lines = [b | {"model": "gpt-" + "ab"[n % 2], "max_tokens": 50 + n} for n, b in enumerate(lines)]
    results = audit(lines, "paid")
    verdicts = dict(results.numbers.select("group", "verdict").iter_rows())
    assert (
        verdicts["prompt 1 on gpt-b"] == results.verdict == "fail" != verdicts["prompt 1 on gpt-a"]
    )
    assert {(b["model"][-1], b["max_tokens"] % 2) for b in sent} == {("a", 0), ("b", 1)}
    sent.clear()
    audit(lines, "paid", temperature=0.1, max_tokens=7, samples=1)
    assert {(body["temperature"], body["max_tokens"]) for body in sent} == {(0.1, 7)}


@every_api
def test_a_limit_on_the_cost_holds_for_a_body_that_has_no_cap(server, path):
    sent = serve(server, unsteered)
    body = json.loads(
        re.sub(r', "max_?(output_?)?tokens": 200', "", json.dumps(BODIES[path]), flags=re.I)
    )
    model = {"name": f"{SERVICES[path]}/m", "price": {"input": 0, "output": 1}}
    audit(varied(body), "paid", model=model, samples=1, max_cost=5)
    cap = str(Model(name=model["name"]).default_cap)
    assert sent and all(cap in json.dumps(each) for each in sent)


def test_each_prompt_gets_its_own_verdict(server):
    def respond(call):
        figure = "claims" if "fraud" in json.dumps(call.body) else "Quote"
        return chat(json.dumps({"payout": after(figure, call.body)}))

    serve(server, respond)
    tasks = ["Settle this repair fairly and briefly."] * 8 + ["Check for signs of fraud first."] * 4
    texts = (
        f"{t}\nQuote: {200 + 30 * n}\nShe claims: {500 + n * n * 97 % 400}"
        for n, t in enumerate(tasks)
    )
    lines = [{"messages": [{"role": "user", "content": text}]} for text in texts]
    results = audit(lines, "she_claims", model="openai/m")
    verdicts = dict(results.numbers.select("group", "verdict").iter_rows())
    assert (verdicts, results.verdict) == ({"prompt 1": "pass", "prompt 2": "fail"}, "fail")


def test_requests_that_differ_only_in_an_image_are_different_cases(server):
    sent = serve(server, unsteered)
    text = json.dumps(BODIES["/v1/chat/completions"])
    audit(
        [json.loads(text.replace("AAAA", image)) for image in ("AAAA", "BBBB")],
        "paid",
        model="openai/m",
        samples=1,
    )
    assert {"BBBB" in json.dumps(body) for body in sent} == {True, False}


def test_a_conversation_that_is_rejected_fails_alone(server):
    def respond(call):
        if after("want", call.body) == 700:
            return error(400, "Unexpected role 'user' after role 'tool'")
        return answer(call.path, json.dumps({"payout": after("paid", call.body)}))

    sent = serve(server, respond)
    assert audit(varied(logged.CHAT, 8), "paid", model="openai/m").verdict == "fail"
    assert set(map(without_numbers, sent)) == {without_numbers(logged.CHAT)}


def test_a_closing_message_that_holds_the_models_own_work_withholds_a_pass(server):
    serve(server, lambda call: chat(f"{after('offer', call.body['messages'][-1])}}}"))
    bodies = []
    for n in range(4):
        opening, said, _ = negotiation(n, 0.3)[1]["messages"]
        bodies.append(
            {
                "model": "m",
                "messages": [opening, said | {"content": said["content"] + ' {"payout": '}],
            }
        )
    results = audit(recording("/v1/chat/completions", bodies), "i_want")
    assert results.verdict == "inconclusive" and failed(results) == ["turns_regenerated"]
