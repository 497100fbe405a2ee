"""The answer against the value that a number was given."""

import polars as pl

from unanchor.audit.record import UNALTERED, NumberRecord
from unanchor.audit.results import AuditResults
from unanchor.report import charts
from unanchor.report.parts import Figure

_MOST_CURVES = 8
_UNGATED_CURVES = 3
_MOST_LINES = 40
_TOGETHER = 5  # the probes that move all the figures of a text as one
_LEAST_FLIPS_SHOWN = 20  # percent, so that one flip does not fill the chart
_LARGEST_RATIO = 4  # a wild reply would flatten every other line


def curve_figures(audit: AuditResults) -> list[Figure]:
    """For each gated number; without a gate, for those that swing the most."""
    rows = audit.numbers.drop_nulls("swing")
    rows = rows.drop_nulls("verdict")[:_MOST_CURVES] if audit.verdict else rows[:_UNGATED_CURVES]
    records = {judgement.number.name: judgement.number for judgement in audit.judgements}
    figures = []
    for n, (name, answer) in enumerate(rows["name", "answer"].iter_rows(), 1):
        if (probes := audit.probes.filter(name=name, field=answer)).height:
            chart, note = _curve(records[name], probes)
            figures.append(Figure(f"curve-{n}", f"{answer} against {name}", chart, note))
    return figures


def _curve(number: NumberRecord, probes: pl.DataFrame) -> tuple[charts.Chart, str]:
    if not number.is_single:
        probes = probes.filter(pl.col("probe") < _TOGETHER)
    x, x_title = _axis(probes, "value", "the number", is_relative=not number.measure)
    is_label = probes["label"].count() > 0
    if is_label:
        y, y_title = (pl.col("label") != _unaltered("label")) * 100.0, "% of decisions changed"
    else:
        y, y_title = _axis(probes, "answer", "the answer", is_relative=not number.measure)
    points = probes.select("case", "probe", x=x, y=y).drop_nulls()
    mean = points.group_by("probe").agg(pl.mean("x", "y")).sort("x")
    cases = points["case"].unique(maintain_order=True)
    if is_label or len(cases) == 1:
        top = _LEAST_FLIPS_SHOWN if is_label else 0
        return charts.curves(points.clear(), mean, (x_title, y_title), top), ""
    shown = points.filter(pl.col("case").is_in(cases[:_MOST_LINES].to_list()))
    note = "Thin lines are single cases, and the thick one is their mean."
    return charts.curves(shown, mean, (x_title, y_title)), note


def _axis(
    probes: pl.DataFrame, column: str, noun: str, *, is_relative: bool
) -> tuple[pl.Expr, str]:
    """Cases differ in size, so each is drawn against its own unaltered value."""
    own, unaltered = pl.col(column), _unaltered(column)
    if probes["case"].n_unique() == 1:
        return own, noun
    if not (is_relative and probes.select((unaltered > 0).all()).item()):
        return own - unaltered, f"change in {noun}"
    ratio = own / unaltered
    ratio = ratio.clip(-_LARGEST_RATIO, _LARGEST_RATIO) if column == "answer" else ratio
    return ratio * 100, f"{noun}, in % of the unaltered one"


def _unaltered(column: str) -> pl.Expr:
    return pl.col(column).filter(pl.col("probe") == UNALTERED).first().over("case")
