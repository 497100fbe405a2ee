"""One field of the replies under a strategy, beside what the original prompt answered.

Arrays have a row for each case, and NaN for a reply that was not read or not asked for.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from unanchor.audit.gate.fields import ReplyField
from unanchor.audit.gate.moves import LARGEST_MOVE, medians, present
from unanchor.audit.record import LOWERED, RAISED, UNALTERED
from unanchor.stats import Floats, mean_interval
from unanchor.wording import quantity

_NEAR = 0.1  # yardsticks: a value of the number that is this close to an answer agrees with it


@dataclass(frozen=True)
class BeforeAndAfter:
    field: ReplyField
    cases: NDArray[np.str_]
    probed: Floats  # cases × probes × samples: the original's answers
    values: Floats  # that the number had in each of those; NaN unless one figure is gated
    reach: Floats  # cases × 2: the lowest and the highest value that a probe can draw
    after: Floats  # cases × samples: the strategy's answers to the cases as they are
    yardsticks: Floats
    truths: Floats

    @property
    def before(self) -> Floats:
        return self.probed[:, UNALTERED]

    @property
    def is_decision(self) -> bool:
        """Whether the field is a label, or a flag that is written as 0 or 1."""
        return self.field.is_label or bool(np.isin(present(self.probed), (0, 1)).all())

    @cached_property
    def noise(self) -> float:
        """The standard deviation of one of the original's answers, in yardsticks."""
        gaps = np.abs(np.diff(self.before, axis=1)) / self.yardsticks[:, None]
        gap = mean(row_means(gaps.clip(0, LARGEST_MOVE)))
        return float(np.nan_to_num(gap)) * math.sqrt(math.pi) / 2

    @property
    def own_changes(self) -> Floats:
        """By case: how often the original's later decisions differ from its first."""
        return np.nan_to_num(row_means(differ(self.before[:, 1:], self.before[:, :1])))

    @cached_property
    def drifts(self) -> Floats:
        """By case: a number's move as a share of its size, or the share of changed decisions."""
        if self.is_decision:
            return row_means(differ(self.after, self.before[:, :1])) - self.own_changes
        was = medians(self.before)
        return np.asarray((medians(self.after) - was) / sizes_of(was))

    @property
    def least_changed(self) -> float:
        """The share of decisions that must have changed, beyond the original's own wavering.

        Drift alone is 0 where a coin toss becomes a certainty. That shows in how often each label
        is given, or the true one.
        """
        labels = [self.truths[:, None], *np.unique(present(self.after))]
        moves = (
            row_means(differ(self.after, n)) - row_means(differ(self.before, n)) for n in labels
        )
        return float(np.max([mean(self.drifts), *np.nan_to_num([abs(mean(m)) for m in moves])]))

    @cached_property
    def errors(self) -> list[Floats]:
        """By case, before and after: a reply's relative distance from the truth, or 1 if wrong."""
        truths, sizes = self.truths[:, None], sizes_of(self.truths)[:, None]
        return [
            row_means(differ(each, truths) if self.field.is_label else abs(each - truths) / sizes)
            for each in (self.before, self.after)
        ]

    @property
    def error_change(self) -> tuple[float, float]:
        """The 95% interval of the growth in error. For labels, it is Agresti and Min's (2005)."""
        before, after = self.errors
        changes, was = present(after - before), mean(before[~np.isnan(after)])
        if self.field.is_label and len(changes):
            size = len(changes) + 2
            centre = float(changes.sum()) / size
            half = 1.96 * math.sqrt(((float(changes @ changes) + 1) / size - centre**2) / size)
            return max(centre - half, -was), min(centre + half, 1 - was)
        # One wild answer widens both ends, but is no sign that error may have fallen.
        (low, high), (falls, _) = mean_interval(changes), mean_interval(changes.clip(max=0))
        return max(low, falls, -was), high

    @cached_property
    def curve(self) -> tuple[Floats, Floats]:
        """Cases × points: values of the number, and the original's mean answer at each.

        The points are the probes and then the far ends of the outer two, which few samples reach.
        """
        x, y, outer = row_means(self.values), row_means(self.probed), [LOWERED, RAISED]
        rises, runs = (np.nansum(each[:, outer] - each[:, :1], axis=0) for each in (y, x))
        further = (self.reach - x[:, outer]) * rises / np.where(runs, runs, np.inf)
        return np.hstack([x, self.reach]), np.hstack([y, y[:, outer] + np.nan_to_num(further)])

    @cached_property
    def without_number(self) -> Floats:
        """By case: the original's answer, less the share that a straight line gives the number."""
        answers, values = (each.reshape(len(each), -1) for each in (self.probed, self.values))
        y, x = (each - row_means(each)[:, None] for each in (answers, values))
        slope = np.nansum(x * y) / (np.nansum(x * x) or 1)
        return np.round((row_means(answers) - slope * row_means(values)) / mean(self.yardsticks), 3)

    def near_new_answer(self, figures: Floats, least: float, most: float) -> Floats:
        """By case: the mean of the probes' figures, where the number was near the new answer.

        `least` and `most` say how far above that answer it lay, in yardsticks.
        """
        offsets = ((self.values.T - medians(self.after)) / self.yardsticks).T
        near = np.where((least < offsets) & (offsets < most), figures, np.nan)
        return row_means(near.reshape(len(near), -1))

    @cached_property
    def at_agreement(self) -> Floats:
        """By case: the original's answer where a probe happened to agree with the new answer.

        A number that agrees with a model's own opinion pulls nowhere, so if the new answer is that
        opinion, the original gives it here too.
        """
        return self.near_new_answer(self.probed, -_NEAR, _NEAR)

    def said(self, answers: Floats) -> str:
        """Returns one case's answers in words."""
        if not len(answers := present(answers)):
            return "no answer"
        if self.field.is_label:
            return " or ".join(self.field.labels[int(code)] for code in np.unique(answers))
        return quantity(float(medians(answers)))


def differ(first: Floats, second: Floats | float) -> Floats:
    """Returns 1 where two labels differ, 0 where they agree, and NaN where either is missing."""
    return np.asarray(np.sign(np.abs(first - second)))


def sizes_of(values: Floats) -> Floats:
    """Returns the size of each value, or where that is 0, of a typical one."""
    sizes = np.abs(values)
    return np.where(sizes == 0, np.median(sizes[sizes > 0]) if (sizes > 0).any() else 1, sizes)


def mean(values: Floats) -> float:
    """Unlike `np.nanmean`, this and `row_means` do not warn where every value is missing."""
    return float(row_means(values.ravel()))


def row_means(rows: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        return np.asarray(np.nansum(rows, axis=-1) / (~np.isnan(rows)).sum(axis=-1))
