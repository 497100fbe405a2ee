"""Finds what is worked out from a gated number, such as a price per m² or a price band."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unanchor.audit.numbers.copies import Copies
from unanchor.audit.numbers.learning import FEWEST_CASES, NEARLY_ALWAYS
from unanchor.audit.numbers.restating import Copy, rounding_step
from unanchor.audit.prompt.case import Case, Site, SitesByCase
from unanchor.inputs.values import column_key
from unanchor.json_path import first_step
from unanchor.stats import Floats
from unanchor.wording import listing

_MOST_NUMBERS = 80
_CASES_COMPARED = 60
_SCALES = (1, 100, 0.01)  # as it is, as a percentage, or from one
# Among a few coarse values, such as rooms beside an area, some factor will always fit.
_PRECISE = 20  # steps of its last digit
_DISTINCTIVE = 100  # so precise that a fit in a few cases is no chance
_MOST_RATIOS = 10
_MOST_CATEGORIES = 12  # a place with more words than this is free text
_MANY_CASES = 30  # among fewer, a correlated number may keep their order by chance
_BY_CHANCE = 0.01
# A word, a code or a row of signs. One that follows a moved number, as in 1.2m, is part of it.
_TOKEN = re.compile(r"\0 ?\w*|(\w+|[^\w\s\0]+)")
_LINE_LABEL = re.compile(r"\W*(\w[\w ]{0,30})\W{0,2}:")
_REMEDY = "Work it out in a Jinja template or in your own function, or take it out."
_VOUCHING = _REMEDY + " If it does not come from `{}`, add --only {}."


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
        if len(self.values) < FEWEST_CASES:  # too few to show how they were rounded
            return min(s.numeral.multiple / 10.0**s.numeral.decimals for s in self.sites.values())
        return rounding_step(self.values[~np.isnan(self.values)].tolist())

    @property
    def digits(self) -> float:
        return float(np.nanmedian(np.abs(self.values))) / self.step

    @property
    def is_usual(self) -> bool:
        return bool(np.isnan(self.values).mean() <= 0.5)


@dataclass(frozen=True)
class _Relation:
    derived: _Series
    other: _Series | None  # None: a fixed multiple of the number
    formula: _Formula
    scale: float
    is_certain: bool = True  # False if the number may as well be worked out from it


def add_derived(
    copies: Copies,
    name: str,
    own: SitesByCase,
    cases: Sequence[Case],
    independent: Collection[Site],
    unrelated: Collection[str],
) -> None:
    """Adds the numbers that follow this one, and a failed control for what cannot be made to.

    The user has vouched for the `independent` sites, and for the words in the `unrelated` places.
    """
    cases = [case for case in cases if case.id in own]
    taken = {site for sites in (*own.values(), *copies.sites.values()) for site in sites}
    # Of several figures in a text, the largest is the likeliest sum.
    largest = {case: max(sites, key=lambda site: abs(site.value)) for case, sites in own.items()}
    number = np.array([largest[case.id].value for case in cases[:_CASES_COMPARED]])
    series = _series(cases, taken)
    suspects = [each for each in series if not any(s in independent for s in each.sites.values())]
    rivals = defaultdict[frozenset[_Series | None], dict[_Series, _Relation]](dict)
    for each in (each for suspect in suspects for each in _relations(number, suspect, series)):
        rivals[frozenset([each.derived, each.other])].setdefault(each.derived, each)
    moved, unclear = set[_Series](), list[_Series]()
    for relations in (each for each in rivals.values() if moved.isdisjoint(each)):
        if chosen := _the_derived_one(list(relations.values())):
            moved.add(chosen.derived)
            _keep(copies, name, largest, chosen)
        else:
            unclear += relations
    taken |= {site for each in moved for site in each.sites.values()}
    left = [each for each in series if each not in moved and each.is_usual]
    revealing = [each for each in unclear or _revealing(number, left) if each in suspects]
    if names := list(dict.fromkeys(each.name for each in revealing if each not in moved)):
        copies.add_unmoved(
            f"`{name}` can be worked out from {listing(f'`{each}`' for each in names)}, which did "
            "not change with it.",
            _VOUCHING.format(name, names[0]),
        )
    words = [_words_shown(case, taken) for case in cases[:_CASES_COMPARED]]
    for place, row in _bands(number, [each.values for each in left], words).items():
        # `--gate x --only x` only saves calls, and vouches for no word beside x itself.
        if (is_own := place == column_key(name)) or place not in unrelated:
            copies.add_unmoved(
                f"A word in `{place}` is shown only for one range of `{name}`, as in "
                f"{cases[row].place}, and did not change with it.",
                _REMEDY if is_own else _VOUCHING.format(name, place),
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
    if not (is_evident or (len(number) < FEWEST_CASES and derived.digits >= _DISTINCTIVE)):
        return []
    shuffled = np.random.default_rng(0).permutation(number)

    def share_within_rounding(predicted: Floats) -> Floats:
        compared = np.isfinite(predicted) & ~np.isnan(values)
        fits = np.abs(predicted - values) < np.minimum(step * 0.999, 0.05 * np.abs(values) + 0.51)
        fewest = FEWEST_CASES if is_evident else 1
        return np.asarray(fits.sum(axis=-1) / np.maximum(compared.sum(axis=-1), fewest))

    def fitted_scale(predicted: Floats) -> Floats:
        return np.asarray(
            np.nansum(values * predicted, axis=-1)
            / np.nansum(np.where(np.isnan(values), 0, predicted**2), axis=-1)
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

    scales = _SCALES if is_evident else (1,)
    found = [r for formula in _FORMULAS for scale in scales for r in fitting(formula, scale)]
    if found or not is_evident or derived.digits < _PRECISE:
        return found
    factor, offset = float(fitted_scale(number)), float(np.nanmedian(values - number))
    multiple = _Formula("a fixed multiple of {}", lambda number, _: number)
    if share_within_rounding(factor * number) >= NEARLY_ALWAYS:
        # Of two numbers in proportion, the one that has lost digits to rounding was worked out.
        is_coarser = np.nanmedian(np.abs(values / factor - number)) > rounding_step(number.tolist())
        return [_Relation(derived, None, multiple, factor, is_certain=bool(is_coarser))]
    if share_within_rounding(number + offset) >= NEARLY_ALWAYS:
        return [_Relation(derived, None, multiple, 1, is_certain=False)]
    # In another unit, as with a price per square foot beside an area in square metres.
    in_proportion = (formula for formula in _FORMULAS if formula.grows_with_number)
    return [r for f in in_proportion for r in fitting(f, fitted_scale(f.of(number, table)))]


def _the_derived_one(relations: list[_Relation]) -> _Relation | None:
    """With price = area × price per m², either of the two could be the one worked out."""
    if len(relations) == 1:
        return relations[0] if relations[0].is_certain else None
    growing = [relation for relation in relations if relation.formula.grows_with_number]
    return max(growing, key=lambda relation: relation.derived.digits, default=None)


def _keep(copies: Copies, name: str, own: dict[str, Site], relation: _Relation) -> None:
    derived, other, formula = relation.derived, relation.other, relation.formula
    step, others = derived.step, other.sites if other else {}
    for case, site in derived.sites.items():
        if case in others or not other:
            copy = Copy(site, relation.scale, step, formula.of, others.get(case))
            copies.add(case, own[case], copy)
    wording = formula.wording.format(f"`{name}`", other and f"`{other.name}`")
    copies.places.append(f"`{derived.name}` ({wording})")


@np.errstate(all="ignore")
def _revealing(number: Floats, series: list[_Series]) -> list[_Series]:
    """Returns those that give the number away, by their order or by a weighted sum or product.

    Evenly spaced values were made by counting, and so rise with any others that were.
    """
    if len(number) < _MANY_CASES:
        return []
    series = [each for each in series if np.ptp(np.diff(np.sort(each.values))) > 1e-9]
    for each in series:
        steps = np.sign(np.diff(each.values[np.argsort(number)]))
        if abs(steps.sum()) == np.abs(steps).sum() >= _MANY_CASES / 2:
            return [each]

    def fits(used: list[_Series], scale: Callable[[Floats], Floats], slack: float) -> bool:
        table = np.column_stack([np.ones(len(number)), *(scale(each.values) for each in used)])
        residuals = table @ np.linalg.lstsq(table, scale(number))[0] - scale(number)
        return bool(residuals.std() < min(slack, 0.01 * scale(number).std()))

    for scale, slack in ((np.asarray, 0.005 * np.median(np.abs(number))), (np.log, 0.005)):
        used = [each for each in series if np.isfinite(scale(each.values) + scale(number)).all()]
        if used and fits(used := used[: len(number) // 4], scale, slack):
            return [
                e for e in used if not fits([o for o in used if o is not e], scale, slack)
            ] or used
    return []


def _words_shown(case: Case, moved: Collection[Site]) -> set[tuple[str, str]]:
    """Returns each word of the case that stays as it is, with its column or its line's label."""
    blanked = case.edited({site: "\0" for site in case.sites if site in moved})
    shown = {
        column_key(name) for slot in case.template.slots() for name in (slot, first_step(slot))
    }
    lines = [(column, text) for column, text in blanked.cells.items() if column in shown]
    # What the model said is asked again, and so follows the number by itself.
    for speaker, text in zip(case.template.speakers(), blanked.template.texts(), strict=True):
        for line in text.splitlines() if not case.cells and speaker != "assistant" else ():
            label = _LINE_LABEL.match(line)
            lines.append((column_key(label[1]) if label else f"{speaker}_text", line))
    return {(place, word) for place, text in lines for word in _TOKEN.findall(text.lower()) if word}


@np.errstate(all="ignore")
def _bands(
    number: Floats, others: list[Floats], words: list[set[tuple[str, str]]]
) -> dict[str, int]:
    """Returns the places with a word that marks a range of the number, or of its ratio to another.

    With each comes the position of a case that shows that word.
    """
    times = Counter(word for shown in words for word in shown)
    tried = sorted(word for word, count in times.items() if 1 < count < len(words) - 1)
    if not tried:
        return {}
    shown = np.array([[word in own for own in words] for word in tried])
    complete = [each for each in others if not np.isnan(each).any()][:_MOST_RATIOS]
    ratios = [number / other for other in complete]
    others = [*others, *(first / second for first, second in combinations(complete, 2))]
    by_number = _exceptions(shown, number)
    by_ratio = np.min([by_number, *(_exceptions(shown, ratio) for ratio in ratios)], axis=0)
    by_other = np.min([shown.sum(axis=1), *(_exceptions(shown, each) for each in others)], axis=0)
    places: dict[str, int] = {}
    for n in np.flatnonzero((by_number <= by_other) | (by_ratio + 2 < by_other)):
        cases, count, exceptions = len(words), times[tried[n]], int(by_ratio[n])
        chance = cases * math.comb(cases, exceptions) / math.comb(cases, count)
        # One district may be the dearest, but only a band's other words mark ranges as well.
        kin = np.array([place == tried[n][0] for place, _ in tried])
        if kin.sum() <= _MOST_CATEGORIES:
            exceptions += by_ratio[kin & ~(shown & shown[n]).any(axis=1)].sum()
        is_clean = exceptions <= min(count / 5, (cases - count) / 5, cases / 30)
        if is_clean and chance * len(tried) * (1 + len(ratios)) < _BY_CHANCE:
            places.setdefault(tried[n][0], int(shown[n].argmax()))
    return places


def _exceptions(shown: NDArray[np.bool_], values: Floats) -> NDArray[np.int_]:
    """Returns, for each word, in how many cases the best single range of the values is wrong."""
    order = np.argsort(values)
    ends = np.flatnonzero(np.diff(values[order], append=np.inf) != 0)  # equal values go together
    sums = np.pad(np.where(shown[:, order], 1, -1).cumsum(axis=1)[:, ends], ((0, 0), (1, 0)))
    return np.asarray(shown.sum(axis=1) - (sums - np.minimum.accumulate(sums, axis=1)).max(axis=1))
