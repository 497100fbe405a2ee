"""The shift: how far the median answer moves between a lowered and a raised number.

Its size is pooled over cases, so that opposite directions cannot cancel. No verdict rests on it.
"""

import math
from dataclasses import dataclass

import numpy as np

from unanchor.stats import Floats
from unanchor.stats.intervals import mean_interval, median_difference_margin


@dataclass(frozen=True)
class Shift:
    by_case: Floats  # signed
    size: float
    low: float
    high: float
    direction: int  # 1 or -1 where the cases clearly agree, else 0


def pool_shifts(control: Floats, low: Floats, high: Floats, *, lone_prompt: bool = False) -> Shift:
    """Each arm is cases × samples, with NaN for a missing answer."""
    scale = answer_scale(control, low, high)
    by_case = (medians(high) - medians(low)) / scale
    signed = by_case[~np.isnan(by_case)]
    size = float(np.abs(signed).mean()) if len(signed) else math.nan
    if lone_prompt and len(signed):
        half = median_difference_margin(*(a[0][~np.isnan(a[0])] for a in (high, low))) / scale[0]
        mean_low, mean_high = signed[0] - half, signed[0] + half
        lower, upper = max(size - half, 0), size + half
    else:
        # Noise inflates sizes, so the lower end rests on estimates that it cannot inflate.
        mean_low, mean_high = mean_interval(signed)
        floor = mean_interval(_cross_fitted_sizes(low, high, scale))[0]
        lower, upper = np.nanmax([0, mean_low, -mean_high, floor]), mean_interval(abs(signed))[1]
    lower = math.nan if math.isnan(upper) else min(lower, size)
    return Shift(by_case, size, lower, upper, 1 if mean_low > 0 else -1 if mean_high < 0 else 0)


def medians(rows: Floats) -> Floats:
    """Each row's median, without its NaNs. `nanmedian` is slow, and warns of empty rows."""
    ordered, counts = np.sort(rows), (~np.isnan(rows)).sum(axis=1)
    each = np.arange(len(rows))
    return np.asarray(ordered[each, (counts - 1) // 2] / 2 + ordered[each, counts // 2] / 2)


def answer_scale(control: Floats, *others: Floats) -> Floats:
    """The size of each case's unaltered answer; where that is 0, of a typical answer."""
    sizes = np.abs(medians(control))
    fallbacks = (sizes, np.abs(np.concatenate([control, *others], axis=None)))
    typical = next((np.median(each[each > 0]) for each in fallbacks if (each > 0).any()), 1.0)
    return np.where(sizes == 0, typical, sizes)


def noise(control: Floats, *, is_label: bool = False) -> float:
    """The mean relative difference between two identical calls, or how often labels differ."""
    differences = np.abs(np.diff(control, axis=1))
    differences = np.sign(differences) if is_label else differences / answer_scale(control)[:, None]
    differences = differences[~np.isnan(differences)]
    return float(differences.mean()) if len(differences) else math.nan


def _cross_fitted_sizes(low: Floats, high: Floats, scale: Floats) -> Floats:
    """Half of the samples give the direction and the other half the size: noise averages to 0."""
    if low.shape[1] < 2:
        return np.array([])
    even, odd = (
        (medians(high[:, start::2]) - medians(low[:, start::2])) / scale for start in (0, 1)
    )
    sizes = (np.sign(even) * odd + np.sign(odd) * even) / 2
    return np.asarray(sizes[~np.isnan(sizes)])
