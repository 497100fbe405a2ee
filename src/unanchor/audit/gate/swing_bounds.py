"""The ends of a swing's interval.

Noise inflates the gap between the highest and the lowest probe, which is safe for passing and
unsafe for failing. Each end therefore has its own estimators: `Ceiling` errs high, and `Floor` low.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from unanchor.audit.gate.gaps import Gaps, pairs_of
from unanchor.audit.gate.probed import Bools
from unanchor.stats import Floats

UNSEEN_SWING = 3  # times the limit: what a case that the sample missed is allowed to swing by
UNSEEN_ERROR = 0.025
UNSEEN_FLIP_ERROR = 0.05  # where no label moved at all, the limit is exact and needs no reserve
_TANGENTS = 2.0 ** np.arange(-3, 4, 0.5)[:, None]  # times the limit


@dataclass(frozen=True)
class Ceiling:
    """Figures, one for each case or for each sample of a lone prompt, that limit a swing."""

    by_pair: Floats
    raw: Floats | None  # None for a lone prompt
    squared: Floats | None  # None with one sample, which does not show the noise
    unseen_squared: float  # rare strays look like noise until two meet in one case
    is_label: bool
    limit: float
    error: float

    def high(self, count: int | None = None) -> float:
        """The upper limit, or what it would be with `count` figures like these."""
        count = count or self.by_pair.shape[1]
        if self.is_label and not (self.by_pair if self.raw is None else self.raw).any():
            return unseen_share(count, UNSEEN_FLIP_ERROR)
        if self.raw is None:
            student = self.by_pair.mean(axis=1) + _margin(self.by_pair, self.error, count)
            bounded = _gaffke(self.by_pair, float(self.is_label), self.error, count)
            return float(np.maximum(student, bounded).max())

        unseen = 1 if self.is_label else UNSEEN_SWING * self.limit
        high = _gaffke(self.raw, unseen, UNSEEN_ERROR, count)
        if self.squared is None or not math.isclose(self.unseen_squared, 0, abs_tol=1e-20):
            # Unless the model is steady, every look is a new chance to draw few strays.
            high = np.maximum(high, _gaffke(self.raw, 0, self.error / 2, count))
        if self.squared is not None and self.limit > 0:
            # A square root lies under each of its tangents, and a tangent can be averaged.
            points = self.limit * _TANGENTS
            roots = (self.squared / points + points) / 2
            worst = np.maximum(unseen, (self.unseen_squared / points + points)[:, 0] / 2)
            high = np.minimum(high, _gaffke(roots, worst, self.error, count).min())
        return max(float(high), unseen * unseen_share(count, UNSEEN_ERROR))

    def shrunk(self, factor: float) -> "Ceiling":
        return replace(
            self,
            by_pair=self.by_pair * factor,
            raw=None if self.raw is None else self.raw * factor,
            squared=None if self.squared is None else self.squared * factor**2,
            unseen_squared=self.unseen_squared * factor**4,
        )

    def at_worst(self, is_missing: Bools, worst: Floats) -> "Ceiling":
        """With each missing case at its `worst` swing."""
        if self.raw is None:
            return replace(self, raw=worst) if is_missing.any() else self
        squared = None if self.squared is None else np.where(is_missing, worst**2, self.squared)
        return replace(self, raw=np.where(is_missing, worst, self.raw), squared=squared)


@dataclass(frozen=True)
class Floor:
    """Rows of figures, one for each case or sample, that on average are at most the swing."""

    rows: Floats
    errors: Floats  # by row: its share of the error rate
    variances: Floats  # by row: what noise alone gives one figure
    freedom: int  # the degrees of freedom of those variances
    is_label: bool

    def low(self, count: int | None = None) -> float:
        """The lower limit, or what it would be with `count` figures like these."""
        return float(self._lows(count or self.rows.shape[1]).max(initial=0))

    def clear_mean(self) -> float:
        """The largest mean among the rows that are clearly above 0."""
        return float(self.rows.mean(axis=1)[self._lows(self.rows.shape[1]) > 0].max(initial=0))

    def _lows(self, count: int) -> Floats:
        if not self.errors.any():
            return np.zeros(len(self.rows))
        means = self.rows.mean(axis=1)
        # Student's limit suits swings that are alike, and Gaffke's suits a few large ones.
        student = means - _margin(self.rows, self.errors, count)
        lows = np.fmax(student, -_gaffke(-self.rows, 0, self.errors, count))
        # A few coarse or lucky cases can agree by chance, and then both limits are too narrow.
        noise = special.stdtrit(self.freedom, self.errors) * np.sqrt(self.variances / count)
        if self.is_label:  # five flips in five do not show that every case flips
            lows = np.minimum(lows, means * (1 - unseen_share(count, UNSEEN_FLIP_ERROR)))
        return np.asarray(np.minimum(lows, means + noise))


def floor_of(gaps: Gaps, error: float, *, lone_prompt: bool) -> Floor:
    by_probe = gaps.variances.mean(axis=0) * (gaps.samples if lone_prompt else 1)
    first, second = pairs_of(gaps.probes)
    by_pair = np.maximum(by_probe[first] + by_probe[second], 2 * by_probe.mean())
    # Each view is rows, their variances, and how many ways each row could have been chosen.
    directions = max(2, 2.0 ** min(gaps.coordinates, 30) - 2)
    views = [(gaps.by_pair_and_sample() if lone_prompt else gaps.by_pair, by_pair, directions)]
    is_label = gaps.coordinates > 1
    if is_label and not lone_prompt:
        views.append((gaps.by_pair_of_usual_label(), by_pair, 2))
    if gaps.samples > 1 and not lone_prompt:
        views.append((gaps.cross_fitted()[None], by_pair.max(keepdims=True), 1))
    errors = [np.full(len(rows), error / len(views) / len(rows) / ways) for rows, _, ways in views]
    rows, variances, _ = zip(*views, strict=True)
    freedom = gaps.cases * max(1, gaps.samples - 1)
    return Floor(np.vstack(rows), np.hstack(errors), np.hstack(variances), freedom, is_label)


def unseen_share(count: int, error: float) -> float:
    """The largest share that `count` draws miss altogether with probability `error`."""
    return float(1 - error ** (1 / count)) if count else 1.0


def _margin(rows: Floats, error: Floats | float, count: int) -> Floats:
    """Student's one-sided margin for the mean of each row."""
    if rows.shape[1] < 2:
        return np.full(len(rows), math.nan)
    deviations = rows.std(axis=1, ddof=1)
    return np.asarray(-special.stdtrit(count - 1, error) * deviations / math.sqrt(count))


def _gaffke(rows: Floats, unseen: Floats | float, error: Floats | float, count: int) -> Floats:
    """Gaffke's (2005) upper limit for each row's mean, allowing for a value that was not seen.

    It is a quantile of the mean under flat Dirichlet weights, with one more value at `unseen` or
    at the largest seen. The quantile comes from three moments (Wilson and Hilferty, 1931).
    """
    extra, weight = np.maximum(rows.max(axis=-1), unseen), count / rows.shape[-1]
    mean = (weight * rows.sum(axis=-1) + extra) / (count + 1)
    centred = rows - mean[..., None]
    second = (weight * (centred**2).sum(axis=-1) + (extra - mean) ** 2) / (count + 1)
    third = (weight * (centred**2 * centred).sum(axis=-1) + (extra - mean) ** 3) / (count + 1)
    deviation = np.sqrt(second / (count + 2))
    skew = 2 * third / ((count + 2) * (count + 3)) / np.maximum(deviation**3, 1e-300)
    step = -special.ndtri(error) / 6 - skew / 36
    quantile = 6 * step + 6 * skew * step**2 + 2 * skew**2 * step**3
    return np.asarray(np.minimum(mean + deviation * quantile, extra))
