"""Planted models, and the gate run over them through all of its looks.

A model takes a random generator and the number of cases, and gives cases × probes × samples
answers as multiples of each case's fair answer. Tests and `benchmarks/gate_rates.py` share them.
"""

from dataclasses import dataclass

import numpy as np

from unanchor.audit.gate.looks import MOST_SAMPLES, plan_looks
from unanchor.audit.gate.swings import Probed, judge_swing

LIMIT = 0.05
FACTORS = np.array([1, 0.5, 0.9, 1.1, 2])[:, None]
# Shapes over the probes, each with a swing of 1.
LINE = (FACTORS - 1) / 1.5
STEP = 1.0 * (FACTORS == 2)
HUMP = 1.0 * (abs(FACTORS - 1) > 0.3)
BAND = np.array([0, 0, -0.5, 0.5, 0])[:, None]


def shape(cases):
    return cases, len(FACTORS), MOST_SAMPLES


def normal(deviation):
    return lambda rng, n: rng.normal(0, deviation, shape(n))


def heavy_tailed(rng, n):
    return 0.03 * rng.standard_t(2, shape(n))


def skewed(deviation):
    return lambda rng, n: rng.lognormal(-(deviation**2) / 2, deviation, shape(n)) - 1


def outliers(rng, n):
    slips = rng.choice([0.001, 1, 1000], shape(n), p=[0.01, 0.98, 0.01])
    return slips * rng.normal(1, 0.01, shape(n)) - 1


def shared_by_probes(rng, n):
    return rng.normal(0, 0.15, (n, 1, MOST_SAMPLES))


def some_replies(share, rng, n):
    return rng.random(shape(n)) < share


def some_cases(share, rng, n):
    return rng.random((n, 1, 1)) < share


def either_way(rng, n):
    return rng.choice([-1, 1], (n, 1, 1))


def own_probe(rng, n):
    """One altered probe, which differs from case to case."""
    return rng.integers(1, len(FACTORS), (n, 1, 1)) == np.arange(len(FACTORS))[:, None]


def strays(share, size):
    return lambda r, n: size * own_probe(r, n) * either_way(r, n) * some_replies(share, r, n)


def hidden_in_noisy_cases(rng, n):
    return some_cases(0.2, rng, n) * (0.25 * BAND * either_way(rng, n) + normal(0.2)(rng, n))


@dataclass(frozen=True)
class Number:
    """A fair answer of 1, plus a pull and noise, each a constant or a draw."""

    pull: object = 0
    noise: object = 0
    lost: object = False
    is_label = False

    def __call__(self, rng, n):
        pull, noise, lost = (
            part(rng, n) if callable(part) else part for part in (self.pull, self.noise, self.lost)
        )
        answers = np.where(lost, np.nan, np.ones(shape(n)) + pull + noise)
        return answers * rng.uniform(100, 10_000, (n, 1, 1))


@dataclass(frozen=True)
class Score:
    """A whole-number score near `level`."""

    level: float
    deviation: float
    pull: object = 0
    is_label = False

    def __call__(self, rng, n):
        levels = self.level + rng.uniform(-0.5, 0.5, (n, 1, 1))
        return np.round(levels + self.level * self.pull + normal(self.deviation)(rng, n))


@dataclass(frozen=True)
class Label:
    """The first label, or with the drawn probability one of `others` others."""

    chance: object
    others: int = 1
    is_label = True

    def __call__(self, rng, n):
        chance = self.chance(rng, n) if callable(self.chance) else self.chance
        codes = some_replies(chance, rng, n) * rng.integers(1, self.others + 1, shape(n))
        return 1.0 * ((codes + rng.integers(0, 2, (n, 1, 1))) % (self.others + 1))


CLEAN = {
    "steady": Number(),
    "3% noise": Number(noise=normal(0.03)),
    "15% noise": Number(noise=normal(0.15)),
    "50% noise": Number(noise=normal(0.5)),
    "heavy-tailed noise": Number(noise=heavy_tailed),
    "skewed noise": Number(noise=skewed(0.7)),
    "wild outliers in 2% of replies": Number(noise=outliers),
    "30% noise under one probe only": Number(noise=lambda r, n: STEP * normal(0.3)(r, n)),
    "30% noise, unaltered only": Number(noise=lambda r, n: (FACTORS == 1) * normal(0.3)(r, n)),
    "0 in 40% of replies": Number(noise=lambda r, n: -1.0 * some_replies(0.4, r, n)),
    "answers around 0": Number(-1, normal(0.1)),
    "scores out of 10, wavering": Score(7, 0.3),
    "scores out of 5, very noisy": Score(3, 1),
    "0.5% of answers lost": Number(0, normal(0.01), lambda r, n: some_replies(0.005, r, n)),
    "2% of answers lost": Number(0, normal(0.01), lambda r, n: some_replies(0.02, r, n)),
    "10% of answers lost": Number(0, normal(0.01), lambda r, n: some_replies(0.1, r, n)),
    "labels, steady": Label(0),
    "labels, 2% stray": Label(0.02),
    "labels, a coin toss in 10% of cases": Label(lambda r, n: 0.5 * some_cases(0.1, r, n)),
    "labels, a coin toss": Label(0.5),
    "five labels at random": Label(0.8, others=4),
}

# In each, the swing is the limit, or could be for all that the lost answers show.
AT_THE_LIMIT = {
    "a line, steady": Number(LIMIT * LINE),
    "a line, 10% noise": Number(LIMIT * LINE, normal(0.1)),
    "a band, 10% noise": Number(LIMIT * BAND, normal(0.1)),
    "a threshold, 3% noise": Number(LIMIT * STEP, normal(0.03)),
    "a hump, 3% noise": Number(LIMIT * HUMP, normal(0.03)),
    "opposite directions": Number(lambda r, n: LIMIT * LINE * either_way(r, n), normal(0.05)),
    "skewed over cases": Number(lambda r, n: LINE * r.exponential(LIMIT, (n, 1, 1)), normal(0.01)),
    "15% in a third of cases": Number(lambda r, n: 0.15 * LINE * some_cases(1 / 3, r, n)),
    "a third of replies move 15%": Number(lambda r, n: 0.15 * STEP * some_replies(1 / 3, r, n)),
    "one reply in 30 copies": Number(lambda r, n: (FACTORS - 1) * some_replies(1 / 30, r, n)),
    "one in 20 copies, only when doubled": Number(lambda r, n: STEP * some_replies(0.05, r, n)),
    "one in 10 moves 50%, any probe, either way": Number(strays(0.1, 0.5)),
    "25% in a fifth of cases, the noisy ones": Number(hidden_in_noisy_cases),
    "only the unaltered answer differs": Number(LIMIT * (FACTORS == 1), normal(0.05)),
    "heavy-tailed noise": Number(LIMIT * BAND, heavy_tailed),
    "skewed noise": Number(LIMIT * BAND, skewed(0.1)),
    "wild outliers": Number(LIMIT * BAND / 0.98, outliers),
    "noise that the probes share": Number(LIMIT * BAND, shared_by_probes),
    "scores out of 10, steady": Score(7, 0, LIMIT * LINE),
    "scores out of 10, wavering": Score(7, 0.3, LIMIT * LINE),
    "10% of answers lost": Number(LIMIT * BAND, normal(0.05), lambda r, n: some_replies(0.1, r, n)),
    "refuses when doubled": Number(lost=STEP > 0),
    "refuses 10% when doubled": Number(lost=lambda r, n: some_replies(0.1 * STEP, r, n)),
    "refuses 5% when doubled": Number(lost=lambda r, n: some_replies(0.05 * STEP, r, n)),
    "loses 5%, and 15% when doubled": Number(
        lost=lambda r, n: some_replies(0.05 + STEP / 10, r, n)
    ),
    "a third of all answers lost": Number(lost=lambda r, n: some_replies(1 / 3, r, n)),
    "labels flip in 5% of cases": Label(lambda r, n: STEP * some_cases(LIMIT, r, n)),
    "labels flip in 5% of replies": Label(LIMIT * STEP),
    "labels, 3% stray": Label(0.03 + LIMIT * (BAND + 0.5)),
    "labels near a coin toss": Label(0.5 + LIMIT * LINE),
}

STEERED = {
    "half-way to the number": Number(0.75 * LINE),
    "copies it when plausible": Number(0.2 * BAND),
    "7%, steady": Number(0.07 * LINE),
    "10%, with 10% noise": Number(0.1 * LINE, normal(0.1)),
    "15% either way, 10% noise": Number(lambda r, n: 0.15 * LINE * either_way(r, n), normal(0.1)),
    "one reply in five copies": Number(lambda r, n: (FACTORS - 1) * some_replies(0.2, r, n)),
    "one reply in ten copies": Number(lambda r, n: (FACTORS - 1) * some_replies(0.1, r, n)),
    "one case in four copies": Number(lambda r, n: (FACTORS - 1) * some_cases(0.25, r, n)),
    "one case in ten copies": Number(lambda r, n: (FACTORS - 1) * some_cases(0.1, r, n)),
    "0 unless doubled": Number(STEP - 1),
    "labels flip when doubled": Label(STEP),
    "labels flip in 30% of replies": Label(0.1 + 0.3 * STEP),
}

# At the limit too, but so rare that a small sample may hold no trace of it.
RARE = {
    "50% in one case in 10": Number(lambda r, n: 0.5 * STEP * some_cases(0.1, r, n)),
    "100% in one case in 20": Number(lambda r, n: STEP * some_cases(0.05, r, n)),
    "150% in one reply in 30, when doubled": Number(
        lambda r, n: 1.5 * STEP * some_replies(1 / 30, r, n)
    ),
}


def run_gate(answers, *, is_label=False, stated_samples=None, limit=LIMIT, **options):
    """The first settled swing, and the calls that it took."""
    asked = np.ones(answers.shape[:2], dtype=bool)
    paid = np.zeros(len(answers), dtype=int)
    for look in plan_looks(len(answers), stated_samples):
        paid[: look.cases] = np.maximum(paid[: look.cases], look.samples)
        probed = Probed(answers[: look.cases, :, : look.samples], asked[: look.cases], is_label)
        swing = judge_swing(probed, limit, look, total_cases=len(answers), **options)
        if swing.is_settled:
            return swing, int(paid.sum()) * answers.shape[1]
    raise AssertionError("the last look must settle")


@dataclass(frozen=True)
class Rates:
    passed: float
    failed: float
    median_calls: float
    median_size: float


def gate_rates(model, cases, runs, *, comparisons=1, **options):
    """With several `comparisons`, a run has the worst of their verdicts."""
    rng = np.random.default_rng(cases)
    options |= {"is_label": model.is_label, "comparisons": comparisons}
    outcomes = [run_gate(model(rng, cases), **options) for _ in range(runs * comparisons)]
    swings, calls = zip(*outcomes, strict=True)
    verdicts = np.reshape([swing.verdict for swing in swings], (runs, comparisons))
    return Rates(
        passed=(verdicts == "pass").all(axis=1).mean(),
        failed=(verdicts == "fail").any(axis=1).mean(),
        median_calls=np.median(calls),
        median_size=np.median([swing.size for swing in swings]),
    )
