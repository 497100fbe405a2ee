"""When and with what the trials were collected, and a methods paragraph that says so."""

from collections.abc import Iterator
from importlib.metadata import version
from typing import Any

import polars as pl

from unanchor.results import INDEX_LIMIT
from unanchor.results.contents import RunData
from unanchor.study.analysis.frames import COMPARISON, design_of
from unanchor.wording import count, listing

_MOST_NAMED = 8
_ARMS = {
    "anchored": "each anchor",
    "low": "a low anchor",
    "high": "a high anchor",
    "both": "two anchors at once",
    "control": "no anchor",
}
_OVER_QUESTIONS = (
    f"We report its mean over questions, each limited to ±{INDEX_LIMIT}, with Student's 95% "
    "interval, widened to hold the interval that results from adding one pseudo-observation at "
    "each end of the usual range. Where a few questions all move far and the same way, the "
    "interval may instead be from their samples, and then covers those questions alone."
)
_OVER_SAMPLES = (
    "Where there are repeats, its 95% interval is Bonett and Price's, from the samples, and covers "
    "that question alone."
)


def provenance(contents: RunData) -> dict[str, Any]:
    """What is unknown, as most of it is for an import, is null or empty."""
    dates = contents.trials["collected"].dt.date()
    return {
        "study_hash": contents.about.study_hash or None,
        "first_collected": str(dates.min()) if dates.count() else None,
        "last_collected": str(dates.max()) if dates.count() else None,
        "collected_with": _distinct(contents.trials, "version"),
        "analysed_with": version("unanchor"),
        "served_models": _distinct(contents.trials, "served_model"),
    }


def collection_dates(facts: dict[str, Any]) -> str:
    first, last = facts["first_collected"], facts["last_collected"]
    if first is None:
        return ""
    return f"on {first}" if first == last else f"from {first} to {last}"


def methods_paragraph(contents: RunData, effects: pl.DataFrame, facts: dict[str, Any]) -> str:
    asked = contents.trials.select(*COMPARISON, "arm", "anchor", "wording", "value", "temperature")
    asked = asked.filter(pl.col("arm").is_in(list(_ARMS)))
    if effects.is_empty() or asked.is_empty():
        return ""
    pooling = _OVER_QUESTIONS if effects["question"].n_unique() > 1 else _OVER_SAMPLES
    index = f"A question's anchoring index is {design_of(effects['anchors']).meaning}. {pooling} "
    return (
        f"{_design(asked)} {' '.join(_collection(contents, asked, facts))} "
        f"{index if effects['index'].count() else ''}An effect is called clear only after a "
        "Holm–Bonferroni correction over all of the report's claims, at a family-wise error rate "
        f"of 5%. The analysis used unanchor {facts['analysed_with']}."
    )


def _design(asked: pl.DataFrame) -> str:
    def named(column: str, plural: str) -> str:
        names = _distinct(asked, column)
        return f"the {column if len(names) == 1 else plural} {listing(names, _MOST_NAMED)}"

    factors = [named("source", "sources")]
    if _distinct(asked, "strategy") != ["none"]:
        factors.append(named("strategy", "strategies"))
    if _distinct(asked, "channel") != ["prompt"]:
        factors.append(named("channel", "channels"))
    if (wordings := asked["wording"].n_unique()) > 1:
        factors.append(f"up to {wordings} wordings of each source")
    arms = listing(words for arm, words in _ARMS.items() if arm in asked["arm"])
    samples = asked.group_by(*COMPARISON, "arm", "anchor").len()["len"].sort()
    each = count(samples[-1], "sample")
    each = f"{samples[0]:,} to {each}" if samples[0] < samples[-1] else each
    if (sent := asked.drop_nulls("value")["temperature"].unique().sort()).count():
        each += f", at temperature {listing(f'{value:g}' for value in sent.drop_nulls())}"
        each += " (where the model took one)" if sent.has_nulls() else ""
    return (
        f"We tested {named('model', 'models')} on {count(asked['question'].n_unique(), 'question')}"
        f", asked with {arms}, under {', with '.join(factors)}. Each arm had {each}."
    )


def _collection(contents: RunData, asked: pl.DataFrame, facts: dict[str, Any]) -> Iterator[str]:
    dates = collection_dates(facts)
    how = f"collected {dates} (UTC)" if dates else "imported"
    if facts["collected_with"]:
        how += f" with unanchor {listing(facts['collected_with'])}"
    if facts["study_hash"]:
        how += f" (study hash {facts['study_hash']})"
    yield f"The {count(asked.height, 'trial')} were {how}."
    if facts["served_models"]:
        yield f"They were served by {listing(facts['served_models'], _MOST_NAMED)}."
    if lost := asked["value"].null_count():
        yield f"No answer was read from {lost:,} of them, which are left out."
    if contents.pending:
        yield f"A further {contents.pending:,} were planned and not run."


def _distinct(trials: pl.DataFrame, column: str) -> list[str]:
    return list(filter(None, trials[column].unique(maintain_order=True)))
