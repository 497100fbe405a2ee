"""The sentences and figures of which every topic's findings and sections are made."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from unanchor.report import charts
from unanchor.report.parts import Figure, labelled
from unanchor.strategies import PLAIN
from unanchor.study.analysis.frames import CONDITION, Tables
from unanchor.wording import decimal, listing, percent, short_names

Row = Mapping[str, Any]
Named = Iterator[tuple[str, pl.DataFrame]]  # tables, each after its name
INDEX_AXIS = "anchoring index"
INDEX_MARKS = {"ignores": 0.0, "follows fully": 1.0}
MOST_INTERVALS = 24  # rows that are drawn one by one, and shown unfolded
RAISES, RISES = ("raise", "lower"), ("rise", "fall")
# From the best support to the worst: how a claim of doing, and one of being, is then worded.
_WORDINGS = {
    "clear": ("clearly {way}s", "is clearly {way}"),
    "suggestive": ("may {way}", "may be {way}"),
    "not shown": ("was not shown to {up} or {down}", "was not shown to be {up} or {down}"),
    "untested": ("{up}s or {down}s", "is {up} or {down}"),
}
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


@dataclass(frozen=True)
class Claim:
    """Words for a judged estimate, which say no more and no less than its test supports."""

    sentence: str  # with {} for the verb. Like `figure`, it may name a column, as in {first}
    figure: str  # leads up to the estimate
    verbs: tuple[str, str] | None = None  # for up and down; without them, is higher or lower
    unshown: str = ""  # a plainer sentence for when nothing was shown

    def about(self, rows: pl.DataFrame, value: str = "estimate") -> Iterator[str]:
        """States the best supported rows, with the largest on each side as the example."""
        support = next(each for each in _WORDINGS if each in rows["support"])
        best = rows.filter(support=support).with_columns(falls=pl.col("ci_high").fill_null(0) < 0)
        best = best.sort(-pl.col(value).abs(), nulls_last=True, maintain_order=True)
        up, down = self.verbs or ("higher", "lower")
        wording = _WORDINGS[support][0 if self.verbs else 1]
        doubt = "there is too little data to test whether " if support == "untested" else ""
        for alike in best.partition_by("falls"):
            row = alike.row(0, named=True)
            shown = {k: decimal(v) if isinstance(v, float) else v for k, v in row.items()}
            verb = wording.format(way=down if row["falls"] else up, up=up, down=down)
            said = f"{doubt}{self.sentence.format(verb, **shown)}{in_conditions(alike, rows)}."
            yield self.unshown if self.unshown and support == "not shown" else capitalised(said)
            where = f"for {label(row, rows)}, " if label(row, rows) else ""
            yield capitalised(f"{where}{self.figure.format(**shown)} {with_interval(row, value)}.")
            yield from limits(row)
        if support != "untested" and (untested := rows.filter(support="untested")).height:
            yield f"There is too little data for a test{in_conditions(untested, rows)}."


def correlated(subject: str, other: str, unit: str) -> Claim:
    among = ", each among its own kind," if unit == "question" else ""
    figure = f"the rank correlation over {{units}} {unit}s{among} is"
    return Claim(f"{subject} {{}} with {other}", figure, RISES)


def concluded(tables: Tables, names: Iterable[str]) -> Named:
    """Each of these conclusions that the data allow, as a table of one row."""
    for name in names if "conclusions" in tables else ():
        if (rows := tables["conclusions"].filter(conclusion=name)).height:
            yield name, rows


def capitalised(sentence: str) -> str:
    return sentence[0].upper() + sentence[1:]


def whose(source: str) -> str:
    return _WHOSE.get(source, f"the number from “{source}”")


def with_interval(row: Row, value: str = "estimate") -> str:
    if row["ci_low"] is None:
        return decimal(row[value])
    # Beside a claim, an end that is rounded to 0 would seem to deny it.
    is_claimed, ends = row.get("clearly"), (row["ci_low"], row["ci_high"])
    low, high = (f"{end:.1g}" if is_claimed and abs(end) < 0.005 else decimal(end) for end in ends)
    return f"{decimal(row[value])} (95% interval {low} to {high})"


def limits(row: Row) -> Iterator[str]:
    """What a reader must know beside an estimate: how sure it is, and what it covers."""
    is_sampled = row["interval_from"] == "samples"
    if row.get("support") == "suggestive":
        jitter = ", or the move that any edit to a prompt causes" if is_sampled else ""
        yield f"Among all that this report tests, that could be chance{jitter}."
    if is_sampled:
        questions = row.get("questions") or row.get("units") or 1
        which = "that question" if questions == 1 else f"those {questions:,} questions"
        yield f"This was tested on the samples, and covers {which} alone, in these exact words."
    if names := row.get("left_out"):
        yield f"That leaves out {listing(short_names(names).values())}."


def share_of(row: Row, subject: str, noun: str) -> Iterator[str]:
    ends = f"95% interval {percent(row['ci_low'])} to {percent(row['ci_high'])}"
    yield f"{subject} in {row['cases']:,} of {row['out_of']:,} {noun}."
    yield f"That is {percent(row['estimate'])} ({ends})."
    yield from limits(row)


def label(row: Row, among: pl.DataFrame, names: Sequence[str] = CONDITION) -> str:
    """The row's values in those of the columns that vary, and its strategy if it has one."""
    shown = {name: row[name] for name in names if name in among and among[name].n_unique() > 1}
    if "model" in shown:
        shown["model"] = short_names(among["model"].unique())[row["model"]]
    if row.get("strategy", PLAIN.name) != PLAIN.name:
        shown["strategy"] = row["strategy"]
    return " · ".join(shown.values())


def extremes(rows: pl.DataFrame, value: str, among: pl.DataFrame, by: Sequence[str]) -> str:
    """Such as `runs from 0.10 (…) for a to 0.90 (…) for b`."""
    ends = rows.sort(value, maintain_order=True)[[0, -1]].to_dicts()
    least, most = (f"{with_interval(row, value)} for {label(row, among, by)}" for row in ends)
    if decimal(ends[0][value]) != decimal(ends[1][value]):
        return f"runs from {least} to {most}"
    return f"is {least}" if rows.height == 1 else f"is {decimal(ends[0][value])} for each"


def in_conditions(found: pl.DataFrame, among: pl.DataFrame) -> str:
    """Such as ` in 2 of 3 conditions`, and nothing where there is only one."""
    return f" in {found.height:,} of {among.height:,} conditions" if among.height > 1 else ""


def index_figure(
    name: str, title: str, rows: pl.DataFrame, by: Sequence[str], beside: str = "", note: str = ""
) -> Figure:
    """Each row's index with its interval. `beside` names a column to draw as a diamond."""
    chart = charts.intervals(labelled(rows, by), "index", INDEX_AXIS, INDEX_MARKS, beside)
    return Figure(name, title, chart, note)
