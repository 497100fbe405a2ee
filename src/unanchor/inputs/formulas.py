"""Keeping spreadsheets from running text as a formula, and undoing that."""

import polars as pl

# Text that only looks defused gains an apostrophe too, so that exactly one can always come off.
_FORMULA = r"^('*[=+\-@\t\r])"
_DEFUSED = r"^'('*[=+\-@\t\r])"


def defuse(text: pl.Series) -> pl.Series:
    return _replace(text, _FORMULA, "'${1}")


def restore(text: pl.Series) -> pl.Series:
    return _replace(text, _DEFUSED, "${1}")


def _replace(text: pl.Series, pattern: str, replacement: str) -> pl.Series:
    unnamed = text.alias("")  # polars takes a name such as `^a$` for a selector
    if not unnamed.str.contains(pattern).any():
        return text  # no copy of a large column
    return unnamed.str.replace(pattern, replacement).alias(text.name)
