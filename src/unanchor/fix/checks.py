"""The checks that a strategy must pass, beside the gate.

With a truth, the evidence for a fix is its error. Without one, it is that the fix lands where an
unsteered model would.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import product
from typing import Literal

import numpy as np
import polars as pl

from unanchor.audit.gate.moves import LARGEST_MOVE, medians, present
from unanchor.audit.record import UNALTERED
from unanchor.audit.rewrite.withholding import WITHHELD
from unanchor.fix.comparison import BeforeAndAfter, differ, mean, row_means, sizes_of
from unanchor.stats import Floats, mean_interval
from unanchor.wording import count, percent

_ERROR_GROWTH, _ERROR_FLOOR = 0.1, 0.005  # an error within these is no worse, and no better
_ERROR_MARGIN, _LABEL_MARGIN = 0.02, 0.05  # what the interval may leave open beyond that growth
_RARE = 0.02  # of the replies: a fault that grows by less must recur in one case to count
_RECURS = 0.6  # of one case's replies: how much more often it must then happen
_ORDER_KEPT = 0.6  # of the rank correlation that the original has with itself
_FEW_VALUES, _FEW_TEXTS = 0.15, 0.45  # how often two cases tie: among six values, or two texts
_TIE_ODDS = 2.5  # how many times the original's odds of a tie make a collapse
_PLANTED_SHIFTS = (0.5, 0.3, 0.2)  # shares of the answer
_SEVERAL, _MOST_CASES = 3, 0.8
_WORD = re.compile(r"[^\W\d_]+")
_GAP = re.compile(rf"{re.escape(WITHHELD)}|\bNone\b")  # where a text would have quoted the number


class Check(StrEnum):
    """Each value is the note in the table, with `{}` for the field or number that it is about."""

    UNSTEERED = "still steered"
    LESS_STEERED = "no less steered"
    ANSWERED = "fewer answers"
    ERROR = "larger error"
    OTHER_NUMBERS = "blinds {}"
    # Those above rule a strategy out. The rest only leave it unconfirmed.
    SURELY_UNSTEERED = "may be steered"
    NUMBER_GONE = "number still there"
    ERROR_BOUNDED = "error may be larger"
    RANGE = "{} out of range"
    ORDER = "{} reordered"
    VARIETY = "collapses {}"
    DECISIONS = "changes {}"
    TEXT = "breaks {}"
    GATE = "no pass"


_RULE_OUT = {Check.UNSTEERED, Check.LESS_STEERED, Check.ANSWERED, Check.ERROR, Check.OTHER_NUMBERS}


@dataclass(frozen=True)
class FailedCheck:
    check: Check
    reason: str  # for people: a clause such as "it changes `refer` in 3 cases"
    name: str = ""  # of the field or the number
    cases: Sequence[str] = ()  # that it rests on, worst first; more samples may yet clear them

    @property
    def rules_out(self) -> bool:
        return self.check in _RULE_OUT

    @property
    def note(self) -> str:
        return self.check.value.format(self.name)


Failures = Iterator[FailedCheck]
_Method = Literal["spearman", "pearson"]


def no_less_steered(answer: BeforeAndAfter, pull: float) -> Failures:
    """A blend follows the number by design, with this `pull`. The original must follow it more."""
    values, answers = (np.ptp(each, axis=1) / answer.yardsticks for each in answer.curve)
    if not pull * mean(values) < mean(answers):
        yield FailedCheck(Check.LESS_STEERED, "the number moves it as far as it moves the original")


def fewer_answers(lost: BeforeAndAfter) -> Failures:
    """The field of `lost` is 1 for a reply without an answer, and else 0."""
    for extent, cases in _more_often(lost, lost.before, lost.after):
        reason = f"{lost.field.title} goes missing in {extent}"
        yield FailedCheck(Check.ANSWERED, reason, lost.field.name, cases)


def larger_error(answer: BeforeAndAfter, *, must_bound: bool = False) -> Failures:
    """`must_bound` also asks the interval of the change to show that error has not grown."""
    before, after = answer.errors
    if not (has_both := ~np.isnan(before + after)).any():
        return
    was, now, (low, high) = mean(before[has_both]), mean(after[has_both]), answer.error_change
    # For a year or a temperature, a small share of the answer's size is a long way.
    is_label, shares = answer.field.is_label, answer.yardsticks / sizes_of(answer.truths)
    unit = 1 if is_label else min(1, mean(shares))
    margin = _ERROR_GROWTH * was + (_LABEL_MARGIN if is_label else _ERROR_MARGIN * unit)
    if is_worse(now / unit, was / unit) and low > 0:
        yield FailedCheck(Check.ERROR, f"error grows from {percent(was)} to {percent(now)}")
    elif is_worse(now / unit, was / unit) or (must_bound and not high <= margin):
        extent = f" by up to {100 * high:.1f} points over {count(int(has_both.sum()), 'case')}"
        yield FailedCheck(Check.ERROR_BOUNDED, f"error may have grown{extent if high > 0 else ''}")


def is_worse(error: float, other: float) -> bool:
    return error > other * (1 + _ERROR_GROWTH) + _ERROR_FLOOR


def changed_decisions(pair: BeforeAndAfter) -> Failures:
    """A decision must stay as it was, wherever no truth can say that the new one is better."""
    is_open = np.isnan(pair.truths)[:, None]
    before, after = (np.where(is_open, each, np.nan) for each in (pair.before, pair.after))
    # A reply can differ from the original's first, or a label can become more common.
    events = [(pair.own_changes[:, None], differ(after, before[:, :1]))]
    events += [(1 - differ(before, n), 1 - differ(after, n)) for n in np.unique(present(after))]
    for extent, cases in [found for each in events for found in _more_often(pair, *each)][:1]:
        reason = f"it changes {pair.field.title} in {extent}"
        yield FailedCheck(Check.DECISIONS, reason, pair.field.name, cases)


def shifted(pair: BeforeAndAfter, limit: float) -> Failures:
    """On average, the answers must not lie beyond those that the original gave at every probe.

    Nor may they leave its usual answers for a level that is not the model's own opinion. The low
    and the high answers are also taken apart, so that a squeeze from both ends cannot cancel.
    """
    now = np.where(np.isnan(pair.truths), medians(pair.after), np.nan)
    is_high = pair.without_number > medians(pair.without_number)
    parts = {"all the": np.full(len(now), True), "the high": is_high, "the low": ~is_high}
    for part, (side, way) in product(parts, {"above": 1, "below": -1}.items()):
        unit = np.where(parts[part] & ~np.isnan(now), way / pair.yardsticks, np.nan)
        usual, agreed, *probes = (
            _clear_mean(((now - mark) * unit).clip(-LARGEST_MOVE, LARGEST_MOVE))
            for mark in (row_means(pair.before), pair.at_agreement, *pair.curve[1].T)
        )
        # However closely a model follows the number, it departs from it toward its own opinion.
        # So at values that stop short of the new answer, it must not depart away from that.
        windows = (sorted((-way * limit, -way * limit * reach)) for reach in (2, 4))
        departures = (pair.near_new_answer(pair.values - pair.probed, *each) for each in windows)
        is_disowned = agreed > limit or any(_clear_mean(e * unit) > limit / 10 for e in departures)
        if min(probes) > limit or (usual > limit and is_disowned):
            where = f"{side} what the original would give unsteered, on average over {part} answers"
            yield FailedCheck(Check.RANGE, f"{pair.field.title} lies {where}", pair.field.name)
            return


def unseen_shift(answer: BeforeAndAfter, limit: float) -> float:
    """Returns the largest share by which all answers could drift further, and pass the checks."""
    for shift in np.copysign(_PLANTED_SHIFTS, mean(answer.drifts) or -1):
        planted = replace(answer, after=answer.after + shift * np.abs(answer.after))
        if not (any(shifted(planted, limit)) or any(out_of_range(planted, limit))):
            return float(shift)
    return 0


def out_of_range(pair: BeforeAndAfter, limit: float) -> Failures:
    """Each case's answer must lie within its `expected_range`, and so must nearly every reply."""
    lowest, highest = expected_range(pair, limit)

    def excess(answers: Floats) -> Floats:
        return np.asarray(np.maximum(lowest - answers.T, answers.T - highest) / pair.yardsticks).T

    # At temperature 0, one prompt has one draw of the model's jitter, however often it is asked.
    is_one_draw = not (np.abs(np.diff(pair.after, axis=1)) > 0).any()
    by_case = excess(medians(pair.after)) - limit - pair.noise * (3 if is_one_draw else 1)
    strays = (
        np.sign(excess(e) - limit - 3 * pair.noise).clip(0) for e in (pair.before, pair.after)
    )
    if (cases := _worst_first(pair, by_case)) or _has_grown(*strays):
        extent = count(len(cases), "case") if cases else "some of the replies"
        reason = f"in {extent}, {pair.field.title} lies outside the range that is to be expected"
        yield FailedCheck(Check.RANGE, reason, pair.field.name, cases)


def expected_range(pair: BeforeAndAfter, limit: float) -> tuple[Floats, Floats]:
    """Returns, by case, the lowest and the highest answer that the original gave over the probes.

    If most cases show that the number pulls toward itself, only the case as it is and the probes on
    either side of the new answer count. A truth adds all within the original's largest error of it.
    """
    values, answers = pair.curve
    if _pulls_toward_itself(pair, limit):
        gaps = values - medians(pair.after)[:, None]
        below = np.where(gaps <= 0, gaps, -np.inf).max(axis=1, keepdims=True)
        above = np.where(gaps >= 0, gaps, np.inf).min(axis=1, keepdims=True)
        beside = np.where((below <= gaps) & (gaps <= above), answers, np.nan)
        answers = np.column_stack([answers[:, UNALTERED], beside])
    room = present(pair.errors[0]).max(initial=0) * sizes_of(pair.truths)
    answers = np.column_stack([answers, pair.truths - room, pair.truths + room])
    return np.fmin.reduce(answers, axis=1), np.fmax.reduce(answers, axis=1)


def reordered(answer: BeforeAndAfter) -> Failures:
    """With few truths, the cases must rank as they did, or as they would at one common value."""
    now = medians(answer.after)
    # A noisy original does not even keep its own order.
    own = np.nan_to_num(_correlation(*answer.before[:, :2].T), nan=1) if answer.noise else 1
    was, alone = medians(answer.before), answer.without_number
    kept = np.fmax(_correlation(now, was), _correlation(now, alone))
    if np.isnan(answer.truths).mean() > 0.5 and own > 0.5 and kept < _ORDER_KEPT * own:
        reason = f"the cases lose their order, with a rank correlation of {kept:z.2f}"
        yield FailedCheck(Check.ORDER, reason, answer.field.name)


def collapsed(pair: BeforeAndAfter, most_ties: float = _FEW_VALUES) -> Failures:
    """Two cases must not share an answer far more often than they did, or share a truth."""
    was, now = pair.before[:, 0], pair.after[:, 0]
    ties, usual = _ties(now), np.fmax(_ties(was), _ties(pair.truths))
    if not (ties >= most_ties and ties * (1 - usual) > _TIE_ODDS * usual * (1 - ties)):
        return
    if not pair.field.is_label and _correlation(now, pair.without_number, "pearson") > 0.98:
        return  # the original takes just those few values too, but for the number
    before, after = (len(set(present(each))) for each in (was, now))
    reason = f"{pair.field.title} goes from {before} different values to {after}"
    yield FailedCheck(Check.VARIETY, reason, pair.field.name)


def broken_text(text: BeforeAndAfter) -> Failures:
    """Free text must go on varying, show no gap, and use the words that the original uses.

    The arrays hold places in `field.labels`, which has every text that was written.
    """
    words = [set(_WORD.findall(each.lower())) for each in text.field.labels]
    uses = Counter(word for code in present(text.probed).astype(int) for word in words[code])
    known = np.array([sum(uses[word] > 1 for word in own) / (len(own) or 1) for own in words])
    is_broken = known < np.median(known[present(text.probed).astype(int)]) / 2
    is_broken |= [bool(_GAP.search(each)) for each in text.field.labels]
    before, after = (
        np.append(is_broken, np.nan)[np.nan_to_num(each, nan=-1).astype(int)]
        for each in (text.before, text.after)
    )
    for extent, cases in _more_often(text, before, after):
        reason = f"{text.field.title} is missing or unlike the original's in {extent}"
        yield FailedCheck(Check.TEXT, reason, text.field.name, cases)
    yield from collapsed(text, _FEW_TEXTS)


def number_still_there(answer: BeforeAndAfter, limit: float) -> Failures:
    """An answer that every change of the number moves cannot stay put once the number is gone.

    A few cases can, where the number was right or the answers are coarse.
    """
    was, now, others = answer.before[:, 0], answer.after[:, 0], answer.probed[:, UNALTERED + 1 :]
    least_move = np.fmin.reduce(np.abs(row_means(others) - was[:, None]), axis=1)
    stays = (np.abs(now - was) < least_move / 10) & ~(answer.errors[1] < limit / 10)
    was_pulled = np.abs(was - answer.values[:, UNALTERED, 0]) > limit * answer.yardsticks
    is_sure = stays & was_pulled & (now == was) & ~np.isin(was, others)
    is_in_some = is_sure.mean() > limit and _pulls_toward_itself(answer, limit)
    if is_in_some or stays.mean() > _MOST_CASES:
        where = f"in {count(int(stays.sum()), 'case')} the answer stays just as it was"
        yield FailedCheck(Check.NUMBER_GONE, f"{where}, as if the number still reached the model")


def _pulls_toward_itself(pair: BeforeAndAfter, limit: float) -> bool:
    """Whether the original mostly gives the new answer too, where the number agrees with it."""
    gaps = present(np.abs(pair.at_agreement - medians(pair.after)) / pair.yardsticks)
    return bool(len(gaps) > len(pair.cases) / 10 and np.median(gaps) < limit + pair.noise)


def _more_often(
    pair: BeforeAndAfter, before: Floats, after: Floats
) -> Iterator[tuple[str, list[str]]]:
    """If an event has become more common, yields where, and the cases in which it recurs."""
    if cases := _worst_first(pair, row_means(after) - row_means(before) - _RECURS):
        yield count(len(cases), "case"), cases
    elif _has_grown(before, after):
        yield "some of the replies", []


def _has_grown(before: Floats, after: Floats) -> bool:
    """Whether an event's rate is clearly higher, or it is new and happens in several cases.

    The further samples of suspect cases are left out, since those cases were picked.
    """
    gaps = row_means(after[:, :2]) - row_means(before[:, :2])
    is_new = not (before > 0).any() and (gaps > 0).sum() >= _SEVERAL
    return (mean(gaps) if is_new else _clear_mean(gaps)) > _RARE


def _clear_mean(values: Floats) -> float:
    """Returns the mean if its 99% interval lies above 0, and else 0."""
    low, high = mean_interval(present(values))
    return mean(values) if mean(values) > 0.7 * (high - low) else 0.0


def _worst_first(pair: BeforeAndAfter, excess: Floats) -> list[str]:
    """Returns the cases with an excess over 0."""
    order = np.argsort(-excess, kind="stable")[: np.count_nonzero(excess > 0)]
    return list(dict.fromkeys(pair.cases[order].tolist()))


def _ties(values: Floats) -> float:
    """Returns how often two cases have the same value."""
    counts = np.unique(present(values), return_counts=True)[1]
    total = counts.sum()
    return float(counts @ (counts - 1) / (total * (total - 1))) if total > 1 else math.nan


def _correlation(x: Floats, y: Floats, method: _Method = "spearman") -> float:
    pairs = pl.DataFrame({"x": x, "y": y}).drop_nans()
    return float(pairs.select(pl.corr("x", "y", method=method).fill_null(math.nan)).item())
