"""Opens a workbook, and reads the sheet that holds the table."""

import re
import warnings
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from datetime import datetime, timedelta
from decimal import Decimal
from functools import lru_cache
from itertools import zip_longest
from typing import Any, BinaryIO
from zipfile import BadZipFile, ZipFile

from fastexcel import FastExcelError, read_excel
from openpyxl import load_workbook
from openpyxl.reader.excel import ExcelReader
from openpyxl.utils import range_boundaries
from openpyxl.utils.datetime import to_excel

from unanchor.errors import UnanchorError, notify
from unanchor.inputs import limits, values
from unanchor.inputs.cells import Cells
from unanchor.inputs.rows import Header, Row, collect_rows, find_header, split_header
from unanchor.inputs.values import BrokenCell, NativeNumber, cell_text, column_key, quoted

# What a damaged archive or sheet raises. ZipFile gives RuntimeError for a password,
# and XML parsers a SyntaxError.
_DAMAGE = (
    *(BadZipFile, zlib.error, EOFError, RuntimeError, OSError, FastExcelError),
    *(SyntaxError, LookupError, ValueError, TypeError, AttributeError, OverflowError),
)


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


def _open_book(file: BinaryIO, name: str) -> "_XlsxBook | _OdsBook":
    archive = ZipFile(file)
    is_ods = _CONTENT_PART in archive.namelist()
    size = sum(part.file_size for part in archive.infolist())
    limit = limits.LOADED_BYTES if is_ods else limits.UNZIPPED_BYTES
    limits.check_size(f"{name}, unzipped", size, limit, "Save the table as CSV.")
    file.seek(0)
    return _OdsBook(archive, file.read(), name) if is_ods else _XlsxBook(file)


def _choose_sheet(book: "_XlsxBook | _OdsBook", name: str, expected: Collection[str]) -> str:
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


_ASKS_FOR_RECALCULATION = re.compile(rb'fullCalcOnLoad="(?:1|true)"')
_MERGE_OR_FORMULA = re.compile(rb'<(?:\w+:)?(?:mergeCell ref="([A-Z0-9:]+)"|f[ >])')
_HIDDEN_ROW = re.compile(rb'<(?:\w+:)?row [^>]*hidden="(?:1|true)"')
# Only these need escaping. openpyxl has already turned the escaped text "_x0041_" into itself.
_ESCAPED_CHARACTER = re.compile(r"_x(00[01][0-9A-F]|005F)_", re.IGNORECASE)


class _XlsxBook:
    """Gives each number as its cell format shows it."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._reader: Any = ExcelReader(file, read_only=True, data_only=True, keep_links=False)
        self._reader.read()
        self._book, parser = self._reader.wb, self._reader.parser
        self._parts = {sheet.name: link.target for sheet, link in parser.find_sheets()}
        if not self._parts:
            raise ValueError("no sheet in a form that openpyxl knows")
        self.sheet_names = [s.title for s in self._book.worksheets if s.sheet_state == "visible"]
        # Libraries that cannot calculate store 0 for each formula and ask for a recalculation.
        # openpyxl reports that request for every workbook, so it is looked up in the XML.
        settings = self._reader.archive.read(parser.workbook_part_name)
        self._no_result = (None, 0) if _ASKS_FOR_RECALCULATION.search(settings) else (None,)

    def rows(self, sheet: str) -> Iterator[Row]:
        """A cell that is merged over several rows counts for each of them."""
        merges, has_formulas = self._survey(sheet)
        formulas = _cells(load_workbook(self._file, read_only=True)[sheet]) if has_formulas else ()
        spanning: dict[int, tuple[str, int]] = {}  # by column: the text, and its last row
        both = zip_longest(_cells(self._book[sheet]), formulas, fillvalue=())
        for number, pair in enumerate(both, 1):
            texts = {n: t for n, each in enumerate(zip_longest(*pair)) if (t := self._text(*each))}
            if texts:
                merged = merges.get(number, {})
                spanning |= {n: (texts[n], last) for n, last in merged.items() if n in texts}
                texts |= {n: text for n, (text, last) in spanning.items() if number <= last}
                yield number, [texts.get(n, "") for n in range(max(texts) + 1)]

    def has_hidden_rows(self, sheet: str) -> bool:
        return bool(self._search(sheet, _HIDDEN_ROW))

    def _search(self, sheet: str, pattern: re.Pattern[bytes]) -> set[bytes]:
        found: set[bytes] = set()
        with self._reader.archive.open(self._parts[sheet]) as xml:
            chunk = b""
            while more := xml.read(1 << 20):
                chunk = chunk[-200:] + more
                found.update(pattern.findall(chunk))
        return found

    def _survey(self, sheet: str) -> tuple[dict[int, dict[int, int]], bool]:
        """What streaming leaves out: merged ranges, and whether any cell holds a formula."""
        found = self._search(sheet, _MERGE_OR_FORMULA)
        last_rows: dict[Any, dict[int, Any]] = {}  # by first row and column
        for merged in filter(None, found):
            column, first, _, last = range_boundaries(merged.decode())
            last_rows.setdefault(first, {})[(column or 1) - 1] = last
        return last_rows, b"" in found

    def _text(self, cell: Any, formula: Any) -> str:
        value, kind = cell.value, cell.data_type
        if formula and formula.data_type == "f" and kind in ("n", "e") and value in self._no_result:
            return BrokenCell(getattr(formula.value, "text", formula.value))
        if kind == "e":
            return BrokenCell(value or "")
        if isinstance(value, str):
            return _ESCAPED_CHARACTER.sub(lambda escape: chr(int(escape[1], 16)), value)
        if value is None or kind == "b":
            return cell_text(value)
        code = _EAST_ASIAN_FORMATS.get(cell.style_array.numFmtId) or cell.number_format
        if kind == "d":
            value = to_excel(value, self._book.epoch)  # type: ignore[no-untyped-call]
        return _shown_as(code, self._book.epoch)(float(value))


def _cells(sheet: Any) -> Iterator[tuple[Any, ...]]:
    sheet.reset_dimensions()  # some programs state a size that cuts rows off
    yield from sheet.rows


# Built-in formats that a workbook refers to by number alone, and that openpyxl does not know.
_EAST_ASIAN_FORMATS = {
    **dict.fromkeys((*range(27, 32), 36, *range(50, 59)), "yyyy-mm-dd"),
    32: "h:mm",
    33: "h:mm:ss",
}
# Quoted text, escaped characters, padding, colours and locales.
_DECORATION = re.compile(r'"[^"]*"|[\\_*].|\[(?![hms]+\])[^\]]*\]|general|am/pm')
_SECONDS_PER_DAY = 86_400


@lru_cache(maxsize=256)
def _shown_as(code: str, epoch: datetime) -> Callable[[float], str]:
    """How to write a cell with the number format `code`, where day 0 is `epoch`.

    Times and dates are stored as days and percentages as fractions, so the bare value misleads.
    """
    code = _DECORATION.sub("", code.lower()).partition(";")[0]
    if "y" in code or "d" in code or "mmm" in code:
        return lambda days: cell_text(epoch + timedelta(seconds=round(days * _SECONDS_PER_DAY)))
    if "h" in code or ("m" in code and "s" in code):
        return lambda days: _time(days, code)
    if "[m" in code or "[s" in code:
        return lambda days: _plain(days * (_SECONDS_PER_DAY if "s" in code else 1440))
    if "%" in code:
        return lambda share: NativeNumber(f"{_plain(float(Decimal(repr(share)) * 100))}%")
    if re.fullmatch("00+", code):
        return lambda number: NativeNumber(_plain(number).zfill(len(code)))
    return _plain


def _plain(number: float) -> str:
    # A spreadsheet shows 15 digits; those beyond are noise from its arithmetic.
    return NativeNumber(
        values.float_text(number if number.is_integer() else float(f"{number:.15g}"))
    )


def _time(days: float, code: str) -> str:
    seconds = round(days * _SECONDS_PER_DAY)
    if "[" not in code and seconds > 7 * _SECONDS_PER_DAY:
        seconds %= _SECONDS_PER_DAY  # a date with only its time of day on show
    return values.clock_text(seconds, hours="h" in code, with_seconds="s" in code)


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
    return BrokenCell(text) if re.match(values.SPREADSHEET_ERROR, text) else _MIDNIGHT.sub("", text)
