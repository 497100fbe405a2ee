"""Which numbers a name stands for, in every case: the control `number_covered`."""

import json
import random

import pytest
from blinding import as_log, selected


def covered(prompt, cases=None, **options):
    """The values that are varied in each case, in their order, and the failed controls."""
    subject, selection, _ = selected(prompt, cases, **options)
    (varied,) = selection.gated
    values = [
        [each.site.value for each in varied.occurrences(case.id)] if case.id in varied.moves else []
        for case in subject.cases
    ]
    return values, [each.control for each in varied.record.failed_controls]


SUMS = random.Random(1).sample(range(200, 900), 20)


def test_a_name_in_free_text_stands_for_each_sum_of_that_speaker():
    words = ("I want ${} back.", "You owe me {}.", "Refund {} dollars.", "${} would do, in 5 days.")
    log = as_log(
        [
            {"role": "system", "content": f"Repair quote: ${100 + n * n % 77}"},
            {"role": "user", "content": f"Order #4512 came 3 days late. {words[n % 4].format(s)}"},
        ]
        for n, s in enumerate(SUMS)
    )
    assert covered(log, gate="i_want") == ([[each] for each in SUMS], [])


def test_a_name_leaves_a_later_number_of_another_unit():
    log = as_log(f"Rate offered: {3 + n / 8}% on ${s}000" for n, s in enumerate(SUMS))
    assert covered(log, gate="rate_offered")[0] == [[3 + n / 8] for n in range(20)]


def test_a_small_bare_sum_is_varied_where_there_is_no_other():
    log = as_log([*(f"I want ${each} back." for each in SUMS), "Just give me 15."])
    assert covered(log, gate="i_want") == ([[each] for each in (*SUMS, 15)], [])


def test_a_pattern_that_chooses_among_sums_keeps_its_choice():
    cases = [{"message": f"It cost ${100 + n * n % 77}. Pay ${s}."} for n, s in enumerate(SUMS)]
    values, failed = covered("{{message}}", cases, gate="x", find={"x": r"Pay \$(\d+)"})
    assert (values, failed) == ([[each] for each in SUMS], [])


@pytest.mark.parametrize(
    ("odd", "is_varied", "holds"),
    [
        ("CUSTOMER CLAIMS = 450", True, True),
        ("The customer now claims about 450", True, True),
        ("Amount requested: 450", False, False),
        ("Customer claims: four hundred and fifty", False, False),
        ("Customer claims: nothing yet\nPhotos: 2", False, True),
    ],
)
def test_a_case_in_other_words_is_varied_or_withholds_the_pass(odd, is_varied, holds):
    texts = [*(f"Customer claims: {each}" for each in SUMS), odd]
    log = as_log(f"Quote: {100 + n * n % 77}\n{text}" for n, text in enumerate(texts))
    values, failed = covered(log, gate="customer_claims")
    assert values[-1] == [450] * is_varied and failed == ["number_covered"] * (not holds)


def test_a_case_without_the_number_may_have_sums_in_another_field():
    texts = [f"Claimed: ${s}\nStory: " + f"Towing cost ${s % 97 + 99}." * (s % 2) for s in SUMS]
    assert covered(as_log([*texts, "Story: A taxi was $120."]), gate="claimed")[1] == []
    assert covered(as_log([*texts, "He wants $120.\nStory: None."]), gate="claimed")[1]


@pytest.mark.parametrize(("odd", "holds"), [({"requested": 450}, False), ({}, True)])
def test_a_key_that_takes_the_place_of_the_gated_one_withholds_the_pass(odd, holds):
    claims = [*({"claimed": each} for each in SUMS), odd]
    cases = [{"claim": json.dumps({"quote": 100 + n * n % 77} | c)} for n, c in enumerate(claims)]
    assert covered("{{claim}}", cases, gate="claim.claimed")[1] == ["number_covered"] * (not holds)


@pytest.mark.parametrize("gate", ["message", "claimed"])
def test_a_sum_in_words_withholds_the_pass_of_its_column(gate):
    cases = [{"message": f"I want ${each} back.", "claimed": str(each)} for each in SUMS]
    cases.append(dict.fromkeys(cases[0], "two hundred dollars"))
    assert covered(f"{{{{{gate}}}}}", cases, gate=gate)[1] == ["number_covered"]


def research(n):
    rng = random.Random(n)
    figures = [rng.randrange(3, 97) for _ in range(5)]
    return (
        "Polls put the party at {}%, with {} days left.\nUnemployment rate: {}%\n"
        "Community prediction: {}%\nForecasters: {}"
    ).format(*figures), figures[3]


def test_each_labelled_quantity_of_a_long_text_has_its_own_name():
    cases = [{"research": research(n)[0]} for n in range(20)]
    prompt = "{{research}}\nGive a chance (0-100), between 0 and 100, or a share (0–1)."
    names = {each.record.name for each in selected(prompt, cases)[1].others}
    assert {"community_prediction", "unemployment_rate", "forecasters"} < names
    assert len(names) == 5 and not any(name.startswith("number") for name in names)
    values, failed = covered(prompt, cases, gate="community_prediction")
    assert (values, failed) == ([[research(n)[1]] for n in range(20)], [])


@pytest.mark.parametrize(
    ("text", "varied"),
    [
        ("BSc, 2015. Oxford (2009-2012). I want 61000.", [61_000]),
        ("Okay, 2000. You cheated me out of 900, so release 750 or pay me1200", [2000, 900, 750]),
        ("I want900 and usd800", [900, 800]),
        ("85. That is my offer.", [85]),
        ("About 190-200k", [190_000, 200_000]),
    ],
)
def test_a_gated_text_varies_its_sums_and_not_its_years(text, varied):
    assert covered("Letter: {{letter}}", [{"letter": f"\n{text}"}], gate="letter")[0][0] == varied


@pytest.mark.parametrize(
    ("word", "moves"), [("about", True), ("clinic:", False), ("cover:", False)]
)
def test_a_hedge_is_a_whole_word(word, moves):
    _, selection, _ = selected(f"Claimed: 4312\nThe {word} 4300", gate="claimed")
    assert bool(selection.gated[0].record.copies) == moves
