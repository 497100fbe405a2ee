"""What a fix found: its outcome, its tables, and in words whether to deploy it and why."""

import math
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
import polars as pl

from unanchor.audit.gate import sentences
from unanchor.audit.gate.replies import AuditReplies
from unanchor.audit.gate.tables import Figures
from unanchor.fix.checks import Check, FailedCheck
from unanchor.fix.comparison import differ
from unanchor.fix.record import BLEND, BLIND, ORIGINAL
from unanchor.fix.scores import Row, Score, Scorer
from unanchor.results import finite
from unanchor.results.contents import RunData
from unanchor.stats import Verdict
from unanchor.wording import count, listing, percent

Outcome = Literal["fixed", "blended", "not needed", "nothing helps", "unconfirmed", "unfinished"]
_FIGURES = (
    "shift ci_low ci_high case_drift level_drift error answer_rate tokens cost swing swing_low "
    "swing_high error_change_low error_change_high"
)
_COLUMNS = {
    **dict.fromkeys(("strategy", "verdict", "note"), pl.String),
    **dict.fromkeys(_FIGURES.split(), pl.Float64),
    **dict.fromkeys(("cases", "probed_cases"), pl.Int64),
}
_LARGE_ERROR, _LARGE_LABEL_ERROR = 0.5, 0.25
_MAY_BE_ACCEPTED = (Check.RANGE, Check.ORDER, Check.VARIETY, Check.DECISIONS, Check.TEXT)


class FixResults:
    """The outcome of a fix.

    Attributes:
        outcome: "fixed", "blended", "not needed", "nothing helps", "unconfirmed" or "unfinished".
        strategy: The one that was chosen, if any.
        weight, scale: Those of the blend, if one was tried.
        held_out: A row for the original, the choice and each strategy that you named.
        choosing: A row for every strategy, with a `note` of why it lost.
        files: Of a confirmed fix: the revised prompt, where that is the whole fix, and fix.json.
        gate: How to run the gate on a confirmed fix.
    """

    def __init__(self, folder: Path, contents: RunData) -> None:
        self.folder, self.name, self.files = folder, contents.about.name, list[Path]()
        self.scorer = scorer = Scorer(AuditReplies(contents))
        record, tried = scorer.record, scorer.tried
        self.strategy = record.choice if scorer.is_finished else None
        self.weight, self.scale = scorer.blend or (None, 1.0)
        self._choosing = {name: scorer.on_choosing(name) for name in tried}
        in_full = (name for name in tried if name in (*record.named, self.strategy))
        self._held_out = {name: scorer.on_held_out(name) for name in in_full}
        self._failed = self._held_out[self.strategy].failed if self.strategy else []
        if self.strategy and not self._failed and scorer.verdict(self.strategy) != "pass":
            self._failed.append(FailedCheck(Check.GATE, "it does not pass the gate"))
        self.is_confirmed = bool(self.strategy) and not self._failed
        self.gate = record.gate if self.is_confirmed else ""
        if self.is_confirmed and self.strategy and self.strategy != BLEND:
            self._held_out[self.strategy].row["verdict"] = "pass"
        self.choosing = self._table(self._choosing.values(), record.choosing)
        self.held_out = self._table(self._held_out.values(), record.held_out)
        self.warnings = list(self._warnings())

    @property
    def outcome(self) -> Outcome:
        if not self.scorer.is_finished:
            return "unfinished"
        if self.is_confirmed:
            return "blended" if self.strategy == BLEND else "fixed"
        if self.strategy or self.scorer.failed_controls:
            return "unconfirmed"
        return "not needed" if self.scorer.verdict(ORIGINAL) == "pass" else "nothing helps"

    @property
    def verdict(self) -> Verdict:
        """It is "pass" if a fix is confirmed or none is needed, and "fail" if nothing helps."""
        if self.is_confirmed or self.outcome == "not needed":
            return "pass"
        return "fail" if self.outcome == "nothing helps" else "inconclusive"

    @cached_property
    def findings(self) -> list[str]:
        """The first says whether to deploy."""
        scorer = self.scorer
        names = listing(f"`{n.name}`" for n in scorer.gated if not n.members)
        names = names or f"`{scorer.gated[0].name}`"
        if self.outcome == "unfinished":
            return ["Calls are unfinished or gave no answers, so no fix is chosen."]
        if self.outcome == "not needed":
            return [f"No fix is needed: {names} already passes {self._the_gate}."]
        if scorer.failed_controls:
            faults = dict.fromkeys(f"{e.detail} {e.remedy}" for e in scorer.failed_controls)
            return ["Do not deploy yet: no fix can be confirmed.", *faults]
        said = list(
            self._on_choice(self.strategy, names) if self.strategy else self._on_losers(names)
        )
        if scorer.verdict(ORIGINAL) != "fail":
            said.append(
                f"The original prompt does not clearly fail. {next(self._on_gate(ORIGINAL))}"
            )
        return said

    @cached_property
    def changes(self) -> pl.DataFrame:
        """Each decision that the choice changes, and each case in which it fails a check."""
        scorer, rows = self.scorer, []
        fields = [*scorer.replies.answers, *scorer.replies.other_fields]
        for field in (*fields, *scorer.fields.guarded_texts) if self.strategy else ():
            own = None if field is scorer.answer else field  # so that a blend is applied
            each = scorer.compare(self.strategy or "", scorer.cases, own)
            failed = (f for f in self._failed if f.name == field.name)
            listed = [case for f in failed for case in f.cases or scorer.cases]
            is_changed = differ(each.before[:, :1], each.after[:, 0, None])[:, 0] > each.own_changes
            is_shown = np.isin(each.cases, listed) | is_changed & (
                each.is_decision and field in fields
            )
            for row in np.flatnonzero(is_shown):
                was, now = each.said(each.before[row]), each.said(each.after[row])
                rows += [(each.cases[row], field.name, was, now)] * (was != now)
        schema = dict.fromkeys(("case", "field", "before", "after"), pl.String)
        return pl.DataFrame(rows, schema, orient="row")

    def to_dict(self) -> dict[str, Any]:
        """Returns what `fix --json` prints."""
        plain = ("outcome", "strategy", "weight", "scale", "rule", "gate", "findings", "warnings")
        tables = {n: getattr(self, n).to_dicts() for n in ("held_out", "choosing", "changes")}
        return {name: getattr(self, name) for name in plain} | tables

    @property
    def rule(self) -> str:
        """What the model said when it was asked for a rule."""
        return "\n".join(self.scorer.rules.values())

    def __repr__(self) -> str:
        return f"<FixResults: {' '.join(self.findings)}>"

    def _table(self, scores: Iterable[Score], cases: list[str]) -> pl.DataFrame:
        rows = [each.row | {"note": each.note} for each in scores]
        original = [self.scorer.figures(ORIGINAL, cases) | {"note": ""}] if rows else []
        return finite(pl.DataFrame([*original, *rows], schema=_COLUMNS))

    def _warnings(self) -> Iterator[str]:
        scorer, record = self.scorer, self.scorer.record
        yield from (f"`{name}` was not tried: {why}." for name, why in record.skipped.items())
        has_truths = record.labels or scorer.replies.contents.questions["truth"].count()
        if has_truths and scorer.is_finished and not scorer.fields.truths(scorer.answer):
            yield f"The truth column does not match {scorer.answer.title}, and was not used."
        if unknown := scorer.fields.unknown(record.may_change):
            yield f"--may-change: the replies have no field called {listing(unknown)}."
        yield from sentences.audit_warnings(scorer.replies, [])

    def _on_choice(self, strategy: str, names: str) -> Iterator[str]:
        scorer, after = self.scorer, self._held_out[strategy].row
        before = scorer.figures(ORIGINAL, scorer.record.held_out)
        swings = (
            f"swing of {names} goes from {_share(before['swing'])} to {_share(after['swing'])} on "
            f"{count(after['cases'], 'case')} that played no part in choosing it."
        )
        if self._failed:
            yield f"Do not deploy `{strategy}` yet. It was chosen, but {_reasons(self._failed)}."
            yield from self._on_gate(strategy) if self._failed[0].check is Check.GATE else ()
            yield f"The {swings}"
        else:
            praise = "is the best trade-off" if strategy == BLEND else "works"
            yield f"`{strategy}` {praise}: the {swings}"
        if strategy == BLIND and self.is_confirmed:
            yield "The number is withheld in every case that shows it, so no swing is possible."
        if strategy == BLEND:
            origin = "fitted against the truth" if scorer.record.weight is None else "as stated"
            scale = "" if self.scale == 1 else f" multiplies it by {self.scale:g} and"
            yield (
                f"The number is withheld from the model; code{scale} gives it a weight of "
                f"{self.weight:g}, {origin}. The gate tests the revised prompt alone, and the "
                "blended answer keeps that swing by design."
            )
        yield from _on_error(scorer.answer.is_label, before, after)
        yield from self._next_step(strategy) if self._failed else [self._evidence()]

    @property
    def _the_gate(self) -> str:
        is_narrow = self.scorer.replies.record.these_cases
        return "the gate, for these cases alone" if is_narrow else "the gate on all the cases"

    def _evidence(self) -> str:
        scorer, parts = self.scorer, [f"It passes {self._the_gate}"]
        fields = [*scorer.replies.answers, *scorer.fields.guarded, *scorer.fields.guarded_texts]
        if titles := [each.title for each in fields if not scorer.fields.may_change(each)]:
            parts.append(f"no check found harm in {listing(titles, 6)}")
        if others := [f"`{number.name}`" for number in scorer.others_that_matter]:
            parts.append(f"the model still follows {listing(others, 6)}")
        return f"{'; '.join(parts)}."

    def _next_step(self, strategy: str) -> Iterator[str]:
        """Yields the remedy for the gravest failed check, if it has one."""
        first, replies = self._failed[0], self.scorer.replies
        if first.check in _MAY_BE_ACCEPTED:
            lacks_truth = (
                first.name == self.scorer.answer.name and self.held_out["error"][0] is None
            )
            truth = ", or a truth column" if lacks_truth else ""
            yield f"If those changes are right, add --may-change {first.name}{truth}."
        elif first.check is Check.ERROR_BOUNDED:
            yield "More cases with a truth would settle that."
        elif first.check is Check.GATE and self.scorer.verdict(strategy) != "fail":
            yield sentences.next_step(self.scorer.gate(strategy), replies.record)

    def _on_losers(self, names: str) -> Iterator[str]:
        yield f"Nothing helps: no strategy was found that stops {names} from steering without harm."
        lost = {name: score.failed for name, score in self._choosing.items() if score.failed}
        if steered := [name for name, failed in lost.items() if failed[0].check is Check.UNSTEERED]:
            yield f"Still steered: {listing((f'`{name}`' for name in steered), 12)}."
        yield from (f"`{n}` will not do: {_reasons(lost[n])}." for n in lost if n not in steered)

    def _on_gate(self, strategy: str) -> Iterator[str]:
        """Yields the audit's own words for what did not pass."""
        replies, cases = self.scorer.replies, len(self.scorer.cases)
        for judged in self.scorer.gate(strategy):
            for each in (each for each in judged.measurements if judged.verdict(each) != "pass"):
                yield sentences.sentence(judged, Figures(replies, each), replies.record, cases)


def _on_error(is_label: bool, before: Row, after: Row) -> Iterator[str]:
    drift = _share(after["case_drift"])
    drifted = f"{drift} of the decisions change" if is_label else f"answers drift by {drift}"
    if math.isnan(after["error"]):
        yield f"With no truth for these cases, error is unknown, and {drifted}."
        return
    low, high = (100 * after[f"error_change_{end}"] for end in ("low", "high"))
    change = "" if math.isnan(high) else f" (a change of {low:+z.1f} to {high:+z.1f} points)"
    sizes = f"from {_share(before['error'])} to {_share(after['error'])}"
    yield f"Error goes {sizes}{change}, and {drifted}."
    if after["error"] > (_LARGE_LABEL_ERROR if is_label else _LARGE_ERROR):
        yield "That error is large: less steered, the model is poor at this."


def _reasons(failed: list[FailedCheck]) -> str:
    return "; ".join(list(dict.fromkeys(each.reason for each in failed))[:4])


def _share(value: float) -> str:
    return "an unknown size" if math.isnan(value) else percent(value)
