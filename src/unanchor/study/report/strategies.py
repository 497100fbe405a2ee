"""The paper's section 5: whether mitigations help."""

import polars as pl

from unanchor.report import charts
from unanchor.report.parts import Figure, Section, Table, labelled
from unanchor.results.frames import COMPARISON, CONDITION, INDEX_LIMIT, without
from unanchor.study.report.paper import welch_table
from unanchor.study.results import Results

_WHERE = without(CONDITION, "strategy")


def strategies(results: Results) -> Section | None:
    if (changes := results.tables.get("strategies")) is None:
        return None
    columns = (
        *(*CONDITION, "index", "change", "interval", "outcome"),
        *("distance", "error", "answer_rate", "tokens", "token_ratio"),
    )
    note = "Distance is how far the anchored answers lie from the plain control's, in anchor gaps."
    tables = [Table("strategies", "By strategy", changes, columns, note)]
    if (tested := results.effects.drop_nulls("p_value"))["strategy"].n_unique() > 1:
        title = "Welch's test under each strategy"
        tables.append(welch_table(results, "strategy-tests", title, tested, "strategy"))
    if (paired := changes.drop_nulls("change")).is_empty():
        lead = "No change in index can be given: no question has one both with and without."
        return Section("Strategies", lead, [], tables, folded=True)
    rows = labelled(paired, ["strategy", *_WHERE])
    chart = charts.intervals(rows, "change", "change in index from none", {"no change": 0})
    lead = "Each strategy's change in index from none, paired by question, and what it costs."
    return Section("Strategies", lead, [Figure("strategies", "Change in index", chart)], tables)


def both_anchors(results: Results) -> Section | None:
    """Figure 9."""
    if (both := results.tables.get("both_anchors")) is None:
        return None
    columns = (*without(COMPARISON, "strategy"), "low_anchor", "high_anchor", "brackets")
    answers = ("median_low", "median_high", "median_both", "median_plain", "distance")
    under = both["one_under"].drop_nulls()
    note = f"The answers with one anchor are those under {under[0]}." if under.len() else ""
    tables = [Table("both-anchors", "By question", both, (*columns, *answers), note, folded=True)]
    if (distances := results.tables.get("distances")) is not None:
        shown = (*_WHERE, "among", "questions", "with_one", "with_both", "change", "interval")
        title = f"Distance from the control, in anchor gaps, each limited to {INDEX_LIMIT}"
        tables.insert(0, Table("distances", title, distances, (*shown, "clearly")))
    return Section(
        "Both anchors at once",
        "Showing both anchors leaves no index, so the measure is the distance from the answer with "
        "no anchor. Help can only be expected where the anchors bracket that answer.",
        _places(both, note),
        tables,
    )


def _places(both: pl.DataFrame, note: str) -> list[Figure]:
    low, high = pl.col("low_anchor"), pl.col("high_anchor")
    names = {
        "median_low": "one anchor",
        "median_high": "one anchor",
        "median_both": "both anchors",
        "median_plain": "no anchor",
    }
    rows = both.sort("brackets", descending=True, nulls_last=True, maintain_order=True)
    points = (
        labelled(rows, ["question", *_WHERE])
        .with_columns(((pl.col(list(names)) - low) / (high - low)).clip(-2, 3))
        .unpivot(list(names), index="label", variable_name="series")
        .with_columns(pl.col("series").replace(names))
        .drop_nulls("value")
    )
    if points.is_empty():
        return []
    chart = charts.dots(
        points, "median answer, in anchor gaps", {"low anchor": 0, "high anchor": 1}
    )
    note = f"Answers beyond two gaps from an anchor are drawn there. {note}".strip()
    return [Figure("both-anchors", "With one anchor, with both and with none", chart, note)]
