"""How far a number swings an answer, and whether that is clearly over or under the limit.

Two figures count. The *common pull* is the largest mean move between two probes, over the cases.
The *own swing* is the mean of each case's largest gap between two probes. `docs/gate-method.md`
gives the method, and `benchmarks/gate_rates.md` its error rates.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np

from unanchor.audit.gate.bounds import lower_bounds, unseen_share, upper_bounds
from unanchor.audit.gate.looks import Look, cases_for_a_pass, replies_for_a_pass
from unanchor.audit.gate.moves import Moves, label_moves, number_moves, yardsticks
from unanchor.stats import Floats
from unanchor.stats.decisions import MOST_UNITS, Verdict

NOISE_SHARE = 0.75  # an own swing under this share of the noise does not stand in a pass's way
_PASS_ERROR = 0.01  # of each look
# The least move that is allowed for in a case that was not seen. With 60 cases this takes up half
# the limit or more, so that a small pull and a rare large one seldom add up to it unnoticed.
_UNSEEN_MOVE, _UNSEEN_BESIDE_A_PULL = 0.35, 0.6
# Standard errors of noise. Beyond the first a pull is taken to be real while more samples can tell,
# beyond the second at the last look, and beyond the third more samples will not explain it away.
_SHOWS, _SHOWS_AT_LAST, _IS_CERTAIN = 2.2, 3.0, 4.4
_DIGITS = 9  # so that rounding errors never decide a swing that equals the limit


class Obstacle(Enum):
    """Why a swing has neither passed nor failed."""

    FEW_CASES = auto()
    FEW_SAMPLES = auto()
    NOISE = auto()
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
    """A number that the model is never shown cannot steer it. `answers` are cases × …"""
    is_read = ~np.isnan(answers.reshape(len(answers), -1)).all(axis=1)
    swing = Swing(np.where(is_read, 0.0, np.nan), *[0.0 if is_read.any() else math.nan] * 3)
    if (lacking := standard.cases_lacking(int(is_read.sum()))) > 0:
        return replace(swing, obstacle=Obstacle.FEW_CASES, more_cases=lacking)
    return replace(swing, verdict="pass")


def judge_labels(codes: Floats, look: Look, standard: Standard) -> Swing:
    """`codes` are cases × probes × samples."""
    return _judge(label_moves(codes), look, standard, np.ones(len(codes)))


def judge_amounts(answers: Floats, values: Floats, look: Look, standard: Standard) -> Swing:
    """`answers` are cases × probes × samples × items, and `values` those that the number had."""
    sizes = standard.yardsticks(answers, values)
    # A sample of cases can understate the spread, so a fail must hold for a wider one too.
    is_whole = standard.these_cases and look.cases >= standard.cases
    wider = standard.yardsticks(answers, values, 1 if is_whole else 1 + 10 / len(answers))
    caution = np.nan_to_num(sizes / wider, nan=1).min(axis=1)
    return _judge(number_moves(answers, sizes), look, standard, caution)


def _judge(moves: Moves, look: Look, standard: Standard, caution: Floats) -> Swing:
    """`caution`, by case, shrinks the moves for the lower bound."""
    is_measured = (~np.isnan(moves.own[..., 0])).any(axis=2).sum(axis=1) > 1
    by_case = np.full(len(is_measured), np.nan)
    if not is_measured.any():
        return Swing(by_case)
    figures = _Figures(moves.of_cases(is_measured), caution[is_measured], look, standard)
    by_case[is_measured] = figures.by_case
    size, low, limit = figures.size, figures.low(), standard.limit
    high, excused = figures.high()
    swing = Swing(by_case, size, min(max(0.0, low), size), high, figures.usual_noise)
    if low > limit:
        return replace(swing, verdict="fail")
    if look.cases < standard.cases:
        return replace(swing, may_pass=True, may_fail=size > limit)
    lacking = standard.cases_lacking(figures.cases)
    has_replies = figures.cases * look.samples >= replies_for_a_pass(limit)
    if high < limit and has_replies and lacking <= 0:
        return replace(swing, verdict="pass", excused=excused)

    if look.samples_to_come:
        # Few replies, or one to each probe, say too little of the noise to give up on.
        is_early = look.samples == 1 or not has_replies
        may_pass = lacking <= 0 and (is_early or figures.may_pass())
        may_fail = (is_early and size > limit) or (look.samples > 1 and figures.may_fail())
        swing = replace(swing, may_pass=may_pass, may_fail=may_fail)
    if lacking > 0 and size < limit:
        return replace(swing, obstacle=Obstacle.FEW_CASES, more_cases=lacking)
    if (not has_replies and low <= 0) or look.samples == 1:
        return replace(swing, obstacle=Obstacle.FEW_SAMPLES)
    if low <= 0 and figures.standard_error() > limit / 5:
        return replace(swing, obstacle=Obstacle.NOISE)
    return replace(swing, obstacle=Obstacle.NEAR_THE_LIMIT, more_cases=figures.more_cases())


class _Figures:
    """Estimates of one look's swing, as rows × units.

    A unit is what the bounds take to be drawn at random: a case, or a reply where the verdict is
    for these cases alone. Noise inflates a largest gap, which is safe for a pass and unsafe for a
    fail, so each end of the interval has its own estimates.
    """

    def __init__(self, moves: Moves, caution: Floats, look: Look, standard: Standard) -> None:
        self._look, self._standard, self._is_label = look, standard, moves.is_label
        self.cases, probes, samples, _ = moves.own.shape
        self._by_reply = standard.these_cases and look.cases >= standard.cases and samples > 1
        self._caution = np.repeat(caution, samples if self._by_reply else 1)

        own, common = _filled(moves.own, axis=2), _filled(moves.common, axis=2)
        first, second = np.nonzero(~np.eye(probes, dtype=bool))
        units = self._units(np.moveaxis(common, (1, 3), (0, 1)))
        self._pull = (units[first] - units[second]).reshape(-1, units.shape[-1])
        self._largest_pull = float(self._pull.mean(axis=1).max())
        self._widest_gap = float(np.ptp(own, axis=1).max().clip(_UNSEEN_BESIDE_A_PULL, 1))
        raw = _largest_gaps(own, own)
        self.by_case, self._raw = raw.mean(axis=1), self._units(raw[None])
        self.size = float(self.by_case.mean())
        self._noise = self.usual_noise = math.nan
        if samples > 1:
            self._tell_noise_apart(moves)
        self.size = round(self.size, _DIGITS)

    def _tell_noise_apart(self, moves: Moves) -> None:
        # A probe's mean must not stand in for its lost reply here, or the two would seem to agree.
        own, common = _filled(moves.own, axis=1), _filled(moves.common, axis=1)
        _, probes, samples, _ = own.shape
        share = 0.5 if self._is_label else 1  # a flip moves two coordinates
        per_item = share / moves.items

        crossed = _cross_fitted_gaps(own)
        self._crossed = self._units(crossed[None], dependence=2)
        pooled = _cross_fitted_gaps(common.mean(axis=0, keepdims=True))
        self.size = max(0.0, float(crossed.mean()), float(pooled.mean()))

        # Noise that the probes of a sample share cancels in their deviations.
        deviations = own - own.mean(axis=1, keepdims=True)
        variances = deviations.var(axis=2, ddof=1).sum(axis=(1, 2)) / (probes - 1)
        self._noise = math.sqrt((variances * per_item).mean())
        # Noise that the other probes bring with them must not widen what is excused.
        by_probe = per_item @ own.var(axis=2, ddof=1).sum(axis=2) / len(own)
        self.usual_noise = math.sqrt(min(by_probe[0], by_probe.mean()))

        # Two samples' deviations multiply to the square of the true one, whatever their noise.
        # Twice their sum over the probes is at least the square of the swing.
        others = (deviations.sum(axis=2, keepdims=True) - deviations) / (samples - 1)
        squared = 2 * share * (deviations * others).sum(axis=(1, 3))
        self._squared = self._units(squared[None], dependence=2)
        # Rare strays look like noise until two meet under one probe, so one meeting is allowed for.
        strays = share * ((own - own.mean(axis=2, keepdims=True)) ** 2).sum(axis=3).max()
        self._strays_met = 4 * (1 - 1 / probes) * strays * samples / (samples - 1) ** 3

        is_clear = self._pull_lows(self._pull.shape[1]) > 0
        self.size = max(self.size, float(self._pull.mean(axis=1)[is_clear].max(initial=0)))

    def _units(self, figures: Floats, dependence: float = 1) -> Floats:
        """From … × cases × samples. Replies keep only what differs within their case.

        `dependence` widens that for a figure in which the samples of a case meet one another.
        """
        by_case = figures.mean(axis=-1, keepdims=True)
        if not self._by_reply:
            return np.asarray(by_case[..., 0])
        widening = dependence / math.sqrt(1 - 1 / figures.shape[-1])
        replies = by_case.mean(axis=-2, keepdims=True) + widening * (figures - by_case)
        return np.asarray(replies.reshape(*figures.shape[:-2], -1))

    def standard_error(self, samples: int | None = None) -> float:
        """What noise alone gives the mean move between two probes."""
        return self._noise * math.sqrt(2 / self.cases / (samples or self._look.samples))

    def low(self, count: int | None = None) -> float:
        """The lower bound, or what it would be with `count` units like these."""
        count = count or self._pull.shape[1]
        low = self._pull_lows(count).max()
        if self._look.samples > 1:
            low = max(low, self._lows(self._crossed, count)[0])
        return round(float(low), _DIGITS)

    def _pull_lows(self, count: int) -> Floats:
        return self._lows(self._pull, count)

    def _lows(self, rows: Floats, count: int) -> Floats:
        """The pull and the own swing each take half of the look's error."""
        error = self._look.error / self._standard.comparisons / 2 / len(rows)
        noise = np.nan_to_num(self.standard_error()) * math.sqrt(rows.shape[1])
        lows = lower_bounds(rows * self._caution, noise, error, count)
        if self._is_label:  # five flips in five do not show that every case flips
            lows = np.minimum(lows, rows.mean(axis=1) * (1 - unseen_share(count)))
        return lows

    def high(self, count: int | None = None) -> tuple[float, float]:
        """The upper bound, and that of an own swing which it leaves out as small beside noise."""
        count = count or self._pull.shape[1]
        shows = _SHOWS if self._look.samples_to_come else _SHOWS_AT_LAST
        pull, own = max(self._pull_high(count, shows), self.size), self._own_high(count)
        if self._is_label:  # no flip in 60 cases does not show that fewer than 1 in 20 flip
            pull = max(pull, unseen_share(count))
        if self._standard.limit <= own < self._tolerated():
            return round(pull, _DIGITS), own
        return round(max(pull, own), _DIGITS), 0.0

    def _pull_high(self, count: int, shows: float) -> float:
        """Once a pull shows, a unit that was not seen may move as far as any reply did."""
        high = float(upper_bounds(self._pull, _UNSEEN_MOVE, _PASS_ERROR, count).max())
        if self._largest_pull <= shows * self.standard_error():
            return high
        return max(high, self._largest_pull + self._widest_gap * unseen_share(count))

    def _own_high(self, count: int) -> float:
        """Raw gaps give the tighter bound for a steady model, and squares for a noisy one."""
        raw = upper_bounds(self._raw, 3 * self._standard.limit, _PASS_ERROR, count)[0]
        if self._look.samples == 1:
            return float(raw)
        squared = upper_bounds(self._squared, self._strays_met, _PASS_ERROR, count)[0]
        return float(min(raw, math.sqrt(max(0, squared))))

    def _tolerated(self) -> float:
        return float(np.fmax(self._standard.limit, NOISE_SHARE * self.usual_noise))

    def may_pass(self) -> bool:
        """Whether the samples that are still to come could, with luck, bring a pass."""
        look, limit, units = self._look, self._standard.limit, self._pull.shape[1]
        last = look.samples + look.samples_to_come
        now, then = self.standard_error(), self.standard_error(last)
        unseen_now, unseen_then = (
            _UNSEEN_MOVE * unseen_share(count, _PASS_ERROR)
            for count in (units, self.cases * last if self._by_reply else units)
        )
        beyond_noise = max(then, self._largest_pull - 2.5 * now)
        pull = max(
            beyond_noise + math.hypot(unseen_then, 2.3 * then),
            self._pull_high(units, _IS_CERTAIN) - 6 * now - unseen_now + unseen_then,
        )
        own = self._own_high(units) - 2.5 * self._noise * math.sqrt(2 / look.samples)
        return bool(pull < limit and own < self._tolerated())

    def may_fail(self) -> bool:
        """Whether the swing stands out from the noise, and less noise could make it fail."""
        look, limit, pull = self._look, self._standard.limit, self._largest_pull
        now, then = self.standard_error(), self.standard_error(look.samples + look.samples_to_come)
        stands_out = pull > 2.8 * now or self._crossed.mean() > 2 * now
        is_in_reach = min(max(pull, self.size) - 2.5 * then, self.low() + 6 * now) > limit
        return bool(stands_out and is_in_reach)

    def more_cases(self) -> int | None:
        """How many more cases like these would settle the verdict."""
        limit = self._standard.limit

        def settles(cases: int) -> bool:
            return self.low(cases) > limit if self.size >= limit else self.high(cases)[0] < limit

        if self._standard.these_cases:
            return None
        needed = bisect_left(range(MOST_UNITS), True, lo=self.cases + 1, key=settles)
        return needed - self.cases if needed < MOST_UNITS else None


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
        if not (is_lost := np.isnan(moves)).any():
            break
        with np.errstate(invalid="ignore"):
            means = np.nansum(moves, along, keepdims=True) / (~is_lost).sum(along, keepdims=True)
        moves = np.where(is_lost, means, moves)
    return moves
