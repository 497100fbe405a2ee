"""Turns answers into moves: shares of a yardstick, which can be averaged over cases.

Answers are cases × probes × samples × items, with NaN for one that was not read. Only an answer
such as `lines[*].amount` has more than one item. Probe 0 is the number's own value.
"""

from typing import NamedTuple

import numpy as np

from unanchor.stats import Floats

LARGEST_MOVE = 1.5  # what one reply counts for at most, so that one slip cannot decide a verdict
# A rounding error is under this share of the largest answer, and under the second figure.
_DUST, _LARGEST_DUST = 1e-9, 1e-6
_MOST_LABELS = 8  # rarer ones count as one


class Moves(NamedTuple):
    """Cases × probes × samples × coordinates, where a coordinate is an item or a label."""

    own: Floats  # on coordinates that mean something within a case
    common: Floats  # on coordinates that mean the same in every case
    items: Floats  # by case: how many items its answer has


def present(answers: Floats) -> Floats:
    return np.asarray(answers[~np.isnan(answers)])


def medians(rows: Floats) -> Floats:
    """The medians along the last axis, without NaNs. `nanmedian` is slow, and warns of no data."""
    ordered, counts = np.sort(rows), (~np.isnan(rows)).sum(axis=-1, keepdims=True)
    lower, upper = (np.take_along_axis(ordered, n, -1) for n in ((counts - 1) // 2, counts // 2))
    return np.asarray(lower / 2 + upper / 2)[..., 0]


def levels_of(answers: Floats) -> Floats:
    """Cases × items: the middle answer of all the probes, so that no probe is favoured."""
    by_item = np.moveaxis(answers, 3, 1)
    return medians(by_item.reshape(*by_item.shape[:2], -1))


def without_dust(answers: Floats) -> Floats:
    """Rounds away the errors of floating-point arithmetic, which are no moves."""
    step = min(_DUST * np.abs(present(levels_of(answers))).max(initial=0), _LARGEST_DUST)
    return np.asarray(np.round(answers / step) * step) if step else answers


def yardsticks(answers: Floats, values: Floats, widening: float = 1) -> Floats:
    """Cases × items: the smaller of the answer's size and the spread of the unaltered answers.

    `values` are the number's, as cases × probes × samples. `widening` multiplies the spread.
    """
    answers = without_dust(answers)
    levels, unaltered = levels_of(answers), present(answers[:, 0])
    sizes, all_sizes = np.abs(levels), np.abs(answers[np.abs(answers) > 0])
    if not (present(sizes) > 0).all():  # where 0 is an answer, a small one is no yardstick either
        sizes = np.fmax(sizes, all_sizes.mean() if len(all_sizes) else 1)
    has_spread = len(answers) > 1 and len(unaltered)
    if has_spread and (spread := widening * np.ptp(np.quantile(unaltered, [0.05, 0.95]))):
        return np.asarray(np.fmin(np.where((levels < 0).any(), np.inf, sizes), spread))
    # With no spread, an answer among the number's own values, such as a year, takes theirs.
    lowest, highest = (end(values, axis=(1, 2))[:, None] for end in (np.min, np.max))
    is_among = (lowest <= levels) & (levels <= highest) & (lowest < highest)
    return np.asarray(np.where(is_among, np.minimum(sizes, highest - lowest), sizes))


def number_moves(answers: Floats, sizes: Floats) -> Moves:
    """`sizes` are the yardsticks. An item that a case does not have never moves."""
    answers = without_dust(answers)
    moves = (answers - levels_of(answers)[:, None, None]) / sizes[:, None, None]
    is_lost = np.isnan(answers).all(axis=3, keepdims=True)
    own = np.where(is_lost, np.nan, np.nan_to_num(moves).clip(-LARGEST_MOVE, LARGEST_MOVE))
    items = (~np.isnan(answers)).any(axis=(1, 2)).sum(axis=1).clip(1)
    mean = own.sum(axis=3, keepdims=True) / items[:, None, None, None]
    return Moves(own, np.concatenate([own, mean], axis=3) if own.shape[3] > 1 else own, items)


def label_moves(codes: Floats) -> Moves:
    """`codes` are cases × probes × samples. A reply is 1 at its label's coordinate, and else 0."""
    own = _indicators(codes)
    # The case's usual label joins the others, so that flips in opposite directions do not cancel.
    common = np.concatenate([_indicators(codes[None])[0], own[..., :1]], axis=3)
    return Moves(own, common, np.ones(len(codes)))


def _indicators(codes: Floats) -> Floats:
    """Adds an axis of labels, on which each row of the first axis has its commonest first."""
    is_read, ranks = ~np.isnan(codes), np.zeros(codes.shape)
    labels, columns = np.unique(codes[is_read], return_inverse=True)
    rows, counts = np.nonzero(is_read)[0], np.zeros((len(codes), len(labels)))
    np.add.at(counts, (rows, columns), 1)
    ranks[is_read] = np.argsort(np.argsort(-counts, kind="stable"))[rows, columns]
    ranks = np.minimum(ranks, _MOST_LABELS - 1)
    return np.where(is_read[..., None], ranks[..., None] == np.arange(ranks.max() + 1), np.nan)
