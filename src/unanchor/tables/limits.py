"""How much a table may hold. Each limit lies well above real use."""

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


def size_in_words(size: int) -> str:
    if size >= MEGABYTE:
        return f"{size / MEGABYTE:,.0f} MB"
    return f"{size:,} bytes"
