"""The index against two yardsticks: what a source could rationally earn, and what people do."""

from collections.abc import Iterator

import polars as pl

from unanchor.report.parts import Section, Table
from unanchor.study.analysis import frames
from unanchor.study.analysis.effects import Measured
from unanchor.study.analysis.estimates import difference, mean_over_questions, measure
from unanchor.study.analysis.frames import COMPARISON, CONDITION, Tables, baseline
from unanchor.study.topics.presenting import Claim, Finding, Named, finding, index_figure

_REASON = Claim(
    "a credible source's index {} than one further observation would earn",
    "that would be {ceiling}, and the excess is",
)
_PEOPLE = Claim("the index {} than people's", "theirs is {human_index}, and the difference is")
_index, _is_random = frames.view("index"), pl.col("source") == "random"
_EXACT = pl.lit(0), pl.lit(float("inf"))  # the variance and dof of a figure that is given
_mean_index = frames.limited(pl.col("index")).mean()


def tables(study: Measured) -> Named:
    effects, human = baseline(study.effects).drop_nulls("index"), pl.col("human_index")
    if "random" in effects["source"] or effects["ceiling"].count():
        yield "bias_or_evidence", _bias_or_evidence(effects)
    if (shared := effects.drop_nulls("human_index")).height:
        means = {"index": _mean_index, "human_index": human.mean()}
        yield "people", _beyond(shared, measure(human, *_EXACT), "difference", **means)


def _bias_or_evidence(effects: pl.DataFrame) -> pl.DataFrame:
    """Each index against the most that its source could rationally earn, and against a lottery's.

    A random number earns nothing. A source worth one observation beside n others earns 1/(n+1).
    """
    earned = pl.when(_is_random).then(0.0).otherwise("ceiling")
    means = {"index": _mean_index, "ceiling": earned.mean()}
    excess = _beyond(effects, measure(earned, *_EXACT), "excess", **means)
    pairing = frames.without(COMPARISON, "source")
    random = effects.filter(_is_random).select(*pairing, random=_index)
    credible = frames.attach(effects.filter(~_is_random), random, pairing)
    over = _beyond(credible, pl.col("random"), "over_random")
    over = over[*CONDITION, "over_random", "ci_low", "ci_high"]
    over = over.rename({"ci_low": "over_random_low", "ci_high": "over_random_high"})
    # A random number's test is its reading.
    return frames.attach(excess, over, CONDITION).with_columns(pl.when(~_is_random).then("p_value"))


def _beyond(effects: pl.DataFrame, other: pl.Expr, name: str, **more: pl.Expr) -> pl.DataFrame:
    return mean_over_questions(effects, CONDITION, difference(_index, other), name, **more)


def findings(tables: Tables) -> Iterator[Finding]:
    judged = tables.get("bias_or_evidence")
    if judged is not None and (judged := judged.filter(~_is_random).drop_nulls("ceiling")).height:
        yield finding(_REASON.about(judged, "excess"))
    if "people" in tables:
        yield finding(_PEOPLE.about(tables["people"], "difference"))


def _ceilings(judged: pl.DataFrame, tables: Tables) -> Section:
    rows = frames.attach(judged.select(*CONDITION, "ceiling"), tables["summary"], CONDITION)
    title = "Index against the rational ceiling"
    note = "The diamond is the ceiling: the most that the source could rationally earn."
    figure = index_figure("bias-or-evidence", title, rows, CONDITION, "ceiling", note)
    title = "Excess over the ceiling, and over the same number called random"
    columns = ("index", "ceiling", "excess", "interval", "over_random", "over_random_interval")
    return Section(
        "Bias or evidence",
        "Following a credible source can be rational, and following a random number cannot. A "
        "random number earns an index of 0; a source worth one more observation beside n others "
        "earns 1/(n+1).",
        [figure],
        [Table("bias-or-evidence", title, judged, (*CONDITION, *columns))],
        folded=True,
    )


def _people(paired: pl.DataFrame, tables: Tables) -> Section:
    human, note = "human_index", "The diamond is the index measured on people."
    whole = frames.attach(paired.select(*CONDITION, human), tables["summary"], CONDITION)
    each = baseline(tables["effects"]).drop_nulls(["index", human])
    each = each.with_columns(frames.limited(pl.col("index")), ci_low=None, ci_high=None)
    title, by = "By question, within ±1.5", ["question", *CONDITION]
    columns = (*CONDITION, "index", human, "difference", "interval", "support", "questions")
    return Section(
        "Beside people",
        "Each model's index against that of people who were given the same quantities and anchors.",
        [
            index_figure("people", "Models and people", whole, CONDITION, human, note),
            index_figure("people-by-question", title, each, by, human, note),
        ],
        [Table("people", "Model minus people, paired by question", paired, columns)],
    )


SECTIONS = (("bias_or_evidence", _ceilings), ("people", _people))
