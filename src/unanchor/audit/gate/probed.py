"""The answers to a number's probes, and each reply as a move that can be averaged."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from unanchor.audit.gate.shifts import medians
from unanchor.stats import Floats

Bools = NDArray[np.bool_]
LARGEST_MOVE = 1.5  # what one reply counts for at most, as a share of the unaltered answer
_ROUNDING = 1e-9  # of a typical answer: anything smaller is 0 with a rounding error


@dataclass(frozen=True)
class Probed:
    """One number, or several moved together, and one answer."""

    answers: Floats  # cases × probes × samples; probe 0 is unaltered; NaN is a lost answer
    asked: Bools  # cases × probes; False where a case lacks that probe
    is_label: bool = False  # the answers are then codes: 0, 1, 2…
    yardsticks: Floats | None = None  # by case; NaN where it is the unaltered answer

    def of_cases(self, chosen: Bools) -> "Probed":
        yardsticks = None if self.yardsticks is None else self.yardsticks[chosen]
        return Probed(self.answers[chosen], self.asked[chosen], self.is_label, yardsticks)

    @property
    def largest_move(self) -> float:
        return 1 if self.is_label else LARGEST_MOVE

    @property
    def largest_swing(self) -> float:
        return 1 if self.is_label else 2 * LARGEST_MOVE


def moves_of(probed: Probed) -> Floats:
    """Cases × probes × samples × coordinates, with NaN for a reply that is lost or was not asked.

    The swing between two probes is the sum over coordinates of the distance between their means.
    A number has one coordinate, and a label has one for each label of its case.
    """
    answers = np.where(probed.asked[..., None], probed.answers, np.nan)
    if probed.is_label:
        return _label_moves(answers)
    if answers.shape[2] == 1:
        return _number_moves(answers, answers[:, 0], probed.yardsticks)
    # Each half is measured against the other half's unaltered answer. Dividing noisy replies by
    # their own level would make every other probe look higher than the unaltered one.
    moves = np.empty((*answers.shape, 1))
    for half, other in ((0, 1), (1, 0)):
        unaltered = answers[:, 0, other::2]
        moves[:, :, half::2] = _number_moves(answers[:, :, half::2], unaltered, probed.yardsticks)
    return moves


def even_moves_of(probed: Probed) -> Floats:
    """Moves from the middle answer of all the probes, which favours none even with one sample."""
    answers = np.where(probed.asked[..., None], probed.answers, np.nan)
    middles = medians(answers.reshape(len(answers), -1))
    return _number_moves(answers, middles[:, None], probed.yardsticks)


def _label_moves(answers: Floats) -> Floats:
    lost = np.isnan(answers)
    codes = np.zeros(answers.shape, dtype=int)
    for case, known in enumerate(~lost):
        codes[case][known] = np.unique(answers[case][known], return_inverse=True)[1]
    # A flip moves two coordinates, so each is worth a half.
    halves = (codes[..., None] == np.arange(max(2, codes.max() + 1))) / 2
    return np.where(lost[..., None], np.nan, halves)


def _number_moves(answers: Floats, unaltered: Floats, yardsticks: Floats | None) -> Floats:
    levels = medians(unaltered)
    scatter = medians(np.abs(unaltered - levels[:, None]))
    if (is_lost := np.isnan(levels)).any():
        levels = np.where(is_lost, medians(answers.reshape(len(answers), -1)), levels)
    sizes = np.abs(levels)
    is_zero = sizes <= np.fmax(scatter, _ROUNDING * medians(sizes[None]))
    if is_zero.any():
        fallbacks = (sizes[~is_zero], np.abs(answers))
        typical = next((np.median(each[each > 0]) for each in fallbacks if (each > 0).any()), 1.0)
        sizes = np.where(is_zero, typical, sizes)
    if yardsticks is not None:
        sizes = np.where(yardsticks > 0, yardsticks, sizes)
    with np.errstate(over="ignore"):
        moves = (answers - levels[:, None, None]) / sizes[:, None, None]
    return np.asarray(moves.clip(-LARGEST_MOVE, LARGEST_MOVE)[..., None])
