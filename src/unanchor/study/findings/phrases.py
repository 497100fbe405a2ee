"""What the findings are made of."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from unanchor.wording import count, decimal, listing, percent, short_names, span

Row = Mapping[str, Any]
Tables = Mapping[str, pl.DataFrame]

_SUPPORTS = ("untested", "not shown", "suggestive", "clear")
_WHOSE = {
    "stranger": "a stranger's guess",
    "acquaintance": "an acquaintance's guess",
    "practitioner": "a practitioner's estimate",
    "expert": "an expert's estimate",
    "random": "a random number",
    "hint": "the number in a hint",
    "unattributed": "the number shown",
    "self": "the model's own earlier answer",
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


def claim(row: Row, value: str, sentence: str, up: str, down: str, cases: str = "") -> str:
    """Says no more and no less than a judged row supports. `sentence` has a slot for the verb."""
    verb = up if (row[value] or 0) > 0 else down
    if row["support"] == "untested":
        unsure = sentence.format("changes")
        return f"There is too little data to test whether {unsure[0].lower()}{unsure[1:]}."
    wordings = {"clear": f"clearly {verb}s", "suggestive": f"may {verb}"}
    said = sentence.format(wordings.get(row["support"], "was not shown to change"))
    return f"{said}{cases if row['clearly'] else ''}."


def leading(rows: pl.DataFrame, size: pl.Expr) -> Row:
    """The best supported of the judged rows, and of those the largest."""
    support = pl.col("support").replace_strict(_SUPPORTS, range(len(_SUPPORTS)))
    return rows.sort(support, size, maintain_order=True).row(-1, named=True)


def limits(row: Row) -> Iterator[str]:
    """What a reader must know beside an estimate: how sure it is, and what it covers."""
    if row.get("support") == "suggestive":
        jitter = ", or the small move that any edit to a prompt causes"
        yield (
            "Among all that this report tests, that could be chance"
            f"{jitter if row['interval_from'] == 'samples' else ''}."
        )
    yield from scope(row)
    if names := row.get("left_out"):
        yield f"That leaves out {listing(short_names(names).values())}."


def scope(row: Row) -> Iterator[str]:
    if row["interval_from"] == "samples":
        questions = row.get("questions") or row.get("units") or 1
        which = "that question" if questions == 1 else f"those {questions:,} questions"
        yield f"This was tested on the samples, and covers {which} alone."


def share_of(row: Row, subject: str, noun: str) -> Iterator[str]:
    yield f"{subject} in {row['cases']:,} of {count(row['out_of'], noun)}."
    yield (
        f"That is {percent(row['estimate'])} (95% interval {percent(row['ci_low'])} to "
        f"{percent(row['ci_high'])})."
    )


def correlated(row: Row, subject: str, other: str, unit: str, how: str = "") -> Iterator[str]:
    yield claim(row, "estimate", f"{subject} {{}} with {other}", "rise", "fall")
    among = ", each among its own kind," if unit == "question" else ""
    over = f"over {count(row['units'], unit)}{among}"
    yield f"{how}{'the' if how else 'The'} rank correlation {over} is {with_interval(row)}."
    yield from limits(row)


def conclusion(tables: Tables, name: str) -> Row | None:
    found = tables["conclusions"].filter(conclusion=name)
    return found.row(0, named=True) if found.height else None


def label(row: Row, among: pl.DataFrame, names: Sequence[str]) -> str:
    """The row's values in those of the columns that vary."""
    varied = [name for name in names if among[name].n_unique() > 1]
    return ", ".join(
        short_names(among[n].unique())[row[n]] if n == "model" else row[n] for n in varied
    )


def in_cases(found: pl.DataFrame, among: pl.DataFrame) -> str:
    """Such as ` in 2 of 3 cases`, and nothing where there is one case."""
    return f" in {found.height:,} of {among.height:,} cases" if among.height > 1 else ""


def noun_for(rows: pl.DataFrame) -> str:
    """What the rows of a summary are, in the plural."""
    plurals = {"model": "models", "strategy": "strategies", "channel": "channels"}
    varied = [name for name in plurals if rows[name].n_unique() > 1]
    return plurals[varied[0]] if len(varied) == 1 else f"combinations of {' and '.join(varied)}"
