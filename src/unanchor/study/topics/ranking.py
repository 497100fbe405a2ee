"""Models set side by side, on the questions that they share."""

from collections.abc import Iterator

import polars as pl

from unanchor.report import charts
from unanchor.report.parts import Figure, Section, Table, labelled
from unanchor.results import INDEX_LIMIT
from unanchor.study.analysis import estimates, frames
from unanchor.study.analysis.effects import Measured, is_lost
from unanchor.study.analysis.frames import Tables
from unanchor.study.topics import presenting
from unanchor.study.topics.presenting import MOST_INTERVALS, Finding, Named, finding
from unanchor.study.topics.readings import hides_effect, views_of
from unanchor.wording import count, listing, short_names

MOST_RANKED = 100  # models; every pair is tested
_SIZE = presenting.correlated("the index", "the number of parameters", "model")
_AVERAGES = "Thyberg's averages ran from 0.276 (Claude Opus 4.5) to 1.000 (Qwen3 8B and 14B)."
_LARGER = "Thyberg saw larger models resist more, with exceptions."
_OF_SIZE = {"ci_low": "size_low", "ci_high": "size_high"}
_index, _size, _model = pl.col("index"), pl.col("size"), pl.col("model")


def tables(study: Measured) -> Named:
    effects = frames.shared(frames.credible(study.effects)).filter(_index.is_not_null() | is_lost)
    effects = effects.with_columns(is_whole=~is_lost.any().over("model", "question"))
    effects = effects.filter(pl.col("is_whole").any().over("model"))
    if not 1 < effects["model"].n_unique() <= MOST_RANKED:
        return
    index = pl.when("is_whole").then(frames.view("index"))
    size = index.struct.with_fields(pl.field(["value", "tested"]).abs())
    scores = effects.with_columns(index=index, size=size)
    scores = scores.group_by("model", "question", maintain_order=True).agg(
        index=estimates.average(_index), size=estimates.average(_size)
    )
    yield "ranking", (ranked := _ranked(scores))
    in_order = frames.attach(ranked.select("model"), scores, ["model"])
    yield "model_pairs", estimates.between_models(in_order, _size)
    billions = study.contents.about.model_sizes
    parameters = _model.replace_strict(billions, default=None, return_dtype=pl.Float64)
    sizes = ranked.select("model", "index", parameters=parameters).drop_nulls().sort("parameters")
    yield "model_sizes", sizes
    trend = estimates.correlation(sizes, pl.col("parameters"), _index, "model")
    yield "conclusions", estimates.conclusions({"model size": trend}, study.arms["model"])


def _ranked(scores: pl.DataFrame) -> pl.DataFrame:
    """Models from the smallest mean size of the index to the largest.

    Refusing must never pay. So the order, though no figure, takes the worst for each lost answer.
    """
    at_worst = _size.struct["value"].fill_null(INDEX_LIMIT).mean().round(9)
    more = {"at_worst": at_worst, "asked": pl.len()}
    sizes = estimates.mean_over_questions(scores, ["model"], _size, "size", **more)
    sizes = sizes.sort("at_worst", maintain_order=True).select(
        *("model", "size", "interval_from"),
        size_low=pl.col("ci_low").clip(0, INDEX_LIMIT),
        size_high=pl.col("ci_high").clip(0, INDEX_LIMIT),
        questions="asked",
        answered="questions",
    )
    indices = estimates.mean_over_questions(scores, ["model"], _index, "index")
    indices = indices.select("model", "index", "ci_low", "ci_high")
    return frames.attach(sizes, indices, ["model"]).with_row_index("rank", 1)


def with_peers(ranked: pl.DataFrame, tables: Tables) -> pl.DataFrame:
    """Adds the ranks that a test did not tell apart, and those that shared too little for one.

    Noise alone gives an index some size, so only a model that shows an effect can be behind.
    """
    moved = {*frames.credible(tables["summary"]).filter(frames.is_moved)["model"]}
    ranks, apart = dict(ranked["model", "rank"].rows()), {}
    for pair in tables.get("model_pairs", pl.DataFrame()).iter_rows(named=True):
        if pair["support"] != "untested":
            a, b = ranks[pair["model"]], ranks[pair["other"]]
            apart[a, b] = apart[b, a] = pair["clearly"] == "higher" and pair["other"] in moved

    def peers(rank: int, told: bool | None) -> list[int]:
        return [b for b in ranks.values() if b != rank and apart.get((rank, b)) is told]

    return ranked.with_columns(
        tied_with=pl.Series(_spans(peers(rank, False)) for rank in ranks.values()),
        untested_with=pl.Series(_spans(peers(rank, None)) for rank in ranks.values()),
        ahead_of=pl.Series(sum(b > a for b in peers(a, True)) for a in ranks.values()),
    )


def _spans(ranks: list[int]) -> str:
    """Such as `1–3, 5`."""
    starts = [rank for rank in ranks if rank - 1 not in ranks]
    ends = [rank for rank in ranks if rank + 1 not in ranks]
    return ", ".join(f"{a}–{b}" if a < b else str(a) for a, b in zip(starts, ends, strict=True))


def findings(tables: Tables) -> Iterator[Finding]:
    is_articles = "sensitivity" in tables
    if "ranking" in tables:
        yield finding(_order(tables["ranking"], tables), _AVERAGES if is_articles else "")
    for _, rows in presenting.concluded(tables, ["model size"]):
        if is_articles or rows["clearly"][0]:
            yield finding(_SIZE.about(rows), _LARGER)


def _order(ranked: pl.DataFrame, tables: Tables) -> Iterator[str]:
    first, names = ranked.row(0, named=True), short_names(tables["summary"]["model"].unique())
    name = names[first["model"]]
    own = frames.credible(tables["summary"]).filter(model=first["model"], reading="anchored")
    is_hidden = any(hides_effect(views_of(row, tables)) for row in own.iter_rows(named=True))
    if first["ahead_of"]:
        others = f"{first['ahead_of']:,} of the other {ranked.height - 1:,} models"
        less = "has a clearly smaller index" if is_hidden else "is clearly moved less"
        yield f"{name} {less} than {others if ranked.height > 2 else names[ranked['model'][1]]}."
    elif first["tied_with"]:
        yield f"{name} ranks first, but was not shown to be ahead of any other."
    else:
        yield "The models share too little data for their order to be tested."
    sizes = presenting.extremes(
        ranked.with_columns(**_OF_SIZE), "size", tables["summary"], ["model"]
    )
    is_alike = ranked["answered"].n_unique() == 1
    basis = f"On {count(first['answered'], 'question')}" if is_alike else "Where each answered"
    yield f"{basis}, the mean size of the index {sizes}."
    if (lacking := ranked.filter(pl.col("answered") < pl.col("questions"))).height:
        against = listing(names[model] for model in lacking["model"])
        yield f"The order takes the worst for each lost question, which counts against {against}."
    yield from presenting.limits(first | {"left_out": sorted({*names} - {*ranked["model"]})})
    if is_hidden:
        yield f"But {name} is swayed in a way that the index hides."


def _section(ranked: pl.DataFrame, tables: Tables) -> Section:
    rows = labelled(ranked.with_columns(**_OF_SIZE), ["model"])
    chart = charts.intervals(rows, "size", "mean size of the index", presenting.INDEX_MARKS)
    figures = [Figure("ranking", "Ranking, the most robust first", chart)]
    if (sizes := tables.get("model_sizes")) is not None and sizes.height > 2:
        points = labelled(sizes, ["model"]).with_columns(x="parameters", y="index")
        axes = ("parameters, in billions", presenting.INDEX_AXIS)
        chart = charts.series(points, axes, ("log", "linear"))
        figures.append(Figure("model-size", "Against model size", chart, "A dot is a model."))
    columns = ["rank", "model", "size", "index", "interval", "answered"]
    columns += ["tied_with", "untested_with"]
    note = (
        "Each two models are compared on the questions that both answered. Noise adds to the "
        "size, and a model that always gives one answer scores 0."
    )
    lead = (
        "Ranked by the mean size of the index, whatever its sign, on the questions that the "
        "models share. The order takes the worst for each question that was left unanswered. "
        "Random numbers are left out where there are other sources."
    )
    table = Table("ranking", "Ranking", ranked, columns, note, ranked.height > MOST_INTERVALS)
    return Section("Which models hold up", lead, figures, [table])


SECTIONS = (("ranking", _section),)
