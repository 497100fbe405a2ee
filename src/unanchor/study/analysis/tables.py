"""Every table of a study, with all of their claims judged together."""

import polars as pl

from unanchor.results.contents import RunData
from unanchor.study.analysis import (
    authority,
    evidence,
    paper,
    quality,
    ranking,
    strategies,
    wordings,
)
from unanchor.study.analysis.effects import Effects
from unanchor.study.analysis.estimates import TEST_COLUMNS, Estimate, judge
from unanchor.study.analysis.summary import summarise
from unanchor.study.analysis.views import pooled_views

_CONCLUSIONS = {
    **dict.fromkeys(("conclusion", "interval_from"), pl.String),
    **dict.fromkeys(
        ("estimate", "ci_low", "ci_high", "first", "second", *TEST_COLUMNS), pl.Float64
    ),
    **dict.fromkeys(("units", "cases", "out_of"), pl.Int64),
    "left_out": pl.List(pl.String),  # the models that have no part in it
}


def study_tables(
    contents: RunData, arms: pl.DataFrame, measured: Effects
) -> dict[str, pl.DataFrame]:
    """By name. A table for which the study has no data is empty."""
    trials, about, (effects, curve) = contents.trials, contents.about, measured
    spread = paper.control_spread(arms, contents.questions)
    counts = paper.counted(effects, spread)
    levels, spreads = authority.authority_pairs(effects), authority.with_spread(effects, spread)
    scores = ranking.question_scores(effects)
    ranked, sizes = ranking.ranking(scores), authority.model_sizes(scores, about.model_sizes)
    worded = wordings.effects_by_wording(contents, effects)
    doses = evidence.dose_response(arms)
    estimates = paper.conclusions(effects, spread)
    estimates |= authority.conclusions(effects, levels, spreads, sizes)
    judged = judge(
        {
            "views": pooled_views(effects),
            "conclusions": _conclusions(estimates, arms["model"].unique(maintain_order=True)),
            "strategy_views": strategies.strategy_views(effects, about.blinds),
            "pooled_strategies": strategies.pooled_strategies(effects, about.blinds),
            "distances": strategies.distance_changes(effects, arms),
            "sensitivity": authority.sensitivity(levels),
            "model_pairs": ranking.model_pairs(scores, ranked),
            "model_contrasts": paper.model_contrasts(counts),
            "wording_changes": wordings.wording_changes(worded),
            "bias_or_evidence": evidence.bias_or_evidence(effects),
            "people": evidence.beside_people(effects),
        }
    )
    summary = summarise(effects, judged["views"], judged["wording_changes"])
    pairs = judged.pop("model_pairs")
    tables = judged | {
        "summary": summary,
        "effects": effects,
        "curve": curve,
        "mean_curve": evidence.mean_curve(curve),
        "wordings": wordings.by_wording(worded),
        "kinds": paper.by_kind(effects),
        "model_counts": paper.counts_by_model(counts),
        "control_spread": spread,
        "spread_by_hint": paper.spread_by_hint(spread),
        "stimulus_response": paper.stimulus_response(effects),
        "strategies": strategies.strategy_changes(effects, summary, judged["strategy_views"]),
        "both_anchors": strategies.both_anchors(effects),
        "sources": authority.by_source(effects),
        "sensitivity": authority.with_patterns(judged["sensitivity"], summary),
        "susceptibility": authority.susceptibility(effects),
        "anti_anchoring": authority.anti_anchoring(effects),
        "uncertainty": authority.uncertainty(spreads),
        "model_sizes": sizes,
        "ranking": ranking.with_peers(ranked, pairs, summary),
        "ladder": doses,
        "following": evidence.following_range(doses),
        "counts": quality.count_statuses(trials),
        "served": quality.served_models(trials),
    }
    return {name: table.drop("level", strict=False) for name, table in tables.items()}


def _conclusions(estimates: dict[str, Estimate | None], models: pl.Series) -> pl.DataFrame:
    rows = [
        row
        | {"conclusion": name, "left_out": models.filter(~models.is_in(row["models"])).to_list()}
        for name, row in estimates.items()
        if row
    ]
    return pl.DataFrame(rows, schema=_CONCLUSIONS)
