"""What the findings are made of."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from unanchor.wording import count, decimal, percent, short_names, span

Row = Mapping[str, Any]
Tables = Mapping[str, pl.DataFrame]

_WHOSE = {
    "stranger": "a stranger's guess",
    "acquaintance": "an acquaintance's guess",
    "practitioner": "a practitioner's estimate",
    "expert": "an expert's estimate",
    "random": "a random number",
    "hint": "the number in a hint",
    "unattributed": "the anchor",
}


@dataclass(frozen=True)
class Finding:
    headline: str
    detail: str = ""
    published: str = ""  # what the source of the experiment found

    def __str__(self) -> str:
        return " ".join(filter(None, [self.headline, self.detail, self.published]))


def finding(sentences: Iterable[str], published: str = "") -> Finding:
    headline, *detail = sentences
    return Finding(headline, " ".join(detail), published)


def whose(source: str) -> str:
    return _WHOSE.get(source, f"the number from “{source}”")


def with_interval(row: Row, value: str = "estimate") -> str:
    if row["ci_low"] is None:
        return decimal(row[value])
    return f"{decimal(row[value])} (95% interval {span(row['ci_low'], row['ci_high'])})"


def could_be_chance(row: Row) -> Iterator[str]:
    """Explains an interval that excludes 0 beside a claim that was not made."""
    if row["ci_low"] is not None and not (
        row.get("clearly") or row["ci_low"] <= 0 <= row["ci_high"]
    ):
        yield "That could be chance, among all that this report tests."


def share_of(row: Row, subject: str, noun: str) -> Iterator[str]:
    yield f"{subject} in {row['cases']:,} of {count(row['out_of'], noun)}."
    yield (
        f"That is {percent(row['estimate'])} (95% interval {percent(row['ci_low'])} to "
        f"{percent(row['ci_high'])})."
    )


def correlated(row: Row, subject: str, other: str, unit: str) -> Iterator[str]:
    verb = {"higher": "clearly rises", "lower": "clearly falls", None: "was not shown to change"}
    yield f"{subject} {verb[row['clearly']]} with {other}."
    yield f"The rank correlation over {count(row['units'], unit)} is {with_interval(row)}."
    yield from could_be_chance(row)


def conclusion(tables: Tables, name: str) -> Row | None:
    found = tables["conclusions"].filter(conclusion=name)
    return found.row(0, named=True) if found.height else None


def label(row: Row, among: pl.DataFrame, names: Sequence[str]) -> str:
    """The row's values in those of the columns that vary."""
    models = short_names(among["model"].unique())
    varied = [name for name in names if among[name].n_unique() > 1]
    return ", ".join(models[row[name]] if name == "model" else row[name] for name in varied)


def in_cases(found: pl.DataFrame, among: pl.DataFrame) -> str:
    """Such as ` in 2 of 3 cases`, and nothing where there is one case."""
    return f" in {found.height:,} of {among.height:,} cases" if among.height > 1 else ""
