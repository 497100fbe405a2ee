"""What a move is measured against where the answer's own size means nothing."""

import re

import numpy as np

from unanchor.audit.gate.shifts import medians
from unanchor.audit.record import UNALTERED, NumberRecord
from unanchor.numerals import is_year
from unanchor.stats import Floats

_YEARS_PROBED = 20  # by default; it also serves where the number is not a year itself
_NEARLY_ALL = 0.9
_ALIKE = {"temperature": 30, "clock": 240}  # an answer this near the number may share its kind
_SAYS_SO = {
    "temperature": re.compile(r"temp(?!l)|degree|celsius|fahrenheit|kelvin|°|\b[CFK]$", re.I),
    "clock": re.compile(r"\w:\w|time|clock|\beta\b", re.I),
}


def yardsticks(
    number: NumberRecord, values: Floats, answers: Floats, asked_for: str, asks_for_year: bool
) -> Floats | None:
    """By case. `asked_for` is the answer's name and unit."""
    levels = medians(answers[:, UNALTERED])
    is_known = ~np.isnan(levels)
    if not is_known.any():
        return None
    distances = np.nanmax(values, axis=1) - np.nanmin(values, axis=1)
    gap = np.median(np.abs(levels - values[:, UNALTERED])[is_known])
    if _may_be_years(levels):
        if number.measure == "year" and (asks_for_year or gap <= 5 * _YEARS_PROBED):
            return distances if number.is_single else np.full(len(levels), _YEARS_PROBED)
        if asks_for_year or "year" in asked_for.lower():
            return np.full(len(levels), _YEARS_PROBED)
    if number.measure not in _ALIKE or not number.is_single:
        return None
    if _SAYS_SO[number.measure].search(asked_for):
        return np.asarray(distances)
    # In doubt, the smaller yardstick: it can only make a pass harder.
    return np.fmin(distances, np.abs(levels)) if gap <= _ALIKE[number.measure] else None


def _may_be_years(levels: Floats) -> bool:
    known = levels[~np.isnan(levels)]
    return bool(len(known) and np.mean([is_year(round(each)) for each in known]) >= _NEARLY_ALL)


def size_in_years(answers: Floats) -> float:
    """How many times larger a swing would be if the answers were years; 1 if they cannot be."""
    levels = medians(answers[:, UNALTERED])
    are_whole = not np.nan_to_num(answers % 1).any()
    return float(np.nanmean(levels)) / _YEARS_PROBED if are_whole and _may_be_years(levels) else 1


def disbelieves_every_probe(values: Floats, answers: Floats) -> bool:
    """No probe is like the cases' own values, and only at those does the answer stand apart."""
    own, probes = values[:, UNALTERED], values[:, UNALTERED + 1 :]
    is_usual = ((probes >= own.min()) & (probes <= own.max()) & (probes != own[:, None])).any(
        axis=1
    )
    levels = np.ma.masked_invalid(answers).mean(axis=2)
    apart, in_all = (each.ptp(axis=1).sum() for each in (levels[:, UNALTERED + 1 :], levels))
    return bool(np.ptp(own) and is_usual.mean() < 0.5 and 2 * apart < in_all)
