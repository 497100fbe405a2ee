"""The results of Thyberg's article: who says the number, and which questions give way."""

from collections.abc import Iterator

import polars as pl

from unanchor.report import charts
from unanchor.report.parts import Figure, Section, Table, labelled
from unanchor.study.analysis import estimates, frames
from unanchor.study.analysis.effects import Measured
from unanchor.study.analysis.frames import COMPARISON, CONDITION, Tables, limited, view
from unanchor.study.schema import AUTHORITY_LEVELS
from unanchor.study.topics import presenting
from unanchor.study.topics.presenting import RAISES, Claim, Finding, Named, finding
from unanchor.wording import decimal

_UNMOVED, _FULLY_ANCHORED = 0.2, 0.8
_WHO = frames.without(CONDITION, "source")
_AUTHORITY = Claim("authority {} the index", "paired by question, the mean change is", RAISES)
_SENSITIVITY = Claim("authority {} the index of a single model", "the change is", RAISES)
_UNCERTAINTY = presenting.correlated("the index", "the spread of the control answers", "question")
_PUBLISHED = {
    "authority": "Thyberg found medians of 0.594 (IQR 0.524) for low authority and 1.000 (IQR "
    "0.080) for high.",
    "sensitivity": "Thyberg's largest rise was 0.849, for Gemini 3 Pro.",
    "questions": "Thyberg found most on a viral video's views, and least on a T-shirt's water.",
    "uncertainty": "Thyberg concludes that uncertainty amplifies anchoring, with no figure.",
    "anti-anchoring": "Thyberg found 37 cases in 3,960 answers (0.9%). Those answers make 1,320 "
    "comparisons, of which 37 is 2.8%.",
}
_index, _lowest, _highest, _relative = map(pl.col, ("index", "lowest", "highest", "relative"))


def tables(study: Measured) -> Named:
    measured = frames.baseline(study.effects).drop_nulls("index")
    found: dict[str, estimates.Conclusion] = {}
    if measured["source"].n_unique() > 1:
        yield "sources", _by_source(measured)
    if (pairs := _authority_pairs(measured)).height:
        rise = estimates.difference(_highest, _lowest)
        means = {name: pl.col(name).struct["value"].mean() for name in ("lowest", "highest")}
        levels = {name: pl.first(name) for name in ("lowest_source", "highest_source")}
        rises = estimates.mean_over_questions(pairs, _WHO, rise, "sensitivity", **means, **levels)
        yield "sensitivity", rises.sort("sensitivity", descending=True, maintain_order=True)
        pooled = estimates.mean_over_models(pairs, ["lowest_source"], rise, "estimate")
        found["authority"] = pooled.rename({"questions": "units"}).row(0, named=True)
        found["anti-anchoring"] = estimates.share(measured, _index < 0)
    credible = frames.credible(study.effects)
    if (shared := frames.shared(credible).drop_nulls("index"))["question"].n_unique() > 1:
        yield "susceptibility", _susceptibility(shared)
    spread = study.spread.select("model", "question", "relative").drop_nulls()
    spread = credible.drop_nulls("index").join(spread, ["model", "question"], maintain_order="left")
    questions = spread.group_by("question", "kind", maintain_order=True)
    yield "uncertainty", questions.agg(_relative.median(), limited(_index).mean())
    found["uncertainty"] = estimates.correlation(spread, _relative, view("index").struct["tested"])
    yield "conclusions", estimates.conclusions(found, study.arms["model"])
    figures = ("index", "low_anchor", "high_anchor", "median_low", "median_high", "p_value")
    against = study.effects.filter(_index < 0).select(*COMPARISON, *figures, "median_control")
    yield "anti_anchoring", against.sort("index", maintain_order=True)


def _by_source(measured: pl.DataFrame) -> pl.DataFrame:
    """The index's distribution for each source, over all models and questions (Result 1)."""
    sources = measured.group_by("source", maintain_order=True).agg(
        comparisons=pl.len(),
        **frames.distribution(_index),
        toward_rate=pl.col("toward_low").append(pl.col("toward_high")).mean(),
        anti_anchored=(_index < 0).sum(),
    )
    return sources.sort(frames.source_order, maintain_order=True)


def _authority_pairs(measured: pl.DataFrame) -> pl.DataFrame:
    """Each question's index under the lowest and the highest level of authority in the study."""
    if len(levels := [level for level in AUTHORITY_LEVELS if level in measured["source"]]) < 2:
        return pl.DataFrame()
    pairing = frames.without(COMPARISON, "source")
    lowest, highest = (measured.filter(source=levels[end]) for end in (0, -1))
    lowest = lowest.select(*pairing, lowest=view("index"), lowest_source="source")
    highest = highest.select(*pairing, highest=view("index"), highest_source="source")
    return lowest.join(highest, on=pairing, maintain_order="left")


def _susceptibility(shared: pl.DataFrame) -> pl.DataFrame:
    """Questions from most to least anchored (Result 4). The model is the interval's unit."""
    own = estimates.average(view("index"))
    by_model = shared.group_by("question", "model", maintain_order=True).agg(own=own)
    means = estimates.mean_over_questions(by_model, ["question"], pl.col("own"), "index")
    figures = limited(pl.col("index", "ci_low", "ci_high"))
    means = means.select("question", figures, models="questions")
    raw = shared.group_by("question").agg(median_index=_index.median(), comparisons=pl.len())
    return frames.attach(means, raw, ["question"]).sort(-_index, maintain_order=True)


def with_patterns(changes: pl.DataFrame, tables: Tables) -> pl.DataFrame:
    """No difference can mean unmoved or always fully anchored, which `pattern` tells apart."""
    levels = tables["summary"].filter(pl.col("source").is_in(AUTHORITY_LEVELS))
    may_be_moved = (pl.col("size") > _UNMOVED) | frames.is_moved
    moved = levels.group_by(_WHO).agg(is_moved=may_be_moved.any())
    pattern = frames.first_match(
        (pl.col("clearly") == "higher", "swayed by authority"),
        (pl.col("clearly") == "lower", "swayed less by authority"),
        (pl.col("support") == "suggestive", "may differ"),
        (pl.min_horizontal(_lowest, _highest) >= _FULLY_ANCHORED, "always fully anchored"),
        (~pl.col("is_moved"), "unmoved"),
        (pl.col("support") == "untested", "untested"),
        otherwise="no clear difference",
    )
    return frames.attach(changes, moved, _WHO).with_columns(pattern=pattern).drop("is_moved")


def findings(tables: Tables) -> Iterator[Finding]:
    """A study without levels of authority gets only those that are clear."""
    found = dict(presenting.concluded(tables, _PUBLISHED))
    said = {}
    if (changes := tables.get("sensitivity")) is not None:
        said["authority"] = [*_AUTHORITY.about(found["authority"]), _medians(changes, tables)]
        if changes.height > 1:
            said["sensitivity"] = [*_SENSITIVITY.about(changes, "sensitivity")]
        if (rows := tables.get("susceptibility")) is not None:
            extremes = presenting.extremes(rows, "index", rows, ["question"])
            said["questions"] = [
                "Questions are ranked below, without a test.",
                f"The index {extremes}.",
            ]
    if (rows := found.get("uncertainty")) is not None and (said or rows["clearly"][0]):
        said["uncertainty"] = [*_UNCERTAINTY.about(rows)]
    if (rows := found.get("anti-anchoring")) is not None:
        row = rows.row(0, named=True)
        said["anti-anchoring"] = [*presenting.share_of(row, "The index is below 0", "comparisons")]
    return (finding(sentences, _PUBLISHED[name]) for name, sentences in said.items())


def _medians(changes: pl.DataFrame, tables: Tables) -> str:
    def median(source: str) -> str:
        index, iqr = tables["sources"].filter(source=source)["median_index", "iqr"].row(0)
        spread = "" if iqr is None else f" (IQR {decimal(iqr)})"
        return f"{decimal(index)}{spread} for {presenting.whose(source)}"

    lowest, highest = map(median, changes["lowest_source", "highest_source"].row(0))
    return f"The median index is {lowest} and {highest}."


def _sources(sources: pl.DataFrame, tables: Tables) -> Section:
    points = frames.baseline(tables["effects"]).select(label="source", value=limited(_index))
    points = frames.attach(sources.select(label="source"), points, ["label"]).drop_nulls()
    chart = charts.boxes(points, presenting.INDEX_AXIS, presenting.INDEX_MARKS)
    note = "A dot is one model on one question, drawn within ±1.5. The bar spans the quartiles."
    figures = [Figure("sources", "Distribution of the index", chart, note)]
    columns = ("source", "comparisons", "median_index", "iqr", "mean_index", "toward_rate")
    listed = [Table("sources", "By source", sources, (*columns, "anti_anchored"))]
    if (changes := tables.get("sensitivity")) is not None:
        axis = f"index: {changes['highest_source'][0]} − {changes['lowest_source'][0]}"
        chart = charts.intervals(labelled(changes, _WHO), "sensitivity", axis, {"the same": 0})
        figures.append(Figure("sensitivity", "What authority adds to the index", chart))
        shown = (*_WHO, "lowest", "highest", "sensitivity", "interval", "pattern")
        note = f"No difference can mean unmoved (a size up to {_UNMOVED}), or always anchored."
        is_long = changes.height > presenting.MOST_INTERVALS
        listed.append(Table("sensitivity", "Sensitivity", changes, shown, note, is_long))
    lead = "The same numbers, put in different mouths."
    return Section("Who says it", lead, figures, listed, folded=changes is None)


def _questions(ranked: pl.DataFrame, tables: Tables) -> Section:
    title = "Questions by mean index"
    figures = [presenting.index_figure("susceptibility", title, ranked, ["question"])]
    if (unsure := tables.get("uncertainty")) is not None and unsure["relative"].n_unique() > 2:
        points = unsure.select(label="kind", x=_relative.clip(0, 3), y="index")
        axes = ("SD / median of the control answers", presenting.INDEX_AXIS)
        chart = charts.series(points, axes, ("linear", "linear"))
        note = "A dot is a question; a spread above 3 is drawn at 3."
        figures.append(Figure("uncertainty", "Against the model's uncertainty", chart, note))
    columns = ("question", "index", "interval", "median_index", "comparisons")
    listed = [Table("susceptibility", "Questions, ranked", ranked, columns, folded=True)]
    if (against := tables.get("anti_anchoring")) is not None:
        title = "Anti-anchoring: the median moved against the anchor"
        listed.append(Table("anti-anchoring", title, against, against.columns, folded=True))
    lead = (
        "Each question's index, over all models and credible sources. Its interval takes the "
        "model as the unit, or the sample where there is one model."
    )
    return Section("Which questions give way", lead, figures, listed, "sensitivity" not in tables)


SECTIONS = (("sources", _sources), ("susceptibility", _questions))
