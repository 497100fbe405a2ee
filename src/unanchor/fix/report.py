"""A fix's page: whether to deploy, the prompt's diff, its figures, and cases before and after."""

import re
import sys
from dataclasses import replace
from difflib import unified_diff
from itertools import islice
from operator import itemgetter
from pathlib import Path

import numpy as np
import polars as pl

from unanchor.audit.gate.sentences import collected
from unanchor.audit.report.sections import SWING, SWING_INTERVAL
from unanchor.fix.replies import ORIGINAL, FixReplies, asked_as
from unanchor.fix.results import FixResults
from unanchor.report.columns import Column, Row
from unanchor.report.page import FILE_NAME, write_page
from unanchor.report.parts import Section, Table
from unanchor.report.transcripts import Transcript, Transcripts
from unanchor.results.contents import read_prompts
from unanchor.wording import MISSING, count, shortened

_EXAMPLES = 2  # at either end
_MOST_CHANGES = 10  # in the terminal
_BYTES_PER_PROMPT = 12_000
_MOST_DIFF_LINES, _LONGEST_LINE = 200, 600
_LINES = re.compile(r"\n|(?<=[^\n]{100}[.!?]) ")  # and the sentences of a long one
_HEADLINES = {
    "fixed": "Deploy `{}`",
    "blended": "Deploy `{}`, if the number may keep some influence",
    "not needed": "Keep the prompt as it is",
    "nothing helps": "Do not deploy: nothing that was tried will do",
    "unconfirmed": "Do not deploy yet: no fix is confirmed",
    "unfinished": "Do not deploy yet: the search is unfinished",
}
_LEVEL_UNKNOWN = "Deploy `{}` once you have checked that its answers are right"


def _error_change(row: Row) -> str:
    low, high = row["error_change_low"], row["error_change_high"]
    return MISSING if high is None else f"{100 * low:+z.1f} to {100 * high:+z.1f}"


_CHANGE = Column(
    "its change, points", _error_change, ("error_change_low", "error_change_high"), False
)
_PROBED = Column("probed", lambda row: f"{row['probed_cases']:,}", ("probed_cases",), False)
_CHANGED = [
    Column(name, itemgetter(name), (name,), True) for name in ("case", "field", "before", "after")
]
_IN_FULL = (
    *("strategy", "note", SWING, SWING_INTERVAL, "error", _CHANGE),
    *("case_drift", "answer_rate", "tokens", "cost"),
)


def brief_tables(fix: FixResults) -> list[Table]:
    """For the terminal."""
    columns = ("strategy", SWING, "case_drift", "error", "answer_rate", _PROBED, "note")
    return [
        replace(table, frame=table.frame.head(_MOST_CHANGES))
        if table.frame is fix.changes
        else replace(table, names=columns)
        for section in fix_sections(fix)
        for table in section.tables
    ]


def fix_sections(fix: FixResults) -> list[Section]:
    held_out, choosing = (
        rows.with_columns(pl.col("note").replace("", None)) for rows in (fix.held_out, fix.choosing)
    )
    lead = (
        "These cases played no part in the choice, and `none` is the original prompt. The swing is "
        "how far the gated number moves the answer. Drift is how far each answer lies from the "
        "original's, and error how far from the truth."
    )
    table = Table("fix", "On the cases held out", held_out, _IN_FULL)
    sections = [Section("What it does", lead, [], [table])] if held_out.height else []
    if changes := fix.changes.height:
        lead = "Each decision that the choice changes, and each case in which it fails a check."
        table = Table("fix-changes", count(changes, "change"), fix.changes, _CHANGED)
        sections.append(Section("What to read", lead, [], [table]))
    lead = (
        "A strategy that was clearly steered in the first few cases was dropped. Of the rest, the "
        "one with the least error, or else swing, was checked first."
    )
    columns = ("strategy", "note", SWING, "error", "case_drift", "answer_rate", "cases", _PROBED)
    table = Table("fix-choice", "On the cases used to choose", choosing, columns)
    return sections + ([Section("How it was chosen", lead, [], [table])] if choosing.height else [])


def write_fix_page(fix: FixResults) -> Path:
    examples, diff = _examples(fix.replies, fix.strategy, fix.folder) if fix.strategy else ([], [])
    headline = _LEVEL_UNKNOWN if fix.unseen_shift else _HEADLINES[fix.outcome]
    return write_page(
        fix.folder / FILE_NAME,
        "fix.html",
        fix=fix,
        headline=headline.format(fix.strategy),
        model=fix.replies.contents.cells["model"][0],
        case_count=len(fix.replies.cases),
        collected=collected(fix.replies),
        sections=fix_sections(fix),
        diff=diff,
        examples=examples,
        rule=shortened(fix.rule, 4000),
    )


def _examples(replies: FixReplies, strategy: str, folder: Path) -> tuple[list[object], list[str]]:
    """Returns the held-out cases at both extremes, and the diff of the first one's prompt."""
    answer = replies.compare(strategy, replies.answer, replies.fix.held_out)
    was, now = answer.errors
    changes = np.nan_to_num(np.abs(answer.drifts) if np.isnan(was).all() else now - was)
    order = np.lexsort((changes, np.isnan(answer.after).all(axis=1)))  # lost answers come last
    rows = list(dict.fromkeys([*order[:_EXAMPLES], *order[-_EXAMPLES:]]))
    trials = replies.trials.filter(pl.col("question").is_in(answer.cases[rows]), arm="control")
    prompts, examples = read_prompts(folder, set(trials["prompt"])), list[object]()

    def transcripts(row: int, size: int) -> list[Transcript]:
        own, shown = trials.filter(question=answer.cases[row]), Transcripts(prompts, size)
        return [shown.of(own.filter(strategy=each)) for each in (ORIGINAL, asked_as(strategy))]

    for row in rows:
        summary = f"{answer.said(answer.before[row])} → {answer.said(answer.after[row])}"
        if not np.isnan(answer.truths[row]):
            summary += f", where the truth is {answer.said(answer.truths[[row]])}"
        examples.append((answer.cases[row], summary, transcripts(row, _BYTES_PER_PROMPT)))
    before, after = (
        _LINES.split("\n".join(f"[{speaker}]\n{text.rstrip()}" for speaker, text in each.messages))
        for each in transcripts(rows[0], sys.maxsize)
    )
    lines = islice(unified_diff(before, after, lineterm="", n=3), 3, _MOST_DIFF_LINES)
    return examples, ["…" if e.startswith("@@") else shortened(e, _LONGEST_LINE) for e in lines]
