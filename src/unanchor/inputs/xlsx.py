"""The rows of an XLSX workbook, with each number as its cell format shows it."""

import re
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from decimal import Decimal
from functools import lru_cache
from itertools import zip_longest
from typing import Any, BinaryIO

from openpyxl import load_workbook
from openpyxl.reader.excel import ExcelReader
from openpyxl.utils import range_boundaries
from openpyxl.utils.datetime import to_excel

from unanchor.inputs.rows import Row
from unanchor.inputs.values import BrokenCell, NativeNumber, cell_text, clock_text, float_text

_ASKS_FOR_RECALCULATION = re.compile(rb'fullCalcOnLoad="(?:1|true)"')
_MERGE_OR_FORMULA = re.compile(rb'<(?:\w+:)?(?:mergeCell ref="([A-Z0-9:]+)"|f[ >])')
_HIDDEN_ROW = re.compile(rb'<(?:\w+:)?row [^>]*hidden="(?:1|true)"')
# Only these need escaping. openpyxl has already turned the escaped text "_x0041_" into itself.
_ESCAPED_CHARACTER = re.compile(r"_x(00[01][0-9A-F]|005F)_", re.IGNORECASE)


class XlsxBook:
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
        code = EAST_ASIAN_FORMATS.get(cell.style_array.numFmtId) or cell.number_format
        if kind == "d":
            value = to_excel(value, self._book.epoch)  # type: ignore[no-untyped-call]
        return shown_as(code, self._book.epoch)(float(value))


def _cells(sheet: Any) -> Iterator[tuple[Any, ...]]:
    sheet.reset_dimensions()  # some programs state a size that cuts rows off
    yield from sheet.rows


# Built-in formats that a workbook refers to by number alone, and that openpyxl does not know.
EAST_ASIAN_FORMATS = {
    **dict.fromkeys((*range(27, 32), 36, *range(50, 59)), "yyyy-mm-dd"),
    32: "h:mm",
    33: "h:mm:ss",
}
# Quoted text, escaped characters, padding, colours and locales.
_DECORATION = re.compile(r'"[^"]*"|[\\_*].|\[(?![hms]+\])[^\]]*\]|general|am/pm')
_SECONDS_PER_DAY = 86_400


@lru_cache(maxsize=256)
def shown_as(code: str, epoch: datetime) -> Callable[[float], str]:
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
    return NativeNumber(float_text(number if number.is_integer() else float(f"{number:.15g}")))


def _time(days: float, code: str) -> str:
    seconds = round(days * _SECONDS_PER_DAY)
    if "[" not in code and seconds > 7 * _SECONDS_PER_DAY:
        seconds %= _SECONDS_PER_DAY  # a date with only its time of day on show
    return clock_text(seconds, hours="h" in code, with_seconds="s" in code)
