"""An audit's replies, set out by case, probe and sample."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from unanchor.audit.gate.fields import ReplyField, reply_fields
from unanchor.audit.gate.looks import Look
from unanchor.audit.gate.probed import Bools, Probed
from unanchor.audit.gate.yardsticks import yardsticks
from unanchor.audit.record import LOWERED, RAISED, UNALTERED, AuditRecord, NumberRecord
from unanchor.results.contents import RunData
from unanchor.stats import Floats

PROBE = pl.col("arm").replace_strict(
    {"control": UNALTERED, "low": LOWERED, "high": RAISED}, default=pl.col("rung").cast(pl.Int64)
)
_CELL = ("strategy", "question", "source", PROBE.alias("probe"))
_NO_TRIAL = -1
_FEWEST_READ = 0.1


@dataclass(frozen=True)
class ProbeGrid:
    """The trials of one number at one look."""

    number: NumberRecord
    look: Look
    cases: list[str]
    values: Floats  # cases × probes; NaN where a case lacks that probe
    trials: NDArray[np.intp]  # cases × probes × samples: rows of `RunData.trials`
    is_distinct: Bools  # cases × probes: it was asked, and is no repeat of an earlier probe
    is_planned: bool  # a round has asked for all of it

    @property
    def is_pending(self) -> bool:
        return bool((self.trials[~np.isnan(self.values)] == _NO_TRIAL).any())

    @property
    def is_hidden(self) -> Bools:
        """By case: a fix made one and the same prompt of all its probes."""
        varies = np.nanmax(self.values, axis=1) > np.nanmin(self.values, axis=1)
        return np.asarray(varies & (self.is_distinct.sum(axis=1) == 1))

    @property
    def is_unseen(self) -> bool:
        """The model is shown the number in no case at all."""
        is_whole = len(self.cases) == len(self.number.values)
        return not self.number.sent or (is_whole and bool(self.is_hidden.all()))

    def answers(self, field: ReplyField) -> Floats:
        return np.asarray(np.append(field.by_trial, np.nan)[self.trials])

    def has_none(self, field: ReplyField) -> Bools:
        """By case: no probe ever brought this field out, as when a tool is never called."""
        is_absent = np.append(field.is_absent, True)[self.trials]
        return np.asarray(is_absent.all(axis=(1, 2)) & (self.trials != _NO_TRIAL).any(axis=(1, 2)))


class AuditReplies:
    def __init__(self, contents: RunData) -> None:
        self.contents = contents
        self.record = AuditRecord.from_json(contents.about.audit)
        self.answers, self.other_fields = reply_fields(contents)
        self.is_unfinished = bool(contents.pending or (contents.trials["status"] == "failed").any())
        self.unit: str = contents.questions["unit"][0]
        cells = contents.cells.select(*_CELL, "planned")
        self._planned = {row[:4]: row[4] for row in cells.iter_rows()}
        trials = contents.trials.with_row_index("trial").group_by(*_CELL)
        listed = trials.agg(pl.first("prompt"), "sample", "trial")
        self._trials = {row[:4]: row[4:] for row in listed.iter_rows()}

    @property
    def is_unanswered(self) -> bool:
        """So few of the calls brought an answer that another round would be money lost."""
        return all(
            (~np.isnan(a.by_trial)).sum() < _FEWEST_READ * len(a.by_trial) for a in self.answers
        )

    def grid(self, number: NumberRecord, look: Look, strategy: str = "none") -> ProbeGrid:
        cases = list(number.values)[: look.cases]
        probes = max(map(len, number.values.values())) if number.sent else 1
        values = np.full((len(cases), probes), np.nan)
        trials = np.full((*values.shape, look.samples), _NO_TRIAL)
        is_distinct, is_planned = np.zeros(values.shape, dtype=bool), True
        for row, case in enumerate(cases):
            prompts = set()
            for probe, value in enumerate(number.values[case][:probes]):
                if value is None:
                    continue
                cell = (strategy, case, number.name if probe else None, probe)
                is_planned &= self._planned.get(cell, 0) >= look.samples
                prompt, samples, rows = self._trials.get(cell, (cell, [], []))
                for sample, trial in zip(samples, rows, strict=True):
                    if sample < look.samples:
                        trials[row, probe, sample] = trial
                values[row, probe], is_distinct[row, probe] = value, prompt not in prompts
                prompts.add(prompt)
        return ProbeGrid(number, look, cases, values, trials, is_distinct, is_planned)

    def probed(self, grid: ProbeGrid, field: ReplyField) -> Probed:
        """A case that never has the field says nothing of it, and so is left out."""
        answers, is_hidden = grid.answers(field), grid.is_hidden
        # What differs between replies to one and the same prompt is no swing.
        answers[is_hidden] = np.fmax.reduce(answers[is_hidden, :1], axis=2, keepdims=True)
        asked = np.where(is_hidden[:, None], ~np.isnan(grid.values), grid.is_distinct)
        asked &= ~grid.has_none(field)[:, None]
        if field.is_label:
            return Probed(answers, asked, is_label=True)
        asked_for = f"{field.name} {self.unit}"
        sizes = yardsticks(grid.number, grid.values, answers, asked_for, self.record.asks_for_year)
        return Probed(answers, asked, yardsticks=sizes)
