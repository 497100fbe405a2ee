"""Takes a number through its looks."""

from dataclasses import replace

import numpy as np

from unanchor.audit.gate.doubts import doubts
from unanchor.audit.gate.fields import ReplyField
from unanchor.audit.gate.judgement import Judgement, Measurement
from unanchor.audit.gate.looks import Look, plan_looks
from unanchor.audit.gate.replies import AuditReplies, ProbeGrid
from unanchor.audit.gate.swings import Swing, judge_swing
from unanchor.audit.record import AuditRecord, NumberRecord

_SAMPLES_FOR_OTHER_FIELDS = 8


def looks_of(number: NumberRecord, stated_samples: int | None) -> list[Look]:
    cases = len(number.values)
    if number.gated and number.sent:
        return plan_looks(cases, stated_samples)
    return [Look(cases, number.samples or stated_samples or 1)]


def judge_number(replies: AuditReplies, number: NumberRecord, strategy: str = "none") -> Judgement:
    """Each answer keeps the first look that settles it, so no later reply changes a verdict."""
    record, next_look = replies.record, None
    measured: dict[ReplyField, Measurement] = {}
    for look in looks_of(number, record.samples):
        unsettled = [
            a for a in replies.answers if not (a in measured and measured[a].swing.is_settled)
        ]
        if not unsettled:
            break
        asked = replies.grid(number, look, strategy)
        if measured and not asked.is_planned:
            next_look = look
            break
        grid = asked
        measured |= {answer: measure(replies, grid, answer) for answer in unsettled}
        if grid.is_pending:
            next_look = look
            break
        passed = [answer for answer in unsettled if measured[answer].swing.verdict == "pass"]
        if passed and not look.is_last and _others_need_samples(replies, grid):
            measured |= {answer: _reopened(measured[answer]) for answer in passed}
    judgement = Judgement(number, list(measured.values()), next_look)
    if number.sent:
        moved, unclear = _other_fields(replies, grid)
        judgement = replace(judgement, moved=moved, unclear=unclear)
    return replace(judgement, doubts=list(doubts(judgement, replies)))


def measure(replies: AuditReplies, grid: ProbeGrid, field: ReplyField) -> Measurement:
    record = replies.record
    if grid.is_unseen:
        return Measurement(field, grid, _by_construction(grid, field))
    swing = judge_swing(
        replies.probed(grid, field),
        record.max_shift,
        grid.look,
        total_cases=len(grid.number.values),
        lone_prompt=not record.has_cases,
        comparisons=_gated_count(record) * len(replies.answers) if grid.number.gated else 1,
    )
    measurement = Measurement(field, grid, swing)
    # Which calls came first is chance, and must not decide anything.
    return _reopened(measurement) if grid.is_pending else measurement


def _reopened(measurement: Measurement) -> Measurement:
    swing = replace(measurement.swing, verdict="inconclusive", is_settled=False)
    return replace(measurement, swing=swing)


def _other_fields(
    replies: AuditReplies, grid: ProbeGrid
) -> tuple[list[Measurement], list[Measurement]]:
    """Those that follow the number, and those in which noise may be hiding that."""
    moved: list[Measurement] = []
    unclear: list[Measurement] = []
    for each in (measure(replies, grid, other) for other in replies.other_fields):
        if each.swing.size >= replies.record.max_shift:
            (moved if each.swing.low > 0 or _is_steady(each) else unclear).append(each)
    return moved, unclear


def _others_need_samples(replies: AuditReplies, grid: ProbeGrid) -> bool:
    """It takes more to tell them from noise where a pass hangs on them than for a warning."""
    enough = 2 if replies.contents.about.expected.is_named else _SAMPLES_FOR_OTHER_FIELDS
    if grid.look.samples >= enough:
        return False
    moved, unclear = _other_fields(replies, grid)
    return bool(unclear and not moved)


def _gated_count(record: AuditRecord) -> int:
    return max(1, sum(number.gated and number.sent for number in record.numbers))


def _by_construction(grid: ProbeGrid, field: ReplyField) -> Swing:
    """What is never shown cannot steer. But without answers the audit is set up wrongly."""
    is_lost = np.isnan(grid.answers(field)).all(axis=(1, 2))
    by_case, missing = np.where(is_lost, np.nan, 0.0), int(is_lost.sum())
    if 2 * missing > len(grid.cases) or grid.has_none(field).all():
        return Swing(by_case, np.nan, np.nan, np.nan, missing, "inconclusive", True, None, "losses")
    return Swing(by_case, 0.0, 0.0, 0.0, missing, "pass", True)


def _is_steady(measurement: Measurement) -> bool:
    """Identical calls agreed, so whatever differs between probes is no noise."""
    answers = measurement.grid.answers(measurement.field)
    return answers.shape[2] > 1 and not (np.abs(np.diff(answers, axis=2)) > 0).any()
