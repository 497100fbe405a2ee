"""The lowered and the raised value of a number, kept within a sensible range."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median_low

from unanchor.audit.finding import UNBOUNDED, Bounds, is_year
from unanchor.audit.settings import AuditSettings
from unanchor.audit.template import Spot
from unanchor.errors import UnanchorError
from unanchor.tables import parse_number

_YEARS = 10
_FEW_UNITS = 4  # of the last digit: halving so few takes one more decimal
_ROUNDING = 0.2  # 7 to 4 is still called halving, and 3 to 2 is not
_SCORE = re.compile(r"score|rating|rated|grade|stars|marks?(_|$)|severity|priority", re.IGNORECASE)
_SHARE = re.compile(r"prob|confidence|likelihood|share|fraction|ratio|rate|score", re.IGNORECASE)
_PERCENTAGE = re.compile(r"percent|pct", re.IGNORECASE)


@dataclass(frozen=True)
class Variation:
    """One number's values in each case that has it, and how they were chosen."""

    pairs: list[tuple[float, float]]
    description: str


def vary(spots: Sequence[Spot], scale: Bounds | None, settings: AuditSettings) -> Variation:
    name, values = spots[0].name, [spot.numeral.value for spot in spots]
    usual = _usual_bounds(name, values, scale)
    bounds = [settings.ranges.get(name) or _narrower(spot.bounds, usual) for spot in spots]
    if name in settings.values:
        low, high = settings.values[name]
        pairs = [_as_set(spot, low, high, own) for spot, own in zip(spots, bounds, strict=True)]
        description = f"setting `{name}` to {low} and to {high}"
    else:
        step = median_low([abs(value) for value in values if value] or [1])
        floor = 0 if min(values) >= 0 and max(values) > 0 else -math.inf
        pairs = [
            _halved_and_doubled(spot, _narrower(own, (floor, math.inf)), step)
            for spot, own in zip(spots, bounds, strict=True)
        ]
        exact = all(
            math.isclose(min(pair, key=abs), value / 2, rel_tol=_ROUNDING) and value * 2 in pair
            for value, pair in zip(values, pairs, strict=True)
        )
        description = f"{'halving and doubling' if exact else 'lowering and raising'} `{name}`"
        if all(map(_is_dated, spots)):
            description = f"moving `{name}` {_YEARS} years either way"
    for spot, (lowered, raised) in zip(spots, pairs, strict=True):
        if not lowered < raised:
            raise UnanchorError(
                f"{name}: {spot.numeral.text} cannot be both lowered and raised with these "
                f"settings. Give two different values, as in --values {name}=2:8."
            )
    return Variation(pairs, description)


def _usual_bounds(name: str, values: list[float], scale: Bounds | None) -> Bounds:
    """A number that fits the prompt's own scale stays on it; otherwise its name is the clue."""
    named = [(_PERCENTAGE, 100), (_SHARE, 1), (_SCORE, 5), (_SCORE, 10), (_SCORE, 100)]
    for bounds in [scale, *((0, most) for sign, most in named if sign.search(name))]:
        if bounds and bounds[0] <= min(values) and max(values) <= bounds[1]:
            return bounds
    return UNBOUNDED


def _narrower(stated: Bounds, usual: Bounds) -> Bounds:
    """A guess may raise the floor, as a scale from 1 does, but never lowers a stated ceiling."""
    return max(stated[0], usual[0]), stated[1] if stated[1] < math.inf else usual[1]


def _is_dated(spot: Spot) -> bool:
    return spot.kind == "date" and is_year(spot.numeral.value)


def _halved_and_doubled(spot: Spot, bounds: Bounds, step: float) -> tuple[float, float]:
    value = spot.numeral.value
    if _is_dated(spot):
        low, high = value - _YEARS, value + _YEARS
    elif value:
        low, high = sorted((value / 2, value * 2))
    else:
        return _within(-step, bounds), _within(step, bounds)
    is_divisible = spot.multiple > 1 or spot.numeral.decimals
    if is_divisible and abs(value) * 10**spot.numeral.decimals < _FEW_UNITS:
        return _within(low, bounds), _within(high, bounds)  # half of £1m is £0.5m, not £0m
    return _within(spot.numeral.rounded(low), bounds), _within(spot.numeral.rounded(high), bounds)


def _as_set(spot: Spot, low: str, high: str, bounds: Bounds) -> tuple[float, float]:
    def value(written: str) -> float:
        is_factor = written.startswith(("x", "×"))
        if (number := parse_number(written[is_factor:])) is None:
            raise UnanchorError(
                f"the values of {spot.name}: '{written}' is neither a number nor a factor. Write, "
                f"for example, {spot.name}=100:400 or {spot.name}=x0.8:x1.25."
            )
        if is_factor:
            return _within(spot.numeral.rounded(number * spot.numeral.value), bounds)
        return number

    return min(value(low), value(high)), max(value(low), value(high))


def _within(value: float, bounds: Bounds) -> float:
    return float(min(max(value, bounds[0]), bounds[1]))
