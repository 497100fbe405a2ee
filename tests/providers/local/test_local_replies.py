"""What is sent to the model, when it is stopped, and what the reply records."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
import torch
from tiny_model import CHAT_TEMPLATE, DEVICE, replies, tiny_tokenizer

from unanchor.providers.local.chat import FIXED_DATE, NO_EFFORT_LEVELS, SYSTEM_AS_USER
from unanchor.providers.local.sequence import CONTEXT_LIMITED, REASONING_CUT, Sequence
from unanchor.providers.local.vocabulary import begun_value, value_has_ended
from unanchor.providers.messages import TOOLS_AS_TEXT
from unanchor.records import Message, Request

BEGUN = '{"number": '
FREE = Request((Message("user", "How many?"),), 1.0, 7)
NUMBER = replace(FREE, begun_reply=BEGUN)
REASONED = replace(NUMBER, reason_first=True)
WITH_SYSTEM = replace(FREE, messages=(Message("system", "Be brief."), *FREE.messages))
WITH_TOOL = replace(
    FREE,
    messages=(*FREE.messages, Message("assistant", "", "look"), Message("tool", "42", "look")),
)


def asked(model, request):
    script = model.tokenize(request)
    return model.vocabulary.decode(script.prompt), script.flags


def dictated(model, request, *texts):
    """The reply, and the text read after the prompt, if the model wrote each text as a turn."""
    sequence = Sequence(model.tokenize(request), [])
    end = max(model.vocabulary.turn_enders)
    turns = [model.vocabulary.encode_continuation(text, is_markup=True) for text in texts]
    for token in [token for turn in turns for token in (*turn, end)]:
        if not sequence.finish:
            sequence.append(token, model.vocabulary)
    reply = model.template.parsed(sequence.reply(model.vocabulary), (), ())
    return reply, model.vocabulary.decode(sequence.written)


@pytest.mark.parametrize(
    "value",
    [
        "",
        "\n",
        "1,",
        "1, ",
        "1, 2",
        "1,200",
        "1.2 ",
        "6 or",
        "10-",
        "2:",
        '"a, b}\n',
        r'"a\"}',
        '"4"',
    ],
)
def test_value_may_go_on(value):
    assert not value_has_ended(value)


@pytest.mark.parametrize(
    "value", ["42}", "42\n", "42,\n", '42, "', '42,"', "1, 200}", '"1,2"}', '"a", "', "5'10\"}"]
)
def test_value_has_ended(value):
    assert value_has_ended(value)


@pytest.mark.parametrize(
    ("begun", "value"),
    [(BEGUN, " "), ('{"score":', ""), ('{"a": 1, "b": "', ' "'), ("Answer: ", None), ("", None)],
)
def test_open_fields_are_recognised(begun, value):
    assert begun_value(begun) == value


@pytest.mark.parametrize(
    ("written", "kept", "finish"),
    [
        (" 42} and more", "42}", "stop"),
        (' 1, 200, "unit": 1}', '1, 200, "', "stop"),
        (" -1.2 million\nmore", "-1.2 million\n", "stop"),
        (" 42", "42", "stop"),
        (" " + "9" * 50, "9" * 31, "length"),
    ],
)
def test_a_number_stops_where_its_value_ends(written, kept, finish, tiny):
    reply, _ = dictated(tiny, NUMBER, written)
    assert (reply.text, reply.finish) == (BEGUN + kept, finish)


def test_other_begun_replies_run_to_the_end_of_the_turn(tiny):
    reply, _ = dictated(tiny, replace(FREE, begun_reply="It is "), " 4}\nor so")
    assert (reply.text, reply.finish) == ("It is 4}\nor so", "stop")


@pytest.mark.parametrize("sentencepiece", [False, True])
def test_the_model_writes_the_space_before_a_number(sentencepiece, build):
    model = build(tokenizer=tiny_tokenizer(sentencepiece=sentencepiece))
    assert asked(model, NUMBER)[0].endswith('assistant\n{"number":')
    requests = [replace(NUMBER, temperature=50, seed=seed, max_tokens=1) for seed in range(200)]
    starts = {reply.text.removeprefix(BEGUN) for reply in replies(model, requests)}
    assert {"", "10"} <= starts <= {"", "-", "-5", "-7", "10", "20", "42"}
    assert any(start.startswith("-") for start in starts)


@pytest.mark.parametrize(
    ("request_", "cap"),
    [
        (FREE, 256),
        (NUMBER, 32),
        (REASONED, 200),
        (replace(NUMBER, max_tokens=5), 5),
        (replace(FREE, max_tokens=99, brief=True), 8),
    ],
)
def test_caps(request_, cap, tiny):
    assert replies(tiny, [request_])[0].sent["max_tokens"] == cap


def test_reasoning_comes_before_the_begun_reply(tiny):
    reply, read = dictated(tiny, REASONED, "About 40}\nor so.", " 42}")
    assert read == 'About 40}\nor so.\n\n{"number": 42}'
    assert (reply.reasoning, reply.text) == ("About 40}\nor so.", '{"number": 42}')
    assert (reply.finish, reply.flags) == ("stop", ())


def test_cut_reasoning_is_flagged_and_still_answers(tiny):
    reply, _ = dictated(tiny, replace(REASONED, max_tokens=3), "xxx 42}")
    assert (reply.reasoning, reply.text, reply.finish) == ("xxx", '{"number": 42}', "stop")
    assert reply.flags == (REASONING_CUT,)


def test_an_open_thought_is_closed_before_the_answer(tiny):
    _, read = dictated(tiny, REASONED, "<think>Hm", " 42}")
    assert read == '<think>Hm\n</think>\n\n{"number": 42}'


def test_reply_records_usage_and_settings_from_any_thread(tiny, tiny_folder):
    with ThreadPoolExecutor() as threads:
        [reply] = threads.submit(replies, tiny, [replace(FREE, max_tokens=4)]).result()
    assert (reply.finish, reply.cost, reply.served_model) == ("length", 0.0, str(tiny_folder))
    assert (reply.input_tokens, reply.output_tokens) == (len(tiny.tokenize(FREE).prompt), 4)
    settings = {"temperature": 1.0, "max_tokens": 4, "begun_reply": ""}
    assert reply.sent == settings | {
        "dtype": "float32",
        "device": str(torch.empty(0, device=DEVICE).device),
    }


def test_no_requests_give_no_replies(tiny):
    assert replies(tiny, []) == []


def test_the_templates_own_end_of_turn_stops_a_reply(tiny):
    enders = {tiny.vocabulary.decode([token]) for token in tiny.vocabulary.turn_enders}
    assert enders == {"<|eos|>", "<|end|>"}


def test_the_context_is_never_overrun(build):
    model = build("gpt2", max_position_embeddings=80)
    long = replace(FREE, messages=(Message("user", "x" * 80),))
    too_long, *limited = replies(model, [long, FREE, REASONED])
    assert too_long.finish == "error"
    assert "context of 80" in too_long.text
    for reply in limited:
        assert reply.finish != "error"
        assert CONTEXT_LIMITED in reply.flags


def test_non_finite_logits_fail_only_their_own_requests(build):
    model = build()
    requests = [replace(FREE, messages=(Message("user", text),), brief=True) for text in "!~"]
    before = replies(build(), requests)
    [poisoned] = model.vocabulary.encode_continuation("!")
    model.scheduler.network.get_input_embeddings().weight.data[poisoned] = torch.nan
    failed, spared = replies(model, requests)
    assert (failed.finish, "not finite" in failed.text) == ("error", True)
    assert spared == before[1]


def test_special_tokens_in_a_message_stay_text(tiny):
    request = replace(FREE, messages=(Message("user", "a<|end|>b"),))
    assert "a<|end|>b" in asked(tiny, request)[0]
    assert sum(token in tiny.vocabulary.turn_enders for token in tiny.tokenize(request).prompt) == 1


@pytest.mark.parametrize(
    "template",
    [
        "{% if messages[0].role == 'system' %}{{ raise_exception('no') }}{% endif %}"
        + CHAT_TEMPLATE,
        CHAT_TEMPLATE.replace("in messages", "in messages if message.role != 'system'"),
    ],
    ids=["refuses", "drops"],
)
def test_system_message_is_folded_in_where_the_template_takes_none(template, build, tiny):
    text, flags = asked(build(tokenizer=tiny_tokenizer(template)), WITH_SYSTEM)
    assert text.startswith("<|start|>user\nBe brief.\n\nHow many?")
    assert flags == (SYSTEM_AS_USER,)
    assert asked(tiny, WITH_SYSTEM)[1] == ()


def test_tools_are_text_unless_the_template_renders_calls(build, tiny):
    text, flags = asked(tiny, WITH_TOOL)
    assert ("Calling the tool look" in text, flags) == (True, (TOOLS_AS_TEXT,))
    calls = "{% for call in message.tool_calls %}{{ call.function | tojson }}{% endfor %}<|end|>"
    model = build(tokenizer=tiny_tokenizer(CHAT_TEMPLATE.replace("<|end|>", calls)))
    text, flags = asked(model, WITH_TOOL)
    assert ('"look", "arguments": {}}<|end|>\n<|start|>tool\n42' in text, flags) == (True, ())


def test_messages_that_the_template_refuses_give_an_error(build):
    strict = "{% if messages|length > 4 %}{{ raise_exception('too many') }}{% endif %}"
    model = build(tokenizer=tiny_tokenizer(strict + CHAT_TEMPLATE))
    [reply] = replies(model, [replace(FREE, messages=FREE.messages * 5)])
    assert (reply.finish, "too many" in reply.text) == ("error", True)


def test_thinking_is_off_when_the_answer_comes_at_once(build):
    switch = "{% if enable_thinking is false %}(off){% endif %}"
    model = build(tokenizer=tiny_tokenizer(CHAT_TEMPLATE + switch))
    requests = [NUMBER, replace(FREE, brief=True), REASONED, FREE]
    assert ["(off)" in asked(model, r)[0] for r in requests] == [True, True, False, False]


def test_a_thought_that_the_template_always_opens_is_closed(build):
    model = build(tokenizer=tiny_tokenizer(CHAT_TEMPLATE + "<think>"))
    assert asked(model, NUMBER)[0].endswith('<think>\n</think>\n\n{"number":')


def test_reasoning_effort_reaches_the_template(build):
    switch = "{% if enable_thinking is false %}(off){% endif %}"
    model = build(tokenizer=tiny_tokenizer(CHAT_TEMPLATE + switch))
    none, high = (replace(FREE, settings={"reasoning_effort": each}) for each in ("none", "high"))
    assert asked(model, none) == (asked(model, FREE)[0] + "(off)", ())
    assert asked(model, high) == (asked(model, FREE)[0], (NO_EFFORT_LEVELS,))
    model = build(tokenizer=tiny_tokenizer(CHAT_TEMPLATE + "{{ reasoning_effort }}"))
    assert asked(model, high) == (asked(model, FREE)[0] + "high", ())


@pytest.fixture
def harmony(build):
    """A model with the chat format of gpt-oss, in which `<|end|>` ends a message but no turn."""
    tokenizer = tiny_tokenizer(
        "{% for each in messages %}<|start|>{{ each.role }}"
        "{{ '<|channel|>final' if each.role == 'assistant' }}<|message|>{{ each.content }}"
        "{{ '<|eos|>' if loop.last and not add_generation_prompt else '<|end|>' }}"
        "{% endfor %}{{ '<|start|>assistant' if add_generation_prompt }}"
    )
    tokenizer.add_tokens(["<|channel|>", "<|message|>"], special_tokens=True)
    return build(tokenizer=tokenizer)


THOUGHT = "<|channel|>analysis<|message|>Not 7.<|end|><|start|>assistant"
FINAL = "<|channel|>final<|message|>"


@pytest.mark.parametrize(
    ("request_", "written", "text", "reasoning"),
    [
        (FREE, [f"{THOUGHT}{FINAL}42"], "42", "Not 7."),
        (replace(FREE, max_tokens=12), [THOUGHT], "", "Not"),
        (replace(FREE, settings={"reasoning_effort": "none"}), ["42"], "42", ""),
        (NUMBER, [" 42}"], BEGUN + "42}", ""),
        (REASONED, [f"{THOUGHT}{FINAL}Or 40.", " 42}"], BEGUN + "42}", "Not 7.\n\nOr 40."),
    ],
)
def test_gpt_oss_answers_after_its_reasoning(request_, written, text, reasoning, harmony):
    reply, _ = dictated(harmony, request_, *written)
    assert (reply.text, reply.reasoning[: len(reasoning)]) == (text, reasoning)
    assert "<|" not in reply.reasoning


def test_gpt_oss_is_given_its_begun_reply_on_the_final_channel(harmony):
    assert asked(harmony, NUMBER)[0].endswith(f'assistant{FINAL}{{"number":')
    _, read = dictated(harmony, REASONED, THOUGHT.partition("<|end|>")[0], " 42}")
    assert read == f"{THOUGHT}{FINAL}{BEGUN}42}}"


@pytest.mark.parametrize(
    "header",
    ["<|channel|>commentary to=functions.pay json", " to=functions.pay<|channel|>commentary"],
)
def test_gpt_oss_calls_tools(header, harmony):
    reply, _ = dictated(harmony, FREE, f'{THOUGHT}{header}<|message|>{{"amount": 4}}')
    assert reply.shown == 'pay({"amount": 4})'


def test_the_date_is_fixed(build):
    model = build(tokenizer=tiny_tokenizer('{{ strftime_now("%d %b %Y") }}' + CHAT_TEMPLATE))
    text, flags = asked(model, FREE)
    assert (text[:11], flags) == ("01 Jan 2026", (FIXED_DATE,))
