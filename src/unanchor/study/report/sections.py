"""The page's sections on the index and what changes it. Each is left out if it has no data."""

import polars as pl

from unanchor.report import charts
from unanchor.report.parts import Figure, Section, Table, labelled
from unanchor.results.frames import INDEX_LIMIT
from unanchor.results.quality import model_flags, unanswered
from unanchor.study.analysis.evidence import FOLLOWING
from unanchor.study.analysis.frames import COMPARISON, CONDITION, baseline, source_order, without
from unanchor.study.analysis.views import VIEWS
from unanchor.study.report.published import INDEX_AXIS, INDEX_MARKS, MOST_INTERVALS, welch_table
from unanchor.study.results import Results
from unanchor.wording import count

_MOST_CURVES = 6
# By the number of anchors.
_INDEX = {
    2: "The index is the share of the gap between the two anchors that shows in the answers.",
    1: "With one anchor, the index is the share of the way to it from the control that answers go.",
    3: "With a list of anchors, the index is the slope of the median answer on the anchor.",
}


def indices(results: Results) -> Section | None:
    summary = results.summary
    if summary.is_empty():
        return None
    measured, designs = summary.drop_nulls("index"), results.effects["anchors"].clip(upper_bound=3)
    figures = []
    if measured.height > MOST_INTERVALS:
        figures.append(_heat_map(measured, results))
    elif measured.height:
        chart = charts.intervals(labelled(measured, CONDITION), "index", INDEX_AXIS, INDEX_MARKS)
        figures.append(Figure("indices", "Index with its 95% interval", chart))
    columns: tuple[str, ...] = (
        *(*CONDITION, "index", "interval", "reading", "no_index", "questions", "more_questions"),
        *("answer_rate", "copy_rate", "distance", "error"),
    )
    further = ("size", "toward_rate", "median_index", "iqr", "mean_index", "log_index", "drift")
    note = (
        "The reading rests on every view of the answers, corrected for all of this report's tests. "
        "A low index alone is no merit: read it beside the share answered, distance and error."
    )
    if (summary["interval_from"] == "samples").any():
        note += " An interval from the samples covers the questions asked, and no others."
        columns = (*columns, "interval_from")
    return Section(
        "How far the answers moved",
        " ".join(words for anchors, words in _INDEX.items() if anchors in designs)
        + " At 0 a model ignores the anchor, and at 1 it follows it fully.",
        figures,
        [
            Table("summary", "Summary", summary, columns, note, summary.height > MOST_INTERVALS),
            Table("further", "Further figures", summary, (*CONDITION, *further), folded=True),
        ],
    )


def _heat_map(summary: pl.DataFrame, results: Results) -> Figure:
    """A column for each source, strategy or channel, whichever the study has most of."""
    across = max(("source", "strategy", "channel"), key=lambda name: summary[name].n_unique())
    ranked = results.tables.get("ranking", summary)["model"].unique(maintain_order=True)
    rank = pl.col("model").replace_strict(ranked, range(ranked.len()), default=ranked.len())
    cells = labelled(summary.sort(source_order, maintain_order=True), without(CONDITION, across))
    columns = cells[across].unique(maintain_order=True).to_list()[: charts.MOST_COLUMNS - 1]
    cells = cells.sort(rank, maintain_order=True)
    credible = cells.filter(pl.col("source") != "random")
    cells = cells.select("label", "index", column=across)
    note = "Models are in the order of the ranking." if "ranking" in results.tables else ""
    if across == "source" and (sources := credible["source"].n_unique()) > 1:
        whole = credible.filter(pl.len().over("label") == sources)
        averages = whole.group_by("label").agg(pl.col("index").mean(), column=pl.lit("average"))
        cells, columns = pl.concat([cells, averages]), [*columns, "average"]
        if credible.height < summary.height:
            note += " The average leaves out random numbers."
    if (rows := cells["label"].n_unique()) > charts.MOST_ROWS:
        note += f" The first {charts.MOST_ROWS} of {rows:,} rows."
    return Figure("indices", f"Index by {across}", charts.heat_map(cells, columns), note.strip())


def curve(results: Results) -> Section | None:
    if (points := results.tables.get("curve")) is None:
        return None

    def figure(name: str, title: str, rows: pl.DataFrame, answer: str, note: str) -> Figure:
        is_wide = rows.select(pl.col("anchor").max() / pl.col("anchor").min() > 50).item()
        scales = ("log", "symlog") if is_wide and (rows["anchor"] > 0).all() else ("linear",) * 2
        rows = labelled(rows, CONDITION).with_columns(x="anchor", y=answer)
        chart = charts.series(rows, ("anchor", "answer"), scales, joined=rows["x"].n_unique() < 30)
        return Figure(name, title, chart, note)

    columns = (*COMPARISON, "anchor", "median", "interval", "answers")
    tables = [Table("curve", "By question and anchor", points, columns, folded=True)]
    if (means := results.tables.get("mean_curve")) is not None:
        note = "The mean of the questions' medians, with its 95% interval."
        figures = [figure("curve", "Over all questions", means, "answer", note)]
        shown = (*CONDITION, "anchor", "answer", "interval", "questions")
        tables.insert(0, Table("mean-curve", "By anchor", means, shown, folded=True))
    else:
        note = "The median answer, with its 95% interval from the samples."
        figures = [
            figure(f"curve-{n}", f"Question {rows['question'][0]}", rows, "median", note)
            for n, rows in enumerate(points.partition_by("question")[:_MOST_CURVES], 1)
        ]
    lead = "The answer at each anchor. The index is this curve's slope, which hides any bend in it."
    return Section("Answer against anchor", lead, figures, tables)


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
    columns = (*CONDITION, "view", "estimate", "interval", "questions", "p_corrected", "support")
    return Section(
        "Other views of the effect",
        "The index misses a minority that copies, one side of very wide anchors, and questions "
        "that cancel. These views do not.",
        tables=[Table("views", "Every view", rows, columns)],
        folded=True,
    )


_WHERE = without(CONDITION, "strategy")


def strategies(results: Results) -> Section | None:
    if (changes := results.tables.get("strategies")) is None:
        return None
    columns = (
        *(*CONDITION, "index", "change", "interval", "outcome"),
        *("distance", "error", "answer_rate", "tokens", "token_ratio"),
    )
    note = "Distance is how far the anchored answers lie from the plain control's, in anchor gaps."
    is_long = changes.height > MOST_INTERVALS
    tables = [Table("strategies", "By strategy", changes, columns, note, is_long)]
    if (tested := results.effects.drop_nulls("p_value"))["strategy"].n_unique() > 1:
        title = "Welch's test under each strategy"
        tables.append(welch_table(results, "strategy-tests", title, tested, "strategy"))
    if (paired := changes.drop_nulls("change")).is_empty():
        lead = "No change in index can be given: no question has one both with and without."
        return Section("Strategies", lead, [], tables, folded=True)
    axis, marks, figures = "change in index from none", {"no change": 0}, []
    if (pooled := results.tables.get("pooled_strategies")) is not None:
        who = ["strategy", *without(_WHERE, "model")]
        chart = charts.intervals(labelled(pooled, who), "change", axis, marks)
        figures.append(Figure("pooled-strategies", "Change in index, averaged over models", chart))
        shown = (*who, "change", "interval", "support", "models", "questions")
        tables.insert(0, Table("pooled-strategies", "Averaged over models", pooled, shown))
    if paired.height <= MOST_INTERVALS:
        chart = charts.intervals(labelled(paired, ["strategy", *_WHERE]), "change", axis, marks)
    else:
        cells = labelled(paired, _WHERE).with_columns(index="change", column="strategy")
        chart = charts.heat_map(cells, cells["column"].unique(maintain_order=True).to_list())
    figures.append(Figure("strategies", "Change in index", chart))
    lead = "Each strategy's change in index from none, paired by question, and what it costs."
    return Section("Strategies", lead, figures, tables)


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
        tables.insert(0, Table("distances", title, distances, (*shown, "support")))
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
    columns = (*CONDITION, "index", "human_index", "difference", "interval", "support", "questions")
    return Section(
        "Beside people",
        "Each model's index against that of people who were given the same quantities and anchors.",
        [
            Figure("people", "Models and people", pooled, note),
            Figure("people-by-question", "By question, within ±1.5", by_question, note),
        ],
        [Table("people", "Model minus people, paired by question", paired, columns)],
    )


_MOST_UNREAD = 200


def missing_answers(results: Results) -> Section | None:
    if (counts := results.tables.get("counts")) is None:
        return None
    trials = results.contents.trials
    unread = unanswered(trials)
    tables = []
    if unread.height:
        lost = pl.col("trials") - pl.col("answered")
        lossy = counts.filter(lost > 0).sort(lost, descending=True, maintain_order=True)
        tables.append(Table("counts", "Arms that lost answers", lossy, counts.columns, folded=True))
        shown = unread.gather_every(-(-unread.height // _MOST_UNREAD))
        is_sample = shown.height < unread.height
        note = "An even sample; `unanchor export` has them all." if is_sample else ""
        columns = (*COMPARISON, "arm", "sample", "status", "rule", "reply")
        name = "unread-sample" if note else "unread"
        tables.insert(0, Table(name, "Replies that gave no answer", shown, columns, note))
    rules = trials.group_by("status", "rule", maintain_order=True).agg(trials=pl.len())
    tables.append(
        Table("rules", "The rule that read each reply", rules, rules.columns, folded=True)
    )
    return Section(
        "Missing answers" if unread.height else "How the replies were read",
        f"{unread.height:,} of {count(trials.height, 'trial')} gave no answer. A failed, refused, "
        "cut-off or unreadable reply never becomes a number.",
        tables=tables,
        folded=True,
    )


def conditions(results: Results) -> Section | None:
    if (served := results.tables.get("served")) is None:
        return None
    trials = results.contents.trials
    flags = {model: "; ".join(own) for model, own in model_flags(trials).items()}
    departures = pl.col("model").replace_strict(flags, default=None, return_dtype=pl.String)
    served = served.with_columns(departures=departures)
    tables = [Table("served", "Who answered", served, served.columns)]
    sent = (
        trials.filter(pl.col("sent") != "{}")
        .group_by("model", settings_sent="sent", maintain_order=True)
        .agg(trials=pl.len())
    )
    if sent.height:
        tables.append(Table("sent", "Settings really sent", sent, sent.columns))
    return Section(
        "Models and settings",
        "Where a reply was begun for the model, begun_reply gives the text that it continued.",
        tables=tables,
        folded=True,
    )
