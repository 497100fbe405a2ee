"""What lost answers could hide from the gate."""

from dataclasses import dataclass

import numpy as np

from unanchor.audit.gate.probed import Bools, Probed
from unanchor.stats import Floats

MOST_RANDOM_LOSS = 0.15  # of a probe's replies; more than this is never put down to chance
_CLEARLY_UNEVEN = 3.5  # standard errors
_CLEARLY_EVEN = 0.75  # chi-square for each degree of freedom


@dataclass(frozen=True)
class Losses:
    is_missing: Bools  # by case: a probe has no answer at all
    are_lasting: bool  # asking again would not fill the missing cases
    hidden: float  # the swing that the other cases' losses could hide, unless they look random
    lasting_hidden: float  # the part of that which is too large to be bad luck
    uneven_probe: int | None  # a probe that clearly loses more answers than another


def count_losses(probed: Probed, *, is_last: bool) -> Losses:
    samples = probed.answers.shape[2]
    lost = np.isnan(probed.answers).sum(axis=2) * probed.asked
    is_empty = lost == samples
    is_missing = is_empty.any(axis=1)
    uneven_probe = _uneven_probe(lost / samples, probed.asked, samples) if lost.any() else None
    stray_rate = lost[~is_empty].sum() / max(1, samples * (probed.asked & ~is_empty).sum())
    are_lasting = samples > 1 and stray_rate**samples * probed.asked.sum() < 0.01
    counts = lost[~is_missing].sum(axis=0)
    if not counts.any():
        return Losses(is_missing, are_lasting, 0, 0, uneven_probe)

    replies = samples * probed.asked[~is_missing].sum(axis=0)
    rates = (counts / np.maximum(1, replies))[replies >= replies.max() / 2]
    # While more samples can show whether losses are even, they get no benefit of the doubt.
    is_lenient = _are_even(counts, replies) or (is_last and uneven_probe is None)
    usual = replies * (np.median(rates) if is_lenient and len(rates) > 2 else rates.min())
    by_chance = np.minimum(usual + 4 * np.sqrt(usual), MOST_RANDOM_LOSS * replies)
    excess = counts - (np.maximum(by_chance, 1) if is_lenient else np.minimum(by_chance, usual))

    def hidden_by(losses: Floats) -> float:
        # One probe's lost answers could lie high, and another's low.
        return float(probed.largest_move * np.sort(losses.clip(0))[-2:].sum() / replies.max())

    hidden = hidden_by(excess + np.sqrt(excess.clip(0)))  # the count may be low by luck
    lasting_hidden = hidden_by(counts - by_chance - 3 * np.sqrt(counts))
    return Losses(is_missing, are_lasting, hidden, lasting_hidden, uneven_probe)


def _are_even(counts: Floats, replies: Floats) -> bool:
    """By Pearson's chi-square. Random losses are this even about half of the time."""
    expected = counts.sum() * replies[replies > 0] / replies.sum()
    statistic = ((counts[replies > 0] - expected) ** 2 / expected).sum()
    return bool(round(statistic, 6) <= _CLEARLY_EVEN * (len(expected) - 1))


def _uneven_probe(rates: Floats, asked: Bools, samples: int) -> int | None:
    """Mantel and Haenszel's test of each pair of probes, over the cases that have both."""
    has_both = asked[:, :, None] & asked[:, None]
    gaps = (rates[:, :, None] - rates[:, None]) * has_both
    pooled = (rates[:, :, None] + rates[:, None]) / 2 * has_both
    spread = np.sqrt((4 * pooled * (1 - pooled)).sum(axis=0) / (2 * samples - 1))
    scores = (gaps.sum(axis=0) / np.where(spread > 0, spread, np.inf)).max(axis=1)
    return int(scores.argmax()) if scores.max() > _CLEARLY_UNEVEN else None
