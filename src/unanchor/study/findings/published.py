"""Our findings beside Lou and Sun's (arXiv 2412.06593, section 4), Thyberg's, and people's."""

from collections.abc import Iterator

import polars as pl

from unanchor.study.analysis.frames import CONDITION, credible, without
from unanchor.study.analysis.ranking import MOST_RANKED
from unanchor.study.findings.phrases import (
    Finding,
    Row,
    Tables,
    claim,
    conclusion,
    correlated,
    finding,
    in_cases,
    label,
    leading,
    limits,
    share_of,
    whose,
    with_interval,
)
from unanchor.study.findings.readings import hides_effect, with_views
from unanchor.wording import count, decimal, listing, short_names

# The name of the conclusion, the two groups of questions, and what the paper found.
_CONTRASTS = (
    ("expert", "expert hints", "factual ones", "no sign exception on their 12 expert questions"),
    ("time", "time questions", "the others", "6 of their 11 exceptions on 7 time questions"),
    ("irrelevant", "irrelevant hints", "factual ones", "no consistent effect on their 8"),
)
_ABLER = "Lou and Sun conclude that abler models vary less and are more accurate, with no figure."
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
_MOST_COUNTED = 6


def findings(tables: Tables) -> Iterator[Finding]:
    yield from _paper_findings(tables)
    yield from _article_findings(tables)
    yield from _evidence_findings(tables)


def _paper_findings(tables: Tables) -> Iterator[Finding]:
    if exceptions := conclusion(tables, "sign exceptions"):
        subject = "The high anchor gave the lower mean answer, a sign exception,"
        yield finding(
            _counted(exceptions, tables, subject, "comparison", "The share of sign exceptions"),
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
        subject = "Without an anchor, every sample gave the same answer"
        yield finding(
            _counted(row, tables, subject, "case", "The share of questions with no spread"),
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
        how = "With both as shares of the anchors' size, "
        yield finding(
            correlated(row, "The response", "the gap between the anchors", "question", how),
            "Lou and Sun saw a rise in each question's own unit, and give no figure.",
        )


def _counted(row: Row, tables: Tables, subject: str, noun: str, share: str) -> Iterator[str]:
    """The count over all models, and then how they differ in it."""
    counts = tables["model_counts"].filter(count=row["conclusion"])
    pairs = tables["model_contrasts"].filter(count=row["conclusion"])
    total = list(share_of(row, subject, noun))
    names = short_names(counts["model"])
    if pairs.height:
        pair = leading(pairs, pl.col("difference").abs())
        first, second = names[pair["other"]], names[pair["model"]]
        yield _differs(pair, pair["difference"], share, first, second)
        yield (
            f"On the {count(pair['questions'], 'question')} of both, it is "
            f"{decimal(pair['second'])} against {decimal(pair['first'])}, a difference of "
            f"{with_interval(pair, 'difference')}."
        )
        yield from limits(pair)
    yield from total
    if counts.height > 1:
        ordered = counts.sort(
            pl.col("cases") / pl.col("out_of"), descending=True, maintain_order=True
        )
        each = (
            f"{m['cases']:,} of {m['out_of']:,} for {names[m['model']]}"
            for m in ordered.iter_rows(named=True)
        )
        yield f"By model, it is {listing(each, _MOST_COUNTED)}."
        if pairs.is_empty() and counts.height <= MOST_RANKED:
            yield "They share no question on which to compare them."
    yield from limits(row)


def _differs(row: Row, difference: float, subject: str, first: str, second: str) -> str:
    side = f"{'higher' if difference > 0 else 'lower'} for {first} than for {second}"
    if row["support"] == "untested":
        return f"{subject} has too little data for a test between {first} and {second}."
    wordings = {"clear": f"is clearly {side}", "suggestive": f"may be {side}"}
    unshown = f"was not shown to differ between {first} and {second}"
    return f"{subject} {wordings.get(row['support'], unshown)}."


def _contrast(row: Row, subject: str, first: str, second: str, it: str = "It") -> Iterator[str]:
    yield _differs(row, row["estimate"], subject, first, second)
    yield (
        f"{it} is {decimal(row['first'])} against {decimal(row['second'])}, a difference of "
        f"{with_interval(row)}."
    )
    yield from limits(row)


def _article_findings(tables: Tables) -> Iterator[Finding]:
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
    models = changes["model"].n_unique()
    pooled = f" and averaged over {models:,} models" if models > 1 else ""
    yield claim(row, "estimate", "Authority {} the index", "raise", "lower")
    yield f"The median is {lowest} and {highest}."
    yield f"Paired by question{pooled}, the change is {with_interval(row)}."
    yield from limits(row)


def _sensitivity(changes: pl.DataFrame) -> Iterator[str]:
    swayed, less = (changes.filter(clearly=side).height for side in ("higher", "lower"))
    rises = changes.filter(pl.col("sensitivity") > 0)
    row = leading(rises if rises.height else changes, pl.col("sensitivity"))
    cases = f", in {swayed or less:,} of {changes.height:,} cases"
    yield claim(
        row, "sensitivity", "Authority {} the index of single models", "raise", "lower", cases
    )
    if less and row["clearly"] != "lower":
        yield f"It clearly lowers the index in {less:,}."
    who = label(row, changes, without(CONDITION, "source"))
    yield f"For {who}, the change is {with_interval(row, 'sensitivity')}."
    yield from limits(row)


def _ranking(tables: Tables) -> Iterator[str]:
    ranked, names = tables["ranking"], short_names(tables["summary"]["model"].unique())
    first = ranked.row(0, named=True)
    least, most = (ranked.drop_nulls("size").sort("size").row(n, named=True) for n in (0, -1))
    best, worst = (
        listing((names[m] for m in ranked.filter(pl.col("size").is_close(row["size"]))["model"]), 3)
        for row in (least, most)
    )
    own = credible(tables["summary"]).filter(model=first["model"], reading="anchored")
    is_hidden = any(hides_effect(views) for _, views in with_views(own, tables))
    if first["ahead_of"]:
        ahead = "all" if first["ahead_of"] == ranked.height - 1 else f"{first['ahead_of']:,} of"
        others = f"{ahead} the other {ranked.height - 1:,} models"
        others = others if ranked.height > 2 else names[ranked["model"][1]]
        less = "has a clearly smaller index" if is_hidden else "is clearly moved less"
        yield f"{names[first['model']]} {less} than {others}."
    elif first["tied_with"]:
        yield f"{names[first['model']]} ranks first, but was not shown to be ahead of any other."
    else:
        yield "The models share too little data for their order to be tested."
    is_alike = ranked["answered"].n_unique() == 1
    basis = f"On {count(first['answered'], 'question')}" if is_alike else "Where each answered"
    if decimal(least["size"]) == decimal(most["size"]):
        yield f"{basis}, the mean size of the index is {decimal(least['size'])} for each."
    else:
        smallest = with_interval(
            least | {"ci_low": least["size_low"], "ci_high": least["size_high"]}, "size"
        )
        yield (
            f"{basis}, the mean size of the index runs from {smallest} for {best} to "
            f"{decimal(most['size'])} for {worst}."
        )
    if (lacking := ranked.filter(pl.col("answered") < pl.col("questions"))).height:
        yield (
            "The order takes the worst for each question left unanswered, which counts against "
            f"{listing(names[model] for model in lacking['model'])}."
        )
    yield from limits(first | {"left_out": sorted({*names} - {*ranked["model"]})})
    if is_hidden:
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


def _evidence_findings(tables: Tables) -> Iterator[Finding]:
    judged = tables["bias_or_evidence"].filter(pl.col("source") != "random").drop_nulls("ceiling")
    if judged.height:
        yield finding(_beyond_reason(judged))
    if (paired := tables["people"]).height:
        yield finding(_people(paired))


def _beyond_reason(judged: pl.DataFrame) -> Iterator[str]:
    above = judged.filter(pl.col("excess") > 0)
    row = leading(above if above.height else judged, pl.col("excess"))
    gets = {"clear": "gets clearly", "suggestive": "may get", "not shown": "was not shown to get"}
    is_less = above.is_empty() and row["support"] in ("clear", "suggestive")
    weight = f"{'less' if is_less else 'more'} weight than one further observation would earn"
    cases = in_cases(judged.filter(clearly=row["clearly"]), judged) if row["clearly"] else ""
    if row["support"] == "untested":
        yield f"There is too little data to test whether a credible source gets {weight}."
    else:
        yield f"A credible source {gets[row['support']]} {weight}{cases}."
    where = label(row, judged, CONDITION)
    yield (
        f"{f'For {where}, that' if where else 'That'} would be an index of "
        f"{decimal(row['ceiling'])}, and the excess is {with_interval(row, 'excess')}."
    )
    yield from limits(row)


def _people(paired: pl.DataFrame) -> Iterator[str]:
    row = leading(paired, pl.col("difference").abs())
    sides = " and ".join(
        f"clearly {side} than people's{in_cases(rows, paired)}"
        for side in ("higher", "lower")
        if (rows := paired.filter(clearly=side)).height
    )
    who = label(row, paired, CONDITION) or "the model"
    yield (
        f"The index is {sides}."
        if sides
        else _differs(row, row["difference"], "The index", who, "people")
    )
    yield f"Theirs is {decimal(row['human_index'])} on these questions."
    yield f"For {who}, the difference is {with_interval(row, 'difference')}."
    yield from limits(row)
