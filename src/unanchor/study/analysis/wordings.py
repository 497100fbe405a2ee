"""Whether a result depends on how a source's sentence is worded."""

from collections.abc import Iterator

import polars as pl

from unanchor.results.contents import RunData
from unanchor.study.analysis.effects import compute_effects, describe_arms
from unanchor.study.analysis.estimates import TEST_COLUMNS, mean_over_questions
from unanchor.study.analysis.frames import CONDITION, LARGE, NEGLIGIBLE, limited, view
from unanchor.study.analysis.views import PULLS, VIEWS, view_changes, with_views
from unanchor.wording import count, decimal, short_names

_SUGGESTIVE_P = 0.2  # each wording has few samples, and a missed difference misleads
_MOST_WARNINGS = 5
_MOST_WORDINGS = 10  # every pair is tested, and an import can number any amount
_wording = pl.col("wording")


def effects_by_wording(contents: RunData, effects: pl.DataFrame) -> pl.DataFrame:
    """The effects of each wording, in the conditions that have several."""
    trials, is_control = contents.trials, pl.col("arm") == "control"
    numbers = trials["wording"].drop_nulls().unique().sort()[:_MOST_WORDINGS]
    each = [effects.clear().with_columns(wording=pl.lit(1, numbers.dtype))]
    for number in numbers if numbers.len() > 1 else ():
        arms = describe_arms(trials.filter(is_control | (_wording == number)))
        own = compute_effects(arms, contents.cells, contents.questions).comparisons
        own = with_views(own.drop_nulls("index"))
        each.append(own.with_columns(wording=pl.lit(number, numbers.dtype)))
    return pl.concat(each).filter(_wording.n_unique().over(CONDITION) > 1)


def by_wording(worded: pl.DataFrame) -> pl.DataFrame:
    indices = mean_over_questions(
        worded,
        [*CONDITION, "wording"],
        view("index"),
        "index",
        means=view("means").struct["value"].mean(),
        answer_rate=pl.col("answered").sum() / pl.col("trials").sum(),
    )
    return (
        indices.drop(TEST_COLUMNS)
        .with_columns(limited(pl.col("ci_low", "ci_high")))
        .with_row_index("row")
        .sort(pl.col("row").min().over(CONDITION), "wording")
        .drop("row")
    )


def wording_changes(worded: pl.DataFrame) -> pl.DataFrame:
    """Each view's change between each two wordings."""
    numbers = worded.select(later=_wording.unique().sort())
    before = worded.join(numbers, how="cross")
    after = worded.rename({"wording": "later"}).join(
        numbers.rename({"later": "wording"}), how="cross"
    )
    before = before.filter(_wording < pl.col("later"))
    return view_changes(before, after, [*CONDITION, "wording", "later"])


def wording_warnings(changes: pl.DataFrame) -> Iterator[str]:
    """`changes` have been judged."""
    size, is_clear = pl.col("change").abs(), pl.col("clearly").is_not_null()
    is_index = pl.col("view") == "index"
    is_suggestive = is_index & (size >= LARGE) & (pl.col("p_value").fill_null(0) < _SUGGESTIVE_P)
    notable = (
        changes.filter((is_clear & (size >= NEGLIGIBLE)) | is_suggestive)
        .sort(is_clear, is_index, ~pl.col("view").is_in(PULLS), size, descending=True)
        .unique(CONDITION, keep="first", maintain_order=True)
    )
    models = short_names(changes["model"].unique())
    named = [name for name in CONDITION if name == "source" or changes[name].n_unique() > 1]
    for row in notable.head(_MOST_WARNINGS).iter_rows(named=True):
        where = ", ".join(models[row[n]] if n == "model" else row[n] for n in named)
        yield (
            f"The result {'depends' if row['clearly'] else 'may depend'} on the wording ({where}): "
            f"{VIEWS[row['view']]} is {decimal(row['before'])} with wording {row['wording']} and "
            f"{decimal(row['after'])} with wording {row['later']}. The summary pools them."
        )
    if (more := notable.height - _MOST_WARNINGS) > 0:
        yield f"The wording also matters, or may, in {count(more, 'more condition')}."
