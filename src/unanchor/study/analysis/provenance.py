"""When and with what the trials were collected, and a methods paragraph that says so."""

from importlib.metadata import version
from typing import Any

import polars as pl

from unanchor.results.contents import RunData
from unanchor.results.frames import INDEX_LIMIT
from unanchor.study.analysis.frames import ANCHORED, COMPARISON
from unanchor.wording import count, listing

_MOST_NAMED = 8
# By the number of anchors.
_INDEX = {
    2: "the difference between its median answers under the high and the low anchor, divided by "
    "that between the anchors",
    1: "the share of the way from the control's median to the anchor that its median travels",
    3: "the least-squares slope of its median answers on the anchors",
}


def provenance(contents: RunData) -> dict[str, Any]:
    """What is unknown, as most of it is for an import, is null or empty."""
    trials = contents.trials
    first, last = trials.select(
        first=pl.col("collected").min().dt.date(), last=pl.col("collected").max().dt.date()
    ).row(0)
    return {
        "study_hash": contents.about.study_hash or None,
        "first_collected": first and first.isoformat(),
        "last_collected": last and last.isoformat(),
        "collected_with": _distinct(trials, "version"),
        "analysed_with": version("unanchor"),
        "served_models": _distinct(trials, "served_model"),
    }


def collection_dates(facts: dict[str, Any]) -> str:
    first, last = facts["first_collected"], facts["last_collected"]
    if first is None:
        return ""
    return f"on {first}" if first == last else f"from {first} to {last}"


def methods_paragraph(contents: RunData, effects: pl.DataFrame) -> str:
    facts = provenance(contents)
    asked = contents.trials.filter(pl.col("arm").is_in(["control", *ANCHORED, "both"]))
    asked = asked.select(*COMPARISON, "arm", "anchor", "wording", "value", "temperature")
    if effects.is_empty() or asked.is_empty():
        return ""
    sentences = [_design(asked), _collection(contents, asked, facts), _analysis(effects, facts)]
    return " ".join(sentences)


def _design(asked: pl.DataFrame) -> str:
    def named(column: str, plural: str) -> str:
        names = _distinct(asked, column)
        return f"the {column if len(names) == 1 else plural} {listing(names, _MOST_NAMED)}"

    factors = [named("source", "sources")]
    for column, plural, usual in (
        ("strategy", "strategies", "none"),
        ("channel", "channels", "prompt"),
    ):
        if _distinct(asked, column) != [usual]:
            factors.append(named(column, plural))
    if (wordings := asked["wording"].drop_nulls().n_unique()) > 1:
        factors.append(f"up to {wordings} wordings of each source")
    arms = {"low": "a low anchor", "high": "a high anchor", "both": "both", "control": "no anchor"}
    arms = {"anchored": "each of its anchors"} | arms
    present = listing(words for arm, words in arms.items() if arm in asked["arm"])
    samples = asked.group_by(*COMPARISON, "arm", "anchor").len()["len"].sort()
    each = count(samples[-1], "sample")
    if samples[0] < samples[-1]:
        each = f"{samples[0]:,} to {each}"
    return (
        f"We tested {named('model', 'models')} on "
        f"{count(asked['question'].n_unique(), 'question')}, asked with {present}, under "
        f"{', with '.join(factors)}. Each arm had {each}{_temperature(asked)}."
    )


def _temperature(asked: pl.DataFrame) -> str:
    """As it was sent. Some models take none, and are then left at their default."""
    sent = asked.drop_nulls("value")["temperature"].unique().sort()
    if sent.count() == 0:
        return ""
    exception = " (where the model took one)" if sent.has_nulls() else ""
    return f", at temperature {listing(f'{value:g}' for value in sent.drop_nulls())}{exception}"


def _collection(contents: RunData, asked: pl.DataFrame, facts: dict[str, Any]) -> str:
    how = "imported" if contents.about.kind == "import" else "collected"
    clauses = [f"The {count(asked.height, 'trial')} were {how}"]
    if dates := collection_dates(facts):
        clauses = [f"The {count(asked.height, 'trial')} were collected {dates} (UTC)"]
    if facts["collected_with"]:
        clauses.append(f"with unanchor {listing(facts['collected_with'])}")
    if facts["study_hash"]:
        clauses.append(f"(study hash {facts['study_hash']})")
    sentences = [f"{' '.join(clauses)}."]
    if facts["served_models"]:
        sentences.append(f"They were served by {listing(facts['served_models'], _MOST_NAMED)}.")
    if lost := asked["value"].null_count():
        sentences.append(f"No answer was read from {lost:,} of them, which are left out.")
    if contents.pending:
        sentences.append(f"A further {contents.pending:,} were planned and not run.")
    return " ".join(sentences)


def _analysis(effects: pl.DataFrame, facts: dict[str, Any]) -> str:
    if effects["question"].n_unique() > 1:
        pooling = (
            f"We report its mean over questions, each limited to ±{INDEX_LIMIT}, with Student's "
            "95% interval, widened to hold the interval that results from adding one "
            "pseudo-observation at each end of the usual range."
        )
    else:
        pooling = (
            "Where there are repeats, its 95% interval is Bonett and Price's, from the samples, "
            "and covers that question alone."
        )
    designs = effects["anchors"].clip(upper_bound=3)
    meanings = "; or ".join(words for anchors, words in _INDEX.items() if anchors in designs)
    index = f"A question's anchoring index is {meanings}. {pooling} " if meanings else ""
    return (
        f"{index}An effect is called clear only after a Holm–Bonferroni correction over all of the "
        "report's claims, at a family-wise error rate of 5%. The analysis used unanchor "
        f"{facts['analysed_with']}."
    )


def _distinct(trials: pl.DataFrame, column: str) -> list[str]:
    return list(filter(None, trials[column].unique(maintain_order=True)))
