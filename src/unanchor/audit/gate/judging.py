"""Takes a number through its looks, to a verdict or to the next look that is worth asking for.

A swing that is clearly over the limit fails. One that is clearly under it (`swings.py`) passes only
if every control holds (`checking.py`). All else is inconclusive.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from unanchor.audit.gate.checking import failed_controls, unaltered_look
from unanchor.audit.gate.controls import Control, FailedControl
from unanchor.audit.gate.looks import Look, plan_looks
from unanchor.audit.gate.replies import AuditReplies, Measurement, ProbeGrid, measure
from unanchor.audit.record import AuditRecord, NumberRecord
from unanchor.stats import Verdict


@dataclass(frozen=True)
class Judgement:
    number: NumberRecord
    measurements: list[Measurement]  # one for each answer
    failed_controls: list[FailedControl]
    next_look: Look | None = None  # to be asked before the verdict is settled

    def verdict(self, measurement: Measurement) -> Verdict | None:
        if not self.number.gated:
            return None
        is_withheld = measurement.swing.verdict == "pass" and self.failed_controls
        return "inconclusive" if is_withheld else measurement.swing.verdict


def looks_of(number: NumberRecord, record: AuditRecord) -> list[Look]:
    if number.gated and number.sent and not record.samples:
        return plan_looks(len(number.values), record.max_shift, record.these_cases)
    return [Look(len(number.values), number.samples or record.samples or 1)]


def judge_numbers(
    replies: AuditReplies, numbers: Iterable[NumberRecord], strategy: str = "none"
) -> list[Judgement]:
    """One judgement for each number in each of a log's prompts."""
    parts = (part for number in numbers for part in replies.record.by_group(number))
    return [_judge(replies, part, strategy) for part in parts]


def _judge(replies: AuditReplies, number: NumberRecord, strategy: str) -> Judgement:
    """The first look that settles a verdict counts, so that no later reply changes it."""
    first, *later = looks_of(number, replies.record)
    grid = replies.grid(number, first, strategy)
    judgement = _judge_look(replies, grid, [])
    for look in later:
        if grid.is_pending or _is_settled(judgement):
            break
        following = replies.grid(number, look, strategy)
        if not following.is_planned:
            return replace(judgement, next_look=_worth_asking(judgement, grid, look))
        grid, judgement = following, _judge_look(replies, following, judgement.measurements)
    return replace(judgement, next_look=grid.look if grid.is_pending else None)


def _judge_look(replies: AuditReplies, grid: ProbeGrid, earlier: list[Measurement]) -> Judgement:
    failed = {each.field: each for each in earlier if each.swing.verdict == "fail"}
    answers = replies.fields(grid.number.group)[0]
    measurements = [failed.get(answer) or measure(replies, grid, answer) for answer in answers]
    controls = failed_controls(replies, grid, measurements) if grid.number.gated else []
    return Judgement(grid.number, measurements, controls)


def _is_settled(judgement: Judgement) -> bool:
    verdicts = {each.swing.verdict for each in judgement.measurements}
    may_clear = "pass" in verdicts and any(each.may_clear for each in judgement.failed_controls)
    return "inconclusive" not in verdicts and not may_clear


def _worth_asking(judgement: Judgement, grid: ProbeGrid, look: Look) -> Look | None:
    """Once a control cannot hold, only a likely fail is worth more calls."""
    swings, controls = [each.swing for each in judgement.measurements], judgement.failed_controls
    if any(swing.may_fail for swing in swings):
        return look
    if not all(each.may_clear for each in controls):
        return None
    is_flat = not any(np.nan_to_num(swing.by_case).any() for swing in swings)
    if is_flat and any(each.control is Control.ANSWER_VARIES for each in controls):
        return unaltered_look(grid)
    return look if any(s.may_pass or (controls and s.verdict == "pass") for s in swings) else None
