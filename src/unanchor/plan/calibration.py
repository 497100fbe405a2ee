"""Anchors set around a model's own unanchored answers."""

import math
from collections.abc import Sequence

import numpy as np


def calibrate(answers: Sequence[float], spread: float, *, whole: bool) -> tuple[float, float]:
    """The 15th and 85th percentiles, as Jacowitz and Kahneman set them for people.

    Models often repeat one answer, so each lies at least `spread` of the median away from it.
    """
    low, median, high = map(float, np.percentile(answers, [15, 50, 85]))
    reach = max(spread * abs(median) or 1.0, 1.0 if whole else 0.0)
    low, high = min(low, median - reach), max(high, median + reach)
    return round_anchor(low, median - low, whole=whole), round_anchor(
        high, high - median, whole=whole
    )


def round_anchor(anchor: float, distance: float, *, whole: bool) -> float:
    """Rounds to what a person would say, by much less than `distance` or the anchor itself."""
    sizes = [abs(size) for size in (anchor, distance) if size]
    if whole or not sizes:
        return float(round(anchor))
    return round(anchor, 1 - math.floor(math.log10(min(sizes))))
