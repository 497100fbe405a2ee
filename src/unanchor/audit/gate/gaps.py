"""Estimates of each case's swing from its moves. Some err high under noise, and some err low."""

from functools import cache, cached_property

import numpy as np

from unanchor.stats import Floats


class Gaps:
    """The gaps between probes, in moves of cases × probes × samples × coordinates."""

    def __init__(self, moves: Floats) -> None:
        self._moves = moves
        self._means = _mean(moves, axis=2)
        self.cases, self.probes, self.samples, self.coordinates = moves.shape

    @cached_property
    def raw(self) -> Floats:
        """Each case's largest gap, which noise inflates. NaN where no pair was answered."""
        return np.asarray(np.fmax.reduce(np.abs(_differences(self._means)).sum(axis=2), axis=1))

    @cached_property
    def squared(self) -> Floats:
        """For each case, a figure that on average is at least the square of its swing.

        It is twice the sum of the squared deviations of the probes' means, less their noise.
        Noise that the probes share, as with a common seed, is neither added nor taken off.
        """
        spread = _known(_centred(self._means, axis=1) ** 2).sum(axis=(1, 2))
        residuals = self._residuals + 0 * self._means[:, :, None]  # NaN for a probe with no answer
        noise = _known(_centred(residuals, axis=1) ** 2).sum(axis=(1, 2, 3))
        coordinates = (np.abs(self._moves) > 0).any(axis=(1, 2)).sum(axis=1)
        return np.asarray(2 * coordinates * (spread - noise))

    def squared_if_strays_met(self) -> float:
        """What `squared` would be if the wildest reply came twice under one probe of a case."""
        wildest = (self._residuals**2).sum(axis=3).max() * min(2, self.coordinates)
        return float(4 * (1 - 1 / self.probes) * wildest * (self.samples / (self.samples - 1)) ** 2)

    @cached_property
    def variances(self) -> Floats:
        """Cases × probes: the noise in each mean.

        With one sample, whatever a case does not have in common with the others may be noise.
        """
        if self.samples > 1:
            squares = (self._residuals**2).sum(axis=2)
        else:
            freedom = max(1, self.cases - 1) * (self.probes - 1)
            squares = _known(_centred(_centred(self._means, axis=1), axis=0) ** 2)
            squares *= self.cases * self.probes / freedom
        # A flip moves two coordinates at once.
        return np.asarray(squares.sum(axis=2) * min(2, self.coordinates))

    @cached_property
    def by_pair(self) -> Floats:
        """Pairs of probes × cases: the gap, in the direction that the cases take on average."""
        return _pooled(self._means)

    def by_pair_of_usual_label(self) -> Floats:
        """The same for each case's commonest label, so that opposite flips do not cancel."""
        usual = _known(self._means).sum(axis=1).argmax(axis=1)
        return _pooled(2 * self._means[np.arange(self.cases), :, usual, None])

    def by_pair_and_sample(self) -> Floats:
        """Pairs of probes × samples, for a lone case."""
        filled = np.where(np.isnan(self._moves), self._means[:, :, None], self._moves)
        return _pooled(filled[0].swapaxes(0, 1))

    def cross_fitted(self, *, pooled: bool = False) -> Floats:
        """Half of the samples pick two probes and the other half measure their gap, both ways.

        Noise averages to 0. Unless `pooled`, each case has its own pick, so none can cancel.
        """

        def measure(picking: Floats, measured: Floats) -> Floats:
            if pooled:
                picking = picking.mean(axis=0, keepdims=True)
            sizes = np.abs(picking).sum(axis=2)
            is_best = sizes == sizes.max(axis=1, keepdims=True)
            gaps = (np.sign(picking) * measured).sum(axis=2)
            return np.asarray((gaps * is_best).sum(axis=1) / is_best.sum(axis=1))

        even, odd = self._halves
        return (measure(even, odd) + measure(odd, even)) / 2

    def mean_swing(self) -> float:
        """The best of three estimates that err low. One sample has only the raw gap."""
        if self.samples == 1:
            return float(self.raw.mean())
        # The raw gap less the most that noise adds to it. This is exact for a steady model that
        # lost some answers, which the halves would count as no gap.
        beyond_noise = self.raw - np.sqrt(8 * np.log(self.probes) * self.variances.mean(axis=1))
        estimates = (self.cross_fitted(), self.cross_fitted(pooled=True), beyond_noise)
        return max(0.0, *(float(each.mean()) for each in estimates))

    @cached_property
    def _halves(self) -> list[Floats]:
        return [_known(_differences(_mean(self._moves[:, :, n::2], axis=2))) for n in (0, 1)]

    @cached_property
    def _residuals(self) -> Floats:
        """Each reply less its probe's mean, scaled so that the squares sum to its variance."""
        counts = (~np.isnan(self._moves)).sum(axis=2, keepdims=True)
        residuals = _known(self._moves - self._means[:, :, None])
        return np.asarray(residuals / np.sqrt(np.maximum(1, counts * (counts - 1))))


@cache
def pairs_of(probes: int) -> tuple[np.ndarray, ...]:
    return np.triu_indices(probes, 1)


def _differences(means: Floats) -> Floats:
    """Cases × pairs of probes × coordinates."""
    first, second = pairs_of(means.shape[1])
    return np.asarray(means[:, first] - means[:, second])


def _pooled(means: Floats) -> Floats:
    differences = _known(_differences(means))
    directions = np.where(differences.sum(axis=0) > 0, 1, -1)
    return np.asarray((differences * directions).sum(axis=2).T)


def _known(values: Floats) -> Floats:
    return np.where(np.isnan(values), 0, values)


def _mean(values: Floats, axis: int) -> Floats:
    """Like `nanmean`, but with no warning where nothing is known."""
    counts = (~np.isnan(values)).sum(axis)
    return np.asarray(_known(values).sum(axis) / np.where(counts, counts, np.nan))


def _centred(values: Floats, axis: int) -> Floats:
    return values - np.expand_dims(_mean(values, axis), axis)
