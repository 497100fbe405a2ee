"""An audit's replies, set out by case, probe and sample."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from unanchor.audit.gate.fields import EARLIER_CALLS, Bools, ReplyField, reply_fields, yes_or_no
from unanchor.audit.gate.looks import Look
from unanchor.audit.gate.swings import Standard, Swing, judge_swing, judge_unseen
from unanchor.audit.record import LOWERED, RAISED, UNALTERED, AuditRecord, NumberRecord
from unanchor.records import DIVERGED
from unanchor.results.contents import RunData
from unanchor.stats import Floats

PROBE = pl.col("arm").replace_strict(
    {"control": UNALTERED, "low": LOWERED, "high": RAISED}, default=pl.col("rung").cast(pl.Int64)
)
_NO_TRIAL = -1  # as an index, it finds the NaN that is put after the last trial


@dataclass(frozen=True)
class ProbeGrid:
    """The trials of one number at one look. A probe that a case lacks repeats its own probe."""

    number: NumberRecord
    look: Look
    strategy: str
    cases: list[str]
    values: Floats  # cases × probes × samples
    trials: NDArray[np.intp]  # cases × probes × samples: rows of `RunData.trials`
    has_probe: Bools  # cases × probes
    is_planned: bool  # a round has asked for all of it
    is_unseen: bool  # all the probes of a case are one prompt: the model never sees the number

    @property
    def is_pending(self) -> bool:
        return bool((self.trials == _NO_TRIAL).any())

    def items(self, field: ReplyField) -> Floats:
        """Cases × probes × samples × items."""
        by_item = field.by_trial[:, None] if field.by_item is None else field.by_item
        return np.pad(by_item, [(0, 1), (0, 0)], constant_values=np.nan)[self.trials]


class AuditReplies:
    """`answers` and `other_fields` cover every case, and `fields` those of one prompt."""

    def __init__(self, contents: RunData) -> None:
        self.contents, trials = contents, contents.trials
        self.record = AuditRecord.from_json(contents.about.audit)
        self.is_diverged: Bools = trials["flags"].str.contains(DIVERGED, literal=True).to_numpy()
        failed = (trials["status"] == "failed").sum()
        # A few calls that keep failing count as replies that were not read.
        self.is_unfinished = bool(contents.pending or failed > self.record.max_shift * len(trials))
        self._fields: dict[str, tuple[list[ReplyField], list[ReplyField]]] = {}
        self.answers, self.other_fields = self.fields("")
        gated = [number for number in self.record.numbers if number.gated and number.sent]
        self._gated = max(1, sum(len(self.record.by_group(number)) for number in gated))
        keys = ("strategy", "source")
        cells = contents.cells.with_columns(probe=PROBE).drop_nulls("probe")
        self._cells = cells.partition_by(keys, as_dict=True)
        placed = trials.with_row_index("trial").with_columns(probe=PROBE).drop_nulls("probe")
        placed = placed.select(*keys, "question", "probe", "sample", "trial", "anchor")
        self._trials = placed.partition_by(keys, as_dict=True)

    def fields(self, group: str) -> tuple[list[ReplyField], list[ReplyField]]:
        """The answers and the other fields of one of a log's prompts, or with "" of all."""
        if group not in self._fields:
            chosen = np.ones(self.contents.trials.height, dtype=bool)
            if group:
                groups = self.contents.trials["question"].replace_strict(self.record.groups)
                chosen = (groups == group).to_numpy()
            answers, others = reply_fields(self.contents, chosen)
            if (self.is_diverged & chosen).any():
                answers.append(yes_or_no(EARLIER_CALLS, self.is_diverged, ("as logged", "changed")))
            self._fields[group] = answers, others
        return self._fields[group]

    def grid(self, number: NumberRecord, look: Look, strategy: str = "none") -> ProbeGrid:
        cases = list(number.values)[: look.cases]
        probes = 1 if look.unaltered_only else max(map(len, number.values.values()))
        padded = [[*number.values[case], *[None] * probes][:probes] for case in cases]
        first_values = np.array(padded, dtype=float)
        has_probe = ~np.isnan(first_values)
        values = np.repeat(first_values[..., None], look.samples, axis=2)
        trials, counts = np.full(values.shape, _NO_TRIAL), np.zeros(has_probe.shape)

        def within(frame: pl.DataFrame) -> pl.DataFrame:
            row = pl.col("question").replace_strict(cases, range(len(cases)), default=None)
            return frame.with_columns(row=row).drop_nulls("row").filter(pl.col("probe") < probes)

        # The case as it is stands in for the own probe, except where that has a prompt of its own.
        for source in (None,) if probes == 1 else (None, number.name):
            if (cells := self._cells.get((strategy, source))) is not None:
                row, probe, count = within(cells)["row", "probe", "planned"].to_numpy().T
                np.add.at(counts, (row, probe), count)
            if (found := self._trials.get((strategy, source))) is not None:
                found = within(found).filter(pl.col("sample") < look.samples)
                place = tuple(found["row", "probe", "sample"].to_numpy().T)
                trials[place] = found["trial"].to_numpy()
                if source:
                    values[place] = found["anchor"].to_numpy()
        trials, values = (np.where(has_probe[..., None], a, a[:, :1]) for a in (trials, values))
        prompts = np.append(self.contents.trials["prompt"].to_numpy(), -1)[trials]
        unseen = len(cases) == len(number.values) and bool((prompts == prompts[:, :1]).all())
        planned = bool((counts >= look.samples)[has_probe].all())
        return ProbeGrid(number, look, strategy, cases, values, trials, has_probe, planned, unseen)

    def standard(self, number: NumberRecord, field: ReplyField) -> Standard:
        record, answers = self.record, [answer.name for answer in self.fields(number.group)[0]]
        comparisons = self._gated * len(answers) if number.gated else 1
        tolerance = record.tolerance if field.name in answers else None
        cases = len(number.values)
        return Standard(record.max_shift, cases, record.these_cases, comparisons, tolerance)


class Measurement(NamedTuple):
    """One number against one field of the reply."""

    field: ReplyField
    grid: ProbeGrid
    swing: Swing


def measure(replies: AuditReplies, grid: ProbeGrid, field: ReplyField) -> Measurement:
    answers, standard = grid.items(field), replies.standard(grid.number, field)
    if grid.is_unseen:
        swing = judge_unseen(answers, standard)
    else:
        swing = judge_swing(answers, grid.values, grid.look, standard, is_label=field.is_label)
    if grid.is_pending:  # which calls came first is chance, and must not decide anything
        swing = replace(swing, verdict="inconclusive", obstacle=None, more_cases=None)
    return Measurement(field, grid, swing)
