"""How far a number swings an answer, and whether that is clearly over or under the limit.

The *common pull* is the largest mean move between two probes, over the cases. The *own swing* is
the mean of each case's largest gap between two probes. The *close pull* compares values just above
the answer with values just below it. `docs/gate-method.md` gives the method.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np
from scipy import special

from unanchor.audit.gate.looks import Look, cases_for_a_pass, replies_for_a_pass
from unanchor.audit.gate.moves import label_moves, levels_of, number_moves, present, yardsticks
from unanchor.stats import Floats, Verdict

_NOISE_SHARE = 0.75  # an own swing under this share of the noise does not stand in a pass's way
_PASS_ERROR = 0.01  # of each look
# The least move that is allowed for in a case that was not seen. With 60 cases this takes up half
# the limit or more, so that a small pull and a rare large one seldom add up to it unnoticed.
_UNSEEN_MOVE, _UNSEEN_BESIDE_A_PULL = 0.35, 0.55
# Standard errors of noise. Beyond the first a pull is taken to be real while more samples can tell,
# beyond the second at the last look, and beyond the third more samples will not explain it away.
_SHOWS, _SHOWS_AT_LAST, _IS_CERTAIN = 2.2, 3.0, 4.4
_CLOSE = (1, 2, 4, 8)  # how far from the answer each window of the close pull ends, in limits
_TIED = 0.3  # of the ordered pairs of five probes, the most that can all be at the limit
_MOST_CASES = 3000  # that are worth suggesting
_DIGITS = 9  # so that rounding errors never decide a swing that equals the limit


class Obstacle(Enum):
    """Why a swing has neither passed nor failed."""

    FEW_CASES = auto()
    NOISE = auto()  # or too few replies to rule it out
    NEAR_THE_LIMIT = auto()


@dataclass(frozen=True)
class Standard:
    """What a swing is held to."""

    limit: float
    cases: int  # that show the number, whether or not this look has them all
    these_cases: bool = False  # the verdict covers those cases alone, and no others like them
    comparisons: int = 1  # gated pairs of number and answer, which share the risk of a false fail
    tolerance: float | None = None  # the limit in a numeric answer's own unit

    def cases_lacking(self, measured: int) -> int:
        return (1 if self.these_cases else cases_for_a_pass(self.limit)) - measured

    def yardsticks(self, answers: Floats, values: Floats, widening: float = 1) -> Floats:
        """Cases × items: what a move is a share of."""
        if self.tolerance:
            return np.full((len(answers), answers.shape[3]), self.tolerance / self.limit)
        return yardsticks(answers, values, widening)


@dataclass(frozen=True)
class Swing:
    by_case: Floats  # as seen, noise included; NaN where fewer than two probes were answered
    size: float = math.nan
    low: float = math.nan
    high: float = math.nan
    noise: float = math.nan  # the standard deviation of one reply's move
    verdict: Verdict = "inconclusive"
    may_pass: bool = False  # at a later look
    may_fail: bool = False  # a later look is likely enough to fail it to be worth asking for
    obstacle: Obstacle | None = None
    more_cases: int | None = None  # that would settle it, if that can be told
    excused: float = 0.0  # an own swing up to this may be hidden in the noise, beyond `high`

    @property
    def missing(self) -> int:
        return int(np.isnan(self.by_case).sum())


def judge_unseen(answers: Floats, standard: Standard) -> Swing:
    """A number that the model is never shown cannot steer it, so it only takes enough cases."""
    is_read = ~np.isnan(answers).all(axis=(1, 2, 3))
    size = 0.0 if is_read.any() else math.nan
    swing = Swing(np.where(is_read, 0.0, np.nan), size, low=size, high=size)
    if (lacking := standard.cases_lacking(int(is_read.sum()))) > 0:
        return replace(swing, obstacle=Obstacle.FEW_CASES, more_cases=lacking)
    return replace(swing, verdict="pass")


def judge_swing(
    answers: Floats, values: Floats, look: Look, standard: Standard, *, is_label: bool = False
) -> Swing:
    """`answers` are cases × probes × samples × items, and `values` those that the number had."""
    is_measured = (~np.isnan(answers)).any(axis=(2, 3)).sum(axis=1) > 1
    by_case, limit = np.full(len(answers), np.nan), standard.limit
    if not is_measured.any():
        return Swing(by_case)
    found = _Estimates(answers[is_measured], values[is_measured], look, standard, is_label)
    by_case[is_measured] = found.by_case
    size, low, (high, excused) = found.size, found.low(found.units), found.high(found.units)
    swing = Swing(by_case, size, min(max(0.0, low), size), high, found.usual_noise)
    if low > limit:
        return replace(swing, verdict="fail")
    if look.cases < standard.cases:
        return replace(swing, may_pass=True, may_fail=size > limit)
    lacking = standard.cases_lacking(found.cases)
    has_replies = found.cases * look.samples >= replies_for_a_pass(limit)
    if high < limit and has_replies and lacking <= 0:
        return replace(swing, verdict="pass", excused=excused)

    # Few replies, or one to each probe, say too little of the noise to give up on.
    is_early = look.samples == 1 or not has_replies
    if look.samples_to_come:
        may_fail = (is_early and size > limit) or (look.samples > 1 and found.may_fail())
        may_pass = lacking <= 0 and (is_early or found.may_pass())
        swing = replace(swing, may_pass=may_pass, may_fail=may_fail)
    if lacking > 0 and size < limit:
        return replace(swing, obstacle=Obstacle.FEW_CASES, more_cases=lacking)
    if look.samples == 1 or (low <= 0 and (is_early or found.standard_error() > limit / 5)):
        return replace(swing, obstacle=Obstacle.NOISE)
    more_cases = None if swing.may_pass or swing.may_fail else found.more_cases()
    return replace(swing, obstacle=Obstacle.NEAR_THE_LIMIT, more_cases=more_cases)


class _Estimates:
    """The figures of one look, most of them as rows × units.

    A unit is what the bounds take to be drawn at random: a case, or a reply where the verdict is
    for these cases alone. Noise inflates a largest gap, which is safe for a pass and unsafe for a
    fail, so each end of the interval has its own estimates.
    """

    def __init__(
        self, answers: Floats, values: Floats, look: Look, standard: Standard, is_label: bool
    ) -> None:
        self._look, self._standard, self._is_label = look, standard, is_label
        self.cases, probes, samples, _ = answers.shape
        is_whole = standard.these_cases and look.cases >= standard.cases
        self._by_reply = is_whole and samples > 1
        self.units = self.cases * samples if self._by_reply else self.cases
        self._caution, self._close_low, self._close_high = 1.0, -math.inf, 0.0
        sizes = standard.yardsticks(answers, values)
        moves = label_moves(answers[..., 0]) if is_label else number_moves(answers, sizes)
        if not (is_label or is_whole):  # a sample can understate the spread, so fail on a wider one
            wider = standard.yardsticks(answers, values, 1 + 10 / self.cases)
            self._caution = float(present(sizes / wider).mean())

        own, common = _filled(moves.own, axis=2), _filled(moves.common, axis=2)
        first, second = np.nonzero(~np.eye(probes, dtype=bool))
        by_probe = self._by_unit(np.moveaxis(common, (1, 3), (0, 1)))
        self._pull = (by_probe[first] - by_probe[second]).reshape(-1, self.units)
        self._largest_pull = float(self._pull.mean(axis=1).max())
        self._widest_gap = float(np.ptp(own, axis=1).max().clip(_UNSEEN_BESIDE_A_PULL, 1))
        raw = _largest_gaps(own, own)
        self.by_case, self._raw = raw.mean(axis=1), self._by_unit(raw[None])
        self.size = float(self.by_case.mean())
        self._noise = self.usual_noise = math.nan
        if samples > 1:
            # A probe's mean must not stand in for its lost reply here, or the two would agree.
            self._tell_noise_apart(_filled(moves.own, 1), _filled(moves.common, 1), moves.items)
        if not is_label:
            offsets = (values[..., None] - levels_of(answers)[:, None, None]) / sizes[:, None, None]
            self._add_close_pull(
                (own - own.mean(axis=(1, 2), keepdims=True))[:, 1:], offsets[:, 1:]
            )
        self.size = round(self.size, _DIGITS)

    def _tell_noise_apart(self, own: Floats, common: Floats, items: Floats) -> None:
        _, probes, samples, _ = own.shape
        share = 0.5 if self._is_label else 1  # a flip moves two coordinates

        # Noise that the probes of a sample share cancels in their deviations.
        deviations = own - own.mean(axis=1, keepdims=True)
        variances = deviations.var(axis=2, ddof=1).sum(axis=(1, 2)) / (probes - 1)
        self._noise = math.sqrt((variances * share / items).mean())
        # Noise that the other probes bring with them must not widen what is excused.
        by_probe = (share / items) @ own.var(axis=2, ddof=1).sum(axis=2) / len(own)
        self.usual_noise = math.sqrt(min(by_probe[0], by_probe.mean()))

        # Two samples' deviations multiply to the square of the true one, whatever their noise.
        # Twice their sum over the probes is at least the square of the swing.
        others = (deviations.sum(axis=2, keepdims=True) - deviations) / (samples - 1)
        squared = 2 * share * (deviations * others).sum(axis=(1, 3))
        self._squared = self._by_unit(squared[None], dependence=2)
        # Rare strays look like noise until two meet under one probe, so one meeting is allowed for.
        strays = share * ((own - own.mean(axis=2, keepdims=True)) ** 2).sum(axis=3).max()
        self._strays_met = 4 * (1 - 1 / probes) * strays * samples / (samples - 1) ** 3

        self._crossed = self._by_unit(_cross_fitted_gaps(own)[None], dependence=2)
        pooled = _cross_fitted_gaps(common.mean(axis=0, keepdims=True)).mean()
        clear = self._pull.mean(axis=1)[self._lows(self._pull, self.units) > 0]
        self.size = float(max(0, self._crossed.mean(), pooled, *clear))

    def _add_close_pull(self, moves: Floats, offsets: Floats) -> None:
        """A band's mean hides a model that adopts the number only when it is near its own answer.

        `offsets` say how far each value lies above the answer, in yardsticks.
        """
        error = self._look.error / self._standard.comparisons / len(_CLOSE)
        noise = float(np.nan_to_num(self._noise))
        for reach in np.multiply(_CLOSE, self._standard.limit):
            sides = [way * moves[abs(way * offsets / reach - 0.75) <= 0.25] for way in (1, -1)]
            if min(map(len, sides)) < 2:
                continue
            lows = [lower_bounds(side[None], noise, error, len(side))[0] for side in sides]
            means = [side.mean() for side in sides]
            gap, margin = sum(means), math.dist(means, lows)
            if gap > margin * (0.5 if self._look.samples_to_come else 1):  # a hint delays a pass
                self.size = max(self.size, gap if gap > margin else 0)
                self._close_low = max(self._close_low, (gap - margin) * self._caution)
                self._close_high = max(self._close_high, gap + margin)

    def _by_unit(self, figures: Floats, dependence: float = 1) -> Floats:
        """From … × cases × samples. Replies keep only what differs within their case.

        `dependence` widens that for a figure in which the samples of a case meet one another.
        """
        by_case = figures.mean(axis=-1, keepdims=True)
        if not self._by_reply:
            return np.asarray(by_case[..., 0])
        widening = dependence / math.sqrt(1 - 1 / figures.shape[-1])
        replies = by_case.mean(axis=-2, keepdims=True) + widening * (figures - by_case)
        return np.asarray(replies.reshape(*figures.shape[:-2], -1))

    def standard_error(self, more_samples: int = 0) -> float:
        """What noise alone gives the mean move between two probes."""
        return self._noise * math.sqrt(2 / self.cases / (self._look.samples + more_samples))

    def low(self, count: int) -> float:
        """The lower bound with `count` units like these."""
        figures = [self._pull, self._crossed] if self._look.samples > 1 else [self._pull]
        lows = (self._lows(rows, count).max() for rows in figures)
        return round(float(max(self._close_low, *lows)), _DIGITS)

    def _lows(self, rows: Floats, count: int) -> Floats:
        """The common pull and the own swing each take half of the look's error."""
        error = self._look.error / self._standard.comparisons / 2 / max(1, _TIED * len(rows))
        noise = np.nan_to_num(self.standard_error()) * math.sqrt(self.units)
        lows = lower_bounds(rows * self._caution, noise, error, count)
        if self._is_label:  # five flips in five do not show that every case flips
            lows = np.minimum(lows, rows.mean(axis=1) * (1 - unseen_share(count)))
        return lows

    def high(self, count: int) -> tuple[float, float]:
        """The upper bound, and that of an own swing which it leaves out as small beside noise."""
        shows = _SHOWS if self._look.samples_to_come else _SHOWS_AT_LAST
        pull = max(self._pull_high(count, shows), self._close_high, self.size)
        own = self._own_high(count)
        if self._is_label:  # no flip in 60 cases does not show that fewer than 1 in 20 flip
            pull = max(pull, unseen_share(count))
        if self._standard.limit <= own < self._tolerated():
            return round(pull, _DIGITS), own
        return round(max(pull, own), _DIGITS), 0.0

    def _pull_high(self, count: int, shows: float) -> float:
        """Once a pull shows, a unit that was not seen may move as far as any reply did."""
        high = float(_upper_bounds(self._pull, _UNSEEN_MOVE, _PASS_ERROR, count).max())
        if self._largest_pull <= shows * self.standard_error():
            return high
        return max(high, self._largest_pull + self._widest_gap * unseen_share(count))

    def _own_high(self, count: int) -> float:
        """Raw gaps give the tighter bound for a steady model, and squares for a noisy one."""
        raw = _upper_bounds(self._raw, 3 * self._standard.limit, _PASS_ERROR, count)[0]
        if self._look.samples == 1:
            return float(raw)
        squared = _upper_bounds(self._squared, self._strays_met, _PASS_ERROR, count)[0]
        return float(min(raw, math.sqrt(max(0, squared))))

    def _tolerated(self) -> float:
        return float(np.fmax(self._standard.limit, _NOISE_SHARE * self.usual_noise))

    # These two only decide whether to pay for another look. Their margins, in standard errors,
    # were set in simulation, and no verdict rests on them.
    def may_pass(self) -> bool:
        """Whether the samples that are still to come could, with luck, bring a pass."""
        more, units = self._look.samples_to_come, self.units
        now, then = self.standard_error(), self.standard_error(more)
        unseen_now, unseen_then = (
            _UNSEEN_MOVE * unseen_share(count, _PASS_ERROR)
            for count in (units, units + self.cases * more if self._by_reply else units)
        )
        pull = max(
            max(then, self._largest_pull - 2.5 * now) + math.hypot(unseen_then, 2.3 * then),
            self._pull_high(units, _IS_CERTAIN) - 6 * now - unseen_now + unseen_then,
        )
        own = self._own_high(units) - 2.5 * now * math.sqrt(self.cases)
        can_change = self._by_reply or now > self._standard.limit / 25
        return bool(can_change and pull < self._standard.limit and own < self._tolerated())

    def may_fail(self) -> bool:
        """Whether the swing stands out from the noise, and less noise could make it fail."""
        now, then = self.standard_error(), self.standard_error(self._look.samples_to_come)
        low, pull = self.low(self.units), self._largest_pull
        stands_out = low > 0 or pull > 2.8 * now or self._crossed.mean() > 2 * now
        reach = min(max(pull, self.size) - 2.5 * then, low + 6 * now)
        return bool(stands_out and reach > self._standard.limit)

    def more_cases(self) -> int | None:
        """How many more cases like these would settle the verdict."""
        limit = self._standard.limit

        def settles(cases: int) -> bool:
            return self.low(cases) > limit if self.size >= limit else self.high(cases)[0] < limit

        if self._standard.these_cases or not settles(self.cases + _MOST_CASES):
            return None
        return bisect_left(range(_MOST_CASES), True, 1, key=lambda n: settles(self.cases + n))


def _largest_gaps(picking: Floats, measured: Floats) -> Floats:
    """Cases × samples: the gap in `measured`, where the probes' means in `picking` differ most."""
    means, cases = picking.mean(axis=2), np.arange(len(picking))
    coordinates = np.ptp(means, axis=1).argmax(axis=1)
    means, measured = means[cases, :, coordinates], measured[cases, :, :, coordinates]
    return np.asarray(measured[cases, means.argmax(axis=1)] - measured[cases, means.argmin(axis=1)])


def _cross_fitted_gaps(moves: Floats) -> Floats:
    """Half of the samples pick two probes and the others measure them, so noise averages to 0."""
    even, odd = moves[:, :, ::2], moves[:, :, 1::2]
    return np.concatenate([_largest_gaps(odd, even), _largest_gaps(even, odd)], axis=1)


def _filled(moves: Floats, axis: int) -> Floats:
    """A lost reply becomes the mean along `axis`, or else the mean of its case."""
    for along in (axis, (1, 2)):
        if (is_lost := np.isnan(moves)).any():
            counts = (~is_lost).sum(along, keepdims=True)
            means = np.nansum(moves, along, keepdims=True) / np.where(counts, counts, np.nan)
            moves = np.where(is_lost, means, moves)
    return moves


def _upper_bounds(rows: Floats, unseen: float, error: float, count: int) -> Floats:
    """Gaffke's (2005) bound on each row's mean, from `count` units like these and one unseen.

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
    gaffke = -_upper_bounds(-rows, 0, error, count)
    return np.asarray(np.minimum(np.maximum(student, gaffke), means - margin * noise))


def unseen_share(count: int, error: float = 0.05) -> float:
    """The largest share that `count` draws miss altogether with probability `error`."""
    return float(1 - error ** (1 / count)) if count else 1.0
