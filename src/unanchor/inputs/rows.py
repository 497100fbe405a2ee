"""Finds a sheet's header and its rows of data, apart from titles, comments and totals."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, zip_longest

from unanchor.errors import UnanchorError, notify
from unanchor.inputs import limits
from unanchor.inputs.cells import CellCollector, Cells, batches
from unanchor.inputs.values import column_key, quoted, unused_key
from unanchor.numerals import parse_number

Row = tuple[int, list[str]]  # the number that a spreadsheet shows, and the cells

_LATE_HEADER_ROWS = 5_000  # a header is looked for this far down, to say why the file is refused


@dataclass(frozen=True)
class Header:
    number: int
    cells: list[str]
    matches: int  # how many of the expected columns it names


def filled(cells: Sequence[str]) -> list[str]:
    return [cell for cell in cells if cell.strip()]


def find_header(rows: Iterator[Row], expected: Collection[str]) -> tuple[Header | None, list[Row]]:
    """The first row that spans the table and names the expected columns, and the rows read."""

    def as_header(row: Row) -> Header:
        return Header(*row, len({column_key(c[:200]) for c in row[1]}.intersection(expected)))

    rows = (row for row in rows if filled(row[1]))
    head = list(islice(rows, limits.HEADER_SEARCH_ROWS))
    if not head:
        return None, head
    candidates = list(map(as_header, head))
    if most := max(row.matches for row in candidates):
        # Not simply the best row: a fuller header further down would hide the rows above it.
        candidates = [row for row in candidates if row.matches > most / 2]
    candidates = [row for row in candidates if _may_be_header(row.cells)] or candidates
    widest = max(len(filled(row.cells)) for row in candidates)
    if expected and not most:
        for row in islice(rows, _LATE_HEADER_ROWS):
            head.append(row)
            late = as_header(row)
            if late.matches > 1 or (late.matches and len(filled(late.cells)) > widest):
                return late, head
    return next(row for row in candidates if len(filled(row.cells)) > widest / 2), head


def _may_be_header(cells: list[str]) -> bool:
    if is_prose_comment(cells):
        return False
    return any(parse_number(cell[:200]) is None for cell in filled(cells))


def is_prose_comment(cells: list[str]) -> bool:
    """`# checked, twice`, as against the header `# of people,price`."""
    return cells[0].startswith("# ") and all(cell.startswith(" ") for cell in filled(cells[1:]))


def header_keys(header: Header, name: str) -> list[str]:
    keys = [column_key(cell) for cell in header.cells]
    for index, key in enumerate(keys):
        if key and (first := keys.index(key)) < index:
            raise UnanchorError(
                f"{name}, row {header.number}: columns {first + 1} and {index + 1} are both "
                f"named {quoted(key)}. Rename or remove one."
            )
    return keys


_NOTE = re.compile(r"(notes?|sources?)\s*:|(exported|generated|printed) |```", re.IGNORECASE)
_TOTAL = re.compile(r"((grand )?totals?|sum):?", re.IGNORECASE)
_READS_AS_DATA = re.compile(r"#\d|# of |.*\?$")  # "#4512 printer jams", "# of steps?"
_MOST_NOTES = 20
_ROWS_NAMED = 5


class _SkippedRows:
    """Rows that hold something but are not read. The user is told of them."""

    def __init__(self) -> None:
        self._count = 0
        self._named: dict[str, list[str]] = {}  # the first few of each kind

    def add(self, row: Row, kind: str) -> None:
        self._count += 1
        if len(named := self._named.setdefault(kind, [])) < _ROWS_NAMED:
            named.append(f"row {row[0]} {quoted(filled(row[1])[0].strip())}")

    def report(self, name: str) -> None:
        kinds = [f"{', '.join(rows)} ({kind})" for kind, rows in self._named.items()]
        if more := self._count - sum(map(len, self._named.values())):
            kinds.append(f"and {more:,} more")
        if kinds:
            fix = "To keep such a row, put it between rows of data, with no # first."
            notify(f"{name}: skipped {'; '.join(kinds)}. {fix}")


def split_header(
    rows: Iterator[Row], name: str, expected: Collection[str]
) -> tuple[Header, Iterator[Row]]:
    """The header, and the rows of data below it."""
    header, head = find_header(rows, expected)
    if header is None:
        raise UnanchorError(f"{name}: no table found. Add a header row, and rows below it.")
    limits.check_shape(name, 0, len(header.cells))
    titles = [row for row in head if row[0] < header.number]
    if len(titles) >= limits.HEADER_SEARCH_ROWS:
        raise UnanchorError(
            f"{name}: the header is in row {header.number:,}, but must be within the first "
            f"{limits.HEADER_SEARCH_ROWS} rows that are not empty. Remove the rows above it."
        )

    def below() -> Iterator[Row]:
        skipped = _SkippedRows()
        for row in titles:
            skipped.add(row, "above the header")
        data = _data_rows(chain(head[len(titles) + 1 :], rows), header, name, skipped)
        yield from _without_footer(data, header, skipped)
        skipped.report(name)

    return header, below()


def _data_rows(
    rows: Iterable[Row], header: Header, name: str, skipped: _SkippedRows
) -> Iterator[Row]:
    names = [column_key(cell) for cell in filled(header.cells)]
    first = header.cells.index(filled(header.cells)[0])
    spellings = {cell.strip().lower() for cell in filled(header.cells)}
    for row in rows:
        cells = row[1]
        start = cells[first].strip() if first < len(cells) else ""
        if not start and not filled(cells):
            continue
        if start.lower() in spellings:
            keys = [column_key(cell) for cell in filled(cells)]
            if keys == names:
                skipped.add(row, "the header again")
                continue
            if sorted(keys) == sorted(names):
                raise UnanchorError(
                    f"{name}, row {row[0]}: the header is repeated in another order. "
                    "Give all rows the same order of columns."
                )
        if start.startswith("#") and _is_comment(cells, len(names)):
            skipped.add(row, "a comment")
        else:
            yield row


def _is_comment(cells: list[str], width: int) -> bool:
    # `#1` may be an id, and a reply may open with a Markdown heading: both come in full rows.
    if len(texts := filled(cells)) == 1:
        return not _READS_AS_DATA.match(texts[0].strip()) and (width > 2 or len(cells) < width)
    return len(cells) < width and is_prose_comment(cells)


def _without_footer(rows: Iterator[Row], header: Header, skipped: _SkippedRows) -> Iterator[Row]:
    """Leaves out notes and a total at the end, where they are unlikely to be data."""
    last_number = header.number
    rows_are_wide = False
    held: list[Row] = []
    for index, row in enumerate(rows):
        number, cells = row
        is_wide = len(cells) - cells.count("") > 1
        if rows_are_wide and len(held) < _MOST_NOTES:
            after_gap = bool(held) or number > last_number + 1
            if _is_total(cells) if is_wide else _is_note(filled(cells)[0].strip(), after_gap):
                held.append(row)
                continue
        if held:
            yield from held
            held.clear()
        yield row
        rows_are_wide = is_wide and (rows_are_wide or index == 0)
        last_number = number
    for row in held:
        skipped.add(row, "a note or total at the end")


def _is_note(text: str, after_gap: bool) -> bool:
    # A lone word or question is more likely an unfinished row, which the caller should see.
    return bool(_NOTE.match(text)) or (after_gap and " " in text and not text.endswith("?"))


def _is_total(cells: list[str]) -> bool:
    if not _TOTAL.fullmatch(next(filter(None, cells)).strip()):
        return False
    return all(parse_number(cell) is not None for cell in filled(cells)[1:])


def collect_rows(header: Header, rows: Iterable[Row], name: str, *, favours_point: bool) -> Cells:
    """A column without a header is kept, as `column_N`, when it holds anything."""
    keys = header_keys(header, name)
    collector = CellCollector(name, "row", filter(None, keys))
    for batch in batches(rows):
        numbers, cells = zip(*batch, strict=True)
        limits.check_shape(name, 0, max(map(len, cells)))
        columns = {}
        for index, values in enumerate(zip_longest(*cells, fillvalue="")):
            if index < len(keys) and keys[index]:
                columns[keys[index]] = values
            elif filled(values):
                columns[unused_key(f"column_{index + 1}", keys)] = values
        collector.add(numbers, columns)
    return collector.finish(favours_point=favours_point)
