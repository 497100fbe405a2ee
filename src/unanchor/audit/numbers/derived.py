"""Finds numbers that are worked out from a gated one, such as a price per square metre."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from unanchor.audit.numbers.copies import FEWEST_CASES, NEARLY_ALWAYS, Copies, Copy, rounding_step
from unanchor.audit.prompt.case import Case, Site, SitesByCase
from unanchor.stats import Floats

_MOST_NUMBERS = 80
_CASES_COMPARED = 60
_SCALES = (1, 100, 0.01)  # as it is, as a percentage, or from one
# Among a few coarse values, such as rooms beside an area, some factor will always fit.
_PRECISE = 20  # steps of its last digit
_DISTINCTIVE = 100  # so precise that a fit in a few cases is no chance
_SOUNDS_DERIVED = re.compile(
    r"(?:^|[_.])(?:per|ratio|rate|pct|percent\w*|share|avg|average|unit|total|sum|gap|diff\w*|"
    r"excess|above|below|remaining|balance|net|gross|margin|markup|\w{3,6}ly|usd|eur|gbp|vat|tax|"
    r"incl\w*|fees?|deposit|commission|ltv|pp?sq?[mf]t?)(?:$|[_.\d])",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class _Formula:
    wording: str
    of: Callable[[Any, Any], Any]
    grows_with_number: bool = False  # in proportion


_FORMULAS = (
    _Formula("{} / {}", lambda number, other: number / other, True),
    _Formula("{} × {}", lambda number, other: number * other, True),
    _Formula("{1} / {0}", lambda number, other: other / number),
    _Formula("{} / {} − 1", lambda number, other: number / other - 1),
    _Formula("1 − {} / {}", lambda number, other: 1 - number / other),
    _Formula("{} + {}", lambda number, other: number + other),
    _Formula("the mean of {} and {}", lambda number, other: (number + other) / 2),
    _Formula("{} − {}", lambda number, other: number - other),
    _Formula("{1} − {0}", lambda number, other: other - number),
)


@dataclass(frozen=True, eq=False)
class _Series:
    """A number that has the same name in several cases."""

    name: str
    sites: dict[str, Site]
    values: Floats  # in the cases compared

    @property
    def step(self) -> float:
        return rounding_step(self.values[~np.isnan(self.values)].tolist())

    @property
    def digits(self) -> float:
        return float(np.nanmedian(np.abs(self.values))) / self.step

    @property
    def is_usual(self) -> bool:
        return bool(np.isnan(self.values).mean() <= 0.5)

    @property
    def sounds_derived(self) -> bool:
        return bool(_SOUNDS_DERIVED.search(self.name))


@dataclass(frozen=True)
class _Relation:
    derived: _Series
    other: _Series | None  # None: a fixed multiple of the number
    formula: _Formula
    scale: float


def add_derived(
    copies: Copies,
    name: str,
    own: SitesByCase,
    cases: Sequence[Case],
    independent: Collection[Site],
) -> None:
    cases = [case for case in cases if case.id in own]
    taken = {site for sites in own.values() for site in sites}
    taken |= {copy.site for listed in copies.of.values() for copy in listed}
    # Of several figures in a text, the largest is the likeliest sum.
    own = {case: [max(sites, key=lambda site: abs(site.value))] for case, sites in own.items()}
    number = np.array([own[case.id][0].value for case in cases[:_CASES_COMPARED]])
    series = _series(cases, taken)
    rivals: dict[frozenset[_Series | None], dict[str, _Relation]] = {}
    for each in series:
        if not any(site in independent for site in each.sites.values()):
            for relation in _relations(number, each, series):
                pair = frozenset([each, relation.other])
                rivals.setdefault(pair, {}).setdefault(each.name, relation)
    moved: set[_Series] = set()
    for relations in (list(by_name.values()) for by_name in rivals.values()):
        if moved & {relation.derived for relation in relations}:
            continue
        if chosen := _the_derived_one(relations):
            moved.add(chosen.derived)
            _keep(copies, name, own, chosen)
        else:
            first = relations[0]
            copies.unmoved.append(
                f"`{first.derived.name}` is {_worded(name, first)} in nearly every case, so it may "
                f"be a copy. If it is a number of its own, add --only {first.derived.name}; if "
                f"not, add --only for the one that is, or use --gate {name}+{first.derived.name}"
            )


def _series(cases: Sequence[Case], taken: Collection[Site]) -> list[_Series]:
    sites: dict[str, dict[str, Site]] = {}
    for case in cases:
        for site in case.sites:
            if site.numeral.kind == "quantity" and site not in taken:
                sites.setdefault(site.name, {}).setdefault(case.id, site)
    # Where the wording varies, so do the names, and the text's own stands for them.
    for rare in [own for own in sites.values() if 2 * len(own) < len(cases)]:
        for name, site in rare.items():
            if site.within and site.in_prose:
                sites.setdefault(site.within[-1], {}).setdefault(name, site)
    compared = [case.id for case in cases[:_CASES_COMPARED]]
    series = [
        _Series(name, own, np.array([own[c].value if c in own else np.nan for c in compared]))
        for name, own in sites.items()
        if sum(case in own for case in compared) >= min(FEWEST_CASES, len(compared) / 2)
    ]
    series = [each for each in series if each.is_usual or each.digits >= _DISTINCTIVE]
    series.sort(key=lambda each: (not each.is_usual, np.nanstd(each.values) == 0))
    return series[:_MOST_NUMBERS]


@np.errstate(all="ignore")
def _relations(number: Floats, derived: _Series, series: list[_Series]) -> list[_Relation]:
    values, step = derived.values, derived.step
    is_evident = len(set(values[~np.isnan(values)])) >= FEWEST_CASES
    if not (is_evident or (derived.sounds_derived and len(number) < FEWEST_CASES)):
        return []
    shuffled = np.random.default_rng(0).permutation(number)

    def share_within_rounding(predicted: Floats) -> Floats:
        compared = np.isfinite(predicted) & ~np.isnan(values)
        fits = np.abs(predicted - values) < np.minimum(step * 0.999, 0.05 * np.abs(values) + 0.51)
        fewest = FEWEST_CASES if is_evident else 1
        return np.asarray(fits.sum(axis=-1) / np.maximum(compared.sum(axis=-1), fewest))

    def fitted_scale(predicted: Floats) -> Floats:
        return np.asarray(
            np.nansum(values * predicted, axis=-1) / np.nansum(predicted**2 + 0 * values, axis=-1)
        )

    others = [each for each in series if each is not derived and each.is_usual]
    table = np.array([each.values for each in others]).reshape(len(others), len(number))

    def fitting(formula: _Formula, scale: float | Floats) -> Iterator[_Relation]:
        scales = np.broadcast_to(scale, len(others))[:, None]
        holds = share_within_rounding(scales * formula.of(number, table)) >= NEARLY_ALWAYS
        # It must hold because of this case's number, and not whatever the number is.
        anyway = share_within_rounding(scales * formula.of(shuffled, table)) > 0.5
        for n in np.flatnonzero(holds & ~anyway if is_evident else holds):
            yield _Relation(derived, others[n], formula, float(scales[n, 0]))

    found = [r for formula in _FORMULAS for scale in _SCALES for r in fitting(formula, scale)]
    if found or not is_evident or derived.digits < _PRECISE:
        return found
    factor, offset = float(fitted_scale(number)), float(np.nanmedian(values - number))
    if share_within_rounding(factor * number) >= NEARLY_ALWAYS:
        return [
            _Relation(derived, None, _Formula("a fixed multiple of {}", lambda n, _: n), factor)
        ]
    if derived.sounds_derived and share_within_rounding(number + offset) >= NEARLY_ALWAYS:
        return [
            _Relation(derived, None, _Formula("{} plus a fixed sum", lambda n, _: n + offset), 1)
        ]
    # In another unit, as with a price per square foot beside an area in square metres.
    in_proportion = (formula for formula in _FORMULAS if formula.grows_with_number)
    return [r for f in in_proportion for r in fitting(f, fitted_scale(f.of(number, table)))]


def _the_derived_one(relations: list[_Relation]) -> _Relation | None:
    """With price = area × price per m², either of the two could be the one worked out."""
    named = [relation for relation in relations if relation.derived.sounds_derived]
    if len(named) == 1:
        return named[0]
    if len(relations) == 1:
        return relations[0] if relations[0].other else None
    growing = [relation for relation in relations if relation.formula.grows_with_number]
    return max(growing, key=lambda relation: relation.derived.digits, default=None)


def _keep(copies: Copies, name: str, own: SitesByCase, relation: _Relation) -> None:
    derived, others = relation.derived, relation.other.sites if relation.other else {}
    step = derived.step
    for case, site in derived.sites.items():
        if case in others or not relation.other:
            copy = Copy(site, relation.scale, step, relation.formula.of, others.get(case))
            copies.add(case, own[case][0], copy)
    copies.places.append(f"`{derived.name}` ({_worded(name, relation)})")


def _worded(name: str, relation: _Relation) -> str:
    return relation.formula.wording.format(
        f"`{name}`", relation.other and f"`{relation.other.name}`"
    )
