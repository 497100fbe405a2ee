"""What an interval decides, and how much more data would decide it."""

import math
from bisect import bisect_left
from collections.abc import Iterable
from typing import Literal

from scipy import special

from unanchor.stats.intervals import margin

Verdict = Literal["pass", "fail", "inconclusive"]
POWER = 0.8
MOST_UNITS = 100_000


def gate(low: float, high: float, limit: float) -> Verdict:
    """Passes when the interval lies inside ±limit, and fails when it lies outside."""
    if -limit < low and high < limit:
        return "pass"
    return "fail" if low > limit or high < -limit else "inconclusive"


def clearance(deviation: float, size: int) -> float:
    """How far a mean must lie from a boundary for its interval to clear it four times in five."""
    return float(margin(deviation, size) + special.ndtri(POWER) * deviation / math.sqrt(size))


def units_needed(deviation: float, distance: float) -> int | None:
    """How many questions or cases would settle a mean that lies `distance` from the boundary."""
    size = bisect_left(
        range(MOST_UNITS), True, lo=2, key=lambda size: clearance(deviation, size) < distance
    )
    return size if size < MOST_UNITS else None


def worst_verdict(verdicts: Iterable[str | None]) -> Verdict | None:
    given = set(verdicts)
    from_worst: tuple[Verdict, ...] = ("fail", "inconclusive", "pass")
    return next((verdict for verdict in from_worst if verdict in given), None)
