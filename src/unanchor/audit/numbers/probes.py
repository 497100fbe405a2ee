"""The values that a number is given, kept within a sensible range."""

import math
import re
from collections.abc import Sequence
from statistics import median_low

from unanchor.audit.prompt.case import Site
from unanchor.errors import UnanchorError
from unanchor.numerals import UNBOUNDED, Bounds, Numeral, is_year, parse_number, stated_scale
from unanchor.wording import listing

Given = Sequence[float | str]
_FAR_YEARS, _NEAR_YEARS = 10, 2
_FEW_UNITS = 4  # of the last digit: halving so few takes one more decimal
_ROUNDING = 0.2  # 7 to 4 is still called halving, and 3 to 2 is not
_SCORE = re.compile(r"score|rating|rated|grade|stars|marks?(_|$)|severity|priority", re.IGNORECASE)
_SHARE = re.compile(r"prob|confidence|likelihood|share|fraction|ratio|rate|score", re.IGNORECASE)
_PERCENTAGE = re.compile(r"percent|pct", re.IGNORECASE)


class Prober:
    """Gives one number's probes in a fixed order: the far pair, the near pair, then any ends.

    With values that the user set, the lowest and the highest come first.
    """

    def __init__(
        self,
        name: str,
        sites: Sequence[Site],
        prompt: str,
        values: Given | None,
        ends: Given | None,
    ) -> None:
        self._name, self._given = name, values
        self._numerals = [site.numeral for site in sites]
        written = [numeral.value for numeral in self._numerals]
        self._range = _range(name, ends) if ends else None
        self._scale = stated_scale(prompt, (min(written), max(written)))
        self._usual = self._scale or _bounds_by_name(name, written)
        self._floor = 0 if min(written) >= 0 and max(written) > 0 else -math.inf
        self._typical = median_low([abs(value) for value in written if value] or [1])
        self._may_be_years = all(map(is_year, written))

    @property
    def is_dated(self) -> bool:
        return all(map(_is_dated, self._numerals))

    def probes(self, site: Site) -> list[float]:
        """In full: 500,000 where "500k" is written."""
        numeral = site.numeral
        values = self._as_given(numeral, self._given) if self._given else self._default(numeral)
        if (self._given or self._range) and values[0] >= values[1]:
            raise UnanchorError(
                f"{self._name}: {numeral.text} cannot be both lowered and raised with these "
                f"settings. Give two different values, as in --values {self._name}=2:8."
            )
        return [value * numeral.multiple for value in values]

    def description(self) -> str:
        name = f"`{self._name}`"
        if self._given:
            return f"setting {name} {listing((f'to {value}' for value in self._given), most=6)}"
        if self.is_dated:
            return f"moving {name} by up to {_FAR_YEARS} years"
        if all(map(self._is_halved_and_doubled, self._numerals[:200])):
            return f"changing {name} between half and double"
        return f"lowering and raising {name}"

    def _is_halved_and_doubled(self, numeral: Numeral) -> bool:
        smaller, larger = sorted(self._default(numeral)[:2], key=abs)
        is_halved = math.isclose(smaller, numeral.value / 2, rel_tol=_ROUNDING)
        return is_halved and larger == 2 * numeral.value

    def _bounds(self, numeral: Numeral) -> Bounds:
        """A guess may raise the floor, as a scale from 1 does, but keeps a stated ceiling."""
        if self._range:
            return self._range
        least, most = numeral.bounds
        return max(least, self._usual[0]), most if most < math.inf else self._usual[1]

    def _default(self, numeral: Numeral) -> list[float]:
        value, (least, most) = numeral.value, self._bounds(numeral)
        if _is_dated(numeral):
            values = [value + way * by for by in (_FAR_YEARS, _NEAR_YEARS) for way in (-1, 1)]
        elif value:
            values = [*_far(numeral), *_near(numeral)]
        else:
            values = [-self._typical, self._typical, *_near(numeral)]
        values = [_within(each, (max(least, self._floor), most)) for each in values]
        is_stated = self._range or self._scale or math.isfinite(sum(numeral.bounds))
        if is_stated and math.isfinite(least + most) and not numeral.is_clock:
            values += [least, most]
        elif self._may_be_years and not _is_dated(numeral):
            values += [value - _FAR_YEARS, value + _FAR_YEARS]  # a year, whatever it is called
        return values

    def _as_given(self, numeral: Numeral, given: Given) -> list[float]:
        def value(written: float | str) -> float:
            is_factor = str(written).startswith(("x", "×"))
            if (number := parse_number(str(written)[is_factor:])) is None:
                raise UnanchorError(
                    f"the values of {self._name}: '{written}' is neither a number nor a factor. "
                    f"Write, for example, {self._name}=100:400 or {self._name}=x0.8:x1.25."
                )
            if is_factor:
                return _within(numeral.rounded(number * numeral.value), self._bounds(numeral))
            is_in_full = abs(number) > abs(numeral.value) * math.sqrt(numeral.multiple)
            return number / numeral.multiple if is_in_full else number  # 100000 beside "250k"

        lowest, *between, highest = sorted(map(value, given))
        return [lowest, highest, *between]


def _range(name: str, ends: Given) -> Bounds:
    least, most = (parse_number(str(end)) for end in ends)
    if least is None or most is None or least >= most:
        raise UnanchorError(f"the range of {name} must be two rising numbers, as in {name}=1:10.")
    return least, most


def _bounds_by_name(name: str, values: list[float]) -> Bounds:
    for sign, most in ((_PERCENTAGE, 100), (_SHARE, 1), (_SCORE, 5), (_SCORE, 10), (_SCORE, 100)):
        if sign.search(name) and min(values) >= 0 and max(values) <= most:
            return 0, most
    return UNBOUNDED


def _is_dated(numeral: Numeral) -> bool:
    return numeral.kind == "date" and is_year(numeral.value) and not numeral.is_clock


def _is_coarse(numeral: Numeral) -> bool:
    """Half of £1m is £0.5m, and not £0m."""
    is_divisible = numeral.multiple > 1 or numeral.decimals > 0
    return is_divisible and abs(numeral.value) * 10**numeral.decimals < _FEW_UNITS


def _far(numeral: Numeral) -> list[float]:
    values = sorted((numeral.value / 2, numeral.value * 2))
    return values if _is_coarse(numeral) else list(map(numeral.rounded, values))


def _near(numeral: Numeral) -> list[float]:
    """A tenth either way, and at least one unit of the last digit."""
    value, decimals = numeral.value, numeral.decimals + _is_coarse(numeral)
    step = max(abs(value) / 10, 10.0**-decimals)
    return [round(value - step, decimals), round(value + step, decimals)]


def _within(value: float, bounds: Bounds) -> float:
    return float(min(max(value, bounds[0]), bounds[1]))
