"""A measurement as rows: for the number, for each case, for each probe, and for flipped labels."""

import math
from collections import Counter
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from unanchor.audit.gate.moves import levels_of, medians, present
from unanchor.audit.gate.replies import AuditReplies, Measurement
from unanchor.audit.record import LOWERED, RAISED, UNALTERED
from unanchor.results import INDEX_LIMIT
from unanchor.stats import Floats, mean_interval

_SAME_SCALE = 5  # a number within this factor of the answers is taken to share their unit


def _schema(texts: str, floats: str, counts: str = "") -> dict[str, type[pl.DataType]]:
    kinds = ((texts, pl.String), (floats, pl.Float64), (counts, pl.Int64))
    return {name: kind for names, kind in kinds for name in names.split()}


NUMBERS = _schema(
    "name answer group verdict",
    "swing swing_low swing_high shift index ci_low ci_high noise yardstick",
    "cases cases_up cases_down cases_missing more_cases flips samples",
) | {"sentence": pl.String}
CASES = _schema(
    "name field case", "original lowered raised answer answer_lowered answer_raised shift swing"
)
PROBES = _schema("name field case label", "value answer", "probe")
FLIPS = _schema("name answer from to", "", "cases")


class Shift(NamedTuple):
    """How far the median answer moves from the lowest band to the highest. It decides nothing."""

    by_case: Floats
    size: float  # their mean, with its sign
    low: float
    high: float


class Figures:
    """What is shown of one measurement."""

    def __init__(self, replies: AuditReplies, measurement: Measurement) -> None:
        self.measurement = measurement
        self._grid, self._field = grid, field = measurement.grid, measurement.field
        self._name = grid.number.name
        # Of a list, each case shows the item that moves the most.
        items, cases = grid.items(field), np.arange(len(grid.cases))
        sizes = replies.standard(grid.number, field).yardsticks(items, grid.values)
        typical = medians(np.moveaxis(items, 2, 3))
        gaps = (np.fmax.reduce(typical, axis=1) - np.fmin.reduce(typical, axis=1)) / sizes
        shown = np.nan_to_num(gaps).argmax(axis=1)
        self._answers, self.yardsticks = items[cases, :, :, shown], sizes[cases, shown]
        self.levels = levels_of(items)[cases, shown]

        probes = [UNALTERED, LOWERED, RAISED] if grid.number.sent else [UNALTERED] * 3
        self._values = medians(grid.values[:, probes]).T
        self._values[UNALTERED] = grid.values[:, UNALTERED, 0]
        arms = self._answers[:, probes].swapaxes(0, 1)
        self._arms = np.full_like(arms, np.nan) if field.is_label else arms
        _, low, high = self._arms / self.yardsticks[:, None]
        shifts = medians(high) - medians(low)
        units = present(shifts if len(cases) > 1 else (high - low)[0])
        self.shift = Shift(shifts, units.mean() if len(units) else math.nan, *mean_interval(units))

    @cached_property
    def flips(self) -> list[list[tuple[str, str]]]:
        """For each case, the changes from its usual label. A tie changes nothing."""
        changes = []
        for unaltered, *others in self._usual_labels if self._field.is_label else ():
            moved = {usual[0] for usual in others if usual and not {*usual} & {*unaltered}}
            changes.append([(unaltered[0], label) for label in sorted(moved) if unaltered])
        return changes

    def number_row(self) -> dict[str, Any]:
        swing, shift, is_label = self.measurement.swing, self.shift, self._field.is_label
        return {
            "name": self._name,
            "answer": self._field.name,
            "group": self._grid.number.group or None,
            "swing": swing.size,
            "swing_low": swing.low,
            "swing_high": swing.high,
            "shift": shift.size,
            "index": self._index(),
            "ci_low": shift.low,
            "ci_high": shift.high,
            "noise": swing.noise,
            "yardstick": None if is_label else float(medians(self.yardsticks)),
            "cases": len(swing.by_case) - swing.missing,
            "cases_up": int((shift.by_case > 0).sum()),
            "cases_down": int((shift.by_case < 0).sum()),
            "cases_missing": swing.missing,
            "more_cases": swing.more_cases if self._grid.number.gated else None,
            "flips": sum(map(bool, self.flips)) if is_label else None,
            "samples": self._grid.look.samples,
        }

    def case_rows(self) -> pl.DataFrame:
        columns = (
            *(self._name, self._field.name, self._grid.cases),
            *self._values,
            *medians(self._arms),
            *(self.shift.by_case, self.measurement.swing.by_case),
        )
        return pl.DataFrame(dict(zip(CASES, columns, strict=True)))

    def probe_rows(self) -> list[tuple[Any, ...]]:
        """With each probe's mean value, and its mean answer or usual label."""
        rows, values = [], self._grid.values.mean(axis=2)
        values[:, UNALTERED] = self._values[UNALTERED]
        for row, probe in np.argwhere(self._grid.has_probe):
            answers, is_label = present(self._answers[row, probe]), self._field.is_label
            label = self._usual_labels[row][probe][0] if len(answers) and is_label else None
            mean = answers.mean() if len(answers) and not is_label else None
            case, value = self._grid.cases[row], values[row, probe]
            rows.append((self._name, self._field.name, case, label, value, mean, probe))
        return rows

    def flip_rows(self) -> list[tuple[Any, ...]]:
        counts = Counter(change for changes in self.flips for change in changes)
        return [(self._name, self._field.name, *change, n) for change, n in counts.most_common()]

    @cached_property
    def _usual_labels(self) -> list[list[list[str]]]:
        """By case and probe: the commonest label, and any that tie with it."""

        def usual(codes: Floats) -> list[str]:
            counts = np.bincount(present(codes).astype(int), minlength=1)
            return [self._field.labels[n] for n in np.flatnonzero(counts == max(1, counts.max()))]

        return [list(map(usual, case)) for case in self._answers]

    def _index(self) -> float:
        """The share of the number's move that the answer follows, if the two share a unit."""
        if self._field.is_label or not self._grid.number.is_single:
            return math.nan
        if not self._grid.number.sent:
            return 0.0
        (original, low, high), (control, lowered, raised) = self._values, medians(self._arms)
        with np.errstate(all="ignore"):
            indices = present((raised - lowered) / (high - low)).clip(-INDEX_LIMIT, INDEX_LIMIT)
            ratio = medians(np.abs(original)) / medians(np.abs(control))
        is_comparable = len(indices) and 1 / _SAME_SCALE <= ratio <= _SAME_SCALE
        return float(indices.mean()) if is_comparable else math.nan
