"""95% intervals."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import special

from unanchor.stats import Floats

UPPER_QUANTILE = 0.975


@dataclass(frozen=True)
class Groups:
    """Many samples at once. The variance of a constant one must be exactly 0."""

    size: Floats
    mean: Floats
    variance: Floats

    def including(self, value: Floats | float) -> "Groups":
        size, distance = self.size + 1, value - self.mean
        with np.errstate(all="ignore"):
            squares = (self.size - 1) * self.variance + distance**2 * self.size / size
            return Groups(size, self.mean + distance / size, squares / self.size)


def margin_of_error(standard_error: Floats | float, dof: Floats | float) -> Floats:
    """Half the width of Student's t interval."""
    with np.errstate(all="ignore"):
        return np.asarray(special.stdtrit(dof, UPPER_QUANTILE) * standard_error)


def margin(deviation: Floats | float, size: Floats | float) -> Floats:
    """The margin of error of a mean."""
    with np.errstate(all="ignore"):
        return margin_of_error(deviation / np.sqrt(size), size - 1)


def mean_interval(values: Floats) -> tuple[float, float]:
    if len(values) < 2:
        return math.nan, math.nan
    half = float(margin(float(values.std(ddof=1)), len(values)))
    return float(values.mean()) - half, float(values.mean()) + half


def guarded_interval(
    groups: Groups, lowest: Floats | float, highest: Floats | float
) -> tuple[Floats, Floats]:
    """Student's interval after adding one value at each end of the usual range.

    A few all-or-nothing values often agree by chance, and the plain interval then has no width.
    The added values also shift the interval, so it is stretched to hold the plain one.
    """
    guarded = groups.including(lowest).including(highest)
    half = margin(np.sqrt(guarded.variance), guarded.size)
    plain = margin(np.sqrt(groups.variance), groups.size)
    return (
        np.minimum(guarded.mean - half, groups.mean - plain),
        np.maximum(guarded.mean + half, groups.mean + plain),
    )


def guarded_difference_interval(first: Floats, second: Floats) -> tuple[float, float]:
    """For the first mean minus the second, each guarded at 0 and 1. It errs on the wide side."""
    first, second = np.append(first, [0, 1]), np.append(second, [0, 1])
    half = math.hypot(*(margin(each.std(ddof=1), len(each)) for each in (first, second)))
    centre = float(first.mean() - second.mean())
    return centre - half, centre + half


def clustered_share_interval(cases: Floats, sizes: Floats) -> tuple[float, float]:
    """Clopper and Pearson's, on as many independent rows as the clusters are worth."""
    share, clusters = cases.sum() / sizes.sum(), len(sizes)
    variance = (cases - share * sizes).var(ddof=1) * clusters / sizes.sum() ** 2
    rows = np.clip(share * (1 - share) / variance, clusters, sizes.sum()) if variance else clusters
    held, failed = share * rows, (1 - share) * rows
    low = special.betaincinv(held, failed + 1, 1 - UPPER_QUANTILE) if held else 0
    high = special.betaincinv(held + 1, failed, UPPER_QUANTILE) if failed else 1
    return float(low), float(high)


def rank_correlation_interval(correlation: float, size: int) -> tuple[float, float]:
    """Bonett and Wright's (2000). Drawing its centre in gives a perfect correlation some width."""
    centre = math.atanh(correlation * (1 - 1 / size))
    half = special.ndtri(UPPER_QUANTILE) * math.sqrt((1 + correlation**2 / 2) / (size - 3))
    low, high = math.tanh(centre - half), math.tanh(centre + half)
    return min(low, correlation), max(high, correlation)


def median_ranks(sizes: Floats) -> tuple[NDArray[np.int64], Floats]:
    """Bonett and Price's (2002) rank, counted from each end of a sample, and its z.

    The two values of that rank lie z standard errors from the median.
    """
    ranks = np.maximum(1, np.round((sizes + 1) / 2 - np.sqrt(sizes))).astype(np.int64)
    return ranks, special.ndtri(1 - special.bdtr(ranks - 1, sizes.astype(np.int64), 0.5))


def median_difference_margin(high: Floats, low: Floats) -> float:
    """Half the width of Bonett and Price's (2002) interval for a difference of two medians."""
    if min(len(high), len(low)) < 2:
        return math.nan
    error = math.sqrt(_median_variance(high) + _median_variance(low))
    return float(special.ndtri(UPPER_QUANTILE)) * error


def _median_variance(values: Floats) -> float:
    ordered, size = np.sort(values), len(values)
    rank = max(1, round((size + 1) / 2 - math.sqrt(size)))
    z = special.ndtri(1 - special.bdtr(rank - 1, size, 0.5))
    error = (float(ordered[size - rank]) - float(ordered[rank - 1])) / (2 * float(z))
    return error * error
