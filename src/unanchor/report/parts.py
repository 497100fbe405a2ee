"""What a report is made of."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from unanchor.report.columns import Column, column
from unanchor.wording import printable, shortened

Spec = dict[str, Any]  # Vega-Lite
_LONGEST_CELL = 300
_UNREMARKABLE = {"strategy": "none", "channel": "prompt", "kind": "", "upstream": ""}


@dataclass(frozen=True)
class Figure:
    name: str
    title: str
    spec: Callable[[int], Spec]  # from the width available, in pixels
    note: str = ""


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    title: str
    frame: pl.DataFrame
    names: Sequence[str]
    note: str = ""
    folded: bool = False

    @property
    def columns(self) -> list[Column]:
        """Without those that are empty, or hold only the default."""

        def says_something(name: str) -> bool:
            values = self.frame[column(name).fields[0]].drop_nulls()
            if name in _UNREMARKABLE:
                return bool((values != _UNREMARKABLE[name]).any())
            return name == "index" or bool(values.len())

        return [column(name) for name in self.names if says_something(name)]

    def rows(self, most: int | None = None) -> list[list[str]]:
        columns = self.columns
        return [
            [printable(shortened(each.show(row), _LONGEST_CELL)) for each in columns]
            for row in self.frame[:most].iter_rows(named=True)
        ]


@dataclass(frozen=True)
class Section:
    title: str
    lead: str
    figures: list[Figure] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)


def short_models(frame: pl.DataFrame) -> pl.DataFrame:
    """Drops the provider and publisher from model names, where that keeps them apart."""
    short = frame["model"].str.replace(r"^.*/(.)", "$1")
    return frame.with_columns(short) if short.n_unique() == frame["model"].n_unique() else frame


def labelled(frame: pl.DataFrame, names: Sequence[str], alias: str = "label") -> pl.DataFrame:
    """Adds a label made of the columns that vary, or of the first if none does."""
    varied = [name for name in names if frame[name].n_unique() > 1] or names[:1]
    parts = short_models(frame) if "model" in varied else frame
    label = pl.concat_str(varied, separator=" · ", ignore_nulls=True).alias(alias)
    return frame.with_columns(parts.select(label))
