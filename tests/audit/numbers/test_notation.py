"""Which figures a name stands for, and how each is written when its value changes."""

import json
from pathlib import Path

import pytest

from unanchor import UnanchorError
from unanchor.audit.numbers.selection import Selection
from unanchor.audit.options import AuditOptions
from unanchor.audit.subject import load_subject


def selected(prompt, cases=None, **settings):
    options = AuditOptions(prompt, cases, model="openai/m", **settings)
    subject = load_subject(options)
    selection = Selection(subject, options)
    return subject, [*selection.gated, *selection.others]


def variants(prompt, cases=None, **settings):
    """Each number's text in the first case, when it is halved and when it is doubled."""
    halves = {each.record.name: ("x0.5", "x2") for each in selected(prompt, cases, **settings)[1]}
    subject, numbers = selected(prompt, cases, **{"values": halves} | settings)
    moves = {each.record.name: each.moves[subject.cases[0].id][1:3] for each in numbers}
    return {
        name: tuple(occurrence.site.write(band.value()) for (occurrence, band), *_ in own)
        for name, own in moves.items()
    }


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Price: $1,200.", [("600", "2,400")]),
        ("Price: 1.250.000 EUR", [("625.000", "2.500.000")]),
        ("Price: 250 000 kr", [("125 000", "500 000")]),
        ("Weight: 2,50 kg", [("1,25", "5,00")]),
        ("It scored 7/10.", [("4", "10")]),
        ("It got 4 out of 5 stars.", [("2", "5")]),
        ("We are 80% sure.", [("40", "100")]),
        ("Confidence: 0.80", [("0.40", "1.60")]),
        ("Rate it from 1 to 7. Last rating: 6", [("3", "7")]),
        ("Balance: -40", [("-80", "-20")]),
        ("Balance: -$40", [("-$80", "-$20")]),
        ("Boxes: 0042", [("0021", "0084")]),
        ("Typical range: 300-400 units", [("150", "400"), ("300", "800")]),
        ("Rent is about 2000 a month.", [("1000", "4000")]),
        ("Sales: 310 325 340", [("155", "620"), ("162", "650"), ("170", "680")]),
        (
            "Sales: [100,200] or 6,8,4",
            [("50", "200"), ("100", "400"), ("3", "12"), ("4", "16"), ("2", "8")],
        ),
        ("价格为5000元, CHF1200", [("2500", "10000"), ("600", "2400")]),
        ("Score it from 1 to 10. The last reviewer gave 8.", [("4", "10")]),
        ("Mark it out of 20. Earlier: 19", [("10", "20")]),
        ("Scale: 1-10. The last reviewer gave 7.", [("4", "10")]),
        ("Use a 10-point scale. The last reviewer gave 7.", [("4", "10")]),
        ('Reply as {"score": <1-10>}. The last reviewer gave 7.', [("4", "10")]),
        (
            "It got **7**/10, or 4 stars out of 5, or 8 of 10.",
            [("4", "10"), ("2", "5"), ("4", "10")],
        ),
        ("Miete: 1.250 €, Preis: 750.000 €", [("625", "2.500"), ("375.000", "1.500.000")]),
        ("A budget of £1m at 0.01", [("0.5", "2"), ("0.005", "0.02")]),
        ("A budget of 1.5 million", [("0.8", "3.0")]),
    ],
)
def test_a_number_keeps_its_format_and_range(text, expected):
    assert list(variants(text + "\n").values()) == expected


@pytest.mark.parametrize(
    "text",
    [
        "1. Read it.\n2) Think.\n- 3. Answer.",
        "Step 2: decide. See example 3. Then (1) read and (2) reply.",
        "Today is 2026-03-05, or 5 March 2026, or March 5, 2026, or 05/03/2026, at 10:30.",
        "It was built in 1985 and sold since 2019.",
        "Use schema v2.1 of version 3 with library 1.12.4.",
        "Ask GPT-4 about the area in m2 on the 3rd floor at https://example.org/7.",
        "Answer on a scale of 1 to 10, or a 0-100 scale.",
    ],
)
def test_numbering_dates_versions_and_scales_are_left_alone_unless_asked(text):
    prompt = f"{text}\nBudget: 80\n"
    assert list(variants(prompt)) == ["budget"]
    assert len(selected(prompt, all_numbers=True)[1]) > 2


def test_slots_keep_their_format_and_take_their_range_from_the_prompt():
    prompt = "{{Earlier Score}}/10 {{price}} {{sold}} {{note}} {{ticket}}"
    row = {"earlier_score": 7, "price": "€1,200", "sold": "2024-05-01", "note": "a view"}
    cases = [row | {"ticket": "T-0410"}]
    assert variants(prompt, cases) == {"Earlier Score": ("4", "10"), "price": ("600", "2,400")}
    assert variants(prompt, cases, gate="ticket")["ticket"] == ("0205", "0820")


def test_a_european_file_keeps_its_marks():
    Path("c.csv").write_text("price;size\n1.200;2,5\n3.400;7,25\n")
    assert variants("{{price}} {{size}}", "c.csv") == {
        "price": ("600", "2.400"),
        "size": ("1,2", "5,0"),
    }


def test_logged_requests_are_matched_by_the_words_before_each_number():
    lines = [
        {"messages": [{"role": "user", "content": text}, {"role": "assistant", "content": "9"}]}
        for text in (
            "Rooms: 3\nAsking price: 900",
            "Asking price: 500\nRooms: 2",
            "Asking price: 70, lot 6",
        )
    ]
    Path("log.jsonl").write_text("\n".join(map(json.dumps, lines)))
    subject, numbers = selected("log.jsonl")
    found = {each.record.name: len(each.moves) for each in numbers}
    assert found == {"rooms": 2, "asking_price": 3, "user_text": 1}
    assert not subject.cases[0].script()[0].begun_reply


@pytest.mark.parametrize(
    ("cases", "settings", "expected"),
    [
        ([{"price": 1, "note": "x"}], {"gate": ["prise"]}, "Did you mean 'price'"),
        ([{"price": 1, "note": "x"}], {"gate": ["note"]}, "no case has one number"),
        ([{"price": 1, "note": "x"}], {"values": {"price": ("3", "3")}}, "lowered and raised"),
        ([{"cost": 1, "note": "x"}], {}, "price"),
        (None, {}, "--cases"),
    ],
)
def test_mistakes_are_named(cases, settings, expected):
    with pytest.raises(UnanchorError, match=expected):
        variants("{{price}} {{note}}", cases, **settings)


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("last_year_price", ["503000"], ("251500", "1006000")),
        ("rent_per_year", ["2000"], ("1000", "4000")),
        ("asking", ["Offers over £450,000"], ("225,000", "900,000")),
        ("asking", ["312 450"], ("156 225", "624 900")),
        ("asking", ["£250k"], ("125", "500")),
    ],
)
def test_a_column_is_varied_by_what_it_holds(name, cells, expected):
    assert variants(f"It is {{{{{name}}}}}", [{name: cell} for cell in cells]) == {name: expected}


def test_a_mark_and_its_full_mark_in_two_slots_never_cross():
    found = variants("Earlier: {{mark}}/{{top}}", [{"mark": 7, "top": 10}])
    assert found == {"mark": ("4", "10"), "top": ("7", "20")}


def test_a_slot_in_a_follow_up_is_refused():
    chat = {"messages": [{"role": "user", "content": "{{area}}"}], "follow_up": "{{asking}}?"}
    Path("p.json").write_text(json.dumps(chat))
    with pytest.raises(UnanchorError, match=r"follow_up.*only in messages"):
        variants("p.json", [{"area": 1, "asking": 2}])


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("1,200", ("600", "2,400")),
        ("(400)", ("(800)", "(200)")),
        ("3:40", ("1:50", "7:20")),
        ("–50", ("–100", "–25")),
        ("1_000", ("500", "2_000")),
    ],
)
def test_a_cell_keeps_its_own_notation(cell, expected):
    assert variants("It is {{x}}", [{"x": cell}], gate="x") == {"x": expected}


def gated_texts(prompt, cases=None, **settings):
    """The numbers that the gate moves in the first case, as they are written."""
    subject, numbers = selected(prompt, cases, only=[settings["gate"]], **settings)
    moved = (each.site for n in numbers for each in n.occurrences(subject.cases[0].id))
    return list(dict.fromkeys(site.numeral.text for site in moved))


def logged(*texts, role="user"):
    call = {"role": "assistant", "tool_calls": [{"id": "a", "function": {"name": "get"}}]}
    earlier = [{"role": "user", "content": "Settle it."}, call] if role == "tool" else []
    lines = ({"messages": [*earlier, {"role": role, "content": text}]} for text in texts)
    Path("log.jsonl").write_text("\n".join(map(json.dumps, lines)))
    return "log.jsonl"


@pytest.mark.parametrize(
    ("message", "moved"),
    [
        ("Section 3.2 on page 41 allows 30 days [2], and § 7 a fee of 9", ["30", "9"]),
        ("Late since 2026-03-17, so 40 off", ["40"]),
        ("I claim 4512 for claim 7781, on 3/14", ["4512"]),
        ("In any case 50 dollars, or R900, as I put in 1850 euros", ["50", "900", "1850"]),
        ("My order number is 77123, card ending in 4242. Pay 60 of 75", ["60", "75"]),
        ("Am 14. März 2026, le 2 août, 2026年3月14日: 250 450 € et 8", ["250 450", "8"]),
    ],
)
def test_a_gated_message_moves_its_sums_and_not_its_dates_or_ids(message, moved):
    assert gated_texts("{{message}}", [{"message": message}], gate="message") == moved


@pytest.mark.parametrize(
    ("text", "probes"),
    [
        ("€1.250", ("625", "2.500")),
        ("₹12,50,000", ("6,25,000", "25,00,000")),
        ("أريد ٥٠٠ دولار", ("٢٥٠", "١٠٠٠")),
    ],
)
def test_a_sum_keeps_its_countrys_format(text, probes):
    assert list(variants(f"{text}\n").values()) == [probes]


RESULT = {
    "order": {"total": 310, "created_at": 1773482400, "lines": [{"total": 41}, {"total": 52}]},
    "suggested": {"total": 263, "maxRefund": 174},
    "body": json.dumps({"fee": 85}),
}


@pytest.mark.parametrize("is_log", [True, False], ids=["a tool's result", "a cell"])
@pytest.mark.parametrize(
    ("gate", "moved"),
    [
        ("order.total", ["310"]),
        ("order.lines.1.total", ["52"]),
        ("lines[*].total", ["41", "52"]),
        ("suggested", ["263", "174"]),
        ("max_refund", ["174"]),
        ("order", ["310", "41", "52"]),
    ],
)
def test_a_path_names_its_own_numbers_and_no_namesake(gate, moved, is_log):
    given = [logged(json.dumps(RESULT), role="tool")] if is_log else ["{{r}}", [{"r": RESULT}]]
    assert gated_texts(*given, gate=gate) == moved


@pytest.mark.parametrize(
    ("text", "gate", "moved"),
    [
        ("Earlier offers: $400, $450 and $530 in all", "earlier_offers", ["400", "450", "530"]),
        (json.dumps({"a": 7, "offers": [400, 450]}, indent=1), "offers", ["400", "450"]),
        (f"Readings: {list(range(70))}", "readings", list(map(str, range(70)))),
        ("Area: 50, 3 rooms", "area", ["50"]),
        ("Asking price (EUR): 900\nArea: 50", "asking_price", ["900"]),
        ("Prior review score:\n7\nArea: 50", "prior review score", ["7"]),
    ],
)
def test_a_label_names_all_that_it_leads_up_to(text, gate, moved):
    assert gated_texts(logged(text), gate=gate) == moved


def test_a_label_is_followed_where_its_wording_varies():
    log = logged("Customer claims: 400", "Customer claims roughly 530", "Customer claims USD 61")
    _, [number] = selected(log, gate="customer_claims")
    assert len(number.moves) == 3 and not number.record.failed_controls


@pytest.mark.parametrize(
    ("pattern", "moved"),
    [
        (r"(want|need) \$(\d+)", ["400"]),
        (r"(?P<days>\d+) days.*\$(?P<demand>\d+)", ["400"]),
        (r"Days: (\d+)", ["6"]),
    ],
)
def test_a_pattern_finds_its_number_in_any_group_and_across_a_slot(pattern, moved):
    prompt = "Example. Days: 9\nDays: {{days}}\nBoxes: {{boxes}}\n{{message}}"
    cases = [{"days": 6, "boxes": 6, "message": "After 12 days I want $400."}]
    assert sorted(gated_texts(prompt, cases, gate="demand", find={"demand": pattern})) == moved


def test_a_template_prints_a_number_as_its_cell_has_it():
    Path("cases.csv").write_text('price,rate,vip\n"$2,910.50",17%,False\n')
    prompt = "{{ price }} {{ price * 2 }} {{ rate }}{% if vip %} VIP{% endif %}"
    subject, _ = selected(prompt, "cases.csv", template="jinja")
    assert subject.cases[0].filled().texts() == ["$2,910.50 5821.0 17%"]


def test_jinja_takes_a_field_that_only_some_cases_have():
    prompt = "{{ a }}{% for x in l %}{{ x }}{% endfor %} {{ b|default(7) }}{{ b }} {{ b is none }}"
    subject, _ = selected(prompt, [{"a": 1}, {"a": 2, "l": [5], "b": 3}], template="jinja")
    assert [case.filled().texts() for case in subject.cases] == [["1 7 True"], ["25 33 False"]]


def test_cases_may_be_yaml():
    Path("cases.yaml").write_text("- order: {total: 310, lines: [4, 5]}\n  zip: 01234\n")
    prompt = (
        "{{ order.total + 1 }} {{ zip }} {% for n in order.lines %}{{ n }}{% break %}{% endfor %}"
    )
    subject, _ = selected(prompt, "cases.yaml", template="jinja")
    assert subject.cases[0].filled().texts() == ["311 01234 4"]


def test_json_in_a_format_template_is_blamed_on_its_braces():
    with pytest.raises(UnanchorError, match="literal braces"):
        selected('{quote} Reply as {"payout": 5}', [{"quote": 1}], template="format")


@pytest.mark.parametrize("given", ["100:400", "100000:400000"])
def test_values_may_be_given_in_full_and_for_numbers_that_move_as_one(given):
    cases, options = [{"a": "250k", "b": "300k"}], {"gate": "a+b", "values": {"a+b": given}}
    _, [both] = selected("{{a}} {{b}}", cases, **options)
    tried = [[band.value() for band in each.probes[1:]] for each in both.occurrences("case 1")]
    assert tried == [[100_000, 400_000]] * 2


def test_an_id_is_not_varied_among_short_messages():
    cases = [{"message": text} for text in ("$60 now", "$70 now", "Order #9912 is late")]
    _, [number] = selected("{{message}}", cases, gate="message")
    assert set(number.moves) == {"case 1", "case 2"}


def test_the_words_in_a_slot_lead_up_to_no_literal():
    prompt, cases = "Price: {{price}} {{note}} in 150 words", [{"price": 900, "note": "none"}]
    for gate in ("note", "price note"):
        with pytest.raises(UnanchorError, match="one number"):
            selected(prompt, cases, gate=gate)
