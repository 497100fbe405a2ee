"""The article's four results."""

import polars as pl

from unanchor.analysis.frames import INDEX_LIMIT, baseline, limited_index
from unanchor.analysis.results import Results
from unanchor.report import charts
from unanchor.report.parts import Figure, Section, Table, labelled
from unanchor.report.sections.indices import INDEX_AXIS, INDEX_MARKS, model_heat_map
from unanchor.wording import count, decimal

_NO_INTERVAL = {"ci_low": pl.lit(None, pl.Float64), "ci_high": pl.lit(None, pl.Float64)}


def sources(results: Results) -> Section | None:
    if (levels := results.tables.get("sources")) is None:
        return None
    points = baseline(results.effects).select(label="source", value=limited_index).drop_nulls()
    rows = levels.with_columns(label="source", median="median_index").with_columns(
        pl.col("q1", "median", "q3").clip(-INDEX_LIMIT, INDEX_LIMIT)
    )
    note = "A dot is one model on one question, drawn within ±1.5. The bar spans the quartiles."
    chart = charts.boxes(rows, points, INDEX_AXIS, INDEX_MARKS)
    figures = [Figure("sources", "Distribution of the index", chart, note)]
    columns = ("source", "comparisons", "median_index", "iqr", "mean_index", "toward_rate")
    tables = [Table("sources", "By source", levels, (*columns, "anti_anchored"))]
    if (changes := results.tables.get("sensitivity")) is not None:
        who = ["model", "strategy", "channel"]
        axis = f"index: {changes['levels'][0]}"
        chart = charts.intervals(labelled(changes, who), "sensitivity", axis, {"the same": 0})
        figures.append(Figure("sensitivity", "Authority sensitivity, paired by question", chart))
        shown = (*who, "lowest", "highest", "sensitivity", "interval", "pattern")
        note = "No difference can mean unmoved, or always fully anchored; the pattern says which."
        tables.append(Table("sensitivity", "Authority sensitivity", changes, shown, note))
    medians = (f"{decimal(m)} for {s}" for s, m in levels["source", "median_index"][:6].iter_rows())
    return Section("Who says it", f"The median index is {', '.join(medians)}.", figures, tables)


def models(results: Results) -> Section | None:
    if (ranked := results.tables.get("ranking")) is None:
        return None
    chart = charts.intervals(labelled(ranked, ["model"]), "index", INDEX_AXIS, INDEX_MARKS)
    first = ranked.row(0, named=True)
    tied = first["tied_with"]
    peers = (
        f"cannot be told from rank{'s' * (not tied.isdigit())} {tied}" if tied else "stands apart"
    )
    columns = ("rank", "model", "index", "interval", "questions", "tied_with")
    note = (
        "Ranked by distance from 0, averaged over channels and sources, leaving out random numbers "
        "where there are others. Pairs are told apart by paired t-tests over questions, with the "
        "Benjamini–Hochberg correction. A model that always gives one answer also scores 0."
    )
    return Section(
        "Which models hold up",
        f"{first['model']} has the index nearest to 0 ({decimal(first['index'])}), and {peers}.",
        [
            model_heat_map(baseline(results.summary).drop_nulls("index"), "models"),
            Figure("ranking", "Ranking", chart),
        ],
        [Table("ranking", "Ranking", ranked, columns, note)],
    )


def questions(results: Results) -> Section | None:
    if (ranked := results.tables.get("susceptibility")) is None:
        return None
    rows = ranked.with_columns(label="question", **_NO_INTERVAL)
    chart = charts.intervals(rows, "index", INDEX_AXIS, INDEX_MARKS)
    tables = [Table("susceptibility", "Questions, ranked", ranked, ranked.columns, folded=True)]
    if (against := results.tables.get("anti_anchoring")) is not None:
        title = "Anti-anchoring: the high anchor gave the lower answer"
        tables.append(Table("anti-anchoring", title, against, against.columns))
    scope = ", over all strategies" * (results.effects["strategy"].n_unique() > 1)
    return Section(
        "Which questions give way",
        f"“{ranked['question'][0]}” moved most and “{ranked['question'][-1]}” least. The index was "
        f"below zero in {count(0 if against is None else against.height, 'comparison')}{scope}.",
        [Figure("susceptibility", "Questions by mean index", chart)],
        tables,
    )
