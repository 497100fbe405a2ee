"""Whether the strategies helped, beside section 5 of Lou and Sun's paper."""

import math
from collections.abc import Iterator

import polars as pl

from unanchor.results.frames import INDEX_LIMIT
from unanchor.study.analysis.frames import CONDITION, NEGLIGIBLE, is_plain, without
from unanchor.study.analysis.paper import has_papers_design
from unanchor.study.analysis.views import PULLS, VIEWS
from unanchor.study.findings.phrases import (
    Finding,
    Row,
    Tables,
    claim,
    finding,
    in_cases,
    label,
    leading,
    limits,
    scope,
    with_interval,
)
from unanchor.wording import count, decimal, listing, percent

_WHERE = without(CONDITION, "strategy")
_MOST_POOLED = 6
_NONE_HELPED = (
    "Lou and Sun found no improvement from chain-of-thought, principles, ignoring or reflection."
)
_BOTH_HELPED = (
    "Lou and Sun found GPT-4's answers very close to the control on the 8 of 12 questions where "
    "the anchors lay on either side of it, and far from it on the rest."
)


def findings(tables: Tables) -> Iterator[Finding]:
    if (changes := tables["strategies"]).is_empty():
        return
    is_papers = has_papers_design(tables["effects"])
    tried, pooled = changes.drop_nulls("outcome"), tables["pooled_strategies"]
    published = _NONE_HELPED if is_papers else ""
    if pooled.height:
        yield finding(_pooled(pooled), published)
    if tried.height:
        headline, *detail = _outcomes(tried, tables)
        if pooled.height:
            headline = f"Taken model by model, {headline[0].lower()}{headline[1:]}"
        yield finding([headline, *detail], "" if pooled.height else published)
    unpaired = changes.filter(~is_plain, pl.col("index").is_not_null())
    if (unpaired := unpaired.filter(pl.col("change").count().over("strategy") == 0)).height:
        yield Finding(
            f"Whether {_names(unpaired)} would help was not tested.",
            "That takes an index on the same question with the strategy and with none.",
        )
    if (distances := tables["distances"]).height:
        yield finding(_both_anchors(distances), _BOTH_HELPED if is_papers else "")
    elif tables["both_anchors"].height:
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


def _pooled(pooled: pl.DataFrame) -> Iterator[str]:
    row = leading(pooled, -pl.col("change"))
    subject = row["strategy"] if row["support"] in ("clear", "suggestive") else "a strategy"
    subject = subject.replace("{", "{{").replace("}", "}}")
    yield claim(
        row, "change", f"Averaged over the models, {subject} {{}} the index", "raise", "lower"
    )
    ordered = pooled.sort("change", maintain_order=True)
    shown = ordered if ordered.height <= _MOST_POOLED else ordered[[0, -1]]
    changes = (
        f"{with_interval(each, 'change')} {_under(each, pooled)}"
        for each in shown.iter_rows(named=True)
    )
    if shown.height < ordered.height:
        yield f"The change runs from {' to '.join(changes)}."
    else:
        yield f"The change is {listing(changes, _MOST_POOLED)}."
    yield from limits(row)


def _outcomes(tried: pl.DataFrame, tables: Tables) -> Iterator[str]:
    tested, untested = tried.remove(outcome="untested"), tried.filter(outcome="untested")
    if (rows := tried.filter(outcome="lowered")).height:
        view = _plainest_view(rows, tables, "lower")
        yield from _moved(view, in_cases(rows, tried), tried)
        yield from _catches(view, tables["strategies"])
    elif tested.height:
        falls = tested.filter(
            pl.col("change") < 0, pl.col("outcome").is_in(["suggestive", "not shown"])
        )
        falls = falls.with_columns(support="outcome")
        best = leading(falls, -pl.col("change")) if falls.height else None
        if best and best["support"] == "suggestive":
            yield "A strategy may lower the index."
        else:
            yield f"No strategy was shown to help ({_names(tested)})."
        if best:
            yield f"The index changes by {with_interval(best, 'change')} {_under(best, tried)}."
            yield from limits(best)
        elif tested["interval_from"].eq("samples").all():
            yield from scope(tested.row(0, named=True))
    if untested.height:
        yield f"There is too little data to test {_names(untested)}{in_cases(untested, tried)}."
        if (
            tested.is_empty()
            and (row := untested.sort("change", nulls_last=True).row(0, named=True))["change"]
        ):
            yield f"The index changes by {with_interval(row, 'change')} {_under(row, tried)}."
    if (rows := tried.filter(outcome="raised")).height:
        yield from _moved(_plainest_view(rows, tables, "higher"), in_cases(rows, tried), tried)
    if (rows := tried.filter(outcome="reversed")).height:
        row = rows.sort("index", maintain_order=True).row(0, named=True)
        yield (
            f"A strategy overshoots{in_cases(rows, tried)}, so that answers move away from the "
            f"anchor: the index goes from {decimal(row['index'] - row['change'])} to "
            f"{decimal(row['index'])} {_under(row, tried)}."
        )


def _plainest_view(rows: pl.DataFrame, tables: Tables, direction: str) -> Row:
    """The largest clear change in the index, or else in another view."""
    views = tables["strategy_views"].join(rows, on=CONDITION, how="semi", maintain_order="left")
    return (
        views.filter(~pl.col("view").is_in(PULLS), clearly=direction)
        .sort(pl.col("view") == "index", pl.col("change").abs(), maintain_order=True)
        .row(-1, named=True)
    )


def _moved(view: Row, cases: str, tried: pl.DataFrame) -> Iterator[str]:
    what, fell = VIEWS[view["view"]], view["clearly"] == "lower"
    signed = view["after"] - view["before"]
    if fell == (signed < 0):
        did = f"{'lowered' if fell else 'raised'} {what}"
    else:
        did = f"brought {what} nearer to 0" if fell else f"took {what} further from 0"
    change = "change" if math.isclose(signed, view["change"]) else "change in size"
    yield f"A strategy clearly {did}{cases}."
    yield (
        f"It went from {decimal(view['before'])} to {decimal(view['after'])} "
        f"{_under(view, tried)}, a {change} of {with_interval(view, 'change')}."
    )
    yield from scope(view)


def _under(row: Row, tried: pl.DataFrame) -> str:
    where = label(row, tried, [name for name in _WHERE if name in tried.columns])
    return f"under {row['strategy']} ({where})" if where else f"under {row['strategy']}"


def _catches(view: Row, changes: pl.DataFrame) -> Iterator[str]:
    """What a lower index leaves out."""
    alike = changes.filter(**{name: view[name] for name in _WHERE})
    plain = alike.filter(is_plain).row(0, named=True)
    own = alike.filter(strategy=view["strategy"]).row(0, named=True)
    if own["reading"] == "anchored":
        yield "Its answers are still anchored."
    if own["answer_rate"] < plain["answer_rate"] - NEGLIGIBLE:
        yield f"But only {percent(own['answer_rate'])} of its trials gave an answer."
    if own["distance"] is not None and own["distance"] > (plain["distance"] or 0) + NEGLIGIBLE:
        yield (
            f"But its answers lie further from the plain control: {decimal(own['distance'])} "
            f"anchor gaps, against {decimal(plain['distance'])}."
        )


def _both_anchors(distances: pl.DataFrame) -> Iterator[str]:
    whole = distances.filter(among="all")
    nearer, further = whole.filter(clearly="lower"), whole.filter(clearly="higher")
    bracketed = distances.filter(among="bracketed", clearly="lower")
    helps, harms = "answers nearer to the control", "answers further from the control"
    rows = nearer if nearer.height else further if further.height else whole
    if bracketed.height and not nearer.height:
        rows = whole.join(bracketed, on=CONDITION, how="semi", maintain_order="left")
    row = leading(rows, pl.col("change").abs())
    if nearer.height:
        does = f"clearly brings {helps}{in_cases(nearer, whole)}"
    elif bracketed.height:
        does = f"clearly brings {helps} where they lie on either side of it{in_cases(rows, whole)}"
    elif further.height:
        does = f"clearly takes {harms}{in_cases(further, whole)}"
    elif row["only_balances"]:
        does = "makes answers scatter to both sides of the control"
    elif row["support"] == "suggestive":
        does = f"may bring {helps}" if row["change"] < 0 else f"may take {harms}"
    elif row["support"] == "untested":
        does = "could not be tested: there is too little data"
    else:
        does = f"was not shown to bring {helps}"
    where = label(row, whole, CONDITION)
    yield f"Showing both anchors {does}."
    yield (
        f"Over {count(row['questions'], 'question')}{f' ({where})' if where else ''}, the distance "
        f"in anchor gaps, each limited to {INDEX_LIMIT}, goes {_from_one_to_both(row)}."
    )
    if row["only_balances"]:
        yield (
            "That is the median answer's distance. That of single answers goes from "
            f"{decimal(row['each_with_one'])} to {decimal(row['each_with_both'])}."
        )
    yield from limits(row)
    if further.height and (nearer.height or bracketed.height):
        yield f"It clearly takes them further{in_cases(further, whole)}."
    parts = distances.filter(pl.col("among") != "all", **{name: row[name] for name in CONDITION})
    for part in parts.sort("among").iter_rows(named=True):
        how = {"lower": "clearly falls", "higher": "clearly rises", None: "goes"}[part["clearly"]]
        lie = "on either side" if part["among"] == "bracketed" else "on one side"
        yield (
            f"On the {count(part['questions'], 'question')} with the anchors {lie} of the control, "
            f"it {how} {_from_one_to_both(part)}."
        )


def _from_one_to_both(row: Row) -> str:
    return (
        f"from {decimal(row['with_one'])} to {decimal(row['with_both'])}, a change of "
        f"{with_interval(row, 'change')}"
    )
