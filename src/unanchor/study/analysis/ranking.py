"""Models set side by side, on the questions that they share."""

import polars as pl

from unanchor.results.frames import INDEX_LIMIT
from unanchor.study.analysis.effects import is_lost
from unanchor.study.analysis.estimates import average, between_models, mean_over_questions, unsigned
from unanchor.study.analysis.frames import attach, credible, is_moved, shared, view

MOST_RANKED = 100  # models; every pair is tested
_size = pl.col("size")


def question_scores(effects: pl.DataFrame) -> pl.DataFrame:
    """Each model's index and its size on each shared question, null where answers were lost."""
    effects = shared(credible(effects))
    effects = effects.filter(pl.col("index").is_not_null() | is_lost)
    is_whole = ~is_lost.any().over("model", "question")
    effects = effects.with_columns(is_whole=is_whole).filter(pl.col("is_whole").any().over("model"))
    if not 1 < effects["model"].n_unique() <= MOST_RANKED:
        effects = effects.clear()
    index = pl.when("is_whole").then(view("index"))
    return (
        effects.with_columns(index=index, size=unsigned(index))
        .group_by("model", "question", maintain_order=True)
        .agg(index=average(pl.col("index")), size=average(_size))
    )


def ranking(scores: pl.DataFrame) -> pl.DataFrame:
    """Models from the smallest mean size of the index to the largest.

    Refusing must never pay. So the order, though no figure, takes the worst for each lost answer.
    """
    at_worst = _size.struct["value"].fill_null(INDEX_LIMIT).mean().round(9)
    sizes = mean_over_questions(scores, ["model"], _size, "size", at_worst=at_worst, asked=pl.len())
    sizes = sizes.sort("at_worst", maintain_order=True).select(
        *("model", "size", "interval_from"),
        size_low=pl.col("ci_low").clip(0, INDEX_LIMIT),
        size_high=pl.col("ci_high").clip(0, INDEX_LIMIT),
        questions="asked",
        answered="questions",
    )
    indices = mean_over_questions(scores, ["model"], pl.col("index"), "index")
    indices = indices.select("model", "index", "ci_low", "ci_high")
    return attach(sizes, indices, ["model"]).with_row_index("rank", 1)


def model_pairs(scores: pl.DataFrame, ranked: pl.DataFrame) -> pl.DataFrame:
    """For each two models, how much larger the later one's size is, where both answered."""
    return between_models(attach(ranked.select("model"), scores, ["model"]), _size)


def with_peers(ranked: pl.DataFrame, pairs: pl.DataFrame, summary: pl.DataFrame) -> pl.DataFrame:
    """Adds the ranks that a test did not tell apart, and those that shared too little for one.

    Noise alone gives an index some size, so only a model that shows an effect can be behind.
    """
    moved = credible(summary).filter(is_moved)
    is_apart = pl.col("clearly").eq_missing("higher") & pl.col("other").is_in(
        moved["model"].implode()
    )
    rank = pl.col("model", "other").replace_strict(ranked["model"], ranked["rank"], default=None)
    tested = pairs.filter(pl.col("support") != "untested")
    apart = {(a, b): told for a, b, told in tested.select(rank, told=is_apart).rows()}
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
