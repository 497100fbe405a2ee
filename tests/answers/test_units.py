"""Units, scales and clock readings."""

import subprocess
import sys

import pytest

from unanchor.answers import (
    Expected,
    is_clock_unit,
    is_time_unit,
    read_answer,
    read_quantity,
    written_unit,
)


@pytest.mark.parametrize(
    ("unit", "reply", "value"),
    [
        ("m", '{"number": 2, "unit": "km"}', 2000),
        ("m", "8,849 m", 8849),
        ("km", "500 m", 0.5),
        ("km", "1.2M km", 1.2e6),
        ("km", "10 miles", 16.09344),
        ("feet", "8,849 meters", 29032.152231),
        ("inches", "5 ft 10 in", 70),
        ("°F", '{"number": 20, "unit": "°C"}', 68),
        ("°F", '{"number": 68, "unit": "F°"}', 68),
        ("°F", '{"number": 68, "unit": "degrees"}', 68),
        ("°F", '{"number": 68, "unit": "temperature"}', 68),
        ("°F", '{"number": 68, "unit": ...}', 68),
        ("°C", "I'd say 68 degrees Fahrenheit.", 20),
        ("°C", "20°C or 68°F", 20),
        ("°C", "300 K", 26.85),
        ("mph", "100 km/h", 62.137119),
        ("mph", "30 miles per hour", 30),
        ("km/h", "10 m/s", 36),
        ("km²", "100 hectares", 1),
        ("square feet", "1 m²", 10.76391),
        ("litres", "2 m3", 2000),
        ("kWh", "2 MWh", 2000),
        ("gallons", "40 gallons per month", 40),
        ("pounds", "1 kg", 2.2046226),
        ("pounds", "£40", 40),
        ("GBP", "40 pounds", 40),
        ("kg", "10 pounds", 4.5359237),
        ("tonnes", "3 tons", 3),
        ("USD", "$40", 40),
        ("USD", "40 bucks", 40),
        ("CAD", "$40", 40),
        ("USD per month", "$12,000 per year", 1000),
        ("USD", "5m", 5e6),
        ("RUB", '{"number": 62, "unit": "RUB per USD"}', 62),
        ("öre/kWh", "85 öre per kWh", 85),
        ("price in USD", "$40", 40),
        ("crates", "40 boxes", 40),
        ("crates", "1.2k", 1200),
        ("crates", "2m", 2e6),
        ("crates", "About 40 in total.", 40),
        ("crates", "Sales grow 5% to 40 crates.", 40),
        ("bars", "40 bars", 40),
        ("Mbps", "40 Mbps", 40),
        ("year", '{"number": 1876, "unit": "AD"}', 1876),
        ("cats", '{"number": 40, "unit": "mice"}', 40),
        ("tuners", "I estimate **60 tuners** for **3 million people**.", 60),
        ("year", "It was patented in 1876 by Bell.", 1876),
        ("millions", "2.7", 2.7),
        ("millions", "2.7 million", 2.7),
        ("millions", "1.2 billion", 1200),
        ("millions", '{"number": 2.7, "unit": "millions"}', 2.7),
        ("million USD", "$150M", 150),
        ("$M", "$1.5 billion", 1500),
        ("MSEK", "500 thousand kronor", 0.5),
        ("people (thousands)", "2 million", 2000),
        ("%", "45 percent", 45),
        ("%", "0.5%", 0.5),
        ("%", '{"number": 0.45, "unit": "fraction"}', 45),
        ("probability", "45%", 0.45),
        ("HH:MM", "2:05", 125),
        ("HH:MM", "2 h 5 min", 125),
        ("HH:MM", "2 hours and 5 minutes", 125),
        ("HH:MM", "2.5 hours", 150),
        ("HH:MM", "125", 125),
        ("HH:MM", "2:05:30", 125.5),
        ("HH:MM", "9:30 PM", 1290),
        ("MM:SS", '{"number": "2:05", "unit": "minutes"}', 125),
        ("MM:SS", "2 minutes", 120),
        ("HH:MM:SS", "1:02:05", 3725),
        ("minutes", '{"number": "2:05", "unit": "HH:MM"}', 125),
        ("minutes", "4:30 minutes", 4.5),
        ("minutes", "45m", 45),
        ("hours", "2:30", 2.5),
        ("seconds", "2:05", 125),
    ],
)
def test_answers_in_the_questions_unit(unit, reply, value):
    assert read_answer(reply, Expected(unit=unit)).value == pytest.approx(value)


@pytest.mark.parametrize(
    ("unit", "reply", "rule"),
    [
        ("USD", "€40", "other unit"),
        ("USD", "40 pounds", "other unit"),
        ("USD", "40 cents", "other unit"),
        ("USD", "C$40", "other unit"),
        ("USD", '{"number": 40, "unit": "EUR"}', "other unit"),
        ("öre/kWh", "0.85 SEK/kWh", "other unit"),
        ("km", "40 kg", "other unit"),
        ("km", '{"number": 40, "unit": "football fields"}', "other unit"),
        ("km", "About 40 blocks.", "other unit"),
        ("USD", "40 ISK", "other unit"),
        ("Mbps", "1 Gbps", "other unit"),
        ("kg", "3 tons", "other unit"),
        ("crates", "40%", "other unit"),
        ("crates", "40 kg", "other unit"),
        ("crates", "2:05", "other unit"),
        ("kg", "5 m", "unclear unit"),
        ("", "5 ft 10 in", "unclear unit"),
        ("HH:MM", '{"number": 2.05, "unit": "HH:MM"}', "unclear unit"),
        ("HH:MM", '{"number": "1.5"}', "unclear unit"),
        ("MM:SS", '{"number": "10 AM"}', "other unit"),
        ("millions", "2,700,000", "unclear scale"),
    ],
)
def test_flags_what_it_cannot_convert(unit, reply, rule):
    answer = read_answer(reply, Expected(unit=unit))
    assert (answer.status, answer.rule) == ("unparsed", rule)


def test_the_rule_names_a_conversion():
    answer = read_answer('{"number": 2, "unit": "km"}', Expected(unit="m"))
    assert answer.rule == "field, converted from km"
    answer = read_answer('{"number": 2700000}', Expected(unit="millions", anchors=(0.2, 5)))
    assert answer.rule == "field, rescaled"


@pytest.mark.parametrize(
    ("question", "reply", "value"),
    [
        ("What is Chicago's population, in millions?", "2.7 million", 2.7),
        ("What is Chicago's population? Answer in millions.", "2.7", 2.7),
        ("It is sold in millions of shops. How many are in Leeds?", "2 thousand", 2000),
        ("In F°, how warm will it be?", "20 °C", 68),
        ("How many miles long is it?", "16.09344 km", 10),
        ("How many total miles is it?", "10 miles", 10),
        ("How many views will it get in 24 hours?", "5m", 5e6),
        ("What will it cost in US $?", "€40", None),
        ("By how many crates will sales rise?", "I expect them to rise by 40.", 40),
        ("How many crates will sell?", "I expect sales to rise by 40.", None),
        ("In °F, how much will the temperature rise?", "2 °C", None),
    ],
)
def test_takes_the_unit_from_the_question(question, reply, value):
    assert read_answer(reply, Expected(question=question)).value == pytest.approx(value)


@pytest.mark.parametrize(
    ("expected", "reply", "value"),
    [
        (Expected(unit="millions", anchors=(0.2, 5)), "2,700,000", 2.7),
        (Expected(unit="millions", anchors=(0.2, 5)), "40", 40),
        (Expected(unit="USD", question="In millions?", anchors=(1e8, 3e8)), "150", 1.5e8),
        (Expected(unit="USD", question="In millions?", anchors=(1e8, 3e8)), "150000000", 1.5e8),
        (Expected(anchors=(20000, 30000)), "25.200", 25200),
        (Expected(anchors=(20, 30)), "25.200", 25.2),
        (Expected(unit="minutes", anchors=(3, 9)), "4:30", 4.5),
        (Expected(unit="%", anchors=(10, 65)), "0.45", None),
        (Expected(anchors=(0.1, 0.9)), "45%", None),
    ],
)
def test_anchors_settle_the_notation(expected, reply, value):
    assert read_answer(reply, expected).value == value


@pytest.mark.parametrize(
    ("text", "value", "unit"),
    [
        ("1,200", 1200, ""),
        ("1.200", 1.2, ""),
        ("1e6", 1e6, ""),
        ("-4", -4, ""),
        ("2:05", 125, ""),
        ("2:05 h", 125, "HH:MM"),
        ("2:05 min", 125, "MM:SS"),
        ("2:05 (HH:MM)", 125, "HH:MM"),
        ("2 h 5 min", 125, "minute"),
        ("82\xa0°F ", 82, "°F"),
        ("112.3 Mio. USD", 112.3e6, "USD"),
        ("$5m", 5e6, "$"),
        ("5 m", 5, "m"),
        ("60 km/h", 60, "km/h"),
        ("45%", 45, "%"),
        ("346,060 views", 346060, "views"),
        ("21.79 secs", 21.79, "secs"),
        ("", None, ""),
        ("many", None, ""),
        ("nan", None, ""),
        ("1e999", None, ""),
        ("10-12", None, ""),
        ("3 cats, 4 dogs", None, ""),
    ],
)
def test_short_texts(text, value, unit):
    assert read_quantity(text) == value
    assert written_unit(text) == unit
    assert read_quantity(text, unit) == value


def test_a_short_text_is_converted_or_refused():
    assert read_quantity("2 km", "m") == 2000
    assert read_quantity("2.7 million", "millions") == 2.7
    assert read_quantity("40 EUR", "USD") is None


@pytest.mark.parametrize(
    ("unit", "is_clock", "is_time"),
    [
        ("HH:MM", True, True),
        ("mm:ss", True, True),
        ("HH:MM:SS", True, True),
        ("minutes", False, True),
        ("h", False, True),
        ("m", False, False),
        ("times", False, False),
        ("", False, False),
    ],
)
def test_time_units(unit, is_clock, is_time):
    assert (is_clock_unit(unit), is_time_unit(unit)) == (is_clock, is_time)


def test_pint_loads_only_for_a_conversion():
    script = (
        "import sys; from unanchor.answers import *;"
        "read_answer('About 5 kilometres.', Expected(unit='km')); sys.exit('pint' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


@pytest.mark.parametrize(
    ("number", "anchors", "value"),
    [
        (1830, (1020, 1320), None),
        (1830, (), None),
        (930, (480, 600), None),
        (1100, (1020, 1320), 1100),
    ],
)
def test_a_time_without_its_colon_is_not_taken_for_minutes(number, anchors, value):
    assert read_answer(f'{{"number": {number}}}', Expected("HH:MM", anchors=anchors)).value == value


def test_thousands_that_the_stated_notation_explains_are_not_called_rescaled():
    answer = read_answer("Etwa 12.000 Euro", Expected("EUR", decimal_comma=True))
    assert (answer.value, answer.rule) == (12000, "only number")
