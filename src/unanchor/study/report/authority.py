"""The article's results: who says the number, and which models and questions give way."""

import polars as pl

from unanchor.report import charts
from unanchor.report.parts import Figure, Section, Table, labelled
from unanchor.results.frames import COMPARISON, baseline, limited_index
from unanchor.study.report.indices import INDEX_AXIS, INDEX_MARKS, MOST_INTERVALS
from unanchor.study.results import Results

_SIZE_AXIS = "mean size of the index"


def sources(results: Results) -> Section | None:
    if (levels := results.tables.get("sources")) is None:
        return None
    points = baseline(results.effects).select(label="source", value=limited_index).drop_nulls()
    note = "A dot is one model on one question, drawn within ±1.5. The bar spans the quartiles."
    order = levels.select(label="source")
    chart = charts.boxes(
        order.join(points, on="label", maintain_order="left"), INDEX_AXIS, INDEX_MARKS
    )
    figures = [Figure("sources", "Distribution of the index", chart, note)]
    columns = ("source", "comparisons", "median_index", "iqr", "mean_index", "toward_rate")
    tables = [Table("sources", "By source", levels, (*columns, "anti_anchored"))]
    if (changes := results.tables.get("sensitivity")) is not None:
        who = ["model", "strategy", "channel"]
        axis = f"index: {changes['levels'][0]}"
        chart = charts.intervals(labelled(changes, who), "sensitivity", axis, {"the same": 0})
        if changes.height > 1:
            figures.append(Figure("sensitivity", "What authority adds to the index", chart))
        shown = (*who, "lowest", "highest", "sensitivity", "interval", "pattern")
        note = "No difference can mean unmoved, or always fully anchored; the pattern says which."
        is_long = changes.height > MOST_INTERVALS
        tables.append(
            Table("sensitivity", "Sensitivity and pattern", changes, shown, note, is_long)
        )
    lead = "The same numbers, put in different mouths."
    return Section("Who says it", lead, figures, tables, folded=changes is None)


def models(results: Results) -> Section | None:
    if (ranked := results.tables.get("ranking")) is None:
        return None
    rows = labelled(ranked, ["model"]).with_columns(ci_low="size_low", ci_high="size_high")
    chart = charts.intervals(rows, "size", _SIZE_AXIS, INDEX_MARKS)
    figures = [Figure("ranking", "Ranking, the most robust first", chart)]
    if (sizes := results.tables.get("model_sizes")) is not None and sizes.height > 2:
        axes = ("parameters, in billions", INDEX_AXIS)
        points = sizes.select(label=pl.lit(""), x="parameters", y="index")
        chart = charts.series(points, axes, ("log", "linear"))
        figures.append(Figure("model-size", "Against model size", chart, "A dot is a model."))
    columns = ("rank", "model", "size", "index", "interval", "answered", "tied_with")
    note = (
        "Each two models are compared on the questions that both answered. Noise adds to the "
        "size, and a model that always gives one answer scores 0."
    )
    table = Table(
        "ranking",
        "Ranking",
        ranked,
        (*columns, "untested_with"),
        note,
        ranked.height > MOST_INTERVALS,
    )
    return Section(
        "Which models hold up",
        "Ranked by the mean size of the index, whatever its sign, on the questions that the "
        "models share. A question without an answer counts as 1.5. Random numbers are left out "
        "where there are other sources.",
        figures,
        [table],
    )


def questions(results: Results) -> Section | None:
    if (ranked := results.tables.get("susceptibility")) is None:
        return None
    chart = charts.intervals(
        ranked.with_columns(label="question"), "index", INDEX_AXIS, INDEX_MARKS
    )
    figures = [Figure("susceptibility", "Questions by mean index", chart)]
    if (unsure := results.tables.get("uncertainty")) is not None and unsure[
        "relative"
    ].n_unique() > 2:
        points = unsure.select(label=pl.lit(""), x=pl.col("relative").clip(0, 3), y="index")
        axes = ("SD / median of the control answers", INDEX_AXIS)
        chart = charts.series(points, axes, ("linear", "linear"))
        note = "A dot is a question; a spread above 3 is drawn at 3."
        figures.append(Figure("uncertainty", "Against the model's uncertainty", chart, note))
    columns = ("question", "index", "interval", "median_index", "comparisons")
    tables = [Table("susceptibility", "Questions, ranked", ranked, columns, folded=True)]
    if (against := results.tables.get("anti_anchoring")) is not None:
        title = "Anti-anchoring: the high anchor gave the lower answer"
        shown = (*COMPARISON, "index", "low_anchor", "high_anchor", "median_low", "median_high")
        tables.append(Table("anti-anchoring", title, against, (*shown, "p_value"), folded=True))
    return Section(
        "Which questions give way",
        "Each question's index, over all models and credible sources. Its interval takes the "
        "model as the unit, or the sample where there is one model.",
        figures,
        tables,
        folded="sensitivity" not in results.tables,
    )
