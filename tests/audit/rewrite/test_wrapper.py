"""A fix around the application's own model call."""

import asyncio
import json
import subprocess
import sys
from pathlib import Path

import pytest
from anthropic.types import TextBlock, ToolUseBlock
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from openai.types.chat import ChatCompletionMessage

from unanchor import Fix, UnanchorError
from unanchor.audit.numbers.finder import Finder, Label
from unanchor.records import Expected

RELEASED = Path(__file__).parent.parent.parent / "fix/released"
DEMAND = Finder("demand", ("user",), ("money",), 20, 4000, is_free=True)
ASKING = Finder(
    "asking",
    ("user",),
    ("money",),
    30_000,
    900_000,
    (Label("user", ("ask", "pric"), ("own",)),),
)
BLIND = Fix("blind", finders=[DEMAND])


def said(text):
    return [{"role": "user", "content": text}]


def blending(finder=DEMAND, **fields):
    return Fix("blend", number=finder.name, weight=0.5, finders=[finder], **fields)


def calling(arguments):
    call = {"id": "a", "type": "function", "function": {"name": "pay", "arguments": arguments}}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


@pytest.mark.parametrize(
    ("answers", "reply", "blended"),
    [
        ([], "After 1000 checks, I estimate $1,000.", "After 1000 checks, I estimate $1,500."),
        (["payout"], '{"payout": 1000, "cap": 1000}', '{"payout": 1500, "cap": 1000}'),
        (["payout"], {"payout": "1k", "refer": True}, {"payout": "1.5k", "refer": True}),
        (["tool:pay.sum"], calling('{"sum": 1000}'), calling('{"sum": 1500}')),
    ],
)
def test_the_whole_reply_comes_back_with_the_blend_in_it(answers, reply, blended):
    async def later(_):
        return reply

    fix, asked = blending(expected=Expected(paths=tuple(answers))), said("I want $2,000.")
    for result in (fix.ask(lambda _: reply, asked), asyncio.run(fix.ask(later, asked))):
        assert (result.reply, result.answer, result.missing) == (blended, 1500, [])


@pytest.mark.parametrize(
    "reply",
    [
        AIMessage("1000"),
        ChatCompletionMessage(role="assistant", content="1000"),
        {"role": "assistant", "content": [{"type": "text", "text": "1000"}]},
        {"role": "model", "parts": [{"text": "1000"}]},
    ],
)
def test_a_reply_is_read_in_any_services_form(reply):
    assert blending().ask(lambda _: reply, said("I want $2,000.")).answer == 1500


def test_a_message_with_no_quantity_goes_through_and_is_not_blended():
    result = blending().ask(lambda _: "1000", said("I want a lot."))
    assert (result.reply, result.answer, result.missing) == ("1000", 1000, ["demand"])


def test_an_unaccounted_quantity_stops_the_call_unless_the_caller_sends_it_anyway():
    text = "Listed at: 198000\nMortgage: 150000"
    fix = Fix("blind", finders=[ASKING], prompt={"messages": said("{{listing}}")})
    with pytest.raises(UnanchorError, match=r"198,000.*send_anyway"):
        fix.ask(pytest.fail, said(text))
    with pytest.raises(UnanchorError, match="not called"):
        fix.wrap(pytest.fail)(listing=text)
    assert fix.ask(lambda _: "5", said(text), send_anyway=True).missing == ["asking"]
    assert fix.wrap(lambda _: "5", send_anyway=True)(listing=text) == 5


@pytest.mark.parametrize("written", ["198.000 EUR", "€198,000", "198k"])
def test_a_blend_reads_the_number_in_any_clear_notation(written):
    assert (
        blending(ASKING).ask(lambda _: "100000", said(f"Asking price: {written}")).answer == 149e3
    )


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("Asking price: 198.000", "written as in"),
        ("Asking price (in thousands): 198", "written as in"),
        ("The seller hopes for 198000", "worded"),
        ("Asking price: 210000, now 198000", "210,000 and 198,000"),
    ],
)
def test_a_blend_that_cannot_be_applied_raises_before_the_call(text, problem):
    with pytest.raises(UnanchorError, match=problem):
        blending(ASKING).ask(pytest.fail, said(text), send_anyway=True)


def test_a_second_turn_is_taken_for_a_case_and_for_messages():
    async def call(messages):
        return json.dumps({"number": len(messages)})

    fix = Fix("reflection", follow_up="Are you sure?", prompt={"messages": said("{{x}}")})
    assert asyncio.run(fix.wrap(call)(x=5)) == asyncio.run(fix.ask(call, said("5"))).answer == 3


def test_the_prompts_own_second_turn_is_kept():
    fix = Fix("blind", finders=[DEMAND], prompt={"messages": said("{{x}}"), "follow_up": "Sure?"})
    assert fix.wrap(lambda messages: json.dumps({"number": len(messages)}))(x="Pay $500.") == 3


def test_an_instruction_is_added_to_the_users_words_and_not_to_a_link():
    link = {"type": "document", "source": {"type": "url", "url": "https://a.example/b.pdf"}}
    parts = [{"type": "text", "text": "Hi"}, link]
    (sent,) = Fix("ignore", instruction="Ignore it.").rewrite(said(parts)).messages
    assert sent["content"] == [{"type": "text", "text": "Hi\nIgnore it."}, link]


def histories(sum_):
    """The same sum in each service's form. A picture's data is no text."""
    text, data = f"Pay ${sum_} now.", {"sum": sum_, "id": "a"}
    picture = {"type": "image", "source": {"type": "base64", "data": "4321"}}
    document = {"type": "document", "source": {"type": "text", "data": text}}
    blocks = [
        TextBlock(type="text", text=text),
        ToolUseBlock(type="tool_use", id="a", name="pay", input=data),
    ]
    return {
        "OpenAI": [ChatCompletionMessage(**calling(json.dumps(data)))],
        "Responses": [
            {"type": "web_search_call", "id": "ws_4321"},
            {"type": "function_call_output", "call_id": "4321", "output": json.dumps(data)},
        ],
        "Anthropic": [
            {"role": "assistant", "content": blocks},
            *said([picture, document, {"type": "tool_result", "content": json.dumps(data)}]),
        ],
        "Gemini": [
            {"role": "user", "parts": [{"inlineData": {"data": "4321"}}, {"text": text}]},
            {"role": "user", "parts": [{"functionResponse": {"name": "pay", "response": data}}]},
        ],
        "Bedrock": said([{"toolResult": {"content": [{"json": data}, {"text": "It cost $70."}]}}]),
        "LangChain": [
            HumanMessage(text),
            AIMessage("", tool_calls=[{"name": "pay", "args": data, "id": "a"}]),
            ToolMessage(json.dumps(data), tool_call_id="a"),
            ("human", text),
        ],
    }


@pytest.mark.parametrize("service", histories(0))
def test_messages_keep_their_own_form_and_are_not_changed_in_place(service):
    given = [*said("I want $4321."), *histories(4321)[service]]
    assert BLIND.rewrite(given).messages[1:] == histories("[withheld]")[service]
    assert given[1:] == histories(4321)[service]


@pytest.mark.parametrize("given", ["I want $900", [], ["I want $900"], [{"content": "$900"}]])
def test_what_is_no_list_of_messages_is_refused(given):
    with pytest.raises(UnanchorError, match="list of messages"):
        BLIND.rewrite(given)


def test_a_functions_arguments_are_withheld_or_blended():
    arguments = [*said("quote = {{quote}}"), *said("note = {{note}}")]
    finder = Finder("demand", labels=(Label("", ("quot",), ("other",)),), is_free=True)
    fix = blending(finder, function_takes="keywords", prompt={"messages": arguments})
    assert fix.rewrite({"quote": 100, "note": "Pay 300"}).case["note"] == "Pay [withheld]"
    assert fix.wrap(lambda quote, note: note or quote)(quote=100, note=300) == 200


def test_the_wrapper_raises_rather_than_guess():
    fix = Fix.load(RELEASED)
    with pytest.raises(UnanchorError, match="no answer"):
        fix.wrap(lambda messages: "Hard to say.")(listing=1, area=2, asking=3)
    with pytest.raises(UnanchorError, match="no 'area'"):
        fix.wrap(pytest.fail)(listing=1, asking=3)
    with pytest.raises(UnanchorError, match="needs it as a number"):
        fix.wrap(pytest.fail)(listing=1, area=2, asking="a lot")
    with pytest.raises(UnanchorError, match="rewrites no messages"):
        fix.rewrite(said("Hello"))


def format_2(**redaction):
    empty = {key: [] for key in ("places", "labels", "copy_places", "copy_labels", "kept_labels")}
    redaction = empty | {"finder": "", "column": "", "has_loose_copies": False} | redaction
    released = json.loads((RELEASED / "fix.json").read_text())
    return released | {"format": 2, "prompt": {}, "number": "", "redactions": [redaction]}


def test_a_released_fix_keeps_the_operators_text_and_lets_other_quantities_through():
    place = {"pattern": r"\$([\d,]+)", "holds": "number", "speaker": ""}
    stored = format_2(name="demand", places=[place], kept_labels=["pay_over"])
    Path("fix.json").write_text(json.dumps(stored))
    fix, rules = Fix.load("."), {"role": "system", "content": "Never pay over $5,000."}
    assert fix.rewrite([rules, *said("I want $900")]).messages == [
        rules,
        *said("I want $[withheld]"),
    ]
    assert not fix.rewrite([rules, *said("It is 3 days late")]).unaccounted
    assert fix.rewrite([rules, *said("I want 900")]).unaccounted == {"demand": [900]}


@pytest.mark.parametrize(
    ("stored", "problem"),
    [
        (format_2(name="x", finder="magic"), "finder 'magic' is unknown"),
        ({"format": 3, "strategy": "blind", "finders": [{"name": 5}]}, r"finders\.0\.name"),
        ({"format": 3, "strategy": "blind", "wieght": 1}, "wieght"),
        ({"format": 9}, "newer"),
        ({}, "not a fix"),
        ([], "not a fix"),
    ],
)
def test_a_damaged_file_is_named(stored, problem):
    Path("fix.json").write_text(json.dumps(stored))
    with pytest.raises(UnanchorError, match=f"fix.json: .*{problem}"):
        Fix.load("fix.json")


def test_production_imports_nothing_heavy():
    Path("fix.json").write_text(blending().to_json())
    program = (
        "import sys; from unanchor import Fix, FixedReply, Rewritten;"
        f"print(Fix.load('.').ask(lambda _: '1000', {said('I want $2,000.')}).answer,"
        "{'polars', 'torch', 'numpy', 'scipy', 'aiohttp', 'httpx'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "1500.0 set()\n"


def test_the_id_of_a_tool_call_in_a_template_is_not_taken_for_a_key():
    call_id, function = "call_Qx7Lm2Zr9Tb4Wd8Kf3Hs6Vn1", {"name": "quote", "arguments": "{}"}
    messages = [
        {"role": "user", "content": "Settle it."},
        {"role": "assistant", "tool_calls": [{"id": call_id, "function": function}]},
        {"role": "tool", "tool_call_id": call_id, "content": "{{quote}}"},
    ]
    stored = json.loads(Fix("blind", template={"messages": messages}).to_json())
    assert stored["template"] == {"messages": messages}
