"""The rows of an OpenDocument workbook."""

import re
from collections.abc import Iterator
from zipfile import ZipFile

import fastexcel

from unanchor.errors import UnanchorError
from unanchor.inputs.headers import Row
from unanchor.inputs.typed_values import SPREADSHEET_ERROR, BrokenCell, cell_text

CONTENT_PART = "content.xml"
# fastexcel reads the first as empty, the second as a fraction and the third as empty.
_MISREAD = {
    "time cells": rb'office:value-type="time"',
    "percentages": rb'office:value-type="percentage"',
    "formulas with no stored result": rb"<table:table-cell(?![^>]*value-type=)[^>]* table:formula=",
}
_MIDNIGHT = re.compile(r"(?<=^\d{4}-\d\d-\d\d) 00:00:00$")


class OdsBook:
    def __init__(self, archive: ZipFile, content: bytes, name: str) -> None:
        xml = archive.read(CONTENT_PART)
        for cells, pattern in _MISREAD.items():
            if re.search(pattern, xml):
                raise UnanchorError(
                    f"{name}: {cells} cannot be read reliably from ODS. Save it as XLSX or CSV."
                )
        self._book = fastexcel.read_excel(content)
        self.sheet_names = [
            sheet
            for sheet in self._book.sheet_names
            if self._book.load_sheet(sheet, n_rows=0, dtypes="string").visible == "visible"
        ]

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
