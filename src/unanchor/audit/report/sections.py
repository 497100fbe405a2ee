"""An audit's figures and tables."""

from functools import partial

import polars as pl

from unanchor.audit.gate.sentences import swing_text
from unanchor.audit.record import UNALTERED, NumberRecord
from unanchor.audit.results import AuditResults
from unanchor.report import charts
from unanchor.report.columns import Column, Row
from unanchor.report.parts import Figure, Section, Table
from unanchor.wording import MISSING, percent, quantity

_MOST_CURVES = 8
_UNGATED_CURVES = 3
_MOST_LINES = 40
_TOGETHER = 5  # the probes that move all the figures of a text as one
_LEAST_FLIPS_SHOWN = 20  # percent, so that one flip does not fill the chart
_CLOSE_TOGETHER = 1.5  # the largest of the cases' values, as a multiple of the smallest
_LARGEST_RATIO = 4  # a wild reply would flatten every other line


def _share_column(heading: str, *names: str, in_units: bool = False) -> Column:
    """Shows one share of the yardstick or an interval, in percent or in the answer's own unit."""

    def show(row: Row) -> str:
        ends = (swing_text(row[name], row["yardstick"] if in_units else None) for name in names)
        return MISSING if row[names[-1]] is None else " to ".join(ends)

    return Column(heading, show, names, False)


SWING = _share_column("swing", "swing")
SWING_INTERVAL = _share_column("interval", "swing_low", "swing_high")
_FIELD = Column("answer", lambda row: row["answer"], ("answer",), True)
_GROUP = Column("prompt", lambda row: row["group"] or MISSING, ("group",), True)
_HOLDS = Column("holds", lambda row: "yes" if row["holds"] else "no", ("holds",), True)
_EVIDENCE = Column(
    "what that means",
    lambda row: row["meaning"] if row["holds"] else f"{row['detail']} {row['remedy']}",
    ("meaning", "detail", "remedy"),
    True,
)


def numbers_table(audit: AuditResults, *, is_full: bool = False) -> Table:
    # The verdict comes early, where a phone shows it without scrolling.
    columns: list[str | Column] = ["name", "verdict", _GROUP, _FIELD]
    share = partial(_share_column, in_units=bool(audit.replies.record.tolerance))
    columns += [share("swing", "swing"), share("interval", "swing_low", "swing_high")]
    columns += [share("noise", "noise"), *([share("shift", "shift")] if is_full else [])]
    columns += ["index", "cases"] if is_full and audit.numbers["index"].count() else ["cases"]
    return Table("numbers", "Numbers, by swing", audit.numbers, columns)


def controls_table(audit: AuditResults) -> Table:
    controls = audit.controls.sort("holds", maintain_order=True)
    is_detail = audit.verdict == "fail" or not audit.failed_controls
    title = f"Controls: {controls['holds'].sum()} of {controls.height} hold"
    return Table("controls", title, controls, ["control", _HOLDS, _EVIDENCE], folded=is_detail)


def row_titles(numbers: pl.DataFrame) -> list[str]:
    """A name for each row, with its answer and its prompt where there are several."""
    names_answer = numbers["answer"].n_unique() > 1
    return [
        name + f" on {answer}" * names_answer + f" in {group}" * bool(group)
        for name, answer, group in numbers["name", "answer", "group"].iter_rows()
    ]


def of_row(audit: AuditResults, frame: pl.DataFrame, row: Row) -> pl.DataFrame:
    """The rows of `audit.cases` or `audit.probes` that lie behind a row of `audit.numbers`."""
    frame, groups = frame.filter(name=row["name"], field=row["answer"]), audit.replies.record.groups
    if row["group"]:
        return frame.filter(pl.col("case").replace(groups) == row["group"])
    return frame


def flips_table(audit: AuditResults) -> Table:
    note = "A case counts once for each label that it changed to."
    columns = ("name", _FIELD, "from", "to", "cases")
    return Table("flips", "Decisions that flipped", audit.flips, columns, note)


def audit_sections(audit: AuditResults) -> list[Section]:
    flips = [flips_table(audit)] if audit.flips.height else []
    lead = "Each number was set to several values. Any copies of it moved with it."
    curves = Section("How the answer follows", lead, _curve_figures(audit), flips)

    figures = []
    if (measured := audit.numbers.drop_nulls("swing")).height > 1:
        ends = {"swing": "swing", "ci_low": "swing_low", "ci_high": "swing_high"}
        percents = {name: pl.col(source) * 100 for name, source in ends.items()}
        rows = measured.select(label=pl.Series(row_titles(measured)), **percents)
        marks = {"limit": audit.max_shift * 100} if audit.verdict else {"none": 0.0}
        chart = charts.intervals(rows, "swing", "swing, in %", marks)
        figures.append(Figure("shifts", "Each number's swing, with its interval", chart))
    tables = [numbers_table(audit, is_full=True)]
    if audit.cases.height:
        columns = [SWING if name == "swing" else name for name in audit.cases.columns]
        tables.append(Table("cases", "Every case", audit.cases, columns, folded=True))
    lead = (
        "The swing is how far the answer moves between two bands of the number's values, as a "
        "share of the yardstick: the answer's size or its spread between cases, whichever is "
        "smaller. For a label it is the share of decisions that change. Noise is how far one "
        "reply strays by itself. The shift compares the lowest band with the highest, and has a "
        "sign."
    )
    if tolerance := audit.replies.record.tolerance:
        lead += f" Here, {percent(audit.max_shift)} is the tolerance of {quantity(tolerance)}."
    every = Section("How far each number steers", lead, figures, tables)
    lead = "A flat result can also mean that the experiment did not work, so a pass needs them all."
    controls = Section("What a pass must show", lead, tables=[controls_table(audit)])
    is_in_the_way = audit.verdict == "inconclusive" and bool(audit.failed_controls)
    ordered = [controls, curves, every] if is_in_the_way else [curves, every, controls]
    return [each for each in ordered if each.figures or any(t.frame.height for t in each.tables)]


def _curve_figures(audit: AuditResults) -> list[Figure]:
    """For each gated number; without a gate, for those that swing the most."""
    rows = audit.numbers.drop_nulls("swing")
    rows = rows.drop_nulls("verdict")[:_MOST_CURVES] if audit.verdict else rows[:_UNGATED_CURVES]
    records = {judgement.number.name: judgement.number for judgement in audit.judgements}
    figures = []
    for n, row in enumerate(rows.iter_rows(named=True), 1):
        if (probes := of_row(audit, audit.probes, row)).height:
            chart, note = _curve(records[row["name"]], probes)
            title = f"{row['answer']} against {row['name']}"
            title += f", in {row['group']}" if row["group"] else ""
            figures.append(Figure(f"curve-{n}", title, chart, note))
    return figures


def _curve(number: NumberRecord, probes: pl.DataFrame) -> tuple[charts.Chart, str]:
    if not number.is_single:
        probes = probes.filter(pl.col("probe") < _TOGETHER)
    x, x_title = _axis(probes, "value", "the number")
    is_label = probes["label"].count() > 0
    if is_label:
        y, y_title = (pl.col("label") != _unaltered("label")) * 100.0, "% of decisions changed"
    else:
        y, y_title = _axis(probes, "answer", "the answer")
    points = probes.select("case", "probe", x=x, y=y).drop_nulls()
    mean = points.group_by("probe").agg(pl.mean("x", "y")).sort("x")
    cases = points["case"].unique(maintain_order=True)
    if is_label or len(cases) == 1:
        top = _LEAST_FLIPS_SHOWN if is_label else 0
        return charts.curves(points.clear(), mean, (x_title, y_title), top), ""
    shown = points.filter(pl.col("case").is_in(cases[:_MOST_LINES].to_list()))
    note = "Thin lines are single cases, and the thick one is their mean."
    return charts.curves(shown, mean, (x_title, y_title)), note


def _axis(probes: pl.DataFrame, column: str, noun: str) -> tuple[pl.Expr, str]:
    """Cases differ in size, so each is drawn against its own unaltered value."""
    own, unaltered = pl.col(column), _unaltered(column)
    if probes["case"].n_unique() == 1:
        return own, noun
    sizes = probes.select(unaltered).to_series().drop_nulls().to_list()
    # As a percentage, a move in years or in an exchange rate would look like none.
    if not sizes or min(sizes) <= 0 or max(sizes) < _CLOSE_TOGETHER * min(sizes):
        return own - unaltered, f"change in {noun}"
    ratio = own / unaltered
    ratio = ratio.clip(-_LARGEST_RATIO, _LARGEST_RATIO) if column == "answer" else ratio
    return ratio * 100, f"{noun}, in % of the unaltered one"


def _unaltered(column: str) -> pl.Expr:
    return pl.col(column).filter(pl.col("probe") == UNALTERED).first().over("case")
