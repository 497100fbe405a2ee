"""Finds the header among the first rows of a sheet, and the keys of its columns."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from unanchor.errors import UnanchorError
from unanchor.inputs import limits
from unanchor.inputs.column_keys import column_key, quoted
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
