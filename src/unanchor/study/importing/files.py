"""Imports files into a folder: all of them, or none."""

import logging
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import polars as pl

from unanchor.errors import UnanchorError, collected_notices, suggest
from unanchor.files import STORE_NAME
from unanchor.inputs.loading import read_table
from unanchor.records import RunMetadata
from unanchor.store.database import open_for_writing, read_about, read_questions
from unanchor.store.frames import add_import, imported_files, imported_rows
from unanchor.strategies import PLAIN, STRATEGIES
from unanchor.study.importing.authors import is_authors_layout, read_authors
from unanchor.study.importing.merge import Batch, ImportState
from unanchor.study.importing.tidy import COLUMNS, read_run, read_tidy, warn_of_look_alikes
from unanchor.study.options import ImportOptions
from unanchor.wording import count

log = logging.getLogger("unanchor")
_NEVER_CONSTANT = ("reply", "value", "sample")


def import_files(
    options: ImportOptions, folder: Path, trials_of: Callable[[Path], pl.DataFrame]
) -> pl.DataFrame:
    """Returns all the rows that the folder then holds. `trials_of` reads a run's folder."""
    with collected_notices() as notices:
        return _add(_batches(options, trials_of), options, folder, notices)


def _batches(options: ImportOptions, trials_of: Callable[[Path], pl.DataFrame]) -> list[Batch]:
    paths = options.paths
    if not paths:
        raise UnanchorError("no file to import. Name at least one.")
    for flag, names in (("--column", options.columns), ("--set", options.constants)):
        known = [name for name in COLUMNS if flag == "--column" or name not in _NEVER_CONSTANT]
        for name in names.keys() - known:
            raise UnanchorError(f"{flag} {name}=…: unknown column. {suggest(name, known)}")
    return [
        read_run(path, trials_of(path)) if (path / STORE_NAME).exists() else _read(path, options)
        for path in paths
    ]


def _add(
    batches: list[Batch], options: ImportOptions, folder: Path, notices: list[str]
) -> pl.DataFrame:
    # A first import is checked in full before its folder is made.
    checked = None if (folder / STORE_NAME).exists() else ImportState(options.pool).add(batches)
    with open_for_writing(folder, "import") as connection:
        about = read_about(connection)
        questions = {question.id: question for question in read_questions(connection)}
        trials, files = imported_rows(connection), imported_files(connection)
        held = ImportState(options.pool, trials, [*files], questions)
        merged = checked if checked and not about else held.add(batches)
        warn_of_look_alikes(merged.trials)
        name = options.paths[0].stem if len(batches) == 1 else folder.resolve().name
        about = _described(about or RunMetadata(name, "import"), merged.trials, options, notices)
        new_trials, new_files = merged.trials[trials.height :], merged.files[len(files) :]
        add_import(connection, about, [*merged.questions.values()], new_trials, new_files)
    repeats = sum(batch.trials.height for batch in batches) - new_trials.height
    already = f"; {repeats:,} were already there" if repeats else ""
    log.info("Imported %s%s.", count(new_trials.height, "trial"), already)
    return merged.trials


def _read(path: Path, options: ImportOptions) -> Batch:
    table = read_table(
        path,
        expected=COLUMNS,
        rename=options.columns,
        decimal=options.decimal,
        encoding=options.encoding,
    )
    if table.frame.height and not is_authors_layout(table):
        return read_tidy(table, options)
    if table.frame.height and (read := read_authors(table, options))[0].height:
        return Batch(table.name, *read, lambda row, _: table.place(row))
    raise UnanchorError(f"{path}: holds no trials. Check that it is the right file.")


def _described(
    about: RunMetadata, trials: pl.DataFrame, options: ImportOptions, notices: list[str]
) -> RunMetadata:
    hashes, strategies = trials["study_hash"].unique(), trials["strategy"].unique().sort()
    sizes = trials["model", "model_size"].filter(pl.col("model_size") > 0).unique()
    return replace(
        about,
        expected=replace(about.expected, field=options.answer_field or about.expected.field),
        notices=list(dict.fromkeys([*about.notices, *notices])),
        blinds=[name for name in strategies if STRATEGIES.get(name, PLAIN).withholds],
        study_hash=(hashes[0] or "") if hashes.len() == 1 else "",
        model_sizes=dict(sizes.sort(pl.all()).iter_rows()),
    )
