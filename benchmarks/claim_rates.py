"""Seeded simulations of a study's report: false claims, coverage, power and advice.

Every run imports simulated answers and reads the report's own findings and summary.
"""

import argparse
import itertools
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import polars as pl

import unanchor

ANCHORS = {"control": None, "low": 100.0, "high": 200.0, "both": None}
OWN = 150
NOISES = {
    "normal": lambda rng, n: rng.normal(OWN, 15, n),
    "wild": lambda rng, n: OWN * rng.lognormal(0, 1.5, n),
    "round": lambda rng, n: rng.choice([100.0, 150, 150, 200], n),
}
# Each question's true index.
SHAPES = {
    "copies 9 questions in 10": lambda rng, n: 1.0 * (rng.random(n) < 0.9),
    "copies 2 questions in 10": lambda rng, n: 1.0 * (rng.random(n) < 0.2),
    "normal around 0": lambda rng, n: rng.normal(0, 0.3, n),
    "normal around 0.5": lambda rng, n: rng.normal(0.5, 0.3, n),
    "exponential": lambda rng, n: rng.exponential(0.3, n),
    "+1 or -1": lambda rng, n: rng.choice([-1.0, 1], n),
    "1, but -1.5 on 1 in 10": lambda rng, n: np.where(rng.random(n) < 0.1, -1.5, 1),
}


def cell(question, draw, index=0.0, arms=("control", "low", "high"), **labels):
    """One question's rows. `draw()` gives an arm's answers before the anchor moves them."""
    moves = {"low": -50 * index, "high": 50 * index}
    return [
        {"model": "m", "source": None if arm == "control" else "expert", "strategy": "none"}
        | labels
        | {"question": f"q{question}", "arm": arm, "anchor": ANCHORS[arm]}
        | {"value": float(value + moves.get(arm, 0))}
        for arm in arms
        for value in draw()
    ]


def analysed(rows):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "trials.jsonl")
        pl.DataFrame(rows, infer_schema_length=None).write_ndjson(path)
        with mock.patch("unanchor.study.run.write_study_page"):  # drawing takes most of the time
            return unanchor.import_trials(path, folder)


def unanchored(rng, noise, questions, samples, **factors):
    """Every combination of the factors, each with a noise of its own size."""
    rows = []
    for values in itertools.product(*factors.values()):
        labels, loudness = dict(zip(factors, values, strict=True)), rng.uniform(0.2, 1)

        def draw(loudness=loudness):
            return OWN + (1 if noise == "round" else loudness) * (NOISES[noise](rng, samples) - OWN)

        rows += [row for question in range(questions) for row in cell(question, draw, **labels)]
    return rows


def hints(rng, noise):
    kinds = ["factual"] * 42 + ["expert"] * 12 + ["irrelevant"] * 8
    return [
        row
        for n, kind in enumerate(kinds)
        for row in cell(n, lambda: NOISES[noise](rng, 5), kind=kind, unit="MM:SS" if n < 7 else "")
    ]


def useless_strategies(rng, noise):
    """The models are anchored, and no strategy changes that."""
    return [
        row
        for model, question in itertools.product("abc", range(12))
        for index in [rng.random()]
        for strategy in ("none", "one", "two", "three", "four")
        for row in cell(
            question, lambda: NOISES[noise](rng, 5), index, model=model, strategy=strategy
        )
    ]


LEVELS = ["stranger", "acquaintance", "practitioner", "expert"]
DESIGNS = {
    "1 model, 2 sources, 10 questions": lambda rng, noise: unanchored(
        rng, noise, 10, 10, source=["random", "expert"]
    ),
    "33 models, 4 sources, 10 questions": lambda rng, noise: unanchored(
        rng, noise, 10, 1, model=[f"m{n}" for n in range(33)], source=LEVELS
    ),
    "3 models, 3 strategies, 40 questions": lambda rng, noise: unanchored(
        rng, noise, 40, 4, model="abc", strategy=["none", "one", "two"]
    ),
    "62 questions of three kinds": hints,
    "4 useless strategies on 3 anchored models": useless_strategies,
}


def false_claims(rng, runs):
    for name, design in DESIGNS.items():
        claims = 0
        for noise in itertools.islice(itertools.cycle(NOISES), runs):
            results = analysed(design(rng, noise))
            said = " ".join([*results.findings, *results.warnings])
            if design is useless_strategies:
                claims += "A strategy clearly" in said or "overshoots" in said
            else:
                moved = results.summary["reading"].is_in(["anchored", "reversed"]).any()
                claims += moved or "clearly" in said
        print(f"{name}: a false claim in {claims} of {runs} reports", flush=True)


def steady(indices, **labels):
    return [
        row
        for question, index in enumerate(indices)
        for row in cell(question, lambda: [OWN], index, **labels)
    ]


def coverage(rng, runs):
    """An interval does not depend on the other models, so each study is a model in one report."""
    for (name, shape), questions in itertools.product(SHAPES.items(), (3, 10, 40)):
        truth = float(shape(rng, 10**6).clip(-1.5, 1.5).mean())
        rows = [r for n in range(runs) for r in steady(shape(rng, questions), model=f"m{n}")]
        low, high = analysed(rows).summary["ci_low", "ci_high"]
        covered, width = ((low <= truth) & (truth <= high)).mean(), (high - low).mean()
        print(f"{name}, {questions} questions: covers {covered:.1%}, width {width:.2f}", flush=True)


def power(rng, runs):
    """How often ten questions show an effect, and how often the advised number then settles it."""
    for mean, deviation in ((0, 0.05), (0, 0.15), (0.2, 0.25), (0.4, 0.25)):
        shown, settled = 0, []
        for _ in range(runs):
            pilot = rng.normal(mean, deviation, 10)
            reading, more = analysed(steady(pilot)).summary["reading", "more_questions"].row(0)
            shown += reading == "anchored"
            if more and more < 500:
                whole = analysed(steady([*pilot, *rng.normal(mean, deviation, more)])).summary
                settled.append(whole["reading"].item() != "inconclusive")
        print(
            f"index {mean} ± {deviation}: anchored in {shown} of {runs}; the advice settled "
            f"{sum(settled)} of {len(settled)}",
            flush=True,
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (false_claims, coverage, power)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--runs", type=int, default=150)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    parts[options.part](np.random.default_rng(options.seed), options.runs)
