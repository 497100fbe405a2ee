"""Two runs, paired by question."""

import math
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from unanchor.errors import UnanchorError
from unanchor.results.frames import INDEX_LIMIT
from unanchor.stats.decisions import (
    Verdict,
    size_to_exclude_zero,
    size_to_stay_below,
    worst_verdict,
)
from unanchor.stats.tests import guarded_p
from unanchor.study.analysis.effects import NoIndex
from unanchor.study.analysis.estimates import judge, projected
from unanchor.study.analysis.frames import CONDITION, attach, floats
from unanchor.study.analysis.views import PULLS, VIEWS, lies_within, view_changes
from unanchor.study.findings.phrases import scope
from unanchor.study.results import Results
from unanchor.wording import count, decimal, listing, span

FEWEST_TO_PASS = 10  # a handful of questions can agree by chance, and hide the rest
_MOST_FINDINGS = 5
_change, _is_index = pl.col("change"), pl.col("view") == "index"


@dataclass(frozen=True, eq=False)
class Comparison:
    """`changes` has one row per paired condition: the index after, minus the index before."""

    changes: pl.DataFrame
    warnings: list[str]
    verdict: Verdict | None  # None without a limit
    findings: list[str] = field(default_factory=list)
    views: pl.DataFrame = field(default_factory=pl.DataFrame)  # the change in every view

    def to_dict(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict,
            "findings": self.findings,
            "warnings": self.warnings,
            "changes": self.changes.to_dicts(),
            "views": self.views.to_dicts(),
        }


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
    views = signed = view_changes(first, second, CONDITION)
    if one_sided:
        views = view_changes(first, second, CONDITION, away_from_zero=True)
    views = _decided(views, limit, one_sided)
    changes = attach(_losses(pairs), signed.filter(_is_index), CONDITION)
    is_whole = not (
        first.height > pairs.height or before.contents.pending or after.contents.pending
    )
    changes = _with_verdicts(changes, views, limit, is_whole)
    warnings = _warnings(pairs, {before: first, after: second}, changes, limit)
    shown = views.select(*CONDITION, "view", "before", "after", "change", "ci_low", "ci_high")
    verdict = worst_verdict(changes["verdict"])
    return Comparison(changes.drop("loss"), warnings, verdict, _findings(views, limit), shown)


def _paired_views(before: Results, after: Results) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Where each run has one model, source, strategy or channel, both get the name `old → new`."""
    for folder in (r.folder for r in (before, after) if r.contents.about.kind == "audit"):
        raise UnanchorError(
            f"{folder}: holds an audit, and compare pairs studies. Gate each prompt with "
            "unanchor audit --gate."
        )
    first, second = (
        r.measured.comparisons.filter(~pl.col("both_anchors")) for r in (before, after)
    )
    changed = {
        name: pl.lit(f"{first[name][0]} → {second[name][0]}")
        for name in CONDITION
        if first[name].n_unique() == second[name].n_unique() == 1
        and first[name][0] != second[name][0]
    }
    return first.with_columns(**changed), second.with_columns(**changed)


def _losses(pairs: pl.DataFrame) -> pl.DataFrame:
    """`loss` is the larger of the two runs' shares of trials without an answer."""
    rates = (
        pl.col(f"answered{run}").sum() / pl.col(f"trials{run}").sum() for run in ("", "_after")
    )
    is_missing = pl.any_horizontal(
        pl.col("no_index", "no_index_after") != NoIndex.NO_ROOM.value, _is_thin()
    )
    return pairs.group_by(CONDITION, maintain_order=True).agg(
        missing=is_missing.sum(), loss=1 - pl.min_horizontal(rates)
    )


def _is_thin() -> pl.Expr:
    """An arm lost half of its answers or more, so those could have put its median anywhere."""
    return pl.any_horizontal(pl.col("least_answered", "least_answered_after").fill_null(0) <= 0.5)


def _decided(views: pl.DataFrame, limit: float | None, one_sided: bool) -> pl.DataFrame:
    """Marks the views that are clearly `beyond` the limit, or 0, and those that are `within` it."""
    bound = limit or 0
    amount = _change if one_sided else _change.abs()
    excess = projected(views, (amount - bound).clip(lower_bound=0))
    across = pl.lit(bool(limit)) & (pl.col("interval_from") == "questions")
    p = pl.when(across).then(pl.Series(guarded_p(excess)).fill_nan(None)).otherwise("p_value")
    views = views.with_columns(p_value=pl.when("is_noise").then(1).otherwise(p))
    views = judge({"views": views})["views"]
    level = views.select(pl.col("level").filter(_is_index).first().fill_null(1)).item()
    to_pass = size_to_stay_below(projected(views, amount), bound / floats(views, "coverage"))
    clears = (pl.col("ci_low") > bound) | ((pl.col("ci_high") < -bound) & (not one_sided))
    return views.with_columns(
        beyond=pl.col("clearly").is_not_null() & clears,
        within=lies_within("change", -math.inf if one_sided else -bound, bound),
        to_fail=size_to_exclude_zero(excess, level),
        to_pass=pl.Series(to_pass).clip(lower_bound=FEWEST_TO_PASS),
    )


def _with_verdicts(
    changes: pl.DataFrame, views: pl.DataFrame, limit: float | None, is_whole: bool
) -> pl.DataFrame:
    together = views.group_by(CONDITION).agg(
        pl.col("beyond").any(),
        pl.col("within").all(),
        pl.col("to_pass").max(),
        pl.col("to_fail").filter(_is_index).first(),
    )
    questions = pl.col("questions").fill_null(0)
    can_pass = (pl.col("missing") == 0) & (pl.col("loss") <= (limit or 0)) & is_whole
    verdict = (
        pl.when("beyond")
        .then(pl.lit("fail"))
        .when("within", can_pass, questions >= FEWEST_TO_PASS)
        .then(pl.lit("pass"))
        .otherwise(pl.lit("inconclusive"))
    )
    needed = pl.min_horizontal("to_fail", pl.when(can_pass).then("to_pass"))
    figures = ("change", "ci_low", "ci_high", "questions", "before", "after", "missing", "loss")
    return (
        attach(changes, together, CONDITION)
        .with_columns(questions)
        .select(
            *CONDITION,
            *figures,
            verdict=verdict if limit else pl.lit(None, pl.String),
            more_questions=pl.when(
                verdict == "inconclusive", questions > 1, needed.is_finite()
            ).then((needed - questions).clip(lower_bound=1).cast(pl.Int64, strict=False)),
        )
    )


def _findings(views: pl.DataFrame, limit: float | None) -> list[str]:
    """For each condition, the view that is clearly beyond the limit, or that holds up a pass."""
    is_hidden = pl.col("within").filter(_is_index).all().over(CONDITION) & ~pl.col("within")
    notable = (
        views.filter(pl.col("beyond") | (is_hidden & bool(limit)))
        .sort("beyond", _is_index, ~pl.col("view").is_in(PULLS), _change.abs(), descending=True)
        .unique(CONDITION, keep="first", maintain_order=True)
    )
    named = [name for name in CONDITION if views[name].n_unique() > 1]
    sentences = []
    for row in notable.head(_MOST_FINDINGS).iter_rows(named=True):
        where = f" ({', '.join(row[name] for name in named)})" if named else ""
        if row["beyond"]:
            outcome = "clearly beyond the limit" if limit else "clearly a change"
        else:
            outcome = "not shown to be within the limit"
        sentences.append(
            f"{VIEWS[row['view']].capitalize()}{where} went from {decimal(row['before'])} to "
            f"{decimal(row['after'])}: {outcome} (95% interval of the change "
            f"{span(row['ci_low'], row['ci_high'])}).{''.join(f' {s}' for s in scope(row))}"
        )
    return sentences


def _warnings(
    pairs: pl.DataFrame,
    runs: dict[Results, pl.DataFrame],
    changes: pl.DataFrame,
    limit: float | None,
) -> list[str]:
    warnings = [
        f"{count(alone, 'comparison')} of {results.folder} had no partner in the other run."
        for results, views in runs.items()
        if (alone := views.height - pairs.height)
    ]
    warnings += [f"{results.folder} is unfinished." for results in runs if results.contents.pending]
    if lost := pairs.filter(_is_thin()).height:
        warnings.append(f"In {count(lost, 'pair')}, an arm lost half of its answers or more.")
    elif limit and (changes["loss"] > limit).any():
        warnings.append("More answers were lost than the limit allows for, so there is no pass.")
    at_limit = pl.any_horizontal(pl.col("index", "index_after").abs() >= INDEX_LIMIT)
    if wild := pairs.filter(at_limit).height:
        warnings.append(
            f"In {count(wild, 'pair')}, an index counts as its limit of ±{INDEX_LIMIT}."
        )
    moved = pairs.filter(
        pl.any_horizontal(pl.col(n) != pl.col(f"{n}_after") for n in ("low_anchor", "high_anchor"))
    )
    if moved.height:
        questions = listing(moved["question"].unique(maintain_order=True))
        warnings.append(f"The runs used different anchors for {questions}.")
    if reworded := _reworded([results.contents.questions for results in runs], pairs):
        warnings.append(f"The runs word {listing(reworded)} differently, or in another unit.")
    return warnings


def _reworded(questions: list[pl.DataFrame], pairs: pl.DataFrame) -> list[str]:
    """Ids are often just row numbers, so one id can stand for two unrelated questions."""
    both = questions[0].join(questions[-1], on="question")
    differs = pl.any_horizontal(
        (old != new) & (old != "") & (new != "")
        for old, new in ((pl.col(n), pl.col(f"{n}_right")) for n in ("question_text", "unit"))
    )
    return sorted({*both.filter(differs)["question"]} & {*pairs["question"]})
