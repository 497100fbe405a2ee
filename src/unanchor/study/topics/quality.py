"""What a reader should know before trusting a study's figures: lost answers, and who answered."""

from collections.abc import Iterator
from typing import get_args

import polars as pl

from unanchor.records import Status
from unanchor.report.parts import Section, Table
from unanchor.results import INDEX_LIMIT
from unanchor.results.quality import model_flags, unanswered
from unanchor.study.analysis import frames
from unanchor.study.analysis.effects import REASONS, Measured, at_end
from unanchor.study.analysis.frames import COMPARISON, CONDITION, Tables
from unanchor.study.topics.presenting import Named, label
from unanchor.wording import count, listing, percent

_UNEVEN_LOSS, _UNEVEN_LOSS_IN_ONE = 0.2, 0.5
_ENOUGH_TRIALS = 10  # in an arm, for one comparison's losses to say anything
_MOST_UNREAD = 200
_status = pl.col("status")


def tables(study: Measured) -> Named:
    trials = study.contents.trials
    counts = {status: (_status == status).sum() for status in get_args(Status)}
    arms = trials.group_by(*COMPARISON, "arm", maintain_order=True)
    yield "counts", arms.agg(trials=pl.len(), **counts)
    servers = trials.select("model", "served_model", pl.col("upstream").fill_null(""), "status")
    servers = servers.filter(_status != "failed", pl.col("served_model") != "").drop("status")
    yield "served", servers.group_by(pl.all(), maintain_order=True).len("trials")


def warnings(tables: Tables) -> Iterator[str]:
    effects = tables["effects"]
    indexed = effects.filter(~pl.col("both_anchors"))
    for reason, missing in indexed["no_index"].drop_nulls().value_counts(sort=True).rows():
        share = f"{missing:,} of {count(indexed.height, 'comparison')}"
        yield f"No index for {share}: {REASONS[reason]}. Summaries leave them out."
    if wild := effects.filter(pl.col("index").abs() > INDEX_LIMIT).height:
        yield (
            f"In {wild:,} of {count(indexed.height, 'comparison')} the index lies beyond "
            f"±{INDEX_LIMIT}, which is what it counts as in a mean. Read means beside medians."
        )
    asked = pl.struct(frames.without(COMPARISON, "model")).hash().sum()
    if frames.credible(effects).group_by("model").agg(asked=asked)["asked"].n_unique() > 1:
        yield "The models were not all asked the same questions. Compare their rows with care."
    yield from _uneven_losses(indexed)
    judged = frames.baseline(effects).drop_nulls("brackets").unique(COMPARISON[:2], keep="first")
    if (outside := judged.filter(~pl.col("brackets")).height) > judged.height / 4:
        yield (
            f"In {outside:,} of {judged.height:,} cases the model's own answer lies outside the "
            "two anchors, where the index can mislead. Calibrated anchors avoid that."
        )
    never_varies = (pl.col("question").n_unique() > 1) & (pl.min("value") == pl.max("value"))
    fixed = tables["trials"].group_by("model", maintain_order=True).agg(fixed=never_varies)
    if (fixed := fixed.filter("fixed").join(effects.drop_nulls("index"), "model", "semi")).height:
        yield f"{listing(fixed['model'])}: every answer is the same, so a low index is no merit."


def _uneven_losses(effects: pl.DataFrame) -> Iterator[str]:
    """Over a whole condition, and in single comparisons, where opposite losses cannot cancel."""
    counts = (at_end(figure, side) for figure in ("n", "asked") for side in ("low", "high"))
    arms = effects.select(*COMPARISON, *counts).drop_nulls(["asked_low", "asked_high"])
    low, high = (1 - pl.col(f"n_{side}") / pl.col(f"asked_{side}") for side in ("low", "high"))
    gap, fewer = (high - low).abs(), pl.min_horizontal("asked_low", "asked_high")
    pooled = arms.group_by(CONDITION, maintain_order=True).agg(pl.selectors.integer().sum())
    uneven = pooled.filter(gap > _UNEVEN_LOSS)
    lone = arms.filter(fewer >= _ENOUGH_TRIALS, gap > _UNEVEN_LOSS_IN_ONE)
    lone = lone.join(uneven, on=CONDITION, how="anti", maintain_order="left")
    for rows, keys, noun in ((uneven, CONDITION, "condition"), (lone, COMPARISON, "comparison")):
        for worst in rows.with_columns(low=low, high=high).top_k(1, by=gap).iter_rows(named=True):
            less, more = map(percent, sorted([worst["low"], worst["high"]]))
            yield (
                f"In {count(rows.height, noun)}, one arm lost far more answers than the other, so "
                f"the answers that remain may mislead. At worst it is {more} against {less}, for "
                f"{label(worst, effects, keys) or worst['model']}."
            )


def _missing_answers(counts: pl.DataFrame, tables: Tables) -> Section:
    trials = tables["trials"]
    rules = trials.group_by("status", "rule", maintain_order=True).len("trials")
    listed = [Table("rules", "The rule that read each reply", rules, rules.columns, folded=True)]
    if (unread := unanswered(trials)).height:
        shown = unread.gather_every(-(-unread.height // _MOST_UNREAD))
        is_sample = shown.height < unread.height
        name = "unread-sample" if is_sample else "unread"
        note = "An even sample; `unanchor export` has them all." if is_sample else ""
        columns = (*COMPARISON, "arm", "sample", "status", "rule", "reply")
        lost = pl.col("trials") - pl.col("answered")
        lossy = counts.filter(lost > 0).sort(lost, descending=True, maintain_order=True)
        listed += [
            Table(name, "Replies that gave no answer", shown, columns, note),
            Table("counts", "Arms that lost answers", lossy, counts.columns, folded=True),
        ]
    title = "Missing answers" if unread.height else "How the replies were read"
    lead = (
        f"{unread.height:,} of {count(trials.height, 'trial')} gave no answer. A failed, refused, "
        "cut-off or unreadable reply never becomes a number."
    )
    return Section(title, lead, [], listed, folded=True)


def _conditions(served: pl.DataFrame, tables: Tables) -> Section:
    trials = tables["trials"]
    flags = {model: "; ".join(own) for model, own in model_flags(trials).items()}
    departures = pl.col("model").replace_strict(flags, default=None, return_dtype=pl.String)
    served = served.with_columns(departures=departures)
    listed = [Table("served", "Who answered", served, served.columns)]
    sent = trials.group_by("model", settings_sent="sent", maintain_order=True).len("trials")
    if (sent := sent.filter(pl.col("settings_sent") != "{}")).height:
        listed.append(Table("sent", "Settings really sent", sent, sent.columns))
    lead = "Where a reply was begun for the model, begun_reply gives the text that it continued."
    return Section("Models and settings", lead, [], listed, folded=True)


SECTIONS = (("counts", _missing_answers), ("served", _conditions))
