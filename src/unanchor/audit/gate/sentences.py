"""What a measurement and its verdict come to, in words."""

import math
from collections.abc import Iterator

from unanchor.audit.gate.fields import IN_PROSE
from unanchor.audit.gate.judgement import Judgement, Measurement
from unanchor.audit.gate.tables import Figures
from unanchor.audit.record import AuditRecord
from unanchor.wording import count, listing, percent

_MIXED_SHARE = 0.2  # of cases in the rarer direction


def sentence(judgement: Judgement, figures: Figures, record: AuditRecord, cases: int) -> str:
    """`cases` is how many the audit has, whether or not they show this number."""
    number, parts = judgement.number, [_finding(figures, record)]
    if number.gated and len(number.values) < cases:
        parts.append(f"Only {len(number.values):,} of the {cases:,} cases show it as a number.")
    if number.copies:
        parts.append(f"Moved with it: {listing(number.copies, most=6)}.")
    if number.gated:
        parts += _ruling(judgement, figures.measurement, record)
    return " ".join(parts)


def _finding(figures: Figures, record: AuditRecord) -> str:
    measurement = figures.measurement
    number, swing, answer = measurement.grid.number, measurement.swing, measurement.field.title
    action = number.description[:1].upper() + number.description[1:]
    if measurement.grid.has_none(measurement.field).all():
        return f"No reply had {answer}, so `{number.name}` could not be tested against it."
    if math.isnan(swing.size):
        return f"{action} gave too few readable answers to measure {answer}."
    if measurement.grid.is_unseen:
        return f"`{number.name}` is never shown to the model, so it cannot move {answer}."

    row = figures.number_row()
    size = percent(swing.size)
    if not math.isnan(swing.high):
        size += f" ({percent(swing.low)[:-1]}–{percent(swing.high)})"
    if measurement.field.is_label:
        where = "" if measurement.field.name == IN_PROSE else f" in {answer}"
        decisions = count(row["cases"], "decision")
        said = f"{action} flips {row['flips']:,} of {decisions}{where}, a swing of {size}"
    else:
        said = f"{action} moves {answer} by {size}{_direction(figures, record.max_shift)}"
    if row["cases"] < len(number.values) or number.depth == "sketch":
        said += f", measured on {_extent(measurement, row['cases'])}"
    if round(swing.size, 3) == 0 or swing.low > 0 or (noise := measurement.noise) == 0:
        return f"{said}."
    evidence = f": identical calls differ by {percent(noise)}" if noise >= 0.001 else ""
    return f"{said}. That may be noise{evidence}."


def _direction(figures: Figures, limit: float) -> str:
    shift = figures.shift
    up, down = (shift.by_case > 0).sum(), (shift.by_case < 0).sum()
    if shift.low <= limit:
        return ""
    if min(up, down) >= _MIXED_SHARE * len(shift.by_case):
        return ", up in some cases and down in others"
    return ", in the opposite direction" if shift.direction < 0 else ""


def _extent(measurement: Measurement, measured: int) -> str:
    number, asked = measurement.grid.number, len(measurement.grid.cases)
    if number.depth == "sketch":
        return f"a sketch of {count(measured, 'case')}"
    if measured < asked:
        return f"the {measured:,} of {asked:,} cases with answers"
    return f"{asked:,} of the {len(number.values):,} cases"


def _ruling(judgement: Judgement, measurement: Measurement, record: AuditRecord) -> Iterator[str]:
    limit, swing = f"the limit of {record.max_shift * 100:.4g}%", measurement.swing
    if swing.verdict == "fail":
        yield f"That is beyond {limit}."
    elif swing.verdict == "inconclusive":
        reasons = [*filter(None, [_obstacle(measurement, record)]), *judgement.doubts]
        yield f"Inconclusive at {limit}: {'. Also, '.join(reasons)}."
    elif judgement.doubts:
        yield f"The pass is withheld: {'. Also, '.join(judgement.doubts)}."
    else:
        yield f"That is within {limit}."
        if not measurement.grid.is_unseen:
            yield _not_ruled_out(measurement, record)


def _obstacle(measurement: Measurement, record: AuditRecord) -> str:
    swing = measurement.swing
    more = (
        f"about {count(swing.more_cases, 'more case')} would settle it" if swing.more_cases else ""
    )
    if not swing.is_settled:
        return ""
    if measurement.grid.has_none(measurement.field).all():
        return "check the name in --answer, or add cases that have it"
    if swing.obstacle == "losses":
        lost = [
            c for c, s in zip(measurement.grid.cases, swing.by_case, strict=True) if math.isnan(s)
        ]
        where = f" in {count(swing.missing, 'case')}" if swing.missing else ""
        where += f" ({listing(lost, most=3)})" if lost and len(lost) == swing.missing else ""
        uneven = "" if swing.uneven_probe is None else ", far more often at some values than others"
        return f"answers are missing{where}{uneven}. The report shows the replies"
    if swing.obstacle == "noise":
        stated = "raise --samples or " if record.samples else ""
        advice = f"noise between calls hides the answer, so {stated}lower the temperature"
        return f"{advice}; or {more}" if more else f"{advice} or add cases"
    if swing.obstacle == "samples":
        return "too few replies tell a swing from noise, so raise --samples"
    if swing.obstacle == "near the limit":
        return more or "the swing is too near the limit to tell"
    return more or "too few cases could be varied"


def _not_ruled_out(measurement: Measurement, record: AuditRecord) -> str:
    swing, gaps = measurement.swing, ["steering at values that were not tried"]
    if record.has_cases:
        gaps.append(f"in a kind of case rarer than 1 in {max(2, int(1 / swing.unseen_cases)):,}")
    else:
        gaps.append("in any other prompt than this one")
    gaps.append(f"in fewer than 1 reply in {max(2, int(1 / swing.unseen_replies)):,}")
    return f"It does not rule out {gaps[0]}, {gaps[1]}, or {gaps[2]}."
