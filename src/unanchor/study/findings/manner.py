"""How a model gives way: what the other views add to the index."""

from collections.abc import Iterator

import polars as pl

from unanchor.results.frames import CONDITION, NEGLIGIBLE
from unanchor.study.analysis.views import PULLS, VIEWS
from unanchor.study.findings.phrases import Row, Tables, with_interval
from unanchor.wording import count, percent

Views = dict[str, Row]  # one condition's, by name

_UNEQUAL_PULLS = 0.3


def with_views(rows: pl.DataFrame, tables: Tables) -> Iterator[tuple[Row, Views]]:
    views = tables["views"].join(rows, on=CONDITION, how="semi", maintain_order="left")
    by_condition = views.rows_by_key(CONDITION, named=True)
    for row in rows.iter_rows(named=True):
        own = by_condition.get(tuple(row[name] for name in CONDITION), [])
        yield row, {view["view"]: view for view in own}


def _strongest(views: Views) -> Row:
    clear = (view for view in views.values() if view["clearly"])
    return max(clear, key=lambda view: round(abs(view["estimate"]), 9))


def hides_effect(views: Views) -> bool:
    """Another view clearly shows more than twice what the index does."""
    return bool(abs(_strongest(views)["estimate"]) > 2 * abs(views["index"]["estimate"]) + 1e-9)


def manner(views: Views, copy_rate: float) -> list[str]:
    sentences = [*_copying(copy_rate, views), *_pulls(views)]
    strongest = _strongest(views)
    figure = f"{VIEWS[strongest['view']]} is {with_interval(strongest)}."
    if strongest["view"] == "size" and hides_effect(views):
        sentences.append(f"Answers move towards it on some questions and away on others: {figure}")
    elif not sentences and (hides_effect(views) or not views["index"]["clearly"]):
        sentences.append(figure[0].upper() + figure[1:])
    return sentences


def _copying(rate: float, views: Views) -> Iterator[str]:
    copies = views["copies"]
    # An anchor that equals the model's own answer is repeated without being copied.
    if copies["clearly"] != "higher" or not 0.01 <= rate < copies["estimate"] + 2 * NEGLIGIBLE:
        return
    if rate >= 0.95:
        yield f"{'All' if rate == 1 else 'Nearly all'} answers copy the number."
        return
    out_of = 10 if rate >= 0.15 else 100
    copying = round(rate * out_of)
    sentence = f"{count(copying, 'answer')} in {out_of} {'copies' if copying == 1 else 'copy'}"
    yield f"{sentence} the number{'; the rest ignore it' if _only_copies(rate, views) else ''}."


def _only_copies(rate: float, views: Views) -> bool:
    """The copies account for all that the views show."""
    shown = {name: view["estimate"] for name, view in views.items()}
    unexplained = (
        *(abs(shown[name] - rate) for name in ("copies", "means", "log means") if name in shown),
        *(-shown[name] for name in PULLS if name in shown),
        shown["size"] - max(abs(shown["index"]), rate),
    )
    return bool(max(unexplained) < NEGLIGIBLE * (1 - rate))


def _pulls(views: Views) -> Iterator[str]:
    if not all(name in views for name in PULLS) or not any(views[n]["clearly"] for n in PULLS):
        return
    low, high = (views[name]["estimate"] for name in PULLS)
    weaker, stronger = sorted([low, high])
    if stronger < NEGLIGIBLE / 2 or stronger - weaker < min(_UNEQUAL_PULLS, stronger):
        return
    if weaker < -NEGLIGIBLE / 2:
        nearer, further = ("low", "high") if low > high else ("high", "low")
        yield (
            f"Beside the control, answers end up nearer to the {nearer} anchor when shown it, but "
            f"further from the {further} one."
        )
    else:
        yield (
            f"Answers close {percent(low)} of their distance to the low anchor, and "
            f"{percent(high)} of that to the high one."
        )
