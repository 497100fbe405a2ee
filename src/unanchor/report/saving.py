"""A report's figures and tables, and a folder's trials, as files of their own."""

from collections.abc import Sequence
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

import polars as pl

from unanchor.errors import UnanchorError
from unanchor.files import replacing
from unanchor.inputs.delimited import write_csv
from unanchor.report import images, markup
from unanchor.report.parts import Section

_TABLES = {
    "csv": ("csv", markup.as_csv),
    "markdown": ("md", markup.as_markdown),
    "latex": ("tex", markup.as_latex),
}
_ROWS_AT_ONCE = 50_000


def save_figures(sections: Sequence[Section], folder: Path, form: str) -> None:
    figures = [figure for section in sections for figure in section.figures]
    with images.renderer() as renderer:
        for figure in figures:
            if not (image := renderer.draw(figure.spec(images.NARROW), form)):
                raise UnanchorError(f"{images.NOT_DRAWN} Lift the limit, or leave --figures out.")
            with replacing(folder / "figures" / f"{figure.name}.{form}") as file:
                file.write(image)
    with replacing(folder / "figures" / "captions.md") as file:
        file.write(markup.captions(figures))


def save_tables(sections: Sequence[Section], folder: Path, form: str) -> None:
    extension, render = _TABLES[form]
    for table in (table for section in sections for table in section.tables):
        with replacing(folder / "tables" / f"{table.name}.{extension}") as file:
            file.write(render(table))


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
