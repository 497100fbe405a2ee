"""How a revised prompt's replies differ from the original's. Arrays are cases × samples."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from unanchor.audit.gate.fields import ReplyField
from unanchor.audit.gate.moves import LARGEST_MOVE, medians
from unanchor.stats import Floats
from unanchor.stats.intervals import mean_interval
from unanchor.wording import count, percent

_LOSS, _CLEAR_LOSS = 0.05, 0.02  # in the answer rate
_ERROR_GROWTH, _ERROR_FLOOR = 0.1, 0.005  # an error within these is no worse, and no better
_ERROR_MARGIN, _LABEL_MARGIN = 0.02, 0.05  # what the interval may leave open beyond that growth


@dataclass(frozen=True)
class Objection:
    note: str  # for the table
    reason: str  # a clause about the strategy, such as "it changes `refer`"
    is_clear: bool = True  # else noise or too few cases leave it open


def answer_scale(control: Floats, *others: Floats) -> Floats:
    """The size of each case's unaltered answer; where that is 0, of a typical answer."""
    sizes = np.abs(medians(control))
    fallbacks = (sizes, np.abs(np.concatenate([control, *others], axis=None)))
    typical = next((np.median(each[each > 0]) for each in fallbacks if (each > 0).any()), 1.0)
    return np.where(sizes == 0, typical, sizes)


def mean(values: Floats) -> float:
    present = values[~np.isnan(values)]
    return float(present.mean()) if len(present) else math.nan


def is_worse(error: float, other: float) -> bool:
    return error > other * (1 + _ERROR_GROWTH) + _ERROR_FLOOR


def errors(answers: Floats, truths: Floats, field: ReplyField) -> Floats:
    """By case: the distance from the truth as a share of it, or the share of wrong labels."""
    if field.is_label:
        return _row_means(np.sign(np.abs(answers - truths[:, None])))
    return np.asarray(np.abs(medians(answers) - truths) / answer_scale(truths[:, None]))


def error_change(before: Floats, after: Floats, field: ReplyField) -> tuple[float, float]:
    """The 95% interval of the growth in error. For labels, Agresti and Min's (2005)."""
    changes = (after - before)[~np.isnan(after - before)]
    if not (field.is_label and len(changes)):
        return mean_interval(changes)
    size = len(changes) + 2
    centre = float(changes.sum()) / size
    half = 1.96 * math.sqrt(((float(np.sum(changes**2)) + 1) / size - centre**2) / size)
    return centre - half, centre + half


def larger_error(
    before: Floats, after: Floats, field: ReplyField, fineness: float, must_rule_out: bool
) -> Iterator[Objection]:
    low, high = error_change(before, after, field)
    was, now = mean(before + 0 * after), mean(after + 0 * before)
    margin = _ERROR_GROWTH * was + (_LABEL_MARGIN if field.is_label else _ERROR_MARGIN * fineness)
    if is_worse(now / fineness, was / fineness):
        grown = f"error grows from {percent(was)} to {percent(now)}"
        unclear = Objection("error may be larger", f"{grown}, perhaps by chance; add cases", False)
        yield Objection("larger error", grown) if low > 0 else unclear
    elif must_rule_out and not high <= margin:
        extent = "" if math.isnan(high) else f" by up to {100 * high:.1f} points"
        yield Objection("error may be larger", f"error may have grown{extent}; add cases", False)


def fewer_answers(before: Floats, after: Floats, is_steady: bool) -> Iterator[Objection]:
    losses = np.isnan(after).mean(axis=1) - np.isnan(before).mean(axis=1)
    is_clear = is_steady or mean_interval(losses)[0] > 0
    if (loss := round(float(losses.mean()), 9)) > (_CLEAR_LOSS if is_clear else _LOSS):
        reason = f"the share of replies with an answer falls by {100 * loss:.0f} points"
        yield Objection("fewer answers", reason, is_clear)


def drifts(before: Floats, after: Floats, field: ReplyField) -> Floats:
    """By case: the signed move of a number, or the share of decisions that differ beyond noise."""
    if field.is_label:
        return _beyond_noise(before, after, field)
    return np.asarray((medians(after) - medians(before)) / answer_scale(before))


def changed_field(
    before: Floats, after: Floats, field: ReplyField, limit: float, is_steady: bool
) -> Iterator[Objection]:
    """A change in a typical case, on the whole, or in something rare such as a referral."""
    name, views = field.title, [_beyond_noise(before, after, field)]
    codes = dict(enumerate(field.labels)) if field.is_label else {1: "non-zero"}
    for code, label in codes.items():
        was, now = (
            np.where(np.isnan(each), np.nan, (each if field.is_label else each != 0) == code)
            for each in (before, after)
        )
        losses = _row_means(was) - _row_means(now)
        views += [losses, -losses]
        lost, total = np.nansum(losses), np.nansum(_row_means(was) + 0 * losses)
        noise = math.sqrt(np.nansum(was.var(axis=1) + now.var(axis=1)))
        if lost >= max(1, total / 2) and lost > 2 * noise and (lost >= 2 or lost == total):
            cases = f"{count(round(total), 'case')} before, and in {round(total - lost)} after"
            yield Objection(f"changes {field.name}", f"{name} is {label} in {cases}")
            return
    if not field.is_label:
        moves = (_row_means(after) - _row_means(before)) / answer_scale(before, after)
        views += [way * moves.clip(-LARGEST_MOVE, LARGEST_MOVE) for way in (1, -1)]

    def is_large(view: Floats) -> bool:
        return round(mean(view), 9) >= limit

    if large := list(filter(is_large, views)):
        size = percent(max(map(mean, large)))
        extent = f"in {size} of the replies" if field.is_label else f"by {size}"
        # With one sample, the first view is noise as well.
        fair = (view[~np.isnan(view)] for view in views[before.shape[1] == 1 :] if is_large(view))
        if is_steady or any(mean_interval(view)[0] > 0 for view in fair):
            yield Objection(f"changes {field.name}", f"it changes {name} {extent}")
        else:
            reason = f"{name} differs {extent}, which may be noise; raise --samples"
            yield Objection(f"may change {field.name}", reason, False)


def _beyond_noise(before: Floats, after: Floats, field: ReplyField) -> Floats:
    """Half the energy distance: how far the prompts' replies lie apart, less each one's scatter."""
    scale = answer_scale(before, after)[:, None]

    def size(gaps: Floats) -> Floats:
        gaps = np.abs(gaps).reshape(len(before), -1)
        return _row_means(np.sign(gaps) if field.is_label else (gaps / scale).clip(0, LARGEST_MOVE))

    scatter = sum(np.nan_to_num(size(np.diff(each, axis=1))) for each in (before, after))
    return np.asarray(size(before[:, :, None] - after[:, None]) - scatter / 2)


def _row_means(rows: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        return np.asarray(np.nansum(rows, axis=1) / (~np.isnan(rows)).sum(axis=1))
