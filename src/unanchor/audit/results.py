"""What an audit found."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from unanchor.audit.gate import sentences
from unanchor.audit.gate.controls import MEANINGS
from unanchor.audit.gate.judging import judge_numbers
from unanchor.audit.gate.replies import AuditReplies
from unanchor.audit.gate.tables import CASES, FLIPS, NUMBERS, PROBES, Figures
from unanchor.results import finite
from unanchor.results.contents import RunData
from unanchor.stats import Verdict, worst_verdict

_CONTROLS = {"control": pl.String, "holds": pl.Boolean}
_CONTROLS |= dict.fromkeys(("meaning", "detail", "remedy"), pl.String)


class AuditResults:
    """The verdict and figures of an audit.

    Attributes:
        numbers: A row for each number and answer, the largest swing first.
        cases: A row for each of those and each case.
        probes: The mean answer, or the usual label, in each band of values.
        flips: For a label, how many cases changed from which to which.
        failed_controls: Each reason why the experiment may not have worked, with its remedy.
        next_step: What to do about the verdict. It is empty after a pass.
        collected: A sentence that says when the replies were collected.
        these_cases: Whether the verdict covers the given cases alone.
        limit: The limit as it is shown, such as "5%".
        warnings: What else to know before trusting the figures.
    """

    def __init__(self, folder: Path, contents: RunData) -> None:
        self.folder, self.name = folder, contents.about.name
        self.replies = replies = AuditReplies(contents)
        record = replies.record
        self.max_shift, self.these_cases = record.max_shift, record.these_cases
        self.limit = " or ".join({sentences.limit_of(record, a): None for a in replies.answers})
        self.judgements = judge_numbers(replies, record.numbers)
        failed = (each for judgement in self.judgements for each in judgement.failed_controls)
        self.failed_controls = list(dict.fromkeys(failed))
        self.next_step = sentences.next_step(self.judgements, record)
        self.collected = sentences.collected(replies)
        self.warnings = sentences.audit_warnings(replies, self.judgements)

        rows, shown = [], []
        for judgement in (j for j in self.judgements if j.number.depth != "screen"):
            for measurement in judgement.measurements:
                figures = Figures(replies, measurement)
                said = sentences.sentence(judgement, figures, record, contents.questions.height)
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
        return [*rows["sentence"], *sentences.screening_finding(self.judgements)]

    @property
    def controls(self) -> pl.DataFrame:
        """A row for each control that a pass must show. It is empty without a gate."""
        rows = []
        for control, meaning in MEANINGS.items() if self.verdict else ():
            failed = [each for each in self.failed_controls if each.control is control]
            detail = " ".join(each.detail for each in failed) or None
            remedy = " ".join(dict.fromkeys(each.remedy for each in failed)) or None
            rows.append((control.value, not failed, meaning, detail, remedy))
        return _frame(rows, _CONTROLS)

    @property
    def control_lines(self) -> list[str]:
        """`controls` as lines of text, for a test's output."""
        return [
            f"{control}: holds" if holds else f"{control}: does not hold. {detail} {remedy}"
            for control, holds, _, detail, remedy in self.controls.iter_rows()
        ]

    @property
    def complete(self) -> bool:
        """No call is left to make, and every case has its answers."""
        has_failed = (self.replies.contents.trials["status"] == "failed").any()
        has_more = self.replies.is_unfinished or any(each.next_look for each in self.judgements)
        is_unmeasured = self.numbers["swing"].has_nulls() or self.numbers["cases_missing"].sum()
        return not (has_failed or has_more or is_unmeasured)

    def to_dict(self) -> dict[str, Any]:
        """What `audit --json` prints."""
        return {
            "verdict": self.verdict,
            "max_shift": self.max_shift,
            "tolerance": self.replies.record.tolerance,
            "these_cases": self.these_cases,
            "findings": self.findings,
            "next_step": self.next_step,
            "collected": self.collected,
            "controls": self.controls.to_dicts(),
            "numbers": self.numbers.to_dicts(),
            "cases": self.cases.to_dicts(),
            "flips": self.flips.to_dicts(),
            "warnings": self.warnings,
        }

    def __repr__(self) -> str:
        return f"<AuditResults of {self.name!r}: {' '.join(self.findings)}>"


def _frame(rows: Sequence[Any], schema: Mapping[str, type[pl.DataType]]) -> pl.DataFrame:
    return finite(pl.DataFrame(rows, schema=schema, orient="row"))
