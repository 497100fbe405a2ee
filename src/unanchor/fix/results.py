"""What a fix found."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import polars as pl

from unanchor.audit.gate.replies import AuditReplies
from unanchor.fix.race import Outcome, Race, verdict_of
from unanchor.fix.scores import BLEND, ORIGINAL, Score, asked_as
from unanchor.fix.sentences import findings
from unanchor.results.contents import RunData
from unanchor.results.frames import finite
from unanchor.results.quality import trial_warnings
from unanchor.wording import listing

_FIGURES = (
    "case_drift level_drift error answer_rate tokens cost",
    "swing swing_low swing_high error_change_low error_change_high",
)
_COLUMNS = {
    "strategy": pl.String,
    **dict.fromkeys(("shift", "ci_low", "ci_high"), pl.Float64),
    "verdict": pl.String,
    **dict.fromkeys(_FIGURES[0].split(), pl.Float64),
    "note": pl.String,
    **dict.fromkeys(_FIGURES[1].split(), pl.Float64),
    **dict.fromkeys(("cases", "probed_cases"), pl.Int64),
}


class FixResults:
    """The outcome of a fix.

    Attributes:
        outcome: "fixed", "blended", "not needed", "nothing helps", "unconfirmed" or "unfinished".
        strategy: The one that was chosen, if any.
        weight, scale: Those of the blend, if one was tried.
        held_out: A row for the original, the choice and each strategy that you named.
        choosing: A row for every strategy, with a `note` of why it lost.
        files: The revised prompt, where that is the whole fix, and fix.json.
        gate: How to run the gate on the fix.
    """

    def __init__(self, folder: Path, contents: RunData) -> None:
        self.folder, self.name = folder, contents.about.name
        self._race = race = Race(AuditReplies(contents))
        self.outcome: Outcome = race.outcome
        self.strategy = race.strategy
        self.weight, self.scale = race.scorer.weight, race.scorer.scale
        self.gate = race.record.gates.get(asked_as(self.strategy or ""), "")
        self.files: list[Path] = []
        self.choosing, self.held_out = _table(race.choosing), _table(race.held_out)
        if self.strategy in race.gates and self.strategy != BLEND:
            is_chosen, verdict = pl.col("strategy") == self.strategy, race.gates[self.strategy]
            verdicts = pl.when(is_chosen).then(pl.lit(verdict_of(verdict))).otherwise("verdict")
            self.held_out = self.held_out.with_columns(verdict=verdicts)
        self.warnings = list(dict.fromkeys(self._warnings(contents)))

    @property
    def findings(self) -> list[str]:
        """The first says whether to deploy."""
        return list(findings(self._race))

    def to_dict(self) -> dict[str, Any]:
        """What `fix --json` prints."""
        return {
            "outcome": self.outcome,
            "strategy": self.strategy,
            "weight": self.weight,
            "scale": self.scale,
            "rule": self._race.rule,
            "gate": self.gate,
            "findings": self.findings,
            "held_out": self.held_out.to_dicts(),
            "choosing": self.choosing.to_dicts(),
            "warnings": self.warnings,
        }

    def __repr__(self) -> str:
        return f"<FixResults: {' '.join(self.findings)}>"

    def _warnings(self, contents: RunData) -> Iterator[str]:
        race = self._race
        is_read = pl.Series(race.scorer.answer.by_trial).is_not_nan()
        status = pl.when(is_read).then(pl.lit("answered")).otherwise("status")
        trials = contents.trials.with_columns(status=status).filter(pl.col("arm") != "rule")
        if self.outcome != "unfinished":  # the losers' lost answers have their place in the table
            trials = trials.filter(
                pl.col("strategy").is_in([ORIGINAL, asked_as(self.strategy or "")])
            )
        yield from trial_warnings(trials, contents.pending, contents.about.kind)
        yield from (f"`{name}` was not tried: {why}." for name, why in race.skipped.items())
        has_truths = race.record.labels or contents.questions["truth"].count()
        if has_truths and not race.scorer.truths and self.outcome != "unfinished":
            yield f"The truth column does not match {race.scorer.answer.title}, and was not used."
        known = {each.name.casefold() for each in race.replies.other_fields}
        if unknown := [name for name in race.record.may_change if name.casefold() not in known]:
            yield f"--may-change: the replies have no other field called {listing(unknown)}."
        yield from race.replies.record.notes


def _table(scores: Mapping[str, Score]) -> pl.DataFrame:
    rows = [
        score.row | {"note": next((each.note for each in score.objections), "")}
        for score in scores.values()
    ]
    return finite(pl.DataFrame(rows, schema=_COLUMNS))
