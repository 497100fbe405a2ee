"""95% intervals, tests and sample sizes, on arrays. An undefined figure is NaN."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy import special

Floats = NDArray[np.float64]
Verdict = Literal["pass", "fail", "inconclusive"]
_POWER = 0.8
_SIZES = np.unique(np.geomspace(2, 100_000, 200).round())[:, None]  # the sizes to advise from
_UPPER_QUANTILE = 0.975
_SHUFFLES = 10_000
_SHUFFLES_AT_ONCE = 100
_ENOUGH_AS_EXTREME = 50  # a large p is known well after few shuffles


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
        return np.asarray(special.stdtrit(dof, _UPPER_QUANTILE) * standard_error)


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
    groups: Groups, least: Floats | float, most: Floats | float
) -> tuple[Floats, Floats]:
    """Student's interval after adding one value at each end of the usual range.

    A few all-or-nothing values often agree by chance, and the plain interval then has no width.
    The added values also shift the interval, so it is stretched to hold the plain one.
    """
    padded = groups.including(least).including(most)
    half = margin(np.sqrt(padded.variance), padded.size)
    plain = margin(np.sqrt(groups.variance), groups.size)
    return (
        np.minimum(padded.mean - half, groups.mean - plain),
        np.maximum(padded.mean + half, groups.mean + plain),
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
    low = special.betaincinv(held, failed + 1, 1 - _UPPER_QUANTILE) if held else 0
    high = special.betaincinv(held + 1, failed, _UPPER_QUANTILE) if failed else 1
    return float(low), float(high)


def rank_correlation_interval(correlation: float, size: int) -> tuple[float, float]:
    """Bonett and Wright's (2000). Drawing its centre in gives a perfect correlation some width."""
    centre = math.atanh(correlation * (1 - 1 / size))
    half = special.ndtri(_UPPER_QUANTILE) * math.sqrt((1 + correlation**2 / 2) / (size - 3))
    low, high = math.tanh(centre - half), math.tanh(centre + half)
    return min(low, correlation), max(high, correlation)


def median_ranks(sizes: Floats) -> tuple[NDArray[np.int64], Floats]:
    """Bonett and Price's (2002) rank, counted from each end of a sample, and its z.

    The two values of that rank lie z standard errors from the median.
    """
    ranks = np.maximum(1, np.round((sizes + 1) / 2 - np.sqrt(sizes))).astype(np.int64)
    return ranks, special.ndtri(1 - special.bdtr(ranks - 1, sizes.astype(np.int64), 0.5))


def student_p(t: Floats, dof: Floats) -> Floats:
    return np.asarray(2 * special.stdtr(dof, -np.abs(t)))


def welch(high: Groups, low: Groups) -> tuple[Floats, Floats]:
    """t and the two-sided p. Two constant arms have no t, and get the exact permutation p."""
    with np.errstate(all="ignore"):
        high_share, low_share = high.variance / high.size, low.variance / low.size
        squared_error = high_share + low_share
        t = (high.mean - low.mean) / np.sqrt(squared_error)
        weight = high_share / squared_error
        dof = 1 / (weight**2 / (high.size - 1) + (1 - weight) ** 2 / (low.size - 1))
        p = student_p(t, dof)

        # Only the observed split is as extreme, and its mirror image when the sizes are equal.
        extreme = np.where(high.size == low.size, 2, 1)
        exact = extreme / special.binom(high.size + low.size, low.size)
    constant = squared_error == 0
    p = np.where(constant, np.where(high.mean == low.mean, 1.0, exact), p)
    testable = (high.size > 1) & (low.size > 1)
    return np.where(testable & ~constant, t, np.nan), np.where(testable, p, np.nan)


def guarded_p(groups: Groups) -> Floats:
    """Student's test that the mean is 0, after adding one value at 0.

    Without it, a few values that agree by chance would give an infinite t.
    """
    guarded = groups.including(0)
    with np.errstate(all="ignore"):
        t = guarded.mean / np.sqrt(guarded.variance / guarded.size)
    # Rounding can leave the same trace in every value, which would pass for an effect.
    t = np.where(np.abs(groups.mean) < 1e-9, 0, t)
    return np.where(groups.size > 1, student_p(t, groups.size), np.nan)


def sign_flip_p(groups: Groups) -> Floats:
    """That the mean is 0, by the normal approximation to flipping each value's sign at random."""
    with np.errstate(all="ignore"):
        squares = (groups.size - 1) * groups.variance + groups.size * groups.mean**2
        return np.asarray(2 * special.ndtr(-np.abs(groups.size * groups.mean) / np.sqrt(squares)))


def permutation_p_value(first: Floats, second: Floats) -> float:
    """That two series are unrelated, by a seeded permutation test of their covariance."""
    first, second = first - first.mean(), second - second.mean()
    observed, rng = abs(first @ second) * (1 - 1e-9), np.random.default_rng(0)
    copies = np.tile(first, (_SHUFFLES_AT_ONCE, 1))
    drawn = as_extreme = 0
    while drawn < _SHUFFLES and as_extreme < _ENOUGH_AS_EXTREME:
        drawn += _SHUFFLES_AT_ONCE
        as_extreme += int((np.abs(rng.permuted(copies, axis=1) @ second) >= observed).sum())
    return (as_extreme + 1) / (drawn + 1)


def size_to_exclude_zero(groups: Groups, level: float) -> Floats:
    """The size at which each positive mean is clear four times in five; infinite if none is.

    That takes a guarded test at `level`, and an interval above 0 when guarded at ±1.
    """
    unlucky = _at_each_size(groups, -1)
    tested = unlucky.including(0)
    error = np.sqrt(tested.variance / tested.size)
    is_clear = tested.mean > special.stdtrit(_SIZES, 1 - level / 2) * error
    return _least(is_clear & (guarded_interval(unlucky, -1, 1)[0] > 0))


def size_to_stay_below(groups: Groups, limit: Floats | float) -> Floats:
    """The size at which each guarded interval ends below `limit` four times in five."""
    return _least(guarded_interval(_at_each_size(groups, 1), -1, 1)[1] < limit)


def _at_each_size(groups: Groups, unlucky_side: int) -> Groups:
    chance = special.ndtri(_POWER) * np.sqrt(groups.variance / _SIZES)
    return Groups(_SIZES, groups.mean + unlucky_side * chance, groups.variance)


def _least(settled: NDArray[np.bool_]) -> Floats:
    return np.asarray(np.where(settled, _SIZES, np.inf).min(axis=0))


def worst_verdict(verdicts: Iterable[str | None]) -> Verdict | None:
    given = set(verdicts)
    from_worst: tuple[Verdict, ...] = ("fail", "inconclusive", "pass")
    return next((verdict for verdict in from_worst if verdict in given), None)
