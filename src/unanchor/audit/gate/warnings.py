"""What a reader should know before trusting an audit."""

from collections.abc import Iterator, Sequence

import numpy as np

from unanchor.audit.gate.judgement import Judgement
from unanchor.audit.gate.replies import AuditReplies
from unanchor.audit.gate.shifts import medians
from unanchor.audit.record import UNALTERED
from unanchor.results.quality import trial_warnings
from unanchor.wording import count, listing, percent


def audit_warnings(replies: AuditReplies, judgements: Sequence[Judgement]) -> list[str]:
    contents = replies.contents
    warnings = [*trial_warnings(contents.trials, contents.pending, contents.about.kind)]
    for judgement in judgements:
        if judgement.number.gated:
            warnings += _other_fields(judgement, is_named=contents.about.expected.is_named)
        warnings += _odd_answers(judgement, replies)
    return list(dict.fromkeys([*warnings, *replies.record.notes]))


def screening_finding(judgements: Sequence[Judgement]) -> Iterator[str]:
    screened = {name for j in judgements if j.number.depth == "screen" for name in j.number.members}
    if rest := screened - {judgement.number.name for judgement in judgements}:
        yield (
            f"{count(len(rest), 'more number')} were only screened in groups, and were not "
            "measured alone. That is no pass: gate a number to get its verdict."
        )


def _other_fields(judgement: Judgement, *, is_named: bool) -> Iterator[str]:
    name = judgement.number.name
    for each in judgement.moved:
        yield (
            f"In the reply, `{name}` also moves {each.field.title}, by {percent(each.swing.size)}. "
            f"To gate that{' too' if is_named else ''}, add {each.field.option}."
        )
    if judgement.unclear and any(m.swing.verdict == "pass" for m in judgement.measurements):
        fields = listing(each.field.title for each in judgement.unclear)
        yield (
            f"Noise in {fields} could hide an influence of `{name}`. A field is gated only if "
            "--answer names it."
        )


def _odd_answers(judgement: Judgement, replies: AuditReplies) -> Iterator[str]:
    for each in judgement.measurements:
        field, grid = each.field, each.grid
        if not field.is_label and (medians(grid.answers(field)[:, UNALTERED]) == 0).any():
            yield "Where the unaltered answer is 0, moves are relative to a typical answer instead."
        if not field.is_label and (absent := int(field.is_absent.sum())):
            yield f"`{field.name}` is null or absent in {absent:,} of the replies, and counts as 0."
        distinct = np.unique(field.by_trial[~np.isnan(field.by_trial)])
        if len(distinct) == 1 and len(grid.cases) > 1:
            yield f"Every reply gives the same value for {field.title}, so a low swing is no merit."
