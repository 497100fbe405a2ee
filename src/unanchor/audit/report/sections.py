"""An audit's figures and tables."""

import polars as pl

from unanchor.audit.report.curves import curve_figures
from unanchor.audit.results import AuditResults
from unanchor.report import charts
from unanchor.report.columns import Column, Row
from unanchor.report.parts import Figure, Section, Table
from unanchor.wording import MISSING, percent


def _swing_interval(row: Row) -> str:
    low, high = row["swing_low"], row["swing_high"]
    return MISSING if high is None else f"{percent(low)} to {percent(high)}"


SWING = Column("swing", lambda row: percent(row["swing"]), ("swing",), False)
SWING_INTERVAL = Column("interval", _swing_interval, ("swing_low", "swing_high"), False)
_FIELD = Column("answer", lambda row: row["answer"], ("answer",), True)


def numbers_table(audit: AuditResults, *extras: str) -> Table:
    columns: list[str | Column] = ["name", _FIELD, SWING, SWING_INTERVAL, "noise"]
    columns += [*extras, "cases", "verdict"]
    return Table("numbers", "Numbers, by swing", audit.numbers, columns)


def flips_table(audit: AuditResults) -> Table:
    note = "A case counts once for each label that it changed to."
    columns = ("name", _FIELD, "from", "to", "cases")
    return Table("flips", "Decisions that flipped", audit.flips, columns, note)


def audit_sections(audit: AuditResults) -> list[Section]:
    flips = [flips_table(audit)] if audit.flips.height else []
    lead = "Each number was set to several values, with all else in the prompt left as it was."
    curves = Section("How the answer follows", lead, curve_figures(audit), flips)

    figures = []
    if (measured := audit.numbers.drop_nulls("swing")).height > 1:
        several = measured["answer"].n_unique() > 1
        rows = measured.select(
            label=pl.format("{} → {}", "name", "answer") if several else "name",
            swing=pl.col("swing") * 100,
            ci_low=pl.col("swing_low") * 100,
            ci_high=pl.col("swing_high") * 100,
        )
        marks = {"limit": audit.max_shift * 100} if audit.verdict else {"none": 0.0}
        chart = charts.intervals(rows, "swing", "swing, in %", marks)
        figures.append(Figure("shifts", "Each number's swing, with its interval", chart))
    tables = [numbers_table(audit, "shift", *(["index"] if audit.numbers["index"].count() else []))]
    if audit.cases.height:
        columns = [SWING if name == "swing" else name for name in audit.cases.columns]
        tables.append(Table("cases", "Every case", audit.cases, columns, folded=True))
    lead = (
        "The swing is the largest difference between the mean answers at two values, as a share of "
        "the unaltered answer, averaged over the cases. For a label it is the share of decisions "
        "that differ. Noise is the same measure between two identical calls. The shift compares "
        "only the lowest and the highest value, and has a sign."
    )
    every = Section("How far each number steers", lead, figures, tables)
    return [curves, every] if curves.figures else [every]
