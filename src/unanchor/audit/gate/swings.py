"""How far a number swings an answer, and whether that passes the gate.

`docs/gate-method.md` gives the method and its measured error rates.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from unanchor.audit.gate.gaps import Gaps
from unanchor.audit.gate.looks import ERROR, MOST_SAMPLES, Look
from unanchor.audit.gate.losses import Losses, count_losses
from unanchor.audit.gate.probed import Probed, even_moves_of, moves_of
from unanchor.audit.gate.swing_bounds import Ceiling, floor_of, unseen_share
from unanchor.stats import Floats
from unanchor.stats.decisions import MOST_UNITS, Verdict

__all__ = ["Obstacle", "Probed", "Swing", "judge_swing"]

Obstacle = Literal["losses", "cases", "samples", "noise", "near the limit"]
# A pass waits for this many replies to each probe, divided by the limit. Fewer would too often
# miss the rare stray replies that add up to the limit.
_REPLIES_FOR_A_PASS = 4
_DIGITS = 12  # so that rounding errors never decide a swing that equals the limit


@dataclass(frozen=True)
class Swing:
    by_case: Floats  # as seen, noise included; NaN where fewer than two probes were answered
    size: float
    low: float
    high: float
    missing: int  # cases in which a probe has no answer
    verdict: Verdict
    is_settled: bool  # no later look is worth paying for
    more_cases: int | None = None  # None where more cases would not help, or noise hides how many
    obstacle: Obstacle | None = None  # why a settled swing is inconclusive
    unseen_cases: float = 1.0  # a kind of case rarer than this could have been missed
    unseen_replies: float = 1.0  # and so could a kind of reply to one probe
    uneven_probe: int | None = None  # a probe that clearly loses more answers than another


def judge_swing(
    probed: Probed,
    limit: float,
    look: Look,
    *,
    total_cases: int,
    lone_prompt: bool = False,
    comparisons: int = 1,
) -> Swing:
    """The swing at one look. `comparisons` gated pairs of number and answer share the error."""
    is_complete = look.cases >= total_cases
    by_case = np.full(len(probed.answers), np.nan)
    unknown = Swing(by_case, math.nan, math.nan, math.nan, 0, "inconclusive", is_complete)
    # A case whose number could not be moved is evidence of nothing.
    is_varied = probed.asked.sum(axis=1) > 1
    if not is_varied.any():
        return replace(unknown, obstacle="cases")
    probed = probed.of_cases(is_varied)
    losses = count_losses(probed, is_last=look.is_last)
    missing = int(losses.is_missing.sum())
    unknown = replace(unknown, missing=missing, uneven_probe=losses.uneven_probe)
    answered_probes = (probed.asked & ~np.isnan(probed.answers).all(axis=2)).sum(axis=1)
    if answered_probes.max() < 2:
        is_settled = look.is_last or (is_complete and losses.are_lasting)
        return replace(unknown, is_settled=is_settled, obstacle="losses")

    evidence = _Evidence(probed, losses, limit, look, lone_prompt, comparisons)
    by_case[is_varied] = evidence.by_case
    cases, samples = len(probed.answers) - missing, probed.answers.shape[2]
    has_replies = look.is_last or round(cases * samples * limit, _DIGITS) >= _REPLIES_FOR_A_PASS
    verdict: Verdict = "inconclusive"
    if evidence.low > limit:
        verdict = "fail"
    elif evidence.high < limit and is_complete and has_replies:
        verdict = "pass"
    swing = replace(
        unknown,
        size=evidence.size,
        low=evidence.low,
        high=evidence.high,
        verdict=verdict,
        is_settled=verdict != "inconclusive",
        unseen_cases=0.0 if lone_prompt else unseen_share(cases, ERROR),
        unseen_replies=unseen_share(cases * samples, ERROR),
    )
    if swing.is_settled or not is_complete or evidence.is_worth_more_samples():
        return swing
    obstacle, more_cases = evidence.obstacle()
    return replace(swing, is_settled=True, obstacle=obstacle, more_cases=more_cases)


class _Evidence:
    """One look's interval, and what more samples or cases could make of it."""

    def __init__(
        self,
        probed: Probed,
        losses: Losses,
        limit: float,
        look: Look,
        lone_prompt: bool,
        comparisons: int,
    ) -> None:
        self._losses, self._limit, self._look, self._is_lone = losses, limit, look, lone_prompt
        moves = moves_of(probed)
        gaps = Gaps(moves)
        self.by_case = gaps.raw
        is_measured = ~np.isnan(gaps.raw)
        measured = gaps if is_measured.all() else Gaps(moves[is_measured])
        self._noise = math.sqrt(measured.variances.mean())  # of one probe's mean in one case

        needs_evening = gaps.samples == 1 and not probed.is_label
        even = Gaps(even_moves_of(probed)[is_measured]) if needs_evening else measured
        self._floor = floor_of(even, look.error / comparisons, lone_prompt=lone_prompt)

        self._ceiling = Ceiling(
            by_pair=gaps.by_pair_and_sample() if lone_prompt else gaps.by_pair,
            raw=None if lone_prompt else np.nan_to_num(gaps.raw),
            squared=gaps.squared if gaps.samples > 1 else None,
            unseen_squared=gaps.squared_if_strays_met() if gaps.samples > 1 else 0,
            is_label=probed.is_label,
            limit=limit,
            error=look.pass_error,
        )
        # A probe with no answer could have had any.
        worst = np.minimum(np.nan_to_num(gaps.raw) + probed.largest_move, probed.largest_swing)
        self._wary_ceiling = self._ceiling.at_worst(losses.is_missing, worst)

        low = self._floor.low()
        high = float(np.fmin(self._wary_ceiling.high() + losses.hidden, probed.largest_swing))
        size = measured.mean_swing()
        if low > 0 and not needs_evening:
            size = max(size, self._floor.clear_mean())
        ends = (abs(min(low, size)), size, max(high, size))  # abs, or -0 would be printed
        self.low, self.size, self.high = (round(each, _DIGITS) for each in ends)

    def is_worth_more_samples(self) -> bool:
        samples, losses = self._look.samples, self._losses
        if self._look.is_last:
            return False
        ceiling = self._wary_ceiling if losses.are_lasting else self._ceiling
        if samples == 1 or ceiling.raw is None:
            return True
        shows_no_swing = samples >= 8 and self.size < self._limit
        if self.low + 2 * self._noise > self._limit and not shows_no_swing:
            return True
        # The upper limit can lose only its noise, and noise shrinks only so far, even with luck.
        shrunk = ceiling.shrunk(0.7 * math.sqrt(samples / MOST_SAMPLES))
        best_high = max(ceiling.high() - 4 * self._noise, shrunk.high()) + losses.lasting_hidden
        return best_high < self._limit

    def obstacle(self) -> tuple[Obstacle, int | None]:
        """What stands in the way of a verdict, and how many more cases would remove it."""
        losses, limit = self._losses, self._limit
        if losses.hidden + losses.is_missing.mean() >= limit or self._ceiling.high() < limit:
            return "losses", None
        # One sample cannot show that there is noise, and a steady model has none.
        is_noisy = self._look.samples > 1 and round(self._noise, _DIGITS) > 0
        noise: Obstacle = "noise" if is_noisy else "samples"
        if self._is_lone:
            return noise if self.low < limit else "near the limit", None

        def decides(cases: int) -> bool:
            if self.size >= limit:
                return round(self._floor.low(cases), _DIGITS) > limit
            return self._wary_ceiling.high(cases) + losses.hidden < limit

        cases = len(self.by_case)
        needed = bisect_left(range(MOST_UNITS), True, lo=cases + 1, key=decides)
        more_cases = needed - cases if needed < MOST_UNITS else None
        if self._noise > limit / 2:
            # A count drawn from noise alone can be a thousand times too large.
            return noise, more_cases if self.low > 0 else None
        return "cases" if more_cases else "near the limit", more_cases
