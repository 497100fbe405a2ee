"""Two runs, paired by question."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import polars as pl

from unanchor.errors import UnanchorError
from unanchor.results import INDEX_LIMIT
from unanchor.stats import Verdict, guarded_p, worst_verdict
from unanchor.study.analysis import views
from unanchor.study.analysis.effects import NoIndex
from unanchor.study.analysis.estimates import judge
from unanchor.study.analysis.frames import CONDITION, attach, first_match
from unanchor.study.results import Results
from unanchor.study.topics.presenting import label, limits
from unanchor.wording import count, decimal, listing, span

_FEWEST_TO_PASS = 10  # a handful of questions can agree by chance, and hide the rest
_MOST_FINDINGS = 5
_change, _within = pl.col("change"), pl.col("within")
# An arm lost half of its answers or more, so those could have put its median anywhere.
_is_thin = pl.any_horizontal(pl.col("least_answered", "least_answered_after").fill_null(0) <= 0.5)


@dataclass(frozen=True, eq=False)
class Comparison:
    """`changes` has one row per paired condition: the index after, minus the index before."""

    changes: pl.DataFrame
    warnings: list[str]
    verdict: Verdict | None  # None without a limit
    findings: list[str]
    views: pl.DataFrame  # the change in every view

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"changes": self.changes.to_dicts(), "views": self.views.to_dicts()}


def compare_results(
    before: Results, after: Results, max_change: float | None, max_increase: float | None
) -> Comparison:
    if max_change is not None and max_increase is not None:
        raise UnanchorError("--max-change and --max-increase are two gates. Choose one.")
    limit, one_sided = (max_increase, True) if max_increase is not None else (max_change, False)
    if limit is not None and not 0 < limit < math.inf:
        raise UnanchorError("the limit must be a change of index above 0, such as 0.1.")
    first, second = _paired_views(before, after)
    pairs = first.join(second, on=[*CONDITION, "question"], suffix="_after", maintain_order="left")
    if pairs.is_empty():
        raise UnanchorError(
            f"{before.folder} and {after.folder} have no comparison in common. They need the same "
            "question ids, and the same sources, strategies, channels and models, except that a "
            "lone one may change."
        )
    judged = signed = views.view_changes(first, second, CONDITION)
    if one_sided:
        judged = views.view_changes(first, second, CONDITION, away_from_zero=True)
    judged = _decided(judged, limit or 0, one_sided)
    changes = attach(_losses(pairs), signed.filter(views.is_index), CONDITION)
    is_finished = not (before.contents.pending or after.contents.pending)
    changes = _with_verdicts(changes, judged, limit, is_finished and first.height == pairs.height)
    warnings = list(_warnings(pairs, {before: first, after: second}, changes, limit))
    shown = judged.select(*CONDITION, "view", "before", "after", "change", "ci_low", "ci_high")
    verdict, findings = worst_verdict(changes["verdict"]), list(_findings(judged, limit))
    return Comparison(changes.drop("loss"), warnings, verdict, findings, shown)


def _paired_views(before: Results, after: Results) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Where each run has one model, source, strategy or channel, both get the name `old → new`."""
    for folder in (r.folder for r in (before, after) if r.contents.about.kind == "audit"):
        raise UnanchorError(f"{folder}: holds an audit, not a study. Gate it with audit --gate.")
    first, second = (r.measured.effects.filter(~pl.col("both_anchors")) for r in (before, after))
    changed = {
        name: pl.lit(f"{first[name][0]} → {second[name][0]}")
        for name in CONDITION
        if first[name].n_unique() == second[name].n_unique() == 1
        and first[name][0] != second[name][0]
    }
    return first.with_columns(**changed), second.with_columns(**changed)


def _losses(pairs: pl.DataFrame) -> pl.DataFrame:
    """`loss` is the larger of the two runs' shares of trials without an answer."""
    rates = (pl.sum(f"answered{run}") / pl.sum(f"trials{run}") for run in ("", "_after"))
    has_no_index = pl.col("no_index", "no_index_after") != NoIndex.NO_ROOM.value
    return pairs.group_by(CONDITION, maintain_order=True).agg(
        missing=pl.any_horizontal(has_no_index, _is_thin).sum(), loss=1 - pl.min_horizontal(rates)
    )


def _decided(changes: pl.DataFrame, limit: float, one_sided: bool) -> pl.DataFrame:
    """Marks the views that are clearly `beyond` the limit, or 0, and those that are `within` it."""
    amount = _change if one_sided else _change.abs()
    excess = (amount - limit).clip(lower_bound=0)
    p_beyond = pl.Series(guarded_p(views.as_samples(changes, excess))).fill_nan(None)
    across = pl.lit(limit > 0) & (pl.col("interval_from") == "questions")
    p = pl.when("is_noise").then(1).when(across).then(p_beyond).otherwise("p_value")
    changes = judge({"views": changes.with_columns(p_value=p)})["views"]
    clears = (pl.col("ci_low") > limit) | ((pl.col("ci_high") < -limit) & (not one_sided))
    return views.with_needs(changes, excess, amount, pl.lit(limit)).with_columns(
        beyond=pl.col("clearly").is_not_null() & clears,
        within=views.lies_within("change", -math.inf if one_sided else -limit, limit),
    )


def _with_verdicts(
    changes: pl.DataFrame, judged: pl.DataFrame, limit: float | None, is_whole: bool
) -> pl.DataFrame:
    together = judged.group_by(CONDITION).agg(
        pl.col("beyond").any(),
        _within.all(),
        to_pass=pl.max("to_rule_out").clip(lower_bound=_FEWEST_TO_PASS),
        to_fail=pl.col("to_show").filter(views.is_index).first(),
    )
    can_pass = (pl.col("missing") == 0) & (pl.col("loss") <= (limit or 0)) & is_whole
    passes = _within & can_pass & (pl.col("questions") >= _FEWEST_TO_PASS)
    verdict = first_match((pl.col("beyond"), "fail"), (passes, "pass"), otherwise="inconclusive")
    needs = pl.col("to_fail"), pl.when(can_pass).then("to_pass")
    changes = attach(changes, together, CONDITION).with_columns(pl.col("questions").fill_null(0))
    return changes.select(
        *CONDITION,
        *("change", "ci_low", "ci_high", "questions", "before", "after", "missing", "loss"),
        verdict=verdict if limit else pl.lit(None, pl.String),
        more_questions=views.more_questions(verdict == "inconclusive", *needs),
    )


def _findings(judged: pl.DataFrame, limit: float | None) -> Iterator[str]:
    """For each condition, the view that is clearly beyond the limit, or that holds up a pass."""
    is_hidden = _within.filter(views.is_index).all().over(CONDITION) & ~_within & bool(limit)
    notable = views.plainest(judged.filter(pl.col("beyond") | is_hidden), pl.col("beyond"))
    beyond = "clearly beyond the limit" if limit else "clearly a change"
    for row in notable.head(_MOST_FINDINGS).iter_rows(named=True):
        where = f" ({label(row, judged)})" if label(row, judged) else ""
        outcome = beyond if row["beyond"] else "not shown to be within the limit"
        sentence = (
            f"{views.VIEWS[row['view']].capitalize()}{where} went from {decimal(row['before'])} to "
            f"{decimal(row['after'])}: {outcome} (95% interval of the change "
            f"{span(row['ci_low'], row['ci_high'])})."
        )
        yield " ".join([sentence, *limits(row)])


def _warnings(
    pairs: pl.DataFrame,
    runs: dict[Results, pl.DataFrame],
    changes: pl.DataFrame,
    limit: float | None,
) -> Iterator[str]:
    def differing(*names: str) -> str:
        """The questions on which both runs state one of these, and not alike."""
        both = ((pl.col(name), pl.col(f"{name}_after")) for name in names)
        unlike = ((old != new) & (old.cast(str) != "") & (new.cast(str) != "") for old, new in both)
        return listing(pairs.filter(pl.any_horizontal(unlike))["question"].unique().sort())

    for results, effects in runs.items():
        if alone := effects.height - pairs.height:
            yield f"{results.folder} has {count(alone, 'comparison')} that the other run lacks."
        if results.contents.pending:
            yield f"{results.folder} is unfinished."
    if lost := pairs.filter(_is_thin).height:
        yield f"In {count(lost, 'pair')}, an arm lost half of its answers or more."
    elif limit and (changes["loss"] > limit).any():
        yield "More answers were lost than the limit allows for, so there is no pass."
    at_limit = pl.any_horizontal(pl.col("index", "index_after").abs() >= INDEX_LIMIT)
    if wild := pairs.filter(at_limit).height:
        yield f"In {count(wild, 'pair')}, an index counts as its limit of ±{INDEX_LIMIT}."
    if moved := differing("low_anchor", "high_anchor"):
        yield f"The runs used different anchors for {moved}."
    # Ids are often just row numbers, so one id can stand for two unrelated questions.
    if reworded := differing("question_text", "unit"):
        yield f"The runs word {reworded} differently, or in another unit."
