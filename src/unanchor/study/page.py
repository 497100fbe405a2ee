"""A study's page, and what the terminal shows of it."""

from pathlib import Path

import polars as pl

from unanchor.report.page import FILE_NAME, write_page
from unanchor.report.parts import Section, Table, short_models
from unanchor.report.terminal import MOST_ROWS, WIDTH, note_left_out, print_sentences, print_table
from unanchor.study import topics
from unanchor.study.analysis.frames import CONDITION, design_of
from unanchor.study.provenance import collection_dates
from unanchor.study.results import Results
from unanchor.study.strips import question_cards
from unanchor.wording import short_names


def study_sections(results: Results) -> list[Section]:
    return topics.sections(results.analysed)


def write_study_page(results: Results) -> Path:
    contents = results.contents
    cards, card_count = question_cards(contents)
    return write_page(
        results.folder / FILE_NAME,
        "study.html",
        results=results,
        about=contents.about,
        trials=contents.trials.height,
        models=short_names(contents.cells["model"].unique(maintain_order=True)),
        known=[n for n in ("model", "source") if contents.cells[n].drop_nulls().n_unique() == 1],
        questions=contents.questions.height,
        sections=study_sections(results),
        design=design_of(results.effects["anchors"]),
        collected=collection_dates(results.provenance),
        cards=list(cards.items()),
        cards_shown=sum(map(len, cards.values())),
        card_count=card_count,
    )


def print_results(results: Results) -> None:
    for finding in results.findings:
        print_sentences([finding])
        print()
    if results.summary.height:
        print_by_condition(results.summary, ["index", "interval", "copy_rate", "answer_rate"])


def print_by_condition(frame: pl.DataFrame, figures: list[str]) -> None:
    """What all rows share goes above the table, which leaves the width to what differs."""
    shared = [name for name in CONDITION if name != "source" and frame[name].n_unique() == 1]
    if frame["source"].n_unique() == 1 and len(shared) < 3:
        shared.append("source")
    stated = [name for name in shared if frame[name][0] not in ("none", "prompt")]
    print_sentences(f"{name}: {frame[name][0]}" for name in stated)
    names = [name for name in CONDITION if name not in shared]
    if "both_anchors" in frame.columns and frame["strategy"].n_unique() > 1:
        figures = [name.replace("copy_rate", "distance") for name in figures]
    table = Table("", "", short_models(frame), [*names, *figures])
    if "model" not in names or len(names) == 1 or _width(table) <= WIDTH:
        print_table(table)
        return
    # Long names get a line of their own, and are not folded into a narrow column.
    for (model,), rows in table.frame[:MOST_ROWS].group_by("model", maintain_order=True):
        print_sentences([model])
        print_table(Table("", "", rows, table.names[1:]))
        print()
    note_left_out(table)


def _width(table: Table) -> int:
    cells = zip([each.heading for each in table.columns], *table.rows(MOST_ROWS), strict=True)
    return sum(max(map(len, column)) + 2 for column in cells) - 2
