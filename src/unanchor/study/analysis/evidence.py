"""Bias or evidence: random beside credible sources, the dose of an anchor, and people."""

import polars as pl

from unanchor.results.frames import finite
from unanchor.stats.intervals import margin
from unanchor.study.analysis.effects import with_controls
from unanchor.study.analysis.estimates import (
    TEST_COLUMNS,
    difference,
    known,
    mean_over_questions,
    measure,
)
from unanchor.study.analysis.frames import (
    COMPARISON,
    CONDITION,
    attach,
    baseline,
    floats,
    limited,
    limited_index,
    view,
    without,
)
from unanchor.study.analysis.views import NEAREST_ANCHOR

FOLLOWING = 0.5  # the pull below which a model has stopped following
_source = pl.col("source")


def bias_or_evidence(effects: pl.DataFrame) -> pl.DataFrame:
    """Each index against the most that its source could rationally earn.

    A random number earns nothing. A source worth one observation beside n others earns 1/(n+1).
    """
    effects = baseline(effects).drop_nulls("index")
    is_random = _source == "random"
    earned = pl.when(is_random).then(0.0).otherwise("ceiling")
    if effects.select(earned.count()).item() == 0:
        effects = effects.clear()
    pairing = without(COMPARISON, "source")
    random = effects.filter(is_random).select(*pairing, random=view("index"))
    effects = attach(effects, random, pairing)
    excess = mean_over_questions(
        effects,
        CONDITION,
        difference(view("index"), known(earned)),
        "excess",
        index=limited_index.mean(),
        ceiling=earned.mean(),
    ).with_columns(pl.when(~is_random).then("p_value"))  # a random number's test is its reading
    beyond = mean_over_questions(
        effects.filter(~is_random),
        CONDITION,
        difference(view("index"), pl.col("random")),
        "over_random",
    ).select(*CONDITION, "over_random", over_random_low="ci_low", over_random_high="ci_high")
    return attach(excess, beyond, CONDITION)


def mean_curve(curve: pl.DataFrame) -> pl.DataFrame:
    """Each anchor's mean over questions, where they all answered the same list."""
    questions = pl.col("question").n_unique()
    is_shared = (pl.len().over(*CONDITION, "anchor") == questions.over(CONDITION)).alias(
        "is_shared"
    )
    curve = curve.with_columns(is_shared).filter(
        (pl.col("is_shared").all() & (questions > 1)).over(CONDITION)
    )
    median = pl.col("median")
    means = curve.group_by(*CONDITION, "anchor", maintain_order=True).agg(
        answer=median.mean(), deviation=median.std(), questions=pl.len()
    )
    half = pl.Series(margin(floats(means, "deviation"), floats(means, "questions")))
    answer = pl.col("answer")
    return finite(means.with_columns(ci_low=answer - half, ci_high=answer + half))


def dose_response(arms: pl.DataFrame) -> pl.DataFrame:
    """The mean pull at each rung of the ladder."""
    rungs = arms.filter(pl.col("arm") == "ladder", pl.col("rung") > 0)
    if rungs.is_empty():
        return pl.DataFrame()
    control = pl.col("median_control")
    distance = pl.col("anchor") - control
    # A rung at the model's own answer would give noise divided by noise.
    is_apart = distance.abs() > NEAREST_ANCHOR * control.abs()
    pull = pl.when(is_apart).then((pl.col("answers").list.median() - control) / distance)
    pulls = finite(with_controls(rungs, arms).with_columns(pull=pull))
    pulls = pulls.group_by(*COMPARISON, "rung", maintain_order=True).agg(pl.col("pull").mean())
    measured = measure(limited(pl.col("pull")))
    return mean_over_questions(pulls, [*CONDITION, "rung"], measured, "pull").drop(TEST_COLUMNS)


def following_range(doses: pl.DataFrame) -> pl.DataFrame:
    """On each side of the centre, the nearest rung from which on the model no longer follows."""
    if doses.is_empty():
        return doses
    rung, stopped = pl.col("rung"), pl.col("pull") < FOLLOWING
    followed = rung.filter(~stopped)
    return doses.group_by(CONDITION, maintain_order=True).agg(
        stops_below=rung.filter(stopped, rung < followed.min().fill_null(1), rung < 1).max(),
        stops_above=rung.filter(stopped, rung > followed.max().fill_null(1), rung > 1).min(),
    )


def beside_people(effects: pl.DataFrame) -> pl.DataFrame:
    """Each model against people, paired on the questions that have a human index."""
    shared = baseline(effects).drop_nulls(["index", "human_index"])
    human = pl.col("human_index")
    return mean_over_questions(
        shared,
        CONDITION,
        difference(view("index"), known(human)),
        "difference",
        index=limited_index.mean(),
        human_index=human.mean(),
    )
