"""The rows of an XLSX workbook.

fastexcel hides what is needed to read these safely: number formats, which cells are numbers and
which are text, error cells, and formulas that were never calculated.
"""

import posixpath
import re
from collections.abc import Iterator
from datetime import datetime
from functools import cache
from xml.etree.ElementTree import Element, fromstring, iterparse
from zipfile import ZipFile

from unanchor.tables.cell_formats import BUILT_IN_FORMATS, Formatter, formatter
from unanchor.tables.layout import Row
from unanchor.tables.values import BrokenCell

WORKBOOK_PART = "xl/workbook.xml"
_MERGED_RANGE = re.compile(rb'mergeCell ref="([A-Z]+)([0-9]+):[A-Z]+([0-9]+)"')
_ESCAPED_CHARACTER = re.compile(r"_x([0-9A-Fa-f]{4})_")


class XlsxBook:
    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        book = fromstring(archive.read(WORKBOOK_PART))
        self._namespace = book.tag.removesuffix("workbook")
        links = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        parts = {link.attrib["Id"]: _part_name(link) for link in links}
        kinds = {link.attrib["Type"].rpartition("/")[2]: _part_name(link) for link in links}
        self._sheets = {
            sheet.attrib["name"]: parts[value]
            for sheet in book.iterfind("{*}sheets/{*}sheet")
            for attribute, value in sheet.items()
            if attribute.endswith("}id") and sheet.get("state", "visible") == "visible"
        }
        self.sheet_names = list(self._sheets)
        # Libraries that cannot calculate store 0 for each formula and ask for a recalculation.
        self._zeros_are_placeholders = _is_set(book, "calcPr", "fullCalcOnLoad")
        self._strings = self._shared_strings(kinds.get("sharedStrings"))
        from_1904 = _is_set(book, "workbookPr", "date1904")
        epoch = datetime(1904, 1, 1) if from_1904 else datetime(1899, 12, 30)
        self._plain = formatter("", epoch)
        self._formatters = self._styles(kinds.get("styles"), epoch)

    def rows(self, sheet: str) -> Iterator[Row]:
        """A cell that is merged over several rows counts for each of them."""
        merges = self._merges(self._sheets[sheet])
        spanning: dict[int, tuple[str, int]] = {}  # by column: the text, and its last row
        number = 0
        for row in self._elements(self._sheets[sheet], "row"):
            number = int(row.get("r") or number + 1)
            cells = self._row_cells(row)
            if not cells:
                continue
            for column, last in merges.get(number, {}).items():
                if column in cells:
                    spanning[column] = (cells[column], last)
            cells |= {column: text for column, (text, last) in spanning.items() if number <= last}
            yield number, [cells.get(column, "") for column in range(max(cells) + 1)]

    def _row_cells(self, row: Element) -> dict[int, str]:
        cells = {}
        column = -1
        for cell in row:
            reference = cell.get("r")
            column = _column_index(reference.rstrip("0123456789")) if reference else column + 1
            if text := self._cell_text(cell):
                cells[column] = text
        return cells

    def _merges(self, part: str) -> dict[int, dict[int, int]]:
        """The last row of each merged range, by its first row and column."""
        merges: dict[int, dict[int, int]] = {}
        # They are listed after the rows, and a search is far quicker than parsing twice.
        with self._archive.open(part) as xml:
            chunk = b""
            while more := xml.read(1 << 20):
                chunk = chunk[-100:] + more
                for letters, first, last in _MERGED_RANGE.findall(chunk):
                    merges.setdefault(int(first), {})[_column_index(letters.decode())] = int(last)
        return merges

    def _cell_text(self, cell: Element) -> str:
        kind = cell.get("t", "n")
        if kind == "inlineStr":
            return "".join(map(self._rich_text, cell.findall(self._namespace + "is")))
        value = cell.findtext(self._namespace + "v")
        formula = cell.findtext(self._namespace + "f")
        if formula is not None and self._is_uncalculated(kind, value):
            return BrokenCell(f"={formula}")
        if not value:
            return ""
        if kind == "s":
            return self._strings[int(value)]
        if kind == "n":
            return self._formatters.get(cell.get("s", "0"), self._plain)(float(value))
        if kind == "b":
            return "true" if value == "1" else "false"
        return BrokenCell(value) if kind == "e" else _unescape(value)

    def _is_uncalculated(self, kind: str, value: str | None) -> bool:
        if value == "0" and kind == "n":
            return self._zeros_are_placeholders
        return value is None or (not value and kind != "str")

    def _rich_text(self, item: Element) -> str:
        """The text of all runs, without the phonetic guides that sit beside them."""
        runs = (item, *item.findall(self._namespace + "r"))
        return _unescape("".join(run.findtext(self._namespace + "t", "") for run in runs))

    def _shared_strings(self, part: str | None) -> list[str]:
        return [self._rich_text(item) for item in self._elements(part, "si")] if part else []

    def _styles(self, part: str | None, epoch: datetime) -> dict[str, Formatter]:
        if not part:
            return {}
        styles = fromstring(self._archive.read(part))
        codes = BUILT_IN_FORMATS | {
            int(entry.attrib["numFmtId"]): entry.attrib["formatCode"]
            for entry in styles.iterfind("{*}numFmts/{*}numFmt")
        }
        return {
            str(index): formatter(codes.get(int(style.get("numFmtId", 0)), ""), epoch)
            for index, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
        }

    def _elements(self, part: str, tag: str) -> Iterator[Element]:
        tag = self._namespace + tag
        with self._archive.open(part) as xml:
            for _, element in iterparse(xml):
                if element.tag == tag:
                    yield element
                    element.clear()


def _part_name(link: Element) -> str:
    return posixpath.normpath(posixpath.join("/xl", link.attrib["Target"])).lstrip("/")


def _is_set(book: Element, tag: str, flag: str) -> bool:
    return any(element.get(flag) in ("1", "true") for element in book.iterfind("{*}" + tag))


def _unescape(text: str) -> str:
    return _ESCAPED_CHARACTER.sub(lambda escape: chr(int(escape[1], 16)), text)


@cache
def _column_index(letters: str) -> int:
    if not re.fullmatch("[A-Z]{1,3}", letters):
        raise ValueError(f"no such column: {letters}")
    index = 0
    for letter in letters:
        index = index * 26 + ord(letter) - ord("A") + 1
    return index - 1
