"""What is refused in imported rows, and what is only suspicious."""

import logging
from collections import defaultdict
from typing import get_args
from unicodedata import normalize

import polars as pl

from unanchor.answers import is_other_currency
from unanchor.errors import suggest
from unanchor.inputs import Table
from unanchor.records import Arm, Status
from unanchor.strategies import STRATEGIES
from unanchor.study.importing.batch import refuse_rows
from unanchor.study.sources import SOURCES
from unanchor.wording import count, listing

log = logging.getLogger("unanchor")
ANCHORED = ["low", "high", "ladder"]
ANCHOR_COLUMNS = ("anchor", "low_anchor", "high_anchor")
_ARMS, _STATUSES = get_args(Arm), get_args(Status)
_BUILT_IN_NAMES = {"model": (), "question": (), "source": SOURCES, "strategy": STRATEGIES}


def check_rows(trials: pl.DataFrame, table: Table) -> None:
    def refuse(column: str, wrong: pl.Expr, problem: str) -> None:
        refuse_rows(trials, wrong, table.place, column, problem)

    arm, sample = pl.col("arm"), pl.col("sample")
    for name in ("question", "arm"):
        refuse(name, pl.col(name).fill_null("") == "", "is empty. Fill it in.")
    for unknown in trials.filter(~arm.is_in(_ARMS))["arm"].head(1):
        fix = suggest(unknown, _ARMS) + ' To map your own name, add, say, --arm "{arm}=control".'
        refuse("arm", ~arm.is_in(_ARMS), "unknown arm '{arm}'. " + fix)
    refuse(
        "status",
        ~pl.col("status").is_in(_STATUSES),
        f"must be one of {', '.join(_STATUSES)}. If it is not that, rename the column.",
    )
    refuse(
        "anchor",
        arm.is_in(ANCHORED) & pl.col("anchor").is_null(),
        "a low or high row needs its anchor. Fill it in, or add --column anchor=NAME; with "
        "a column for each arm, --column low_anchor=NAME --column high_anchor=NAME.",
    )
    refuse(
        "sample",
        (sample < 0) | (sample != sample.floor()) | (sample > 2**53),
        "must be a whole number from 0. Correct it, or remove the column.",
    )
    for name in (name for name in ANCHOR_COLUMNS if name in table.frame.columns):
        stated = trials.select("row", anchor=table.frame[name], unit="unit").drop_nulls()
        for row, anchor, unit in stated.unique(["anchor", "unit"], maintain_order=True).rows():
            if is_other_currency(anchor, unit):
                refuse(name, pl.col("row") == row, "is not in {unit}. Convert it.")
    for name in ("unit", "truth"):
        refuse(
            name,
            pl.col(name) != pl.col(name).drop_nulls().first().over("question"),
            f"differs from this question's earlier rows. Give each question one {name}.",
        )


def warn_of_blanks(trials: pl.DataFrame, file: str, *, has_model: bool) -> None:
    """A name that is written once above its rows, or in merged cells, leaves the others blank."""
    names = {"source": trials.filter(pl.col("arm").is_in(ANCHORED))["source"]}
    if not has_model:
        names["model"] = trials["model"]
    for column, cells in names.items():
        if cells.count() and cells.has_nulls():
            log.warning(
                "%s: the %s is blank in %s, which form a group of their own. If they belong to a "
                "named one, fill it in and import into a new folder.",
                *(file, column, count(cells.null_count(), "row")),
            )


def warn_of_look_alikes(trials: pl.DataFrame) -> None:
    """Names are kept as written, so a slip of case or a full stop would split a group unseen."""
    for column, built_in in _BUILT_IN_NAMES.items():
        spellings = defaultdict(list)
        for name in dict.fromkeys([*trials[column].drop_nulls().unique().sort(), *built_in]):
            spellings[normalize("NFKC", name).casefold().rstrip(". ")].append(f"'{name}'")
        if alike := [" and ".join(names) for names in spellings.values() if len(names) > 1]:
            log.warning(
                "In the column %s, these are taken as different: %s. If they are the same, spell "
                "them alike and import into a new folder.",
                *(column, listing(alike)),
            )
