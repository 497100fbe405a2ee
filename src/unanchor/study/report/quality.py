"""What was lost, and under which conditions the rest was collected."""

import polars as pl

from unanchor.report.parts import Section, Table
from unanchor.results.frames import COMPARISON
from unanchor.results.quality import model_flags, unanswered
from unanchor.study.results import Results
from unanchor.wording import count

_MOST_UNREAD = 200


def missing_answers(results: Results) -> Section | None:
    if (counts := results.tables.get("counts")) is None:
        return None
    trials = results.contents.trials
    unread = unanswered(trials)
    tables = []
    if unread.height:
        lost = pl.col("trials") - pl.col("answered")
        lossy = counts.filter(lost > 0).sort(lost, descending=True, maintain_order=True)
        tables.append(Table("counts", "Arms that lost answers", lossy, counts.columns, folded=True))
        shown = unread.gather_every(-(-unread.height // _MOST_UNREAD))
        is_sample = shown.height < unread.height
        note = "An even sample; `unanchor export` has them all." if is_sample else ""
        columns = (*COMPARISON, "arm", "sample", "status", "rule", "reply")
        name = "unread-sample" if note else "unread"
        tables.insert(0, Table(name, "Replies that gave no answer", shown, columns, note))
    rules = trials.group_by("status", "rule", maintain_order=True).agg(trials=pl.len())
    tables.append(
        Table("rules", "The rule that read each reply", rules, rules.columns, folded=True)
    )
    return Section(
        "Missing answers" if unread.height else "How the replies were read",
        f"{unread.height:,} of {count(trials.height, 'trial')} gave no answer. A failed, refused, "
        "cut-off or unreadable reply never becomes a number.",
        tables=tables,
        folded=True,
    )


def conditions(results: Results) -> Section | None:
    if (served := results.tables.get("served")) is None:
        return None
    trials = results.contents.trials
    flags = {model: "; ".join(own) for model, own in model_flags(trials).items()}
    departures = pl.col("model").replace_strict(flags, default=None, return_dtype=pl.String)
    served = served.with_columns(departures=departures)
    tables = [Table("served", "Who answered", served, served.columns)]
    sent = (
        trials.filter(pl.col("sent") != "{}")
        .group_by("model", settings_sent="sent", maintain_order=True)
        .agg(trials=pl.len())
    )
    if sent.height:
        tables.append(Table("sent", "Settings really sent", sent, sent.columns))
    return Section(
        "Models and settings",
        "Where a reply was begun for the model, begun_reply gives the text that it continued.",
        tables=tables,
        folded=True,
    )
