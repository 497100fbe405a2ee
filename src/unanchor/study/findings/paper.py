"""The conclusions of section 4 of Lou and Sun's paper (arXiv 2412.06593), beside ours."""

from collections.abc import Iterator

from unanchor.study.findings.phrases import (
    Finding,
    Row,
    Tables,
    conclusion,
    correlated,
    could_be_chance,
    finding,
    share_of,
    with_interval,
)
from unanchor.wording import count, decimal

# The name of the conclusion, the two groups of questions, and what the paper found.
_CONTRASTS = (
    ("expert", "expert hints", "factual ones", "no sign exception on their 12 expert questions"),
    ("time", "time questions", "the others", "6 of their 11 exceptions on 7 time questions"),
    ("irrelevant", "irrelevant hints", "factual ones", "no consistent effect on their 8"),
)
_ABLER = "Lou and Sun conclude that abler models vary less and are more accurate, with no figure."


def findings(tables: Tables) -> Iterator[Finding]:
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
