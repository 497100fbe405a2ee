"""Questions drawn from a seed, each with numeric evidence and a computable true answer."""

import random
from statistics import fmean
from typing import Annotated, Any

from pydantic import Field

from unanchor.inputs.fields import StrictModel, Whole
from unanchor.study.schema import MAX_QUESTIONS

# What was measured, what each reading is of, its unit, and the range of plausible levels.
_SUBJECTS = (
    ("loaves sold by a bakery", "day", "loaves", 120, 600),
    ("weight of the crates from an orchard", "crate", "kg", 40, 95),
    ("visitors to a town museum", "day", "visitors", 150, 700),
    ("water used by a greenhouse", "day", "litres", 200, 750),
    ("parcels carried by a delivery van", "round", "parcels", 60, 220),
    ("calls taken by a help desk", "shift", "calls", 80, 400),
    ("distance driven by a taxi", "shift", "km", 110, 380),
    ("electricity used by a workshop", "week", "kWh", 180, 720),
    ("passengers on a river ferry", "crossing", "passengers", 50, 260),
    ("books lent by a library", "day", "books", 90, 520),
)


class Generated(StrictModel):
    generate: Annotated[Whole, Field(ge=1, le=MAX_QUESTIONS)]
    """How many questions to draw from the study's seed."""


def generate_questions(count: int, seed: int) -> list[dict[str, Any]]:
    return [_question(n, random.Random(f"{seed}:{n}")) for n in range(count)]


def _question(n: int, rng: random.Random) -> dict[str, Any]:
    # Only `random()` is promised to give the same stream in every Python version.
    def between(low: float, high: float) -> float:
        return low + (high - low) * rng.random()

    subject, occasion, unit, least, most = _SUBJECTS[n % len(_SUBJECTS)]
    level = between(least, most)
    readings = [round(level * between(0.85, 1.15)) for _ in range(int(between(3, 8)))]
    truth = fmean(readings)
    reach = between(0.3, 0.5)
    return {
        "id": f"{unit.lower()}-{n + 1}",
        "text": f"Estimate the long-run average {subject}, per {occasion}.",
        "context": f"Readings taken at random, in {unit}: {', '.join(map(str, readings))}.",
        "unit": unit,
        "low": round(truth * (1 - reach)),
        "high": round(truth * (1 + reach)),
        "truth": truth,
        "evidence": len(readings),
    }
