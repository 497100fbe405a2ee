"""Column groups and small frame helpers that the analyses share."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from unanchor.results import INDEX_LIMIT
from unanchor.stats import Floats, Groups
from unanchor.strategies import PLAIN
from unanchor.study.schema import AUTHORITY_LEVELS

CONDITION = ["model", "source", "strategy", "channel"]  # one summary row
COMPARISON = ["model", "question", "source", "strategy", "channel"]  # one effect
ANCHORED = ["low", "high", "anchored"]  # the arms that an index rests on
NEGLIGIBLE = 0.1  # an index this small is called slight
LARGE = 0.25  # more than an edit to a prompt moves its answers by itself
Tables = Mapping[str, pl.DataFrame]  # by name


class Design(NamedTuple):
    """The words for a comparison's figures, which depend on how many anchors it has."""

    meaning: str  # of the index
    gap: str
    difference: str  # what Welch's test compares


_DESIGNS = {
    2: Design(
        "the median answer under the high anchor minus that under the low, as a share of their gap",
        "the gap between the anchors",
        "the mean under the high anchor minus that under the low",
    ),
    1: Design(
        "the share of the way from the control's median to the anchor that the median answer goes",
        "the way from the control to the anchor",
        "how far the mean moves from the control's, towards the anchor",
    ),
    3: Design(
        "the least-squares slope of the median answer on the anchor",
        "the span of the anchors",
        "the mean under the highest anchor minus that under the lowest",
    ),
}


def limited(value: pl.Expr) -> pl.Expr:
    """Cut off at the limit of an index, so that one wild question cannot wreck a mean."""
    return value.clip(-INDEX_LIMIT, INDEX_LIMIT)


is_plain = pl.col("strategy") == PLAIN.name
is_moved = pl.col("reading").is_in(["anchored", "reversed", "unstable"])
source_order = pl.col("source").replace_strict(
    {name: rank for rank, name in enumerate(("random", *AUTHORITY_LEVELS))},
    default=len(AUTHORITY_LEVELS) + 1,
)


def view(name: str) -> pl.Expr:
    """The column that holds a comparison's measure of that name, one of `views.VIEWS`."""
    return pl.col(f"view {name}")


def first_match(*cases: tuple[pl.Expr, str | None], otherwise: str | None = None) -> pl.Expr:
    """The word of the first case whose condition holds."""
    word = pl.lit(otherwise, pl.String)
    for condition, name in reversed(cases):
        word = pl.when(condition).then(pl.lit(name, pl.String)).otherwise(word)
    return word


def without(names: Sequence[str], *dropped: str) -> list[str]:
    return [name for name in names if name not in dropped]


def floats(frame: pl.DataFrame, column: str) -> Floats:
    """A column with NaN for null."""
    return np.asarray(frame[column].cast(pl.Float64).to_numpy(), dtype=np.float64)


def attach(left: pl.DataFrame, right: pl.DataFrame, on: Sequence[str]) -> pl.DataFrame:
    """A left join that keeps the order, and matches a control's missing source."""
    return left.join(right, on=list(on), how="left", nulls_equal=True, maintain_order="left")


def moments(value: pl.Expr, name: str) -> dict[str, pl.Expr]:
    """The aggregates that `groups` reads."""
    # Rounding leaves a trace of variance in identical values, which would pass for a huge t.
    constant = value.min() == value.max()
    return {
        f"n_{name}": value.count(),
        f"mean_{name}": pl.when(constant).then(value.min()).otherwise(value.mean()),
        f"variance_{name}": pl.when(constant).then(0.0).otherwise(value.var()),
    }


def distribution(index: pl.Expr) -> dict[str, pl.Expr]:
    """The aggregates that describe indices as they are, with none cut off."""
    q1, q3 = (index.quantile(share, "linear") for share in (0.25, 0.75))
    middle = {"mean_index": index.mean(), "median_index": index.median()}
    return middle | {"q1": q1, "q3": q3, "iqr": pl.when(index.count() > 1).then(q3 - q1)}


def groups(frame: pl.DataFrame, name: str) -> Groups:
    return Groups(*(floats(frame, f"{moment}_{name}") for moment in ("n", "mean", "variance")))


def design_of(anchor_counts: Iterable[int]) -> Design:
    """The words for these comparisons, with alternatives where they mix designs."""
    present = {min(anchors, 3) for anchors in anchor_counts if anchors} or {2}
    designs = [design for anchors, design in _DESIGNS.items() if anchors in present]
    return Design(*("; or ".join(words) for words in zip(*designs, strict=True)))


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
