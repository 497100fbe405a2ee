"""What a report is made of."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from unanchor.report.columns import Column, column
from unanchor.wording import printable, short_names, shortened

Spec = dict[str, Any]  # Vega-Lite
_LONGEST_CELL = 300
_UNREMARKABLE = {"strategy": "none", "channel": "prompt"}
_UNREMARKABLE |= dict.fromkeys(("kind", "unit", "upstream", "tied_with", "untested_with"), "")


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
    names: Sequence[str | Column]
    note: str = ""
    folded: bool = False

    @property
    def columns(self) -> list[Column]:
        """Without those that are empty, or hold only the default."""

        def says_something(shown: Column) -> bool:
            values = self.frame[name := shown.fields[0]].drop_nulls()
            if name in _UNREMARKABLE:
                return bool((values != _UNREMARKABLE[name]).any())
            return name == "index" or bool(values.len())

        columns = (column(name) if isinstance(name, str) else name for name in self.names)
        return list(filter(says_something, columns))

    def rows(self, most: int | None = None) -> list[list[str]]:
        columns = self.columns
        return [
            [printable(shortened(each.show(row), _LONGEST_CELL)) for each in columns]
            for row in self.frame[:most].iter_rows(named=True)
        ]

    def narrowed(self, models: Mapping[str, str], known: Collection[str]) -> "Table":
        """With the models' short names, and without columns that the reader already knows."""
        frame = self.frame
        if "model" in frame.columns:
            frame = frame.with_columns(pl.col("model").replace(dict(models)))
        return replace(self, frame=frame, names=[n for n in self.names if n not in known])


@dataclass(frozen=True)
class Section:
    title: str
    lead: str
    figures: list[Figure] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    folded: bool = False  # detail, which the reader opens


def short_models(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(pl.col("model").replace(short_names(frame["model"].unique())))


def labelled(frame: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    """Adds a label made of the columns that vary, or of the first if none does."""
    varied = [name for name in names if frame[name].n_unique() > 1] or names[:1]
    parts = short_models(frame) if "model" in varied else frame
    label = pl.concat_str(varied, separator=" · ", ignore_nulls=True)
    return frame.with_columns(parts.select(label=label))
