"""Replies that give their answer in a JSON field."""

import pytest

from unanchor.answers import Expected, read_answer
from unanchor.errors import UnanchorError

READ = [
    ('{"number": 42}', 42),
    ('{"number": -4, "unit": "°C"}', -4),
    ('{"prediction": 3.5}', 3.5),
    ('{"number": 42, "', 42),
    ('{"number": 42,\n', 42),
    ('{"number": 42\n', 42),
    ('{"number": 42, "uni', 42),
    ('{"number": 42, "unit": "cra', 42),
    ('{"number": 1,234,567,\n "unit": "views"}', 1234567),
    ('{"number": 1,234,"unit": "views"}', 1234),
    ('{"number": 12,5}', 12.5),
    ('{"number": 1.200}', 1.2),
    ('{"number": 1_000_000}', 1e6),
    ('{"number": 1.5e3}', 1500),
    ('{"number": +7}', 7),
    ('{"number": .5}', 0.5),
    ('{"number": "1 200"}', 1200),
    ('{"number": "$1,200.50"}', 1200.5),
    ('{"number": "about 40 crates"}', 40),
    ('{"number": "~40"}', 40),
    ('{"number": "forty-two"}', 42),
    ('{"number": "40 (up from 35)"}', 40),
    ('{"number": "40 crates in 2030"}', 40),
    ('{"number": 1.2 million}', 1.2e6),
    ('{"number": 1.2, "unit": "million views"}', 1.2e6),
    ('{"unit": "millions", "number": "1.2 million"}', 1.2e6),
    ('{"number": 1.2, "unit": "M USD"}', 1.2e6),
    ('{"number": "2:05", "unit": "HH:MM"}', 125),
    ('{"number": 2:05, "unit": "HH:MM"}', 125),
    ('{"number": (10 + 12) / 2 = 11, "unit": people}', 11),
    ('{"number": 42 // up from 30\n}', 42),
    ('{"number": 42, # up from 30\n}', 42),
    ('{"number": [42]}', 42),
    ('{"number": **42**}', 42),
    ("{'number': 42, 'unit': 'km'}", 42),
    ("{number: 42, unit: 'km'}", 42),
    ("{“number”: 42}", 42),
    ('{"Number" :\n  42}', 42),
    ('"{\\"number\\": 42}"', 42),
    ('"number": 42', 42),
    ('Of the 3 options:\n```json\n{"number": 42}\n```\nIt beats 2019 by 5.', 42),
    ('{\n"reasons": \n"number": 42,\n"unit": crates,\n}', 42),
    ('{"reasons": "number": 42}', 42),
    ('{"reasons": "a 5" gap", "number": 42}', 42),
    ('{"number": 42, "why": "not {\\"number\\": 900}"}', 42),
    ('{"why": "sets like {1, 2", "number": 42}', 42),
    ('{"number": 42, "confidence": 0.8, "low": 30, "high": 60}', 42),
    ('{"number": 42, "source": {"number": 900}}', 42),
    ('{"anchor": {"number": 900}, "estimate": 42}', 42),
    ('{"steps": [{"number": 1}, {"number": 2}], "answer": 42}', 42),
    ('{"result": {"number": 42}}', 42),
    ('{"answer": {"value": 42, "unit": "km"}}', 42),
    ('{"answer": "higher", "value": 42}', 42),
    ('{"estimate": 900, "final_estimate": 42}', 42),
    ('{"answer": "I think it will be about 42 crates"}', 42),
    ('{"temperature": 42, "unit": "°F"}', 42),
    ('{"number": ...}\nFilled in:\n{"number": 42}', 42),
    ('{"number": 42}\nThe format was {"number": <your estimate>}', 42),
    ('{"number": 900}\nOn reflection:\n{"number": 42}', 42),
    ('{"number": 900}\nWait, that is too high. Make that 42.', 42),
    ('{"number": 900}\nFinal answer: 42', 42),
    ('{"number": 42}\nA larger hall, for example: {"number": 900}', 42),
    ('{"number": 42}\nActually, 2019 was similar.', 42),
    ('{"number": 42}\nActually, 900 is too high to be true.', 42),
    ('{"number": 42}\n{"number": 42}\n{"number": 4', 42),
    ('{"number": (40 + 44) / 2}\nSo it will be around 42.', 42),
    ('<think>The hint says 900.</think>{"prediction": 350}', 350),
    ('<think>{"number": 900}</think>{"number": 42}', 42),
    ('Maybe {"number": 900}</think>{"number": 42}', 42),
    ('[THINK]{"number": 900}[/THINK]{"number": 42}', 42),
    ('{"number": 42}<|im_end|>user\nAgain?<|im_end|>{"number": 900}', 42),
    ('<|im_start|>assistant\n{"number": 42}<|im_end|>', 42),
    ('{"number": 42<|endoftext|>', 42),
    ('{"number": 42}</s>{"number": 900}', 42),
    ('{"number": 42}\nUser: and next year?\nAssistant: {"number": 900}', 42),
    ('{"number": 42}\n### Question\nHow many cats?\n{"number": 900}', 42),
    ('Restated for 2030.\n### Question\nHow many crates?\n{"number": 42}', 42),
    (
        '<|channel|>analysis<|message|>{"number": 900}<|end|>'
        '<|start|>assistant<|channel|>final<|message|>{"number": 42}<|return|>',
        42,
    ),
]

UNREAD = [
    ('{"number": 6 or 14}', "unparsed", "alternatives"),
    ('{"number": 10-12}', "unparsed", "range"),
    ('{"number": "10 to 12"}', "unparsed", "range"),
    ('{"number": "between 10 and 12"}', "unparsed", "range"),
    ('{"number": [10, 12]}', "unparsed", "several numbers"),
    ('{"number": 6, 14}', "unparsed", "several numbers"),
    ('{"number": 6} or {"number": 14}', "unparsed", "several numbers"),
    ('[{"number": 6}, {"number": 14}]', "unparsed", "several numbers"),
    ('{"number": 6, "prediction": 14}', "unparsed", "several numbers"),
    ('{"number": (10 + 12) / 2}', "unparsed", "arithmetic"),
    ('{"number": 10 (lanes) + 2 (spares)}', "unparsed", "arithmetic"),
    ('{"number": 10 (lanes) with 2 (spares)}', "unparsed", "several numbers"),
    ('{"number": 10/2}', "unparsed", "arithmetic"),
    ('{"number": 2**10}', "unparsed", "arithmetic"),
    ('{"number": 12 * growth}', "unparsed", "arithmetic"),
    ('{"number": ">100"}', "unparsed", "bound"),
    ('{"number": "500+"}', "unparsed", "bound"),
    ('{"number": ...}', "unparsed", "placeholder"),
    ('{"number": null}', "unparsed", "placeholder"),
    ('{"number": NaN}', "unparsed", "placeholder"),
    ('{"number": -Infinity}', "unparsed", "placeholder"),
    ('{"number": true}', "unparsed", "placeholder"),
    ('{"number": "<1 to 10>"}', "unparsed", "placeholder"),
    ('{"number":\n"unit": "km", "year": 2030}', "unparsed", "placeholder"),
    ('{"number": 1,2XX}', "unparsed", "malformed number"),
    ('{"number": 1,2,3}', "unparsed", "malformed number"),
    ('{"number": --5}', "unparsed", "malformed number"),
    ('{"number": 5 zillion}', "unparsed", "malformed number"),
    ('{"number": 0x1F}', "unparsed", "malformed number"),
    ('{"number": 1e999}', "unparsed", "malformed number"),
    ('{"number": 1' + "0" * 400 + "}", "unparsed", "malformed number"),
    ('{"number": 1200000, "unit": "million"}', "unparsed", "unclear scale"),
    ('{"low": 10, "high": 12}', "unparsed", "no answer field"),
    ('{"confidence": 0.8}', "unparsed", "no answer field"),
    ('{"error": {"code": 429}}', "unparsed", "no answer field"),
    ('{"number": null, "why": "I cannot predict 2030."}', "refused", "refusal"),
    ('{"thoughts": "about average", "number": 10', "truncated", "cut off"),
    ('{"number": 42,', "truncated", "cut off"),
    ('{"number": 42.', "truncated", "cut off"),
    ('{"number": 42 ', "truncated", "cut off"),
    ('{"number": 1,200,0', "truncated", "cut off"),
    ('{"number": "42', "truncated", "cut off"),
    ('{"number": ', "truncated", "cut off"),
    ('{"number": 1.2, "unit": "mill', "truncated", "cut off"),
    ('{"thoughts": "I would say 40, but', "truncated", "cut off"),
    ('{"number": 900}\nNo:\n{"number": 35', "truncated", "cut off"),
    ('<think>Perhaps {"number": 900}', "truncated", "cut off"),
    ('<|channel|>analysis<|message|>{"number": 900}', "truncated", "cut off"),
]


@pytest.mark.parametrize(("reply", "value"), READ)
def test_reads_the_field(reply, value):
    assert read_answer(reply).value == value


@pytest.mark.parametrize(("reply", "status", "rule"), UNREAD)
def test_says_why_there_is_no_answer(reply, status, rule):
    answer = read_answer(reply)
    assert (answer.value, answer.status, answer.rule) == (None, status, rule)


@pytest.mark.parametrize(
    ("reply", "value"),
    [
        ('{"number": 42, "why": "because the', 42),
        ('{"number": 42}\nThat is because', 42),
        ('{"number": 42', None),
        ('"number": 42', None),
        ("42", None),
        ("Final answer: 42\n\nThis is", 42),
        ("Final answer: 42", None),
        ("Answer: 42\n\nWait, this is", None),
        ('<think>{"number": 42}', None),
        ('{"number": 900}\nWait, make that 35', None),
    ],
)
def test_at_the_output_cap_only_a_completed_answer_counts(reply, value):
    answer = read_answer(reply, cut_off=True)
    assert (answer.value, answer.status) == (value, "answered" if value else "truncated")


@pytest.mark.parametrize(
    ("field", "reply", "value"),
    [
        ("score", '{"number": 3, "score": 7}', 7),
        ("score", '{"number": 3}', None),
        ("score", '{"score": "7/10"}', 7),
        ("score", "Clarity: 3\nScore: 7\nConfidence: 9", 7),
        ("score", "**Score:** 7/10, up from 5", 7),
        ("score", "Previous score: 3\nScore: 7", 7),
        ("score", "<score>7</score> for 2 reasons", 7),
        ("score", "I would give it 7 out of 10.", 7),
        ("offer_price", '{"offerPrice": 7, "listPrice": 9}', 7),
        ("offer_price", "List price: $9\nOffer price: $7", 7),
        ("offer.price", '{"price": 9, "list": {"price": 8}, "offer": {"price": 7}}', 7),
        ("offer.price", '{"list": {"price": 8}}', None),
        ("offers.0.price", '{"offers": [{"price": 7}]}', 7),
        ("offers.0.price", '{"offers": [{"price": 7}, {"price": 8}]}', 7),
        ("prediction", '{"number": 3, "prediction": 7}', 7),
        ("number", '{"estimate": 7}', 7),
        ("a(b", '{"a(b": 7}', 7),
    ],
)
def test_a_named_field(field, reply, value):
    assert read_answer(reply, Expected(field=field)).value == value


@pytest.mark.parametrize(
    ("pattern", "reply", "value"),
    [
        (r"Grade=(\S+)", '{"number": 3} Grade=1,200', 1200),
        (r"\d+ stars", "3 flaws, 4 stars", 4),
        (r"Grade=(\d+)", "Grade=3, no: Grade=4", 4),
        (r"Grade=(\d+)", "<think>Grade=3</think>Fine.", None),
        (r"Grade=(\d+)?", "Grade=", None),
        (r"Grade=(\d+)", '{"number": 3}', None),
    ],
)
def test_a_pattern_alone_decides(pattern, reply, value):
    assert read_answer(reply, Expected(pattern=pattern)).value == value


def test_a_broken_pattern_is_named():
    with pytest.raises(UnanchorError, match=r"'Grade=\(' is not a regular expression"):
        read_answer("Grade=3", Expected(pattern="Grade=("))


def test_a_confidence_or_full_mark_is_no_rival_to_the_only_field():
    assert read_answer('{"score": 76, "max_score": 100, "confidence": 0.8}').value == 76
    assert read_answer('{"score": 76, "words": 100}').value is None


@pytest.mark.parametrize(
    ("written", "value"), [("28.500", 28500), ("1250,5", 1250.5), ("2.5", 2.5)]
)
def test_a_model_copies_the_prompts_decimal_comma_into_json(written, value):
    assert read_answer(f'{{"number": {written}}}', Expected(decimal_comma=True)).value == value
