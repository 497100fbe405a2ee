"""Significance tests, vectorised over comparisons."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from unanchor.stats import Floats


@dataclass(frozen=True)
class Groups:
    """One arm of many comparisons. The variance of a constant arm must be exactly 0."""

    size: Floats
    mean: Floats
    variance: Floats


def welch(high: Groups, low: Groups) -> tuple[Floats, Floats]:
    """t and the two-sided p. Two constant arms have no t, and get the exact permutation p."""
    with np.errstate(all="ignore"):
        high_share, low_share = high.variance / high.size, low.variance / low.size
        squared_error = high_share + low_share
        t = (high.mean - low.mean) / np.sqrt(squared_error)
        weight = high_share / squared_error
        freedom = 1 / (weight**2 / (high.size - 1) + (1 - weight) ** 2 / (low.size - 1))
        p = 2 * special.stdtr(freedom, -np.abs(t))

        # Only the observed split is as extreme, and its mirror image when the sizes are equal.
        extreme = np.where(high.size == low.size, 2, 1)
        exact = extreme / special.binom(high.size + low.size, low.size)
    constant = squared_error == 0
    p = np.where(constant, np.where(high.mean == low.mean, 1.0, exact), p)
    testable = (high.size > 1) & (low.size > 1)
    return np.where(testable & ~constant, t, np.nan), np.where(testable, p, np.nan)


def paired_p(differences: Floats) -> float:
    """The paired t-test. Identical differences get the exact sign-flip value."""
    differences = differences[~np.isnan(differences)]
    if (size := len(differences)) < 2:
        return np.nan
    if np.ptp(differences) < 1e-12:
        return 1.0 if abs(differences[0]) < 1e-12 else 2 * 0.5**size
    t = differences.mean() / differences.std(ddof=1) * np.sqrt(size)
    return float(2 * special.stdtr(size - 1, -abs(t)))
