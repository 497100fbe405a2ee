"""Whether mitigations help: section 5 of Lou and Sun's paper."""

import math
from collections.abc import Iterator

import polars as pl

from unanchor.report import charts
from unanchor.report.parts import Figure, Section, Table, labelled
from unanchor.results import INDEX_LIMIT
from unanchor.study.analysis import estimates, frames
from unanchor.study.analysis.effects import Measured
from unanchor.study.analysis.frames import COMPARISON, CONDITION, NEGLIGIBLE, Tables, is_plain
from unanchor.study.analysis.views import VIEWS, is_pull, plainest, view_changes
from unanchor.study.topics import presenting
from unanchor.study.topics.paper import has_papers_design, welch_table
from unanchor.study.topics.presenting import RAISES, Claim, Finding, Named, finding, in_conditions
from unanchor.wording import decimal, listing, percent

_FIGURE_9_STRATEGY = "chain-of-thought"
_PAIRING, _WHERE = frames.without(COMPARISON, "strategy"), frames.without(CONDITION, "strategy")
_POOLED = Claim(
    "a strategy {} the index averaged over the models",
    "the change is",
    RAISES,
    "No strategy was shown to change the index averaged over the models.",
)
_EACH = Claim(
    "a strategy {} how far answers move with the anchor",
    "{view} goes from {before} to {after}, a {change_in} of",
    ("increase", "reduce"),
    "No strategy was shown to help.",
)
_BOTH = Claim(
    "showing both anchors {} the answers' distance from the control{where}",
    "in anchor gaps, it goes from {with_one} to {with_both}{singly}, a change of",
    RAISES,
)
_SIDES = {"bracketed": "either side", "not bracketed": "one side"}
_NONE_HELPED = (
    "Lou and Sun found no improvement from chain-of-thought, principles, ignoring or reflection."
)
_BOTH_HELPED = (
    "Lou and Sun found GPT-4's answers very close to the control on the 8 of 12 questions where "
    "the anchors lay on either side of it, and far from it on the rest."
)
_index, _change = pl.col("index"), pl.col("change")


def tables(study: Measured) -> Named:
    effects = study.effects
    if (plain := effects.filter(is_plain)).height == effects.height:
        return
    beside = plain.select(*_PAIRING, plain_index=frames.view("index"), plain_tokens="tokens")
    beside = frames.attach(effects, beside, _PAIRING)
    change = estimates.difference(frames.view("index"), pl.col("plain_index"))
    changes = estimates.mean_over_questions(
        beside,
        CONDITION,
        pl.when(~is_plain).then(change),
        "change",
        tokens=pl.col("tokens").mean(),
        token_ratio=(pl.col("tokens") / pl.col("plain_tokens")).mean(),
    )
    yield "strategies", changes.drop(estimates.TEST_COLUMNS)

    tried = beside.filter(~is_plain, ~pl.col("strategy").is_in(study.contents.about.blinds))
    before = tried.select(COMPARISON).join(plain.drop("strategy"), _PAIRING, maintain_order="left")
    yield "strategy_views", view_changes(before, tried, CONDITION, away_from_zero=True)
    if effects["model"].n_unique() > 1:
        pooled = estimates.mean_over_models(tried, CONDITION[1:], change, "change")
        models = pl.col("models")
        yield "pooled_strategies", pooled.with_columns(models.list.len()).filter(models > 1)
    if effects["both_anchors"].any():
        yield "both_anchors", _both_anchors(effects)
        yield "distances", _distance_changes(effects, study.arms)


def _both_anchors(effects: pl.DataFrame) -> pl.DataFrame:
    """Answers with one anchor, with both and with none: the three columns of Figure 9."""
    one = effects.filter(strategy=_FIGURE_9_STRATEGY)
    one = one if one.height else effects.filter(is_plain)
    one = one.select(*_PAIRING, "median_low", "median_high", one_under="strategy")
    figures = ("low_anchor", "high_anchor", "median_plain", "median_both", "drift", "distance")
    both = effects.filter("both_anchors").select(*COMPARISON, "brackets", *figures)
    return frames.attach(both, one, _PAIRING)


def _distance_changes(effects: pl.DataFrame, arms: pl.DataFrame) -> pl.DataFrame:
    """How much further from the control answers lie with both anchors than with one.

    The rows are for all questions, and for those where the anchors do and do not bracket it. A
    model that copies either anchor in turn has its median between them, so single answers decide.
    """
    effects = effects.filter(pl.col("both_anchors") | is_plain).drop_nulls("distance")
    scales = effects.select(*COMPARISON, "median_plain", "anchor_difference")
    answers = arms.filter(pl.col("arm").is_in(["anchored", "both"])).join(scales, on=COMPARISON)
    place = (pl.col("answers") - pl.col("median_plain")) / pl.col("anchor_difference")
    place, n = frames.limited(place), pl.col("answers").count()
    # A median's variance is about π/2 times the mean's. One more answer is allowed for, a gap away.
    variance = math.pi / 2 * place.var() / n + 1 / (n + 1) ** 2
    each_arm = answers.explode("answers").group_by(*COMPARISON, "anchor")
    by_arm = each_arm.agg(each=place.abs().mean(), variance=variance, dof=n - 1)
    singly = by_arm.group_by(COMPARISON).agg(pl.mean("each"), pl.max("variance"), pl.min("dof"))
    effects = frames.attach(effects, singly, COMPARISON)
    median = frames.limited(pl.col("distance"))
    distance = estimates.measure(median, *map(pl.col, ("variance", "dof", "each", "jitter")))
    both = effects.filter("both_anchors").select(*COMPARISON, "brackets", both=distance)
    one = effects.drop_nulls("index").select(*_PAIRING, one=distance)
    pairs = both.join(one, on=_PAIRING, maintain_order="left")
    side = frames.first_match((pl.col("brackets"), "bracketed"), otherwise="not bracketed")
    mixed = pairs.drop_nulls("brackets").filter(pl.col("brackets").n_unique().over(CONDITION) > 1)
    return estimates.mean_over_questions(
        pl.concat([pairs.with_columns(among=pl.lit("all")), mixed.with_columns(among=side)]),
        [*CONDITION, "among"],
        estimates.difference(pl.col("both"), pl.col("one")),
        "change",
        **{f"with_{n}": pl.col(n).struct["value"].mean() for n in ("one", "both")},
        **{f"each_with_{n}": pl.col(n).struct["tested"].mean() for n in ("one", "both")},
    )


def with_outcomes(changes: pl.DataFrame, tables: Tables) -> pl.DataFrame:
    """Adds each strategy's own figures, and its `outcome` if it was set against `none`."""
    context = ("index", "median_index", "reading", "drift", "distance", "error", "answer_rate")
    changes = frames.attach(changes, tables["summary"].select(*CONDITION, *context), CONDITION)
    if "strategy_views" not in tables:
        return changes.with_columns(outcome=pl.lit(None, pl.String))
    outcome = frames.first_match(
        (pl.col("support").is_null(), None),
        ((pl.col("reading") == "reversed") & (_index - _change > -NEGLIGIBLE), "reversed"),
        (pl.col("clearly") == "higher", "raised"),
        (pl.col("clearly") == "lower", "lowered"),
    )
    decisive = _decisive_views(tables).select(*CONDITION, "support", "clearly")
    changes = frames.attach(changes, decisive, CONDITION)
    return changes.with_columns(outcome=pl.coalesce(outcome, "support")).drop("support", "clearly")


def _decisive_views(tables: Tables) -> pl.DataFrame:
    # One side's pull also falls when all the answers drift to the other side.
    views, clearly = tables["strategy_views"].filter(~is_pull), pl.col("clearly")
    return plainest(views, clearly.eq_missing("higher"), clearly.is_not_null())


def findings(tables: Tables) -> Iterator[Finding]:
    if (changes := tables.get("strategies")) is None:
        return
    is_papers = has_papers_design(tables["effects"])
    if (pooled := tables.get("pooled_strategies")) is not None:
        yield finding(_POOLED.about(pooled, "change"))
    if (tried := changes.drop_nulls("outcome")).height:
        yield finding(_outcomes(tried, tables), _NONE_HELPED if is_papers else "")
    never_paired = ~is_plain & (_change.count().over("strategy") == 0)
    if (unpaired := changes.filter(never_paired).drop_nulls("index")).height:
        yield Finding(
            f"Whether {_names(unpaired)} would help was not tested.",
            "That takes an index on the same question with the strategy and with none.",
        )
    if (distances := tables.get("distances")) is not None:
        yield finding(_distances(distances), _BOTH_HELPED if is_papers else "")
    elif "both_anchors" in tables:
        yield Finding(
            "Whether showing both anchors would help was not tested.",
            "That takes the same question with no strategy: under each anchor, and under none.",
        )
    if (withheld := changes.filter(pl.col("outcome").is_null()).drop_nulls("change")).height:
        yield Finding(
            f"Under {_names(withheld)} the model never sees the anchor.",
            "The index is then fixed by construction, so judge by distance and error.",
        )


def _names(rows: pl.DataFrame) -> str:
    return listing(rows["strategy"].unique(maintain_order=True))


def _distances(distances: pl.DataFrame) -> Iterator[str]:
    """Gives the clear results first, and a part of the questions only if its result is clear.

    Single answers are given where medians do not tell the same.
    """
    is_unclear = pl.col("clearly").is_null()
    rows = distances.drop("strategy").sort(is_unclear, maintain_order=True)
    rows = rows.remove(is_unclear, pl.col("among").is_in(list(_SIDES)))
    side = pl.col("among").replace_strict(_SIDES, default=None)
    overall = " over all questions" if rows["among"].n_unique() > 1 else ""
    where = pl.format(" where they lie on {} of it", side).fill_null(overall)
    singly = (
        f" for medians (and from {decimal(one)} to {decimal(both)} for single answers)"
        if abs(both - one - change) >= NEGLIGIBLE / 2
        else ""
        for one, both, change in rows["each_with_one", "each_with_both", "change"].iter_rows()
    )
    for part in rows.with_columns(where=where, singly=pl.Series(singly)).partition_by("among"):
        yield from _BOTH.about(part, "change")


def _outcomes(tried: pl.DataFrame, tables: Tables) -> Iterator[str]:
    overshot = tried.filter(outcome="reversed").sort("index")
    for row in overshot.head(1).iter_rows(named=True):
        yield (
            f"A strategy overshoots{in_conditions(overshot, tried)}, so that answers move "
            f"away from the anchor. Under {row['strategy']}, the index goes from "
            f"{decimal(row['index'] - row['change'])} to {decimal(row['index'])}."
        )
    if (views := _decisive_views(tables).join(overshot, on=CONDITION, how="anti")).height:
        is_signed = _change.is_close(pl.col("after") - pl.col("before"), abs_tol=1e-9)
        change_in = frames.first_match((is_signed, "change"), otherwise="change in size")
        views = views.with_columns(pl.col("view").replace(VIEWS), change_in=change_in)
        yield from _EACH.about(views, "change")
    if (falls := tried["ci_low"]).count() == tried.height and "lowered" not in tried["outcome"]:
        yield f"The intervals allow the index to fall by up to {decimal(max(0, *-falls))}."
    if (still := tried.filter(reading="anchored")).height:
        where = in_conditions(still, tried)
        yield f"With a strategy, answers still move towards the anchor{where}."
    # What a lower index leaves out, for the strategy that lowered it most.
    for own in tried.filter(outcome="lowered").sort("change").head(1).iter_rows(named=True):
        plain = tables["strategies"].filter(is_plain, **{n: own[n] for n in _WHERE})
        under = f"For {presenting.label(own, tried)}"
        if own["answer_rate"] < plain["answer_rate"][0] - NEGLIGIBLE:
            yield f"{under}, only {percent(own['answer_rate'])} of the trials gave an answer."
        if (own["distance"] or 0) > (plain["distance"][0] or 0) + NEGLIGIBLE:
            yield (
                f"{under}, answers lie further from the plain control: {decimal(own['distance'])} "
                f"anchor gaps, against {decimal(plain['distance'][0])}."
            )


def _strategies(changes: pl.DataFrame, tables: Tables) -> Section:
    columns = [*CONDITION, "index", "change", "interval", "outcome"]
    columns += ["distance", "error", "answer_rate", "tokens", "token_ratio"]
    note = "Distance is how far the anchored answers lie from the plain control's, in gaps."
    is_long = changes.height > presenting.MOST_INTERVALS
    listed = [Table("strategies", "By strategy", changes, columns, note, is_long)]
    if (tested := tables["effects"].drop_nulls("p_value"))["strategy"].n_unique() > 1:
        listed.append(welch_table("strategy-tests", "Welch's tests", tested, "strategy"))
    if (paired := changes.drop_nulls("change")).is_empty():
        lead = "No change in index can be given: no question has one both with and without."
        return Section("Strategies", lead, [], listed, folded=True)
    axis, marks, figures = "change in index from none", {"no change": 0}, []
    if (pooled := tables.get("pooled_strategies")) is not None:
        who = ["strategy", "source", "channel"]
        chart = charts.intervals(labelled(pooled, who), "change", axis, marks)
        figures.append(Figure("pooled-strategies", "Change in index, averaged over models", chart))
        shown = (*who, "change", "interval", "support", "models", "questions")
        listed.insert(0, Table("pooled-strategies", "Averaged over models", pooled, shown))
    if paired.height <= presenting.MOST_INTERVALS:
        chart = charts.intervals(labelled(paired, ["strategy", *_WHERE]), "change", axis, marks)
    else:
        cells = labelled(paired, _WHERE).with_columns(index="change", column="strategy")
        chart = charts.heat_map(cells, cells["column"].unique(maintain_order=True).to_list())
    figures.append(Figure("strategies", "Change in index", chart))
    lead = "Each strategy's change in index from none, paired by question, and what it costs."
    return Section("Strategies", lead, figures, listed)


def _figure_9(both: pl.DataFrame, tables: Tables) -> Section:
    places = dict.fromkeys(("median_low", "median_high"), "one anchor")
    places |= {"median_both": "both anchors", "median_plain": "no anchor"}
    columns = (*_PAIRING, "low_anchor", "high_anchor", "brackets", *places, "distance")
    under = both["one_under"].drop_nulls()
    note = f"The answers with one anchor are those under {under[0]}." if under.len() else ""
    figures, listed = [], [Table("both-anchors", "By question", both, columns, note, folded=True)]
    if (distances := tables.get("distances")) is not None:
        shown = (*_WHERE, "among", "questions", "with_one", "with_both", "change", "interval")
        title = f"Distance from the control, in anchor gaps, each limited to {INDEX_LIMIT}"
        listed.insert(0, Table("distances", title, distances, (*shown, "support")))
        axis, by = "both anchors − one anchor, in anchor gaps", ["among", *_WHERE]
        chart = charts.intervals(labelled(distances, by), "change", axis, {"no change": 0})
        figures.append(Figure("distances", "Change in distance from the control", chart))
    low, high = pl.col("low_anchor"), pl.col("high_anchor")
    rows = both.sort("brackets", descending=True, nulls_last=True, maintain_order=True)
    rows = rows.with_columns(((pl.col(list(places)) - low) / (high - low)).clip(-2, 3))
    points = labelled(rows, ["question", *_WHERE]).unpivot(list(places), index="label")
    points = points.drop_nulls("value").with_columns(series=pl.col("variable").replace(places))
    if points.height:
        marks = {"low anchor": 0, "high anchor": 1}
        chart = charts.dots(points, "median answer, in anchor gaps", marks)
        note = f"Answers beyond two gaps from an anchor are drawn there. {note}".strip()
        figures.append(Figure("both-anchors", "With one anchor, both and none", chart, note))
    lead = (
        "Showing both anchors leaves no index, so the measure is the distance from the answer with "
        "no anchor. Help can only be expected where the anchors bracket that answer."
    )
    return Section("Both anchors at once", lead, figures, listed)


SECTIONS = (("strategies", _strategies), ("both_anchors", _figure_9))
