"""Chooses a strategy on half of the cases, and reports it on the other half."""

import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import polars as pl

from unanchor.analysis.frames import finite
from unanchor.audit.fix.scores import Scorer
from unanchor.audit.results import AuditResults
from unanchor.wording import count, listing, percent

Row = dict[str, Any]
Outcome = Literal["fixed", "blended", "not needed", "nothing helps", "unconfirmed", "unfinished"]
FEWEST_CASES = 6
_ANSWER_RATE_LOSS = 0.05
_ERROR_GROWTH = 1.1  # an error within this factor counts as no worse, and as no better
_ERROR_FLOOR = 0.005
_MOST_DRIFT = 0.25  # judged only where there is no truth
_FIGURES = (
    "shift",
    "ci_low",
    "ci_high",
    "case_drift",
    "level_drift",
    "error",
    "answer_rate",
    "tokens",
    "cost",
)
_LARGE_ERROR = 0.5
_VERBS = {
    "fixed": "works",
    "blended": "is the best trade-off",
    "unconfirmed": "was chosen, but is not confirmed",
}


class FixResults:
    """`strategy` is the one chosen, if any; `held_out` has every strategy's figures."""

    def __init__(self, audit: AuditResults) -> None:
        self.folder = audit.folder
        self.warnings = audit.warnings
        self.files: list[Path] = []  # the revised prompt and fix.json, once written
        self._audit = audit
        data, asked = audit._data, audit._contents.about.audit["fix"]
        self._limit = data.max_shift
        cases = [case for case in data.cases if all(case in n.values for n in data.numbers)]
        choosing, held_out = _split(cases)
        scorer = Scorer(audit._contents, data)

        self._weight_is_stated = asked["weight"] is not None
        self.weight: float | None = asked["weight"]
        if "blend" in asked["strategies"] and self.weight is None:
            self.weight = scorer.fitted_weight(choosing)
        tried = [
            "none",
            *(s for s in asked["strategies"] if s != "blend" or self.weight is not None),
        ]
        self.choosing = self._table([scorer.score(s, choosing, self.weight) for s in tried])
        self.held_out = self._table([scorer.score(s, held_out, self.weight) for s in tried])
        self._held_out_count = len(held_out)

        self.strategy = None if data.unfinished else self._choose()
        self.outcome = self._outcome(data.unfinished)

    @property
    def findings(self) -> list[str]:
        names = listing(f"`{name}`" for name in self._audit.numbers["name"])
        rows = {row["strategy"]: row for row in self.held_out.iter_rows(named=True)}
        before = rows["none"]
        if self.outcome == "unfinished":
            return ["Calls are unfinished or gave no answers, so no fix is chosen."]
        if self.outcome == "not needed":
            return [f"No fix is needed: {names} already passes the gate."]
        if self.strategy is None:
            return [
                f"Nothing helps: no strategy brought the shift of {names} within "
                f"{percent(self._limit)} without harming the answers."
            ]
        after = rows[self.strategy]
        verb = _VERBS[self.outcome]
        sentences = [
            f"`{self.strategy}` {verb}: the shift of {names} goes from {percent(before['shift'])} "
            f"to {percent(after['shift'])} on {count(self._held_out_count, 'case')} that played no "
            "part in choosing it."
        ]
        if self.strategy == "blind":
            sentences.append("It has no shift by construction, so judge it on drift and error.")
        if self.strategy == "blend":
            origin = "as stated" if self._weight_is_stated else "fitted against the truth"
            sentences.append(
                f"The model never sees {names}; code gives it a weight of {self.weight:g}, "
                f"{origin}. The revised prompt alone passes the gate, but the blended answer "
                "keeps that shift by design."
            )
        error = f"Error goes from {percent(before['error'])} to {percent(after['error'])}"
        quality = "With no truth column, error is unknown" if after["error"] is None else error
        sentences.append(f"{quality}, and answers drift by {percent(after['case_drift'])}.")
        if (after["error"] or 0) > _LARGE_ERROR:
            sentences.append("That error is large: less steered, the model is still poor at this.")
        if self.outcome == "unconfirmed":
            reason = after["note"] or "the interval is too wide; add cases"
            sentences.append(f"On those cases: {reason}.")
        return sentences

    def to_dict(self) -> dict[str, Any]:
        """What `fix --json` prints."""
        return {
            "outcome": self.outcome,
            "strategy": self.strategy,
            "weight": self.weight,
            "findings": self.findings,
            "held_out": self.held_out.to_dicts(),
            "choosing": self.choosing.to_dicts(),
            "warnings": self.warnings,
        }

    def __repr__(self) -> str:
        return f"<FixResults: {' '.join(self.findings)}>"

    def _table(self, rows: list[Row]) -> pl.DataFrame:
        table = finite(pl.DataFrame(rows, schema_overrides=dict.fromkeys(_FIGURES, pl.Float64)))
        original, *others = table.iter_rows(named=True)
        notes = ["", *(self._objection(row, original) for row in others)]
        return table.drop("constant").with_columns(note=pl.Series(notes))

    def _objection(self, row: Row, original: Row) -> str:
        """Why a strategy will not do, or nothing."""
        if row["shift"] is None or original["shift"] is None:
            return "too few answers"
        if row["answer_rate"] < original["answer_rate"] - _ANSWER_RATE_LOSS:
            return "fewer answers"
        if row["strategy"] == "blend":
            if row["shift"] >= original["shift"]:
                return "no less steered"
        elif row["shift"] >= self._limit:
            return "still steered"
        if row["constant"] and not original["constant"]:
            return "one answer for every case"
        if row["error"] is not None and original["error"] is not None:
            return "larger error" * _is_worse(row["error"], original["error"])
        return "drifts too far" * ((row["case_drift"] or 0) > _MOST_DRIFT)

    def _choose(self) -> str | None:
        if self._audit.verdict == "pass":
            return None
        usable = {
            row["strategy"]: row for row in self.choosing[1:].filter(note="").iter_rows(named=True)
        }
        blend = usable.pop("blend", None)
        best = min(usable.values(), key=_harm, default=None)
        if blend and (self._weight_is_stated or not best or _is_worse(_harm(best), _harm(blend))):
            return "blend"
        return best["strategy"] if best else None

    def _outcome(self, unfinished: bool) -> Outcome:
        if unfinished or self.choosing["shift"][0] is None:
            return "unfinished"
        if self.strategy is None:
            return "not needed" if self._audit.verdict == "pass" else "nothing helps"
        row = self.held_out.row(by_predicate=pl.col("strategy") == self.strategy, named=True)
        if row["note"]:
            return "unconfirmed"
        if self.strategy == "blend":
            return "blended"
        return "fixed" if row["verdict"] == "pass" else "unconfirmed"


def _split(cases: Sequence[str]) -> tuple[list[str], list[str]]:
    """At random, since files are often sorted, and the same way every time."""
    rng = random.Random(0)
    shuffled = sorted(cases, key=lambda _: rng.random())
    return shuffled[: len(cases) // 2], shuffled[len(cases) // 2 :]


def _harm(row: Row) -> float:
    return float((row["case_drift"] or 0) if row["error"] is None else row["error"])


def _is_worse(error: float, other: float) -> bool:
    return error > other * _ERROR_GROWTH + _ERROR_FLOOR
