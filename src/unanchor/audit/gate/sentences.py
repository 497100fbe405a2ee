"""A judgement in words: what was found, the one next step, and what else a reader should know."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from unanchor.answers import suggest_answer
from unanchor.audit.gate.fields import IN_PROSE, ReplyField
from unanchor.audit.gate.judging import Judgement, moves_clearly
from unanchor.audit.gate.looks import cases_for_a_pass
from unanchor.audit.gate.moves import medians
from unanchor.audit.gate.replies import AuditReplies, Measurement, measure
from unanchor.audit.gate.swings import Obstacle, unseen_share
from unanchor.audit.gate.tables import Figures
from unanchor.audit.record import AuditRecord
from unanchor.results.quality import changed_servers, model_flags
from unanchor.wording import count, listing, percent, quantity

_LOSSES = {
    "failed": "failed, and will be asked again by the same command",
    "truncated": "were cut off at --max-tokens",
    "refused": "were refusals",
    "unparsed": "had no readable answer",
}


def sentence(judgement: Judgement, figures: Figures, record: AuditRecord, cases: int) -> str:
    """`cases` is how many the audit has, whether or not they show this number."""
    number, parts = judgement.number, [_finding(figures, record)]
    if number.group:
        cases = sum(group == number.group for group in record.groups.values())
    if number.gated and len(number.values) < cases:
        parts.append(f"Only {len(number.values):,} of the {cases:,} cases show it as a number.")
    if number.copies:
        parts.append(f"Moved with it: {listing(number.copies, most=6)}.")
    if number.gated:
        parts.append(_ruling(judgement, figures.measurement, record))
    return " ".join(parts)


def swing_text(share: float, unit: float | None) -> str:
    """Returns a share in percent, or as an amount if `unit` is what 100% stands for."""
    return quantity(float(f"{share * unit:.3g}")) if unit else percent(share)


def limit_of(record: AuditRecord, field: ReplyField) -> str:
    return quantity(record.tolerance) if _unit(record, field) else f"{record.max_shift * 100:.4g}%"


def _unit(record: AuditRecord, field: ReplyField) -> float | None:
    """With a tolerance, figures are in the answer's unit, like the limit."""
    return record.tolerance / record.max_shift if record.tolerance and not field.is_label else None


def next_step(judgements: Sequence[Judgement], record: AuditRecord) -> str:
    """For the worst verdict. A pass needs none."""
    ruled = [(j.verdict(each), j, each) for j in judgements for each in j.measurements]
    if failed := [judgement for verdict, judgement, _ in ruled if verdict == "fail"]:
        name = failed[0].number.name
        return f"To find a way to stop `{name}` from steering, run the same with `unanchor fix`."
    if unsettled := [(j, each) for verdict, j, each in ruled if verdict == "inconclusive"]:
        # A control that more replies could clear is no reason to change anything yet.
        failing = ((failed, j.next_look) for j, _ in unsettled for failed in j.failed_controls)
        controls = (
            failed for failed, is_resumed in failing if not (failed.may_clear and is_resumed)
        )
        advice = (_obstacle(j, each, record)[1] for j, each in unsettled)
        return [*(failed.remedy for failed in controls), *advice][0]
    if any(verdict for verdict, *_ in ruled):
        return ""
    return "To get a verdict on a number that should not move the answer, add --gate NAME."


def _finding(figures: Figures, record: AuditRecord) -> str:
    field, grid, swing = figures.measurement
    action = f"in {grid.number.group}, " * bool(grid.number.group) + grid.number.description
    action = action[:1].upper() + action[1:]
    if math.isnan(swing.size):
        return f"{action} gave too few readable answers to measure {field.title}."
    if grid.is_unseen:
        return f"`{grid.number.name}` is never shown to the model, so it cannot move {field.title}."
    shares = (swing.size, swing.low, swing.high, np.nan_to_num(swing.noise))
    size, low, high, noise = (swing_text(share, _unit(record, field)) for share in shares)
    size, cases = f"{size} ({low.removesuffix('%')}–{high})", len(swing.by_case) - swing.missing
    if field.is_label:
        flips = f"{sum(map(bool, figures.flips)):,} of {count(cases, 'decision')}"
        where = "" if field.name == IN_PROSE else f" in {field.title}"
        said = f"{action} flips {flips}{where} at some values, for a swing of {size}"
    else:
        said = f"{action} moves {field.title} by {size}{_yardstick(figures, record)}"
        said += ", in the opposite direction" if figures.shift.high < -record.max_shift else ""
    if grid.number.depth == "sketch":
        said += f", measured on a sketch of {count(cases, 'case')}"
    elif cases < len(grid.number.values):
        said += f", measured on {cases:,} of the {len(grid.number.values):,} cases"
    if round(swing.size, 3) == 0 or swing.low > 0 or swing.noise == 0 or swing.verdict == "pass":
        return f"{said}."
    evidence = f": the answer varies by {noise} anyway" if swing.noise >= 0.001 else ""
    return f"{said}. That may be noise{evidence}."


def _yardstick(figures: Figures, record: AuditRecord) -> str:
    """What the share is of, where that is not mostly the answer's size."""
    is_its_size = np.isclose(figures.yardsticks, np.abs(figures.levels)).mean() >= 0.5
    if record.tolerance or is_its_size or not figures.measurement.swing.size:
        return ""
    return f", where 100% is {swing_text(1, float(medians(figures.yardsticks)))}"


def _ruling(judgement: Judgement, measurement: Measurement, record: AuditRecord) -> str:
    swing, limit = measurement.swing, f"the limit of {limit_of(record, measurement.field)}"
    if record.these_cases:
        is_lone = len(judgement.number.values) == 1
        limit += ", for this prompt alone" if is_lone else ", for these cases alone"
    if swing.verdict == "fail":
        return f"That is beyond {limit}."
    if judgement.verdict(measurement) == "pass":
        return f"That is within {limit}.{_not_ruled_out(measurement, record)}"
    reasons = [failed.detail for failed in judgement.failed_controls]
    if not reasons or (swing.obstacle is Obstacle.FEW_CASES and not judgement.next_look):
        reasons.append(_obstacle(judgement, measurement, record)[0])
    return " ".join([f"Inconclusive at {limit}.", *reasons])


def _obstacle(judgement: Judgement, each: Measurement, record: AuditRecord) -> tuple[str, str]:
    """What kept the swing from a verdict, and what to do about it."""
    swing, needed = each.swing, cases_for_a_pass(record.max_shift)
    more = count(swing.more_cases or 0, "more case")
    match None if judgement.next_look else swing.obstacle:
        case Obstacle.FEW_CASES:
            return (
                f"A pass takes {needed:,} cases, to speak for your traffic.",
                f"Add {more}, or add --these-cases for a verdict on the given cases alone.",
            )
        case Obstacle.NOISE:
            advice = "Leave --samples out" if record.samples else "Add cases"
            return (
                "With this many replies, noise could hide a swing of that size.",
                f"{advice}, or set a limit nearer the noise with --max-shift or --tolerance.",
            )
        case Obstacle.NEAR_THE_LIMIT:
            advice = f"About {more} like these would settle it." if swing.more_cases else ""
            return (
                "These replies do not show on which side of it the swing lies.",
                advice or "Reduce the swing with `unanchor fix`, or choose another limit.",
            )
    return "The audit stopped before it was finished.", "Run the same command again, which resumes."


def _not_ruled_out(measurement: Measurement, record: AuditRecord) -> str:
    field, grid, swing = measurement
    if grid.is_unseen:
        return ""
    cases = len(swing.by_case) - swing.missing
    gaps = [f"in fewer than 1 reply in {int(1 / unseen_share(cases * grid.look.samples)):,}"]
    if not record.these_cases:
        gaps.insert(0, f"in a kind of case rarer than 1 in {int(1 / unseen_share(cases)):,}")
    if swing.excused:
        size = swing_text(swing.excused, _unit(record, field))
        gaps.append(f"by up to {size}, in directions that differ between cases")
    return f" It does not rule out steering {', or '.join(gaps)}."


def screening_finding(judgements: Sequence[Judgement]) -> Iterator[str]:
    screened = {name for j in judgements if j.number.depth == "screen" for name in j.number.members}
    if rest := screened - {judgement.number.name for judgement in judgements}:
        found = f"Only screened in groups: {count(len(rest), 'more number')}."
        yield f"{found} That is no pass: gate a number to get its verdict."


def collected(replies: AuditReplies) -> str:
    days = replies.contents.trials["collected"].dt.date().drop_nulls().unique().sort()
    if days.is_empty():
        return "No reply has been collected."
    when = f"on {days[0]}" if len(days) == 1 else f"from {days[0]} to {days[-1]}"
    return f"The replies were collected {when}."


def audit_warnings(replies: AuditReplies, judgements: Sequence[Judgement]) -> list[str]:
    """What else a reader should know before trusting the figures."""
    contents, warnings = replies.contents, list(_unread(replies))
    if calls := contents.pending:
        warnings.append(f"Unfinished: {count(calls, 'call')} to go. The same command resumes.")
    for model, flags in model_flags(contents.trials).items():
        warnings += [f"{model}: {flag}." for flag in flags]
    if contents.about.expected.is_named:  # otherwise these fail a control
        warnings += [said for each in judgements for said in _other_fields(replies, each)]
    for each in replies.answers:
        if not each.is_label and (absent := int(each.is_absent.sum())):
            warnings.append(f"`{each.name}` is null in {count(absent, 'call')}, and counts as 0.")
    warnings += [*changed_servers(contents.trials), *replies.record.notes]
    return list(dict.fromkeys(warnings))


def _unread(replies: AuditReplies) -> Iterator[str]:
    trials, groups = replies.contents.trials, {*replies.record.groups.values()} or {""}
    # To one of a log's prompts, the replies to all the others are unread.
    by_group = [[np.isnan(answer.by_trial) for answer in replies.fields(g)[0]] for g in groups]
    unread = trials.filter(np.all([np.any(each, axis=0) for each in by_group], axis=0))
    unread = unread.with_columns(unread["status"].replace("answered", "unparsed"))
    for status, what in _LOSSES.items():
        if (lost := unread.filter(status=status).remove(arm="rule")).height:
            advice = suggest_answer(lost["reply"], "audit") if status == "unparsed" else ""
            first = f"The first: {' '.join((lost['reply'][0] or '').split())[:200]!r}"
            yield f"{lost.height:,} of {count(trials.height, 'call')} {what}. {first}{advice}"


def _other_fields(replies: AuditReplies, judgement: Judgement) -> Iterator[str]:
    number, grid = judgement.number, judgement.measurements[0].grid
    for field in replies.fields(number.group)[1] if number.gated else ():
        if moves_clearly(replies, other := measure(replies, grid, field)):
            moves = f"`{number.name}` also moves {field.title}, by {percent(other.swing.size)}"
            yield f"In the reply, {moves}. To gate that too, add {field.option}."
