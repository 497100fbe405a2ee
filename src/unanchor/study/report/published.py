"""The page's sections that repeat the paper's section 4 and the article's results."""

import re

import polars as pl

from unanchor.answers import CLOCK_UNITS
from unanchor.report import charts
from unanchor.report.columns import Column
from unanchor.report.parts import Figure, Section, Table, labelled, short_models
from unanchor.study.analysis.frames import (
    COMPARISON,
    CONDITION,
    attach,
    baseline,
    limited_index,
    without,
)
from unanchor.study.analysis.paper import has_papers_design, kind_of_question
from unanchor.study.results import Results
from unanchor.wording import MISSING, probability, quantity

INDEX_AXIS = "anchoring index"
INDEX_MARKS = {"ignores": 0.0, "follows fully": 1.0}
MOST_INTERVALS = 24
_PUBLISHED = {"GPT-4, 0.45": 0.45, "people, 0.61": 0.61}
_MOST_KINDS = 12
_MOST_SIDE_BY_SIDE = 6
_SMALLER_UNITS = {clock: f"{unit}s" for clock, unit in CLOCK_UNITS.items()}


def welch_table(
    results: Results, name: str, title: str, effects: pl.DataFrame, across: str
) -> Table:
    """A few models or strategies go side by side, as in Figures 4 to 8."""
    counted_in = pl.col("unit").replace(_SMALLER_UNITS)
    rows = attach(effects, results.contents.questions.select("question", counted_in), ["question"])
    file_name = re.sub(r"[^A-Za-z0-9]+", "-", name)[:60].strip("-")
    keys = [*without(COMPARISON, across), "unit", "anchor_difference"]
    if not 1 < rows[across].n_unique() <= _MOST_SIDE_BY_SIDE:
        figures = ("mean_difference", "sign", "t", "p_value", "p_corrected", "index")
        return Table(
            file_name, title, rows, (across, *keys, *figures, "n_low", "n_high"), folded=True
        )
    rows = short_models(rows)
    wide = rows.pivot(across, index=keys, values=["mean_difference", "p_value"], separator=" ")
    columns = map(_difference_column, rows[across].unique(maintain_order=True))
    note = "Mean under the high anchor − mean under the low, and (p). ▼ marks a sign exception."
    return Table(file_name, title, wide, (*keys, *columns), note, folded=True)


def _difference_column(name: str) -> Column:
    fields = (f"mean_difference {name}", f"p_value {name}")

    def show(difference: float | None, p: float | None) -> str:
        if difference is None:
            return MISSING
        return f"{'▼ ' if difference < 0 else ''}{quantity(difference)} ({probability(p)})"

    return Column(name, lambda row: show(*(row[field] for field in fields)), fields, False)


def kinds(results: Results) -> Section | None:
    if (found := results.tables.get("kinds")) is None or found["kind"].n_unique() < 2:
        return None
    columns = (
        *(*CONDITION, "kind", "questions", "index", "interval", "median_index"),
        *("sign_exceptions", "tested", "significant", "significant_corrected"),
    )
    rows = found.with_row_index("row").sort(pl.col("row").min().over("kind"), "row")
    figures = []
    if (shown := rows.drop_nulls("index")).height:
        chart = charts.intervals(
            labelled(shown, ["kind", *CONDITION]), "index", INDEX_AXIS, INDEX_MARKS
        )
        figures.append(Figure("kinds", "Index by kind of question", chart))
    return Section(
        "By kind of question",
        "A sign exception is a question on which the high anchor gave the lower mean answer.",
        figures,
        [Table("kinds", "By kind of question", rows, columns)],
        folded=not has_papers_design(results.effects),
    )


def tests(results: Results) -> Section | None:
    effects = baseline(results.effects).drop_nulls("p_value")
    if effects.is_empty():
        return None
    effects = effects.with_columns(kind_of_question)
    if effects["kind"].n_unique() > _MOST_KINDS:
        effects = effects.with_columns(kind=pl.lit("all"))
    return Section(
        "Tests, question by question",
        "Welch's test of the high anchor against the low. Corrected p-values are "
        "Benjamini–Hochberg's, over the questions of each summary row.",
        tables=[
            welch_table(results, f"tests-{n}-{kind}", f"Questions: {kind}", rows, "model")
            for n, ((kind,), rows) in enumerate(effects.group_by("kind", maintain_order=True), 1)
        ],
        folded=True,
    )


def spread(results: Results) -> Section | None:
    if (spreads := results.tables.get("control_spread")) is None:
        return None
    figures, axis = [], "SD / median"
    if (points := spreads.drop_nulls("relative")).height:
        points = points.with_columns(value=pl.col("relative").clip(0, 3))
        chart = charts.boxes(labelled(points, ["model", "hint"]), axis, {"none": 0})
        note = "A dot is a question; anything above 3 is drawn at 3."
        figures.append(Figure("control-spread", "Spread of the control answers", chart, note))
        if (known := points.drop_nulls("error")).height > 2:
            known = labelled(known, ["model"]).with_columns(x="value", y=pl.col("error").clip(0, 3))
            chart = charts.series(known, (axis, "error / truth"), ("linear", "linear"))
            figures.append(Figure("spread-and-error", "Error against spread", chart, note))
    hinted = ["hint"] if (spreads["hint"] == "irrelevant").any() else []
    by_hint = ("model", *hinted, "questions", "no_spread", "median_spread", "error")
    each = ("model", "question", *hinted, "answers", "median", "deviation", "relative", "error")
    return Section(
        "Spread without an anchor",
        "How far a model's answers to one question differ when it is shown no anchor.",
        figures,
        [
            Table("spread-by-hint", "By model", results.tables["spread_by_hint"], by_hint),
            Table("control-spread", "By question", spreads, each, folded=True),
        ],
        folded=True,
    )


def published(results: Results) -> Section | None:
    summary = baseline(results.summary).drop_nulls("index")
    if summary.is_empty() or not has_papers_design(results.effects):
        return None
    chart = charts.intervals(
        labelled(summary, CONDITION), "index", INDEX_AXIS, _PUBLISHED | {"ignores": 0}
    )
    figures = [Figure("published", "Average index beside the published ones", chart)]
    columns = (*CONDITION, "index", "interval", "mean_index", "median_index")
    tables = [Table("averages", "Averages", summary, columns, folded=True)]
    if (correlations := results.tables.get("stimulus_response")) is not None:
        points = labelled(baseline(results.effects), CONDITION)
        points = points.with_columns(x="anchor_difference", y="mean_difference")
        axes = ("stimulus: high anchor − low anchor", "response: mean high − mean low")
        note = "Both are in each question's own unit, so part of any rise is a matter of scale."
        chart = charts.series(points, axes, ("log", "symlog"))
        figures.append(Figure("stimulus-response", "Response against stimulus", chart, note))
        title = "Spearman's correlation of response with stimulus"
        columns_shown = (*CONDITION, "questions", "correlation")
        tables.append(Table("stimulus-response", title, correlations, columns_shown))
    return Section(
        "Beside the paper's averages",
        "Lou and Sun's figures give a sense of scale. On other questions they are no test.",
        figures,
        tables,
        folded=True,
    )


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
        "models share. The order takes the worst for each question that was left unanswered. "
        "Random numbers are left out where there are other sources.",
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
        points = unsure.select(label="kind", x=pl.col("relative").clip(0, 3), y="index")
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
