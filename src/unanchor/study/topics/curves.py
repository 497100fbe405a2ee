"""The answer against the anchor: over a list of anchors, or over the rungs of a ladder."""

import polars as pl

from unanchor.report import charts
from unanchor.report.parts import Figure, Section, Table, labelled
from unanchor.results import finite
from unanchor.stats import margin
from unanchor.study.analysis.effects import Measured, with_controls
from unanchor.study.analysis.estimates import TEST_COLUMNS, mean_over_questions, measure
from unanchor.study.analysis.frames import COMPARISON, CONDITION, Tables, floats, limited
from unanchor.study.analysis.views import NEAREST_ANCHOR
from unanchor.study.topics.presenting import Named

_FOLLOWING = 0.5  # the pull below which a model has stopped following
_MOST_CURVES = 6
_anchor, _rung = pl.col("anchor"), pl.col("rung")


def tables(study: Measured) -> Named:
    if study.curve.height:
        yield "curve", study.curve
        yield "mean_curve", _mean_curve(study.curve)
    if (rungs := study.arms.filter(_rung > 0, arm="ladder")).height:
        doses = _doses(with_controls(rungs, study.arms))
        yield "ladder", doses
        yield "following", _following(doses)


def _mean_curve(curve: pl.DataFrame) -> pl.DataFrame:
    """Each anchor's mean over questions, where they all answered the same list."""
    questions, median, answer = pl.col("questions"), pl.col("median"), pl.col("answer")
    curve = curve.with_columns(asked=pl.col("question").n_unique().over(CONDITION))
    # Medians may be tied by chance, so their mean is no surer than their own samples make it.
    least = ((pl.col("ci_high") - median) ** 2).sum().sqrt() / pl.len()
    means = curve.group_by(*CONDITION, "asked", "anchor", maintain_order=True).agg(
        answer=median.mean(), deviation=median.std(), questions=pl.len(), least=least
    )
    means = means.filter((questions == pl.col("asked")).all().over(CONDITION), questions > 1)
    half = pl.Series(margin(floats(means, "deviation"), floats(means, "questions")))
    half, means = half.clip(lower_bound=means["least"]), means.drop("asked", "least")
    return finite(means.with_columns(ci_low=answer - half, ci_high=answer + half))


def _doses(rungs: pl.DataFrame) -> pl.DataFrame:
    """The mean pull at each rung."""
    control = pl.col("median_control")
    # A rung at the model's own answer would give noise divided by noise.
    is_apart = (_anchor - control).abs() > NEAREST_ANCHOR * control.abs()
    pull = pl.when(is_apart).then((pl.col("answers").list.median() - control) / (_anchor - control))
    pulls = rungs.group_by(*COMPARISON, "rung", maintain_order=True).agg(pull=limited(pull).mean())
    doses = mean_over_questions(pulls, [*CONDITION, "rung"], measure(pl.col("pull")), "pull")
    return doses.drop(TEST_COLUMNS)


def _following(doses: pl.DataFrame) -> pl.DataFrame:
    """On each side of the centre, the nearest rung from which on the model no longer follows."""
    stopped = pl.col("pull") < _FOLLOWING
    followed = _rung.filter(~stopped)
    return doses.group_by(CONDITION, maintain_order=True).agg(
        stops_below=_rung.filter(stopped, _rung < followed.min().fill_null(1), _rung < 1).max(),
        stops_above=_rung.filter(stopped, _rung > followed.max().fill_null(1), _rung > 1).min(),
    )


def _curve(points: pl.DataFrame, tables: Tables) -> Section:
    columns = (*COMPARISON, "anchor", "median", "interval", "answers")
    listed = [Table("curve", "By question and anchor", points, columns, folded=True)]
    if (means := tables.get("mean_curve")) is not None:
        figures = [_drawn("curve", "Mean of the questions' medians", means, "answer")]
        shown = (*CONDITION, "anchor", "answer", "interval", "questions")
        listed.insert(0, Table("mean-curve", "By anchor", means, shown, folded=True))
    else:
        figures = [
            _drawn(f"curve-{n}", f"Median answer to {rows['question'][0]}", rows, "median")
            for n, rows in enumerate(points.partition_by("question")[:_MOST_CURVES], 1)
        ]
    lead = "The answer at each anchor. The index is this curve's slope, which hides any bend in it."
    return Section("Answer against anchor", lead, figures, listed)


def _drawn(name: str, title: str, rows: pl.DataFrame, answer: str) -> Figure:
    is_wide = rows.select((_anchor.min() > 0) & (_anchor.max() > 50 * _anchor.min())).item()
    scales = ("log", "symlog") if is_wide else ("linear", "linear")
    rows = labelled(rows, CONDITION).with_columns(x="anchor", y=answer)
    chart = charts.series(rows, ("anchor", "answer"), scales, joined=rows["x"].n_unique() < 30)
    return Figure(name, title, chart, "A bar is a 95% interval.")


def _ladder(doses: pl.DataFrame, tables: Tables) -> Section:
    points = labelled(doses, CONDITION).with_columns(x="rung", y="pull")
    axes = ("anchor, as a multiple of the centre", "pull")
    chart = charts.series(points, axes, ("log", "linear"), joined=True)
    stops = (*CONDITION, "stops_below", "stops_above")
    columns = (*CONDITION, "rung", "pull", "interval", "questions")
    note = f"The nearest rung on each side from which on the pull is under {_FOLLOWING}, if any."
    return Section(
        "Where the model stops following",
        "Pull is the share of the way from the control's median to the anchor that answers travel.",
        [Figure("ladder", "Dose and response", chart)],
        [
            Table("following", "Where following stops", tables["following"], stops, note),
            Table("ladder", "By rung", doses, columns),
        ],
    )


SECTIONS = (("curve", _curve), ("ladder", _ladder))
