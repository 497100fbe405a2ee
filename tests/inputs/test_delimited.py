from io import StringIO

import pytest

from unanchor.errors import UnanchorError
from unanchor.inputs import limits
from unanchor.inputs.delimited import delimited_records

HEADER = "id,text,low,high\n"
FIRST, SECOND = "café,How many?,1117.5,9973\n", "007,And B?,-40,1200000\n"
CLEAN = HEADER + FIRST + SECOND
FORMS = {
    "clean": CLEAN,
    "utf-8-bom": CLEAN.encode("utf-8-sig"),
    "european": CLEAN.replace(",", ";").replace(".", ",").replace("\n", "\r\n").encode("cp1252"),
    "utf-16-tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "pipes": CLEAN.replace(",", "|"),
    "old-mac-lines": CLEAN.replace("\n", "\r"),
    "stated-delimiter": "sep=^\n" + CLEAN.replace(",", "^"),
    "titles": "Depots, 2024,,\n,,,\n" + HEADER + FIRST + ",,,\n \n" + SECOND,
    "comments": "# id, text, low\n" + HEADER + FIRST + "# checked, twice\n" + SECOND + "# end\n",
    "header-spelling": "ID,\u00a0Text ,Low,HIGH\n" + FIRST + SECOND,
    "padded": CLEAN.replace(",", ", ").replace("And B?", '"And B?"'),
    "blank-first-column": "".join("," + line for line in CLEAN.splitlines(keepends=True)),
    "trailing-commas": CLEAN.replace("\n", ",,\n"),
    "trailing-commas-in-rows": HEADER + (FIRST + SECOND).replace("\n", ",\n"),
    "joined-files": HEADER + FIRST + "\ufeff" + HEADER + SECOND,
    "notes": CLEAN + "\nFigures are provisional.\nAsk the depot.\n",
    "source-line": CLEAN + "Source: depots,,,\n",
    "total": CLEAN + "Total,,1077.5,1209973\n",
    "fenced": f"```csv\n{CLEAN}```\n",
    "dos-end": CLEAN + "\x1a",
    "thousands": CLEAN.replace("1200000", '"1,200,000"').replace("9973", '"9,973"'),
}


@pytest.mark.parametrize("form", FORMS)
def test_forms_of_one_table_agree(read, form):
    table = read(FORMS[form])
    assert table.frame.columns == ["id", "text", "low", "high"]
    assert table.frame.select("id", "text").rows() == [("café", "How many?"), ("007", "And B?")]
    assert table.numbers("low").to_list() == [1117.5, -40]
    assert table.numbers("high").to_list() == [9973, 1200000]


@pytest.mark.parametrize("form", ["european", "titles", "comments", "blank-first-column"])
def test_header_is_found_without_expected_columns(read, form):
    assert read(FORMS[form], expected=()).frame["id"].to_list() == ["café", "007"]


def test_cell_text_is_exact(read):
    table = read('id,text\n#1,"  a ""b""\r\n\r\nc "\n2, NA\n3,\n4,5" nail\n')
    assert table.frame["text"].to_list() == ['  a "b"\r\n\r\nc ', " NA", None, '5" nail']


def test_place_counts_rows_as_a_spreadsheet_does(read):
    table = read('Title\n\nid,text\na,"two\nlines"\n\nb,x\n')
    assert table.place(0) == "t.csv, row 4"
    assert table.place(1, "text") == "t.csv, row 6, column text"


@pytest.mark.parametrize("last", ["c", "How many?", "total,What is the total?,1,2"])
def test_unfinished_rows_are_not_taken_for_notes(read, last):
    assert read(f"{CLEAN}\n{last}\n").frame.height == 3


@pytest.mark.parametrize("first", ["# of steps in a shift?", "#4512 printer jams"])
def test_data_that_begins_like_a_comment_is_kept(read, caplog, first):
    assert read(f"text,low,high\n{first},,\nb,1,2\n").frame["text"].to_list() == [first, "b"]
    assert not caplog.text


@pytest.mark.parametrize(
    ("form", "named"),
    [
        ("titles", ["row 1 'Depots' (above the header)"]),
        ("comments", ["row 1 '# id'", "row 4 '# checked', row 6 '# end' (a comment)"]),
        ("joined-files", ["row 3 'id' (the header again)"]),
        ("notes", ["row 5 'Figures are provisional.', row 6 'Ask the depot.'"]),
        ("total", ["row 4 'Total' (a note or total at the end)"]),
    ],
)
def test_skipped_rows_are_named(read, caplog, form, named):
    read(FORMS[form])
    [notice] = caplog.messages
    assert notice.startswith("t.csv: skipped ")
    assert all(each in notice for each in named)


def test_many_skipped_rows_are_counted(read, caplog):
    read(CLEAN + "# checked\n" * 1000 + "Total,,1,2\n")
    assert "row 1004 'Total'" in caplog.text
    assert "and 995 more" in caplog.text


@pytest.mark.parametrize("form", ["clean", "pipes"])
def test_a_header_too_far_down_is_the_cause(read, form):
    assert read("Remark\n\n" * 99 + FORMS[form]).frame.height == 2
    with pytest.raises(UnanchorError, match="header is in row 151, but must be within"):
        read("Remark\n" * 150 + FORMS[form])


@pytest.mark.parametrize(
    ("header", "row"), [("id,text\r\n", 'a,"two\r\n""lines"""\r\n,\r\n'), ("", '{"id": "\\""}\n\n')]
)
def test_too_many_rows_are_refused_before_they_are_parsed(read, header, row):
    assert read(header + row * 3, most_rows=3).frame.height == 3
    with pytest.raises(UnanchorError, match="more than 3 rows"):
        read(header + row * 3 + "{broken,row,,7", most_rows=3)


def test_unnamed_columns_are_kept_when_filled(read):
    assert read(",id,,text\n0,a,,b\n").frame.columns == ["id", "text", "column_1"]


def test_omitted_last_cells_are_empty(read):
    table = read("id,low,high,unit\na,100,500,kg\nb,1,2\n")
    assert table.frame["unit"].to_list() == ["kg", None]


def test_header_alone_is_an_empty_table(read):
    table = read(HEADER)
    assert table.frame.shape == (0, 4)
    assert table.numbers("low").to_list() == []


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (HEADER + "a,b,1,200,5000\n", 'row 2: 5 cells.*"1,200"'),
        ("id,low,high,unit\na,1,2,\nb,1,200,5000,\n", 'row 3: 5 cells.*"1,200"'),
        ("id,low,high,unit\nb,1,200,5000,\n", 'row 2: 5 cells.*"1,200"'),
        ("id,low,high,unit\na,1,2,\nb,1,5,20,\n", "row 3: 5 cells"),
        ("id,low,high,unit\na,1,2\nb,1,200,5000\n", 'row 3: 4 cells.*"1,200"'),
        ("id,low,high,\na,1,2,\nb,1,200,5000,\n", "row 3: 5 cells"),
        ("low\n1,200\n", "row 2: 2 cells"),
        ("id;low\na;b;1\n", "row 2: 3 cells.*';'"),
        ("id,low,LOW \na,1,2\n", "row 1: columns 2 and 3 are both named 'low'"),
        (HEADER + 'a,"open,1,2\n' + SECOND, "row 2: a quoted cell does not close"),
        (HEADER + 'a,"open,1,2\nb,"shut",1,2\n', "row 2: a quoted cell does not close"),
        (CLEAN + "id,text,high,low\n", "row 4: the header is repeated in another order"),
        (CLEAN + "id,text,low,high,unit\na,b,1,2,kg\n", "row 4: 5 cells"),
        (" \n,,\n", "no table found"),
        ("", "no table found"),
        ("<html><table>", "HTML or XML"),
    ],
)
def test_refusals_name_the_place_and_cause(read, content, message):
    with pytest.raises(UnanchorError, match=f"^t.csv.*{message}"):
        read(content)


@pytest.mark.parametrize(
    ("limit", "size", "message"),
    [
        ("ROWS", 1, "more than 1 rows"),
        ("COLUMNS", 3, "more than 3 columns"),
        ("CELLS", 7, "more than 7 cells"),
        ("FILE_BYTES", 10, "the limit is 10 bytes"),
        ("LINE_CHARACTERS", 20, "a line is longer"),
    ],
)
def test_limits(read, monkeypatch, limit, size, message):
    monkeypatch.setattr(limits, limit, size)
    with pytest.raises(UnanchorError, match=message):
        read(CLEAN)


def test_a_streamed_row_that_spills_past_the_header_is_refused():
    text = StringIO("id,prompt\n1,Price it\n2,Price it, please\n")
    with pytest.raises(UnanchorError, match="row 3: 3 cells"):
        list(delimited_records(text, "log.csv"))
