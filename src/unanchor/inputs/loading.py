"""Tables from files of any supported format, and from Python."""

import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from operator import length_hint
from pathlib import Path
from typing import BinaryIO

import polars as pl

from unanchor.errors import UnanchorError
from unanchor.inputs import limits
from unanchor.inputs.cells import Cells, collect_records
from unanchor.inputs.delimited import read_delimited
from unanchor.inputs.json_files import is_json, read_json
from unanchor.inputs.table import Table
from unanchor.inputs.text import decoded, open_file
from unanchor.inputs.values import column_key
from unanchor.numerals import DecimalMark

_PARQUET_SIGNATURE, _ZIP_SIGNATURE = b"PAR1\x15", b"PK\x03\x04"
_XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"  # also that of an XLSX file with a password


def read_table(
    path: Path,
    *,
    expected: Collection[str] = (),
    rename: Mapping[str, str] = {},
    decimal: DecimalMark | None = None,
    encoding: str | None = None,
    most_rows: int | None = None,
) -> Table:
    """Reads CSV, TSV, a workbook, JSON, JSONL or Parquet, told apart by content.

    `expected` are the column keys hoped for, which help to find the delimiter, the header row and
    the sheet. `rename` maps our column names to the file's headers. A file with more rows than
    `most_rows` is refused, where possible without being read.
    """
    name, most_rows = str(path), most_rows or limits.ROWS
    wanted = {column_key(header) for header in (*expected, *rename.values())}
    with open_file(path, limit=limits.FILE_BYTES) as file:
        signature = file.read(8)
        file.seek(0)
        if signature.startswith(_PARQUET_SIGNATURE):
            cells = _frame_cells(_read_parquet(file, name, most_rows), name)
        elif signature.startswith(_ZIP_SIGNATURE):
            from unanchor.inputs.workbooks import read_workbook

            cells = read_workbook(file, name, wanted)
        elif signature.startswith(_XLS_SIGNATURE):
            # fastexcel opens XLS, but gives its error cells as empty and 12% as 0.12.
            raise UnanchorError(
                f"{name}: this is an old XLS workbook, or one with a password. "
                "Save it as XLSX or CSV, without a password."
            )
        else:
            with decoded(file, name, encoding) as text:
                read = read_json if is_json(text, path) else read_delimited
                cells = read(text, name, wanted, most_rows)
    limits.check_shape(name, cells.text.height, most_rows=most_rows)
    return Table(cells, rename=rename, decimal=decimal)


def table_from_rows(
    rows: Iterable[Mapping[str, object]] | pl.DataFrame,
    name: str,
    decimal: DecimalMark | None = None,
) -> Table:
    """A table of data given from Python. Messages call it `name` and count its rows from 1."""
    if isinstance(rows, pl.DataFrame):
        return Table(_frame_cells(rows, name), decimal=decimal)
    limits.check_shape(name, length_hint(rows))
    return Table(collect_records(enumerate(rows, 1), name, "row"), decimal=decimal)


def _frame_cells(frame: pl.DataFrame, name: str) -> Cells:
    limits.check_shape(name, *frame.shape)
    # By way of text, so that a 32-bit 0.1 does not become 0.10000000149.
    frame = frame.with_columns(pl.col(pl.Float32).cast(pl.String).cast(pl.Float64))
    return collect_records(enumerate(frame.iter_rows(named=True), 1), name, "row", frame.columns)


def parquet_records(path: Path) -> Iterator[tuple[int, dict[str, object]]]:
    """Streams each row's number and its cells by column, for a table too large to hold."""
    with open_file(path, limit=sys.maxsize), _parquet_errors(str(path)):
        batches = pl.scan_parquet(path, glob=False).collect_batches(chunk_size=1000)
        yield from enumerate((row for batch in batches for row in batch.iter_rows(named=True)), 1)


def _read_parquet(file: BinaryIO, name: str, most_rows: int) -> pl.DataFrame:
    with _parquet_errors(name):
        scan = pl.scan_parquet(file)
        rows = scan.select(pl.len()).collect().item()
        limits.check_shape(name, rows, len(scan.collect_schema()), most_rows)
        return scan.collect()


@contextmanager
def _parquet_errors(name: str) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        raise UnanchorError(f"{name}: this Parquet file is damaged. Write it again.") from None
