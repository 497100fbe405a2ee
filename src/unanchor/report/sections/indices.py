"""The indices with their intervals."""

import polars as pl

from unanchor.analysis.authority import source_order
from unanchor.analysis.frames import CONDITION, limited_index
from unanchor.analysis.results import Results
from unanchor.report import charts
from unanchor.report.parts import Figure, Section, Table, labelled

INDEX_AXIS = "anchoring index"
INDEX_MARKS = {"ignores": 0.0, "follows fully": 1.0}
_MOST_INTERVALS = 24


def indices(results: Results) -> Section | None:
    summary = results.summary
    if summary.is_empty():
        return None
    measured = summary.drop_nulls("index")
    figures = []
    if measured.height > _MOST_INTERVALS:
        figures.append(model_heat_map(measured, "indices"))
    elif measured.height:
        chart = charts.intervals(labelled(measured, CONDITION), "index", INDEX_AXIS, INDEX_MARKS)
        figures.append(Figure("indices", "Index with its 95% interval", chart))
    columns = (
        *(*CONDITION, "index", "interval", "reading", "questions", "more_questions"),
        *("answer_rate", "drift", "error"),
    )
    further = ("toward_rate", "copy_rate", "median_index", "iqr", "mean_index", "log_index")
    notes = ["A low index alone is no merit: read it beside the share answered, drift and error."]
    if (summary["interval_from"] == "samples").any():
        notes.append("Where there is one question, the interval comes from its samples.")
    if (summary["deviation"] == 0).any():
        notes.append(
            "An interval of no width means that every question gave the same index; other "
            "questions might not."
        )
    folded = summary.height > _MOST_INTERVALS
    return Section(
        "How far the answers moved",
        "The index is the share of the gap between a low and a high anchor that shows up in the "
        "answers: 0 ignores the anchor, and 1 follows it fully.",
        figures,
        [
            Table("summary", "Summary", summary, columns, " ".join(notes), folded),
            Table("further", "Further figures", summary, (*CONDITION, *further), folded=True),
        ],
    )


def model_heat_map(summary: pl.DataFrame, name: str) -> Figure:
    cells = labelled(labelled(summary, ["source"], "column"), ["model", "strategy", "channel"])
    credible = limited_index.filter(pl.col("source") != "random").mean()
    distance = credible.fill_null(limited_index.mean()).abs().over("label")
    cells = cells.sort(distance, source_order(), maintain_order=True)
    rows = cells["label"].n_unique()
    note = f"The first {charts.MOST_ROWS} of {rows:,} rows." if rows > charts.MOST_ROWS else ""
    return Figure(name, "Index by source, the most robust first", charts.heat_map(cells), note)
