import math
import subprocess
import sys

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from unanchor.errors import UnanchorError
from unanchor.inputs.loading import table_from_rows
from unanchor.numerals import parse_number

READABLE = {
    "007": 7,
    " +5 ": 5,
    "−4": -4,
    "(1,200.50)": -1200.5,
    "$(12)": -12,
    "12-": -12,
    "1e6": 1e6,
    "1,5E-3": 0.0015,
    ".5": 0.5,
    "0.123": 0.123,
    "1,5": 1.5,
    "1,200": 1200,
    "1.200.000": 1200000,
    "1.200,5": 1200.5,
    "1\u00a0200,5": 1200.5,
    "1’200.5": 1200.5,
    "1_000": 1000,
    "12,34,567": 1234567,
    "-$5": -5,
    "€ -5": -5,
    "5 EUR": 5,
    "12%": 12,
    "１２．５": 12.5,
    "2:05": 125,
    "-0:30": -30,
}
UNREADABLE = [
    *("inf", "1e999", "-", "1-2", "1 2", "1,2,3", "1.2.2024", "1,200.000,5", "(5", "--5", "5k"),
    *("2:5", "2:75", "2:05:00", "0x10", "true", "12 kg", "1,200 000"),
]


def column(*cells):
    return table_from_rows(({"id": "a", "x": cell} for cell in cells), "rows")


@pytest.mark.parametrize(("text", "number"), READABLE.items())
def test_notations(text, number):
    assert parse_number(text) == number
    assert column(text).numbers("x").to_list() == [number]


@pytest.mark.parametrize("text", UNREADABLE)
def test_other_text_is_no_number(text):
    assert parse_number(text) is None
    assert column(text).numbers("x", strict=False).to_list() == [None]
    with pytest.raises(UnanchorError, match=r"^rows, row 2, column x: .* is not a number"):
        column("1", text).numbers("x")


def test_missing_markers_are_null():
    assert column(None, " ", "NA", "n/a", "null", math.nan).numbers("x").null_count() == 6


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.text("0012.,' -+e%$():", max_size=8))
def test_columns_and_scalars_follow_the_same_rules(text):
    try:
        numbers = column(text).numbers("x", strict=False)
    except UnanchorError as error:
        assert "ambiguous" in str(error)
    else:
        assert numbers.to_list() == [parse_number(text)]


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1))
def test_native_numbers_are_exact_beside_decimal_commas(numbers):
    assert column("1,5", 1.234, *numbers).numbers("x").to_list() == [1.5, 1.234, *numbers]


@pytest.mark.parametrize(
    ("content", "first"),
    [
        ('id,low\na,"9,973"\n', 9973),
        ("id,low\na,1.234\n", 1.234),
        ("id,low\na,1.200\nb,0.5\n", 1.2),
        ("id;low\na;1.200\nb;0,5\n", 1200),
        ("id;low\na;1,200\nb;1.200.000\n", 1.2),
        ("id;low;high\na;1.200;7,5\n", 1200),
        ("id;low;high\na;1,200;7,5\nb;2.5;8\n", 1200),
    ],
)
def test_decimal_mark_follows_the_evidence(read, content, first):
    assert read(content).numbers("low")[0] == first


@pytest.mark.parametrize(
    "content",
    [
        "id,low\na,1.200\n",
        "id;low\na;1.200\n",
        "id;low\na;1,200\n",
        "id\tlow\na\t1,200\n",
        "id;low;text\na;1.200;1,5\nb;2;not a number\n",
        "id;low;x;y\na;1.200;1,5;1.5\n",
    ],
)
def test_ambiguity_always_raises(read, content):
    message = r"^t.csv, row 2, column low: .*Write 1200 or 1\.2, .*point\|comma.*--decimal"
    with pytest.raises(UnanchorError, match=message):
        read(content).numbers("low", strict=False, fallback=lambda row, text: 0)


def test_suggested_spelling_is_not_ambiguous_again(read):
    with pytest.raises(UnanchorError, match=r"Write 1234 or 1\.2340,"):
        read("id;low\na;1.234\n").numbers("low")
    assert read("id;low\na;1.2340\n").numbers("low")[0] == 1.234


def test_stated_mark_settles_it(read):
    assert read("id,low\na,1.200\n", decimal="comma").numbers("low")[0] == 1200
    assert read("id,low\na,1.200\n", decimal="point").numbers("low")[0] == 1.2
    with pytest.raises(UnanchorError, match="not a number with a decimal comma"):
        read("id,low\na,1.5\n", decimal="comma").numbers("low")


def test_stated_mark_holds_for_rows_from_python():
    rows = [{"x": "1,250"}, {"x": 1.5}]
    for cases in (rows, pl.DataFrame(rows[:1])):
        assert table_from_rows(cases, "rows", "comma").numbers("x")[0] == 1.25
    assert table_from_rows(rows, "rows").numbers("x").to_list() == [1250, 1.5]


def test_conflict_in_a_column_names_both_rows():
    with pytest.raises(UnanchorError, match=r"row 2, column x: '1,5' .* '2.5' in row 1"):
        column("2.5", "1,5").numbers("x", strict=False)


def test_error_values_always_raise():
    with pytest.raises(UnanchorError, match="'#DIV/0!' is a spreadsheet error"):
        column("#DIV/0!").numbers("x", strict=False)


def test_fallback_gets_only_unread_cells():
    answers = {(1, " 2 km"): 2000, (3, "lots"): None, (4, "inf"): math.inf}
    table = column("1", " 2 km", "NA", "lots", "inf")
    numbers = table.numbers("x", strict=False, fallback=lambda *cell: answers[cell])
    assert numbers.to_list() == [1, 2000, None, None, None]
    with pytest.raises(UnanchorError, match="row 4"):
        table.numbers("x", fallback=lambda *cell: answers[cell])


def test_scalars_take_the_point_and_do_not_load_polars():
    script = (
        "import sys; import unanchor.inputs; from unanchor.numerals import parse_number;"
        "assert parse_number('1.200') == 1.2 and 'polars' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
