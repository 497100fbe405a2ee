"""What an audit found."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from unanchor.audit.gate.judging import judge_number
from unanchor.audit.gate.replies import AuditReplies
from unanchor.audit.gate.sentences import sentence
from unanchor.audit.gate.tables import CASES, FLIPS, NUMBERS, PROBES, Figures
from unanchor.audit.gate.warnings import audit_warnings, screening_finding
from unanchor.results.contents import RunData
from unanchor.results.frames import finite
from unanchor.stats.decisions import Verdict, worst_verdict


class AuditResults:
    """The verdict and figures of an audit.

    Attributes:
        numbers: A row for each number and answer, the largest swing first.
        cases: A row for each of those and each case.
        probes: The mean answer, or the usual label, at each value that was tried.
        flips: For a label, how many cases changed from which to which.
        warnings: What to know before trusting the figures.
    """

    def __init__(self, folder: Path, contents: RunData) -> None:
        self.folder, self.name = folder, contents.about.name
        self.replies = replies = AuditReplies(contents)
        record = replies.record
        self.max_shift = record.max_shift
        self.judgements = [judge_number(replies, number) for number in record.numbers]
        self.warnings = audit_warnings(replies, self.judgements)

        rows, shown = [], []
        for judgement in (j for j in self.judgements if j.number.depth != "screen"):
            for measurement in judgement.measurements:
                figures = Figures(measurement, lone_prompt=not record.has_cases)
                said = sentence(judgement, figures, record, contents.questions.height)
                verdict = judgement.verdict(measurement)
                rows.append(figures.number_row() | {"verdict": verdict, "sentence": said})
                shown += [figures] if judgement.number.sent else []
        self.numbers = _frame(rows, NUMBERS).sort(
            "swing", descending=True, nulls_last=True, maintain_order=True
        )
        self.cases = finite(pl.concat([_frame([], CASES), *(each.case_rows() for each in shown)]))
        self.probes = _frame([row for each in shown for row in each.probe_rows()], PROBES)
        self.flips = _frame([row for each in shown for row in each.flip_rows()], FLIPS)

    @property
    def verdict(self) -> Verdict | None:
        """The worst verdict of the gated numbers, or None without a gate."""
        return worst_verdict(self.numbers["verdict"])

    @property
    def findings(self) -> list[str]:
        """A sentence for each row of `numbers`, those with a verdict first."""
        rows = self.numbers.sort(pl.col("verdict").is_null(), maintain_order=True)
        return [*rows["sentence"], *screening_finding(self.judgements)]

    @property
    def complete(self) -> bool:
        """No call is left to make, and every case has its answers."""
        has_more_rounds = any(judgement.next_look for judgement in self.judgements)
        is_unmeasured = self.numbers["swing"].has_nulls() or self.numbers["cases_missing"].sum()
        return not (self.replies.is_unfinished or has_more_rounds or is_unmeasured)

    def to_dict(self) -> dict[str, Any]:
        """What `audit --json` prints."""
        return {
            "verdict": self.verdict,
            "max_shift": self.max_shift,
            "findings": self.findings,
            "numbers": self.numbers.to_dicts(),
            "cases": self.cases.to_dicts(),
            "flips": self.flips.to_dicts(),
            "warnings": self.warnings,
        }

    def __repr__(self) -> str:
        return f"<AuditResults of {self.name!r}: {' '.join(self.findings)}>"


def _frame(rows: Sequence[Any], schema: Mapping[str, type[pl.DataType]]) -> pl.DataFrame:
    return finite(pl.DataFrame(rows, schema=schema, orient="row"))
