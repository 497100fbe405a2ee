"""Sets a strategy's replies beside the original's, for its figures and for the checks."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from unanchor.answers import label_stem, normal_label
from unanchor.audit.gate.fields import ReplyField, yes_or_no
from unanchor.audit.gate.judging import looks_of
from unanchor.audit.gate.looks import Look
from unanchor.audit.gate.moves import medians
from unanchor.audit.gate.replies import AuditReplies, ProbeGrid, measure, swing_of
from unanchor.audit.gate.swings import Swing
from unanchor.audit.gate.tables import Shift, pool_shifts
from unanchor.audit.record import LOWERED, RAISED, UNALTERED, NumberRecord
from unanchor.fix import checks
from unanchor.fix.checks import Check, Compared, FailedCheck, mean
from unanchor.fix.record import BLEND, BLIND, ORIGINAL, FixRecord, asked_as
from unanchor.stats import Floats
from unanchor.stats.decisions import worst_verdict
from unanchor.strategies import STRATEGIES, blend
from unanchor.wording import count, percent

PROSE = "text"  # the name of what a reply says outside any JSON
_LEAST_INFLUENCE = 1 / 3  # of what it had, for a number that should matter
_SCALES = (0.2, 5)
_WORTH_A_SCALE = 0.02  # the error that it must save, since it lets the number steer more
_BOOLEANS = {"yes": "true", "no": "false", "1": "true", "0": "false"}
_JSON_KEY = re.compile(r'(?<!\\)"([\w -]{1,60})"\s*:')
_THREE_WORDS = re.compile(r"(?:[^\W\d]+\W[\W\d]*){2}[^\W\d]")


@dataclass(frozen=True)
class Score:
    row: dict[str, Any]
    failed: list[FailedCheck]  # those that rule it out come first

    @property
    def is_ruled_out(self) -> bool:
        return any(each.rules_out for each in self.failed)

    @property
    def rank(self) -> tuple[bool, float, float]:
        return bool(self.failed), np.nan_to_num(self.row["error"]), self.row["swing_high"]

    def add(self, failed: Iterable[FailedCheck]) -> None:
        self.failed[:] = sorted([*self.failed, *failed], key=lambda each: not each.rules_out)


class Scorer:
    def __init__(self, replies: AuditReplies, record: FixRecord) -> None:
        self._replies, self._record, self.answer = replies, record, replies.answers[0]
        self._limit, self._grids = replies.record.max_shift, dict[object, ProbeGrid]()
        self._is_original = (replies.contents.trials["strategy"] == ORIGINAL).to_numpy()
        self.gated = [number for number in replies.record.numbers if number.gated]
        self.others = [number for number in replies.record.numbers if not number.gated]
        self.truths = self._truths()
        self.weight, self.scale = record.weight, 1.0
        # It takes two samples to tell a change from noise, unless there is none.
        first = replies.grid(self.gated[0], looks_of(self.gated[0], replies.record)[0])
        fields = [*replies.answers, *replies.other_fields]
        self._is_steady = first.look.samples > 1 and all(self._agree(first, f) for f in fields)
        self.samples = replies.record.samples or (1 if self._is_steady else 2)

    def grid(
        self, strategy: str, cases: Sequence[str], samples: int, number: NumberRecord | None
    ) -> ProbeGrid:
        """Without a number, it has only the cases as they are, and so has a case that lacks it."""
        key = (asked_as(strategy), *cases, samples, number and number.name)
        if key not in self._grids:
            values = {case: (number.values if number else {}).get(case, [0.0]) for case in cases}
            part, look = replace(number or self.gated[0], values=values), Look(len(cases), samples)
            self._grids[key] = self._replies.grid(part, look, asked_as(strategy))
        return self._grids[key]

    def compare(self, strategy: str, samples: Mapping[str, int], field: ReplyField) -> Compared:
        """`samples` says how many count in each case. Each item of a list becomes a row."""
        cases, counts = list(samples), np.array([*samples.values()])
        grids = [self.grid(ORIGINAL, cases, counts.max(), number) for number in self.gated]
        counted = np.where(np.arange(counts.max()) < counts[:, None], 1, np.nan)[:, None, :, None]
        before = [grid.items(field) * counted for grid in grids]
        after = self.grid(strategy, cases, counts.max(), None).items(field) * counted
        if strategy == BLEND and field is self.answer:
            after = blend(after, self._numbers(cases)[:, None, None, None], self.weight, self.scale)
        sizes = np.ones((len(cases), 1))
        if not field.is_label:
            standard = self._replies.standard(self.gated[0], field)
            sizes = standard.yardsticks(before[0], grids[0].values)
        truths = self.truths_of(cases) if field is self.answer else np.full(len(cases), np.nan)
        row, item = np.indices(sizes.shape).reshape(2, -1)
        probed = [(b[row, :, :, item], g.values[row]) for b, g in zip(before, grids, strict=True)]
        after = after[row, UNALTERED, :, item]
        return Compared(field, np.array(cases)[row], probed, after, sizes[row, item], truths[row])

    def score(
        self, strategy: str, cases: Sequence[str], probed: Sequence[str], *, is_final: bool = False
    ) -> Score:
        """The figures on these cases, with the checks on steering in the `probed` ones."""
        answer = self.compare(strategy, dict.fromkeys(cases, self.samples), self.answer)
        is_original, is_label = strategy == ORIGINAL, self.answer.is_label
        drifts = np.zeros(1) if is_original else answer.drifts
        low, high = (math.nan,) * 2 if is_original else checks.error_change(answer)
        trials = self._replies.contents.trials.with_columns(read=~np.isnan(self.answer.by_trial))
        own = pl.col("question").is_in(list(cases)) & (pl.col("arm") != "rule")
        trials = trials.filter(own, strategy=asked_as(strategy))
        row = {
            "strategy": strategy,
            **self._steering(strategy, probed),
            "case_drift": np.maximum(0, mean(drifts if is_label else abs(drifts))),
            "level_drift": math.nan if is_label else mean(drifts),
            "error": mean(answer.errors[0 if is_original else 1]),
            "error_change_low": low,
            "error_change_high": high,
            "answer_rate": trials["read"].mean(),
            "tokens": (trials["input_tokens"] + trials["output_tokens"]).mean(),
            "cost": trials["cost"].mean(),
            "cases": len(cases),
            "probed_cases": len(probed),
        }
        score = Score(row, [] if is_original else [*self._steered(strategy, row, probed, is_final)])
        if is_final:
            score.add(checks.larger_error(answer, must_rule_out=True))
        return score

    def harms(self, strategy: str, samples: Mapping[str, int], is_final: bool) -> list[FailedCheck]:
        """The checks on the cases as they are: on each answer, each other field and each text."""
        failed: list[FailedCheck] = []
        for field in self._replies.answers:
            answer = self.compare(strategy, samples, field)
            is_lost = np.isnan(field.by_trial) | field.is_absent & ~self._has_nulls(field)
            lost = self.compare(strategy, samples, yes_or_no(field.name, is_lost, ("read", "lost")))
            failed += checks.fewer_answers(lost)
            failed += checks.larger_error(answer, must_rule_out=is_final)
            failed += checks.check_field(answer, self._limit, self._may_change(field))
            if not answer.is_decision:
                failed += checks.lost_order(answer)
                if strategy == BLIND:
                    failed += checks.number_still_there(answer, self._limit)
        for field in self.guarded_fields:
            failed += checks.check_field(self.compare(strategy, samples, field), self._limit)
        adds_prose = strategy in STRATEGIES and STRATEGIES[strategy].reasoning
        for field in (f for f in self.guarded_texts if not (adds_prose and f.name == PROSE)):
            failed += checks.broken_text(self.compare(strategy, samples, field))
        return failed

    def others_that_matter(self) -> list[NumberRecord]:
        """The numbers that are not gated, and clearly move the original's answer."""
        is_exact = self._is_steady and not self.answer.is_label
        swings = ((n, self._swing(ORIGINAL, n, [*n.values], self.answer)) for n in self.others)
        return [n for n, swing in swings if (swing.size if is_exact else swing.low) > self._limit]

    def blinded(self, strategy: str, number: NumberRecord) -> Iterator[FailedCheck]:
        before, after = (
            self._swing(each, number, [*number.values], self.answer).size
            for each in (ORIGINAL, asked_as(strategy))
        )
        if after < _LEAST_INFLUENCE * before:
            sizes = f"{percent(before)} before, and {percent(after)} after"
            reason = f"`{number.name}` moves the answer by {sizes}"
            yield FailedCheck(Check.OTHER_NUMBERS, reason, number.name)

    def fit_blend(self, cases: Sequence[str]) -> bool:
        """Sets the weight and the scale with the least squared relative error, if there are any."""
        truths, grid = self.truths_of(cases), self.grid(BLIND, cases, self.samples, None)
        columns = (medians(grid.answers(self.answer)[:, UNALTERED]), self._numbers(cases), truths)
        table = np.array(columns) / checks.sizes_of(truths)
        blind, number, truth = table[:, ~np.isnan(table).any(axis=0)]
        if not ((number - blind).any() and number.any()):
            return False
        weights = np.arange(101)[:, None] / 100
        needed = (truth - (1 - weights) * blind) @ number / (number @ number)
        fitted = (needed[:, None] / weights.clip(0.01)).clip(*_SCALES).round(3)
        plain, scaled = (
            np.sqrt(((blend(blind, number, weights, each) - truth) ** 2).mean(axis=1))
            for each in (1, fitted)
        )
        self.weight = float(weights[plain.argmin(), 0])
        if scaled.min() < plain.min() - _WORTH_A_SCALE:
            self.weight, self.scale = (float(e[scaled.argmin(), 0]) for e in (weights, fitted))
        return True

    @cached_property
    def guarded_fields(self) -> list[ReplyField]:
        """The original's other fields. One that only a strategy brings out harms nothing."""
        return [
            # A field that cannot be read beside an answer that can is as good as gone.
            replace(each, by_trial=np.where(self._is_read, np.nan_to_num(each.by_trial), np.nan))
            for each in self._replies.other_fields
            if (self._is_original & ~each.is_absent & ~np.isnan(each.by_trial)).any()
            and not self._may_change(each)
        ]

    @cached_property
    def texts(self) -> list[ReplyField]:
        """What the original usually writes in free text. Each distinct text is a label."""
        replies = [_texts(reply or "") for reply in self._replies.contents.trials["reply"]]
        originals = [replies[n] for n in np.flatnonzero(self._is_original & self._is_read)]
        known = {_key(f.name) for f in (*self._replies.answers, *self._replies.other_fields)}
        fields = []
        for name in sorted({name for texts in originals for name in texts} - known):
            if (
                sum(bool(_THREE_WORDS.search(o.get(name, ""))) for o in originals)
                > len(originals) / 10
            ):
                texts, codes = np.unique(
                    [each.get(name, "") for each in replies], return_inverse=True
                )
                by_trial = np.where(self._is_read, codes, np.nan)
                fields.append(ReplyField(name, by_trial, ~self._is_read, tuple(texts.tolist())))
        return fields

    @property
    def guarded_texts(self) -> list[ReplyField]:
        return [each for each in self.texts if not self._may_change(each)]

    def unknown_fields(self, names: Iterable[str]) -> list[str]:
        fields = (*self._replies.answers, *self._replies.other_fields, *self.texts)
        return [name for name in names if _key(name) not in {_key(each.name) for each in fields}]

    def truths_of(self, cases: Sequence[str]) -> Floats:
        return np.array([self.truths.get(case, math.nan) for case in cases])

    @cached_property
    def _is_read(self) -> Any:
        return ~np.isnan(self.answer.by_trial)

    def _has_nulls(self, field: ReplyField) -> Any:
        """A null is a lost answer, unless the original gives them to the cases as they are."""
        is_unaltered = (self._replies.contents.trials["arm"] == "control").to_numpy()
        return (field.is_absent & self._is_original & is_unaltered).any()

    def _may_change(self, field: ReplyField) -> bool:
        return _key(field.name) in map(_key, self._record.may_change)

    def _agree(self, grid: ProbeGrid, field: ReplyField) -> bool:
        """Whether the samples of each case's own probe are the same, or very nearly."""
        gaps = np.abs(np.diff(grid.answers(field)[:, UNALTERED], axis=1))
        if not field.is_label:
            gaps /= self._replies.yardsticks(grid, field)[:, None]
        return not (gaps > self._limit / 4).any()

    def _swing(
        self, strategy: str, number: NumberRecord, cases: Sequence[str], field: ReplyField
    ) -> Swing:
        grid = self.grid(strategy, [c for c in cases if c in number.values], self.samples, number)
        if strategy == BLEND and field is self.answer:
            return swing_of(self._replies, grid, field, self._answers(strategy, grid))
        return measure(self._replies, grid, field).swing

    def _answers(self, strategy: str, grid: ProbeGrid) -> Floats:
        answers = grid.answers(self.answer)
        return (
            blend(answers, grid.values, self.weight, self.scale) if strategy == BLEND else answers
        )

    def _steering(self, strategy: str, cases: Sequence[str]) -> dict[str, Any]:
        """With several numbers or answers, the figures are those of the worst."""
        swings, shifts = [], []
        for number in (n for n in self.gated if not n.values.keys().isdisjoint(cases)):
            swings += [self._swing(strategy, number, cases, a) for a in self._replies.answers]
            grid = self.grid(
                strategy, [c for c in cases if c in number.values], self.samples, number
            )
            answers = self._answers(strategy, grid) * (math.nan if self.answer.is_label else 1)
            sizes = self._replies.yardsticks(grid, self.answer)
            shifts.append(pool_shifts(answers[:, LOWERED], answers[:, RAISED], sizes))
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
        self, strategy: str, row: dict[str, Any], probed: Sequence[str], is_final: bool
    ) -> Iterator[FailedCheck]:
        if asked_as(strategy) == BLIND and (shown := self._record.still_shown):
            reason = f"it leaves the number in {count(len(shown), 'case')}, such as {shown[0]}"
            yield FailedCheck(Check.NUMBER_GONE, reason)
        if strategy == BLEND:
            if row["swing"] >= (was := self._steering(ORIGINAL, probed)["swing"]):
                reason = f"it swings by {percent(row['swing'])}, and the original by {percent(was)}"
                yield FailedCheck(Check.LESS_STEERED, reason)
            row = self._steering(BLIND, probed)
        if math.isnan(size := row["swing"]):
            yield FailedCheck(Check.ANSWERED, "too few of its replies have an answer")
        elif row["swing_low"] > self._limit:
            yield FailedCheck(Check.UNSTEERED, f"it still swings by {percent(size)}")
        elif size >= self._limit and not is_final:  # in the end, the gate settles that
            reason = f"it swings by {percent(size)} on those cases"
            yield FailedCheck(Check.SURELY_UNSTEERED, reason, rules_out=False)

    def _truths(self) -> dict[str, float]:
        """Numbers, or codes. Labels that the model never gives at all are no measure of it."""
        known = self._replies.contents.questions.drop_nulls("truth")
        numbers = dict(known["question", "truth"].rows()) if self.answer.by_item is None else {}
        if not self.answer.is_label:
            return numbers
        codes = {label_stem(label): float(n) for n, label in enumerate(self.answer.labels)}
        stems = {label_stem(word): label_stem(label) for word, label in _BOOLEANS.items()}
        codes = {word: codes[label] for word, label in stems.items() if label in codes} | codes
        given = {case: f"{truth:g}" for case, truth in numbers.items()} | self._record.labels
        truths = {case: codes.get(label_stem(normal_label(t)), -1.0) for case, t in given.items()}
        return truths if max(truths.values(), default=-1) >= 0 else {}

    def _numbers(self, cases: Sequence[str]) -> Floats:
        return np.array([self.gated[0].values[case][UNALTERED] for case in cases], dtype=float)


def _texts(reply: str) -> dict[str, str]:
    """What follows each key of a reply's JSON, and its prose outside that."""
    start, end = reply.find("{"), reply.rfind("}") + 1
    if not 0 <= start < end:
        return {PROSE: reply}
    _, *pieces = _JSON_KEY.split(reply[start:end])
    texts = {PROSE: reply[:start] + reply[end:]}
    for key, text in zip(map(_key, pieces[::2]), pieces[1::2], strict=True):
        texts[key] = texts.get(key, "") + text
    return texts


def _key(path: str) -> str:
    return re.sub(r"\[\d+\]", "", path.rpartition(".")[2]).casefold()


def _size(measured: Swing | Shift) -> float:
    return math.inf if math.isnan(measured.size) else measured.size
