"""The one reader for users' tables and text files, and the CSV writer that it undoes."""

from importlib import import_module
from typing import TYPE_CHECKING

from unanchor.inputs.text import open_file, read_text
from unanchor.inputs.values import cell_text, column_key

if TYPE_CHECKING:
    from unanchor.inputs.csv_output import write_csv
    from unanchor.inputs.delimited import delimited_records
    from unanchor.inputs.loading import parquet_records, read_table, table_from_rows
    from unanchor.inputs.table import Table

__all__ = [
    "Table",
    "cell_text",
    "column_key",
    "delimited_records",
    "open_file",
    "parquet_records",
    "read_table",
    "read_text",
    "table_from_rows",
    "write_csv",
]

# These load on first use, so that reading a study file does not import polars.
_MODULES = {
    "Table": "table",
    "delimited_records": "delimited",
    "parquet_records": "loading",
    "read_table": "loading",
    "table_from_rows": "loading",
    "write_csv": "csv_output",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
