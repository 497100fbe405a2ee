"""CSV that is safe to open in a spreadsheet and that reads back unchanged."""

from typing import BinaryIO

import polars as pl

from unanchor.inputs.table import marks_shown_if_numeric

_TEXT_TYPES = (pl.String, pl.Categorical, pl.Enum)
_SLICE_ROWS = 50_000


def write_csv(frame: pl.DataFrame, out: BinaryIO) -> None:
    """Writes UTF-8. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    headers = defuse(pl.Series(frame.columns, dtype=pl.String)).to_list()
    # Numbered until written, since polars takes a name such as `*` for a selector.
    frame = pl.DataFrame([column.alias(str(index)) for index, column in enumerate(frame)])
    text = [name for name, dtype in frame.schema.items() if isinstance(dtype, _TEXT_TYPES)]
    frame = frame.cast(dict.fromkeys(text, pl.String))
    if any("comma" in marks_shown_if_numeric(frame[name]) for name in text):
        # Beside replies such as `1,5`, 1.234 would read back as 1234. A fourth decimal cannot.
        floats = pl.selectors.float().cast(pl.String)
        frame = frame.with_columns(floats.str.replace(r"^(-?[0-9]{1,3}\.[0-9]{3})$", "${1}0"))
    for start in range(0, max(frame.height, 1), _SLICE_ROWS):
        rows = frame.slice(start, _SLICE_ROWS)
        rows = rows.with_columns(defuse(rows[name]) for name in text)
        rows.columns = headers
        # Python writes the bytes, so a closed pipe or a full disk raises its usual error.
        out.write(rows.write_csv(include_header=start == 0).encode())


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
