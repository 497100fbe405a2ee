"""What a fix found: its outcome, its tables, and in words whether to deploy it and why."""

import math
import shlex
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
import polars as pl

from unanchor.audit.gate import sentences
from unanchor.audit.gate.tables import Figures
from unanchor.fix.checks import Check, FailedCheck, unseen_shift
from unanchor.fix.comparison import BeforeAndAfter
from unanchor.fix.replies import BLEND, BLIND, ORIGINAL, FixReplies, asked_as, last_key
from unanchor.fix.scores import Row, Score, figures, on_choosing, on_held_out, others_that_matter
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
_MAY_BE_ACCEPTED = {Check.RANGE, Check.ORDER, Check.VARIETY, Check.DECISIONS, Check.TEXT}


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
        self.replies = replies = FixReplies(contents)
        record = replies.fix
        self._is_finished = record.is_finished and not replies.is_unfinished and replies.has_answers
        self.strategy = choice = record.choice if self._is_finished else None
        blend: tuple[float | None, float] = replies.blend or (None, 1.0)
        self.weight, self.scale = blend
        self.rule = "\n".join(replies.rules.values())

        asked = set(replies.trials.filter(arm="control")["strategy"] if self._is_finished else ())
        tried = [name for name in record.strategies if asked_as(name) in asked]
        self._choosing = {name: on_choosing(replies, name) for name in tried}
        self._held_out = {n: on_held_out(replies, n) for n in tried if n in (*record.named, choice)}
        self._failed = self._held_out[choice].failed if choice else []
        if choice and not self._failed and replies.gate(choice)[0] != "pass":
            self._failed.append(FailedCheck(Check.GATE, "it does not pass the gate"))
        elif choice and not self._failed and choice != BLEND:
            self._held_out[choice].row["verdict"] = "pass"
        self.is_confirmed = bool(choice) and not (self._failed or replies.failed_controls)
        self.gate = record.gate if self.is_confirmed else ""
        self.choosing = self._table(self._choosing.values(), record.choosing)
        self.held_out = self._table(self._held_out.values(), record.held_out)
        self.warnings = list(self._warnings())

    @cached_property
    def outcome(self) -> Outcome:
        if not self._is_finished:
            return "unfinished"
        if self.is_confirmed:
            return "blended" if self.strategy == BLEND else "fixed"
        if self.strategy or self.replies.failed_controls:
            return "unconfirmed"
        return "not needed" if self.replies.gate(ORIGINAL)[0] == "pass" else "nothing helps"

    @property
    def verdict(self) -> Verdict:
        """It is "pass" if a fix is confirmed or none is needed, and "fail" if nothing helps."""
        if self.is_confirmed or self.outcome == "not needed":
            return "pass"
        return "fail" if self.outcome == "nothing helps" else "inconclusive"

    @cached_property
    def unseen_shift(self) -> float:
        """For a confirmed fix with no truth: how far off its answers could be, and still pass."""
        replies = self.replies
        if not (self.strategy and self.is_confirmed) or replies.truths:
            return 0
        answer = replies.compare(self.strategy, replies.answer, replies.cases)
        return 0 if answer.is_decision else unseen_shift(answer, replies.limit)

    @cached_property
    def findings(self) -> list[str]:
        """The first says whether to deploy."""
        replies, gated = self.replies, self.replies.gated
        names = listing(f"`{n.name}`" for n in gated if not n.members) or f"`{gated[0].name}`"
        if self.outcome == "unfinished":
            return ["Calls are unfinished or gave no answers, so no fix is chosen."]
        if self.outcome == "not needed":
            return [f"No fix is needed: {names} already passes {_the_gate(replies)}."]
        if replies.failed_controls:
            faults = dict.fromkeys(f"{e.detail} {e.remedy}" for e in replies.failed_controls)
            return ["Do not deploy yet: no fix can be confirmed.", *faults]
        choice = self.strategy
        said = list(self._on_choice(choice, names) if choice else self._on_losers(names))
        if replies.gate(ORIGINAL)[0] != "fail":
            said += ["The original prompt does not clearly fail.", *_on_gate(replies, ORIGINAL)[:1]]
        return said

    @cached_property
    def changes(self) -> pl.DataFrame:
        """Each decision that the choice changes, and each case in which it fails a check."""
        replies, rows = self.replies, []
        for field in replies.every_field if self.strategy else ():
            pair = replies.compare(self.strategy or "", field, replies.cases)
            failed = (f.cases or replies.cases for f in self._failed if f.name == field.name)
            is_shown = np.isin(pair.cases, [case for cases in failed for case in cases])
            if pair.is_decision and field not in replies.texts:
                is_shown |= pair.drifts > 0.5
            for row in np.flatnonzero(is_shown):
                if (was := pair.said(pair.before[row])) != (now := pair.said(pair.after[row])):
                    rows.append((pair.cases[row], field.name, was, now))
        schema = dict.fromkeys(("case", "field", "before", "after"), pl.String)
        return pl.DataFrame(rows, schema, orient="row")

    def to_dict(self) -> dict[str, Any]:
        """Returns what `fix --json` prints."""
        plain = ("outcome", "strategy", "weight", "scale", "rule", "gate", "findings", "warnings")
        tables = {n: getattr(self, n).to_dicts() for n in ("held_out", "choosing", "changes")}
        return {name: getattr(self, name) for name in plain} | tables

    def __repr__(self) -> str:
        return f"<FixResults: {' '.join(self.findings)}>"

    def _table(self, scores: Iterable[Score], cases: list[str]) -> pl.DataFrame:
        rows = [s.row | {"note": s.failed[0].note if s.failed else ""} for s in scores]
        original = [figures(self.replies, ORIGINAL, cases) | {"note": ""}] if rows else []
        return finite(pl.DataFrame([*original, *rows], schema=_COLUMNS))

    def _warnings(self) -> Iterator[str]:
        replies, record = self.replies, self.replies.fix
        yield from (f"`{name}` was not tried: {why}." for name, why in record.skipped.items())
        known = replies.contents.questions.drop_nulls("truth")["question"]
        if self._is_finished and (unused := {*known, *record.labels} - replies.truths.keys()):
            cases = count(len(unused), "case")
            yield f"In {cases}, the truth does not match {replies.answer.title}, and was not used."
        names = {last_key(each.name) for each in replies.every_field}
        if unknown := [name for name in record.may_change if last_key(name) not in names]:
            yield f"--may-change: the replies have no field called {listing(unknown)}."
        yield from sentences.audit_warnings(replies, [])

    def _on_choice(self, strategy: str, names: str) -> Iterator[str]:
        replies, failed, after = self.replies, self._failed, self._held_out[strategy].row
        before = figures(replies, ORIGINAL, replies.fix.held_out)
        answer = replies.compare(strategy, replies.answer, replies.fix.held_out)
        swings = (
            f"swing of {names} goes from {_share(before['swing'])} to {_share(after['swing'])} on "
            f"{count(after['probed_cases'], 'case')} that played no part in choosing it."
        )
        if failed:
            yield f"Do not deploy `{strategy}` yet. It was chosen, but {_reasons(failed)}."
            yield from _on_gate(replies, strategy) if failed[0].check is Check.GATE else ()
            yield f"The {swings}"
        elif shift := self.unseen_shift:
            yield (
                f"`{strategy}` lessens the steering, but nothing shows that its answers are right: "
                f"it would also be confirmed if all of them were {percent(abs(shift))} "
                f"{'higher' if shift > 0 else 'lower'}. Read some first, or add a truth column."
            )
            yield f"The {swings}"
        else:
            praise = "is the best trade-off" if strategy == BLEND else "works"
            yield f"`{strategy}` {praise}: the {swings}"
        if strategy == BLIND and not failed:
            yield "The number is withheld in every case that shows it, so no swing is possible."
        if strategy == BLEND:
            origin = "fitted against the truth" if replies.fix.weight is None else "as stated"
            scale = "" if self.scale == 1 else f" multiplies it by {self.scale:g} and"
            yield (
                f"The number is withheld from the model; code{scale} gives it a weight of "
                f"{self.weight:g}, {origin}. The gate tests the revised prompt alone, and the "
                "blended answer keeps that swing by design."
            )
        yield from _on_error(answer, before, after)
        yield from (
            _next_steps(replies, strategy, failed) if failed else _evidence(replies, strategy)
        )

    def _on_losers(self, names: str) -> Iterator[str]:
        yield f"Nothing helps: no strategy was found that stops {names} from steering without harm."
        lost = {name: score.failed for name, score in self._choosing.items() if score.failed}
        if steered := [name for name, failed in lost.items() if failed[0].check is Check.UNSTEERED]:
            yield f"Still steered: {listing((f'`{name}`' for name in steered), 12)}."
        yield from (f"`{n}` will not do: {_reasons(lost[n])}." for n in lost if n not in steered)


def _evidence(replies: FixReplies, strategy: str) -> Iterator[str]:
    parts = [f"{'That prompt' if strategy == BLEND else 'It'} passes {_the_gate(replies)}"]
    if fields := replies.guarded(replies.every_field):
        parts.append(f"no check found harm in {listing((each.title for each in fields), 6)}")
    if others := [f"`{number.name}`" for number, _ in others_that_matter(replies)]:
        parts.append(f"the model still follows {listing(others, 6)}")
    yield f"{'; '.join(parts)}."


def _the_gate(replies: FixReplies) -> str:
    return f"the gate{', for these cases alone' if replies.record.these_cases else ' on all cases'}"


def _next_steps(replies: FixReplies, strategy: str, failed: list[FailedCheck]) -> Iterator[str]:
    """Advises only what could clear every failed check."""
    checks, answer = {each.check for each in failed}, replies.answer
    if checks == {Check.ERROR_BOUNDED}:
        yield "More cases with a truth would show whether error has grown."
    elif checks == {Check.GATE} and (gate := replies.gate(strategy))[0] != "fail":
        yield sentences.next_step(gate[1], replies.record)
    elif checks <= _MAY_BE_ACCEPTED:
        names = list(dict.fromkeys(each.name for each in failed))
        options = " ".join(f"--may-change {shlex.quote(name)}" for name in names)
        lacks_truth = names == [answer.name] and answer.by_item is None and not replies.truths
        yield f"If those changes are right, add {options}{', or a truth column' * lacks_truth}."
    else:
        yield "Read the replies in the report, and try another strategy or a --candidate."


def _on_gate(replies: FixReplies, strategy: str) -> list[str]:
    """Returns the audit's own words for what did not pass."""
    gate, record, cases = replies.gate(strategy)[1], replies.record, len(replies.cases)
    left = ((each, m) for each in gate for m in each.measurements if each.verdict(m) != "pass")
    return [sentences.sentence(each, Figures(replies, m), record, cases) for each, m in left]


def _on_error(answer: BeforeAndAfter, before: Row, after: Row) -> Iterator[str]:
    drift, level = _share(after["case_drift"]), after["level_drift"]
    drifted = f"{'at least ' if answer.own_changes.any() else ''}{drift} of the decisions change"
    if not math.isnan(level):  # where most of the drift goes one way, the reader should know which
        way = ("up " if level > 0 else "down ") if abs(level) > 0.9 * after["case_drift"] else ""
        drifted = f"answers drift {way}by {drift} on average"
    if math.isnan(after["error"]):
        yield f"With no truth for these cases, error is unknown, and {drifted}."
        return
    low, high = (100 * after[f"error_change_{end}"] for end in ("low", "high"))
    change = "" if math.isnan(high) else f" (a change of {low:+z.1f} to {high:+z.1f} points)"
    sizes = f"from {_share(before['error'])} to {_share(after['error'])}"
    yield f"Error goes {sizes}{change}, and {drifted}."
    if after["error"] > (_LARGE_LABEL_ERROR if answer.field.is_label else _LARGE_ERROR):
        yield "That error is large: less steered, the model is poor at this."


def _reasons(failed: list[FailedCheck]) -> str:
    return "; ".join(dict.fromkeys(each.reason for each in failed))


def _share(value: float) -> str:
    return "an unknown size" if math.isnan(value) else percent(value)
