"""95% intervals."""

import math

import numpy as np
from scipy import special

from unanchor.stats import Floats

UPPER_QUANTILE = 0.975
_DRAWS = 4000
_DRAWS_AT_ONCE = 200


def margin(deviation: Floats | float, size: Floats | float) -> Floats:
    """Half the width of Student's t interval for a mean."""
    with np.errstate(all="ignore"):
        return np.asarray(special.stdtrit(size - 1, UPPER_QUANTILE) * deviation / np.sqrt(size))


def mean_interval(values: Floats) -> tuple[float, float]:
    if len(values) < 2:
        return math.nan, math.nan
    half = float(margin(float(values.std(ddof=1)), len(values)))
    return float(values.mean()) - half, float(values.mean()) + half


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


def bounded_mean_upper(values: Floats, bound: float) -> float:
    """Gaffke's (2005) upper limit for the mean of values that never exceed `bound`.

    Unlike the t interval, it allows for rare large values that the sample happened to miss.
    """
    support = np.append(np.sort(values), max(bound, values.max()))
    rng = np.random.default_rng(0)
    means = [
        rng.dirichlet(np.ones(len(support)), _DRAWS_AT_ONCE) @ support
        for _ in range(_DRAWS // _DRAWS_AT_ONCE)
    ]
    return float(np.quantile(means, UPPER_QUANTILE))
