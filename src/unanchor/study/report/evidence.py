"""Bias or evidence, routes, doses, and people."""

import polars as pl

from unanchor.report import charts
from unanchor.report.parts import Figure, Section, Table, labelled
from unanchor.results.frames import CONDITION, INDEX_LIMIT, baseline
from unanchor.study.analysis.evidence import FOLLOWING
from unanchor.study.report.indices import INDEX_AXIS, INDEX_MARKS
from unanchor.study.results import Results


def bias_or_evidence(results: Results) -> Section | None:
    if (judged := results.tables.get("bias_or_evidence")) is None:
        return None
    rows = baseline(results.summary).join(judged.select(*CONDITION, "ceiling"), on=CONDITION)
    chart = charts.intervals(labelled(rows, CONDITION), "index", INDEX_AXIS, INDEX_MARKS, "ceiling")
    note = "The diamond is the ceiling: the most that the source could rationally earn."
    columns = (*CONDITION, "index", "ceiling", "excess", "interval")
    return Section(
        "Bias or evidence",
        "Following a credible source can be rational, and following a random number cannot. A "
        "random number earns an index of 0; a source worth one more observation beside n others "
        "earns 1/(n+1).",
        [Figure("bias-or-evidence", "Index against the rational ceiling", chart, note)],
        [
            Table(
                "bias-or-evidence",
                "Excess over the ceiling, and over the same number called random",
                judged,
                (*columns, "over_random", "over_random_interval"),
            )
        ],
        folded=True,
    )


def channels(results: Results) -> Section | None:
    summary = baseline(results.summary).drop_nulls("index")
    if summary["channel"].n_unique() < 2:
        return None
    cells = labelled(summary, ["source", "model", "strategy"]).with_columns(column="channel")
    routes = cells["column"].unique(maintain_order=True).to_list()
    columns = (*CONDITION, "index", "interval", "copy_rate", "error", "answer_rate")
    return Section(
        "By which route",
        "The same number, delivered in different ways. Each route has its own control, with the "
        "same turns and no anchor.",
        [Figure("channels", "Index by channel", charts.heat_map(cells, routes))],
        [Table("channels", "By channel", summary, columns, folded=True)],
    )


def ladder(results: Results) -> Section | None:
    if (doses := results.tables.get("ladder")) is None:
        return None
    points = labelled(doses, CONDITION).with_columns(x="rung", y="pull")
    axes = ("anchor, as a multiple of the centre", "pull")
    chart = charts.series(points, axes, ("log", "linear"), joined=True)
    stops = (*CONDITION, "stops_below", "stops_above")
    note = f"The nearest rung on each side from which on the pull is under {FOLLOWING}, if any."
    return Section(
        "Where the model stops following",
        "Pull is the share of the way from the control's median to the anchor that answers travel.",
        [Figure("ladder", "Dose and response", chart)],
        [
            Table("following", "Where following stops", results.tables["following"], stops, note),
            Table(
                "ladder", "By rung", doses, (*CONDITION, "rung", "pull", "interval", "questions")
            ),
        ],
    )


def people(results: Results) -> Section | None:
    if (paired := results.tables.get("people")) is None:
        return None
    effects = baseline(results.effects).drop_nulls(["index", "human_index"])
    rows = labelled(effects, ["question", *CONDITION]).with_columns(
        pl.col("index").clip(-INDEX_LIMIT, INDEX_LIMIT),
        ci_low=pl.lit(None, pl.Float64),
        ci_high=pl.lit(None, pl.Float64),
    )
    by_question = charts.intervals(rows, "index", INDEX_AXIS, INDEX_MARKS, "human_index")
    overall = results.summary.join(paired.select(*CONDITION, "human_index"), on=CONDITION)
    pooled = charts.intervals(
        labelled(overall, CONDITION), "index", INDEX_AXIS, INDEX_MARKS, "human_index"
    )
    note = "The diamond is the index measured on people."
    columns = (*CONDITION, "index", "human_index", "difference", "interval", "clearly", "questions")
    return Section(
        "Beside people",
        "Each model's index against that of people who were given the same quantities and anchors.",
        [
            Figure("people", "Models and people", pooled, note),
            Figure("people-by-question", "By question, within ±1.5", by_question, note),
        ],
        [Table("people", "Model minus people, paired by question", paired, columns)],
    )
