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
from unanchor.study.analysis.estimates import Estimate, judge
from unanchor.study.analysis.frames import COMPARISON
from unanchor.study.analysis.summary import summarise
from unanchor.study.analysis.views import pooled_views, question_views

_CONCLUSIONS = {
    "conclusion": pl.String,
    **dict.fromkeys(("estimate", "ci_low", "ci_high", "p_value", "first", "second"), pl.Float64),
    **dict.fromkeys(("units", "cases", "out_of"), pl.Int64),
}


def study_tables(contents: RunData, effects: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """By name. A table for which the study has no data is empty."""
    trials, about = contents.trials, contents.about
    views = question_views(effects, trials)
    spread = paper.control_spread(trials, contents.questions)
    levels, unsure = authority.authority_pairs(effects), authority.uncertainty(effects, spread)
    scores = ranking.question_scores(effects)
    ranked, sizes = ranking.ranking(scores), authority.model_sizes(scores, about.model_sizes)
    worded = wordings.views_by_wording(contents, views)
    both, doses = strategies.both_anchors(effects), evidence.dose_response(trials)
    judged = judge(
        {
            "views": pooled_views(views, trials),
            "conclusions": _conclusions(
                paper.conclusions(effects, spread)
                | authority.conclusions(effects, levels, unsure, sizes)
            ),
            "strategy_views": strategies.strategy_views(views, about.blinds),
            "distances": strategies.distance_changes(effects, trials),
            "sensitivity": authority.sensitivity(levels),
            "model_pairs": ranking.model_pairs(scores, ranked),
            "wording_changes": wordings.wording_changes(worded),
            "bias_or_evidence": evidence.bias_or_evidence(effects),
            "people": evidence.beside_people(effects),
        }
    )
    summary, pairs = (
        summarise(effects, judged["views"], judged["wording_changes"]),
        judged.pop("model_pairs"),
    )
    tables = judged | {
        "summary": summary,
        "effects": effects,
        "wordings": wordings.by_wording(worded),
        "kinds": paper.by_kind(effects),
        "control_spread": spread,
        "spread_by_hint": paper.spread_by_hint(spread),
        "stimulus_response": paper.stimulus_response(effects),
        "strategies": strategies.strategy_changes(effects, summary, judged["strategy_views"]),
        "both_anchors": both,
        "both_by_bracket": strategies.both_by_bracket(both),
        "sources": authority.by_source(effects),
        "sensitivity": authority.with_patterns(judged["sensitivity"], summary),
        "susceptibility": authority.susceptibility(effects, trials),
        "anti_anchoring": authority.anti_anchoring(effects),
        "uncertainty": unsure,
        "model_sizes": sizes,
        "ranking": ranking.with_peers(ranked, pairs, summary),
        "ladder": doses,
        "following": evidence.following_range(doses),
        "counts": quality.count_statuses(trials, [*COMPARISON, "arm"]),
        "served": quality.served_models(trials),
    }
    return {name: table.drop("level", strict=False) for name, table in tables.items()}


def _conclusions(estimates: dict[str, Estimate | None]) -> pl.DataFrame:
    rows = [row | {"conclusion": name} for name, row in estimates.items() if row]
    return pl.DataFrame(rows, schema=_CONCLUSIONS)
