import csv
import gzip
import json
import random
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

import log_exports as logged
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from unanchor.audit.logs import log as logs
from unanchor.audit.logs.files import is_log
from unanchor.audit.options import AuditOptions
from unanchor.errors import UnanchorError
from unanchor.providers.model import Model
from unanchor.records import Message, Tool, ToolCall, Turn, json_text

TURN = Turn(
    (
        Message("system", logged.SYSTEM),
        Message("user", logged.ASKED),
        Message("assistant", "", calls=(ToolCall("c1", "get_order", '{"order": "A1"}'),)),
        Message("tool", logged.RESULT, "get_order", call_id="c1"),
    ),
    tools=(Tool("get_order", "Finds an order.", json.dumps(logged.SCHEMA)),),
)
WHOLE_ANSWERS = ('{"a": "b"}', "It is 90", "DENY", "I deny it.", "Decision: deny", "<a>deny</a>")


def saved(entries, name="log.jsonl"):
    lines = (entry if isinstance(entry, str) else json.dumps(entry) for entry in entries)
    Path(name).write_text("\n".join(lines), encoding="utf-8")
    return Path(name)


def read_log(path, **options):
    return logs.read_log(path, AuditOptions(path, **options))


def read(*entries, **options):
    return read_log(saved(entries), **options)


def chat(user, system="You settle claims.", **fields):
    messages = [{"role": "system", "content": system}, {"role": "user", "content": f"{user}"}]
    return {"messages": messages[0 if system else 1 :], "temperature": 0} | fields


def asked(log):
    return [each.turn.messages[-1].content for each in log.requests.values()]


def turns(log):
    """What each request says, whatever the shape that it was logged in."""
    plain = {}
    for place, request in log.requests.items():
        messages = (replace(m, source=None, asked_with=None) for m in request.turn.messages)
        plain[place] = Turn(tuple(messages), tools=request.turn.tools)
    return plain


def only(log):
    (request,) = log.requests.values()
    return request.turn


def lost(log, model="openai/m"):
    models = dict.fromkeys(log.groups.values(), Model(name=model))
    return " ".join(each.detail for each in log.losses(models, 0.05))


@pytest.mark.parametrize("name", logged.EXPORTS)
def test_every_layout_gives_the_same_request(name):
    log = read(logged.EXPORTS[name])
    assert turns(log) == {"line 1": TURN}
    assert all(note.startswith("Rebuilt") for note in log.notes)
    logs_format = not any(word in name for word in ("telemetry", "otlp", "ai sdk", "converse"))
    settings = {k: v for k, v in logged.SETTINGS.items() if logs_format or k != "response_format"}
    assert only(log).settings == settings
    assert lost(log) == lost(log, "anthropic/m") == ""


def write_csv(path, rows, **dialect):
    with path.open("w", newline="", encoding="utf-8-sig") as file:
        writer = csv.DictWriter(file, list(rows[0]), **dialect)
        writer.writeheader()
        writer.writerows(rows)


FILES = {
    "lines.json": lambda path, rows: saved(rows, path),
    "array.json": lambda path, rows: path.write_text(json.dumps(rows)),
    "indented.json": lambda path, rows: path.write_text(json.dumps(rows, indent=2)),
    "indented.jsonl": lambda path, rows: path.write_text(json.dumps(rows, indent=2)),
    "console.json": lambda path, rows: saved([json.dumps(row, indent=4) for row in rows], path),
    "page.json": lambda path, rows: path.write_text(json.dumps({"data": rows}, indent=1)),
    "wide.ndjson": lambda path, rows: path.write_text(saved(rows).read_text(), "utf-16"),
    "log.JSONL.gz": lambda path, rows: path.write_bytes(gzip.compress(saved(rows).read_bytes())),
    "log.csv": write_csv,
    "semicolons.csv": lambda path, rows: write_csv(path, rows, delimiter=";"),
    "titled.csv": lambda path, rows: write_csv(
        path, [{k.replace("_", " ").title(): v for k, v in row.items()} for row in rows]
    ),
    "log.parquet": lambda path, rows: pl.DataFrame(rows).write_parquet(path),
}


@pytest.mark.parametrize("name", FILES)
def test_every_kind_of_file_gives_the_same_requests(name, monkeypatch):
    monkeypatch.setattr("unanchor.audit.logs.files._CHUNK", 2000)
    other = logged.LANGFUSE | {"input": "Pay 5 €,\nplease."}
    FILES[name](Path(name), [logged.LANGFUSE] * 4 + [other, other | {"type": "SPAN"}])
    assert is_log(Path(name))
    log = read_log(Path(name))
    assert list(turns(log).values()) == [TURN, Turn((Message("user", other["input"]),))]
    assert "not a chat request (type SPAN) (1, at" in log.notes[0]


def test_a_table_that_pandas_flattened_is_read():
    row = {"run_type": "llm", "inputs.messages": str([logged.CONSTRUCTED])}
    write_csv(Path("runs.csv"), [row | {"extra.metadata.ls_temperature": "0.7"}])
    log = read_log(Path("runs.csv"))
    assert (turns(log)["row 2"].messages, only(log).settings) == (
        TURN.messages,
        {"temperature": 0.7},
    )


@pytest.mark.parametrize(
    "text",
    [
        json.dumps({"messages": logged.MESSAGES, "tools": logged.TOOLS}),
        json.dumps(logged.MESSAGES, indent=2),
        json.dumps({"model": "m", "messages": [{"role": "user", "content": "{{price}}"}]}),
        '{"mesages": ["{{price}}"]}',
        "{not JSON",
        "",
    ],
)
def test_a_chat_template_is_not_a_log(text):
    assert not is_log(saved([text], "prompt.json"))
    assert not is_log(Path("missing.json")) and not is_log(Path("prompt.yaml"))


@pytest.mark.parametrize(
    ("entry", "texts"),
    [
        ({"model": "m", "input": '{"claimed": 900}'}, ['{"claimed": 900}']),
        ({"model": "m", "input": '"Pay 900"'}, ['"Pay 900"']),
        ({"type": "GENERATION", "input": '"Pay\\n900"'}, ["Pay\n900"]),
        ({"type": "GENERATION", "input": "[urgent] Pay 900"}, ["[urgent] Pay 900"]),
        ({"run_type": "llm", "inputs": {"prompts": ["Pay 1", "Pay 2"]}}, ["Pay 1", "Pay 2"]),
        ({"run_type": "llm", "inputs": {"prompt": "Pay 1"}}, ["Pay 1"]),
        ({"run_type": "llm", "inputs": {"messages": [["human", "Pay 1"]]}}, ["Pay 1"]),
        ([{"role": " User", "content": [{"text": "Pay"}, {"text": "\ud83d"}]}], ["Pay\n?"]),
    ],
)
def test_a_prompt_in_text_is_a_user_message(entry, texts):
    assert asked(read(entry)) == texts


@pytest.mark.parametrize(
    ("fields", "closing", "begun"),
    [
        ({"system": "Be fair."}, '{"payout": ', '{"payout": '),
        ({"model": "claude-x"}, '{"step1": "', '{"step1": "'),
        ({"model": "gpt-x"}, '{"payout": ', ""),
        ({"model": "claude-x", "call_type": "completion"}, "The payout is", "The payout is"),
        ({"system": "Be fair."}, "<payout>", "<payout>"),
        ({"system": "Be fair."}, "```json", "```json"),
        ({"system": "Be fair."}, "Step 1 is done. Payout: $", "Step 1 is done. Payout: $"),
        *(({"system": "Be fair."}, whole, "") for whole in WHOLE_ANSWERS),
    ],
)
def test_only_anthropic_takes_a_closing_message_as_a_begun_reply(fields, closing, begun):
    messages = [{"role": "user", "content": "Pay 9"}, {"role": "assistant", "content": closing}]
    log = read({"messages": messages} | fields)
    turn = only(log)
    assert ("taken for an old reply" in " ".join(log.notes)) == (not begun)
    assert (turn.messages[-1].role, turn.begun_reply) == ("user", begun)


@pytest.mark.parametrize(
    ("entry", "reason"),
    [
        ('{"messages": [{"ro', "not valid JSON"),
        ({"event": "start"}, "not a request in any known layout"),
        (logged.RESPONSES | {"previous_response_id": "r"}, "behind previous_response_id"),
        (logged.RESPONSES | {"conversation": {"id": "conv_1"}}, "conversation that OpenAI stores"),
        ({"model": "m", "prompt": {"id": "pmpt_1"}}, "template that OpenAI stores"),
        ({"url": "/v1/embeddings", "body": {"input": "5"}}, "url /v1/embeddings"),
        ({"call_type": "aembedding", "messages": logged.MESSAGES}, "call_type aembedding"),
        (logged.EXPORTS["litellm"] | {"status": "failure"}, "failed in production"),
        (chat("redacted-by-litellm"), "redacted"),
        (chat(5, temperature="0,7"), "its temperature cannot be read"),
        (logged.LANGFUSE | {"metadata": {"attributes": '{"gen_ai.t'}}, "attributes is cut off"),
        (logged.LANGFUSE | {"model_parameters": '{"top_p":\xa01}'}, "model_parameters is cut off"),
        (logged.EXPORTS["langsmith"] | {"run_type": "chain"}, "run_type chain"),
        (logged.EXPORTS["langsmith"] | {"error": "Timeout()\nat"}, "failed in production"),
        (logged.EXPORTS["opentelemetry"] | {"status": {"code": 2}}, "failed in production"),
        (logged.LANGFUSE | {"type": "GUARDRAIL"}, "type GUARDRAIL"),
        (logged.LANGFUSE | {"input": json.dumps(logged.MESSAGES)[:90]}, "cut off"),
        (logged.LANGFUSE | {"input": '{"question": "Pay 5?"}'}, "data, not a prompt"),
        ({"attributes": {"gen_ai.operation.name": "chat"}}, "no prompt was logged"),
        (logged.LANGFUSE | {"input": "system: Be fair.\nuser: Pay 5?"}, "logged as one text"),
        ({"run_type": "llm", "inputs": {"prompts": ["Human: Pay 5?"]}}, "logged as one text"),
        ({"input": "Pay 5?", "output": "No.", "name": "a trace"}, "any known layout"),
        ({"input": {"messages": logged.MESSAGES}, "name": "a graph's state"}, "any known layout"),
        ({"attributes": logged.ATTRIBUTES | {"anthropic.content.truncated": True}}, "shortened"),
        (logged.RESPONSES | {"tools": [{"type": "mcp", "server_label": "pay"}]}, "MCP tools"),
        ({"recording": 1, "request": logged.CHAT, "status": 429}, "failed in production"),
        (logged.LANGFUSE | {"input": "user: Pay 5?"}, "logged as one text"),
        (logged.LANGFUSE | {"input": "<|im_start|>user\nPay 5?"}, "logged as one text"),
        (logged.LANGFUSE | {"input": chat("[TextBlock(text='5?')]")}, "printed objects"),
        ({"gen_ai.prompt.3.role": "user", "gen_ai.prompt.3.content": "5?"}, "not in the log"),
        ({"messages": [{"parts": [{"part_kind": "user", "content": "5?"}]}]}, "no text"),
        ({"messages": [{"role": "user", "content": {"parts": ["5?"]}}]}, "no text"),
        ({"question": "And 5?", "traj": logged.MESSAGES}, "any known layout"),
        ([{"role": "critic", "content": "5"}], "unknown role 'critic'"),
        ([*logged.MESSAGES[:3], logged.MESSAGES[1]], "a tool call has no result"),
        ([logged.MESSAGES[1], logged.MESSAGES[3]], "a tool result follows no call"),
    ],
)
def test_an_unusable_line_is_counted_and_a_log_of_nothing_else_is_refused(entry, reason):
    log = read(chat(1), entry, "", entry, chat(2))
    assert list(log.requests) == ["line 1", "line 5"]
    (note,) = log.notes
    assert note.startswith("Skipped 2 lines: ") and reason in note and "(2, from line 2)" in note
    with pytest.raises(UnanchorError, match=f"{reason}.*unanchor record"):
        read(entry)


def test_damage_costs_only_what_it_touches():
    lines = saved([chat("é" * 50 + str(n)) for n in range(3)]).read_text().replace("\\u00e9", "é")
    Path("log.jsonl").write_bytes(lines.encode()[:-101])
    assert len(read_log(Path("log.jsonl"), encoding="utf-8").requests) == 2
    log = read_log(saved([json.dumps([chat(1), chat(2), chat(3)])[:-9]], "cut.json"))
    assert asked(log) == ["1", "2"] and "not valid JSON (1, at item 3)" in log.notes[0]
    broken = saved([json.dumps([*map(chat, range(200))]).replace('"150"', "150'")], "broken.json")
    with pytest.raises(UnanchorError, match="item 151: not valid JSON"):
        read_log(broken)
    assert is_log(saved([json.dumps([*map(chat, range(9))]).replace('"1"', "1'")], "second.json"))
    for name in ("log.jsonl.gz", "log.parquet"):
        with pytest.raises(UnanchorError, match="again"):
            read_log(saved([chat(1)], name))


def test_retrieved_passages_are_text():
    passage = [{"type": "text", "text": "Worth 5."}]
    parts = [
        {"type": "search_result", "title": "Prices", "source": "a", "content": passage},
        {"type": "document", "source": {"type": "content", "content": passage}},
        {"type": "document", "source": {"type": "base64", "data": "AAAA"}},
    ]
    log = read({"messages": [{"role": "user", "content": parts}]})
    assert asked(log) == ["Prices\nWorth 5.\nWorth 5."] and "attached files" in lost(log)


def test_runs_and_spans_are_found_inside_what_holds_them():
    root = {"run_type": "chain", "inputs": {}, "child_runs": [logged.EXPORTS["langsmith"]]}
    assert turns(read(root)) == {"line 1.2": TURN}
    service = {"attributes": [{"key": "service.name", "value": {"stringValue": "shop"}}]}
    export = {"resourceSpans": [logged.EXPORTS["otlp"]["resourceSpans"][0] | {"resource": service}]}
    assert turns(read(export, where={"service.name": "shop"})) == {"line 1": TURN}


ENVELOPES = ("anthropic batch request", "langfuse api", "otlp", "opentelemetry in jaeger")


@pytest.mark.parametrize("name", [name for name in logged.EXPORTS if name not in ENVELOPES])
def test_a_table_with_nested_values_as_text_gives_the_same_request(name):
    entry = logged.EXPORTS[name]
    row = {k: json.dumps(v) if isinstance(v, dict | list) else v for k, v in entry.items()}
    write_csv(Path("log.csv"), [row])
    log = read_log(Path("log.csv"))
    assert (turns(log), only(log).settings) == ({"row 2": TURN}, only(read(entry)).settings)


def test_where_reaches_nested_keys_lists_and_json_text():
    entries = [
        chat(1, tags=["eu", "new"], metadata='{"team": {"id": 7}}'),
        chat(2, tags=["us"], attributes={"service.name": "shop"}),
    ]
    assert asked(read(*entries, where={"tags": "new", "metadata.team.id": "7"})) == ["1"]
    assert asked(read(*entries, where={"service.name": "shop"})) == ["2"]
    for where, message in (
        ({"tags": "uk"}, r"has tags=uk. It has 'eu' \(1\), 'new' \(1\) and 'us' \(1\)"),
        ({"has.tool": "pay"}, "no request has has.tool=pay"),
        ({"tag": "eu"}, "Did you mean 'tags'"),
        ({"tags": "us", "metadata.team.id": "7"}, "no request has tags=us and metadata.team.id=7"),
    ):
        with pytest.raises(UnanchorError, match=message):
            read(*entries, where=where)
    with pytest.raises(UnanchorError, match="type SPAN"):
        read(logged.LANGFUSE | {"type": "SPAN"}, where={"name": "claims"})


OTHER = "Translate the message into French."


@pytest.mark.parametrize(
    "system",
    [
        "You settle claims for {name}. Today is {day} {n} March.",
        "Answer from this passage.\n{word} {word}ing {word}ed {word}s {word}ish",
    ],
)
def test_one_prompt_with_something_filled_in_is_no_mixture(system):
    fills = (
        {"n": n, "name": ("Ada Byron", "Bo")[n % 2], "day": ("Monday", "Friday")[n % 2]}
        for n in range(12)
    )
    texts = [system.format(word=chr(97 + fill["n"]) * 4, **fill) for fill in fills]
    assert read(*(chat(n, text) for n, text in enumerate(texts))).notes == []


def test_a_limit_draws_a_stable_sample_from_across_the_log(monkeypatch):
    entries = [chat(n % 400, id=n) for n in range(600)]
    log = read(*entries, "broken", limit=40)
    drawn = set(asked(log))
    assert len(drawn) == 40 and {int(text) // 100 for text in drawn} == {0, 1, 2, 3}
    assert log.notes[0].startswith("Skipped 1 line:") and "601 entries" in log.notes[-1]
    assert set(asked(read(*reversed(entries), limit=40))) == drawn
    assert set(asked(read(*entries, limit=80))) > drawn
    grown = read(*entries, *map(chat, range(400, 460)), limit=40)
    assert len(drawn & set(asked(grown))) >= 30
    monkeypatch.setattr("unanchor.audit.logs.sample._MOST_WHOLE", 50)
    hasty = read("broken", *entries, limit=40)
    assert set(asked(hasty)) == drawn and "examined" in hasty.notes[0]


def test_a_long_log_needs_a_limit(monkeypatch):
    monkeypatch.setattr("unanchor.audit.logs.sample._MAX_REQUESTS", 5)
    assert "Left out 5 requests" in read(*map(chat, [*range(5)] * 2)).notes[0]
    with pytest.raises(UnanchorError, match=r"over 5 different requests.*--limit"):
        read(*map(chat, range(6)))
    assert len(read(*map(chat, range(6)), limit=9).requests) == 6


def damaged(value, data):
    """The same JSON, with something else at one place in it."""
    if isinstance(value, dict | list) and value and data.draw(st.integers(0, 5)):
        key = data.draw(
            st.sampled_from(list(value if isinstance(value, dict) else range(len(value))))
        )
        value = value.copy()
        value[key] = damaged(value[key], data)
        return value
    return data.draw(st.sampled_from([None, 5, True, "", "[", [], [[]], [5], {}, {"type": {}}]))


@settings(max_examples=100, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.sampled_from(list(logged.EXPORTS.values())), st.data())
def test_a_line_of_any_shape_leaves_the_others_usable(entry, data):
    log = read(chat(1), damaged(entry, data))
    assert asked(log)[0] == "1"
    lost(log)


@pytest.mark.parametrize("wrapper", ["request_body", "payload", "kwargs", "input"])
def test_a_request_is_found_in_the_users_own_wrapper(wrapper):
    path = saved(["INFO ready", *({"at": n, wrapper: chat(n)} for n in range(2))], "app.log")
    assert is_log(path) and asked(read_log(path)) == ["0", "1"]


@pytest.mark.parametrize(
    ("entry", "own", "names"),
    [
        (
            chat(1, chat_template_kwargs={"a": 1}, structured_outputs={"json": {}}),
            "vllm/m",
            ["chat_template_kwargs", "structured_outputs"],
        ),
        (chat(1, model="m", future_knob=3), "openai/m", ["future_knob"]),
        (
            chat(1, reasoning={"enabled": False}, plugins=[{"id": "web"}]),
            "openrouter/m",
            ["reasoning", "plugins"],
        ),
        (
            {
                "messages": [{"role": "user", "content": "5?", "images": ["AA"]}],
                "options": {"num_ctx": 9},
            },
            "ollama/m",
            ["images", "num_ctx"],
        ),
        ({"input": "5?", "tools": [{"type": "web_search"}]}, "openai/m", ["the tool web_search"]),
        (
            {"contents": [{"parts": [{"text": "5?"}, {"inlineData": {"data": "AA"}}]}]},
            "gemini/m",
            ["attached files"],
        ),
    ],
)
def test_only_another_api_loses_anything_and_all_of_that_is_named(entry, own, names):
    log = read(entry)
    assert lost(log, own) == ""
    assert all(f"{name} (1 request)" in lost(log, "anthropic/m") for name in names)


def test_a_local_model_takes_no_setting_but_the_temperature_and_the_cap():
    log = read(logged.CHAT)
    assert "top_p" in lost(log, "local/m") and "response_format" in lost(log, "local/m")
    assert lost(read(chat(1, max_tokens=9, top_p=1, presence_penalty=0)), "local/m") == ""


def test_a_body_keeps_the_unknown_keys_of_its_messages_and_gets_its_numbers_back():
    body = {"model": "m", "messages": [logged.MESSAGES[1] | {"task": "grade"}], "top_p": 0.5}
    assert only(read(body | {"top_p": "0.5", "temperature": float("nan")})).logged.body == body
    dated = body | {"messages": [logged.MESSAGES[1] | {"timestamp": 5}]}
    assert only(read(dated)).logged.api is None


def test_a_logs_own_fields_are_not_sent():
    log = read(chat(1, model="m", timestamp=5, user_email="a@b.c", route="x", logit_bias={"1": 2}))
    assert set(only(log).logged.body) == {"model", "messages", "temperature", "logit_bias"}
    assert log.notes == ["These fields were taken for the log's own, and not sent: route."]


def test_an_unknown_field_that_looks_like_a_setting_and_is_not_sent_is_a_loss():
    def record(n, **fields):
        return chat(n, model="m", timestamp=n, env="prod", expected=n, attempt=1, **fields)

    assert not lost(read(*(record(n, params={"top_p": 0.5}, max_retries=2) for n in range(3))))
    assert "without `future_knob`" in lost(read(*(record(n, future_knob=3) for n in range(3))))
    assert not lost(read(*(record(n, pid=7, v=0, lineno=42, debug=False) for n in range(3))))
    assert not lost(read(record(30, flagged=True), *map(record, range(30))))


@pytest.mark.parametrize(
    "entry",
    [
        logged.ANTHROPIC | {"model": "claude-x", "betas": ["a", "b"], "api_key": "secret"},
        logged.ANTHROPIC | {"id": 1, "betas": '["a", "b"]'},
        logged.ANTHROPIC | {"extra_headers": {"Anthropic-Beta": "a,b", "x-api-key": "secret"}},
        {"request": {"headers": {"anthropic-beta": "a,b"}, "body": logged.ANTHROPIC}},
        logged.bedrock(logged.ANTHROPIC | {"anthropic_beta": ["a", "b"]}),
    ],
)
def test_betas_are_sent_as_a_header_or_are_a_loss(entry):
    log = read(entry)
    assert only(log).logged.headers == {"anthropic-beta": "a,b"}
    assert "secret" not in str(only(log).logged.body) and not lost(log, "anthropic/m")
    assert "anthropic-beta (1 request)" in lost(log, "openai/m")


@pytest.mark.parametrize(
    ("attributes", "settings"),
    [
        ({"gen_ai.request.reasoning.level": "high"}, {"reasoning_effort": "high"}),
        ({"anthropic.thinking.type": "adaptive"}, {"thinking": {"type": "adaptive"}}),
        (
            {
                "gen_ai.output.type": "json",
                "gen_ai.request.structured_output_schema": '{"type": "object"}',
            },
            {"response_format": logged.FORMAT},
        ),
    ],
)
def test_a_spans_reasoning_and_schema_are_carried(attributes, settings):
    log = read({"attributes": logged.ATTRIBUTES | attributes})
    assert only(log).settings.items() >= settings.items() and lost(log, "anthropic/m") == ""


def test_langchains_schema_is_found_where_it_logs_only_the_class():
    structured = {"kwargs": {"method": "json_schema"}, "schema": {"type": "object"}}
    extra = {"invocation_params": {"response_format": "<class 'Claim'>", "_type": "openai-chat"}}
    run = {"run_type": "llm", "inputs": {"messages": [logged.CONSTRUCTED[:2]]}, "extra": extra}
    assert "response_format" in lost(read(run))
    extra["options"] = {"ls_structured_output_format": structured}
    assert only(read(run)).settings == {"response_format": logged.FORMAT} and not lost(read(run))


def test_what_the_log_itself_lacks_is_named():
    trace = {"type": "GENERATION", "input": logged.MESSAGES}
    assert "the definitions of its tools" in lost(read(trace))
    supplied = read(trace, tools=logged.TOOLS)
    assert turns(supplied) == {"line 1": TURN} and not lost(supplied)
    assert only(supplied).logged.body["tools"] == logged.TOOLS
    question = {"type": "GENERATION", "input": "Pay 5?"}
    assert "count of tokens" in lost(read(question | {"usageDetails": {"input": 900}}))
    assert not lost(read(question | {"usageDetails": {"input": 40}}))


@pytest.mark.parametrize(
    ("beside", "path"),
    [
        ({"metadata": {"tools": logged.TOOLS}}, "metadata.tools"),
        ({"settings": json.dumps({"response_format": logged.FORMAT})}, "settings.response_format"),
        ({"agent": {"systemPrompt": "Be fair."}}, "agent.systemPrompt"),
        ({"instructions": "Be fair."}, "instructions"),
        ({"run": {"temperature": 0}}, "run.temperature"),
        ({"chat_history": [["Hello.", "Hi."]]}, "chat_history"),
        ({"text": {"format": {"schema": {"properties": {"temperature": {"a": 1}}}}}}, ""),
        ({"response": {"instructions": "Stir."}, "metadata": {"tools": []}}, ""),
    ],
)
def test_a_part_of_the_request_in_a_place_that_is_not_read_is_a_loss(beside, path):
    log = read({"id": 1, "messages": [logged.MESSAGES[1]]} | beside)
    assert re.findall(r"what stands at `(.*?)`", lost(log)) == [path] * bool(path)


def test_a_pass_needs_nearly_all_of_the_traffic_to_be_replayable():
    others = [{"event": "start"}, "INFO ready", logged.LANGFUSE | {"type": "SPAN"}]
    entries = [*map(chat, range(30)), *others, chat("redacted-by-litellm")]
    assert not lost(read(*entries))
    assert "6.2% of the log's requests" in lost(read(*entries, '{"messages": [{"ro'))
    assert "6.2% of the log's requests" in lost(read(*entries, f"INFO {json.dumps(chat(31))}"))


def test_blocks_that_a_trace_wrote_as_text_are_read_back_but_a_bodys_text_is_its_own():
    attributes = {"gen_ai.tool.definitions": json.dumps(logged.TOOLS)}
    for n, message in enumerate([logged.MESSAGES[0], *logged.ANTHROPIC["messages"]]):
        attributes |= {f"gen_ai.prompt.{n}.{k}": json_text(v) for k, v in message.items()}
    assert turns(read(attributes)) == {"line 1": TURN}
    assert asked(read(chat('[{"text": "Pay 5"}]', model="m"))) == ['[{"text": "Pay 5"}]']


def test_arguments_that_an_export_parsed_are_not_sent_as_an_object():
    call = {
        "id": "c1",
        "type": "function",
        "function": logged.CALL | {"arguments": logged.ARGUMENTS},
    }
    messages = [
        *logged.MESSAGES[:2],
        logged.MESSAGES[2] | {"tool_calls": [call]},
        logged.MESSAGES[3],
    ]
    log = read({"type": "GENERATION", "input": logged.CHAT | {"messages": messages}})
    assert turns(log) == {"line 1": TURN} and only(log).logged.api is None and not lost(log)


def test_what_pydantic_ai_logs_beside_its_messages_is_carried_or_named():
    parameters = {"output_object": {"json_schema": {"type": "object"}}, "builtin_tools": [{"a": 1}]}
    attributes = {"model_request_parameters": parameters}
    log = read(
        {"type": "GENERATION", "input": logged.PARTS[:1], "metadata": {"attributes": attributes}}
    )
    assert only(log).settings == {"response_format": logged.FORMAT}
    assert "builtin_tools" in lost(log)


def steps(n, *replies):
    """The requests of one conversation, in which the user goes on after each of these replies."""
    messages = [{"role": "user", "content": f"Claim {n}"}]
    yield {"messages": messages}
    for reply in replies:
        messages = [*messages, {"role": "assistant", "content": reply}, messages[0]]
        yield {"messages": messages}


def test_a_limit_draws_only_steps_that_give_the_answer():
    log = read(*(step for n in range(40) for step in steps(n, "Really?")), limit=10)
    assert [len(each.turn.messages) for each in log.requests.values()] == [3] * 10


def test_a_conversation_is_one_case_towards_a_pass():
    entries = [step for n in range(20) for step in steps(n, '{"number": 5}', '{"number": 6}')]
    assert len(read(*entries).requests) == len(
        read(*entries, gate="claim", these_cases=True).requests
    )
    gated = read(*entries, gate="claim")
    assert sorted(asked(gated)) == sorted(f"Claim {n}" for n in range(20))
    assert {len(each.turn.messages) for each in gated.requests.values()} == {1, 3, 5}


@pytest.mark.parametrize(
    ("first", "second", "names", "where"),
    [
        ({}, {"system": OTHER}, ["prompt 1", "prompt 2"], {"has.system": "translate"}),
        ({}, {"system": ""}, ["prompt 1", "prompt 2"], {"has.system": "none"}),
        ({}, {"tools": logged.TOOLS}, ["prompt 1", "prompt 2"], {"has.tool": "get_order"}),
        ({"model": "a"}, {"model": "b"}, ["prompt 1 on a", "prompt 1 on b"], {"model": "b"}),
        (
            {"user": "Settle this repair claim.\nCustomer asks: {}"},
            {"user": "Check for signs of fraud, and answer briefly.\nCustomer asks: {}"},
            ["prompt 1", "prompt 2"],
            {"has.user": "fraud"},
        ),
    ],
)
def test_several_prompts_are_told_apart(first, second, names, where):
    fields = [{"user": "{}"} | (first if n < 6 else second) for n in range(10)]
    entries = [chat(**each | {"user": each["user"].format(n)}) for n, each in enumerate(fields)]
    log = read(*entries)
    assert list(log.groups.values()) == [names[0]] * 6 + [names[1]] * 4
    assert f"{names[1]} (4, from line 7)" in log.notes[0]
    chosen = read(*entries, where=where)
    assert chosen.groups == {f"line {n}": "" for n in range(7, 11)} and not chosen.notes


def test_a_traces_name_is_in_the_note_but_not_in_what_is_published():
    entries = [chat(n, prompt_name="a" if n < 6 else "Claim of Jo Lee") for n in range(10)]
    log = read(*entries)
    assert list(log.groups.values()) == ["prompt 1"] * 6 + ["prompt 2"] * 4
    assert "prompt 2 (4, from line 7, Claim of Jo Lee)" in log.notes[0]
    assert len(read(*entries, where={"prompt_name": "Claim of Jo Lee"}).requests) == 4


def test_any_number_of_named_prompts_are_told_apart():
    log = read(*(chat(n, prompt_name=f"p{n % 30}") for n in range(60)))
    assert len(set(log.groups.values())) == 30


def words(seed, count=6):
    rng = random.Random(seed)
    return " ".join("".join(rng.choices("abcdefgh", k=7)) for _ in range(count))


@pytest.mark.parametrize(
    "entry",
    [
        lambda own, n: chat(n, f"You settle claims.\n{own}"),
        lambda own, n: chat(n, f"{own}. Passage: {words(f'passage {n}', 30)}"),
        lambda own, n: chat(f"{own}\nClaim: {n}", ""),
    ],
)
def test_any_number_of_unnamed_prompts_are_told_apart(entry):
    entries = [entry(words(n % 25), n) for n in range(100)]
    assert Counter(Counter(read(*entries).groups.values()).values()) == {4: 25}
    assert set(read(*entries, one_prompt=True).groups.values()) == {""}


@pytest.mark.parametrize("corpus", [100, 300])
@pytest.mark.parametrize("speaker", ["system", "user"])
def test_retrieved_passages_neither_split_a_prompt_nor_hide_another(speaker, corpus):
    def entry(n):
        passages = (words(k, 20) for k in random.Random(n).sample(range(corpus), 3))
        text = "\n".join([words(f"task {n < 80}"), *passages])
        return chat(n, text) if speaker == "system" else chat(f"{text}\nClaim: {n}")

    assert Counter(read(*map(entry, range(100))).groups.values()) == {
        "prompt 1": 80,
        "prompt 2": 20,
    }


def test_a_prompt_is_not_lost_among_one_that_has_passages_filled_in():
    filled = (chat(n, f"You help.\nAnswer from this passage: {words(n, 30)}") for n in range(40))
    fixed = (chat(n, "You help.\nSettle each claim fairly.") for n in range(10))
    assert Counter(read(*filled, *fixed).groups.values()) == {"prompt 1": 40, "prompt 2": 10}


@pytest.mark.parametrize("frame", ["{}", "Order value: 300\nCustomer wrote: {}"])
def test_customers_wordings_are_one_prompt(frame):
    wordings = ("The parcel came soaked, refund ${}.", "Nothing arrived after waiting weeks: ${}")
    entries = [chat(frame.format(wordings[n % 2].format(n))) for n in range(20)]
    assert set(read(*entries).groups.values()) == {""}


def answered_by(entry):
    return read(entry).models(Path("log.jsonl"))[""].name


def recorded(host, service="openai"):
    return {"recording": 1, "service": service, "host": host, "request": chat(1, model="m")}


def test_the_log_says_who_answered_but_never_where_a_key_goes(monkeypatch):
    assert answered_by(chat(1, model="gpt-4o")) == "openai/gpt-4o"
    assert answered_by(logged.ANTHROPIC | {"model": "claude-x"}) == "anthropic/claude-x"
    assert answered_by(recorded("api.openai.com")) == "openai/m"
    span = logged.ATTRIBUTES | {"gen_ai.request.model": "claude-x", "gen_ai.system": "aws.bedrock"}
    for entry in (chat(1), chat(1, model="llama3"), span, recorded("api.openai.com", "../x")):
        with pytest.raises(UnanchorError, match="Add --model"):
            answered_by(entry)
    with pytest.raises(UnanchorError, match=r"recorded at gateway\.test.*OPENAI_BASE_URL"):
        answered_by(recorded("gateway.test"))
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:9/v1")
    assert answered_by(recorded("gateway.test")) == "openai/m"


def test_one_models_name_on_two_services_is_replayed_to_each(monkeypatch):
    monkeypatch.setenv("AZURE_OPENAI_BASE_URL", "http://127.0.0.1:9/v1")
    log = read(*(chat(1, model="gpt-4o", provider=name) for name in ("openai", "", "azure")))
    assert {group: model.name for group, model in log.models(Path("log.jsonl")).items()} == {
        "prompt 1 on gpt-4o at openai": "openai/gpt-4o",
        "prompt 1 on gpt-4o at azure": "azure/gpt-4o",
    }
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:9/v1")
    both = [recorded("a.test"), recorded("b.test") | {"request": chat(2, model="m")}]
    with pytest.raises(UnanchorError, match=r"at a\.test and b\.test.*--where host="):
        read(*both).models(Path("log.jsonl"))
    assert read(*both, where={"host": "b.test"}).models(Path("log.jsonl"))


def test_a_recording_supplies_only_the_headers_that_name_a_version():
    headers = {"anthropic-beta": "b", "host": "x.test", "x-api-key": "k", "openai-beta": "a\r\nb"}
    log = read(recorded("h") | {"headers": headers})
    assert only(log).logged.headers == {"anthropic-beta": "b"}


@pytest.mark.parametrize("unit", [b"x", b"{}\n"])
def test_an_archive_of_ten_gigabytes_is_refused_unread(unit):
    Path("log.jsonl.gz").write_bytes(gzip.compress(unit * (10**7 // len(unit))) * 1000)
    with pytest.raises(UnanchorError, match="over 200 times its size"):
        read_log(Path("log.jsonl.gz"))


@pytest.mark.parametrize(
    ("name", "text"),
    [("run.eval", "PK"), ("tape.yaml", "interactions:\n- a"), ("a.json", '{"chat": {"id": 1}}')],
)
def test_a_log_that_is_not_read_points_to_record(name, text):
    assert is_log(saved([text], name))
    with pytest.raises(UnanchorError, match="unanchor record"):
        read_log(Path(name))
