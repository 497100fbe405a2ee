import io

import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from unanchor.inputs.delimited import write_csv


def written(**columns):
    out = io.BytesIO()
    write_csv(pl.DataFrame(columns), out)
    return out.getvalue().decode()


def test_only_text_is_defused():
    text = pl.Series(["=1+1", "-4", "@a", "'=b", "'c"], dtype=pl.Categorical)
    lines = written(**{"+text": text, "low": [-1.234] * 5}).splitlines()
    assert lines == ["'+text,low", *(f"{t},-1.234" for t in ("'=1+1", "'-4", "'@a", "''=b", "'c"))]


def test_empty_frame_keeps_its_header():
    assert written(id=pl.Series(dtype=pl.String)) == "id\n"


@pytest.mark.parametrize("reply", ["1,5", "1.200.000", "about 5"])
def test_replies_do_not_change_how_floats_read_back(read, reply):
    assert read(written(text=[reply], low=[-1.234])).numbers("low")[0] == -1.234


@settings(
    derandomize=True,
    deadline=None,
    max_examples=100,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    st.lists(
        st.tuples(
            st.text("'=+-@\t\r\n\" ,;#1aé\ufeff\u2028", min_size=1, max_size=8),
            st.floats(allow_nan=False, allow_infinity=False) | st.sampled_from([1.234, 1e-7]),
        ),
        min_size=1,
        max_size=5,
    )
)
def test_round_trip_is_lossless(read, rows):
    texts, numbers = map(list, zip(*rows, strict=True))
    table = read(written(text=texts, low=numbers, id=["a"] * len(rows)))
    assert table.frame["text"].to_list() == texts
    assert table.numbers("low").to_list() == numbers
