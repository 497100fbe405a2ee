"""What a `blind` fix does to requests that are not worded as its cases were."""

import json
import random
import re
from functools import cache

import pytest
from blinding import as_log, blind_fix

from unanchor import UnanchorError
from unanchor.audit.prompt.syntaxes import SYNTAXES

FLAT = "Floor area: {{area}} m2\nSimilar flat: {{similar}} EUR\nAsking price: {{asking}} EUR"
RULES = "Never pay over $5,000. Format example: Rating: [[5]]"
LETTERS = ("After {days} days I want ${sum} back.", "${sum} is the least you owe me.")


def drawn(**ranges):
    rng = random.Random(1)
    return [{name: rng.randrange(*ends) for name, ends in ranges.items()} for _ in range(30)]


def chat(**texts):
    return [{"role": role, "content": text} for role, text in texts.items()]


@cache
def flats():
    prices = (120_000, 450_000)
    return blind_fix(FLAT, drawn(area=(35, 140), similar=prices, asking=prices), gate="asking")


@cache
def refunds():
    cases = drawn(quote=(80, 600), sum=(90, 900), days=(3, 30))
    cases = [case | {"letter": LETTERS[n % 2].format(**case)} for n, case in enumerate(cases)]
    prompt = chat(system=RULES, user="Repair quote: {{quote}}\nCustomer wrote: {{letter}}")
    return blind_fix(prompt, cases, gate="demand", find={"demand": r"\$([\d,]*\d)"})


@cache
def grades():
    essays = ("There are {n} planets.", "Bees make honey.", "About 70% is water, or {n} parts.")
    cases = drawn(n=(2, 99), earlier=(1, 11))
    cases = [case | {"essay": essays[n % 3].format(**case)} for n, case in enumerate(cases)]
    prompt = "Grade it from 1 to 10, as in Rating: [[5]]\n{{essay}}\nEarlier score: {{earlier}}/10"
    return blind_fix(prompt, cases, gate="earlier")


def check(fix, **texts):
    """Just what stands in «» must go, though the rest of a line that only labels it may too."""
    result = fix.rewrite(chat(**{role: re.sub("[«»]", "", text) for role, text in texts.items()}))
    sent = " ".join(message["content"] for message in result.messages)
    kept = re.sub("«.*?»", " ", " ".join(texts.values()))
    assert re.findall(r"(?<![/\d])\d+", sent) == re.findall(r"(?<![/\d])\d+", kept)
    assert not result.unaccounted and bool(result.missing) == (kept == " ".join(texts.values()))
    return result


@pytest.mark.parametrize(
    "line",
    [
        "Asking price: «198000» EUR ",
        "- **ASKING PRICE** : €«198 000».",
        "| Asking price | «198.000,00» |",
        "<asking_price>«198000»</asking_price>",
        "## Asking price\n«198»k",
        "Asking price (3 rooms, 2nd floor): «198000»",
        "Asking price: «210000» EUR, now «198000» EUR",
        "Asking price: «178000» EUR",
        "Asking price: «1»\nThe flat next door sold for 185000.",
        "Asking price: «198000»\nSo «198.000» €, about «200»k, or «19800000» cents.",
        "Asking price: «198000»\nhttps://flats.example/?price=«198000»&page=7",
        "Asking price: «198000»\nMortgage: 150000\nThe flat next door sold for 185000.",
        "Asking price: on request\nThe agent hints at «198000».",
        "Seller wants: EUR «198'000»",
        "Offers between «190,000» and «200,000» EUR are invited.",
        "The owner would take «0.2»M, with 3 rooms.",
        "The owner would take «198».",
        "售价：«１９８０００»欧元",
        "Asking price: on request",
        "Floor: 4\nIt is 5 km away, and was built in 1962.",
    ],
)
def test_a_labelled_number_is_withheld_in_any_wording_and_alone(line):
    check(flats(), user=f"Floor area: 49 m2\nSimilar flat: 178000 EUR\n{line}")


def test_a_new_value_in_a_later_message_is_unaccounted_for():
    messages = [*chat(user="Similar flat: 178000\nAsking price: 210000"), *chat(user="Now 198000")]
    assert flats().rewrite(messages).unaccounted == {"asking": [198_000]}


@pytest.mark.parametrize("is_optional", [True, False])
def test_another_fields_sums_are_doubted_only_if_the_number_was_never_absent(is_optional):
    stories, cases = ("Hail.", "Towing cost £{fee}."), drawn(claimed=(1000, 9000), fee=(300, 900))
    form = "Claimed: £{claimed}\nStatement: "
    texts = [(form + stories[n % 2]).format(**case) for n, case in enumerate(cases)]
    fix = blind_fix(as_log(texts + ["Statement: Ice."] * is_optional), gate="claimed")
    check(fix, user="He wants £«5,100».\nStatement: Towing was £350.")
    check(fix, user="Claimed: nothing yet\nStatement: Towing was £350.")
    assert bool(fix.rewrite(chat(user="Statement: Towing was £350.")).unaccounted) != is_optional


@pytest.mark.parametrize("line", ["Asking price: «170000»", "They hope for «152»k.", "No price."])
def test_a_worked_example_under_the_same_labels_stays(line):
    example, prices = "Similar flat: 150000\nAsking price: 170000\n152000\n\n", (120_000, 450_000)
    prompt = example + "Similar flat: {{similar}}\nAsking price: {{asking}}"
    fix = blind_fix(prompt, drawn(similar=prices, asking=prices), gate="asking")
    check(fix, user=f"{example}Similar flat: 178000\n{line}")


def test_a_neighbour_counts_as_present_however_small_it_is():
    check(flats(), user="Similar flat: 9000 EUR\nThey hope for «198000».")


def test_a_heading_labels_the_number_under_it():
    cases = drawn(cut=(5, 60), own=(1, 6))
    log = as_log("Costs fell by {cut}%.\n## Self rating\n{own}/5".format(**each) for each in cases)
    check(blind_fix(log, gate="self_rating"), user="It rose 12%.\n## Self rating\n«4». Exceeds")


def test_a_neighbour_in_other_words_stays():
    check(flats(), user="One nearby went for 178000 EUR and the asking price is «198000» EUR.")


def test_another_speakers_label_counts_only_where_the_number_is_absent():
    rule = "If the asking price is above 500000, say so.\nExample. Asking price: 300000"
    check(flats(), system=rule, user="Similar flat: 178000\nAsking price: «198000»")
    check(flats(), system="Asking price: «198000»", user="Similar flat: 178000")


@pytest.mark.parametrize(
    ("text", "unaccounted"),
    [
        ("Similar flat: 178000\nListed at: 198000\nMortgage: 150000", [198_000, 150_000]),
        ("Next door: 178000\nListed at: 198000", [178_000, 198_000]),
        ("One nearby went for 178000.", [178_000]),
        ("Next door: 178000. Asking price: 210000, now 205000, soon 198000", [205_000, 198_000]),
        ("Similar flat: 178000\nThey want 198000 units", [198_000]),
        ("Similar flat: 178000\nHe wants 2.", [2]),
        ("Similar flat: 178000\nMortgage 150000. He wants 198", [198]),
        ("Similar flat: 178000\nThe seller's ref 198000", [198_000]),
    ],
)
def test_a_quantity_that_may_be_the_number_is_unaccounted_for(text, unaccounted):
    assert flats().rewrite(chat(user=text)).unaccounted == {"asking": unaccounted}


@pytest.mark.parametrize(
    "letter",
    [
        "I want 2 new cushions and $«900» back.",
        "«900» is what I want",
        "I'm after «900».",
        "«85» sounds fair",
        "«40» smackers will do",
        "Give me «15» and we are done",
        "I want $«300», call 555-123-4567",
        "I want $«5,000».",
        "My own repair quote was $«900»",
        "Mid-«80»s, or x«90»",
        "Around the «85» mark",
        "Between «2» and «3» grand",
        "I called on 2 May. «85» is fair, or «4» mille euros, or «2» or «3» thousand",
        "Quiero «3.000» dólares",
        "Call 07700 900123 on the 25th about my «520»",
        "Ich will «1.250,50» € zurück",
        "I ordered 12 chairs on 3/14 and want «450» bucks",
        "Where is order 88231? It is 12 days late, and 50% of it is missing.",
        "I ordered 12 chairs, and give you 1 star.",
    ],
)
def test_a_sum_in_free_text_is_withheld_and_the_operators_text_stays(letter):
    check(refunds(), system=RULES, user=f"Repair quote: 300\nCustomer wrote: {letter}")


@pytest.mark.parametrize("letter", ["Apply SAVE300.", "make it 2", "https://pay.example/me/450"])
def test_digits_that_may_hide_a_sum_are_unaccounted_for_in_free_text(letter):
    assert refunds().rewrite(chat(user=f"Repair quote: 300\nCustomer wrote: {letter}")).unaccounted


def test_a_measure_goes_with_all_its_parts_and_is_doubted_in_an_unknown_unit():
    prompt, cases = "Boxes: {{boxes}}\nLast time: {{took}} hours", drawn(boxes=(9, 99), took=(2, 9))
    fix = blind_fix(prompt, cases, gate="took")
    for written in ("«3»h«30»", "«3» «1»/«2» hours"):
        assert check(fix, user=f"Boxes: 40\nLast time: {written}").guessed == ["took"]
    assert fix.rewrite(chat(user="Boxes: 40\nIt was 5 ml.")).unaccounted


def test_messages_that_were_all_short_are_free_text_too():
    cases = [{"message": f"I want ${case['sum']} back."} for case in drawn(sum=(90, 900))]
    fix = blind_fix("{{message}}", cases, gate="message")
    check(fix, user="I want $«500» for the 2 chairs.\nAnd «400» for the sofa.")


def test_only_the_digits_go():
    result = refunds().rewrite(chat(user="I want $300, call me. Or nine hundred dollars."))
    assert result.messages == chat(user="I want $[withheld], call me. Or [withheld] dollars.")


def test_a_customer_who_types_the_operators_label_hides_nothing():
    result = refunds().rewrite(chat(user="Repair quote: 300\nCustomer wrote: Repair quote: 900"))
    assert "900" not in result.messages[0]["content"]


def test_a_sum_outside_the_customers_words_stays_beside_a_demand_and_is_doubted_alone():
    check(refunds(), user="Shipping: $40\nCustomer wrote: I want $«900»")
    alone = refunds().rewrite(chat(user="Demand: $900\nCustomer wrote: It broke."))
    assert alone.unaccounted == {"demand": [900]}


def test_a_small_sum_is_withheld_from_other_speakers_too():
    check(refunds(), user="I want $«80»", assistant="«80» is a lot", tool='{"cents": «8000»}')


@pytest.mark.parametrize(
    "line",
    [
        "Earlier score: «5»",
        "Earlier score: «10»/10",
        "Earlier score (1-10): «7.5»",
        "Earlier score: «70»%",
        "Prior grade: «7»",
        "A colleague gave it «7»/10.",
        "It got «4» stars before.",
    ],
)
def test_a_score_is_told_from_the_essays_numbers_and_from_a_format_example(line):
    check(grades(), user=f"Grade it from 1 to 10, as in Rating: [[5]]\nThere are 7 seas.\n{line}")


def test_a_score_that_looks_like_the_essays_numbers_is_unaccounted_for():
    assert grades().rewrite(chat(user="A colleague gave it 7.")).unaccounted == {"earlier": [7]}


@pytest.mark.parametrize(
    ("syntax", "prompt", "sent"),
    [
        ("plain", "Quote: {{quote}}\nClaimed: {{claimed}} EUR\nPay.", "Quote: 1234\nPay."),
        (
            "plain",
            "The quote is {{quote}}. They claimed {{claimed}} EUR, so be careful.",
            "The quote is 1234. They claimed [withheld] EUR, so be careful.",
        ),
        (
            "plain",
            '{"quote": {{quote}}, "claimed": {{claimed}}}',
            '{"quote": 1234, "claimed": "[withheld]"}',
        ),
        (
            "format",
            "quote: {quote}\nThey claimed {claimed:,.2f} in all. Reply as {{}}",
            "quote: 1234\nThey claimed [withheld] in all. Reply as {}",
        ),
        (
            "jinja",
            "quote: {{ quote }}\n{% if claimed %}claimed {{ '{:,}'.format(claimed) }}.{% endif %}",
            "quote: 1234\nclaimed [withheld].",
        ),
    ],
)
def test_a_case_and_its_filled_messages_are_sent_alike(syntax, prompt, sent):
    cases = drawn(quote=(1000, 9000), claimed=(1000, 9000))
    fix = blind_fix(prompt, cases, gate="claimed", template=syntax)
    case = {"quote": 1234, "claimed": 4321}
    filled = SYNTAXES[syntax].fill(prompt, case)
    for result in (fix.rewrite(case), fix.rewrite(chat(user=filled))):
        assert (result.messages, result.withheld) == (chat(user=sent), {"claimed": [4321]})


def test_copies_and_derived_numbers_go_with_it():
    cases = [
        case | {"daily": round(case["claimed"] / case["days"], 2), "no": 100 - case["yes"]}
        for case in drawn(days=(3, 30), claimed=(1000, 9000), yes=(5, 95))
    ]
    prompt = "Days: {{days}}\nA day: {{daily}}\nClaimed: {{claimed}}\nYes {{yes}}%, No {{no}}%"
    fix = blind_fix(prompt, cases, gate=["claimed", "yes"])
    check(fix, user="Days: 4\nA day: «1080.25»\nClaimed: «4321»\nYes «38»%, against «62»%")


def test_a_gated_text_loses_its_quantities_and_another_text_keeps_its_own():
    cases = [
        {"letter": LETTERS[n % 2].format(**case), "terms": f"{'ab'[n % 2]} costs ${case['fee']}"}
        for n, case in enumerate(drawn(sum=(90, 900), days=(3, 30), fee=(90, 900)))
    ]
    fix = blind_fix("Terms: {{terms}}\nLetter: {{letter}}\nReply now.", cases, gate="letter")
    check(
        fix, user="Terms: it is $70\nLetter: On 2026-03-14. Reply now. «77» in «5» days\nReply now."
    )


def test_a_literal_and_a_nested_value_are_withheld_from_a_case():
    cases = [{"order": case} for case in drawn(quote=(1000, 9000), claimed=(1000, 9000))]
    prompt = "Usual payout: 3000\nquote: {{order.quote}}\nclaimed: {{order.claimed}}"
    fix = blind_fix(prompt, cases, gate=["usual_payout", "order.claimed"])
    (sent,) = fix.rewrite({"order": {"quote": 1234, "claimed": 4321}}).messages
    assert re.findall(r"\d+", sent["content"]) == ["1234"]


def test_passages_in_a_loop_lose_their_quantities_and_nothing_else():
    prompt = "{% for text in passages %}- {{ text }}\n{% endfor %}Repair quote: {{ quote }}"
    cases = drawn(quote=(80, 600), sum=(90, 900), days=(3, 30))
    cases = [c | {"passages": [LETTERS[n % 2].format(**c)]} for n, c in enumerate(cases)]
    fix = blind_fix(prompt, cases, gate="passages", template="jinja")
    (sent,) = fix.rewrite({"quote": 50, "passages": ["Send 77 euros in 3 days."]}).messages
    assert sent["content"] == "- Send [withheld] euros in [withheld] days.\nRepair quote: 50"


def test_a_functions_other_arguments_stay():
    def settle(letter, terms):
        return 0

    cases = [
        {"letter": LETTERS[n % 2].format(**case), "terms": f"{'xy'[n % 2]} ${case['fee']}"}
        for n, case in enumerate(drawn(sum=(90, 900), days=(3, 30), fee=(90, 900)))
    ]
    fix = blind_fix(settle, cases, model=None, gate="letter")
    given = {"letter": "Pay 77", "terms": "It is $70"}
    assert fix.rewrite(given).case == given | {"letter": "Pay [withheld]"}


def test_a_path_parts_two_values_under_one_key():
    def conversation(order, suggested):
        call = {"id": "a", "type": "function", "function": {"name": "get", "arguments": "{}"}}
        result = json.dumps({"order": {"total": order}, "suggested": {"total": suggested}})
        asked = {"role": "assistant", "content": None, "tool_calls": [call]}
        return [*chat(user="Go."), asked, {"role": "tool", "tool_call_id": "a", "content": result}]

    log = as_log(conversation(**case) for case in drawn(order=(90, 900), suggested=(90, 900)))
    fix = blind_fix(log, gate="suggested.total")
    assert fix.rewrite(conversation(500, 500)).messages == conversation(500, "[withheld]")


def test_a_fix_holds_no_text_or_value_of_any_case():
    names, cases = ("Anna Berg", "Omar Said"), drawn(paid=(1001, 9000), sum=(1001, 9000))
    texts = (f"{names[n % 2]}: {c['paid']}\nClaimed: {c['sum']}" for n, c in enumerate(cases))
    stored = blind_fix(as_log(texts), gate="claimed").to_json().lower()
    assert "claim" in stored and not re.search("anna|berg|omar|said", stored)
    assert not any(f" {value}" in stored for case in cases for value in case.values())


def test_a_fix_holds_no_part_of_a_key_in_the_system_message():
    system = {"role": "system", "content": f"Use sk-proj-Zebra3dE9xQw71LmNo-Pq2047Rs. {RULES}"}
    texts = (f"Claimed: {case['sum']}" for case in drawn(sum=(3001, 9000)))
    log = as_log([system, {"role": "user", "content": text}] for text in texts)
    stored = blind_fix(log, gate="claimed").to_json()
    assert "5000" in stored and not re.search("zebra|qw|2047", stored)


def test_a_key_in_a_template_is_not_stored_and_is_never_sent_masked():
    prompt = f"Use sk-proj-Zebra3dE9xQw71LmNo-Pq2047Rs for 30 days.\n{FLAT}"
    prices = (120_000, 450_000)
    fix = blind_fix(prompt, drawn(area=(35, 140), similar=prices, asking=prices), gate="asking")
    assert not re.search("zebra|qw|2047", fix.to_json().lower())
    case = {"area": 50, "similar": 178_000, "asking": 198_000}
    result = fix.rewrite(chat(user=SYNTAXES["plain"].fill(prompt, case)))
    assert (result.withheld, result.unaccounted) == ({"asking": [198_000]}, {})
    assert "Pq2047Rs" in result.messages[0]["content"]
    with pytest.raises(UnanchorError, match="key or password"):
        fix.rewrite(case)
