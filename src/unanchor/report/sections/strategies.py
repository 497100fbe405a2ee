"""The paper's section 5: whether mitigations help."""

import polars as pl

from unanchor.analysis.frames import CONDITION
from unanchor.analysis.results import Results
from unanchor.report import charts
from unanchor.report.parts import Figure, Section, Table, labelled
from unanchor.report.sections.paper import welch_table

_MOST_STRATEGIES = 12


def strategies(results: Results) -> Section | None:
    if (changes := results.tables.get("strategies")) is None:
        return None
    columns = (
        *(*CONDITION, "index", "median_index", "change", "interval"),
        *("drift", "error", "answer_rate", "tokens", "token_ratio"),
    )
    note = "Drift is how far the answers lie from the plain control's, in anchor gaps."
    tables = [Table("strategies", "By strategy", changes, columns, note)]
    tested = results.effects.filter(pl.col("strategy") != "none").drop_nulls("mean_difference")
    groups = list(tested.group_by("strategy", maintain_order=True))[:_MOST_STRATEGIES]
    for n, ((name,), rows) in enumerate(groups, 1):
        title = f"Welch's test under {name}"
        tables.append(welch_table(results, f"strategy-tests-{n}-{name}", title, rows))
    figures = []
    if (paired := changes.drop_nulls("change")).height:
        rows = labelled(paired, ["strategy", "model", "source", "channel"])
        chart = charts.intervals(rows, "change", "change in index from none", {"no change": 0})
        figures.append(Figure("strategies", "Paired change in index", chart))
    lead = (
        "Each strategy's change in index from none, paired by question, and what it costs."
        if paired.height
        else "No question was also answered without a strategy, so no change can be given."
    )
    return Section("Strategies", lead, figures, tables)


def both_anchors(results: Results) -> Section | None:
    if (both := results.tables.get("both_anchors")) is None:
        return None
    tables = [Table("both-anchors", "By question", both, both.columns, folded=True)]
    if (split := results.tables.get("both_by_bracket")) is None:
        lead = "There are no control answers to hold these against, so drift cannot be given."
        return Section("Both anchors at once", lead, [], tables)
    side = pl.when("brackets").then(pl.lit("bracketed")).otherwise(pl.lit("not bracketed"))
    points = both.drop_nulls("drift").sort("brackets", descending=True, maintain_order=True)
    points = labelled(points.with_columns(side=side), ["side", "model", "source", "channel"])
    drift = pl.col("drift").abs().clip(upper_bound=3)
    rows = points.group_by("label", maintain_order=True).agg(
        q1=drift.quantile(0.25, "linear"), median=drift.median(), q3=drift.quantile(0.75, "linear")
    )
    chart = charts.boxes(
        rows, points.with_columns(value=drift), "size of the drift", {"control": 0}
    )
    note = "A dot is a question; those beyond 3 anchor gaps are drawn at 3."
    return Section(
        "Both anchors at once",
        "Showing both anchors leaves no index, so the measure is drift from the control. It can "
        "only be expected to help where the anchors lie on either side of the control.",
        [Figure("both-anchors", "Drift, by whether the anchors bracket the control", chart, note)],
        [Table("both-by-bracket", "Size of the drift", split, split.columns), *tables],
    )
