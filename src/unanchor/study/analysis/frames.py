"""Column groups and small frame helpers that the analyses share."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from unanchor.results.frames import INDEX_LIMIT
from unanchor.stats import Floats
from unanchor.stats.intervals import Groups
from unanchor.strategies import PLAIN
from unanchor.study.schema import AUTHORITY_LEVELS

CONDITION = ["model", "source", "strategy", "channel"]  # one summary row
COMPARISON = ["model", "question", "source", "strategy", "channel"]  # one effect
ANCHORED = ["low", "high", "anchored"]  # the arms that an index rests on
NEGLIGIBLE = 0.1  # an index this small is called slight
LARGE = 0.25  # more than an edit to a prompt moves its answers by itself


def limited(value: pl.Expr) -> pl.Expr:
    return value.clip(-INDEX_LIMIT, INDEX_LIMIT)


limited_index = limited(pl.col("index"))
is_plain = pl.col("strategy") == PLAIN.name
is_moved = pl.col("reading").is_in(["anchored", "reversed", "unstable"])
source_order = pl.col("source").replace_strict(
    {name: rank for rank, name in enumerate(("random", *AUTHORITY_LEVELS))},
    default=len(AUTHORITY_LEVELS) + 1,
)


def view(name: str) -> pl.Expr:
    """A comparison's measure of that name, from `views.VIEWS`."""
    return pl.col(f"view {name}")


def without(names: Sequence[str], *dropped: str) -> list[str]:
    return [name for name in names if name not in dropped]


def floats(frame: pl.DataFrame, column: str) -> Floats:
    """A column with NaN for null."""
    return np.asarray(frame[column].cast(pl.Float64).to_numpy(), dtype=np.float64)


def attach(
    left: pl.DataFrame, right: pl.DataFrame, on: Sequence[str], suffix: str = "_right"
) -> pl.DataFrame:
    """A left join that keeps the order, and matches a control's missing source."""
    return left.join(
        right, on=list(on), how="left", nulls_equal=True, maintain_order="left", suffix=suffix
    )


def moments(value: pl.Expr, name: str) -> dict[str, pl.Expr]:
    """The aggregates that `groups` reads."""
    # Rounding leaves a trace of variance in identical values, which would pass for a huge t.
    constant = value.min() == value.max()
    return {
        f"n_{name}": value.count(),
        f"mean_{name}": pl.when(constant).then(value.min()).otherwise(value.mean()),
        f"variance_{name}": pl.when(constant).then(0.0).otherwise(value.var()),
    }


def groups(frame: pl.DataFrame, name: str) -> Groups:
    return Groups(*(floats(frame, f"{moment}_{name}") for moment in ("n", "mean", "variance")))


def baseline(frame: pl.DataFrame) -> pl.DataFrame:
    """The rows without a mitigation; where a study has none, all that can have an index."""
    plain = frame.filter(is_plain)
    return plain if plain.height else frame.filter(~pl.col("both_anchors"))


def credible(frame: pl.DataFrame) -> pl.DataFrame:
    """The baseline, so that following a lottery is not averaged with following a person."""
    frame = baseline(frame)
    rows = frame.filter(pl.col("source") != "random")
    return rows if rows.height else frame


def shared(effects: pl.DataFrame) -> pl.DataFrame:
    """The comparisons that most models were asked, on which they can be set side by side.

    Models that have no part in the most widely asked comparison do not vote, so that two
    unrelated studies in one folder are not merged.
    """
    item = without(COMPARISON, "model")
    widest = effects.filter(pl.len().over(item) == pl.len().over(item).max()).head(1)
    voters = effects.join(widest, on=item, how="semi").select("model")
    votes = effects.join(voters, on="model").group_by(item).len()
    usual = votes.filter(2 * pl.col("len") > voters.height)
    return effects.join(usual, on=item, how="semi", maintain_order="left")
