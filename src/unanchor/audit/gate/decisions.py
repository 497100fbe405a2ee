"""Finds a decision in a reply's prose, where the number that was read may not be what matters."""

import polars as pl

STATED_DECISION = "a decision in its text"
_OBJECT = r"(?s)\{.*\}"
_SHOUTED_OPENING = r"^\W*(\p{Lu}[\p{Lu}_]{2,}|(?i:yes|no))\**(?:[.,!:\n]| [-–—])"
_DECIDING = (
    r"\b(?:not |cannot |can't )?(?:approv|accept|grant|den[yi]|reject|declin|escalat|referr?|"
    r"(?:in)?eligibl)(?:e|ed|es|s|al|ing)?\b"
)


def stated_decisions(trials: pl.DataFrame) -> pl.DataFrame:
    """As rows of answers, for the replies that state one."""
    prose = pl.col("reply").str.replace(_OBJECT, "")
    words = prose.str.to_lowercase().str.extract_all(_DECIDING)
    stems = words.list.eval(pl.element().str.replace(r"(?:e|ied|ed|es|s|y|ial|al|ing)$", ""))
    opening = prose.str.extract(_SHOUTED_OPENING).str.to_lowercase()
    label = pl.coalesce(opening, stems.list.unique().list.sort().list.join(" "))
    rows = trials.with_row_index("trial").select(
        "trial",
        label=label,
        value=pl.lit(None, pl.Float64),
        status=pl.lit("answered"),
        rule=pl.lit("prose"),
    )
    return rows.filter(pl.col("label") != "")
