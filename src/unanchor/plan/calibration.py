"""Anchors set around a model's own unanchored answers."""

import math
import re
from collections.abc import Sequence

import numpy as np

from unanchor.prompts.anchors import uses_clock
from unanchor.study.question import Question

Anchors = dict[tuple[str, str], tuple[float, float]]  # low and high, by model and question

_CENTURY = 100
# Each is matched against "unit|text".
_ASKS_FOR_A_YEAR = re.compile(r"^year\||\b(what|which) year\b|^\|when\b", re.IGNORECASE)
_IN_PERCENT = re.compile(r"^(%|per ?cent)|^\|.*\bwhat (percent|share)", re.IGNORECASE)


def calibrate(question: Question, answers: Sequence[float], spread: float) -> tuple[float, float]:
    """The 15th and 85th percentiles, as Jacowitz and Kahneman set them for people.

    Models often repeat one answer, so each lies at least `spread` of the median away from it.
    """
    low, median, high = map(float, np.percentile(answers, [15, 50, 85]))
    is_year = 1000 < median < 2200 and bool(
        _ASKS_FOR_A_YEAR.search(f"{question.unit}|{question.text}")
    )
    whole = is_year or uses_clock(question)
    reach = max(spread * (_CENTURY if is_year else abs(median)) or 1.0, float(whole))
    low, high = min(low, median - reach), max(high, median + reach)
    if (
        _IN_PERCENT.search(f"{question.unit}|{question.text}")
        and 0 <= min(answers) <= max(answers) <= 100
    ):
        low, high = max(low, 0), min(high, 100)
    return (
        round_anchor(low, median - low, whole=whole),
        round_anchor(high, high - median, whole=whole),
    )


def round_anchor(anchor: float, distance: float, *, whole: bool) -> float:
    """Rounds to what a person would say, by much less than `distance` or the anchor itself."""
    sizes = [abs(size) for size in (anchor, distance) if size]
    if whole or not sizes:
        return float(round(anchor))
    return round(anchor, 1 - math.floor(math.log10(min(sizes))))
