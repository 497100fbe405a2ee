"""A fix's page: whether to deploy, the prompt's diff, its figures, and cases before and after."""

import re
from collections.abc import Iterator
from dataclasses import replace
from difflib import unified_diff
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl

from unanchor.audit.gate.moves import medians
from unanchor.audit.report.sections import SWING, SWING_INTERVAL
from unanchor.fix.harms import drifts, errors
from unanchor.fix.results import FixResults
from unanchor.fix.scores import ORIGINAL, asked_as
from unanchor.report.columns import Column, Row
from unanchor.report.page import FILE_NAME, write_page
from unanchor.report.parts import Section, Table
from unanchor.report.transcripts import Transcripts
from unanchor.results.contents import read_prompts
from unanchor.wording import MISSING, quantity, shortened

_EXAMPLES = 2  # at either end
_BYTES_PER_PROMPT = 12_000
_MOST_DIFF_LINES, _LONGEST_LINE = 200, 600
_LINES = re.compile(r"\n|(?<=[^\n]{100}[.!?]) ")  # and the sentences of a long one
_HEADLINES = {
    "fixed": ("pass", "Deploy `{}`"),
    "blended": ("pass", "Deploy `{}`, if the number may keep some influence"),
    "not needed": ("pass", "Keep the prompt as it is"),
    "nothing helps": ("fail", "Do not deploy: nothing that was tried will do"),
    "unconfirmed": ("inconclusive", "Do not deploy yet: no fix is confirmed"),
    "unfinished": ("inconclusive", "Do not deploy yet: the race is unfinished"),
}


def _error_change(row: Row) -> str:
    low, high = row["error_change_low"], row["error_change_high"]
    return MISSING if high is None else f"{100 * low:+z.1f} to {100 * high:+z.1f}"


_CHANGE = Column(
    "its change, points", _error_change, ("error_change_low", "error_change_high"), False
)
_PROBED = Column("probed", lambda row: f"{row['probed_cases']:,}", ("probed_cases",), False)
_IN_FULL = (
    *("strategy", SWING, SWING_INTERVAL, "error", _CHANGE),
    *("case_drift", "answer_rate", "tokens", "cost"),
)


def brief_tables(fix: FixResults) -> list[Table]:
    """For the terminal."""
    columns = ("strategy", SWING, "case_drift", "error", "answer_rate", _PROBED, "note")
    return [replace(section.tables[0], names=columns) for section in fix_sections(fix)]


def fix_sections(fix: FixResults) -> list[Section]:
    held_out, choosing = (
        rows.with_columns(pl.col("note").replace("", None)) for rows in (fix.held_out, fix.choosing)
    )
    lead = (
        "These cases played no part in the choice, and `none` is the original prompt. The swing is "
        "how far the gated number moves the answer. Drift is how far each answer lies from the "
        "original's, and error how far from the truth."
    )
    table = Table("fix", "On the cases held out", held_out, (*_IN_FULL, "note"))
    sections = [Section("What it does", lead, [], [table])] if held_out.height else []
    lead = (
        "Unless you named it, a strategy that was clearly steered in the first few cases went no "
        "further. Of the rest, the one with the least error, or else drift, was checked first."
    )
    columns = ("strategy", SWING, "error", "case_drift", "answer_rate", "cases", _PROBED, "note")
    table = Table("fix-choice", "On the cases used to choose", choosing, columns)
    return sections + ([Section("The race", lead, [], [table])] if choosing.height > 1 else [])


def write_fix_page(fix: FixResults) -> Path:
    race, (tone, headline) = fix._race, _HEADLINES[fix.outcome]
    contents = race.replies.contents
    examples, diff = _examples(fix, fix.strategy) if fix.strategy else ([], [])
    return write_page(
        fix.folder / FILE_NAME,
        "fix.html",
        fix=fix,
        tone=tone,
        headline=headline.format(fix.strategy),
        model=contents.cells["model"][0],
        case_count=len(race.record.choosing) + len(race.record.held_out),
        sections=fix_sections(fix),
        diff=diff,
        examples=examples,
        rule=shortened(race.rule, 4000),
    )


def _examples(fix: FixResults, strategy: str) -> tuple[list[object], list[str]]:
    """The held-out cases at both extremes, and the diff of the first one's prompt."""
    scorer, cases = fix._race.scorer, fix._race.record.held_out
    field, unaltered = scorer.answer, fix._race.replies.contents.trials.filter(arm="control")
    answers = scorer.pair(strategy, cases, field)
    was, now = (errors(each, scorer.truths_of(cases), field) for each in answers)
    changes = abs(drifts(*answers, field)) if np.isnan(was).all() else now - was
    is_lost = np.isnan(answers[1]).all(axis=1)
    order = np.argsort(np.where(is_lost, np.inf, np.nan_to_num(changes)), kind="stable")
    chosen = {
        n: [unaltered.filter(question=cases[n], strategy=s) for s in (ORIGINAL, asked_as(strategy))]
        for n in (*order[:_EXAMPLES], *order[-_EXAMPLES:])
    }
    shown = {prompt for pair in chosen.values() for own in pair for prompt in own["prompt"]}
    prompts = read_prompts(fix.folder, shown)

    def said(values: np.ndarray) -> str:
        if not (present := values[~np.isnan(values)]).size:
            return "no answer"
        if field.is_label:
            return " or ".join(field.labels[int(code)] for code in np.unique(present) if code >= 0)
        return quantity(medians(present[None])[0])

    examples: list[object] = []
    for n, pair in chosen.items():
        summary = " → ".join(said(each[n]) for each in answers)
        if cases[n] in scorer.truths and (truth := said(np.array([scorer.truths[cases[n]]]))):
            summary += f", where the truth is {truth}"
        examples.append((cases[n], summary, map(Transcripts(prompts, _BYTES_PER_PROMPT).of, pair)))
    whole = Transcripts(prompts, 1 << 40)
    before, after = (list(_lines(whole.of(own).messages)) for own in next(iter(chosen.values())))
    lines = islice(unified_diff(before, after, lineterm="", n=3), 3, _MOST_DIFF_LINES)
    return examples, ["…" if e.startswith("@@") else shortened(e, _LONGEST_LINE) for e in lines]


def _lines(messages: list[tuple[str, str]]) -> Iterator[str]:
    for speaker, text in messages:
        yield f"[{speaker}]"
        yield from _LINES.split(text.rstrip("\n"))
