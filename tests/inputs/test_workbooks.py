import io
import zipfile

import pytest
import xlsxwriter

from unanchor.errors import UnanchorError
from unanchor.inputs import limits

SHEET = "xl/worksheets/sheet1.xml"


def workbook(*rows, adjust=lambda book, sheet: None, **options):
    """A cell is a value, or a (value, number format) pair."""
    out = io.BytesIO()
    with xlsxwriter.Workbook(out, options) as book:
        sheet = book.add_worksheet("Data")
        for number, row in enumerate(rows):
            for column, cell in enumerate(row):
                value, code = cell if isinstance(cell, tuple) else (cell, "General")
                sheet.write(number, column, value, book.add_format({"num_format": code}))
        adjust(book, sheet)
    return out.getvalue()


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        (5.0, "5"),
        (0.1 + 0.7, "0.8"),
        (1.23456789012e-7, "0.000000123456789012"),
        ("007", "007"),
        ((7, "000"), "007"),
        (" two\r\nlines _x0041_ ", " two\r\nlines _x0041_ "),
        (True, "true"),
        ((1234.56, '#,##0 "days";[Red]-0'), "1234.56"),
        ((0.07, "0%"), "7%"),
        ((125 / 1440, "h:mm"), "2:05"),
        ((125 / 86400, "mm:ss"), "2:05"),
        ((1530 / 1440, "[h]:mm"), "25:30"),
        ((125 / 1440, "h:mm:ss"), "2:05:00"),
        ((45293, "d mmm yyyy"), "2024-01-02"),
        ((45293, 31), "2024-01-02"),
        ((0.5, "h:mm AM/PM"), "12:00"),
        ((45293.5, "yyyy-mm-dd hh:mm"), "2024-01-02T12:00:00"),
    ],
)
@pytest.mark.parametrize("inline_strings", [False, True])
def test_cells_read_as_shown(read, cell, text, inline_strings):
    content = workbook(["text"], [cell], constant_memory=inline_strings)
    assert read(content, "t.xlsx").frame["text"].to_list() == [text]


def test_dates_counted_from_1904(read):
    content = workbook(["text"], [(1, "yyyy-mm-dd")], date_1904=True)
    assert read(content, "t.xlsx").frame["text"][0] == "1904-01-02"


def test_only_text_cells_can_be_ambiguous(read):
    table = read(workbook(["low", "high"], [1.234, "1,200"], [(0.12, "0%"), 2.5]), "t.xlsx")
    assert table.numbers("low").to_list() == [1.234, 12]
    with pytest.raises(UnanchorError, match="row 2, column high: '1,200' is ambiguous"):
        table.numbers("high")


def add_sheet(book, _, *, hidden=False):
    sheet = book.add_worksheet("More")
    sheet.write_column(2, 1, ["id", "b"])
    if hidden:
        sheet.hide()


def test_sheet_is_chosen_by_its_header(read):
    table = read(workbook(["Read me"], ["first"], adjust=add_sheet), "t.csv")
    assert table.frame.rows() == [("b",)]
    assert table.place(0) == "t.csv, sheet More, row 4"


def test_two_fitting_sheets_are_refused_unless_one_is_hidden(read):
    with pytest.raises(UnanchorError, match="'Data' and 'More' both"):
        read(workbook(["id"], ["a"], adjust=add_sheet), "t.xlsx")
    content = workbook(["id"], ["a"], adjust=lambda *both: add_sheet(*both, hidden=True))
    assert read(content, "t.xlsx").frame.rows() == [("a",)]


def test_merged_cell_counts_for_each_of_its_rows(read):
    content = workbook(
        ["id", "unit"], ["a"], ["b"], ["c"], adjust=lambda _, s: s.merge_range("B2:B3", "kg")
    )
    assert read(content, "t.xlsx").frame["unit"].to_list() == ["kg", "kg", None]


def with_formula(result):
    return workbook(["id", "low"], ["a"], adjust=lambda _, s: s.write("B2", "=1+2", None, result))


def test_formula_gives_its_stored_result(read):
    assert read(with_formula(3), "t.xlsx").numbers("low")[0] == 3


@pytest.mark.parametrize(
    ("result", "cause"), [(0, "no stored result"), ("", "no stored result"), ("#N/A", "error")]
)
def test_broken_cells_are_refused_where_they_matter(read, result, cause):
    with pytest.raises(UnanchorError, match=f"^t.xlsx, row 2, column low: .*{cause}"):
        read(with_formula(result), "t.xlsx")
    assert read(with_formula(result), "t.xlsx", expected=["id"]).frame["low"][0][0] in "=#"


def edited(content, part, old, new):
    out = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as source, zipfile.ZipFile(out, "w") as archive:
        assert old in source.read(part)
        for name in source.namelist():
            data = source.read(name)
            archive.writestr(name, data.replace(old, new) if name == part else data)
    return out.getvalue()


def test_a_calculated_zero_or_empty_text_is_a_result(read):
    saved = edited(with_formula(0), "xl/workbook.xml", b' fullCalcOnLoad="1"', b"")
    assert read(saved, "t.xlsx").numbers("low")[0] == 0
    empty = edited(saved, SHEET, b"><f>1+2</f><v>0</v>", b' t="str"><f>1+2</f><v></v>')
    assert read(empty, "t.xlsx").frame["low"][0] is None


def test_a_wrongly_stated_size_cuts_nothing_off(read):
    content = edited(workbook(["id", "low"], ["a", 1], ["b", 2]), SHEET, b'"A1:B3"', b'"A1"')
    assert read(content, "t.xlsx").frame.rows() == [("a", "1"), ("b", "2")]


def test_unreadable_workbooks(read, monkeypatch):
    content = workbook(["id"], ["a"])
    with pytest.raises(UnanchorError, match="not a readable workbook"):
        read(content[:500], "t.xlsx")
    with pytest.raises(UnanchorError, match="every visible sheet is empty"):
        read(workbook(), "t.xlsx")
    with pytest.raises(UnanchorError, match=r"old XLS workbook.*Save it as XLSX"):
        read(b"\xd0\xcf\x11\xe0" + bytes(600), "t.xls")
    monkeypatch.setattr(limits, "UNZIPPED_BYTES", 1000)
    with pytest.raises(UnanchorError, match="unzipped: too large"):
        read(content, "t.xlsx")


def ods(*rows):
    def cell(value):
        if isinstance(value, str):
            return f'office:value-type="string"><text:p>{value}</text:p>'
        kind, number = value
        return f'office:value-type="{kind}" office:value="{number}">'

    body = "".join(
        "<table:table-row>"
        + "".join(f"<table:table-cell {cell(value)}</table:table-cell>" for value in row)
        + "</table:table-row>"
        for row in rows
    )
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="Data">{body}</table:table>')
    return out.getvalue()


def test_ods(read):
    table = read(
        ods([], ["id", "low"], ["007", ("float", 1.234)], ["b", ("float", 1e-12)]), "t.ods"
    )
    assert table.frame["id"].to_list() == ["007", "b"]
    assert table.numbers("low").to_list() == [1.234, 1e-12]
    assert table.place(0) == "t.ods, row 3"
    with pytest.raises(UnanchorError, match="percentages cannot be read reliably"):
        read(ods(["low"], [("percentage", 0.12)]), "t.ods")
    with pytest.raises(UnanchorError, match="spreadsheet error"):
        read(ods(["low"], ["#DIV/0!"]), "t.ods")


def test_hidden_rows_are_read_with_a_notice(read, caplog):
    rows = [["text", "low"], ["Shown?", 1], ["Filtered out?", 2]]
    assert read(workbook(*rows)).frame.height == 2 and not caplog.text
    hidden = workbook(*rows, adjust=lambda _, sheet: sheet.set_row(2, options={"hidden": True}))
    assert read(hidden).frame.height == 2
    assert "some rows are hidden" in caplog.text
