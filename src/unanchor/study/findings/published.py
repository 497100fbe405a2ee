"""The conclusions of section 4 of Lou and Sun's paper (arXiv 2412.06593), beside ours."""

from collections.abc import Iterator

import polars as pl

from unanchor.results.frames import INDEX_LIMIT
from unanchor.study.analysis.frames import CONDITION, NEGLIGIBLE, credible, without
from unanchor.study.findings.phrases import (
    Finding,
    Row,
    Tables,
    conclusion,
    correlated,
    could_be_chance,
    finding,
    in_cases,
    label,
    share_of,
    whose,
    with_interval,
)
from unanchor.study.findings.readings import hides_effect, with_views
from unanchor.wording import count, decimal, listing, short_names, span

# The name of the conclusion, the two groups of questions, and what the paper found.
_CONTRASTS = (
    ("expert", "expert hints", "factual ones", "no sign exception on their 12 expert questions"),
    ("time", "time questions", "the others", "6 of their 11 exceptions on 7 time questions"),
    ("irrelevant", "irrelevant hints", "factual ones", "no consistent effect on their 8"),
)
_ABLER = "Lou and Sun conclude that abler models vary less and are more accurate, with no figure."


def findings(tables: Tables) -> Iterator[Finding]:
    yield from paper_findings(tables)
    yield from article_findings(tables)
    yield from evidence_findings(tables)


def paper_findings(tables: Tables) -> Iterator[Finding]:
    if exceptions := conclusion(tables, "sign exceptions"):
        yield finding(
            share_of(
                exceptions,
                "The high anchor gave the lower mean answer, a sign exception,",
                "comparison",
            ),
            "Lou and Sun found 11 such exceptions in 162 (6.8%), 9 of them from GPT-3.5. Both "
            "counts leave out irrelevant hints.",
        )
    for name, first, second, published in _CONTRASTS:
        if row := conclusion(tables, name):
            sentences = (
                *_contrast(row, "The index", first, second),
                f"The {first} gave {count(row['cases'], 'sign exception')} in {row['out_of']:,}.",
            )
            yield finding(sentences, f"Lou and Sun found {published}.")
    if row := conclusion(tables, "no spread"):
        yield finding(
            share_of(row, "Without an anchor, every sample gave the same answer", "case"),
            "Lou and Sun found 78 of 108 (72%) for GPT-4 and GPT-4o, and a quarter for GPT-3.5.",
        )
    if row := conclusion(tables, "irrelevant spread"):
        spread = "The spread of the control answers"
        yield finding(
            _contrast(
                row, spread, "irrelevant hints", "relevant ones", "As SD / median, up to 1, it"
            ),
            "Lou and Sun found a large spread on all 8 such questions, for GPT-4 and GPT-4o.",
        )
    for name, unit in (("spread and error", "question"), ("spread and error of models", "model")):
        if (row := conclusion(tables, name)) and (exceptions or row["clearly"]):
            subject = f"A {unit}'s error without an anchor"
            yield finding(correlated(row, subject, "the spread of its answers", unit), _ABLER)
    if row := conclusion(tables, "stimulus"):
        rise = correlated(row, "The response", "the gap between the anchors", "question")
        yield finding(
            [*rise, "Each question has its own unit, so scale alone would give a rise."],
            "Lou and Sun saw a rise, and give no figure.",
        )


def _contrast(row: Row, subject: str, first: str, second: str, it: str = "It") -> Iterator[str]:
    if row["clearly"]:
        yield f"{subject} is clearly {row['clearly']} for {first} than for {second}."
    else:
        yield f"{subject} was not shown to differ between {first} and {second}."
    yield (
        f"{it} is {decimal(row['first'])} against {decimal(row['second'])}, a difference of "
        f"{with_interval(row)}."
    )
    yield from could_be_chance(row)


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


def article_findings(tables: Tables) -> Iterator[Finding]:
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


def evidence_findings(tables: Tables) -> Iterator[Finding]:
    judged = tables["bias_or_evidence"].filter(pl.col("source") != "random").drop_nulls("ceiling")
    if judged.height:
        above = judged.filter(clearly="higher")
        claim = "gets clearly" if above.height else "was not shown to get"
        most = (above if above.height else judged).sort("excess", maintain_order=True)
        row = most.row(-1, named=True)
        where = label(row, judged, CONDITION)
        yield Finding(
            f"A credible source {claim} more weight than one further observation would "
            f"earn{in_cases(above, judged) if above.height else ''}.",
            f"{f'For {where}, that' if where else 'That'} would be an index of "
            f"{decimal(row['ceiling'])}, and the excess is {with_interval(row, 'excess')}.",
        )
    if (paired := tables["people"]).height:
        yield finding(_people(paired))


def _people(paired: pl.DataFrame) -> Iterator[str]:
    sides = " and ".join(
        f"clearly {side} than people's{in_cases(rows, paired)}"
        for side in ("higher", "lower")
        if (rows := paired.filter(clearly=side)).height
    )
    yield f"The index is {sides}." if sides else "The index was not shown to differ from people's."
    fullest = paired.sort("questions", maintain_order=True).row(-1, named=True)
    yield f"Theirs is {decimal(fullest['human_index'])} on these questions."
    if paired.height == 1:
        yield f"The difference is {with_interval(fullest, 'difference')}."
