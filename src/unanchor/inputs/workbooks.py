"""Choosing and reading the sheet of a workbook that holds the table."""

import warnings
import zlib
from collections.abc import Collection, Iterable, Iterator
from typing import BinaryIO, Protocol
from zipfile import BadZipFile, ZipFile

from fastexcel import FastExcelError

from unanchor.errors import UnanchorError
from unanchor.inputs import limits
from unanchor.inputs.cells import Cells
from unanchor.inputs.column_keys import column_key, quoted
from unanchor.inputs.data_rows import collect_rows, split_header
from unanchor.inputs.headers import Header, Row, find_header
from unanchor.inputs.ods import CONTENT_PART, OdsBook
from unanchor.inputs.typed_values import BrokenCell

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


def read_workbook(file: BinaryIO, name: str, expected: Collection[str]) -> Cells:
    try:
        # openpyxl warns of styles and extensions that it would lose if it saved the file.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            book = _open_book(file, name)
            sheet = _choose_sheet(book, name, expected)
            if len(book.sheet_names) > 1:
                name = f"{name}, sheet {sheet}"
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
    is_ods = CONTENT_PART in archive.namelist()
    size = sum(part.file_size for part in archive.infolist())
    limit = limits.LOADED_BYTES if is_ods else limits.UNZIPPED_BYTES
    limits.check_size(f"{name}, unzipped", size, limit, "Save the table as CSV.")
    file.seek(0)
    if is_ods:
        return OdsBook(archive, file.read(), name)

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
