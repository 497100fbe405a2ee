"""Noticing rows whose cells an unquoted delimiter has pushed into the wrong columns."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from unanchor.errors import UnanchorError
from unanchor.inputs.column_keys import quoted
from unanchor.inputs.headers import Header, Row, filled
from unanchor.numerals import notation, parse_number

_NUMBER = re.compile(notation.NUMBER_CELL["point"])
# Only typed files leave out empty last cells, and those are short.
_TYPED_ROWS = 10_000


def aligned(rows: Iterable[Row], header: Header, delimiter: str, name: str) -> Iterator[Row]:
    """Passes `rows` on, and raises if one is shifted.

    A shift usually spills past the header. When the last column was empty, it shows only as a row
    that is longer than others and holds what may be a split number.
    """
    named = max(index for index, cell in enumerate(header.cells, 1) if cell.strip())
    lengths: set[int] = set()
    suspects: dict[int, Row] = {}  # the first of each length
    explained: set[int] = set()  # lengths that a row reaches without a split thousands group
    for row in rows:
        number, cells = row
        lengths.add(length := len(cells))
        if length > len(header.cells) and filled(cells[len(header.cells) :]):
            raise _shifted(row, header, delimiter, name)
        if delimiter == "," and (length > named or number < _TYPED_ROWS):
            if length not in suspects and _is_suspect(cells, overlong=length > named):
                suspects[length] = row
            if length not in explained and not _split_group(cells):
                explained.add(length)
        yield row
    for length, row in suspects.items():
        if (
            length - 1 in lengths
            or length - 2 in lengths - {1}
            or (length > len(header.cells) and length not in explained)
        ):
            raise _shifted(row, header, delimiter, name)


def _is_suspect(cells: list[str], *, overlong: bool) -> bool:
    if overlong:  # a decimal comma counts too
        return bool(_split_group(cells)) or any(
            left.strip(" -").isdigit() and right.isdigit() for left, right in pairwise(cells)
        )
    return bool(_split_group(cells)) and parse_number(cells[-1]) is not None


def _split_group(cells: list[str]) -> str:
    """The first two neighbouring cells that read as one number with a thousands separator."""
    for left, right in pairwise(cells):
        if right[:3].isdigit() and right.rstrip(") ")[-1].isdigit():
            joined = f"{left},{right}".strip()
            if joined.count(",") == 1 and _NUMBER.match(joined.translate(notation.TO_PLAIN)):
                return joined
    return ""


def _shifted(row: Row, header: Header, delimiter: str, name: str) -> UnanchorError:
    number, cells = row
    others = (
        f"the header in row {header.number}" if len(cells) > len(header.cells) else "other rows"
    )
    split = _split_group(cells) if delimiter == "," else ""
    example = f' (such as "{split}", if that is one number)' if split else ""
    return UnanchorError(
        f"{name}, row {number}: {len(cells)} cells, which is more than {others}, so the columns "
        f"may have shifted. Put quotes around any cell that holds {quoted(delimiter)}{example}, "
        "and give every row as many cells as the header."
    )
