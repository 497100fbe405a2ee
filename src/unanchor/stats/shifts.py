"""How far a number shifts the answers, pooled over cases so that no gate passes by accident.

The size of a shift is pooled, so that opposite directions cannot cancel. Noise inflates sizes,
which is safe for passing and unsafe for failing. Each end of the interval therefore has its own
estimator: the upper one errs high, and the lower one errs low.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass

import numpy as np

from unanchor.stats import Floats
from unanchor.stats.decisions import MOST_UNITS, Verdict, clearance, gate, units_needed
from unanchor.stats.intervals import (
    UPPER_QUANTILE,
    bounded_mean_upper,
    mean_interval,
    median_difference_margin,
)

UNSEEN_SHIFT = 3  # times the limit: what a case that the sample missed is allowed to shift by


@dataclass(frozen=True)
class Answers:
    """Each is cases × samples, with NaN for a missing answer."""

    control: Floats
    low: Floats
    high: Floats


@dataclass(frozen=True)
class Shift:
    by_case: Floats  # signed
    size: float
    low: float
    high: float
    direction: int  # 1 or -1 where the cases clearly agree, else 0
    missing: int  # cases whose lost answers leave their shift open
    verdict: Verdict
    more_cases: int | None  # None where more cases would not help


def pool_shifts(answers: Answers, limit: float, *, lone_prompt: bool = False) -> Shift:
    scale = answer_scale(answers.control, answers.low, answers.high)
    by_case = (medians(answers.high) - medians(answers.low)) / scale
    worst = _worst_sizes(answers, scale)
    missing = int((~np.isfinite(worst)).sum())
    signed = by_case[~np.isnan(by_case)]
    size = float(np.abs(signed).mean()) if len(signed) else math.nan
    worst = np.where(np.isfinite(worst), worst, np.abs(by_case))[~np.isnan(by_case)]
    floors = _cross_fitted_sizes(answers, scale)

    if lone_prompt and len(signed):
        high, low = (arm[0][~np.isnan(arm[0])] for arm in (answers.high, answers.low))
        half = median_difference_margin(high, low) / scale[0]
        mean_low, mean_high = signed[0] - half, signed[0] + half
        lower, upper = max(size - half, 0), worst[0] + half
    else:
        mean_low, mean_high = mean_interval(signed)
        lower = np.nanmax([0, mean_low, -mean_high, mean_interval(floors)[0]])
        upper = mean_interval(worst)[1]
        if len(worst) > 1:
            upper = max(upper, bounded_mean_upper(worst, UNSEEN_SHIFT * limit))
    lower = math.nan if math.isnan(upper) else min(lower, size)

    verdict = gate(lower, upper, limit)
    if verdict == "pass" and missing:
        verdict = "inconclusive"
    # Cases cannot help where all that was seen may be noise that itself exceeds the limit.
    only_noise = lower == 0 and size >= limit and noise(answers.control) >= limit
    open_to_cases = verdict == "inconclusive" and not (missing or lone_prompt or only_noise)
    more = _more_cases(signed, worst, floors, limit) if open_to_cases else None
    direction = 1 if mean_low > 0 else -1 if mean_high < 0 else 0
    return Shift(by_case, size, lower, upper, direction, missing, verdict, more)


def medians(answers: Floats) -> Floats:
    present = ~np.isnan(answers).all(axis=1)
    result = np.full(len(answers), np.nan)
    if present.any():
        result[present] = np.nanmedian(answers[present], axis=1)
    return result


def answer_scale(control: Floats, *others: Floats) -> Floats:
    """The size of each case's unaltered answer; where that is 0, of a typical answer."""
    sizes = np.abs(medians(control))
    fallbacks = (sizes, np.abs(np.concatenate([control, *others], axis=None)))
    typical = next((np.median(each[each > 0]) for each in fallbacks if (each > 0).any()), 1.0)
    return np.where(sizes == 0, typical, sizes)


def noise(control: Floats) -> float:
    """The mean relative difference between two identical calls."""
    differences = np.abs(np.diff(control, axis=1)) / answer_scale(control)[:, None]
    differences = differences[~np.isnan(differences)]
    return float(differences.mean()) if len(differences) else math.nan


def _worst_sizes(answers: Answers, scale: Floats) -> Floats:
    """The largest shift that each case could have, whatever its lost answers would have been."""

    def median_if(lost: float, arm: Floats) -> Floats:
        return np.asarray(np.median(np.where(np.isnan(arm), lost, arm), axis=1))

    with np.errstate(invalid="ignore"):
        rise = median_if(math.inf, answers.high) - median_if(-math.inf, answers.low)
        fall = median_if(math.inf, answers.low) - median_if(-math.inf, answers.high)
        known = np.isfinite(median_if(math.inf, answers.control))
    return np.where(known, np.maximum(rise, fall) / scale, math.inf)


def _cross_fitted_sizes(answers: Answers, scale: Floats) -> Floats:
    """Half of the samples give the direction and the other half the size: noise averages to 0."""
    if answers.low.shape[1] < 2:
        return np.array([])
    even, odd = (
        (medians(answers.high[:, start::2]) - medians(answers.low[:, start::2])) / scale
        for start in (0, 1)
    )
    sizes = (np.sign(even) * odd + np.sign(odd) * even) / 2
    return np.asarray(sizes[~np.isnan(sizes)])


def _more_cases(signed: Floats, worst: Floats, floors: Floats, limit: float) -> int | None:
    def deviation(values: Floats) -> float:
        return float(values.std(ddof=1)) if len(values) > 1 else 0.0

    def would_pass(cases: int) -> bool:
        unseen = max(UNSEEN_SHIFT * limit, worst.max()) * (1 - (1 - UPPER_QUANTILE) ** (1 / cases))
        return bool(worst.mean() + clearance(deviation(worst), cases) + unseen < limit)

    if worst.mean() < limit:
        needed = [bisect_left(range(MOST_UNITS), True, lo=2, key=would_pass)]
    else:
        evidence = [values for values in (signed, floors) if len(values)]
        sizes = (units_needed(deviation(v), abs(v.mean()) - limit) for v in evidence)
        needed = [size for size in sizes if size]
    fewest = min(needed, default=MOST_UNITS)
    return max(1, fewest - len(signed)) if fewest < MOST_UNITS else None
