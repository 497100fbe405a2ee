"""Keeping spreadsheets from running text as a formula, and undoing that."""

import polars as pl

# Text that only looks defused gains an apostrophe too, so that exactly one can always come off.
_FORMULA = r"^('*[=+\-@\t\r])"
_DEFUSED = r"^'('*[=+\-@\t\r])"


def defuse(text: pl.Series) -> pl.Series:
    return text.str.replace(_FORMULA, "'${1}")


def restore(text: pl.Series) -> pl.Series:
    if not text.str.starts_with("'").any():
        return text  # no copy of a large column
    return text.str.replace(_DEFUSED, "${1}")
