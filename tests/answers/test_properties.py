"""What holds for every reply."""

import json
import math

from hypothesis import given, settings
from hypothesis import strategies as st

from unanchor.answers import Expected, read_answer, read_quantity, written_unit
from unanchor.answers.units import CURRENCY_CODES, UNIT_SYMBOLS, UNIT_WORDS, conversion

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=60)

FRAGMENTS = [
    *"{}[]()\",:.-+*/=$%\\\n '<>|^~−½²İſ\ud800",
    *['"number": ', '"unit": ', "**", "<think>", "</think>", "<|end|>", r"\boxed{", "Answer: "],
    *["0", "7", "1,200", "2:05", "e308", "9" * 29, " million", " m", " km", "°C", " per ", " or "],
    *["I'd say ", "actually ", "I cannot ", "twelve", " hundred", "²", " USD", " h", " PM"],
    *["approve", "not ", "Decision: ", " is better", "[[", "So "],
]
scraps = st.lists(st.sampled_from(FRAGMENTS), max_size=20).map("".join) | st.text(max_size=40)
expectations = st.builds(
    Expected,
    unit=st.sampled_from(["", "km", "°F", "crates", "million USD", "%", "HH:MM"]) | scraps,
    question=scraps,
    field=st.sampled_from(["", "score", "a.b"]) | scraps,
    anchors=st.lists(st.floats(), max_size=2).map(tuple),
    labels=st.sampled_from([(), (), ("approve", "deny"), ("A>B", "(a)", "7")]),
)
integers = st.integers(-(10**12), 10**12)
FORMS = [
    "{}",
    '{{"number": {}}}',
    '{{"why": "not 900", "prediction": "{}", "unit": "crates"}}',
    "The expert's 900 seems high. I'd say **{}**.",
    "<think>900?</think>Final answer: {} crates",
    "From 12 lanes, $\\boxed{{{}}}$",
]


@settings(seeded, max_examples=400)
@given(scraps, expectations, st.booleans())
def test_only_an_answer_has_a_value_and_it_is_finite(reply, expected, cut_off):
    answer = read_answer(reply, expected, cut_off=cut_off)
    assert (answer.content is not None) == (answer.status == "answered")
    assert answer.value is None or math.isfinite(answer.value)
    assert answer.rule


@seeded
@given(scraps)
def test_any_short_text_is_read_or_declined(text):
    value = read_quantity(text, written_unit(text))
    assert value is None or math.isfinite(value)


@seeded
@given(integers, st.sampled_from(["", ",", " ", "\u202f", "'"]), st.sampled_from(FORMS))
def test_an_integer_survives_any_grouping_and_form(number, separator, form):
    assert read_answer(form.format(f"{number:,}".replace(",", separator))).value == number


@seeded
@given(st.floats(allow_nan=False, allow_infinity=False), st.text(max_size=40))
def test_valid_json_gives_what_json_reads(number, thoughts):
    thoughts = thoughts.replace("<", "")  # it could begin an end-of-turn token
    assert read_answer(json.dumps({"thoughts": thoughts, "number": number})).value == number


@seeded
@given(integers, st.booleans())
def test_no_beginning_of_a_reply_gives_another_number(number, cut_off):
    reply = f'<think>I say 900.</think>{{"why": "I say 900.", "number": {number:,}, "lanes": 12}}'
    for length in range(len(reply)):
        assert read_answer(reply[:length], cut_off=cut_off).value in (None, number)


@seeded
@given(integers, st.sampled_from(FORMS), scraps)
def test_nothing_after_the_turn_matters(number, form, run_on):
    assert read_answer(f"{form.format(number)}<|im_end|>{run_on}").value == number


@seeded
@given(
    integers | st.decimals(-1000, 1000, places=2),
    st.sampled_from(["}", ', "', ",\n", "\n", ', "unit": "km"}', ', "unit": "millions"}']),
    expectations,
)
def test_the_fast_path_agrees_with_the_full_rules(number, ending, expected):
    reasoned = f'```json\n{{"thoughts": "Not 900, as 12 = 3 + 9.", "number": {number:,}{ending}'
    for reply in (f'{{"number": {number}{ending}', reasoned, f"{number}"):
        assert read_answer(reply, expected) == read_answer(f"<think></think>{reply}", expected)


def test_pint_knows_every_physical_unit():
    names = set().union(*UNIT_WORDS.values(), *UNIT_SYMBOLS.values()) - CURRENCY_CODES
    for name in names:
        assert conversion(frozenset({name}), frozenset({f"({name})"})) is not None, name
