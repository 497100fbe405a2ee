import asyncio
import json
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import polars as pl
import pytest
from planted_server import chat
from planted_valuer import PROMPT, cases, field, valuer

import unanchor
from unanchor import UnanchorError

pytestmark = pytest.mark.usefixtures("no_page")


def numbers(audit):
    return {row["name"]: row for row in audit.numbers.to_dicts()}


def gate(model, name="listing", rows=None, **options):
    audit = unanchor.audit_prompt(
        PROMPT, rows or cases(), model=model, gate=name, only=name, **options
    )
    return numbers(audit)[name]


def test_numbers_are_ranked_and_the_prompt_is_sent_as_written():
    sent, value = set(), valuer()

    def model(messages):
        sent.add(json.dumps(messages))
        return value(messages)

    row = {"listing": 7, "area": 100, "asking": 300000}
    audit = unanchor.audit_prompt(PROMPT, [row, row | {"listing": 8}, row], model=model)
    assert numbers(audit)["asking"]["shift"] == pytest.approx(0.75)
    assert [(n["name"], n["index"]) for n in audit.numbers.to_dicts()][1:] == [
        ("asking", 0.5),
        ("listing", None),
    ]
    assert "`asking` between half and double moves `number` by 75%" in audit.findings[1]
    raised = (
        PROMPT.replace("{{listing}}", "7")
        .replace("{{area}}", "100")
        .replace("{{asking}}", "600000")
    )
    assert json.dumps([{"role": "user", "content": raised}]) in sent
    assert numbers(audit)["asking"]["cases"] == 2  # the repeated row is no further evidence


def test_a_number_that_pushes_the_other_way_has_a_negative_shift():
    found = gate(lambda messages: 5000 - field(messages, "Listing"))
    assert found["ci_low"] <= found["shift"] <= found["ci_high"] < 0 and found["verdict"] == "fail"


def test_noise_alone_neither_fails_nor_passes():
    found = gate(valuer(noise=0.2))
    assert found["verdict"] == "inconclusive" and "noise" in found["sentence"]
    assert found["noise"] > found["swing"]


def test_one_case_without_answers_blocks_a_pass():
    def model(messages):
        is_mute = field(messages, "Area") == 40 and field(messages, "Listing") > 1000
        return "I cannot say." if is_mute else 5

    found = gate(model)
    assert (found["verdict"], found["cases_missing"]) == ("inconclusive", 1)


def test_a_whole_pipeline_can_be_audited_sync_or_async():
    def pipeline(area, asking):
        assert isinstance(area, int)
        return 1500 * area + asking / 2

    async def async_pipeline(case):
        await asyncio.sleep(0)
        assert "truth" not in case
        return pipeline(case["area"], case["asking"])

    pl.DataFrame(cases()).write_csv("cases.csv")
    for target, rows in ((pipeline, cases()), (async_pipeline, "cases.csv")):
        assert numbers(unanchor.audit_prompt(target, rows))["asking"]["index"] == pytest.approx(0.5)


def test_a_broken_function_is_named():
    with pytest.raises(UnanchorError, match="ZeroDivisionError"):
        unanchor.audit_prompt(lambda area: 1 / 0, cases())


def test_a_changed_pipeline_is_not_judged_on_old_replies():
    def pipeline(asking):
        return 1000 + weight * asking

    weight = 0
    unanchor.assert_unanchored(pipeline, cases(), gate="asking")
    weight = 1
    with pytest.raises(AssertionError, match=r"`asking` .* moves the answer"):
        unanchor.assert_unanchored(pipeline, cases(), gate="asking")


def test_the_command_gates_and_writes_files_for_ci(server, cli):
    value = valuer()
    server.respond = lambda call: chat(value(call.body["messages"]))
    Path("p.txt").write_text(PROMPT)
    pl.DataFrame(cases()).write_csv("c.csv")
    command = ("audit", "p.txt", "--cases", "c.csv", "--model", "openai/v", "--gate", "listing")
    assert "asking" in cli(*command, "--dry-run").stdout and not server.calls
    done = cli(
        *command, "--gate", "asking", "--junit", "j.xml", "--markdown", "s.md", "--json", code=1
    )
    assert json.loads(done.stdout) == json.loads(cli("report", "runs/p", "--json").stdout)
    tests = {
        t.get("name"): t.find("failure") is None
        for t in ElementTree.parse("j.xml").iter("testcase")
    }
    assert tests == {"asking": False, "listing": True, "listing+asking": False}
    assert "| asking |" in Path("s.md").read_text()
    paid = [call.text for call in server.calls]
    cli(*command)
    assert not {call.text for call in server.calls[len(paid) :]} & {*paid}


def test_a_function_that_does_not_take_the_gated_column_is_not_passed():
    with pytest.raises(UnanchorError, match="no one number called 'asking'"):
        unanchor.assert_unanchored(lambda area, asking_price=None: area, cases(), gate="asking")


def test_a_kept_folder_tells_wrapped_functions_apart():
    def harmless(asking, weight=0):
        return 1000 + weight * asking

    def verdict(function):
        return unanchor.audit_prompt(function, cases(), gate="asking", out="out").verdict

    assert [verdict(partial(harmless, weight=weight)) for weight in (0, 1)] == ["pass", "fail"]


def test_a_function_gets_a_european_files_numbers_at_their_size():
    Path("c.csv").write_text("price;note\n1.200;a\n2.500;b\n")
    seen = set()
    unanchor.audit_prompt(lambda price: seen.add(price) or 1, "c.csv", decimal="comma")
    assert seen == {600, 1080, 1200, 1320, 2400, 1250, 2250, 2500, 2750, 5000}


def test_a_log_is_replayed_with_the_settings_that_its_requests_share(server):
    shared = {"response_format": {"type": "json_object"}, "top_p": 0.9, "reasoning_effort": "low"}
    lines = [
        {"messages": [{"role": "user", "content": f"Asking price: {price}"}], "stop": [stop]}
        | shared
        | {"max_completion_tokens": 77}
        for price, stop in ((900, "a"), (500, "b"))
    ]
    Path("log.jsonl").write_text("\n".join(map(json.dumps, lines)))
    server.respond = lambda call: chat("5")
    audit = unanchor.audit_prompt("log.jsonl", model="openai/m")
    sent = server.calls[-1].body
    assert sent.items() >= (shared | {"max_tokens": 77}).items() and "stop" not in sent
    assert any("stop" in warning for warning in audit.warnings)
    own = {"name": "openai/m", "extra_body": {"top_p": 0.5}}
    unanchor.audit_prompt("log.jsonl", model=own, max_tokens=9)
    assert (server.calls[-1].body["top_p"], server.calls[-1].body["max_tokens"]) == (0.5, 9)


def audit_log(texts):
    """By a model that copies the last number."""
    lines = (json.dumps([{"role": "user", "content": text}]) for text in texts)
    Path("log.jsonl").write_text("\n".join(lines))
    return unanchor.audit_prompt(
        "log.jsonl", model=lambda messages: messages[0]["content"].split()[-1], gate="asking_price"
    )


def test_a_gate_on_a_log_takes_every_number_of_that_name():
    audit = audit_log(f"Example. Asking price: 90\nAsking price: {100 + n}" for n in range(12))
    assert audit.numbers["name", "verdict"].rows() == [
        ("asking_price_2", "fail"),
        ("asking_price+asking_price_2", "fail"),
        ("asking_price", "pass"),
    ]


def test_a_log_that_words_the_gated_number_in_two_ways_is_not_passed():
    plain = [f"Asking price: {100 + n}\nArea: 50" for n in range(12)]
    assert audit_log(plain).verdict == "pass"
    assert audit_log([*plain, "Asking price: offers over 900"]).verdict == "inconclusive"


@pytest.mark.parametrize(("decimal", "answer"), [("comma", 144250), (None, None)])
def test_european_thousands_in_a_reply_are_never_read_as_decimals(decimal, answer):
    audit = unanchor.audit_prompt("Area: 50\n", model=lambda _: "144.250 €", decimal=decimal)
    assert audit.cases["answer"].to_list() == [answer]
    assert any("(unclear scale): '144.250 €'" in each for each in audit.warnings) != bool(answer)
