"""Converts between physical units. pint loads only when two of them differ."""

from functools import cache, lru_cache
from typing import Any, NamedTuple

from unanchor.answers.spellings import CURRENCY_CODES, FRACTION


class Conversion(NamedTuple):
    factor: float = 1.0
    offset: float = 0.0  # between temperature scales


SAME = Conversion()


@lru_cache(maxsize=4096)
def conversion(sources: frozenset[str], targets: frozenset[str]) -> Conversion | None:
    """None unless the two spellings share a meaning, or convert in exactly one way."""
    if sources & targets:
        return SAME
    ways = {_between(source, target) for source in sources for target in targets} - {None}
    return ways.pop() if len(ways) == 1 else None


def _between(source: str, target: str) -> Conversion | None:
    if source in CURRENCY_CODES or target in CURRENCY_CODES:
        return None
    from pint import PintError

    try:
        zero, one = (_registry().Quantity(value, source).to(target).magnitude for value in (0, 1))
    except PintError:
        return None
    return Conversion(float(one - zero), float(zero))


@cache
def _registry() -> Any:
    from pint import UnitRegistry

    registry: Any = UnitRegistry()
    registry.define(f"{FRACTION} = 1")
    registry.define("ppb = 1e-9")
    return registry
