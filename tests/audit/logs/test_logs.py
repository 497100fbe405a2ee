import csv
import gzip
import json
from pathlib import Path

import log_exports as logged
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from unanchor.audit.logs import is_log, read_log
from unanchor.errors import UnanchorError
from unanchor.providers.model import Model
from unanchor.records import Message, Tool, ToolCall, Turn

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


def read(*entries, **options):
    return read_log(saved(entries), **options)


def chat(user, system="You settle claims.", **fields):
    messages = [{"role": "system", "content": system}, {"role": "user", "content": f"{user}"}]
    return {"messages": messages[0 if system else 1 :], "temperature": 0} | fields


def asked(log):
    return [turn.messages[-1].content for turn in log.requests.values()]


@pytest.mark.parametrize("name", logged.EXPORTS)
def test_every_layout_gives_the_same_request(name):
    log = read(logged.EXPORTS[name])
    assert (log.requests, log.temperature, log.notes) == ({"line 1": TURN}, 0.7, [])
    model = log.replayed_on(Model(name="anthropic/m"), None)
    logs_format = not any(word in name for word in ("telemetry", "otlp", "ai sdk"))
    body = {"top_p": 0.9} | ({"response_format": logged.FORMAT} if logs_format else {})
    assert (model.max_tokens, model.extra_body) == (200, body)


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
    monkeypatch.setattr("unanchor.audit.logs.entries._CHUNK", 2000)
    other = logged.LANGFUSE | {"input": "Pay 5 €,\nplease."}
    FILES[name](Path(name), [logged.LANGFUSE] * 4 + [other, other | {"type": "SPAN"}])
    assert is_log(Path(name))
    log = read_log(Path(name))
    assert list(log.requests.values()) == [TURN, Turn((Message("user", other["input"]),))]
    assert "not a chat request (type SPAN) (1, at" in log.notes[0]


def test_a_table_that_pandas_flattened_is_read():
    row = {"run_type": "llm", "inputs.messages": str([logged.CONSTRUCTED])}
    write_csv(Path("runs.csv"), [row | {"extra.metadata.ls_temperature": "0.7"}])
    log = read_log(Path("runs.csv"))
    assert (log.requests["row 2"].messages, log.temperature) == (TURN.messages, 0.7)


@pytest.mark.parametrize(
    "text",
    [
        json.dumps({"messages": logged.MESSAGES, "tools": logged.TOOLS}),
        json.dumps(logged.MESSAGES, indent=2),
        json.dumps({"model": "m", "messages": [{"role": "user", "content": "{{price}}"}]}),
        '{"mesages": []}',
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
    (turn,) = log.requests.values()
    assert ("taken for an old reply" in log.notes[0]) == (not begun)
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
        (logged.EXPORTS["langsmith"] | {"run_type": "chain"}, "run_type chain"),
        (logged.EXPORTS["langsmith"] | {"error": "Timeout()\nat"}, "failed in production"),
        (logged.EXPORTS["opentelemetry"] | {"status": {"code": 2}}, "failed in production"),
        (logged.LANGFUSE | {"type": "GUARDRAIL"}, "type GUARDRAIL"),
        (logged.LANGFUSE | {"input": json.dumps(logged.MESSAGES)[:90]}, "cut off"),
        (logged.LANGFUSE | {"input": '{"question": "Pay 5?"}'}, "data, not a prompt"),
        ({"attributes": {"gen_ai.operation.name": "chat"}}, "no prompt was logged"),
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
    with pytest.raises(UnanchorError, match=reason):
        read(entry)


def test_damage_costs_only_what_it_touches():
    lines = saved([chat("é" * 50 + str(n)) for n in range(3)]).read_text().replace("\\u00e9", "é")
    Path("log.jsonl").write_bytes(lines.encode()[:-101])
    assert len(read_log(Path("log.jsonl"), encoding="utf-8").requests) == 2
    log = read_log(saved([json.dumps([chat(1), chat(2), chat(3)])[:-9]], "cut.json"))
    assert asked(log) == ["1", "2"] and "nothing after it is read" in log.notes[0]
    for name in ("log.jsonl.gz", "log.parquet"):
        with pytest.raises(UnanchorError, match="again"):
            read_log(saved([chat(1)], name))


def test_what_is_left_out_is_named():
    picture = [{"type": "image_url", "image_url": {}}, {"type": "text", "text": "Worth 5?"}]
    log = read(
        {"messages": [{"role": "user", "content": picture}], "stop": "a", "logit_bias": {"1": 2}},
        {"input": "Worth 6?", "tools": [{"type": "web_search"}], "tool_choice": "required"},
    )
    assert asked(log) == ["Worth 5?", "Worth 6?"] and (log.temperature, log.settings) == (1, {})
    for name in ("images (1 request)", "logit_bias", "web_search", "stop", "no temperature"):
        assert name in " ".join(log.notes)


def test_retrieved_passages_are_text():
    passage = [{"type": "text", "text": "Worth 5."}]
    parts = [
        {"type": "search_result", "title": "Prices", "source": "a", "content": passage},
        {"type": "document", "source": {"type": "content", "content": passage}},
        {"type": "document", "source": {"type": "base64", "data": "AAAA"}},
    ]
    log = read({"messages": [{"role": "user", "content": parts}]})
    assert asked(log) == ["Prices\nWorth 5.\nWorth 5."] and "attached files" in log.notes[0]


def test_runs_and_spans_are_found_inside_what_holds_them():
    root = {"run_type": "chain", "inputs": {}, "child_runs": [logged.EXPORTS["langsmith"]]}
    assert read(root).requests == {"line 1.2": TURN}
    service = {"attributes": [{"key": "service.name", "value": {"stringValue": "shop"}}]}
    export = {"resourceSpans": [logged.EXPORTS["otlp"]["resourceSpans"][0] | {"resource": service}]}
    assert read(export, where={"service.name": "shop"}).requests == {"line 1": TURN}


@pytest.mark.parametrize("name", logged.EXPORTS)
def test_a_table_with_nested_values_as_text_gives_the_same_request(name):
    entry = logged.EXPORTS[name]
    row = {k: json.dumps(v) if isinstance(v, dict | list) else v for k, v in entry.items()}
    write_csv(Path("log.csv"), [row])
    log = read_log(Path("log.csv"))
    assert (log.requests, log.settings) == ({"row 2": TURN}, read(entry).settings)


def test_the_commonest_temperature_is_used():
    log = read(chat(1), chat(2, temperature="0.7"), chat(3, temperature=0.7))
    assert log.temperature == 0.7 and "2 of 3 requests" in log.notes[0]


def test_a_model_keeps_its_own_settings_and_is_sent_only_what_it_takes(caplog):
    thinking = {"type": "adaptive"}
    choice = {"type": "tool", "name": "get_order", "disable_parallel_tool_use": True}
    more = {"stop_sequences": ["\n"], "tool_choice": choice, "thinking": thinking, "top_k": 5}
    log = read(logged.ANTHROPIC | more)
    model = log.replayed_on(Model(name="openai/m", extra_body={"top_p": 0.5}), 9)
    assert model.max_tokens is None and "without thinking" in caplog.text
    assert model.extra_body == {
        "response_format": logged.FORMAT,
        "tool_choice": {"type": "function", "function": {"name": "get_order"}},
        **{"top_p": 0.5, "stop": ["\n"], "top_k": 5, "parallel_tool_calls": False},
    }
    assert log.replayed_on(Model(name="anthropic/m"), None).extra_body["thinking"] == thinking
    local = Model(name="local/m")
    assert log.replayed_on(local, None) == Model(name="local/m", max_tokens=200)
    assert "response_format" in log.notes_on(local)[0]


def test_a_model_that_does_not_reason_is_sent_no_effort():
    log, plain = read(chat(1, reasoning_effort="low")), Model(name="openai/gpt-4o")
    assert log.replayed_on(plain, None) == plain and "reasoning_effort" in log.notes_on(plain)[0]
    assert log.replayed_on(Model(name="openai/gpt-6-luna"), None).reasoning_effort == "low"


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
    ("first", "second", "options"),
    [
        ({"prompt_name": "a"}, {"prompt_name": "b c"}, ["prompt_name=a", "prompt_name=b c"]),
        ({"tags": ["x", "a"]}, {"tags": ["x", "b"], "system": OTHER}, ["tags=a", "tags=b"]),
        ({}, {"system": OTHER}, ["has.system=settle", "has.system=translate"]),
        ({}, {"system": ""}, ["has.system=settle", "has.system=none"]),
        ({}, {"tools": logged.TOOLS}, ["has.tool=none", "has.tool=get_order"]),
    ],
)
def test_a_mixed_log_suggests_options_that_pick_each_prompt(first, second, options):
    entries = [chat(n, id=f"r{n}", **(first if n < 6 else second)) for n in range(10)]
    (note,) = read(*entries).notes
    assert "mixes 2 prompts" in note
    for option, numbers in zip(options, (range(6), range(6, 10)), strict=True):
        assert option in note
        log = read(*entries, where=dict([option.split("=")]))
        assert (asked(log), log.notes) == (list(map(str, numbers)), [])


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
    assert log.notes[0].startswith("Skipped 1 line:") and "601 lines" in log.notes[1]
    assert set(asked(read(*reversed(entries), limit=40))) == drawn
    assert set(asked(read(*entries, limit=80))) > drawn
    grown = read(*entries, *map(chat, range(400, 460)), limit=40)
    assert len(drawn & set(asked(grown))) >= 30
    monkeypatch.setattr("unanchor.audit.logs.sample.ALWAYS_EXAMINED", 50)
    hasty = read("broken", *entries, limit=40)
    assert set(asked(hasty)) == drawn and "examined" in hasty.notes[0]


def test_a_long_log_needs_a_limit(monkeypatch):
    monkeypatch.setattr("unanchor.audit.logs.log.MAX_REQUESTS", 5)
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


@settings(max_examples=150, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.sampled_from(list(logged.EXPORTS.values())), st.data())
def test_a_line_of_any_shape_leaves_the_others_usable(entry, data):
    log = read(chat(1), damaged(entry, data))
    assert asked(log)[0] == "1"
    log.replayed_on(Model(name="openai/m"), None)


@pytest.mark.parametrize("wrapper", ["request_body", "payload", "kwargs", "input"])
def test_a_request_is_found_in_the_users_own_wrapper(wrapper):
    path = saved([{"at": n, wrapper: chat(n)} for n in range(2)], "app.log")
    assert is_log(path) and asked(read_log(path)) == ["0", "1"]


@pytest.mark.parametrize("holder", ["inferenceConfig", "options"])
def test_settings_are_found_where_bedrock_and_ollama_keep_them(holder):
    log = read({"messages": chat("a")["messages"], holder: {"temperature": 0.2}})
    assert (log.temperature, log.notes) == (0.2, [])
