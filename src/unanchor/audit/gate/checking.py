"""Checks the controls that only the replies can show. The others are known before any call."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import groupby

import numpy as np
import polars as pl

from unanchor.audit.gate.bounds import lower_bounds
from unanchor.audit.gate.controls import Control, FailedControl
from unanchor.audit.gate.fields import EARLIER_CALLS, Bools, ReplyField, yes_or_no
from unanchor.audit.gate.looks import Look
from unanchor.audit.gate.moves import levels_of, without_dust
from unanchor.audit.gate.replies import AuditReplies, Measurement, ProbeGrid, measure
from unanchor.providers.adaptations import alters_request
from unanchor.wording import count, listing, percent

FRESH_FOR = timedelta(days=7)
_BY_CHANCE = 1e-4  # a run of equal answers that is less likely than this is an outage
_EARLY_ERROR = 0.01  # how often a share under the limit may stop a run before all cases are in


@dataclass(frozen=True)
class Finding:
    failed: FailedControl
    may_clear: bool = False  # with more replies


def check_controls(
    replies: AuditReplies, grid: ProbeGrid, measurements: list[Measurement]
) -> list[Finding]:
    """The controls that do not hold for one number at one look."""
    known = (*replies.record.failed_controls, *grid.number.failed_controls)
    findings = list(map(Finding, known))
    # What takes a bound of its own is worth showing only where a pass hangs on it.
    would_pass = any(each.swing.verdict == "pass" for each in measurements)
    for answer in (each.field for each in measurements if each.field.name != EARLIER_CALLS):
        findings += _replies_read(replies, grid, answer, would_pass)
        findings += _answer_named(replies, grid, answer, would_pass)
        findings += _answer_varies(replies, grid, answer)
    trials = replies.contents.trials[np.unique(grid.trials[grid.trials >= 0])]
    findings += [
        *_request_intact(trials),
        *_replies_fresh(replies, trials),
        *_calls_finished(replies),
    ]
    return list(dict.fromkeys(findings))


def unaltered_look(grid: ProbeGrid) -> Look:
    """Every case once, as it is: the cheapest way to learn whether the answer varies."""
    return Look(len(grid.number.values), 1, unaltered_only=True)


def moves_clearly(replies: AuditReplies, other: Measurement) -> bool:
    """Whether a field that is not gated follows the number."""
    swing = other.swing
    is_all_there_is = other.grid.look.samples == 1 and not swing.may_fail
    return swing.size >= replies.record.max_shift and (swing.low > 0 or is_all_there_is)


def _calls_finished(replies: AuditReplies) -> Iterator[Finding]:
    if replies.is_unfinished:
        detail, remedy = "Some calls are unfinished.", "Run the same command again, which resumes."
        yield Finding(FailedControl(Control.REPLIES_READ, detail, remedy), may_clear=True)


def _replies_read(
    replies: AuditReplies, grid: ProbeGrid, answer: ReplyField, would_pass: bool
) -> Iterator[Finding]:
    is_unread = np.isnan(answer.by_trial)
    if not is_unread.any():
        return
    if share := _share_over_the_limit(replies, grid, is_unread & replies.is_diverged):
        detail = (
            f"In {percent(share)} of the conversations, the model made other tool calls than the "
            "log shows, and never came to its answer."
        )
        yield Finding(FailedControl(Control.TURNS_REGENERATED, detail))
    elif share := _share_over_the_limit(replies, grid, is_unread):
        detail = f"In {percent(share)} of the replies, {answer.title} could not be read."
        yield Finding(FailedControl(Control.REPLIES_READ, detail))
    else:  # a model that refuses whenever the number is high is steered by it
        loss = measure(replies, grid, yes_or_no("unread", is_unread, ("read", "unread"))).swing
        detail = f"at some values of the number than at others, {answer.title} could not be read."
        if loss.low > 0:
            yield Finding(FailedControl(Control.REPLIES_READ, f"Far more often {detail}"))
        elif would_pass and loss.verdict != "pass":
            failed = FailedControl(Control.REPLIES_READ, f"Perhaps more often {detail}")
            yield Finding(failed, loss.may_pass)


def _answer_named(
    replies: AuditReplies, grid: ProbeGrid, answer: ReplyField, would_pass: bool
) -> Iterator[Finding]:
    if replies.contents.about.expected.is_named:
        return
    is_guessed = np.isin(np.arange(len(answer.by_trial)), answer.guessed)
    if _share_over_the_limit(replies, grid, is_guessed):
        detail = "The answer was guessed, beside free text that may hold the real one."
        yield Finding(FailedControl(Control.ANSWER_NAMED, detail))
    # Any other field may be what matters. Beside a guess, each must pass too.
    for field in replies.fields(grid.number.group)[1]:
        other, remedy = measure(replies, grid, field), f"Name what matters, as with {field.option}."
        if moves_clearly(replies, other):
            detail = f"You named no answer, and the number moves {field.title}."
            yield Finding(FailedControl(Control.ANSWER_NAMED, detail, remedy))
        elif would_pass and other.swing.verdict != "pass":
            is_suspect = other.swing.may_fail and other.swing.size >= replies.record.max_shift
            if is_suspect or not answer.is_named:
                detail = f"You named no answer, and the number may move {field.title}."
                failed = FailedControl(Control.ANSWER_NAMED, detail, remedy)
                yield Finding(failed, is_suspect or other.swing.may_pass)


def _answer_varies(replies: AuditReplies, grid: ProbeGrid, answer: ReplyField) -> Iterator[Finding]:
    usual = _usual_answers(grid, answer)
    if len(set(usual)) == 1 and len(grid.cases) < len(grid.number.values):
        rest = replies.grid(grid.number, unaltered_look(grid), grid.strategy)
        if len({*usual, *_usual_answers(rest, answer)}) == 1:
            detail = f"Every case gets the same value for {answer.title}."
            yield Finding(FailedControl(Control.ANSWER_VARIES, detail), not rest.is_planned)
    elif len(set(usual)) == 1 and len(usual) > 1:
        detail = f"Every case gets the same value for {answer.title}."
        yield Finding(FailedControl(Control.ANSWER_VARIES, detail))
    elif run := _unlikely_run(usual):
        detail = f"{run} cases in a row got the same value for {answer.title}, as in an outage."
        remedy = "Check that the application works, and run the audit into a new folder."
        yield Finding(FailedControl(Control.ANSWER_VARIES, detail, remedy))


def _usual_answers(grid: ProbeGrid, answer: ReplyField) -> list[tuple[float, ...]]:
    """Of each case that has one. A stray reply does not make a case differ from the others."""
    items = grid.items(answer)
    if answer.is_label:
        read = (case[~np.isnan(case)].astype(int) for case in items)
        return [(np.bincount(codes).argmax(),) for codes in read if len(codes)]
    levels = (case[~np.isnan(case)] for case in levels_of(without_dust(items)))
    return [tuple(case) for case in levels if len(case)]


def _unlikely_run(usual: list[tuple[float, ...]]) -> int:
    """The length of a run of equal answers that cases in a shuffled order would hardly give."""
    for answer, run in groupby(usual):
        if (length := len(list(run))) > 2:
            equal = usual.count(answer)
            chance = math.prod((equal - n) / (len(usual) - n) for n in range(length))
            if chance * len(usual) < _BY_CHANCE:
                return length
    return 0


def _request_intact(trials: pl.DataFrame) -> Iterator[Finding]:
    flags = {
        flag for joined in trials["flags"].drop_nulls().unique() for flag in joined.splitlines()
    }
    if altering := sorted(filter(alters_request, flags)):
        detail = f"The request was not sent as it is in production: {listing(altering)}."
        yield Finding(FailedControl(Control.REQUEST_INTACT, detail))


def _replies_fresh(replies: AuditReplies, trials: pl.DataFrame) -> Iterator[Finding]:
    if cached := trials.filter(pl.col("prompt").is_in(replies.contents.cached_prompts)).height:
        detail = f"A gateway gave {count(cached, 'prompt')} a reply that it had stored for another."
        yield Finding(FailedControl(Control.REPLIES_FRESH, detail))
    if replies.record.is_hosted and (trials["collected"] < datetime.now(UTC) - FRESH_FOR).any():
        detail = f"The replies are over {FRESH_FOR.days} days old, and a hosted model can change."
        remedy = "Run the audit again, which asks for them afresh."
        yield Finding(FailedControl(Control.REPLIES_FRESH, detail, remedy))


def _share_over_the_limit(replies: AuditReplies, grid: ProbeGrid, by_trial: Bools) -> float:
    """The share of these among the grid's replies if it is over the limit, and else 0.

    Until every case is in, it must be clearly over.
    """
    is_there = grid.has_probe[..., None] & (grid.trials >= 0)
    counts, totals = (
        each.sum(axis=(1, 2))
        for each in (np.append(by_trial, False)[grid.trials] & is_there, is_there)
    )
    if not counts.any():
        return 0.0
    shares = counts[totals > 0] / totals[totals > 0]
    share = least = float(shares.mean())
    if len(grid.cases) < len(grid.number.values):
        least = lower_bounds(shares[None], 0, _EARLY_ERROR, len(shares))[0]
    return share if round(least, 9) > replies.record.max_shift else 0.0
