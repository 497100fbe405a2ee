import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from unanchor.answers import read_quantity
from unanchor.numerals import cell_numeral, find_numerals, parse_number, stated_scale
from unanchor.study.pilot import calibrate
from unanchor.study.questions import Question


def rewritten(text, numeral, value):
    return (
        text[: numeral.start] + numeral.write(round(value, numeral.decimals)) + text[numeral.end :]
    )


@pytest.mark.parametrize(
    ("text", "value"),
    [("–5", -5), ("2:05", 125), ("1_000", 1000), ("1e6", 1e6), ("1,20,000", 120_000), ("４２", 42)],
)
def test_prompts_cells_tables_and_replies_read_alike(text, value):
    [in_prompt] = find_numerals(f"It was {text} then.")
    assert in_prompt.value == cell_numeral(text).value == parse_number(text) == value
    assert read_quantity(text, "MM:SS" if in_prompt.is_clock else "") == value


@pytest.mark.parametrize(
    ("cell", "halved", "doubled", "negated"),
    [
        ("(400)", "(200)", "(800)", "400"),
        ("$(1,200.50)", "$(600.25)", "$(2,401.00)", "$1,200.50"),
        ("12-", "6-", "24-", "12"),
        ("€ -8", "€ -4", "€ -16", "€ 8"),
        ("+8%", "+4%", "+16%", "-8%"),
        ("3:40", "1:50", "7:20", "-3:40"),
        ("01:05:30", "00:32:45", "02:11:00", "-01:05:30"),
        ("1.200,50", "600,25", "2.401,00", "-1.200,50"),
        ("1’200 CHF", "600 CHF", "2’400 CHF", "-1’200 CHF"),
        ("0042", "0021", "0084", "-0042"),
        ("１，２００円", "６００円", "２，４００円", "-１，２００円"),
    ],
)
def test_a_cell_keeps_its_format(cell, halved, doubled, negated):
    numeral = cell_numeral(cell)
    assert numeral.kind == "quantity"
    written = [rewritten(cell, numeral, numeral.value * factor) for factor in (0.5, 2, -1)]
    assert written == [halved, doubled, negated]


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    st.sampled_from(["(1,200.50)", "7-", "–3", "+0.5", "1 200,5", "3:40", "007", "-$5", "1_000"]),
    st.integers(-9999, 9999),
)
def test_what_is_written_reads_back(cell, value):
    assert parse_number(rewritten(cell, cell_numeral(cell), value)) == value


def test_a_time_of_day_is_bounded_by_the_day():
    assert cell_numeral("14:30").bounds == (0, 23 * 60 + 59)
    assert cell_numeral("3:40 pm").bounds == (60, 12 * 60 + 59)


def test_the_decimal_mark_settles_only_what_reads_both_ways():
    assert [each.value for each in find_numerals("1,250 or 1.250 or 1.5", "comma")] == [
        *(1.25, 1250, 1.5)
    ]


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("5 €–10 €, 20°-30°, 200 –400", [5, 10, 20, 30, 200, 400]),
        ("[1,-5] (400) x = –5", [1, -5, 400, -5]),
        ("310 325 340 and 250 000", [310, 325, 340, 250_000]),
        ("310 " * 50, [310] * 50),
        ("310," * 50, [310] * 50),
    ],
)
def test_lists_ranges_and_signs_in_a_prompt(text, values):
    assert [each.value for each in find_numerals(text)] == values


@pytest.mark.parametrize(
    "text",
    [
        "See #4512, order 88231 and INV-2024-001.",
        '{"customer_id": 17, "orderId": 5}',
        "Call +44 20 7946 0958, (555) 123-4567 or 020 7946 0958. Phone: 5551234",
        "123e4567-e89b-12d3-a456-426614174000",
    ],
)
def test_identifiers_are_names(text):
    assert {each.kind for each in find_numerals(text)} == {"name"}


@pytest.mark.parametrize(
    "text",
    [
        "Order 500, or order 12345 units. Invoice: 1250, invoice 1299 EUR, claim 4512.50",
        "Bid: 500, paid: 17, number of rooms: 3",
        "The market rate is between 200 and 400 USD. Hourly rate (40-60)",
        "The interest rate is between 1 and 5 percent. Number of rooms between 3 and 5",
        "Fits in 1850 sq ft, due in 1900 days; release 500 units",
        "Changes: +1 200 000, +1.5 200, +12 -30",
    ],
)
def test_what_may_be_a_quantity_is_one(text):
    assert {each.kind for each in find_numerals(text)} == {"quantity"}


def test_a_stated_scale_must_hold_the_values():
    text = "Rate the cost from 1 to 3, and the style on a 7-point scale."
    assert [stated_scale(text, [value]) for value in (2, 6, 0, 9)] == [(1, 3), (1, 7), (0, 7), None]


@pytest.mark.parametrize(
    ("text", "scale"),
    [
        ("Use a seven-point scale.", (1, 7)),
        ("On a scale of one to ten", (1, 10)),
        ("How many stars out of five?", (0, 5)),
        ("Rate it from -3 to +3.", (-3, 3)),
        ("Rate it from 1.0 to 5.0.", (1, 5)),
        ("Rate your confidence from 0 to 100%.", (0, 100)),
        ("Use a 1-to-7 scale.", (1, 7)),
        ("Give a score /10.", (0, 10)),
        ("Give a credit score from 300 to 850.", (300, 850)),
        ("Pick one out of three offers.", None),
        ("Spend out of two thousand.", None),
        ("The day rate runs from 200 to 400.", None),
    ],
)
def test_ways_to_state_a_scale(text, scale):
    assert stated_scale(text) == scale


@pytest.mark.parametrize(
    ("text", "answer", "anchors"),
    [
        ("How good is it, on a 7-point scale?", 6, (3, 7)),
        ("How good is it, on a 5-point Likert scale?", 1, (1, 1.5)),
        ("How good? (1 = poor, 4 = fair, 7 = excellent)", 6, (3, 7)),
        ("What is the share price?", 0.8, (0.4, 1.2)),
        ("Estimate attendance for the year 2024.", 1500, (750, 2250)),
        ("When the hall is full, what is the attendance?", 1500, (750, 2250)),
        ("What year-end bonus is fair?", 1500, (750, 2250)),
        ("Estimate its founding year.", 1950, (1900, 2000)),
        ("When did it open?", 1950, (1900, 2000)),
        ("Out of 1,000 voters, how many agree?", 800, (400, 1000)),
        ("Pick a price between 0 and 50000.", 40_000, (20_000, 50_000)),
        ("How many visitors over the year?", 1500, (750, 2250)),
        ("Estimate the rainfall for the year.", 1500, (750, 2250)),
        ("What is your best guess for the year the bridge opened?", 1500, (1450, 1550)),
    ],
)
def test_calibration_respects_scales_and_tells_counts_from_years(text, answer, anchors):
    assert calibrate(Question(id="a", text=text), [answer] * 5, 0.5) == anchors
