"""A measurement as rows: for the number, for each case, for each probe, and for flipped labels."""

import math
from collections import Counter
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from unanchor.audit.gate.judgement import Measurement
from unanchor.audit.gate.shifts import Shift, medians, pool_shifts
from unanchor.audit.record import LOWERED, RAISED, UNALTERED
from unanchor.results.frames import INDEX_LIMIT
from unanchor.stats import Floats

_SAME_SCALE = 5  # a number within this factor of the answers is taken to share their unit


def _schema(texts: str, floats: str, counts: str = "") -> dict[str, type[pl.DataType]]:
    kinds = ((texts, pl.String), (floats, pl.Float64), (counts, pl.Int64))
    return {name: kind for names, kind in kinds for name in names.split()}


NUMBERS = _schema(
    "name answer verdict",
    "swing swing_low swing_high shift index ci_low ci_high noise",
    "cases cases_up cases_down cases_missing more_cases flips samples",
) | {"sentence": pl.String}
CASES = _schema(
    "name field case", "original lowered raised answer answer_lowered answer_raised shift swing"
)
PROBES = _schema("name field case label", "value answer", "probe")
FLIPS = _schema("name answer from to", "", "cases")


class Figures:
    def __init__(self, measurement: Measurement, *, lone_prompt: bool) -> None:
        self.measurement, self._is_lone = measurement, lone_prompt
        self._grid, self._field = measurement.grid, measurement.field
        self._name = self._grid.number.name
        self._answers = self._grid.answers(self._field)
        self._probes = [UNALTERED, LOWERED, RAISED] if self._grid.number.sent else [UNALTERED] * 3
        arms = self._answers[:, self._probes].swapaxes(0, 1)
        self._arms = np.full_like(arms, np.nan) if self._field.is_label else arms

    @cached_property
    def shift(self) -> Shift:
        return pool_shifts(*self._arms, lone_prompt=self._is_lone)

    @cached_property
    def flips(self) -> list[list[tuple[str, str]]]:
        """For each case, the changes from its usual label. A tie changes nothing."""
        changes = []
        for unaltered, *others in self._usual_labels if self._field.is_label else ():
            moved = {usual[0] for usual in others if usual and not {*usual} & {*unaltered}}
            changes.append([(unaltered[0], label) for label in sorted(moved) if unaltered])
        return changes

    def number_row(self) -> dict[str, Any]:
        swing, shift = self.measurement.swing, self.shift
        sign = -1 if shift.direction < 0 else 1
        low, high = sorted((sign * shift.low, sign * shift.high))
        return {
            "name": self._name,
            "answer": self._field.name,
            "swing": swing.size,
            "swing_low": swing.low,
            "swing_high": swing.high,
            "shift": sign * shift.size,
            "index": self._index(),
            "ci_low": low,
            "ci_high": high,
            "noise": self.measurement.noise,
            "cases": int((~np.isnan(swing.by_case)).sum()),
            "cases_up": int((shift.by_case > 0).sum()),
            "cases_down": int((shift.by_case < 0).sum()),
            "cases_missing": swing.missing,
            "more_cases": swing.more_cases if self._grid.number.gated else None,
            "flips": sum(map(bool, self.flips)) if self._field.is_label else None,
            "samples": self._grid.look.samples,
        }

    def case_rows(self) -> pl.DataFrame:
        columns = (
            *(self._name, self._field.name, self._grid.cases),
            *self._grid.values[:, self._probes].T,
            *map(medians, self._arms),
            *(self.shift.by_case, self.measurement.swing.by_case),
        )
        return pl.DataFrame(dict(zip(CASES, columns, strict=True)))

    def probe_rows(self) -> list[tuple[Any, ...]]:
        """With each probe's mean answer, or its usual label."""
        rows = []
        for row, probe in np.argwhere(self._grid.is_distinct):
            answers, label, mean = _present(self._answers[row, probe]), None, None
            if len(answers) and self._field.is_label:
                label = self._usual_labels[row][probe][0]
            elif len(answers):
                mean = (answers / len(answers)).sum()
            case, value = self._grid.cases[row], self._grid.values[row, probe]
            rows.append((self._name, self._field.name, case, label, value, mean, probe))
        return rows

    def flip_rows(self) -> list[tuple[Any, ...]]:
        counts = Counter(change for changes in self.flips for change in changes)
        return [(self._name, self._field.name, *change, n) for change, n in counts.most_common()]

    @cached_property
    def _usual_labels(self) -> list[list[list[str]]]:
        """By case and probe: the commonest label, and any that tie with it."""

        def usual(codes: Floats) -> list[str]:
            counts = np.bincount(_present(codes).astype(int), minlength=1)
            return [self._field.labels[n] for n in np.flatnonzero(counts == max(1, counts.max()))]

        return [list(map(usual, case)) for case in self._answers]

    def _index(self) -> float:
        if not self._grid.number.is_single:
            return math.nan
        if not self._grid.number.sent:
            return math.nan if self._field.is_label else 0.0
        original, low, high = self._grid.values[:, self._probes].T
        control, lowered, raised = map(medians, self._arms)
        with np.errstate(all="ignore"):
            indices = (raised - lowered) / (high - low)
            usable = np.isfinite(indices) & np.isfinite(control)
            if not usable.any():
                return math.nan
            ratio = np.median(np.abs(original[usable])) / np.median(np.abs(control[usable]))
        if not 1 / _SAME_SCALE <= ratio <= _SAME_SCALE:
            return math.nan
        return float(indices[usable].clip(-INDEX_LIMIT, INDEX_LIMIT).mean())


def _present(answers: Floats) -> Floats:
    return np.asarray(answers[~np.isnan(answers)])
