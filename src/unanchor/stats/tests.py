"""Significance tests, vectorised over comparisons."""

import numpy as np
from scipy import special

from unanchor.stats import Floats
from unanchor.stats.intervals import Groups

_SHUFFLES = 10_000
_SHUFFLES_AT_ONCE = 100
_ENOUGH_AS_EXTREME = 50  # a large p is known well after few shuffles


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
