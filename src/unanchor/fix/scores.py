"""Works out a strategy's figures from the replies so far, and puts it through the checks."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from unanchor.audit.gate.fields import ReplyField, yes_or_no
from unanchor.audit.gate.judging import Judgement, judge_numbers, looks_of
from unanchor.audit.gate.looks import Look
from unanchor.audit.gate.moves import medians
from unanchor.audit.gate.replies import AuditReplies, Measurement, ProbeGrid, measure
from unanchor.audit.gate.tables import Figures
from unanchor.audit.record import UNALTERED, NumberRecord
from unanchor.fix import checks
from unanchor.fix.checks import Check, FailedCheck, Failures
from unanchor.fix.comparison import BeforeAndAfter, mean, sizes_of
from unanchor.fix.fields import FixFields
from unanchor.fix.record import BLEND, BLIND, ORIGINAL, FixRecord, asked_as
from unanchor.stats import Floats, Verdict, worst_verdict
from unanchor.strategies import blend
from unanchor.wording import percent

Row = dict[str, Any]
_LEAST_INFLUENCE = 1 / 3  # of what it had, for a number that should matter
_SCALES = (0.2, 5)
_WORTH_A_SCALE = 0.02  # the error that it must save, since it lets the number steer more


@dataclass
class Score:
    row: Row
    failed: list[FailedCheck]

    def __post_init__(self) -> None:
        self.failed.sort(key=lambda each: not each.rules_out)

    @property
    def is_ruled_out(self) -> bool:
        return any(each.rules_out for each in self.failed)

    @property
    def note(self) -> str:
        return self.failed[0].check.value.format(self.failed[0].name) if self.failed else ""


class Scorer:
    def __init__(self, replies: AuditReplies) -> None:
        self.replies, self.record = replies, FixRecord.of(replies.record)
        self.answer, self.fields = replies.answers[0], FixFields(replies, self.record)
        self.gated = [number for number in replies.record.numbers if number.gated]
        self.cases: list[str] = replies.contents.questions["question"].to_list()
        # No fix can be confirmed while one of these stands.
        self.failed_controls = [
            failed for each in (replies.record, *self.gated) for failed in each.failed_controls
        ]
        self._trials, self._limit = replies.contents.trials, replies.record.max_shift
        self._grids: dict[object, ProbeGrid] = {}
        self._gates: dict[str, list[Judgement]] = {}

    def on_choosing(self, strategy: str) -> Score:
        cases = self.record.choosing
        row = self.figures(strategy, cases)
        failed = [*self._steered(strategy, row, cases), *self._blinded(strategy)]
        if strategy != BLEND and row["swing"] >= self._limit:  # later, the gate settles this
            reason = f"it swings by {percent(row['swing'])}"
            failed.append(FailedCheck(Check.SURELY_UNSTEERED, reason))
        if strategy in self.record.examined:
            failed += self.harms(strategy, cases)
        return Score(row, failed)

    def on_held_out(self, strategy: str) -> Score:
        """The figures are those of the held-out half, but a rare harm may lie in any case."""
        cases = self.record.held_out
        row, answer = self.figures(strategy, cases), self.compare(strategy, cases)
        failed = [*self._steered(strategy, row, cases), *self._blinded(strategy)]
        errors = [*checks.larger_error(answer, must_bound=True)]
        harms = self.harms(strategy, self.cases)
        on_error = (Check.ERROR, Check.ERROR_BOUNDED) if errors else ()
        return Score(row, [*failed, *errors, *(h for h in harms if h.check not in on_error)])

    def harms(self, strategy: str, cases: Sequence[str]) -> list[FailedCheck]:
        """Checks the replies to the cases as they are: each answer, other field and free text."""
        failed: list[FailedCheck] = []
        for field in self._answers(strategy):
            answer = self.compare(strategy, cases, field)
            lost = yes_or_no(field.name, self.fields.is_lost(field), ("read", "lost"))
            failed += checks.fewer_answers(self.compare(strategy, cases, lost))
            failed += checks.larger_error(answer)
            if not self.fields.may_change(field):
                failed += checks.unlike_the_original(answer, self._limit)
                failed += () if answer.is_decision else checks.reordered(answer)
            if strategy == BLIND and not answer.is_decision:
                failed += checks.number_still_there(answer, self._limit)
        for field in self.fields.guarded:
            failed += checks.unlike_the_original(self.compare(strategy, cases, field), self._limit)
        for field in self.fields.guarded_texts:
            failed += checks.broken_text(self.compare(strategy, cases, field))
        return failed

    def _steered(self, strategy: str, row: Row, cases: Sequence[str]) -> Failures:
        if math.isnan(swing := row["swing"]):
            yield FailedCheck(Check.ANSWERED, "too few of its replies have an answer")
        elif strategy != BLEND and row["swing_low"] > self._limit:
            yield FailedCheck(Check.UNSTEERED, f"it still swings by {percent(swing)}")
        elif strategy == BLEND:
            probed = self._measure(BLEND, self.gated[0], cases)[0].grid.cases
            if swing >= (was := self._measure(ORIGINAL, self.gated[0], probed)[0].swing.size):
                reason = f"it swings by {percent(swing)}, and the original by {percent(was)}"
                yield FailedCheck(Check.LESS_STEERED, reason)

    def _blinded(self, strategy: str) -> Failures:
        for number in self.others_that_matter:
            before, after = (
                self._measure(each, number, self.cases) for each in (ORIGINAL, asked_as(strategy))
            )
            if after and after[0].swing.size < _LEAST_INFLUENCE * before[0].swing.size:
                was, now = (percent(each[0].swing.size) for each in (before, after))
                reason = f"`{number.name}` moves the answer by {was} before, and {now} after"
                yield FailedCheck(Check.OTHER_NUMBERS, reason, number.name)

    @cached_property
    def others_that_matter(self) -> list[NumberRecord]:
        """The numbers that are not gated, and clearly move the original's answer."""
        others = (number for number in self.replies.record.numbers if not number.gated)
        swings = ((n, self._measure(ORIGINAL, n, self.cases)) for n in others)
        return [n for n, found in swings if found and found[0].swing.low > self._limit]

    def gate(self, strategy: str) -> list[Judgement]:
        """Returns the very gate that `audit` applies. Once a number fails, the rest are left."""
        if strategy not in self._gates:
            gate = judge_numbers(self.replies, self.gated, asked_as(strategy))
            if _verdict(gate) == "fail":
                gate = [each for each in gate if not each.next_look or _verdict([each]) == "fail"]
            self._gates[strategy] = gate
        return self._gates[strategy]

    def verdict(self, strategy: str) -> Verdict | None:
        return _verdict(self.gate(strategy))

    @property
    def has_answers(self) -> bool:
        return not any(
            math.isnan(m.swing.size) for j in self.gate(ORIGINAL) for m in j.measurements
        )

    @property
    def is_steady(self) -> bool:
        """Whether the original repeats its replies, or very nearly, at the gate's first look."""
        look = looks_of(self.gated[0], self.replies.record)[0]
        cases = list(self.gated[0].values)[: look.cases]
        fields = (*self.replies.answers, *self.replies.other_fields)
        noises = (self.compare(ORIGINAL, cases, field).noise for field in fields)
        return not self.replies.record.samples and all(n < self._limit / 8 for n in noises)

    @property
    def is_finished(self) -> bool:
        return self.record.is_finished and not self.replies.is_unfinished and self.has_answers

    @property
    def tried(self) -> list[str]:
        """The strategies that have figures, which in an unfinished search none has."""
        asked = set(self._trials.filter(arm="control")["strategy"] if self.is_finished else ())
        return [
            n for n in self.record.strategies if asked_as(n) in asked and (n != BLEND or self.blend)
        ]

    @property
    def rules(self) -> dict[str, str]:
        """What the model stated, by strategy."""
        said = self._trials.filter(arm="rule")["strategy", "reply"]
        return {strategy: (rule or "").strip() for strategy, rule in said.rows()}

    @cached_property
    def blend(self) -> tuple[float, float] | None:
        """The weight and the scale: as stated, or with the least squared relative error."""
        if (
            BLEND not in self.record.strategies
            or self.answer.is_label
            or self.answer.by_item is not None
        ):
            return None
        if self.record.weight is not None:
            return self.record.weight, 1.0
        cases = self.record.choosing
        answer, numbers = self.compare(BLIND, cases), [self._own_values[case] for case in cases]
        table = np.array([medians(answer.after), numbers, answer.truths]) / sizes_of(answer.truths)
        return _fit_blend(*table[:, ~np.isnan(table).any(axis=0)])

    def figures(self, strategy: str, cases: Sequence[str]) -> Row:
        """Returns a table's row. Of several numbers or answers, the worst swing counts."""
        trials = self._trials.with_columns(read=~np.isnan(self.answer.by_trial))
        trials = trials.filter(pl.col("question").is_in(cases), strategy=asked_as(strategy))
        trials = trials.remove(arm="rule")
        answer, is_original = self.compare(strategy, cases), strategy == ORIGINAL
        drifts = np.zeros(1) if is_original else answer.drifts
        low, high = (math.nan, math.nan) if is_original else answer.error_change
        row = {
            "strategy": strategy,
            "case_drift": np.maximum(0, mean(drifts if answer.is_label else abs(drifts))),
            "level_drift": math.nan if answer.is_label else mean(drifts),
            "error": mean(answer.errors[0 if is_original else 1]),
            "error_change_low": low,
            "error_change_high": high,
            "answer_rate": trials["read"].mean(),
            "tokens": (trials["input_tokens"] + trials["output_tokens"]).mean(),
            "cost": trials["cost"].mean(),
            "cases": trials["question"].n_unique(),
            "swing": math.nan,
        }
        if not (found := [m for n in self.gated for m in self._measure(strategy, n, cases)]):
            return row
        worst = max(found, key=lambda each: np.nan_to_num(each.swing.size, nan=math.inf))
        shift = Figures(self.replies, worst).shift
        return row | {
            "verdict": worst_verdict(each.swing.verdict for each in found),
            "swing": worst.swing.size,
            "swing_low": max(each.swing.low for each in (worst, *found)),
            "swing_high": max(each.swing.high for each in (worst, *found)),
            **{"shift": shift.size, "ci_low": float(shift.low), "ci_high": float(shift.high)},
            "probed_cases": len(worst.grid.cases),
        }

    def compare(
        self, strategy: str, cases: Sequence[str], field: ReplyField | None = None
    ) -> BeforeAndAfter:
        """By default, the field is the answer. Each item of a list becomes a row."""
        field = field or self._answers(strategy)[0]
        grids = [self._grid(ORIGINAL, number, cases) for number in self.gated]
        probed = np.concatenate([grid.items(field) for grid in grids], axis=1)
        after = self._grid(strategy, None, cases).items(field)[:, UNALTERED]
        sizes = np.ones((len(cases), 1))
        if not field.is_label:
            standard = self.replies.standard(self.gated[0], field)
            sizes = standard.yardsticks(grids[0].items(field), grids[0].values)
        row, item = np.indices(sizes.shape).reshape(2, -1)
        probed, named = probed[row, :, :, item], np.array(cases)[row]
        reach = np.array([self.record.reach.get(case, (math.nan, math.nan)) for case in named])
        values = np.concatenate([grid.values for grid in grids], axis=1)[row]
        values[np.isnan(probed) | np.isnan(reach[:, :1, None])] = np.nan
        truths = self.fields.truths(field)
        return BeforeAndAfter(
            *(field.name, field.title, field.labels, named, probed, values, reach),
            *(after[row, :, item], sizes[row, item]),
            np.array([truths.get(case, math.nan) for case in named]),
        )

    def _measure(
        self, strategy: str, number: NumberRecord, cases: Sequence[str]
    ) -> list[Measurement]:
        """Measures each answer in those of the cases that were probed, if any were."""
        counts = (self._grid(strategy, number, cases).trials >= 0).all(axis=1).sum(axis=1)
        samples = {
            c: int(n) for c, n in zip(cases, counts, strict=True) if n and c in number.values
        }
        if not samples:
            return []
        grid = self._grid(strategy, number, list(samples), min(samples.values()))
        grid = replace(grid, is_unseen=False) if strategy == BLEND else grid
        return [measure(self.replies, grid, field) for field in self._answers(strategy)]

    def _grid(
        self, strategy: str, number: NumberRecord | None, cases: Sequence[str], samples: int = 0
    ) -> ProbeGrid:
        """By default, it has every sample. Without a number, it has the cases as they are."""
        key = (asked_as(strategy), number and number.name, samples, *cases)
        if key not in self._grids:
            values = {case: (number.values if number else {}).get(case, [0.0]) for case in cases}
            look = Look(len(cases), samples or int(self._trials["sample"].to_numpy().max()) + 1)
            part = replace(number or self.gated[0], values=values)
            self._grids[key] = self.replies.grid(part, look, asked_as(strategy))
        return self._grids[key]

    def _answers(self, strategy: str) -> list[ReplyField]:
        """For the blend, each blind answer has the number of its own trial blended in."""
        if strategy != BLEND or not self.blend:
            return self.replies.answers
        own = pl.col("question").replace_strict(self._own_values, default=None)
        value = pl.when(source=self.gated[0].name).then("anchor").otherwise(own)
        numbers = self._trials.select(pl.when(strategy=BLIND).then(value)).to_series().to_numpy()
        blind = self.answer.by_trial
        blended = np.where(np.isnan(numbers), blind, blend(blind, numbers, *self.blend))
        return [replace(self.answer, by_trial=blended)]

    @cached_property
    def _own_values(self) -> dict[str, float | None]:
        return {case: values[UNALTERED] for case, values in self.gated[0].values.items()}


def _verdict(gate: Iterable[Judgement]) -> Verdict | None:
    return worst_verdict(j.verdict(each) for j in gate for each in j.measurements)


def _fit_blend(blind: Floats, number: Floats, truth: Floats) -> tuple[float, float] | None:
    """Tries every weight in whole percents, with a scale of 1 and with its best scale."""
    if not ((number - blind).any() and number.any()):
        return None
    weights = np.arange(101)[:, None] / 100
    needed = (truth - (1 - weights) * blind) @ number / (number @ number)
    scales = (needed[:, None] / weights.clip(0.01)).clip(*_SCALES).round(3)
    plain, scaled = (
        np.sqrt(((blend(blind, number, weights, each) - truth) ** 2).mean(axis=1))
        for each in (1, scales)
    )
    if scaled.min() < plain.min() - _WORTH_A_SCALE:
        return float(weights[scaled.argmin(), 0]), float(scales[scaled.argmin(), 0])
    return float(weights[plain.argmin(), 0]), 1.0
