from datetime import date
from decimal import Decimal

import numpy as np
import polars as pl
import pytest

from unanchor.errors import UnanchorError
from unanchor.inputs.loading import table_from_rows
from unanchor.inputs.values import column_key


@pytest.mark.parametrize("name", ["low_anchor", " Low\u00a0Anchor ", "LOW - anchor", "low\nanchor"])
def test_column_key(name):
    assert column_key(name) == "low_anchor"


def test_require_lists_the_columns_and_the_nearest(read):
    with pytest.raises(UnanchorError) as error:
        read("id,hihg\na,1\n").require("id", "high")
    assert str(error.value) == "t.csv: no column 'high'. Found: id, hihg. Did you mean 'hihg'?"


def test_rename_keeps_the_files_name_in_messages(read):
    table = read("Survey\nFrage;Min Wert;low\na;1;2\n", rename={"low": "Min Wert"}, expected=())
    assert table.frame.to_dicts() == [{"frage": "a", "low": "1", "low_original": "2"}]
    assert table.place(0, "low") == "t.csv, row 3, column min_wert"


def test_rename_can_swap(read):
    table = read("low,high\n1,2\n", rename={"low": "high", "high": "low"})
    assert table.frame.to_dicts() == [{"low": "2", "high": "1"}]


def test_rename_needs_the_header(read):
    with pytest.raises(UnanchorError, match=r"no column 'guess'.*Did you mean 'guesses'"):
        read("id,Guesses\na,1\n", rename={"value": "Guess"})


def test_python_values():
    row = {"A": np.int64(3), "b": np.float64(5), "c": Decimal("1.200"), "d": date(2024, 1, 2)}
    table = table_from_rows(iter([{"A": None}, row]), "cases")
    assert table.frame.rows() == [("3", "5", "1.2", "2024-01-02")]
    assert table.place(0, "a") == "cases, row 2, column a"


def test_data_frames():
    frame = pl.DataFrame({"Low": pl.Series([0.1, None], dtype=pl.Float32), "id": ["a", ""]})
    assert table_from_rows(frame, "cases").frame.to_dicts() == [{"low": "0.1", "id": "a"}]
    assert table_from_rows(frame.clear(), "cases").frame.columns == ["low", "id"]


def test_headers_are_never_patterns(read):
    table = read("*,^a$,id\n1,'-2,x\n")
    assert [table.numbers(key).to_list() for key in ("*", "^a$")] == [[1], [-2]]
