"""Confidence bounds for a mean. Every function takes rows × units, and bounds each row."""

import math

import numpy as np
from scipy import special

from unanchor.stats import Floats


def upper_bounds(rows: Floats, unseen: float, error: float, count: int) -> Floats:
    """Gaffke's (2005) bound from `count` units like these, allowing for one that was not seen.

    It is a quantile of the mean under flat Dirichlet weights, with one more unit at `unseen` or
    at the largest seen. The quantile comes from three moments (Wilson and Hilferty, 1931).
    """
    extra, weight = np.maximum(rows.max(axis=1), unseen), count / rows.shape[1]
    mean = (weight * rows.sum(axis=1) + extra) / (count + 1)
    centred = rows - mean[:, None]
    second = (weight * (centred**2).sum(axis=1) + (extra - mean) ** 2) / (count + 1)
    third = (weight * (centred**2 * centred).sum(axis=1) + (extra - mean) ** 3) / (count + 1)
    deviation = np.sqrt(second / (count + 2))
    skew = 2 * third / ((count + 2) * (count + 3)) / np.maximum(deviation**3, 1e-300)
    step = -special.ndtri(error) / 6 - skew / 36
    quantile = 6 * step + 6 * skew * step**2 + 2 * skew**2 * step**3
    return np.asarray(np.minimum(mean + deviation * quantile, extra))


def lower_bounds(rows: Floats, noise: float, error: float, count: int) -> Floats:
    """Student's bound suits units that are alike, and Gaffke's a few large ones: the better counts.

    A few coarse units can agree by chance, so neither may be narrower than `noise` allows, which
    is the standard deviation that noise alone gives one unit.
    """
    if rows.shape[1] < 2:
        return np.full(len(rows), -math.inf)
    means, margin = rows.mean(axis=1), -special.stdtrit(count - 1, error) / math.sqrt(count)
    student = means - margin * rows.std(axis=1, ddof=1)
    gaffke = -upper_bounds(-rows, 0, error, count)
    return np.asarray(np.minimum(np.maximum(student, gaffke), means - margin * noise))


def unseen_share(count: int, error: float = 0.05) -> float:
    """The largest share that `count` draws miss altogether with probability `error`."""
    return float(1 - error ** (1 / count)) if count else 1.0
