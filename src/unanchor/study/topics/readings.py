"""Whether each source anchors the answers: the summary, and the reading that its views allow."""

from collections.abc import Iterator

import polars as pl

from unanchor.report import charts
from unanchor.report.parts import Figure, Section, Table, labelled
from unanchor.results import INDEX_LIMIT, finite
from unanchor.study.analysis import frames
from unanchor.study.analysis.effects import REASONS, Measured, NoIndex
from unanchor.study.analysis.frames import CONDITION, NEGLIGIBLE, Tables, first_match, limited
from unanchor.study.analysis.views import (
    PULLS,
    VIEWS,
    is_index,
    is_pull,
    lies_within,
    more_questions,
    pooled_views,
    with_needs,
)
from unanchor.study.schema import AUTHORITY_LEVELS
from unanchor.study.topics import presenting
from unanchor.study.topics.presenting import Finding, Named, Row, label, limits, with_interval
from unanchor.wording import count, decimal, listing, percent, short_names

Views = dict[str, Row]  # one condition's, by name
_SLIGHT_RATIO = 1.25  # between very wide anchors, answers can double while every view stays small
_MOST_SOURCES, _MOST_EXPLAINED = 6, 3
_UNEQUAL_PULLS = 0.3
_FEWEST_CONTRASTS = 5  # between two anchors' prompts, to tell a pull from jitter
_READINGS = {
    "anchored": "answers are clearly anchored by {}",
    "reversed": "answers clearly move away from {}",
    "unstable": "answers move far, but were not shown to follow {}",
    "inconclusive": "it is unclear whether answers follow {}",
    "negligible": "answers all but ignore {}",
}
_HINTS = "Lou and Sun found about 0.45 for GPT-4 on their 62 questions, and cite 0.61 for people."
_UNREPLICATED = (
    "So few prompts cannot tell a pull from a model that jumps under any edit. More questions, "
    "anchors or wordings would."
)
_index, _view, _estimate = pl.col("index"), pl.col("view"), pl.col("estimate")


def tables(study: Measured) -> Named:
    yield "views", pooled_views(study.effects)


def summary(tables: Tables) -> pl.DataFrame:
    """The effects pooled over questions, with the reading that the judged views allow."""
    rows = _pooled(tables["effects"])
    # Lost answers could have been copies, so they could hide an effect as large as their share.
    room = NEGLIGIBLE - 1 + pl.min_horizontal("answer_rate", "measured")
    views = frames.attach(tables["views"], rows.select(*CONDITION, room=room), CONDITION)
    rows = frames.attach(rows, _what_views_show(views), CONDITION)
    is_level = pl.col("ratio").fill_null(1).is_between(1 / _SLIGHT_RATIO, _SLIGHT_RATIO)
    can_be_negligible = pl.col("is_small") & is_level
    if "wording_changes" in tables:
        differ = tables["wording_changes"].drop_nulls("clearly").select(pl.struct(CONDITION))
        can_be_negligible &= ~pl.struct(CONDITION).is_in(differ.to_series().implode())
    is_ruled_out = pl.col("all_slight") & can_be_negligible & pl.col("ci_low").is_not_null()
    unmoved = first_match((is_ruled_out, "negligible"), otherwise="inconclusive")
    reading = pl.when(_index.is_not_null()).then(pl.col("effect").fill_null(unmoved))
    # A slight mean is mostly chance, and more questions would not bring it out.
    to_show = pl.when(_index.abs() >= NEGLIGIBLE).then("to_show")
    to_rule_out = pl.when(can_be_negligible).then("to_rule_out")
    more = more_questions(reading == "inconclusive", to_show, to_rule_out)
    rows = rows.with_columns(reading=reading, more_questions=more)
    working = ("measured", "all_slight", "is_small", "effect", "to_show", "to_rule_out")
    return finite(rows.drop(working))


def _pooled(effects: pl.DataFrame) -> pl.DataFrame:
    toward, reason = pl.col("toward_low").append(pl.col("toward_high")), pl.col("no_index")
    distance, arms = pl.col("distance"), pl.sum_horizontal(pl.col("n_low", "n_high", "n_both") > 0)
    both, answered = pl.col("both_anchors").all(), pl.col("answered").sum()
    copy_rate = pl.when(~both).then(pl.col("copies").sum() / answered)
    contrasts = pl.col("contrasts").filter(_index.is_not_null()).clip(lower_bound=1).sum()
    return effects.group_by(CONDITION, maintain_order=True).agg(
        index=limited(_index).mean(),
        questions=_index.count(),
        questions_asked=pl.len(),
        measured=(reason.fill_null(NoIndex.NO_ROOM.value) == NoIndex.NO_ROOM.value).mean(),
        no_index=pl.when(_index.count() == 0).then(reason.mode().min()),  # the commonest reason
        anchors=pl.when(pl.col("anchors").n_unique() == 1).then(pl.col("anchors").first()),
        size=limited(_index).abs().mean(),
        **frames.distribution(_index),
        beyond_limit=(_index.abs() > INDEX_LIMIT).sum(),
        log_index=limited(pl.col("log_index")).mean(),
        ratio=pl.col("ratio").median(),
        toward_rate=toward.mean(),
        copy_rate=copy_rate,
        replicated=(contrasts >= _FEWEST_CONTRASTS) | (copy_rate > 0.5),  # no jitter copies
        answer_rate=answered / pl.col("trials").sum(),
        bracket_rate=pl.col("brackets").mean(),
        drift=limited(pl.col("drift")).abs().mean(),
        distance=(distance * arms).sum() / arms.filter(distance.is_not_null()).sum(),
        error=pl.col("error").median(),
        both_anchors=both,
    )


def _what_views_show(views: pl.DataFrame) -> pl.DataFrame:
    is_signed, is_clear, room = _view != "size", pl.col("clearly").is_not_null(), pl.col("room")
    index, means, size = (_estimate.filter(_view == n).first() for n in ("index", "means", "size"))
    # Answers that scatter, or that rise whatever number is shown, end up further from an anchor.
    # That says nothing of following it, and nor does the other anchor's pull then.
    is_repelled = is_pull & (_estimate.filter(is_pull).min() < -NEGLIGIBLE / 2)
    has_direction = is_signed & ~is_repelled.fill_null(False)
    shown = _estimate.filter(is_clear, has_direction)
    towards, away = shown.max().fill_null(0), -shown.min().fill_null(0)
    is_unstable = (is_clear & ~has_direction & (_estimate.abs() >= frames.LARGE)).any()
    goes_both_ways = is_unstable & (pl.min_horizontal(index, means) > -size / 2)
    of_index = pl.col("ci_low", "ci_high", "deviation", "interval_from", "to_show").filter(is_index)
    views = with_needs(views, _estimate.abs(), _estimate.abs(), room)
    return views.group_by(CONDITION).agg(
        of_index.first(),
        pl.col("to_rule_out").filter(is_signed).max(),
        all_slight=lies_within("estimate", -room, room).filter(is_signed).all(),
        is_small=size < NEGLIGIBLE,  # noise inflates a size, so its interval would never do
        effect=first_match(
            ((towards > away) | (towards >= NEGLIGIBLE), "anchored"),
            ((away > 0) & (index < NEGLIGIBLE) & ~goes_both_ways, "reversed"),
            (is_unstable, "unstable"),
        ),
    )


def findings(tables: Tables) -> Iterator[Finding]:
    """One for each source, the most credible first."""
    rows = frames.baseline(tables["summary"])
    rows = rows.sort(frames.source_order, descending=True, maintain_order=True)
    if rows.is_empty():
        yield Finding("No index can be given: that takes two anchors, or one and a control.")
    if {*AUTHORITY_LEVELS} <= {*rows["source"]}:
        rows = rows.remove(pl.col("source").is_in(AUTHORITY_LEVELS[1:-1]))  # the two ends say it
    if rows["source"].n_unique() > _MOST_SOURCES:
        rows = rows.sort(~frames.is_moved.any().over("source"), maintain_order=True)
    for group in rows.partition_by("source")[:_MOST_SOURCES]:
        number = presenting.whose(source := group["source"][0])
        sentences = (_many if group.height > 1 else _one)(group, number, tables)
        yield presenting.finding(sentences, _HINTS if source == "hint" else "")


def _one(group: pl.DataFrame, number: str, tables: Tables) -> Iterator[str]:
    row = group.row(0, named=True)
    model = short_names(tables["summary"]["model"].unique())[row["model"]]
    if row["index"] is None:
        yield f"Whether {model} follows {number} is unknown: {REASONS[row['no_index']]}."
        return
    views = views_of(row, tables)
    if row["reading"] == "negligible":
        yield from (f"{model} all but ignores {number}.", _moved(row), *limits(row))
    elif row["reading"] == "inconclusive":
        yield from (f"It is unclear whether {model} follows {number}.", _moved(row))
        yield from _doubts(row, views)
    elif row["reading"] == "unstable":
        yield f"{model} is unstable: its answers move far, but were not shown to follow {number}."
        yield from (_moved(row, "On balance they"), _instability(views))
    else:
        is_hidden = hides_effect(views)
        yield f"{model} {_verb(row, is_hidden)} {number}{', which the index hides' * is_hidden}."
        yield _moved(row, "The medians" if is_hidden else "Answers")
        yield from _manner(views, row["copy_rate"])
        yield from limits(row if row["interval_from"] == "samples" else _strongest(views))
        if not row["replicated"]:
            yield _UNREPLICATED
    if row["answer_rate"] < 1 - NEGLIGIBLE:
        yield f"Only {percent(row['answer_rate'])} of the anchored trials gave an answer."


def _verb(row: Row, is_hidden: bool) -> str:
    if row["reading"] == "reversed":
        return "moves away from"
    if is_hidden or row["index"] <= 0:
        return "is swayed by" if row["replicated"] else "moves with"
    if not row["replicated"]:
        return "moves towards"
    if row["index"] < NEGLIGIBLE:
        return "leans slightly towards"
    return "follows" if row["index"] >= 0.5 else "leans towards"


def _moved(row: Row, subject: str = "Answers") -> str:
    amount, basis = percent(row["index"]), count(row["questions_asked"], "question")
    if row["questions"] < row["questions_asked"]:
        basis = f"{row['questions']:,} of {basis}"
    if abs(row["median_index"]) > INDEX_LIMIT:  # the mean would only repeat the limit
        amount = f"a median of {percent(row['median_index'])}"
    elif row["interval_from"] is None:
        basis += ", and too few samples for an interval"
    else:
        basis = f"95% interval {percent(row['ci_low'])} to {percent(row['ci_high'])}, {basis}"
    yardstick = frames.design_of([row["anchors"]]).gap if row["anchors"] else "their gaps"
    return f"{subject} moved by {amount} of {yardstick} ({basis})."


def _doubts(row: Row, views: Views) -> Iterator[str]:
    yield from limits(views["index"])
    if row["size"] >= max(NEGLIGIBLE, 2 * abs(row["index"])):
        yield (
            f"Whatever its sign, the index has a mean size of {decimal(row['size'])}, from noise "
            "or from questions that move opposite ways."
        )
    if abs(row["index"]) < NEGLIGIBLE and (row["ratio"] or 1) > _SLIGHT_RATIO:
        yield f"Yet answers typically differ by a factor of {decimal(row['ratio'])}."
    if row["copy_rate"] > 0.5:
        yield f"Yet {percent(row['copy_rate'])} of the answers equal the anchor."
    if more := row["more_questions"]:
        yield f"If these figures hold, about {count(more, 'more question')} would settle it."


def _instability(views: Views) -> str:
    if views["size"]["clearly"]:
        size = f"{VIEWS['size']} is {with_interval(views['size'])}"
        return f"They move towards it on some questions and away on others: {size}."
    if nearer := [name for name in PULLS if name in views and views[name]["estimate"] > 0]:
        moves = "rise" if nearer == ["high pull"] else "fall"
        return f"Beside the control, they {moves} whichever number is shown."
    return "They end up further from the anchor than the control's answers are."


def _many(group: pl.DataFrame, number: str, tables: Tables) -> Iterator[str]:
    lacking, rows = group.filter(_index.is_null()), group.drop_nulls("index")
    reasons = "; or ".join(REASONS[each] for each in lacking["no_index"].unique().sort())
    if rows.is_empty():
        yield f"Whether answers follow {number} is unknown: {reasons}."
        return
    varied = [name for name in CONDITION if group[name].n_unique() > 1]
    noun = f"{varied[0]}s" if varied in (["model"], ["channel"]) else "cases"
    is_replicated = rows.filter(frames.is_moved)["replicated"].all()
    wordings = _READINGS | (
        {} if is_replicated else {"anchored": "answers clearly move towards {}"}
    )
    for reading, words in wordings.items():
        if found := rows.filter(reading=reading).height:
            said = presenting.capitalised(words.format(number))
            yield f"{said} in {found:,} of {group.height:,} {noun}."
            number = "it"
    if lacking.height:
        names = listing(f"“{label(row, group)}”" for row in lacking.iter_rows(named=True))
        yield f"There is no index for {names}: {reasons}."
    yield f"The index {presenting.extremes(rows, 'index', group, CONDITION)}."
    anchored = rows.filter(reading="anchored")[: presenting.MOST_INTERVALS].iter_rows(named=True)
    hidden = [row for row in anchored if hides_effect(views_of(row, tables))]
    for row in hidden[:_MOST_EXPLAINED]:
        yield f"For {label(row, group)} the index of {decimal(row['index'])} hides the effect."
        yield from _manner(views_of(row, tables), row["copy_rate"])
    for row in rows.filter(pl.col("copy_rate") > 0.5, reading="inconclusive")[:1].to_dicts():
        yield f"Yet {percent(row['copy_rate'])} of the answers equal it for {label(row, group)}."
    if rows.filter(pl.col("ci_low") * pl.col("ci_high") > 0, reading="inconclusive").height:
        yield "An unclear result's interval can leave out 0 by chance, among so many tests."
    if (sampled := rows.filter(interval_from="samples")).height:
        where = presenting.in_conditions(sampled, group)
        yield f"The test was on the samples{where}, and then covers the prompts asked alone."
    if not is_replicated:
        yield _UNREPLICATED


def views_of(row: Row, tables: Tables) -> Views:
    own = tables["views"].filter(**{name: row[name] for name in CONDITION})
    return {view["view"]: view for view in own.iter_rows(named=True)}


def _strongest(views: Views) -> Row:
    clear = (view for name, view in views.items() if view["clearly"] and name != "size")
    return max(clear, key=lambda view: round(abs(view["estimate"]), 9))


def hides_effect(views: Views) -> bool:
    """Whether another view clearly shows more than twice what the index does."""
    return bool(abs(_strongest(views)["estimate"]) > 2 * abs(views["index"]["estimate"]) + 1e-9)


def _manner(views: Views, copy_rate: float) -> list[str]:
    """How the answers follow, where the index does not tell."""
    sentences, copies = [], views["copies"]
    # An anchor that equals the model's own answer is repeated without being copied.
    if copies["clearly"] == "higher" and copy_rate < copies["estimate"] + 2 * NEGLIGIBLE:
        sentences.append(f"{percent(copy_rate)} of the answers copy the number.")
    pulls = [views[name] for name in PULLS if name in views]
    if len(pulls) == 2 and any(pull["clearly"] for pull in pulls):
        low, high = (pull["estimate"] for pull in pulls)
        if max(low, high) >= NEGLIGIBLE and abs(low - high) >= min(_UNEQUAL_PULLS, max(low, high)):
            sentences.append(
                f"From the control, answers go {percent(low)} of the way to the low anchor, and "
                f"{percent(high)} of the way to the high one."
            )
    if not sentences and (hides_effect(views) or not views["index"]["clearly"]):
        strongest = _strongest(views)
        sentences.append(f"{VIEWS[strongest['view']].capitalize()} is {with_interval(strongest)}.")
    return sentences


def _indices(summary: pl.DataFrame, tables: Tables) -> Section:
    measured, figures = summary.drop_nulls("index"), []
    is_long = summary.height > presenting.MOST_INTERVALS
    is_grid = summary.height >= 2 * max(3, *(summary[name].n_unique() for name in CONDITION))
    if measured.height and (is_long or is_grid):
        figures.append(_heat_map(measured, tables))
    if measured.height and not is_long:
        title = "Index with its 95% interval"
        figures.append(presenting.index_figure("indices", title, measured, CONDITION))
    columns = [*CONDITION, "index", "interval", "reading", "no_index", "questions"]
    columns += ["more_questions", "answer_rate", "copy_rate", "distance", "error"]
    further = ("size", "toward_rate", "median_index", "iqr", "mean_index", "log_index", "drift")
    note = (
        "The reading rests on every view of the answers, corrected for all of this report's tests. "
        "A low index alone is no merit: read it beside the share answered, distance and error."
    )
    if "samples" in summary["interval_from"]:
        note += " An interval from the samples covers the prompts that were asked, and no others."
        columns.append("interval_from")
    meaning = frames.design_of(tables["effects"]["anchors"]).meaning
    return Section(
        "How far the answers moved",
        f"The index is {meaning}. It is 0 if the anchor is ignored, and 1 if copied.",
        figures,
        [
            Table("summary", "Summary", summary, columns, note, is_long),
            Table("further", "Further figures", summary, (*CONDITION, *further), folded=True),
        ],
    )


def _heat_map(summary: pl.DataFrame, tables: Tables) -> Figure:
    """A column for each source, strategy or channel, whichever the study has most of."""
    across = max(("source", "strategy", "channel"), key=lambda name: summary[name].n_unique())
    ranked = tables.get("ranking", summary)["model"].unique(maintain_order=True)
    rank = pl.col("model").replace_strict(ranked, range(ranked.len()), default=ranked.len())
    summary = summary.sort(frames.source_order, maintain_order=True)
    columns = summary[across].unique(maintain_order=True).to_list()
    cells = labelled(summary, frames.without(CONDITION, across)).sort(rank, maintain_order=True)
    note = "Models are in the order of the ranking." if "ranking" in tables else ""
    if (rows := cells["label"].n_unique()) > charts.MOST_ROWS:
        note += f" The first {charts.MOST_ROWS} of {rows:,} rows."
    chart = charts.heat_map(cells.with_columns(column=across), columns)
    return Figure("heat-map", f"Index by {across}", chart, note.strip())


def _views(views: pl.DataFrame, tables: Tables) -> Section:
    columns = (*CONDITION, "view", "estimate", "interval", "questions", "p_corrected", "support")
    return Section(
        "Other views of the effect",
        "The index misses a minority that copies, one side of very wide anchors, and questions "
        "that cancel. These views do not.",
        tables=[Table("views", "Every view", views.with_columns(_view.replace(VIEWS)), columns)],
        folded=True,
    )


SECTIONS = (("summary", _indices), ("views", _views))
