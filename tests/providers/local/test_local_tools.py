"""Tools reach the model in its template's form or as text, and its calls come back as calls."""

from dataclasses import replace

import pytest
from tiny_model import CHAT_TEMPLATE, tiny_tokenizer

from unanchor.providers.adaptations import alters_request
from unanchor.providers.local.chat import ChatTemplate, with_tool_calls
from unanchor.providers.messages import DECLARATIONS_AS_TEXT, TOOLS_AS_TEXT
from unanchor.records import Message, Reply, Tool, ToolCall

PAY = Tool("pay", "Pays a claim.", '{"type": "object", "properties": {"amount": {}}}')
LOOK = ToolCall("a1", "look", '{"claim": 7}')
CONVERSATION = (
    Message("system", "Be fair."),
    Message("user", "Settle it."),
    Message("assistant", "", calls=(LOOK,)),
    Message("tool", "420", call_id="a1"),
)
TOOL_TEMPLATE = "{% for tool in tools or [] %}({{ tool.function.name }}){% endfor %}" + (
    CHAT_TEMPLATE.replace(
        "<|end|>",
        "{% for call in message.tool_calls %}[{{ call.id }} {{ call.function.arguments | tojson }}]"
        "{% endfor %}{{ message.name }}{{ message.tool_call_id }}<|end|>",
    )
)
CALL = '<tool_call>\n{"name": "pay", "arguments": {"amount": 40}}\n</tool_call>'


def rendered(template, messages=CONVERSATION):
    tokenizer = tiny_tokenizer(template)
    tokens, flags = ChatTemplate(tokenizer).render(messages, [PAY], "")
    return tokenizer.decode(tokens), flags


def test_a_template_that_takes_tools_gets_declarations_calls_and_results():
    text, flags = rendered(TOOL_TEMPLATE)
    assert text.startswith("(pay)<|start|>system\nBe fair.<|end|>")
    assert '[a1 {"claim": 7}]<|end|>\n<|start|>tool\n420looka1' in text
    assert flags == ()


def test_any_other_gets_them_as_text_and_is_flagged():
    text, flags = rendered(CHAT_TEMPLATE)
    assert 'Be fair.\n\nYou can call these tools:\n{"name": "pay"' in text
    assert '{"claim": 7}' in text and "420" in text
    assert flags == (DECLARATIONS_AS_TEXT, TOOLS_AS_TEXT) and all(map(alters_request, flags))


def test_logged_arguments_that_are_not_json_are_still_shown():
    cut = Message("assistant", "", calls=(replace(LOOK, arguments='{"claim": 7'),))
    assert "claim" in rendered(TOOL_TEMPLATE, (*CONVERSATION[:2], cut, CONVERSATION[3]))[0]


def test_written_calls_become_calls():
    reply = with_tool_calls(Reply(f"Paying.\n{CALL}\n{CALL}", "stop"), tiny_tokenizer(), [], [PAY])
    assert (reply.text, reply.tool_calls) == (
        "Paying.",
        (ToolCall("", "pay", '{"amount": 40}'),) * 2,
    )


@pytest.mark.parametrize(
    "text", ["40", CALL[:-16], "<tool_call>7</tool_call>", '<tool_call>{"a": 1}</tool_call>']
)
def test_anything_else_stays_text(text):
    reply = Reply(text, "stop")
    assert with_tool_calls(reply, tiny_tokenizer(), [], [PAY]) == reply


def test_a_tokenizers_own_form_of_call_is_read():
    tokenizer = tiny_tokenizer()
    form = {"open": "[CALL]", "close": "[END]", "repeats": True, "content": "json"}
    tokenizer.response_template = {
        "start_anchor": "assistant\n",
        "fields": {"tool_calls": form | {"transform": {"function": "{content}"}}},
    }
    written = Reply('[CALL]{"name": "pay", "arguments": {"amount": 4}}[END]', "stop")
    reply = with_tool_calls(written, tokenizer, tokenizer.encode("assistant\n"), [PAY])
    assert reply.tool_calls == (ToolCall("", "pay", '{"amount": 4}'),)
