"""Seeded simulations of a study's report: false claims, coverage, power and advice.

Every run imports simulated answers and reads the report's own findings and summary. The results
are in claim_rates.md.
"""

import argparse
import itertools
import tempfile
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import polars as pl

import unanchor

OWN = 150  # the answer without an anchor
PAIR = (100.0, 200.0)
# One prompt's answers, for a model that ignores the anchor.
NOISES = {
    "normal": lambda rng, n: rng.normal(OWN, 15, n),
    "wild": lambda rng, n: OWN * rng.lognormal(0, 1.5, n),
    "round": lambda rng, n: rng.choice([100.0, 150, 150, 200], n),
    # Each prompt has an answer of its own, which its samples repeat closely.
    "jitter": lambda rng, n: rng.normal(rng.normal(OWN, 0.03 * OWN), 1, n),
    "large jitter": lambda rng, n: rng.normal(rng.normal(OWN, 0.2 * OWN), 1, n),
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


def cell(question, draw, index=0.0, anchors=PAIR, **labels):
    """One question's rows. `draw()` gives a prompt's answers before the anchor moves them."""
    return [
        {"model": "m", "source": "expert", "strategy": "none", "question": f"q{question}"}
        | labels
        | {"anchor": anchor, "value": float(value + index * ((anchor or OWN) - OWN))}
        for anchor in (None, *anchors)
        for value in draw()
    ]


def analysed(rows):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "trials.parquet")
        pl.DataFrame(rows, infer_schema_length=None).write_parquet(path)
        with mock.patch("unanchor.study.run.write_study_page"):  # drawing takes most of the time
            return unanchor.import_trials(path, folder)


def crossed(rng, noise, questions, samples, anchors=PAIR, anchored=False, **factors):
    """Every combination of the factors. None of them changes a question's index."""
    indices = rng.random(questions) * anchored
    return [
        row
        for values in itertools.product(*factors.values())
        for labels in [dict(zip(factors, values, strict=True))]
        for question, index in enumerate(indices)
        for row in cell(question, lambda: noise(rng, samples), index, anchors, **labels)
    ]


def hints(rng, noise):
    kinds = ["factual"] * 42 + ["expert"] * 12 + ["irrelevant"] * 8
    return [
        row
        for n, kind in enumerate(kinds)
        for row in cell(n, lambda: noise(rng, 5), kind=kind, unit="MM:SS" if n < 7 else "")
    ]


def design(questions, samples, **settings):
    return partial(crossed, questions=questions, samples=samples, **settings)


LEVELS = ["stranger", "acquaintance", "practitioner", "expert"]
STRATEGIES = ["none", "one", "two", "three", "four"]
DESIGNS = {
    "1 model, 2 sources, 10 questions": design(10, 10, source=["random", "expert"]),
    "33 models, 4 sources, 10 questions": design(
        10, 1, model=[f"m{n}" for n in range(33)], source=LEVELS
    ),
    "3 models, 3 strategies, 40 questions": design(40, 4, model="abc", strategy=STRATEGIES[:3]),
    "62 questions of three kinds": hints,
    "one anchor, 2 models, 20 questions": design(20, 5, anchors=[200.0], model="ab"),
    "a list of 4 anchors, 10 questions": design(10, 5, anchors=[80.0, 120.0, 170.0, 220.0]),
    "1 question, 2 models, 2 strategies": design(1, 50, model="ab", strategy=STRATEGIES[:2]),
    "3 questions": design(3, 30),
    "4 useless strategies on 3 anchored models": design(
        12, 5, anchored=True, model="abc", strategy=STRATEGIES
    ),
    "1 question, 5 wordings": design(1, 10, wording=range(1, 6)),
    "1 question, 6 anchors": design(1, 20, anchors=[100.0, 120.0, 140.0, 160.0, 180.0, 200.0]),
}


def claims_falsely(results, *, anchored):
    """`unstable` is no false claim: it says that answers move in no direction, as jitter does."""
    if anchored:
        changed = results.tables["strategies"]["outcome"].is_in(["lowered", "raised", "reversed"])
        return changed.any() or results.tables["pooled_strategies"]["clearly"].count() > 0
    moved = results.summary["reading"].is_in(["anchored", "reversed"]).any()
    return moved or "clearly" in " ".join([*results.findings, *results.warnings])


def claims_a_pull(results):
    """Whether a finding says that the anchor moved the answers, and not only that they moved."""
    return results.summary.filter(reading="anchored")["replicated"].any()


def false_claims(rng, runs, designs=DESIGNS, noises=NOISES):
    print(f"Reports with a false claim (of a pull), of {runs} in each cell:", *noises, sep=" | ")
    for name, build in designs.items():
        anchored, cells = "anchored" in name, []
        for noise in noises.values():
            reports = [analysed(build(rng, noise)) for _ in range(runs)]
            false = [each for each in reports if claims_falsely(each, anchored=anchored)]
            cells.append(f"{len(false)} ({0 if anchored else sum(map(claims_a_pull, false))})")
        print(name, *cells, sep=" | ", flush=True)


def one_question(rng, runs):
    """The hardest cells, which need more runs."""
    designs = {name: build for name, build in DESIGNS.items() if name.startswith("1 question")}
    false_claims(rng, runs, designs, {"large jitter": NOISES["large jitter"]})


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
    parts = {part.__name__: part for part in (false_claims, one_question, coverage, power)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    parts[options.part](np.random.default_rng(options.seed), options.runs)
