"""Opens a workbook, and reads the sheet that holds the table."""

import re
import warnings
import zlib
from collections.abc import Collection, Iterable, Iterator
from typing import BinaryIO, Protocol
from zipfile import BadZipFile, ZipFile

from fastexcel import FastExcelError, read_excel

from unanchor.errors import UnanchorError, notify
from unanchor.inputs import limits
from unanchor.inputs.cells import Cells
from unanchor.inputs.rows import Header, Row, collect_rows, find_header, split_header
from unanchor.inputs.values import SPREADSHEET_ERROR, BrokenCell, cell_text, column_key, quoted

_XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"  # also that of an XLSX file with a password
WORKBOOK_SIGNATURES = (b"PK\x03\x04", _XLS_SIGNATURE)
# What a damaged archive or sheet raises. ZipFile gives RuntimeError for a password,
# and XML parsers a SyntaxError.
_DAMAGE = (
    *(BadZipFile, zlib.error, EOFError, RuntimeError, OSError, FastExcelError),
    *(SyntaxError, LookupError, ValueError, TypeError, AttributeError, OverflowError),
)


class _Book(Protocol):
    sheet_names: list[str]  # the visible ones

    def rows(self, sheet: str) -> Iterator[Row]: ...

    def has_hidden_rows(self, sheet: str) -> bool: ...


def read_workbook(file: BinaryIO, name: str, expected: Collection[str]) -> Cells:
    try:
        # openpyxl warns of styles and extensions that it would lose if it saved the file.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            book = _open_book(file, name)
            sheet = _choose_sheet(book, name, expected)
            if len(book.sheet_names) > 1:
                name = f"{name}, sheet {sheet}"
            if book.has_hidden_rows(sheet):
                notify(
                    f"{name}: some rows are hidden, perhaps by a filter, and are read like the "
                    "rest. To leave them out, copy the visible rows to a new file."
                )
            header, rows = split_header(book.rows(sheet), name, expected)
            rows = _unbroken(rows, header, name, expected)
            return collect_rows(header, rows, name, favours_point=False)
    except _DAMAGE:
        raise UnanchorError(
            f"{name}: not a readable workbook. It may be damaged, or another kind of ZIP file. "
            "Save it again as XLSX or CSV."
        ) from None


def _open_book(file: BinaryIO, name: str) -> _Book:
    if file.read(len(_XLS_SIGNATURE)) == _XLS_SIGNATURE:
        # fastexcel opens XLS, but gives its error cells as empty and 12% as 0.12, without a sign.
        raise UnanchorError(
            f"{name}: this is an old XLS workbook, or one with a password. "
            "Save it as XLSX or CSV, without a password."
        )
    archive = ZipFile(file)
    is_ods = _CONTENT_PART in archive.namelist()
    size = sum(part.file_size for part in archive.infolist())
    limit = limits.LOADED_BYTES if is_ods else limits.UNZIPPED_BYTES
    limits.check_size(f"{name}, unzipped", size, limit, "Save the table as CSV.")
    file.seek(0)
    if is_ods:
        return _OdsBook(archive, file.read(), name)

    from unanchor.inputs.xlsx import XlsxBook

    return XlsxBook(file)


def _choose_sheet(book: _Book, name: str, expected: Collection[str]) -> str:
    matches = {}
    for sheet in book.sheet_names:
        header, head = find_header(book.rows(sheet), expected)
        if header:
            matches[sheet] = (header.matches, head[-1][0] > header.number)
    if not matches:
        raise UnanchorError(f"{name}: every visible sheet is empty. Add a header row, and rows.")
    best = max(matches.values())
    first, *others = (sheet for sheet, score in matches.items() if score == best)
    if others and all(best):
        raise UnanchorError(
            f"{name}: the sheets {quoted(first)} and {quoted(others[0])} both hold such a table. "
            "Hide or remove the one that is not meant."
        )
    return first


def _unbroken(
    rows: Iterable[Row], header: Header, name: str, expected: Collection[str]
) -> Iterator[Row]:
    """Refuses broken cells in the columns that matter. Elsewhere they stay, as text."""
    keys = [column_key(cell) for cell in header.cells]
    for number, cells in rows:
        for key, cell in zip(keys, cells, strict=False):
            if type(cell) is BrokenCell and (key in expected or not expected):
                problem = (
                    "is a formula with no stored result. Recalculate and save the workbook in a "
                    "spreadsheet program."
                    if cell.startswith("=")
                    else "is a spreadsheet error. Correct the formula, or clear the cell."
                )
                raise UnanchorError(f"{name}, row {number}, column {key}: {quoted(cell)} {problem}")
        yield number, cells


_CONTENT_PART = "content.xml"
# fastexcel reads the first as empty, the second as a fraction and the third as empty.
_MISREAD = {
    "time cells": rb'office:value-type="time"',
    "percentages": rb'office:value-type="percentage"',
    "formulas with no stored result": rb"<table:table-cell(?![^>]*value-type=)[^>]* table:formula=",
}
_HIDDEN_ODS_ROW = re.compile(rb'<table:table-row [^>]*table:visibility="(?:filter|collapse)"')
_MIDNIGHT = re.compile(r"(?<=^\d{4}-\d\d-\d\d) 00:00:00$")


class _OdsBook:
    def __init__(self, archive: ZipFile, content: bytes, name: str) -> None:
        xml = archive.read(_CONTENT_PART)
        for cells, pattern in _MISREAD.items():
            if re.search(pattern, xml):
                raise UnanchorError(
                    f"{name}: {cells} cannot be read reliably from ODS. Save it as XLSX or CSV."
                )
        self._hides_rows = bool(_HIDDEN_ODS_ROW.search(xml))
        self._book = read_excel(content)
        self.sheet_names = [
            sheet
            for sheet in self._book.sheet_names
            if self._book.load_sheet(sheet, n_rows=0, dtypes="string").visible == "visible"
        ]

    def has_hidden_rows(self, sheet: str) -> bool:
        """Answers for the whole workbook, since fastexcel does not tell."""
        return self._hides_rows

    def rows(self, sheet: str) -> Iterator[Row]:
        texts = self._book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="string")
        numbers = self._book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="float")
        both = zip(texts.to_polars().iter_rows(), numbers.to_polars().iter_rows(), strict=True)
        for number, (text_cells, number_cells) in enumerate(both, 1):
            if any(text_cells):
                yield number, list(map(_cell, text_cells, number_cells))


def _cell(text: str | None, number: float | None) -> str:
    if not text:
        return ""
    # fastexcel prints a stored number to nine decimals; any other spelling was typed as text.
    if number is not None and text == f"{number:.9f}".rstrip("0").rstrip("."):
        return cell_text(number)
    return BrokenCell(text) if re.match(SPREADSHEET_ERROR, text) else _MIDNIGHT.sub("", text)
