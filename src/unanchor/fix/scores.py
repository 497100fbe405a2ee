"""How a strategy fares on a set of cases, beside the original prompt."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from unanchor.answers import normal_label
from unanchor.audit.gate.fields import ReplyField
from unanchor.audit.gate.judging import looks_of
from unanchor.audit.gate.looks import Look
from unanchor.audit.gate.moves import medians
from unanchor.audit.gate.replies import AuditReplies, ProbeGrid, measure, swing_of
from unanchor.audit.gate.swings import Swing
from unanchor.audit.gate.tables import Shift, pool_shifts
from unanchor.audit.record import LOWERED, RAISED, UNALTERED, NumberRecord
from unanchor.fix import harms
from unanchor.fix.harms import Objection, answer_scale, mean
from unanchor.fix.record import FixRecord
from unanchor.stats import Floats
from unanchor.stats.decisions import worst_verdict
from unanchor.strategies import blend
from unanchor.wording import percent

ORIGINAL, BLIND, BLEND = "none", "blind", "blend"
_MOST_DRIFT = 0.25  # judged only where there is no truth
_LEAST_INFLUENCE = 1 / 3  # of what it had, for a number that should matter
_SCALES = (0.2, 5)
_WORTH_A_SCALE = 0.02  # the error that it must save, since it lets the number steer more
_BOOLEANS = {"yes": "true", "no": "false", "1": "true", "0": "false"}


@dataclass(frozen=True)
class Score:
    row: dict[str, Any]
    objections: list[Objection]

    @property
    def harm(self) -> float:
        error = self.row["error"]
        return float(np.nan_to_num(self.row["case_drift"]) if math.isnan(error) else error)


def asked_as(strategy: str) -> str:
    return BLIND if strategy == BLEND else strategy


class Scorer:
    def __init__(self, replies: AuditReplies, record: FixRecord) -> None:
        self._replies, self._record, self.answer = replies, record, replies.answers[0]
        self._limit = replies.record.max_shift
        self.gated = [number for number in replies.record.numbers if number.gated]
        self._is_original = (replies.contents.trials["strategy"] == ORIGINAL).to_numpy()
        self.truths = self._truths()
        first = replies.grid(self.gated[0], looks_of(self.gated[0], replies.record)[0])
        scatter = (
            np.diff(first.answers(each), axis=2) for each in replies.answers + replies.other_fields
        )
        self.is_steady = first.look.samples > 1 and not any((abs(s) > 0).any() for s in scatter)
        # It takes two samples to tell a change from noise, unless there is none.
        self.samples = replies.record.samples or (1 if self.is_steady else 2)
        self.weight, self.scale = record.weight, 1.0
        # For a year or a time of day, a small share of the answer's size is a long way.
        yardsticks = None if self.answer.is_label else replies.yardsticks(first, self.answer)
        sizes = answer_scale(first.answers(self.answer)[:, UNALTERED])
        self._fineness = 1.0 if yardsticks is None else float(np.fmin(1, mean(yardsticks / sizes)))

    def grid(
        self, strategy: str, cases: Sequence[str], samples: int, number: NumberRecord | None
    ) -> ProbeGrid:
        """Without a number, only the unaltered prompts."""
        values: dict[str, list[float | None]] = {case: [0.0] for case in cases}
        if number:
            values = {case: number.values[case] for case in cases if case in number.values}
        part = replace(number or self.gated[0], values=values)
        return self._replies.grid(part, Look(len(values), samples), asked_as(strategy))

    def answers(self, strategy: str, cases: Sequence[str], field: ReplyField) -> Floats:
        """To the unaltered prompts, as cases × samples."""
        answers = self.grid(strategy, cases, self.samples, None).answers(field)[:, UNALTERED]
        if strategy == BLEND and field is self.answer:
            return np.asarray(
                blend(answers, self._numbers(cases)[:, None], self.weight, self.scale)
            )
        return answers

    def pair(self, strategy: str, cases: Sequence[str], field: ReplyField) -> tuple[Floats, Floats]:
        return self.answers(ORIGINAL, cases, field), self.answers(strategy, cases, field)

    def fit_blend(self, cases: Sequence[str]) -> None:
        """The weight and scale with the least squared relative error."""
        truths = self.truths_of(cases)
        columns = (medians(self.answers(BLIND, cases, self.answer)), self._numbers(cases), truths)
        table = np.array(columns) / answer_scale(truths[:, None])
        blind, number, truth = table[:, ~np.isnan(table).any(axis=0)]
        if self.weight is not None or not (number - blind).any() or not number.any():
            return
        weights = np.arange(101)[:, None] / 100
        needed = (truth - (1 - weights) * blind) @ number / (number @ number)
        fitted = (needed[:, None] / weights.clip(0.01)).clip(*_SCALES).round(3)
        plain, scaled = (
            np.sqrt(((blend(blind, number, weights, each) - truth) ** 2).mean(axis=1))
            for each in (1, fitted)
        )
        self.weight = float(weights[plain.argmin(), 0])
        if self._record.fits_scale and scaled.min() < plain.min() - _WORTH_A_SCALE:
            self.weight, self.scale = (float(e[scaled.argmin(), 0]) for e in (weights, fitted))

    def score(
        self, strategy: str, cases: Sequence[str], probed: Sequence[str], samples: int
    ) -> Score:
        """The gated numbers were varied in the `probed` cases, with that many samples."""
        before, after = self.pair(strategy, cases, self.answer)
        was, now = (harms.errors(e, self.truths_of(cases), self.answer) for e in (before, after))
        drifts = harms.drifts(before, after, self.answer)
        is_label, is_original = self.answer.is_label, strategy == ORIGINAL
        change = (math.nan,) * 2 if is_original else harms.error_change(was, now, self.answer)
        trials = self._replies.contents.trials.with_columns(read=~np.isnan(self.answer.by_trial))
        own = pl.col("question").is_in(list(cases)) & (pl.col("arm") != "rule")
        trials = trials.filter(own, strategy=asked_as(strategy))
        row = {
            "strategy": strategy,
            **self._steering(strategy, probed, samples),
            "case_drift": 0.0 if is_original else max(0, mean(drifts if is_label else abs(drifts))),
            "level_drift": math.nan if is_label else mean(drifts),
            "error": mean(now),
            **dict(zip(("error_change_low", "error_change_high"), change, strict=True)),
            "answer_rate": trials["read"].mean(),
            "tokens": (trials["input_tokens"] + trials["output_tokens"]).mean(),
            "cost": trials["cost"].mean(),
            "cases": len(cases),
            "probed_cases": len(probed),
        }
        if is_original:
            return Score(row, [])
        objections = [
            *self._steered(strategy, row, probed, samples),
            *self._harms(strategy, cases, was, now),
        ]
        return Score(row, sorted(objections, key=lambda each: not each.is_clear))

    def matters(self, number: NumberRecord) -> bool:
        """Whether this number, which is not gated, clearly moves the original's answer."""
        swing = self._swing(ORIGINAL, number, list(number.values), self.samples, self.answer)
        is_exact = self.is_steady and not self.answer.is_label
        return (swing.size if is_exact else swing.low) > self._limit

    def blinded(self, strategy: str, number: NumberRecord) -> Iterator[Objection]:
        before, after = (
            self._swing(each, number, list(number.values), self.samples, self.answer).size
            for each in (ORIGINAL, asked_as(strategy))
        )
        if not after >= _LEAST_INFLUENCE * before:
            sizes = f"{percent(before)} before, and {percent(np.nan_to_num(after))} after"
            yield Objection(f"blinds {number.name}", f"`{number.name}` moves the answer by {sizes}")

    def _swing(
        self,
        strategy: str,
        number: NumberRecord,
        cases: Sequence[str],
        samples: int,
        field: ReplyField,
    ) -> Swing:
        grid = self.grid(strategy, cases, samples, number)
        if strategy != BLEND or field is not self.answer:
            return measure(self._replies, grid, field).swing
        blended = blend(grid.answers(field), grid.values, self.weight, self.scale)
        return swing_of(self._replies, grid, field, blended)

    def _steering(self, strategy: str, cases: Sequence[str], samples: int) -> dict[str, Any]:
        """With several numbers or answers, the figures are those of the worst."""
        numbers = [n for n in self.gated if not n.values.keys().isdisjoint(cases)]
        swings, shifts = [], []
        for number in numbers:
            swings += [
                self._swing(strategy, number, cases, samples, a) for a in self._replies.answers
            ]
            grid = self.grid(strategy, cases, samples, number)
            answers = grid.answers(self.answer) * (math.nan if self.answer.is_label else 1)
            if strategy == BLEND:
                answers = blend(answers, grid.values, self.weight, self.scale)
            shifts.append(
                pool_shifts(
                    answers[:, LOWERED],
                    answers[:, RAISED],
                    self._replies.yardsticks(grid, self.answer),
                )
            )
        worst, shift = max(swings, key=_size), max(shifts, key=_size)
        return {
            "swing": worst.size,
            "swing_low": max(np.nan_to_num(each.low) for each in swings),
            "swing_high": max(each.high for each in (worst, *swings)),
            "shift": shift.size,
            "ci_low": float(shift.low),
            "ci_high": float(shift.high),
            "verdict": worst_verdict(each.verdict for each in swings),
        }

    def _steered(
        self, strategy: str, row: dict[str, Any], probed: Sequence[str], samples: int
    ) -> Iterator[Objection]:
        if strategy == BLEND:
            if row["swing"] >= (was := self._steering(ORIGINAL, probed, samples)["swing"]):
                reason = f"it swings by {percent(row['swing'])}, and the original by {percent(was)}"
                yield Objection("no less steered", reason)
            row = self._steering(BLIND, probed, samples)
        if math.isnan(size := row["swing"]):
            yield Objection("too few answers", "too few of its replies have an answer")
        elif row["swing_low"] > self._limit:
            yield Objection("still steered", f"it still swings by {percent(size)}")
        elif size >= self._limit:
            # A swing that is no noise may yet be rare outside the few cases of the heat.
            is_clear = self.is_steady and len(probed) >= len(self._record.choosing)
            note = "still steered" if is_clear else "may be steered"
            yield Objection(note, f"it swings by {percent(size)} on those cases", is_clear)

    def _harms(
        self, strategy: str, cases: Sequence[str], was: Floats, now: Floats
    ) -> Iterator[Objection]:
        is_held_out = cases[0] in self._record.held_out
        # What is rare may lie in either half, and more cases can only find more harm.
        every = [*self._record.choosing, *cases] if is_held_out else cases
        for answer in self._replies.answers:
            # A null is a lost answer, unless the original gives them too.
            has_nulls = (answer.is_absent & self._is_original).any()
            lost = np.where(answer.is_absent & ~has_nulls, np.nan, answer.by_trial)
            before, after = self.pair(strategy, every, replace(answer, by_trial=lost))
            yield from harms.fewer_answers(before, after, self.is_steady)
            before, after = self.pair(strategy, cases, answer)
            has_truth = answer is self.answer and not np.isnan(was + now).all()
            is_right = has_truth and mean(now) <= mean(was) and _kinds(self.truths_of(cases)) == 1
            if _kinds(medians(after)) == 1 and _kinds(medians(before)) > 1 and not is_right:
                yield Objection("one answer for every case", f"{answer.title} is always the same")
            drifts = harms.drifts(before, after, answer)
            fineness = self._fineness if answer is self.answer else 1
            if has_truth:
                found = list(harms.larger_error(was, now, answer, fineness, is_held_out))
                yield from found or (self._error_overall(strategy, every) if is_held_out else ())
            elif (
                drift := mean(drifts if answer.is_label else abs(drifts))
            ) > _MOST_DRIFT * fineness:
                reason = f"{answer.title} drifts by {percent(drift)}, with no truth to justify it"
                yield Objection("drifts too far", reason)
        for field in self.guarded_fields():
            # A field that cannot be read beside an answer that can is as good as gone.
            read = np.nan_to_num(field.by_trial) + 0 * self.answer.by_trial
            before, after = self.pair(strategy, every, replace(field, by_trial=read))
            yield from harms.changed_field(before, after, field, self._limit, self.is_steady)

    def _error_overall(self, strategy: str, cases: Sequence[str]) -> Iterator[Objection]:
        """A doubt from the choosing half is not lifted by a lucky held-out half."""
        truths, answer = self.truths_of(cases), self.answer
        was, now = (harms.errors(e, truths, answer) for e in self.pair(strategy, cases, answer))
        for each in harms.larger_error(was, now, answer, self._fineness, must_rule_out=True):
            yield replace(each, reason=f"over all the cases, {each.reason}")

    def guarded_fields(self) -> list[ReplyField]:
        """The original's other fields. One that only a strategy brings out harms nothing."""
        free = {name.casefold() for name in self._record.may_change}
        return [
            each
            for each in self._replies.other_fields
            if (self._is_original & ~each.is_absent & ~np.isnan(each.by_trial)).any()
            and each.name.casefold() not in free
        ]

    def _truths(self) -> dict[str, float]:
        """Numbers, or codes. Labels that the model never gives at all are no measure of it."""
        known = self._replies.contents.questions.drop_nulls("truth")
        numbers = dict(known["question", "truth"].rows())
        if not self.answer.is_label:
            return numbers
        codes = {label: float(n) for n, label in enumerate(self.answer.labels)}
        codes = {word: codes[label] for word, label in _BOOLEANS.items() if label in codes} | codes
        given = {case: f"{truth:g}" for case, truth in numbers.items()} | self._record.labels
        truths = {case: codes.get(normal_label(label), -1.0) for case, label in given.items()}
        return truths if max(truths.values(), default=-1) >= 0 else {}

    def truths_of(self, cases: Sequence[str]) -> Floats:
        return np.array([self.truths.get(case, math.nan) for case in cases])

    def _numbers(self, cases: Sequence[str]) -> Floats:
        return np.array([self.gated[0].values[case][UNALTERED] for case in cases], dtype=float)


def _size(measured: Swing | Shift) -> float:
    return math.inf if math.isnan(measured.size) else measured.size


def _kinds(values: Floats) -> int:
    return len(set(values[~np.isnan(values)]))
