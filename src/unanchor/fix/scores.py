"""Which checks a strategy must pass on which cases, and its figures there."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from unanchor.audit.gate.tables import Figures
from unanchor.audit.record import NumberRecord
from unanchor.fix import checks
from unanchor.fix.checks import Check, FailedCheck, Failures
from unanchor.fix.comparison import mean
from unanchor.fix.replies import BLEND, ORIGINAL, FixReplies, asked_as
from unanchor.stats import worst_verdict
from unanchor.wording import percent

Row = dict[str, Any]
_LEAST_INFLUENCE = 1 / 3  # of what it had, for a number that should matter


class Score:
    def __init__(self, row: Row, failed: list[FailedCheck]) -> None:
        self.row, self.failed = row, sorted(failed, key=lambda each: not each.rules_out)
        self.is_ruled_out = any(each.rules_out for each in failed)


def on_choosing(replies: FixReplies, strategy: str) -> Score:
    row = figures(replies, strategy, cases := replies.fix.choosing)
    failed = [*_steered(replies, strategy, row, cases), *_blinded(replies, strategy)]
    if strategy != BLEND and row["swing"] >= replies.limit:  # later, the gate settles this
        failed.append(FailedCheck(Check.SURELY_UNSTEERED, f"it swings by {percent(row['swing'])}"))
    if strategy in replies.fix.examined:
        failed += harms(replies, strategy, cases)
    return Score(row, failed)


def on_held_out(replies: FixReplies, strategy: str) -> Score:
    """The figures are those of the held-out half, but a rare harm may lie in any case."""
    row = figures(replies, strategy, cases := replies.fix.held_out)
    failed = [*_steered(replies, strategy, row, cases), *_blinded(replies, strategy)]
    held_out, whole = (replies.compare(strategy, replies.answer, e) for e in (cases, replies.cases))
    failed += [*checks.larger_error(held_out)] or checks.larger_error(whole, must_bound=True)
    known = {each.check for each in failed}
    failed += (e for e in harms(replies, strategy, replies.cases) if e.check not in known)
    return Score(row, failed)


def harms(replies: FixReplies, strategy: str, cases: Sequence[str]) -> list[FailedCheck]:
    """Checks the replies to the cases as they are: each answer, other field and free text."""
    failed: list[FailedCheck] = []
    for field in replies.answers:
        answer = replies.compare(strategy, field, cases)
        failed += checks.fewer_answers(replies.compare(strategy, replies.losses(field), cases))
        failed += checks.larger_error(answer)
        if replies.guarded([field]) and not answer.is_decision:
            failed += checks.reordered(answer)
        if strategy != BLEND and not answer.is_decision:
            failed += checks.number_still_there(answer, replies.limit)
    for field in replies.guarded([*replies.answers, *replies.side_fields]):
        if (pair := replies.compare(strategy, field, cases)).is_decision:
            failed += checks.changed_decisions(pair)
        else:
            failed += checks.shifted(pair, replies.limit)
            failed += checks.out_of_range(pair, replies.limit)
            failed += checks.collapsed(pair)
    for field in replies.guarded(replies.texts):
        failed += checks.broken_text(replies.compare(strategy, field, cases))
    return failed


def _steered(replies: FixReplies, strategy: str, row: Row, cases: Sequence[str]) -> Failures:
    if math.isnan(swing := row["swing"]):
        yield FailedCheck(Check.ANSWERED, "too few of its replies have an answer")
    elif strategy != BLEND and row["swing_low"] > replies.limit:
        yield FailedCheck(Check.UNSTEERED, f"it still swings by {percent(swing)}")
    elif strategy == BLEND and replies.blend:
        answer = replies.compare(BLEND, replies.answer, cases)
        yield from checks.no_less_steered(answer, math.prod(replies.blend))


def _blinded(replies: FixReplies, strategy: str) -> Failures:
    for number, was in others_that_matter(replies):
        for found in replies.measure(asked_as(strategy), number, replies.cases)[:1]:
            if found.swing.size < _LEAST_INFLUENCE * was:
                sizes = f"{percent(was)} before, and {percent(found.swing.size)} after"
                reason = f"`{number.name}` moves the answer by {sizes}"
                yield FailedCheck(Check.OTHER_NUMBERS, reason, number.name)


def others_that_matter(replies: FixReplies) -> list[tuple[NumberRecord, float]]:
    """Returns each number that is not gated and clearly moves the original, with its swing."""
    others = (number for number in replies.record.numbers if not number.gated)
    found = ((n, m.swing) for n in others for m in replies.measure(ORIGINAL, n, replies.cases)[:1])
    return [(number, swing.size) for number, swing in found if swing.low > replies.limit]


def figures(replies: FixReplies, strategy: str, cases: Sequence[str]) -> Row:
    """Returns a table's row. Of several numbers or answers, the worst swing counts."""
    trials = replies.trials.with_columns(read=~np.isnan(replies.answer.by_trial)).remove(arm="rule")
    trials = trials.filter(pl.col("question").is_in(cases), strategy=asked_as(strategy))
    answer, is_original = replies.compare(strategy, replies.answer, cases), strategy == ORIGINAL
    drifts = np.zeros(1) if is_original else answer.drifts
    drift = answer.least_changed if answer.is_decision and not is_original else mean(abs(drifts))
    low, high = (math.nan, math.nan) if is_original else answer.error_change
    row = {
        "strategy": strategy,
        "case_drift": drift,
        "level_drift": math.nan if answer.is_decision else mean(drifts),
        "error": mean(answer.errors[0 if is_original else 1]),
        "error_change_low": low,
        "error_change_high": high,
        "answer_rate": trials["read"].mean(),
        "tokens": (trials["input_tokens"] + trials["output_tokens"]).mean(),
        "cost": trials["cost"].mean(),
        "cases": trials["question"].n_unique(),
    }
    if not (found := [m for n in replies.gated for m in replies.measure(strategy, n, cases)]):
        return row | {"swing": math.nan, "probed_cases": 0}
    worst = max(found, key=lambda each: np.nan_to_num(each.swing.size, nan=math.inf))
    swings, shift = [each.swing for each in (worst, *found)], Figures(replies, worst).shift
    return row | {
        "verdict": worst_verdict(each.verdict for each in swings),
        "swing": worst.swing.size,
        "swing_low": max(each.low for each in swings),
        "swing_high": max(each.high for each in swings),
        "shift": shift.size,
        "ci_low": shift.low,
        "ci_high": shift.high,
        "probed_cases": len(worst.grid.cases),
    }
