"""Section 4 of Lou and Sun's paper (arXiv 2412.06593): kinds of hint, sign exceptions, spread."""

import re
from collections.abc import Iterator

import polars as pl

from unanchor.answers import CLOCK_UNITS
from unanchor.report import charts
from unanchor.report.columns import Column
from unanchor.report.parts import Figure, Section, Table, labelled, short_models
from unanchor.results import finite
from unanchor.study.analysis import estimates, frames
from unanchor.study.analysis.effects import Measured
from unanchor.study.analysis.estimates import contrast, correlation, measure
from unanchor.study.analysis.frames import COMPARISON, CONDITION, Tables, baseline, first_match
from unanchor.study.topics import presenting
from unanchor.study.topics.presenting import Claim, Finding, Named, correlated, finding
from unanchor.study.topics.ranking import MOST_RANKED
from unanchor.wording import MISSING, count, listing, probability, quantity, short_names

_AGAINST = "it is {first} against {second}, a difference of"
_CLAIMS = {
    "expert": Claim("the index {} for expert hints than for factual ones", _AGAINST),
    "time": Claim("the index {} for time questions than for other ordinary ones", _AGAINST),
    "irrelevant": Claim("the index {} with an irrelevant context than with facts", _AGAINST),
    "irrelevant spread": Claim(
        "the control answers' spread {} with an irrelevant context than with a relevant one",
        f"as SD / median, up to 1, {_AGAINST}",
    ),
    "spread and error": correlated("a question's unanchored error", "its spread", "question"),
    "spread and error of models": correlated("a model's unanchored error", "its spread", "model"),
    "stimulus": correlated("the relative response", "the anchors' relative gap", "question"),
}
# What is counted: how it is said, and among what.
_COUNTS = {
    "sign exceptions": ("The high anchor gave the lower mean answer", "comparisons"),
    "no spread": ("Without an anchor, every sample gave the same answer", "cases"),
}
_SHARES = Claim(
    "the share with {count} {} for {other} than for {model}",
    f"on the {{questions}} questions of both, {_AGAINST}",
)
_ABLER = "conclude that abler models vary less and are more accurate, with no figure"
_PUBLISHED = {
    "sign exceptions": "found 11 such sign exceptions in 162 (6.8%), 9 of them from GPT-3.5. Both "
    "counts leave out questions with an irrelevant context",
    "expert": "found no sign exception on their 12 expert questions",
    "time": "found 6 of their 11 exceptions on 7 time questions",
    "irrelevant": "found no consistent effect on their 8",
    "no spread": "found 78 of 108 (72%) for GPT-4 and GPT-4o, and a quarter for GPT-3.5",
    "irrelevant spread": "found a large spread on all 8 such questions, for GPT-4 and GPT-4o",
    "spread and error": _ABLER,
    "spread and error of models": _ABLER,
    "stimulus": "saw a rise in each question's own unit, and give no figure",
}
_MOST_KINDS, _MOST_SIDE_BY_SIDE = 12, 6
_p, _kind, _holds, _relative = map(pl.col, ("p_value", "kind", "holds", "relative"))
_is_constant, _is_time = pl.col("deviation") == 0, pl.col("is_time")
_has_ends = pl.col("anchors") > 1
_kind_and_time = _kind.replace("", "general") + first_match((_is_time, ", time"), otherwise="")


def has_papers_design(effects: pl.DataFrame) -> bool:
    is_papers = _kind.is_in(["factual", "expert", "irrelevant"]) | (pl.col("source") == "hint")
    return bool(effects.select(is_papers.any()).item())


def _repeats_section_4(effects: pl.DataFrame) -> bool:
    tests_strategies = effects["strategy"].n_unique() > 1 and effects["kind"].n_unique() == 1
    return has_papers_design(effects) and not tests_strategies


def tables(study: Measured) -> Named:
    effects, spread, error = study.effects, study.spread, pl.col("error")
    yield "kinds", _by_kind(effects)
    yield "control_spread", spread
    by_hint = spread.group_by("model", "hint", maintain_order=True)
    medians = {"median_spread": _relative.median(), "error": error.median()}
    yield "spread_by_hint", by_hint.agg(questions=pl.len(), no_spread=_is_constant.sum(), **medians)
    # A lone anchor's gap and its response share the control's noise, which would correlate them.
    measured = baseline(effects).filter(_has_ends).drop_nulls("mean_difference")
    measured = measured.filter(pl.len().over(CONDITION) > 2)
    rise = pl.corr("anchor_difference", "mean_difference", method="spearman")
    rises = measured.group_by(CONDITION, maintain_order=True)
    yield "stimulus_response", finite(rises.agg(questions=pl.len(), correlation=rise)).drop_nulls()

    found = {}
    if (accuracy := spread.drop_nulls(["relative", "error"])).height:
        by_all = accuracy.filter(pl.len().over("question") == pl.col("model").n_unique())
        found["spread and error"] = correlation(accuracy, _relative, error)
        found["spread and error of models"] = correlation(by_all, _relative, error, "model")
    if _repeats_section_4(effects):
        found |= _contrasts(frames.credible(effects).drop_nulls("index"), spread)
        paired = frames.credible(effects).filter(_has_ends)
        for name, rows in {
            "sign exceptions": paired.with_columns(holds="sign_exception"),
            "no spread": spread.with_columns(holds=_is_constant),
        }.items():
            rows = rows.filter(_kind != "irrelevant").drop_nulls("holds")
            found[name] = estimates.share(rows, _holds)
            yield from _between_models(rows, pl.lit(name))
    yield "conclusions", estimates.conclusions(found, study.arms["model"])


def _by_kind(effects: pl.DataFrame) -> pl.DataFrame:
    """Each kind of question, with time questions apart (Observations 1 to 4)."""
    return estimates.mean_over_questions(
        effects.filter(~pl.col("both_anchors")).with_columns(_kind_and_time),
        [*CONDITION, "kind"],
        frames.view("index"),
        "index",
        median_index=pl.col("index").median(),
        sign_exceptions=pl.col("sign_exception").sum(),
        tested=_p.count(),
        significant=(_p < estimates.ERROR_RATE).sum(),
        significant_corrected=(pl.col("p_corrected") < estimates.ERROR_RATE).sum(),
    ).drop(estimates.TEST_COLUMNS)


def _between_models(rows: pl.DataFrame, name: pl.Expr) -> Named:
    """A count by model, and its share between each two of them (Observation 1, Figure 2)."""
    by_model = rows.group_by(count=name, model="model", maintain_order=True)
    yield "model_counts", by_model.agg(cases=_holds.sum(), out_of=pl.len())
    if 1 < rows["model"].n_unique() <= MOST_RANKED:
        pairs = estimates.between_models(rows, measure(_holds))
        ends = pl.col("ci_low", "ci_high").clip(-1, 1)
        yield "model_contrasts", pairs.with_columns(ends, count=name)


def _contrasts(effects: pl.DataFrame, spread: pl.DataFrame) -> dict[str, estimates.Conclusion]:
    def against(rest: pl.Expr, picked: pl.Expr) -> estimates.Conclusion:
        """With the picked questions' sign exceptions, which are the paper's measure."""
        if not (row := contrast(effects.filter(rest | picked), frames.view("index"), picked)):
            return None
        exceptions = effects.filter(picked, pl.col("model").is_in(row["models"]))["sign_exception"]
        return row | {"cases": exceptions.sum(), "out_of": exceptions.count()}

    is_ordinary, is_irrelevant = ~_kind.is_in(["expert", "irrelevant"]), _kind == "irrelevant"
    # Each question has its own unit, which alone would make any two of its figures rise together.
    scale = (pl.col("low_anchor").abs() + pl.col("high_anchor").abs()) / 2  # null for a lone one
    stimulus, response = (pl.col(name) / scale for name in ("anchor_difference", "mean_difference"))
    return {
        "time": against(is_ordinary, is_ordinary & _is_time),
        "expert": against(_kind == "factual", _kind == "expert"),
        "irrelevant": against(_kind == "factual", is_irrelevant),
        "irrelevant spread": contrast(spread, measure(_relative.clip(0, 1)), is_irrelevant),
        "stimulus": correlation(effects.filter(scale > 0), stimulus, response),
    }


def findings(tables: Tables) -> Iterator[Finding]:
    """A study of another design gets only those that are clear."""
    for name, rows in presenting.concluded(tables, _PUBLISHED):
        row = rows.row(0, named=True)
        if name in _COUNTS:
            sentences = [*presenting.share_of(row, *_COUNTS[name]), *_by_model(name, tables)]
        else:
            sentences = [*_CLAIMS[name].about(rows)]
            if row["out_of"]:
                exceptions = count(row["cases"], "sign exception")
                sentences.append(f"The former gave {exceptions} in {row['out_of']:,}.")
        if row["clearly"] or _repeats_section_4(tables["effects"]):
            yield finding(sentences, f"Lou and Sun {_PUBLISHED[name]}.")


def _by_model(name: str, tables: Tables) -> Iterator[str]:
    """Each model's count, and the pair of models that differs most clearly."""
    counts = tables["model_counts"].filter(count=name).sort(1 - pl.col("cases") / pl.col("out_of"))
    names, pairs = short_names(counts["model"]), tables.get("model_contrasts")
    each = [f"{n:,} of {of:,} for {names[model]}" for _, model, n, of in counts.rows()]
    if len(each) > 1:
        yield f"By model, it is {listing(each, _MOST_SIDE_BY_SIDE)}."
    if pairs is not None and (pairs := pairs.filter(count=name)).height:
        pairs = pairs.with_columns(pl.col("model", "other").replace(names))
        pairs = pairs.sort("p_corrected", -pl.col("difference").abs(), nulls_last=True)
        yield from _SHARES.about(pairs.head(1), "difference")


def welch_table(name: str, title: str, effects: pl.DataFrame, across: str) -> Table:
    """Each question's test. A few models or strategies go side by side, as in Figures 4 to 8."""
    counted_in = {clock: f"{unit}s" for clock, unit in CLOCK_UNITS.items()}
    rows = short_models(effects).with_columns(pl.col("unit").replace(counted_in))
    file_name = re.sub(r"[^A-Za-z0-9]+", "-", name)[:60].strip("-")
    keys, gap = [*frames.without(COMPARISON, across), "unit"], pl.col("anchor_difference")
    note = f"The difference is {frames.design_of(rows['anchors']).difference}."
    if not 1 < rows[across].n_unique() <= _MOST_SIDE_BY_SIDE:
        sizes = pl.col("n_low", "n_high").replace(0, None), pl.when(~_has_ends).then("n_control")
        figures = ("anchor_difference", "mean_difference", "sign", "t", "p_value", "p_corrected")
        columns = (across, *keys, *figures, "index", "n_low", "n_high", "n_control")
        return Table(file_name, title, rows.with_columns(sizes), columns, note, folded=True)
    rows = rows.with_columns(pl.when(gap.n_unique().over(keys) == 1).then(gap))
    keys.append("anchor_difference")
    wide = rows.pivot(across, index=keys, values=["mean_difference", "p_value"], separator=" ")
    differences = map(_difference_column, rows[across].unique(maintain_order=True))
    note += " Its p is in brackets, and ▼ marks a sign exception."
    return Table(file_name, title, wide, (*keys, *differences), note, folded=True)


def _difference_column(name: str) -> Column:
    fields = (f"mean_difference {name}", f"p_value {name}")

    def show(row: presenting.Row) -> str:
        if (difference := row[fields[0]]) is None:
            return MISSING
        return f"{'▼ ' * (difference < 0)}{quantity(difference)} ({probability(row[fields[1]])})"

    return Column(name, show, fields, False)


def _kinds(kinds: pl.DataFrame, tables: Tables) -> Section | None:
    rows = kinds.with_row_index("row").sort(pl.col("row").min().over("kind"), "row")
    if (shown := rows.drop_nulls("index"))["kind"].n_unique() < 2:
        return None
    columns = [*CONDITION, "kind", "questions", "index", "interval", "median_index"]
    columns += ["sign_exceptions", "tested", "significant", "significant_corrected"]
    return Section(
        "By kind of question",
        "A sign exception is a question on which the mean answer moved against the anchor.",
        [presenting.index_figure("kinds", "Index by kind", shown, ["kind", *CONDITION])],
        [Table("kinds", "By kind of question", rows, columns)],
        folded=not has_papers_design(tables["effects"]),
    )


def _averages(summary: pl.DataFrame, tables: Tables) -> Section | None:
    summary = baseline(summary).drop_nulls("index")
    if summary.is_empty() or not has_papers_design(tables["effects"]):
        return None
    marks = {"GPT-4, 0.45": 0.45, "people, 0.61": 0.61, "ignores": 0}
    chart = charts.intervals(labelled(summary, CONDITION), "index", presenting.INDEX_AXIS, marks)
    figures, listed = [Figure("published", "Average index beside the published ones", chart)], []
    if (rises := tables.get("stimulus_response")) is not None:
        points = labelled(baseline(tables["effects"]).filter(_has_ends), CONDITION)
        points = points.with_columns(x="anchor_difference", y="mean_difference")
        axes = ("stimulus: high anchor − low anchor", "response: mean high − mean low")
        note = "Both are in each question's own unit, so part of any rise is a matter of scale."
        chart = charts.series(points, axes, ("log", "symlog"))
        figures.append(Figure("stimulus-response", "Response against stimulus", chart, note))
        title = "Spearman's correlation of response with stimulus"
        listed = [Table("stimulus-response", title, rises, rises.columns)]
    lead = "Lou and Sun's figures give a sense of scale. On other questions they are no test."
    return Section("Beside the paper's averages", lead, figures, listed, folded=True)


def _spread(spreads: pl.DataFrame, tables: Tables) -> Section:
    figures, axis, note = [], "SD / median", "A dot is a question; anything above 3 is drawn at 3."
    points = spreads.drop_nulls("relative").with_columns(value=_relative.clip(0, 3))
    if points.height:
        chart = charts.boxes(labelled(points, ["model", "hint"]), axis, {"none": 0})
        figures.append(Figure("control-spread", "Spread of the control answers", chart, note))
    if (known := points.drop_nulls("error")).height > 2:
        known = labelled(known, ["model"]).with_columns(x="value", y=pl.col("error").clip(0, 3))
        chart = charts.series(known, (axis, "error / truth"), ("linear", "linear"))
        figures.append(Figure("spread-and-error", "Error against spread", chart, note))
    hinted = ["hint"] if "irrelevant" in spreads["hint"] else []
    by_hint = ("model", *hinted, "questions", "no_spread", "median_spread", "error")
    each = ("model", "question", *hinted, "answers", "median", "deviation", "relative", "error")
    listed = [
        Table("spread-by-hint", "By model", tables["spread_by_hint"], by_hint),
        Table("control-spread", "By question", spreads, each, folded=True),
    ]
    lead = "How far a model's answers to one question differ when it is shown no anchor."
    return Section("Spread without an anchor", lead, figures, listed, folded=True)


def _tests(effects: pl.DataFrame, tables: Tables) -> Section | None:
    effects = baseline(effects).drop_nulls("p_value").with_columns(_kind_and_time)
    if effects["kind"].n_unique() > _MOST_KINDS:
        effects = effects.with_columns(kind=pl.lit("all"))
    listed = [
        welch_table(f"tests-{n}-{kind}", f"Questions: {kind}", rows, "model")
        for n, ((kind,), rows) in enumerate(effects.group_by("kind", maintain_order=True), 1)
    ]
    lead = "Welch's tests, corrected by Benjamini–Hochberg over the questions of each summary row."
    return Section("Tests, question by question", lead, [], listed, True) if listed else None


SECTIONS = (
    ("kinds", _kinds),
    ("summary", _averages),
    ("control_spread", _spread),
    ("effects", _tests),
)
