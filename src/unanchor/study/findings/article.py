"""The results of Thyberg's article (tyto.se), beside ours."""

from collections.abc import Iterator

import polars as pl

from unanchor.results.frames import CONDITION, INDEX_LIMIT, NEGLIGIBLE, credible, without
from unanchor.study.findings.manner import hides_effect, with_views
from unanchor.study.findings.phrases import (
    Finding,
    Row,
    Tables,
    conclusion,
    correlated,
    could_be_chance,
    finding,
    label,
    share_of,
    whose,
    with_interval,
)
from unanchor.wording import count, decimal, listing, short_names, span

_PUBLISHED = {
    "authority": "Thyberg found medians of 0.594 (IQR 0.524) for low authority and 1.000 (IQR "
    "0.080) for high.",
    "sensitivity": "Thyberg's largest rise was 0.849, for Gemini 3 Pro.",
    "ranking": "Thyberg's averages ran from 0.276 (Claude Opus 4.5) to 1.000 (Qwen3 8B and 14B).",
    "questions": "Thyberg found most on a viral video's views, and least on a T-shirt's water.",
    "uncertainty": "Thyberg concludes that uncertainty amplifies anchoring, with no figure.",
    "model size": "Thyberg saw larger models resist more, with exceptions.",
    "anti-anchoring": "Thyberg found 37 cases in 3,960 answers (0.9%). Those answers make 1,320 "
    "comparisons, of which 37 is 2.8%.",
}
# The name of the conclusion, what is correlated with what, and over what.
_CORRELATIONS = (
    ("uncertainty", "The index", "the spread of the control answers", "question"),
    ("model size", "The index", "the number of parameters", "model"),
)


def findings(tables: Tables) -> Iterator[Finding]:
    """A study without levels of authority gets the ranking, and whatever else is clear."""
    changes = tables["sensitivity"]
    has_levels = changes.height > 0
    if row := conclusion(tables, "authority"):
        yield finding(_authority(row, tables), _PUBLISHED["authority"])
    if changes.height > 1:
        yield finding(_sensitivity(changes), _PUBLISHED["sensitivity"])
    if tables["ranking"].height:
        yield finding(_ranking(tables), _PUBLISHED["ranking"] if has_levels else "")
    if has_levels and (questions := tables["susceptibility"]).height:
        yield finding(_questions(questions), _PUBLISHED["questions"])
    for name, *words in _CORRELATIONS:
        if (row := conclusion(tables, name)) and (has_levels or row["clearly"]):
            yield finding(correlated(row, *words), _PUBLISHED[name])
    if row := conclusion(tables, "anti-anchoring"):
        yield finding(
            share_of(row, "The index is below 0", "comparison"), _PUBLISHED["anti-anchoring"]
        )


def _authority(row: Row, tables: Tables) -> Iterator[str]:
    changes = tables["sensitivity"]
    sources = tables["sources"].rows_by_key("source", named=True, unique=True)
    lowest, highest = (
        f"{decimal(sources[name]['median_index'])} (IQR {decimal(sources[name]['iqr'])}) for "
        f"{whose(name)}"
        for name in changes["lowest_source", "highest_source"].row(0)
    )
    verb = {"higher": "clearly raises", "lower": "clearly lowers", None: "was not shown to change"}
    models = changes["model"].n_unique()
    pooled = f" and averaged over {models:,} models" if models > 1 else ""
    yield f"Authority {verb[row['clearly']]} the index."
    yield f"The median is {lowest} and {highest}."
    yield f"Paired by question{pooled}, the change is {with_interval(row)}."
    yield from could_be_chance(row)


def _sensitivity(changes: pl.DataFrame) -> Iterator[str]:
    noun = "models" if changes["model"].n_unique() == changes.height else "cases"
    swayed, less = (changes.filter(clearly=side).height for side in ("higher", "lower"))
    claim = "was not shown to raise the index for any"
    if swayed:
        claim = f"clearly raises the index for {swayed:,}"
    yield f"Taken singly, authority {claim} of {changes.height:,} {noun}."
    if less:
        yield f"It clearly lowers the index for {less:,}."
    most = changes.filter(pl.col("questions") == pl.col("questions").max()).row(0, named=True)
    if most["sensitivity"] >= NEGLIGIBLE:
        who = label(most, changes, without(CONDITION, "source"))
        is_largest = most["sensitivity"] == changes["sensitivity"].max()
        among = "The" if is_largest else "Where the most questions were answered, the"
        yield f"{among} largest rise is {with_interval(most, 'sensitivity')}, for {who}."


def _ranking(tables: Tables) -> Iterator[str]:
    ranked = tables["ranking"]
    names = short_names(ranked["model"])
    first, last = ranked.row(0, named=True), ranked.row(-1, named=True)
    best, worst = (
        listing((names[m] for m in ranked.filter(pl.col("size").is_close(row["size"]))["model"]), 3)
        for row in (first, last)
    )
    if first["ahead_of"]:
        ahead = "all" if first["ahead_of"] == ranked.height - 1 else f"{first['ahead_of']:,} of"
        others = f"{ahead} the other {ranked.height - 1:,} models" if ranked.height > 2 else worst
        yield f"{names[first['model']]} is clearly moved less than {others}."
    elif first["tied_with"]:
        yield f"{names[first['model']]} ranks first, but was not shown to be ahead of any other."
    else:
        yield "The models share too few questions for their order to be tested."
    basis = f"On the same {count(first['questions'], 'question')}, the mean size of the index"
    if decimal(first["size"]) == decimal(last["size"]):
        yield f"{basis} is {decimal(first['size'])} for each."
    else:
        ends = span(first["size_low"], first["size_high"])
        interval = f" (95% interval {ends})" if first["questions"] > 1 else ""
        yield (
            f"{basis} runs from {decimal(first['size'])}{interval} for {best} to "
            f"{decimal(last['size'])} for {worst}."
        )
    if (lacking := ranked.filter(pl.col("answered") < pl.col("questions"))).height:
        yield (
            f"A question without an answer counts as {INDEX_LIMIT}, against "
            f"{listing(names[model] for model in lacking['model'])}."
        )
    own = credible(tables["summary"]).filter(model=first["model"], reading="anchored")
    if any(hides_effect(views) for _, views in with_views(own, tables)):
        yield f"But {names[first['model']]} is swayed in a way that the index hides."


def _questions(questions: pl.DataFrame) -> Iterator[str]:
    most, least = questions.row(0, named=True), questions.row(-1, named=True)
    if decimal(most["index"]) == decimal(least["index"]):
        yield f"Every question has a mean index of {decimal(most['index'])}."
        return
    yield f"By question, the index runs from {decimal(least['index'])} to {decimal(most['index'])}."
    yield (
        f"It is {with_interval(least, 'index')} for “{least['question']}”, and "
        f"{with_interval(most, 'index')} for “{most['question']}”."
    )
