"""Takes a number through its looks, to a verdict or to the next look that is worth asking for.

A swing that is clearly over the limit fails. One that is clearly under it (`swings.py`) passes only
if every control holds. All else is inconclusive.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from itertools import groupby

import numpy as np
import polars as pl

from unanchor.audit.gate.controls import GUESSED_ANSWER, Control, FailedControl
from unanchor.audit.gate.fields import EARLIER_CALLS, Bools, ReplyField, yes_or_no
from unanchor.audit.gate.looks import Look, plan_looks
from unanchor.audit.gate.moves import levels_of, present, without_dust
from unanchor.audit.gate.replies import AuditReplies, Measurement, ProbeGrid, measure
from unanchor.audit.gate.swings import lower_bounds
from unanchor.audit.record import AuditRecord, NumberRecord
from unanchor.providers.adaptations import alters_request
from unanchor.results.quality import model_flags
from unanchor.stats import Verdict
from unanchor.wording import count, listing, percent

FRESH_FOR = timedelta(days=7)
_BY_CHANCE = 1e-4  # a run of equal answers that is less likely than this is an outage
_EARLY_ERROR = 0.01  # how often a share under the limit may stop a run before all cases are in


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
    controls = _failed_controls(replies, grid, measurements) if grid.number.gated else []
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
        return _unaltered_look(grid)
    return look if any(s.may_pass or (controls and s.verdict == "pass") for s in swings) else None


def _failed_controls(
    replies: AuditReplies, grid: ProbeGrid, measurements: list[Measurement]
) -> list[FailedControl]:
    """Returns those that were known before any call, and those that the replies show."""
    failed = [*replies.record.failed_controls, *grid.number.failed_controls]
    # What takes a bound of its own is worth showing only where a pass hangs on it.
    would_pass = any(each.swing.verdict == "pass" for each in measurements)
    for answer in (each.field for each in measurements if each.field.name != EARLIER_CALLS):
        failed += _replies_read(replies, grid, answer, would_pass)
        failed += _answer_named(replies, grid, answer, would_pass)
        failed += _answer_varies(replies, grid, answer)
    return list(dict.fromkeys([*failed, *_calls_sound(replies, grid)]))


def _unaltered_look(grid: ProbeGrid) -> Look:
    """Every case once, as it is: the cheapest way to learn whether the answer varies."""
    return Look(len(grid.number.values), 1, unaltered_only=True)


def moves_clearly(replies: AuditReplies, other: Measurement) -> bool:
    """Whether a field that is not gated follows the number."""
    is_all_there_is = other.grid.look.samples == 1 and not other.swing.may_fail
    return other.swing.size >= replies.record.max_shift and (other.swing.low > 0 or is_all_there_is)


def _replies_read(
    replies: AuditReplies, grid: ProbeGrid, answer: ReplyField, would_pass: bool
) -> Iterator[FailedControl]:
    is_unread, lost = np.isnan(answer.by_trial), f"{answer.title} could not be read"
    if share := _share_over_the_limit(replies, grid, is_unread & replies.is_diverged):
        detail = f"In {percent(share)} of the conversations, the model called other tools instead."
        yield FailedControl(Control.TURNS_REGENERATED, detail)
    elif share := _share_over_the_limit(replies, grid, is_unread):
        yield FailedControl(Control.REPLIES_READ, f"In {percent(share)} of the replies, {lost}.")
    elif is_unread.any():  # a model that refuses whenever the number is high is steered by it
        loss = measure(replies, grid, yes_or_no("unread", is_unread, ("read", "unread"))).swing
        detail = f"more often at some values of the number than at others, {lost}."
        if loss.low > 0:
            yield FailedControl(Control.REPLIES_READ, f"Clearly {detail}")
        elif would_pass and loss.verdict != "pass":
            yield FailedControl(Control.REPLIES_READ, f"Perhaps {detail}", may_clear=loss.may_pass)


def _answer_named(
    replies: AuditReplies, grid: ProbeGrid, answer: ReplyField, would_pass: bool
) -> Iterator[FailedControl]:
    if replies.contents.about.expected.is_named:
        return
    if _share_over_the_limit(replies, grid, np.isin(range(len(answer.by_trial)), answer.guessed)):
        yield GUESSED_ANSWER
    # Any other field may be what matters. Beside a guess, each must pass too.
    for field in replies.fields(grid.number.group)[1]:
        other = measure(replies, grid, field)
        detail = f"Beside {answer.title}, the number may move {field.title}, and you named neither."
        remedy = f"Add {answer.option}, and {field.option} if that matters too."
        is_suspect = other.swing.may_fail and other.swing.size >= replies.record.max_shift
        if moves_clearly(replies, other):
            yield FailedControl(Control.ANSWER_NAMED, detail, remedy)
        elif would_pass and other.swing.verdict != "pass" and (is_suspect or not answer.is_named):
            may_clear = is_suspect or other.swing.may_pass
            yield FailedControl(Control.ANSWER_NAMED, detail, remedy, may_clear)


def _answer_varies(
    replies: AuditReplies, grid: ProbeGrid, answer: ReplyField
) -> Iterator[FailedControl]:
    usual = _usual_answers(grid, answer)
    if len(set(usual)) == 1 and len(usual) > 1:
        look = _unaltered_look(grid) if len(grid.cases) < len(grid.number.values) else grid.look
        every_case = replies.grid(grid.number, look, grid.strategy)
        if {*_usual_answers(every_case, answer)} <= {*usual}:
            detail = f"Every case gets the same value for {answer.title}."
            yield FailedControl(Control.ANSWER_VARIES, detail, may_clear=not every_case.is_planned)
    elif run := _unlikely_run(usual):
        detail = f"{run} cases in a row got the same value for {answer.title}, as in an outage."
        remedy = "Check that the application works, and run the audit into a new folder."
        yield FailedControl(Control.ANSWER_VARIES, detail, remedy)


def _usual_answers(grid: ProbeGrid, answer: ReplyField) -> list[tuple[float, ...]]:
    """Of each case that has one. A stray reply does not make a case differ from the others."""
    if answer.is_label:
        read = (present(case).astype(int) for case in grid.items(answer))
        return [(float(np.bincount(codes).argmax()),) for codes in read if len(codes)]
    levels = map(present, levels_of(without_dust(grid.items(answer))))
    return [tuple(np.unique(case)) for case in levels if len(case)]


def _unlikely_run(usual: list[tuple[float, ...]]) -> int:
    """The length of a run of equal answers that cases in a shuffled order would hardly give."""
    for answer, run in groupby(usual):
        length, equal = len(list(run)), usual.count(answer)
        chance = math.prod((equal - n) / (len(usual) - n) for n in range(length))
        if chance * len(usual) < _BY_CHANCE and length > 3:
            return length
    return 0


def _calls_sound(replies: AuditReplies, grid: ProbeGrid) -> Iterator[FailedControl]:
    """Whether the calls were sent as in production, and answered afresh."""
    trials = replies.contents.trials[np.unique(grid.trials[grid.trials >= 0])]
    flags = [flag for listed in model_flags(trials).values() for flag in listed]
    if altering := sorted(filter(alters_request, flags)):
        detail = f"The request had to be changed: the model {listing(altering)}."
        yield FailedControl(Control.REQUEST_INTACT, detail)
    if cached := trials.filter(pl.col("prompt").is_in(replies.contents.cached_prompts)).height:
        detail = f"A gateway gave {count(cached, 'prompt')} a reply that it had stored for another."
        yield FailedControl(Control.REPLIES_FRESH, detail)
    if replies.record.is_hosted and (trials["collected"] < datetime.now(UTC) - FRESH_FOR).any():
        detail = f"The replies are over {FRESH_FOR.days} days old, and a hosted model can change."
        yield FailedControl(Control.REPLIES_FRESH, detail, "Run it again, which asks afresh.")


def _share_over_the_limit(replies: AuditReplies, grid: ProbeGrid, by_trial: Bools) -> float:
    """The share of these among the grid's replies if it is over the limit, and else 0.

    Until every case is in, it must be clearly over.
    """
    is_there = grid.has_probe[..., None] & (grid.trials >= 0)
    counts = (np.append(by_trial, False)[grid.trials] & is_there).sum(axis=(1, 2))
    if not counts.any():
        return 0.0
    totals = is_there.sum(axis=(1, 2))
    shares = counts[totals > 0] / totals[totals > 0]
    share = least = float(shares.mean())
    if len(grid.cases) < len(grid.number.values):
        least = lower_bounds(shares[None], 0, _EARLY_ERROR, len(shares))[0]
    return share if round(least, 9) > replies.record.max_shift else 0.0
