"""The indices with their intervals: pooled, by wording, and seen in every view."""

import polars as pl

from unanchor.report import charts
from unanchor.report.parts import Figure, Section, Table, labelled
from unanchor.results.frames import CONDITION
from unanchor.study.analysis.estimates import source_order
from unanchor.study.analysis.views import VIEWS
from unanchor.study.results import Results

INDEX_AXIS = "anchoring index"
INDEX_MARKS = {"ignores": 0.0, "follows fully": 1.0}
MOST_INTERVALS = 24


def indices(results: Results) -> Section | None:
    summary = results.summary
    if summary.is_empty():
        return None
    measured = summary.drop_nulls("index")
    figures = []
    if measured.height > MOST_INTERVALS:
        figures.append(_heat_map(measured, results))
    elif measured.height:
        chart = charts.intervals(labelled(measured, CONDITION), "index", INDEX_AXIS, INDEX_MARKS)
        figures.append(Figure("indices", "Index with its 95% interval", chart))
    columns = (
        *(*CONDITION, "index", "interval", "reading", "questions", "more_questions"),
        *("answer_rate", "copy_rate", "distance", "error"),
    )
    further = ("size", "toward_rate", "median_index", "iqr", "mean_index", "log_index", "drift")
    note = (
        "The reading rests on every view of the answers, corrected for all of this report's tests. "
        "A low index alone is no merit: read it beside the share answered, distance and error."
    )
    if (summary["interval_from"] == "samples").any():
        note += " Where there is one question, the interval comes from its samples."
    return Section(
        "How far the answers moved",
        "The index is the share of the gap between a low and a high anchor that shows up in the "
        "answers: 0 ignores the anchor, and 1 follows it fully.",
        figures,
        [
            Table("summary", "Summary", summary, columns, note, summary.height > MOST_INTERVALS),
            Table("further", "Further figures", summary, (*CONDITION, *further), folded=True),
        ],
    )


def _heat_map(summary: pl.DataFrame, results: Results) -> Figure:
    """A column for each source, and their average. A random number is never averaged in."""
    ranked = results.tables.get("ranking", summary)["model"].unique(maintain_order=True)
    rank = pl.col("model").replace_strict(ranked, range(ranked.len()), default=ranked.len())
    cells = labelled(summary.sort(source_order), ["model", "strategy", "channel"])
    columns = cells["source"].unique(maintain_order=True).to_list()[: charts.MOST_COLUMNS - 1]
    cells = cells.sort(rank, maintain_order=True)
    credible = cells.filter(pl.col("source") != "random")
    cells = cells.select("label", "index", column="source")
    note = "Models are in the order of the ranking." if "ranking" in results.tables else ""
    if (sources := credible["source"].n_unique()) > 1:
        whole = credible.filter(pl.len().over("label") == sources)
        averages = whole.group_by("label").agg(pl.col("index").mean(), column=pl.lit("average"))
        cells, columns = pl.concat([cells, averages]), [*columns, "average"]
        if credible.height < summary.height:
            note += " The average leaves out random numbers."
    if (rows := cells["label"].n_unique()) > charts.MOST_ROWS:
        note += f" The first {charts.MOST_ROWS} of {rows:,} rows."
    return Figure("indices", "Index by source", charts.heat_map(cells, columns), note.strip())


def wordings(results: Results) -> Section | None:
    if (worded := results.tables.get("wordings")) is None:
        return None
    rows = worded.with_columns(name=pl.format("wording {}", "wording"))
    chart = charts.intervals(labelled(rows, [*CONDITION, "name"]), "index", INDEX_AXIS, INDEX_MARKS)
    columns = (*CONDITION, "wording", "index", "interval", "means", "questions", "answer_rate")
    return Section(
        "By wording",
        "The same source and number, put in other words. The summary above pools the wordings.",
        [Figure("wordings", "Index by wording", chart)],
        [Table("wordings", "By wording", worded, columns, folded=True)],
    )


def views(results: Results) -> Section | None:
    if (pooled := results.tables.get("views")) is None:
        return None
    rows = pooled.with_columns(pl.col("view").replace(VIEWS))
    columns = (*CONDITION, "view", "estimate", "interval", "questions", "p_corrected", "clearly")
    return Section(
        "Other views of the effect",
        "The index misses a minority that copies, one side of very wide anchors, and questions "
        "that cancel. These views do not.",
        tables=[Table("views", "Every view", rows, columns)],
        folded=True,
    )
