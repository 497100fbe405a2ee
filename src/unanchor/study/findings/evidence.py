"""The index beside what a source could rationally earn, and beside people's."""

from collections.abc import Iterator

import polars as pl

from unanchor.results.frames import CONDITION
from unanchor.study.findings.phrases import Finding, Tables, finding, in_cases, label, with_interval
from unanchor.wording import decimal


def findings(tables: Tables) -> Iterator[Finding]:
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
