"""How much a table may hold. Each limit lies well above real use."""

from unanchor.errors import UnanchorError

MEGABYTE = 1024 * 1024

FILE_BYTES = 2048 * MEGABYTE
# A JSON document and an ODS workbook are loaded whole; the other formats stream.
LOADED_BYTES = 512 * MEGABYTE
UNZIPPED_BYTES = 1024 * MEGABYTE
LINE_CHARACTERS = 64 * MEGABYTE
ROWS = 5_000_000
COLUMNS = 1_000
CELLS = 100_000_000
NESTING = 100
HEADER_SEARCH_ROWS = 100


def check_size(name: str, size: int, limit: int, fix: str = "Use a smaller file.") -> None:
    if size <= limit:
        return
    unit = MEGABYTE if limit % MEGABYTE == 0 else 1_000_000
    sizes = [f"{each / unit:,.1f} MB".replace(".0 ", " ") for each in (size, limit)]
    if limit < unit or sizes[0] == sizes[1]:
        sizes = [f"{each:,} bytes" for each in (size, limit)]
    raise UnanchorError(f"{name}: too large at {sizes[0]}; the limit is {sizes[1]}. {fix}")


def check_shape(name: str, rows: int, columns: int = 0, most_rows: int | None = None) -> None:
    for count, limit, noun in (
        (rows, most_rows or ROWS, "rows"),
        (columns, COLUMNS, "columns"),
        (rows * columns, CELLS, "cells"),
    ):
        if count > limit:
            raise UnanchorError(
                f"{name}: more than {limit:,} {noun}, which is the limit. "
                "Split the table, or remove what is not needed."
            )
