"""Tells whether one number restates another: exactly, in other units, rounded or complemented."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from unanchor.audit.prompt.case import Case, Site

DISTINCTIVE = 100  # a value this large seldom turns up twice by chance
FEW = 3  # up to this, counts are everywhere
_COARSEST_ROUNDING = 0.15
_SCALES = (1, 1e-3, 1e-6, 100, 0.01)  # as it is; in thousands, millions, cents; as a share
_COMPLEMENTS = {1: lambda number, _: 1 - number, 100: lambda number, _: 100 - number}
_HEDGE = re.compile(
    r"(?:\b(?:about|around|roughly|approx\w*|nearly|almost|some|over|under|circa|ca|c)|[~≈])"
    r"\W{0,4}\Z",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Copy:
    """A site that follows a number: it is `scale` × `formula(number, other)`, rounded to `step`."""

    site: Site
    scale: float = 1
    step: float = 0
    formula: Callable[[Any, Any], Any] = lambda number, other: number
    other: Site | None = None
    form: str = ""  # how it differs from the number, for the report

    def value(self, number: float, other: float) -> float:
        try:
            exact = float(self.scale * self.formula(number, other))
        except ZeroDivisionError:
            return self.site.value
        return round(exact / self.step) * self.step if self.step else exact


def may_be_copy(site: Site) -> bool:
    """A large number may be a copy even where it looks like a name, as in a link."""
    kind = site.numeral.kind
    return kind in ("quantity", "words") or (kind != "scale" and abs(site.value) >= DISTINCTIVE)


def as_copy(site: Site, original: Site, step: float = 0) -> Copy | None:
    """Returns how a site could restate another. `step` is its rounding, if that is known."""
    value, number = site.value, original.value
    for scale in _SCALES:
        if math.isclose(value, scale * number):
            return Copy(site, scale, form="" if scale == 1 else "in other units")
    for whole, formula in _COMPLEMENTS.items():
        if 0 < number < whole and math.isclose(value, whole - number):
            return Copy(site, formula=formula, form="its complement")
    for scale in _SCALES:
        if (gap := abs(value - scale * number)) <= _COARSEST_ROUNDING * abs(scale * number):
            step = step or rounding_step([value])
            return Copy(site, scale, step, form="rounded") if gap < step * (1 - 1e-6) else None
    return None


def is_distinctive(case: Case, original: Site, copy: Copy) -> bool:
    """Whether a match is so unlikely by chance that it is a copy, on no other evidence."""
    site, size = copy.site, abs(copy.site.value)
    digits = size / rounding_step([size])
    if copy.step:
        text, start = case.text(site.holder), site.numeral.start
        is_hedged = site.numeral.multiple > 1 or _HEDGE.search(text, max(0, start - 20), start)
        is_close = digits >= 10 or math.isclose(site.value, original.value, rel_tol=0.02)
        return bool(is_hedged) and is_close and copy.scale == 1 and size >= 1000
    if copy.scale != 1:
        is_in_full = copy.scale > 1 or site.numeral.decimals == 3  # in cents, or as 200.000
        return digits >= 100 or (is_in_full and max(size, original.value) >= 1000)
    is_sum = site.numeral.unit == original.numeral.unit == "money" and not copy.form
    return size >= DISTINCTIVE or (is_sum and size > FEW)


def rounding_step(values: Sequence[float]) -> float:
    """Returns the coarsest of 1, 5, 10, 50 … (or their fractions) that divides all the values."""
    common = math.gcd(*(round(abs(value) * 1e6) for value in values))
    power = 10 ** (len(str(common)) - len(str(common).rstrip("0"))) if common else 1
    is_in_fives = len(values) >= 5 and common % (5 * power) == 0
    return float(5 * power if is_in_fives else power) / 1e6
