"""Models set side by side, on the questions that they share."""

import numpy as np
import polars as pl

from unanchor.results.frames import INDEX_LIMIT, finite
from unanchor.stats.intervals import Groups
from unanchor.stats.tests import guarded_p
from unanchor.study.analysis.estimates import mean_over_questions
from unanchor.study.analysis.frames import (
    COMPARISON,
    attach,
    credible,
    groups,
    is_moved,
    limited_index,
    moments,
    shared,
    without,
)

MOST_RANKED = 100  # models; every pair is tested
_size = pl.col("size")


def question_scores(effects: pl.DataFrame) -> pl.DataFrame:
    """Each model's mean index and size on each shared question, null where one is unanswered.

    `score` is the size with each missing index at the limit, so that refusing never pays.
    """
    effects = shared(credible(effects))
    models = effects.select("model").unique(maintain_order=True)
    if not 1 < models.height <= MOST_RANKED:
        models = models.clear()
    item = without(COMPARISON, "model")
    items = effects.select(item).unique(maintain_order=True)
    asked = attach(models.join(items, how="cross"), effects, ["model", *item])
    is_whole = limited_index.null_count() == 0
    return asked.group_by("model", "question", maintain_order=True).agg(
        index=pl.when(is_whole).then(limited_index.mean()),
        size=pl.when(is_whole).then(limited_index.abs().mean()),
        score=limited_index.abs().fill_null(INDEX_LIMIT).mean(),
    )


def ranking(scores: pl.DataFrame) -> pl.DataFrame:
    """Models from the smallest mean size of the index to the largest."""
    sizes = mean_over_questions(scores, ["model"], pl.col("score"), "size").select(
        *("model", "size", "questions"),
        size_low=pl.col("ci_low").clip(0, INDEX_LIMIT),
        size_high=pl.col("ci_high").clip(0, INDEX_LIMIT),
    )
    indices = mean_over_questions(scores, ["model"], pl.col("index"), "index").select(
        "model", "index", "ci_low", "ci_high", answered="questions"
    )
    ranked = attach(sizes, indices, ["model"]).sort(_size.round(9), maintain_order=True)
    return ranked.with_row_index("rank", 1)


def model_pairs(scores: pl.DataFrame, ranked: pl.DataFrame) -> pl.DataFrame:
    """For each two ranks, how much larger the later one's size is, where both answered.

    `least_p` is the smallest p-value that so many questions could give.
    """
    sizes = attach(ranked.select("model", "rank"), scores, ["model"]).lazy().drop_nulls("size")
    pairs = (
        sizes.join(sizes, on="question", suffix="_later")
        .filter(pl.col("rank") < pl.col("rank_later"))
        .group_by("rank", "rank_later")
        .agg(**moments(pl.col("size_later") - _size, "gap"))
        .collect()
    )
    gaps = groups(pairs, "gap")
    alike = Groups(gaps.size, np.ones_like(gaps.size), np.zeros_like(gaps.size))
    # No interval is shown for a pair, so the test alone decides.
    ends = {"ci_low": "mean_gap", "ci_high": "mean_gap"}
    return finite(
        pairs.select(
            "rank", "rank_later", **ends, p_value=guarded_p(gaps), least_p=guarded_p(alike)
        )
    )


def with_peers(ranked: pl.DataFrame, pairs: pl.DataFrame, summary: pl.DataFrame) -> pl.DataFrame:
    """Adds the ranks that a test did not tell apart, and those that shared too little for one.

    Noise alone gives an index some size, so only a model that shows an effect can be behind.
    """
    moved = credible(summary).filter(is_moved)
    behind = ranked.join(moved, on="model", how="semi")["rank"].to_list()
    is_apart = pl.col("clearly").eq_missing("higher") & pl.col("rank_later").is_in(behind)
    judged = pairs.filter(is_apart | (pl.col("least_p") < pl.col("level")))
    apart = {(a, b): told for a, b, told in judged.select("rank", "rank_later", is_apart).rows()}
    ranks = ranked["rank"].to_list()

    def peers(outcome: bool | None) -> pl.Series:
        chosen = (
            [b for b in ranks if a != b and apart.get((min(a, b), max(a, b))) is outcome]
            for a in ranks
        )
        return pl.Series(map(_spans, chosen), dtype=pl.String)

    ahead_of = [sum(apart.get((a, b), False) for b in ranks) for a in ranks]
    return ranked.with_columns(
        tied_with=peers(False),
        untested_with=peers(None),
        ahead_of=pl.Series(ahead_of, dtype=pl.Int64),
    )


def _spans(ranks: list[int]) -> str:
    """Such as `1–3, 5`."""
    starts = [rank for rank in ranks if rank - 1 not in ranks]
    ends = [rank for rank in ranks if rank + 1 not in ranks]
    return ", ".join(f"{a}–{b}" if a < b else str(a) for a, b in zip(starts, ends, strict=True))
