"""A report's figures and tables, and a folder's trials, as files of their own."""

from collections.abc import Sequence
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

import polars as pl

from unanchor.errors import UnanchorError, suggest
from unanchor.files import replacing
from unanchor.inputs import write_csv
from unanchor.report import images, markup
from unanchor.report.parts import Section

_FIGURES = {"svg": images.svg, "png": images.png, "pdf": images.pdf}
_TABLES = {
    "csv": ("csv", markup.as_csv),
    "markdown": ("md", markup.as_markdown),
    "latex": ("tex", markup.as_latex),
}
_ROWS_AT_ONCE = 50_000


def save_parts(
    sections: Sequence[Section], folder: Path, figures: str | None, tables: str | None
) -> None:
    for chosen, formats in ((figures, _FIGURES), (tables, _TABLES)):
        if chosen is not None and chosen not in formats:
            raise UnanchorError(f"unknown format '{chosen}'. {suggest(chosen, formats)}")
    for section in sections:
        for figure in section.figures if figures else ():
            with replacing(folder / "figures" / f"{figure.name}.{figures}") as file:
                file.write(_FIGURES[str(figures)](figure))
        for table in section.tables if tables else ():
            extension, render = _TABLES[str(tables)]
            with replacing(folder / "tables" / f"{table.name}.{extension}") as file:
                file.write(render(table))
    if figures:
        with replacing(folder / "figures" / "captions.md") as file:
            file.write(markup.captions(figure for each in sections for figure in each.figures))


def write_trials(trials: pl.DataFrame, form: str, out: BinaryIO) -> None:
    if form == "parquet":
        # By way of memory, since polars reports a full disk as an error of its own.
        trials.write_parquet(whole := BytesIO())
        out.write(whole.getbuffer())
    elif form == "csv":
        write_csv(trials, out)
    else:
        for rows in trials.iter_slices(_ROWS_AT_ONCE):
            out.write(rows.write_ndjson().encode())
