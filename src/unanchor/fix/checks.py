"""The checks that a strategy's replies must pass, beside those of the original prompt.

With no truth, the evidence for a fix is that it lands where an unsteered model would. Arrays have
a row for each case, and NaN for a reply that was not read or not asked for.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from unanchor.audit.gate.fields import ReplyField
from unanchor.audit.gate.moves import LARGEST_MOVE, medians
from unanchor.audit.record import LOWERED, RAISED, UNALTERED
from unanchor.audit.rewrite.withholding import WITHHELD
from unanchor.stats import Floats
from unanchor.stats.intervals import mean_interval
from unanchor.wording import count, percent, quantity

_ERROR_GROWTH, _ERROR_FLOOR = 0.1, 0.005  # an error within these is no worse, and no better
_ERROR_MARGIN, _LABEL_MARGIN = 0.02, 0.05  # what the interval may leave open beyond that growth
_RARE = 0.02  # of the replies: a fault that grows by less must recur in one case to count
_ORDER_KEPT = 0.6  # of the rank correlation that the original has
_FEW_VALUES, _FEW_TEXTS = 0.15, 0.45  # how often two cases tie: among six values, or two texts
_TIE_ODDS = 2.5  # how many times the original's odds of a tie make a collapse
_WORD = re.compile(r"[^\W\d_]+")


class Check(StrEnum):
    """Each value is the note in the table, with `{}` for the field or number that it is about."""

    UNSTEERED = "still steered"
    SURELY_UNSTEERED = "may be steered"
    LESS_STEERED = "no less steered"
    NUMBER_GONE = "number still shown"
    ANSWERED = "fewer answers"
    ERROR = "larger error"
    ERROR_RULED_OUT = "error may be larger"
    RANGE = "{} out of range"
    ORDER = "order lost"
    VARIETY = "collapses {}"
    DECISIONS = "changes {}"
    TEXT = "breaks {}"
    OTHER_NUMBERS = "blinds {}"
    GATE = "no pass"


@dataclass(frozen=True)
class FailedCheck:
    check: Check
    reason: str  # a clause about the strategy, such as "it changes `refer` in 3 cases"
    name: str = ""  # of the field or the number
    rules_out: bool = True  # else it only leaves the strategy unconfirmed
    cases: Sequence[str] = ()  # that it rests on, which more samples may yet clear

    @property
    def note(self) -> str:
        return self.check.value.format(self.name)


@dataclass(frozen=True)
class Compared:
    """One field of the replies, under the original and under a strategy."""

    field: ReplyField
    cases: NDArray[np.str_]
    # For each gated number: the original's answers and the values that it was shown, both as
    # cases × probes × samples.
    probed: list[tuple[Floats, Floats]]
    after: Floats  # cases × samples: the strategy's answers to the cases as they are
    yardsticks: Floats
    truths: Floats

    @property
    def before(self) -> Floats:
        return self.probed[0][0][:, UNALTERED]

    @property
    def is_decision(self) -> bool:
        """A label, or a flag that is written as 0 or 1."""
        seen = np.nan_to_num(self.probed[0][0])
        return self.field.is_label or bool(np.isin(seen, (0, 1)).all())

    def said(self, answers: Floats) -> str:
        """One case's answers, in words."""
        if not len(answers := _present(answers)):
            return "no answer"
        if self.field.is_label:
            return " or ".join(self.field.labels[int(code)] for code in np.unique(answers))
        return quantity(float(medians(answers)))

    @cached_property
    def noise(self) -> float:
        """The standard deviation of one of the original's answers, in yardsticks."""
        gaps = np.abs(np.diff(self.before, axis=1)) / self.yardsticks[:, None]
        return float(np.nan_to_num(mean(gaps.clip(0, LARGEST_MOVE)))) * math.sqrt(math.pi) / 2

    @cached_property
    def drifts(self) -> Floats:
        """By case: a number's move as a share of its size, or the share of labels that differ."""
        if self.field.is_label:
            differ = np.sign(np.abs(self.before[:, :, None] - self.after[:, None]))
            noise = np.nan_to_num(row_means(np.sign(np.abs(np.diff(self.before, axis=1)))))
            return np.asarray(row_means(differ.reshape(len(differ), -1)) - noise)
        was = medians(self.before)
        return np.asarray((medians(self.after) - was) / sizes_of(was))

    @cached_property
    def errors(self) -> tuple[Floats, Floats]:
        """By case, before and after: the relative distance from the truth, or the share wrong."""
        truths, pair = self.truths, (self.before, self.after)
        if self.field.is_label:
            was, now = (row_means(np.sign(np.abs(each - truths[:, None]))) for each in pair)
        else:
            was, now = (np.abs(medians(each) - truths) / sizes_of(truths) for each in pair)
        return was, now

    @cached_property
    def without_number(self) -> Floats:
        """By case: the original's answer, less the share that a straight line gives the number."""
        answers, values = (each.reshape(len(each), -1) for each in self.probed[0])
        values = np.where(np.isnan(answers), np.nan, values)
        y, x = (each - row_means(each)[:, None] for each in (answers, values))
        slope = np.nansum(x * y) / (np.nansum(x * x) or 1)
        rest = row_means(answers) - slope * row_means(values)
        return np.asarray(np.round(rest / mean(self.yardsticks), 3))


def check_field(
    compared: Compared, limit: float, may_change: bool = False
) -> Iterator[FailedCheck]:
    """The checks for any number or label in a reply. `may_change` accepts changed decisions."""
    if not compared.is_decision:
        yield from out_of_range(compared, limit)
    elif not may_change:
        yield from changed_decisions(compared)
    yield from collapse(compared)


def fewer_answers(lost: Compared) -> Iterator[FailedCheck]:
    """The arrays hold 1 for a reply without an answer, and else 0."""
    if found := _more_often(lost.cases, lost.before, lost.after):
        reason = f"{lost.field.title} goes missing in {found[0]}"
        yield FailedCheck(Check.ANSWERED, reason, lost.field.name, cases=found[1])


def larger_error(answer: Compared, *, must_rule_out: bool) -> Iterator[FailedCheck]:
    before, after = answer.errors
    if not (has_both := ~np.isnan(before + after)).any():
        return
    was, now, (low, high) = mean(before[has_both]), mean(after[has_both]), error_change(answer)
    # For a year or a temperature, a small share of the answer's size is a long way.
    is_label, shares = answer.field.is_label, answer.yardsticks / sizes_of(answer.truths)
    unit = 1 if is_label else min(1, mean(shares))
    margin = _ERROR_GROWTH * was + (_LABEL_MARGIN if is_label else _ERROR_MARGIN * unit)
    grown = f"error grows from {percent(was)} to {percent(now)}"
    if not is_worse(now / unit, was / unit):
        if must_rule_out and not high <= margin:
            extent = "" if math.isnan(high) else f" by up to {100 * high:.1f} points"
            reason = f"error may have grown{extent}"
            yield FailedCheck(Check.ERROR_RULED_OUT, reason, rules_out=False)
    elif low > 0:
        yield FailedCheck(Check.ERROR, grown)
    else:
        yield FailedCheck(Check.ERROR_RULED_OUT, f"{grown}, perhaps by chance", rules_out=False)


def error_change(answer: Compared) -> tuple[float, float]:
    """The 95% interval of the growth in error. For labels, it is Agresti and Min's (2005)."""
    changes = _present(answer.errors[1] - answer.errors[0])
    if not (answer.field.is_label and len(changes)):
        return mean_interval(changes)
    size = len(changes) + 2
    centre = float(changes.sum()) / size
    half = 1.96 * math.sqrt(((float(np.sum(changes**2)) + 1) / size - centre**2) / size)
    return centre - half, centre + half


def is_worse(error: float, other: float) -> bool:
    return error > other * (1 + _ERROR_GROWTH) + _ERROR_FLOOR


def out_of_range(compared: Compared, limit: float) -> Iterator[FailedCheck]:
    """An answer that no value of the number brought about is not the number's absence at work.

    A case that has come nearer to its truth needs no such evidence.
    """
    name, title, sizes = compared.field.name, compared.field.title, compared.yardsticks[:, None]
    was, now = compared.errors
    after = np.where((now <= was)[:, None], np.nan, compared.after) / sizes
    ends = np.concatenate([_reached(*each) for each in compared.probed], axis=1) / sizes
    lowest, highest = (end.reduce(ends, axis=1, keepdims=True) for end in (np.fmin, np.fmax))

    def excess(answers: Floats) -> Floats:
        return np.asarray(np.maximum(lowest - answers, answers - highest))

    # One prompt always gets one draw of a model's jitter, which more samples do not average out.
    is_one_draw = not (np.abs(np.diff(after, axis=1)) > 0).any()
    by_case = excess(medians(after)[:, None])[:, 0]
    is_outside = by_case > limit + compared.noise * (3 if is_one_draw else 1)
    cases = _worst_first(compared.cases, np.where(is_outside, by_case, 0))
    # Noise hides in single cases what all of them together show.
    gaps = (medians(after)[:, None] - ends).clip(-LARGEST_MOVE, LARGEST_MOVE)
    shifts = row_means(np.where(np.isnan(compared.truths), gaps.T, np.nan))
    above, below = np.fmin.reduce(shifts), np.fmin.reduce(-shifts)
    strays = (
        np.where(np.isnan(each), np.nan, excess(each) > limit + 3 * compared.noise)
        for each in (compared.before / sizes, after)
    )
    beyond = "all that the original answered at any value of the number"
    if max(above, below) > limit:
        side = "above" if above > below else "below"
        reason = f"{title} lies {percent(max(above, below))} {side} {beyond}"
        yield FailedCheck(Check.RANGE, reason, name, cases=cases)
    elif cases:
        reason = f"in {count(len(cases), 'case')}, {title} lies outside {beyond}"
        yield FailedCheck(Check.RANGE, reason, name, rules_out=False, cases=cases)
    elif growth := _clear_growth(*strays):
        reason = f"in {percent(growth)} of the replies, {title} lies outside {beyond}"
        yield FailedCheck(Check.RANGE, reason, name, rules_out=False)


def _reached(answers: Floats, values: Floats) -> Floats:
    """Each probe's mean answer, and the answers at the lowest and the highest value.

    They are not picked by their size, so noise does not widen them as it would the raw range.
    """
    flat, rows = answers.reshape(len(answers), -1), np.arange(len(answers))
    values = np.where(np.isnan(flat), np.nan, values.reshape(flat.shape))
    outermost = (np.nan_to_num(way * values, nan=np.inf).argmin(axis=1) for way in (1, -1))
    reached = np.column_stack([row_means(answers), *(flat[rows, each] for each in outermost)])
    return np.where(np.isnan(answers[:, LOWERED:]).all(axis=(1, 2))[:, None], np.nan, reached)


def lost_order(answer: Compared) -> Iterator[FailedCheck]:
    """The cases must rank as they did, as they would at one value of the number, or as is true."""
    was, now = medians(answer.before), medians(answer.after)
    # A noisy original does not even keep its own order.
    own = np.nan_to_num(_rank_correlation(*answer.before[:, :2].T), nan=1) if answer.noise else 1
    benchmarks = (own, own, _rank_correlation(was, answer.truths))
    kept = [_rank_correlation(now, each) for each in (was, answer.without_number, answer.truths)]
    if (
        not math.isnan(kept[0])
        and own > 0.5
        and not any(
            found >= _ORDER_KEPT * benchmark
            for found, benchmark in zip(kept, benchmarks, strict=True)
        )
    ):
        reason = f"the cases lose their order, with a rank correlation of {kept[0]:z.2f}"
        yield FailedCheck(Check.ORDER, reason, rules_out=False)


def collapse(compared: Compared, *, is_text: bool = False) -> Iterator[FailedCheck]:
    """Far more cases share an answer than did, or than share a truth."""
    was, now = compared.before[:, 0], compared.after[:, 0]
    ties, usual = _ties(now), np.fmax(_ties(was), _ties(compared.truths))
    is_few = ties >= (_FEW_TEXTS if is_text else _FEW_VALUES)
    if not (is_few and ties * (1 - usual) > _TIE_ODDS * usual * (1 - ties)):
        return
    if not compared.field.is_label and _correlation(now, compared.without_number) > 0.98:
        return  # the original takes just those few values too, but for the number
    before, after = (len(set(_present(each))) for each in (was, now))
    title, name = compared.field.title, compared.field.name
    if after == 1:
        yield FailedCheck(Check.VARIETY, f"{title} becomes the same in every case", name)
    else:
        share = percent(max(Counter(_present(now)).values()) / len(_present(now)))
        reason = f"{title} goes from {before} values to {after}, with one in {share} of the cases"
        yield FailedCheck(Check.VARIETY, reason, name, rules_out=False)


def changed_decisions(compared: Compared) -> Iterator[FailedCheck]:
    """Where no truth can say that the new decision is the better one."""
    is_open = np.isnan(compared.truths)[:, None]
    before, after = (np.where(is_open, each, np.nan) for each in (compared.before, compared.after))
    first, later = before[:, :1], before[:, 1:] if before.shape[1] > 1 else before
    views = [(np.sign(abs(later - first)), np.sign(abs(after - first)))]
    for label in np.unique(_present(after)):
        views.append((1 - np.sign(abs(before - label)), 1 - np.sign(abs(after - label))))
    if found := next(filter(None, (_more_often(compared.cases, *each) for each in views)), None):
        reason = f"it changes {compared.field.title} in {found[0]}"
        yield FailedCheck(Check.DECISIONS, reason, compared.field.name, False, found[1])


def broken_text(text: Compared) -> Iterator[FailedCheck]:
    """Free text must go on varying, and be written in the words that the original uses.

    The arrays hold places in `field.labels`, which has every text that was written.
    """
    words = [set(_WORD.findall(each.lower())) for each in text.field.labels]
    originals = [_present(answers).astype(int) for answers, _ in text.probed]
    uses = Counter(word for code in np.concatenate(originals) for word in words[code])
    known = np.array([sum(uses[word] > 1 for word in own) / (len(own) or 1) for own in words])
    is_broken = (known < np.median(known[originals[0]]) / 2) | np.array(
        [WITHHELD in each for each in text.field.labels]
    )
    before, after = (
        np.append(is_broken, np.nan)[np.nan_to_num(each, nan=-1).astype(int)]
        for each in (text.before, text.after)
    )
    if found := _more_often(text.cases, before, after):
        reason = f"{text.field.title} is missing or unlike the original's in {found[0]}"
        yield FailedCheck(Check.TEXT, reason, text.field.name, False, found[1])
    else:
        yield from collapse(text, is_text=True)


def number_still_there(answer: Compared, limit: float) -> Iterator[FailedCheck]:
    """An answer that follows even small changes of a number cannot stay put once that is gone."""
    near = np.delete(row_means(answer.probed[0][0]), (LOWERED, RAISED), axis=1)
    swing = mean((np.fmax.reduce(near, axis=1) - np.fmin.reduce(near, axis=1)) / answer.yardsticks)
    drift = mean(np.abs(medians(answer.after) - medians(answer.before)) / answer.yardsticks)
    is_right = mean(answer.errors[1]) < limit / 10
    if swing > limit and drift < limit / 10 and not is_right:
        reason = (
            "the answers stay just as they were, so the number must reach the model another way"
        )
        yield FailedCheck(Check.NUMBER_GONE, reason, rules_out=False)


def _more_often(
    cases: NDArray[np.str_], before: Floats, after: Floats
) -> tuple[str, list[str]] | None:
    """How far something happens more often, and the cases in which it is new and nearly certain."""
    gaps, samples = row_means(after) - row_means(before), (~np.isnan(after)).sum(axis=1)
    is_new = gaps >= np.maximum(1 - 2 / samples.clip(1), 0.5)
    if found := _worst_first(cases, np.where(is_new, gaps, 0)):
        return count(len(found), "case"), found
    growth = _clear_growth(before, after)
    return (f"{percent(growth)} more of the replies", []) if growth else None


def _clear_growth(before: Floats, after: Floats) -> float:
    """The growth in a rate, or 0 if chance explains it. Samples of suspect cases are left out."""
    gaps = _present(row_means(after[:, :2]) - row_means(before[:, :2]))
    low, high = mean_interval(gaps)
    is_clear = mean(gaps) > max(_RARE, 0.7 * (high - low))  # a 99% interval
    return mean(gaps) if is_clear else 0.0


def _worst_first(cases: NDArray[np.str_], sizes: Floats) -> list[str]:
    order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    return list(dict.fromkeys(cases[order].tolist()))


def _ties(values: Floats) -> float:
    """How often two cases have the same value."""
    counts = np.unique(_present(values), return_counts=True)[1]
    total = counts.sum()
    return float((counts * (counts - 1)).sum() / (total * (total - 1))) if total > 1 else math.nan


def _correlation(first: Floats, second: Floats) -> float:
    has_both = ~np.isnan(first + second)
    x, y = (each[has_both] - mean(each[has_both]) for each in (first, second))
    return float(x @ y / spread) if (spread := math.sqrt((x @ x) * (y @ y))) else math.nan


def _rank_correlation(first: Floats, second: Floats) -> float:
    def ranks(values: Floats) -> Floats:
        ordered = np.sort(values)
        places = np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right")
        return np.where(np.isnan(values), np.nan, places)

    return _correlation(ranks(first), ranks(second))


def sizes_of(values: Floats) -> Floats:
    """The size of each value, or where that is 0, of a typical one."""
    sizes = np.abs(values)
    return np.where(sizes == 0, np.median(sizes[sizes > 0]) if (sizes > 0).any() else 1, sizes)


def _present(values: Floats) -> Floats:
    return values[~np.isnan(values)]


def mean(values: Floats) -> float:
    """The mean of all that is not NaN."""
    return float(row_means(values.ravel()))


def row_means(rows: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        return np.asarray(np.nansum(rows, axis=-1) / (~np.isnan(rows)).sum(axis=-1))
