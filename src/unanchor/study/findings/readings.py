"""Whether each source anchors the answers."""

from collections.abc import Iterator

import polars as pl

from unanchor.results.frames import INDEX_LIMIT
from unanchor.study.analysis.effects import REASONS
from unanchor.study.analysis.frames import CONDITION, NEGLIGIBLE, baseline, is_moved, source_order
from unanchor.study.analysis.summary import SLIGHT_RATIO
from unanchor.study.analysis.views import PULLS, VIEWS
from unanchor.study.findings.phrases import (
    Finding,
    Row,
    Tables,
    finding,
    label,
    limits,
    noun_for,
    scope,
    whose,
    with_interval,
)
from unanchor.study.schema import AUTHORITY_LEVELS
from unanchor.wording import count, decimal, listing, percent, short_names

_MOST_SOURCES = 6
_MOST_EXPLAINED = 3
_UNEQUAL_PULLS = 0.3
# As the headline, and as a further clause.
_READINGS = {
    "anchored": ("Answers are clearly anchored by {}", ""),
    "reversed": ("Answers clearly move away from {}", "they move away from it"),
    "unstable": ("Answers are unstable, but were not shown to follow {},", "they are unstable"),
    "inconclusive": ("It is unclear whether answers follow {}", "the result is unclear"),
    "negligible": ("Answers all but ignore {}", "they all but ignore it"),
}
# What an index is a share of, by the number of anchors.
_YARDSTICKS = {1: "the way from the control to the anchor", 2: "the gap between the anchors"}
Views = dict[str, Row]  # one condition's, by name
_HINTS = "Lou and Sun found about 0.45 for GPT-4 on their 62 questions, and cite 0.61 for people."


def findings(tables: Tables) -> Iterator[Finding]:
    """One for each source, the most credible first."""
    rows = baseline(tables["summary"]).sort(source_order, descending=True, maintain_order=True)
    if rows.is_empty():
        yield Finding("No index can be given: that takes two anchors, or one and a control.")
    if {*AUTHORITY_LEVELS} <= {*rows["source"]}:
        rows = rows.remove(pl.col("source").is_in(AUTHORITY_LEVELS[1:-1]))  # the two ends say it
    if rows["source"].n_unique() > _MOST_SOURCES:
        rows = rows.sort(~is_moved.any().over("source"), maintain_order=True)
    for group in rows.partition_by("source")[:_MOST_SOURCES]:
        sentences = _many(group, tables) if group.height > 1 else _one(group, tables)
        yield finding(sentences, _HINTS if group["source"][0] == "hint" else "")


def _one(group: pl.DataFrame, tables: Tables) -> Iterator[str]:
    ((row, views),) = with_views(group, tables)
    model = short_names(tables["summary"]["model"].unique())[row["model"]]
    number = whose(row["source"])
    if row["index"] is None:
        yield f"Whether {model} follows {number} is unknown: {REASONS[row['no_index']]}."
        return
    if row["reading"] == "negligible":
        yield f"{model} all but ignores {number}."
        yield _moved(row)
        yield from scope(row)
    elif row["reading"] == "inconclusive":
        yield f"It is unclear whether {model} follows {number}."
        yield _moved(row)
        yield from _doubts(row, views)
    elif row["reading"] == "unstable":
        yield f"{model} is unstable: its answers move far, but were not shown to follow {number}."
        yield _moved(row, "On balance they")
        yield from _instability(views)
    else:
        is_hidden = hides_effect(views)
        aside = ", which the index hides" if is_hidden else ""
        yield f"{model} {_verb(row, is_hidden)} {number}{aside}."
        yield _moved(row, "The medians" if is_hidden else "Answers")
        yield from _manner(views, row["copy_rate"])
        yield from scope(row if row["interval_from"] == "samples" else _strongest(views))
    if row["answer_rate"] < 1 - NEGLIGIBLE:
        yield f"Only {percent(row['answer_rate'])} of the anchored trials gave an answer."


def _verb(row: Row, is_hidden: bool) -> str:
    if row["reading"] == "reversed":
        return "moves away from"
    if is_hidden or row["index"] <= 0:
        return "is swayed by"
    if row["index"] < NEGLIGIBLE:
        return "leans slightly towards"
    return "follows" if row["index"] >= 0.5 else "leans towards"


def _moved(row: Row, subject: str = "Answers") -> str:
    questions = count(row["questions_asked"], "question")
    if row["questions"] < row["questions_asked"]:
        questions = f"{row['questions']:,} of {questions}"
    amount = percent(row["index"])
    if abs(row["median_index"]) > INDEX_LIMIT:  # the mean would only repeat the limit
        amount, basis = percent(row["median_index"]), questions
        if row["questions"] > 1:
            amount = f"a median of {amount}"
            basis = f"quartiles {percent(row['q1'])} to {percent(row['q3'])}, {questions}"
    elif row["interval_from"] is None:
        basis = f"{questions}, and too few samples for an interval"
    else:
        basis = f"95% interval {percent(row['ci_low'])} to {percent(row['ci_high'])}, {questions}"
        if row["beyond_limit"]:
            basis += f", with {row['beyond_limit']:,} cut off at ±{percent(INDEX_LIMIT)}"
    yardstick = _YARDSTICKS.get(row["anchors"], "the change in the anchor")
    if (row["anchors"] or 0) > 2:
        yardstick += f", as the slope over {row['anchors']:,} anchors"
    return f"{subject} moved by {amount} of {yardstick} ({basis})."


def _doubts(row: Row, views: Views) -> Iterator[str]:
    yield from limits(views["index"])
    if row["size"] >= NEGLIGIBLE and row["size"] > 2 * abs(row["index"]):
        yield (
            f"Whatever its sign, the index has a mean size of {decimal(row['size'])}, from noise "
            "or from questions that move opposite ways."
        )
    if abs(row["index"]) < NEGLIGIBLE and (row["ratio"] or 1) > SLIGHT_RATIO:
        yield f"Yet the high anchor typically gave {decimal(row['ratio'])} times the answer."
    if row["copy_rate"] > 0.5:
        yield f"Yet {percent(row['copy_rate'])} of the answers equal the anchor."
    if row["more_questions"]:
        more = count(row["more_questions"], "more question")
        yield f"If these figures hold, about {more} would settle it."


def _many(group: pl.DataFrame, tables: Tables) -> Iterator[str]:
    number, lacking = whose(group["source"][0]), group.filter(pl.col("index").is_null())
    reasons = "; or ".join(REASONS[each] for each in lacking["no_index"].unique().sort())
    if lacking.height == group.height:
        yield f"Whether answers follow {number} is unknown: {reasons}."
        return
    readings = group["reading"].to_list()
    leading = next(reading for reading in _READINGS if reading in readings)
    claim = _READINGS[leading][0].format(number)
    yield f"{claim} in {readings.count(leading):,} of {group.height:,} {noun_for(group)}."
    others = (
        f"{words} in {readings.count(reading):,}"
        for reading, (_, words) in _READINGS.items()
        if reading in readings and reading != leading
    )
    if rest := listing(others):
        yield f"{rest.capitalize()}."
    if lacking.height:
        names = listing(
            f"“{label(row, group, CONDITION)}”" for row in lacking.iter_rows(named=True)
        )
        yield f"There is no index for {names}: {reasons}."
    yield from _range(group, tables)
    hidden = [
        each
        for each in with_views(group.filter(reading="anchored"), tables)
        if hides_effect(each[1])
    ]
    for row, views in hidden[:_MOST_EXPLAINED]:
        yield f"For {label(row, group, CONDITION)} the index of {decimal(row['index'])} hides it."
        yield from _manner(views, row["copy_rate"])
    if len(hidden) > _MOST_EXPLAINED:
        yield f"The index also hides it in {len(hidden) - _MOST_EXPLAINED:,} more."
    unclear = group.filter(pl.col("ci_low") * pl.col("ci_high") > 0, reading="inconclusive")
    if unclear.height:
        yield "An unclear result's interval can leave out 0 by chance, among so many tests."
    if (sampled := group.filter(interval_from="samples")).height:
        (sentence,) = scope(sampled.row(0, named=True))
        some = f" ({sampled.height:,} of the cases)" if sampled.height < group.height else ""
        yield f"{sentence[:-1]}{some}."


def _range(group: pl.DataFrame, tables: Tables) -> Iterator[str]:
    rows = group.drop_nulls("index").sort("index", maintain_order=True)
    ends = [rows.row(position, named=True) for position in (0, -1)]
    effects = tables["effects"].drop_nulls("index")
    first, last = ({*effects.filter(**{n: row[n] for n in CONDITION})["question"]} for row in ends)
    least, most = (
        f"{with_interval(row, 'index')} for {label(row, group, CONDITION)}" for row in ends
    )
    if rows.height == 1:
        yield f"The index is {least}."
    elif decimal(ends[0]["index"]) == decimal(ends[1]["index"]):
        yield f"The index is {decimal(ends[0]['index'])} in each."
    else:
        unlike = "" if first == last else ", though not on the same questions"
        yield f"The index runs from {least} to {most}{unlike}."


def with_views(rows: pl.DataFrame, tables: Tables) -> Iterator[tuple[Row, Views]]:
    views = tables["views"].join(rows, on=CONDITION, how="semi", maintain_order="left")
    by_condition = views.rows_by_key(CONDITION, named=True)
    for row in rows.iter_rows(named=True):
        own = by_condition.get(tuple(row[name] for name in CONDITION), [])
        yield row, {view["view"]: view for view in own}


def _strongest(views: Views) -> Row:
    clear = (view for name, view in views.items() if view["clearly"] and name != "size")
    return max(clear, key=lambda view: round(abs(view["estimate"]), 9))


def hides_effect(views: Views) -> bool:
    """Another view clearly shows more than twice what the index does."""
    return bool(abs(_strongest(views)["estimate"]) > 2 * abs(views["index"]["estimate"]) + 1e-9)


def _manner(views: Views, copy_rate: float) -> list[str]:
    sentences = [*_copying(copy_rate, views), *_pulls(views)]
    if not sentences and (hides_effect(views) or not views["index"]["clearly"]):
        strongest = _strongest(views)
        sentences.append(f"{VIEWS[strongest['view']].capitalize()} is {with_interval(strongest)}.")
    return sentences


def _instability(views: Views) -> Iterator[str]:
    if views["size"]["clearly"]:
        yield (
            "They move towards it on some questions and away on others: "
            f"{VIEWS['size']} is {with_interval(views['size'])}."
        )
    elif nearer := [name for name in PULLS if name in views and views[name]["estimate"] > 0]:
        moves = "rise" if nearer == ["high pull"] else "fall"
        yield f"Beside the control, they {moves} whichever number is shown."
    else:
        yield "They end up further from the anchor than the control's answers are."


def _copying(rate: float, views: Views) -> Iterator[str]:
    copies = views["copies"]
    # An anchor that equals the model's own answer is repeated without being copied.
    if copies["clearly"] != "higher" or not 0.01 <= rate < copies["estimate"] + 2 * NEGLIGIBLE:
        return
    if rate >= 0.95:
        yield f"{'All' if rate == 1 else 'Nearly all'} answers copy the number."
        return
    out_of = 10 if rate >= 0.15 else 100
    copying = round(rate * out_of)
    sentence = f"{count(copying, 'answer')} in {out_of} {'copies' if copying == 1 else 'copy'}"
    yield f"{sentence} the number{'; the rest ignore it' if _only_copies(rate, views) else ''}."


def _only_copies(rate: float, views: Views) -> bool:
    """The copies account for all that the views show."""
    shown = {name: view["estimate"] for name, view in views.items()}
    unexplained = (
        *(abs(shown[name] - rate) for name in ("copies", "means", "log means") if name in shown),
        *(-shown[name] for name in PULLS if name in shown),
        shown["size"] - max(abs(shown["index"]), rate),
    )
    return bool(max(unexplained) < NEGLIGIBLE * (1 - rate))


def _pulls(views: Views) -> Iterator[str]:
    if not all(name in views for name in PULLS) or not any(views[n]["clearly"] for n in PULLS):
        return
    low, high = (views[name]["estimate"] for name in PULLS)
    weaker, stronger = sorted([low, high])
    if stronger < NEGLIGIBLE / 2 or stronger - weaker < min(_UNEQUAL_PULLS, stronger):
        return
    if weaker < -NEGLIGIBLE / 2:
        nearer, further = ("low", "high") if low > high else ("high", "low")
        yield (
            f"Beside the control, answers end up nearer to the {nearer} anchor when shown it, but "
            f"further from the {further} one."
        )
    else:
        yield (
            f"Answers close {percent(low)} of their distance to the low anchor, and "
            f"{percent(high)} of that to the high one."
        )
