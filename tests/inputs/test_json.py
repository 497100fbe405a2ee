import json

import pytest

from unanchor.errors import UnanchorError

ROWS = [{"ID": "007", "low": 5.0, "text": " a\r\n"}, {"id": 2, "low": 1e-7, "unit": ["é", 1]}]
LINES = "\n\n".join(map(json.dumps, ROWS))


@pytest.mark.parametrize("name", ["t.json", "t.jsonl", "t.csv"])
@pytest.mark.parametrize(
    "content",
    [
        json.dumps(ROWS),
        json.dumps(ROWS, indent=2).encode("utf-16"),
        json.dumps({"tags": ["x"], "authors": [{"name": "x"}], "questions": ROWS}, indent=0),
        LINES,
    ],
    ids=["list", "utf-16", "wrapped", "lines"],
)
def test_layouts_agree_whatever_the_extension(read, content, name):
    assert read(content, name).frame.to_dict(as_series=False) == {
        "id": ["007", "2"],
        "low": ["5", "0.0000001"],
        "text": [" a\r\n", None],
        "unit": [None, '["é", 1]'],
    }


def test_places_are_items_or_lines(read):
    assert read(json.dumps([{}, *ROWS]), "t.json").place(1) == "t.json, item 3"
    assert read(LINES, "t.jsonl").place(1, "low") == "t.jsonl, line 3, column low"


def test_one_line_is_one_row_even_if_it_holds_a_list(read):
    assert read('{"id": "a", "output": [{"name": "x"}]}\n', "t.jsonl").frame["id"][0] == "a"


def test_csv_named_json_is_read(read):
    assert read("id,low\na,1\n", "t.json").frame.rows() == [("a", "1")]


def test_late_columns_and_changing_types(read):
    rows = [{"id": n, "low": "1,5"} for n in range(6000)] + [{"low": 1.234, "late": True}]
    table = read("\n".join(map(json.dumps, rows)), "t.jsonl")
    assert table.frame.row(-1) == (None, "1.234", "true")
    assert table.numbers("low").tail(2).to_list() == [1.5, 1.234]


def test_unusual_values(read):
    content = r'[{"id": 123456789012345678901, "text": "cut \ud83d", "low": NaN, "high": 1e16}]'
    row = ("123456789012345678901", "cut \ufffd", None, "10000000000000000")
    assert read(content, "t.json").frame.row(0) == row


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"id": 1}\n{"id": \n{"id": 3}\n', "line 2: not valid JSON"),
        ('{"id": \n{"id": 2}\n', "line 1: not valid JSON"),
        ('{"id": 1}\n{"id": 2} {"id": 3}\n', "line 2: not valid JSON"),
        ('{"id": 1}\n{"id": 2, "id": 3}\n', "line 2: the key 'id' appears twice"),
        ('[{"id": 1, "id": 2}]', "the key 'id' appears twice"),
        ('[{"id": 1, "ID": 2}]', "item 1: 'id' and 'ID' name the same column"),
        ('[{"id": 1}, 5]', "item 2: a row must be an object"),
        ('[\n{"id": 1},\n]', "line 3: not valid JSON"),
        ('```json\n[{"id": 1}]\n```', "line 1: not valid JSON"),
        ('{"a": [{"id": 1}], "b": [{"id": 2}]}', "both 'a' and 'b'"),
        ('[{"id": ' + "[" * 200 + "]" * 200 + "}]", "more than 100 levels"),
        ("[" * 100_000, "more than 100 levels"),
        ('[{"id": ' + "1" * 5000 + "}]", "thousands of digits"),
    ],
    ids=lambda value: value[:30],
)
def test_refusals(read, content, message):
    with pytest.raises(UnanchorError, match=f"^t.json.*{message}"):
        read(content, "t.json")
