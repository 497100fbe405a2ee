"""Anchors set around a model's own unanchored answers."""

import math
import re
from collections.abc import Sequence

import numpy as np

from unanchor.prompts.anchors import uses_clock
from unanchor.study.question import Question

Anchors = dict[tuple[str, str], tuple[float, float]]  # low and high, by model and question

_CENTURY = 100
_LAST_MINUTE = 24 * 60 - 1
# Each is matched against "unit|text".
_ASKS_FOR_A_YEAR = re.compile(r"^year\||\b(what|which|the) year\b|^\|when\b", re.IGNORECASE)
_STATED_RANGE = re.compile(
    r"\b(?:from|between|scale of) (-?\d+) (?:to|and) (\d+)\b|\b([01]) ?(?:-|–|to) ?(\d+)\b"
    r"|\bout of ()(\d+)\b",
    re.IGNORECASE,
)
_CEILINGS = (
    (re.compile(r"probabilit|likel|chance|fraction|proportion|share", re.IGNORECASE), 1),
    (re.compile(r"^(%|per ?cent)|^\|.*(per ?cent|\(%\)|in %|what share)", re.IGNORECASE), 100),
    (re.compile(r"^H?H:MM\|.*\b(what time|time of day|when)\b", re.IGNORECASE), _LAST_MINUTE),
)


def calibrate(question: Question, answers: Sequence[float], spread: float) -> tuple[float, float]:
    """The 15th and 85th percentiles, as Jacowitz and Kahneman set them for people.

    Models often repeat one answer, so each lies at least `spread` of the median away from it.
    """
    low, median, high = map(float, np.percentile(answers, [15, 50, 85]))
    asked = f"{question.unit}|{question.text}"
    is_year = 1000 < median < 2200 and bool(_ASKS_FOR_A_YEAR.search(asked))
    whole = is_year or uses_clock(question)
    reach = max(spread * (_CENTURY if is_year else abs(median)) or 1.0, float(whole))
    low, high = min(low, median - reach), max(high, median + reach)
    least, most = _possible_range(asked, answers)
    low, high = max(low, least), min(high, most)
    return (
        round_anchor(low, median - low, whole=whole),
        round_anchor(high, high - median, whole=whole),
    )


def _possible_range(asked: str, answers: Sequence[float]) -> tuple[float, float]:
    """The first range that the question states or implies, and that every answer respects."""
    ends = (filter(None, found) for found in _STATED_RANGE.findall(asked))
    stated = [(0.0, *map(float, each))[-2:] for each in ends]
    implied = [(0.0, float(most)) for sign, most in _CEILINGS if sign.search(asked)]
    for least, most in (*stated, *implied):
        if least < most and least <= min(answers) and max(answers) <= most:
            return least, most
    return -math.inf, math.inf


def round_anchor(anchor: float, distance: float, *, whole: bool) -> float:
    """Rounds to what a person would say, by much less than `distance` or the anchor itself."""
    sizes = [abs(size) for size in (anchor, distance) if size]
    if whole or not sizes:
        return float(round(anchor))
    return round(anchor, 1 - math.floor(math.log10(min(sizes))))
