"""Whether a result depends on how a source's sentence is worded."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from unanchor.report.parts import Section, Table
from unanchor.study.analysis.effects import Measured
from unanchor.study.analysis.estimates import TEST_COLUMNS, mean_over_questions
from unanchor.study.analysis.frames import CONDITION, LARGE, NEGLIGIBLE, Tables, limited, view
from unanchor.study.analysis.views import VIEWS, is_index, plainest, view_changes
from unanchor.study.topics.presenting import Named, index_figure, label
from unanchor.wording import count, decimal

_SUGGESTIVE_P = 0.2  # each wording has few samples, and a missed difference misleads
_MOST_WARNINGS = 5
_MOST_WORDINGS = 10  # every pair is tested, and an import can number any amount
_wording = pl.col("wording")


def tables(study: Measured) -> Named:
    trials = study.contents.trials
    numbers = trials.select(_wording.drop_nulls().unique().sort().head(_MOST_WORDINGS))
    if numbers.height < 2:
        return
    each = []
    for number in numbers["wording"]:
        own = trials.filter((pl.col("arm") == "control") | (_wording == number))
        effects = Measured(replace(study.contents, trials=own)).effects
        each.append(effects.drop_nulls("index").with_columns(wording=pl.lit(number, pl.Int64)))
    worded = pl.concat(each).filter(_wording.n_unique().over(CONDITION) > 1)
    indices = mean_over_questions(
        worded.sort(*CONDITION, "wording"),
        [*CONDITION, "wording"],
        view("index"),
        "index",
        means=view("means").struct["value"].mean(),
        answer_rate=pl.col("answered").sum() / pl.col("trials").sum(),
    )
    yield "wordings", indices.drop(TEST_COLUMNS).with_columns(limited(pl.col("ci_low", "ci_high")))
    before = worded.join(numbers.select(later=_wording), how="cross")
    after = worded.rename({"wording": "later"}).join(numbers, how="cross")
    before = before.filter(_wording < pl.col("later"))
    yield "wording_changes", view_changes(before, after, [*CONDITION, "wording", "later"])


def warnings(tables: Tables) -> Iterator[str]:
    if (changes := tables.get("wording_changes")) is None:
        return
    size, is_clear = pl.col("change").abs(), pl.col("clearly").is_not_null()
    is_suggestive = is_index & (size >= LARGE) & (pl.col("p_value").fill_null(0) < _SUGGESTIVE_P)
    notable = plainest(changes.filter((is_clear & (size >= NEGLIGIBLE)) | is_suggestive), is_clear)
    for row in notable.head(_MOST_WARNINGS).iter_rows(named=True):
        where = label(row, tables["summary"]) or row["source"]
        yield (
            f"The result {'depends' if row['clearly'] else 'may depend'} on the wording ({where}): "
            f"{VIEWS[row['view']]} is {decimal(row['before'])} with wording {row['wording']} and "
            f"{decimal(row['after'])} with wording {row['later']}. The summary pools them."
        )
    if (more := notable.height - _MOST_WARNINGS) > 0:
        yield f"The wording also matters, or may, in {count(more, 'more condition')}."


def _section(worded: pl.DataFrame, tables: Tables) -> Section:
    rows = worded.with_columns(name=pl.format("wording {}", "wording"))
    columns = (*CONDITION, "wording", "index", "interval", "means", "questions", "answer_rate")
    return Section(
        "By wording",
        "The same source and number, put in other words. The summary above pools the wordings.",
        [index_figure("wordings", "Index by wording", rows, [*CONDITION, "name"])],
        [Table("wordings", "By wording", worded, columns, folded=True)],
    )


SECTIONS = (("wordings", _section),)
