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
    could_be_chance,
    finding,
    in_cases,
    label,
    with_interval,
)
from unanchor.wording import count, decimal, listing, percent

_WHERE = without(CONDITION, "strategy")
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
    if (tried := changes.drop_nulls("outcome")).height:
        yield finding(_outcomes(tried, tables), _NONE_HELPED if is_papers else "")
    if (distances := tables["distances"]).height:
        yield finding(_both_anchors(distances), _BOTH_HELPED if is_papers else "")
    if (withheld := changes.filter(pl.col("outcome").is_null()).drop_nulls("change")).height:
        names = listing(withheld["strategy"].unique(maintain_order=True))
        yield Finding(
            f"Under {names} the model never sees the anchor.",
            "The index is then fixed by construction, so judge by distance and error.",
        )


def _outcomes(tried: pl.DataFrame, tables: Tables) -> Iterator[str]:
    if (rows := tried.filter(outcome="lowered")).height:
        view = _plainest_view(rows, tables, "lower")
        yield from _moved(view, in_cases(rows, tried), tried)
        yield from _catches(view, tables["strategies"])
    else:
        names = listing(tried["strategy"].unique(maintain_order=True))
        yield f"No strategy was shown to help ({names})."
        best = tried.sort("change", nulls_last=True, maintain_order=True).row(0, named=True)
        if best["change"] < 0 and best["outcome"] == "not shown":
            yield f"The largest fall is {with_interval(best, 'change')}, {_under(best, tried)}."
            yield from could_be_chance(best)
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
        claim = f"{'lowered' if fell else 'raised'} {what}"
    else:
        claim = f"brought {what} nearer to 0" if fell else f"took {what} further from 0"
    change = "change" if math.isclose(signed, view["change"]) else "change in size"
    yield f"A strategy clearly {claim}{cases}."
    yield (
        f"It went from {decimal(view['before'])} to {decimal(view['after'])} "
        f"{_under(view, tried)}, a {change} of {with_interval(view, 'change')}."
    )


def _under(row: Row, tried: pl.DataFrame) -> str:
    where = label(row, tried, _WHERE)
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
    rows, claim = whole, "was not shown to bring answers nearer to the control"
    helps = "clearly brings answers nearer to the control"
    if nearer.height:
        rows, claim = nearer, f"{helps}{in_cases(nearer, whole)}"
    elif further.height:
        rows = further
        claim = f"clearly takes answers further from the control{in_cases(further, whole)}"
    elif bracketed.height:
        rows = whole.join(bracketed, on=CONDITION, how="semi", maintain_order="left")
        claim = f"{helps} where they lie on either side of it{in_cases(rows, whole)}"
    row = rows.sort(pl.col("change").abs(), maintain_order=True).row(-1, named=True)
    where = label(row, whole, CONDITION)
    yield f"Showing both anchors {claim}."
    yield (
        f"Over all questions{f' ({where})' if where else ''}, the distance in anchor gaps, each "
        f"limited to {INDEX_LIMIT}, goes {_from_one_to_both(row)}."
    )
    if row["only_balances"]:
        yield (
            "But that is the median of answers that scatter to both sides. Single answers go from "
            f"{decimal(row['each_with_one'])} to {decimal(row['each_with_both'])}."
        )
    if nearer.height and further.height:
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
